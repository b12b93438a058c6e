// RUN: siloom-opt %s -p dp-pack-roms | filecheck %s

// The deep columns share a schedule, so they become one block RAM. The shallow ones stay in logic, a cell each.
// CHECK:      c0: 3 = rom <{{.*}}4096, 1, 0], 1, [11, 22, 33]]>
// CHECK-NEXT: c1: 1 = rom <{{.*}}8, 1, 0], 0, [44]]>
// CHECK-NEXT: c2: 1 = rom <{{.*}}8, 1, 0], 0, [55]]>
// CHECK-NEXT: result (c0[0:2], c1, c2, c0[2])
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 2 = rom <[[4096, 1, 0], 0, [11, 22]]>
    c1: 2 = rom <[[8, 1, 0], 0, [44, 55]]>
    c2: 1 = rom <[[4096, 1, 0], 0, [33]]>
    result (c0, c1, c2)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 31>>
  func.return
}
