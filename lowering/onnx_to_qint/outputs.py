"""Decide the codes in which each output crosses its port. Trailing scaling stays in the port, and costs no hardware."""

import math
from fractions import Fraction

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects import onnx
from siloom.dialects.qint import Builder, Codes, range_of
from siloom.lowering.onnx_to_qint.approximations import declare
from siloom.lowering.onnx_to_qint.exact import all_whole, exact, floats, integers
from siloom.lowering.onnx_to_qint.forcing import as_mapped, is_algebraic, of_one_integer, quantise, to_linear, to_scaled
from siloom.lowering.onnx_to_qint.linear import whole
from siloom.lowering.onnx_to_qint.moves import settle
from siloom.lowering.onnx_to_qint.node import integer_limits, known_shape
from siloom.lowering.onnx_to_qint.quantisers import Quantiser
from siloom.lowering.onnx_to_qint.ranges import value_range
from siloom.lowering.onnx_to_qint.rounding import HALF_CEIL
from siloom.lowering.onnx_to_qint.smooth import approximate
from siloom.lowering.onnx_to_qint.values import Constant, Linear, Mapped, Scaled, Value
from siloom.support.arrays import Array
from siloom.support.errors import CompileError, Unquantised

MAX_EXACT_BITS = 56
FINE_PLACES = 21  # an output that no integer holds is rounded about as float32 would round it
WHOLE_BITS = 32  # with at most this many places before the point
SMOOTH_BITS = 14  # unless it is a smooth function of a wide input, where that would take a vast table
MAX_TABLE_BITS = 12


def describe(name: str, tensor: SSAValue, gain: Array, offset: Array) -> Codes:
    """How codes with this gain and offset stand for the tensor. A whole offset is a zero point."""
    shape, dtype = known_shape(tensor), onnx.dtype_of(tensor).name
    if not np.isfinite(floats(gain)).all() or not np.isfinite(floats(offset)).all():
        raise CompileError(f"the tensor {name!r} holds infinities, which no port can carry")
    if np.all(gain != 0) and all_whole(zero := exact(-offset / gain)) and np.all(abs(zero) < 2**31):
        return Codes(name, shape, dtype, floats(gain), zero_point=integers(zero))
    return Codes(name, shape, dtype, floats(gain), floats(offset))


def export(b: Builder, name: str, tensor: SSAValue, value: Value) -> tuple[SSAValue, Codes]:
    if integer_limits(onnx.dtype_of(tensor)):
        return whole(b, to_linear(b, value)), describe(name, tensor, exact(1), exact(0))
    codes, gain, offset = _scaled(b, settle(value))
    return b.broadcast(codes, known_shape(tensor)), describe(name, tensor, gain, offset)


def _scaled(b: Builder, value: Constant | Linear | Mapped) -> Scaled:
    try:
        scaled = to_scaled(b, value)
        if range_of(scaled.codes).bits <= MAX_EXACT_BITS:
            return scaled
    except Unquantised:
        if isinstance(value, Constant):
            raise
    assert not isinstance(value, Constant)
    return _rounded(b, as_mapped(value))


def _rounded(b: Builder, value: Mapped) -> Scaled:
    magnitude = max(map(abs, value_range(b, value)))
    x, expression = of_one_integer(b, value)
    if not math.isfinite(magnitude):
        # Evaluating it finds any domain error. Otherwise there is a pole between two inputs, which a table spans.
        magnitude = 1.0 if range_of(x).bits <= MAX_TABLE_BITS or math.isnan(magnitude) else math.inf
    if not magnitude < (math.inf if is_algebraic(expression) else 2**WHOLE_BITS):
        raise Unquantised("its result is too large for a port, and no quantiser bounds it", remedy="Quantise it.")
    exponent = math.frexp(magnitude)[1]
    if range_of(x).bits > MAX_TABLE_BITS and not is_algebraic(expression):
        return to_scaled(b, approximate(b, x, expression, Fraction(2) ** (exponent - SMOOTH_BITS)))
    step = Fraction(2) ** (max(min(exponent, 0), exponent - WHOLE_BITS) - FINE_PLACES)
    codes = to_scaled(b, quantise(b, value, Quantiser(HALF_CEIL, scale=exact(step)))).codes
    declare(codes, "rounded output", b.node, float(step / 2))
    return Scaled(codes, exact(step), exact(0))
