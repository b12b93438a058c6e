// RUN: siloom-opt %s -p place-pick-transfer-kernels | filecheck %s

%real, %codes = "test.op"() : () -> (tensor<2xf32>, tensor<2xi8>)
// CHECK: by "quantise"
%0 = place.transfer %real from <host, float, dense> to <fabric, int, stream> : tensor<2xf32>
// CHECK-NEXT: by "dequantise"
%1 = place.transfer %0 from <fabric, int, stream> to <host, float, dense> : tensor<2xf32>
// CHECK-NEXT: by "repack"
%2 = place.transfer %codes from <host, int, dense> to <fabric, int, stream> : tensor<2xi8>
// CHECK-NEXT: by "copy"
%3 = place.transfer %real from <host, float, dense> to <gpu, float, dense> : tensor<2xf32>
