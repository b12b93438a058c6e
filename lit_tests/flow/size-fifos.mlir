// RUN: siloom-opt %s -p flow-insert-forks | filecheck %s --check-prefix FORK
// RUN: siloom-opt %s -p flow-insert-forks,flow-size-fifos,flow-check | filecheck %s
// RUN: siloom-opt %s -p flow-insert-forks,flow-size-fifos,flow-size-fifos,flow-check | filecheck %s

// FORK:      %[[A:.*]], %[[B:.*]] = flow.fork %x
// FORK-NEXT: flow.reorder %[[A]]
// FORK-NEXT: flow.kernel %reversed, %[[B]]

// The stream is added to its own reverse, which begins two cycles after its last beat. Samples follow with no gap.
// CHECK:      attributes {flow.interval = 8 : i64, flow.latency = 19 : i64}
// CHECK:      flow.reorder {{.*}} depth = 16
// CHECK-NEXT: flow.fifo {{.*}}depth = 10 : i64, latency = 1
// CHECK-NEXT: flow.kernel {{.*}} active = array<i64: 12, 19>
!in = !flow.stream<8x!qint.int<0, 7>>
!out = !flow.stream<8x!qint.int<0, 14>>
func.func @skip(%x: !in) -> !out {
  %reversed = flow.reorder %x {extents = array<i64: 8>, strides = #qint.ints<[[-1]]>, origins = #qint.ints<[[7]]>} : (!in) -> !in
  %y = flow.kernel %reversed, %x {latency = 3 : i64} : (!in, !in) -> !out {
  ^bb0(%a: tensor<1x!qint.int<0, 7>>, %b: tensor<1x!qint.int<0, 7>>):
    %sum = qint.add %a, %b : (tensor<1x!qint.int<0, 7>>, tensor<1x!qint.int<0, 7>>) -> tensor<1x!qint.int<0, 14>>
    qint.yield %sum : (tensor<1x!qint.int<0, 14>>) -> ()
  }
  func.return %y : !out
}
