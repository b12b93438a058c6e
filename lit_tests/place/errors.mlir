// RUN: siloom-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: a transfer must change the place
%x = "test.op"() : () -> tensor<4xi8>
%y = place.transfer %x from <host, int, dense> to <host, int, dense> : tensor<4xi8>

// -----

// CHECK: a transfer from host/float/dense to fabric/int/stream must quantise
%x = "test.op"() : () -> tensor<4xf32>
%y = place.transfer %x from <host, float, dense> to <fabric, int, stream> by "copy" : tensor<4xf32>

// -----

// CHECK: there is no segment called @absent
place.call @absent() on <host, float, dense> : () -> ()

// -----

// CHECK: a call must have the types of its segment
func.func private @host_0() -> tensor<4xf32>
%y = place.call @host_0() on <host, float, dense> : () -> tensor<4xi8>
