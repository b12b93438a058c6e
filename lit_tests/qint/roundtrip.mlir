// RUN: siloom-opt %s | siloom-opt | filecheck %s
// RUN: siloom-opt %s --print-op-generic | siloom-opt | filecheck %s

!byte = !qint.int<-128, 127>
!bit = !qint.int<0, 1>

// CHECK: %x: tensor<1x2x!qint.int<-128, 127>> {qint.codes = #qint.codes<"x", float32 [1, 2], scale = [0.5, 1.0e-09], zero_point = 3, rounding = floor>}
func.func @ports(%x: tensor<1x2x!byte> {qint.codes = #qint.codes<"x", float32 [1, 2], scale = [0.5, 1.0e-9], zero_point = 3, rounding = floor>}) {
  // CHECK: value = #qint.ints<[1, 36893488147419103232]>
  %wide = qint.constant {value = #qint.ints<[1, 36893488147419103232]>} : () -> tensor<2x!qint.int<1, 36893488147419103232>>
  // CHECK: value = #qint.ints<{{\[\[}}1, -1]]>
  %bytes = qint.constant {value = #qint.ints<"01ff", [1, 2]>} : () -> tensor<1x2x!qint.int<-1, 1>>
  // CHECK: qint.compare %x, %bytes {predicate = "lt", node = "less"}
  %less = qint.compare %x, %bytes {predicate = "lt", node = "less"} : (tensor<1x2x!byte>, tensor<1x2x!qint.int<-1, 1>>) -> tensor<1x2x!bit>
  // CHECK: qint.view %x {offsets = array<i64: 0, -1>, strides = #qint.ints<{{\[\[}}0, 1], [0, 1]]>, fill = -7 : i64}
  %windows = qint.view %x {offsets = array<i64: 0, -1>, strides = #qint.ints<[[0, 1], [0, 1]]>, fill = -7} : (tensor<1x2x!byte>) -> tensor<2x3x!byte>
  func.return
}

// CHECK: qint.scan %first, %xs {states = 1 : i64} : {{.*}} {
// CHECK: qint.yield %next
func.func @running_maximum(%first: tensor<1x!byte>, %xs: tensor<5x1x!byte>) {
  %last = qint.scan %first, %xs {states = 1} : (tensor<1x!byte>, tensor<5x1x!byte>) -> tensor<1x!byte> {
  ^step(%state: tensor<1x!byte>, %item: tensor<1x!byte>):
    %next = qint.max %state, %item : (tensor<1x!byte>, tensor<1x!byte>) -> tensor<1x!byte>
    qint.yield %next : (tensor<1x!byte>) -> ()
  }
  func.return
}
