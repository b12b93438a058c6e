"""Operations that combine many elements into one."""

from functools import reduce
from math import prod
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, UnitAttr
from xdsl.ir import Attribute
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, opt_attr_def

from siloom.dialects.qint import shape_of
from siloom.dialects.qreal.base import QrealOp, RealTensor, remembered
from siloom.dialects.qreal.moves import MoveOp
from siloom.dialects.qreal.numbers import INFINITY, exact
from siloom.dialects.qreal.values import Shape
from siloom.dialects.qreal.windows import Window, channels_first
from siloom.dialects.syntax import integers, listed
from siloom.support.arrays import Array, compact


@irdl_op_definition
class MatMulOp(QrealOp):
    """The matrix product, as NumPy's `matmul` has it."""

    name = "qreal.matmul"

    lhs = operand_def(RealTensor)
    rhs = operand_def(RealTensor)

    def check(self) -> None:
        a, b = map(shape_of, self.operands)
        self.require(a and b and a[-1] == b[-2:][0], "the operands' inner sizes must agree")
        try:
            shape = (*np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:])
        except ValueError:
            shape = None
        self.require(shape == self.shape, "the result must have the operands' batch, rows and columns")

    def compute(self, *operands: Array) -> Array:
        return np.asarray(operands[0] @ operands[1], object)


class WindowOp(QrealOp):
    """Slides a `kernel` over `[batch, channels, spatial...]`. The result's shape says how far.

    `strides` and `dilations` are 1 if they are left out. `pads` has the amounts before each axis, and then those after.
    """

    input = operand_def(RealTensor)
    kernel = attr_def(DenseArrayBase)
    strides = opt_attr_def(DenseArrayBase)
    dilations = opt_attr_def(DenseArrayBase)
    pads = opt_attr_def(DenseArrayBase)

    @staticmethod
    def attributes_of(window: Window) -> dict[str, Attribute]:
        optional = {"strides": window.strides, "dilations": window.dilations, "pads": window.before + window.after}
        given = {name: sizes for name, sizes in optional.items() if set(sizes) != {int(name != "pads")}}
        return {name: integers(sizes) for name, sizes in {"kernel": window.kernel, **given}.items()}

    def channels_first(self) -> Shape:
        """The result's shape, in the input's layout."""
        return self.shape

    @property
    @remembered
    def window(self) -> Window:
        rank = len(self.kernel)
        strides, dilations = ((1,) * rank if x is None else listed(x) for x in (self.strides, self.dilations))
        pads = (0,) * 2 * rank if self.pads is None else listed(self.pads)
        sizes = shape_of(self.input)[2:], self.channels_first()[2:]
        return Window(*sizes, listed(self.kernel), strides, dilations, pads[:rank], pads[rank:])

    def check(self) -> None:
        self.require(len(shape_of(self.input)) == len(self.shape) > 2, "there must be a batch, channels and more axes")
        window = self.window
        lengths = set(map(len, vars(window).values()))
        self.require(len(lengths) == 1, "the kernel, strides, dilations and pads must have the input's spatial rank")
        positive = min(window.kernel + window.strides + window.dilations) > 0
        self.require(positive, "the kernel, strides and dilations must be above zero")


