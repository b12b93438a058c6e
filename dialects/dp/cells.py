"""The cells of a netlist, and how long each takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.utils.str_enum import StrEnum

from siloom.dialects.dp.words import Bits
from siloom.support.device import Device
from siloom.support.integers import ceil_div


class Kind(StrEnum):
    """What a cell computes. Results wrap at the cell's width; operands are unsigned unless it says otherwise."""

    INPUT = "input"
    """`param` is the operand's number and the lane."""
    LUT = "lut"
    """One bit: bit number `inputs[0]` of the truth table `param`."""
    ADD = "add"
    """`inputs[0] + inputs[1] + inputs[2]` on a carry chain; the last is one bit."""
    SUB = "sub"
    """`inputs[0] - inputs[1]` on a carry chain."""
    CHAIN = "chain"
    """`inputs[0]` minus a row of small tables, each of which shares its LUTs with the carry chain's own.

    The other inputs address the tables, lowest first, and `param` holds a `(width, values)` pair for each.
    """
    LESS = "less"
    """One bit: `inputs[0] < inputs[1]`."""
    MUX = "mux"
    """`inputs[1]` if the bit `inputs[0]` is set, else `inputs[2]`."""
    MUL = "mul"
    """`inputs[0] * inputs[1] + inputs[2]` in a DSP block. All are signed, and the last may be empty."""
    LOOKUP = "lookup"
    """Entry `inputs[0]` of the table `param`, in logic. An address beyond the table's end gives any value."""
    READ = "read"
    """A lookup in block RAM, whose word comes a stage after its address."""
    ADDRESS = "address"
    """Where the `Schedule` `param` stands at this step."""
    ROM = "rom"
    """The word that the `Rom` `param` holds for this step. It is fetched a step early, so it comes from a register."""
    TOTAL = "total"
    """The running sum of `inputs[0]`, or in a DSP block of the signed `inputs[0] * inputs[1]`. `param` is a `Rate`."""
    PEAK = "peak"
    """The running maximum of `inputs[0]`. `param` is a `Rate`."""


ACCUMULATORS = (Kind.TOTAL, Kind.PEAK)


class Schedule(NamedTuple):
    """The address `(count // hold) % depth`, where the count is of steps, or of results if `per_result` is 1."""

    depth: int
    hold: int
    per_result: int


class Rom(NamedTuple):
    """Each column is one bit of every word, with address 0 least significant. `block` is 1 for block RAM."""

    schedule: Schedule
    block: int
    columns: tuple[int, ...]


class Rate(NamedTuple):
    """Steps go in turn to `ways` accumulators, each of which gives a result for `every` steps that it takes."""

    every: int
    ways: int


class Cell(NamedTuple):
    """Drives the `width` nets from number `net`. `name` is the ONNX node that it serves."""

    kind: Kind
    inputs: tuple[Bits, ...]
    width: int
    param: Any
    net: int
    name: str

    @property
    def outputs(self) -> Bits:
        return tuple(range(2 * self.net, 2 * (self.net + self.width), 2))


def logic_levels(inputs: int, device: Device) -> float:
    """The depth in LUTs of any function of `inputs` bits. The multiplexers behind a LUT are quicker than a LUT."""
    return 1 + 0.4 * max(inputs - device.lut_inputs, 0)


def delay(cell: Cell, device: Device) -> float:
    """Nanoseconds from the cell's last input, or from the clock if it has none, to its last output."""
    delays = device.delays
    match cell.kind:
        case Kind.INPUT | Kind.ADDRESS:
            return 0.0
        case Kind.ROM:
            return delays.bram if cell.param.block else 0.0
        case Kind.LUT | Kind.LOOKUP | Kind.READ:
            return delays.lut * logic_levels(len(cell.inputs[0]), device)
        case Kind.MUX:
            return delays.lut
        case Kind.MUL:
            return delays.dsp
        case Kind.TOTAL if len(cell.inputs) == 2:
            return delays.dsp + (0 if device.dsp and device.dsp.accumulator else delays.carry)
        case Kind.TOTAL | Kind.PEAK:
            # A multiplexer starts each total afresh, or picks the greater word.
            return delays.lut + delays.carry + delays.carry_bit * cell.width
        case Kind.CHAIN if device.lut_inputs < 6 and any(len(address) > 1 for address in cell.inputs[1:]):
            return delays.lut + delays.carry + delays.carry_bit * cell.width
        case Kind.ADD | Kind.SUB | Kind.CHAIN | Kind.LESS:
            return delays.carry + delays.carry_bit * len(cell.inputs[0])


def head_start(cell: Cell, operand: int, device: Device) -> float:
    """How much later than the others an operand may arrive: a DSP block's addend bypasses its multiplier."""
    return 0.6 * device.delays.dsp if cell.kind is Kind.MUL and operand == 2 else 0.0


def column_bits(columns: Sequence[int], depth: int) -> NDArray[np.uint8]:
    """A ROM's columns as an array `[address, column]` of bits."""
    size = ceil_div(depth, 8)
    raw = np.frombuffer(b"".join(column.to_bytes(size, "little") for column in columns), np.uint8)
    return np.unpackbits(raw.reshape(-1, size), axis=1, count=depth, bitorder="little").T
