"""Run the search for shared sums from several starts, within a fixed amount of work, and keep the best.

Work is counted in pairs of terms and never read from a clock, so the same matrix always gives the same circuit.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from siloom.transforms.adders.digits import Digits, narrow_digits, signed_digits
from siloom.transforms.adders.rounds import bit_cost
from siloom.transforms.adders.sharing import Limits, Node, Shape, Term, share

PAIR_BUDGET = 800_000
"""About two seconds of work. A matrix that needs more for even one start is searched in blocks of rows."""
MIN_BLOCK = 8
DEPTH_COST = 0.03
"""The share of the area that a further level of shared adders must save, to be worth its delay."""

_STARTS = ((narrow_digits, 2), (narrow_digits, 1), (signed_digits, 2), (signed_digits, 1), (narrow_digits, 3))
"""How to spell the weights, and how deep shared sums may lie. The likeliest winners come first."""


class Graph(NamedTuple):
    """The inputs and then the shared sums, and the terms of each output."""

    nodes: list[Node]
    sums: list[list[Term]]
    cost: float
    """An estimate in LUTs, delay included."""


def find_sharing(inputs: Sequence[Shape], columns: Sequence[Sequence[int]], lut_inputs: int) -> Graph:
    """`columns[n][k]` is the weight of input `k` in output `n`."""
    pairs = sum(sum(len(signed_digits(weight)) for weight in column) ** 2 // 2 for column in columns)
    blocks = max(min(-(-pairs // PAIR_BUDGET), len(inputs) // MIN_BLOCK), 1)
    starts = _STARTS[: max(PAIR_BUDGET // max(pairs, 1), 1)]
    graphs = (_start(inputs, columns, spell, Limits(lut_inputs, depth), blocks) for spell, depth in starts)
    return min(graphs, key=lambda graph: graph.cost)


def _start(
    inputs: Sequence[Shape],
    columns: Sequence[Sequence[int]],
    spell: Callable[[int], Digits],
    limits: Limits,
    blocks: int,
) -> Graph:
    nodes = [Node(shape) for shape in inputs]
    spelt = [[Term(row, *digit) for row, weight in enumerate(column) for digit in spell(weight)] for column in columns]
    uses = Counter(term.node for terms in spelt for term in terms)
    sums: list[list[Term]] = [[] for _ in columns]
    parts: list[list[list[Term]]] = [[[] for _ in columns] for _ in range(blocks)]
    for index, terms in enumerate(spelt):
        for term in terms:
            (parts[term.node * blocks // len(inputs)] if uses[term.node] > 1 else sums)[index].append(term)
    for part in parts:
        for terms, more in zip(sums, share(nodes, part, limits), strict=True):
            terms += more
    bits = sum(nodes[term.node].shape.span.bit_length() for terms in sums for term in terms)
    area = bit_cost(limits.lut_inputs) * bits + sum(node.cost for node in nodes)
    return Graph(nodes, sums, area * (1 + DEPTH_COST * max((node.shape.depth for node in nodes), default=0)))
