// RUN: siloom-opt %s -p onnx-fix-shapes 2>&1 | filecheck %s
// RUN: siloom-opt %s -p 'onnx-fix-shapes{shapes="x=2,4,3"}' | filecheck %s --check-prefix=GIVEN

// The batch changes where a reshape repeats it, and the other axis of 4 does not.
// CHECK: note: input 'x': its batch size of 4 becomes 1
// CHECK: onnx.Constant dense<[1, 3, 4]>
// CHECK: return %{{.*}} : tensor<1x3x4xf32>
// GIVEN: return %{{.*}} : tensor<2x3x4xf32>
func.func @main_graph(%x: tensor<4x4x3xf32> {onnx.name = "x"}) -> tensor<4x3x4xf32> {
  %shape = onnx.Constant dense<[4, 3, 4]> : tensor<3xi64>
  %0 = "onnx.Reshape"(%x, %shape) : (tensor<4x4x3xf32>, tensor<3xi64>) -> tensor<4x3x4xf32>
  return %0 : tensor<4x3x4xf32>
}
