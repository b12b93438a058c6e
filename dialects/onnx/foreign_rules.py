"""Type rules for the operators of QONNX, and the quantised and fused ones of onnxruntime."""

from collections.abc import Callable, Sequence
from math import prod
from types import UnionType

import numpy as np
from xdsl.ir import Attribute

from siloom.dialects.onnx.inference import TypeRule, schema_result_types, type_rule
from siloom.dialects.onnx.ops import OnnxOp
from siloom.dialects.onnx.schemas import newest
from siloom.dialects.onnx.types import UNKNOWN, broadcast, element_of, shape_of, static_shape, tensor_type
from siloom.support.integers import ceil_div

QONNX_DOMAINS = ("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas")
CHANNELS_LAST_DOMAINS = ("qonnx.custom_op.channels_last", "finn.custom_op.channels_last")
MICROSOFT = "com.microsoft"

_KINDS: dict[str, tuple[type | UnionType, str]] = {
    **dict.fromkeys(["rounding_mode", "data_layout", "out_dtype", "activation"], (str, "a string")),
    **dict.fromkeys(["narrow", "signed", "has_inf", "has_nan", "has_subnormal", "saturation"], (int | float, "0 or 1")),
    **dict.fromkeys(["axis", "bits", "channels_last", "num_heads", "opset", "unidirectional"], (int, "an integer")),
    **dict.fromkeys(["alpha", "epsilon", "out_bias", "out_scale", "scale"], (int | float, "a number")),
    **dict.fromkeys(["activation_params", "qkv_hidden_sizes"], (list, "a list")),
}
"""These operators have no schemas in ONNX, but an attribute's name has the same kind of value in all of them."""


def _rule(domains: str | Sequence[str], *op_types: str) -> Callable[[TypeRule], TypeRule]:
    def register(rule: TypeRule) -> TypeRule:
        @type_rule(domains, *op_types)
        def checked(op: OnnxOp) -> Sequence[Attribute]:
            for name in op.onnx_attributes:
                if name in _KINDS and not isinstance(op.attr(name), _KINDS[name][0]):
                    raise ValueError(f"attribute {name!r} must be {_KINDS[name][1]}")
            return rule(op)

        return rule

    return register


def _tensors(op: OnnxOp, *positions: int) -> list[Attribute]:
    """The types of operands that the operator cannot do without."""
    types = []
    for position in positions:
        value = op.input(position)
        if value is None or element_of(value) is None:
            raise ValueError(f"operand {position} is required, and must be a tensor")
        types.append(value.type)
    return types


def _as_standard(op: OnnxOp, op_type: str, operands: Sequence[Attribute], channels_last: bool = False) -> Attribute:
    """The result of the standard operator that `op` is a variant of, with the first operand's element type."""
    signature = newest("", op_type)
    attributes = {name: a for name, a in op.onnx_attributes.items() if name in signature.attributes}
    shapes = [shape_of(type_) for type_ in operands]
    if channels_last:
        shapes = [(s[0], s[-1], *s[1:-1]) if s is not None and len(s) > 2 else s for s in shapes]
    floats = [tensor_type(np.float32, shape) for shape in shapes]
    if complaint := signature.complaint(floats, [UNKNOWN], attributes):
        raise ValueError(complaint)
    (result,) = schema_result_types(signature, floats, attributes)
    shape = shape_of(result)
    if channels_last and shape is not None and len(shape) > 2:
        shape = (shape[0], *shape[2:], shape[1])
    return tensor_type(element_of(operands[0]), shape)


def _broadcast(types: Sequence[Attribute]) -> Attribute:
    return tensor_type(element_of(types[0]), broadcast(*map(shape_of, types)))


@_rule(QONNX_DOMAINS, "Quant", "IntQuant", "Trunc")
def _quantiser(op: OnnxOp) -> list[Attribute]:
    return [_broadcast(_tensors(op, 0, 1, 2, 3)[:3])]


@_rule(QONNX_DOMAINS, "FloatQuant")
def _float_quantiser(op: OnnxOp) -> list[Attribute]:
    return [_broadcast(_tensors(op, *range(6)))]


@_rule(QONNX_DOMAINS, "BipolarQuant")
def _bipolar_quantiser(op: OnnxOp) -> list[Attribute]:
    return [_broadcast(_tensors(op, 0, 1))]


@_rule(QONNX_DOMAINS, "MultiThreshold")
def _multi_threshold(op: OnnxOp) -> list[Attribute]:
    value, thresholds = _tensors(op, 0, 1)
    if (shape := shape_of(thresholds)) is not None and len(shape) != 2:
        raise ValueError("its thresholds must have two axes: channels, then steps")
    return [value]


@_rule(CHANNELS_LAST_DOMAINS, "Conv")
def _channels_last_conv(op: OnnxOp) -> list[Attribute]:
    return [_as_standard(op, "Conv", _tensors(op, 0, 1), channels_last=True)]


@_rule(CHANNELS_LAST_DOMAINS, "MaxPool", "AveragePool")
@_rule(MICROSOFT, "NhwcMaxPool")
def _channels_last_pool(op: OnnxOp) -> list[Attribute]:
    return [_as_standard(op, op.op_type.removeprefix("Nhwc"), _tensors(op, 0), channels_last=True)]


@_rule(CHANNELS_LAST_DOMAINS, "BatchNormalization")
@_rule(MICROSOFT, "QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax")
@_rule(MICROSOFT, "Gelu", "BiasGelu", "FastGelu", "QuickGelu")
def _like_first_operand(op: OnnxOp) -> list[Attribute]:
    return _tensors(op, 0)


