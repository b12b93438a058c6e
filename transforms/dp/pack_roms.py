"""Fit a kernel's constants to the device's memories."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.dp.cells import Cell, Kind, Rom, Schedule
from siloom.dialects.dp.circuit import Circuit, rewired
from siloom.dialects.dp.ops import circuits
from siloom.dialects.dp.words import Bit, Bits
from siloom.support.device import DEFAULT_DEVICE, Device, load_device
from siloom.transforms.cost import block_columns


def _memory(schedule: Schedule, block: bool, columns: list[tuple[int, Bit, str]]) -> tuple[Cell, Bits]:
    contents, bits, names = zip(*columns, strict=True)
    return Cell(Kind.ROM, (), len(bits), Rom(schedule, int(block), contents), 0, names[0]), bits


def pack_roms(circuit: Circuit, device: Device) -> Circuit:
    by_schedule: dict[Schedule, list[tuple[int, Bit, str]]] = defaultdict(list)
    for cell in circuit.cells:
        if cell.kind is Kind.ROM:
            pairs = zip(cell.param.columns, cell.outputs, strict=True)
            by_schedule[cell.param.schedule] += [(column, bit, cell.name) for column, bit in pairs]
    memories = []
    for schedule, columns in by_schedule.items():
        count = block_columns(schedule.depth, len(columns), device)
        if count:
            memories.append(_memory(schedule, True, columns[:count]))
        memories += [_memory(schedule, False, [column]) for column in columns[count:]]
    others = [(cell, cell.outputs) for cell in circuit.cells if cell.kind is not Kind.ROM]
    return rewired(memories + others, circuit.results)


@dataclass(frozen=True)
class PackRoms(ModulePass):
    """Gather all the bits that share a sequence of addresses, whatever words they belong to, into one block RAM.

    Bits too shallow or too few to be worth a block stay in logic, a cell each, so that each can be read in the stage
    that needs it. A circuit that already has stages is left alone.
    """

    name = "dp-pack-roms"

    device: str = DEFAULT_DEVICE

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for holder in circuits(op):
            if holder.circuit.stages is None:
                holder.update(pack_roms(holder.circuit, load_device(self.device)))
