builtin.module {
  func.func @main_graph(%x: tensor<1x2x3x!qint.int<-128, 127>> {qint.codes = #qint.codes<"x", int8 [1, 2, 3]>}) -> (tensor<1x2x3x!qint.int<-45, 127>> {qint.codes = #qint.codes<"y", int8 [1, 2, 3]>}) {
    %0 = qint.view %x {node = "Conv_2", offsets = array<i64: 0, 0, -1>, strides = #qint.ints<[[1, 0, 0], [0, 0, 1], [0, 2, 0], [0, 0, 1], [0, 1, 0]]>, fill = 2 : i64} : (tensor<1x2x3x!qint.int<-128, 127>>) -> tensor<1x3x1x3x2x!qint.int<-128, 127>>
    %1 = qint.reshape %0 {node = "Conv_2"} : (tensor<1x3x1x3x2x!qint.int<-128, 127>>) -> tensor<1x3x1x6x!qint.int<-128, 127>>
    %2 = qint.parameter {value = #qint.values<0 : i64, !qint.int<-128, 127>, #qint.ints<[[[-1, 5], [8, -4], [0, 8], [-9, 6], [4, -5], [-7, -2]]]>>, node = "Conv_2"} : () -> tensor<1x6x2x!qint.int<-128, 127>>
    %3 = qint.dot %1, %2 {node = "Conv_2"} : (tensor<1x3x1x6x!qint.int<-128, 127>>, tensor<1x6x2x!qint.int<-128, 127>>) -> tensor<1x3x1x2x!qint.int<-97536, 98304>>
    %4 = qint.reshape %3 {node = "Conv_2"} : (tensor<1x3x1x2x!qint.int<-97536, 98304>>) -> tensor<1x3x2x!qint.int<-97536, 98304>>
    %5 = qint.transpose %4 {node = "Conv_2", permutation = array<i64: 0, 2, 1>} : (tensor<1x3x2x!qint.int<-97536, 98304>>) -> tensor<1x2x3x!qint.int<-97536, 98304>>
    %6 = qint.parameter {value = #qint.values<1 : i64, !qint.int<-1, 1>, #qint.ints<[[[1], [1]]]>>, node = "QuantizeLinear_4"} : () -> tensor<1x2x1x!qint.int<-1, 1>>
    %7 = qint.mul %5, %6 {node = "QuantizeLinear_4"} : (tensor<1x2x3x!qint.int<-97536, 98304>>, tensor<1x2x1x!qint.int<-1, 1>>) -> tensor<1x2x3x!qint.int<-98304, 98304>>
    %8 = qint.parameter {value = #qint.values<2 : i64, !qint.int<-2199023255552, 2199023255551>, #qint.ints<[[[13378781184], [13378781184]]]>>, node = "QuantizeLinear_4"} : () -> tensor<1x2x1x!qint.int<-2199023255552, 2199023255551>>
    %9 = qint.mul %7, %8 {node = "QuantizeLinear_4"} : (tensor<1x2x3x!qint.int<-98304, 98304>>, tensor<1x2x1x!qint.int<-2199023255552, 2199023255551>>) -> tensor<1x2x3x!qint.int<-216172782113783808, 216172782113783808>>
    %10 = qint.parameter {value = #qint.values<3 : i64, !qint.int<-9007199254740992, 9007199254740991>, #qint.ints<[[[-690952863743], [-1038845214719]]]>>, node = "QuantizeLinear_4"} : () -> tensor<1x2x1x!qint.int<-9007199254740992, 9007199254740991>>
    %11 = qint.add %9, %10 {node = "QuantizeLinear_4"} : (tensor<1x2x3x!qint.int<-216172782113783808, 216172782113783808>>, tensor<1x2x1x!qint.int<-9007199254740992, 9007199254740991>>) -> tensor<1x2x3x!qint.int<-225179981368524800, 225179981368524799>>
    %12 = qint.shift %11 {node = "QuantizeLinear_4", amount = 38 : i64, rounding = "half_even"} : (tensor<1x2x3x!qint.int<-225179981368524800, 225179981368524799>>) -> tensor<1x2x3x!qint.int<-819200, 819200>>
    %13 = qint.parameter {value = #qint.values<4 : i64, !qint.int<0, 1>, #qint.ints<0>>, node = "QuantizeLinear_4"} : () -> tensor<!qint.int<0, 1>>
    %14 = qint.add %12, %13 {node = "QuantizeLinear_4"} : (tensor<1x2x3x!qint.int<-819200, 819200>>, tensor<!qint.int<0, 1>>) -> tensor<1x2x3x!qint.int<-819200, 819201>>
    %15 = qint.clamp %14 {node = "QuantizeLinear_4", codes = #qint.codes<"t4", int8 [1, 2, 3]>} : (tensor<1x2x3x!qint.int<-819200, 819201>>) -> tensor<1x2x3x!qint.int<-3, 127>>
    %16 = qint.parameter {value = #qint.values<5 : i64, !qint.int<-549755813888, 549755813887>, #qint.ints<43872419840>>, node = "QuantizeLinear_7"} : () -> tensor<!qint.int<-549755813888, 549755813887>>
    %17 = qint.mul %15, %16 {node = "QuantizeLinear_7"} : (tensor<1x2x3x!qint.int<-3, 127>>, tensor<!qint.int<-549755813888, 549755813887>>) -> tensor<1x2x3x!qint.int<-69818988363776, 69818988363649>>
    %18 = qint.parameter {value = #qint.values<6 : i64, !qint.int<-549755813888, 549755813887>, #qint.ints<19411238912>>, node = "QuantizeLinear_7"} : () -> tensor<!qint.int<-549755813888, 549755813887>>
    %19 = qint.mul %x, %18 {node = "QuantizeLinear_7"} : (tensor<1x2x3x!qint.int<-128, 127>>, tensor<!qint.int<-549755813888, 549755813887>>) -> tensor<1x2x3x!qint.int<-70368744177536, 70368744177664>>
    %20 = qint.add %17, %19 {node = "QuantizeLinear_7"} : (tensor<1x2x3x!qint.int<-69818988363776, 69818988363649>>, tensor<1x2x3x!qint.int<-70368744177536, 70368744177664>>) -> tensor<1x2x3x!qint.int<-140187732541312, 140187732541313>>
    %21 = qint.parameter {value = #qint.values<7 : i64, !qint.int<-2251799813685248, 2251799813685247>, #qint.ints<-79071019008>>, node = "QuantizeLinear_7"} : () -> tensor<!qint.int<-2251799813685248, 2251799813685247>>
    %22 = qint.add %20, %21 {node = "QuantizeLinear_7"} : (tensor<1x2x3x!qint.int<-140187732541312, 140187732541313>>, tensor<!qint.int<-2251799813685248, 2251799813685247>>) -> tensor<1x2x3x!qint.int<-2391987546226560, 2391987546226560>>
    %23 = qint.shift %22 {node = "QuantizeLinear_7", amount = 36 : i64, rounding = "floor"} : (tensor<1x2x3x!qint.int<-2391987546226560, 2391987546226560>>) -> tensor<1x2x3x!qint.int<-34808, 34807>>
    %24 = qint.clamp %23 {node = "QuantizeLinear_7", codes = #qint.codes<"t7", int8 [1, 2, 3]>} : (tensor<1x2x3x!qint.int<-34808, 34807>>) -> tensor<1x2x3x!qint.int<-128, 127>>
    %25 = qint.constant {value = #qint.ints<[[[128]]]>} : () -> tensor<1x1x1x!qint.int<128, 128>>
    %26 = qint.add %24, %25 {node = "QuantizeLinear_10"} : (tensor<1x2x3x!qint.int<-128, 127>>, tensor<1x1x1x!qint.int<128, 128>>) -> tensor<1x2x3x!qint.int<0, 255>>
    %27 = qint.lookup %26 {node = "QuantizeLinear_10", table = #qint.ints<"d3d3d3d4d4d4d5d5d5d6d6d6d7d7d8d8d8d9d9d9dadadadbdbdbdcdcdcdddddddedededfdfdfe0e0e0e1e1e1e2e2e2e3e3e3e4e4e4e5e5e5e6e6e6e7e7e7e8e8e8e9e9e9eaeaeaebebebecececedededeeeeeeefefeff0f0f1f1f1f2f2f2f3f3f3f4f4f4f5f5f5f6f6f6f7f7f7f8f8f8f9f9f9fafafafbfbfbfcfcfcfdfdfe00010204050608090b0c0d0f10111314151718191b1c1d1f202123242627282a2b2c2e2f303233343637383a3b3d3e3f414243454647494a4b4d4e4f515253555658595a5c5d5e60616264656668696a6c6d6e70717374757778797b7c7d7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f", [256]>, codes = #qint.codes<"y", int8 [1, 2, 3]>} : (tensor<1x2x3x!qint.int<0, 255>>) -> tensor<1x2x3x!qint.int<-45, 127>>
    func.return %27 : tensor<1x2x3x!qint.int<-45, 127>>
  }
}
