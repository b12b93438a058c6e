// RUN: siloom-opt %s -p qint-check --split-input-file --verify-diagnostics | filecheck %s

// CHECK: the function's arguments must be tensors of !qint.int
func.func @f(%x: tensor<2xf32>) {
  func.return
}

// -----

// CHECK: arith.constant is not allowed at the qint level
func.func @f() {
  %c = arith.constant 1 : i8
  func.return
}

// -----

// CHECK: node 'act': a step's thresholds must be constant and ascend
func.func @f(%x: tensor<4x!qint.int<0, 9>>) {
  %t = qint.constant {value = #qint.ints<[5, 2]>} : () -> tensor<2x!qint.int<2, 5>>
  %y = qint.step %x, %t {base = 0, node = "act"} : (tensor<4x!qint.int<0, 9>>, tensor<2x!qint.int<2, 5>>) -> tensor<4x!qint.int<0, 2>>
  func.return
}
