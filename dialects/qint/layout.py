"""Operations that move elements and change none."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, opt_attr_def, var_operand_def

from siloom.dialects.qint.arrays import Bounds, holding, reshape_compact, span
from siloom.dialects.qint.attributes import IntsAttr
from siloom.dialects.qint.base import QintOp, Shape
from siloom.dialects.qint.types import INTEGERS, Range, range_of, shape_of
from siloom.dialects.syntax import integer, integers, listed
from siloom.support.arrays import Array
from siloom.support.limits import TENSOR_ELEMENTS


class LayoutOp(QintOp):
    """Rearranges one tensor."""

    input = operand_def(INTEGERS)

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        if range_of(self.result) == range_of(self.input):
            return [self.compute(*operands)]
        return super().evaluate(*operands)


@irdl_op_definition
class ReshapeOp(LayoutOp):
    """The same elements in row-major order, in the result's shape."""

    name = "qint.reshape"

    READS_ITS_TYPE: ClassVar[bool] = True

    def __init__(self, x: SSAValue, result_type: Attribute) -> None:
        self.initialise((x,), result_type)

    def infer_shape(self) -> Shape:
        self.require(
            prod(shape_of(self.input)) == prod(shape_of(self.result)), "the number of elements must not change"
        )
        return shape_of(self.result)

    def compute(self, *operands: Array) -> Array:
        return operands[0].reshape(-1, *shape_of(self.result))

    def bounds(self, *operands: Bounds) -> Bounds:
        return Bounds(*(reshape_compact(end, shape_of(self.input), shape_of(self.result)) for end in operands[0]))


@irdl_op_definition
class TransposeOp(LayoutOp):
    """Axis `i` of the result is axis `permutation[i]` of the input."""

    name = "qint.transpose"
    permutation = attr_def(DenseArrayBase)

    def __init__(self, x: SSAValue, permutation: Sequence[int], result_type: Attribute | None = None) -> None:
        self.initialise((x,), result_type, permutation=integers(permutation))

    def infer_shape(self) -> Shape:
        shape, axes = shape_of(self.input), listed(self.permutation)
        self.require(sorted(axes) == list(range(len(shape))), "the permutation must name each axis once")
        return tuple(shape[axis] for axis in axes)

    def compute(self, *operands: Array) -> Array:
        return operands[0].transpose(0, *(axis + 1 for axis in listed(self.permutation)))

    def bounds(self, *operands: Bounds) -> Bounds:
        return Bounds(*(end.transpose(listed(self.permutation)) for end in operands[0]))


@irdl_op_definition
class ViewOp(LayoutOp):
    """`result[i] = input[offsets + i @ strides]`, or `fill` where that lies outside the input.

    `strides` has a row for each axis of the result and a column for each axis of the input. Windows, slices, padding,
    reversal and repetition are all views.
    """

    name = "qint.view"
    offsets = attr_def(DenseArrayBase)
    strides = attr_def(IntsAttr)
    fill = opt_attr_def(IntegerAttr)

    READS_ITS_TYPE: ClassVar[bool] = True

    def __init__(
        self, x: SSAValue, offsets: Sequence[int], strides: IntsAttr, result_type: Attribute, fill: int | None = None
    ) -> None:
        self.initialise(
            (x,), result_type, offsets=integers(offsets), strides=strides, fill=None if fill is None else integer(fill)
        )

    def reach(self) -> list[Range]:
        """The least and greatest index read along each axis of the input."""
        moves = self.strides.array * (np.array(shape_of(self.result))[:, np.newaxis] - 1)
        return [
            Range(offset + int(np.minimum(move, 0).sum()), offset + int(np.maximum(move, 0).sum()))
            for offset, move in zip(listed(self.offsets), moves.T, strict=True)
        ]

    def margins(self) -> list[tuple[int, int]]:
        """How far the view reaches before and after each axis of the input."""
        sizes = shape_of(self.input)
        return [(max(-lo, 0), max(hi + 1 - size, 0)) for (lo, hi), size in zip(self.reach(), sizes, strict=True)]

    def pads(self) -> bool:
        return any(map(any, self.margins()))

    def infer_shape(self) -> Shape:
        ranks = len(shape_of(self.result)), len(shape_of(self.input))
        self.require(
            self.strides.data.shape == ranks and len(self.offsets) == ranks[1],
            "there must be an offset for each input axis, and a stride for each pair of result and input axes",
        )
        farthest = max(map(abs, [*listed(self.offsets), *self.strides.array.ravel().tolist()]), default=0)
        self.require(farthest <= TENSOR_ELEMENTS.most, "an offset or a stride is larger than any tensor")
        self.require(self.fill is not None or not self.pads(), "a view that reaches outside its input needs a fill")
        return shape_of(self.result)

    def compute(self, *operands: Array) -> Array:
        (x,), margins = operands, self.margins()
        if self.fill is not None and self.pads():
            fill = self.fill.value.data
            inner = holding(x, max(abs(fill), range_of(self.input).magnitude))
            sizes = [size + sum(margin) for size, margin in zip(x.shape[1:], margins, strict=True)]
            x = np.full((len(x), *sizes), fill, inner.dtype)
            x[:, *(slice(a, size - b) for size, (a, b) in zip(sizes, margins, strict=True))] = inner
        corner = x[:, *(slice(offset + a, None) for offset, (a, _) in zip(listed(self.offsets), margins, strict=True))]
        steps = self.strides.array @ np.array(x.strides[1:])
        return as_strided(corner, (len(x), *shape_of(self.result)), (x.strides[0], *steps), writeable=False)

    def _moved(self, end: Array) -> Array:
        """One end of the bounds. Positions outside the input take the nearest one's, which is a safe guess."""
        shape, index = shape_of(self.result), []
        for size, offset, column in zip(end.shape, listed(self.offsets), self.strides.array.T, strict=True):
            place = np.full((1,) * len(shape), offset)
            for axis in np.flatnonzero(column) if size > 1 else ():
                place = place + column[axis] * np.arange(shape[axis]).reshape(-1, *(1,) * (len(shape) - axis - 1))
            index.append(np.clip(place, 0, size - 1))
        return np.asarray(end[tuple(index)])

    def bounds(self, *operands: Bounds) -> Bounds:
        lo, hi = map(self._moved, operands[0])
        if self.fill is None or not self.pads():
            return Bounds(lo, hi)
        fill = self.fill.value.data
        room = max(abs(fill), operands[0].range.magnitude)
        return Bounds(np.minimum(holding(lo, room), fill), np.maximum(holding(hi, room), fill))


