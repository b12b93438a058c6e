"""What the lowering knows of an ONNX tensor: its exact real value, in terms of integer tensors in the qint program.

Values are lazy. Scaling, bias and batch norm only change exact gains and offsets, and a pointwise function only grows
an expression. No hardware is made until a quantiser rounds the value, so all that lies between rounds once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Range
from siloom.lowering.onnx_to_qint.exact import exact
from siloom.lowering.onnx_to_qint.expressions import Expression
from siloom.support.arrays import Array, compact
from siloom.support.errors import CompileError
from siloom.support.errors import Unquantised as Unquantised

type Shape = tuple[int, ...]

INFINITY = Fraction(2**1100)  # beyond every float, so masks and open bounds behave as infinities do


@dataclass(frozen=True, eq=False)
class Constant:
    """`data * gain`. Weights keep their codes in `data`, as plain numbers, and their exact scales in `gain`.

    `declared` is all that the codes could be, if they have an integer type or come from a quantiser.
    """

    data: Array
    gain: Array = field(default_factory=lambda: exact(1))
    declared: Range | None = None

    @property
    def shape(self) -> Shape:
        return self.data.shape

    def values(self) -> Array:
        """The exact values, compact."""
        data = compact(self.data)
        if data.dtype.kind == "f" and not np.isfinite(data).all():
            if np.isnan(data).any():
                raise CompileError("a constant holds NaN", remedy="Check the training run and export the model again.")
            data = np.where(np.isinf(data), np.sign(data).astype(int).astype(object) * INFINITY, data.astype(object))
        return np.asarray(exact(data) * self.gain, object)


def constant(values: Any, shape: Shape = ()) -> Constant:
    """A constant from exact values."""
    array = exact(values)
    return Constant(np.broadcast_to(array, np.broadcast_shapes(shape, np.shape(values))))


class Term(NamedTuple):
    """An integer tensor and its exact gain. Both broadcast to the value's shape."""

    codes: SSAValue
    gain: Array


@dataclass(frozen=True, eq=False)
class Linear:
    """The sum of the terms, plus an offset. Terms with different scales stay apart until they must be combined."""

    shape: Shape
    terms: tuple[Term, ...]
    offset: Array


@dataclass(frozen=True, eq=False)
class Mapped:
    """A pointwise function, not yet computed, of the sum of the terms."""

    shape: Shape
    terms: tuple[Term, ...]
    expression: Expression


@dataclass(frozen=True, eq=False)
class Deferred:
    """`move(parts)`, not yet done, in the hope that a quantiser comes first and leaves fewer bits to move.

    A move only rearranges elements, so any uniform function may go before it. One that also picks the greatest of
    them is `ordered`, and lets only non-decreasing functions past. Once a function has gone before it, `otherwise`
    gives the same value with the move done first, for when no integer holds that function's result.
    """

    shape: Shape
    parts: tuple[Value, ...]
    move: Callable[[Sequence[Value]], Value]
    ordered: bool = False
    otherwise: Callable[[], Value] | None = None


class Scaled(NamedTuple):
    """`codes * gain + offset`: one integer tensor of the value's full shape."""

    codes: SSAValue
    gain: Array
    offset: Array


type Settled = Constant | Linear | Mapped
type Value = Settled | Deferred
