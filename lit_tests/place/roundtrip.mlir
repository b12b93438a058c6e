// RUN: siloom-opt %s | siloom-opt | filecheck %s
// RUN: siloom-opt %s --print-op-generic | siloom-opt | filecheck %s

func.func private @fabric_0(tensor<1x4xf32>) -> tensor<1x2xi8>

func.func @main_graph(%x: tensor<1x4xf32>) -> tensor<1x2xi8> {
  // CHECK: %in = place.transfer %x from <host, float, dense> to <fabric, int, stream> by "quantise" : tensor<1x4xf32>
  %in = place.transfer %x from <host, float, dense> to <fabric, int, stream> by "quantise" : tensor<1x4xf32>
  // CHECK: %y = place.call @fabric_0(%in) on <fabric, int, stream> {place.values = [#place.at<fabric, int, stream>]}
  %y = place.call @fabric_0(%in) on <fabric, int, stream> {place.values = [#place.at<fabric, int, stream>]} : (tensor<1x4xf32>) -> tensor<1x2xi8>
  // CHECK: %out = place.transfer %y from <fabric, int, stream> to <host, int, dense> : tensor<1x2xi8>
  %out = place.transfer %y from <fabric, int, stream> to <host, int, dense> : tensor<1x2xi8>
  func.return %out : tensor<1x2xi8>
}
