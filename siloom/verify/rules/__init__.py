"""Limits on a node's results, given limits on its operands.

A rule never says what an operator computes. It knows one property, such as being monotone or linear, and runs the
operator in its runtime on operands that make use of that. An operator with no rule is probed.
"""

from siloom.dialects.onnx import Quantiser
from siloom.verify.rules import ensembles, pointwise, probing, quantisers, selection, sums
from siloom.verify.rules.registry import RULES, Rule
from siloom.verify.runtimes import Operator

# Importing a module registers its rules.
__all__ = ["ensembles", "is_curved", "is_pointwise", "is_quantiser", "quantisers", "rule_for", "selection"]


def rule_for(op: Operator) -> Rule:
    return probing.probed if op.reference else RULES.get(op.op_type, probing.probed)


def is_quantiser(op: Operator) -> bool:
    return Quantiser.named(op.node.domain, op.op_type) is not None


def is_pointwise(op: Operator) -> bool:
    """Whether it can be part of a chain of functions of one element."""
    return rule_for(op) in (pointwise.function, pointwise.arithmetic, pointwise.unrounded, sums.addition) or (
        op.op_type in ("Relu", "Clip", "Max", "Min", "Where", "Identity", "Cast")
    )


def is_curved(op: Operator) -> bool:
    """Whether it is of a kind that hardware may approximate."""
    return rule_for(op) in (pointwise.function, pointwise.arithmetic, probing.probed)
