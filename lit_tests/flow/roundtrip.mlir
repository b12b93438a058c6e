// RUN: siloom-opt %s | siloom-opt | filecheck %s
// RUN: siloom-opt %s --print-op-generic | siloom-opt | filecheck %s

// CHECK:      flow.repack %x : (!flow.stream<2x7x!qint.int<0, 7>>) -> !flow.stream<2x7x!qint.int<0, 7>, lanes 4, row 7>
// CHECK-NEXT: %a, %b = flow.fork %x
// CHECK-NEXT: flow.concat %a, %b {chunks = array<i64: 7, 7>}
// CHECK-NEXT: flow.reduce %both {kind = "max", sizes = array<i64: 1, 2, 14>}
// CHECK-NEXT: flow.reorder %most {extents = array<i64: 7>, strides = #qint.ints<{{\[\[}}1, 1]]>
// CHECK-NEXT: flow.scan %first, %x {states = 1 : i64, steps = 2 : i64}
// CHECK:      flow.fifo %next {depth = 7 : i64, latency = 1 : i64}
!e = !qint.int<0, 7>
!row = !flow.stream<7x!e>
!rows = !flow.stream<2x7x!e>
func.func @every_op(%x: !rows) -> !row {
  %wide = flow.repack %x : (!rows) -> !flow.stream<2x7x!e, lanes 4, row 7>
  %a, %b = flow.fork %x : (!rows) -> (!rows, !rows)
  %both = flow.concat %a, %b {chunks = array<i64: 7, 7>} : (!rows, !rows) -> !flow.stream<2x14x!e>
  %most = flow.reduce %both {kind = "max", sizes = array<i64: 1, 2, 14>} : (!flow.stream<2x14x!e>) -> !rows
  %first = flow.reorder %most {extents = array<i64: 7>, strides = #qint.ints<[[1, 1]]>, origins = #qint.ints<[[-1, -1]]>, limits = array<i64: 14>, fill = 0 : i64} : (!rows) -> !row
  %last = flow.scan %first, %x {states = 1 : i64, steps = 2 : i64} : (!row, !rows) -> !row {
  ^bb0(%state: !row, %slice: !row):
    %next = flow.map %state, %slice : (!row, !row) -> !row {
    ^bb1(%p: tensor<1x!e>, %q: tensor<1x!e>):
      %max = qint.max %p, %q : (tensor<1x!e>, tensor<1x!e>) -> tensor<1x!e>
      qint.yield %max : (tensor<1x!e>) -> ()
    }
    %held = flow.fifo %next {depth = 7 : i64, latency = 1 : i64} : (!row) -> !row
    qint.yield %held : (!row) -> ()
  }
  func.return %last : !row
}
