// RUN: siloom-opt %s -p 'onnx-cut-outputs{names="hidden"}' | filecheck %s
// RUN: siloom-opt %s -p 'onnx-cut-outputs{names="hiden"}' --verify-diagnostics | filecheck %s --check-prefix=TYPO

// CHECK: @main_graph(%x: tensor<3xf32>) -> (tensor<3xf32> {onnx.name = "hidden"})
// CHECK-NEXT: "onnx.Relu"
// CHECK-NEXT: return
// TYPO: Did you mean 'hidden'?
func.func @main_graph(%x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "onnx.Relu"(%x) {onnx.names = ["hidden"]} : (tensor<3xf32>) -> tensor<3xf32>
  %1 = "onnx.Add"(%0, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
