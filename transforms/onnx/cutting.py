"""End the graph at chosen tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from siloom.dialects.onnx import OnnxOp, input_names, main_function, output_names, set_output_names, tensor_name
from siloom.support.errors import CompileError
from siloom.transforms.onnx.rewriting import apply_rules
from siloom.transforms.onnx.values import is_used


def cut_outputs(module: ModuleOp, names: Sequence[str]) -> None:
    """Make the named tensors the outputs, and drop the operators and inputs that they do not need. No names, no cut."""
    if not names:
        return
    function, names = main_function(module), list(dict.fromkeys(names))
    tensors, end = _tensors(function), function.body.block.last_op
    assert end is not None
    for name in names:
        if name not in tensors:
            raise CompileError(f"the graph has no tensor {name!r}", remedy=_suggestion(function, name, list(tensors)))
    end.operands = [tensors[name] for name in names]
    set_output_names(function, names)
    apply_rules(module)
    _drop_unused_inputs(function)


def _tensors(function: FuncOp) -> dict[str, SSAValue]:
    block = function.body.block
    assert block.last_op is not None
    named: dict[str, SSAValue] = {name: x for op in block.ops for x in op.results if (name := tensor_name(x))}
    named.update(zip(input_names(function), block.args, strict=True))
    named.update(zip(output_names(function), block.last_op.operands, strict=True))
    return named


def _suggestion(function: FuncOp, name: str, known: list[str]) -> str:
    for op in function.body.block.ops:
        if isinstance(op, OnnxOp) and op.node_name == name and (result := tensor_name(op.results[0])):
            return f"That is the name of a node. Its result is the tensor {result!r}."
    if close := get_close_matches(name, known):
        return f"Did you mean {' or '.join(map(repr, close))}?"
    return f"The last tensors are {', '.join(map(repr, known[-6:]))}."


def _drop_unused_inputs(function: FuncOp) -> None:
    block = function.body.block
    if function.arg_attrs is not None:
        kept = zip(function.arg_attrs, block.args, strict=True)
        function.arg_attrs = ArrayAttr(attributes for attributes, argument in kept if is_used(argument))
    for argument in reversed(block.args):
        if not is_used(argument):
            block.erase_arg(argument)
    function.update_function_type()  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class CutOutputs(ModulePass):
    """Make the tensors in `names` the graph's outputs, and drop all that they do not need."""

    name = "onnx-cut-outputs"

    names: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        cut_outputs(op, self.names)
