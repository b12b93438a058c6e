"""Split a function with one knee, such as a leaky rectifier, into the two lines on either side of it."""

from typing import NamedTuple

import numpy as np

from siloom.lowering.onnx_to_qint.exact import exact
from siloom.lowering.onnx_to_qint.expressions import Argument, Call, Expression, Literal, walk
from siloom.lowering.onnx_to_qint.lines import ClippedLine, clipped_line
from siloom.lowering.onnx_to_qint.primitives import ADD, MAX, MIN, MULTIPLY, SELECT, Positive, X, add, mul
from siloom.support.arrays import Array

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
    """Decides each Min, Max or comparison that turns where the first one does. `knees` gets the lines they test."""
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
    if isinstance(call.function, Positive):
        # x > 0 is the opposite of -x >= 0.
        (gain, offset), sign = lines[call.operands[0]], 1 if call.function.or_zero else -1
        same = _is_the_knee((exact(gain * sign), exact(offset * sign)), knees)
        return (exact(0), exact(int(above == call.function.or_zero))) if same else None
    if call.function == SELECT:
        (gain, test), chosen, otherwise = (lines[operand] for operand in call.operands)
        return (chosen if test.item() else otherwise) if np.all(gain == 0) and test.size == 1 else None
    if call.function not in (ADD, MULTIPLY, MIN, MAX):
        return None
    (a, b), (c, d) = (lines[operand] for operand in call.operands)
    if call.function == ADD:
        return exact(a + c), exact(b + d)
    if call.function == MULTIPLY:
        return (exact(a * d + c * b), exact(b * d)) if np.all(a * c == 0) else None
    if not _is_the_knee((exact(a - c), exact(b - d)), knees):
        return None
    return (a, b) if above == (call.function == MAX) else (c, d)


def _is_the_knee(line: _Line, knees: list[_Line]) -> bool:
    knees.append(line)
    return all(np.all(mine == first) for mine, first in zip(line, knees[0], strict=True))
