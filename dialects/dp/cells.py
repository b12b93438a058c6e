"""The cells of a netlist, and how long each takes."""

from enum import StrEnum
from typing import Any, NamedTuple

from siloom.dialects.dp.words import Bits
from siloom.support.device import Device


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
    """Entry `inputs[0]` of the table `param`, which has an entry for every address."""
    ROM = "rom"
    """The word that the schedule `param` holds for this step."""
    ACCUMULATE = "accumulate"
    """The running sum or maximum of `inputs[0]`, as `param` describes."""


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
    """Nanoseconds from the cell's last input to its last output."""
    delays = device.delays
    match cell.kind:
        case Kind.INPUT | Kind.ROM:
            return 0.0
        case Kind.LUT | Kind.LOOKUP:
            return delays.lut * logic_levels(len(cell.inputs[0]), device)
        case Kind.MUX:
            return delays.lut
        case Kind.MUL:
            return delays.dsp
        case Kind.ADD | Kind.SUB | Kind.CHAIN | Kind.LESS | Kind.ACCUMULATE:
            return delays.carry + delays.carry_bit * len(cell.inputs[0])
