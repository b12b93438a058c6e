"""Split a function with one knee, such as a leaky rectifier, into the two lines on either side of it."""

from typing import NamedTuple

import numpy as np

from siloom.lowering.onnx_to_qint.exact import Array, exact
from siloom.lowering.onnx_to_qint.expressions import Argument, Call, Expression, Literal, walk
from siloom.lowering.onnx_to_qint.lines import ClippedLine, clipped_line
from siloom.lowering.onnx_to_qint.primitives import ADD, MAX, MIN, MULTIPLY, X, add, mul

type _Line = tuple[Array, Array]  # gain and offset


class Knee(NamedTuple):
    """The function is `above` where `test` is at least zero, and `below` elsewhere."""

    test: Expression
    above: ClippedLine
    below: ClippedLine


def find_knee(expression: Expression) -> Knee | None:
    knees: list[_Line] = []
    above, below = (clipped_line(_on_one_side(expression, knees, side)) for side in (True, False))
    if not knees or above is None or below is None:
        return None
    return Knee(add(mul(X, knees[0][0]), knees[0][1]), above, below)


def _on_one_side(expression: Expression, knees: list[_Line], above: bool) -> Expression:
    """Decides each Min or Max whose operands cross where those of the first one do. `knees` gets their differences."""
    lines: dict[Expression, _Line] = {}
    new: dict[Expression, Expression] = {}
    for part in walk(expression):
        if isinstance(part, Argument):
            lines[part] = exact(1), exact(0)
        elif isinstance(part, Literal):
            lines[part] = exact(0), part.values
        elif all(operand in lines for operand in part.operands) and (line := _combined(part, lines, knees, above)):
            lines[part] = line
        else:
            new[part] = Call(part.function, tuple(new[operand] for operand in part.operands), part.node)
            continue
        new[part] = part if isinstance(part, Literal) else add(mul(X, lines[part][0]), lines[part][1])
    return new[expression]


def _combined(call: Call, lines: dict[Expression, _Line], knees: list[_Line], above: bool) -> _Line | None:
    if call.function not in (ADD, MULTIPLY, MIN, MAX):
        return None
    (a, b), (c, d) = (lines[operand] for operand in call.operands)
    if call.function == ADD:
        return exact(a + c), exact(b + d)
    if call.function == MULTIPLY:
        return (exact(a * d + c * b), exact(b * d)) if np.all(a * c == 0) else None
    knees.append((exact(a - c), exact(b - d)))
    if not all(np.all(mine == first) for mine, first in zip(knees[-1], knees[0], strict=True)):
        return None
    return (a, b) if above == (call.function == MAX) else (c, d)
