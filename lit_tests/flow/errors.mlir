// RUN: siloom-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: each wide beat must be a whole number of narrow ones, or a whole row
func.func @repack(%x: !flow.stream<12x!qint.int<0, 7>, lanes 2>) {
  %y = flow.repack %x : (!flow.stream<12x!qint.int<0, 7>, lanes 2>) -> !flow.stream<12x!qint.int<0, 7>, lanes 3>
  func.return
}

// -----

// CHECK: without guards, all addresses must lie in the input
!s = !flow.stream<8x!qint.int<0, 7>>
func.func @reorder(%x: !s) {
  %y = flow.reorder %x {extents = array<i64: 8>, strides = #qint.ints<[[1]]>, origins = #qint.ints<[[1]]>} : (!s) -> !s
  func.return
}

// -----

// CHECK: the sizes must agree
!s = !flow.stream<8x!qint.int<0, 7>>
func.func @reduce(%x: !s) {
  %y = flow.reduce %x {kind = "max", sizes = array<i64: 1, 2, 4>} : (!s) -> !s
  func.return
}

// -----

// CHECK: a yielded beat must fit its stream
func.func @kernel(%x: !flow.stream<8x!qint.int<0, 7>>) {
  %y = flow.kernel %x : (!flow.stream<8x!qint.int<0, 7>>) -> !flow.stream<8x!qint.int<0, 3>> {
  ^bb0(%beat: tensor<1x!qint.int<0, 7>>):
    qint.yield %beat : (tensor<1x!qint.int<0, 7>>) -> ()
  }
  func.return
}

// -----

// CHECK: the depth must be positive
!s = !flow.stream<8x!qint.int<0, 7>>
func.func @fifo(%x: !s) {
  %y = flow.fifo %x {depth = 0 : i64, latency = 1 : i64} : (!s) -> !s
  func.return
}
