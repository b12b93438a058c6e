// RUN: siloom-opt %s -p dp-trim | filecheck %s

// Only three bits of the sum are read, so the adder and its inputs shrink. Nothing reads the comparator.
// CHECK:      c0: 3 = input <[0, 0]>
// CHECK-NEXT: c1: 3 = input <[0, 1]>
// CHECK-NEXT: c2: 3 = add (c0) (c1) (0)
// CHECK-NEXT: result (c2)
func.func @f(%x: tensor<2x!qint.int<0, 255>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 8 = input <[0, 0]>
    c1: 8 = input <[0, 1]>
    c2: 1 = less (c0) (c1)
    c3: 9 = add (c0, 0) (c1, 0) (0)
    result (c3[0:3])
  >} : (tensor<2x!qint.int<0, 255>>) -> tensor<1x!qint.int<0, 7>>
  func.return
}
