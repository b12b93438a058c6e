"""Integers that carry their range, and tensors of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Data, SSAValue, TypeAttribute
from xdsl.irdl import MessageConstraint, irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from siloom.support.integers import width_of


class Range(NamedTuple):
    """The integers from `lo` to `hi`, both included."""

    lo: int
    hi: int

    @property
    def bits(self) -> int:
        """The width that holds them: two's complement if any is negative, and unsigned otherwise."""
        return max(width_of(self.lo, self.hi), 1)

    @property
    def magnitude(self) -> int:
        return max(-self.lo, self.hi)

    @property
    def nearest_zero(self) -> int:
        return min(max(0, self.lo), self.hi)

    def hull(self, other: Range) -> Range:
        return Range(min(self.lo, other.lo), max(self.hi, other.hi))

    def covers(self, other: Range) -> bool:
        return self.lo <= other.lo and other.hi <= self.hi


@irdl_attr_definition
class IntType(Data[Range], TypeAttribute):
    """`!qint.int<lo, hi>`: a mathematical integer that is known to lie in that range. It never wraps."""

    name = "qint.int"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Range:
        with parser.in_angle_brackets():
            lo = parser.parse_integer(allow_boolean=False)
            parser.parse_punctuation(",")
            return Range(lo, parser.parse_integer(allow_boolean=False))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data.lo}, {self.data.hi}>")

    def verify(self) -> None:
        if self.data.lo > self.data.hi:
            raise VerifyException("a range's lower end must not exceed its upper end")


INTEGERS = MessageConstraint(TensorType.constr(IntType), "expected a tensor of !qint.int")
"""What every operand and result is."""


def tensor_type(shape: Iterable[int], lo: int, hi: int) -> TensorType[IntType]:
    return _tensor_type(tuple(map(int, shape)), int(lo), int(hi))


@lru_cache(maxsize=4096)
def _tensor_type(shape: tuple[int, ...], lo: int, hi: int) -> TensorType[IntType]:
    """xDSL verifies each attribute that is made, and most types recur."""
    return TensorType(IntType(Range(lo, hi)), shape)


def is_integer_tensor(value: SSAValue) -> bool:
    kind = value.type
    return (
        isinstance(kind, TensorType) and isinstance(kind.element_type, IntType) and min(kind.get_shape(), default=1) > 0
    )


def shape_of(value: SSAValue) -> tuple[int, ...]:
    kind = value.type
    assert isinstance(kind, TensorType)
    return tuple([size.data for size in kind.shape.data])  # `get_shape` takes twice as long.


def range_of(value: SSAValue) -> Range:
    kind = value.type
    assert isinstance(kind, TensorType) and isinstance(kind.element_type, IntType)
    return kind.element_type.data
