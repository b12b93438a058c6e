"""Quantisers, which turn a small doubt into a choice of two codes, and the operators that work on codes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from onnx import TensorProto

from siloom.support.arrays import Array
from siloom.verify.enclosure import ROUNDING, Enclosure, Operands, fits, is_float, values_of
from siloom.verify.rules.registry import FLOAT32, rule
from siloom.verify.rules.trials import corners, envelope, scattered
from siloom.verify.runtimes import Operator

_EVERY_TYPE = 25
"""An opset in which QuantizeLinear and DequantizeLinear take all the types of any earlier one."""


def _nudged(x: Enclosure, shift: Array | float, coarse: float) -> Enclosure:
    """Dividing by a scale and adding a zero point may round. They cannot make or hide a tie if `x` has few bits."""

    def margin(end: Array) -> Array:
        size = np.abs(end) + shift
        return 2 * coarse * size if coarse else np.where(fits(end, size), 0, ROUNDING * size)

    return x.padded(margin)


@rule("BipolarQuant FloatQuant IntQuant MultiThreshold Quant Trunc")
def qonnx_quantiser(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    x, values = operands[0], values_of(operands)
    assert x
    shift = np.abs(values[1] * values[2]) if op.op_type in ("Quant", "IntQuant", "Trunc") else 0.0
    nudged = [_nudged(x, shift, coarse), *operands[1:]]
    return [y.rounded() for y in envelope(op.in_float64, values, corners(nudged))]


def stored_codes(op: Operator, stored: Array, operands: Operands) -> Enclosure | None:
    """The real value of the codes that a runtime gave a constant. It rounded that value, so it is put back on its grid.

    A code of more than 21 bits is left in doubt by that rounding.
    """
    if op.op_type not in ("Quant", "IntQuant", "FloatQuant"):
        return None
    noise = 2 * float(np.finfo(stored.dtype).eps)
    rounded = Enclosure.around(stored.astype(np.float64), noise * np.abs(stored))
    return qonnx_quantiser(op.like(rounding_mode="ROUND"), [rounded, *operands[1:]], 0)[0]


def _dequantiser(op: Operator) -> Operator:
    unused = dict.fromkeys(("saturate", "precision", "output_dtype"))
    return op.like("DequantizeLinear", opset=_EVERY_TYPE, **unused)


def _each_scale(op: Operator, scale: Array, shape: Sequence[int]) -> Array:
    """The scale of every element. onnxruntime says which is whose, by dequantising ones with the scales' numbers."""
    scale = scale.astype(np.float64).reshape(scale.shape if scale.size > 1 else ())
    if not scale.ndim:
        return scale
    numbers = np.arange(scale.size, dtype=np.float32).reshape(scale.shape)
    (places,) = _dequantiser(op)(np.ones(shape, np.int8), numbers)
    return np.asarray(scale.ravel()[places.astype(np.intp)])


@rule("DequantizeLinear")
def dequantise(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """onnxruntime has no float64 kernel. It runs with scales of one, and the product is taken here."""

    def run(operands: Sequence[Any]) -> list[Array]:
        codes, scale, zero = operands[0], operands[1], (*operands, None)[2]
        if codes.dtype == np.int32:  # float32 would round these.
            steps = codes.astype(np.float64) - (0 if zero is None else _each_scale(op, zero, codes.shape))
        else:
            (steps,) = _dequantiser(op)(codes, np.ones(scale.shape, np.float32), zero)
        return [np.asarray(steps.astype(np.float64) * _each_scale(op, scale, codes.shape))]

    return [y.rounded() for y in envelope(run, values_of(operands), corners(operands))]


@rule("QuantizeLinear")
def quantise(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """Likewise the quotient is taken here, unless the node names a precision for it."""
    x, standard = operands[0], op.like(opset=_EVERY_TYPE)
    assert x

    def run(operands: Sequence[Any]) -> list[Any]:
        x, scale, zero = operands[0], operands[1], (*operands, None)[2]
        steps = _to_odd(x / _each_scale(op, scale, x.shape))
        return standard(steps, np.ones(scale.shape, np.float32), zero)

    if op.attribute("precision", 0) in (0, TensorProto.DOUBLE):
        return envelope(run, values_of(operands), corners([_nudged(x, 0.0, coarse), *operands[1:]]))
    x = x.padded(lambda end: np.where(end.astype(np.float32) == end, 0, FLOAT32 * np.abs(end)))
    trials = corners([x, *operands[1:]])
    return envelope(lambda values: standard.in_floats(values, np.float32), values_of(operands), trials)


def _to_odd(x: Array) -> Array:
    """In float32, rounded so that what was not a tie does not become one."""
    near = np.asarray(x, np.float32)
    even = (near != x) & (near.view(np.int32) & 1 == 0)
    return np.where(even, np.nextafter(near, np.where(x > near, np.inf, -np.inf).astype(np.float32)), near)


@rule("ConvInteger MatMulInteger")
def integer_product(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    return envelope(op.in_floats, values_of(operands), scattered(operands))


_SUMMED_IN_INTEGERS = ("QGemm", "QLinearConv", "QLinearMatMul")


@rule(
    "QLinearAdd QLinearAveragePool QLinearConcat QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul "
    "QLinearReduceMean QLinearSigmoid QLinearSoftmax QLinearWhere " + " ".join(_SUMMED_IN_INTEGERS)
)
def on_codes(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """These round in float32 inside. Moving their scales a little shows which codes that rounding can change."""
    noise = 4 * FLOAT32 if op.op_type in _SUMMED_IN_INTEGERS else 2.0**-14
    noise = max(noise, 2048 * coarse)
    scales = [index for index, x in enumerate(operands) if x and is_float(x.value)]
    moved = scales[:1] if op.op_type == "QLinearConcat" else scales  # Its result's scale comes first.

    def shaken(index: int, x: Enclosure) -> Enclosure:
        return Enclosure.around(x.value, noise * np.abs(x.value)) if index in moved else Enclosure.point(x.value)

    trials = corners([x and shaken(index, x) for index, x in enumerate(operands)])
    (y,) = envelope(
        lambda values: op.in_floats(values, np.float32, np.float16),
        values_of(operands),
        chain(trials, scattered(operands)),
    )
    # onnxruntime's own softmax of codes is an approximation, through a table of integers.
    return [within_codes(y, 1) if op.op_type == "QLinearSoftmax" else y]


def within_codes(y: Enclosure, steps: int) -> Enclosure:
    limits = np.iinfo(y.value.dtype)
    ends = (y.low.astype(np.int64) - steps, y.high.astype(np.int64) + steps)
    return y.including(np.clip(end, limits.min, limits.max) for end in ends)
