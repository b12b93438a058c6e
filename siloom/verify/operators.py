"""Operators for ONNX's reference evaluator, in float64: the quantised ones, and those that it gets wrong or lacks.

Nothing here is shared with the compiler, which is what it checks. Each function takes a node's inputs, and its
attributes as keywords.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper
from onnx.reference import ReferenceEvaluator

from siloom.support.arrays import Array
from siloom.support.rounding import QONNX_ROUNDINGS, ROUNDINGS

OPERATORS: dict[str, Callable[..., Any]] = {}

_NOISE = 2.0**-36
"""Exact ties are common in quantised graphs, and float64 misses them by its rounding errors. This near is a tie."""


def _operator[F: Callable[..., Any]](*op_types: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        OPERATORS.update(dict.fromkeys(op_types, function))
        return function

    return register


def standard(op_type: str, *inputs: Array, **attributes: Any) -> Array:
    """One standard operator, by the definition here if there is one."""
    if op_type in OPERATORS:
        return np.asarray(OPERATORS[op_type](*inputs, **attributes))
    feeds = {f"x{index}": array for index, array in enumerate(inputs)}
    results: Any = ReferenceEvaluator(helper.make_node(op_type, list(feeds), ["y"], **attributes)).run(None, feeds)
    return np.asarray(results[0])


def _round(x: Array, mode: str = "half_even") -> Array:
    halves = np.rint(2 * x) / 2
    mode = QONNX_ROUNDINGS[mode.upper()]
    return ROUNDINGS[mode](np.where(np.abs(x - halves) <= _NOISE * np.maximum(np.abs(x), 1), halves, x))


def _reaches(x: Array, threshold: Array | float) -> Array:
    return np.asarray(x >= threshold - _NOISE * np.maximum(np.abs(threshold), 2.0**-8))


def _along(term: Array | None, like: Array, axis: int, block_size: int) -> Array:
    """A scale or zero point, shaped to broadcast against its tensor."""
    values = np.asarray(0 if term is None else term).astype(np.float64)
    if values.size == 1:
        return values.reshape(())
    if block_size:
        return np.repeat(values, block_size, axis).take(range(like.shape[axis]), axis)
    return values.reshape(-1, *[1] * (like.ndim - 1 - axis % like.ndim))


@_operator("QuantizeLinear")
def _quantize(
    x: Array,
    scale: Array,
    zero: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    **_: Any,
) -> Array:
    dtype = zero.dtype if zero is not None else helper.tensor_dtype_to_np_dtype(output_dtype or 2)
    if "int" not in dtype.name:
        return np.asarray(x / _along(scale, x, axis, block_size)).astype(dtype)
    bits, signed = int(dtype.name.rpartition("int")[2]), not dtype.name.startswith("u")
    codes = _round(x / _along(scale, x, axis, block_size)) + _along(zero, x, axis, block_size)
    return np.asarray(np.clip(codes, *_limits(bits, signed, 0))).astype(dtype)


@_operator("DequantizeLinear")
def _dequantize(
    x: Array, scale: Array, zero: Array | None = None, *, axis: int = 1, block_size: int = 0, **_: Any
) -> Array:
    return np.asarray((x.astype(np.float64) - _along(zero, x, axis, block_size)) * _along(scale, x, axis, block_size))


def _limits(bits: Any, signed: int, narrow: int) -> tuple[Any, Any]:
    return (narrow - 2.0 ** (bits - 1), 2.0 ** (bits - 1) - 1) if signed else (0, 2.0**bits - 1 - narrow)


@_operator("Quant", "IntQuant")
def _quant(
    x: Array, scale: Array, zero: Array, bits: Array, *, signed: int = 1, narrow: int = 0, rounding_mode: str = "ROUND"
) -> Array:
    steps = x / scale + zero
    if signed and np.all(bits == 1):
        return np.asarray((np.where(_reaches(steps, 0), 1, -1) - zero) * scale)
    return np.asarray((_round(np.clip(steps, *_limits(bits, signed, narrow)), rounding_mode) - zero) * scale)


@_operator("BipolarQuant")
def _bipolar_quant(x: Array, scale: Array) -> Array:
    return np.asarray(np.where(_reaches(x, 0), 1.0, -1.0) * scale)


@_operator("Trunc")
def _trunc(
    x: Array,
    scale: Array,
    zero: Array,
    bits: Array,
    *out: Array,
    rounding_mode: str = "FLOOR",
    signed: int = 1,
    narrow: int = 0,
) -> Array:
    codes = _round(x / scale + zero)
    if len(out) == 1:
        return np.asarray((_round(codes / 2.0 ** (bits - out[0]), rounding_mode) - zero) * scale)
    out_scale, out_bits = out
    step = 2.0 ** np.rint(np.log2(out_scale / scale))
    codes = _round(np.clip(codes / step, *_limits(out_bits, signed, narrow)), rounding_mode)
    return np.asarray((codes - zero / step) * out_scale)


@_operator("MultiThreshold")
def _multi_threshold(
    x: Array, thresholds: Array, *, out_scale: float = 1, out_bias: float = 0, data_layout: str = "NCHW", **_: Any
) -> Array:
    after_channels = 0 if data_layout.endswith("C") else x.ndim - 2
    count = sum(_reaches(x, step.reshape(-1, *[1] * after_channels)).astype(np.float64) for step in thresholds.T)
    return np.asarray(count * float(out_scale) + float(out_bias))


@_operator("QLinearConv")
def _qlinear_conv(*inputs: Any, **attributes: Any) -> Array:
    x, w, bias = _dequantize(*inputs[:3]), _dequantize(*inputs[3:6], axis=0), inputs[8] if len(inputs) > 8 else None
    biases = [] if bias is None else [bias * inputs[1] * inputs[4]]
    return _quantize(standard("Conv", x, w, *biases, **attributes), *inputs[6:8])


@_operator("QLinearMatMul")
def _qlinear_matmul(*inputs: Any) -> Array:
    return _quantize(_dequantize(*inputs[:3], axis=-2) @ _dequantize(*inputs[3:6], axis=-1), *inputs[6:8], axis=-2)


@_operator("QGemm")
def _qgemm(*inputs: Any, alpha: float = 1, transA: int = 0, transB: int = 0) -> Array:
    bias, scale, zero = (*inputs[6:], None, None, None)[:3]
    a, b = _dequantize(*inputs[:3]), _dequantize(*inputs[3:6], axis=0 if transB else 1)
    y = (a.T if transA else a) @ (b.T if transB else b) + (0 if bias is None else bias * inputs[1] * inputs[4])
    return np.asarray(y * float(alpha)) if scale is None else _quantize(y * float(alpha), scale, zero)


def _requantized(op_type: str, operands: int) -> Callable[..., Array]:
    """onnxruntime's QLinear form of an operator: triples of codes, scale and zero point, then the result's pair."""

    def run(*inputs: Any, channels_last: int = 0, opset: int = 13, **attributes: Any) -> Array:
        reals = [_dequantize(*inputs[3 * index : 3 * index + 3]) for index in range(operands)]
        attributes |= {"opset": opset} if op_type == "Softmax" else {}
        y = (in_channels_last if channels_last else standard)(op_type, *reals, **attributes)
        scale, zero = inputs[3 * operands], (*inputs, None)[3 * operands + 1]
        return _quantize(y, scale, np.zeros((), inputs[0].dtype) if zero is None else zero)

    return run


_UNARY = ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
OPERATORS |= {f"QLinear{name}": _requantized(name, 1 if name in _UNARY else 2) for name in (*_UNARY, "Add", "Mul")}


@_operator("QLinearConcat")
def _qlinear_concat(scale: Array, zero: Array, *triples: Array, axis: int) -> Array:
    parts = [_dequantize(*triples[start : start + 3]) for start in range(0, len(triples), 3)]
    return _quantize(np.concatenate(parts, axis), scale, zero)


@_operator("QLinearWhere")
def _qlinear_where(condition: Array, *inputs: Array) -> Array:
    return _quantize(np.where(condition, _dequantize(*inputs[:3]), _dequantize(*inputs[3:6])), *inputs[6:])


def in_channels_last(op_type: str, x: Array, *others: Array, **attributes: Any) -> Array:
    """An operator on data, and for Conv on weights, that have their channels last."""
    others = (np.moveaxis(others[0], -1, 1), *others[1:]) if op_type == "Conv" else others
    return np.moveaxis(standard(op_type, np.moveaxis(x, -1, 1), *others, **attributes), 1, -1)


@_operator("BatchNormalization")
def _batch_norm(x: Array, *statistics: Array, epsilon: float = float(np.float32(1e-5)), **_: Any) -> Array:
    gain, bias, mean, variance = (term.reshape(*term.shape, *[1] * (x.ndim - 1 - term.ndim)) for term in statistics)
    return np.asarray((x - mean) / np.sqrt(variance + float(epsilon)) * gain + bias)


@_operator("Softmax")
def _softmax(x: Array, *, axis: int | None = None, opset: int = 13) -> Array:
    """Before opset 13, it took in every axis from `axis` on."""
    first = (axis if axis is not None else -1 if opset >= 13 else 1) % x.ndim
    axes = (first,) if opset >= 13 else tuple(range(first, x.ndim))
    powers = np.exp(x - x.max(axes, keepdims=True))
    return np.asarray(powers / powers.sum(axes, keepdims=True))


@_operator("Erf")
def _erf(x: Array) -> Array:
    return np.asarray(np.vectorize(math.erf, otypes=[np.float64])(x))


@_operator("ZipMap")
def _zip_map(x: Array, **_: Any) -> Array:
    return x


def _windows(
    x: Array,
    padding: float,
    overhang: float,
    *,
    kernel_shape: Sequence[int],
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    **_: Any,
) -> Array:
    """The windows of a pool or a convolution, on one last axis. `overhang` fills what `ceil_mode` adds."""
    rank = len(kernel_shape)
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0] * 2 * rank
    for index, (kernel, stride, dilation) in enumerate(zip(kernel_shape, strides, dilations, strict=True)):
        axis, size, span = 2 + index, x.shape[2 + index], (kernel - 1) * dilation + 1
        before, after = pads[index], pads[index + rank]
        if auto_pad.startswith("SAME"):
            total = max((-(-size // stride) - 1) * stride + span - size, 0)
            before = (total + (auto_pad == "SAME_LOWER")) // 2
            after = total - before
        room = size + before + after - span
        extra = -room % stride if ceil_mode and room + -room % stride < size + before else 0
        for widths, fill in (((before, after), padding), ((0, extra), overhang)):
            x = np.pad(x, [widths if each == axis else (0, 0) for each in range(x.ndim)], constant_values=fill)
        x = sliding_window_view(x, span, axis)[(*[slice(None)] * axis, slice(None, None, stride))][..., ::dilation]
    return x.reshape(*x.shape[: 2 + rank], -1)


@_operator("Conv")
def _conv(x: Array, weights: Array, bias: Array | None = None, *, group: int = 1, **attributes: Any) -> Array:
    """The evaluator's own takes seconds for one large image."""
    attributes["kernel_shape"] = weights.shape[2:]
    windows = _windows(x, 0, 0, **attributes)
    batch, channels, *pixels, taps = windows.shape
    rows = windows.reshape(batch, group, channels // group, -1, taps).swapaxes(3, 4)
    y = weights.reshape(group, len(weights) // group, -1) @ rows.reshape(batch, group, channels // group * taps, -1)
    y = y.reshape(batch, -1, *pixels)
    return np.asarray(y if bias is None else y + bias.reshape(-1, *[1] * len(pixels)))


@_operator("ConvTranspose")
def _conv_transpose(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    *,
    group: int = 1,
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    **_: Any,
) -> Array:
    """The evaluator's own fails on groups. Each tap scatters the input into the result, which is then cropped."""
    rank, sizes, kernel = x.ndim - 2, np.array(x.shape[2:]), np.array(weights.shape[2:])
    stride, dilation = np.array(strides or [1] * rank), np.array(dilations or [1] * rank)
    full = (sizes - 1) * stride + (kernel - 1) * dilation + 1 + np.array(output_padding or [0] * rank)
    before, after = np.reshape(pads or [0] * 2 * rank, (2, rank))
    if output_shape or auto_pad.startswith("SAME"):
        total = full - (np.array(output_shape[-rank:]) if output_shape else np.minimum(sizes * stride, full))
        before = np.maximum(total + (auto_pad != "SAME_UPPER"), 0) // 2
        after = total - before
    y = np.zeros((len(x), group * weights.shape[1], *(full + np.maximum(-after, 0))))
    rows = x.reshape(len(x), group, x.shape[1] // group, -1)
    for tap in np.ndindex(*kernel):
        matrix = weights[:, :, *tap].reshape(group, -1, weights.shape[1]).swapaxes(1, 2)
        places = map(slice, tap * dilation, tap * dilation + (sizes - 1) * stride + 1, stride)
        y[:, :, *places] += (matrix @ rows).reshape(*y.shape[:2], *sizes)
    y = y[:, :, *map(slice, before, full - after)]
    return np.asarray(y if bias is None else y + bias.reshape(-1, *[1] * rank))


@_operator("MaxPool")
def _max_pool(x: Array, **attributes: Any) -> Array:
    return np.asarray(_windows(x.astype(np.float64), -np.inf, -np.inf, **attributes).max(-1), x.dtype)


@_operator("AveragePool")
def _average_pool(x: Array, *, count_include_pad: int = 0, **attributes: Any) -> Array:
    counts = _windows(np.ones_like(x), count_include_pad, 0, **attributes).sum(-1)
    return np.asarray(_windows(x, 0, 0, **attributes).sum(-1) / counts)
