"""Refuse the samples that a design would answer wrongly, because hardware saturates what it cannot hold.

A quantiser of the model's own saturates as it is specified to, and is no concern of this module.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from siloom.artifacts.ports import Port
from siloom.runtime.build import Build
from siloom.runtime.guards import breaches, counted
from siloom.runtime.indices import BAD_INDEX, check_indices
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.targets import Engine, Executable
from siloom.targets.fabric.engines import FabricSegment


def check_samples(design: Build, samples: Mapping[str, Array], *, clip: bool = False) -> list[str]:
    """Refuse, naming the sample, what `Design.run` would refuse. Returns a notice for each tensor that is changed.

    `samples` are as `load_samples` gives them.
    """
    check = RangeCheck(design, clip=clip)
    design.program.run(list(samples.values()), Engine(), check=check)
    return check.notices


class RangeCheck:
    """Is shown one run's data. With `clip` it refuses nothing, and only counts.

    Without `calibrated` it lets inputs leave their calibrated range, and states their coding.
    """

    def __init__(self, design: Build, *, clip: bool, calibrated: bool = True) -> None:
        self.notices: list[str] = []
        self._clip, self._calibrated = clip, calibrated
        self._model, self._files = design.manifest["model"], design.files
        self._types = declared_types(self._model)

    def starting(self, inputs: Sequence[Array]) -> None:
        """The model's inputs."""
        for breach in breaches(self._model, self._files, inputs) if self._calibrated else ():
            if breach.refusal and not self._clip:
                raise breach.refusal
            self.notices.append(breach.notice)

    def entering(self, port: Port, values: Array) -> None:
        """Values that are about to become a port's codes."""
        name, declared = port.tensor.name, self._types.get(port.tensor.name)
        if not has_limits(port, declared):
            return
        # The extremes are far quicker to find than each value's code. Only a bipolar port has a gap.
        extremes = np.array([values.min(), values.max()]).reshape(2, *(1,) * len(port.tensor.shape))
        if not is_bipolar(declared) and not _outside(port, extremes, declared).any():
            return
        if not (outside := _outside(port, values, declared)).any():
            return
        low, high = port.decode(np.array([port.min, port.max], port.code_dtype))
        if declared is None and "level" in self._model:
            limits, remedy = f"the range of its port ({low} to {high})", "Correct the sample. --clip saturates it."
        elif declared is None:  # Only a tensor that indexes has a port narrower than its type.
            limits, remedy = f"the indices of its table ({low} to {high})", BAD_INDEX
        else:
            limits = (
                f"its --input-type {declared} ({low:.10g} {'or' if port.max - port.min == 1 else 'to'} {high:.10g})"
            )
            remedy = "Scale the data, or compile with a wider --input-type. --clip saturates such values."
        if not self._clip:
            where = tuple(np.argwhere(outside)[0])
            raise CompileError(f"sample {where[0]} has {values[where]} in {name!r}, outside {limits}", remedy=remedy)
        self.notices.append(f"{name!r} has {counted(outside)} outside {limits}, clipped")

    def calling(self, segment: Executable, codes: Sequence[Array]) -> None:
        """A segment that is about to run. Only running it shows the indices that it computes."""
        if not self._clip and isinstance(segment, FabricSegment):
            check_indices(segment, codes)


def declared_types(model: Mapping[str, Any]) -> dict[str, str]:
    """Each `--input-type` by its tensor, from the manifest's `model`."""
    return {entry["tensor"]: entry["type"] for entry in model["inputs"] if "type" in entry}


def has_limits(port: Port, declared: str | None) -> bool:
    """Whether a value that the port cannot hold is an error, and not a quantiser's to saturate."""
    return declared is not None or port.tensor.dtype.kind in "iu"


def is_bipolar(declared: str | None) -> bool:
    return (declared or "").strip().lower() == "bipolar"


def _outside(port: Port, values: Array, declared: str | None) -> Array:
    if values.dtype.kind in "iub" and port.codes_are_values:
        outside = (values < port.min) | (values > port.max)
    else:
        steps = (values.astype(np.float64) - port.offset) / port.scale + port.zero_point
        # A fixed-point type such as ufixed<8,0> is meant for all of [0, 1), though its top half step rounds up.
        outside = (steps <= port.min - 0.5) | (steps >= port.max + np.where(port.scale < 1, 1, 0.5))
    # Zero lies between bipolar's two values, so data of zeros and ones would become all ones.
    return np.asarray(outside | (values == 0) if is_bipolar(declared) else outside)
