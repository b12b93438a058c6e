"""What folding and kernel generation know about a layer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from xdsl.ir import Operation, SSAValue

from siloom.dialects import flow
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms.flow.converters import Operand
from siloom.transforms.flow.tiling import Tile, lanes_of, packings

Folding = tuple[int, ...]
"""The lanes and row of the result, and then whatever else a kind of unit unrolls."""


@dataclass(frozen=True)
class Plan:
    """A unit at one folding. `tiles` are the loops by which it reads each operand, in the order of its steps."""

    folding: Folding
    steps: int
    tiles: Sequence[Sequence[Tile]]
    multipliers: int = 0

    @property
    def packing(self) -> flow.Packing:
        return flow.Packing.of(*self.folding[:2])

    @property
    def lanes(self) -> int:
        """How many elements a step reads."""
        return sum(map(lanes_of, self.tiles))


class Unit:
    """An operation on streams of one lane, together with the reorders that feed only it."""

    kind: ClassVar[str]
    multiplications = 0
    """Useful ones, in a sample."""

    def __init__(self, op: flow.FlowOp, operands: Sequence[Operand]) -> None:
        self.op, self.operands = op, operands
        self.result = flow.stream_of(op.results[0])

    @property
    def work(self) -> int:
        """How many steps a sample takes if nothing is unrolled."""
        return max(self.result.size, *(flow.stream_of(operand.source).size for operand in self.operands))

    def foldings(self, budget: int, preferred: Iterable[flow.Packing]) -> Iterable[Folding]:
        """The foldings worth pricing, for `budget` steps. The neighbours' packings would save a repack.

        This serves units that take one step for each beat of their result.
        """
        fitting = [packing for packing in self._packings if packing.beats(self.result.size) <= budget]
        dense = [packing for packing in fitting if packing.dense]
        return [(packing.lanes, packing.row) for packing in (*fitting[:8], *dense[:8], *preferred)]

    def fastest(self) -> Iterable[Folding]:
        """Foldings to fall back on, the last of which takes one step."""
        return [(packing.lanes, packing.row) for packing in self._packings]

    @cached_property
    def _packings(self) -> list[flow.Packing]:
        """Those of the result, the narrowest first."""
        shapes = [self.result.shape, *([loop.extent for loop in x.nest.loops] for x in self.operands)]
        return sorted({packing for shape in shapes for packing in packings(shape)})

    def plan(self, folding: Folding) -> Plan | None:
        """None if the unit cannot be folded so."""
        raise NotImplementedError

    def area(self, plan: Plan, device: Device, use_dsp: bool) -> Resources:
        """Without the converters that feed it."""
        raise NotImplementedError

    def operand_stream(self, plan: Plan, index: int, steps: int, lanes: int) -> flow.Stream:
        """An operand as its converters give it."""
        limits = flow.stream_of(self.op.operands[index]).range
        return flow.stream_type([steps, lanes], limits, flow.Packing.of(lanes)).data

    def build(self, plan: Plan, inputs: Sequence[SSAValue]) -> Operation | None:
        """The folded operation, given streams that follow the plan's tiles. None if the first is the result."""
        raise NotImplementedError

    def describe(self, plan: Plan) -> str:
        return f"{plan.packing.lanes} lane{'s' * (plan.packing.lanes > 1)}"
