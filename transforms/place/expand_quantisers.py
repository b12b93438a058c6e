"""Spell quantisers in plain arithmetic, for the host.

onnxruntime does not know QONNX's quantisers, and runs ONNX's own only in float32, where rounding errors flip ties.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from siloom.dialects.onnx import Graph, OnnxOp, constant_value, dtype_of, set_tensor_name, shape_of, tensor_name
from siloom.support.arrays import Array
from siloom.support.rounding import QONNX_ROUNDINGS

type _Rounding = Callable[[Graph, SSAValue], SSAValue]


def _by_magnitude(rounding: _Rounding) -> _Rounding:
    return lambda g, x: g.op("Mul", g.op("Sign", x), rounding(g, g.op("Abs", x)))


_ROUNDINGS: dict[str, _Rounding] = {
    "half_even": lambda g, x: g.op("Round", x),
    "floor": lambda g, x: g.op("Floor", x),
    "ceil": lambda g, x: g.op("Ceil", x),
    "down": _by_magnitude(lambda g, x: g.op("Floor", x)),
    "up": _by_magnitude(lambda g, x: g.op("Ceil", x)),
    "half_up": _by_magnitude(lambda g, x: g.op("Floor", g.op("Add", x, 0.5))),
    "half_down": _by_magnitude(lambda g, x: g.op("Ceil", g.op("Sub", x, 0.5))),
}


def _rounding(op: OnnxOp) -> _Rounding | None:
    name = str(op.attr("rounding_mode", "FLOOR" if op.op_type == "Trunc" else "ROUND")).upper()
    return _ROUNDINGS[QONNX_ROUNDINGS[name]] if name in QONNX_ROUNDINGS else None


def _clamp(g: Graph, x: SSAValue, low: object, high: object) -> SSAValue:
    return g.op("Min", g.op("Max", x, np.asarray(low, dtype_of(x))), np.asarray(high, dtype_of(x)))


def _scale_and_zero(op: OnnxOp, dtype: DTypeLike) -> list[Array]:
    """Those of QuantizeLinear or DequantizeLinear, shaped to broadcast along its axis."""
    rank = len(shape_of(op.operands[0]) or ())
    shape = [-1, *[1] * (rank - 1 - op.attr("axis", 1) % max(rank, 1))]
    terms = (np.asarray(0 if x is None else constant_value(x), dtype) for x in (op.input(1), op.input(2)))
    return [term.reshape(shape if term.size > 1 else ()) for term in terms]


def _quantize_linear(g: Graph, op: OnnxOp) -> SSAValue:
    x, codes = op.operands[0], dtype_of(op.results[0])
    scale, zero = _scale_and_zero(op, dtype_of(x))
    steps = g.op("Add", g.op("Round", g.op("Div", x, scale)), zero)
    return g.op("Cast", _clamp(g, steps, np.iinfo(codes).min, np.iinfo(codes).max), to=codes)


def _dequantize_linear(g: Graph, op: OnnxOp) -> SSAValue:
    dtype = dtype_of(op.results[0])
    scale, zero = _scale_and_zero(op, dtype)
    return g.op("Mul", g.op("Sub", g.op("Cast", op.operands[0], to=dtype), zero), scale)


def _sign(g: Graph, x: SSAValue) -> SSAValue:
    """1 from zero upwards, and -1 below."""
    return g.op("Sub", g.op("Mul", g.op("Cast", g.op("GreaterOrEqual", x, 0), to=dtype_of(x)), 2), 1)


def _limits(op: OnnxOp, bits: Array) -> tuple[object, object]:
    narrow = op.attr("narrow", 0)
    return (narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if op.attr("signed", 1) else (0, 2**bits - 1 - narrow)


def _quant(g: Graph, op: OnnxOp) -> SSAValue:
    x, width = op.operands[0], op.operands[3]
    scale, zero = (np.asarray(constant_value(term), dtype_of(x)) for term in op.operands[1:3])
    bits = np.asarray(constant_value(width), np.float64)
    steps, rounding = g.op("Add", g.op("Div", x, scale), zero), _rounding(op)
    assert rounding is not None
    if op.attr("signed", 1) and np.all(bits == 1):
        codes = _sign(g, steps)
    else:
        codes = rounding(g, _clamp(g, steps, *_limits(op, bits)))
    return g.op("Mul", g.op("Sub", codes, zero), scale)


def _trunc(g: Graph, op: OnnxOp) -> SSAValue:
    """QONNX's first form drops bits by the two widths. Its second divides by the two scales, and clips."""
    x, rounding = op.operands[0], _rounding(op)
    assert rounding is not None
    scale, zero, bits, *out = (np.asarray(constant_value(term), dtype_of(x)) for term in op.operands[1:])
    codes = g.op("Round", g.op("Add", g.op("Div", x, scale), zero))
    if len(out) == 1:
        return g.op("Mul", g.op("Sub", rounding(g, g.op("Div", codes, np.exp2(bits - out[0]))), zero), scale)
    step = np.exp2(np.rint(np.log2(out[0] / scale)))
    codes = rounding(g, _clamp(g, g.op("Div", codes, step), *_limits(op, out[1])))
    return g.op("Mul", g.op("Sub", codes, zero / step), out[0])


