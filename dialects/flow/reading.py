"""A reorder in terms of its buffer's words. Both its schedule and its circuit are derived from this."""

from dataclasses import replace
from functools import cached_property
from math import prod

import numpy as np

from siloom.dialects.flow.nest import Loop, Nest
from siloom.dialects.interpreter import Array


class Reading:
    """A nest that reads `words` beats a sample, of `lanes` each, which are held as words of a circular buffer.

    At each step, `loops` give a base address. Port `p` reads the word at `base + ports[p]`.
    """

    def __init__(self, nest: Nest, lanes: int, words: int) -> None:
        self.nest, self.lanes, self.words = nest, lanes, words
        self.loops: tuple[Loop, ...] = tuple(
            replace(loop, stride=loop.stride // lanes, table=loop.table and tuple(x // lanes for x in loop.table))
            for loop in nest.loops
        )
        self._live = np.ones(len(nest.origins), bool)
        for index, limit in enumerate(nest.limits):
            lo, hi = nest.guard_reach(index)
            self._live &= (hi >= 0) & (lo < limit)
        self.ports: list[int] = sorted(set((nest.origins[self._live, 0] // lanes).tolist())) or [0]

    @cached_property
    def taps(self) -> list[tuple[int, int] | None]:
        """For each output lane, its port and its lane in that port's word; or None if it is always the fill."""
        port_of = {offset: port for port, offset in enumerate(self.ports)}
        places = (divmod(address, self.lanes) for address in self.nest.origins[:, 0].tolist())
        return [(port_of[word], lane) if live else None for (word, lane), live in zip(places, self._live, strict=True)]

    @cached_property
    def advancing(self) -> int:
        """How many of the outermost loops, taken alone, never move the base backwards."""
        for count, loop in enumerate(self.loops):
            outer = self.loops[: count + 1]
            rewound = [sum(inner.reach().hi for inner in outer[index + 1 :]) for index in range(count + 1)]
            if loop.table or any(each.stride < back for each, back in zip(outer, rewound, strict=True)):
                return count
        return len(self.loops)

    @cached_property
    def oldest(self) -> int:
        """The lowest word still to be read, relative to the advancing loops' share of the base."""
        return self.ports[0] + sum(loop.reach().lo for loop in self.loops[self.advancing :])

    @property
    def live_words(self) -> int:
        """The most words that are wanted at once: no buffer can be shallower."""
        newest = self.ports[-1] + sum(loop.reach().hi for loop in self.loops[self.advancing :])
        return min(newest + 1 - self.oldest, self.words)

    def _digits(self, steps: Array) -> list[Array]:
        extents = [loop.extent for loop in self.loops]
        return [steps // prod(extents[index + 1 :]) % extent for index, extent in enumerate(extents)]

    def needed(self, steps: Array) -> Array:
        """How many of the sample's words must have been written before these steps, and all earlier ones, can be taken.

        One step alone needs `base + ports[-1] + 1`, held between 1 and `words`.
        """
        base = highest = np.zeros_like(steps)
        for index, (loop, digit) in enumerate(zip(self.loops, self._digits(steps), strict=True)):
            moves = loop.addresses()
            inner = sum(each.reach().hi for each in self.loops[index + 1 :])
            earlier = np.where(
                digit > 0, base + np.maximum.accumulate(moves)[digit - 1] + inner, np.iinfo(np.int32).min
            )
            highest, base = np.maximum(highest, earlier) if index else earlier, base + moves[digit]
        return np.asarray(np.clip(np.maximum(highest, base) + self.ports[-1] + 1, 1, self.words))

    def freed(self, steps: Array) -> Array:
        """How many of the sample's words may be overwritten while the reader waits at these steps."""
        moves = (
            digit * loop.stride for loop, digit in zip(self.loops[: self.advancing], self._digits(steps), strict=False)
        )
        return np.asarray(np.clip(sum(moves, np.zeros_like(steps)) + self.oldest, 0, self.words))
