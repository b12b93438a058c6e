"""Bitwise operators, in two's complement. Each is written as arithmetic, since qint has no words to take apart."""

from functools import reduce

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, range_of
from siloom.lowering.onnx_to_qint.exact import exact
from siloom.lowering.onnx_to_qint.forcing import to_linear
from siloom.lowering.onnx_to_qint.linear import linear, scale, total, whole
from siloom.lowering.onnx_to_qint.node import Node, handler, integer_limits
from siloom.lowering.onnx_to_qint.pointwise import apply
from siloom.lowering.onnx_to_qint.primitives import Round, X, Y, mul, of, sub
from siloom.lowering.onnx_to_qint.rounding import FLOOR
from siloom.lowering.onnx_to_qint.values import Value, constant
from siloom.support.errors import CompileError


@handler("BitwiseNot")
def complement(node: Node) -> Value:
    return apply(node.b, sub(sum(integer_limits(node.dtype) or ()), X), node.value(0))


@handler("BitShift")
def shift(node: Node) -> Value:
    places = node.ints(1)
    if np.any((places < 0) | (places >= 8 * node.dtype.itemsize)):
        raise CompileError("it shifts by a negative amount, or by the whole width of its type")
    factor = exact(2 ** places.astype(object))
    if node.op.attr("direction") == "LEFT":
        return apply(node.b, mul(X, Y), node.value(0), constant(factor, places.shape))
    return apply(node.b, of(Round(FLOOR), mul(X, Y)), node.value(0), constant(1 / factor, places.shape))


@handler("BitwiseAnd", "BitwiseOr", "BitwiseXor")
def bitwise(node: Node) -> Value:
    """`x | y` is `x + y - (x & y)`, and `x ^ y` is that less `x & y` again."""
    x, y = (whole(node.b, to_linear(node.b, node.value(index))) for index in (0, 1))
    both = linear(_and(node.b, x, y))
    if node.op.op_type == "BitwiseAnd":
        return both
    codes = whole(node.b, total(linear(x), linear(y), scale(both, exact(-1 if node.op.op_type == "BitwiseOr" else -2))))
    return linear(node.b.clamp(codes, *integer_limits(node.dtype) or range_of(codes)))


def _and(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    limits = range_of(x).hull(range_of(y))
    weights = [1 << place for place in range(limits.bits)]
    weights[-1] *= -1 if limits.lo < 0 else 1
    bits = [b.min(*(b.low_bits(b.shift(word, place), 1) for word in (x, y))) for place in range(limits.bits)]
    return reduce(b.add, map(b.mul, bits, weights))
