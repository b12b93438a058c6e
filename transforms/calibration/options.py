"""What a calibration is asked for, and whether its samples and the graph allow that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from math import prod

import numpy as np
from xdsl.dialects.func import FuncOp

from siloom.dialects.onnx import dtype_of, input_names, static_shape
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.transforms.calibration.choices import Choices
from siloom.transforms.calibration.execution import Tap
from siloom.transforms.calibration.plan import Plan
from siloom.transforms.calibration.rewriting import Format
from siloom.transforms.calibration.simulation import MAX_BITS, PLAIN_BITS
from siloom.transforms.calibration.widths import MIN_BITS
from siloom.transforms.onnx.state import pairs_of


@dataclass(frozen=True)
class CalibrationOptions:
    """`layer_bits` is by node name. With `max_error`, the other layers' widths are searched for, and `bits` unused.

    If both are None, they start at 8 bits, and are widened if that loses too much.
    `ports` say, by input, what happens to values before the graph gets them. `force` accepts too few samples.
    With `kept`, the widths and the activations' grids are those of an earlier calibration.
    `narrow_logits` rounds what a softmax or a ranking reads, so that the weights before it can be reloaded.
    """

    bits: int | None = PLAIN_BITS
    layer_bits: Mapping[str, int] = field(default_factory=dict)
    max_error: float | None = None
    format: Format = "qonnx"
    ports: Mapping[str, Tap] = field(default_factory=dict)
    force: bool = False
    kept: Choices | None = None
    narrow_logits: bool = False

    def __post_init__(self) -> None:
        for node, bits in (None, self.bits), *self.layer_bits.items():
            if bits is not None and not MIN_BITS <= bits <= MAX_BITS:
                remedy = f"Choose a width from {MIN_BITS} to {MAX_BITS}."
                raise CompileError(f"calibration cannot quantise to {bits} bits", node=node, remedy=remedy)
        if self.max_error is not None and not self.max_error > 0:
            raise CompileError("--max-error must be above zero", remedy="It is a relative RMS error: 0.01 is 1%.")
        if self.format not in ("qdq", "qonnx"):
            raise CompileError(f"there is no format {self.format!r}", remedy="Choose qdq or qonnx.")


def checked_samples(function: FuncOp, samples: Mapping[str, Array]) -> list[Array]:
    """An array for each argument, with the samples along one more axis in front."""
    arrays, remedy = [], "Give an array for each input, with equally many samples along the first axis."
    states = {pair.input: pair.argument for pair in pairs_of(function)}
    for name, argument in zip(input_names(function), function.args, strict=True):
        if (shape := static_shape(argument)) is None:
            raise CompileError(f"input {name!r} has no fixed shape", remedy="Give one with --input-shape.")
        if name in states:
            continue
        array = np.asarray(samples.get(name, ()))
        given, wanted = ([size for size in sizes if size != 1] for sizes in (array.shape[1:], shape))
        if not array.ndim or not array.size or given not in (wanted, [prod(shape)]):
            raise CompileError(
                f"the calibration data has no samples of shape {list(shape)} for {name!r}", remedy=remedy
            )
        arrays.append(array.reshape(len(array), *shape))
    if len({len(array) for array in arrays}) != 1:
        raise CompileError("the calibration data has no one number of samples", remedy=remedy)
    for state in states.values():  # `fed_back` fills them in.
        arrays.insert(state.index, np.zeros((len(arrays[0]), 0)))
    return arrays


def check_layers(plan: Plan, options: CalibrationOptions) -> None:
    for name in options.layer_bits:
        if name not in plan.layers:
            near = get_close_matches(name, plan.layers, 8, 0)
            remedy = f"Name one that has: {', '.join(near)}." if near else "The model is quantised already."
            raise CompileError(f"--layer-bits names {name!r}, which has nothing to quantise", remedy=remedy)


def check_format(plan: Plan, style: Format) -> None:
    """QDQ's scales have the tensor's type. It has none for float64, and float16 is too coarse for a bias's."""
    uses = [*plan.weights, *(site.readers[0] for site in plan.sites)]
    if style == "qdq" and (others := {dtype_of(use.value).name for use in uses} - {"float32"}):
        remedy = "Use --format qonnx, or export the model in float32."
        raise CompileError(f"QDQ cannot hold the scales of a model in {min(others)}", remedy=remedy)
