"""Smooth functions of one real: how to bound each in floats, and how to evaluate it when floats cannot decide.

Reciprocals, whole powers and square roots of rationals are exact. The rest are computed to `PRECISION` bits, and are
exact at the points where they are rational, such as exp(0).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from siloom.dialects.qreal.numbers import Real, magnitude, rational_near, square_root
from siloom.dialects.qreal.spans import Span, UndefinedError
from siloom.support.arrays import Array

PRECISION = 320
_SHORT = 128  # bits: a result that is all but equal to a number so short is taken to be that number
_TINY = Fraction(1, 2**PRECISION)
_SATURATED = 4096  # past this, a function that grows or settles exponentially is beyond every float
_precise = mpmath.mp.clone()
_precise.prec = PRECISION


@dataclass(frozen=True)
class Curve:
    """A function that is monotone between its `breaks`, which are its turning points and poles."""

    name: str
    quickly: Callable[[Array], Array]
    precisely: Callable[[Real], Real]
    rising: Callable[[Array], Any] = np.isreal  # whether it rises at these points, away from breaks
    breaks: tuple[float, ...] = ()
    period: float | None = None  # of the breaks
    extremes: tuple[float, float] = (math.nan, math.nan)  # bounds on the values at breaks; NaN for poles

    def exactly(self, x: Real) -> Real:
        try:
            return self.precisely(x)
        except ZeroDivisionError:
            raise UndefinedError from None

    def enclose(self, x: Span) -> Span:
        ends = self.quickly(x.low), self.quickly(x.high)
        low, high, broken = np.minimum(*ends), np.maximum(*ends), self._spans_break(x)
        low = np.where(broken, np.minimum(low, self.extremes[0]), low)
        high = np.where(broken, np.maximum(high, self.extremes[1]), high)
        # Far from zero an infinity is an overflow. Near it, it is the edge of the domain.
        edge = np.isinf(ends[0]) & (np.abs(x.low) <= 1) | np.isinf(ends[1]) & (np.abs(x.high) <= 1)
        low, high = np.where(edge, np.nan, np.minimum(low, 1e308)), np.where(edge, np.nan, np.maximum(high, -1e308))
        rising = self.rising(x.low)
        turns = broken & (x.rises | x.falls)
        rises, falls = np.where(rising, x.rises, x.falls) | turns, np.where(rising, x.falls, x.rises) | turns
        return Span(low, high, rises, falls).widened(44)

    def _spans_break(self, x: Span) -> Any:
        found: Any = np.False_
        for point in self.breaks:
            if self.period is None:
                found = found | (x.low <= point) & (point <= x.high)
            else:
                slack = 1e-12 * (1 + np.abs(x.low))
                first, last = (x.low - point - slack) / self.period, (x.high - point + slack) / self.period
                found = found | (np.ceil(first) <= last)
        return found


def _by_mpmath(
    function: Callable[[Any], Any], limits: tuple[int | None, int | None] = (None, None), saturates: bool = False
) -> Callable[[Real], Real]:
    """`limits` are values that the function nears but never takes. That matters to floor and ceiling."""

    def evaluate(x: Real) -> Real:
        near = rational_near(x, PRECISION)
        if saturates:
            near = max(Fraction(-_SATURATED), min(Fraction(_SATURATED), near))
        result = function(_precise.mpf(near.numerator) / near.denominator)
        if not isinstance(result, _precise.mpf) or not _precise.isfinite(result):
            raise UndefinedError
        # A function may undo an earlier one, as in log(exp(x)), and the result must then be x to the last bit.
        short = _precise.fadd(result, 0, prec=_SHORT)
        result = short if abs(result - short) <= _precise.ldexp(abs(result), -2 * _SHORT) else result
        value = Fraction(*map(int, mpmath.libmp.to_rational(result._mpf_)))
        return value + _TINY if value == limits[0] else value - _TINY if value == limits[1] else value

    return evaluate


def _sqrt(x: Real) -> Real:
    if x < 0:
        raise UndefinedError
    return square_root(x) if isinstance(x, Fraction) else _by_mpmath(_precise.sqrt)(x)


def _falling(x: Array) -> Any:
    return np.False_


def _from_zero(x: Array) -> Any:
    return x >= 0


def _simple(name: str, quickly: Callable[[Array], Array], **shape: Any) -> Curve:
    return Curve(name, quickly, _by_mpmath(getattr(_precise, name.lower())), **shape)


def _wave(name: str, quickly: Callable[[Array], Array], **shape: Any) -> Curve:
    """An inverse function may give it a multiple of pi to the last bit, as in cos(3 asin(1/2)), which is zero."""

    def precisely(x: Any) -> Any:
        y = getattr(_precise, name.lower())(x)
        return y * (abs(y) > _precise.ldexp(min(abs(x), 2**32), -2 * _SHORT))

    return Curve(name, quickly, _by_mpmath(precisely), **shape)


def power(exponent: Fraction) -> Curve:
    """x to a constant power."""
    whole = exponent.denominator == 1

    def precisely(x: Real) -> Real:
        if not whole and (x < 0 or exponent.denominator > 2):
            return _by_mpmath(lambda base: base ** _precise.mpf(float(exponent)))(x)
        base, count = x if whole else _sqrt(x), exponent.numerator
        product: Real = math.prod([base] * abs(count), start=Fraction(1))
        return product if count >= 0 else 1 / product

    def rising(x: Array) -> Any:
        return ((x >= 0) | np.bool_(exponent % 2 == 1)) == (exponent > 0)

    extremes = (0.0, 0.0) if exponent > 0 else (math.nan, math.nan)
    name = {-1: "division", 0.5: "Sqrt"}.get(float(exponent), "Pow")
    return Curve(name, lambda x: np.power(x, float(exponent)), precisely, rising, (0.0,), None, extremes)


def _probit(p: Any, library: Any) -> Any:
    """The inverse of the normal distribution, by Winitzki's formula with onnxruntime's constants."""
    y = 2 * p - 1
    log = library.log1p(-y * y)
    half, product = 2 / (3.14159 * 0.147) + log / 2, -log / 0.147
    return library.sign(y) * library.sqrt(2 * product / (library.sqrt(half * half + product) + half))


_erf = np.vectorize(math.erf, otypes=[float])
_QUARTER_TURN = math.pi / 2
_WAVE: dict[str, Any] = {"period": math.pi, "extremes": (-1.0, 1.0)}

RECIPROCAL, SQRT = power(Fraction(-1)), power(Fraction(1, 2))
EXP = Curve("Exp", np.exp, _by_mpmath(_precise.exp, (0, None), saturates=True))
EXPM1 = Curve("Exp", np.expm1, _by_mpmath(_precise.expm1, (-1, None), saturates=True))
TANH = Curve("Tanh", np.tanh, _by_mpmath(_precise.tanh, (-1, 1), saturates=True))
ERF = Curve("Erf", _erf, _by_mpmath(_precise.erf, (-1, 1), saturates=True))
SIGMOID = Curve("Sigmoid", lambda x: 1 / (1 + np.exp(-x)), _by_mpmath(_precise.sigmoid, (0, 1), saturates=True))
_log1p_exp = _by_mpmath(lambda y: _precise.log1p(_precise.exp(y)), saturates=True)
SOFTPLUS = Curve("Softplus", lambda x: np.logaddexp(0, x), lambda x: max(x, Fraction(0)) + _log1p_exp(-magnitude(x)))
SOFTSIGN = Curve("Softsign", lambda x: x / (1 + np.abs(x)), lambda x: x / (1 + magnitude(x)))
ROOT_OF_TWO_OVER_PI = _by_mpmath(lambda two: _precise.sqrt(two / _precise.pi))(Fraction(2))

CURVES = {
    "Reciprocal": RECIPROCAL,
    "Sqrt": SQRT,
    "Exp": EXP,
    "Expm1": EXPM1,
    "Log1p": _simple("Log1p", np.log1p),
    "Tanh": TANH,
    "Erf": ERF,
    "Sigmoid": SIGMOID,
    "Probit": Curve("Probit", lambda p: _probit(p, np), _by_mpmath(lambda p: _probit(p, _precise))),
    "Softplus": SOFTPLUS,
    "Softsign": SOFTSIGN,
    "Log": _simple("Log", np.log),
    "Asin": _simple("Asin", np.arcsin),
    "Acos": _simple("Acos", np.arccos, rising=_falling),
    "Atan": _simple("Atan", np.arctan),
    "Asinh": _simple("Asinh", np.arcsinh),
    "Acosh": _simple("Acosh", np.arccosh),
    "Atanh": _simple("Atanh", np.arctanh),
    "Sinh": Curve("Sinh", np.sinh, _by_mpmath(_precise.sinh, saturates=True)),
    "Cosh": Curve("Cosh", np.cosh, _by_mpmath(_precise.cosh, saturates=True), _from_zero, (0.0,), None, (1.0, 1.0)),
    "Sin": _wave("Sin", np.sin, rising=lambda x: np.cos(x) > 0, breaks=(_QUARTER_TURN,), **_WAVE),
    "Cos": _wave("Cos", np.cos, rising=lambda x: np.sin(x) < 0, breaks=(0.0,), **_WAVE),
    "Tan": _wave("Tan", np.tan, breaks=(_QUARTER_TURN,), period=math.pi),
}
