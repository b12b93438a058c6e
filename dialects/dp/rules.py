"""What makes a circuit well formed."""

from collections.abc import Sequence
from typing import Any

from xdsl.utils.exceptions import VerifyException

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind
from siloom.dialects.dp.circuit import Circuit


def _naturals(values: Any, bits: int | None = None) -> bool:
    return isinstance(values, tuple) and all(
        isinstance(value, int) and value >= 0 and (bits is None or value.bit_length() <= bits) for value in values
    )


def _is_table(values: Any, address_bits: int, width: int) -> bool:
    return _naturals(values, width) and 0 < len(values) <= 1 << address_bits


def _is_row(tables: Any, addresses: Sequence[int], width: int) -> bool:
    """Whether `tables` are `(width, values)` pairs that fill a chain, with a value for every address."""
    if not isinstance(tables, tuple) or len(tables) != len(addresses):
        return False
    for table, bits in zip(tables, addresses, strict=True):
        if not isinstance(table, tuple) or len(table) != 2 or not _naturals(table[:1]):
            return False
        if not _naturals(table[1], table[0]) or len(table[1]) != 1 << bits:
            return False
        width -= table[0]
    return width == 0


def _shape_rule(cell: Cell) -> tuple[bool, str]:
    """Whether the cell's operands, width and parameter agree, and the rule that they must follow."""
    widths, width, param = [len(bits) for bits in cell.inputs], cell.width, cell.param
    match cell.kind:
        case Kind.INPUT:
            return not widths and _naturals(param) and len(param) == 2, "names an operand and a lane"
        case Kind.LUT:
            holds = width == 1 and len(widths) == 1 and 0 < widths[0] <= 6 and _naturals((param,), 1 << widths[0])
            return holds, "makes one bit from a truth table of up to six"
        case Kind.ADD:
            return widths == [width, width, 1], "takes two words of its own width and a carry"
        case Kind.SUB:
            return widths == [width, width], "takes two words of its own width"
        case Kind.CHAIN:
            holds = widths[:1] == [width] and _is_row(param, widths[1:], width)
            return holds, "takes a word of its own width, and full tables that add up to that width"
        case Kind.LESS:
            return width == 1 and len(widths) == 2 and widths[0] == widths[1], "makes one bit of two equal widths"
        case Kind.MUX:
            return widths == [1, width, width], "takes a bit and two words of its own width"
        case Kind.MUL:
            return len(widths) == 3 and all(widths[:2]), "takes two factors and an addend"
        case Kind.LOOKUP | Kind.READ:
            return len(widths) == 1 and _is_table(param, widths[0], width), "takes an address into words of its width"
        case Kind.ADDRESS:
            holds = not widths and min(param[:2]) > 0 and width == (param.depth - 1).bit_length()
            return holds, "is as wide as its schedule's last address"
        case Kind.ROM:
            holds = not widths and min(param.schedule[:2]) > 0 and _naturals(param.columns, param.schedule.depth)
            return holds and len(param.columns) == width, "has a column as deep as its schedule for each bit"
        case Kind.TOTAL | Kind.PEAK:
            product = cell.kind is Kind.TOTAL and len(widths) == 2 and all(widths)
            return min(param) > 0 and (widths == [width] or product), "takes a term of its own width, at a rate"


def verify_circuit(circuit: Circuit) -> None:
    for index, cell in enumerate(circuit.cells):
        holds, rule = _shape_rule(cell)
        if not holds or cell.width < 1:
            raise VerifyException(f"c{index}: `{cell.kind}` {rule}")
        if any(max(bits, default=0) >= 2 * cell.net for bits in cell.inputs):
            raise VerifyException(f"c{index}: a cell reads only earlier cells")
    sums = [index for index, cell in enumerate(circuit.cells) if cell.kind in ACCUMULATORS]
    if sums:
        first = circuit.cells[sums[0]].net
        operands = (bit for index in sums for bits in circuit.cells[index].inputs for bit in bits)
        if sums[-1] - sums[0] >= len(sums) or max(operands) >= 2 * first:
            raise VerifyException("the accumulators stand together, and none reads another")
        if len({(circuit.cells[index].param, circuit.stage(index)) for index in sums}) > 1:
            raise VerifyException("the accumulators have one rate and one stage")
    if circuit.stages is not None:
        _verify_stages(circuit, circuit.stages)


def _verify_stages(circuit: Circuit, stages: Sequence[int]) -> None:
    ready = [0] + [circuit.ready(driver) for driver in circuit.drivers[1:]]
    for index, (cell, stage) in enumerate(zip(circuit.cells, stages, strict=True)):
        last = 0 if cell.kind is Kind.INPUT else circuit.latency - (cell.kind is Kind.READ)
        if not 0 <= stage <= last:
            raise VerifyException(f"c{index}: inputs are in stage 0, and every cell is done by the latency")
        if any(ready[bit >> 1] > stage for bits in cell.inputs for bit in bits):
            raise VerifyException(f"c{index}: a cell's operands must be ready by its stage")
