"""Exact integer arithmetic on NumPy arrays: int64 where that cannot overflow, and Python's integers beyond."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from siloom.dialects.qint.types import Range
from siloom.support.arrays import Array, compact, with_rank

NATIVE = 1 << 62


def span(values: Array) -> Range:
    if values.size == 1:  # NumPy's reductions take far longer to start than this.
        return Range(only := int(values.item()), only)
    return Range(int(values.min()), int(values.max()))


def holding(values: ArrayLike, magnitude: int) -> Array:
    """`values` in the quickest element type that holds any integer up to `magnitude`."""
    return np.asarray(values).astype(np.int64 if magnitude < NATIVE else object, copy=False)


def clipped(values: Array, limits: Range) -> Array:
    if not limits.covers(found := span(values)):
        values = np.clip(holding(values, found.hull(limits).magnitude), *limits)
    return holding(values, limits.magnitude)


def exact(values: ArrayLike) -> Array:
    """Integers, given in any form, as an array of the quickest element type that holds them."""
    if type(values) is int:
        return np.array(values, np.int64 if abs(values) < NATIVE else object)
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if array.dtype.kind == "f":
        raise TypeError("qint holds integers, and was given floats")
    if array.dtype == object:
        whole = list(map(int, array.flat))
        return np.array(whole, np.int64 if max(max(whole), -min(whole)) < NATIVE else object).reshape(array.shape)
    return holding(array, span(array).magnitude)


def matmul(x: Array, weights: Array, magnitude: int) -> Array:
    """The exact product, where no partial sum exceeds `magnitude`. Floats are used while exact, as BLAS is quick."""
    for kind, limit in ((np.float32, 1 << 24), (np.float64, 1 << 53)):
        if magnitude <= limit:
            return np.asarray(x.astype(kind) @ weights.astype(kind)).astype(np.int64)
    return np.asarray(holding(x, magnitude) @ holding(weights, magnitude))


def matching_axes(old: Sequence[int], new: Sequence[int]) -> list[tuple[range, range]]:
    """Splits a reshape into the shortest runs of old and new axes that hold the same elements."""
    runs, i, j = [], 0, 0
    while i < len(old) or j < len(new):
        first, second = i, j
        i, j = min(i + 1, len(old)), min(j + 1, len(new))
        while (before := prod(old[first:i])) != (after := prod(new[second:j])):
            i, j = (i + 1, j) if before < after else (i, j + 1)
        runs.append((range(first, i), range(second, j)))
    return runs


def reshape_compact(values: Array, old: Sequence[int], new: Sequence[int]) -> Array:
    """Reshapes an array that broadcasts to `old` into one that broadcasts to `new`, and keeps it small."""
    before, after = list(old), list(new)
    values = with_rank(values, len(old))
    for sources, targets in matching_axes(old, new):
        if all(values.shape[axis] == 1 for axis in sources):
            before[sources.start : sources.stop] = [1] * len(sources)
            after[targets.start : targets.stop] = [1] * len(targets)
    return compact(np.broadcast_to(values, before).reshape(after))


class Bounds(NamedTuple):
    """The least and greatest value of each element, as arrays of the tensor's rank that broadcast to its shape."""

    lo: Array
    hi: Array

    @staticmethod
    def uniform(limits: Range, rank: int) -> Bounds:
        return Bounds(with_rank(exact(limits.lo), rank), with_rank(exact(limits.hi), rank))

    @property
    def range(self) -> Range:
        lo, hi = self
        return Range(int(lo.item() if lo.size == 1 else lo.min()), int(hi.item() if hi.size == 1 else hi.max()))

    def covers(self, other: Bounds) -> bool:
        return bool(np.all(self.lo <= other.lo) and np.all(other.hi <= self.hi))

    def within(self, limits: Range) -> Bounds:
        """Tightened by what is known of all the elements."""
        ends = []
        for end in map(np.asarray, self):
            if (found := span(end)).lo < limits.lo or found.hi > limits.hi:
                magnitude = max(limits.magnitude, found.magnitude)
                end = np.asarray(np.clip(holding(end, magnitude), *holding(exact(limits), magnitude)))
            ends.append(compact(holding(end, limits.magnitude)))
        return Bounds(*ends)
