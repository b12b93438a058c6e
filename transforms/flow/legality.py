"""The legality check of the flow level."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from siloom.dialects import flow
from siloom.support.errors import CompileError
from siloom.transforms.flow.structure import blocks_of


@dataclass(frozen=True)
class CheckFlow(ModulePass):
    """Fail unless every layer has become kernels, each stream has one consumer, and each buffer has its depth."""

    name = "flow-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        op.verify()
        for block in blocks_of(op):
            check_connected(list(block.ops))
            for each in block.ops:
                if isinstance(each, flow.ReorderOp) and each.depth is None:
                    raise CompileError(
                        "a reorder has no depth", node=each.node_name, remedy="Run flow-size-fifos first."
                    )
                if isinstance(each, flow.ScanOp):
                    states = each.yielded[: each.states.value.data]
                    if not all(isinstance(state.owner, flow.FifoOp) for state in states):
                        cause = "a state is fed back without a FIFO"
                        raise CompileError(cause, node=each.node_name, remedy="Run flow-size-fifos first.")


def check_connected(ops: list[Operation]) -> None:
    """What scheduling needs of a block's operations."""
    for op in ops:
        node = op.node_name if isinstance(op, flow.FlowOp) else None
        streams = all(isinstance(value.type, flow.StreamType) for value in op.operands)
        if not streams or not (isinstance(op, flow.FlowOp) or op is ops[-1]):
            raise CompileError(f"{op.name} does not work on streams", remedy="Run convert-qint-to-flow first.")
        if isinstance(op, flow.MapOp | flow.DotOp | flow.ReduceOp):
            raise CompileError(f"{op.name} is not a kernel yet", node=node, remedy="Run flow-generate-kernels first.")
        if any(value.has_more_than_one_use() for value in op.operands):
            raise CompileError("a stream has more than one consumer", node=node, remedy="Run flow-insert-forks first.")
