"""Valid schedules of a network: the earliest, and one that is as quick but needs little buffer."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from siloom.support.arrays import Array
from siloom.transforms.flow.schedule.network import Actor, Edge, Network, Room

Stalls = dict[Actor, Array]

_NEVER = 1 << 60
_FIFO_OVERHEAD = 256
"""What a FIFO's control costs, in bits of memory."""


def buffer_bits(depths: Mapping[Edge, int]) -> int:
    return sum(depth * edge.width + _FIFO_OVERHEAD * bool(depth and edge.bare) for edge, depth in depths.items())


@dataclass(frozen=True)
class Solver:
    """Schedules that repeat every `period` cycles, or without one, those of a single sample."""

    network: Network
    period: int | None = None

    def earliest(self, floors: Mapping[Actor, Array] | None = None) -> Stalls | None:
        """No actor is before its floor. None if a loop cannot keep up with the period."""
        stalls = {each: np.zeros(each.chunks, np.int64) for each in self.network.actors} | dict(floors or {})
        return self._settle(stalls, self.network.actors, lambda actor: self.eager(actor, stalls, stalls[actor]))

    def end(self, stalls: Stalls) -> int:
        """When the last result leaves."""
        return max((int(events.at(stalls[actor])[-1]) for actor, events in self.network.ends), default=0)

    def frugal(self, free: Mapping[Edge, int], punctual: bool) -> Stalls:
        """A schedule that ends as early as any. If `punctual`, so does each result. Edges have `free` depths.

        The sources are held back as far as that allows. All else starts either as early as it can after them or as late
        as it can, and then one actor at a time moves to the other extreme where that shrinks its buffers.
        """
        earliest = self.earliest()
        assert earliest, "the period is too short"
        end, deadlines = self.end(earliest), self._no_deadlines()
        for actor, events in self.network.ends:
            np.minimum.at(
                deadlines[actor], events.chunk, earliest[actor][events.chunk] if punctual else end - events.cycle
            )
        latest = self._latest(earliest, deadlines)
        eager = self.earliest({source: latest[source] for source in self.network.sources}) or earliest
        anchors = self._no_deadlines() | {actor: eager[actor] for actor, _ in self.network.ends}
        # A source that is held back delays each join after it, and then the other inputs of that join may pile up.
        starts = [eager, self._latest(eager, anchors), *[earliest] * (len(self.network.sources) > 1)]
        return min((self._improved(start, deadlines, free) for start in starts), key=lambda found: found[1])[0]

    def depth(self, edge: Edge, stalls: Stalls) -> int:
        """The buffer that an edge needs; 0 if it needs none."""
        if edge.bare and not edge.lag and self.occupancy(edge, edge.bare, stalls) <= 0:
            return 0
        return max(self.occupancy(edge, edge.room, stalls), 1)

    def occupancy(self, edge: Edge, room: Room, stalls: Stalls) -> int:
        if not self._binds(edge):
            return edge.beats
        writes, frees = edge.writes.at(stalls[edge.producer]), room.events.at(stalls[edge.consumer]) + self._lap(edge)
        laps = (writes - frees[0] - 1) // self.period if self.period else np.zeros_like(writes)
        freed = laps * edge.beats + room.freed[np.searchsorted(frees, writes - laps * (self.period or 0))]
        # A loop may pause before any step, so its state cannot count on being read by the next.
        return int((edge.written - (np.minimum(freed, 0) if edge.feedback else freed)).max())

    def _binds(self, edge: Edge) -> bool:
        """A single sample has no other before it to wait for, and none after it to read its state."""
        return bool(self.period) or not edge.feedback

    def _lap(self, edge: Edge) -> int:
        return self.period or 0 if edge.feedback else 0

    def _no_deadlines(self) -> Stalls:
        return {actor: np.full(actor.chunks, _NEVER) for actor in self.network.actors}

    def eager(self, actor: Actor, stalls: Stalls, floor: Array) -> Array:
        found = floor.copy()
        for edge in filter(self._binds, actor.inward):
            arrivals = edge.made.at(stalls[edge.producer]) + edge.lag - self._lap(edge)
            np.maximum.at(found, edge.needed.chunk, arrivals - edge.needed.cycle)
        found = np.maximum.accumulate(found)
        return np.asarray(np.maximum(found, found[-1] - self.period + actor.cycles)) if self.period else found

    def _lazy(self, actor: Actor, stalls: Stalls, ceiling: Array, floor: Array) -> Array:
        """Last chunks that nothing waits for do not stall further, unless their `floor` does."""
        found = ceiling.copy()
        for edge in filter(self._binds, actor.outward):
            wanted = edge.needed.at(stalls[edge.consumer]) - edge.lag + self._lap(edge)
            np.minimum.at(found, edge.made.chunk, wanted - edge.made.cycle)
        found = np.minimum.accumulate(found[::-1])[::-1]
        awaited = found < _NEVER // 2
        found = np.where(awaited, found, np.maximum(floor, found[awaited].max(initial=0)))
        return np.asarray(np.minimum(found, found[0] + self.period - actor.cycles)) if self.period else found

    def _latest(self, floors: Stalls, deadlines: Stalls) -> Stalls:
        stalls = self._no_deadlines()

        def lazy(actor: Actor) -> Array:
            return self._lazy(actor, stalls, np.minimum(stalls[actor], deadlines[actor]), floors[actor])

        return self._settle(stalls, self.network.actors[::-1], lazy) or dict(floors)

    def _settle(self, stalls: Stalls, order: list[Actor], moved: Callable[[Actor], Array]) -> Stalls | None:
        """One sweep is enough without feedback. With it, sweeps go on until nothing moves, or for too long."""
        loops = sum(edge.feedback and self._binds(edge) for edge in self.network.edges)
        for _ in range(8 + 4 * loops):
            before = dict(stalls)
            for actor in order:
                stalls[actor] = moved(actor)
            if not loops or all(np.array_equal(before[actor], stalls[actor]) for actor in order):
                return stalls
        return None

    def _improved(self, start: Stalls, deadlines: Stalls, free: Mapping[Edge, int]) -> tuple[Stalls, int]:
        """Also returns the bits of buffer. The first sweep takes even trades, to hand waits on to where they vanish."""
        stalls, actors = dict(start), self.network.actors

        def priced(edges: Iterable[Edge]) -> dict[Edge, int]:
            depths = {edge: max(self.depth(edge, stalls), free.get(edge, 0)) for edge in edges}
            return {edge: buffer_bits({edge: depth}) for edge, depth in depths.items()}

        bits = priced(self.network.edges)
        for lazily, tolerance in ((True, 1.05), (False, 1), (True, 1)):
            for actor in reversed(actors) if lazily else actors:
                old = stalls[actor]
                new = self._lazy(actor, stalls, deadlines[actor], old) if lazily else self.eager(actor, stalls, old * 0)
                if np.array_equal(old, new):
                    continue
                stalls[actor] = new
                changed = priced((*actor.inward, *actor.outward))
                if sum(changed.values()) < tolerance * sum(bits[edge] for edge in changed):
                    bits |= changed
                else:
                    stalls[actor] = old
        return stalls, sum(bits.values())


def least_period(network: Network) -> int:
    def holds(period: int) -> bool:
        return Solver(network, period).earliest() is not None

    low = high = max(actor.cycles for actor in network.actors)
    while not holds(high):
        low, high = high + 1, 2 * high
    return low + bisect_left(range(low, high), True, key=holds)
