"""Quantisers, from the cheapest way to round to the last resort. docs/numerics.md lists what each form becomes."""

from dataclasses import replace
from fractions import Fraction
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, Range, range_of, shape_of
from siloom.dialects.qreal import Linear, QuantiseOp, Quantiser, RoundFloatOp, Term
from siloom.dialects.qreal.functions import calls
from siloom.dialects.qreal.numbers import all_whole, common_unit, each, exact, integers
from siloom.support.errors import CompileError
from siloom.transforms.qreal.clipped import ClippedLine
from siloom.transforms.qreal.driver import Driver, pattern
from siloom.transforms.qreal.forcing import (
    AT_LEAST_ZERO,
    NARROW_BITS,
    as_mapped,
    codes_of,
    is_algebraic,
    of_one_integer,
    to_linear,
)
from siloom.transforms.qreal.forms import Form, Mapped
from siloom.transforms.qreal.hoisting import before_move
from siloom.transforms.qreal.knees import find_knee
from siloom.transforms.qreal.linear import has_common_scale, in_units, linear, scale, total
from siloom.transforms.qreal.lines import MAX_LEVELS, RoundedLine, round_line
from siloom.transforms.qreal.reloadable import has_one_form
from siloom.transforms.qreal.smooth import approximate
from siloom.transforms.qreal.staircase import TooFineError
from siloom.transforms.qreal.sums import round_irrational_sum, round_reloadable_sum, round_sum
from siloom.transforms.qreal.tables import tabulate

_SHORT_BITS = 16


def _input(op: QuantiseOp, r: Driver) -> Mapped:
    return as_mapped(r, op.input)


def _scaled(op: QuantiseOp, codes: SSAValue) -> Linear:
    return linear(codes, op.rule.gain, op.rule.offset)


def _has_few_levels(rule: Quantiser) -> bool:
    return bool(0 < np.max(rule.high) - np.min(rule.low) <= MAX_LEVELS)


def _again(op: QuantiseOp, r: Driver, value: Form) -> SSAValue:
    return r.q.copy(op, [r.value(value, shape_of(op.input))], op.shape)


def _has_no_integer(value: Mapped) -> bool:
    """Whether its terms cannot be merged, though integer arithmetic could compute its function of them."""
    return (
        len(value.terms) > 1 and not value.line and not has_common_scale(value.terms) and is_algebraic(value.expression)
    )


@pattern("round-before-move", QuantiseOp)
def round_before_move(op: QuantiseOp, r: Driver) -> Linear | None:
    """A quantiser that is the same for every element goes before a move that waited, which then moves few bits."""
    rule = op.rule
    if prod(rule.shape) > 1:
        return None
    moved = before_move(r, op.input, lambda part: r.q.quantise(part, rule.as_scalars()), rule.scale.item() > 0)
    if moved is None:
        return None
    return total(scale(to_linear(r, moved), rule.gain), Linear((), (), rule.offset))


@pattern("round-reloadable", QuantiseOp)
def round_reloadable(op: QuantiseOp, r: Driver) -> Linear | None:
    """In a reloadable function, a clipped line takes one form whatever its numbers, and they are all parameters."""
    b, rule = r.b, op.rule
    if not has_one_form(b) or not _has_few_levels(rule):
        return None
    if (clipped := (value := _input(op, r)).line) is None:
        return None
    line, limits = _rounded(clipped, rule), Range(int(np.min(rule.low)), int(np.max(rule.high)))
    unclipped = replace(line, low=integers(rule.low), high=integers(rule.high))
    x = codes_of(value)
    if (codes := round_line(b, x, unclipped) if x else round_reloadable_sum(b, value.terms, unclipped)) is None:
        return None
    # A rectifier clips at the zero point, which moves with the model.
    clips = clipped.clips if np.all(rule.scale > 0) else (any(clipped.clips),) * 2
    for clip, pick, end in zip(clips, (b.max, b.min), (line.low, line.high), strict=True):
        codes = pick(codes, b.setting(end, limits.hull(Range(0, 0)))) if clip else codes
    return _scaled(op, b.clamp(codes, *limits))


@pattern("round-sum", QuantiseOp)
def round_terms(op: QuantiseOp, r: Driver) -> Linear | None:
    """A clipped line of several terms takes one short multiplier for each, with no common scale first."""
    b, value = r.b, _input(op, r)
    if len(value.terms) == 1 or not value.line:
        return None
    line = _rounded(value.line, op.rule)
    exact_already = all_whole(line.offset) and all(all_whole(term.gain * line.gain) for term in value.terms)
    codes = None if exact_already else round_sum(b, value.terms, line)
    if codes is None and not has_common_scale(value.terms):
        codes = round_irrational_sum(b, value.terms, line)
    codes = codes or _round_binary_sum(b, value, line)
    return _scaled(op, codes) if codes else None


