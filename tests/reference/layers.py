"""Operators that combine many elements: products, windows, reductions and normalisations."""

import itertools
import math

import numpy as np
from quicktions import Fraction

from .numbers import OPERATORS, along, each, operator, rational, single, sqrt

EPSILON = single(1e-5)


@operator
def BatchNormalization(x, gain, bias, mean, variance, *, epsilon=EPSILON, momentum=None, training_mode=0):
    gain = gain / each(sqrt)(variance + Fraction(epsilon))
    return (x - along(mean, 1, x)) * along(gain, 1, x) + along(bias, 1, x)


@operator
def Gemm(a, b, c=0, *, alpha=1, beta=1, transA=0, transB=0):
    return (a.T if transA else a) @ (b.T if transB else b) * Fraction(alpha) + c * Fraction(beta)


@operator
def MatMulInteger(a, b, a_zero=0, b_zero=0):
    return (a - (a_zero[:, None] if np.ndim(a_zero) == 1 else a_zero)) @ (b - b_zero)


def windows(sizes, kernel_shape, strides=None, dilations=None, pads=None, auto_pad="NOTSET", ceil_mode=0, conv=False):
    """The output's sizes, and for each position in it the taps: (kernel index, input index or None in the padding)."""
    axes, rank = [], len(sizes)
    for axis, (size, kernel) in enumerate(zip(sizes, kernel_shape, strict=True)):
        stride, dilation = strides[axis] if strides else 1, dilations[axis] if dilations else 1
        before, after = (pads[axis], pads[axis + rank]) if pads else (0, 0)
        reach = (kernel - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            total = (math.ceil(size / stride) - 1) * stride + reach - size
            before = math.trunc((total + (auto_pad == "SAME_LOWER") + (conv and total < 0)) / 2)  # as onnxruntime does
            after = total - before
        count = (math.ceil if ceil_mode else math.floor)((size + before + after - reach) / stride) + 1
        starts = [at for at in range(-before, count * stride - before, stride) if at < size or not ceil_mode]
        taps = [[(k, at + k * dilation) for k in range(kernel)] for at in starts]
        axes.append([[(k, i if 0 <= i < size else None) for k, i in row if i < size + after] for row in taps])
    taps = [[tuple(zip(*tap, strict=True)) for tap in itertools.product(*rows)] for rows in itertools.product(*axes)]
    return [len(axis) for axis in axes], [[(k, None if None in i else i) for k, i in row] for row in taps]


@operator
def Conv(x, w, bias=None, *, group=1, kernel_shape=None, **geometry):
    sizes, positions = windows(x.shape[2:], w.shape[2:], conv=True, **geometry)
    y = np.full((len(x), len(w), len(positions)), Fraction(0))
    for out, (position, taps) in itertools.product(range(len(w)), enumerate(positions)):
        first = out // (len(w) // group) * w.shape[1]
        for k, i in taps:
            if i is not None:
                y[:, out, position] += x[:, first : first + w.shape[1], *i] @ w[out, :, *k]
    y = y.reshape(len(x), len(w), *sizes)
    return y if bias is None else y + along(bias, 1, y)


@operator
def ConvTranspose(
    x, w, bias=None, *, group=1, strides=1, dilations=1, pads=None, output_padding=0, auto_pad="", kernel_shape=None
):
    rank, per_group = x.ndim - 2, len(w) // group
    full = (np.array(x.shape[2:]) - 1) * strides + (np.array(w.shape[2:]) - 1) * dilations + 1 + output_padding
    y = np.full((len(x), group * w.shape[1], *full), Fraction(0))
    for channel, i, k in itertools.product(range(len(w)), np.ndindex(x.shape[2:]), np.ndindex(w.shape[2:])):
        first, at = channel // per_group * w.shape[1], np.array(i) * strides + np.array(k) * dilations
        y[:, first : first + w.shape[1], *at] += x[:, channel, *i][:, None] * w[channel, :, *k]
    if auto_pad.startswith("SAME"):
        total = full - np.array(x.shape[2:]) * strides
        before = (total + (auto_pad == "SAME_LOWER")) // 2
        pads = [*before, *(total - before)]
    if pads:
        y = y[:, :, *(slice(pads[axis], full[axis] - pads[axis + rank]) for axis in range(rank))]
    return y if bias is None else y + along(bias, 1, y)


def pool(x, reduce, **geometry):
    sizes, positions = windows(x.shape[2:], **geometry)
    columns = [reduce(np.stack([x[:, :, *i] for _, i in taps if i is not None]), len(taps)) for taps in positions]
    return np.stack(columns, axis=-1).reshape(*x.shape[:2], *sizes)


@operator
def MaxPool(x, *, storage_order=0, **geometry):
    return pool(x, lambda seen, _: seen.max(axis=0), **geometry)


@operator
def AveragePool(x, *, count_include_pad=0, **geometry):
    return pool(x, lambda seen, taps: seen.sum(axis=0) / (taps if count_include_pad else len(seen)), **geometry)


def reduction(function):
    def apply(x, operand=None, *, axes=(), keepdims=1, noop_with_empty_axes=0):
        axes = tuple(map(int, axes if operand is None else operand))
        return function(x, axis=axes if axes or noop_with_empty_axes else None, keepdims=bool(keepdims))

    return apply


def mean(x, **options):
    total = np.sum(x, **options)
    return total * Fraction(np.size(total), x.size)


def index_of(function):
    def apply(x, *, axis=0, keepdims=1, select_last_index=0):
        found = function(np.flip(x, axis) if select_last_index else x, axis=axis, keepdims=bool(keepdims))
        return rational(x.shape[axis] - 1 - found if select_last_index else found)

    return apply


OPERATORS |= {
    "ReduceSum": reduction(np.sum),
    "ReduceMax": reduction(np.max),
    "ReduceMin": reduction(np.min),
    "ReduceMean": reduction(mean),
    "ReduceL1": reduction(lambda x, **options: np.sum(abs(x), **options)),
    "ReduceSumSquare": reduction(lambda x, **options: np.sum(x * x, **options)),
    "Einsum": lambda *operands, equation: np.einsum(equation, *operands),
    "GlobalAveragePool": lambda x: mean(x, axis=tuple(range(2, x.ndim)), keepdims=True),
    "GlobalMaxPool": lambda x: x.max(axis=tuple(range(2, x.ndim)), keepdims=True),
    "ArgMax": index_of(np.argmax),
    "ArgMin": index_of(np.argmin),
}


@operator
def TopK(x, k, *, axis=-1, largest=1, sorted=1):
    order = np.argsort(-x if largest else x, axis, kind="stable").take(range(int(k.item())), axis)
    return [np.take_along_axis(x, order, axis), rational(order)]


REDUCTIONS = {"none": lambda old, new: new, "add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@operator
def ScatterElements(data, indices, updates, *, axis=0, reduction="none"):
    result = data.copy()
    for source in np.ndindex(indices.shape):
        target = list(source)
        target[axis] = int(indices[source])
        result[*target] = REDUCTIONS[reduction](result[*target], updates[source])
    return result


@operator
def ScatterND(data, indices, updates, *, reduction="none"):
    result = data.copy()
    for source in np.ndindex(indices.shape[:-1]):
        target = tuple(map(int, indices[source]))
        result[target] = REDUCTIONS[reduction](result[target], updates[source])
    return result


@operator
def LogSoftmax(x, *, axis=-1):
    shifted = (x - x.max(axis, keepdims=True)).astype(float)
    return rational(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


@operator
def Softmax(x, *, axis=-1):
    return rational(np.exp(LogSoftmax(x, axis=axis).astype(float)))


@operator
def RMSNormalization(x, gain, *, axis=-1, epsilon=EPSILON, stash_type=1):
    power = mean(x * x, axis=tuple(range(axis % x.ndim, x.ndim)), keepdims=True)
    return x / each(sqrt)(power + Fraction(epsilon)) * gain


@operator
def LayerNormalization(x, gain, bias=0, *, axis=-1, **options):
    centred = x - mean(x, axis=tuple(range(axis % x.ndim, x.ndim)), keepdims=True)
    return RMSNormalization(centred, gain, axis=axis, **options) + bias


@operator
def Normalizer(x, *, norm="MAX"):
    sizes = {"MAX": x.max(-1), "L1": abs(x).sum(-1), "L2": each(sqrt)((x * x).sum(-1))}[norm][..., None]
    return x / np.where(sizes == 0, 1, sizes)


@operator
def GroupNormalization(x, gain, bias, *, num_groups, epsilon=EPSILON):
    rows = x.reshape(len(x), num_groups, -1)
    rows = rows - rows.sum(-1, keepdims=True) / rows.shape[-1]
    rows = rows / each(sqrt)((rows * rows).sum(-1, keepdims=True) / rows.shape[-1] + Fraction(epsilon))
    return rows.reshape(x.shape) * along(gain, 1, x) + along(bias, 1, x)


@operator
def CumSum(x, axis, *, exclusive=0, reverse=0):
    axis = int(axis.item())
    sums = np.flip(np.flip(x, axis).cumsum(axis), axis) if reverse else x.cumsum(axis)
    return sums - x * exclusive


@operator
def OneHot(indices, depth, values, *, axis=-1):
    depth = int(depth.item())
    hot = np.stack([(indices == place) | (indices == place - depth) for place in range(depth)], axis)
    return values[hot.astype(int)]


@operator
def STFT(x, step, window, length, *, onesided=1):
    """Good to a float64, and exact at whole quarter turns."""
    step, size = int(step.item()), int(length.item())
    frames = np.stack([x[:, at : at + size, 0] for at in range(0, x.shape[1] - size + 1, step)], 1)
    angles = -2 * np.pi / size * np.outer(np.arange(size), np.arange(size // 2 + 1 if onesided else size))
    frames = frames if window is None else frames * window
    factors = (np.where(np.abs(part) < 1e-12, 0, part) for part in (np.cos(angles), np.sin(angles)))
    return np.stack([frames @ rational(part) for part in factors], -1)
