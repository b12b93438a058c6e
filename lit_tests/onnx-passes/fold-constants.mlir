// RUN: siloom-opt %s -p 'onnx-fold-constants{limit=8}' --split-input-file | filecheck %s

// Part of a shape may be known. A result may not grow past the limit.
// CHECK-LABEL: @float
// CHECK: onnx.Constant dense<3> : tensor<i64>
// CHECK: "onnx.Expand"
func.func @float(%x: tensor<?x3xf32>) -> (tensor<i64>, tensor<9xi64>) {
  %one = onnx.Constant dense<1> : tensor<i64>
  %nine = onnx.Constant dense<9> : tensor<1xi64>
  %shape = "onnx.Shape"(%x) : (tensor<?x3xf32>) -> tensor<2xi64>
  %0 = "onnx.Gather"(%shape, %one) : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
  %1 = "onnx.Expand"(%0, %nine) : (tensor<i64>, tensor<1xi64>) -> tensor<9xi64>
  return %0, %1 : tensor<i64>, tensor<9xi64>
}

// -----

// In a quantised graph 3 / 4 folds, but 4 / 3 would round, and the quantiser says that the weight is an integer.
// CHECK-LABEL: @quantised
// CHECK: onnx.Constant dense<7.500000e-01>
// CHECK-NEXT: "onnx.Div"(%four, %three)
// CHECK-NEXT: "onnx.DequantizeLinear"
func.func @quantised() -> (tensor<f32>, tensor<f32>) {
  %three = onnx.Constant dense<3.0> : tensor<f32>
  %four = onnx.Constant dense<4.0> : tensor<f32>
  %code = onnx.Constant dense<5> : tensor<i8>
  %0 = "onnx.Div"(%three, %four) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %1 = "onnx.Div"(%four, %three) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %2 = "onnx.DequantizeLinear"(%code, %0, %code) : (tensor<i8>, tensor<f32>, tensor<i8>) -> tensor<f32>
  return %1, %2 : tensor<f32>, tensor<f32>
}
