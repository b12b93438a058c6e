"""Round a sum of differently scaled tensors, such as a residual addition, with short multipliers.

On their exact common scale the terms need multipliers of 24 bits and more, and the sum needs another after that. When
the terms are narrow enough to try every combination, shorter ones can be proved to give the same codes.

A batch norm's gain is irrational, so a sum with one has no common scale at all. Its multipliers are made so long that
every combination of the terms lies either exactly on a boundary or too far from one for their error to matter. Counting
the combinations near a boundary proves that.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial, reduce
from math import ceil, floor, inf, isqrt, lcm, log2, prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, Range, range_of
from siloom.dialects.qreal.numbers import Real, exact, floats, is_whole, magnitude, roots_of, square_root
from siloom.dialects.qreal.rounding import Rounding
from siloom.dialects.qreal.values import Term
from siloom.support.arrays import Array
from siloom.transforms.qreal.first_circuits import FirstCircuitsBuilder
from siloom.transforms.qreal.floor_lines import sum_of_quotients
from siloom.transforms.qreal.linear import plus, times
from siloom.transforms.qreal.lines import RoundedLine, round_line, saturate
from siloom.transforms.qreal.reloadable import ReloadableBuilder

MAX_COMBINATIONS = 1 << 20
MAX_TRIALS = 1 << 23  # combinations over all channels
MAX_SHIFT = 36
MAX_LONG_SHIFT = 512
_SPARE_PLACES = 10  # beyond those at which a reloadable sum is expected to meet every boundary
MAX_COUNTS = 1 << 17  # runs of Euclid's algorithm over all channels
_MOST_NUDGED = 6  # terms whose multipliers are also tried one higher and one lower
_HARDEST, _FAR = 512, 1 << 62

type Fit = tuple[int, ...]  # the numbers of one channel's `FixedSum`
type Fitter = Callable[[Sequence[Range], Rounding, Sequence[Real], Real, int, int, int], Fit | None]


class FixedSum(NamedTuple):
    """`(Σ multiplier * x + bias) / 2 ** places`. A sum that is on a boundary comes within `error` of it."""

    places: int
    bias: Array
    error: Array
    multipliers: Sequence[Array]


def round_sum(b: Builder, terms: Sequence[Term], line: RoundedLine) -> SSAValue | None:
    """`(m1 * x1 + m2 * x2 + ... + bias) >> shift`, saturated, or None if none is found."""
    if (found := _by_trying(terms, line)) is None:
        return None
    total, found = _total(b, terms, found)
    return saturate(b, b.shift(total, found.places), line.low, line.high)


def round_irrational_sum(b: Builder, terms: Sequence[Term], line: RoundedLine) -> SSAValue | None:
    """Likewise, for terms of any width. None if the multipliers would be too long."""
    if (found := _by_counting(terms, line) or _fit_channels(terms, line, _fit_surely)) is None:
        return None
    total, (places, _, error, _) = _total(b, terms, found)
    if not error.any() and line.mode.boundary_above_zero == line.mode.boundary_below_zero:
        return saturate(b, b.shift(total, places), line.low, line.high)
    # A floor and a ceiling together tell where the sum lies among the boundaries, and whether it is on one.
    halves = b.add(b.shift(plus(b, total, error), places), b.shift(plus(b, total, (1 << places) - 1 - error), places))
    origin = exact(-line.zero_point.astype(object) - Fraction(line.mode.boundary_above_zero))
    return round_line(b, halves, replace(line, gain=exact(Fraction(1, 2)), offset=origin))


def _by_trying(terms: Sequence[Term], line: RoundedLine) -> FixedSum | None:
    combinations = prod(high - low + 1 for low, high in (range_of(term.codes) for term in terms))
    return _fit_channels(terms, line, _fit, MAX_TRIALS // combinations) if combinations <= MAX_COMBINATIONS else None


def _by_counting(terms: Sequence[Term], line: RoundedLine) -> FixedSum | None:
    sizes = [high - low + 1 for low, high in (range_of(term.codes) for term in terms)]
    counts = prod(sorted([*sizes, int(line.high.max()) - int(line.low.min()) + 1])[:-2])
    return _fit_channels(terms, line, _fit_by_counting, MAX_COUNTS // counts)


def _fit_channels(terms: Sequence[Term], line: RoundedLine, fitter: Fitter, most: float = inf) -> FixedSum | None:
    ranges = tuple(range_of(term.codes) for term in terms)
    gains = [np.asarray(term.gain * line.gain) for term in terms]
    arrays = np.broadcast_arrays(line.offset, line.zero_point, line.low, line.high, *gains)
    channels = list(zip(*(array.ravel().tolist() for array in arrays), strict=True))
    if len(set(channels)) > most:
        return None
    fit = cache(lambda channel: fitter(ranges, line.mode, channel[4:], *channel[:4]))
    found = []
    for channel in channels:
        if (row := fit(channel)) is None:
            return None
        found.append(row)
    shift = max(row[0] for row in found)
    numbers = np.array([[x << shift - row[0] for x in row[1:]] for row in found], object)
    bias, error, *multipliers = (column.reshape(arrays[0].shape) for column in numbers.T)
    return FixedSum(shift, bias, error, multipliers)


def _total(b: Builder, terms: Sequence[Term], found: FixedSum) -> tuple[SSAValue, FixedSum]:
    """The sum, and its numbers at the places that it has."""
    codes = [term.codes for term in terms]
    if isinstance(b, FirstCircuitsBuilder):
        spare = max(MAX_SHIFT - found.places, 0)
        bias, error, *multipliers = (
            np.asarray(x << spare, object) for x in (found.bias, found.error, *found.multipliers)
        )
        found = FixedSum(found.places + spare, bias, error, multipliers)
        if total := b.weighted_sum(codes, multipliers, bias, found.places):
            return total, found
    return plus(b, reduce(b.add, map(partial(times, b), codes, found.multipliers)), found.bias), found


def round_reloadable_sum(b: ReloadableBuilder, terms: Sequence[Term], line: RoundedLine) -> SSAValue | None:
    """Likewise, with every number a parameter, and with as many places as the terms' widths alone decide."""
    codes, bits = [term.codes for term in terms], [range_of(term.codes).bits for term in terms]
    places = max(MAX_SHIFT, max(bits) + sum(bits) + _SPARE_PLACES)
    found = _fit_channels(terms, line, partial(_fit_at, places))
    if found is None:
        return None
    shape = np.broadcast_shapes(found.bias.shape, *map(b.channels, codes))
    bias, nudge, *multipliers = (np.broadcast_to(each, shape) for each in (found.bias, found.error, *found.multipliers))
    total = b.rounded_sum(codes, multipliers, bias, nudge, line.zero_point, places)
    return total and saturate(b, total, line.low, line.high)


