// RUN: siloom-opt %s -p place-strip-zipmap | filecheck %s

// CHECK:      @main_graph(%x: tensor<1x2xf32>) -> (tensor<1x2xf32> {onnx.name = "probability"})
// CHECK-NEXT: func.return %x
func.func @main_graph(%x: tensor<1x2xf32>) -> (!onnx.Seq<tuple<i64, f32>> {onnx.name = "probability"}) {
  %maps = "onnx.ZipMap"(%x) {classlabels_int64s = [3, 7]} : (tensor<1x2xf32>) -> !onnx.Seq<tuple<i64, f32>>
  func.return %maps : !onnx.Seq<tuple<i64, f32>>
}
