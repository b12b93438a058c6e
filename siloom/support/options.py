"""What a user can ask of a compile, declared once.

Each field is a keyword of `siloom.compile`, a flag of `siloom compile` and an argument of the pass `siloom-compile`.
Those that passes read travel with the IR, as the module attribute `siloom.options`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal

from siloom.support.arrays import Samples
from siloom.support.device import DEFAULT_DEVICE
from siloom.support.errors import CompileError

BUS_WIDTHS = (8, 16, 32, 64, 128, 256, 512, 1024)


@dataclass(frozen=True)
class Flag:
    """How an option is written as words.

    A "switch" takes none, and "many" and "named" may be repeated. `convert` reads one word, or the value of a
    `NAME=VALUE`. `level` is the last level of the IR that can still be made with another value: "onnx" for an option
    that is spent on the model, and None for one that shapes no level.
    """

    group: str
    help: str
    metavar: str = ""
    convert: Callable[[str], Any] = str
    kind: Literal["one", "switch", "many", "named"] = "one"
    level: str | None = "onnx"
    spelling: str = ""

    def read(self, word: str) -> Any:
        """One word's value, or for "named" a mapping with it. A bare value, where allowed, has the name ""."""
        if self.kind != "named":
            return self.convert(word)
        name, _, text = word.rpartition("=")  # Names from a model may themselves hold "=", and values never do.
        if not name and not self.metavar.startswith("["):
            raise ValueError(word)
        return {name: self.convert(text)}


def option(default: Any, *flag: Any, **more: Any) -> Any:
    metadata = {"flag": Flag(*flag, **more)}
    return (
        field(default_factory=dict, metadata=metadata) if default == {} else field(default=default, metadata=metadata)
    )


def switch(group: str, text: str, level: str | None, default: bool = False, spelling: str = "") -> Any:
    return option(default, group, text, kind="switch", level=level, spelling=spelling)


def _shape(text: str) -> tuple[int, ...]:
    return tuple(int(length) for length in text.strip("[]()").replace("x", ",").split(","))


