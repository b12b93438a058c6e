// RUN: siloom-opt %s -p place-expand-quantisers | filecheck %s

// CHECK: onnx.Div
// CHECK: onnx.Round
// CHECK: onnx.Max
// CHECK: onnx.Min
// CHECK: "onnx.Cast"{{.*}} -> tensor<2xi8>
// CHECK-NOT: QuantizeLinear
func.func @main_graph(%x: tensor<2xf32>) -> tensor<2xi8> {
  %scale = onnx.Constant dense<0.5> : tensor<f32>
  %zero = onnx.Constant dense<3> : tensor<i8>
  %y = "onnx.QuantizeLinear"(%x, %scale, %zero) : (tensor<2xf32>, tensor<f32>, tensor<i8>) -> tensor<2xi8>
  func.return %y : tensor<2xi8>
}
