"""Units that combine many terms into each element of their result: dots and reductions.

Their folding is the result's packing, which unrolls its innermost loops, and then a factor for each loop over terms.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise, product
from math import prod

import numpy as np
from xdsl.ir import Operation, SSAValue

from siloom.dialects import flow, qint
from siloom.dialects.flow.nest import grouped
from siloom.dialects.qint.arrays import holding
from siloom.dialects.syntax import listed
from siloom.support.arrays import Array
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.flow.bodies import accumulate, kernel, rom
from siloom.transforms.flow.converters import Operand
from siloom.transforms.flow.tiling import Tile, factors, lanes_of, packings, steps_of
from siloom.transforms.flow.units.base import Folding, Plan, Unit

Loops = Sequence[flow.Loop]


def _cut(value: SSAValue, sizes: Sequence[int]) -> tuple[Operand, list[tuple[flow.Loop, ...]]]:
    """An operand, and its loops in groups of the given sizes."""
    for operand in (Operand.through(value), Operand.plain(value)):
        if (groups := grouped(operand.nest.loops, sizes)) is not None:
            return operand, groups
    raise AssertionError("a plain stream can be cut anywhere")


def _extents(loops: Loops) -> list[int]:
    return [loop.extent for loop in loops]


def _innermost(groups: Sequence[Loops], packing: flow.Packing) -> list[list[Tile]] | None:
    """Tiles, still in their groups, that give the packing. Only one loop is unrolled in part."""
    lanes, row, tiles = packing.lanes, packing.row, []
    for loop in reversed([*chain(*groups)]):
        factor = loop.extent if lanes % loop.extent == 0 and row % loop.extent == 0 else lanes
        if factor > loop.extent or (factor != loop.extent and row not in (factor, loop.extent)):
            return None
        if row == factor and loop.extent % factor:
            return None
        tiles.append(Tile(loop, factor))
        lanes, row = lanes // factor, row // loop.extent if factor == loop.extent else 1
    return [[tiles.pop() for _ in group] for group in groups] if lanes == 1 else None


class SumUnit(Unit):
    """`outer` are the groups of loops over the result, and `terms` the loops over the terms of one element."""

    outer: Sequence[Loops]
    terms: Loops
    pads_terms = False

    @property
    def work(self) -> int:
        return max(super().work, self.result.size * prod(_extents(self.terms)))

    @cached_property
    def _packings(self) -> list[flow.Packing]:
        return sorted(set(packings(_extents([*chain(*self.outer)]))))

    def foldings(self, budget: int, preferred: Iterable[flow.Packing]) -> Iterable[Folding]:
        size, last = self.result.size, flow.Packing.of(prod(_extents(self.outer[-1])))
        beats = [(packing, packing.beats(size)) for packing in self._packings]
        for unrolled in product(*(factors(loop.extent, self.pads_terms) for loop in self.terms)):
            allowed = budget // steps_of(list(map(Tile, self.terms, unrolled)))
            fitting = [packing for packing, count in beats if count <= allowed]
            even = [packing for packing in fitting if packing.dense][:1] + [last] * (last in fitting)
            yield from ((packing.lanes, packing.row, *unrolled) for packing in (*fitting[:2], *even))

    def fastest(self) -> Iterable[Folding]:
        return [(packing.lanes, packing.row, *_extents(self.terms)) for packing in self._packings]

    def _tiles(self, folding: Folding) -> list[list[Tile]] | None:
        """The groups of outer tiles, and then the terms'."""
        outer = _innermost(self.outer, flow.Packing.of(*folding[:2]))
        if outer is None or len(folding) != 2 + len(self.terms):
            return None
        return [*outer, list(map(Tile, self.terms, folding[2:]))]

    def _groups(self, plan: Plan) -> list[list[Tile]]:
        tiles = self._tiles(plan.folding)
        assert tiles
        return tiles

    def _totals_area(self, lanes: int, every: int, device: Device) -> Resources:
        bits = self.result.bits
        return (Resources(ff=bits) + (cost.adder(bits, device) if every > 1 else Resources())) * lanes


