"""Combinational logic as Python expressions.

A `Signal` is a node of a light graph, which becomes ops only when its `Circuit` is finished, and only if an output
depends on it. Constants fold and slices see through concatenations on the way, so generators need no special cases
for a counter of one value or a condition that always holds. A signal of no bits is the constant zero.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce

from xdsl.dialects import comb, hw
from xdsl.ir import Operation

from siloom.dialects.bits import as_signed
from siloom.dialects.rtl.logic import Field, LogicOp
from siloom.dialects.rtl.ops import KeepOp, MulOp

_OPPOSITES = {"eq": "ne", "ne": "eq", "ult": "uge", "uge": "ult", "slt": "sge", "sge": "slt"}


def bits_for(largest: int) -> int:
    """The width of an unsigned word that reaches `largest`."""
    return largest.bit_length()


class Signal:
    """A word of `width` bits, with no sign of its own. Binary operators take equal widths or an int, and wrap."""

    __slots__ = ("detail", "kind", "name", "operands", "width")

    def __init__(
        self, kind: type[Operation] | None, width: int, operands: tuple[Signal, ...] = (), detail: Hashable = None
    ) -> None:
        self.kind, self.width, self.operands, self.detail = kind, width, operands, detail
        self.name: str | None = None

    @property
    def constant(self) -> int | None:
        """The unsigned value, if it is known."""
        return self.detail if self.kind is hw.ConstantOp and isinstance(self.detail, int) else None

    def named(self, name: str) -> Signal:
        """Suggest a name for the emitted Verilog."""
        self.name = self.name or name
        return self

    def keep(self) -> Signal:
        """The same value, on a net that synthesis must keep."""
        return self if self.constant is not None else Signal(KeepOp, self.width, (self,))

    def __bool__(self) -> bool:
        raise TypeError("a signal has no truth value while the circuit is being built: use mux, & or |")

    def like(self, other: Signal | int) -> Signal:
        """`other` as a signal of this width."""
        if not isinstance(other, Signal):
            return const(other, self.width)
        if other.width != self.width:
            raise ValueError(f"widths differ: {self.width} and {other.width} bits")
        return other

    def _binary(self, kind: type[Operation], fold: Callable[[int, int], int], other: Signal, unit: int) -> Signal:
        a, b = self.constant, other.constant
        if a is not None and b is not None:
            return const(fold(a, b), self.width)
        if b == unit:
            return self
        if a == unit and kind is not comb.SubOp:
            return other
        return Signal(kind, self.width, (self, other))

    def __add__(self, other: Signal | int) -> Signal:
        return self._binary(comb.AddOp, operator.add, self.like(other), 0)

    def __sub__(self, other: Signal | int) -> Signal:
        return self._binary(comb.SubOp, operator.sub, self.like(other), 0)

    def __neg__(self) -> Signal:
        return const(0, self.width) - self

    def __and__(self, other: Signal | int) -> Signal:
        other = self.like(other)
        if 0 in (self.constant, other.constant):
            return const(0, self.width)
        return self if other is self else self._binary(comb.AndOp, operator.and_, other, (1 << self.width) - 1)

    def __or__(self, other: Signal | int) -> Signal:
        other = self.like(other)
        if (1 << self.width) - 1 in (self.constant, other.constant):
            return const(-1, self.width)
        return self if other is self else self._binary(comb.OrOp, operator.or_, other, 0)

    def __xor__(self, other: Signal | int) -> Signal:
        return self._binary(comb.XorOp, operator.xor, self.like(other), 0)

    def __invert__(self) -> Signal:
        if self.kind is comb.XorOp and self.operands[1].constant == (1 << self.width) - 1:
            return self.operands[0]
        if self.kind is comb.ICmpOp:
            return Signal(comb.ICmpOp, 1, self.operands, _OPPOSITES[str(self.detail)])
        return self ^ -1

    def __lshift__(self, places: int) -> Signal:
        """Append `places` zeros below: the result is that much wider."""
        return cat([const(0, places), self])

    def __getitem__(self, index: int | slice) -> Signal:
        """Bits as in a Python list, with bit 0 the least significant."""
        bits = range(self.width)[index]
        if isinstance(bits, int):
            return self._extract(bits, 1)
        if bits.step != 1:
            return cat(self._extract(bit, 1) for bit in bits)
        return self._extract(bits.start, len(bits))

    def _extract(self, low: int, width: int) -> Signal:
        if width == self.width:
            return self
        if width == 0 or self.constant is not None:
            return const((self.constant or 0) >> low, width)
        if self.kind is comb.ExtractOp:
            assert isinstance(self.detail, int)
            return self.operands[0]._extract(self.detail + low, width)
        if self.kind is comb.ReplicateOp:
            return self.operands[0].repeat(width)
        # Looking through a concatenation of many parts for each of its slices would take quadratic time.
        if self.kind is comb.ConcatOp and len(self.operands) <= 16:
            parts = []
            for part in reversed(self.operands):
                if low < part.width and low + width > 0:
                    parts.append(part[max(low, 0) : low + width])
                low -= part.width
            return cat(parts)
        return Signal(comb.ExtractOp, width, (self,), low)

    def split(self, count: int) -> list[Signal]:
        """`count` equal fields, least significant first."""
        size = self.width // count
        return [self._extract(i * size, size) for i in range(count)]

    def repeat(self, count: int) -> Signal:
        if self.width != 1 or count < 2 or self.constant is not None:
            return cat([self] * count)
        return Signal(comb.ReplicateOp, count, (self,))

    def resize(self, width: int, signed: bool = False) -> Signal:
        """Drop high bits, or extend with zeros or with the sign."""
        if width <= self.width:
            return self._extract(0, width)
        extra = width - self.width
        return cat([self, self[-1].repeat(extra) if signed and self.width else const(0, extra)])

    def eq(self, other: Signal | int) -> Signal:
        if not isinstance(other, Signal) and not -(1 << self.width) <= 2 * other < 2 << self.width:
            return const(0, 1)
        other = self.like(other)
        if self.constant is not None and other.constant is not None:
            return const(self.constant == other.constant, 1)
        if self.width == 1 and other.constant is not None:
            return self if other.constant else ~self
        return Signal(comb.ICmpOp, 1, (self, other), "eq")

    def ne(self, other: Signal | int) -> Signal:
        return ~self.eq(other)

    def lt(self, other: Signal | int, signed: bool = False) -> Signal:
        """Less than. An int is compared as itself, even if it does not fit in this width."""
        low, high = self._bounds(signed)
        least, most = self.like(other)._bounds(signed) if isinstance(other, Signal) else (other, other)
        if high < least or low >= most:
            return const(high < least, 1)
        if signed and least == most == 0:
            return self[-1]
        return Signal(comb.ICmpOp, 1, (self, self.like(other)), "slt" if signed else "ult")

    def ge(self, other: Signal | int, signed: bool = False) -> Signal:
        return ~self.lt(other, signed)

    def gt(self, other: Signal | int, signed: bool = False) -> Signal:
        return other.lt(self, signed) if isinstance(other, Signal) else self.ge(other + 1, signed)

    def le(self, other: Signal | int, signed: bool = False) -> Signal:
        return ~self.gt(other, signed)

    def _bounds(self, signed: bool) -> tuple[int, int]:
        if (word := self.constant) is not None:
            value = as_signed(word, self.width) if signed else word
            return value, value
        return (-(1 << self.width - 1), (1 << self.width - 1) - 1) if signed else (0, (1 << self.width) - 1)

    def any(self) -> Signal:
        return self.ne(0)

    def all(self) -> Signal:
        return self.eq((1 << self.width) - 1)


class Wire(Signal):
    """A signal that is used before it is known, which is how feedback is written. Drive it exactly once."""

    __slots__ = ()

    def __init__(self, width: int) -> None:
        super().__init__(None if width else hw.ConstantOp, width, (), None if width else 0)

    @property
    def driven(self) -> bool:
        return bool(self.operands)

    def drive(self, source: Signal | int) -> None:
        if self.driven:
            raise ValueError("this wire is already driven")
        if self.width:
            self.operands = (self.like(source),)


def const(value: int, width: int) -> Signal:
    """`value` in two's complement, wrapped to `width` bits."""
    return Signal(hw.ConstantOp, width, (), int(value) & (1 << width) - 1)


