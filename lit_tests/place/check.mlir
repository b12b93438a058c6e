// RUN: siloom-opt %s -p place-infer,place-check --split-input-file --verify-diagnostics | filecheck %s

// CHECK: node 'loose': it is in no segment
func.func @main_graph(%x: tensor<2xi8>) -> tensor<2xi8> {
  %y = "onnx.Neg"(%x) {onnx_node_name = "loose"} : (tensor<2xi8>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}

// -----

// CHECK: place.call needs a value at fabric/int/stream, and it is at host/int/dense
func.func private @fabric_0(tensor<2xi8>) -> tensor<2xi8>
func.func @main_graph(%x: tensor<2xi8>) -> tensor<2xi8> {
  %y = place.call @fabric_0(%x) on <fabric, int, stream> : (tensor<2xi8>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}
