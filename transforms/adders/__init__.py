"""Sums of words as networks of adders."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from siloom.dialects.dp.netlist import Netlist
from siloom.dialects.dp.words import Bounds, Word


def sum_words(net: Netlist, terms: Sequence[Word], constant: int = 0, bounds: Bounds | None = None) -> Word:
    words = [*terms, Word.constant(constant)]
    while len(words) > 1:
        words = [*words[2:], net.add(words[0], words[1])]
    return words[0].narrowed(bounds)


def constant_matrix(
    net: Netlist,
    xs: Sequence[Word],
    weights: NDArray[Any],
    bias: Sequence[int] | None = None,
    bounds: Sequence[Bounds] | None = None,
) -> list[Word]:
    sums = []
    for index, column in enumerate(weights.T.tolist()):
        terms, constant = [], int(bias[index]) if bias is not None else 0
        for x, weight in zip(xs, column, strict=True):
            for place in range(abs(weight).bit_length()):
                if abs(weight) >> place & 1:
                    terms.append((x if weight > 0 else x.inverted()).shifted(place))
                    constant += (weight < 0) << place
        sums.append(sum_words(net, terms, constant, bounds[index] if bounds is not None else None))
    return sums


build_sums = constant_matrix
