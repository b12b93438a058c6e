// RUN: siloom-opt %s -p place-infer | filecheck %s

func.func @main_graph(%x: tensor<2xf32> {onnx.name = "x"}) -> tensor<2xf32> {
  %a = "onnx.Relu"(%x) {onnx_node_name = "relu", onnx.names = ["a"], place.kernel = #place.at<fabric, int, stream>} : (tensor<2xf32>) -> tensor<2xf32>
  %b = "onnx.Add"(%a, %x) {place.kernel = #place.at<fabric, int, stream>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "onnx.Sin"(%b) {place.kernel = #place.at<host, float, dense>} : (tensor<2xf32>) -> tensor<2xf32>
  func.return %c : tensor<2xf32>
}

// CHECK:      @main_graph{{.*}}place.values = [#place.at<host, float, dense>]
// CHECK-NEXT: onnx.Relu{{.*}}place.values = [#place.at<fabric, int, stream>]
// CHECK:      onnx.Sin{{.*}}place.values = [#place.at<host, float, dense>]
