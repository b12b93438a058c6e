"""The cells that count a kernel's steps: ROMs, their addresses, and accumulators."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def

from siloom.dialects.bits import as_signed
from siloom.dialects.dp.attributes import NumbersAttr, naturals
from siloom.dialects.dp.base import CellOp, WiredOp, wide_enough
from siloom.dialects.dp.cells import ProductOp, carry_delay, logic_levels
from siloom.dialects.flow.kernels import Rate, Rated, Steps
from siloom.support.arrays import Array
from siloom.support.device import Device
from siloom.support.integers import ceil_div

MOST_WAYS_IN_LUTS = 16
"""More interleaved totals than this may wait in a block RAM, so a second register follows their memory."""


class Schedule(NamedTuple):
    """The address `(count // hold) % depth`, where the count is of steps, or of results if `per_result` is 1."""

    depth: int
    hold: int
    per_result: int

    @property
    def numbers(self) -> dict[str, int]:
        """As a cell holds it."""
        return {key: value for key, value in self._asdict().items() if value}


def column_bits(columns: Sequence[int], depth: int) -> NDArray[np.uint8]:
    """A ROM's columns as an array `[address, column]` of bits."""
    size = ceil_div(depth, 8)
    raw = np.frombuffer(b"".join(column.to_bytes(size, "little") for column in columns), np.uint8)
    return np.unpackbits(raw.reshape(-1, size), axis=1, count=depth, bitorder="little").T


class ScheduledOp(CellOp):
    depth = prop_def(NumbersAttr)
    hold = prop_def(NumbersAttr)
    per_result = opt_prop_def(NumbersAttr)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.depth.data, self.hold.data, int(bool(self.per_result and self.per_result.data)))

    def addresses(self, steps: Steps) -> Array:
        depth, hold, per_result = self.schedule
        return np.arange(steps.results if per_result else steps.taken) // hold % depth


@irdl_op_definition
class AddressOp(ScheduledOp):
    """`(count // hold) % depth`, where the count is of the kernel's steps or, with `per_result 1`, of its results."""

    name = "dp.address"
    RULE: ClassVar = "is as wide as its last address"

    def is_well_formed(self, widths: list[int]) -> bool:
        return min(self.schedule[:2]) > 0 and self.width == (self.schedule.depth - 1).bit_length()

    def value(self, steps: Steps, *words: Array) -> Array:
        return self.addresses(steps)

    def delay(self, device: Device) -> float:
        return 0.0


@irdl_op_definition
class RomOp(ScheduledOp):
    """The word at the address that a `dp.address` would give. It is fetched a step early, so it comes from a register.

    Each of `columns` is one bit of every word, with address 0 least significant. `block 1` asks for block RAM.
    With `banks`, synthesis is expected to cut it into that many runs of words, with a multiplexer behind them.
    With `registered 1` the word comes a stage later, from a register that lies by the block.
    """

    name = "dp.rom"
    RULE: ClassVar = "has a column of `depth` bits for each bit of its word"

    block = opt_prop_def(NumbersAttr)
    banks = opt_prop_def(NumbersAttr)
    registered = opt_prop_def(NumbersAttr)
    columns = prop_def(NumbersAttr)

    @property
    def in_block(self) -> bool:
        return bool(self.block and self.block.data)

    def is_well_formed(self, widths: list[int]) -> bool:
        columns = self.columns.data
        counts = (*self.schedule[:2], self.banks.data if self.banks else 1)
        return min(counts) > 0 and naturals(columns, self.schedule.depth) and len(columns) == self.width

    def value(self, steps: Steps, *words: Array) -> Array:
        weights = wide_enough(np.array([1 << place for place in range(self.width)], object), self.width)
        return np.asarray((column_bits(self.columns.data, self.schedule.depth) @ weights)[self.addresses(steps)])

    def delay(self, device: Device) -> float:
        return device.delays.bram + device.mux_time(self.banks.data if self.banks else 1) if self.in_block else 0.0

    @property
    def is_registered(self) -> bool:
        return bool(self.registered and self.registered.data)

    def launch(self, device: Device) -> float | None:
        """A placer keeps that register close only if no logic draws it away, so it is given most of a stage."""
        return max(device.delays.bram - device.delays.lut / 2, 0.0) if self.is_registered else None

    def inner_time(self, device: Device) -> float:
        return device.delays.lut * (1 if self.in_block else logic_levels((self.depth.data - 1).bit_length(), device))

    @property
    def path(self) -> str:
        return "a block RAM" if self.in_block else super().path


class AccumulatorOp(WiredOp, CellOp, Rated):
    """Steps go in turn to `ways` accumulators, each of which gives a result for `every` steps that it takes."""

    every = prop_def(NumbersAttr)
    ways = prop_def(NumbersAttr)

    @property
    def rate(self) -> Rate:
        return Rate(self.every.data, self.ways.data)

    @property
    def is_registered(self) -> bool:
        return True

    def grouped(self, steps: Steps, terms: Array) -> Array:
        """As `[group, term, way]`."""
        return np.broadcast_to(terms, steps.taken).reshape(-1, *self.rate)

    def delay(self, device: Device) -> float:
        """A multiplexer starts each total afresh, or picks the greater word."""
        return device.delays.lut + carry_delay(self.width, device)

    def launch(self, device: Device) -> float | None:
        return 0.0

    def inner_time(self, device: Device) -> float:
        return device.delays.bram if self.rate.ways > MOST_WAYS_IN_LUTS else 0.0

    @property
    def path(self) -> str:
        return f"an accumulator of {self.width} bits"


@irdl_op_definition
class TotalOp(AccumulatorOp, ProductOp):
    """The sum of its word over `every` steps or, in a DSP block, that of the product of two signed words."""

    name = "dp.total"
    RULE: ClassVar = "takes a term of its own width or two factors, at a positive rate"

    @property
    def multiplies(self) -> bool:
        return len(self.words) == 2

    def is_well_formed(self, widths: list[int]) -> bool:
        return min(self.rate) > 0 and (widths == [self.width] or (self.multiplies and all(widths)))

    def value(self, steps: Steps, *words: Array) -> Array:
        factors = [as_signed(value, len(word)) for value, word in zip(words, self.words, strict=True)]
        terms = factors[0] * factors[1] if self.multiplies else factors[0]
        return np.asarray(self.grouped(steps, terms).sum(axis=1).ravel())

    def delay(self, device: Device) -> float:
        """With six inputs, the multiplexer shares the adder's LUT."""
        if not self.multiplies:
            return carry_delay(self.width, device) if device.lut_inputs >= 6 else super().delay(device)
        return ProductOp.delay(self, device) + (0 if device.dsp and device.dsp.accumulator else device.delays.carry)

    def head_start(self, word: int, device: Device) -> float:
        return 0.0

    def inner_time(self, device: Device) -> float:
        return max(super().inner_time(device), ProductOp.inner_time(self, device))

    @property
    def path(self) -> str:
        return "a DSP block" if self.multiplies else super().path


@irdl_op_definition
class PeakOp(AccumulatorOp):
    """The greatest value of its word over `every` steps."""

    name = "dp.peak"
    RULE: ClassVar = "takes a term of its own width, at a positive rate"

    def is_well_formed(self, widths: list[int]) -> bool:
        return min(self.rate) > 0 and widths == [self.width]

    def value(self, steps: Steps, *words: Array) -> Array:
        return np.asarray(self.grouped(steps, words[0]).max(axis=1).ravel())
