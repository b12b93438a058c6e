// RUN: siloom-opt %s -p onnx-canonicalize | filecheck %s

// New operators keep the node's name, for messages and reports.
// CHECK-LABEL: @gemm
// CHECK: %[[W:.*]] = "onnx.Transpose"(%w)
// CHECK-NEXT: %[[PRODUCT:.*]] = "onnx.MatMul"(%x, %[[W]]) {onnx_node_name = "dense"}
// CHECK-NEXT: "onnx.Add"(%[[PRODUCT]], %b) {onnx_node_name = "dense"}
func.func @gemm(%x: tensor<1x3xf32>, %w: tensor<2x3xf32>, %b: tensor<2xf32>) -> tensor<1x2xf32> {
  %0 = "onnx.Gemm"(%x, %w, %b) {transB = 1 : si64, onnx_node_name = "dense"} : (tensor<1x3xf32>, tensor<2x3xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @global_pool
// CHECK: %[[AXES:.*]] = onnx.Constant dense<[2, 3]>
// CHECK-NEXT: "onnx.ReduceMean"(%x, %[[AXES]])
func.func @global_pool(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x1x1xf32> {
  %0 = "onnx.GlobalAveragePool"(%x) : (tensor<1x2x4x4xf32>) -> tensor<1x2x1x1xf32>
  return %0 : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @einsum
// CHECK: "onnx.Transpose"(%k) <{perm = [0, 2, 1]}>
// CHECK: "onnx.MatMul"
func.func @einsum(%q: tensor<2x3x4xf32>, %k: tensor<2x5x4xf32>) -> tensor<2x3x5xf32> {
  %0 = "onnx.Einsum"(%q, %k) {equation = "hqd,hkd->hqk"} : (tensor<2x3x4xf32>, tensor<2x5x4xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}

// CHECK-LABEL: @channels_last
// CHECK: "onnx.Transpose"(%x) <{perm = [0, 2, 1]}>
// CHECK-NEXT: "onnx.MaxPoolSingleOut"
// CHECK-NEXT: "onnx.Transpose"
func.func @channels_last(%x: tensor<1x8x3xf32>) -> tensor<1x7x3xf32> {
  %0 = "onnx.Custom"(%x) {domain_name = "qonnx.custom_op.channels_last", function_name = "MaxPool", kernel_shape = [2]} : (tensor<1x8x3xf32>) -> tensor<1x7x3xf32>
  return %0 : tensor<1x7x3xf32>
}

// An operator with no handler stays.
// CHECK-LABEL: @no_handler
// CHECK: "onnx.Det"
func.func @no_handler(%x: tensor<2x2xf32>) -> tensor<f32> {
  %0 = "onnx.Det"(%x) : (tensor<2x2xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
