builtin.module attributes {onnx.opsets = {ai.onnx = 19 : i64}, onnx.metadata = {ir_version = "10"}} {
  func.func @main_graph(%x: tensor<1x2xi8> {onnx.name = "x"}) -> (tensor<1x2xf32> {onnx.name = "y"}) attributes {onnx.metadata = {name = "test"}, place.values = [#place.at<host, int, dense>]} {
    %0 = place.transfer %x from <host, int, dense> to <fabric, int, stream> by "repack" : tensor<1x2xi8>
    %t5 = place.call @fabric_0(%0) on <fabric, int, stream> {place.cost_ns = 61 : i64, onnx.names = ["t5"], place.values = [#place.at<fabric, int, stream>]} : (tensor<1x2xi8>) -> tensor<1x2xf32>
    %1 = place.transfer %t5 from <fabric, int, stream> to <host, float, dense> by "dequantise" : tensor<1x2xf32>
    %y = place.call @host_0(%1) on <host, float, dense> {place.cost_ns = 1002 : i64, place.operators = [{node = "running", op = "CumSum", reason = "the fabric has no kernel for CumSum"}], onnx.names = ["y"], place.values = [#place.at<host, float, dense>]} : (tensor<1x2xf32>) -> tensor<1x2xf32>
    func.return %y : tensor<1x2xf32>
  }
  "onnx.EntryPoint"() {func = @main_graph} : () -> ()
  func.func private @fabric_0(tensor<1x2xi8>) -> tensor<1x2xf32>
  func.func private @host_0(tensor<1x2xf32>) -> tensor<1x2xf32>
}
