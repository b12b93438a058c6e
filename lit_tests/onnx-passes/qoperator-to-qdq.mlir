// RUN: siloom-opt %s -p onnx-qoperator-to-qdq | filecheck %s

// The bias is in units of two scales, whose product would round. So it takes one after the other.
// CHECK-LABEL: @conv
// CHECK: %[[X:.*]] = "onnx.DequantizeLinear"(%x, %xs, %z)
// CHECK: %[[W:.*]] = "onnx.DequantizeLinear"(%w, %ws, %z)
// CHECK: %[[HALF:.*]] = "onnx.DequantizeLinear"(%b, %ws,
// CHECK: %[[B:.*]] = "onnx.Mul"(%[[HALF]], %xs)
// CHECK: %[[Y:.*]] = "onnx.Conv"(%[[X]], %[[W]], %[[B]])
// CHECK: "onnx.QuantizeLinear"(%[[Y]], %ys, %z)
func.func @conv(%x: tensor<1x1x4xi8>, %w: tensor<2x1x3xi8>, %b: tensor<2xi32>, %xs: tensor<f32>, %ws: tensor<f32>, %ys: tensor<f32>, %z: tensor<i8>) -> tensor<1x2x2xi8> {
  %0 = "onnx.QLinearConv"(%x, %xs, %z, %w, %ws, %z, %ys, %z, %b) : (tensor<1x1x4xi8>, tensor<f32>, tensor<i8>, tensor<2x1x3xi8>, tensor<f32>, tensor<i8>, tensor<f32>, tensor<i8>, tensor<2xi32>) -> tensor<1x2x2xi8>
  return %0 : tensor<1x2x2xi8>
}

// CHECK-LABEL: @onnxruntime
// CHECK-NEXT: "onnx.DequantizeLinear"(%x
// CHECK-NEXT: "onnx.Sigmoid"
// CHECK-NEXT: "onnx.QuantizeLinear"
func.func @onnxruntime(%x: tensor<4xi8>, %s: tensor<f32>, %z: tensor<i8>) -> tensor<4xi8> {
  %0 = "onnx.Custom"(%x, %s, %z, %s, %z) {domain_name = "com.microsoft", function_name = "QLinearSigmoid"} : (tensor<4xi8>, tensor<f32>, tensor<i8>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}
