"""The exponential, reciprocal, reciprocal square root and logarithm, from small tables and one small multiplier."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, range_of
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.transforms.qreal.approximations.fixed import Fixed, bits_for, round_off, scale_up

# A table up to this long is smaller than the multiplier that would interpolate a shorter one.
DIRECT_ENTRIES = 512
_MOST_KNOTS = 1 << 16


def decay(builder: Builder, x: SSAValue, step: float, bits: int, tolerance: float) -> SSAValue:
    """`exp(-x * step) * 2 ** bits` for `x >= 0`, within a relative `tolerance` and then one unit.

    It is exact at zero, never rises, and is zero from `decay_limit(bits)` on. The high bits of `x` pick two knots.
    Between any two knots the curve has the same shape, which the low bits look up.
    """
    last = min(range_of(x).hi, math.ceil(decay_limit(bits) / step))
    x = builder.clamp(x, 0, last)
    if last < DIRECT_ENTRIES:
        return builder.lookup(x, _whole(np.exp(-np.arange(last + 1) * step) * 2**bits))
    low = last.bit_length() // 2
    width = step * 2**low
    knots = _whole(np.exp(-np.arange((last >> low) + 2) * width) * 2**bits)
    places = max(bits_for(2 * tolerance / math.expm1(width)), 1)
    shape = _whole(np.expm1(-np.arange(2**low) * step) / math.expm1(-width) * 2**places)
    segment = builder.shift(x, low)
    fall = builder.mul(builder.lookup(segment, -np.diff(knots)), builder.lookup(builder.low_bits(x, low), shape))
    return builder.claim(builder.sub(builder.lookup(segment, knots[:-1]), round_off(builder, fall, places)), 0, 2**bits)


def decay_limit(bits: int) -> float:
    """Beyond this argument, both knots round to zero."""
    return (bits + 1) * math.log(2) + 0.5


def inverse_root(builder: Builder, x: SSAValue, root: int, tolerance: float, factor: float = 1) -> Fixed:
    """`factor * x ** (-1 / root)` for `x >= 1`. The error is relative, and is `tolerance` at most."""
    power = 1 / root
    parts = _normalise(builder, x, bits_for(tolerance / 2 / power), root)
    places = bits_for(tolerance / 8 * factor)
    spacing = math.sqrt(3.6 * tolerance / (power * (power + 1)))
    y = _interpolate(builder, parts, lambda m: factor * m**-power * 2.0**places, spacing)
    for large, shift in parts.shifts:
        y = builder.select(large, y, scale_up(builder, y, shift // root))
    places += (parts.exponent + sum(shift for _, shift in parts.shifts)) // root
    return Fixed(y, Fraction(2) ** -places, tolerance)


def logarithm(builder: Builder, x: SSAValue, bits: int, unit: Fraction, tolerance: float) -> Fixed:
    """`log(x / 2 ** bits)` for `x >= 1`, within `tolerance`, in steps of `unit` over a power of two."""
    parts = _normalise(builder, x, bits_for(tolerance / 2), 1)
    step = unit / 2 ** max(bits_for(tolerance / 4 / (1 + len(parts.shifts) / 2) / unit), 0)
    first = (parts.exponent - bits) * math.log(2)
    y = _interpolate(builder, parts, lambda m: (np.log(m) + first) / float(step), math.sqrt(3.6 * tolerance))
    for large, shift in parts.shifts:
        y = builder.add(y, builder.select(large, round(shift * math.log(2) / step), 0))
    return Fixed(y, step, tolerance)


class _Normalised(NamedTuple):
    """`mantissa / 2 ** bits`, which is 1 or more, times `2 ** exponent` and times `2 ** shift` for each flag set."""

    mantissa: SSAValue
    bits: int
    exponent: int
    shifts: list[tuple[SSAValue, int]]


def _normalise(builder: Builder, x: SSAValue, bits: int, root: int) -> _Normalised:
    """Finds the leading one by halving, with shifts that are multiples of `root`."""
    lo, hi = range_of(x)
    exponent = (lo.bit_length() - 1) // root * root
    x, remaining, shifts = scale_up(builder, x, bits - exponent), (hi.bit_length() - 1 - exponent) // root, []
    while remaining:
        shift, remaining = (remaining + 1) // 2 * root, remaining // 2
        large = builder.compare("ne", builder.shift(x, bits + shift), 0)
        x = builder.select(large, builder.shift(x, shift), x)
        x = builder.claim(x, 1 << bits, (1 << bits + (remaining + 1) * root) - 1)
        shifts.append((large, shift))
    return _Normalised(x, bits, exponent, shifts)


def _interpolate(builder: Builder, x: _Normalised, function: Callable[[Array], Array], spacing: float) -> SSAValue:
    """Straight lines between knots at most `spacing` apart. Rounding adds at most one unit to their error."""
    low = max(x.bits - max(bits_for(spacing), 0), 0)
    lo, hi = range_of(x.mantissa)
    low = 0 if hi - lo < DIRECT_ENTRIES // 2 else low
    if (hi - lo) >> low > _MOST_KNOTS:
        raise CompileError(
            f"its result can be so large that its error bound needs a table of over {_MOST_KNOTS:,} entries",
            remedy="Quantise its input with one scale, and at most 16 bits.",
        )
    # The mantissa was rounded down, so each code stands for the middle of its interval.
    knots = _whole(function((np.arange(lo >> low, (hi >> low) + 2) * 2**low + 0.5) / 2**x.bits))
    segment = builder.sub(builder.shift(x.mantissa, low), lo >> low)
    y = builder.lookup(segment, knots[:-1])
    if not low:
        return y
    rise = builder.mul(builder.lookup(segment, np.diff(knots)), builder.low_bits(x.mantissa, low))
    return builder.claim(builder.add(y, round_off(builder, rise, low)), knots.min(), knots.max())


def _whole(values: Array) -> Array:
    return np.asarray(np.rint(values), np.int64)