@_rule(MICROSOFT, "QLinearAdd", "QLinearMul")
def _qlinear_binary(op: OnnxOp) -> list[Attribute]:
    return [_broadcast(_tensors(op, 0, 3))]


@_rule(MICROSOFT, "QLinearWhere")
def _qlinear_where(op: OnnxOp) -> list[Attribute]:
    return [_broadcast(_tensors(op, 1, 4, 0))]


@_rule(MICROSOFT, "QLinearAveragePool", "QLinearGlobalAveragePool")
def _qlinear_pool(op: OnnxOp) -> list[Attribute]:
    return [_as_standard(op, op.op_type.removeprefix("QLinear"), _tensors(op, 0), bool(op.attr("channels_last")))]


@_rule(MICROSOFT, "QLinearConcat")
def _qlinear_concat(op: OnnxOp) -> list[Attribute]:
    return [_as_standard(op, "Concat", _tensors(op, 2, *range(5, len(op.operands), 3)))]


@_rule(MICROSOFT, "QGemm")
def _qgemm(op: OnnxOp) -> list[Attribute]:
    shape = shape_of(_as_standard(op, "Gemm", _tensors(op, 0, 3)))
    return [tensor_type(np.float32 if op.input(8) is None else element_of(_tensors(op, 8)[0]), shape)]


@_rule(MICROSOFT, "QuantizeLinear")
def _quantize(op: OnnxOp) -> list[Attribute]:
    element = np.uint8 if op.input(2) is None else element_of(_tensors(op, 2)[0])
    return [tensor_type(element, shape_of(_tensors(op, 0)[0]))]


@_rule(MICROSOFT, "DequantizeLinear")
def _dequantize(op: OnnxOp) -> list[Attribute]:
    codes, scale = _tensors(op, 0, 1)
    return [tensor_type(element_of(scale), shape_of(codes))]


@_rule(MICROSOFT, "QLinearConv")
def _qlinear_conv(op: OnnxOp) -> list[Attribute]:
    x, weights, zero = _tensors(op, 0, 3, 7)
    last, shape = bool(op.attr("channels_last")), shape_of(weights)
    if last and shape:  # Only its data has the channels last.
        weights = tensor_type(element_of(weights), (shape[0], *shape[2:], *shape[1:2]))
    return [tensor_type(element_of(zero), shape_of(_as_standard(op, "Conv", [x, weights], last)))]


@_rule(MICROSOFT, "FusedConv", "FusedGemm")
def _fused_layer(op: OnnxOp) -> list[Attribute]:
    return [_as_standard(op, op.op_type.removeprefix("Fused"), _tensors(op, 0, 1))]


@_rule(MICROSOFT, "FusedMatMul", "TransposeMatMul")
def _fused_matmul(op: OnnxOp) -> list[Attribute]:
    operands = []
    for type_, side in zip(_tensors(op, 0, 1), "AB", strict=True):
        shape = shape_of(type_)
        if shape and len(shape) > 2 and op.attr(f"transBatch{side}"):
            shape = (*shape[1:-1], shape[0], shape[-1])
        if shape and op.attr(f"trans{side}"):
            shape = (*shape[:-2], *shape[-2:][::-1])
        operands.append(tensor_type(element_of(type_), shape))
    return [_as_standard(op, "MatMul", operands)]


@_rule(MICROSOFT, "MatMulIntegerToFloat")
def _matmul_to_float(op: OnnxOp) -> list[Attribute]:
    *operands, scale = _tensors(op, 0, 1, 2)
    return [tensor_type(element_of(scale), shape_of(_as_standard(op, "MatMul", operands)))]


@_rule(MICROSOFT, "MatMulNBits")
def _matmul_n_bits(op: OnnxOp) -> list[Attribute]:
    x, weights, scales = _tensors(op, 0, 1, 2)
    depth, width, block = sizes = [op.attr(name) for name in ("K", "N", "block_size")]
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        raise ValueError("attributes 'K', 'N' and 'block_size' must be positive")
    blocks = width * ceil_div(depth, block)
    for type_, count in ((weights, blocks * ceil_div(block * op.attr("bits", 4), 8)), (scales, blocks)):
        if (shape := static_shape(type_)) is not None and prod(shape) != count:
            raise ValueError(f"its weights or scales do not make {blocks} blocks")
    return [_as_standard(op, "MatMul", [x, tensor_type(np.float32, (depth, width))])]


@_rule(MICROSOFT, "SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def _skip_layer_norm(op: OnnxOp) -> list[Attribute]:
    x, _, _ = _tensors(op, 0, 1, 2)
    return [x, UNKNOWN, UNKNOWN, x]


@_rule(MICROSOFT, "EmbedLayerNormalization")
def _embed_layer_norm(op: OnnxOp) -> list[Attribute]:
    words, table, _, _ = _tensors(op, 0, 2, 3, 5)
    (batch, length), (_, width) = (shape_of(type_) or (None, None) for type_ in (words, table))
    y = tensor_type(element_of(table), (batch, length, width))
    return [y, tensor_type(np.int32, (batch,)), y]


@_rule(MICROSOFT, "Attention")
def _attention(op: OnnxOp) -> list[Attribute]:
    x, weights = _tensors(op, 0, 1)
    (batch, length, _), (_, packed) = shape_of(x) or (None,) * 3, shape_of(weights) or (None,) * 2
    width = (op.attr("qkv_hidden_sizes") or [packed and packed // 3])[-1]
    return [tensor_type(element_of(x), (batch, length, width)), UNKNOWN]
