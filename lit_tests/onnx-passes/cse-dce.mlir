// RUN: siloom-opt %s -p onnx-cse | filecheck %s --check-prefix=CSE
// RUN: siloom-opt %s -p onnx-dce | filecheck %s --check-prefix=DCE

// Names do not keep equal operators apart.
// CSE: %[[FIRST:.*]] = "onnx.Exp"(%x) {onnx_node_name = "first"}
// CSE: "onnx.Add"(%[[FIRST]], %[[FIRST]])

// DCE: "onnx.Add"
// DCE-NEXT: return
func.func @main_graph(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "onnx.Exp"(%x) {onnx_node_name = "first"} : (tensor<3xf32>) -> tensor<3xf32>
  %1 = "onnx.Exp"(%x) {onnx_node_name = "second"} : (tensor<3xf32>) -> tensor<3xf32>
  %2 = "onnx.Add"(%0, %1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %3 = "onnx.Neg"(%2) : (tensor<3xf32>) -> tensor<3xf32>
  %4 = "onnx.Abs"(%3) : (tensor<3xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}
