"""A float input reaches the design as codes. That loses nothing if the source model rounds it just as the port does."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from siloom.artifacts.ports import Port
from siloom.support.arrays import Array
from siloom.tools.prove.algebra.expressions import Apply, Expr, slot
from siloom.tools.prove.algebra.functions import Round, Staircase
from siloom.tools.prove.algebra.spans import Span, Undecided, over_one_denominator
from siloom.tools.prove.difference import Coding
from siloom.tools.prove.obligation import Obligation, Status

_MOST_CODES = 1 << 16
_LARGEST = int(np.array(np.finfo(np.float32).max).view(np.int32))
_INWARDS = {
    "floor": (Fraction(1), Fraction(1, 2)),
    "ceil": (Fraction(1), Fraction(-1, 2)),
    "down": (1 + Fraction(1, 2**36), Fraction(0)),
    "up": (1 - Fraction(1, 2**36), Fraction(0)),
}


def off_the_edges(coding: Coding, rounding: str) -> Coding:
    """Under some roundings a code's value is on a boundary, and a scale that float64 has rounded may put it beyond."""
    is_short = all(math.frexp(term)[0] * 2**48 % 1 == 0 for term in (coding.scale, coding.offset))
    if is_short or rounding.startswith("half"):
        return coding
    if rounding not in _INWARDS:
        raise Undecided("the port's scale is rounded, and some of its codes stand for single values")
    return replace(coding, stretch=_INWARDS[rounding][0], lean=_INWARDS[rounding][1])


class FloatInput:
    """The source model is evaluated on the values that codes stand for. This shows that it treats alike all the floats
    that a port gives one code, so that the rest of the proof holds for those too.
    """

    def __init__(self, port: Port, top: str) -> None:
        self._port, self._name = port, f"{top}: the port rounds {port.tensor.name} as the source model does"
        self._seen, self._cells = set[tuple[Expr, Coding]](), dict[Coding, tuple[Array, Array, Array]]()
        self._failure: Obligation | None = None

    def check(self, expr: Expr, coding: Coding) -> None:
        """`expr` is a function of one element's code, as it stands where it first meets other elements."""
        if self._failure or (expr, coding) in self._seen:
            return
        self._seen.add((expr, coding))
        if not _rounds(expr):
            reason = "the source model combines its elements before it rounds them"
            self._failure = Obligation(self._name, Status.NOT_ATTEMPTED, reason)
        elif self._port.max - self._port.min >= _MOST_CODES:
            self._failure = Obligation(self._name, Status.NOT_ATTEMPTED, f"it has over {_MOST_CODES:,} codes")
        else:
            self._failure = self._compare(expr, coding)

    def _compare(self, expr: Expr, coding: Coding) -> Obligation | None:
        if coding not in self._cells:
            self._cells[coding] = _cells(self._port, coding)
        codes, least, most = self._cells[coding]
        of_value, wanted = expr.replaced({slot(0): coding.code_of(slot(0))}), expr.enclose([Span.of(codes)])
        ends, denominator = over_one_denominator(map(Fraction, np.append(least, most).tolist()))
        if _equal(of_value.enclose([Span(ends[: len(codes)], ends[len(codes) :], denominator)]), wanted).all():
            return None
        at_ends = of_value.enclose([Span.of(ends, denominator)])
        twice = Span(np.tile(wanted.low, 2), np.tile(wanted.high, 2), wanted.denominator)
        if not len(wrong := np.flatnonzero(_apart(at_ends, twice))):
            return Obligation(self._name, Status.NOT_ATTEMPTED, "the source model's rounding of it is not handled")
        value, code = np.append(least, most)[wrong[0]], codes[wrong[0] % len(codes)]
        reason = f"the port gives {value!s} the code {code}, whose own value the source model rounds differently"
        return Obligation(self._name, Status.REFUTED, reason)

    @property
    def obligation(self) -> Obligation:
        if not self._seen:
            return Obligation(self._name, Status.NOT_ATTEMPTED, "no quantiser of it was reached")
        return self._failure or Obligation(self._name, Status.PROVED, "for every finite float32")


def _rounds(expr: Expr) -> bool:
    """Whether every path from the slot passes a rounding."""
    if not expr.slots or (isinstance(expr, Apply) and isinstance(expr.function, Round | Staircase)):
        return True
    return bool(expr.children) and all(map(_rounds, expr.children))


def _apart(a: Span, b: Span) -> Array:
    above, below = a.low * b.denominator > b.high * a.denominator, a.high * b.denominator < b.low * a.denominator
    return np.asarray(above | below, bool)


def _equal(a: Span, b: Span) -> Array:
    return np.asarray((a.low == a.high) & (b.low == b.high) & ~_apart(a, b), bool)


def _cells(port: Port, coding: Coding) -> tuple[Array, Array, Array]:
    """The codes that the port's own encoder gives, and the least and greatest float32 that get each. It is monotone."""
    scale, offset, zero_point = (np.array(float(each)) for each in (coding.scale, coding.offset, coding.zero_point))
    encoder, way = replace(port, scale=scale, offset=offset, zero_point=zero_point), 1 if scale > 0 else -1

    def floats(ranks: Array) -> Array:
        return np.asarray(np.abs(ranks).astype(np.int32).view(np.float32) * np.sign(ranks) * way, np.float64)

    codes = np.arange(port.min, port.max + 1)
    below, first = np.full(len(codes), -_LARGEST - 1), np.full(len(codes), _LARGEST + 1)
    while (open_ := first - below > 1).any():
        middle = np.clip((below + first) // 2, -_LARGEST, _LARGEST)
        reaches = encoder.encode(floats(middle)) >= codes
        below, first = np.where(open_ & ~reaches, middle, below), np.where(open_ & reaches, middle, first)
    last = np.append(first[1:], _LARGEST + 1) - 1
    used = first <= last
    ends = floats(first[used]), floats(last[used])
    return codes[used], np.minimum(*ends), np.maximum(*ends)
