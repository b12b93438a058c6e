// RUN: siloom-opt %s | siloom-opt | filecheck %s
// Forms that onnx-mlir writes or accepts, though ONNX has no such thing.

// An attribute that only an older version has selects that version.
// CHECK-LABEL: @older_attributes
// CHECK: "onnx.AddV6"(%x, %bias) <{axis = 1 : si64, broadcast = 1 : si64}>
// CHECK: "onnx.ReduceMaxV13"(%x) <{axes = [2]}> {onnx_node_name = "peak"}
// CHECK: "onnx.ClipV6"(%x) <{max = 4.000000e+00 : f32}>
func.func @older_attributes(%x: tensor<1x2x3xf32>, %bias: tensor<2xf32>) {
  %none = "onnx.NoValue"() {value} : () -> none
  %0 = "onnx.Add"(%x, %bias) {axis = 1 : si64, broadcast = 1 : si64}
      : (tensor<1x2x3xf32>, tensor<2xf32>) -> tensor<*xf32>
  %1 = "onnx.ReduceMax"(%x) {axes = [2], onnx_node_name = "peak"} : (tensor<1x2x3xf32>) -> tensor<1x2x1xf32>
  %2 = "onnx.Clip"(%x, %none, %none) {max = 4.0 : f32} : (tensor<1x2x3xf32>, none, none) -> tensor<*xf32>
  return
}

// Any other unknown attribute is an annotation.
// CHECK-LABEL: @annotations
// CHECK: "onnx.Relu"(%x) {layer = "first"}
func.func @annotations(%x: tensor<2xf32>) attributes {input_names = ["x"]} {
  %0 = "onnx.Relu"(%x) {layer = "first"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// hidden_size and num_outputs may be left to follow from the rest of the op.
// CHECK-LABEL: @implied
// CHECK: onnx.Return {{.*}} : tensor<1x2x5xf32>, none
func.func @implied(%x: tensor<4x2x3xf32>, %w: tensor<1x5x3xf32>, %r: tensor<1x5x5xf32>) -> (tensor<*xf32>, none) {
  %none = "onnx.NoValue"() <{value}> : () -> none
  %y, %h = "onnx.RNN"(%x, %w, %r, %none, %none, %none)
      : (tensor<4x2x3xf32>, tensor<1x5x3xf32>, tensor<1x5x5xf32>, none, none, none) -> (none, tensor<1x2x5xf32>)
  %0:2 = "onnx.Split"(%x, %none) : (tensor<4x2x3xf32>, none) -> (tensor<2x2x3xf32>, tensor<2x2x3xf32>)
  "onnx.Return"(%h, %y) : (tensor<1x2x5xf32>, none) -> ()
}

// CHECK-LABEL: @literals
// CHECK-NEXT: dense<[-1, 16]> : tensor<2xi16>
// CHECK-NEXT: dense<"0xC07F803F"> : tensor<2xbf16>
// CHECK-NEXT: dense<> : tensor<3x0xf16>
// CHECK-NEXT: {sparse_value = dense<[0.000000e+00, 4.000000e+00]> : tensor<2xf32>} : tensor<*xf32>
// CHECK-NEXT: dense<[0, 0, 7]> : tensor<3xi32>
// CHECK-NEXT: {value = dense<[1, 2]> : tensor<2xui8>} : tensor<*xui8>
// CHECK-NEXT: {value_string = "word"} : tensor<!onnx.String>
func.func @literals() {
  %0 = onnx.Constant dense<[0xFFFF, 0x10]> : tensor<2xi16>
  %1 = onnx.Constant dense<[0x7FC0, 1.0]> : tensor<2xbf16>
  %2 = onnx.Constant dense<[[], [], []]> : tensor<3x0xf16>
  %3 = onnx.Constant {sparse_value = sparse<[[1]], [4.0]> : tensor<2xf32>} : tensor<*xf32>
  %4 = onnx.Constant sparse<2, 7> : tensor<3xi32>
  %5 = onnx.Constant {value = dense<[1, 2]> : tensor<2xui8>} : tensor<*xui8>
  %6 = onnx.Constant {value_string = "word"} : tensor<!onnx.String>
  return
}

// CHECK-LABEL: @one_axis_batch_norm
func.func @one_axis_batch_norm(%x: tensor<9xf32>, %p: tensor<1xf32>) {
  %0 = "onnx.BatchNormalizationInferenceMode"(%x, %p, %p, %p, %p) {epsilon = 1.0E-3 : f32}
      : (tensor<9xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<9xf32>
  return
}

// CHECK-LABEL: @optional_values
func.func @optional_values(%x: tensor<2xf32>) {
  %none = "onnx.NoValue"() {value} : () -> none
  %0 = "onnx.Optional"(%none) {type = !onnx.Seq<tensor<3xi8>>} : (none) -> !onnx.Opt<!onnx.Seq<tensor<*xi8>>>
  %1 = "onnx.SequenceEmpty"() : () -> !onnx.Seq<tensor<*xf32>>
  %2 = "onnx.SequenceInsert"(%1, %x, %none) : (!onnx.Seq<tensor<*xf32>>, tensor<2xf32>, none) -> !onnx.Seq<tensor<*xf32>>
  return
}

// Locations as --mlir-print-debuginfo writes them, with their aliases last.
// CHECK-LABEL: @locations
func.func @locations(%x: tensor<2xf32> loc(#first)) {
  %0 = onnx.Constant dense<1.0> : tensor<f32> loc(#first)
  %1 = "onnx.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32> loc(#both)
  return loc(unknown)
} loc(#first)
#first = loc("model.onnx":1:1)
#both = loc(fused[#first, "Neg"])
