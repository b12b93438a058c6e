"""Quantisers: ONNX's pair, and those of QONNX and FINN."""

import math
from fractions import Fraction

import numpy as np

from siloom.dialects.onnx import QONNX_DOMAINS, dtype_of
from siloom.dialects.qint import range_of
from siloom.lowering.onnx_to_qint.exact import each, exact, integers
from siloom.lowering.onnx_to_qint.forcing import quantise, to_linear, to_scaled
from siloom.lowering.onnx_to_qint.linear import linear, signs, times
from siloom.lowering.onnx_to_qint.moves import settle
from siloom.lowering.onnx_to_qint.node import Node, handler, integer_limits
from siloom.lowering.onnx_to_qint.pointwise import apply
from siloom.lowering.onnx_to_qint.primitives import COUNT, X, add, mul, of
from siloom.lowering.onnx_to_qint.quantisers import (
    Quantiser,
    checked_scale,
    qonnx_range,
    read_quantiser,
    rounding_mode,
    scale_and_zero_point,
)
from siloom.lowering.onnx_to_qint.rounding import HALF_EVEN
from siloom.lowering.onnx_to_qint.values import Constant, Linear, Value
from siloom.support.arrays import Array
from siloom.support.errors import CompileError

_WITH_MICROSOFT = ("", "com.microsoft")


@handler("QuantizeLinear", domains=_WITH_MICROSOFT)
@handler("Quant", "IntQuant", "BipolarQuant", domains=QONNX_DOMAINS)
def quantiser(node: Node) -> Value:
    rule = read_quantiser(node)
    return apply(node.b, add(mul(X, rule.gain), rule.offset), quantise(node.b, node.value(0), rule))


@handler("DequantizeLinear", domains=_WITH_MICROSOFT)
def dequantize(node: Node) -> Value:
    if integer_limits(dtype := dtype_of(node.op.operands[0])) is None and not node.is_constant(0):
        raise CompileError(f"its codes are {dtype}, and the fabric holds only integers")
    scale, zero = scale_and_zero_point(node)
    return apply(node.b, mul(add(X, -zero) if np.any(zero != 0) else X, scale), node.value(0))


@handler("Trunc", domains=QONNX_DOMAINS)
def trunc(node: Node) -> Value:
    """Rounds to the input's codes and drops their low bits. The form with an output scale also saturates."""
    scale, zero, mode = checked_scale(node, 1), node.exact(2), rounding_mode(node, "FLOOR")
    codes = quantise(node.b, node.value(0), Quantiser(HALF_EVEN, scale=scale, shift=zero))
    if node.op.input(5) is None:
        divisor = exact(each(lambda bits: Fraction(2) ** bits, integers(node.exact(3) - node.exact(4))))
        return apply(node.b, mul(add(X, -zero), scale), quantise(node.b, codes, Quantiser(mode, scale=divisor)))
    gain = checked_scale(node, 4)
    if np.any(gain / scale <= 0):
        raise CompileError("its two scales differ in sign")
    divisor = exact(each(lambda ratio: Fraction(2) ** round(math.log2(ratio)), gain / scale))
    limits = qonnx_range(node.exact(5), bool(node.op.attr("signed", 1)), bool(node.op.attr("narrow", 0)))
    return apply(node.b, mul(add(X, -zero / divisor), gain), quantise(node.b, codes, Quantiser(mode, *limits, divisor)))


@handler("MultiThreshold", domains=QONNX_DOMAINS)
def multi_threshold(node: Node) -> Value:
    """Counts the thresholds of its channel that each element reaches."""
    rank, layout = len(node.shape), str(node.op.attr("data_layout", "")) or "NC"
    if "C" not in layout:
        raise CompileError(f"its data layout {layout!r} has no channel axis")
    axis = rank - 1 if layout.endswith("C") and len(layout) > 2 else min(1, rank - 1)
    table = np.sort(np.broadcast_to(node.exact(1), node.constant(1).shape), axis=1)
    if len(table) not in (1, node.shape[axis]):
        raise CompileError(f"it has thresholds for {len(table)} channels, and its input has {node.shape[axis]}")
    table = table.reshape(len(table), *(1,) * (rank - 1 - axis), -1)
    value = settle(node.value(0))
    if isinstance(value, Linear):
        count: Value = _count(node, value, table)
    else:
        count = apply(node.b, of(COUNT, X, *np.moveaxis(table, -1, 0)), value)
        count = count if isinstance(count, Constant) else to_linear(node.b, count)
    return apply(node.b, add(mul(X, node.op.attr("out_scale", 1.0)), node.op.attr("out_bias", 0.0)), count)


def _count(node: Node, value: Linear, table: Array) -> Linear:
    codes, gain, offset = to_scaled(node.b, value)
    codes = times(node.b, codes, signs(gain))
    first, last = range_of(codes)

    def least_input(threshold: Fraction, gain: Fraction, offset: Fraction) -> int:
        if gain == 0:
            return first if offset >= threshold else last + 1
        return max(first, min(last + 1, math.ceil((threshold - offset) / abs(gain))))

    return linear(node.b.step(codes, integers(each(least_input, table, gain[..., None], offset[..., None]))))
