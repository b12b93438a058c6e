"""Cutting memories that are larger than a synthesiser takes in one array."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from xdsl.context import Context
from xdsl.dialects import comb, hw
from xdsl.dialects.builtin import IntegerAttr, IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter

from siloom.dialects.bits import width_of
from siloom.dialects.rtl import RamOp, RomOp
from siloom.dialects.rtl.ops import NAME_HINT, Register, address_bits, image, rows_of
from siloom.support.integers import ceil_div

_BLOCK_WIDTHS = (72, 36, 18, 9, 1)
"""A word is cut at a multiple of the first of these that fits, so that the parts fill block RAMs as the whole would."""


class _Split:
    """One memory as a grid of smaller ones: banks of consecutive words, by slices of each word."""

    def __init__(self, op: RomOp | RamOp, most_bits: int) -> None:
        self.op, self.rewriter = op, PatternRewriter(op)
        self.depth, self.width = op.word_count, width_of(op.results[0])
        # Slices need no multiplexer, so there are banks only if even a narrow slice is too large.
        ultra = op.style is not None and op.style.data == "ultra"  # It has no narrow shapes.
        narrowest = min(self.width, _BLOCK_WIDTHS[0 if ultra else -2], most_bits // 2)
        self.rows = (
            self.depth if self.depth * narrowest <= most_bits else 1 << (most_bits // narrowest).bit_length() - 1
        )
        room = most_bits // self.rows
        columns = (
            self.width if self.width <= room else next(room - room % unit for unit in _BLOCK_WIDTHS if unit <= room)
        )
        self.slices = [(low, min(columns, self.width - low)) for low in range(0, self.width, columns)]
        self.banks = range(ceil_div(self.depth, self.rows))

    def run(self) -> None:
        op = self.op
        addresses = [op.address] if isinstance(op, RomOp) else op.addresses
        parts = {(bank, piece): self._part(bank, *piece) for bank, piece in product(self.banks, self.slices)}
        for port, (address, word) in enumerate(zip(addresses, op.results, strict=True)):
            # A block RAM's read register is inside the block, so each part needs one of its own.
            user = word.get_user_of_unique_use()
            read = Register.of(user)
            register = user if read and read.data is word and read.reset is None else None
            banks = [
                self._joined([self._delayed(parts[bank, piece].results[port], register) for piece in self.slices])
                for bank in self.banks
            ]
            if len(banks) > 1:
                bank = self._delayed(self._bank_of(address), register)
                for number, other in enumerate(banks[1:], 1):
                    banks[0] = self._add(comb.MuxOp(self._equals(bank, number), other, banks[0]))
            (register.results[0] if register else word).replace_all_uses_with(banks[0])
            if register:
                self.rewriter.erase(register)
        self.rewriter.erase(op)

    def _part(self, bank: int, low: int, width: int) -> Operation:
        op, start = self.op, bank * self.rows
        depth = max(min(self.rows, self.depth - start), 2)
        contents = None
        if op.contents is not None:
            rows = rows_of(op.contents)[start : start + depth]
            bits = np.unpackbits(rows, axis=1, bitorder="little")[:, low : low + width]
            contents = image(np.packbits(np.resize(bits, (depth, width)), axis=1, bitorder="little"))

        def row(address: SSAValue) -> SSAValue:
            return self._bits(address, 0, address_bits(depth))

        if isinstance(op, RomOp):
            assert contents is not None
            part: Operation = RomOp(row(op.address), contents, width, op.style)
        else:
            write = op.write
            if len(self.banks) > 1:
                write = self._add(comb.AndOp([write, self._equals(self._bank_of(op.write_address), bank)]))
            place, data = row(op.write_address), self._bits(op.data, low, width)
            part = RamOp(depth, op.clock, write, place, data, [*map(row, op.addresses)], op.style, contents)
        part.attributes.update(op.attributes)
        return self.rewriter.insert(part)

    def _add(self, op: Operation) -> SSAValue:
        return self.rewriter.insert(op).results[0]

    def _bits(self, value: SSAValue, low: int, width: int) -> SSAValue:
        if width == width_of(value):
            return value
        return self._add(comb.ExtractOp(value, IntegerAttr(low, 32), IntegerType(width)))

    def _bank_of(self, address: SSAValue) -> SSAValue:
        low = address_bits(self.rows)
        return self._bits(address, low, width_of(address) - low)

    def _equals(self, value: SSAValue, number: int) -> SSAValue:
        constant = self._add(hw.ConstantOp(number, width_of(value)))
        return self._add(comb.ICmpOp(value, constant, "eq"))

    def _joined(self, slices: list[SSAValue]) -> SSAValue:
        return slices[0] if len(slices) == 1 else self._add(comb.ConcatOp(slices[::-1], IntegerType(self.width)))

    def _delayed(self, value: SSAValue, like: Operation | None) -> SSAValue:
        if like is None or (register := Register.of(like)) is None:
            return value
        delayed = register._replace(data=value).build()
        if NAME_HINT in like.attributes:
            delayed.attributes[NAME_HINT] = like.attributes[NAME_HINT]
        return self._add(delayed)


@dataclass(frozen=True)
class SplitMemories(ModulePass):
    """Cut each ROM and RAM of more than `most_bits` into several. Vivado refuses an array of over a million bits."""

    name = "rtl-split-memories"

    most_bits: int = 1_000_000

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        memories = [each for each in op.walk() if type(each) in (RomOp, RamOp)]
        for memory in memories:
            assert isinstance(memory, RomOp | RamOp)
            if memory.word_count * width_of(memory.results[0]) > self.most_bits:
                _Split(memory, self.most_bits).run()
