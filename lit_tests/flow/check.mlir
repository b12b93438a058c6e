// RUN: not siloom-opt %s -p flow-check 2>&1 | filecheck %s --check-prefix SHARED
// RUN: not siloom-opt %s -p flow-size-fifos 2>&1 | filecheck %s --check-prefix SHARED
// RUN: not siloom-opt %s -p flow-insert-forks,flow-check 2>&1 | filecheck %s --check-prefix DEPTH
// RUN: not siloom-opt %s -p flow-generate-kernels 2>&1 | filecheck %s --check-prefix FOLD

// SHARED: node 'flip': a stream has more than one consumer
// SHARED: Run flow-insert-forks first.
// DEPTH:  node 'flip': a reorder has no depth
// FOLD:   Run flow-fold first.
!s = !flow.stream<8x!qint.int<0, 7>>
func.func @unsized(%x: !s) -> (!s, !s) {
  %y = flow.reorder %x {node = "flip", extents = array<i64: 8>, strides = #qint.ints<[[-1]]>, origins = #qint.ints<[[7]]>} : (!s) -> !s
  func.return %x, %y : !s, !s
}
