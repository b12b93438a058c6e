"""Rewrites that turn exact reals into integer programs, a piece at a time. See docs/dialects.md."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint
from xdsl.transforms.dead_code_elimination import region_dce

from siloom.dialects.interpreter import only_function
from siloom.dialects.qreal import RELOADABLE
from siloom.support.errors import CompileError
from siloom.transforms.qreal import patterns as patterns
from siloom.transforms.qreal.driver import PATTERNS, Driver, pattern
from siloom.transforms.qreal.first_circuits import FIRST_CIRCUITS, FirstCircuitsBuilder
from siloom.transforms.qreal.reloadable import ReloadableBuilder
from siloom.transforms.qreal.sharing import SharingBuilder

__all__ = ["PATTERNS", "Driver", "Rewrite", "pattern", "swept"]


def _builder(function: FuncOp) -> type[SharingBuilder]:
    if RELOADABLE not in function.attributes:
        return SharingBuilder
    module = function.parent_op()
    return FirstCircuitsBuilder if module and FIRST_CIRCUITS in module.attributes else ReloadableBuilder


def swept(function: FuncOp, only: tuple[str, ...] = ()) -> Driver:
    """A driver that has seen all of the function, and builds before its return."""
    *body, terminator = function.body.block.ops
    driver = Driver(InsertPoint.before(terminator), _builder(function), only)
    driver.sweep(body)
    return driver


@dataclass(frozen=True)
class Rewrite(ModulePass):
    """Applies the qreal patterns in program order, until each result is a sum of qint codes or a function of one.

    `patterns` names those to apply, for a look at one step. Any operand that they need is still lowered in full.
    """

    name = "qreal-rewrite"

    patterns: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        names = [each.name for each in PATTERNS]
        if unknown := set(self.patterns).difference(names):
            raise CompileError(f"there is no pattern {min(unknown)!r}", remedy=f"The patterns are {', '.join(names)}.")
        function = only_function(op)
        driver, terminator = swept(function, self.patterns), function.body.block.last_op
        assert terminator is not None
        terminator.operands = list(map(driver.finish, terminator.operands))
        region_dce(function.body)
