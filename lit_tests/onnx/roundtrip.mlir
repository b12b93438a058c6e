// RUN: siloom-opt %s | siloom-opt | filecheck %s
// RUN: siloom-opt %s --print-op-generic | siloom-opt | filecheck %s
// Stock xdsl-opt finds the dialect too, and reads what we print.
// RUN: siloom-opt %s | xdsl-opt | filecheck %s

// ONNX's attributes may stand in either dictionary, and an omitted operand or result keeps its slot.
// CHECK-LABEL: @slots
// CHECK: "onnx.Conv"(%x, %w, %none) <{group = 1 : si64, strides = [2, 2]}> {onnx_node_name = "stem"}
// CHECK: "onnx.MaxPoolSingleOut"
// CHECK: "onnx.Dropout"{{.*}} -> (tensor<*xf32>, none)
func.func @slots(%x: tensor<?x3x8x8xf32>, %w: tensor<4x3x2x2xf32>) -> tensor<*xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %a = "onnx.Conv"(%x, %w, %none) <{group = 1 : si64}> {strides = [2, 2], onnx_node_name = "stem"}
      : (tensor<?x3x8x8xf32>, tensor<4x3x2x2xf32>, none) -> tensor<?x4x4x4xf32>
  %b = "onnx.MaxPoolSingleOut"(%a) {kernel_shape = [2, 2]} : (tensor<?x4x4x4xf32>) -> tensor<?x4x3x3xf32>
  %c:2 = "onnx.Dropout"(%b, %none, %none) : (tensor<?x4x3x3xf32>, none, none) -> (tensor<*xf32>, none)
  onnx.Return %c#0 : tensor<*xf32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: onnx.Constant dense<"0x000080FF0000803F"> : tensor<2xf32>
// CHECK-NEXT: onnx.Constant dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf16>
// CHECK-NEXT: onnx.Constant dense<[-8, 7]> : tensor<2xi4>
// CHECK-NEXT: onnx.Constant dense<[true, false]> : tensor<2xi1>
// CHECK-NEXT: onnx.Constant dense<["yes", "no"]> : tensor<2x!onnx.String>
// CHECK-NEXT: onnx.Constant dense<[0, 0, 5]> : tensor<3xui8>
// CHECK-NEXT: onnx.Constant {value_ints = [2, 3]} : tensor<2xi64>
// CHECK-NEXT: onnx.ConstantOfShape(%shape) {value = dense<1.500000e+00> : tensor<1xf32>}
func.func @constants() {
  %0 = onnx.Constant dense<[0xFF800000, 1.0]> : tensor<2xf32>
  %1 = onnx.Constant dense<[0.0, -0.0]> : tensor<2xf16>
  %2 = "onnx.Constant"() {value = dense<[-8, 7]> : tensor<2xi4>} : () -> tensor<2xi4>
  %3 = onnx.Constant dense<[true, false]> : tensor<2xi1>
  %4 = onnx.Constant dense<["yes", "no"]> : tensor<2x!onnx.String>
  %5 = onnx.Constant sparse<[[2]], [5]> : tensor<3xui8>
  %shape = onnx.Constant {value_ints = [2, 3]} : tensor<2xi64>
  %6 = onnx.ConstantOfShape(%shape) {value = dense<1.5> : tensor<1xf32>} : (tensor<2xi64>) -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: @versions_and_domains
// CHECK-NEXT: "onnx.SqueezeV11"(%x) <{axes = [0]}>
// CHECK-NEXT: "onnx.Cast"(%a) <{to = bf16}>
// CHECK-NEXT: "onnx.SequenceConstruct"{{.*}} -> !onnx.Seq<tensor<4xf32>>
// CHECK-NEXT: "onnx.Optional"{{.*}} -> !onnx.Opt<tensor<4xf32>>
// CHECK-NEXT: "onnx.Custom"(%a) {domain_name = "my.lab", function_name = "Twist", turns = 3 : si64}
func.func @versions_and_domains(%x: tensor<1x4xf32>) {
  %a = "onnx.SqueezeV11"(%x) {axes = [0]} : (tensor<1x4xf32>) -> tensor<4xf32>
  %b = "onnx.Cast"(%a) {to = bf16} : (tensor<4xf32>) -> tensor<4xbf16>
  %c = "onnx.SequenceConstruct"(%a, %a) : (tensor<4xf32>, tensor<4xf32>) -> !onnx.Seq<tensor<4xf32>>
  %d = "onnx.Optional"(%a) : (tensor<4xf32>) -> !onnx.Opt<tensor<4xf32>>
  %e = "onnx.Custom"(%a) {domain_name = "my.lab", function_name = "Twist", turns = 3 : si64}
      : (tensor<4xf32>) -> tensor<*xf32>
  return
}

// CHECK-LABEL: @main_graph(%c: tensor<i1> {onnx.name = "c"}
// CHECK: "onnx.If"(%c) ({
// CHECK: onnx.Yield %x : tensor<2xf32>
// CHECK: "onnx.EntryPoint"() {func = @main_graph}
func.func @main_graph(%c: tensor<i1> {onnx.name = "c"}, %x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<?xf32> {
  %0 = "onnx.If"(%c) ({
    onnx.Yield %x : tensor<2xf32>
  }, {
    onnx.Yield %y : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
"onnx.EntryPoint"() {func = @main_graph} : () -> ()
