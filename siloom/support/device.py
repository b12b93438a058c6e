"""FPGAs as data: how much fabric one has, the shapes of its blocks, and how fast they are."""

from dataclasses import dataclass
from math import log

from siloom.support.integers import ceil_div
from siloom.support.resources import Resources

DEFAULT_DEVICE = "xc7z020"


@dataclass(frozen=True)
class Delays:
    """Nanoseconds. Each figure but `carry_bit` includes a typical route to the cell's inputs."""

    lut: float
    carry: float
    """Into a carry chain and out again, the LUT in front of it included."""
    carry_bit: float
    """Along a carry chain, for each bit."""
    dsp: float
    """Through a multiplier block that uses none of its registers."""
    dsp_stage: float
    """The slowest step through a multiplier block that has registers of its own."""
    trees: float
    """Not a time, but a factor on the delays of a kernel that holds unrolled decision trees."""
    bram: float
    """From the clock to a block RAM's data."""
    register: float
    """What every stage loses to clock-to-output, set-up and skew."""


@dataclass(frozen=True)
class LutCosts:
    """How many LUTs synthesis makes of each piece of a circuit. `benchmarks/estimates.py --fit` finds these."""

    adder: float
    """A bit of a carry chain."""
    addend: float
    """A bit of logic that feeds a carry chain, beyond the chain's own LUT."""
    inverter: float
    """An inverted bit that no LUT absorbs."""
    gate: float
    """A function of no more bits than a LUT has inputs."""
    compare: float
    """A bit of a comparator."""
    mux: float
    """A bit of a two-way multiplexer."""
    select: float
    """Each further way, for each bit."""
    table: float
    """As many bits of a ROM as one LUT holds."""
    counter: float
    """A bit of a counter, with its reset."""
    pointer: float
    """A bit of an address that moves by varying strides."""
    handshake: float
    """A valid flag and its enable."""


@dataclass(frozen=True)
class Multiplier:
    """A DSP block multiplies signed words of `wide` and `narrow` bits, and adds the product to `accumulator` bits."""

    wide: int
    narrow: int
    accumulator: int


@dataclass(frozen=True)
class MemoryShape:
    """One way to configure a memory cell, and its cost: in block RAMs for a block RAM, in LUTs for a LUT RAM."""

    depth: int
    width: int
    cost: float

    def tiles(self, depth: int, width: int) -> int:
        """How many of these hold `depth` words of `width` bits."""
        return ceil_div(depth, self.depth) * ceil_div(width, self.width)


@dataclass(frozen=True)
class UltraRam:
    """A large block that cannot be initialised. With one port it can only hold weights, and with two a buffer too."""

    depth: int
    width: int
    ports: int
    delay: float
    """Nanoseconds from the clock to its data."""


@dataclass(frozen=True)
class Device:
    """`family` names the architecture for synthesis scripts (xc7, xcup, ecp5, ice40), and `part` the chip."""

    name: str
    family: str
    part: str
    lut_inputs: int
    resources: Resources
    delays: Delays
    luts: LutCosts
    dsp: Multiplier | None
    bram: tuple[MemoryShape, ...]
    lutram: tuple[MemoryShape, ...]
    uram: UltraRam | None
    source: str
    """What `load_device` takes to give this device again: a built-in name, or all of its keys as JSON.

    So passes, builds and other machines can be given a user's device without its file.
    """

    @property
    def max_mhz(self) -> float:
        """The clock of one LUT between two registers."""
        return 1000 / (self.delays.lut + self.delays.register)

    def logic_time(self, clock_mhz: float) -> float:
        """The nanoseconds that a clock leaves between two registers."""
        return 1000 / clock_mhz - self.delays.register

    def gate_levels(self, inputs: float) -> float:
        """The depth in LUTs of a simple gate. It is a fraction, since small gates in a row share a LUT."""
        return log(max(inputs, 1), self.lut_inputs)

    def mux_time(self, ways: int) -> float:
        """Nanoseconds through a multiplexer. A LUT of six inputs picks one of four, and wider ones follow it."""
        return self.delays.lut * max(log(ways, 4), 1) if ways > 1 else 0.0
