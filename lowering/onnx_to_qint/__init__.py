"""From quantised ONNX to exact integers. docs/numerics.md explains the method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from siloom.dialects.onnx import input_names, main_function
from siloom.lowering.onnx_to_qint import handlers as handlers
from siloom.lowering.onnx_to_qint.convert import convert, survey
from siloom.lowering.onnx_to_qint.input_types import parse_input_type
from siloom.support.errors import CompileError
from siloom.support.inputs import assignments, by_input
from siloom.transforms.qint import ImplementSteps, passes

__all__ = ["ConvertOnnxToQint", "lower_to_qint", "parse_input_type", "unsupported"]


@dataclass(frozen=True)
class ConvertOnnxToQint(ModulePass):
    """Replaces a canonical onnx graph by an integer program that gives the same codes for every input.

    Each of `input_types` is `NAME=TYPE`, or just `TYPE` for every input. If `reloadable`, weights and thresholds
    become parameters, and widths hold for any values of their types.
    """

    name = "convert-onnx-to-qint"
    input_types: tuple[str, ...] = ()
    reloadable: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = main_function(op)
        types: dict[str, str] = by_input(assignments(self.input_types), input_names(function), "input-types")
        lowered = convert(function, types, self.reloadable)
        for old in reversed(list(op.ops)):
            op.body.block.erase_op(old)
        op.attributes.clear()
        op.body.block.add_op(lowered)


def lower_to_qint(
    module: ModuleOp,
    input_types: Mapping[str, str] | None = None,
    run_pass: Callable[[ModulePass, ModuleOp], object] | None = None,
    steps: ImplementSteps | None = None,
    reloadable: bool = False,
) -> ModuleOp:
    """Converts the module in place, and makes its program small.

    `input_types` are as --input-type takes them. `steps` says what rate and device to size requantisers for.
    """
    entries = tuple(f"{name}={text}" for name, text in (input_types or {}).items())
    for a_pass in (ConvertOnnxToQint(entries, reloadable), *passes(steps or ImplementSteps())):
        run_pass(a_pass, module) if run_pass else a_pass.apply(Context(), module)
    return module


def unsupported(module: ModuleOp, input_types: Mapping[str, str] | None = None) -> dict[Operation, CompileError]:
    """The operators that the fabric cannot run, in order, each with the reason. The module is left as it is."""
    return survey(main_function(module), input_types or {})
