"""The scale and offset that a float input's port states, so that its sender gets the exact codes with float64.

A grid that was pulled back through a scaling may have terms that no float holds, such as 1/5. The nearest floats can
then put an input that lies on a boundary to its other side, where floats a few places away do not.
"""

import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np

from siloom.dialects.qreal.numbers import Real, floats
from siloom.lowering.onnx_to_qreal.input_types import Grid
from siloom.support.arrays import Array, compact
from siloom.support.errors import CompileError
from siloom.support.rounding import ROUNDINGS, in_steps

_MOST_STEPS = 1 << 17
"""Boundaries are examined for so many codes to either side of zero."""
_NUDGES = sorted(itertools.product((0, -1, 1, -2, 2, -4, 4, -8, 8), repeat=2), key=lambda pair: math.hypot(*pair))
"""Of the scale and of the offset, in last places."""


def sender_terms(name: str, grid: Grid) -> tuple[Array, Array]:
    """Raises CompileError if no floats round every float32 as the grid does."""
    nearest = floats(grid.scale), floats(grid.offset)
    if np.all(nearest[0] == grid.scale) and np.all(nearest[1] == grid.offset):
        return nearest
    channels, fit = np.broadcast(grid.scale, grid.offset, grid.zero_point), cache(_fit)
    found = [fit(scale, offset, grid.low - zero, grid.high - zero, grid.rounding) for scale, offset, zero in channels]
    if None in found:
        raise CompileError(
            f"it scales the float tensor {name!r} so that a port's sender would round some ties the wrong way",
            remedy="Give it a type, as in --input-type 'fixed<16,6>'.",
        )
    scales, offsets = (terms.reshape(channels.shape) for terms in np.array(found).T)
    same = np.all(scales == nearest[0]) and np.all(offsets == nearest[1])
    return nearest if same else (compact(scales), compact(offsets))


def _fit(scale: Real, offset: Real, low: int, high: int, rounding: str) -> tuple[float, float] | None:
    def codes(steps: Array) -> Array:
        return np.asarray(np.clip(ROUNDINGS[rounding](steps), float(low), float(high)))

    step, origin = float(scale), float(offset)
    points = _close_calls(step, origin, max(low, -_MOST_STEPS), min(high, _MOST_STEPS))
    # In quarters: even for a tie, and odd for all that lies between two ties.
    halves = [2 * (Fraction(x) - offset) / scale for x in points.tolist()]
    wanted = codes(np.array([float(2 * (below := math.floor(x)) + (x != below)) for x in halves]) / 4)
    for along, across in _NUDGES:
        stretch = along * math.ulp(step)
        terms = step + stretch, origin + origin * stretch / step + across * math.ulp(origin) * (origin != 0)
        if np.array_equal(codes(in_steps(points, *map(np.array, terms))), wanted):
            return terms
    return None


def _close_calls(step: float, origin: float, low: int, high: int) -> Array:
    """The float32 values that are too near to a boundary for float64 to be sure of their side, and those at zero."""
    edges = origin + np.arange(2 * low, 2 * high + 1) * (step / 2)
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = edges.astype(np.float32)
        close = np.append(nearest[np.abs(nearest - edges) <= 2.0**-46 * (np.abs(edges) + abs(origin))], np.float32(0))
        dense = close[np.spacing(np.abs(close)) <= 2.0**-45 * abs(origin) + 2.0**-149]
    return np.concatenate([close, *(np.nextafter(dense, np.float32(end)) for end in (-np.inf, np.inf))])
