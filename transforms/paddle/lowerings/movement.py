"""Paddle's constants, and its ops that only move elements."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import SSAValue

from siloom.dialects.onnx import Graph, shape_of
from siloom.transforms.onnx import build
from siloom.transforms.onnx.build import cast, concat, indices, like, section
from siloom.transforms.onnx.rewriting import Replacement, known
from siloom.transforms.paddle.node import PaddleNode, paddle_handler

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _extents(p: PaddleNode, g: Graph, index: int) -> SSAValue:
    """An operand that lists integers, which the graph may compute, as one vector."""
    return concat(g, [build.reshape(g, cast(g, x, np.int64), [-1]) for x in p.tensors(index)], 0)


def _array(p: PaddleNode, numbers: Sequence[object]) -> NDArray[Any]:
    if not all(isinstance(number, int | float) for number in numbers):
        raise p.invalid("its values must be numbers")
    with np.errstate(all="ignore"):
        return np.array(numbers).astype(p.dtype())


@paddle_handler("full")
def full(p: PaddleNode, g: Graph) -> Replacement:
    return g.op("ConstantOfShape", indices(g, p.constants("shape")), value=_array(p, [p.number("value")]))


@paddle_handler("full_int_array")
def full_int_array(p: PaddleNode, g: Graph) -> Replacement:
    return g.const(_array(p, p.constants("value")))


@paddle_handler("assign_value")
def assign_value(p: PaddleNode, g: Graph) -> Replacement:
    return build.reshape(g, g.const(_array(p, p.attr("values", list))), p.constants("shape"))


@paddle_handler("full_like", "full_with_tensor")
def full_like(p: PaddleNode, g: Graph) -> Replacement:
    like_tensor = p.op.op_type == "full_like"
    value = build.reshape(g, cast(g, p.tensor(1 if like_tensor else 0), p.dtype()), ())
    return g.op("Expand", value, g.op("Shape", p.tensor()) if like_tensor else _extents(p, g, 1))


@paddle_handler("shape", "shape64")
def shape(p: PaddleNode, g: Graph) -> Replacement:
    return cast(g, g.op("Shape", p.tensor()), np.int32 if p.op.op_type == "shape" else np.int64)


@paddle_handler("reshape")
def reshape(p: PaddleNode, g: Graph) -> Replacement:
    return g.op("Reshape", p.tensor(), _extents(p, g, 1))


@paddle_handler("flatten", ignores=["start_axis", "stop_axis"])
def flatten(p: PaddleNode, g: Graph) -> Replacement:
    """A scalar becomes a vector, whatever the axes are."""
    x, extents = p.tensor(), p.shape()
    if not extents:
        return build.reshape(g, x, [1])
    first, last = p.axis(p.constant("start_axis")), p.axis(p.constant("stop_axis"))
    return g.op("Reshape", x, concat(g, [indices(g, [0] * first + [-1]), g.op("Shape", x, start=last + 1)], 0))


@paddle_handler("squeeze")
def squeeze(p: PaddleNode, g: Graph) -> Replacement:
    """Paddle passes over an axis that has more than one element."""
    extents = p.shape()
    listed = sorted({p.axis(axis) for axis in p.constants(1)}) or range(len(extents))
    axes = [axis for axis in listed if known(extents[axis], f"the extent of axis {axis}") == 1]
    return build.squeeze(g, p.tensor(), *axes) if axes else p.tensor()


@paddle_handler("unsqueeze")
def unsqueeze(p: PaddleNode, g: Graph) -> Replacement:
    """Each axis counts in the shape that those before it have made."""
    x = p.tensor()
    for rank, axis in enumerate(p.constants(1), len(p.shape()) + 1):
        x = build.unsqueeze(g, x, p.axis(axis, rank))
    return x


@paddle_handler("transpose")
def transpose(p: PaddleNode, g: Graph) -> Replacement:
    return g.op("Transpose", p.tensor(), perm=[p.axis(axis) for axis in p.constants("perm", len(p.shape()))])


@paddle_handler("concat")
def concat_(p: PaddleNode, g: Graph) -> Replacement:
    return g.op("Concat", *p.tensors(), axis=p.constant(1))


@paddle_handler("stack")
def stack(p: PaddleNode, g: Graph) -> Replacement:
    axis = p.constant("axis")
    return concat(g, [build.unsqueeze(g, x, axis) for x in p.tensors()], axis)


@paddle_handler("split", "split_with_num", ignores=["num"])
def split(p: PaddleNode, g: Graph) -> Replacement:
    axis, count = p.axis(p.constant(2 if p.op.op_type == "split" else 1)), len(p.op.results)
    extent = known(p.shape()[axis], f"the extent of axis {axis}")
    sizes = p.constants(1, count) if p.op.op_type == "split" else [extent // count] * count
    sizes = [extent - sum(sizes) - 1 if size == -1 else size for size in sizes]
    if min(sizes) < 0 or sum(sizes) != extent:
        raise p.invalid(f"parts of {sizes} do not make up an axis of {extent}")
    return [section(g, p.tensor(), axis, *bounds) for bounds in pairwise([0, *accumulate(sizes)])]


@paddle_handler("unbind", "unstack", ignores=["num"])
def unbind(p: PaddleNode, g: Graph) -> Replacement:
    axis = p.axis(p.constant("axis"))
    return [g.op("Gather", p.tensor(), np.int64(index), axis=axis) for index in range(len(p.op.results))]


@paddle_handler("slice", ignores=["infer_flags"])
def slice_(p: PaddleNode, g: Graph) -> Replacement:
    y = g.op("Slice", p.tensor(), _extents(p, g, 1), _extents(p, g, 2), indices(g, map(p.axis, p.constants("axes"))))
    dropped = p.constants("decrease_axis")
    return build.squeeze(g, y, *dropped) if dropped else y


@paddle_handler("strided_slice", ignores=["infer_flags"])
def strided_slice(p: PaddleNode, g: Graph) -> Replacement:
    axes = [p.axis(axis) for axis in p.constants("axes")]
    steps = p.constants(3, len(axes))
    y = g.op("Slice", p.tensor(), _extents(p, g, 1), _extents(p, g, 2), indices(g, axes), indices(g, steps))
    # Backwards from before the first element, ONNX's runtime takes that element, and Paddle none.
    declared = shape_of(p.op.results[0]) or ()
    return section(g, y, declared.index(0), 0, 0) if 0 in declared else y


@paddle_handler("flip")
def flip(p: PaddleNode, g: Graph) -> Replacement:
    x = p.tensor()
    for axis in p.constants("axis"):
        x = build.flip(g, x, p.axis(axis))
    return x


@paddle_handler("gather", "index_select")
def gather(p: PaddleNode, g: Graph) -> Replacement:
    chosen = build.reshape(g, p.tensor(1), [-1]) if len(p.shape(1)) > 1 else p.tensor(1)
    return g.op("Gather", p.tensor(), chosen, axis=p.axis(p.constant(2 if p.op.op_type == "gather" else "axis")))


@paddle_handler("expand")
def expand(p: PaddleNode, g: Graph) -> Replacement:
    """An extent of -1 keeps the operand's, as one of 1 does in ONNX."""
    return g.op("Expand", p.tensor(), g.op("Abs", _extents(p, g, 1)))