def cat(parts: Iterable[Signal]) -> Signal:
    """Join words, the first in the least significant bits."""
    joined: list[Signal] = []
    for part in parts:
        if part.width == 0:
            continue
        if joined and (whole := _adjoin(joined[-1], part)) is not None:
            joined[-1] = whole
        else:
            joined.append(part)
    if len(joined) < 2:
        return joined[0] if joined else const(0, 0)
    return Signal(comb.ConcatOp, sum(part.width for part in joined), tuple(reversed(joined)))


def _adjoin(low: Signal, high: Signal) -> Signal | None:
    """Two constants, or two neighbouring slices of one word, as one signal."""
    if low.kind is not high.kind or not isinstance(low.detail, int) or not isinstance(high.detail, int):
        return None
    if low.kind is hw.ConstantOp:
        return const(low.detail | high.detail << low.width, low.width + high.width)
    if low.kind is comb.ExtractOp and low.operands[0] is high.operands[0] and low.detail + low.width == high.detail:
        return low.operands[0][low.detail : high.detail + high.width]
    return None


def mux(condition: Signal, then: Signal | int, otherwise: Signal | int) -> Signal:
    """`then` if `condition` is high. At least one choice is a signal, which gives the width."""
    model = then if isinstance(then, Signal) else otherwise
    if not isinstance(model, Signal) or condition.width != 1:
        raise ValueError("a mux takes a condition of one bit, and at least one choice that is a signal")
    a, b = model.like(then), model.like(otherwise)
    if condition.constant is not None:
        return a if condition.constant else b
    if a is b or (a.constant is not None and a.constant == b.constant):
        return a
    if a.width == 1 and a.constant is not None:
        return condition | b if a.constant else ~condition & b
    if a.width == 1 and b.constant is not None:
        return ~condition | a if b.constant else condition & a
    return Signal(comb.MuxOp, a.width, (condition, a, b))


