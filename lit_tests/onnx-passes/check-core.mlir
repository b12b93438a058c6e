// RUN: siloom-opt %s -p onnx-check-core --verify-diagnostics | filecheck %s
// RUN: siloom-opt %s -p 'onnx-canonicalize{strict=true}' --verify-diagnostics | filecheck %s

// CHECK: these operators cannot be rewritten into core operators:
// CHECK-NEXT: Det: no handler (node 'volume')
// CHECK-NEXT: Einsum: it takes a diagonal (node 'trace')
// CHECK-NEXT: acme.Blur: no handler (node 'first' and 1 more)
func.func @main_graph(%x: tensor<2x2xf32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "onnx.Custom"(%x) {domain_name = "acme", function_name = "Blur", onnx_node_name = "first"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "onnx.Custom"(%0) {domain_name = "acme", function_name = "Blur"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = "onnx.Det"(%1) {onnx_node_name = "volume"} : (tensor<2x2xf32>) -> tensor<f32>
  %3 = "onnx.Einsum"(%x) {equation = "ii->", onnx_node_name = "trace"} : (tensor<2x2xf32>) -> tensor<f32>
  return %2, %3 : tensor<f32>, tensor<f32>
}
