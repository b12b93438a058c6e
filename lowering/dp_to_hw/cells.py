"""The hardware of each kind of cell that keeps no state."""

from collections.abc import Callable
from functools import lru_cache

from xdsl.dialects import comb

from siloom.dialects.dp.cells import Cell, Kind
from siloom.dialects.dp.words import ZERO, Bits, constant_bits
from siloom.dialects.rtl import Signal, cat, const, mul, mux, rom

type Reader = Callable[[Bits], Signal]
"""Gives bits as they stand in the cell's stage."""


def _lut(read: Reader, address: Bits, truth: int) -> Signal:
    """The truth table shifted by the address, which synthesis takes for plain logic.

    A case, or a shift by entries of several bits, would become a memory and draw its address's registers to its output.
    """
    size = 1 << len(address)
    return Signal(comb.ShrUOp, size, (const(truth, size), read(address + (ZERO,) * (size - len(address)))))[0]


@lru_cache(maxsize=1 << 14)
def _truth_tables(values: tuple[int, ...], width: int) -> list[int]:
    return [sum((value >> place & 1) << row for row, value in enumerate(values)) for place in range(width)]


def _row(read: Reader, cell: Cell) -> Signal:
    """A chain's tables side by side. Those of one bit or none are wires, and neighbouring wires are read as a word."""
    parts: list[Signal] = []
    wires: Bits = ()
    for address, (width, values) in zip(cell.inputs[1:], cell.param, strict=True):
        if len(address) > 1:
            parts += [read(wires), *(_lut(read, address, truth) for truth in _truth_tables(values, width))]
            wires = ()
        else:
            levels = zip(constant_bits(values[0], width), constant_bits(values[-1], width), strict=True)
            wires += tuple(low if low == high else address[0] ^ low for low, high in levels)
    return cat([*parts, read(wires)])


def combinational(cell: Cell, read: Reader, name: str) -> Signal:
    if cell.kind is Kind.LUT:
        return _lut(read, cell.inputs[0], cell.param)
    if cell.kind is Kind.CHAIN:
        return read(cell.inputs[0]) - _row(read, cell)
    inputs = [read(bits) for bits in cell.inputs]
    match cell.kind:
        case Kind.ADD:
            a, b, carry = inputs
            if carry.constant == 0:
                return a + b
            # One more place, below the others, brings in the carry without a third operand.
            return (cat([carry, a]) + cat([const(1, 1), b]))[1:]
        case Kind.SUB:
            return inputs[0] - inputs[1]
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
