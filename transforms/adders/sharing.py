"""Find the partial sums that several outputs can share.

Each output is a list of terms `±node << shift`. Two terms make a pattern, and a pattern that occurs often enough is
worth an adder of its own: each use then puts one word into a heap where it put two. The search is greedy, by LUTs
saved. That is far from the number of adders saved, since a heap removes a bit for 0.6 LUTs and an adder takes 1, and
since operands that hardly overlap make a sum with as many bits as they had.
"""

import heapq
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from siloom.transforms.adders.rounds import CELL, POSITION_COST, bit_cost

TABLE_DEPTH = 0.5
"""The delay of a LUT, in adders."""
ADDER_COST = 1.5
"""What a shared adder costs beyond its cells: the inverters that it may need, and the better pairs that it breaks."""


class Term(NamedTuple):
    node: int
    shift: int
    sign: int


type Pattern = tuple[int, int, int, int]
"""`(a, b, shift, sign)` stands for `a + sign * (b << shift)`, or `(a << -shift) + sign * b` if `shift` is negative."""


class Shape(NamedTuple):
    """All that the search knows about a value. Depths are in adders, and are 0 for the latest input."""

    span: int
    """Its greatest value less its least."""
    support: int
    """How many input bits it depends on. If they fit in a LUT, it is a table."""
    depth: float
    start: float
    """The depth of the latest of those bits."""


class Node(NamedTuple):
    """An input, or the sum of `terms`."""

    shape: Shape
    terms: tuple[Term, ...] = ()
    cost: float = 0.0


class Limits(NamedTuple):
    lut_inputs: int
    max_depth: float


def share(nodes: list[Node], sums: Sequence[Sequence[Term]], limits: Limits) -> list[list[Term]]:
    """Rewrite `sums` over shared nodes, which are appended to `nodes`."""
    search = _Search(nodes, sums, limits)
    while (pattern := search.best()) is not None:
        search.extract(pattern)
    return [[Term(*term) for term in terms] for terms in search.terms()]


class _Search:
    def __init__(self, nodes: list[Node], sums: Sequence[Sequence[Term]], limits: Limits) -> None:
        self.nodes, self.limits = nodes, limits
        self.bit_cost = bit_cost(limits.lut_inputs)
        self.sums = [{(node, shift): sign for node, shift, sign in terms} for terms in sums]
        self.places: dict[int, dict[tuple[int, int], None]] = {}
        """For each node, the sums and shifts at which it occurs."""
        self.counts: Counter[Pattern] = Counter()
        for index, terms in enumerate(sums):
            for node, shift, _ in terms:
                self.places.setdefault(node, {})[index, shift] = None
            pairs = combinations(sorted(terms), 2)
            self.counts.update((a, b, t - s, p * q) for (a, s, p), (b, t, q) in pairs)
        self.queue: list[tuple[float, Pattern]] = []
        self._offer(self.counts)

    def terms(self) -> list[list[tuple[int, int, int]]]:
        return [[(*key, sign) for key, sign in terms.items()] for terms in self.sums]

    def best(self) -> Pattern | None:
        """Counts only fall once a pattern is queued, so a stale entry is too hopeful and can be rescored on arrival."""
        while self.queue:
            score, pattern = heapq.heappop(self.queue)
            current = self._score(pattern, self.counts[pattern])
            if current >= -score:
                uses = len(self._uses(pattern))
                if uses == self.counts[pattern]:
                    return pattern
                self.counts[pattern] = uses  # Uses of x + (x << n) can overlap each other.
                current = self._score(pattern, uses)
            if current > 0:
                heapq.heappush(self.queue, (-current, pattern))
        return None

    def extract(self, pattern: Pattern) -> None:
        a, b, shift, sign = pattern
        node = len(self.nodes)
        parts = (Term(a, max(-shift, 0), 1), Term(b, max(shift, 0), sign))
        shape, _, cost = self._assess(pattern)
        self.nodes.append(Node(shape, parts, cost))
        self.places[node] = {}
        fresh: Counter[Pattern] = Counter()
        uses = [(index, place, self.sums[index][a, place]) for index, place in self._uses(pattern)]
        for index, place, _ in uses:
            self._remove(index, a, place)
            self._remove(index, b, place + shift)
        for index, place, q in uses:
            t, terms = place + min(shift, 0), self.sums[index]
            fresh.update((other, node, t - s, p * q) for (other, s), p in terms.items() if other != node or s < t)
            fresh.update((node, node, s - t, p * q) for (other, s), p in terms.items() if other == node and s > t)
            terms[node, t] = q
            self.places[node][index, t] = None
        self.counts.update(fresh)
        self._offer(fresh)

    def _remove(self, index: int, node: int, place: int) -> None:
        terms, counts, key = self.sums[index], self.counts, (node, place)
        sign = terms.pop(key)
        del self.places[node][index, place]
        for other, p in terms.items():
            if other < key:
                counts[other[0], node, place - other[1], p * sign] -= 1
            else:
                counts[node, other[0], other[1] - place, p * sign] -= 1

    def _uses(self, pattern: Pattern) -> list[tuple[int, int]]:
        """Where the pattern's first term stands, in occurrences that do not overlap."""
        a, b, shift, sign = pattern
        uses: dict[tuple[int, int], None] = {}
        for index, place in sorted(self.places[a]):
            terms = self.sums[index]
            if terms.get((b, place + shift)) == sign * terms[a, place] and (a != b or (index, place - shift) not in uses):
                uses[index, place] = None
        return list(uses)

    def _offer(self, counts: Counter[Pattern]) -> None:
        for pattern, uses in counts.items():
            if uses > 1 and (score := self._score(pattern, uses)) > 0:
                heapq.heappush(self.queue, (-score, pattern))

    def _score(self, pattern: Pattern, uses: int) -> float:
        """The LUTs saved."""
        _, removed, cost = self._assess(pattern)
        return uses * removed * self.bit_cost - cost if uses > 1 else 0.0

    def _assess(self, pattern: Pattern) -> tuple[Shape, float, float]:
        a, b, shift, _ = pattern
        low, high = (a, b) if shift >= 0 else (b, a)
        return _combine(self.nodes[low].shape, self.nodes[high].shape, abs(shift), self.limits)


@lru_cache(maxsize=1 << 16)
def _combine(low: Shape, high: Shape, shift: int, limits: Limits) -> tuple[Shape, float, float]:
    """The shape of `low ± (high << shift)`, the bits that each use takes out of a heap, and what the node costs."""
    span, support = low.span + (high.span << shift), low.support + high.support
    removed = low.span.bit_length() + high.span.bit_length() - span.bit_length()
    if support <= limits.lut_inputs:
        shape = Shape(span, support, max(low.start, high.start) + TABLE_DEPTH, max(low.start, high.start))
        if support == 2 and shift == 0:
            # Two bits make two bits, and are left as they are. The pair is the way to a third, and so to a full adder.
            return shape, 0.3, 0.0
        return shape, removed, span.bit_length() - shift
    shape = Shape(span, support, max(low.depth, high.depth) + 1, max(low.start, high.start))
    overlap = min(low.span.bit_length() - shift, high.span.bit_length())
    cost = overlap + POSITION_COST * CELL * -(-overlap // CELL) + ADDER_COST
    return shape, removed if shape.depth <= limits.max_depth else 0, max(cost, 0)
