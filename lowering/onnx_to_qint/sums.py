"""Round a sum of differently scaled tensors, such as a residual addition, with short multipliers.

On their exact common scale the terms need multipliers of 24 bits and more, and the sum needs another after that. When
the terms are narrow enough to try every combination, shorter ones can be proved to give the same codes.
"""

import itertools
from collections.abc import Sequence
from functools import cache, reduce
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, Range, range_of
from siloom.lowering.onnx_to_qint.exact import Array, Real, floats
from siloom.lowering.onnx_to_qint.linear import plus, times
from siloom.lowering.onnx_to_qint.lines import RoundedLine, saturate
from siloom.lowering.onnx_to_qint.rounding import Rounding
from siloom.lowering.onnx_to_qint.values import Term

MAX_COMBINATIONS = 1 << 20
MAX_TRIALS = 1 << 23  # combinations over all channels
MAX_SHIFT = 36


def round_sum(b: Builder, terms: Sequence[Term], line: RoundedLine) -> SSAValue | None:
    """`(m1 * x1 + m2 * x2 + ... + bias) >> shift`, saturated, or None if none is found."""
    ranges = tuple(range_of(term.codes) for term in terms)
    gains = [np.asarray(term.gain * line.gain) for term in terms]
    arrays = np.broadcast_arrays(line.offset, line.zero_point, line.low, line.high, *gains)
    channels = list(zip(*(array.ravel().tolist() for array in arrays), strict=True))
    combinations = prod(high - low + 1 for low, high in ranges)
    if combinations > MAX_COMBINATIONS or combinations * len(set(channels)) > MAX_TRIALS:
        return None
    fit = cache(lambda channel: _fit(ranges, line.mode, channel[4:], *channel[:4]))
    found = []
    for channel in channels:
        if (row := fit(channel)) is None:
            return None
        found.append(row)
    shift = max(row[0] for row in found)
    bias, *multipliers = np.array([[x << shift - row[0] for x in row[1:]] for row in found], object).T
    products = [times(b, term.codes, m.reshape(arrays[0].shape)) for term, m in zip(terms, multipliers, strict=True)]
    total = plus(b, reduce(b.add, products), bias.reshape(arrays[0].shape))
    return saturate(b, b.shift(total, shift), line.low, line.high)


def _fit(
    ranges: Sequence[Range], mode: Rounding, gains: Sequence[Real], offset: Real, zero: int, low: int, high: int
) -> tuple[int, ...] | None:
    """The shift, the bias and the multipliers."""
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
