"""A dense layer on a concatenation is a sum of dense layers on its parts.

Each part then keeps its own order and lanes. Joined, a flattened image would have to be stored and transposed, and
parts of unrelated lengths could share no beat but the whole vector.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects import qint
from siloom.dialects.qint.arrays import holding, span
from siloom.dialects.qint.layout import LayoutOp
from siloom.lowering.qint_to_flow.streams import Fixed
from siloom.support.arrays import Array

_SHORTEST = 128
"""A shorter vector is cheaper to join than to give several sets of multipliers."""


class Part(NamedTuple):
    """The terms that one input of the concat gives: the `elements` of `value`, flattened, times `weights`."""

    value: SSAValue
    elements: Array
    weights: Fixed

    @property
    def limits(self) -> qint.Range:
        """The range of this part's sums."""
        x, weights, parameter = qint.range_of(self.value), *self.weights
        ends = [np.full(weights.shape, end, object) for end in parameter.range] if parameter else [weights]
        room = max(span(end).magnitude for end in ends) * max(x.magnitude, 1) * len(self.elements) + x.magnitude
        products = np.stack([holding(end, room) * factor for end in ends for factor in x])
        return qint.Range(int(products.min(axis=0).sum(axis=1).min()), int(products.max(axis=0).sum(axis=1).max()))


def parts_of(dot: qint.DotOp) -> list[Part]:
    """Empty unless the dot has fixed weights, and takes one row that is drawn from a long concatenated vector."""
    weights, value, moves = Fixed.of(dot.weights), dot.input, list[LayoutOp]()
    while isinstance(op := value.owner, LayoutOp) and not (isinstance(op, qint.ViewOp) and op.pads()):
        value, moves = op.input, [op, *moves]
    if not weights or not isinstance(op, qint.ConcatOp) or prod(qint.shape_of(dot.input)[:-1]) > 1:
        return []
    shape = qint.shape_of(value)
    if prod(shape) < _SHORTEST or prod(shape[: op.axis.value.data]) > 1 or any(map(Fixed.of, op.inputs)):
        return []
    places = np.arange(prod(shape)).reshape(1, *shape)
    for move in moves:
        places = move.compute(places)
    places, start, parts = places.ravel(), 0, []
    for part in op.inputs:
        end = start + prod(qint.shape_of(part))
        terms = np.flatnonzero((start <= places) & (places < end))
        terms = terms[np.argsort(places[terms], kind="stable")]
        if terms.size:
            parts.append(Part(part, places[terms] - start, weights._replace(array=weights.array[:, terms])))
        start = end
    return parts
