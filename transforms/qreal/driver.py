"""The registry of patterns, and the driver that applies them to each operation after its operands.

How a value is best rounded depends on the widths of the integers before it, which are known only once those are
lowered. So there is one sweep in program order, and not a pass for each pattern.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from xdsl.ir import Block, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from siloom.dialects import qreal
from siloom.dialects.qint import shape_of
from siloom.dialects.qreal import Constant, ConstantOp, Linear, QrealOp, RealOp, SumOp, Term, constant_of
from siloom.dialects.qreal.numbers import exact
from siloom.support.errors import CompileError, InvalidModel, Unquantised
from siloom.transforms.qreal.forms import Form, Mapped
from siloom.transforms.qreal.labels import label
from siloom.transforms.qreal.sharing import SharingBuilder

type Replacement = SSAValue | Form
type Rewrite = Callable[[Any, Driver], Replacement | list[Replacement] | None]
type Waits = Callable[[Any, Driver], SSAValue | None]


@dataclass(frozen=True)
class Pattern:
    name: str
    kind: type[RealOp]
    rewrite: Rewrite
    waits: Waits | None


PATTERNS: list[Pattern] = []


def pattern[T: Rewrite](name: str, kind: type[RealOp], waits: Waits | None = None) -> Callable[[T], T]:
    """Registers a function that returns what replaces an operation, or None to leave it to the next pattern.

    `waits` may hold the operation back until a user asks for its value, by returning the move that it waits behind.
    """

    def register(rewrite: T) -> T:
        PATTERNS.append(Pattern(name, kind, rewrite, waits))
        return rewrite

    return register


@pattern("fold-constants", QrealOp)
def fold_constants(op: QrealOp, r: Driver) -> Constant | None:
    """An operation on constants is a constant."""
    return qreal.fold(op)


@contextmanager
def blaming(node: str | None) -> Iterator[None]:
    """Names the node in an error that names none."""
    try:
        yield
    except CompileError as error:
        if error.node or not node:
            raise
        kind = next(kind for kind in (InvalidModel, Unquantised, CompileError) if isinstance(error, kind))
        raise kind(error.cause, node=node, remedy=error.remedy) from None


class Driver:
    """Rewrites the operations of one block, and puts all that it makes at one point after them.

    It erases nothing, since two users may want a value that waits in different ways. What is dead goes afterwards.
    A pattern builds qint with `b`, and qreal with `q`, or with `unnamed` for the scalings that belong to no node.
    """

    def __init__(
        self, point: InsertPoint, builder: type[SharingBuilder] = SharingBuilder, only: Collection[str] = ()
    ) -> None:
        """If `only` names any patterns, the others apply just to the operands that those ask for."""
        self.point = point
        self.b = builder(point)
        self.q = self.unnamed = qreal.Builder(point)
        self.waiting: dict[SSAValue, SSAValue] = {}
        """For each value that is held back, the move that it is, or that it is a function of."""
        self.as_functions: dict[SSAValue, Mapped] = {}
        """What `as_mapped` found, so that each pattern need not work it out again."""
        self._enabled = [each for each in PATTERNS if not only or each.name in only]
        self._visited: dict[SSAValue, SSAValue] = {}
        self._settled: dict[SSAValue, SSAValue] = {}
        self._functions: dict[SSAValue, Mapped] = {}
        self._arguments: dict[tuple[SSAValue, ...], list[SumOp]] = {}

    def within(self, block: Block) -> Driver:
        return Driver(InsertPoint.at_end(block), type(self.b))

    @contextmanager
    def at(self, op: RealOp) -> Iterator[None]:
        """What is built meanwhile has the operation's node and location."""
        outer = self.b, self.q
        self.b, self.q = (
            self.b.for_node(op.node_name, op.location),
            qreal.Builder(self.point, op.node_name, op.location),
        )
        try:
            yield
        finally:
            self.b, self.q = outer

    @contextmanager
    def on_behalf_of(self, value: SSAValue) -> Iterator[None]:
        """What is built meanwhile belongs to the node that gives the value, and a refusal names that node."""
        op = value.owner if isinstance(value.owner, RealOp) else None
        with blaming(op.node_name if op else None), self.at(op) if op else nullcontext():
            yield

    def sweep(self, ops: Iterable[object]) -> None:
        for op in list(ops):
            if isinstance(op, RealOp) and op.results:
                with blaming(op.node_name):
                    self.visit(op.results[0])

    def visit(self, value: SSAValue) -> SSAValue:
        """What stands for the value once the patterns have seen it. That may still wait."""
        op = value.owner
        if value in self._visited or not isinstance(op, RealOp) or isinstance(op, ConstantOp | SumOp):
            return self._visited.get(value, value)
        op.operands = list(map(self.visit, op.operands))
        move = None if all(map(constant_of, op.operands)) else self._move_to_wait_behind(op)
        results = None if move else self._rewrite(op, self._enabled)
        if results is None:
            self.point.block.detach_op(op)
            Rewriter.insert_op(op, self.point)
        if move:
            self.waiting[value] = move
        self._visited.update(zip(op.results, results or op.results, strict=True))
        if results and isinstance(op, QrealOp) and isinstance(new := results[0].owner, SumOp):
            label(op, new.linear)
        return self._visited[value]

    def _move_to_wait_behind(self, op: RealOp) -> SSAValue | None:
        return next((each.waits(op, self) for each in PATTERNS if each.waits and isinstance(op, each.kind)), None)

    def _rewrite(self, op: RealOp, patterns: Sequence[Pattern]) -> list[SSAValue] | None:
        with self.at(op):
            for each in patterns:
                if isinstance(op, each.kind) and (found := each.rewrite(op, self)) is not None:
                    pairs = zip(found if isinstance(found, list) else [found], op.results, strict=True)
                    return [self.visit(self.value(new, shape_of(old))) for new, old in pairs]
        return None

    def finish(self, value: SSAValue) -> SSAValue:
        """Nothing will use the value, so it waits no longer."""
        op = (value := self.visit(value)).owner
        if value in self.waiting and isinstance(op, RealOp):
            with blaming(op.node_name):
                if results := self._rewrite(op, self._enabled):
                    return self.finish(results[0])
        return value

    def settle(self, value: SSAValue) -> SSAValue:
        """The value as a constant, a sum, or a function of a sum."""
        op = (value := self.visit(value)).owner
        if isinstance(op, ConstantOp | SumOp) or value in self._functions:
            return value
        if value not in self._settled:
            if not isinstance(op, RealOp):
                raise CompileError(
                    "it reads reals that no qreal operation makes", remedy="Give it a qreal.sum of codes."
                )
            if (results := self._rewrite(op, PATTERNS)) is None:
                raise CompileError(f"no pattern lowers {op.name}", node=op.node_name)
            self._settled.update(zip(op.results, map(self.settle, results), strict=True))
        return self._settled[value]

    def read(self, value: Replacement) -> Form:
        """Likewise, in the form to compute with."""
        if not isinstance(value, SSAValue):
            return value
        op = (value := self.settle(value)).owner
        return (
            op.constant
            if isinstance(op, ConstantOp)
            else op.linear
            if isinstance(op, SumOp)
            else self._functions[value]
        )

    def value(self, form: Replacement, shape: qreal.Shape | None = None) -> SSAValue:
        """The opposite: a form as a value, broadcast to `shape`."""
        if isinstance(form, SSAValue):
            form = self.read(form) if shape not in (None, shape_of(form)) else form
        if isinstance(form, SSAValue):
            return form
        shape = form.shape if shape is None else shape
        if isinstance(form, Constant):
            return self.q.value(replace(form, data=np.broadcast_to(form.data, shape)))
        if isinstance(form, Linear):
            return self.q.value(replace(form, shape=shape))
        last = form.expression
        if (form.shape, shape_of(last)) != (shape, shape):
            assert isinstance(last.owner, QrealOp)
            form = Mapped(shape, form.argument, last := self.q.copy(last.owner, last.owner.operands, shape))
        self._visited[last], self._functions[last] = last, form
        return last

    def argument(self, terms: Sequence[Term]) -> SSAValue:
        """The one `qreal.sum` of these terms, so that functions of the same number can be told by their argument."""
        known = self._arguments.setdefault(tuple(codes for codes, _ in terms), [])
        for op in known:
            if all(np.all(mine.exact == theirs) for mine, (_, theirs) in zip(op.gains, terms, strict=True)):
                return op.result
        shape = np.broadcast_shapes(*(shape for codes, gain in terms for shape in (shape_of(codes), gain.shape)))
        new = self.unnamed.value(Linear(shape, tuple(terms), exact(0)))
        assert isinstance(new.owner, SumOp)
        known.append(new.owner)
        return new
