"""Words of bits, which are the values of dp and rtl."""

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from siloom.support.arrays import Array


def width_of(value: SSAValue) -> int:
    assert isinstance(value.type, IntegerType)
    width: int = value.type.width.data
    return width


def as_signed[T: (int, Array)](word: T, width: int) -> T:
    """An unsigned word, read in two's complement."""
    return word - (word >> width - 1 << width) if width else word
