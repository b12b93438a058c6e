"""The cells that keep no state."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.bits import as_signed
from siloom.dialects.dp.attributes import NumbersAttr, naturals
from siloom.dialects.dp.base import CellOp, WiredOp
from siloom.dialects.flow.kernels import Steps
from siloom.support.arrays import Array
from siloom.support.device import Device

MAX_LUT_INPUTS = 6
_ADDER_SHARE = 0.4
"""Of the way through a DSP block."""

type Table = tuple[int, tuple[int, ...]]
"""A width, and an entry of that many bits for each address."""


def logic_levels(inputs: int, device: Device) -> float:
    """The depth in LUTs of any function of `inputs` bits. The multiplexers behind a LUT are quicker than a LUT."""
    return 1 + 0.4 * max(inputs - device.lut_inputs, 0)


def carry_delay(bits: int, device: Device) -> float:
    return device.delays.carry + device.delays.carry_bit * bits


@irdl_op_definition
class LutOp(WiredOp, CellOp):
    """The bit of `truth` that its word numbers."""

    name = "dp.lut"
    RULE: ClassVar = "makes one bit from a truth table of up to six"

    truth = prop_def(NumbersAttr)

    def is_well_formed(self, widths: list[int]) -> bool:
        (bits,) = widths
        return self.width == 1 and 0 < bits <= MAX_LUT_INPUTS and naturals([self.truth.data], 1 << bits)

    def value(self, steps: Steps, *words: Array) -> Array:
        return (np.uint64(self.truth.data) >> words[0].astype(np.uint64) & np.uint64(1)).astype(np.int64)

    def delay(self, device: Device) -> float:
        return device.delays.lut * logic_levels(len(self.words[0]), device)


class CarryOp(WiredOp, CellOp):
    """A cell on a carry chain."""

    def delay(self, device: Device) -> float:
        return carry_delay(len(self.words[0]), device)

    @property
    def path(self) -> str:
        return f"a carry chain of {len(self.words[0])} bits"


@irdl_op_definition
class AddOp(CarryOp):
    """The sum of two words and a carry."""

    name = "dp.add"
    RULE: ClassVar = "takes two words of its own width and a carry"

    def is_well_formed(self, widths: list[int]) -> bool:
        return widths == [self.width, self.width, 1]

    def value(self, steps: Steps, *words: Array) -> Array:
        return np.asarray(words[0] + words[1] + words[2])


@irdl_op_definition
class SubOp(CarryOp):
    """The first word minus the second."""

    name = "dp.sub"
    RULE: ClassVar = "takes two words of its own width"

    def is_well_formed(self, widths: list[int]) -> bool:
        return widths == [self.width, self.width]

    def value(self, steps: Steps, *words: Array) -> Array:
        return words[0] - words[1]


@irdl_op_definition
class ChainOp(CarryOp):
    """The first word minus a row of small tables, each of which shares its LUTs with the carry chain's own.

    The other words address the tables, lowest first. Each of `tables` is a width and one number, which holds the
    entries side by side with the first lowest.
    """

    name = "dp.chain"
    RULE: ClassVar = "takes a word of its own width, and tables of up to six bits that add up to that width"

    tables = prop_def(NumbersAttr)

    @staticmethod
    def packed(tables: Sequence[Table]) -> tuple[tuple[int, int], ...]:
        return tuple(map(_packed, tables))

    @property
    def row(self) -> list[Table]:
        pairs = zip(self.tables.data, self.words[1:], strict=True)
        return [_unpacked(table, len(address)) for table, address in pairs]

    def is_well_formed(self, widths: list[int]) -> bool:
        tables = list(zip(self.tables.data, widths[1:], strict=True))
        if widths[0] != self.width or sum(width for (width, _), _ in tables) != self.width:
            return False
        return all(
            width > 0 and bits <= MAX_LUT_INPUTS and naturals([packed], width << bits)
            for (width, packed), bits in tables
        )

    def value(self, steps: Steps, *words: Array) -> Array:
        difference, place = words[0], 0
        for address, (width, entries) in zip(words[1:], self.row, strict=True):
            difference = difference - (np.array(entries, difference.dtype)[address.astype(np.int64)] << place)
            place += width
        return difference

    def delay(self, device: Device) -> float:
        in_front = device.lut_inputs < 6 and any(len(address) > 1 for address in self.words[1:])
        return device.delays.lut * in_front + carry_delay(self.width, device)


@lru_cache(maxsize=1 << 14)
def _packed(table: Table) -> tuple[int, int]:
    width, entries = table
    return width, sum(entry % (1 << width) << width * index for index, entry in enumerate(entries))


@lru_cache(maxsize=1 << 14)
def _unpacked(table: tuple[int, int], address_bits: int) -> Table:
    width, packed = table
    return width, tuple(packed >> width * index & (1 << width) - 1 for index in range(1 << address_bits))


@irdl_op_definition
class LessOp(CarryOp):
    """Whether the first word is less than the second."""

    name = "dp.less"
    RULE: ClassVar = "makes one bit of two words of equal widths"

    def is_well_formed(self, widths: list[int]) -> bool:
        first, second = widths
        return self.width == 1 and first == second > 0

    def value(self, steps: Steps, *words: Array) -> Array:
        return (words[0] < words[1]).astype(np.int64)


@irdl_op_definition
class MuxOp(WiredOp, CellOp):
    """The second word if the first, a single bit, is set, and otherwise the third."""

    name = "dp.mux"
    RULE: ClassVar = "takes a bit and two words of its own width"

    def is_well_formed(self, widths: list[int]) -> bool:
        return widths == [1, self.width, self.width]

    def value(self, steps: Steps, *words: Array) -> Array:
        return np.where(words[0] == 1, words[1], words[2])

    def delay(self, device: Device) -> float:
        return device.delays.lut


class ProductOp(WiredOp, CellOp):
    """A cell that may multiply its first two words in a DSP block.

    A pipelined block has `factor_ranks` registers on each factor, `product_ranks` between its multiplier and its adder,
    and one on its result. The cell's stage is that of the adder, so the factors are read that many stages earlier.
    """

    factor_ranks = opt_prop_def(NumbersAttr)
    product_ranks = opt_prop_def(NumbersAttr)

    @property
    def multiplies(self) -> bool:
        return True

    @property
    def ranks(self) -> tuple[int, int]:
        """On the factors, and on the product."""
        return self.factor_ranks.data if self.factor_ranks else 0, self.product_ranks.data if self.product_ranks else 0

    @ranks.setter
    def ranks(self, ranks: tuple[int, int]) -> None:
        self.factor_ranks, self.product_ranks = (NumbersAttr.of(count) if count else None for count in ranks)

    @property
    def is_pipelined(self) -> bool:
        return self.factor_ranks is not None

    def lead(self, word: int) -> int:
        return sum(self.ranks) if word < 2 else 0

    def _setup(self, word: int, device: Device) -> float:
        """From a word to the register that follows it. The addend bypasses the multiplier."""
        if word == 2:
            return _ADDER_SHARE * device.delays.dsp
        return device.delays.lut / 2 if self.is_pipelined else device.delays.dsp

    def delay(self, device: Device) -> float:
        return max(self._setup(index, device) for index, word in enumerate(self.words) if word)

    def head_start(self, word: int, device: Device) -> float:
        return self.delay(device) - self._setup(word, device)

    def inner_time(self, device: Device) -> float:
        return device.delays.dsp_stage if self.is_pipelined else 0.0

    @property
    def path(self) -> str:
        return "a DSP block"

    def verify_(self) -> None:
        if (self.factor_ranks or self.product_ranks) and not (
            self.multiplies and naturals(self.ranks) and self.ranks[0]
        ):
            raise VerifyException(f"{self.name} can have ranks only on a product, and then first on its factors")
        super().verify_()


@irdl_op_definition
class MulOp(ProductOp):
    """`a * b + c` in a DSP block. All three are signed, and the last may be empty.

    A pipelined block has `factor_ranks` registers on each factor, `product_ranks` on the product and one on the result.
    """

    name = "dp.mul"
    RULE: ClassVar = "takes two factors and an addend"

    def is_well_formed(self, widths: list[int]) -> bool:
        return len(widths) == 3 and all(widths[:2])

    def value(self, steps: Steps, *words: Array) -> Array:
        a, b, c = (as_signed(value, len(word)) for value, word in zip(words, self.words, strict=True))
        return np.asarray(a * b + c)

    @property
    def is_registered(self) -> bool:
        return self.is_pipelined

    def launch(self, device: Device) -> float | None:
        """A result's register that stands in the fabric lies by its block, and so far from what reads it."""
        return device.delays.lut * (not self.product_ranks) if self.is_pipelined else None


@irdl_op_definition
class LookupOp(WiredOp, CellOp):
    """The entry of `table` that its word numbers, or any value beyond the table's end.

    With `block 1` the table is a block RAM, whose word comes a stage after its address.
    """

    name = "dp.lookup"
    RULE: ClassVar = "takes an address into a table of words of its own width"

    table = prop_def(NumbersAttr)
    block = opt_prop_def(NumbersAttr)

    @property
    def is_registered(self) -> bool:
        return bool(self.block and self.block.data)

    def is_well_formed(self, widths: list[int]) -> bool:
        (bits,) = widths
        return naturals(self.table.data, self.width) and 0 < len(self.table.data) <= 1 << bits

    def value(self, steps: Steps, *words: Array) -> Array:
        return np.array(self.table.data, object)[np.minimum(words[0], len(self.table.data) - 1).astype(np.int64)]

    def delay(self, device: Device) -> float:
        return device.delays.lut * (1 if self.is_registered else logic_levels(len(self.words[0]), device))

    def launch(self, device: Device) -> float | None:
        return device.delays.bram if self.is_registered else None

    @property
    def path(self) -> str:
        return "a block RAM" if self.is_registered else super().path
