"""Operands to try within their limits, and the limits of what they give."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from siloom.verify.enclosure import Enclosure, Operands, widened

_MOST_CORNERED = 4
_RANDOM_TRIALS = 6


def corners(operands: Operands) -> Iterator[list[Any]]:
    """Each inexact operand at either limit. An operator with many, such as Concat, rises with all of them."""
    inexact = [index for index, x in enumerate(operands) if x and not x.exact]
    few = len(inexact) <= _MOST_CORNERED
    choices = product((False, True), repeat=len(inexact)) if few else ([end] * len(inexact) for end in (False, True))
    for choice in choices if inexact else ():
        high = dict(zip(inexact, choice, strict=True))
        yield [x and (x.high if high.get(index) else x.low) for index, x in enumerate(operands)]


def scattered(operands: Operands) -> Iterator[list[Any]]:
    """All elements low, all high, and then each at either limit by chance."""
    if all(x is None or x.exact for x in operands):
        return
    random = np.random.default_rng(0)
    for share in (0, 1, *[0.5] * _RANDOM_TRIALS):
        yield [
            x and (x.value if x.exact else np.where(random.random(x.value.shape) < share, x.high, x.low))
            for x in operands
        ]


def envelope(
    run: Callable[[Sequence[Any]], Sequence[Any]], values: Sequence[Any], trials: Iterator[Sequence[Any]]
) -> list[Enclosure]:
    """The results for `values`, stretched to hold those of each trial."""
    results = [Enclosure.point(widened(y)) for y in run(values)]
    for trial in trials:
        results = [result.including([y]) for result, y in zip(results, run(trial), strict=True)]
    return results
