// RUN: siloom-opt %s -p onnx-recompose | filecheck %s

!row = tensor<1x4xf32>
!one = tensor<1x1xf32>

// CHECK-LABEL: @softmax
// CHECK-NEXT: "onnx.Softmax"(%x) <{axis = 1 : si64}>
func.func @softmax(%x: !row) -> !row {
  %last = onnx.Constant dense<-1> : tensor<1xi64>
  %0 = "onnx.Exp"(%x) : (!row) -> !row
  %1 = "onnx.ReduceSum"(%0, %last) : (!row, tensor<1xi64>) -> !one
  %2 = "onnx.Div"(%0, %1) : (!row, !one) -> !row
  return %2 : !row
}

// CHECK-LABEL: @gelu
// CHECK-NEXT: "onnx.Gelu"(%x)
func.func @gelu(%x: !row) -> !row {
  %root = onnx.Constant dense<1.4142135> : tensor<f32>
  %one = onnx.Constant dense<1.0> : tensor<f32>
  %half = onnx.Constant dense<0.5> : tensor<f32>
  %0 = "onnx.Div"(%x, %root) : (!row, tensor<f32>) -> !row
  %1 = "onnx.Erf"(%0) : (!row) -> !row
  %2 = "onnx.Add"(%1, %one) : (!row, tensor<f32>) -> !row
  %3 = "onnx.Mul"(%x, %2) : (!row, !row) -> !row
  %4 = "onnx.Mul"(%3, %half) : (!row, tensor<f32>) -> !row
  return %4 : !row
}

// CHECK-LABEL: @layer_norm
// CHECK: "onnx.LayerNormalization"(%x, {{.*}}epsilon = 2.500000e-01
// CHECK-NEXT: return
func.func @layer_norm(%x: !row) -> !row {
  %last = onnx.Constant dense<-1> : tensor<1xi64>
  %epsilon = onnx.Constant dense<0.25> : tensor<f32>
  %0 = "onnx.ReduceMean"(%x, %last) : (!row, tensor<1xi64>) -> !one
  %1 = "onnx.Sub"(%x, %0) : (!row, !one) -> !row
  %2 = "onnx.Mul"(%1, %1) : (!row, !row) -> !row
  %3 = "onnx.ReduceMean"(%2, %last) : (!row, tensor<1xi64>) -> !one
  %4 = "onnx.Add"(%3, %epsilon) : (!one, tensor<f32>) -> !one
  %5 = "onnx.Sqrt"(%4) : (!one) -> !one
  %6 = "onnx.Div"(%1, %5) : (!row, !one) -> !row
  return %6 : !row
}
