"""Measure a build with open tools: Yosys for its size and, on an ECP5, nextpnr for its clock."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from siloom.artifacts.directory import copy_flat
from siloom.artifacts.manifest import Manifest
from siloom.artifacts.performance import excess, larger_device
from siloom.runtime.build import Build
from siloom.support.device_files import device_names, load_device
from siloom.support.errors import CompileError
from siloom.support.resources import Resources
from siloom.tools.synthesis.nextpnr import Routed, router, run_nextpnr
from siloom.tools.synthesis.yosys import run_yosys

__all__ = ["Measured", "Routed", "shortfall", "synthesise"]


@dataclass(frozen=True)
class Measured:
    """One top module. `units` has each instance of the manifest's `units`, if the hierarchy was kept."""

    top: str
    estimate: Resources
    total: Resources
    fits: bool
    units: Mapping[str, Resources]
    routed: Routed | None


def synthesise(
    design: Build,
    *,
    by_unit: bool = False,
    route: bool = True,
    seed: int = 1,
    progress: Callable[[str], None] = lambda status: None,
) -> list[Measured]:
    """Each fabric segment of a design. With `by_unit` nothing is optimised across units, so the total is larger."""
    manifest, device = design.manifest, design.manifest["device"]
    if not (segments := [segment for segment in manifest["segments"] if "top" in segment]):
        raise CompileError("this build has no hardware: every operator is on the host")
    command = router(device["part"]) if route and device["family"] == "ecp5" and not manifest["combinational"] else None
    results = []
    for segment in segments:
        with TemporaryDirectory(prefix="siloom-synth-") as name:
            folder, top = Path(name), segment["top"]
            sources = copy_flat(design.files, segment["sources"], segment["images"], folder)
            progress(f"synthesising {top}")
            modules = run_yosys(folder, sources, top, device["family"], flatten=not by_unit, netlist=bool(command))
            total, routed = sum(modules.values(), Resources()), None
            fits = not excess(asdict(total), device)
            if command and fits:
                progress(f"placing and routing {top}")
                routed = run_nextpnr(folder, command, manifest["clock_mhz"], seed)
        names = [unit["instance"] for unit in segment["units"]] if by_unit else []
        units = {name: modules.get(f"{top}_{name}", Resources()) for name in names}
        results.append(Measured(top, Resources(**segment["estimate"]), total, fits, units, routed))
    return results


def shortfall(results: Sequence[Measured], manifest: Manifest) -> CompileError | None:
    """How the measured hardware misses its device or its clock, if it does. All its pieces share the one device."""
    device, asked = manifest["device"], manifest["clock_mhz"]
    total = asdict(sum((result.total for result in results), Resources()))
    if over := excess(total, device):
        alike = (each for each in map(load_device, device_names()) if each.family == device["family"])
        larger = larger_device(total, replace(next(alike, load_device()), name=device["name"]))
        remedy = "Compile it with a larger --cycles" + (
            f", or for --device {larger}." if larger else ", or fewer bits."
        )
        return CompileError(f"the design does not fit {device['name']}: it takes {over}", remedy=remedy)
    for result in results:
        if result.routed and result.routed.fmax_mhz < asked:
            cause = f"{result.top} reaches {result.routed.fmax_mhz:.1f} MHz, and was compiled for {asked:g}"
            remedy = "Clock it at that, or try another --seed. A higher --clock-mhz may give it more stages."
            return CompileError(cause, remedy=remedy)
    return None