def _fit_at(
    places: int,
    ranges: Sequence[Range],
    mode: Rounding,
    gains: Sequence[Real],
    offset: Real,
    zero: int,
    low: int,
    high: int,
) -> Fit | None:
    """The numbers of `rounded_sum`, with its nudge in the place of the error, and without the zero point."""
    low, high = low - zero, high - zero
    total = _Sum(list(zip(gains, ranges, strict=True)), offset + Fraction(mode.boundary_above_zero))
    rational = [gain for gain in gains if isinstance(gain, Fraction)]
    if mode.ties in ("even", "up", "down") and len(rational) == len(gains):
        # The sums are whole multiples of 1 / divisor, so one that is not on a boundary is that far from it.
        divisor, error = lcm(*(gain.denominator for gain in rational)), sum(x.magnitude for x in ranges) + 1
        if divisor * (4 * error + 4) < 1 << places:
            snapped = Fraction(floor(total.offset * divisor), divisor)
            bias, multipliers = replace(total, offset=snapped).at(places)
            if mode.ties == "up" or snapped != total.offset:
                return places, bias + error, 0, *multipliers
            return places, bias - error - 1, (2 * error + 1) * (mode.ties == "even"), *multipliers
    sizes = sorted(hi - lo + 1 for lo, hi in ranges)
    if prod(sizes) <= MAX_COMBINATIONS:
        row = _fit(ranges, mode, gains, offset, 0, low, high)
    elif mode.boundary_above_zero == mode.boundary_below_zero and prod(sorted([*sizes, high - low])[:-2]) <= MAX_COUNTS:
        row = _fit_by_counting(ranges, mode, gains, offset, 0, low, high)
    else:
        return None
    if row is None or row[0] > places or row[2]:
        return None
    return places, *(number << places - row[0] for number in row[1:])


