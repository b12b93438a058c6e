"""Tensors as ways of reading a stream.

Reshapes, transposes, slices and windows only change the way of reading. No hardware exists until something needs the
elements in a given order, and then there is one `flow.reorder` for the whole chain, or none if they come that way.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import gcd, prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects import qint
from siloom.dialects.flow import Loop, Nest, stream_of
from siloom.dialects.flow.nest import addresses, grouped, merged
from siloom.dialects.syntax import listed
from siloom.support.arrays import Array


class Order(NamedTuple):
    """Elements travel as `tensor.reshape(shape).transpose(axes)`."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]

    @staticmethod
    def row_major(shape: Sequence[int]) -> Order:
        return Order(tuple(shape), tuple(range(len(shape))))

    @property
    def travelling(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)


def slowest_first(paces: Sequence[float]) -> tuple[int, ...]:
    return tuple(sorted(range(len(paces)), key=lambda index: -paces[index]))


def paces(loops: Sequence[Loop]) -> list[int]:
    """How far each loop of one axis moves. A loop that repeats belongs just inside the one before it."""
    found: list[int] = []
    for loop in loops:
        pace = gcd(*loop.table) if loop.table else abs(loop.stride)
        found.append(pace or (found[-1] if found else 0))
    return found


@dataclass(frozen=True)
class Access:
    """Each axis is a few loops over `source`. `origin`, `limits` and `fill` are as in a `Nest` of one lane."""

    source: SSAValue
    axes: tuple[tuple[Loop, ...], ...]
    origin: tuple[int, ...] = (0,)
    limits: tuple[int, ...] = ()
    fill: int = 0

    @staticmethod
    def of(source: SSAValue, order: Order, shape: Sequence[int]) -> Access:
        """The tensor of `shape` that a stream carries in `order`."""
        strides = {axis: prod(order.travelling[place + 1 :]) for place, axis in enumerate(order.axes)}
        groups = grouped([Loop(size, strides[axis]) for axis, size in enumerate(order.shape)], shape)
        assert groups is not None
        return Access(source, tuple(groups))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(prod(loop.extent for loop in axis) for axis in self.axes)

    @property
    def loops(self) -> tuple[Loop, ...]:
        return tuple(chain(*self.axes))

    def nest(self, loops: Sequence[Loop]) -> Nest:
        return Nest(tuple(loops), np.array([self.origin]), self.limits, self.fill).simplified()

    def natural_order(self) -> Order:
        """The order that follows the source most closely, and so needs the least buffer."""
        return Order(tuple(loop.extent for loop in self.loops), slowest_first([*chain(*map(paces, self.axes))]))

    def axis_order(self) -> Order:
        """The most natural order in which no axis is split."""
        return Order(self.shape, slowest_first([max(paces(axis), default=np.inf) for axis in self.axes]))

    def in_order(self, order: Order) -> Nest | None:
        """None if the loops cannot be cut as the order asks."""
        groups = grouped(self.loops, order.shape)
        return None if groups is None else self.nest([loop for axis in order.axes for loop in groups[axis]])

    def is_free(self, order: Order) -> bool:
        """Whether the source already is this tensor in that order."""
        nest = self.in_order(order)
        return nest is not None and nest.is_straight(stream_of(self.source).size)

    def reshaped(self, shape: Sequence[int]) -> Access | None:
        groups = grouped(self.loops, shape)
        return None if groups is None else replace(self, axes=tuple(groups))

    def transposed(self, permutation: Sequence[int]) -> Access:
        return replace(self, axes=tuple(self.axes[axis] for axis in permutation))

    def broadcast(self, shape: Sequence[int]) -> Access:
        axes = ((),) * (len(shape) - len(self.axes)) + self.axes
        return replace(self, axes=tuple(axis or merged([Loop(size)]) for axis, size in zip(axes, shape, strict=True)))

    def gathered(self, axis: int, indices: Array) -> Access | None:
        """None if padding lies along the axis."""
        if any(any(loop.guards) for loop in self.axes[axis]):
            return None
        table = addresses(self.axes[axis])[indices]
        origin = (self.origin[0] + int(table[0]), *self.origin[1:])
        return replace(
            self, axes=(*self.axes[:axis], _loops_of(table - table[0]), *self.axes[axis + 1 :]), origin=origin
        )

    def viewed(self, view: qint.ViewOp) -> Access | None:
        """None if the view cuts into an axis that is not one plain loop, or pads with a second fill."""
        shape, strides, offsets = qint.shape_of(view.result), view.strides.array, listed(view.offsets)
        fill = view.fill.value.data if view.fill is not None and view.pads() else self.fill
        if self.limits and fill != self.fill:
            return None
        padded = [axis for axis, margin in enumerate(view.margins()) if any(margin)]
        guards = len(self.limits)
        moves = np.zeros((len(self.axes), 1 + guards + len(padded)), np.int64)
        moves[padded, 1 + guards + np.arange(len(padded))] = 1
        kept: dict[int, tuple[Loop, ...]] = {}
        for axis, loops in enumerate(map(merged, self.axes)):
            users = [user for user in np.flatnonzero(strides[:, axis]).tolist() if shape[user] > 1]
            if len(loops) == 1 and loops[0].table is None:
                moves[axis, : 1 + guards] = loops[0].stride, *map(loops[0].guard, range(guards))
            elif loops:
                whole = len(users) == 1 and not offsets[axis] and shape[users[0]] == self.shape[axis]
                if not whole or strides[users[0], axis] != 1 or np.count_nonzero(strides[users[0]]) > 1:
                    return None
                kept[users[0]] = loops
        axes = tuple(
            kept.get(axis) or merged([Loop(size, move[0], tuple(move[1:]))])
            for axis, (size, move) in enumerate(zip(shape, (strides @ moves).tolist(), strict=True))
        )
        origin = np.array([*self.origin, *[0] * len(padded)]) + np.array(offsets) @ moves
        limits = (*self.limits, *(self.shape[axis] for axis in padded))
        return Access(self.source, axes, tuple(origin.tolist()), limits, fill)


def _loops_of(table: Array) -> tuple[Loop, ...]:
    """Loops that visit a table's addresses, which start at 0. Regular runs become strides, which can be unrolled."""
    if len(table) == 1:
        return ()
    stride = int(table[1])
    regular = int(np.argmin(np.append(table == stride * np.arange(len(table)), False)))
    for run in range(regular, 1, -1):
        if len(table) % run == 0 and (np.diff(table.reshape(-1, run)) == stride).all():
            return (*_loops_of(table[::run]), Loop(run, stride))
    return (Loop(len(table), table=tuple(table.tolist())),)
