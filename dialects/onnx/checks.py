"""Rules that ONNX states in prose and its inference does not enforce.

Without them a malformed node would get a shape, and fail much later in whichever pass first computes with it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from xdsl.ir import Attribute

from siloom.dialects.onnx.types import Shape, shape_of, static_shape
from siloom.support import limits

if TYPE_CHECKING:
    from siloom.dialects.onnx.ops import OnnxOp

_CHOICES: dict[str | tuple[str, str], tuple[str, ...]] = {
    "auto_pad": ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"),
    ("Pad", "mode"): ("constant", "reflect", "edge", "wrap"),
    ("Resize", "mode"): ("nearest", "linear", "cubic"),
    ("Resize", "nearest_mode"): ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    ("DepthToSpace", "mode"): ("DCR", "CRD"),
    ("SpaceToDepth", "mode"): ("DCR", "CRD"),
    ("Gelu", "approximate"): ("none", "tanh"),
    ("BitShift", "direction"): ("LEFT", "RIGHT"),
    **{(cell, "direction"): ("forward", "reverse", "bidirectional") for cell in ("RNN", "GRU", "LSTM")},
}
_POSITIVE = {"kernel_shape", "strides", "dilations", "group", "blocksize", "hidden_size", "num_groups", "size"}


def check_attributes(op: OnnxOp) -> None:
    """Raise ValueError for a value that a standard op's attribute cannot have."""
    for name in op.properties:
        if (choices := _CHOICES.get(name) or _CHOICES.get((op.op_type, name))) and op.attr(name) not in choices:
            raise ValueError(f"attribute {name!r} is {op.attr(name)[:40]!r}, but must be one of {', '.join(choices)}")
        if name in _POSITIVE:
            values = op.attr(name)
            if min(values if isinstance(values, list) else [values], default=1) < 1:
                raise ValueError(f"attribute {name!r} must be positive")
        if name == "axis" and abs(op.attr(name)) > limits.RANK.most:
            raise ValueError(f"axis {op.attr(name)} is out of range for any tensor")


def check_operands(op: OnnxOp) -> None:
    """Raise ValueError if the shapes of a standard op's operands disagree."""
    if check := _OPERAND_CHECKS.get(op.op_type):
        check(op)


def check_results(op: OnnxOp, results: Sequence[Attribute]) -> None:
    """Raise ValueError if the inferred results are impossible."""
    for shape in map(shape_of, results):
        if shape and any(size is not None and size < 0 for size in shape):
            raise ValueError(f"its result would have the shape {list(shape)}")
    if op.op_type == "Reshape":
        before, after = static_shape(op.operands[0]), static_shape(results[0])
        if before is not None and after is not None and prod(before) != prod(after):
            raise ValueError(f"{prod(before)} elements cannot take the shape {list(after)}")
    if op.op_type == "Gemm" and (whole := shape_of(results[0])):
        _expect_within(op, 2, whole)


def _shape(op: OnnxOp, key: int | str) -> Shape | None:
    value = op.input(key)
    return None if value is None else shape_of(value)


def _differ(a: int | None, b: int | None) -> bool:
    return a is not None and b is not None and a != b


def _expect(op: OnnxOp, key: int | str, expected: Shape) -> None:
    shape = _shape(op, key)
    if shape is not None and (len(shape) != len(expected) or any(map(_differ, shape, expected))):
        assert op.signature is not None
        name = key if isinstance(key, str) else op.signature.inputs[key].name
        raise ValueError(f"operand {name!r} has shape {list(shape)}, but must have {list(expected)}")


def _expect_within(op: OnnxOp, index: int, whole: Shape) -> None:
    if shape := _shape(op, index):
        pairs = zip(shape[::-1], whole[::-1], strict=False)
        if len(shape) > len(whole) or any(size != 1 and _differ(size, other) for size, other in pairs):
            assert op.signature is not None
            name = op.signature.inputs[index].name
            raise ValueError(f"operand {name!r} of shape {list(shape)} does not broadcast to {list(whole)}")


def _layer_normalization(op: OnnxOp) -> None:
    if (data := _shape(op, 0)) is not None:
        for index in range(1, len(op.operands)):
            _expect_within(op, index, data)


def _convolution(op: OnnxOp) -> None:
    weights_at, bias_at = {"QLinearConv": (3, 8), "ConvInteger": (1, None)}.get(op.op_type, (1, 2))
    data, weights, groups = _shape(op, 0), _shape(op, weights_at), op.attr("group")
    if data is None or weights is None:
        return
    if len(data) < 3 or len(weights) != len(data):
        raise ValueError(f"its data and weights need one rank of 3 or more, but have {len(data)} and {len(weights)}")
    whole, each = weights[:2]
    grouped = None if each is None else each * groups
    inputs, outputs = (whole, grouped) if op.op_type == "ConvTranspose" else (grouped, whole)
    if whole is not None and whole % groups:
        raise ValueError(f"{whole} channels do not divide into {groups} groups")
    if inputs is not None and _differ(data[1], inputs):
        each_group = f"{inputs // groups} input channels in each of {groups} groups"
        raise ValueError(f"operand 'W' has {each_group}, but 'X' has {data[1]} channels")
    if (kernel := op.attr("kernel_shape")) is not None:
        _expect(op, weights_at, (None, None, *kernel))
    if bias_at is not None:
        _expect(op, bias_at, (outputs,))


