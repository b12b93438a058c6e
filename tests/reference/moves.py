"""Operators that only move elements."""

from fractions import Fraction

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

# For each, the operands that hold those elements.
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
    numbers = ReferenceEvaluator(helper.make_graph([node], "move", *ends), opsets={"": opset}).run(None, feeds)
    return [np.array(elements, object)[array.astype(int)] for array in numbers]
