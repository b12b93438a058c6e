"""Exact arithmetic on sums of scaled integer tensors, and ways to bring them to one integer on one scale."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Builder, Range, range_of, shape_of
from siloom.dialects.qreal.numbers import Real, all_whole, common_unit, each, exact, integers
from siloom.dialects.qreal.values import Constant, Linear, Scaled, Shape, Term
from siloom.support.arrays import Array, compact, with_rank
from siloom.support.errors import Unquantised
from siloom.transforms.qreal.reloadable import has_one_form

MAX_MULTIPLE_BITS = 128


class NoCommonScale(Unquantised):
    def __init__(self) -> None:
        super().__init__(
            f"its terms have no common scale within {MAX_MULTIPLE_BITS} bits, so no exact integer holds them",
            remedy="Quantise its operands, or place it on the host.",
        )


def linear(codes: SSAValue, gain: Any = 1, offset: Any = 0) -> Linear:
    """The value `codes * gain + offset`."""
    return Linear(shape_of(codes), (Term(codes, exact(gain)),), exact(offset))


def as_linear(value: Constant | Linear) -> Linear:
    return Linear(value.shape, (), value.values) if isinstance(value, Constant) else value


def scale(value: Linear, gain: Array, shape: Shape = ()) -> Linear:
    terms = tuple(Term(term.codes, exact(term.gain * gain)) for term in value.terms)
    return Linear(np.broadcast_shapes(value.shape, gain.shape, shape), terms, exact(value.offset * gain))


def total(*values: Linear) -> Linear:
    gains: dict[SSAValue, Array] = {}
    for codes, gain in (term for value in values for term in value.terms):
        gains[codes] = exact(gains[codes] + gain) if codes in gains else gain
    shape = np.broadcast_shapes(*(value.shape for value in values))
    return Linear(shape, tuple(map(Term, gains, gains.values())), exact(sum(value.offset for value in values)))


def unit_of(arrays: Sequence[Array], axes: Iterable[int] = (), rank: int = 0) -> Array:
    """For each channel, the largest number that divides every array. It does not vary along `axes`."""
    stacked = np.stack(np.broadcast_arrays(*(with_rank(array, rank) for array in arrays)))
    along = (0, *(axis + 1 for axis in axes))
    kept = tuple(1 if axis in along else size for axis, size in enumerate(stacked.shape))[1:]
    rows = np.moveaxis(stacked, along, range(-len(along), 0)).reshape(int(np.prod(kept)), -1)
    units = [common_unit(row) if any(row != 0) else 0 for row in rows]
    if any(unit is None for unit in units):
        raise NoCommonScale
    # Where all are zero any unit will do, and a neighbour's keeps the array compact.
    spare = next((unit for unit in units if unit != 0), Fraction(1))
    return exact(np.array([spare if unit == 0 else unit for unit in units], object).reshape(kept))


def multiples(array: Array, unit: Array) -> Array:
    counts = integers(array / unit)
    if int(np.abs(counts.ravel()).max()).bit_length() > MAX_MULTIPLE_BITS:
        raise NoCommonScale
    return compact(counts)


def has_common_scale(terms: Sequence[Term]) -> bool:
    try:
        unit = unit_of([term.gain for term in terms])
        for term in terms:
            multiples(term.gain, unit)
    except NoCommonScale:
        return False
    return True


def times(b: Builder, codes: SSAValue, factor: Any) -> SSAValue:
    return codes if np.all(factor == 1) else b.mul(codes, compact(np.asarray(factor)))


def plus(b: Builder, codes: SSAValue, addend: Any) -> SSAValue:
    return codes if np.all(addend == 0) else b.add(codes, compact(np.asarray(addend)))


def in_units(b: Builder, value: Linear, unit: Array, origin: Any = 0) -> SSAValue:
    """The integer `(value - origin) / unit`, which may be smaller than the value's shape and broadcast to it."""
    products = [times(b, codes, multiples(gain, unit)) for codes, gain in value.terms]
    addend = multiples(exact(value.offset - origin), unit)
    return plus(b, reduce(b.add, products), addend) if products else b.constant(addend)


def merged(b: Builder, value: Linear, axes: Iterable[int] = ()) -> Scaled:
    """The value as one integer tensor, whose gain does not vary along `axes`."""
    rank, axes = len(value.shape), tuple(axes)
    gains = [with_rank(term.gain, rank) for term in value.terms]
    if len(gains) == 1 and not varies(gains[0], axes):
        codes, gain = value.terms[0].codes, gains[0]
    else:
        gain = unit_of(gains or [exact(1)], axes, rank)
        codes = in_units(b, value, gain, value.offset)
    return Scaled(b.broadcast(codes, value.shape), gain, with_rank(value.offset, rank))


