"""scikit-learn's classifiers end in ZipMap, which only pairs each score with its class's label."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from siloom.dialects.onnx import OnnxOp, main_function, output_names, set_output_names


def _final_zipmaps(module: ModuleOp) -> dict[str, OnnxOp]:
    function = main_function(module)
    terminator = function.body.block.last_op
    assert terminator is not None
    return {
        name: value.owner
        for name, value in zip(output_names(function), terminator.operands, strict=True)
        if isinstance(value.owner, OnnxOp) and value.owner.op_type == "ZipMap" and value.has_one_use()
    }


def class_labels(module: ModuleOp) -> dict[str, list[int | str]]:
    """For each output that is a ZipMap, the label of each column."""
    labels: dict[str, list[int | str]] = {}
    for name, op in _final_zipmaps(module).items():
        numbers = op.attr("classlabels_int64s")
        labels[name] = [*map(str, op.attr("classlabels_strings", ()))] if numbers is None else [*map(int, numbers)]
    return labels


@dataclass(frozen=True)
class StripZipMap(ModulePass):
    """Return the array of scores in place of the maps, under the same name."""

    name = "place-strip-zipmap"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if zipmaps := _final_zipmaps(op):
            function = main_function(op)
            set_output_names(function, output_names(function))
            for zipmap in zipmaps.values():
                Rewriter.replace_op(zipmap, [], [zipmap.operands[0]])
            function.update_function_type()  # type: ignore[no-untyped-call]
