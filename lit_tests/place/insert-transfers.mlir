// RUN: siloom-opt %s -p place-infer,place-insert-transfers | filecheck %s

func.func @main_graph(%x: tensor<2xf32> {onnx.name = "x"}) -> tensor<2xf32> {
  %a = "onnx.Relu"(%x) {onnx_node_name = "relu", onnx.names = ["a"], place.kernel = #place.at<fabric, int, stream>} : (tensor<2xf32>) -> tensor<2xf32>
  %b = "onnx.Add"(%a, %x) {place.kernel = #place.at<fabric, int, stream>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "onnx.Sin"(%b) {place.kernel = #place.at<host, float, dense>} : (tensor<2xf32>) -> tensor<2xf32>
  func.return %c : tensor<2xf32>
}

// One transfer serves both users of %x, and operators in one place need none between them.
// CHECK:      %0 = place.transfer %x from <host, float, dense> to <fabric, int, stream>
// CHECK-NEXT: "onnx.Relu"(%0)
// CHECK-NEXT: "onnx.Add"(%a, %0)
// CHECK-NEXT: %1 = place.transfer %b from <fabric, int, stream> to <host, float, dense>
// CHECK-NEXT: "onnx.Sin"(%1)
// CHECK-NEXT: func.return %c
