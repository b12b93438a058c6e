// RUN: siloom-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: c1: `add` takes two words of its own width and a carry
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    c1: 4 = add (c0) (c0[0:3]) (0)
    result (c1)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: c1: `lut` makes one bit from a truth table of up to six
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    c1: 1 = lut (c0[0:2]) <16>
    result (c1 * 4)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: there must be a word of its type's width for each element of each result
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    result (c0[0:3])
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: an input cell must be the low bits of an operand's element
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 2]>
    result (c0)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: every and ways must be those of the accumulators
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 2, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    c1: 4 = total (c0) <[3, 1]>
    result (c1)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: the accumulators stand together, and none reads another
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 2, ways = 1, cells = #dp.cells<
    c0: 4 = input <[0, 0]>
    c1: 4 = total (c0) <[2, 1]>
    c2: 4 = total (c1) <[2, 1]>
    result (c2)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}

// -----

// CHECK: c2: a cell's operands must be ready by its stage
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    latency 2
    c0: 4 = input <[0, 0]> stage 0
    c1: 4 = sub (c0) (not c0) stage 1
    c2: 4 = sub (c1) (c0) stage 0
    result (c2)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}
