"""Streams, and how their elements fall into beats."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Data, SSAValue, TypeAttribute
from xdsl.irdl import BaseAttr, MessageConstraint, irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.qint import IntType, Range, tensor_type
from siloom.support.arrays import Array
from siloom.support.integers import ceil_div


@dataclass(frozen=True, order=True)
class Packing:
    """Elements travel `lanes` to a beat, and each `row` of them starts a new beat.

    So a row's last beat may have spare lanes, whose contents mean nothing. Without any, `row` equals `lanes`.
    """

    lanes: int = 1
    row: int = 1

    @staticmethod
    def of(lanes: int, row: int | None = None) -> Packing:
        return Packing(lanes, lanes if row is None or row % lanes == 0 else row)

    @property
    def dense(self) -> bool:
        return self.row == self.lanes

    @property
    def beats_per_row(self) -> int:
        return ceil_div(self.row, self.lanes)

    def beats(self, size: int) -> int:
        return size // self.row * self.beats_per_row

    def pack(self, elements: Array) -> Array:
        """`[samples, size, ...]` as `[samples, beats, lanes, ...]`. Spare lanes repeat their row's last element."""
        samples, rest = len(elements), elements.shape[2:]
        rows = elements.reshape(samples, -1, self.row, *rest)
        if not self.dense:
            rows = rows[:, :, np.minimum(np.arange(self.beats_per_row * self.lanes), self.row - 1)]
        return rows.reshape(samples, -1, self.lanes, *rest)

    def unpack(self, beats: Array) -> Array:
        """`[samples, beats, lanes]` as `[samples, size]`."""
        return beats.reshape(len(beats), -1, self.beats_per_row * self.lanes)[:, :, : self.row].reshape(len(beats), -1)


@dataclass(frozen=True)
class Stream:
    """One tensor for each sample. `shape` lists its axes in the order of travel, the slowest first."""

    shape: tuple[int, ...]
    range: Range
    packing: Packing = Packing()

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def lanes(self) -> int:
        return self.packing.lanes

    @property
    def beats(self) -> int:
        return self.packing.beats(self.size)

    @property
    def bits(self) -> int:
        """The width of one lane, which is two's complement if the range has negative values."""
        return self.range.bits

    @property
    def width(self) -> int:
        return self.bits * self.lanes

    @property
    def beat_type(self) -> TensorType[IntType]:
        return tensor_type([self.lanes], *self.range)

    def packed(self, packing: Packing) -> Stream:
        return replace(self, packing=packing)


@irdl_attr_definition
class StreamType(Data[Stream], TypeAttribute):
    """`!flow.stream<8x8x7x!qint.int<0, 255>, lanes 4, row 7>`. One lane, and a row with no spare lanes, go unsaid."""

    name = "flow.stream"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Stream:
        with parser.in_angle_brackets():
            shape, element = parser.parse_ranked_shape()
            if not isinstance(element, IntType):
                parser.raise_error("a stream's elements must be !qint.int")
            given = {}
            while parser.parse_optional_punctuation(","):
                key = parser.parse_optional_keyword("lanes") or parser.parse_keyword("row")
                given[key] = parser.parse_integer()
            lanes = given.get("lanes", 1)
            return Stream(tuple(shape), element.data, Packing(lanes, given.get("row", lanes)))

    def print_parameter(self, printer: Printer) -> None:
        stream = self.data
        with printer.in_angle_brackets():
            printer.print_string("".join(f"{size}x" for size in stream.shape))
            printer.print_attribute(IntType(stream.range))
            printer.print_string(f", lanes {stream.lanes}" if stream.lanes > 1 else "")
            printer.print_string("" if stream.packing.dense else f", row {stream.packing.row}")

    def verify(self) -> None:
        stream, row = self.data, self.data.packing.row
        if min((*stream.shape, stream.lanes)) < 1:
            raise VerifyException("a stream's sizes and lanes must be static and positive")
        if max(stream.size, stream.lanes) > 1 << 48:
            raise VerifyException("a stream must have at most 2^48 elements")
        if row < stream.lanes or stream.size % row or stream.packing != Packing.of(stream.lanes, row):
            raise VerifyException("a stream's lanes must divide its size, or else leave spare lanes in a row that does")


STREAMS = MessageConstraint(BaseAttr(StreamType), "expected a !flow.stream")
"""What the operands and results of an operation on streams are."""


def stream_type(shape: Iterable[int], limits: Range, packing: Packing = Packing()) -> StreamType:
    return StreamType(Stream(tuple(int(size) for size in shape if size > 1) or (1,), limits, packing))


def stream_of(value: SSAValue) -> Stream:
    assert isinstance(value.type, StreamType)
    return value.type.data
