"""The forms of operators that onnxruntime refuses or gets wrong, each put together from forms that it gets right."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from onnx import NodeProto

from siloom.support.integers import ceil_div
from siloom.verify.enclosure import is_float


class Node(Protocol):
    node: NodeProto

    def attribute(self, name: str, default: Any = None) -> Any: ...


class Run(Protocol):
    """Gives the node's one result for other operands or attributes. An attribute of None is dropped."""

    def __call__(self, *operands: Any, **attributes: Any) -> Any: ...


type Filler = Callable[[Node, list[Any], Run], Any]
"""Gives the node's one result, or None if its form needs no help."""


def _wide_pads(op: Node, operands: list[Any], run: Run) -> Any:
    """onnxruntime refuses pads as wide as the kernel, even a dilated one. ONNX's evaluator gets some of those wrong."""
    pads, averages, (x,) = op.attribute("pads", ()), op.node.op_type == "AveragePool", operands
    sides = zip(pads, 2 * op.attribute("kernel_shape", []), strict=False)
    if op.node.domain or len(op.node.output) > 1 or all(pad < size for pad, size in sides):
        return None
    rank = x.ndim - 2
    widths = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)]
    fill = 0 if averages else -np.inf if is_float(x) else np.iinfo(x.dtype).min
    y = run(np.pad(x, widths, constant_values=fill), pads=None)
    if averages and not op.attribute("count_include_pad"):
        y = y / run(np.pad(np.ones_like(x), widths), pads=None)
    if op.attribute("ceil_mode"):  # No window starts in the padding at the end.
        axes = zip(x.shape[2:], pads, op.attribute("strides", [1] * rank), strict=False)
        y = y[:, :, *(slice(ceil_div(size + before, stride)) for size, before, stride in axes)]
    return y


def _same_maxima(op: Node, operands: list[Any], run: Run) -> Any:
    """Only in float32 does onnxruntime refuse `SAME` where windows leave gaps. A maximum is the same in any type."""
    if (
        len(op.node.output) > 1
        or operands[0].dtype != np.float32
        or not op.attribute("auto_pad", "").startswith("SAME")
    ):
        return None
    return run(operands[0].astype(np.float64)).astype(np.float32)


def _zero_points_by_channel(op: Node, operands: list[Any], run: Run) -> Any:
    """onnxruntime takes no zero point for each channel of the weights. Each takes away a multiple of a window's sum."""
    if len(operands) < 4 or np.size(operands[3]) == 1:
        return None
    x, weights, x_zero, zeros = operands
    sums = run(x, np.ones_like(weights), x_zero)
    return np.asarray(run(x, weights, x_zero) - zeros.astype(np.int32).reshape(-1, *[1] * (x.ndim - 2)) * sums)


def _signed_factors(zero_points: dict[int, int], result_zero: int | None = None) -> Filler:
    """On processors with no VNNI, onnxruntime's products of int8 saturate. So codes and zero points move up by 128.

    The arguments are the places of each factor and its zero point, and of the result's zero point.
    """

    def fill(op: Node, operands: list[Any], run: Run) -> Any:
        if not (signed := [index for index, x in enumerate(operands) if x is not None and x.dtype == np.int8]):
            return None
        operands = operands + [None] * (max(zero_points.values()) + 1 - len(operands))
        for factor, zero in zero_points.items():
            if factor in signed and operands[zero] is None:
                operands[zero] = np.array(128, np.uint8)
        y = run(*(np.asarray(x.view(np.uint8) ^ 128) if index in signed else x for index, x in enumerate(operands)))
        return np.asarray(y ^ 128).view(np.int8) if result_zero in signed else y

    return fill


GAPS: dict[str, Sequence[Filler]] = {
    "AveragePool": [_wide_pads],
    "MaxPool": [_wide_pads, _same_maxima],
    "MatMulInteger": [_signed_factors({0: 2, 1: 3})],
    "ConvInteger": [_zero_points_by_channel, _signed_factors({0: 2, 1: 3})],
    "QLinearConv": [_signed_factors({0: 2, 3: 5}, 7)],
    "QLinearMatMul": [_signed_factors({0: 2, 3: 5}, 7)],
    "QGemm": [_signed_factors({0: 2, 3: 5}, 8)],
}
