"""Handlers for the `ai.onnx.ml` operators that scikit-learn's pipelines put around a network."""

import numpy as np

from siloom.dialects.onnx import Graph, OnnxOp, dtype_of
from siloom.transforms.onnx.build import cast, like, reshape
from siloom.transforms.onnx.handlers import HANDLERS
from siloom.transforms.onnx.rewriting import Replacement, known
from siloom.transforms.onnx.values import rank_of

ML = "ai.onnx.ml"


@HANDLERS.register("Scaler", domain=ML)
def scaler(op: OnnxOp, g: Graph) -> Replacement:
    """`(x - offset) * scale`, along the last axis."""
    y = cast(g, op.operands[0], np.float32)
    for op_type, name in (("Sub", "offset"), ("Mul", "scale")):
        if values := op.attr(name):
            y = g.op(op_type, y, like(g, values if len(values) > 1 else values[0], y))
    return y


@HANDLERS.register("Binarizer", domain=ML)
def binarizer(op: OnnxOp, g: Graph) -> Replacement:
    x = op.operands[0]
    above = g.op("Greater", cast(g, x, np.float64) if dtype_of(x).kind == "i" else x, op.attr("threshold"))
    return cast(g, above, dtype_of(x))


@HANDLERS.register("ArrayFeatureExtractor", domain=ML)
def array_feature_extractor(op: OnnxOp, g: Graph) -> Replacement:
    """A Gather along the last axis, by which a classifier looks up its labels. A vector counts as one row."""
    x, chosen = op.operands
    rank = known(rank_of(x), "its operand's rank")
    y = g.op("Gather", x, reshape(g, chosen, [-1]), axis=rank - 1)
    return reshape(g, y, [1, -1]) if rank == 1 else y
