"""The type of real numbers, arrays of them as attributes, and the link back to an ONNX tensor."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from xdsl.dialects.builtin import StringAttr, TensorType
from xdsl.ir import Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from siloom.dialects.literals import LISTED_ELEMENTS, nested_text, number_text, parse_nested
from siloom.dialects.qint.attributes import check_element_type
from siloom.dialects.qreal.numbers import INFINITY, Real, Surd, each, roots_of, square_root
from siloom.dialects.qreal.values import Shape
from siloom.support.arrays import Array
from siloom.support.printing import elides, missing

_STORAGE = ("int8", "int16", "int32", "int64", "uint64", "float32", "float64")
_TERM = re.compile(r"(-?\d+(?:\.\d+|/\d+)?)?\*?(?:sqrt\((\d+)\))?")


@irdl_attr_definition
class RealType(ParametrizedAttribute, TypeAttribute):
    """`!qreal.real`: a real number, with no rounding and no range."""

    name = "qreal.real"


REAL = RealType()


def tensor_type(shape: Shape) -> TensorType[RealType]:
    return _tensor_type(tuple(map(int, shape)))


@lru_cache(maxsize=1024)
def _tensor_type(shape: tuple[int, ...]) -> TensorType[RealType]:
    return TensorType(REAL, shape)


@irdl_attr_definition
class TensorAttr(ParametrizedAttribute):
    """`#qreal.tensor<"y", "float32">`: the name and element type of the ONNX tensor that a value is."""

    name = "qreal.tensor"

    tensor: StringAttr
    dtype: StringAttr

    def verify(self) -> None:
        check_element_type(self.dtype.data)


@dataclass(frozen=True, eq=False)
class Reals:
    """An array of integers, of floats or of exact numbers. Two are equal if they print alike."""

    array: Array

    @cached_property
    def exact(self) -> Array:
        return self.array if self.array.dtype == object else each(_exact, self.array)

    @cached_property
    def plain(self) -> Array:
        """In the smallest of NumPy's types that holds every element, if any does. Floats stay floats."""
        array = self.array
        if array.dtype == object:
            array = _narrowed(array)
        if array.dtype == object:
            return array
        kinds = [kind for kind in _STORAGE if ("float" in kind) == (array.dtype.kind == "f")]
        with np.errstate(over="ignore"):
            return next(cast for kind in kinds if np.array_equal(cast := array.astype(kind), array, equal_nan=True))

    @cached_property
    def text(self) -> str:
        plain = self.plain
        if plain.dtype == object or plain.size <= LISTED_ELEMENTS:
            return nested_text(plain.tolist(), _text)
        return f'{plain.dtype} {list(plain.shape)} "{plain.tobytes().hex()}"'

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reals) and (self is other or self.text == other.text)

    def __hash__(self) -> int:
        return hash(self.array.shape)


def _exact(number: Any) -> Real:
    if isinstance(number, float) and math.isinf(number):
        return INFINITY if number > 0 else -INFINITY
    return number if isinstance(number, Surd) else Fraction(number)


def _as_float(number: Any) -> float | None:
    if isinstance(number, float | Surd):
        return number if isinstance(number, float) else None
    if abs(number) == INFINITY:
        return math.inf if number > 0 else -math.inf
    return float(number) if abs(number) < 2**1023 and float(number) == number else None


def _narrowed(array: Array) -> Array:
    numbers = array.ravel().tolist()
    if all(isinstance(number, int | Fraction) and number.denominator == 1 for number in numbers):
        for kind in (np.iinfo(np.int64), np.iinfo(np.uint64)):
            if all(kind.min <= number <= kind.max for number in numbers):
                return np.array(list(map(int, numbers)), kind.dtype).reshape(array.shape)
    if None not in (rounded := list(map(_as_float, numbers))):
        return np.array(rounded).reshape(array.shape)
    return each(_exact, array)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return number_text(value) if math.isfinite(value) else f'"{value}"'
    if not isinstance(value, Surd) and value.denominator == 1:
        return _text(math.inf if value > 0 else -math.inf) if abs(value) == INFINITY else str(value)
    terms = (str(factor) if root == 1 else f"{factor}*sqrt({root})" for root, factor in roots_of(value).items())
    return f'"{" + ".join(terms)}"'


def _number(text: str) -> Real | float:
    if text in ("inf", "-inf", "nan"):
        return float(text)
    total: Real = Fraction(0)
    for term in text.replace(" ", "").split("+"):
        if not (match := _TERM.fullmatch(term)) or not any(match.groups()):
            raise ValueError(f'{text!r} is not a number such as "1/3" or "1 + 1/2*sqrt(3)"')
        total = total + Fraction(match[1] or 1) * square_root(Fraction(match[2] or 1))
    return total


def _parse_number(parser: AttrParser) -> Real | int | float:
    text = parser.parse_optional_str_literal()
    return parser.parse_number() if text is None else _number(text)


@irdl_attr_definition
class RealsAttr(Data[Reals]):
    """`#qreal.reals<[1, 0.375, "1/3", "1/2*sqrt(3)", "-inf"]>`, or `#qreal.reals<int8 [shape] "hex bytes">`.

    A bare decimal is the float64 nearest to it, as a model would store it. A quoted one is exact.
    """

    name = "qreal.reals"

    @staticmethod
    def of(array: Array) -> RealsAttr:
        return RealsAttr(Reals(array))

    @property
    def exact(self) -> Array:
        return self.data.exact

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Reals:
        with parser.in_angle_brackets():
            try:
                if kind := parser.parse_optional_keyword_in(_STORAGE):
                    shape = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
                    return Reals(np.frombuffer(bytes.fromhex(parser.parse_str_literal()), kind).reshape(shape))
                if parser.parse_optional_punctuation("...") and parser.parse_punctuation(","):
                    shape = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
                    return Reals(missing(tuple(shape)))
                array = np.array(parse_nested(parser, lambda: _parse_number(parser)), object)
                if any(isinstance(number, list) for number in array.flat):
                    raise ValueError("its rows must be of one length")
                return Reals(_narrowed(array))
            except (ValueError, ZeroDivisionError) as error:
                parser.raise_error(f"not an array of reals: {error}")

    def print_parameter(self, printer: Printer) -> None:
        array = self.data.array
        printer.print_string(f"<..., {list(array.shape)}>" if elides(printer, array.size) else f"<{self.data.text}>")
