// RUN: siloom-opt %s -p place-outline --split-input-file --verify-diagnostics | filecheck %s

#fabric = #place.at<fabric, int, stream>
#host = #place.at<host, float, dense>
func.func @main_graph(%x: tensor<1x2xi8>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %scale = onnx.Constant dense<0.5> : tensor<f32>
  %none = "onnx.NoValue"() {value} : () -> none
  %codes = "onnx.Neg"(%x) {place.kernel = #fabric, place.segment = "fabric_0"} : (tensor<1x2xi8>) -> tensor<1x2xi8>
  %real = "onnx.DequantizeLinear"(%codes, %scale, %none) {place.kernel = #fabric, place.segment = "fabric_0"} : (tensor<1x2xi8>, tensor<f32>, none) -> tensor<1x2xf32>
  %a = "onnx.Mul"(%real, %scale) {place.kernel = #host, place.segment = "host_0"} : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %b = "onnx.Relu"(%real) {place.kernel = #fabric, place.segment = "fabric_1"} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %a, %b : tensor<1x2xf32>, tensor<1x2xf32>
}

// CHECK:      %[[CODES:\S+]] = place.call @fabric_0(%x) on <fabric, int, stream>
// CHECK-NEXT: place.call @host_0(%[[CODES]]) on <host, float, dense>
// CHECK-NEXT: place.call @fabric_1(%[[CODES]])

// Each segment has its own constants. The codes cross anyway, so the host dequantises them and needs no second port.
// CHECK:      func.func private @host_0
// CHECK-NEXT: onnx.Constant
// CHECK:      onnx.DequantizeLinear
// CHECK-NEXT: onnx.Mul

// The fabric takes integers, so this segment dequantises for itself.
// CHECK:      func.func private @fabric_1(%{{.*}}: tensor<1x2xi8>
// CHECK:      onnx.DequantizeLinear
// CHECK-NEXT: onnx.Relu

// -----

// CHECK: wait for each other
func.func @main_graph(%x: tensor<2xi8>) -> tensor<2xi8> {
  %a = "onnx.Neg"(%x) {place.kernel = #place.at<fabric, int, stream>, place.segment = "f"} : (tensor<2xi8>) -> tensor<2xi8>
  %b = "onnx.Abs"(%a) {place.kernel = #place.at<host, int, dense>, place.segment = "h"} : (tensor<2xi8>) -> tensor<2xi8>
  %c = "onnx.Neg"(%b) {place.kernel = #place.at<fabric, int, stream>, place.segment = "f"} : (tensor<2xi8>) -> tensor<2xi8>
  func.return %c : tensor<2xi8>
}
