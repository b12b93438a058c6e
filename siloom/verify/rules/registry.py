"""The rules, by operator."""

from collections.abc import Callable, Sequence

from siloom.verify.enclosure import Enclosure, Operands
from siloom.verify.runtimes import Operator

type Rule = Callable[[Operator, Operands, float], Sequence[Enclosure]]
"""The last argument is the relative rounding of the design's own arithmetic: zero, except on the host."""

RULES: dict[str, Rule] = {}

FLOAT32 = 2.0**-23


def rule(op_types: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(op_types.split(), function))
        return function

    return register
