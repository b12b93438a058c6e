"""Pointwise functions of one number, held as expressions until a quantiser says how to round them.

An expression can be evaluated two ways. `enclose` bounds it over many intervals at once in floats, which is quick and
decides nearly every code. `evaluate` gives one value exactly, for the close calls.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from siloom.lowering.onnx_to_qint.exact import Real, exact, floats
from siloom.support.arrays import Array
from siloom.support.errors import InvalidModel


class Span(NamedTuple):
    """What is known of a function over intervals of its argument. NaN bounds mean that nothing is."""

    low: Array
    high: Array
    rises: Any  # whether it may go up somewhere in the interval
    falls: Any

    def widened(self, bits: int = 50) -> Span:
        """Allow for the rounding of floats that are good to this many bits."""
        grow, shrink = 1 + 2.0**-bits, 1 - 2.0**-bits
        low = np.minimum(self.low * grow, self.low * shrink)
        high = np.maximum(self.high * grow, self.high * shrink)
        return Span(low - 1e-300, high + 1e-300, self.rises, self.falls)


class UndefinedError(Exception):
    """A function was given an argument outside its domain."""


class Function(ABC):
    """A pointwise function of one or more reals."""

    name: str

    @abstractmethod
    def exactly(self, *operands: Callable[[], Real]) -> Real:
        """Operands are evaluated on demand, so that a branch that is not taken cannot be undefined."""

    @abstractmethod
    def enclose(self, *operands: Span) -> Span: ...


@dataclass(frozen=True)
class Argument:
    """The number that the expression is a function of. An operator's formula has one for each operand."""

    index: int = 0


@dataclass(frozen=True, eq=False)
class Literal:
    """Exact constants that broadcast against the tensor."""

    values: Array

    @cached_property
    def span(self) -> Span:
        nearest = floats(self.values)
        inexact = np.asarray(self.values != nearest.astype(object), bool)
        low, high = (np.where(inexact, np.nextafter(nearest, end), nearest) for end in (-np.inf, np.inf))
        return Span(low, high, np.False_, np.False_)


@dataclass(frozen=True, eq=False)
class Call:
    function: Function
    operands: tuple[Expression, ...]
    node: str | None = None  # the ONNX node, for errors


type Expression = Argument | Literal | Call


def literal(values: Any) -> Literal:
    return Literal(exact(values))


def walk(expression: Expression) -> Iterator[Expression]:
    """Each distinct subexpression, operands first."""
    seen: set[Expression] = set()

    def visit(part: Expression) -> Iterator[Expression]:
        if part not in seen:
            seen.add(part)
            for operand in part.operands if isinstance(part, Call) else ():
                yield from visit(operand)
            yield part

    return visit(expression)


def map_leaves(expression: Expression, change: Callable[[Argument | Literal], Expression]) -> Expression:
    new: dict[Expression, Expression] = {}
    for part in walk(expression):
        if isinstance(part, Call):
            new[part] = Call(part.function, tuple(new[operand] for operand in part.operands), part.node)
        else:
            new[part] = change(part)
    return new[expression]


def map_literals(expression: Expression, change: Callable[[Array], Array]) -> Expression:
    return map_leaves(expression, lambda leaf: Literal(change(leaf.values)) if isinstance(leaf, Literal) else leaf)


def substitute(expression: Expression, argument: Expression) -> Expression:
    return map_leaves(expression, lambda leaf: argument if isinstance(leaf, Argument) else leaf)


def channel_shape(expression: Expression) -> tuple[int, ...]:
    """The shape over which the function itself varies. Its elements, in row-major order, are the channels."""
    return np.broadcast_shapes(*(part.values.shape for part in walk(expression) if isinstance(part, Literal)))


class Evaluator:
    """Evaluates an expression for given channels, which are flat indices into `shape`."""

    def __init__(self, expression: Expression, shape: tuple[int, ...] | None = None) -> None:
        self.expression, self.parts = expression, list(walk(expression))
        self.shape = channel_shape(expression) if shape is None else shape
        self.channels = int(np.prod(self.shape))

    def _pick(self, array: Array, channels: Any) -> Any:
        if array.size == 1:
            return array.flat[0]
        return np.broadcast_to(array, self.shape).flat[channels]

    def enclose(self, channels: Array, low: Array, high: Array) -> Span:
        """Bounds over the intervals from `low` to `high` of the argument."""
        spans: dict[Expression, Span] = {}
        with np.errstate(all="ignore"):
            for part in self.parts:
                if isinstance(part, Call):
                    spans[part] = part.function.enclose(*(spans[operand] for operand in part.operands))
                elif isinstance(part, Literal):
                    ends = self._pick(part.span.low, channels), self._pick(part.span.high, channels)
                    spans[part] = Span(*ends, np.False_, np.False_)
                else:
                    spans[part] = Span(floats(low), floats(high), low != high, np.False_).widened()
        return Span(*np.broadcast_arrays(*spans[self.expression], channels)[:4])

    def approximately(self, channels: Array, points: Array) -> Array:
        span = self.enclose(channels, points, points)
        return np.asarray((span.low + span.high) / 2)

    def evaluate(self, channel: int, argument: Real) -> Real:
        known: dict[Expression, Real] = {Argument(): argument}

        def value(part: Expression) -> Real:
            if isinstance(part, Literal):
                return self._pick(part.values, channel)  # type: ignore[no-any-return]
            if isinstance(part, Call) and part not in known:
                known[part] = call(part.function, part.node, *(partial(value, x) for x in part.operands))
            return known[part]

        return value(self.expression)


def call(function: Function, node: str | None, *operands: Callable[[], Real]) -> Real:
    """The exact result, or an error that names the node."""
    try:
        return function.exactly(*operands)
    except UndefinedError:
        raise InvalidModel(
            f"{function.name} is undefined at {float(floats(operands[0]())):.6g}, which its input can reach",
            node=node,
            remedy="Keep the input inside the function's domain with Clip, or narrow it with --input-type.",
        ) from None
