"""Operators that give the places of the greatest or least elements."""

import numpy as np

from siloom.verify.enclosure import Enclosure, Operands, values_of
from siloom.verify.rules.registry import rule
from siloom.verify.rules.trials import corners, envelope
from siloom.verify.runtimes import Operator


@rule("ArgMax ArgMin")
def arg_extreme(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    (x,), (places,), axis = operands, op.in_float64(values_of(operands)), op.attribute("axis", 0)
    assert x
    kept = Enclosure.point(places if op.attribute("keepdims", 1) else np.expand_dims(places, axis))
    return [_rivals(x, kept, axis, op.op_type == "ArgMax").moved(lambda array: array.reshape(places.shape))]


@rule("TopK")
def top_k(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    if not op.attribute("sorted", 1):  # Any order is right, and the fabric's is sorted.
        op = op.like(sorted=1)
    x, (best, places) = operands[0], envelope(op.in_float64, values_of(operands), corners(operands))
    assert x
    if places.value is not None:
        places = _rivals(x, Enclosure.point(places.value), op.attribute("axis", -1), op.attribute("largest", 1))
    return [best, places]


def _rivals(x: Enclosure, places: Enclosure, axis: int, largest: bool) -> Enclosure:
    """Any element whose limits overlap those of a rank may take it, unless all such elements are exact."""
    if x.exact:
        return places
    low, high, chosen = (np.moveaxis(array, axis, -1) for array in (x.low, x.high, places.value))
    ranks = slice(None, -chosen.shape[-1] - 1, -1) if largest else slice(chosen.shape[-1])
    rank_low, rank_high = (np.sort(end)[..., ranks, None] for end in (low, high))
    rivals = (high[..., None, :] >= rank_low) & (low[..., None, :] <= rank_high)
    doubtful = (rivals & (low < high)[..., None, :]).any(-1)
    first, last = rivals.argmax(-1), low.shape[-1] - 1 - rivals[..., ::-1].argmax(-1)
    return places.including(np.moveaxis(np.where(doubtful, end, chosen), -1, axis) for end in (first, last))
