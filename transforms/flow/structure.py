"""The blocks that hold streams, and the marks that folding leaves on them for later passes."""

from collections.abc import Iterable, Iterator

from xdsl.dialects.builtin import DenseArrayBase, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from siloom.dialects import flow
from siloom.dialects.syntax import integers, listed

CYCLES = "flow.cycles"
"""On a function or a scan: the most beats that any stream of its body may take for one sample or step."""
INTAKES = "intakes"
"""On a folded operation: the lanes and row in which it wants each operand's source."""
_LAYERS = "layers"


def blocks_of(module: ModuleOp) -> list[Block]:
    """The body of each function, and of each scan in it."""
    functions = [block for op in module.ops if isinstance(op, FuncOp) for block in op.body.blocks]
    return functions + [op.body.block for block in functions for op in block.ops if isinstance(op, flow.ScanOp)]


def stream_ops(block: Block) -> Iterator[flow.FlowOp]:
    """The operations on streams, in order. Those of a scan's body come just before the scan."""
    for op in block.ops:
        if isinstance(op, flow.ScanOp):
            yield from stream_ops(op.body.block)
        if isinstance(op, flow.FlowOp):
            yield op


def layers_of(op: Operation | Block) -> tuple[int, ...]:
    """The numbers of the layers that an operation works for."""
    found = op.attributes.get(_LAYERS) if isinstance(op, Operation) else None
    return listed(found) if isinstance(found, DenseArrayBase) else ()


def set_layers(op: Operation, layers: Iterable[int]) -> None:
    if numbers := sorted(set(layers)):
        op.attributes[_LAYERS] = integers(numbers)
