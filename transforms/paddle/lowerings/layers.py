"""Paddle's products, normalisations and reductions."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.onnx import Graph, dtype_of
from siloom.transforms.onnx.build import cast, channels_first, channels_last, indices, like, reshape, swap_last_axes
from siloom.transforms.onnx.rewriting import Declined, Replacement, known
from siloom.transforms.paddle.node import PaddleNode, paddle_handler

_REDUCTIONS = {
    name: f"Reduce{name.removeprefix('a').title()}" for name in ("mean", "sum", "max", "min", "amax", "amin")
}
_OF_TRAINING = ("momentum", "is_test", "trainable_statistics")
"""These do not matter to a batch norm that is told to use its stored statistics."""


@paddle_handler("matmul", "bmm")
def matmul(p: PaddleNode, g: Graph) -> Replacement:
    a, b = (
        swap_last_axes(g, p.tensor(index), len(p.shape(index))) if p.flag(flag, False) else p.tensor(index)
        for index, flag in enumerate(("transpose_x", "transpose_y"))
    )
    return g.op("MatMul", a, b)


@paddle_handler("embedding", ignores=["sparse"])
def embedding(p: PaddleNode, g: Graph) -> Replacement:
    table = p.tensor(1)
    if (blank := p.constant("padding_idx")) >= 0:
        rows = g.op("Range", np.int64(0), np.int64(known(p.shape(1, rank=2)[0], "its table's size")), np.int64(1))
        table = g.op("Where", reshape(g, g.op("Equal", rows, np.int64(blank)), (-1, 1)), like(g, 0, table), table)
    return g.op("Gather", table, p.tensor(0))


@paddle_handler("softmax", "log_softmax")
def softmax(p: PaddleNode, g: Graph) -> Replacement:
    return g.op("Softmax" if p.op.op_type == "softmax" else "LogSoftmax", p.tensor(), axis=p.axis(p.constant("axis")))


def _gain_and_bias(p: PaddleNode, g: Graph, first: int, shape: Sequence[int | None]) -> list[SSAValue]:
    """Two operands that may each be omitted, in the shape of the axes that they run along."""
    extents, x = indices(g, (known(extent, "its operand's shape") for extent in shape)), p.tensor()
    return [
        g.op("Reshape", p.tensor(index), extents) if p.has(index) else g.op("Expand", like(g, neutral, x), extents)
        for index, neutral in ((first, 1), (first + 1, 0))
    ]


@paddle_handler("batch_norm", "sync_batch_norm", "group_norm", "instance_norm", ignores=_OF_TRAINING)
def channel_norm(p: PaddleNode, g: Graph) -> Replacement:
    x, rank, epsilon = p.tensor(), len(p.shape()), p.number("epsilon")
    last = not p.attr("data_format", str, "NCHW").startswith("NC") and rank > 2
    channels = [p.shape()[p.axis(-1 if last else 1)]]
    x = channels_first(g, x, rank) if last else x
    if p.op.op_type == "instance_norm":
        if rank < 3:
            raise Declined("its operand has no axis after the channels to normalise over")
        y = g.op("InstanceNormalization", x, *_gain_and_bias(p, g, 1, channels), epsilon=epsilon)
    elif p.op.op_type == "group_norm":
        affine = _gain_and_bias(p, g, 1, channels)
        y = g.op("GroupNormalization", x, *affine, epsilon=epsilon, num_groups=p.constant("groups"))
    elif p.flag("use_global_stats") or (p.flag("is_test") and not p.flag("trainable_statistics")):
        y = g.op("BatchNormalization", x, *_gain_and_bias(p, g, 3, channels), p.tensor(1), p.tensor(2), epsilon=epsilon)
    else:
        raise Declined("it uses the statistics of each batch: call eval() on the layer before saving it")
    return channels_last(g, y, rank) if last else y


@paddle_handler("layer_norm")
def layer_norm(p: PaddleNode, g: Graph) -> Replacement:
    axis = p.axis(p.constant("begin_norm_axis"))
    affine = _gain_and_bias(p, g, 1, p.shape()[axis:])
    return g.op("LayerNormalization", p.tensor(), *affine, axis=axis, epsilon=p.number("epsilon"))


@paddle_handler(*_REDUCTIONS, ignores=["dtype"])
def reduction(p: PaddleNode, g: Graph) -> Replacement:
    """A sum may have a wider type than its terms, which its result shows."""
    axes = p.constants(1 if p.has(1) else "axis") or range(len(p.shape()))
    x = cast(g, p.tensor(), dtype_of(p.op.results[0]))
    return g.op(_REDUCTIONS[p.op.op_type], x, indices(g, map(p.axis, axes)), keepdims=p.flag("keepdim"))


@paddle_handler("argmax", "argmin")
def position_of_extreme(p: PaddleNode, g: Graph) -> Replacement:
    op_type, keep = "ArgMax" if p.op.op_type == "argmax" else "ArgMin", p.flag("keepdims")
    if p.flag("flatten"):
        y = reshape(g, g.op(op_type, reshape(g, p.tensor(), [-1])), [1] * len(p.shape()) * keep)
    else:
        y = g.op(op_type, p.tensor(), axis=p.axis(p.constant(1)), keepdims=keep)
    return cast(g, y, p.dtype())


@paddle_handler("topk", ignores=["sorted"])
def top_k(p: PaddleNode, g: Graph) -> Replacement:
    count, axis = indices(g, [p.constant(1)]), p.axis(p.constant("axis"))
    return g.node("TopK", p.tensor(), count, axis=axis, largest=p.flag("largest"), outputs=2).results
