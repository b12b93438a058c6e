"""The memories of a reorder: a circular buffer with one write port and any number of read ports."""

from dataclasses import dataclass, replace
from math import gcd

from siloom.dialects.flow import Loop, Reading
from siloom.dialects.rtl import Circuit, Ram, Signal, Wire, bits_for, mux
from siloom.lowering.control import loop_nest
from siloom.lowering.flow_to_hw.channels import Channel
from siloom.lowering.flow_to_hw.fifo import memory_style
from siloom.lowering.flow_to_hw.walk import Walk, first
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost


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
        banks = gcd(reading.words, *(move for loop in reading.loops for move in loop.table or [loop.stride]))
        rows, ports = -(-depth // banks), len(reading.ports)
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


def read_ports(m: Circuit, layout: Layout, reading: Reading, source: Channel, walk: Walk) -> list[Signal]:
    """Store the source's beats, and give the word that each port addresses at the walk's present step."""
    banks, rows = layout.banks, layout.rows
    row, bank = loop_nest(m, [rows, banks], source.moves, "write")
    loops = [_in_rows(loop, banks) for loop in reading.loops]
    base = Wire(bits_for(rows - 1))
    origin = reading.ports[0] // banks
    if rows > 1:
        moved = _around(base, walk.move(loops, reading.words // banks, base.width, rows), rows)
        base.drive(m.reg(moved, walk.step, init=(first(loops) + origin) % rows, name="base"))
    memories: dict[int, Ram] = {}
    words = []
    for port in reading.ports:
        offset, home = divmod(port, banks)
        if home not in memories or layout.style != "logic":
            write = source.moves & bank.value.eq(home)
            memories[home] = m.ram(rows, write, row.value, source.data, style=layout.style, name="buffer")
        words.append(memories[home].read(_around(base, base.like((offset - origin) % rows), rows)))
    return words


def _in_rows(loop: Loop, banks: int) -> Loop:
    return replace(loop, stride=loop.stride // banks, table=loop.table and tuple(x // banks for x in loop.table))


def _around(address: Signal, move: Signal, rows: int) -> Signal:
    """`(address + move) % rows`, where both are below `rows`."""
    if rows == 1 << address.width or move.constant == 0:
        return address + move
    wrapped = address.resize(address.width + 1) + (move.resize(address.width + 1) - rows)
    return mux(wrapped[-1], address + move, wrapped[:-1])
