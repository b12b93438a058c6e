// RUN: siloom-opt %s -p onnx-expand-rnn,onnx-fold-constants | filecheck %s

// The sequence is flipped and projected before the loop, which multiplies only the state.
// CHECK: %[[FLIPPED:.*]] = "onnx.Slice"(%x
// CHECK: %[[PROJECTED:.*]] = "onnx.MatMul"(%[[FLIPPED]], {{.*}} -> tensor<5x1x2xf32>
// CHECK: "onnx.Scan"(%{{.*}}, %[[PROJECTED]])
// CHECK-NEXT: (%[[STATE:.*]]: tensor<1x2xf32>, %[[STEP:.*]]: tensor<1x2xf32>):
// CHECK-NEXT: %[[MEMORY:.*]] = "onnx.MatMul"(%[[STATE]],
// CHECK-NEXT: "onnx.Add"(%[[STEP]], %[[MEMORY]])
// CHECK-NEXT: "onnx.Tanh"
// CHECK-NEXT: onnx.Yield
func.func @main_graph(%x: tensor<5x1x3xf32>) -> tensor<1x1x2xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %w = onnx.Constant dense<0.5> : tensor<1x2x3xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x2x2xf32>
  %y, %last = "onnx.RNN"(%x, %w, %r, %none, %none, %none) {direction = "reverse", hidden_size = 2 : si64} : (tensor<5x1x3xf32>, tensor<1x2x3xf32>, tensor<1x2x2xf32>, none, none, none) -> (none, tensor<1x1x2xf32>)
  return %last : tensor<1x1x2xf32>
}
