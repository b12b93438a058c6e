"""Cancel transposes around operators that do not care about the order of axes, as between channels-last layers.

A transpose sinks below one such operator at a time, until it meets its inverse. It starts only if, over the whole
connected group of these operators, enough inverses lie ahead. It never crosses a quantiser, whose result keeps the
name and the layout that the model gave it.
"""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Operation, SSAValue

from siloom.dialects.onnx import Graph, OnnxOp, constant_value
from siloom.transforms.onnx.build import transpose
from siloom.transforms.onnx.one_to_one import ONE_TO_ONE
from siloom.transforms.onnx.rewriting import Replacement, Rule
from siloom.transforms.onnx.values import permutation, producer, rank_of

_LARGEST_GROUP = 128
_QUANTISERS = ("QuantizeLinear", "DequantizeLinear")


def sinking(op: OnnxOp) -> Sequence[Rule]:
    return (_sink_transposes,) if any(producer(x, "Transpose") for x in op.operands) and _takes_any_order(op) else ()


def _takes_any_order(op: Operation) -> bool:
    """Whether the op would do the same on permuted operands, with no change but to its `axis`."""
    if not isinstance(op, OnnxOp) or op.domain or not op.is_newest or op.op_type in _QUANTISERS:
        return False
    entry = ONE_TO_ONE.get(op.op_type)
    if entry is None or entry.row_major or len(op.results) != 1:
        return False
    return entry.pointwise or op.attr("axis") is not None


def _sink_transposes(op: OnnxOp, g: Graph) -> Replacement:
    order = next((permutation(inner) for x in op.operands if (inner := producer(x, "Transpose"))), None)
    if not order or not all(x is None or _is_source(x, order) for x in op.inputs) or not _pays(op, order):
        return None
    operands = [x and _untransposed(g, x, order) for x in op.inputs]
    axis = {} if op.attr("axis") is None else {"axis": order[op.attr("axis")]}
    return transpose(g, g.op(op.op_type, *operands, **(op.attrs | axis)), order)


def _is_source(value: SSAValue, order: list[int]) -> bool:
    """Whether a value is to be had, at no cost, as it would be before a transpose by `order`."""
    inner = producer(value, "Transpose")
    return permutation(inner) == order if inner else constant_value(value) is not None


def _untransposed(g: Graph, value: SSAValue, order: list[int]) -> SSAValue:
    if (array := constant_value(value)) is None:
        assert isinstance(value.owner, OnnxOp)
        return value.owner.operands[0]
    if array.size == 1:
        return value
    return g.const(array.reshape((1,) * (len(order) - array.ndim) + array.shape).transpose(np.argsort(order)))


def _pays(start: OnnxOp, order: list[int]) -> bool:
    """Whether the transposes can sink through the whole group, and at least as many then cancel as are left over."""
    inverse, group, cancelled, left = np.argsort(order).tolist(), [start], 0, 0
    for op in group:
        if len(group) > _LARGEST_GROUP or rank_of(op.results[0]) != len(order):
            return False
        makers = [x.owner for x in op.inputs if x is not None and not _is_source(x, order)]
        if not all(isinstance(maker, OnnxOp) and _takes_any_order(maker) for maker in makers):
            return False
        readers = [use.operation for use in op.results[0].uses]
        within = [other for other in (*makers, *readers) if isinstance(other, OnnxOp) and _takes_any_order(other)]
        group += [other for other in dict.fromkeys(within) if other not in group]
        undone = [_is_transpose(reader, inverse) for reader in readers if reader not in within]
        cancelled, left = cancelled + any(undone), left + (not all(undone))
    return cancelled >= max(left, 1)


def _is_transpose(op: Operation, order: list[int]) -> bool:
    return isinstance(op, OnnxOp) and op.op_type == "Transpose" and not op.domain and permutation(op) == order
