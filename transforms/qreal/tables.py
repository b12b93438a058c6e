"""Compute any integer-valued function of one integer exactly, as a step function or a table."""

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, range_of
from siloom.dialects.qreal.functions import Evaluator
from siloom.support.arrays import Array, compact, with_rank
from siloom.transforms.qreal.linear import plus, times
from siloom.transforms.qreal.lines import MAX_LEVELS
from siloom.transforms.qreal.staircase import MAX_STAIRS, TooFineError, find_staircase

MAX_TABLE = 1 << 16  # entries for one channel
MAX_RUNS = 1 << 12

type Runs = list[tuple[Array, Array]]  # for each channel, where its runs start and their codes


def channel_bounds(b: Builder, x: SSAValue, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The least and greatest input of each channel, flat."""
    low, high = b.bounds(x)
    rank = max(low.ndim, len(shape))
    shape = (1,) * (rank - len(shape)) + shape
    axes = tuple(axis for axis in range(rank) if shape[axis] == 1)
    ends = with_rank(low, rank).min(axes, keepdims=True), with_rank(high, rank).max(axes, keepdims=True)
    kind = np.int64 if range_of(x).magnitude < 2**61 else object
    return np.broadcast_to(ends[0], shape).astype(kind).ravel(), np.broadcast_to(ends[1], shape).astype(kind).ravel()


def tabulate(b: Builder, x: SSAValue, expression: SSAValue) -> SSAValue:
    """Raises TooFineError if both the input and the result are too wide for that."""
    evaluator = Evaluator(expression)
    shape, (first, last) = evaluator.shape, range_of(x)
    size = last - first + 1
    limit = MAX_STAIRS if size <= MAX_TABLE else min(MAX_STAIRS, 2 * MAX_RUNS * evaluator.channels)
    runs = find_staircase(evaluator, *channel_bounds(b, x, shape), limit).by_channel()
    base, top = min(int(codes.min()) for _, codes in runs), max(int(codes.max()) for _, codes in runs)
    longest = max(len(codes) for _, codes in runs)
    monotone = all(np.all(np.diff(codes) >= 0) or np.all(np.diff(codes) <= 0) for _, codes in runs)
    if monotone and top - base <= min(MAX_LEVELS, 4 * longest):
        return _step(b, x, runs, shape, base, top)
    if size <= min(max(64, 8 * longest), MAX_TABLE):
        inputs = np.arange(first, last + 1)
        rows = [codes[np.maximum(np.searchsorted(starts, inputs, "right") - 1, 0)] for starts, codes in runs]
        return _lookup(b, plus(b, x, -first), rows, shape)
    if longest > max(MAX_RUNS, MAX_TABLE // 8):
        raise TooFineError
    starts = [
        np.concatenate([starts[1:], np.full(longest - len(starts), last + 1, starts.dtype)]) for starts, _ in runs
    ]
    run = b.step(x, np.stack(starts).reshape(*shape, -1)) if longest > 1 else b.mul(x, 0)
    return _lookup(b, run, [np.pad(codes, (0, longest - len(codes)), "edge") for _, codes in runs], shape)


def _step(b: Builder, x: SSAValue, runs: Runs, shape: tuple[int, ...], base: int, top: int) -> SSAValue:
    """A falling channel is a rising function of the negated input."""
    falling = np.array([codes[-1] < codes[0] for _, codes in runs])
    if not any(codes[-1] > codes[0] for _, codes in runs):
        falling[:] = falling.any()
    x = times(b, x, np.where(falling, -1, 1).reshape(shape))
    (first, last), levels, rows = range_of(x), np.arange(base + 1, max(top, base + 1) + 1), []
    for (starts, codes), falls in zip(runs, falling, strict=True):
        inner, rising = (1 - starts[:0:-1], codes[::-1]) if falls else (starts[1:], codes)
        edges = np.concatenate([np.full(1, first, starts.dtype), inner, np.full(1, last + 1, starts.dtype)])
        rows.append(edges[np.searchsorted(rising, levels)])
    return b.step(x, np.stack(rows).reshape(*shape, -1), base)


def _lookup(b: Builder, index: SSAValue, rows: list[Array], shape: tuple[int, ...]) -> SSAValue:
    """Channels with equal tables share one."""
    tables = [tuple(row.tolist()) for row in rows]  # NumPy's `unique` is slow on long rows.
    starts = {table: place * len(table) for place, table in enumerate(sorted(set(tables)))}
    offsets = np.reshape([starts[table] for table in tables], shape)
    return b.lookup(plus(b, index, compact(offsets)), np.ravel(list(starts)))
