"""Operators that only move elements."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from quicktions import Fraction

# For each, the operands that hold those elements.
from .numbers import rational

MOVES = dict.fromkeys(["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Tile"], (0,))
MOVES |= dict.fromkeys(["Expand", "Gather", "GatherND", "GatherElements", "Resize", "DepthToSpace"], (0,))
MOVES |= {"SpaceToDepth": (0,), "Trilu": (0,), "Pad": (0, 2), "Concat": range(64)}


def move(node, operands, types, opset):
    """ONNX's own reference moves the elements' numbers in place of the elements. Number 0 is a padding of zero."""
    elements, feeds = [Fraction(0)], {}
    for slot, (name, operand) in enumerate(zip(node.input, operands, strict=True)):
        if name and name not in feeds and slot in MOVES[node.op_type]:
            feeds[name] = np.arange(len(elements), len(elements) + operand.size, dtype=float).reshape(operand.shape)
            elements += list(operand.flat)
        elif name and name not in feeds:
            feeds[name] = operand.astype(types.get(name, np.int64))
    ends = ([helper.make_empty_tensor_value_info(name) for name in names] for names in (feeds, node.output))
    graph = helper.make_graph([node], "move", *ends)
    if node.op_type == "Resize":
        numbers = _in_onnxruntime(graph, feeds, opset)
    else:
        numbers = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
    return [np.array(elements, object)[array.astype(int)] for array in numbers]


def _in_onnxruntime(graph, feeds, opset):
    del graph.input[:]
    for name, array in feeds.items():
        graph.initializer.append(numpy_helper.from_array(array.astype("f4") if array.dtype == "f8" else array, name))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", min(opset, 24))], ir_version=10)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, {})


def interpolate(node, operands, opset):
    """A linear or cubic resize to given sizes, an axis at a time, with the weights that onnxruntime gives impulses."""
    x, sizes = operands[0], operands[3].astype(np.int64)
    sinks = [helper.make_empty_tensor_value_info(node.output[0])]
    for axis in range(2, x.ndim):
        count = x.shape[axis]
        impulses = np.eye(count).reshape(1, count, count, 1)
        feeds = {node.input[0]: impulses, node.input[3]: np.array([1, count, sizes[axis], 1])}
        (weights,) = _in_onnxruntime(helper.make_graph([node], "resize", [], sinks), feeds, opset)
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ rational(weights[0, :, :, 0]), -1, axis)
    return x
