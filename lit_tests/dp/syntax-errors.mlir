// RUN: siloom-opt %s --split-input-file --parsing-diagnostics | filecheck %s

// CHECK: a cell reads only earlier cells, and c1 is not one
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = sub (c1) (c1)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: c0 has no such bits
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    result (c0[2:6])
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: this is not the parameter of a `chain`
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    c1: 4 = chain (c0) (c0[0]) <[[4, 256]]>
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}
