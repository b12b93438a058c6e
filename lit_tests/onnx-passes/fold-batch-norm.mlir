// RUN: siloom-opt %s -p onnx-fold-batch-norm | filecheck %s

// 6 * (2 x - 1) / sqrt(4) + 1 is 6 x - 2.
// CHECK: %[[W:.*]] = onnx.Constant dense<6.000000e+00> : tensor<1x1x1xf32>
// CHECK: %[[B:.*]] = onnx.Constant dense<-2.000000e+00> : tensor<1xf32>
// CHECK: "onnx.Conv"(%x, %[[W]], %[[B]])
// CHECK-NEXT: return
func.func @main_graph(%x: tensor<1x1x4xf32>) -> tensor<1x1x4xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %w = onnx.Constant dense<2.0> : tensor<1x1x1xf32>
  %gain = onnx.Constant dense<6.0> : tensor<1xf32>
  %one = onnx.Constant dense<1.0> : tensor<1xf32>
  %variance = onnx.Constant dense<4.0> : tensor<1xf32>
  %0 = "onnx.Conv"(%x, %w, %none) : (tensor<1x1x4xf32>, tensor<1x1x1xf32>, none) -> tensor<1x1x4xf32>
  %1 = "onnx.BatchNormalizationInferenceMode"(%0, %gain, %one, %one, %variance) {epsilon = 0.0 : f32} : (tensor<1x1x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x4xf32>
  return %1 : tensor<1x1x4xf32>
}
