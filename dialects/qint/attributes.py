"""Constant integers of any width, and the link from integer codes back to an ONNX tensor."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import helper
from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.literals import LISTED_ELEMENTS, nested_text, parse_nested
from siloom.dialects.qint.arrays import exact, span
from siloom.dialects.qint.types import Range
from siloom.support.arrays import Array, compact
from siloom.support.integers import ceil_div
from siloom.support.printing import WEIGHTS_SUFFIX, elides, missing, stored_at
from siloom.support.rounding import ROUNDINGS


@dataclass(frozen=True)
class Ints:
    """An array held as little-endian two's complement, in as few bytes an element as it needs."""

    shape: tuple[int, ...]
    width: int
    raw: bytes = field(repr=False)

    @staticmethod
    def of(values: ArrayLike) -> Ints:
        array = exact(values)
        lo, hi = span(array)
        width = ceil_div(Range(min(lo, -1), hi).bits, 8)
        if array.dtype == object:
            width = max(width, 9)
            return Ints(array.shape, width, b"".join(x.to_bytes(width, "little", signed=True) for x in array.flat))
        width = 1 << (width - 1).bit_length()
        return Ints(array.shape, width, array.astype(f"<i{width}").tobytes())

    @cached_property
    def array(self) -> Array:
        if self.width <= 8:
            array = exact(np.frombuffer(self.raw, f"<i{self.width}"))
        else:
            words = (self.raw[start : start + self.width] for start in range(0, len(self.raw), self.width))
            array = exact([int.from_bytes(word, "little", signed=True) for word in words])
        array.flags.writeable = False
        return array.reshape(self.shape)


@irdl_attr_definition
class IntsAttr(Data[Ints]):
    """`#qint.ints<[[1, 2], [3, 4]]>`, or for many elements `#qint.ints<"hex bytes", [shape]>`.

    In a build's model, `#qint.ints<bytes START to STOP, [shape]>` lies in the file of weights beside the text.
    """

    name = "qint.ints"

    @staticmethod
    def of(values: ArrayLike) -> IntsAttr:
        return IntsAttr(Ints.of(values))

    @property
    def array(self) -> Array:
        return self.data.array

    @staticmethod
    def parse_listed(parser: AttrParser) -> IntsAttr:
        """A bare integer, or nested lists of them."""
        values = np.array(parse_nested(parser, parser.parse_number), dtype=object)
        if not values.size or not all(isinstance(value, int) for value in values.flat):
            parser.raise_error("not an array of integers: its elements must be integers, in rows of one length")
        return IntsAttr.of(values)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Ints:
        with parser.in_angle_brackets():
            digits: str | bytes | None = parser.parse_optional_str_literal() or parser.parse_optional_punctuation("...")
            if digits is None and parser.parse_optional_keyword("bytes"):
                start, _, stop = parser.parse_integer(), parser.parse_keyword("to"), parser.parse_integer()
                if not 0 <= start < stop <= len(weights := getattr(parser, "weights", None) or b""):
                    parser.raise_error(f"these bytes lie in a {WEIGHTS_SUFFIX} file, which is missing or too short")
                digits = weights[start:stop]
            try:
                if digits is None:
                    return cls.parse_listed(parser).data
                parser.parse_punctuation(",")
                shape = tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer))
                if digits == "...":
                    return Ints(shape, 1, missing())
                raw = bytes.fromhex(digits) if isinstance(digits, str) else digits
                width, spare = divmod(len(raw), max(prod(shape), 1))
                if spare or min(shape, default=1) < 1 or width in (0, 3, 5, 6, 7):
                    raise ValueError("its bytes do not fill its shape")
                return Ints(shape, width, raw)
            except ValueError as error:
                parser.raise_error(f"not an array of integers: {error}")

    def print_parameter(self, printer: Printer) -> None:
        if elides(printer, prod(self.data.shape)):
            printer.print_string(f"<..., {list(self.data.shape)}>")
        elif prod(self.data.shape) <= LISTED_ELEMENTS:
            printer.print_string(f"<{nested_text(self.array.tolist())}>")
        elif (start := stored_at(printer, self.data.raw)) is not None:
            printer.print_string(f"<bytes {start} to {start + len(self.data.raw)}, {list(self.data.shape)}>")
        else:
            printer.print_string(f'<"{self.data.raw.hex()}", {list(self.data.shape)}>')


