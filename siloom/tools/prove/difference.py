"""Whether a tensor of the source model equals the codes that a design has for it, and if not, where they differ."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from siloom.support.arrays import Array
from siloom.tools.prove.algebra.atoms import Atoms
from siloom.tools.prove.algebra.definitions import Free, Sum, Table, Term
from siloom.tools.prove.algebra.expressions import Expr, constant, linear, slot
from siloom.tools.prove.algebra.spans import Span, Undecided, unbounded
from siloom.tools.prove.algebra.stairs import Box, coordinates, points_in
from siloom.tools.prove.search import Cone, Values, span_of

_FLOAT64 = Fraction(1, 2**48)
"""Of the size of a port's terms: what may be lost where its scale and offset are written as float64."""
_MOST_TRIED = 256


@dataclass(frozen=True)
class Coding:
    """A code stands for `(code - zero_point) * scale + offset`. Unless that is `exact`, float64 has rounded them."""

    scale: float
    offset: float
    zero_point: int
    exact: bool
    stretch: Fraction = Fraction(1)
    lean: Fraction = Fraction(0)
    """These two move each code's value, in steps, to another that the port gives the same code."""

    def decoded(self, code: Expr) -> Expr:
        return ((code - self.zero_point) * self.stretch + self.lean) * Fraction(self.scale) + Fraction(self.offset)

    def code_of(self, value: Expr) -> Expr:
        """The inverse of `decoded`."""
        return ((value - Fraction(self.offset)) / Fraction(self.scale) - self.lean) / self.stretch + self.zero_point

    def slack(self, magnitude: Fraction) -> Fraction:
        size = (magnitude + abs(self.zero_point)) * abs(Fraction(self.scale)) + abs(Fraction(self.offset))
        return Fraction(0) if self.exact else size * _FLOAT64


class Pair(NamedTuple):
    """One element on both sides."""

    place: tuple[int, ...]
    source: Term
    code: Term
    coding: Coding


class Found(NamedTuple):
    pair: Pair
    source: float
    design: float
    values: Mapping[int, int]


