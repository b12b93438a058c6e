"""Short ways to build the operators whose settings are operands."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from numpy.typing import DTypeLike
from xdsl.ir import SSAValue

from siloom.dialects.onnx import Graph, dtype_of


def indices(g: Graph, items: Iterable[int]) -> SSAValue:
    return g.const(np.array(list(items), np.int64))


def like(g: Graph, number: object, value: SSAValue) -> SSAValue:
    """A constant with the element type of `value`."""
    return g.const(np.asarray(number).astype(dtype_of(value)))


def reshape(g: Graph, x: SSAValue, shape: Iterable[int]) -> SSAValue:
    """`x` in another shape, where 0 is an empty axis and not a copy of the old extent."""
    shape = list(shape)
    if 0 in shape:
        return g.op("Reshape", x, indices(g, shape), allowzero=1)
    return g.op("Reshape", x, indices(g, shape))


def transpose(g: Graph, x: SSAValue, order: Iterable[int]) -> SSAValue:
    order = list(order)
    return x if order == sorted(order) else g.op("Transpose", x, perm=order)


def swap_last_axes(g: Graph, x: SSAValue, rank: int) -> SSAValue:
    """The transpose of each matrix in `x`. A vector is its own."""
    return x if rank < 2 else transpose(g, x, [*range(rank - 2), rank - 1, rank - 2])


def channels_first(g: Graph, x: SSAValue, rank: int) -> SSAValue:
    return transpose(g, x, [0, rank - 1, *range(1, rank - 1)])


def channels_last(g: Graph, x: SSAValue, rank: int) -> SSAValue:
    return transpose(g, x, [0, *range(2, rank), 1])


def section(g: Graph, x: SSAValue, axis: int, start: int, stop: int, step: int = 1) -> SSAValue:
    """`x[start:stop:step]` along one axis."""
    return g.op("Slice", x, *(indices(g, [item]) for item in (start, stop, axis, step)))


def flip(g: Graph, x: SSAValue, axis: int) -> SSAValue:
    return section(g, x, axis, -1, np.iinfo(np.int64).min, -1)


def squeeze(g: Graph, x: SSAValue, *axes: int) -> SSAValue:
    return g.op("Squeeze", x, indices(g, axes))


def unsqueeze(g: Graph, x: SSAValue, *axes: int) -> SSAValue:
    return g.op("Unsqueeze", x, indices(g, axes))


def concat(g: Graph, parts: list[SSAValue], axis: int) -> SSAValue:
    return parts[0] if len(parts) == 1 else g.op("Concat", *parts, axis=axis)


def cast(g: Graph, x: SSAValue, dtype: DTypeLike) -> SSAValue:
    return x if dtype_of(x) == dtype else g.op("Cast", x, to=np.dtype(dtype))


def scaled(g: Graph, x: SSAValue, factor: float) -> SSAValue:
    return x if factor == 1 else g.op("Mul", x, like(g, factor, x))


def chain(g: Graph, op_type: str, terms: list[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: g.op(op_type, a, b), terms)
