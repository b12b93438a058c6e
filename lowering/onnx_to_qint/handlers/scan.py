"""Scan: a recurrence whose states are quantised. Each state is held in the codes of the quantiser that makes it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects import onnx, qint
from siloom.lowering.onnx_to_qint.dispatch import lower_constants, lower_node
from siloom.lowering.onnx_to_qint.exact import exact
from siloom.lowering.onnx_to_qint.forcing import to_linear, to_scaled
from siloom.lowering.onnx_to_qint.linear import NoCommonScale, levelled, linear, merged, scale, total, whole
from siloom.lowering.onnx_to_qint.node import Node, handler, integer_limits
from siloom.lowering.onnx_to_qint.quantisers import QUANTISERS, read_quantiser, scale_and_zero_point
from siloom.lowering.onnx_to_qint.values import Constant, Linear, Scaled, Value
from siloom.support.arrays import Array
from siloom.support.errors import CompileError, Unquantised


class _State(NamedTuple):
    limits: qint.Range
    gain: Array
    offset: Array


def _state(node: Node, tensor: SSAValue) -> _State:
    """Looks back from a yielded state to its quantiser."""
    producer = node.beside(tensor.owner) if isinstance(tensor.owner, onnx.OnnxOp) else None
    kind = producer.op.op_type if producer else None
    if producer and kind in QUANTISERS:
        rule = read_quantiser(producer)
        return _State(qint.Range(int(np.min(rule.low)), int(np.max(rule.high))), rule.gain, rule.offset)
    if producer and kind == "DequantizeLinear":
        gain, zero = scale_and_zero_point(producer)
        return _State(_state(node, producer.op.operands[0]).limits, gain, exact(-zero * gain))
    limits = integer_limits(onnx.dtype_of(tensor))
    if producer and (kind == "Identity" or (kind == "Clip" and limits)):
        inner = _state(node, producer.op.operands[0])
        fused = kind == "Identity" or producer.op.operands[0].has_one_use()
        if fused or not limits:
            return inner
    if limits is None or limits[1] >= 2**32:
        raise Unquantised(
            "one of its states is not quantised at the end of each step",
            remedy="Quantise the model with --calibration FILE.",
        )
    return _State(qint.Range(*limits), exact(1), exact(0))


def _on_grid(b: qint.Builder, value: Value, state: _State) -> SSAValue:
    if np.any(state.gain == 0):
        raise CompileError("one of its states has a scale of zero")
    sums = total(to_linear(b, value), Linear((), (), exact(-state.offset)))
    try:
        return whole(b, scale(sums, exact(1 / state.gain)))
    except NoCommonScale:
        raise Unquantised("an initial state does not lie on the grid of that state's quantiser") from None


def _sequence(b: qint.Builder, value: Value) -> Scaled:
    """One gain and offset must serve every step."""
    x = merged(b, sums := to_linear(b, value), [0])
    return levelled(b, sums, [0]) if len(x.offset) > 1 else x


@handler("Scan")
def scan(node: Node) -> list[Value]:
    op, body = node.op, node.op.subgraphs["body"].block
    for name in ("scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"):
        if any(op.attr(name) or ()):
            raise CompileError(f"the fabric scans only forwards along the first axis, and this sets {name}")
    if any(inner.regions for inner in body.ops):
        raise CompileError("the fabric does not run one loop inside another")
    count, yielded = len(op.operands) - op.attr("num_scan_inputs"), body.last_op.operands if body.last_op else ()
    # The body sees the constants around it, and nothing else from there.
    inside = Node(op, {tensor: value for tensor, value in node.values.items() if isinstance(value, Constant)}, node.b)
    steps = lower_constants(body, inside.values, node.b)
    states = [_state(inside, tensor) for tensor in yielded[:count]]
    initial = [_on_grid(node.b, node.value(index), state) for index, state in enumerate(states)]
    sequences = [_sequence(node.b, node.value(index)) for index in range(count, len(op.operands))]
    scales = [state[1:] for state in states]

    def build(plain: qint.Builder, arguments: Sequence[SSAValue]) -> list[SSAValue]:
        b = type(node.b)(plain.point.block).for_node(op.node_name)
        given = [*scales, *((x.gain[0], x.offset[0]) for x in sequences)]
        inside.values.update(
            {tensor: linear(x, *terms) for tensor, x, terms in zip(body.args, arguments, given, strict=True)}
        )
        for step in steps:
            lower_node(Node(step, inside.values, b.for_node(step.node_name)))
        if any(tensor not in inside.values for tensor in yielded):
            raise CompileError("its body yields a tensor from outside")
        outputs = [to_scaled(b, inside.values[tensor]) for tensor in yielded[count:]]
        scales.extend(output[1:] for output in outputs)
        following = [_on_grid(b, inside.values[tensor], state) for tensor, state in zip(yielded, states, strict=False)]
        return [*following, *(output.codes for output in outputs)]

    ranges = [state.limits.hull(qint.range_of(first)) for state, first in zip(states, initial, strict=True)]
    results = node.b.scan(initial, ranges, [x.codes for x in sequences], build)
    return [linear(codes, *terms) for codes, terms in zip(results, scales, strict=True)]
