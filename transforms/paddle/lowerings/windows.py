"""Paddle's convolutions, pools and resizing, all of which are two-dimensional: it adds an axis for the others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.onnx import Graph
from siloom.support import limits
from siloom.support.integers import ceil_div
from siloom.transforms.onnx.build import channels_first, channels_last, concat, indices, section
from siloom.transforms.onnx.rewriting import Declined, Replacement, known
from siloom.transforms.onnx.windows import same_totals, split_padding
from siloom.transforms.paddle.node import PaddleNode, paddle_handler

_MOST_UNEVEN_WINDOWS = 1024

# Paddle writes every attribute, also those that another one makes idle.
_OVERRIDDEN_BY_SAME = ("paddings", "dilations")
_OF_PLAIN_POOLS = ("adaptive", "ceil_mode", "exclusive", "padding_algorithm", "paddings", "strides")
_OF_SOME_RESIZES = ("align_mode", "interp_method", "out_d", "out_h", "out_w", "scale")


@dataclass(frozen=True)
class _Image:
    """An op's first operand, with its channels first."""

    value: SSAValue
    shape: tuple[int | None, ...]

    @property
    def extents(self) -> list[int]:
        return [known(extent, "its operand's height or width") for extent in self.shape]


def _image_handler(
    *kinds: str, ignores: Sequence[str] = ()
) -> Callable[[Callable[[PaddleNode, Graph, _Image], SSAValue]], None]:
    """Register a handler that is written for NCHW alone."""

    def register(handler: Callable[[PaddleNode, Graph, _Image], SSAValue]) -> None:
        @paddle_handler(*kinds, ignores=ignores)
        def in_either_layout(p: PaddleNode, g: Graph) -> Replacement:
            shape = p.shape(rank=4)
            if p.op.attr("data_format") is None or p.choice("data_format", "NCHW", "NHWC", "AnyLayout") != "NHWC":
                return handler(p, g, _Image(p.tensor(), shape[2:]))
            return channels_last(g, handler(p, g, _Image(channels_first(g, p.tensor(), 4), shape[1:3])), 4)

    return register


def _sizes(p: PaddleNode, key: int | str) -> list[int]:
    sizes = p.constants(key, 2)
    if min(sizes) < 1:
        raise p.invalid(f"its sizes and steps must be positive, but are {sizes}")
    limits.check_shape(sizes, "its window", node=p.op.node_name)
    return sizes


def _algorithm(p: PaddleNode) -> str:
    return p.choice("padding_algorithm", "EXPLICIT", "SAME", "VALID") if p.op.attr("padding_algorithm") else "EXPLICIT"


def _pads(p: PaddleNode, x: _Image, kernel: list[int]) -> list[int]:
    """In ONNX's order. Paddle gives one amount for each axis, or both of one axis and then both of the other."""
    if _algorithm(p) == "SAME":
        return split_padding(same_totals(x.extents, kernel, _sizes(p, "strides")), extra_at_end=True)
    if _algorithm(p) == "VALID":
        return [0] * 4
    pads = p.constants("paddings")
    pads = pads * 2 if len(pads) == 2 else p.constants("paddings", 4)[::2] + pads[1::2]
    if not all(0 <= amount < 2**31 for amount in pads):
        raise p.invalid(f"it cannot pad by {pads}")
    return pads


def _kernel_size(p: PaddleNode) -> list[int]:
    return [known(size, "its kernel's size") for size in p.shape(1, rank=4)[2:]]


def _convolution_settings(p: PaddleNode) -> dict[str, Any]:
    # Paddle drops the dilations when it works out the padding itself.
    dilations = [1, 1] if _algorithm(p) == "SAME" else _sizes(p, "dilations")
    return {"strides": _sizes(p, "strides"), "dilations": dilations, "group": p.constant("groups")}


