"""What the qint passes share: replacing an operation by a newly built value, and tidying up afterwards."""

from collections.abc import Callable

from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from siloom.dialects import qint
from siloom.support.arrays import Array
from siloom.transforms.dead_code import remove_unused

type Rule = Callable[[qint.Builder, qint.QintOp], SSAValue | None]
"""Builds a value equal to the operation's result, or returns None."""


class _Rules(RewritePattern):
    def __init__(self, rules: tuple[Rule, ...]) -> None:
        self.rules, self.intervals = rules, qint.Intervals()

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: qint.QintOp, rewriter: PatternRewriter, /) -> None:
        if not op.result.uses:
            rewriter.erase(op)
            return
        if not op.operands:
            return
        b = qint.Builder(InsertPoint.before(op), op.node_name, self.intervals)
        for rule in self.rules:
            if (value := rule(b, op)) is not None:
                rewriter.replace(op, [], [inherit(b, op, value)])
                return


def inherit(b: qint.Builder, old: qint.QintOp, value: SSAValue) -> SSAValue:
    """Gives a replacement the shape, the proved range and the marks of the operation that it replaces."""
    value = b.broadcast(value, qint.shape_of(old.result))
    if not value.uses:
        value = b.claim(value, *qint.range_of(old.result))
    if old.codes is not None and isinstance(value.owner, qint.QintOp) and not isinstance(value.owner, qint.ConstantOp):
        value.owner.attributes.setdefault("codes", old.codes)
    return value


def rewrite(module: ModuleOp, *rules: Rule, repeat: bool = True) -> None:
    PatternRewriteWalker(_Rules(rules), apply_recursively=repeat).rewrite_module(module)
    tidy(module)


def functions(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration]


def tidy(module: ModuleOp) -> None:
    """Removes unused operations, and makes each function's type that of what it returns."""
    for function in functions(module):
        block = function.body.block
        remove_unused(block)
        assert block.last_op is not None
        function.function_type = FunctionType.from_lists(block.arg_types, block.last_op.operand_types)


def producer[T: qint.QintOp](value: SSAValue, kind: type[T]) -> T | None:
    """The operation of this kind that makes the value, if nothing else reads it."""
    return value.owner if isinstance(value.owner, kind) and value.has_one_use() else None


def split_constant(op: qint.QintOp) -> tuple[SSAValue, Array] | None:
    """The computed and the constant operand of a commutative operation."""
    for computed, other in (op.operands, op.operands[::-1]):
        if (values := qint.constant_value(other)) is not None:
            return computed, values
    return None