@irdl_op_definition
class GatherOp(LayoutOp):
    """Takes the constant `indices`, a flat list, along `axis`."""

    name = "qint.gather"
    axis = attr_def(IntegerAttr)
    indices = attr_def(IntsAttr)

    def __init__(self, x: SSAValue, axis: int, indices: IntsAttr, result_type: Attribute | None = None) -> None:
        self.initialise((x,), result_type, axis=integer(axis), indices=indices)

    def infer_shape(self) -> Shape:
        shape, axis, indices = shape_of(self.input), self.axis.value.data, self.indices.array
        self.require(0 <= axis < len(shape), "the axis must be one of the input's")
        self.require(
            indices.ndim == 1 and Range(0, shape[axis] - 1).covers(span(indices)),
            "the indices must be a flat list of positions along the axis",
        )
        return (*shape[:axis], len(indices), *shape[axis + 1 :])

    def compute(self, *operands: Array) -> Array:
        return operands[0].take(self.indices.array, self.axis.value.data + 1)

    def bounds(self, *operands: Bounds) -> Bounds:
        axis = self.axis.value.data
        return Bounds(*(end.take(self.indices.array, axis) if end.shape[axis] > 1 else end for end in operands[0]))


@irdl_op_definition
class ConcatOp(QintOp):
    """Joins tensors along `axis`."""

    name = "qint.concat"
    inputs = var_operand_def(INTEGERS)
    axis = attr_def(IntegerAttr)

    def __init__(self, inputs: Sequence[SSAValue], axis: int, result_type: Attribute | None = None) -> None:
        self.initialise(inputs, result_type, axis=integer(axis))

    def infer_shape(self) -> Shape:
        shapes, axis = [shape_of(value) for value in self.inputs], self.axis.value.data
        self.require(shapes and all(0 <= axis < len(shape) for shape in shapes), "the axis must be one of the inputs'")
        others = {(shape[:axis], shape[axis + 1 :]) for shape in shapes}
        self.require(len(others) == 1, "the inputs must agree along all other axes")
        ((before, after),) = others
        return (*before, sum(shape[axis] for shape in shapes), *after)

    def compute(self, *operands: Array) -> Array:
        count = max(map(len, operands))
        return np.concatenate([np.broadcast_to(x, (count, *x.shape[1:])) for x in operands], self.axis.value.data + 1)

    def _joined(self, ends: Sequence[Array]) -> Array:
        axis = self.axis.value.data
        shape = np.max([end.shape for end in ends], axis=0).tolist()
        shapes = [(*shape[:axis], shape_of(value)[axis], *shape[axis + 1 :]) for value in self.inputs]
        return np.concatenate([np.broadcast_to(end, size) for end, size in zip(ends, shapes, strict=True)], axis)

    def bounds(self, *operands: Bounds) -> Bounds:
        return Bounds(self._joined([x.lo for x in operands]), self._joined([x.hi for x in operands]))
