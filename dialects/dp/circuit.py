"""A finished netlist, with the stage of each cell once it is pipelined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind
from siloom.dialects.dp.words import ONE, Bits

type Results = tuple[tuple[Bits, ...], ...]
"""For each result, the bits of each of its elements."""


@dataclass(frozen=True)
class Circuit:
    """Cells in topological order, whose nets are numbered from 1 without gaps.

    Registers are not cells. A net has one wherever it crosses from a stage to the next on the way to a reader, the
    inputs being in stage 0 and the results in stage `latency`. So no choice of stages can change what is computed.
    """

    cells: tuple[Cell, ...]
    results: Results
    stages: tuple[int, ...] | None = None
    latency: int = 0

    @cached_property
    def drivers(self) -> list[int]:
        """The index of the cell that drives each net. Ground has -1."""
        return [-1] + [index for index, cell in enumerate(self.cells) for _ in range(cell.width)]

    def result_bits(self) -> Iterator[int]:
        return (bit for result in self.results for bits in result for bit in bits)

    def stage(self, index: int) -> int:
        return self.stages[index] if self.stages else 0

    def ready(self, index: int) -> int:
        """The first stage that can read a cell. Memories and accumulators have a register of their own."""
        kind, stage = self.cells[index].kind, self.stage(index)
        return min(stage + 1, self.latency) if kind is Kind.READ or kind in ACCUMULATORS else stage

    @cached_property
    def last_reads(self) -> list[int]:
        """The last stage that reads each net, or -1."""
        last = [-1] * len(self.drivers)
        for index, cell in enumerate(self.cells):
            stage = self.stage(index)
            for bits in cell.inputs:
                for bit in bits:
                    last[bit >> 1] = max(last[bit >> 1], stage)
        for bit in self.result_bits():
            last[bit >> 1] = self.latency
        return last

    def registers(self) -> int:
        """How many pipeline registers the stages call for, beyond those of the cells themselves."""
        spans = zip(self.last_reads[1:], self.drivers[1:], strict=True)
        return sum(max(last - self.ready(driver), 0) for last, driver in spans)


def rewired(cells: Sequence[tuple[Cell, Bits]], results: Results) -> Circuit:
    """A circuit of `cells`, each given with the bits that its outputs stand in for. The nets are numbered afresh."""
    literals, net, made = {0: 0, ONE: ONE}, 1, []

    def moved(bits: Bits) -> Bits:
        return tuple([literals[bit] for bit in bits])

    for cell, old in cells:
        made.append(cell._replace(inputs=tuple(map(moved, cell.inputs)), net=net))
        for bit in old:
            literals[bit], literals[bit ^ 1] = 2 * net, 2 * net + 1
            net += 1
    return Circuit(tuple(made), tuple(tuple(map(moved, result)) for result in results))


def in_logic(circuit: Circuit) -> Circuit:
    """The same circuit with no lookup in block RAM, for when there is no stage to spare for one."""
    cells = (cell._replace(kind=Kind.LOOKUP) if cell.kind is Kind.READ else cell for cell in circuit.cells)
    return replace(circuit, cells=tuple(cells))
