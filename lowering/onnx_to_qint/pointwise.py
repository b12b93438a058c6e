"""Apply a pointwise formula to values, building no hardware unless two different tensors meet in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from siloom.dialects.qint import Builder
from siloom.lowering.onnx_to_qint.constants import fold
from siloom.lowering.onnx_to_qint.exact import exact
from siloom.lowering.onnx_to_qint.expressions import (
    Argument,
    Call,
    Evaluator,
    Expression,
    Function,
    Literal,
    map_leaves,
    substitute,
    walk,
)
from siloom.lowering.onnx_to_qint.forcing import as_mapped, combine, to_linear
from siloom.lowering.onnx_to_qint.linear import as_linear, scale, total
from siloom.lowering.onnx_to_qint.moves import settle
from siloom.lowering.onnx_to_qint.primitives import ADD, MULTIPLY, SELECT
from siloom.lowering.onnx_to_qint.values import Constant, Deferred, Mapped, Settled, Term, Value, constant

MAX_EXPRESSION = 240  # operations, after which the chain so far is computed


def apply(b: Builder, formula: Expression, *operands: Value) -> Value:
    """The formula's arguments X, Y and Z stand for the operands."""
    if (moved := _before_move(b, formula, operands)) is not None:
        return moved
    settled = [settle(operand) for operand in operands]
    known: dict[Expression, Settled] = {}
    for part in walk(formula):
        if isinstance(part, Call):
            known[part] = _call(b, part.function, [known[operand] for operand in part.operands])
        else:
            known[part] = settled[part.index] if isinstance(part, Argument) else constant(part.values)
    return known[formula]


def _before_move(b: Builder, formula: Expression, operands: Sequence[Value]) -> Deferred | None:
    """Takes the formula inside the deferred move that its operands share, if it is the same for every element."""
    variables = [operand for operand in operands if not isinstance(operand, Constant)]
    first = variables[0] if variables else None
    if not isinstance(first, Deferred) or not all(isinstance(x, Deferred) and x.move is first.move for x in variables):
        return None
    if np.broadcast_shapes(*(operand.shape for operand in operands)) != first.shape:
        return None
    if any(part.values.size > 1 for part in walk(formula) if isinstance(part, Literal)):
        return None
    scalars = {i: x.values() for i, x in enumerate(operands) if isinstance(x, Constant)}
    if any(values.size > 1 for values in scalars.values()):
        return None
    literals = {index: Literal(values.reshape(())) for index, values in scalars.items()}
    uniform = map_leaves(formula, lambda leaf: _scalar(leaf, literals))
    if first.ordered and (len(set(variables)) > 1 or not _never_falls(substitute(uniform, Argument()))):
        return None
    columns = [x.parts if isinstance(x, Deferred) else [constant(0)] * len(first.parts) for x in operands]
    parts = tuple(apply(b, uniform, *row) for row in zip(*columns, strict=True))
    return replace(first, parts=parts, otherwise=lambda: apply(b, formula, *map(settle, operands)))


def _scalar(leaf: Argument | Literal, literals: dict[int, Literal]) -> Expression:
    return Literal(leaf.values.reshape(())) if isinstance(leaf, Literal) else literals.get(leaf.index, leaf)


def _never_falls(expression: Expression) -> bool:
    span = Evaluator(expression).enclose(np.zeros(1, int), np.array([-1e100]), np.array([1e100]))
    return not (span.falls | np.isnan(span.low) | np.isnan(span.high)).any()


def _call(b: Builder, function: Function, operands: Sequence[Settled]) -> Settled:
    constants = [operand for operand in operands if isinstance(operand, Constant)]
    if len(constants) == len(operands):
        return fold(function, b.node, constants)
    linears = [as_linear(operand) for operand in operands if not isinstance(operand, Mapped)]
    if len(linears) == len(operands):
        if function == ADD or (function == MULTIPLY and constants):
            return combine(b, function, linears)
        if function == SELECT and isinstance(operands[0], Constant):
            mask, chosen, otherwise = linears
            return total(scale(chosen, mask.offset, mask.shape), scale(otherwise, exact(1 - mask.offset)))
    mapped = [None if isinstance(x, Constant) else _of_bounded_depth(b, as_mapped(x)) for x in operands]
    base, *others = (x.terms for x in mapped if x is not None)
    if not all(_same_terms(base, other) for other in others):
        return combine(b, function, [to_linear(b, operand) for operand in operands])
    remaining = iter(constants)
    expressions = tuple(Literal(next(remaining).values()) if x is None else x.expression for x in mapped)
    return Mapped(np.broadcast_shapes(*(x.shape for x in operands)), base, Call(function, expressions, b.node))


def _of_bounded_depth(b: Builder, value: Mapped) -> Mapped:
    long = sum(isinstance(part, Call) for part in walk(value.expression)) > MAX_EXPRESSION
    return as_mapped(to_linear(b, value)) if long else value


def _same_terms(first: Sequence[Term], second: Sequence[Term]) -> bool:
    return len(first) == len(second) and all(
        one.codes is other.codes and np.all(one.gain == other.gain) for one, other in zip(first, second, strict=True)
    )
