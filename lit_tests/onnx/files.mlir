// RUN: siloom-opt %s -o %t.onnx
// RUN: siloom-opt %t.onnx | filecheck %s
// RUN: xdsl-opt %t.onnx | filecheck %s

// CHECK: @main_graph(%x: tensor<?x2xf32> {onnx.name = "x", onnx.dim_params = "0:batch"})
// CHECK-SAME: -> (tensor<?x2xf32> {onnx.name = "y"})
// CHECK-NEXT: onnx.Constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32> loc("gain")
// CHECK-NEXT: "onnx.Mul"(%x, %gain) {onnx_node_name = "scale"
func.func @main_graph(%x: tensor<?x2xf32> {onnx.name = "x", onnx.dim_params = "0:batch"})
    -> (tensor<?x2xf32> {onnx.name = "y"}) {
  %0 = onnx.Constant dense<[1.0, 2.0]> : tensor<2xf32> loc("gain")
  %1 = "onnx.Mul"(%x, %0) {onnx_node_name = "scale"} : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}
