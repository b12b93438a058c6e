// RUN: not siloom-opt %s -p rtl-check 2>&1 | filecheck %s

// Feedback through a register is legal.
hw.module @counter(in %clk: i1, in %step: i4, out sum: i4) {
  %count = rtl.reg %sum clock %clk : i4
  %sum = comb.add %count, %step : i4
  hw.output %sum : i4
}

// Feedback through the same module's adder is not.
// CHECK: module doubler has a combinational loop through inner
hw.module @doubler(in %clk: i1) {
  %sum = hw.instance "inner" @counter(clk: %clk: i1, step: %sum: i4) -> (sum: i4)
  hw.output
}
