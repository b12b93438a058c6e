"""Fuse a threshold with its sum: where only the sign of a sum is read, its last adder need not add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.dp.cells import Cell, Kind
from siloom.dialects.dp.circuit import Circuit, rewired
from siloom.dialects.dp.ops import circuits
from siloom.dialects.dp.words import ONE, ZERO, Bit, Bits
from siloom.support.device import DEFAULT_DEVICE, load_device

MAX_LUTS = 2
"""More LUTs in series than this would be slower than the chain."""


class _Segment(NamedTuple):
    """Some positions of a chain, which compute `raw ± values[address]`."""

    raw: Bits
    address: Bits
    values: Sequence[int]


def _segments(cell: Cell) -> Iterator[_Segment]:
    if cell.kind is not Kind.CHAIN:
        yield from (_Segment((a,), (b,), (0, 1)) for a, b in zip(*cell.inputs[:2], strict=True))
        return
    place = 0
    for address, (width, values) in zip(cell.inputs[1:], cell.param, strict=True):
        yield _Segment(cell.inputs[0][place : place + width], address, values)
        place += width


def _upright(segments: Sequence[_Segment], carry: Bit) -> list[Bit]:
    bits = {carry, *(bit for segment in segments for bit in segment.raw + segment.address)}
    return sorted({bit & ~1 for bit in bits} - {ZERO})


def _truth(segments: Sequence[_Segment], carry: Bit, sign: int, top: bool) -> int:
    """Of the segments' top bit, or else of their carry, which is a borrow if `sign` is -1."""
    inputs, truth = _upright(segments, carry), 0
    for case in range(1 << len(inputs)):
        levels = {ZERO: 0, ONE: 1} | {b ^ odd: case >> n & 1 ^ odd for n, b in enumerate(inputs) for odd in (0, 1)}
        total, place = sign * levels[carry], 0
        for raw, address, values in segments:
            word, row = (sum(levels[bit] << n for n, bit in enumerate(bits)) for bits in (raw, address))
            total, place = total + (word + sign * values[row] << place), place + len(raw)
        truth |= (total >> place - top & 1) << case
    return truth


def _top_bit(cell: Cell, lut_inputs: int, spare: Iterator[Bit]) -> list[tuple[Cell, Bits]] | None:
    """LUTs in series that give the chain's top bit, each with the bit that it drives. None if it takes too many."""
    sign, carry = (1, cell.inputs[2][0]) if cell.kind is Kind.ADD else (-1, ZERO)
    pending, luts = list(_segments(cell)), list[tuple[Cell, Bits]]()
    while pending:
        group: list[_Segment] = []
        while pending and len(_upright([*group, pending[0]], carry)) <= lut_inputs:
            group.append(pending.pop(0))
        if len(luts) == MAX_LUTS or not (group and (inputs := _upright(group, carry))):
            return None
        truth, carry = _truth(group, carry, sign, top=not pending), next(spare) if pending else cell.outputs[-1]
        luts.append((cell._replace(kind=Kind.LUT, inputs=(tuple(inputs),), width=1, param=truth), (carry,)))
    return luts


def fuse_signs(circuit: Circuit, lut_inputs: int) -> Circuit:
    read, spare = circuit.last_reads, count(2 * len(circuit.drivers), 2)
    cells: list[tuple[Cell, Bits]] = []
    for cell in circuit.cells:
        is_chain = cell.kind in (Kind.ADD, Kind.SUB, Kind.CHAIN)
        only_top = is_chain and max(read[cell.net : cell.net + cell.width - 1], default=-1) < 0
        cells += (only_top and _top_bit(cell, lut_inputs, spare)) or [(cell, cell.outputs)]
    changed = any(new is not old for (new, _), old in zip(cells, circuit.cells, strict=False))
    return rewired(cells, circuit.results) if changed else circuit


@dataclass(frozen=True)
class FuseSigns(ModulePass):
    """Replace a short carry chain, of which only the top bit is read, by one or two LUTs that give just that bit.

    A binary neuron then ends in a comparison rather than a sum. A circuit that already has stages is left alone.
    """

    name = "dp-fuse-signs"

    device: str = DEFAULT_DEVICE

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lut_inputs = load_device(self.device).lut_inputs
        for holder in circuits(op):
            if holder.circuit.stages is None:
                holder.update(fuse_signs(holder.circuit, lut_inputs))