@_image_handler("conv2d", "depthwise_conv2d", ignores=_OVERRIDDEN_BY_SAME)
def conv(p: PaddleNode, g: Graph, x: _Image) -> SSAValue:
    kernel = _kernel_size(p)
    # ONNX's SAME needs no image size, but where windows leave gaps its runtime starts them elsewhere.
    alike = _algorithm(p) == "SAME" and (np.array(_sizes(p, "strides")) <= np.add(kernel, 1)).all()
    padding = {"auto_pad": "SAME_UPPER"} if alike else {"pads": _pads(p, x, kernel)}
    return g.op("Conv", x.value, p.tensor(1), **padding, **_convolution_settings(p))


@_image_handler("conv2d_transpose", "depthwise_conv2d_transpose", ignores=_OVERRIDDEN_BY_SAME)
def conv_transpose(p: PaddleNode, g: Graph, x: _Image) -> SSAValue:
    kernel, settings = _kernel_size(p), _convolution_settings(p)
    pads, extra = _pads(p, x, kernel), p.constants("output_padding") or [0, 0]
    if p.has(2) and p.constants(2):
        reached = (np.array(x.extents) - 1) * settings["strides"] + (np.array(kernel) - 1) * settings["dilations"] + 1
        extra = (np.array(_sizes(p, 2)) - reached + pads[:2] + pads[2:]).tolist()
    return g.op("ConvTranspose", x.value, p.tensor(1), pads=pads, output_padding=extra, **settings)


@_image_handler("pool2d", "max_pool2d_with_index", ignores=_OF_PLAIN_POOLS)
def pool(p: PaddleNode, g: Graph, x: _Image) -> SSAValue:
    kernel = _sizes(p, 1 if p.op.op_type == "pool2d" else "kernel_size")
    average = p.op.op_type == "pool2d" and p.choice("pooling_type", "max", "avg") == "avg"
    if p.flag("global_pooling") or (p.flag("adaptive") and kernel == [1, 1]):
        return g.op("GlobalAveragePool" if average else "GlobalMaxPool", x.value)
    if p.flag("adaptive"):
        return _adaptive_pool(g, x, kernel, average)
    value, pads = x.value, _pads(p, x, kernel)
    strides = _sizes(p, "strides")
    if any(n is not None and n + sum(pads[axis::2]) + strides[axis] <= kernel[axis] for axis, n in enumerate(x.shape)):
        raise Declined("its window is larger than the padded image by a whole step")
    if any(pad >= size for pad, size in zip(pads, kernel * 2, strict=True)):
        raise Declined("its padding is as large as its window, so that some windows hold nothing")
    settings = {"kernel_shape": kernel, "strides": strides, "ceil_mode": p.flag("ceil_mode", False)}
    if not average:
        return g.op("MaxPool", value, pads=pads, **settings)
    if p.flag("exclusive") or pads[:2] == pads[2:]:
        return g.op("AveragePool", value, pads=pads, count_include_pad=not p.flag("exclusive"), **settings)
    if settings["ceil_mode"]:
        raise Declined("it counts uneven padding and rounds its size up")
    # Paddle counts only as much padding after the image as there is before it.
    counted = np.minimum(pads[:2], pads[2:])
    value = g.op("Pad", value, indices(g, [0, 0, *pads[:2], 0, 0, *counted]))
    return g.op("AveragePool", value, pads=[0, 0, *(pads[2:] - counted)], **settings)


