"""What does not depend on the data, worked out by onnxruntime in the tensors' own types.

Real arithmetic would pick other pixels for a resize by 0.6, and the model was trained with the runtime's.
"""

from collections.abc import Sequence

import numpy as np
from onnx import helper, numpy_helper

from siloom.dialects.onnx import OnnxOp, static_shape
from siloom.dialects.onnx.attributes import attribute_to_proto
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.support.ort import plain_session, reason_of

_IR_VERSION = 10


def run_alone(op: OnnxOp, operands: Sequence[Array | None], **changes: object) -> list[Array]:
    """A standard operator's results for these operands, with some attributes changed."""
    inputs = ["" if array is None else f"x{index}" for index, array in enumerate(operands)]
    outputs = [f"y{index}" for index in range(len(op.outputs))]
    node = helper.make_node(op.op_type, inputs, outputs, domain=op.domain)
    written = {name: attribute_to_proto(name, a, op.attribute_kind(name)) for name, a in op.onnx_attributes.items()}
    node.attribute.extend((written | {name: helper.make_attribute(name, x) for name, x in changes.items()}).values())
    stored = [numpy_helper.from_array(x, name) for name, x in zip(inputs, operands, strict=True) if x is not None]
    graph = helper.make_graph([node], "node", [], list(map(helper.make_empty_tensor_value_info, outputs)), stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(op.domain, op.version)], ir_version=_IR_VERSION)
    try:
        return [np.asarray(result) for result in plain_session(model).run(None, {})]
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        raise CompileError(f"onnxruntime cannot run it: {reason_of(error)}", node=op.node_name) from None


def nearest_sources(op: OnnxOp, settings: Sequence[Array | None]) -> list[Array]:
    """For each axis of a nearest Resize, the position that each result reads, or -1 where it is extrapolated.

    `settings` are its region, scales and sizes.
    """
    shape = static_shape(op.operands[0]) or ()
    numbers = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    (picked,) = run_alone(op, [numbers, *settings], extrapolation_value=-1.0)
    if picked.shape != static_shape(op.results[0]):
        raise CompileError(f"onnxruntime gives it the shape {list(picked.shape)}, which is not its declared one")
    others = [tuple(other for other in range(len(shape)) if other != axis) for axis in range(len(shape))]
    rows = [picked.max(axes) for axes in others]
    return [np.where(row < 0, -1, np.unravel_index(row.clip(0), shape)[axis]) for axis, row in enumerate(rows)]


def interpolation_taps(op: OnnxOp, settings: Sequence[Array | None]) -> dict[int, tuple[Array, Array]]:
    """For each axis that a linear or cubic Resize changes: where each result's run of taps starts, and their weights.

    A result that is extrapolated has only zeros. `settings` are the region, scales and sizes.
    """
    before, after = (static_shape(value) or () for value in (op.operands[0], op.results[0]))
    axes = [axis % len(before) for axis in op.attr("axes") or range(len(before))]
    region, scales, sizes = (None if x is None or not x.size else x for x in (*settings, None, None)[:3])
    crops = op.attr("coordinate_transformation_mode") == "tf_crop_and_resize"
    ends = region.reshape(2, -1) if crops and region is not None else np.array([[0] * len(axes), [1] * len(axes)])
    policy = "stretch" if sizes is None else op.attr("keep_aspect_ratio_policy")
    # A probe has a second axis. That grows if any of the operator's does, since a runtime may else copy its input.
    other = (1, 1 + (before != after))
    if sizes is not None and policy != "stretch":
        pairs = zip(np.take(before, axes).tolist(), sizes.tolist(), strict=True)
        other = (min if policy == "not_larger" else max)(pairs, key=lambda pair: pair[1] / pair[0])
    found = {}
    for place, axis in enumerate(axes):
        plain = ends[:, place].tolist() == [0, 1] and policy == "stretch" and (scales is None or scales[place] == 1)
        if plain and before[axis] == after[axis]:
            continue
        probe = [
            np.array([ends[0, place], 0, ends[1, place], 1], np.float32),
            None if scales is None else np.array([scales[place], other[1]], np.float32),
            None if sizes is None else np.array([sizes[place], other[1]], np.int64),
        ]
        found[axis] = _taps(op, before[axis], after[axis], other[0], probe)
    return dict(sorted(found.items()))


def _taps(op: OnnxOp, size: int, count: int, width: int, settings: Sequence[Array | None]) -> tuple[Array, Array]:
    """Combs whose teeth are further apart than the filter is wide give the weights, and a ramp tells which tooth."""
    period = min(size, 9 + 6 * -(-size // count) * op.attr("antialias"))
    rows = np.vstack([np.arange(size) % period == np.arange(period)[:, None], np.arange(size)]).astype(np.float32)
    probe = np.repeat(rows[None, :, :, None], width, axis=3)
    (resized,) = run_alone(op, [probe, *settings], axes=[2, 3], extrapolation_value=0.0)
    if resized.shape[2] != count:
        raise CompileError(
            f"onnxruntime gives one of its axes the size {resized.shape[2]}, and not the declared {count}"
        )
    combs, centres = resized[0, :-1, :, 0].T, np.rint(resized[0, -1, :, 0]).astype(np.int64)
    places = (centres - period // 2).clip(0, size - period)[:, None] + np.arange(period)
    weights = np.take_along_axis(combs, places % period, 1)
    first, last = (weights != 0).argmax(1), period - (weights != 0)[:, ::-1].argmax(1)
    taps = np.max(last - first, where=weights.any(1), initial=1)
    first = np.minimum(first, period - taps)
    return places[:, 0] + first, np.take_along_axis(weights, first[:, None] + np.arange(taps), 1)
