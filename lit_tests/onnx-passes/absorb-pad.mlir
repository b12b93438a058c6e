// RUN: siloom-opt %s -p onnx-absorb-pad | filecheck %s

// Zeros are what a convolution pads with. They would change a maximum, so the Pad stays for the pool.
// CHECK: %[[PADDED:.*]] = "onnx.Pad"(%x
// CHECK: "onnx.Conv"(%x, {{.*}}pads = [1, 2]
// CHECK: "onnx.MaxPoolSingleOut"(%[[PADDED]]) {{.*}}pads = [0, 0]
func.func @main_graph(%x: tensor<1x1x5xf32>, %w: tensor<1x1x3xf32>) -> (tensor<1x1x6xf32>, tensor<1x1x6xf32>) {
  %none = "onnx.NoValue"() {value} : () -> none
  %pads = onnx.Constant dense<[0, 0, 1, 0, 0, 2]> : tensor<6xi64>
  %0 = "onnx.Pad"(%x, %pads, %none, %none) : (tensor<1x1x5xf32>, tensor<6xi64>, none, none) -> tensor<1x1x8xf32>
  %1 = "onnx.Conv"(%0, %w, %none) : (tensor<1x1x8xf32>, tensor<1x1x3xf32>, none) -> tensor<1x1x6xf32>
  %2 = "onnx.MaxPoolSingleOut"(%0) {kernel_shape = [3]} : (tensor<1x1x8xf32>) -> tensor<1x1x6xf32>
  return %1, %2 : tensor<1x1x6xf32>, tensor<1x1x6xf32>
}
