// RUN: siloom-opt %s -p 'dp-pipeline{clock_mhz=140},dp-check' | filecheck %s
// RUN: siloom-opt %s -p 'dp-pipeline{stages=4},dp-check' | filecheck %s --check-prefix FOUR
// RUN: siloom-opt %s -p 'dp-pipeline{stages=0},dp-check' | filecheck %s --check-prefix NONE

// Three of the four carry chains fit in a period. Of the three places to cut, the one behind the comparator has one bit.
// CHECK:  flow.kernel %in {latency = 2
// CHECK:  = less {{.*}} stage 0
// CHECK:  = add {{.*}} stage 1
// FOUR:   flow.kernel %in {latency = 4
// FOUR:   = less {{.*}} stage 2
// NONE:   flow.kernel %in {latency = 0
func.func @chains(%in: !flow.stream<2x!qint.int<0, 255>, lanes 2>) -> !flow.stream<1x!qint.int<0, 255>> {
  %out = flow.kernel %in : (!flow.stream<2x!qint.int<0, 255>, lanes 2>) -> !flow.stream<1x!qint.int<0, 255>> {
  ^bb0(%x: tensor<2x!qint.int<0, 255>>):
    %y = dp.circuit %x {every = 1, ways = 1, cells = #dp.cells<
      c0: 8 = input <[0, 0]>
      c1: 8 = input <[0, 1]>
      c2: 8 = add (c0) (c1) (0)
      c3: 8 = sub (c2) (c0)
      c4: 1 = less (c3) (c1)
      c5: 8 = add (c4 * 8) (c4, 0 * 7) (1)
      result (c5)
    >} : (tensor<2x!qint.int<0, 255>>) -> tensor<1x!qint.int<0, 255>>
    qint.yield %y : (tensor<1x!qint.int<0, 255>>) -> ()
  }
  func.return %out : !flow.stream<1x!qint.int<0, 255>>
}