class Differences:
    def __init__(self, atoms: Atoms) -> None:
        self._atoms = atoms
        self._agree, self._decoded = cache(self._lines_agree), cache(Coding.decoded)

    def unequal(self, sources: Array, codes: Array, codings: Array) -> list[Pair]:
        """Some of the elements that could not be shown equal, in settled form. If there is none, all were.

        One of `sources` that is equal in value but not in form gets the design's form, so that later layers meet.
        """
        found = list[Pair]()
        for pair in map(Pair, np.ndindex(codes.shape), sources.flat, codes.flat, codings.flat):
            source, code = self._atoms.settle_within(pair.source), self._atoms.settle(pair.code)
            box = self._atoms.box(source.atoms + code.atoms)
            if not source.expr.affine or len(source.atoms) > 1:
                raise Undecided("an irrational value leaves with no quantiser")
            if self._agree(source.expr, code.expr, box, source.atoms == code.atoms, pair.coding):
                continue
            if not found and self._may_be_equal(pair) and self._equal_at_every_point(pair):
                sources[pair.place] = Term(self._decoded(pair.coding, pair.code.expr), pair.code.atoms)
                continue
            found.append(pair._replace(source=source, code=code))
            if len(found) == _MOST_TRIED:
                break
        return found

    @staticmethod
    def _lines_agree(source: Expr, code: Expr, box: Box, same: bool, coding: Coding) -> bool:
        """Two lines agree everywhere if they do at the corners."""
        first, last = (box[0], box[-1]) if box else ((0, 0), (0, 0))
        for x, y in zip(first, last, strict=True) if same else product(first, last):
            (value, _), ends = code.enclose([Span.of([y])]).ends(), source.enclose([Span.of([x])]).ends()
            decoded, _ = coding.decoded(slot(0)).enclose([Span.of([value.numerator], value.denominator)]).ends()
            if max(abs(end - decoded) for end in ends) > coding.slack(abs(value)):
                return False
        return True

    def _may_be_equal(self, pair: Pair) -> bool:
        """A glance, which spares most listings that could only fail."""
        roots = pair.source.atoms + pair.code.atoms
        cone = Cone(self._atoms, roots, {x for root in roots for x in self._addends(root)})
        return not self._differ(pair, cone.glance()).any()

    def _addends(self, atom: int) -> Sequence[int]:
        return own.operands if isinstance(own := self._atoms.definitions[atom], Sum) else (atom,)

    def _equal_at_every_point(self, pair: Pair) -> bool:
        """One side may add partial sums that the other has as one. The difference is then listed over the parts."""
        source, code = pair.source, Term(self._decoded(pair.coding, pair.code.expr), pair.code.atoms)
        for whole, parts in ((source, code), (code, source)):
            with suppress(Undecided):
                both = self._atoms.joined([self._over(whole, parts.atoms), parts], lambda a, b: a - b)
                if not both.atoms or both.expr.denominator is None or len(both.atoms) > len(parts.atoms):
                    continue
                both = self._atoms.widest_last(both)
                if (listed := self._atoms.listed(both.expr, self._atoms.box(both.atoms))) and listed[1] is constant(0):
                    return True
        return False

    def _over(self, term: Term, parts: Sequence[int]) -> Term:
        """A function of one sum, as a function of atoms that add up to it."""
        atoms = self._atoms
        if len(term.atoms) != 1 or not isinstance(whole := atoms.definitions[term.atoms[0]], Sum):
            return term
        weights, gains = dict(zip(whole.operands, whole.weights.values, strict=True)), []
        for part in parts:
            own = atoms.definitions[part]
            leaf, weight = (own.operands[0], own.weights.values[0]) if isinstance(own, Sum) else (part, 1)
            gains.append(Fraction(weights.get(leaf, 0), weight))
        total = atoms.total(gains, (Term(slot(0), (part,)) for part in parts))
        if total.atoms != term.atoms or total.expr is not slot(0):
            return term
        return Term(
            term.expr.replaced({slot(0): linear(zip(gains, map(slot, range(len(parts))), strict=True))}), tuple(parts)
        )

    def counterexample(self, pairs: Sequence[Pair], stops: Collection[int]) -> Found | None:
        """Values at which a pair differs: of the free atoms, and of those `stops` that do not depend on each other."""
        first = pairs[0]
        for tried, aim in ((pairs, None), *(([first], aim) for aim in self._aims(first))):
            cone = self._independent([atom for pair in tried for atom in pair.source.atoms + pair.code.atoms], stops)
            if not stops and any(self._atoms.definitions[leaf] != Free() for leaf in cone.leaves):
                return None
            if aim is not None and not aim.keys() <= {*cone.inner, *cone.leaves}:
                continue

            def fails(values: Values, tried: Sequence[Pair] = tried) -> Array:
                return np.asarray(np.any([self._differ(pair, values) for pair in tried], axis=0))

            if (values := cone.search(fails, aim)) is not None:
                single = {atom: unbounded([value]) for atom, value in values.items()}
                pair = next(pair for pair in tried if self._differ(pair, single)[0])
                design = Term(self._decoded(pair.coding, pair.code.expr), pair.code.atoms)
                source, given = (float(span_of(term, single).ends()[0]) for term in (pair.source, design))
                return Found(pair, source, given, values)
        return None

    def _differ(self, pair: Pair, values: Values) -> Array:
        both = self._atoms.joined([pair.source, pair.code], lambda a, b: a - self._decoded(pair.coding, b))
        low, high, denominator = span_of(both, values)
        slack = pair.coding.slack(max(map(abs, self._atoms.bounds(pair.code))))
        return np.asarray(np.maximum(low, -high) * slack.denominator > slack.numerator * denominator, bool)

    def _independent(self, roots: Sequence[int], stops: Collection[int]) -> Cone:
        """A stop is passed if another atom of the cone reads what it reads, since the two then go together."""
        kept = set(stops)
        while True:
            cone = Cone(self._atoms, roots, kept)
            read, tied = {*cone.leaves, *cone.inner}, set[int]()
            for leaf in cone.leaves:
                operands = self._atoms.definitions[leaf].operands
                tied |= set() if read.isdisjoint(operands) else {leaf}
                read.update(operands)
            if not tied:
                return cone
            kept -= tied

    def _aims(self, pair: Pair) -> list[dict[int, int]]:
        """Points that probably tell the two sides apart: where their first unshared tables do not step alike."""
        ours, theirs = (set(Cone(self._atoms, term.atoms).inner) for term in (pair.source, pair.code))
        tables = [each for atom in sorted(ours ^ theirs) if isinstance(each := self._atoms.definitions[atom], Table)]
        if not tables:
            return []
        table = tables[0]
        points, box = table.stairs.starts[1:], table.stairs.box
        if twin := next((each for each in tables[1:] if each.operands == table.operands), None):
            moved = np.setxor1d(table.stairs.starts, twin.stairs.starts)
            points = moved if len(moved) else table.stairs.starts[table.stairs.values != twin.stairs.values]
        nearest = sorted(points.tolist(), key=lambda point: abs(2 * point - points_in(box)))
        # Two thresholds differ from the lower one on, and two sums are best told apart amid the steps.
        chosen = dict.fromkeys([nearest[0], max(nearest[0] - 1, 0), points[len(points) // 2], points[0]])
        found = (coordinates(box, unbounded([int(point)])) for point in chosen)
        return [dict(zip(table.operands, (int(x[0]) for x in each), strict=True)) for each in found]
