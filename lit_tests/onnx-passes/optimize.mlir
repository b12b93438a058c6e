// RUN: siloom-opt %s -p onnx-optimize | filecheck %s

// The passes feed each other: the Gemm's handler makes a transpose, which folds, and the Flatten turns out idle.
// CHECK: %[[W:.*]] = onnx.Constant {{.*}} : tensor<3x2xf32>
// CHECK-NEXT: "onnx.MatMul"(%x, %[[W]])
// CHECK-NEXT: return
func.func @main_graph(%x: tensor<1x3xf32>) -> tensor<*xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %w = onnx.Constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %0 = "onnx.Flatten"(%x) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %1 = "onnx.Gemm"(%0, %w, %none) {transB = 1 : si64} : (tensor<1x3xf32>, tensor<2x3xf32>, none) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
