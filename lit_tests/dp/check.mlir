// RUN: not siloom-opt %s -p dp-check 2>&1 | filecheck %s
// RUN: not siloom-opt %s -p convert-qint-to-dp,dp-check 2>&1 | filecheck %s --check-prefix STAGES

// CHECK:  a kernel's body must be one dp.circuit
// STAGES: a kernel and its circuit must have the same latency
func.func @unlowered(%in: !flow.stream<1x!qint.int<-128, 127>>) -> !flow.stream<1x!qint.int<0, 127>> {
  %out = flow.kernel %in {latency = 2} : (!flow.stream<1x!qint.int<-128, 127>>) -> !flow.stream<1x!qint.int<0, 127>> {
  ^bb0(%x: tensor<1x!qint.int<-128, 127>>):
    %y = qint.clamp %x : (tensor<1x!qint.int<-128, 127>>) -> tensor<1x!qint.int<0, 127>>
    qint.yield %y : (tensor<1x!qint.int<0, 127>>) -> ()
  }
  func.return %out : !flow.stream<1x!qint.int<0, 127>>
}
