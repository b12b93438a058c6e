// RUN: siloom-opt %s -p onnx-simplify | filecheck %s

// CHECK-LABEL: @reshapes
// CHECK-NEXT: return %x
func.func @reshapes(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %shape = onnx.Constant dense<[2, -1]> : tensor<2xi64>
  %0 = "onnx.Flatten"(%x) {axis = 0 : si64} : (tensor<2x3xf32>) -> tensor<1x6xf32>
  %1 = "onnx.Reshape"(%0, %shape) : (tensor<1x6xf32>, tensor<2xi64>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// Transposes cancel across operators that take their axes in any order.
// CHECK-LABEL: @transposes
// CHECK-NEXT: %[[RELU:.*]] = "onnx.Relu"(%x)
// CHECK-NEXT: %[[BOTH:.*]] = "onnx.Concat"(%x, %[[RELU]]) <{axis = 0 : si64}>
// CHECK-NEXT: return %[[BOTH]]
func.func @transposes(%x: tensor<2x3xf32>) -> tensor<4x3xf32> {
  %0 = "onnx.Transpose"(%x) : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "onnx.Relu"(%0) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "onnx.Concat"(%0, %1) {axis = 1 : si64} : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %3 = "onnx.Transpose"(%2) : (tensor<3x4xf32>) -> tensor<4x3xf32>
  return %3 : tensor<4x3xf32>
}