@irdl_op_definition
class ConvOp(WindowOp):
    """Convolution by `[filters, channels / groups, kernel...]`. With `channels_last`, the filters are the last axis."""

    name = "qreal.conv"

    input = operand_def(RealTensor)
    weights = operand_def(RealTensor)
    channels_last = opt_attr_def(UnitAttr)

    @property
    def groups(self) -> int:
        return shape_of(self.input)[1] // shape_of(self.weights)[1]

    def channels_first(self) -> Shape:
        if self.channels_last is None:
            return self.shape
        return tuple(self.shape[axis] for axis in channels_first(len(self.shape)))

    def check(self) -> None:
        super().check()
        (batch, channels, *_), weights = map(shape_of, self.operands)
        fits = weights[2:] == self.window.kernel and 0 < weights[1] <= channels and not channels % weights[1]
        self.require(
            fits and not weights[0] % self.groups, "the weights must be [filters, channels / groups, kernel...]"
        )
        self.require(self.channels_first()[:2] == (batch, weights[0]), "the result must have the batch and the filters")

    def compute(self, *operands: Array) -> Array:
        (x, weights), window, groups = operands, self.window, self.groups
        patches = window.patches(x, 0).reshape(len(x), groups, -1, prod(window.outputs), prod(window.kernel))
        rows = patches.swapaxes(2, 3).reshape(len(x), groups, prod(window.outputs), -1)
        sums = weights.reshape(groups, len(weights) // groups, -1) @ rows.swapaxes(2, 3)
        result = sums.reshape(self.channels_first())
        return np.asarray(result if self.channels_last is None else np.moveaxis(result, 1, -1))


class PoolOp(WindowOp):
    def check(self) -> None:
        super().check()
        self.require(self.shape[:2] == shape_of(self.input)[:2], "the batch and the channels must not change")

    @property
    def taps(self) -> tuple[int, ...]:
        """The kernel's axes among those of the window's patches."""
        return tuple(range(-self.window.rank, 0))


@irdl_op_definition
class MaxPoolOp(PoolOp, MoveOp):
    """The greatest of each window. Padding never wins."""

    name = "qreal.max_pool"

    ORDERED: ClassVar[bool] = True

    def check(self) -> None:
        super().check()
        self.require(self.window.always_reads, "each window must hold some of the input")

    def compute(self, *operands: Array) -> Array:
        return np.asarray(self.window.patches(operands[0], -(INFINITY**2)).max(self.taps))


@irdl_op_definition
class AveragePoolOp(PoolOp):
    """The mean of each window. With `count_pads`, the padding counts as zeros."""

    name = "qreal.average_pool"

    count_pads = opt_attr_def(UnitAttr)

    def check(self) -> None:
        super().check()
        self.require(self.counts().all(), "each window must hold something to count")

    def counts(self) -> Array:
        """Each window's divisor. A window may hang over the end of the padding too, and that part never counts."""
        window = self.window
        counted = [
            window.inside(axis) if self.count_pads is None else window.taps(axis) < size + window.after[axis]
            for axis, size in enumerate(window.inputs)
        ]
        return compact(reduce(np.multiply.outer, [mask.sum(axis=1) for mask in counted]))

    def compute(self, *operands: Array) -> Array:
        return np.asarray(self.window.patches(operands[0], 0).sum(self.taps) / exact(self.counts()))


class ReduceOp(QrealOp):
    """The result has size 1 along `axes`, or lacks them."""

    input = operand_def(RealTensor)
    axes = attr_def(DenseArrayBase)

    @property
    def kept(self) -> Shape:
        return tuple(1 if axis in listed(self.axes) else size for axis, size in enumerate(shape_of(self.input)))

    def check(self) -> None:
        axes, kept = listed(self.axes), self.kept
        self.require(sorted(set(axes) & set(range(len(kept)))) == list(axes), "the axes must be the input's, ascending")
        dropped = tuple(size for axis, size in enumerate(kept) if axis not in axes)
        self.require(self.shape in (kept, dropped), f"the result's shape must be {list(kept)} or {list(dropped)}")


@irdl_op_definition
class ReduceSumOp(ReduceOp):
    """The sum over `axes`."""

    name = "qreal.reduce_sum"

    def compute(self, *operands: Array) -> Array:
        return np.asarray(operands[0].sum(listed(self.axes)), object).reshape(self.shape)


class ExtremeOp(ReduceOp):
    least = opt_attr_def(UnitAttr)

    @property
    def sign(self) -> int:
        return 1 if self.least is None else -1


@irdl_op_definition
class ReduceExtremeOp(ExtremeOp, MoveOp):
    """The greatest over `axes`, or the `least`."""

    name = "qreal.reduce_extreme"

    ORDERED: ClassVar[bool] = True

    def compute(self, *operands: Array) -> Array:
        return np.asarray(self.sign * np.max(self.sign * operands[0], listed(self.axes)), object).reshape(self.shape)


@irdl_op_definition
class ArgExtremeOp(ExtremeOp):
    """The position of the greatest along one axis, or of the `least`. The first of equals wins, or the `last`.

    `by_pairs` changes no result. It asks for a circuit that compares every pair at once: more logic, but less latency.
    """

    name = "qreal.arg_extreme"

    last = opt_attr_def(UnitAttr)
    by_pairs = opt_attr_def(UnitAttr)

    def check(self) -> None:
        self.require(len(self.axes) == 1, "there must be one axis")
        super().check()

    def compute(self, *operands: Array) -> Array:
        x, (axis,) = self.sign * operands[0], listed(self.axes)
        found = x.argmax(axis) if self.last is None else x.shape[axis] - 1 - np.flip(x, axis).argmax(axis)
        return np.asarray(found).reshape(self.shape)


@irdl_op_definition
class TopKOp(QrealOp):
    """The positions of each row's greatest elements, greatest first: `[rows, n]` gives `[rows, k]`.

    Of equals, the first comes first.
    """

    name = "qreal.top_k"

    input = operand_def(RealTensor)

    def check(self) -> None:
        sizes, shape = shape_of(self.input), self.shape
        fits = len(sizes) == len(shape) == 2 and sizes[0] == shape[0] and 0 < shape[1] <= sizes[1]
        self.require(fits, "the shapes must be [rows, n] and [rows, k], with k from 1 to n")

    def compute(self, *operands: Array) -> Array:
        return np.argsort(-operands[0], 1, kind="stable")[:, : self.shape[1]]
