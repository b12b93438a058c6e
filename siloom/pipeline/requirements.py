"""Refuse a design that misses what the user asked of it, and say what would meet that."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

from siloom.artifacts.manifest import Manifest
from siloom.artifacts.performance import device_share, excess, fastest_mhz, larger_device, misses_clock
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError
from siloom.support.options import Options

type Trial = Callable[[Options], Manifest]

_FORCE = "--force writes the design as it is."
_TRIALS, _SLOWER = 4, 1.2
ERROR_NOISE = 0.1
"""An error on a few samples is known no better than this."""


def check_requirements(manifest: Manifest, options: Options, named: Collection[str], trial: Trial) -> None:
    """`named` are the options that the user gave: a default device or clock is no requirement.

    `trial` compiles the same model with other options.
    """
    if options.force:
        return
    if "device" in named and (cause := misfit(manifest)):
        raise CompileError(cause, remedy=f"{_what_fits(manifest, options, trial)} {_FORCE}")
    if "clock_mhz" in named and not options.combinational:
        clocked = (segment for segment in manifest["segments"] if segment.get("estimated_mhz"))
        slowest: Manifest = min(clocked, key=lambda segment: segment["estimated_mhz"], default={})
        check_clock(fastest_mhz(manifest), slowest.get("clock_limit"), options)
    errors = manifest["calibration"]["outputs"].values() if options.max_error else ()
    if options.max_error and (error := max(errors, default=0)) > options.max_error * (1 + ERROR_NOISE):
        cause = f"with its approximations the design errs by {error:.3g}, over --max-error {options.max_error:g}"
        raise CompileError(cause, remedy=f"Give a lower --max-error, for wider layers. {_FORCE}")


def misfit(manifest: Manifest) -> str | None:
    """Why the design is surely too large for its device, if it is."""
    over = excess(manifest["estimate"], manifest["device"], surely=True)
    return f"the design needs about {over} on {manifest['device']['name']}" if over else None


def check_clock(mhz: float, limit: str | None, options: Options) -> None:
    """`limit` is the slowest path, in words."""
    if misses_clock(mhz, options.clock_mhz):
        stages = "" if options.latency is None else ", or raise --latency for more stages"
        raise CompileError(
            f"the design reaches about {math.floor(mhz * 10) / 10:g} MHz, short of {options.clock_mhz:g} MHz"
            + (f": it is limited by {limit}" if limit else ""),
            remedy=f"Give --clock-mhz {math.floor(mhz * 10) / 10:g}{stages}. {_FORCE}",
        )


def _what_fits(manifest: Manifest, options: Options, trial: Trial) -> str:
    device = larger_device(manifest["estimate"], load_device(options.device))
    ways = [f"It should fit --device {device}."] if device else []
    hurried = (
        " with no --latency" if options.latency is not None else " with no --combinational" * options.combinational
    )
    relaxed = replace(options, latency=None, combinational=False, dump_ir=None, force=True)
    if (cycles := _cycles_that_fit(relaxed, trial, 0 if hurried else manifest["cycles_per_inference"])) is not None:
        return " ".join([f"It fits at --cycles {cycles}{hurried}, which is about the fastest that does.", *ways])
    if not options.external_memory and not relaxed.bars_external_memory:
        streaming = replace(relaxed, external_memory=True)
        same = options.cycles is not None and _fits(streaming, trial)
        if (cycles := options.cycles if same else _cycles_that_fit(streaming, trial, 0)) is not None:
            way = f"No slower rate fits this device, but --external-memory does, at --cycles {cycles}{hurried}."
            return " ".join([way, *ways])
    return " ".join([*ways, "No slower rate that was tried fits this device; a smaller model or fewer bits may."])


def _fits(options: Options, trial: Trial) -> bool:
    try:
        return device_share(trial(options)) <= 1
    except CompileError:
        return False


def _cycles_that_fit(options: Options, trial: Trial, too_few: int) -> int | None:
    """Folding finds the fastest rate for the whole device. Only a compile at that rate can tell that it is right."""
    try:
        fastest = trial(replace(options, cycles=None, device_share=1))
    except CompileError:
        return None
    cycles = max(int(fastest["cycles_per_inference"]), too_few + 1)
    for _ in range(_TRIALS * (device_share(fastest) <= 1)):
        if _fits(replace(options, cycles=cycles), trial):
            return cycles
        cycles = math.ceil(cycles * _SLOWER)
    return None