MODEL, HARDWARE, CALIBRATION, PLACEMENT = "model", "hardware", "quantising a float model", "placement"
CONTROL = "controlling the compile"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Where a mapping is keyed by input name, a bare value or the key "" stands for every input not named."""

    input_types: str | Mapping[str, str] = option(
        {},
        MODEL,
        "how an input is coded: int8, uint4, bipolar, fixed<16,6> (total and integer bits, sign included), ...",
        "[NAME=]T",
        kind="named",
        level="qreal",
        spelling="--input-type",
    )
    output_types: str | Mapping[str, str] = option(
        {},
        MODEL,
        "give an output this type, bias included, spelled as --input-type; it rounds to nearest and saturates",
        "[NAME=]T",
        kind="named",
        level="qint",
        spelling="--output-type",
    )
    score_error: float | None = option(
        None,
        MODEL,
        "the largest error of a tree ensemble's summed scores (default: what keeps probabilities within 0.004)",
        "E",
        float,
        level="qreal",
    )
    input_shapes: Sequence[int] | Mapping[str, Sequence[int]] = option(
        {},
        MODEL,
        "an input's shape, batch included (default: the model's, with a batch of 1)",
        "[NAME=]1,3,32,32",
        _shape,
        "named",
        spelling="--input-shape",
    )
    outputs: Sequence[str] = option(
        (), MODEL, "cut the graph here; may be repeated", "TENSOR", kind="many", spelling="--output"
    )

    state: Mapping[str, str] = option(
        {},
        MODEL,
        "keep this input and output on the chip, as state from one sample to the next; may be repeated",
        "IN=OUT",
        kind="named",
        level="qreal",
    )

    cycles: int | None = option(
        None,
        HARDWARE,
        "at most N clock cycles between inferences; 1 is fully unrolled (default: the fastest that fits well)",
        "N",
        int,
        level="flow",
    )
    device_share: float = option(
        0.6,
        HARDWARE,
        "with no --cycles, take at most this share of the device (default: 0.6)",
        "S",
        float,
        level="flow",
    )
    clock_mhz: float = option(100.0, HARDWARE, "pipeline for this clock (default: 100)", "F", float, level="dp")
    latency: int | None = option(
        None, HARDWARE, "at most N cycles of latency, balanced for the fastest clock", "N", int, level="dp"
    )
    combinational: bool = switch(HARDWARE, "fully unrolled, with no clock and only the _tdata ports", "flow")
    fixed_latency: bool = switch(
        HARDWARE, "no back-pressure: a sample is one beat, and each result comes a fixed time after it", "flow"
    )
    device: str | PathLike[str] = option(
        DEFAULT_DEVICE, HARDWARE, "a known device or a device file (default: xc7z020)", "NAME|FILE", level="dp"
    )
    use_dsp: bool = switch(HARDWARE, "build multipliers from LUTs", "dp", default=True, spelling="--no-dsp")
    bus_width: int | None = option(
        None, HARDWARE, "give every port N bits, with byte-aligned elements and tkeep", "N", int, level="flow"
    )
    video: bool = switch(
        HARDWARE, "frame every port of rank 4 as AXI4-Stream video: a pixel a beat, with tuser and tlast", "streams"
    )
    external_memory: bool = switch(
        HARDWARE, "read the weights that do not fit through an AXI4 master, from an image in the build", "flow"
    )
    memory_width: int | None = option(
        None, HARDWARE, "that master's data bits (default: 128, or 32 on the smallest devices)", "N", int, level="flow"
    )
    reloadable: bool = switch(HARDWARE, "make weights and thresholds writable over AXI4-Lite", "qreal")
    emulator: bool = switch(HARDWARE, "also write a bit-exact C++ function", None)
    top: str | None = option(None, HARDWARE, "the top module's name (default: the model file's)", "NAME", level="hw")

    calibration: Samples | None = option(None, CALIBRATION, "typical inputs, as .npz, .npy or CSV", "FILE")
    bits: int | None = option(
        None,
        CALIBRATION,
        "the width of weights and activations (default: 8, and more where that loses over 5%)",
        "N",
        int,
    )
    layer_bits: Mapping[str, int] = option(
        {}, CALIBRATION, "one layer's width; may be repeated", "NODE=N", int, "named"
    )
    max_error: float | None = option(
        None, CALIBRATION, "find the narrowest widths within this relative RMS error", "E", float
    )

    place: Mapping[str, str] = option(
        {}, PLACEMENT, "where one node runs; may be repeated", "NODE=host|fabric", kind="named"
    )
    all_fabric: bool = switch(PLACEMENT, "fail, with reasons, rather than leave an operator on the host", None)
    valid_places: Sequence[str] = option(
        (),
        PLACEMENT,
        "a place that operators may take, best first; may be repeated (default: fabric, then host)",
        "TARGET[/PRECISION[/LAYOUT]]",
        kind="many",
        spelling="--valid-place",
    )
    place_factors: Mapping[str, float] = option(
        {},
        PLACEMENT,
        "how much target, precision or layout counts in a kernel's score (default: 4, 2 and 1)",
        "FACTOR=WEIGHT",
        float,
        "named",
        spelling="--place-factor",
    )

    force: bool = switch(
        CONTROL, "allow a design that misses its device or clock, thin calibration data, and writing over edits", None
    )
    passes: Sequence[str] = option(
        (),
        CONTROL,
        "also run these passes at a level: onnx, qreal, qint, streams, flow, dp or hw; may be repeated",
        "LEVEL=PASSES",
        kind="many",
        level="hw",
        spelling="--pass",
    )
    dump_ir: str | PathLike[str] | None = option(
        None, CONTROL, "write the IR after each pass, without long arrays, to numbered files", "DIR", level=None
    )

    def __post_init__(self) -> None:
        for name, flag in FLAGS.items():
            if flag.kind == "many" and isinstance(word := getattr(self, name), str):
                object.__setattr__(self, name, (word,))
        self._check_numbers()
        self._check_combinations()

    def _check_numbers(self) -> None:
        for flag, count, least in (("cycles", self.cycles, 1), ("latency", self.latency, 0), ("bits", self.bits, 1)):
            if count is not None and not (isinstance(count, Integral) and int(count) >= least):
                raise CompileError(f"--{flag} is {count!r}", remedy=f"Give a whole number of at least {least}.")
        if self.bus_width not in (None, *BUS_WIDTHS):
            raise CompileError(f"--bus-width is {self.bus_width!r}", remedy="Give a power of two from 8 to 1024.")
        if self.memory_width not in (None, 16, 32, 64, 128, 256, 512, 1024):
            raise CompileError(
                f"--memory-width is {self.memory_width!r}", remedy="Give a power of two from 16 to 1024."
            )
        if not (isinstance(self.device_share, Real) and 0 < float(self.device_share) <= 1):
            raise CompileError(f"--device-share is {self.device_share!r}", remedy="Give a number above 0, at most 1.")
        amounts = {"clock-mhz": self.clock_mhz, "max-error": self.max_error, "score-error": self.score_error}
        for flag, amount in amounts.items():
            if amount is not None and not (isinstance(amount, Real) and 0 < float(amount) < math.inf):
                raise CompileError(f"--{flag} is {amount!r}", remedy="Give a number above zero.")

    @property
    def bars_external_memory(self) -> str | None:
        """The option that rules it out, and why."""
        reasons = {
            "--combinational, which has no clock to read by": self.combinational,
            "--fixed-latency, which cannot wait for a memory": self.fixed_latency,
            "--reloadable, which keeps every weight on the chip": self.reloadable,
        }
        return next((reason for reason, given in reasons.items() if given), None)

    def _check_combinations(self) -> None:
        if self.combinational and (self.cycles not in (None, 1) or self.latency):
            raise CompileError(
                "--combinational has no clock, so --cycles and --latency cannot apply", remedy="Drop one or the other."
            )
        if self.combinational and self.bus_width is not None:
            raise CompileError("--combinational has no streams for --bus-width to adapt", remedy="Drop one of them.")
        if self.combinational and self.reloadable:
            raise CompileError("--combinational has no clock for --reloadable to write by", remedy="Drop one of them.")
        if self.combinational and self.state:
            raise CompileError("--combinational has no clock by which --state could be kept", remedy="Drop one.")
        if not isinstance(self.state, Mapping) or len(set(self.state.values())) < len(self.state):
            raise CompileError("--state must pair each input with an output of its own", remedy="Write it as IN=OUT.")
        if self.fixed_latency and (self.combinational or self.bus_width is not None):
            other = "--combinational, which has no clock" if self.combinational else "--bus-width, which cuts it up"
            raise CompileError(
                f"--fixed-latency takes a sample in one cycle, unlike {other}", remedy="Drop one of them."
            )
        if self.video and (self.combinational or self.fixed_latency or self.bus_width is not None):
            cause = "--video takes a pixel a beat, unlike --combinational, --fixed-latency and --bus-width"
            raise CompileError(cause, remedy="Drop one of them.")
        if self.external_memory and (obstacle := self.bars_external_memory):
            raise CompileError(f"--external-memory cannot go with {obstacle}", remedy="Drop one of them.")
        if self.memory_width is not None and not self.external_memory:
            raise CompileError("--memory-width is that of --external-memory", remedy="Add that, or drop it.")
        if self.calibration is None and (self.bits or self.layer_bits or self.max_error):
            raise CompileError(
                "--bits, --layer-bits and --max-error choose how a float model is quantised, which needs data",
                remedy="Add --calibration FILE, or drop them if the model is already quantised.",
            )
        if self.all_fabric and (elsewhere := [node for node, target in self.place.items() if target != "fabric"]):
            raise CompileError("--place contradicts --all-fabric", node=elsewhere[0], remedy="Drop one of them.")


FLAGS: Mapping[str, Flag] = {each.name: each.metadata["flag"] for each in fields(Options)}


def spelled(name: str) -> str:
    """An option as the command line has it."""
    return FLAGS[name].spelling or f"--{name.replace('_', '-')}"


def from_words(name: str, given: Any) -> Any:
    """An option's value, from the numbers, truth values and strings that a pass's arguments and attributes hold."""
    if (flag := FLAGS.get(name)) is None:
        raise CompileError(f"there is no option {name!r}", remedy=f"The options are {', '.join(FLAGS)}.")
    try:
        if flag.kind == "switch":
            return {False: False, True: True}[given]
        if flag.kind == "one":
            return flag.read(str(given))
        values = [flag.read(str(word)) for word in (given if isinstance(given, list | tuple) else [given])]
        return tuple(values) if flag.kind == "many" else {key: each[key] for each in values for key in each}
    except (KeyError, TypeError, ValueError):
        raise CompileError(
            f"the option {name} is {given!r}", remedy=f"Give {flag.metavar or 'true or false'}."
        ) from None


def to_words(name: str, value: Any) -> Any:
    """The reverse of `from_words`."""
    flag = FLAGS[name]
    if flag.kind == "named":
        pairs = value.items() if isinstance(value, Mapping) else [("", value)]
        return [f"{key}={each}" if key else str(each) for key, each in pairs]
    return bool(value) if flag.kind == "switch" else list(value) if flag.kind == "many" else flag.convert(value)


def chosen(options: Options) -> dict[str, Any]:
    """The options that are not at their defaults, but for samples."""
    values, defaults = vars(options), vars(Options())
    return {name: value for name, value in values.items() if name != "calibration" and value != defaults[name]}
