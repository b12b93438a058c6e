builtin.module {
  func.func @main_graph(%x: tensor<1x2x!qint.int<-128, 127>> {qint.codes = #qint.codes<"x", int8 [1, 2]>}) -> (tensor<1x2x!qint.int<0, 127>> {qint.codes = #qint.codes<"t5", float32 [1, 2], scale = 2.0>}) {
    %0 = qint.reshape %x {node = "dense"} : (tensor<1x2x!qint.int<-128, 127>>) -> tensor<1x1x2x!qint.int<-128, 127>>
    %1 = qint.constant {value = #qint.ints<[[[3, -5], [7, 2]]]>} : () -> tensor<1x2x2x!qint.int<-5, 7>>
    %2 = qint.dot %0, %1 {node = "dense"} : (tensor<1x1x2x!qint.int<-128, 127>>, tensor<1x2x2x!qint.int<-5, 7>>) -> tensor<1x1x2x!qint.int<-1280, 1270>>
    %3 = qint.reshape %2 {node = "dense", codes = #qint.codes<"t2", float32 [1, 2], scale = 0.25>} : (tensor<1x1x2x!qint.int<-1280, 1270>>) -> tensor<1x2x!qint.int<-1280, 1270>>
    %4 = qint.shift %3 {node = "QuantizeLinear_4", amount = 3 : i64, rounding = "half_even"} : (tensor<1x2x!qint.int<-1280, 1270>>) -> tensor<1x2x!qint.int<-160, 159>>
    %5 = qint.clamp %4 {node = "QuantizeLinear_4", codes = #qint.codes<"t4", int8 [1, 2]>} : (tensor<1x2x!qint.int<-160, 159>>) -> tensor<1x2x!qint.int<0, 127>>
    func.return %5 : tensor<1x2x!qint.int<0, 127>>
  }
}
