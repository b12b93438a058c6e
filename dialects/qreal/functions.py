"""Evaluate a graph of pointwise operations as a function of one argument.

Such a graph, given by its last value, is an expression. Its leaves are constants and one other value, the argument.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qreal.base import ConstantOp, constant_of
from siloom.dialects.qreal.numbers import Real, floats
from siloom.dialects.qreal.pointwise import PointwiseOp
from siloom.dialects.qreal.spans import Span
from siloom.support.arrays import Array


def walk(expression: SSAValue, argument: SSAValue | None = None) -> Iterator[SSAValue]:
    """Each distinct value of the expression, operands first. An `argument` that is itself pointwise must be given."""
    seen: set[SSAValue] = set()
    pending = [expression]
    while pending:
        op = None if pending[-1] is argument else pending[-1].owner
        if isinstance(op, PointwiseOp) and (missing := [x for x in op.operands if x not in seen]):
            pending.append(missing[0])
        else:
            seen.add(pending[-1])
            yield pending.pop()


def calls(expression: SSAValue) -> list[PointwiseOp]:
    return [part.owner for part in walk(expression) if isinstance(part.owner, PointwiseOp)]


def channel_shape(expression: SSAValue) -> tuple[int, ...]:
    """The shape over which the function itself varies. Its elements, in row-major order, are the channels."""
    return np.broadcast_shapes(*(found.values.shape for part in walk(expression) if (found := constant_of(part))))


class Evaluator:
    """Evaluates an expression for given channels, which are flat indices into `shape`."""

    def __init__(self, expression: SSAValue) -> None:
        self.expression, self.parts = expression, list(walk(expression))
        self.shape = channel_shape(expression)
        self.channels = int(np.prod(self.shape))

    def _pick(self, array: Array, channels: Any) -> Any:
        if array.size == 1:
            return array.flat[0]
        return np.broadcast_to(array, self.shape).flat[channels]

    def enclose(self, channels: Array, low: Array, high: Array) -> Span:
        """Bounds over the intervals from `low` to `high` of the argument."""
        spans: dict[SSAValue, Span] = {}
        with np.errstate(all="ignore"):
            for part in self.parts:
                op = part.owner
                if isinstance(op, PointwiseOp):
                    spans[part] = op.enclose(*(spans[operand] for operand in op.operands))
                elif isinstance(op, ConstantOp):
                    ends = self._pick(op.span.low, channels), self._pick(op.span.high, channels)
                    spans[part] = Span(*ends, np.False_, np.False_)
                else:
                    spans[part] = Span(floats(low), floats(high), low != high, np.False_).widened()
        return Span(*np.broadcast_arrays(*spans[self.expression], channels)[:4])

    def approximately(self, channels: Array, points: Array) -> Array:
        span = self.enclose(channels, points, points)
        return np.asarray((span.low + span.high) / 2)

    def evaluate(self, channel: int, argument: Real) -> Real:
        known: dict[int, Real] = {}

        def value(place: int) -> Real:
            if place not in known:
                op, constant, operands = self._steps[place]
                if op is not None:
                    known[place] = op.call(*[partial(value, x) for x in operands])
                else:
                    known[place] = argument if constant is None else self._pick(constant, channel)
            return known[place]

        return value(len(self.parts) - 1)

    @cached_property
    def _steps(self) -> list[tuple[PointwiseOp | None, Array | None, list[int]]]:
        """Each part's op or constant, and its operands' places. A table may need many thousands of exact values."""
        places = {part: place for place, part in enumerate(self.parts)}
        return [
            (op, None, [places[x] for x in op.operands])
            if isinstance(op, PointwiseOp)
            else (None, op.constant.values if isinstance(op, ConstantOp) else None, [])
            for op in (part.owner for part in self.parts)
        ]