class DotUnit(SumUnit):
    """Steps go through rows, groups, outputs and then terms, so that a sum ends before the next begins.

    The input is read again for each tile of outputs, by the reorder that feeds the unit.
    """

    kind = "dot"

    def __init__(self, op: flow.DotOp) -> None:
        r, g, k, n = listed(op.sizes)
        first, (rows, groups, self.terms) = _cut(op.input, (r, g, k))
        operands, outputs = [first], [flow.Loop(n)] * (n > 1)
        self.second: list[tuple[flow.Loop, ...]] = []
        if op.streamed:
            operands, rows, groups, outputs = self._pair(op)
        super().__init__(op, operands)
        self.outer, self.pads_terms, self.multiplications = [rows, groups, outputs], not op.streamed, r * g * k * n
        self.weights = None if op.weights is None else op.weights.array
        self.parameter = op.parameter
        self.bits = flow.stream_of(op.input).bits, op.weight_range.bits

    def _pair(
        self, op: flow.DotOp
    ) -> tuple[list[Operand], tuple[flow.Loop, ...], tuple[flow.Loop, ...], list[flow.Loop]]:
        """Cuts the loops of two streams alike. If that cannot be, their reorders are left to stand alone."""
        r, g, k, n = listed(op.sizes)
        for read in (Operand.through, Operand.plain):
            x, w = map(read, op.operands)
            if not (xs := grouped(x.nest.loops, (r, g, k))) or not (ws := grouped(w.nest.loops, (g, k, n))):
                continue
            groups, terms = _alike(xs[1], ws[0]), _alike(xs[2], ws[1])
            if groups and terms:
                self.terms, self.second = terms[0], [groups[1], terms[1], ws[2]]
                return [x, w], xs[0], groups[0], [flow.Loop(loop.extent) for loop in ws[2]]
        raise AssertionError("plain streams can be cut anywhere")

    def plan(self, folding: Folding) -> Plan | None:
        if not (tiles := self._tiles(folding)):
            return None
        rows, groups, outputs, terms = tiles
        reads = [[*rows, *groups, Tile(flow.Loop(steps_of(outputs))), *terms]]
        if self.second:
            g, k, n = (
                [Tile(loop, tile.factor) for loop, tile in zip(loops, like, strict=True)]
                for loops, like in zip(self.second, (groups, terms, outputs), strict=True)
            )
            reads.append([Tile(flow.Loop(steps_of(rows))), *g, *n, *k])
        everything = [*chain(*tiles)]
        return Plan(folding, steps_of(everything), reads, lanes_of(everything))

    def area(self, plan: Plan, device: Device, use_dsp: bool) -> Resources:
        tiles = self._groups(plan)
        (r, g, n, k), depth = map(lanes_of, tiles), steps_of([*chain(*tiles[1:])])
        totals = self._totals_area(r * g * n, steps_of(tiles[3]), device)
        if self.weights is not None and depth == 1 and not self.parameter:
            return cost.constant_matrix(self.weights, self.bits[0], device) * r + totals
        width, writable = g * k * n * self.bits[1], self.parameter is not None
        stored = Resources() if self.weights is None else cost.memory(depth, width, device, writable)
        return cost.products(k, n, *self.bits, device, use_dsp) * (r * g) + stored + totals

    def build(self, plan: Plan, inputs: Sequence[SSAValue]) -> Operation:
        tiles = self._groups(plan)
        r, g, n, k = map(lanes_of, tiles)

        def body(builder: qint.Builder, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
            x = builder.reshape(arguments[0], (r, g, k))
            if self.weights is None:
                sums = builder.dot(x, builder.transpose(builder.reshape(arguments[1], (g, n, k)), (0, 2, 1)))
            else:
                words = _words(self.weights, *tiles[1:])
                sums = builder.dot(x, rom(builder, words, parameter=self.parameter))
                sums = sums if self.parameter else builder.claim(sums, *_reach(words, qint.range_of(x)))
            return [accumulate(builder, "sum", sums, steps_of(tiles[3]), 1, self.result.range)]

        return kernel(inputs, [self.result.packed(plan.packing)], self.op.node_name, body)

    def describe(self, plan: Plan) -> str:
        r, g, n, k = map(lanes_of, self._groups(plan))
        return f"{k} in x {n} out" + (f" x {g} groups" if g > 1 else "") + (f" x {r} rows" if r > 1 else "")


def _alike(a: Loops, b: Loops) -> tuple[tuple[flow.Loop, ...], tuple[flow.Loop, ...]] | None:
    """Two nests of equally many turns, cut into loops of the same extents."""
    cuts = sorted({prod(_extents(loops[:index])) for loops in (a, b) for index in range(len(loops) + 1)})
    if any(inner % outer for outer, inner in pairwise(cuts)):
        return None
    sizes = [inner // outer for outer, inner in pairwise(cuts)]
    first, second = grouped(a, sizes), grouped(b, sizes)
    return None if first is None or second is None else (tuple(chain(*first)), tuple(chain(*second)))


def _words(weights: Array, groups: Sequence[Tile], outputs: Sequence[Tile], terms: Sequence[Tile]) -> Array:
    """`[G, K, N]` weights as one `[groups, terms, outputs]` word for each step. Spare lanes have zeros."""
    tiles = [*groups, *terms, *outputs]
    padded = np.zeros([tile.steps * tile.factor for tile in tiles], weights.dtype)
    padded[tuple(slice(tile.loop.extent) for tile in tiles)] = weights.reshape([tile.loop.extent for tile in tiles])
    split = padded.reshape([size for tile in tiles for size in (tile.steps, tile.factor)])
    steps = range(0, 2 * len(tiles), 2)
    g, k = len(groups), len(groups) + len(terms)
    arranged = split.transpose([*steps[:g], *steps[k:], *steps[g:k], *(axis + 1 for axis in steps)])
    return arranged.reshape(-1, lanes_of(groups), lanes_of(terms), lanes_of(outputs))


def _reach(words: Array, x: qint.Range) -> qint.Range:
    """The range of one step's sums."""
    words = holding(words, int(abs(words).max()) * max(x.magnitude, 1) * words.shape[2] + x.magnitude)
    ends = words * x.lo, words * x.hi
    return qint.Range(int(np.minimum(*ends).sum(axis=2).min()), int(np.maximum(*ends).sum(axis=2).max()))


class ReduceUnit(SumUnit):
    """A window is read one total at a time. A plain stream is taken as it comes, into several accumulators."""

    kind = "reduce"

    def __init__(self, op: flow.ReduceOp) -> None:
        operand, (rows, self.terms, channels) = _cut(op.input, listed(op.sizes))
        super().__init__(op, [operand])
        self.outer, self.combine = [rows, channels], op.kind.data
        self.interleaves = operand.reorder is None or not rows
        self.bits = flow.stream_of(op.input).bits

    def plan(self, folding: Folding) -> Plan | None:
        if not (tiles := self._tiles(folding)):
            return None
        rows, channels, terms = tiles
        order = [*rows, *terms, *channels] if self.interleaves else [*rows, *channels, *terms]
        return Plan(folding, steps_of(order), [order])

    def _ways(self, channels: Sequence[Tile], terms: Sequence[Tile]) -> int:
        return steps_of(channels) if self.interleaves and steps_of(terms) > 1 else 1

    def area(self, plan: Plan, device: Device, use_dsp: bool) -> Resources:
        _, channels, terms = self._groups(plan)
        lanes, ways = plan.packing.lanes, self._ways(channels, terms)
        trees = cost.adder(self.bits + 1, device) * (
            lanes * (lanes_of(terms) - 1) * (1.5 if self.combine == "max" else 1)
        )
        waiting = cost.memory(ways, lanes * self.result.bits, device, writable=True) if ways > 1 else Resources()
        return trees + waiting + self._totals_area(lanes, steps_of(terms), device)

    def build(self, plan: Plan, inputs: Sequence[SSAValue]) -> Operation:
        rows, channels, terms = self._groups(plan)
        r, g, k = map(lanes_of, (rows, channels, terms))

        def body(builder: qint.Builder, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
            x = builder.reshape(arguments[0], (r, k, g) if self.interleaves else (r * g, k, 1))
            ways = self._ways(channels, terms)
            return [
                accumulate(
                    builder,
                    self.combine,
                    builder.reduce(self.combine, x, [1]),
                    steps_of(terms),
                    ways,
                    self.result.range,
                )
            ]

        return kernel(inputs, [self.result.packed(plan.packing)], self.op.node_name, body)

    def describe(self, plan: Plan) -> str:
        return f"{lanes_of(self._groups(plan)[2])} in x {plan.packing.lanes} out"
