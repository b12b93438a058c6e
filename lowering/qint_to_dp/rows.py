"""Multiply in LUTs, by rows of partial products.

A row is one factor times one digit of the other. Radix-4 digits halve the number of rows. With Booth's, each bit of a
row depends on five, so it shares a six-input LUT with the carry chain that adds the row in: a row costs what a plain
adder does. A four-input LUT cannot see that much, so there a ROM's weights are recoded into digits from -2 to 1.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from siloom.dialects.dp.netlist import Netlist
from siloom.dialects.dp.words import ONE, ZERO, Bit, Bits, Word
from siloom.lowering.qint_to_dp.values import Datapath, Stored, stored
from siloom.support.integers import width_of
from siloom.transforms.cost import ROWS_IN_A_RUN


def _values(inputs: int, function: Callable[..., int]) -> tuple[int, ...]:
    return tuple(function(*(case >> place & 1 for place in range(inputs))) for case in range(1 << inputs))


def _booth(below: int, low: int, high: int, doubled: int, plain: int) -> int:
    return [0, plain, doubled][abs(below + low - 2 * high)] ^ high


_AND = _values(2, lambda digit, bit: digit & bit)
_AND_NOT = _values(2, lambda digit, bit: digit & (bit ^ 1))
_BOOTH = _values(5, _booth)


class Row(NamedTuple):
    """`(bits + carry) << shift`, where that sum lies in `lo..hi` before the shift. The last address gives the sign."""

    shift: int
    addresses: list[Bits]
    table: tuple[int, ...]
    carry: Bit
    lo: int
    hi: int

    def address(self, place: int) -> Bits:
        return self.addresses[min(place, len(self.addresses) - 1)]


def _row(x: Word, shift: int, digits: Sequence[int], addresses: list[Bits], table: tuple[int, ...], carry: Bit) -> Row:
    corners = [digit * end for digit in digits for end in (x.lo, x.hi)]
    return Row(shift, addresses, table, carry, min(0, *corners), max(0, *corners))


def _binary_rows(x: Word, by: Word) -> Iterator[Row]:
    for shift, digit in enumerate(by.bits):
        addresses: list[Bits] = [(digit, bit) for bit in (*x.bits, x.sign)]
        if by.signed and shift == by.width - 1:
            yield _row(x, shift, [-1], addresses, _AND_NOT, digit)
        elif digit != ZERO:
            yield _row(x, shift, [1], addresses, _AND, ZERO)


def _booth_rows(x: Word, by: Word) -> Iterator[Row]:
    width = by.width + (not by.signed)
    bits, multiplicand = (ZERO, *by.resized(width + width % 2)), (ZERO, *x.resized(x.width + 2))
    for shift in range(0, width, 2):
        below, low, high = digit = bits[shift : shift + 3]
        levels = [[bit] if bit <= ONE else [0, 1] for bit in digit]
        digits = [a + b - 2 * c for a in levels[0] for b in levels[1] for c in levels[2] if low != high or b == c]
        addresses: list[Bits] = [(below, low, high, *multiplicand[place : place + 2]) for place in range(x.width + 2)]
        yield _row(x, shift, digits, addresses, _BOOTH, high)


def rows_of(net: Netlist, a: Word, b: Word, shift: int = 0) -> list[Row]:
    """The rows of `a * b << shift` that have the fewest bits in all."""
    choices = [list(_binary_rows(a, b)), list(_binary_rows(b, a))]
    for x, by in ((a, b), (b, a)):
        if net.device.lut_inputs > 4 or by.width + (not by.signed) <= 2:
            choices.append(list(_booth_rows(x, by)))
    return [row._replace(shift=row.shift + shift) for row in min(choices, key=_size)]


def stored_rows(path: Datapath, x: Word, weight: Stored) -> list[Row]:
    """The rows of a word times a ROM's weights, which may be stored as digits instead."""
    plain = rows_of(path.net, x, path.word(weight))
    if path.device.lut_inputs > 4:
        return plain
    recoded, rest, shift = [], weight.values.astype(object), 0
    while rest.any():
        digits = (rest + 2 & 3) - 2
        recoded += rows_of(path.net, x, path.word(stored(weight.schedule, digits)), shift)
        rest, shift = rest - digits >> 2, shift + 2
    return min(plain, recoded, key=_size)


def _size(rows: Sequence[Row]) -> int:
    return sum(width_of(row.lo, row.hi) + 1 for row in rows)


def add_rows(net: Netlist, rows: Sequence[Row]) -> Iterator[tuple[Word, int]]:
    """Words, each with its weight, whose sum is that of `rows`."""
    rows = sorted(rows, key=lambda row: row.shift)
    for start in range(0, len(rows), ROWS_IN_A_RUN):
        first, *others = rows[start : start + ROWS_IN_A_RUN]
        lo, hi = first.lo - (first.carry != ZERO), first.hi
        truth = sum(value << case for case, value in enumerate(first.table))
        total = Word.within([net.lut(first.address(place), truth) for place in range(width_of(lo, hi))], lo, hi)
        for row in others:
            total = _add_row(net, total, row._replace(shift=row.shift - first.shift))
        yield total, 1 << first.shift
        yield Word.of([first.carry]), 1 << first.shift


def _add_row(net: Netlist, total: Word, row: Row) -> Word:
    lo, hi = total.lo + (row.lo << row.shift), total.hi + (row.hi << row.shift)
    bits = total.resized(width_of(lo, hi))
    # A chain subtracts, so it takes the row's complement. One more place, below the others, brings in the carry.
    complement = [value ^ 1 for value in row.table]
    tables = [(row.address(place), 1, complement) for place in range(len(bits) - row.shift)]
    added = net.chain((row.carry, *bits[row.shift :]), [((), 1, [1]), *tables])[1:]
    return Word.within(bits[: row.shift] + added, lo, hi)
