// RUN: siloom-opt %s -p dp-fuse-signs | filecheck %s

// Only the sign of the first difference is read: one LUT borrows from three columns, and another judges the rest.
// Every bit of the second is read, so it stays.
// CHECK:      c2: 1 = lut (c0[0:3], c1[0:3])
// CHECK-NEXT: c3: 1 = lut (c0[3:5], c1[3:5], c2)
// CHECK-NEXT: c4: 5 = sub (c1) (c0)
// CHECK-NEXT: result (c3)
func.func @f(%x: tensor<2x!qint.int<0, 31>>) {
  %less, %difference = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
    c0: 5 = input <[0, 0]>
    c1: 5 = input <[0, 1]>
    c2: 6 = sub (c0, 0) (c1, 0)
    c3: 5 = sub (c1) (c0)
    result (c2[5])
    result (c3)
  >} : (tensor<2x!qint.int<0, 31>>) -> (tensor<1x!qint.int<0, 1>>, tensor<1x!qint.int<0, 31>>)
  func.return
}
