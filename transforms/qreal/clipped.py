"""Recognise a function that only scales, shifts and clips its argument."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects import qreal
from siloom.dialects.qreal import AddOp, MaxOp, MinOp, MulOp, SumOp, constant_of
from siloom.dialects.qreal.numbers import INFINITY, Real, each, exact
from siloom.support.arrays import Array

_OPEN = (INFINITY**2).numerator  # the bound of a line that is not clipped


@dataclass(frozen=True, eq=False)
class ClippedLine:
    """`clip(gain * x + offset, low, high)`."""

    gain: Array
    offset: Array
    low: Array
    high: Array

    @property
    def is_open(self) -> bool:
        return bool(np.all(self.low == -_OPEN) and np.all(self.high == _OPEN))

    @property
    def clips(self) -> tuple[bool, bool]:
        """Whether it has a lower bound, and whether an upper one. A gain of zero makes bounds that clip nothing."""
        below = np.where(self.gain == 0, self.offset < self.low, self.low != -_OPEN)
        above = np.where(self.gain == 0, self.offset > self.high, self.high != _OPEN)
        return bool(below.any()), bool(above.any())

    def of(self, q: qreal.Builder, x: SSAValue) -> SSAValue:
        line = q.affine(x, self.gain, self.offset)
        return line if self.is_open else q.clip(line, self.low, self.high)


def open_line(gain: Array, offset: Array) -> ClippedLine:
    return ClippedLine(gain, offset, exact(-_OPEN), exact(_OPEN))


def clipped_line(expression: SSAValue, known: Mapping[SSAValue, ClippedLine] = {}) -> ClippedLine | None:
    """The expression in that form, if it has it. `known` has the forms of some of its parts."""
    op = expression.owner
    if expression in known or isinstance(op, SumOp):
        return known.get(expression) or open_line(exact(1), exact(0))
    if not isinstance(op, AddOp | MulOp | MinOp | MaxOp) or (split := with_constant(op)) is None:
        return None
    line, number = clipped_line(split[0], known), split[1]
    if line is None:
        return None
    if isinstance(op, MinOp | MaxOp):
        pick = min if isinstance(op, MinOp) else max
        return replace(line, low=exact(each(pick, line.low, number)), high=exact(each(pick, line.high, number)))
    if isinstance(op, AddOp):
        low, high = (exact(each(_moved, end, 1, number)) for end in (line.low, line.high))
        return ClippedLine(line.gain, exact(line.offset + number), low, high)
    low, high = (each(_moved, end, number, 0) for end in (line.low, line.high))
    ends = exact(np.where(number < 0, high, low)), exact(np.where(number < 0, low, high))
    return ClippedLine(exact(line.gain * number), exact(line.offset * number), *ends)


def _moved(end: Real, gain: Real, offset: Real) -> Real:
    """An open end stays as it is, which keeps its array compact and its arithmetic short."""
    if isinstance(end, Fraction) and gain != 0 and abs(end.numerator) == _OPEN:
        return end if gain > 0 else -end
    return end * gain + offset


def with_constant(op: AddOp | MulOp | MinOp | MaxOp) -> tuple[SSAValue, Array] | None:
    """One operand, and the values of the other if that is constant."""
    for one, other in ((op.lhs, op.rhs), (op.rhs, op.lhs)):
        if found := constant_of(other):
            return one, found.values
    return None
