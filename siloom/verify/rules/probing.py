"""Operators of which nothing is known. They are tried on operands that are moved about within their limits."""

import numpy as np

from siloom.verify.enclosure import ROUNDING, Enclosure, Operands, is_float, values_of
from siloom.verify.rules.registry import FLOAT32, rule
from siloom.verify.rules.trials import envelope, scattered
from siloom.verify.runtimes import Operator

_GOOD_IN_FLOAT64 = ("Softmax", "LogSoftmax")


def probed(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """The trials show how far rounding can move a result. They are not a proof, so their spread is widened."""
    noise = 4 * max(ROUNDING if op.op_type in _GOOD_IN_FLOAT64 else FLOAT32, coarse)
    shaken = [x and _shaken(x, noise if index == 0 else 0) for index, x in enumerate(operands)]
    results = envelope(op.in_floats, values_of(operands), scattered(shaken))
    return [_spread(y, noise) if is_float(y.value) and y.value.size else y for y in results]


def _shaken(x: Enclosure, noise: float) -> Enclosure:
    """A constant stays still, since it may be a resize's scale or a range's step."""
    return x.padded(lambda end: noise * np.abs(end)) if x.stored is None else Enclosure.point(x.value)


def _spread(y: Enclosure, noise: float) -> Enclosure:
    typical = np.abs(np.where(np.isfinite(y.value), y.value, 0)).mean()
    return Enclosure.around(y.value, 2 * (y.radius + y.radius.mean()) + 2 * noise * (np.abs(y.value) + typical))


@rule("Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike")
def random(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    (y,) = op.in_floats(values_of(operands), np.float32)
    return [Enclosure.around(y.astype(np.float64), np.inf)]
