// RUN: siloom-opt %s | siloom-opt | filecheck %s

// CHECK:      latency 3
// CHECK-NEXT: node "a \22name\22"
// CHECK-NEXT: c0: 4 = input <[0, 0]> stage 0
// CHECK-NEXT: c1: 2 = rom <{{.}}[4, 2, 0], 0, [6, 12]]> stage 0
// CHECK-NEXT: c2: 2 = address <[4, 1, 0]> stage 0
// CHECK-NEXT: c3: 1 = lut (c0[0], c2) <150> stage 0
// CHECK-NEXT: c4: 4 = add (c0) (c1, not c1[1] * 2) (c3) stage 0
// CHECK-NEXT: c5: 4 = sub (c4) (1, 0 * 3) stage 0
// CHECK-NEXT: c6: 4 = chain (c5) (c0[0:2]) (c3) <{{.}}[2, 148], [2, 13]]> stage 0
// CHECK-NEXT: c7: 1 = less (c6) (c0) stage 0
// CHECK-NEXT: c8: 4 = mux (c7) (c6) (c0) stage 0
// CHECK-NEXT: c9: 8 = mul (c8) (c0) () stage 0
// CHECK-NEXT: c10: 3 = lookup (c9[0:2]) <[7, 0, 2, 5]> stage 0
// CHECK-NEXT: c11: 3 = read (c10[1:3]) <[1, 3, 6]> stage 0
// CHECK-NEXT: c12: 2 = total (c11[0:2]) <[2, 1]> stage 1
// CHECK-NEXT: c13: 2 = peak (c11[1:3]) <[2, 1]> stage 1
// CHECK-NEXT: result (c12, c13)
func.func @f(%x: tensor<2x!qint.int<0, 15>>) {
  %y = dp.circuit %x {every = 2, ways = 1, cells = #dp.cells<
    latency 3
    node "a \"name\""
    c0: 4 = input <[0, 0]> stage 0
    c1: 2 = rom <[[4, 2, 0], 0, [6, 12]]> stage 0
    c2: 2 = address <[4, 1, 0]> stage 0
    c3: 1 = lut (c0[0], c2) <150> stage 0
    c4: 4 = add (c0) (c1, not c1[1] * 2) (c3) stage 0
    c5: 4 = sub (c4) (1, 0 * 3) stage 0
    c6: 4 = chain (c5) (c0[0:2]) (c3) <[[2, 148], [2, 13]]> stage 0
    c7: 1 = less (c6) (c0) stage 0
    c8: 4 = mux (c7) (c6) (c0) stage 0
    c9: 8 = mul (c8) (c0) () stage 0
    c10: 3 = lookup (c9[0:2]) <[7, 0, 2, 5]> stage 0
    c11: 3 = read (c10[1:3]) <[1, 3, 6]> stage 0
    c12: 2 = total (c11[0:2]) <[2, 1]> stage 1
    c13: 2 = peak (c11[1:3]) <[2, 1]> stage 1
    result (c12, c13)
  >} : (tensor<2x!qint.int<0, 15>>) -> tensor<1x!qint.int<0, 15>>
  func.return
}
