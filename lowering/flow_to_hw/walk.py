"""A loop nest as counters, and quantities that move with it.

Nothing is multiplied. At each step exactly one loop turns while all those inside it start again, so whatever depends
linearly on the loops changes by one of a few constants, and is kept in a register by adding them.
"""

from collections.abc import Sequence

import numpy as np

from siloom.dialects.flow import Loop
from siloom.dialects.interpreter import Array
from siloom.dialects.rtl import Circuit, Signal, const, mux
from siloom.lowering.control import Counter, loop_nest, prefetched


def first(loops: Sequence[Loop]) -> int:
    """Where the loops stand at their first step."""
    return sum(loop.table[0] for loop in loops if loop.table)


def reach(loops: Sequence[Loop]) -> tuple[int, int]:
    """The least and the greatest place that the loops come to."""
    return sum(loop.reach().lo for loop in loops), sum(loop.reach().hi for loop in loops)


class Walk:
    """`ends` is high as the nest takes its last step."""

    def __init__(self, m: Circuit, extents: Sequence[int], step: Signal) -> None:
        self.m, self.step = m, step
        self.counters = loop_nest(m, extents, step, "loop")
        self.ends = self.counters[0].wraps

    def move(self, loops: Sequence[Loop], lap: int, width: int, modulus: int | None = None) -> Signal:
        """How far the next step moves the sum of `loops`, where each sample starts `lap` further than the one before."""
        modulus = modulus or 1 << width
        rewinds = [_last(loop) - first([loop]) for loop in loops]
        move = const((lap - sum(rewinds)) % modulus, width)
        for index, (loop, counter) in enumerate(zip(loops, self.counters, strict=True)):
            inner = sum(rewinds[index + 1 :])
            if loop.table is None:
                turn = const((loop.stride - inner) % modulus, width)
            else:
                turn = self._listed((np.diff(loop.table, append=loop.table[-1]) - inner) % modulus, counter, width)
            move = mux(counter.last, move, turn)
        return move

    def _listed(self, moves: Array, counter: Counter, width: int) -> Signal:
        ahead = Counter(self.m, len(moves), counter.step, f"{counter.name}_ahead", start=1)
        return prefetched(ahead, moves, width, name="moves")


def _last(loop: Loop) -> int:
    return loop.table[-1] if loop.table else (loop.extent - 1) * loop.stride
