// RUN: siloom-opt %s -p place-display,place-infer,place-display -o %t 2>&1 | filecheck %s

func.func @main_graph(%x: tensor<2xf32> {onnx.name = "x"}) -> tensor<2xf32> {
  %a = "onnx.Relu"(%x) {onnx_node_name = "relu", onnx.names = ["a"], place.kernel = #place.at<fabric, int, stream>} : (tensor<2xf32>) -> tensor<2xf32>
  %b = "onnx.Add"(%a, %x) {place.kernel = #place.at<fabric, int, stream>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "onnx.Sin"(%b) {place.kernel = #place.at<host, float, dense>} : (tensor<2xf32>) -> tensor<2xf32>
  func.return %c : tensor<2xf32>
}

// CHECK:      Relu 'relu' on fabric/int/stream
// CHECK-NEXT:   in  'x': tensor<2xf32> at -
// CHECK:      Relu 'relu' on fabric/int/stream
// CHECK-NEXT:   in  'x': tensor<2xf32> at host/float/dense
// CHECK-NEXT:   out 'a': tensor<2xf32> at fabric/int/stream
