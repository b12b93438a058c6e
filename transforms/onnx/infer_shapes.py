"""Shape inference as a pass, for text that was written without it."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from siloom.dialects.onnx import infer_types


@dataclass(frozen=True)
class InferShapes(ModulePass):
    """Refine every type, subgraphs and function results included, with what the operands imply.

    No op changes, so a shape that the graph computes at run time stays unknown until `onnx-fold-constants`.
    """

    name = "onnx-infer-shapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in op.ops:
            if isinstance(function, FuncOp):
                infer_types(function, keep=True)