def select(index: Signal, choices: Sequence[Signal]) -> Signal:
    """`choices[index]`, as a tree of muxes. An index past the end gives any of them."""
    level = list(choices[: 1 << index.width])
    for bit in range(bits_for(len(level) - 1)):
        pairs = [level[i : i + 2] for i in range(0, len(level), 2)]
        level = [mux(index[bit], pair[-1], pair[0]) for pair in pairs]
    return level[0]


def mul(a: Signal, b: Signal, width: int, signed: tuple[bool, bool] = (True, True)) -> Signal:
    """The low `width` bits of a product. `signed` says how to read each factor."""
    if 0 in (a.constant, b.constant) or width == 0:
        return const(0, width)
    factors = (x.resize(min(x.width + (not sign), width)) for x, sign in zip((a, b), signed, strict=True))
    return Signal(MulOp, width, tuple(factors))


def logic(words: Sequence[Signal], fields: Sequence[Field]) -> Signal:
    """`fields` of these words side by side, the first in the least significant bits."""
    return Signal(LogicOp, sum([field.width for field in fields]), tuple(words), tuple(fields))


def all_of(conditions: Iterable[Signal]) -> Signal:
    return reduce(operator.and_, conditions, const(1, 1))


def any_of(conditions: Iterable[Signal]) -> Signal:
    return reduce(operator.or_, conditions, const(0, 1))