def levelled(b: Builder, value: Linear, axes: Iterable[int]) -> Scaled:
    """Likewise, with a positive gain and with an offset that does not vary either: codes then compare as values do."""
    rank, axes = len(value.shape), tuple(axes)
    offset = with_rank(value.offset, rank)
    origin = offset[tuple(slice(1 if axis in axes else None) for axis in range(rank))] if rank else offset
    unit = unit_of([*(term.gain for term in value.terms), exact(offset - origin)], axes, rank)
    return Scaled(b.broadcast(in_units(b, value, unit, origin), value.shape), unit, origin)


def centred(b: Builder, value: Linear, axes: Iterable[int] = ()) -> Term:
    """Likewise, with no offset at all: code zero is the value zero."""
    unit = unit_of([*(term.gain for term in value.terms), value.offset], axes, len(value.shape))
    return Term(b.broadcast(in_units(b, value, unit), value.shape), unit)


def on_one_scale(b: Builder, values: Sequence[Linear]) -> tuple[list[SSAValue], Array, Array]:
    """Each value's codes, and the positive gain and the offset that they all share."""
    origin = next((value.offset for value in values if value.terms), exact(0))
    gains = [term.gain for value in values for term in value.terms]
    unit = unit_of([*gains, *(exact(value.offset - origin) for value in values)])
    return [in_units(b, value, unit, origin) for value in values], unit, origin


def whole(b: Builder, value: Linear) -> SSAValue:
    """A value that is known to be an integer, as that integer."""
    if not all(all_whole(array) for array in (value.offset, *(term.gain for term in value.terms))):
        raise NoCommonScale
    return b.broadcast(in_units(b, value, exact(1)), value.shape)


def with_code_for(b: Builder, x: Scaled, value: Real) -> tuple[Scaled, int] | None:
    """The same tensor with one code that stands for `value` in every channel, unless that would cost many bits."""
    if np.all(x.gain != 0):
        code = exact((value - x.offset) / x.gain)
        if code.size == 1 and all_whole(code) and abs(code.item()) <= 2 * range_of(x.codes).magnitude + 2:
            return _with_code_zero(b, x, value, int(code.item())) or (x, int(code.item()))
    try:
        codes, gain = centred(b, linear(x.codes, x.gain, x.offset - value))
    except NoCommonScale:
        return None
    cheap = range_of(codes).bits <= range_of(x.codes).bits + 2
    return (Scaled(codes, gain, with_rank(exact(value), gain.ndim)), 0) if cheap else None


def _with_code_zero(b: Builder, x: Scaled, value: Real, code: int) -> tuple[Scaled, int] | None:
    """A reloadable design takes its zero point away first, as a parameter, so that nothing after depends on it."""
    low, high = range_of(x.codes).hull(Range(0, 0))
    if not has_one_form(b) or not low <= code <= high:
        return None
    codes = b.sub(x.codes, b.parameter(code, Range(low, high)))
    return Scaled(codes, x.gain, with_rank(exact(value), x.gain.ndim)), 0


def product(b: Builder, first: Linear, second: Linear) -> Linear:
    """Zero points are subtracted first, so that one multiplier suffices. Other offsets leave terms of their own."""
    if not first.terms or not second.terms:
        factor, other = (first, second) if not first.terms else (second, first)
        return scale(other, factor.offset, factor.shape)
    x, y = (_without_zero_point(b, merged(b, value)) for value in (first, second))
    terms = [linear(b.mul(x.codes, y.codes), x.gain * y.gain, x.offset * y.offset)]
    terms += [
        linear(one.codes, one.gain * other.offset) for one, other in ((x, y), (y, x)) if np.any(other.offset != 0)
    ]
    return total(*terms)


def _without_zero_point(b: Builder, x: Scaled) -> Scaled:
    found = with_code_for(b, x, Fraction(0))
    return Scaled(plus(b, found[0].codes, -found[1]), found[0].gain, exact(0)) if found else x


def varies(array: Array, axes: Iterable[int]) -> bool:
    return any(array.shape[axis] > 1 for axis in axes)


def signs(gain: Array) -> Array:
    """-1 where the gain is negative, and 1 elsewhere."""
    return compact(np.where(gain < 0, -1, 1))


def extent(b: Builder, terms: Sequence[Term], offset: Any = 0) -> tuple[Array, Array]:
    """The least and greatest exact value of each element of a sum."""
    low = high = exact(offset)
    for codes, gain in terms:
        ends = [end.astype(object) * gain for end in b.bounds(codes)]
        low, high = exact(low + each(min, *ends)), exact(high + each(max, *ends))
    return low, high
