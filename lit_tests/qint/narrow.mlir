// RUN: siloom-opt %s -p qint-narrow | filecheck %s

// A sum is as wide as its own weights need: the first column reaches 3 * 15 + 1 * 15, and the second -2 * 15.
!nibble = !qint.int<0, 15>
!word = !qint.int<-32768, 32767>

// CHECK: func.func @f({{.*}}) -> tensor<1x2x!qint.int<-30, 60>>
// CHECK: qint.dot {{.*}} -> tensor<1x2x!qint.int<-30, 60>>
func.func @f(%x: tensor<1x2x!nibble>) -> tensor<1x2x!word> {
  %w = qint.constant {value = #qint.ints<[[[3, -2], [1, 1]]]>} : () -> tensor<1x2x2x!word>
  %y = qint.dot %x, %w : (tensor<1x2x!nibble>, tensor<1x2x2x!word>) -> tensor<1x2x!word>
  func.return %y : tensor<1x2x!word>
}
