"""Round a sum of differently scaled tensors, such as a residual addition, with short multipliers.

On their exact common scale the terms need multipliers of 24 bits and more, and the sum needs another after that. When
the terms are narrow enough to try every combination, shorter ones can be proved to give the same codes.

A batch norm's gain is irrational, so a sum with one has no common scale at all. Its multipliers are made so long that
no combination of the terms lies near enough to a boundary for their error to matter, which counting proves.
"""

import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from math import floor, log2, prod

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, Range, range_of
from siloom.lowering.onnx_to_qint.exact import Real, floats
from siloom.lowering.onnx_to_qint.floor_lines import sum_of_quotients
from siloom.lowering.onnx_to_qint.linear import plus, times
from siloom.lowering.onnx_to_qint.lines import RoundedLine, saturate
from siloom.lowering.onnx_to_qint.reloadable import ReloadableBuilder
from siloom.lowering.onnx_to_qint.rounding import Rounding
from siloom.lowering.onnx_to_qint.values import Term
from siloom.support.arrays import Array

MAX_COMBINATIONS = 1 << 20
MAX_TRIALS = 1 << 23  # combinations over all channels
MAX_SHIFT = 36
MAX_COUNTS = 1 << 17  # runs of Euclid's algorithm over all channels

type Fit = tuple[int, ...]  # the shift, the bias and the multipliers
type Fitter = Callable[[Sequence[Range], Rounding, Sequence[Real], Real, int, int, int], Fit | None]