@paddle_handler("tile")
def tile(p: PaddleNode, g: Graph) -> Replacement:
    x, repeats = p.tensor(), _extents(p, g, 1)
    missing = known((shape_of(repeats) or (None,))[0], "the number of its repeats") - len(p.shape())
    if missing > 0:
        x = build.unsqueeze(g, x, *range(missing))
    return g.op("Tile", x, concat(g, [indices(g, [1] * -missing), repeats], 0))


@paddle_handler("pad")
def pad(p: PaddleNode, g: Graph) -> Replacement:
    x, amounts = p.tensor(), p.constants("paddings", 2 * len(p.shape()))
    fill = like(g, p.number(1 if p.has(1) else "pad_value"), x)
    return g.op("Pad", x, indices(g, amounts[::2] + amounts[1::2]), fill)


@paddle_handler("pad3d")
def pad3d(p: PaddleNode, g: Graph) -> Replacement:
    """Paddle lists both sides of the last spatial axis first."""
    x, amounts, mode = p.tensor(), p.constants(1, 6), _PAD_MODES[p.choice("mode", *_PAD_MODES)]
    first = 2 if p.choice("data_format", "NCDHW", "NDHWC") == "NCDHW" else 1
    sides = np.zeros((2, 5), np.int64)
    sides[:, first : first + 3] = amounts[4::-2], amounts[5::-2]
    return g.op("Pad", x, sides.ravel(), like(g, p.number("pad_value"), x), mode=mode)


@paddle_handler("pixel_shuffle", "pixel_unshuffle", "channel_shuffle")
def shuffle(p: PaddleNode, g: Graph) -> Replacement:
    """Each splits some axes, permutes the parts and merges them again."""
    last = p.choice("data_format", "NCHW", "NHWC") == "NHWC"
    extents = [known(extent, "its operand's shape") for extent in p.shape(rank=4)[1:]]
    c, h, w = np.roll(extents, last).tolist()
    factor = {"pixel_shuffle": "upscale_factor", "pixel_unshuffle": "downscale_factor"}.get(p.op.op_type, "groups")
    if (n := p.constant(factor)) < 1:
        raise p.invalid(f"attribute {factor!r} must be positive")
    parts, groups = {
        "pixel_shuffle": ((c // n**2, n, n, h, w), [(0,), (3, 1), (4, 2)]),
        "pixel_unshuffle": ((c, h // n, n, w // n, n), [(0, 2, 4), (1,), (3,)]),
        "channel_shuffle": ((n, c // n, h, w), [(1, 0), (2,), (3,)]),
    }[p.op.op_type]
    if math.prod(parts) != c * h * w:
        raise p.invalid(f"its operand cannot be split by {n}")
    x = build.channels_first(g, p.tensor(), 4) if last else p.tensor()
    order = [0, *(1 + axis for group in groups for axis in group)]
    y = build.transpose(g, build.reshape(g, x, [-1, *parts]), order)
    y = build.reshape(g, y, [-1, *(math.prod(parts[axis] for axis in group) for group in groups)])
    return build.channels_last(g, y, 4) if last else y
