"""Unrolling loops into lanes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from siloom.dialects.flow import Loop, Nest, Packing
from siloom.dialects.flow.nest import grouped, merged, positions
from siloom.support.integers import ceil_div

_MOST_PHASES = 8


class Tile(NamedTuple):
    """A loop of which `factor` turns are taken at once. If that does not divide it, the last tile has spare lanes."""

    loop: Loop
    factor: int = 1

    @property
    def steps(self) -> int:
        return ceil_div(self.loop.extent, self.factor)

    @property
    def padded(self) -> bool:
        return self.loop.extent % self.factor > 0


def lanes_of(tiles: Sequence[Tile]) -> int:
    return prod(tile.factor for tile in tiles)


def steps_of(tiles: Sequence[Tile]) -> int:
    return prod(tile.steps for tile in tiles)


@cache
def factors(extent: int, padding: bool = True) -> list[int]:
    """The unroll factors worth trying: for each number of steps, the least that reaches it."""
    few = range(1, int(extent**0.5) + 2)
    useful = {ceil_div(extent, ceil_div(extent, factor)) for factor in few} | {ceil_div(extent, steps) for steps in few}
    return sorted(factor for factor in useful if padding or extent % factor == 0)


def packings(extents: Sequence[int]) -> Iterator[Packing]:
    """Every useful way to unroll the innermost loops of a nest, so that each beat's elements are consecutive."""
    yield Packing()
    for index, extent in enumerate(extents):
        inner = prod(extents[index + 1 :])
        yield from (Packing.of(factor * inner, extent * inner) for factor in factors(extent))


def innermost(loops: Sequence[Loop], packing: Packing) -> list[Tile] | None:
    """The tiles by which a nest gives that packing, or None if its loops cannot be cut there."""
    groups = grouped(loops, [prod(loop.extent for loop in loops) // packing.row, packing.row])
    if groups is None:
        return None
    outer, row = groups
    tiles = [Tile(loop) for loop in outer] + [Tile(loop, loop.extent) for loop in row]
    if not packing.dense:
        factor, spare = divmod(packing.lanes * row[0].extent, packing.row)
        if spare:
            return None
        tiles[len(outer)] = Tile(row[0], factor)
    return tiles


def packing_of(tiles: Sequence[Tile]) -> Packing | None:
    """The packing that tiles give, or None if a beat's elements are not consecutive."""
    first = next((index for index, tile in enumerate(tiles) if tile.factor > 1), len(tiles))
    if any(tile.steps > 1 for tile in tiles[first + 1 :]):
        return None
    return Packing.of(lanes_of(tiles), prod(tile.loop.extent for tile in tiles[first:]))


def tiled(nest: Nest, tiles: Sequence[Tile]) -> Nest | None:
    """`nest` with `tiles` for its loops. Spare lanes read the fill. None if a table would have to be cut."""
    limits, outer, inner = list(nest.limits), [], []
    for tile in tiles:
        loop = tile.loop
        if loop.table and tile.factor > 1 and tile.steps > 1:
            return None
        if tile.padded:
            loop = replace(loop, guards=(*map(loop.guard, range(len(limits))), 1))
            limits.append(loop.extent)
        if tile.steps > 1:
            outer.append(loop if tile.factor == 1 else loop.scaled(tile.steps, tile.factor))
        if tile.factor > 1:
            inner.append(replace(loop, extent=tile.factor))
    start = np.append(nest.origins[0], [0] * (len(limits) - len(nest.limits))).astype(np.int64)
    return Nest(tuple(outer), positions(inner, len(limits)) + start, tuple(limits), nest.fill).simplified()


class Phase(NamedTuple):
    """A choice among the `parts` of a beat, which moves on after every `hold` steps."""

    parts: int
    hold: int


def in_whole_beats(nest: Nest, lanes: int) -> tuple[Nest, tuple[Phase, ...]] | None:
    """A nest that moves by multiples of `lanes`. Turns that move less stand still, and are all read at every step.

    The phases, the slowest part of a beat first, pick the original's lanes. None if there would be too many.
    """
    loops, short, phases, hold = [], [], [], nest.steps
    for loop in nest.loops:
        hold //= loop.extent
        count = lanes // gcd(lanes, *loop.table or [loop.stride])
        if count == 1:
            loops.append(loop)
            continue
        count = loop.extent if loop.table or loop.extent % count else count
        loops += [loop.scaled(loop.extent // count, count), Loop(count)]
        short.append(replace(loop, extent=count))
        phases.append(Phase(count, hold))
    if prod(phase.parts for phase in phases) > _MOST_PHASES:
        return None
    origins = positions(short, len(nest.limits))[:, np.newaxis] + nest.origins
    return replace(nest, loops=merged(loops), origins=origins.reshape(-1, origins.shape[-1])), tuple(phases)


def over_padded_rows(tiles: Sequence[Tile], packing: Packing) -> list[Tile]:
    """Tiles over a stream whose rows have spare lanes of their own, so that whole beats can be read as they are."""
    padded_row = packing.beats_per_row * packing.lanes
    return [
        Tile(Loop(tile.steps * tile.factor, stride // packing.row * padded_row or stride), tile.factor)
        for tile in tiles
        for stride in [tile.loop.stride]
    ]