def round_sum(b: Builder, terms: Sequence[Term], line: RoundedLine) -> SSAValue | None:
    """`(m1 * x1 + m2 * x2 + ... + bias) >> shift`, saturated, or None if none is found."""
    combinations = prod(high - low + 1 for low, high in (range_of(term.codes) for term in terms))
    return _round(b, terms, line, _fit, MAX_TRIALS // combinations) if combinations <= MAX_COMBINATIONS else None


def round_irrational_sum(b: Builder, terms: Sequence[Term], line: RoundedLine) -> SSAValue | None:
    """Likewise, for terms of any width. None if there are too many of them, or if the sum can meet a boundary."""
    sizes = [high - low + 1 for low, high in (range_of(term.codes) for term in terms)]
    counts = prod(sorted([*sizes, int(line.high.max()) - int(line.low.min()) + 1])[:-2])
    return _round(b, terms, line, _fit_by_counting, MAX_COUNTS // counts)


def _round(b: Builder, terms: Sequence[Term], line: RoundedLine, fitter: Fitter, max_channels: int) -> SSAValue | None:
    ranges = tuple(range_of(term.codes) for term in terms)
    gains = [np.asarray(term.gain * line.gain) for term in terms]
    arrays = np.broadcast_arrays(line.offset, line.zero_point, line.low, line.high, *gains)
    channels = list(zip(*(array.ravel().tolist() for array in arrays), strict=True))
    if len(set(channels)) > max_channels:
        return None
    fit = cache(lambda channel: fitter(ranges, line.mode, channel[4:], *channel[:4]))
    found = []
    for channel in channels:
        if (row := fit(channel)) is None:
            return None
        found.append(row)
    shift = max(MAX_SHIFT * isinstance(b, ReloadableBuilder), *(row[0] for row in found))
    numbers = np.array([[x << shift - row[0] for x in row[1:]] for row in found], object)
    bias, *multipliers = (column.reshape(arrays[0].shape) for column in numbers.T)
    codes = [term.codes for term in terms]
    total = b.weighted_sum(codes, multipliers, bias, shift) if isinstance(b, ReloadableBuilder) else None
    total = total or plus(b, reduce(b.add, map(partial(times, b), codes, multipliers)), bias)
    return saturate(b, b.shift(total, shift), line.low, line.high)


def _fit(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, low: int, high: int
) -> Fit | None:
    points = np.stack([axis.ravel() for axis in np.meshgrid(*(np.arange(lo, hi + 1) for lo, hi in ranges))], axis=1)
    slopes = floats(np.array(gains, object))
    if max(np.abs(slopes).max() * np.abs(points).max(), abs(float(offset))) > 2**20:
        return None
    values, error = points @ slopes + float(offset), 2.0**-24
    codes, upper = (np.clip(mode.floats(values + e) + zero, low, high).astype(np.int64) for e in (-error, error))
    close = np.flatnonzero(codes != upper)
    if len(close) > 1024:
        return None  # Ties abound, which means that the exact multipliers are short already.
    for index in close:
        value = sum((gain * x for gain, x in zip(gains, points[index].tolist(), strict=True)), start=offset)
        codes[index] = max(low, min(high, mode.exactly(value) + zero))
    # The points nearest to a boundary rule out most candidates, so they are tried first.
    hardest = np.argsort(np.abs((values + mode.boundary_above_zero + 0.5) % 1 - 0.5), kind="stable")[:512]
    for shift in range(MAX_SHIFT + 1):
        nearest = np.rint(slopes * 2.0**shift).astype(np.int64)
        for nudge in itertools.product((0, -1, 1), repeat=len(gains)):
            trial = nearest + nudge
            if _bias(points[hardest], codes[hardest], trial, shift, low, high) is None:
                continue
            if (bias := _bias(points, codes, trial, shift, low, high)) is not None:
                return shift, bias, *trial.tolist()
    return None


def _bias(points: Array, codes: Array, multipliers: Array, shift: int, low: int, high: int) -> int | None:
    room, far = (codes << shift) - points @ multipliers, 1 << 62
    least = int(room.min() if low == high else room.max(where=codes > low, initial=-far))
    most = int(room.min(where=codes < high, initial=far)) + (1 << shift) - 1
    return None if least > most else most if least == -far else least


def _fit_by_counting(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, low: int, high: int
) -> Fit | None:
    if mode.boundary_above_zero != mode.boundary_below_zero:
        return None
    # Away from the boundaries every such mode is a floor. The code is one more variable, whose gain is -1.
    offset, levels = offset + zero + Fraction(mode.boundary_above_zero), Range(low + 1, max(high, low + 1))
    error = sum(limits.magnitude for limits in ranges) + 1
    points = prod(hi - lo + 1 for lo, hi in ranges)
    spread = sum(abs(float(gain)) * (hi - lo) for gain, (lo, hi) in zip(gains, ranges, strict=True))
    # At this shift about one combination is expected within the error of a boundary.
    first = int(log2(2 * error * points * min(1, (high - low + 1) / max(spread, 1)) + 1))
    for shift in range(first + 1, first + 24, 3):
        multipliers, bias = [floor(gain * (1 << shift)) for gain in gains], floor(offset * (1 << shift))
        if not _comes_near_zero([*zip(multipliers, ranges, strict=True), (-1 << shift, levels)], bias, error):
            return shift, bias, *multipliers
    return None


def _comes_near_zero(terms: Sequence[tuple[int, Range]], bias: int, margin: int) -> bool:
    """Whether the sum may lie within `margin` of zero. The two terms with most values need no listing.

    Of those two, the one that moves the sum further is let range over all the integers, which makes it a modulus.
    """
    moving = sorted((term for term in terms if term[0]), key=lambda term: term[1].hi - term[1].lo)
    *listed, one, other = [(0, Range(0, 0)), *moving]
    (slope, (first, last)), (period, _) = sorted((one, other), key=lambda t: abs(t[0]) * (t[1].hi - t[1].lo + 1))
    for point in itertools.product(*(range(lo, hi + 1) for _, (lo, hi) in listed)):
        start = bias + slope * first + sum(multiplier * x for (multiplier, _), x in zip(listed, point, strict=True))
        above, below = (
            sum_of_quotients(slope, start + e, abs(period), last - first + 1) for e in (margin, -margin - 1)
        )
        if above != below:
            return True
    return False
