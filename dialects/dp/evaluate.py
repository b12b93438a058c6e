"""Execute a netlist bit by bit, for many steps at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind, Rate, Schedule, column_bits
from siloom.dialects.dp.words import Bits, Word

type Integers = NDArray[Any]


class Levels:
    """The level of every net at every step, given `operands[operand][step, lane]`."""

    def __init__(self, cells: Sequence[Cell], operands: Sequence[Integers]) -> None:
        self.operands = operands
        self.steps = len(operands[0])
        self.rate: Rate = next((cell.param for cell in cells if cell.kind in ACCUMULATORS), Rate(1, 1))
        self.emits = np.arange(self.steps) // self.rate.ways % self.rate.every == self.rate.every - 1
        """Which steps give a result."""
        self.levels = np.zeros((cells[-1].net + cells[-1].width if cells else 1, self.steps), np.uint8)
        for cell in cells:
            value = self._compute(cell)
            value = value.astype(object) if cell.width > 62 else value
            self.levels[cell.net : cell.net + cell.width] = (value >> np.arange(cell.width)[:, None]) & 1

    def read(self, bits: Bits, signed: bool = False) -> Integers:
        """The number on `bits` at each step."""
        literals = np.array(bits, np.int64)
        weights = [1 << place for place in range(len(bits))]
        if signed and bits:
            weights[-1] *= -1
        levels = self.levels[literals >> 1] ^ (literals & 1)[:, None]
        number: Integers = np.array(weights, object if len(bits) > 62 else np.int64) @ levels
        return number

    def word(self, word: Word) -> Integers:
        return self.read(word.bits, word.signed)

    def _compute(self, cell: Cell) -> Any:
        values = [self.read(bits, signed=cell.kind in (Kind.MUL, Kind.TOTAL)) for bits in cell.inputs]
        if cell.width > 62:
            values = [value.astype(object) for value in values]
        match cell.kind:
            case Kind.INPUT:
                operand, lane = cell.param
                return self.operands[operand][:, lane]
            case Kind.LUT:
                return ((np.uint64(cell.param) >> values[0].astype(np.uint64)) & np.uint64(1)).astype(np.int64)
            case Kind.ADD:
                return values[0] + values[1] + values[2]
            case Kind.SUB:
                return values[0] - values[1]
            case Kind.CHAIN:
                difference, place = values[0], 0
                for address, (width, table) in zip(values[1:], cell.param, strict=True):
                    entries = np.array(table, difference.dtype)[address.astype(np.int64)]
                    difference, place = difference - (entries << place), place + width
                return difference
            case Kind.LESS:
                return (values[0] < values[1]).astype(np.int64)
            case Kind.MUX:
                return np.where(values[0] == 1, values[1], values[2])
            case Kind.MUL:
                return values[0] * values[1] + values[2]
            case Kind.LOOKUP | Kind.READ:
                return np.array(cell.param, object).take(values[0].astype(np.int64), mode="clip")
            case Kind.ADDRESS:
                return self._address(cell.param)
            case Kind.ROM:
                bits = column_bits(cell.param.columns, cell.param.schedule.depth)
                words = bits @ np.array([1 << place for place in range(cell.width)], object)
                return words[self._address(cell.param.schedule)]
            case Kind.TOTAL:
                return self._running(np.add, values[0] * values[1] if len(values) == 2 else values[0])
            case Kind.PEAK:
                return self._running(np.maximum, values[0])

    def _address(self, schedule: Schedule) -> Integers:
        count = np.cumsum(self.emits) - self.emits if schedule.per_result else np.arange(self.steps)
        return count // schedule.hold % schedule.depth

    def _running(self, combine: np.ufunc, terms: Integers) -> Integers:
        period = self.rate.every * self.rate.ways
        padded = np.concatenate([terms, np.zeros(-self.steps % period, terms.dtype)])
        return combine.accumulate(padded.reshape(-1, *self.rate), axis=1).ravel()[: self.steps]


def evaluate(cells: Sequence[Cell], words: Sequence[Word], operands: Sequence[Integers]) -> Integers:
    """The values of `words`, as `[result, word]`."""
    levels = Levels(cells, operands)
    return np.asarray(np.stack([levels.word(word) for word in words], axis=1)[levels.emits])
