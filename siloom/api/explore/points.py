"""One point of a sweep: what is compiled, and what comes of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import Self

import numpy as np
from onnx import ModelProto

from siloom.api.compiler import compile_with
from siloom.artifacts.manifest import Manifest
from siloom.artifacts.performance import device_share, speed
from siloom.frontends.onnx import export_model
from siloom.frontends.onnx.files import serialise
from siloom.pipeline.prepare import Model, calibration_samples, prepare, read_model
from siloom.pipeline.requirements import misfit
from siloom.pipeline.runner import Runner
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError
from siloom.support.options import Options


@dataclass(frozen=True)
class Point:
    """The options that a sweep varies. None leaves one to the compiler."""

    cycles: int | None
    bits: int | None
    clock_mhz: float

    def __str__(self) -> str:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return " ".join(f"--{name.replace('_', '-')} {value:.12g}" for name, value in given.items())


@dataclass(frozen=True)
class Outcome:
    """A design's figures, or the `failure` that left none. `share` is of the device's scarcest resource.

    `rate` is in inferences a second, with the host's time, and at no higher a clock than is estimated.
    """

    point: Point
    interval: int = 0
    latency: int = 0
    estimate: Mapping[str, float] = field(default_factory=dict)
    rate: float = 0
    share: float = 0
    error: float | None = None
    warnings: str = ""
    failure: str = ""
    crashed: bool = False

    @classmethod
    def of(cls, point: Point, manifest: Manifest, must_fit: bool) -> Self:
        if not manifest["sources"]:
            return cls(point, failure="no operator is on the fabric")
        if must_fit and (cause := misfit(manifest)):
            return cls(point, failure=f"{cause}. --force lists its figures.")
        used, share, calibration = manifest["estimate"], device_share(manifest), manifest["calibration"]
        error = max(calibration["outputs"].values(), default=None) if calibration else None
        interval, latency = manifest["cycles_per_inference"], manifest["latency_cycles"]
        rate = speed(manifest).per_second
        return cls(point, interval, latency, used, rate, share, error, " ".join(manifest["warnings"]))


@dataclass(frozen=True)
class Study:
    """All that the points share. It holds the contents of files, since a worker may be on another machine."""

    model: bytes
    options: Options
    must_fit: bool

    @classmethod
    def of(cls, model: Model, options: Options, must_fit: bool = False) -> Self:
        """Read the files. A fault that every point would have is found here, once."""
        options = replace(options, device=load_device(options.device).source)
        module, source = read_model(model, runner := Runner())
        data = serialise(source or export_model(module))
        prepare(module, options, runner)
        return cls(data, replace(options, calibration=calibration_samples(module, options)), must_fit)

    def digest(self, point: Point) -> str:
        """Differs whenever the point's outcome might."""
        return hashlib.sha256(f"{self._digest} {point}".encode()).hexdigest()[:24]

    @cached_property
    def _digest(self) -> str:
        others = {name: value for name, value in vars(self.options).items() if name not in Point.__annotations__}
        samples = others.pop("calibration") or {}
        whole = hashlib.sha256(repr((version("siloom"), others, self.must_fit)).encode())
        whole.update(self.model)
        for array in samples.values():
            whole.update(np.ascontiguousarray(array).data)
        return whole.hexdigest()


def measure(study: Study, point: Point) -> Outcome:
    """Compile one point. Whatever goes wrong is its outcome."""
    try:
        design = compile_with(ModelProto.FromString(study.model), replace(study.options, **asdict(point)))
        return Outcome.of(point, design.manifest, study.must_fit)
    except CompileError as error:
        return Outcome(point, failure=" ".join(str(error).replace("\n", ". ", 1).split()))
    except Exception as error:
        return Outcome(point, failure=f"the compiler stopped with {error!r:.300}", crashed=True)
