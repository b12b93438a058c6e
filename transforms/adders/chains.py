"""Build a planned round: hand the heap's bits to its chains, and put the chains in the netlist.

The multiplexer of a carry chain reads its raw bit directly, not through the LUT, so an inverted raw bit costs an
inverter where a counter takes either polarity for nothing. The raw slots therefore get the upright bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from siloom.dialects.dp.netlist import Netlist
from siloom.dialects.dp.words import ONE, ZERO, Bit, Bits
from siloom.transforms.adders.rounds import CELL, Move, link

type Columns = list[list[Bit]]


@dataclass
class _Counter:
    span: int
    """How many positions of its chain it covers."""
    bits: list[tuple[Bit, int]] = field(default_factory=list)
    """Each with its weight."""

    def table(self, complement: bool) -> tuple[Bits, int, tuple[int, ...]]:
        """Its address, width and values. The address is upright: inversions and constants go into the values."""
        constant = sum(weight for bit, weight in self.bits if bit & 1)
        weights: dict[Bit, int] = {}
        for bit, weight in self.bits:
            if bit > ONE:
                weights[bit & ~1] = weights.get(bit & ~1, 0) + (-weight if bit & 1 else weight)
        # Sorting by weight lets counters of one shape share a constant in the emitted code.
        address = tuple(sorted(filter(weights.__getitem__, weights), key=weights.__getitem__))
        return address, self.span, _sums(tuple(weights[bit] for bit in address), constant, self.span, complement)


@cache
def _sums(weights: tuple[int, ...], constant: int, width: int, complement: bool) -> tuple[int, ...]:
    sums = [constant]
    for weight in weights:
        sums += [total + weight for total in sums]
    return tuple((~total if complement else total) % (1 << width) for total in sums)


@dataclass
class _Chain:
    """Adds `carry`, the word `raw` and the word that its counters make when laid side by side."""

    column: int
    carry: Bit = ZERO
    raw: list[Bit] = field(default_factory=list)
    counters: list[_Counter] = field(default_factory=list)
    end: int = 0
    """The column after its last counter."""
    closed: bool = False

    def build(self, net: Netlist, columns: int) -> Bits:
        """Its sum, without the bits that would lie beyond the heap's `columns`."""
        self.counters[-1].span -= max(self.end - columns, 0)
        raw = [*self.raw, *[ZERO] * (min(self.end, columns) - self.column - len(self.raw))]
        if self.end < columns and not self.closed:
            raw.append(ZERO)
            self.counters.append(_Counter(1))
        whole = self._as_counter(raw)
        if sum(bit > ONE for bit, _ in whole.bits) <= net.device.lut_inputs and len(raw) <= 3:
            address, width, values = whole.table(complement=False)
            return net.table(address, values).resized(width)
        # Synthesis may swap the operands of an addition, but not of a subtraction: raw - ~counters = raw + counters + 1.
        tables = [counter.table(complement=True) for counter in self.counters]
        if self.carry == ONE:
            return net.chain(tuple(raw), tables)
        # One more position, below the others, turns that 1 into the carry.
        return net.chain((self.carry, *raw), [_Counter(1).table(complement=True), *tables])[1:]

    def _as_counter(self, raw: Sequence[Bit]) -> _Counter:
        bits, place = [(self.carry, 1), *((bit, 1 << place) for place, bit in enumerate(raw))], 0
        for counter in self.counters:
            bits += [(bit, weight << place) for bit, weight in counter.bits]
            place += counter.span
        return _Counter(len(raw), bits)


class _Supply:
    """One column's bits, each dealt to the kind of slot that it suits best. An empty supply deals zeros."""

    def __init__(self, bits: Sequence[Bit]) -> None:
        self.upright = [bit for bit in reversed(bits) if not bit & 1]
        self.inverted = [bit for bit in reversed(bits) if bit & 1 and bit != ONE]
        self.ones = [bit for bit in bits if bit == ONE]

    def raw(self) -> Bit:
        return (self.upright or self.ones or self.inverted or [ZERO]).pop()

    def carry(self) -> Bit:
        return (self.ones or self.upright or self.inverted or [ZERO]).pop()

    def counted(self, count: int, weight: int) -> list[tuple[Bit, int]]:
        return [((self.inverted or self.ones or self.upright or [ZERO]).pop(), weight) for _ in range(count)]

    def rest(self) -> list[Bit]:
        return self.ones + self.inverted[::-1] + self.upright[::-1]


def build_round(net: Netlist, columns: Columns, moves: Sequence[Move], carry_in: bool = True) -> tuple[Columns, int]:
    """The heap after `moves`, and by how much its sum has grown, modulo two to the number of columns."""
    dealer = _Dealer(len(columns), carry_in)
    after = [dealer.deal(column, bits, move) for column, (bits, move) in enumerate(zip(columns, moves, strict=True))]
    for chain in dealer.chains:
        for column, bit in enumerate(chain.build(net, len(columns)), chain.column):
            if bit != ZERO:
                after[column].append(bit)
    return after, dealer.growth


@dataclass
class _Dealer:
    """Fills the chains of one round, a column at a time from the lowest."""

    width: int
    carry_in: bool
    chains: list[_Chain] = field(default_factory=list)
    owed: list[tuple[_Counter, int]] = field(default_factory=list)
    """Counters from the last column, with how many bits they take from this one."""
    growth: int = 0

    def deal(self, column: int, bits: Sequence[Bit], move: Move) -> list[Bit]:
        """Returns the bits that no slot took."""
        supply = _Supply(bits)
        crossing = [chain for chain in self.chains if chain.end > column and not chain.closed]
        carriers = self._carriers(column, move)
        begun = [chain for chain in carriers if not chain.counters]
        self.chains += begun
        needed = len(crossing) + len(carriers) + 6 * move.free
        needed += sum(count for _, count in self.owed) + sum(shape.bits for shape in move.counters)
        for index, chain in enumerate(begun):
            if not self.carry_in:
                chain.carry, self.growth = ONE, self.growth + (1 << column)
            elif supply.ones or needed + index < len(bits):
                chain.carry = supply.carry()
        for chain in crossing + carriers:
            chain.raw.append(supply.raw())
        for counter, count in self.owed:
            counter.bits += supply.counted(count, 2)
        self._start_counters(column, move, carriers, supply)
        return supply.rest()

    def _carriers(self, column: int, move: Move) -> list[_Chain]:
        """The chain for each of the move's counters, just as the planner linked them."""

        def phase(chain: _Chain) -> int:
            return (chain.end - chain.column + self.carry_in) % CELL

        waiting = sorted((chain for chain in self.chains if chain.end == column and not chain.closed), key=phase)
        links = link(tuple(map(phase, waiting)), move.counters, min(self.width - column, 4), self.carry_in)
        return [_Chain(column) if index is None else waiting[index] for index in links.carriers]

    def _start_counters(self, column: int, move: Move, carriers: Sequence[_Chain], supply: _Supply) -> None:
        self.owed, ones = [], move.ones
        self.growth += ones << column
        for chain, shape in zip(carriers, move.counters, strict=True):
            share = min(ones, shape.slack)
            chain.counters.append(_Counter(shape.span, [*supply.counted(shape.bits, 1), (ONE, share)]))
            chain.end, chain.closed, ones = column + shape.span, shape.closing, ones - share
            self.owed.append((chain.counters[-1], shape.owed))
        for index in range(move.free):
            counter = _Counter(3, [*supply.counted(6, 1), (ONE, int(index < ones))])
            self.chains.append(_Chain(column, counters=[counter], end=column + 3, closed=True))
