"""Operators that combine many elements: products, windows and reductions."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from siloom.support.arrays import Array
from siloom.support.integers import ceil_div
from siloom.tools.prove.algebra.spans import Undecided
from siloom.tools.prove.algebra.tensors import exact, terms
from siloom.tools.prove.source.node import Kind, Node, Value, means
from siloom.tools.prove.source.pointwise import along_channels


def _product(node: Node, a: Array, b: Array) -> Array:
    """As NumPy's matmul."""
    if b.ndim == 1:
        return _product(node, a, b[:, np.newaxis])[..., 0]
    if b.ndim == 2:
        return node.tensors.product(a, b)
    if a.ndim == 1:
        return _product(node, a[np.newaxis], b)[..., 0, :]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
    return np.stack([node.tensors.product(a[at], b[at]) for at in np.ndindex(batch)]).reshape(*a.shape[:-1], -1)


@means("MatMul", Kind.COMBINES)
def matmul(node: Node) -> Value:
    return node.result(_product(node, node[0].array, node[1].array))


@means("Gemm", Kind.COMBINES)
def gemm(node: Node) -> Value:
    a, b = (
        node[i].array.T if node.attribute(name, 0) else node[i].array for i, name in enumerate(("transA", "transB"))
    )
    alpha, beta = (Fraction(node.attribute(name, 1)) for name in ("alpha", "beta"))
    addend = node[2].array if node.optional(2) else np.zeros((), np.int64)
    return node.map(lambda y, c: y * alpha + c * beta, node.tensors.product(a, b), addend)


class _Windows(NamedTuple):
    """Arrays `[*positions, taps]`."""

    places: Array
    """In the flattened picture, or -1 outside it."""
    padded: Array
    """Whether a tap lies in the picture or its padding, which the last window of `ceil_mode` may overhang."""


def _combined(sizes: Sequence[int], axes: Sequence[tuple[Array, Array]]) -> _Windows:
    """From each axis's own `[positions, taps]`: the index that is read, and whether that is within the padding."""
    rank, flat, inside, padded = len(sizes), np.zeros((), np.int64), np.ones((), bool), np.ones((), bool)
    for axis, (size, pair) in enumerate(zip(sizes, axes, strict=True)):
        others = [each for each in range(2 * rank) if each % rank != axis]
        index, within = (np.expand_dims(each, tuple(others)) for each in pair)
        flat, inside, padded = flat * size + index, inside & (index >= 0) & (index < size), padded & within
    return _Windows(*(x.reshape(*x.shape[:rank], -1) for x in (np.where(inside, flat, -1), padded)))


