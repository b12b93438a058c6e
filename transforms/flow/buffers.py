"""What buffers are made of. Both their circuits and their estimates follow these choices."""

from dataclasses import dataclass
from math import gcd

from siloom.dialects.flow import Reading
from siloom.dialects.rtl import bits_for
from siloom.support.device import Device
from siloom.support.integers import ceil_div
from siloom.support.resources import Resources
from siloom.transforms import cost

_WIDEST_MUX = 16
"""Up to this many parts, a multiplexer of six-input LUTs is quick enough, and a third the size of a shift register."""


def memory_style(depth: int, width: int, device: Device, registered: bool = True) -> str:
    """Where a buffer is cheapest. Only one whose reads are `registered` can be a block RAM."""
    cheapest = cost.memory(depth, width, device, writable=True)
    if cheapest.bram and registered:
        return "block"
    return "logic" if cheapest.ff or not device.lutram else "distributed"


def banks_of(reading: Reading) -> int:
    return gcd(reading.words, *(move for loop in reading.loops for move in loop.table or [loop.stride]))


@dataclass(frozen=True)
class Layout:
    """Word `i` lies in row `i // banks % rows` of bank `i % banks`.

    All the reader's moves are multiples of `banks`, so each port stays in one bank. Ports that share a bank have a copy
    each, unless it is made of registers.
    """

    banks: int
    rows: int
    style: str

    @staticmethod
    def choose(reading: Reading, depth: int, width: int, device: Device) -> "Layout":
        banks = banks_of(reading)
        rows, ports = ceil_div(depth, banks), len(reading.ports)
        used = len({port % banks for port in reading.ports})

        def priced(rows: int) -> tuple[float, str]:
            # Addresses wrap by themselves at a power of two. Elsewhere each needs a second adder and a multiplexer.
            wrapping = Resources(lut=2 * bits_for(rows) * (ports + 1) if rows & rows - 1 else 0)
            copies = cost.memory(rows, width, device, writable=True) * ports
            shared = Resources(lut=rows, ff=rows * width) * used + cost.mux(rows, width, device) * ports
            options = [(copies, memory_style(rows, width, device)), (shared, "logic")]
            return min((cost.price(memory + wrapping, device), style) for memory, style in options)

        (_, style), rows = min((priced(count), count) for count in (rows, 1 << bits_for(rows - 1)))
        return Layout(banks, rows, style)


def shifts(ratio: int, device: Device) -> bool:
    """Whether a repack narrows its beats by a shift register, or else by a multiplexer."""
    return device.lut_inputs < 6 or ratio > _WIDEST_MUX