def _bipolar_quant(g: Graph, op: OnnxOp) -> SSAValue:
    return g.op("Mul", _sign(g, op.operands[0]), np.asarray(constant_value(op.operands[1]), dtype_of(op.operands[0])))


def _multi_threshold(g: Graph, op: OnnxOp) -> SSAValue:
    x, thresholds = op.operands[0], np.asarray(constant_value(op.operands[1]), dtype_of(op.operands[0]))
    after_channels = 0 if str(op.attr("data_layout", "NCHW")).endswith("C") else len(shape_of(x) or ()) - 2
    thresholds = thresholds.reshape(len(thresholds), *[1] * after_channels, -1)
    reached = g.op("GreaterOrEqual", g.op("Unsqueeze", x, [-1]), thresholds)
    count = g.op("ReduceSum", g.op("Cast", reached, to=dtype_of(x)), [-1], keepdims=0)
    return g.op("Add", g.op("Mul", count, float(op.attr("out_scale", 1))), float(op.attr("out_bias", 0)))


_EXPANSIONS: dict[str, Callable[[Graph, OnnxOp], SSAValue]] = {
    "QuantizeLinear": _quantize_linear,
    "DequantizeLinear": _dequantize_linear,
    "Quant": _quant,
    "Trunc": _trunc,
    "BipolarQuant": _bipolar_quant,
    "MultiThreshold": _multi_threshold,
}


def can_expand(op: OnnxOp) -> bool:
    """Whether this is a quantiser with constant parameters, between floats and NumPy's integers, and not in blocks."""
    if op.op_type not in _EXPANSIONS or shape_of(op.operands[0]) is None or op.attr("block_size", 0):
        return False
    parameters = [x for index in range(1, len(op.operands)) if (x := op.input(index)) is not None]
    source, result = dtype_of(op.operands[0]).kind, dtype_of(op.results[0]).kind
    plain = source in ("iu" if op.op_type == "DequantizeLinear" else "f") and result in "fiu"
    return plain and _rounding(op) is not None and all(constant_value(x) is not None for x in parameters)


@dataclass(frozen=True)
class ExpandQuantisers(ModulePass):
    """Replace each quantiser and dequantiser by the standard operators of its definition."""

    name = "place-expand-quantisers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in [each for each in op.walk() if isinstance(each, OnnxOp) and can_expand(each)]:
            result = _EXPANSIONS[each.op_type](Graph(InsertPoint.before(each), origin=each), each)
            set_tensor_name(result, tensor_name(each.results[0]))
            Rewriter.replace_op(each, [], [result])
