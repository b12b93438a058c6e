// RUN: siloom-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: the values must lie in the result's range
%c = qint.constant {value = #qint.ints<[1, 9]>} : () -> tensor<2x!qint.int<0, 7>>

// -----

// CHECK: the operands' shapes must broadcast together
func.func @f(%a: tensor<2x!qint.int<0, 1>>, %b: tensor<3x!qint.int<0, 1>>) {
  %y = qint.add %a, %b : (tensor<2x!qint.int<0, 1>>, tensor<3x!qint.int<0, 1>>) -> tensor<3x!qint.int<0, 2>>
  func.return
}

// -----

// CHECK: the operands must be [..., G, K] and [G, K, N]
func.func @f(%x: tensor<1x4x!qint.int<0, 1>>, %w: tensor<1x3x2x!qint.int<0, 1>>) {
  %y = qint.dot %x, %w : (tensor<1x4x!qint.int<0, 1>>, tensor<1x3x2x!qint.int<0, 1>>) -> tensor<1x2x!qint.int<0, 4>>
  func.return
}

// -----

// CHECK: a view that reaches outside its input needs a fill
func.func @f(%x: tensor<3x!qint.int<0, 1>>) {
  %y = qint.view %x {offsets = array<i64: -1>, strides = #qint.ints<[[1]]>} : (tensor<3x!qint.int<0, 1>>) -> tensor<4x!qint.int<0, 1>>
  func.return
}

// -----

// CHECK: the condition must be 0 or 1
func.func @f(%x: tensor<!qint.int<0, 2>>) {
  %y = qint.select %x, %x, %x : (tensor<!qint.int<0, 2>>, tensor<!qint.int<0, 2>>, tensor<!qint.int<0, 2>>) -> tensor<!qint.int<0, 2>>
  func.return
}
