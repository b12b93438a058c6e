// RUN: siloom-opt %s -p onnx-extract-pad | filecheck %s

// A maximum pads with the least value of its type.
// CHECK-LABEL: @maximum
// CHECK: %[[PADS:.*]] = onnx.Constant dense<[0, 0, 1, 0, 0, 2]>
// CHECK: %[[FILL:.*]] = onnx.Constant dense<-128>
// CHECK: %[[PADDED:.*]] = "onnx.Pad"(%x, %[[PADS]], %[[FILL]]
// CHECK: "onnx.MaxPoolSingleOut"(%[[PADDED]]) {{.*}}pads = [0, 0]
func.func @maximum(%x: tensor<1x1x5xi8>) -> tensor<1x1x6xi8> {
  %0 = "onnx.MaxPoolSingleOut"(%x) {kernel_shape = [3], pads = [1, 2]} : (tensor<1x1x5xi8>) -> tensor<1x1x6xi8>
  return %0 : tensor<1x1x6xi8>
}

// No value stands for padding that an average leaves out.
// CHECK-LABEL: @average
// CHECK-NEXT: "onnx.AveragePool"(%x)
func.func @average(%x: tensor<1x1x5xf32>) -> tensor<1x1x6xf32> {
  %0 = "onnx.AveragePool"(%x) {kernel_shape = [3], pads = [1, 2]} : (tensor<1x1x5xf32>) -> tensor<1x1x6xf32>
  return %0 : tensor<1x1x6xf32>
}
