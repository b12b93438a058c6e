"""Masks: very negative constants that hide elements from a softmax. No quantiser can span one and the logits too."""

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from siloom.dialects.onnx import Graph, OnnxOp, constant_value
from siloom.transforms.calibration import kinds
from siloom.transforms.calibration.kinds import is_float, kind_of
from siloom.transforms.calibration.sites import Use, uses_of

# Its exponential is zero even in float64, and it adds few bits to the logits.
MASK = -1024.0


def soften_masks(function: FuncOp) -> None:
    """Make finite the masks that data switches on, such as one for padding. Constant ones cost hardware nothing."""
    for op in function.body.block.ops:
        if not isinstance(op, OnnxOp) or kind_of(op) not in ("Mul", "Where"):
            continue
        if kind_of(op) == "Where" and op.constant(0) is not None:
            continue
        for slot, value in enumerate(op.operands):
            if is_float(value) and (known := op.constant(slot)) is not None and known.min() < MASK and _only_masks(op):
                op.operands[slot] = Graph(InsertPoint.before(op), op).const(np.maximum(known, MASK), known.dtype)


def _only_masks(op: Operation) -> bool:
    return all(
        kind_of(use.op) == "Softmax"
        or (kind_of(use.op) in kinds.MOVES | {"Add", "Cast", "Where"} and _only_masks(use.op))
        for use in uses_of(op.results[0])
    )


def above_masks(use: Use) -> Use:
    """The use of the logits before any constant mask."""
    op = use.value.owner
    if isinstance(op, OnnxOp) and kind_of(op) in ("Add", "Where"):
        constants = [constant_value(x) for x in op.operands]
        masks = any(c is not None and c.min() <= MASK for c in constants)
        if masks and len(slots := [slot for slot, c in enumerate(constants) if c is None]) == 1:
            return above_masks(Use(op, slots[0]))
    return use
