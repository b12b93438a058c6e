// RUN: siloom-opt %s -p convert-paddle-to-onnx --split-input-file --verify-diagnostics | filecheck %s

// Paddle passes a window's size as a tensor, and lists both sides of one axis before the next.
// CHECK-LABEL: @pool
// CHECK-NEXT: "onnx.MaxPoolSingleOut"(%x) {{.*}}kernel_shape = [2, 3], pads = [0, 2, 1, 0]
// CHECK-NEXT: return
func.func @pool(%x: tensor<?x1x5x5xf32>) -> tensor<?x1x5x5xf32> {
  %size = "onnx.Custom"() {domain_name = "paddle", function_name = "full_int_array", dtype = "int64", value = [2, 3]} : () -> tensor<2xi64>
  %0 = "onnx.Custom"(%x, %size) {domain_name = "paddle", function_name = "pool2d", pooling_type = "max", strides = [1, 1], paddings = [0, 1, 2, 0], adaptive = 0 : si64, global_pooling = 0 : si64} : (tensor<?x1x5x5xf32>, tensor<2xi64>) -> tensor<?x1x5x5xf32>
  return %0 : tensor<?x1x5x5xf32>
}

// -----

// CHECK: these operators cannot be rewritten into core operators:
// CHECK-NEXT: paddle.lgamma: no handler
// CHECK-NEXT: paddle.sum: the value of operand 1 is not known at compile time
func.func @refused(%x: tensor<2x3xf32>, %axis: tensor<1xi64>) -> tensor<?xf32> {
  %0 = "onnx.Custom"(%x) {domain_name = "paddle", function_name = "lgamma"} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = "onnx.Custom"(%0, %axis) {domain_name = "paddle", function_name = "sum", keepdim = 0 : si64} : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}