def _adaptive_pool(g: Graph, x: _Image, counts: list[int], average: bool) -> SSAValue:
    """A plain pool along an axis whose windows are alike and evenly spaced, and otherwise a reduction for each."""
    value, kernel, strides = x.value, [1, 1], [1, 1]
    for axis, (extent, count) in enumerate(zip(x.extents, counts, strict=True)):
        if extent >= count and extent % count == 0:
            kernel[axis] = strides[axis] = extent // count
            continue
        if count > _MOST_UNEVEN_WINDOWS:
            raise Declined(f"it has more than {_MOST_UNEVEN_WINDOWS} uneven windows along an axis")
        windows = [(i * extent // count, ceil_div((i + 1) * extent, count)) for i in range(count)]
        sizes, steps = {stop - start for start, stop in windows}, {b[0] - a[0] for a, b in pairwise(windows)}
        if len(sizes) == len(steps) == 1 and 0 not in steps:
            kernel[axis], strides[axis] = sizes.pop(), steps.pop()
        else:
            parts = (section(g, value, 2 + axis, *window) for window in windows)
            reduction = "ReduceMean" if average else "ReduceMax"
            value = concat(g, [g.op(reduction, part, indices(g, [2 + axis])) for part in parts], 2 + axis)
    if kernel == [1, 1]:
        return value
    return g.op("AveragePool" if average else "MaxPool", value, kernel_shape=kernel, strides=strides)


@_image_handler("nearest_interp", "bilinear_interp", ignores=_OF_SOME_RESIZES)
def resize(p: PaddleNode, g: Graph, x: _Image) -> SSAValue:
    nearest, corners = p.op.op_type == "nearest_interp", p.flag("align_corners")
    sizes, scales = _resize_target(p)
    centred = not nearest and p.constant("align_mode") == 0
    settings = {
        "mode": "nearest" if nearest else "linear",
        "nearest_mode": "floor" if nearest else None,
        "coordinate_transformation_mode": "align_corners" if corners else "half_pixel" if centred else "asymmetric",
    }
    # Growing by a power of two rounds nothing, and so needs no image size.
    if scales and not corners and all(scale >= 2 and math.log2(scale).is_integer() for scale in scales):
        return g.op("Resize", x.value, None, np.array([1, 1, *scales], np.float32), **settings)
    sizes = sizes or [int(np.float32(n) * np.float32(scale)) for n, scale in zip(x.extents, scales, strict=True)]
    if min(sizes) < 1:
        raise p.invalid(f"its result would be {sizes[0]} by {sizes[1]}")
    limits.check_shape(sizes, "its result", node=p.op.node_name)
    value = x.value
    if nearest:
        for axis, (extent, size) in enumerate(zip(x.extents, sizes, strict=True) if sizes != x.extents else ()):
            sources = _nearest_sources(extent, size, scales[axis] if scales else None, corners)
            value = value if sources == list(range(extent)) else g.op("Gather", value, sources, axis=2 + axis)
        return value
    value = _first_where_single(g, value, sizes)  # Paddle reads the first element, where ONNX reads the middle.
    if corners or not scales:
        shape = concat(g, [g.op("Shape", value, end=2), indices(g, sizes)], 0)
        return g.op("Resize", value, None, None, shape, **settings)
    if sizes == x.extents:
        return value
    # That element is doubled for a while, since ONNX's runtime only copies an image whose size does not change.
    factors = [2 if size == 1 else scale for size, scale in zip(sizes, scales, strict=True)]
    return _first_where_single(g, g.op("Resize", value, None, g.const([1, 1, *factors], "f4"), **settings), sizes)


def _first_where_single(g: Graph, image: SSAValue, sizes: list[int]) -> SSAValue:
    for axis, size in enumerate(sizes, 2):
        image = section(g, image, axis, 0, 1) if size == 1 else image
    return image


def _resize_target(p: PaddleNode) -> tuple[list[int], list[float]]:
    """Either the result's height and width, or the factors that give them."""
    if p.has(3):
        raise Declined("its scale is a tensor")
    if p.has(1) or p.has(2):
        return _sizes(p, 2 if p.has(2) else 1), []
    if not (scales := p.attr("scale", list)):
        return [p.constant("out_h"), p.constant("out_w")], []
    if len(scales) != 2 or not all(isinstance(scale, float) and 0 < scale < 2**31 for scale in scales):
        raise p.invalid("attribute 'scale' must be 2 positive numbers")
    return [], scales


def _nearest_sources(extent: int, size: int, scale: float | None, corners: bool) -> list[int]:
    """Paddle multiplies by a float32 step, where ONNX's runtime divides by its inverse and so picks other pixels."""
    step = (extent - 1) / max(size - 1, 1) if corners else 1 / scale if scale else extent / size
    positions = np.arange(size, dtype=np.float32) * np.float32(step)
    return list(np.minimum(positions.astype(np.float64) + corners / 2, extent - 1).astype(int).tolist())
