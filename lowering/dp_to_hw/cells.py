"""The hardware of each kind of cell that keeps no state."""

from collections.abc import Sequence
from functools import lru_cache

from xdsl.dialects import comb

from siloom.dialects.dp.cells import Cell, Kind
from siloom.dialects.rtl import Signal, cat, const, mul, mux, rom


@lru_cache(maxsize=1 << 14)
def _packed(values: tuple[int, ...], spacing: int, width: int) -> Signal:
    word = sum(value % (1 << width) << (index << spacing) for index, value in enumerate(values))
    return const(word, len(values) << spacing)


def small_table(address: Signal, values: tuple[int, ...], width: int) -> Signal:
    """A constant shifted by the address. Synthesis takes that for plain logic, where a case would become a memory."""
    if address.constant is not None:
        return const(values[address.constant], width)
    if values in ((0, 1), (1, 0)):
        return (~address if values[0] else address).resize(width)
    spacing = (width - 1).bit_length()
    contents = _packed(values, spacing, width)
    return Signal(comb.ShrUOp, contents.width, (contents, (address << spacing).resize(contents.width)))[:width]


def combinational(cell: Cell, inputs: Sequence[Signal], name: str) -> Signal:
    match cell.kind:
        case Kind.LUT:
            return small_table(inputs[0], tuple(cell.param >> row & 1 for row in range(1 << inputs[0].width)), 1)
        case Kind.ADD:
            a, b, carry = inputs
            if carry.constant == 0:
                return a + b
            # One more place, below the others, brings in the carry without a third operand.
            return (cat([carry, a]) + cat([const(1, 1), b]))[1:]
        case Kind.SUB:
            return inputs[0] - inputs[1]
        case Kind.CHAIN:
            tables = zip(inputs[1:], cell.param, strict=True)
            return inputs[0] - cat(small_table(address, values, width) for address, (width, values) in tables)
        case Kind.LESS:
            return inputs[0].lt(inputs[1])
        case Kind.MUX:
            return mux(inputs[0], inputs[1], inputs[2])
        case Kind.MUL:
            return product(inputs[0], inputs[1], cell.width) + inputs[2].resize(cell.width, signed=True)
        case Kind.LOOKUP | Kind.READ:
            return rom(
                inputs[0], cell.param, cell.width, style="block" if cell.kind is Kind.READ else "logic", name=name
            )
    raise ValueError(f"a {cell.kind} cell is not combinational")


def product(a: Signal, b: Signal, width: int) -> Signal:
    """No wider than its factors make it, and then extended: synthesis looks for that shape to use a block's adder."""
    return mul(a, b, min(width, a.width + b.width)).resize(width, signed=True)
