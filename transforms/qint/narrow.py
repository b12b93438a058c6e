"""Tighten every range to what interval analysis proves."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from siloom.dialects import qint
from siloom.transforms.qint.rewriting import tidy


@dataclass(frozen=True)
class Narrow(ModulePass):
    """Gives each result the narrowest type that holds all its elements can be. Widths follow from the types."""

    name = "qint-narrow"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        intervals = qint.Intervals()
        for each in list(op.walk()):
            if isinstance(each, qint.QintOp):
                qint.Builder(InsertPoint.before(each), intervals=intervals).claim(
                    each.result, *qint.range_of(each.result)
                )
        tidy(op)
