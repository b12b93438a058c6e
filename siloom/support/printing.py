"""Print IR for people: with weights left out."""

from io import StringIO

from xdsl.ir import Operation
from xdsl.printer import Printer

_MOST_SHOWN = 16


class ElidingPrinter(Printer):
    """A printer for which attributes leave out all but short lists of values. Its text cannot be parsed back."""


def elides(printer: Printer, count: int) -> bool:
    """Whether an attribute should print `...` for its `count` values.

    xDSL prints a whole module under an error, so this holds for diagnostics as it does for dumps.
    """
    return count > _MOST_SHOWN and (isinstance(printer, ElidingPrinter) or bool(printer.diagnostic.op_messages))


def elided_text(op: Operation) -> str:
    """An op's text without its weights."""
    stream = StringIO()
    ElidingPrinter(stream).print_op(op)
    return stream.getvalue()