def _fit(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, low: int, high: int
) -> Fit | None:
    points = np.stack([axis.ravel() for axis in np.meshgrid(*(np.arange(lo, hi + 1) for lo, hi in ranges))]).T
    slopes = floats(np.array(gains, object))
    if max(np.abs(slopes).max() * np.abs(points).max(), abs(float(offset))) > 2**20:
        return None
    low, high = max(low, -(2**52)), min(high, 2**52)  # No float holds the limits of a rounding that has none.
    values, error = points @ slopes + float(offset), 2.0**-24
    codes, upper = (np.clip(mode.floats(values + e) + zero, low, high).astype(np.int64) for e in (-error, error))
    close = np.flatnonzero(codes != upper)
    if len(close) > 1024:
        return None  # Ties abound, which means that the exact multipliers are short already.
    for index in close:
        value = sum((gain * x for gain, x in zip(gains, points[index].tolist(), strict=True)), start=offset)
        codes[index] = max(low, min(high, mode.exactly(value) + zero))
    # The points nearest to a boundary rule out most candidates, so they are tried first.
    edges = np.clip(values + mode.boundary_above_zero, low - zero + 0.5, high - zero + 0.5)
    distances = np.abs(edges - np.rint(edges))
    hardest = np.argpartition(distances, min(_HARDEST, len(distances) - 1))[:_HARDEST]
    nudges = np.array(list(itertools.product((0, -1, 1) if len(gains) <= _MOST_NUDGED else (0,), repeat=len(gains))))
    for shift in range(MAX_SHIFT + 1):
        trials = np.rint(slopes * 2.0**shift).astype(np.int64) + nudges
        first, last = _biases(points[hardest], codes[hardest], trials, shift, low, high)
        for trial in trials[first <= last]:
            least, most = map(int, _biases(points, codes, trial, shift, low, high))
            if least <= most:
                return shift, most if least == -_FAR else least, 0, *trial.tolist()
    return None


def _biases(points: Array, codes: Array, multipliers: Array, shift: int, low: int, high: int) -> tuple[Array, Array]:
    """For each row of multipliers, the least and the greatest bias that gives the codes."""
    room = (codes << shift) - multipliers @ points.T
    least = room.min(-1) if low == high else np.where(codes > low, room, -_FAR).max(-1)
    return least, np.where(codes < high, room, _FAR).min(-1) + (1 << shift) - 1


@dataclass(frozen=True)
class _Sum:
    """`Σ gain * x + offset` with each `x` in its range. The boundaries of its rounding are the integers."""

    terms: list[tuple[Real, Range]]
    offset: Real

    def at(self, shift: int) -> tuple[int, list[int]]:
        return floor(self.offset * (1 << shift)), [floor(gain * (1 << shift)) for gain, _ in self.terms]

    @property
    def error(self) -> int:
        """Of the sum at any shift, in units of its last place."""
        return sum(limits.magnitude for gain, limits in self.terms if not is_whole(gain)) + 1

    def sure_shift(self) -> int:
        """One at which only a sum of exactly zero is near zero.

        Times a common denominator the sum is an algebraic integer, so the product of its conjugates is 0 or at least 1.
        """
        parts = [(roots_of(gain), limits.magnitude) for gain, limits in [*self.terms, (self.offset, Range(1, 1))]]
        denominator = lcm(*(factor.denominator for roots, _ in parts for factor in roots.values()))
        greatest = sum(
            abs(factor) * (isqrt(root) + 1) * size for roots, size in parts for root, factor in roots.items()
        )
        conjugates = 2 ** len(roots_of(sum(square_root(Fraction(r)) for roots, _ in parts for r in roots) + 1)) // 2
        others = (conjugates - 1) * ceil(greatest * denominator).bit_length()
        return int(denominator.bit_length() + others + (4 * self.error).bit_length())


