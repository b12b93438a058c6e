"""Sums with constant weights, before their adders are chosen."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.irdl import irdl_op_definition, prop_def, traits_def, var_result_def
from xdsl.traits import Pure

from siloom.dialects.bits import as_signed, width_of
from siloom.dialects.dp.attributes import NumbersAttr
from siloom.dialects.dp.base import WiredOp, wide_enough
from siloom.dialects.flow.kernels import Steps
from siloom.support import integers
from siloom.support.arrays import Array


@irdl_op_definition
class SumOp(WiredOp):
    """Several sums of the same words: each is its `bias`, plus each word times its weight in a row of `weights`.

    `ranges` has the least and greatest value of each word, which is signed if that can be negative. `bounds` has those
    of each sum. dp-share-adders turns all the sums into cells together, so that they can share partial sums.
    """

    name = "dp.sum"
    RULE: ClassVar = "takes words as wide as their ranges, and has a row of weights, a bias and bounds for each result"

    sums = var_result_def(IntegerType)
    ranges = prop_def(NumbersAttr)
    weights = prop_def(NumbersAttr)
    bias = prop_def(NumbersAttr)
    bounds = prop_def(NumbersAttr)

    traits = traits_def(Pure())

    def is_well_formed(self, widths: list[int]) -> bool:
        ranges, bounds = self.ranges.data, self.bounds.data
        rows = zip(self.weights.data, self.bias.data, self.sums, strict=True)
        return (
            all(lo < hi for lo, hi in (*ranges, *bounds))
            and widths == [integers.width_of(*ends) for ends in ranges]
            and [width_of(each) for each in self.sums] == [integers.width_of(*ends) for ends in bounds]
            and all(len(row) == len(widths) and isinstance(sum(row) + bias, int) for row, bias, _ in rows)
        )

    def compute(self, steps: Steps, *words: Array) -> Sequence[Array]:
        room = max(map(width_of, self.sums))
        ends = zip(words, self.words, self.ranges.data, strict=True)
        terms = np.broadcast_arrays(*(as_signed(x, len(word)) if lo < 0 else x for x, word, (lo, _) in ends))
        # Only the low bits count, and machine words keep those even when they overflow.
        mask = (1 << room) - 1
        weights = wide_enough(np.array(self.weights.data, object) & mask, room)
        totals = weights @ np.stack([wide_enough(term.astype(object) & mask, room) for term in terms])
        results = zip(totals, self.bias.data, map(width_of, self.sums), strict=True)
        return [wide_enough(total + (bias & mask) & (1 << width) - 1, width) for total, bias, width in results]
