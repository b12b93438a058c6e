"""Hand a smooth function of a wide input, for which no table is small enough, to the piecewise approximation."""

from fractions import Fraction

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder
from siloom.lowering.onnx_to_qint.approximations import declare, piecewise
from siloom.lowering.onnx_to_qint.exact import Real, exact, rational_near
from siloom.lowering.onnx_to_qint.expressions import Call, Evaluator, Expression, Literal, channel_shape, walk
from siloom.lowering.onnx_to_qint.linear import linear
from siloom.lowering.onnx_to_qint.lines import ClippedLine, clipped_line
from siloom.lowering.onnx_to_qint.primitives import ADD, MULTIPLY, X, add, mul
from siloom.lowering.onnx_to_qint.values import Linear
from siloom.support.arrays import Array
from siloom.support.errors import CompileError


def approximate(b: Builder, x: SSAValue, expression: Expression, tolerance: Real) -> Linear:
    """Channels may scale the function's input and its result differently, but must share the curve between."""
    gain, offset, expression = _peel_scaling(expression)
    inner, curve = _split_input(expression)
    step = rational_near(tolerance / np.max(np.abs(gain)), 64) if np.any(gain != 0) else Fraction(1)
    result = piecewise(b, x, inner.gain, inner.offset, Evaluator(curve), step)
    node = next((part.node for part in walk(curve) if isinstance(part, Call) and part.node), b.node)
    declare(result.codes, "piecewise linear", node, float(tolerance))
    return linear(result.codes, gain * result.step, offset)


def _peel_scaling(expression: Expression) -> tuple[Array, Array, Expression]:
    gain, offset = exact(1), exact(0)
    while isinstance(expression, Call) and expression.function in (ADD, MULTIPLY):
        inner, other = sorted(expression.operands, key=lambda operand: isinstance(operand, Literal))
        if not isinstance(other, Literal):
            break
        if expression.function == ADD:
            offset = exact(offset + gain * other.values)
        else:
            gain = exact(gain * other.values)
        expression = inner
    return gain, offset, expression


def _split_input(expression: Expression) -> tuple[ClippedLine, Expression]:
    """The first scaling of the input that the function reads, and the function in terms of that."""
    lines: dict[Expression, ClippedLine] = {}
    new: dict[Expression, Expression] = {}
    first: list[ClippedLine] = []

    def rewritten(part: Expression) -> Expression:
        if part not in lines:
            return new[part]
        line = lines[part]
        first.append(line)
        ratio = exact(line.gain / np.where(first[0].gain == 0, 1, first[0].gain))
        return X if line is first[0] else add(mul(X, ratio), line.offset - ratio * first[0].offset)

    for part in walk(expression):
        scales = not isinstance(part, Call) or part.function in (ADD, MULTIPLY)
        if scales and (line := clipped_line(part)) and line.is_open:
            lines[part] = line
        else:
            new[part] = (
                Call(part.function, tuple(map(rewritten, part.operands)), part.node) if isinstance(part, Call) else part
            )
    if np.prod(channel_shape(new[expression])) > 1:
        raise CompileError(
            "its input and its result are both too wide for a table, and its curve differs between channels",
            remedy="Quantise its input to 16 bits or fewer, or place it on the host.",
        )
    return first[0], new[expression]
