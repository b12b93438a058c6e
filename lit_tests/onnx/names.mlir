// RUN: xdsl-opt %s -p cse | filecheck %s
// Names do not stop xDSL's own CSE. Random and unknown operators do.

// CHECK:      "onnx.Relu"(%x) {onnx_node_name = "a"
// CHECK-NEXT: "onnx.RandomUniformLike"
// CHECK-NEXT: "onnx.RandomUniformLike"
// CHECK-NEXT: "onnx.Sum"(%a, %a, %c, %d)
func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "onnx.Relu"(%x) {onnx_node_name = "a", onnx.names = ["a:0"]} : (tensor<2xf32>) -> tensor<2xf32>
  %b = "onnx.Relu"(%x) {onnx_node_name = "b", onnx.names = ["b:0"]} : (tensor<2xf32>) -> tensor<2xf32>
  %c = "onnx.RandomUniformLike"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %d = "onnx.RandomUniformLike"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %unused = "onnx.RandomUniformLike"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %e = "onnx.Sum"(%a, %b, %c, %d) : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %e : tensor<2xf32>
}