@dataclass(frozen=True, eq=False)
class Codes:
    """How integers stand for an ONNX tensor: its value is `(code - zero_point) * scale + offset`.

    All three broadcast to `shape`. `rounding` says how an input's sender makes codes of values.
    """

    tensor: str
    shape: tuple[int, ...]
    dtype: str = "float32"
    scale: ArrayLike = 1.0
    offset: ArrayLike = 0.0
    zero_point: ArrayLike = 0
    rounding: str = "half_even"

    def plain(self, term: str) -> Any:
        """`scale`, `offset` or `zero_point` as a number if it is uniform, and otherwise as nested lists."""
        values = compact(np.asarray(getattr(self, term)).astype(np.int64 if term == "zero_point" else np.float64))
        return values.item() if values.size == 1 else values.tolist()

    def decode(self, codes: Array) -> Array:
        """The values of samples of codes, in float64."""
        steps = codes.reshape(-1, *self.shape) - np.array(self.plain("zero_point"))
        return np.asarray(steps.astype(np.float64) * self.plain("scale") + self.plain("offset"))

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return self.tensor, tuple(self.shape), self.dtype, self.rounding, *(str(self.plain(term)) for term in TERMS)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Codes) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


TERMS = ("scale", "offset", "zero_point")


_NUMBERS = {t.name for t in map(helper.tensor_dtype_to_np_dtype, helper.get_all_tensor_dtypes()) if t.kind not in "cO"}


def check_element_type(name: str) -> None:
    if name not in _NUMBERS:
        raise VerifyException(f"{name!r} is none of ONNX's types of numbers")


@irdl_attr_definition
class CodesAttr(Data[Codes]):
    """`#qint.codes<"x", float32 [1, 16], scale = 0.5>`. What has its default value is left out."""

    name = "qint.codes"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Codes:
        with parser.in_angle_brackets():
            tensor = parser.parse_str_literal()
            parser.parse_punctuation(",")
            dtype = parser.parse_identifier()
            shape = tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer))
            fields: dict[str, Any] = {}
            while parser.parse_optional_punctuation(","):
                key = parser.parse_identifier()
                parser.parse_punctuation("=")
                if key not in (*TERMS, "rounding"):
                    parser.raise_error("expected scale, offset, zero_point or rounding")
                fields[key] = parse_nested(parser, parser.parse_number) if key in TERMS else parser.parse_identifier()
            try:
                for term in TERMS:
                    np.broadcast_to(np.array(fields.get(term, 0), np.float64), shape)
            except ValueError:
                parser.raise_error("scale, offset and zero_point must broadcast to the shape")
            return Codes(tensor, shape, dtype, **fields)

    def verify(self) -> None:
        check_element_type(self.data.dtype)
        if self.data.rounding not in ROUNDINGS:
            raise VerifyException(f"the rounding must be one of {', '.join(ROUNDINGS)}")

    def print_parameter(self, printer: Printer) -> None:
        codes = self.data
        with printer.in_angle_brackets():
            printer.print_string_literal(codes.tensor)
            printer.print_string(f", {codes.dtype} {[int(size) for size in codes.shape]}")
            for term in TERMS:
                if codes.plain(term) != getattr(Codes, term):
                    printer.print_string(f", {term} = {nested_text(codes.plain(term))}")
            if codes.rounding != Codes.rounding:
                printer.print_string(f", rounding = {codes.rounding}")
