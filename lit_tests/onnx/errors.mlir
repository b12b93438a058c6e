// RUN: siloom-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: errors.mlir:5:3: onnx.Add: 'A' and 'B' must have one element type, but are tensor(float) and tensor(int32)
func.func @f(%a: tensor<2xf32>, %b: tensor<2xi32>) {
  %0 = "onnx.Add"(%a, %b) : (tensor<2xf32>, tensor<2xi32>) -> tensor<2xf32>
  return
}

// -----
// CHECK: errors.mlir:12:3: onnx.Sqrt: operand 'X' cannot be tensor(int8); it may be tensor(
func.func @f(%a: tensor<2xi8>) {
  %0 = "onnx.Sqrt"(%a) : (tensor<2xi8>) -> tensor<2xi8>
  return
}

// -----
// CHECK: onnx.Transpose: result 0 is declared as tensor<2x3xf32>, but the operands give tensor<3x2xf32>
func.func @f(%a: tensor<2x3xf32>) {
  %0 = "onnx.Transpose"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----
// CHECK: onnx.MatMul: incompatible dimensions
func.func @f(%a: tensor<2x3xf32>) {
  %0 = "onnx.MatMul"(%a, %a) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  return
}

// -----
// CHECK: onnx.Conv: operand 'W' has 2 input channels in each of 1 groups, but 'X' has 3 channels
func.func @f(%x: tensor<1x3x4x4xf32>, %w: tensor<1x2x1x1xf32>) {
  %0 = "onnx.Conv"(%x, %w) : (tensor<1x3x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return
}

// -----
// CHECK: onnx.Pad: attribute 'mode' is 'mirror', but must be one of constant, reflect, edge, wrap
func.func @f(%x: tensor<2xf32>, %pads: tensor<2xi64>) {
  %0 = "onnx.Pad"(%x, %pads) {mode = "mirror"} : (tensor<2xf32>, tensor<2xi64>) -> tensor<?xf32>
  return
}

// -----
// CHECK: onnx.Concat: attribute 'axis' is required
func.func @f(%a: tensor<2xf32>) {
  %0 = "onnx.Concat"(%a, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----
// CHECK: onnx.Elu: attribute 'alpha' must be of kind float
func.func @f(%a: tensor<2xf32>) {
  %0 = "onnx.Elu"(%a) {alpha = "one"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----
// CHECK: onnx.Softmax: it has no attribute 'axes'; its attributes are: axis
func.func @f(%a: tensor<2xf32>) {
  %0 = "onnx.Softmax"(%a) <{axes = [0]}> : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----
// CHECK: onnx.Mul: operand 'B' is required
func.func @f(%a: tensor<2xf32>) {
  %0 = "onnx.Mul"(%a) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----
// CHECK: onnx.If: its branches yield 1 and 0 values
func.func @f(%c: tensor<i1>) {
  %0 = "onnx.If"(%c) ({ onnx.Yield %c : tensor<i1> }, { onnx.Yield }) : (tensor<i1>) -> tensor<i1>
  return
}

// -----
// CHECK: onnx.Neg uses a value before its definition
func.func @f() {
  %0 = "onnx.Neg"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----
// CHECK: a value does not fit in ui4
%0 = onnx.Constant dense<[16]> : tensor<1xui4>

// -----
// CHECK: the constant has 1,000,000,000,000 elements, and the limit is
%0 = onnx.Constant dense<0.0> : tensor<1000000x1000000xf32>

// -----
// CHECK: Operation onnx.Nope is not registered
"onnx.Nope"() : () -> ()

// -----
// CHECK: onnx.Transpose: attribute 'perm' must name each of the 2 axes once
func.func @f(%a: tensor<2x3xf32>) {
  %0 = "onnx.Transpose"(%a) {perm = [0]} : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----
// CHECK: onnx.Einsum: its equation has 1 terms, but there are 2 operands
func.func @f(%a: tensor<2xf32>) {
  %0 = "onnx.Einsum"(%a, %a) {equation = ""} : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----
// CHECK: onnx.GroupNormalization: axis 1 of [1, 6] does not divide into 4 groups
func.func @f(%a: tensor<1x6xf32>, %p: tensor<6xf32>) {
  %0 = "onnx.GroupNormalization"(%a, %p, %p) {num_groups = 4 : si64}
      : (tensor<1x6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<1x6xf32>
  return
}

// -----
// CHECK: onnx.SplitV11: a size in 'split' is negative or absurd
func.func @f(%a: tensor<?xf32>) {
  %0:2 = "onnx.SplitV11"(%a) {split = [3, -2]} : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  return
}

// -----

// CHECK: operand 'scale' of shape [4] does not broadcast to [2, 3]
func.func @f(%x: tensor<2x3xf32>, %scale: tensor<4xf32>) {
  %y = "onnx.RMSNormalization"(%x, %scale) : (tensor<2x3xf32>, tensor<4xf32>) -> tensor<2x3xf32>
  func.return
}

// -----

// CHECK: attribute 'narrow' must be 0 or 1
func.func @f(%x: tensor<2xf32>, %c: tensor<f32>) {
  %y = "onnx.Custom"(%x, %c, %c, %c) {narrow = [], domain_name = "onnx.brevitas", function_name = "Quant"} : (tensor<2xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<2xf32>
  func.return
}
