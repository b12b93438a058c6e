// RUN: siloom-opt %s -p onnx-normalize | filecheck %s

// CHECK-LABEL: @axes_and_defaults
// CHECK: "onnx.ArgMax"(%x) <{axis = 2 : si64}>
func.func @axes_and_defaults(%x: tensor<2x3x4xf32>) -> tensor<2x3x1xi64> {
  %0 = "onnx.ArgMax"(%x) {axis = -1 : si64, keepdims = 1 : si64} : (tensor<2x3x4xf32>) -> tensor<2x3x1xi64>
  return %0 : tensor<2x3x1xi64>
}

// The odd element of SAME_LOWER goes first.
// CHECK-LABEL: @auto_pad
// CHECK-NOT: auto_pad
// CHECK: pads = [2, 1]
func.func @auto_pad(%x: tensor<1x1x8xf32>, %w: tensor<1x1x4xf32>) -> tensor<1x1x8xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %0 = "onnx.Conv"(%x, %w, %none) {auto_pad = "SAME_LOWER"} : (tensor<1x1x8xf32>, tensor<1x1x4xf32>, none) -> tensor<1x1x8xf32>
  return %0 : tensor<1x1x8xf32>
}

// CHECK-LABEL: @old_version
// CHECK: %[[MAX:.*]] = onnx.Constant dense<6.000000e+00>
// CHECK: "onnx.Clip"(%x, %{{.*}}, %[[MAX]])
func.func @old_version(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "onnx.ClipV6"(%x) {max = 6.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
