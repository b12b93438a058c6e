// RUN: siloom-opt %s -p qint-canonicalize | filecheck %s

!in = !qint.int<0, 15>
!any = !qint.int<-99, 99>

// A bias moves into the thresholds, and a negative gain into the weights.
// CHECK-LABEL: @epilogue
// CHECK:       #qint.ints<{{\[\[\[}}3, 2], [1, -1]]]>
// CHECK-NEXT:  %[[SUM:.*]] = qint.dot
// CHECK-NEXT:  #qint.ints<{{\[\[}}-1, 6], [2, 9]]>
// CHECK-NEXT:  qint.step %[[SUM]]
func.func @epilogue(%x: tensor<1x2x!in>) -> tensor<1x2x!qint.int<0, 2>> {
  %w = qint.constant {value = #qint.ints<[[[3, -2], [1, 1]]]>} : () -> tensor<1x2x2x!any>
  %sum = qint.dot %x, %w : (tensor<1x2x!in>, tensor<1x2x2x!any>) -> tensor<1x2x!any>
  %sign = qint.constant {value = #qint.ints<[1, -1]>} : () -> tensor<2x!any>
  %signed = qint.mul %sum, %sign : (tensor<1x2x!any>, tensor<2x!any>) -> tensor<1x2x!any>
  %bias = qint.constant {value = #qint.ints<[2, -1]>} : () -> tensor<2x!any>
  %biased = qint.add %signed, %bias : (tensor<1x2x!any>, tensor<2x!any>) -> tensor<1x2x!any>
  %t = qint.constant {value = #qint.ints<[1, 8]>} : () -> tensor<2x!any>
  %y = qint.step %biased, %t {base = 0} : (tensor<1x2x!any>, tensor<2x!any>) -> tensor<1x2x!qint.int<0, 2>>
  func.return %y : tensor<1x2x!qint.int<0, 2>>
}

// A function of a table's result is another table.
// CHECK-LABEL: @tables
// CHECK-NEXT:  qint.lookup %x {table = #qint.ints<[2, 0, 5, 1]>}
// CHECK-NEXT:  func.return
func.func @tables(%x: tensor<3x!qint.int<0, 3>>) -> tensor<3x!in> {
  %a = qint.lookup %x {table = #qint.ints<[4, 1, 11, 3]>} : (tensor<3x!qint.int<0, 3>>) -> tensor<3x!in>
  %y = qint.shift %a {amount = 1, rounding = "floor"} : (tensor<3x!in>) -> tensor<3x!in>
  func.return %y : tensor<3x!in>
}

// CHECK-LABEL: @transposes_cancel
// CHECK-NEXT:  func.return %x
func.func @transposes_cancel(%x: tensor<2x3x!in>) -> tensor<2x3x!in> {
  %a = qint.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3x!in>) -> tensor<3x2x!in>
  %y = qint.transpose %a {permutation = array<i64: 1, 0>} : (tensor<3x2x!in>) -> tensor<2x3x!in>
  func.return %y : tensor<2x3x!in>
}
