"""Decision trees: exact comparisons of codes, rounded leaves, and a quick choice of class."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects import qint, qreal
from siloom.dialects.qint.forest import forest_attributes, simplified, within
from siloom.dialects.qreal import Linear
from siloom.dialects.qreal.attributes import Reals
from siloom.dialects.qreal.numbers import floats
from siloom.dialects.syntax import listed
from siloom.support.arrays import Array
from siloom.transforms.qreal.approximations import declare
from siloom.transforms.qreal.approximations.leaves import TREE_SCORES, round_leaves
from siloom.transforms.qreal.driver import Driver, pattern
from siloom.transforms.qreal.forcing import to_linear
from siloom.transforms.qreal.linear import levelled, linear, merged, varies


@pattern("forest", qreal.ForestOp)
def forest(op: qreal.ForestOp, r: Driver) -> Linear:
    """Each threshold becomes the least code that passes it, and the leaves take as few bits as the tolerance allows."""
    x, trees, kind = levelled(r.b, to_linear(r, op.input), [0]), op.forest, op.kind.data
    shape, (low, high) = qint.shape_of(x.codes), r.b.bounds(x.codes)
    low, high = np.broadcast_to(low, shape).min(0), np.broadcast_to(high, shape).max(0)
    gain, offset = (np.broadcast_to(each, shape)[0] for each in (x.gain, x.offset))
    trees = within(replace(trees, tests=_in_codes(trees.tests, gain, offset, low, high)), low, high)
    rounded = round_leaves(trees, kind, float(op.tolerance.exact))
    codes = r.b.make(qint.ForestOp, [x.codes], forest_attributes(simplified(rounded.forest), kind))
    if rounded.error:  # Where every tree vanishes, or no label is in doubt, no operation will be left to say so.
        declare(op.parent_op() or codes, TREE_SCORES, op.node_name, rounded.error)
    return linear(codes, Fraction(rounded.step), Reals(rounded.offsets).exact)


def _in_codes(tests: Array, gain: Array, offset: Array, low: Array, high: Array) -> Array:
    """Each test's feature, and the least code that passes it: one beyond the feature's range if none does."""
    features, thresholds = tests[:, 0].astype(np.int64), tests[:, 1]
    finite = np.isfinite(thresholds)
    values, near = np.where(finite, thresholds, 0), floats(offset)[features]
    # Floats settle all but the thresholds that lie on a code, or too near one to tell.
    with np.errstate(over="ignore", invalid="ignore"):
        steps = (values - near) / floats(gain)[features]
        doubt = 2.0**-48 * (np.abs(values) + np.abs(near)) / floats(gain)[features]
        clear = (np.abs(steps - np.rint(steps)) > doubt) & (np.abs(steps) < 2**48)
    codes = np.ceil(np.where(clear, steps, 0)).astype(np.int64).astype(low.dtype)
    known: dict[tuple[float, ...], int] = {}
    for index, test in zip(np.flatnonzero(~clear & finite), map(tuple, tests[~clear & finite].tolist()), strict=True):
        if test not in known:
            feature = int(test[0])
            exactly = (Fraction(test[1]) - offset[feature]) / gain[feature]
            code = math.floor(exactly) + 1 if test[2] else math.ceil(exactly)
            known[test] = min(max(code, low[feature]), high[feature] + 1)
        codes[index] = known[test]
    codes = np.where(finite, codes, np.where(thresholds > 0, high[features] + 1, low[features]))
    return np.stack([features, codes], axis=1)


@pattern("compare-all-pairs", qreal.ArgExtremeOp)
def compare_all_pairs(op: qreal.ArgExtremeOp, r: Driver) -> Linear | None:
    """With `by_pairs`, the first greatest of a row is the one that wins every pair: more logic, but in one round."""
    shape, b = qint.shape_of(op.input), r.b
    if op.by_pairs is None or listed(op.axes) != (1,) or len(shape) != 2 or op.least or op.last:
        return None
    x, count = merged(b, to_linear(r, op.input), [0, 1]), shape[1]
    if count < 2 or varies(x.offset, [0]) or not np.all(x.gain > 0):
        return None
    first, second = np.triu_indices(count, 1)
    offsets = np.broadcast_to(x.offset / x.gain, shape)[0]
    leads = b.sub(b.gather(x.codes, 1, first), b.gather(x.codes, 1, second))
    wins = b.compare("ge", b.add(leads, list(map(math.floor, offsets[first] - offsets[second]))), 0)

    def packed(bits: SSAValue, chosen: Array) -> tuple[SSAValue, Array]:
        """For each column of `chosen`, a word of those bits, which is only wiring. And what each bit is worth there."""
        weights = np.where(chosen, 1 << np.maximum(np.cumsum(chosen, axis=0) - 1, 0), 0)
        return b.dot(b.reshape(bits, (shape[0], 1, -1)), weights[np.newaxis]), weights

    as_first, as_second = (each[:, np.newaxis] == np.arange(count) for each in (first, second))
    results, weights = packed(wins, as_first | as_second)
    best, places = b.compare("eq", results, (weights * as_first).sum(axis=0)), np.arange((count - 1).bit_length())
    digits = b.compare("ne", packed(best, np.arange(count)[:, np.newaxis] >> places & 1)[0], 0)
    position, _ = packed(digits, np.ones((len(places), 1), bool))
    return linear(b.reshape(b.claim(position, 0, count - 1), op.shape))