def _geometry(node: Node, rank: int) -> tuple[list[int], list[int], list[int], str]:
    strides, dilations = (node.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    return strides, dilations, node.attribute("pads") or [0] * 2 * rank, node.attribute("auto_pad", "NOTSET")


def _windows(node: Node, kernel: Sequence[int]) -> _Windows:
    sizes, rank, axes = node[0].array.shape[2:], len(kernel), []
    strides, dilations, pads, automatic = _geometry(node, rank)
    for axis, (size, taps, stride, dilation) in enumerate(zip(sizes, kernel, strides, dilations, strict=True)):
        reach, (before, after) = (taps - 1) * dilation + 1, pads[axis::rank]
        if automatic.startswith("SAME"):
            total = (ceil_div(size, stride) - 1) * stride + reach - size
            # onnxruntime splits a negative total too, and leaves out less at a convolution's start than at a pool's.
            lean = (automatic == "SAME_LOWER") + (total < 0 and "Pool" not in node.op.op_type)
            before = (total + lean) // 2 if total >= 0 else min(0, ceil_div(total + lean, 2))
            after = total - before
        elif automatic == "VALID":
            before = after = 0
        spare = size + before + after - reach
        starts = np.arange(spare // stride + 1) * stride - before
        if node.attribute("ceil_mode", 0):
            starts = np.arange(ceil_div(spare, stride) + 1) * stride - before
            starts = starts[starts < size]
        index = np.add.outer(starts, np.arange(taps) * dilation)
        axes.append((index, index < size + after))
    return _combined(sizes, axes)


def _taken(x: Array, places: Array) -> Array:
    """`[batch, channels, *positions, taps]`, with zero outside the picture."""
    flat = terms(x).reshape(*x.shape[:2], -1)
    return np.concatenate([flat, terms(np.zeros((*x.shape[:2], 1), np.int64))], 2)[:, :, places]


def _convolved(node: Node, places: Array, filters: Array) -> Value:
    """`filters` are `[groups, channels and taps, results]`."""
    windows = np.moveaxis(_taken(node[0].array, places), 1, -2)
    rows = windows.reshape(*windows.shape[:-2], len(filters), -1)
    sums = [node.tensors.product(rows[..., group, :], matrix) for group, matrix in enumerate(filters)]
    y = np.moveaxis(np.concatenate(sums, -1), -1, 1)
    return node.map(lambda y, bias: y + bias, y, along_channels(node.numbers(2, 0), y))


@means("Conv", Kind.COMBINES)
def conv(node: Node) -> Value:
    weights, groups = node.numbers(1), node.attribute("group", 1)
    filters = weights.reshape(groups, len(weights) // groups, -1).swapaxes(1, 2)
    return _convolved(node, _windows(node, weights.shape[2:]).places, filters)


@means("ConvTranspose", Kind.COMBINES)
def conv_transpose(node: Node) -> Value:
    weights, groups, sizes = node.numbers(1), node.attribute("group", 1), node[0].array.shape[2:]
    strides, dilations, pads, automatic = _geometry(node, rank := len(sizes))
    if automatic != "NOTSET" or node.attribute("output_shape"):
        raise Undecided("a ConvTranspose that works out its own padding is not handled")
    axes = []
    for axis, extra in enumerate(node.attribute("output_padding") or [0] * rank):
        taps, (before, after) = np.arange(weights.shape[2 + axis]) * dilations[axis], pads[axis::rank]
        full = (sizes[axis] - 1) * strides[axis] + taps[-1] + 1 + extra
        index, between = np.divmod(np.subtract.outer(np.arange(before, full - after), taps), strides[axis])
        axes.append((np.where(between, -1, index), between == 0))
    filters = weights.reshape(groups, len(weights) // groups, weights.shape[1], -1).swapaxes(2, 3)
    return _convolved(node, _combined(sizes, axes).places, filters.reshape(groups, -1, weights.shape[1]))


@means("MaxPool", Kind.COMBINES)
def max_pool(node: Node) -> Value:
    """Padding never wins, so a tap in it reads another of its window's elements."""
    places = _windows(node, node.attribute("kernel_shape")).places
    if (places.max(-1) < 0).any():
        raise Undecided("a window lies wholly in the padding")
    inside = np.where(places < 0, places.max(-1, keepdims=True), places)
    return node.result(node.tensors.greatest(_taken(node[0].array, inside)))


@means("AveragePool", Kind.COMBINES)
def average_pool(node: Node) -> Value:
    """`whole_kernel` is no attribute of ONNX's: QLinearAveragePool counts even the taps that overhang the padding."""
    places, padded = _windows(node, node.attribute("kernel_shape"))
    counted = padded | bool(node.attribute("whole_kernel")) if node.attribute("count_include_pad", 0) else places >= 0
    return node.map(lambda y, n: y / n.value, node.tensors.total(_taken(node[0].array, places)), counted.sum(-1))


@means("GlobalAveragePool GlobalMaxPool ReduceMax ReduceMean ReduceMin ReduceSum", Kind.COMBINES)
def reduce(node: Node) -> Value:
    x, name, tensors = node[0].array, node.op.op_type, node.tensors
    given = exact(node[1].array).ravel().tolist() if node.optional(1) else node.attribute("axes", [])
    if name.startswith("Global"):
        given = range(2, x.ndim)
    elif not given and not node.attribute("noop_with_empty_axes", 0):
        given = range(x.ndim)
    axes = sorted({axis % x.ndim for axis in given})
    shape = [
        1 if i in axes else size for i, size in enumerate(x.shape) if i not in axes or node.attribute("keepdims", 1)
    ]
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(prod(shape), -1)
    if name.endswith("Sum"):
        y = tensors.total(rows)
    elif "Max" in name:
        y = tensors.greatest(rows)
    elif "Min" in name:
        y = tensors.pointwise(lambda y: -y, tensors.greatest(tensors.pointwise(lambda x: -x, rows)))
    elif node[0].is_integer:
        raise Undecided("the mean of integers is not handled")
    else:
        y = tensors.pointwise(lambda y: y / rows.shape[1], tensors.total(rows))
    return node.result(y.reshape(shape))
