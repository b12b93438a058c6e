"""Weights and thresholds as parameters, in circuits whose form depends only on a model's shapes and types."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from siloom.dialects import qint
from siloom.dialects.qint import Range, range_of
from siloom.dialects.qint.arrays import exact, span
from siloom.dialects.qint.builder import Operand
from siloom.dialects.qreal import Shape
from siloom.dialects.syntax import integer
from siloom.support.arrays import Array, with_rank
from siloom.support.errors import CompileError
from siloom.transforms.qint.lines import MAX_SHIFT, Line, Stairs, fit_line, fit_line_with_ties
from siloom.transforms.qreal.sharing import SharingBuilder

MOST_THRESHOLDS = 15
"""A step function with more is held as a multiplier and a bias."""
_SPARE_PLACES = 20
"""How many more binary places than its input has bits a multiplier gets, so that almost any line can be met."""
_GAIN_BITS, _OFFSET_BITS = 4, 16
"""The whole bits of a multiplier and of a bias, in steps of the result."""


def _signed(bits: int) -> Range:
    return Range(-(1 << bits - 1), (1 << bits - 1) - 1)


class ReloadableBuilder(SharingBuilder):
    """What fits none of these forms stays constant: a model that changes it cannot be loaded."""

    one_form = True
    """Zero points, clips and knees are parameters too, and a rounding has one circuit whatever its numbers."""

    def parameter(self, values: ArrayLike, limits: Range) -> SSAValue:
        attribute = qint.ParameterAttr(integer(0), qint.IntType(limits), qint.IntsAttr.of(values))
        op = qint.ParameterOp.create(
            result_types=[qint.tensor_type(attribute.values.data.shape, *limits)],
            attributes={"value": attribute} | ({"node": StringAttr(self.node)} if self.node else {}),
        )
        op.location = self.location
        Rewriter.insert_op(op, self.point)
        return op.result

    def setting(self, values: ArrayLike, limits: Range) -> SSAValue:
        """A parameter that is usually one number, which then has no axes however it was worked out."""
        array = exact(values)
        return self.parameter(array.reshape(()) if array.size == 1 else array, limits)

    def weights(self, data: Array, declared: Range | None) -> SSAValue:
        """They may become any signed integers of the width that their declared type needs."""
        if declared is None:
            raise CompileError(
                "its weights have no declared integer type, so the widths for reloading them are unknown",
                remedy="Quantise them with a DequantizeLinear or a Quant, or drop --reloadable.",
            )
        return self.parameter(data, _signed(declared.hull(span(data)).hull(Range(-1, 0)).bits))

    def step(self, x: Operand, thresholds: Operand, base: int = 0) -> SSAValue:
        x, rows = self.value(x), qint.constant_value(self.value(thresholds))
        assert rows is not None
        (low, high), levels = range_of(x), rows.shape[-1]
        if levels <= MOST_THRESHOLDS:
            limits = Range(min(low, 0), max(high + 1, 0))
            return super().step(x, self.parameter(np.clip(rows, low, high + 1), limits), base)
        if range_of(x).magnitude < 2**60:
            flat = np.clip(rows.reshape(-1, levels), low, high + 1).astype(np.int64)
            stairs = Stairs(flat, np.full((len(flat), 1), low), np.full((len(flat), 1), high))
            for fit in (fit_line, fit_line_with_ties):
                if (line := fit(stairs)) and (codes := self._line(x, line, base, rows.shape[:-1])):
                    return self.clamp(codes, base, base + levels)
        return super().step(x, thresholds, base)

    def _places(self, x: SSAValue) -> int:
        return min(range_of(x).bits + _SPARE_PLACES, MAX_SHIFT)

    def _line(self, x: SSAValue, line: Line, base: int, shape: Sequence[int]) -> SSAValue | None:
        places = self._places(x)
        if (spare := places - line.shift) < 0:
            return None
        multiplier, bias = (
            np.asarray(part, object).reshape(shape) * (1 << spare) for part in (line.multiplier, line.bias)
        )
        nudge, start = 0, base
        if line.parity is not None:
            nudge, start = 1 << line.guard + spare, base - line.parity
            bias = bias + (1 << places - 1) - nudge
        return self.rounded_sum([x], [multiplier], bias, nudge, start, places)

    def rounded_sum(
        self,
        terms: Sequence[SSAValue],
        multipliers: Sequence[ArrayLike],
        bias: ArrayLike,
        nudge: ArrayLike,
        start: ArrayLike,
        places: int,
    ) -> SSAValue | None:
        """`start + (Σ multiplier * x + bias >> places)`, or None if a number is too large for its parameter.

        Where that shift gives an odd number, `nudge` is added before it. So a tie that the bias has put just below its
        boundary goes to even, and with no nudge the circuit is a floor.
        """
        start = exact(start)
        bias = exact(np.asarray(bias, object) + (start - start % 2).astype(object) * (1 << places))
        if (total := self.weighted_sum(terms, multipliers, bias, places)) is None:
            return None
        odd = self.low_bits(self.shift(total, places), 1)
        total = self.add(total, self.select(odd, self.parameter(nudge, Range(0, (1 << places) - 1)), 0))
        return self.add(self.shift(total, places), self.setting(start % 2, Range(0, 1)))

    def weighted_sum(
        self, terms: Sequence[SSAValue], multipliers: Sequence[ArrayLike], bias: ArrayLike, places: int
    ) -> SSAValue | None:
        """In fixed point with so many binary places. None if a number is too large for its parameter."""
        gains, offsets = _signed(places + _GAIN_BITS), _signed(places + _OFFSET_BITS)
        if not offsets.covers(span(exact(bias))) or not all(gains.covers(span(exact(each))) for each in multipliers):
            return None
        products = (self.mul(x, self.parameter(each, gains)) for x, each in zip(terms, multipliers, strict=True))
        return self.add(reduce(self.add, products), self.parameter(bias, offsets))

    def channels(self, codes: SSAValue) -> Shape:
        """The shape over which a gain of these codes can vary, even where the present model's happens not to.

        That is the channels of the dots that they come from. A quantiser starts afresh.
        """
        return self._numbered(codes).shape

    def _numbered(self, codes: SSAValue) -> Array:
        """A compact array with another number for each channel."""
        op, shape = codes.owner, qint.shape_of(codes)
        if isinstance(op, qint.DotOp):
            shape = shape[-2:]
        elif isinstance(op, qint.LayoutOp):
            inner = with_rank(self._numbered(op.input), len(qint.shape_of(op.input)))
            shape = np.broadcast_shapes(*(end.shape for end in op.bounds(qint.Bounds(inner, inner))))
        elif isinstance(op, qint.ReduceOp):
            shape = tuple(map(min, shape, with_rank(self._numbered(op.input), len(shape)).shape))
        else:
            shape = ()
        return with_rank(np.arange(prod(shape)).reshape(shape), len(qint.shape_of(codes)))


def has_one_form(b: qint.Builder) -> TypeGuard[ReloadableBuilder]:
    return isinstance(b, ReloadableBuilder) and b.one_form


def number_parameters(function: Operation) -> None:
    for number, op in enumerate(op for op in function.walk() if isinstance(op, qint.ParameterOp)):
        op.value = qint.ParameterAttr(integer(number), op.value.element, op.value.values)
