"""Operators that move elements, or work on each alone. Their extremes lie at the corners of their operands' limits."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from onnx import TensorProto

from siloom.support.arrays import Array
from siloom.verify.enclosure import ROUNDING, Enclosure, Operands, is_float, values_of
from siloom.verify.rules.probing import probed
from siloom.verify.rules.registry import FLOAT32, rule
from siloom.verify.rules.trials import corners, envelope
from siloom.verify.runtimes import Operator

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16)

_GOOD_IN_FLOAT64 = ("Exp", "Log", "Tanh", "Sigmoid", "Sin", "Cos", "BatchNormalization")
"""The others have no such kernel, or use float32 within it, as HardSwish does for its sixth and Shrink for its data."""


@rule(
    "Cast CastLike Clip Concat Constant ConstantOfShape DepthToSpace Dropout Expand EyeLike Flatten Gather "
    "GatherElements GatherND Identity Max MaxPool Min NhwcMaxPool Pad ReduceMax ReduceMin Relu Reshape Shape Size "
    "Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze Where ArrayFeatureExtractor"
)
def monotone(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """In real arithmetic, a cast from one float type to another does nothing."""
    if op.op_type == "Cast" and op.attribute("to") in _FLOATS:
        op = op.like(to=TensorProto.DOUBLE)
    if op.op_type == "MaxPool" and not op.node.domain and op.opsets[""] < 8:  # That version has only float32.
        op = op.like(opset=8)
    return envelope(op.in_float64, values_of(operands), corners(operands))


@rule("GlobalMaxPool Resize Upsample")
def picking(op: Operator, operands: Operands, coarse: float) -> Sequence[Enclosure]:
    """These have no float64 kernel. They only pick elements, so they are run on the elements' ranks."""
    x, *others = operands
    crops = op.attribute("coordinate_transformation_mode") == "tf_crop_and_resize"
    if op.attribute("mode", "nearest") != "nearest" or crops or x is None:
        return probed(op, operands, coarse)

    def pick(array: Array) -> Array:
        levels, ranks = np.unique(array, return_inverse=True)
        (picked,) = op.in_floats([ranks.astype(np.float32), *values_of(others)], np.float32)
        return np.asarray(levels[picked.astype(np.intp)])

    return [x.moved(pick)]


def _trials(operands: Operands) -> Iterator[Sequence[Any]]:
    """A function may turn or jump between the corners: at zero, or at another round number."""
    for fineness in (0, 256):
        trial, moved = values_of(operands), False
        for index, x in enumerate(operands):
            if x and not x.exact and is_float(x.value):
                aim = np.rint(x.value * fineness) / (fineness or 1)
                inside = (x.low < aim) & (aim < x.high)
                trial[index], moved = np.where(inside, aim, x.value), moved or bool(inside.any())
        if moved:
            yield trial
    yield from corners(operands)


@rule(
    "Abs And BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Floor Greater GreaterOrEqual IsInf IsNaN Less "
    "LessOrEqual Mod Neg Not Or Round Sign ThresholdedRelu Xor"
)
def unrounded(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    return envelope(op.in_float64, values_of(operands), _trials(operands))


@rule("Equal")
def equal(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    a, b = operands
    assert a and b
    trials = corners(operands)
    if not (a.exact and b.exact):
        nearest = [np.asarray(np.clip(np.maximum(a.low, b.low), x.low, x.high)) for x in (a, b)]
        trials = chain([nearest], trials)
    return envelope(op.in_float64, values_of(operands), trials)


@rule("Div LeakyRelu Mul Pow PRelu Reciprocal Sqrt")
def arithmetic(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """One rounding at most, and often none: ties that follow these can be exact."""
    return [y.rounded() for y in unrounded(op, operands, coarse)]


@rule(
    "Acos Acosh Asin Asinh Atan Atanh BatchNormalization Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid HardSwish "
    "Log Log1p Mish Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh"
)
def function(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """A kernel errs as if its operands had been rounded, and by a little of its result or of one."""
    run, noise = (op.in_float64, ROUNDING) if op.op_type in _GOOD_IN_FLOAT64 else (op.in_floats, FLOAT32)
    noise = max(noise, coarse)
    x, *others = operands
    assert x
    results = envelope(run, values_of(operands), _trials([x.padded(lambda end: noise * np.abs(end)), *others]))
    return [y.padded(lambda end: 4 * noise * (np.abs(end) + 1)) for y in results]
