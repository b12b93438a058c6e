"""Spell integer operators so that the host gives what the fabric does: the exact result, wrapped to its type.

onnxruntime's own kernels leave an overflow to the processor, or pass through floats that cannot hold the result.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from siloom.dialects.onnx import Graph, OnnxOp, dtype_of, static_shape
from siloom.transforms.onnx.build import cast, chain, indices, reshape, unsqueeze
from siloom.transforms.onnx.rewriting import Replacement, Rules, apply_rules, known
from siloom.transforms.onnx.values import producer, rank_of, rounds_to_few_bits, scalar

EXACT_INTEGERS = Rules()


def _is_integer(value: SSAValue) -> bool:
    return dtype_of(value).kind in "iu"


@EXACT_INTEGERS.on("MatMulInteger")
def matmul_in_words(op: OnnxOp, g: Graph) -> Replacement:
    """Without VNNI, an x86 processor's product of bytes saturates pairs of terms at 16 bits."""
    factors = []
    for side in (0, 1):
        x, zero = cast(g, op.operands[side], np.int32), op.input(2 + side)
        if zero is not None:
            by_row = side == 0 and rank_of(zero) == 1 and static_shape(zero) != (1,)
            x = g.op("Sub", x, cast(g, unsqueeze(g, zero, 1) if by_row else zero, np.int32))
        factors.append(x)
    return g.op("MatMul", *factors)


@EXACT_INTEGERS.on("Div", "Mod")
def divide_in_long_words(op: OnnxOp, g: Graph) -> Replacement:
    """A processor traps when the least integer is divided by -1."""
    if dtype_of(op.results[0]) != np.int32 or scalar(op.operands[1]) not in (None, -1):
        return None
    return cast(g, g.op(op.op_type, *(cast(g, x, np.int64) for x in op.operands), **op.attrs), np.int32)


_NO_KERNEL = {
    "ArgMax ArgMin TopK": (np.int16, np.uint16, np.uint32),
    "Clip Max Min Pad Where": (np.int16, np.uint16),
    "CumSum ReduceMax ReduceMin": (np.uint32,),
    "Einsum NonZero Trilu": (np.int8, np.uint8, np.int16, np.uint16, np.uint32),
    "Relu": (np.int16,),
}
_LACKS = {op_type: dtypes for op_types, dtypes in _NO_KERNEL.items() for op_type in op_types.split()}


@EXACT_INTEGERS.on(*_LACKS)
def in_wider_integers(op: OnnxOp, g: Graph) -> Replacement:
    """onnxruntime has these operators for only some integer types. A wider one gives the same values."""
    if (dtype := dtype_of(op.operands[op.op_type == "Where"])) not in _LACKS[op.op_type]:
        return None
    wide = np.int64 if dtype == np.uint32 else np.int32
    # onnxruntime merges two casts in a row, which would lose the first one's wrapping.
    operands = (cast(g, g.op("BitwiseOr", x, x), wide) if x and dtype_of(x) == dtype else x for x in op.inputs)
    results = g.node(op.op_type, *operands, outputs=len(op.outputs), **op.attrs).results
    return [cast(g, y, dtype_of(old)) for y, old in zip(results, op.results, strict=True)]


@EXACT_INTEGERS.on("Pow")
def power_by_squaring(op: OnnxOp, g: Graph) -> Replacement:
    """onnxruntime takes most powers of integers in float64."""
    x, exponent = op.operands[0], scalar(op.operands[1])
    if not _is_integer(x):
        return None
    if exponent is None or not 1 <= exponent < math.inf or exponent % 1:
        return cast(g, g.op("Pow", *(cast(g, each, np.float64) for each in op.operands)), dtype_of(x))
    y = x
    for bit in f"{int(exponent):b}"[1:]:
        y = chain(g, "Mul", [y, y, x] if bit == "1" else [y, y])
    return y


@EXACT_INTEGERS.on("Cast")
def cast_to_few_bits(op: OnnxOp, g: Graph) -> Replacement:
    """onnxruntime rounds a float to an integer of under 8 bits, with ties away from zero. To others it truncates."""
    if not rounds_to_few_bits(op):
        return None
    x = cast(g, op.operands[0], np.float64)
    rounded = g.op("Mul", g.op("Sign", x), g.op("Floor", g.op("Add", g.op("Abs", x), 0.5)))
    return g.op("Cast", cast(g, rounded, np.int32), to=op.attr("to"))


@EXACT_INTEGERS.on("Cast")
def wrapping_cast(op: OnnxOp, g: Graph) -> Replacement:
    """What a float beyond an integer type becomes differs between processors."""
    x, target = op.operands[0], dtype_of(op.results[0])
    if dtype_of(x).kind != "f" or target.kind not in "iu" or target.itemsize > 4:
        return None
    # A convolution of integers comes here as one of floats, whose sums can pass float32's 24 bits.
    conv = producer(x, "Conv")
    real = convolution_by_taps(conv, g, np.float64) if conv else cast(g, x, np.float64)
    whole = cast(g, g.op("Mod", real, 2.0**32, fmod=1), np.int64)
    # onnxruntime merges two casts in a row, whatever its level of optimisation.
    return cast(g, g.op("Mod", whole, 2**32), target)


def convolution_by_taps(op: OnnxOp, g: Graph, dtype: DTypeLike) -> SSAValue:
    """A Conv in normal form as a matrix product for each position in its kernel, which any type has a kernel for."""
    (_, _, *extents), (features, depth, *kernel), (batch, _, *counts) = (
        known(static_shape(value), "its shape") for value in (*op.operands[:2], op.results[0])
    )
    rank, groups, pads = len(extents), op.attr("group"), known(op.attr("pads"), "its padding")
    strides, dilations = np.array(op.attr("strides")), np.array(op.attr("dilations"))
    x = g.op("Pad", cast(g, op.operands[0], dtype), indices(g, [0, 0, *pads[:rank], 0, 0, *pads[rank:]]))
    weights = reshape(g, cast(g, op.operands[1], dtype), (groups, features // groups, depth, -1))
    terms = []
    for number, tap in enumerate(itertools.product(*map(range, kernel))):
        starts = dilations * tap
        bounds = (starts, starts + (np.array(counts) - 1) * strides + 1, range(2, 2 + rank), strides)
        seen = reshape(g, g.op("Slice", x, *(indices(g, each) for each in bounds)), (batch, groups, depth, -1))
        terms.append(g.op("MatMul", g.op("Gather", weights, np.int64(number), axis=3), seen))
    y = reshape(g, chain(g, "Add", terms), (batch, features, *counts))
    bias = op.input(2)
    return y if bias is None else g.op("Add", y, reshape(g, cast(g, bias, dtype), (features, *[1] * rank)))


@dataclass(frozen=True)
class ExactIntegers(ModulePass):
    """Rewrite the integer operators that onnxruntime computes inexactly, or differently on different processors."""

    name = "place-exact-integers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_rules(op, EXACT_INTEGERS)
