"""Passes that make handshakes explicit, and keep them quick."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from siloom.dialects import flow
from siloom.dialects.syntax import integer
from siloom.support.device import DEFAULT_DEVICE, load_device
from siloom.transforms.flow.structure import blocks_of, layers_of, set_layers


def stand_for(op: Operation, other: Operation | Block) -> None:
    """Marks an operation as part of another's node and layer."""
    if isinstance(other, Operation) and "node" in other.attributes:
        op.attributes["node"] = other.attributes["node"]
    set_layers(op, layers_of(other)[:1])


def insert_fifo(use: Use, depth: int, latency: int = 1) -> flow.FifoOp:
    value = use.operation.operands[use.index]
    attributes = {"depth": integer(depth), "latency": integer(latency)}
    fifo = flow.FifoOp.create(operands=[value], result_types=[value.type], attributes=attributes)
    stand_for(fifo, use.operation if layers_of(use.operation) else value.owner)
    Rewriter.insert_op(fifo, InsertPoint.before(use.operation))
    use.operation.operands[use.index] = fifo.result
    return fifo


@dataclass(frozen=True)
class InsertForks(ModulePass):
    """Give each consumer of a stream its own copy, from a `flow.fork`."""

    name = "flow-insert-forks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for block in blocks_of(op):
            uses: dict[SSAValue, list[Use]] = {}
            for user in block.ops:
                for index, value in enumerate(user.operands):
                    uses.setdefault(value, []).append(Use(user, index))
            for value, shared in uses.items():
                if len(shared) > 1:
                    fork = flow.ForkOp.create(operands=[value], result_types=[value.type] * len(shared))
                    stand_for(fork, value.owner)
                    Rewriter.insert_op(fork, InsertPoint.before(shared[0].operation))
                    for use, copy in zip(shared, fork.outputs, strict=True):
                        use.operation.operands[use.index] = copy


@dataclass(frozen=True)
class CutReadyChains(ModulePass):
    """Insert a FIFO of two beats wherever `ready` would otherwise pass through more logic than the clock allows.

    It runs backwards through kernels, repacks and forks, and stops at reorders and FIFOs.
    """

    name = "flow-cut-ready-chains"

    device: str = DEFAULT_DEVICE
    clock_mhz: float | int = 100

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        device = load_device(self.device)
        # The last two levels go to the enables and counters that `ready` drives.
        allowed = max(int((1000 / self.clock_mhz - device.delays.register) / device.delays.lut) - 2, 2)
        for block in blocks_of(op):
            levels: dict[Operation, int] = {}
            for each in reversed([each for each in block.ops if each.operands and each.results]):
                own = 1 + (each.stages // device.lut_inputs if isinstance(each, flow.KernelOp) else 0)
                behind = 0
                for use in [use for result in each.results for use in result.uses]:
                    if own + levels.get(use.operation, 0) > allowed and use.operation in levels:
                        insert_fifo(use, depth=2)
                    else:
                        behind = max(behind, levels.get(use.operation, 0))
                if not isinstance(each, flow.ReorderOp | flow.FifoOp):
                    levels[each] = own + behind
