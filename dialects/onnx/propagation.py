"""Carry types forward through ops, subgraphs and whole functions."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, SSAValue

from siloom.dialects.onnx.inference import result_types
from siloom.dialects.onnx.ops import OnnxOp
from siloom.dialects.onnx.standard_rules import argument_types
from siloom.dialects.onnx.types import UNKNOWN, meet, shape_of
from siloom.support import limits
from siloom.support.errors import CompileError


def set_type(value: SSAValue, type_: Attribute) -> None:
    """Change a value's type in place, so that references to it stay good. Follow it with `infer_types`."""
    value._type = type_


def infer_types(function: FuncOp, *, keep: bool = False) -> None:
    """Infer every type in a function again from its arguments' types, and update its signature.

    What the old types said is dropped, since it may rest on other input shapes, unless `keep` is set. An op that has
    no rule keeps its types either way.
    """
    if not function.is_declaration:
        for block in function.body.blocks:
            _infer_block(block, keep)
        function.update_function_type()  # type: ignore[no-untyped-call]


def _infer_block(block: Block, keep: bool) -> None:
    for op in block.ops:
        if isinstance(op, OnnxOp):
            infer_op(op, keep=keep)
        else:
            for inner in (inner for region in op.regions for inner in region.blocks):
                _infer_block(inner, keep)


def infer_op(op: OnnxOp, *, keep: bool = False) -> None:
    """Infer the types of one op's results, and all within its subgraphs, from its operands."""
    try:
        op.check_form(check_results=False)
        _infer_subgraphs(op, keep)
        for result, type_ in zip(op.results, result_types(op), strict=True):
            _update(result, type_, keep)
    except ValueError as error:
        operands = ", ".join(str(value.type) for value in op.inputs if value is not None)
        raise CompileError(
            f"{op.op_type} of ({operands}) is not valid: {error}",
            node=op.node_name,
            remedy="Correct the node or the shapes of the model's inputs, or export the model again.",
        ) from None
    for result in op.results:
        limits.check_shape(shape_of(result) or (), "its result", node=op.node_name)


def _infer_subgraphs(op: OnnxOp, keep: bool) -> None:
    for region in op.subgraphs.values():
        for argument, type_ in zip(region.block.args, argument_types(op) or (), strict=False):
            # A Loop's operands say nothing about shapes after the first iteration, so its declared ones stand.
            _update(argument, type_, keep or op.op_type == "Loop")
        _infer_block(region.block, keep)


def _update(value: SSAValue, inferred: Attribute, keep: bool) -> None:
    both = meet(value.type, inferred) if keep or inferred == UNKNOWN else None
    set_type(value, inferred if both is None else both)
