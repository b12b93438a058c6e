// RUN: siloom-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: there must be a value or stored numbers
func.func @f() {
  %y = qreal.constant : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the numbers must broadcast to the result's shape
func.func @f() {
  %y = qreal.constant {value = #qreal.reals<[1, 2]>} : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: there must be one gain for each of one or more operands
func.func @f(%x: tensor<4x!qint.int<0, 1>>) {
  %y = qreal.sum %x {gains = []} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the codes, gains and offset must broadcast
func.func @f(%x: tensor<4x!qint.int<0, 1>>) {
  %y = qreal.sum %x {gains = [#qreal.reals<[1, 2]>]} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: operand 'codes' at position 0 does not verify
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.sum %x {gains = [#qreal.reals<1>]} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: operand 'lhs' at position 0 does not verify
func.func @f(%x: tensor<4x!qint.int<0, 1>>) {
  %y = qreal.add %x, %x : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the operands must broadcast to the result's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.mul %x, %x : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: the operands must broadcast to the result's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.min %x, %x : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: the operands must broadcast to the result's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.max %x, %x : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: the operands must broadcast to the result's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.select %x, %x, %x : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: the operands must broadcast to the result's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.positive %x : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: every shape must be static
func.func @f(%x: tensor<?x!qreal.real>) {
  %y = qreal.positive %x : tensor<?x!qreal.real>
  return
}

// -----

// CHECK: the mode must be one of half_even
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.round %x {mode = "nearest"} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the mode must be one of half_even
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.round_float %x {mode = "odd", mantissa = 3, least_exponent = 0} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the function must be one of
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.curve %x {function = "Gamma"} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the exponent must be one rational number
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.power %x {exponent = #qreal.reals<"sqrt(2)">} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the scale must not be zero
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.quantise %x {mode = "floor", scale = #qreal.reals<0>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: low, high and zero_point must be whole numbers
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.quantise %x {mode = "floor", low = #qreal.reals<0.5>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the thresholds must ascend
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.count %x {thresholds = #qreal.reals<[2, 1]>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the range must hold a power of two values
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.wrap %x {into = !qint.int<0, 2>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the result must have the input's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.bounded %x {limit = #qreal.reals<1>} : tensor<1x4x!qreal.real>
  return
}

// -----

// CHECK: the size must be above zero
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.index %x {size = 0} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the kind must be and, or or xor
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.bitwise %x, %x {kind = "nand"} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the number of elements must not change
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.reshape %x : tensor<5x!qreal.real>
  return
}

// -----

// CHECK: the permutation must name each axis once
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.transpose %x {permutation = array<i64: 1>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the indices must be flat lists of positions
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.take %x {axes = array<i64: 0>, indices = [#qint.ints<[4]>]} : tensor<1x!qreal.real>
  return
}

// -----

// CHECK: the fill must have no axes
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.pad %x, %x {before = array<i64: 1>} : tensor<5x!qreal.real>
  return
}

// -----

// CHECK: the sizes must add up along the axis
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.concat %x, %x {axis = 0} : tensor<7x!qreal.real>
  return
}

// -----

// CHECK: the shapes must be [outer, rows, inner]
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.gather %x, %x : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: each modulus must be a power of two
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.remainder %x {modulus = #qreal.reals<3>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the shapes must be [rows, n] and [rows, k]
func.func @f(%x: tensor<1x4x!qreal.real>) {
  %y = qreal.top_k %x : tensor<1x5x!qreal.real>
  return
}

// -----

// CHECK: the operands' inner sizes must agree
func.func @f(%x: tensor<1x2x4x!qreal.real>) {
  %y = qreal.matmul %x, %x : tensor<1x2x4x!qreal.real>
  return
}

// -----

// CHECK: the weights must be [filters, channels / groups, kernel...]
func.func @f(%x: tensor<1x2x4x!qreal.real>) {
  %y = qreal.conv %x, %x {kernel = array<i64: 3>} : tensor<1x1x2x!qreal.real>
  return
}

// -----

// CHECK: each window must hold some of the input
func.func @f(%x: tensor<1x2x4x!qreal.real>) {
  %y = qreal.max_pool %x {kernel = array<i64: 1>, pads = array<i64: 1, 0>} : tensor<1x2x5x!qreal.real>
  return
}

// -----

// CHECK: must have the input's spatial rank
func.func @f(%x: tensor<1x2x4x!qreal.real>) {
  %y = qreal.average_pool %x {kernel = array<i64: 2, 2>} : tensor<1x2x3x!qreal.real>
  return
}

// -----

// CHECK: the result's shape must be [1] or []
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.reduce_sum %x {axes = array<i64: 0>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: the axes must be the input's, ascending
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.reduce_extreme %x {axes = array<i64: 1>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: there must be one axis
func.func @f(%x: tensor<1x2x4x!qreal.real>) {
  %y = qreal.arg_extreme %x {axes = array<i64: 1, 2>} : tensor<1x!qreal.real>
  return
}

// -----

// CHECK: the tolerance must be from 2^-20 to 2^-3
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.softmax %x {axis = 0, tolerance = #qreal.reals<0>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: epsilon and weight must each be one rational number
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.normalise %x {axis = 0, tolerance = #qreal.reals<0.0625>, epsilon = #qreal.reals<-1>} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: a state keeps its shape, and a sequence gains the first axis
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.scan %x {states = []} : tensor<3x!qreal.real> {
  ^bb0(%step: tensor<!qreal.real>):
    qreal.yield %step
  }
  return
}

// -----

// CHECK: the call must have the values' shapes
func.func @plugin(%x: tensor<4x!qreal.real>) {
  %y = qreal.custom %x {call = {kernel = "acme.RunningMax", shapes = [[3], [3]]}} : tensor<4x!qreal.real>
  func.return
}

// -----

// CHECK: every split must read one of the input's 1 features
func.func @f(%x: tensor<1x1x!qreal.real>) {
  %y = qreal.forest %x {kind = "sum", roots = #qreal.reals<[[0, 1]]>, splits = #qreal.reals<[[0.0, 0.5, 1.0, -1.0, -2.0], [1.0, -0.25, 0.0, -3.0, -4.0]]>, leaves = #qreal.reals<[[-1.3], [0.7], [0.01], [0.02]]>, tolerance = #qreal.reals<0.0625>} : tensor<1x1x!qreal.real>
  return
}

// -----

// CHECK: the tolerance must be above zero
func.func @f(%x: tensor<1x1x!qreal.real>) {
  %y = qreal.coarsen %x {tolerance = #qreal.reals<0>} : tensor<1x1x!qreal.real>
  return
}

// -----

// CHECK: the root must be 1 or 2
func.func @f(%x: tensor<1x1x!qreal.real>) {
  %y = qreal.ratio %x, %x {root = 3, tolerance = #qreal.reals<1>} : tensor<1x1x!qreal.real>
  return
}

// -----

// CHECK: every tap must lie in the input
func.func @f(%x: tensor<4x!qreal.real>, %w: tensor<1x2x!qreal.real>) {
  %y = qreal.interpolate %x, %w {axis = 0, starts = #qint.ints<[3]>} : tensor<1x!qreal.real>
  return
}

// -----

// CHECK: the result must have the input's shape
func.func @f(%x: tensor<4x!qreal.real>) {
  %y = qreal.running_sum %x {axis = 0} : tensor<3x!qreal.real>
  return
}

// -----

// CHECK: a frame must fit
func.func @f(%x: tensor<1x4x1x!qreal.real>, %w: tensor<5x!qreal.real>) {
  %y = qreal.spectrum %x, %w {step = 1} : tensor<1x1x3x2x!qreal.real>
  return
}

// -----

// CHECK: with a size of 1 along the axis
func.func @f(%x: tensor<2x!qreal.real>) {
  %y = qreal.one_hot %x {axis = 0} : tensor<4x!qreal.real>
  return
}

// -----

// CHECK: its result must not be empty
func.func @f(%x: tensor<1x3x!qreal.real>) {
  %y = qreal.positive %x : tensor<0x3x!qreal.real>
  return
}
