// RUN: siloom-opt %s -p onnx-infer-shapes | filecheck %s

// What is declared and what is inferred add up.
// CHECK: @both({{.*}}) -> tensor<7x3xf32>
func.func @both(%x: tensor<?x3xf32>) -> tensor<7x?xf32> {
  %0 = "onnx.Tanh"(%x) : (tensor<?x3xf32>) -> tensor<7x?xf32>
  onnx.Return %0 : tensor<7x?xf32>
}

// An unranked f32 result stands for any type, as it does in onnx-mlir.
// CHECK: @placeholder({{.*}}) -> tensor<1x3xi64>
func.func @placeholder(%x: tensor<2x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.ArgMax"(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @constant_operands({{.*}}) -> (tensor<?x6xf32>, tensor<4xi64>)
func.func @constant_operands(%x: tensor<?x2x3xf32>) -> (tensor<*xf32>, tensor<*xi64>) {
  %shape = onnx.Constant dense<[0, 6]> : tensor<2xi64>
  %0 = "onnx.Reshape"(%x, %shape) : (tensor<?x2x3xf32>, tensor<2xi64>) -> tensor<*xf32>
  %two = onnx.Constant dense<2> : tensor<i64>
  %end = onnx.Constant dense<9> : tensor<1xi64>
  %1 = "onnx.Range"(%two, %end, %two) : (tensor<i64>, tensor<1xi64>, tensor<i64>) -> tensor<*xi64>
  return %0, %1 : tensor<*xf32>, tensor<*xi64>
}

// CHECK: @subgraph({{.*}}) -> tensor<5x3xf32>
// CHECK: "onnx.Add"{{.*}} -> tensor<3xf32>
func.func @subgraph(%start: tensor<3xf32>, %rows: tensor<5x3xf32>) -> tensor<*xf32> {
  %0:2 = "onnx.Scan"(%start, %rows) ({
  ^bb0(%sum: tensor<*xf32>, %row: tensor<*xf32>):
    %next = "onnx.Add"(%sum, %row) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    onnx.Yield %next, %next : tensor<*xf32>, tensor<*xf32>
  }) {num_scan_inputs = 1 : si64} : (tensor<3xf32>, tensor<5x3xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %0#1 : tensor<*xf32>
}
