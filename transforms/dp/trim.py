"""Drop the bits that no result depends on."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind
from siloom.dialects.dp.circuit import Circuit, rewired
from siloom.dialects.dp.ops import circuits
from siloom.dialects.dp.words import Bits


def _shortened_chain(cell: Cell, width: int) -> Cell:
    addresses, tables, room = [], [], width
    for address, (span, values) in zip(cell.inputs[1:], cell.param, strict=True):
        if room > 0:
            addresses.append(address)
            tables.append((span, values) if span <= room else (room, tuple(value % (1 << room) for value in values)))
        room -= span
    return cell._replace(inputs=(cell.inputs[0][:width], *addresses), width=width, param=tuple(tables))


def _shortened(cell: Cell, width: int) -> Cell:
    """The low bits of a sum or a product depend only on the low bits of its operands."""
    if cell.kind is Kind.CHAIN:
        return _shortened_chain(cell, width)
    return cell._replace(inputs=tuple(bits[:width] for bits in cell.inputs), width=width)


def _picked(cell: Cell, places: list[int]) -> Cell:
    """Some bits of a cell whose bits are independent."""
    if cell.kind is Kind.MUX:
        choices = (tuple(bits[place] for place in places) for bits in cell.inputs[1:])
        return cell._replace(inputs=(cell.inputs[0], *choices), width=len(places))
    if cell.kind is Kind.ROM:
        columns = tuple(cell.param.columns[place] for place in places)
        return cell._replace(width=len(places), param=cell.param._replace(columns=columns))
    values = tuple(sum((value >> old & 1) << new for new, old in enumerate(places)) for value in cell.param)
    return cell._replace(width=len(places), param=values)


def _needed_part(cell: Cell, places: list[int]) -> tuple[Cell, Bits]:
    """The least cell that still gives the bits at `places`, and which of the old cell's bits it gives."""
    if len(places) == cell.width or cell.kind in (Kind.PEAK, Kind.ADDRESS):
        return cell, cell.outputs
    if cell.kind in (Kind.MUX, Kind.ROM, Kind.LOOKUP, Kind.READ):
        return _picked(cell, places), tuple(2 * (cell.net + place) for place in places)
    return _shortened(cell, places[-1] + 1), cell.outputs[: places[-1] + 1]


def trim(circuit: Circuit) -> Circuit:
    live = {bit >> 1 for bit in circuit.result_bits()}
    sums = [cell for cell in circuit.cells if cell.kind in ACCUMULATORS]
    kept: list[tuple[Cell, Bits]] = []
    for cell in reversed(circuit.cells):
        places = [place for place in range(cell.width) if cell.net + place in live]
        if sums and cell is sums[0] and not places and not (kept and kept[-1][0].kind in ACCUMULATORS):
            places = [0]  # The kernel's rate hangs on there being an accumulator.
        if places:
            kept.append(_needed_part(cell, places))
            live.update(bit >> 1 for bits in kept[-1][0].inputs for bit in bits)
    return rewired(kept[::-1], circuit.results)


@dataclass(frozen=True)
class Trim(ModulePass):
    """Remove unread cells, the unread top of each adder and multiplier, and unread columns of tables and ROMs.

    A circuit that already has stages is left alone.
    """

    name = "dp-trim"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for holder in circuits(op):
            if holder.circuit.stages is None:
                holder.update(trim(holder.circuit))