def _with_code(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, levels: Range
) -> _Sum:
    """The code is one more variable, whose gain is -1."""
    terms = [*zip(gains, ranges, strict=True), (Fraction(-1), levels)]
    return _Sum(terms, offset + zero + Fraction(mode.boundary_above_zero))


def _fit_surely(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, low: int, high: int
) -> Fit | None:
    total = _with_code(ranges, mode, gains, offset, zero, Range(low, high + 1))
    if (shift := total.sure_shift()) > MAX_LONG_SHIFT:
        return None
    bias, multipliers = total.at(shift)
    return shift, bias, total.error, *multipliers[:-1]


def _fit_by_counting(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, low: int, high: int
) -> Fit | None:
    """The error is given as zero where no combination is on a boundary, since nothing then needs to allow for it."""
    total = _with_code(ranges, mode, gains, offset, zero, Range(low, high + 1))
    near, sure = _Counter(total), total.sure_shift()
    points = prod(hi - lo + 1 for lo, hi in ranges)
    spread = sum(abs(float(gain)) * (hi - lo) for gain, (lo, hi) in zip(gains, ranges, strict=True))
    # At this shift about one combination is expected within the error of a boundary.
    first = int(log2(2 * total.error * points * min(high - low + 1, max(spread, 1)) / max(spread, 1) + 1))
    ties = cache(lambda: near.count(near.total.sure_shift(), near.total.error))
    for shift in range(first + 1, min(sure, MAX_LONG_SHIFT), 3):
        tied = near.count(shift, total.error) != 0
        if not tied or near.count(shift, 2 * near.total.error) == ties():
            bias, multipliers = total.at(shift)
            return shift, bias, total.error * tied, *multipliers[:-1]
    return _fit_surely(ranges, mode, gains, offset, zero, low, high)


class _Counter:
    """Counts the combinations whose sum is near zero. The two terms with most values need no listing.

    Of those two, the one that moves the sum further is let range over all the integers, which makes it a modulus.
    """

    def __init__(self, total: _Sum) -> None:
        moving = sorted((term for term in total.terms if term[0] != 0), key=lambda term: term[1].hi - term[1].lo)
        *listed, one, other = [(Fraction(0), Range(0, 0)), *moving]
        slope, (period, limits) = sorted((one, other), key=lambda t: magnitude(t[0]) * (t[1].hi - t[1].lo + 1))
        rest = sum((magnitude(gain) * each.magnitude for gain, each in (*listed, slope)), start=magnitude(total.offset))
        reach = max(ceil((rest + 1) / magnitude(period)), limits.magnitude)
        self.total = _Sum([*listed, slope, (period, Range(-reach, reach))], total.offset)

    def count(self, shift: int, margin: int) -> int | None:
        """None if the shift is too short to tell."""
        bias, (*multipliers, slope, period) = self.total.at(shift)
        *listed, (first, last), _ = (limits for _, limits in self.total.terms)
        if not period:
            return None
        found = 0
        for point in itertools.product(*(range(lo, hi + 1) for lo, hi in listed)):
            start = bias + slope * first + sum(multiplier * x for multiplier, x in zip(multipliers, point, strict=True))
            above, below = (
                sum_of_quotients(slope, start + e, abs(period), last - first + 1) for e in (margin, -margin - 1)
            )
            found += above - below
        return found
