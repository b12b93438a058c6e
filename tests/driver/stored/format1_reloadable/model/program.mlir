builtin.module attributes {onnx.opsets = {ai.onnx = 19 : i64}, onnx.metadata = {ir_version = "10"}} {
  func.func @main_graph(%x: tensor<1x2x3xi8> {onnx.name = "x"}) -> (tensor<1x2x3xi8> {onnx.name = "y"}) attributes {onnx.metadata = {name = "test"}, place.values = [#place.at<host, int, dense>]} {
    %0 = place.transfer %x from <host, int, dense> to <fabric, int, stream> by "repack" : tensor<1x2x3xi8>
    %y = place.call @fabric_0(%0) on <fabric, int, stream> {place.cost_ns = 124 : i64, onnx.names = ["y"], place.values = [#place.at<fabric, int, stream>]} : (tensor<1x2x3xi8>) -> tensor<1x2x3xi8>
    %1 = place.transfer %y from <fabric, int, stream> to <host, int, dense> by "repack" : tensor<1x2x3xi8>
    func.return %1 : tensor<1x2x3xi8>
  }
  "onnx.EntryPoint"() {func = @main_graph} : () -> ()
  func.func private @fabric_0(tensor<1x2x3xi8>) -> tensor<1x2x3xi8>
}
