"""A netlist under construction: hash-consed cells over bits, with constants folded as it grows.

Cells are plain tuples in one list, in topological order, so a hundred thousand cost a fraction of what xDSL ops would.
The methods on bits build exactly one cell at most. Those on words work out the result's range, and from it the width.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from siloom.dialects.dp.cells import Cell, Kind, delay
from siloom.dialects.dp.words import ONE, ZERO, Bit, Bits, Bounds, Word, invert, meet
from siloom.support.device import Device
from siloom.support.integers import width_of

MAX_LUT_INPUTS = 6


class Netlist:
    """Asking twice for the same cell gives the same bits. Cells that no result needs are swept away later."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.cells: list[Cell] = []
        self.name = ""
        """The ONNX node that new cells are named after."""
        self.times = [0.0]
        """When each net settles, in nanoseconds after the inputs, if no registers are added."""
        self._known: dict[tuple[Kind, tuple[Bits, ...], int, Any], Bits] = {}

    def cell(self, kind: Kind, inputs: tuple[Bits, ...], width: int, param: Any = None) -> Bits:
        """The outputs of exactly this cell."""
        key = (kind, inputs, width, param)
        if (outputs := self._known.get(key)) is None:
            cell = Cell(kind, inputs, width, param, len(self.times), self.name)
            start = max((self.arrival(bits) for bits in inputs), default=0.0)
            self.times += [start + delay(cell, self.device)] * width
            self.cells.append(cell)
            outputs = self._known[key] = cell.outputs
        return outputs

    def arrival(self, bits: Iterable[Bit]) -> float:
        """When the last of `bits` settles."""
        times = self.times
        return max([times[bit >> 1] for bit in bits], default=0.0)

    def input(self, operand: int, lane: int, lo: int, hi: int) -> Word:
        if lo == hi:
            return Word.constant(lo)
        return Word.within(self.cell(Kind.INPUT, (), width_of(lo, hi), (operand, lane)), lo, hi)

    def lut(self, inputs: Sequence[Bit], truth: int) -> Bit:
        """Bit number `inputs` of `truth`. Constant, repeated, inverted and idle inputs are folded into the table."""
        nets = sorted({bit >> 1 for bit in inputs} - {0})
        used, truth = _simplify(_pattern(inputs, nets), len(nets), truth)
        if not used:
            return truth
        if len(used) == 1:
            return 2 * nets[used[0]] + (truth & 1)
        return self.cell(Kind.LUT, (tuple(2 * nets[index] for index in used),), 1, truth)[0]

    def table(self, address: Sequence[Bit], values: Sequence[int], kind: Kind = Kind.LOOKUP) -> Word:
        """`values[address]`. With up to six address bits, this is a LUT for each bit of the result."""
        assert len(values) <= 1 << len(address)
        lo, hi, truths = _columns(tuple(values)) if len(address) <= MAX_LUT_INPUTS else (min(values), max(values), None)
        if truths is not None:
            return Word.within([self.lut(address, truth) for truth in truths], lo, hi)
        if lo == hi:
            return Word.constant(lo)
        width = width_of(lo, hi)
        contents = tuple(value & ((1 << width) - 1) for value in values)
        return Word.within(self.cell(kind, (tuple(address),), width, contents), lo, hi)

    def count(self, bits: Sequence[Bit]) -> Word:
        """How many of up to six bits are set."""
        return self.table(bits, [address.bit_count() for address in range(1 << len(bits))])

    def all_of(self, bits: Iterable[Bit]) -> Bit:
        """The conjunction, as a tree of LUTs that takes the latest bits last."""
        pending = list(dict.fromkeys(bit for bit in bits if bit != ONE))
        while len(pending) > 1:
            pending.sort(key=lambda bit: self.times[bit >> 1])
            group, pending = pending[: self.device.lut_inputs], pending[self.device.lut_inputs :]
            pending.append(self.lut(group, 1 << ((1 << len(group)) - 1)))
        return pending[0] if pending else ONE

    def any_of(self, bits: Iterable[Bit]) -> Bit:
        return self.all_of(bit ^ 1 for bit in bits) ^ 1

    def add_bits(self, a: Bits, b: Bits, carry: Bit = ZERO) -> Bits:
        """`a + b + carry`, wrapping at their common width. Low bits that cannot make a carry are only wired."""
        low: list[Bit] = []
        for x, y in zip(a, b, strict=True):
            least, middle, most = sorted((x, y, carry))
            if middle > ONE or (least != middle and most > ONE):
                break
            low.append(most ^ least ^ middle)
            carry = middle
        a, b = a[len(low) :], b[len(low) :]
        if len(a) <= 1:
            return (*low, *(self.lut((x, y, carry), 0x96) for x, y in zip(a, b, strict=True)))
        return (*low, *self.cell(Kind.ADD, (min(a, b), max(a, b), (carry,)), len(a)))

    def sub_bits(self, a: Bits, b: Bits) -> Bits:
        """`a - b`, wrapping at their common width."""
        if max(b, default=ZERO) <= ONE or len(a) <= 1:
            return self.add_bits(a, invert(b), ONE)
        low = next(index for index, bit in enumerate(b) if bit != ZERO)
        return a[:low] + self.cell(Kind.SUB, (a[low:], b[low:]), len(a) - low)

    def chain(self, a: Bits, tables: Sequence[tuple[Bits, int, Sequence[int]]]) -> Bits:
        """`a` minus the `(address, width, values)` tables laid side by side, lowest first, wrapping at `a`'s width."""
        assert sum(width for _, width, _ in tables) == len(a)
        addresses, contents = [], []
        for address, width, values in tables:
            nets = list(dict.fromkeys(bit >> 1 for bit in address if bit > ONE))
            used, entries = _restated(_pattern(address, nets), len(nets), tuple(values))
            addresses.append(tuple(2 * nets[index] for index in used))
            contents.append((width, entries))
        return self.cell(Kind.CHAIN, (a, *addresses), len(a), tuple(contents))

    def add(self, a: Word, b: Word, carry: Bit = ZERO, bounds: Bounds | None = None) -> Word:
        """`a + b + carry`. Here and below, `bounds` is a trusted claim about the result, which trims its width."""
        lo, hi = meet((a.lo + b.lo + (carry == ONE), a.hi + b.hi + (carry != ZERO)), bounds)
        width = width_of(lo, hi)
        return Word.within(self.add_bits(a.resized(width), b.resized(width), carry), lo, hi)

    def sub(self, a: Word, b: Word, bounds: Bounds | None = None) -> Word:
        lo, hi = meet((a.lo - b.hi, a.hi - b.lo), bounds)
        width = width_of(lo, hi)
        return Word.within(self.sub_bits(a.resized(width), b.resized(width)), lo, hi)

    def multiply(self, a: Word, b: Word, addend: Word | None = None, bounds: Bounds | None = None) -> Word:
        """`a * b + addend` in a DSP block. The caller sees to it that the operands fit one."""
        addend = addend or Word.constant(0)
        corners = [x * y for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
        lo, hi = meet((min(corners) + addend.lo, max(corners) + addend.hi), bounds)
        if lo == hi:
            return Word.constant(lo)
        operands = tuple(word.bits if word.signed or not word.bits else (*word.bits, ZERO) for word in (a, b, addend))
        return Word.within(self.cell(Kind.MUL, operands, width_of(lo, hi)), lo, hi)

    def less(self, a: Word, b: Word) -> Bit:
        """`a < b`."""
        if a.hi < b.lo or a.lo >= b.hi:
            return ONE if a.hi < b.lo else ZERO
        if b.is_constant and b.lo == 0:
            return a.sign
        lo = min(a.lo, b.lo)
        width = width_of(lo, max(a.hi, b.hi))
        x, y = a.resized(width), b.resized(width)
        if lo < 0:  # Inverting both signs turns a signed comparison into an unsigned one.
            x, y = (*x[:-1], x[-1] ^ 1), (*y[:-1], y[-1] ^ 1)
        return self.less_bits(x, y)

    def less_bits(self, a: Bits, b: Bits) -> Bit:
        """`a < b`, unsigned."""
        pairs = [(x, y) for x, y in zip(a, b, strict=True) if x != y]
        while pairs and (pairs[0][0] == ONE or pairs[0][1] == ZERO):
            del pairs[0]  # In the lowest place, such a pair can never make `a` the smaller.
        if not pairs:
            return ZERO
        a, b = tuple(x for x, _ in pairs), tuple(y for _, y in pairs)
        nets = sorted({bit & ~1 for bit in a + b} - {ZERO})
        size = self.device.lut_inputs
        if len(nets) > 2 * size - 1:
            return self.cell(Kind.LESS, (a, b), 1)[0]
        verdict = ZERO
        while pairs:
            # A LUT judges as many places as it can see. The verdict on those below them breaks a tie.
            taken = [(ZERO, verdict)]
            while pairs and len({bit >> 1 for pair in (*taken, pairs[0]) for bit in pair} - {0}) <= size:
                taken.append(pairs.pop(0))
            a, b = tuple(x for x, _ in taken), tuple(y for _, y in taken)
            nets = sorted({bit >> 1 for bit in a + b} - {0})
            verdict = self.lut([2 * net for net in nets], _less_truth(_pattern(a, nets), _pattern(b, nets)))
        return verdict

    def select(self, condition: Bit, a: Word, b: Word, bounds: Bounds | None = None) -> Word:
        """`a` if `condition` is set, else `b`."""
        if condition <= ONE:
            return (a if condition else b).narrowed(bounds)
        lo, hi = meet((min(a.lo, b.lo), max(a.hi, b.hi)), bounds)
        width = width_of(lo, hi)
        return Word.within(self.select_bits(condition, a.resized(width), b.resized(width)), lo, hi)

    def select_bits(self, condition: Bit, a: Bits, b: Bits) -> Bits:
        if condition <= ONE:
            return a if condition else b
        if condition & 1:
            condition, a, b = condition ^ 1, b, a
        pairs = list(zip(a, b, strict=True))
        wired = {(ONE, ZERO): condition, (ZERO, ONE): condition ^ 1} | {(x, y): x for x, y in pairs if x == y}
        if rest := [pair for pair in dict.fromkeys(pairs) if pair not in wired]:
            inputs = ((condition,), tuple(x for x, _ in rest), tuple(y for _, y in rest))
            wired |= zip(rest, self.cell(Kind.MUX, inputs, len(rest)), strict=True)
        return tuple(wired[pair] for pair in pairs)


def _pattern(bits: Sequence[Bit], nets: list[int]) -> Bits:
    """`bits` as literals over nets 1, 2, ..., which stand for `nets`."""
    return tuple([bit if bit <= ONE else 2 * nets.index(bit >> 1) + 2 + (bit & 1) for bit in bits])


@lru_cache(maxsize=1 << 14)
def _less_truth(a: Bits, b: Bits) -> int:
    """The truth table of `a < b`, whose bits are literals over nets 1, 2, ..."""

    def value(bits: Bits, case: int) -> int:
        return sum((((2 * case >> (bit >> 1)) ^ bit) & 1) << place for place, bit in enumerate(bits))

    return sum((value(a, case) < value(b, case)) << case for case in range(1 << (max(a + b) >> 1)))


@lru_cache(maxsize=1 << 14)
def _columns(values: tuple[int, ...]) -> tuple[int, int, list[int]]:
    """The range of a table, and the truth table of each of its bits."""
    lo, hi = min(values), max(values)
    places = range(width_of(lo, hi))
    return lo, hi, [sum(((value >> place) & 1) << row for row, value in enumerate(values)) for place in places]


@lru_cache(maxsize=1 << 16)
def _simplify(pattern: Bits, count: int, truth: int) -> tuple[tuple[int, ...], int]:
    used, results = _restated(pattern, count, tuple(truth >> row & 1 for row in range(1 << len(pattern))))
    return used, sum(result << case for case, result in enumerate(results))


@lru_cache(maxsize=1 << 16)
def _restated(pattern: Bits, count: int, values: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Restate a table, whose address is the literals `pattern` over nets 1 to `count`, over the nets that matter."""
    rows = [sum((bit & 1) << place for place, bit in enumerate(pattern))]
    for net in range(1, count + 1):
        flips = sum(1 << place for place, bit in enumerate(pattern) if bit >> 1 == net)
        rows += [row ^ flips for row in rows]
    results = [values[row] for row in rows]
    used: list[int] = []
    for index in reversed(range(count)):
        low = [result for case, result in enumerate(results) if not case >> index & 1]
        if low == [result for case, result in enumerate(results) if case >> index & 1]:
            results = low
        else:
            used.insert(0, index)
    return tuple(used), tuple(results)
