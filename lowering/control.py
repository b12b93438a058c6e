"""Counters: all that the control of a streaming circuit is made of."""

from collections.abc import Iterable
from functools import cached_property

from siloom.dialects.rtl import Circuit, Signal, Wire, bits_for, const, mux

_WIDEST_DECODED = 3
"""Past this width, a counter's `last` flag is a register of its own, to keep the comparison off the enable paths."""


class Counter:
    """Counts the cycles in which `step` is high, modulo `modulus`. A modulus of 1 costs nothing.

    `last` is high at the highest value, and `wraps` as the counter steps from there.
    """

    def __init__(self, m: Circuit, modulus: int, step: Signal, name: str, start: int = 0) -> None:
        start %= modulus
        self.m, self.name, self.start = m, name, start
        value = Wire(bits_for(modulus - 1))
        if value.width > _WIDEST_DECODED:
            self.last = m.reg(value.eq(modulus - 2), step, init=int(start == modulus - 1), name=f"{name}_last")
        else:
            self.last = value.eq(modulus - 1)
        self.step, self.wraps = step, step & self.last
        self.following = value + 1 if modulus == 1 << value.width else mux(self.last, 0, value + 1)
        value.drive(m.reg(self.following, step, init=start, name=name))
        self.value: Signal = value

    @cached_property
    def first(self) -> Signal:
        """High at the value 0."""
        if self.value.width <= _WIDEST_DECODED:
            return self.value.eq(0)
        return self.m.reg(self.last, self.step, init=int(self.start == 0), name=f"{self.name}_first")


def loop_nest(m: Circuit, extents: Iterable[int], step: Signal, name: str) -> list[Counter]:
    """One counter for each loop, outermost first, whose innermost advances with `step`."""
    counters: list[Counter] = []
    inner_last = const(1, 1)
    for depth, extent in reversed(list(enumerate(extents))):
        counters.insert(0, Counter(m, extent, step & inner_last, f"{name}{depth}"))
        inner_last &= counters[0].last
    return counters
