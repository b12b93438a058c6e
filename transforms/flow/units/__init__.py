"""The layers of a design, each of which has its own folding."""

from xdsl.ir import Block, Operation

from siloom.dialects import flow
from siloom.support.errors import CompileError
from siloom.transforms.flow.units.base import Folding, Plan, Unit
from siloom.transforms.flow.units.elementwise import ConcatUnit, MapUnit, ReorderUnit
from siloom.transforms.flow.units.sums import DotUnit, ReduceUnit

__all__ = ["Folding", "Plan", "Unit", "units_of"]


def units_of(block: Block) -> list[Unit]:
    """The units of a block and of the scans in it, each after those that feed it."""
    units: list[Unit] = []
    absorbed: set[Operation | None] = set()
    for op in reversed(list(block.ops)[:-1]):
        if isinstance(op, flow.ScanOp):
            units += reversed(units_of(op.body.block))
        elif op not in absorbed:
            units.append(_unit(op))
            absorbed.update(operand.reorder for operand in units[-1].operands)
    return units[::-1]


def _unit(op: Operation) -> Unit:
    match op:
        case flow.DotOp():
            return DotUnit(op)
        case flow.ReduceOp():
            return ReduceUnit(op)
        case flow.MapOp() if len(op.outputs) == 1:
            return MapUnit(op)
        case flow.ConcatOp() if flow.stream_of(op.result).lanes == 1:
            return ConcatUnit(op)
        case flow.ReorderOp() if flow.stream_of(op.result).lanes == flow.stream_of(op.input).lanes == 1:
            return ReorderUnit(op)
    raise CompileError(f"{op.name} cannot be folded", remedy="Fold what convert-qint-to-flow gives, and only once.")