def _round_binary_sum(b: Builder, value: Mapped, line: RoundedLine) -> SSAValue | None:
    """Where each term's gain is a short binary fraction, as calibration arranges, the sum needs only a shift."""
    terms = tuple(Term(codes, exact(gain * line.gain)) for codes, gain in value.terms)
    unit = common_unit([Fraction(1), *(gain for term in terms for gain in term.gain.flat)])
    if not isinstance(unit, Fraction) or unit.denominator.bit_count() > 1:
        return None
    if max(np.max(abs(term.gain)) for term in terms) >= unit * 2**_SHORT_BITS:
        return None
    codes = in_units(b, Linear(value.shape, terms, exact(0)), exact(unit))
    return round_line(b, codes, replace(line, gain=exact(unit)))


def _rounded(line: ClippedLine, quantiser: Quantiser) -> RoundedLine:
    """Rounding keeps order, so a clip before it is a clip of the codes after it."""

    def code(end: object) -> object:
        rounded = each(quantiser.mode.exactly, end / quantiser.scale + quantiser.shift) + quantiser.zero_point
        return each(min, each(max, rounded, quantiser.low), quantiser.high)

    ends = code(line.low), code(line.high)
    low, high = (integers(exact(each(pick, *ends))) for pick in (min, max))
    gain, offset = exact(line.gain / quantiser.scale), exact(line.offset / quantiser.scale + quantiser.shift)
    return RoundedLine(gain, offset, quantiser.mode, integers(quantiser.zero_point), low, high)


@pattern("split-knee", QuantiseOp)
def split_knee(op: QuantiseOp, r: Driver) -> SSAValue | None:
    """A function with one knee and too many steps for a table is a choice between two rounded lines.

    So it is in a reloadable function, where a table would wire in the slopes and the scales.
    """
    q, value, rule = r.q, _input(op, r), op.rule
    if has_one_form(r.b) and _has_few_levels(rule):
        worth = not value.line
    elif codes := codes_of(value):
        worth = not value.line and range_of(codes).bits > NARROW_BITS and np.max(rule.high - rule.low) > MAX_LEVELS
    else:
        worth = _has_no_integer(value)
    if not worth or not (knee := find_knee(value.expression)):
        return None
    plain = replace(rule, gain=exact(1), offset=exact(0))
    test = q.quantise(knee.test.of(q, value.argument), AT_LEAST_ZERO)
    sides = (q.quantise(side.of(q, value.argument), plain) for side in (knee.above, knee.below))
    return q.affine(q.select(test, *sides), rule.gain, rule.offset)


@pattern("merge-terms", QuantiseOp)
def merge_terms(op: QuantiseOp, r: Driver) -> SSAValue | None:
    """Terms are brought to their exact common scale, and added into one integer."""
    value = _input(op, r)
    return None if codes_of(value) or _has_no_integer(value) else _again(op, r, of_one_integer(r, value)[1])


@pattern("find-steps", QuantiseOp)
def find_steps(op: QuantiseOp, r: Driver) -> Linear | None:
    """A clipped line of one integer is its exact thresholds, or a multiply and a shift if there are too many."""
    value = _input(op, r)
    if (codes := codes_of(value)) is None or value.line is None:
        return None
    return _scaled(op, round_line(r.b, codes, _rounded(value.line, op.rule)))


@pattern("tabulate", QuantiseOp)
def tabulate_function(op: QuantiseOp, r: Driver) -> Linear | None:
    """Any function of one integer is a step function or a table, unless both it and its codes are wide."""
    q, value, rule = r.unnamed, _input(op, r), op.rule
    if (codes := codes_of(value)) is None:
        return None
    rounded = q.round(q.affine(value.expression, exact(1 / rule.scale), rule.shift), rule.mode)
    try:
        return _scaled(op, tabulate(r.b, codes, q.clip(q.add(rounded, rule.zero_point), rule.low, rule.high)))
    except TooFineError:
        return None


@pattern("compute-function", QuantiseOp)
def compute_function(op: QuantiseOp, r: Driver) -> SSAValue | None:
    """Sums, products, extremes and choices are computed exactly on integers, and what they give is rounded."""
    value = _input(op, r)
    if value.line or not is_algebraic(value.expression) or _rounds_to_float(value):
        return None
    return _again(op, r, to_linear(r, value))


def _rounds_to_float(value: Mapped) -> bool:
    return not _has_no_integer(value) and any(isinstance(op, RoundFloatOp) for op in calls(value.expression))


@pattern("approximate", QuantiseOp)
def approximate_function(op: QuantiseOp, r: Driver) -> SSAValue | None:
    """What is left becomes straight segments within half a step, and is declared as an approximation."""
    value = _input(op, r)
    if (codes := codes_of(value)) is None or value.line:
        return None
    if _rounds_to_float(value):
        cause = "it rounds to a float format, and takes too many values for a table"
        raise CompileError(cause, remedy="Quantise its input to 16 bits or fewer.")
    return _again(op, r, approximate(r, codes, value.expression, np.min(np.abs(op.rule.scale)) / 2))
