"""Change the batch size of a graph that was traced at one size, and so repeats it in its constants.

A reshape may merge the batch with other axes, as attention does with its heads, and another axis may happen to have the
same extent. So the batch is followed through the graph, by comparing each tensor's shape before and after the change.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from siloom.dialects.onnx import Graph, OnnxOp, constant_value, set_tensor_name, shape_of, tensor_name
from siloom.support.errors import CompileError
from siloom.transforms.onnx.one_to_one import is_pointwise
from siloom.transforms.onnx.values import integers

_TARGET_SHAPES = {"Expand": 1, "Resize": 3}
"""The operand that lists the result's extents, with the axes where they were."""


@dataclass
class Rebatcher:
    """Edits each op's constants, once its operands have their new types."""

    old: int
    new: int
    traced: dict[SSAValue, tuple[int, ...] | None]
    """The shape of each value at the old size. What derives from a Shape operator has changed by itself."""
    outside: dict[SSAValue, int] = field(default_factory=dict)
    """Where an axis merges the batch with others: how many elements of the axis vary more slowly than the batch."""

    def adjust(self, op: OnnxOp) -> None:
        batched = [(x, axis) for x in op.operands if (axis := self._batch_axis(x)) is not None]
        if op.op_type == "Expand" and not batched:
            self._expanded_constant(op)
        if not batched or op.domain:
            return
        x, axis = batched[0]
        self.outside.update(dict.fromkeys(op.results, self.outside.get(x, 1)))
        if op.op_type in ("Reshape", "Flatten"):
            self._reshape(op, axis)
        elif op.op_type in _TARGET_SHAPES:
            self._target_shape(op, _TARGET_SHAPES[op.op_type], axis)
        elif op.op_type in ("RNN", "GRU", "LSTM"):
            for index, at in ((4, 0), (5, axis), (6, axis)):
                self._repeat(op, index, at)
        elif is_pointwise(op.op_type) or op.op_type == "MatMul" or (op.op_type == "Concat" and self._across(op, axis)):
            from_end = axis - len(shape_of(x) or ())
            if op.op_type != "MatMul" or from_end < -2:
                for index in range(len(op.operands)):
                    self._repeat(op, index, from_end)

    def _batch_axis(self, value: SSAValue) -> int | None:
        return self._changed_axis(self.traced.get(value), shape_of(value))

    def _changed_axis(self, before: Sequence[int] | None, after: Sequence[int | None] | None) -> int | None:
        if before is None or after is None or len(before) != len(after):
            return None
        changed = (i for i, extent in enumerate(after) if extent and before[i] * self.new == extent * self.old)
        return next(changed, None)

    @staticmethod
    def _across(op: OnnxOp, axis: int) -> bool:
        return bool(op.attr("axis") % len(shape_of(op.operands[0]) or (0,)) != axis)

    def _reshape(self, op: OnnxOp, axis: int) -> None:
        x, result = op.operands[0], op.results[0]
        before, after = self.traced[x], self.traced.get(result)
        if before is None or after is None:
            return
        slower = math.prod(before[:axis]) * self.outside.get(x, 1)
        for target in range(len(after)):
            start = math.prod(after[:target])
            if start and slower % start == 0 and start * after[target] % (slower * self.old) == 0:
                self.outside[result] = slower // start
                if op.op_type == "Reshape":
                    self._target_shape(op, 1, target)
                return
        raise CompileError(
            f"the batch of {self.old} cannot be changed: this reshape from {list(before)} to {list(after)} splits it",
            node=op.node_name,
            remedy="Export the model with a batch of 1, or keep the input's shape with --input-shape.",
        )

    def _target_shape(self, op: OnnxOp, index: int, axis: int) -> None:
        extents, traced = integers(op.input(index)), self.traced.get(op.results[0])
        if extents is None or traced is None:
            return
        if op.op_type == "Expand":
            axis += len(traced) - len(shape_of(op.operands[0]) or ())
        listed = [item % len(traced) for item in op.attr("axes") or range(-len(extents), 0)]
        if axis in listed and extents[listed.index(axis)] == traced[axis] and traced[axis] % self.old == 0:
            extents[listed.index(axis)] = traced[axis] // self.old * self.new
            _set_constant(op, index, np.array(extents, np.int64))

    def _expanded_constant(self, op: OnnxOp) -> None:
        """PyTorch expands an initial state to the batch size that it computes, but stores it at the traced one."""
        extents, traced = integers(op.input(1)), self.traced.get(op.results[0])
        if extents and traced and (axis := self._changed_axis(traced[-len(extents) :], extents)) is not None:
            self._repeat(op, 0, axis - len(extents))

    def _repeat(self, op: OnnxOp, index: int, axis: int) -> None:
        """Resize a constant that holds the same for each sample, such as an initial state or a class token."""
        array = constant_value(op.input(index))
        if array is None or array.shape != self.traced.get(op.operands[index]) or not -array.ndim <= axis < array.ndim:
            return
        if array.shape[axis] == 1 or array.shape[axis] % self.old:
            return
        moved = np.moveaxis(array, axis, 0)
        samples = moved.reshape(self.outside.get(op.results[0], 1), self.old, -1, *moved.shape[1:])
        if (samples != samples[:, :1]).any():
            raise CompileError(
                f"a constant differs between the {self.old} samples that the model was traced with",
                node=op.node_name,
                remedy="Export the model with a batch of 1, or keep the input's shape with --input-shape.",
            )
        resized = np.repeat(samples[:, :1], self.new, 1).reshape(-1, *moved.shape[1:])
        _set_constant(op, index, np.moveaxis(resized, 0, axis))


def _set_constant(op: OnnxOp, index: int, array: np.ndarray) -> None:
    """Give one op a new constant, leaving the old one to its other readers."""
    old, new = op.operands[index], Graph(InsertPoint.before(op)).const(array)
    set_tensor_name(new, tensor_name(old) if old.has_one_use() else None)
    op.operands[index] = new
