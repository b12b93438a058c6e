"""Fold batch normalisation into the weights before it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from siloom.dialects.onnx import Graph, OnnxOp, constant_value, set_tensor_name, tensor_name
from siloom.transforms.onnx.build import like
from siloom.transforms.onnx.rewriting import Replacement, Rules, apply_rules
from siloom.transforms.onnx.values import is_float, is_quantised, producer, rank_of

BATCH_NORM = Rules()


@BATCH_NORM.on("BatchNormalization")
def fold_batch_norm(op: OnnxOp, g: Graph) -> Replacement:
    """`gain * (W x + b - mean) + offset` is `(gain * W) x + b'`. Nothing else may read the values in between."""
    x, rank = op.operands[0], rank_of(op.operands[0])
    statistics = [array.astype(np.float64) for value in op.operands[1:] if (array := constant_value(value)) is not None]
    if len(statistics) != 4 or op.attr("training_mode") or rank is None or not is_float(x):
        return None
    scale, offset, mean, variance = statistics
    x, bias = _before_bias(x, rank)
    linear = producer(x, "Conv", "ConvTranspose", "MatMul")
    if linear is None or not x.has_one_use() or (weights := linear.constant(1)) is None:
        return None
    if linear.op_type == "MatMul" and (rank, weights.ndim) != (2, 2):
        return None
    if linear.input(2) is not None:
        if (own_bias := linear.constant(2)) is None:
            return None
        bias = bias + own_bias
    if not (variance + op.attr("epsilon") > 0).all():
        return None
    gain = scale / np.sqrt(variance + op.attr("epsilon"))
    new_weights = like(g, _scale_outputs(linear, weights, gain), x)
    set_tensor_name(new_weights, tensor_name(linear.operands[1]) if linear.operands[1].has_one_use() else None)
    new_bias, renamed = like(g, (bias - mean) * gain + offset, x), Graph(g.builder, origin=linear)
    if linear.op_type == "MatMul":
        return g.op("Add", renamed.op("MatMul", linear.input(0), new_weights), new_bias)
    return renamed.op(linear.op_type, linear.input(0), new_weights, new_bias, **linear.attrs)


def _before_bias(x: SSAValue, rank: int) -> tuple[SSAValue, NDArray[Any]]:
    """Look through the addition of one constant for each channel."""
    if (add := producer(x, "Add")) is not None and add.is_newest and x.has_one_use():
        for term, other in (add.operands, add.operands[::-1]):
            if (bias := constant_value(other)) is not None and rank_of(term) == rank:
                shape = (1,) * (rank - bias.ndim) + bias.shape
                if bias.size == shape[1]:
                    return term, bias.ravel().astype(np.float64)
    return x, np.zeros(1)


def _scale_outputs(linear: OnnxOp, weights: NDArray[Any], gain: NDArray[Any]) -> NDArray[Any]:
    if linear.op_type == "MatMul":
        return np.asarray(weights * gain)
    if linear.op_type == "Conv":
        return np.asarray(weights * gain.reshape(-1, *[1] * (weights.ndim - 1)))
    groups = linear.attr("group")
    grouped = weights.reshape(groups, weights.shape[0] // groups, weights.shape[1], -1)
    return np.asarray(grouped * gain.reshape(groups, 1, -1, 1)).reshape(weights.shape)


@dataclass(frozen=True)
class FoldBatchNorm(ModulePass):
    """Fold batch normalisation into a convolution or matrix product. A quantised graph is left alone."""

    name = "onnx-fold-batch-norm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not is_quantised(op):
            apply_rules(op, BATCH_NORM)
