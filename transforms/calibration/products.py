"""See any layer's weights as matrices, [groups, inputs, outputs], and its input as vectors that they multiply."""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.onnx import OnnxOp, constant_value
from siloom.support.arrays import Array
from siloom.transforms.calibration.kinds import is_float, kind_of, sizes
from siloom.transforms.calibration.operators import windows
from siloom.transforms.calibration.sites import Use


@dataclass(frozen=True, eq=False)
class Product:
    """The operator `op`, whose operand `slot` is the float constant `weights`. A table of embeddings counts as one."""

    op: OnnxOp
    slot: int
    weights: Array

    @property
    def use(self) -> Use:
        return Use(self.op, self.slot)

    @property
    def data(self) -> Use:
        return Use(self.op, 1 - self.slot)

    @property
    def is_dense(self) -> bool:
        """Whether it is a plain convolution or dense layer, of which `vectors` can be taken."""
        return self.slot == 1 and (self.op.op_type, self.weights.ndim == 2) in (("Conv", False), ("MatMul", True))

    @property
    def axis(self) -> int | None:
        """The weights' axis that runs over output channels, each of which has its own scale."""
        rank = self.weights.ndim
        if self.op.op_type == "MatMul" and rank > 1:
            return rank - 1 if self.slot else rank - 2
        return {"Conv": 0, "ConvTranspose": 1}.get(self.op.op_type) if self.slot else None

    @property
    def channel_axis(self) -> int:
        """Where a dense layer's input and output have their channels, counted from the end."""
        return 1 - self.weights.ndim if self.op.op_type == "Conv" else -1

    def matrices(self) -> Array:
        if self.axis is None:
            return self.weights.reshape(1, -1, 1)
        groups, channels = self.op.attr("group") if self.op.op_type == "Conv" else 1, self.weights.shape[self.axis]
        return np.moveaxis(self.weights, self.axis, 0).reshape(groups, channels // groups, -1).transpose(0, 2, 1)

    def from_matrices(self, matrices: Array) -> Array:
        """The inverse of `matrices`. One row, of scales say, becomes an array that broadcasts against the weights."""
        if self.axis is None:
            return matrices.reshape(self.weights.shape if matrices.size > 1 else ())
        shape = np.moveaxis(self.weights, self.axis, 0).shape
        shape = shape if matrices.size == self.weights.size else (shape[0], *[1] * (len(shape) - 1))
        return np.moveaxis(matrices.transpose(0, 2, 1).reshape(shape), 0, self.axis)

    def vectors(self, x: Array, limit: int, random: np.random.Generator) -> Array:
        """At most `limit` of the vectors that the layer makes of a batch, as [groups, vectors, inputs]."""
        if self.op.op_type == "MatMul":
            rows, groups, rank = x.reshape(-1, x.shape[-1]), 1, 1
        else:
            rows = np.moveaxis(windows(self.op, x.reshape(-1, *x.shape[2:])), 1, self.weights.ndim - 1)
            groups, rank = self.op.attr("group"), self.weights.ndim - 1
        count = prod(rows.shape[:rank])
        chosen = random.choice(count, limit, replace=False) if count > limit else np.arange(count)
        return np.asarray(
            rows[np.unravel_index(chosen, rows.shape[:rank])].reshape(len(chosen), groups, -1).swapaxes(0, 1)
        )

    def bias(self) -> Use | None:
        """The constant that is added to each of a dense layer's output channels, if there is one."""
        if self.op.op_type == "Conv":
            return Use(self.op, 2) if self.op.constant(2) is not None else None
        result = self.op.results[0]
        add = result.get_user_of_unique_use()
        if add is None or kind_of(add) != "Add" or sizes(add.results[0]) != sizes(result):
            return None
        use = Use(add, 1 - list(add.operands).index(result))
        return use if _is_row(use.value, self.weights.shape[1]) else None


def _is_row(value: SSAValue, length: int) -> bool:
    array = constant_value(value)
    return array is not None and is_float(value) and array.size == length and array.shape[-1:] == (length,)
