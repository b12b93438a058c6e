"""The rounding modes of ONNX and QONNX, on exact numbers and on floats."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from siloom.dialects.qreal.numbers import Real, Surd, each, floats, integers
from siloom.support.arrays import Array


@dataclass(frozen=True)
class Rounding:
    """A mode is where it steps from one code to the next, and which side takes a value exactly there."""

    name: str
    boundary_above_zero: float  # code k > 0 starts at k - boundary_above_zero
    boundary_below_zero: float  # and code k <= 0 at k - boundary_below_zero
    ties: str  # "up", "down", "away" from zero, "toward" zero or "even"

    def boundary(self, code: Any) -> Array:
        """The value at which rounding steps up to this code."""
        above, below = self.boundary_above_zero, self.boundary_below_zero
        return np.asarray(code - (np.float64(above) if above == below else np.where(code > 0, above, below)))

    def takes_tie(self, code: Any) -> Any:
        """Whether the boundary itself rounds to this code, and not to the one below."""
        if self.ties == "even":
            return code % 2 == 0
        return (code > 0) * (self.ties in ("up", "away")) + (code <= 0) * (self.ties in ("up", "toward")) > 0

    def exactly(self, value: Real) -> int:
        above = math.floor(value) + 1
        if value == above - 1:
            return above - 1
        boundary = above - Fraction(self.boundary_above_zero if above > 0 else self.boundary_below_zero)
        return above if value > boundary or (value == boundary and self.takes_tie(above)) else above - 1

    def floats(self, values: Array) -> Array:
        below = np.floor(values)
        with np.errstate(invalid="ignore"):
            rises = values > (boundary := self.boundary(below + 1))
            if np.any(tied := values == boundary):
                rises = rises | (tied & self.takes_tie(below + 1))
        return np.asarray(below + (rises & (values != below)))


HALF_EVEN = Rounding("half_even", 0.5, 0.5, "even")
HALF_CEIL = Rounding("half_ceil", 0.5, 0.5, "up")
HALF_FLOOR = Rounding("half_floor", 0.5, 0.5, "down")
HALF_UP = Rounding("half_up", 0.5, 0.5, "away")
FLOOR = Rounding("floor", 0, 0, "up")
CEIL = Rounding("ceil", 1, 1, "down")
DOWN = Rounding("down", 0, 1, "away")

_MODES = (
    *(HALF_EVEN, FLOOR, CEIL, DOWN),
    Rounding("up", 1, 0, "toward"),
    HALF_UP,
    Rounding("half_down", 0.5, 0.5, "toward"),
)
MODES = {mode.name: mode for mode in _MODES}
ROUNDINGS = {**MODES, HALF_CEIL.name: HALF_CEIL, HALF_FLOOR.name: HALF_FLOOR}
"""Those that an operation can name: the modes of the formats, and two that models spell in several operators."""


def round_constants(data: Array, gain: Array, offset: Array, mode: Rounding, low: int, high: int) -> Array:
    """`clip(round(data * gain + offset), low, high)` for a large numeric array and compact exact ones."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled, shift = data.astype(np.float64) * floats(gain), floats(offset)
        error = np.where(np.isinf(scaled), 0, np.abs(scaled) + np.abs(shift)) * 2.0**-49
        below, above = (np.clip(mode.floats(scaled + shift + e), low, high) for e in (-error, error))
    close = np.asarray(below != above)
    codes = np.where(close, 0, below).astype(np.int64)
    known: dict[tuple[Any, int, int], int] = {}  # weights that are already on the grid repeat a few close calls

    def settle(number: Any, by: Real, plus: Real) -> int:
        key = number, id(by), id(plus)
        if key not in known:
            known[key] = max(low, min(high, mode.exactly(by * _as_exact(number) + plus)))
        return known[key]

    if close.any():
        codes[close] = integers(each(settle, *(np.broadcast_to(a, close.shape)[close] for a in (data, gain, offset))))
    return codes


def _as_exact(number: Any) -> Real:
    return number if isinstance(number, Surd) else Fraction(number)