def _gemm(op: OnnxOp) -> None:
    a, b = _shape(op, 0), _shape(op, 1)
    if a and b and len(a) == len(b) == 2:
        columns, rows = a[0 if op.attr("transA") else 1], b[1 if op.attr("transB") else 0]
        if _differ(columns, rows):
            raise ValueError(f"operand 'A' has {columns} columns, but 'B' has {rows} rows")


def _per_channel(op: OnnxOp) -> None:
    data = _shape(op, 0)
    if data is not None and len(data) > 1 and op.attr("spatial", 1):
        for index in range(1, len(op.operands)):
            _expect(op, index, (data[1],))


def _quantiser(op: OnnxOp) -> None:
    data, scale = _shape(op, 0), _shape(op, 1)
    if data is None or scale is None or len(scale) != 1 or scale[0] in (1, None) or op.attr("block_size"):
        return
    axis = op.attr("axis", 1)
    if not -len(data) <= axis < len(data):
        raise ValueError(f"axis {axis} is out of range for a tensor with {len(data)} axes")
    _expect(op, 1, (data[axis],))
    if _shape(op, 2) not in ((), (1,)):
        _expect(op, 2, (data[axis],))


def _recurrent(op: OnnxOp) -> None:
    data, hidden = _shape(op, "X"), op.attr("hidden_size")
    if data is None or len(data) != 3 or hidden is None:
        return
    gates, directions = {"RNN": 1, "GRU": 3, "LSTM": 4}[op.op_type], 1 + (op.attr("direction") == "bidirectional")
    _expect(op, "W", (directions, gates * hidden, data[2]))
    _expect(op, "R", (directions, gates * hidden, hidden))
    _expect(op, "B", (directions, 2 * gates * hidden))


def _scatter_nd(op: OnnxOp) -> None:
    data, indices = _shape(op, 0), _shape(op, 1)
    if data is not None and indices and (depth := indices[-1]) is not None:
        if depth > len(data):
            raise ValueError(f"its indices have {depth} coordinates, but its data has {len(data)} axes")
        _expect(op, 2, (*indices[:-1], *data[depth:]))


def _scatter_elements(op: OnnxOp) -> None:
    if (data := _shape(op, 0)) is not None:
        _expect(op, 1, (None,) * len(data))
    if (indices := _shape(op, 1)) is not None:
        _expect(op, 2, indices)


def _transpose(op: OnnxOp) -> None:
    data, order = _shape(op, 0), op.attr("perm")
    if data is not None and order is not None and sorted(order) != list(range(len(data))):
        raise ValueError(f"attribute 'perm' must name each of the {len(data)} axes once")


def _split(op: OnnxOp) -> None:
    sizes = op.constant(1) if op.version >= 13 else op.attr("split")
    if sizes is not None and np.size(sizes):
        if np.shape(sizes) != (len(op.results),):
            raise ValueError(f"'split' must be a list with a size for each of the {len(op.results)} results")
        if not all(0 <= size <= limits.TENSOR_ELEMENTS.most for size in sizes):
            raise ValueError("a size in 'split' is negative or absurd")


def _einsum(op: OnnxOp) -> None:
    if (terms := op.attr("equation").partition("->")[0].count(",") + 1) != len(op.operands):
        raise ValueError(f"its equation has {terms} terms, but there are {len(op.operands)} operands")


def _group_normalization(op: OnnxOp) -> None:
    data, groups = _shape(op, 0), op.attr("num_groups")
    if data is None:
        return
    if len(data) < 2 or (data[1] or 0) % groups:
        raise ValueError(f"axis 1 of {list(data)} does not divide into {groups} groups")
    for index in (1, 2):
        _expect(op, index, (groups if op.version < 21 else data[1],))


_OPERAND_CHECKS: dict[str, Callable[[OnnxOp], None]] = {
    **dict.fromkeys(("Conv", "ConvInteger", "ConvTranspose", "QLinearConv"), _convolution),
    **dict.fromkeys(("BatchNormalization", "InstanceNormalization"), _per_channel),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), _quantiser),
    **dict.fromkeys(("RNN", "GRU", "LSTM"), _recurrent),
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _layer_normalization),
    "Einsum": _einsum,
    "Gemm": _gemm,
    "GroupNormalization": _group_normalization,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
    "Split": _split,
    "Transpose": _transpose,
}
