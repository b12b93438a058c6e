"""One description of every operator that rounds onto an even grid."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from siloom.lowering.onnx_to_qint.exact import all_whole, each, exact, integers
from siloom.lowering.onnx_to_qint.expressions import Expression
from siloom.lowering.onnx_to_qint.input_types import code_range
from siloom.lowering.onnx_to_qint.node import Node, integer_limits
from siloom.lowering.onnx_to_qint.primitives import Round, add, clip, mul, of
from siloom.lowering.onnx_to_qint.rounding import HALF_CEIL, HALF_EVEN, QONNX_MODES, Rounding
from siloom.lowering.onnx_to_qint.values import INFINITY
from siloom.support.arrays import Array
from siloom.support.errors import CompileError, InvalidModel

QUANTISERS = ("QuantizeLinear", "Quant", "IntQuant", "BipolarQuant")
MAX_BITS = 48


@dataclass(frozen=True, eq=False)
class Quantiser:
    """`code = clip(round(x / scale + shift) + zero_point, low, high)`. The result is `code * gain + offset`.

    ONNX adds its zero point after rounding and QONNX before, which differs at ties. All are exact arrays.
    """

    mode: Rounding
    low: Array = field(default_factory=lambda: exact(-INFINITY))
    high: Array = field(default_factory=lambda: exact(INFINITY))
    scale: Array = field(default_factory=lambda: exact(1))
    shift: Array = field(default_factory=lambda: exact(0))
    zero_point: Array = field(default_factory=lambda: exact(0))
    gain: Array = field(default_factory=lambda: exact(1))
    offset: Array = field(default_factory=lambda: exact(0))

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(a.shape for a in (self.low, self.high, self.scale, self.shift, self.zero_point)))

    def as_scalars(self) -> "Quantiser":
        """For one that is the same in every channel: the form that fits a tensor of any rank."""
        arrays = self.low, self.high, self.scale, self.shift, self.zero_point
        return Quantiser(self.mode, *(array.reshape(()) for array in arrays))

    def codes_of(self, x: Expression) -> Expression:
        rounded = of(Round(self.mode), add(mul(x, 1 / self.scale), self.shift))
        return clip(add(rounded, self.zero_point), self.low, self.high)


def read_quantiser(node: Node) -> Quantiser:
    if node.op.op_type == "QuantizeLinear":
        return _quantize_linear(node)
    scale = checked_scale(node, 1)
    if node.op.op_type == "BipolarQuant":
        return _bipolar(exact(1), exact(0), scale)
    zero, bits, signed = node.exact(2), node.exact(3), bool(node.op.attr("signed", 1))
    if signed and np.all(bits == 1):
        return _bipolar(scale, zero, scale)
    if signed and np.any(bits == 1):
        raise CompileError("it mixes signed channels of one bit, which are bipolar, with wider ones")
    low, high = qonnx_range(bits, signed, bool(node.op.attr("narrow", 0)))
    return Quantiser(rounding_mode(node, "ROUND"), low, high, scale, zero, gain=scale, offset=exact(-zero * scale))


def _bipolar(scale: Array, zero: Array, size: Array) -> Quantiser:
    """Code 1 where `x / scale + zero >= 0`, and otherwise 0: one wire, where -1 and 1 would take two."""
    ends = exact(0), exact(1)
    offset = exact(-(1 + zero) * size)
    return Quantiser(HALF_CEIL, *ends, exact(2 * scale), exact((zero + 1) / 2), gain=exact(2 * size), offset=offset)


def _quantize_linear(node: Node) -> Quantiser:
    limits = integer_limits(node.dtype)
    if limits is None:
        raise CompileError(f"it quantises to {node.dtype}, and the fabric holds only integers")
    scale, zero = scale_and_zero_point(node)
    quantiser = Quantiser(HALF_EVEN, exact(limits[0]), exact(limits[1]), scale, zero_point=zero)
    if (user := following_clip(node)) is None:
        return quantiser
    low, high = user.exact(1, limits[0]), user.exact(2, limits[1])
    return replace(quantiser, low=exact(each(min, low, high)), high=high)


def following_clip(node: Node) -> Node | None:
    """The Clip that alone reads a QuantizeLinear. The pair is how plain ONNX writes widths that it has no type for."""
    user = node.only_user() if node.op.op_type == "QuantizeLinear" else None
    if user is None or user.op.op_type != "Clip" or not all(map(user.is_constant, (1, 2))):
        return None
    return user


def scale_and_zero_point(node: Node) -> tuple[Array, Array]:
    """Those of QuantizeLinear or DequantizeLinear, shaped to broadcast against the tensor."""
    axis, block, shape = node.op.attr("axis", 1), node.op.attr("block_size", 0), node.shape

    def spread(values: Array) -> Array:
        if values.size == 1:
            return values.reshape(())
        if block:
            return values if values.shape[axis] == 1 else values.take(np.arange(shape[axis]) // block, axis)
        if values.ndim != 1 or not -len(shape) <= axis < len(shape) or len(values) != shape[axis]:
            raise CompileError(f"its scale or zero point does not match axis {axis} of its input, {list(shape)}")
        return values.reshape(-1, *(1,) * (len(shape) - 1 - axis % len(shape)))

    return spread(checked_scale(node, 1, zero=node.op.op_type == "DequantizeLinear")), spread(node.exact(2, 0))


def checked_scale(node: Node, index: int, zero: bool = False) -> Array:
    """`zero` allows it in some channels, as exporters write for weights that are all zero."""
    scale = node.constant(index)
    remedy = "A range was probably empty or overflowed when the model was quantised. Quantise it again."
    if scale.data.dtype.kind == "f" and not np.isfinite(scale.data).all():
        raise InvalidModel("its scale is NaN or infinite", node=node.op.node_name, remedy=remedy)
    values = scale.values()
    if np.all(values == 0) if zero else np.any(values == 0):
        raise InvalidModel("its scale is zero", node=node.op.node_name, remedy=remedy)
    return values


def qonnx_range(bits: Array, signed: bool, narrow: bool) -> tuple[Array, Array]:
    if not all_whole(bits) or np.any(bits < signed) or np.any(bits > MAX_BITS):
        raise CompileError(f"its bit width must be a whole number from 1 to {MAX_BITS}")
    low, high = (each(lambda n, end=end: code_range(n, signed, narrow)[end], integers(bits)) for end in (0, 1))
    return exact(low), exact(each(max, high, Fraction(0)))


def rounding_mode(node: Node, default: str) -> Rounding:
    name = str(node.op.attr("rounding_mode", default)).upper()
    if name not in QONNX_MODES:
        raise CompileError(f"its rounding mode {name!r} is unknown", remedy=f"Use one of {', '.join(QONNX_MODES)}.")
    return QONNX_MODES[name]
