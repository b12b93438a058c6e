"""Measure a build with open tools: Yosys for its size and, on an ECP5, nextpnr for its clock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from siloom.directory import file_of
from siloom.manifest import Manifest
from siloom.support.errors import CompileError
from siloom.support.resources import Resources
from siloom.synthesis.nextpnr import Routed, router, run_nextpnr
from siloom.synthesis.yosys import run_yosys

if TYPE_CHECKING:
    from siloom.design import Design

__all__ = ["Measured", "Routed", "synthesise"]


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
    design: "Design",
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
            sources = _copy_sources(design.files, segment, folder)
            progress(f"synthesising {top}")
            modules = run_yosys(folder, sources, top, device["family"], flatten=not by_unit, netlist=bool(command))
            total, routed = sum(modules.values(), Resources()), None
            fits = total.share_of(Resources(device["lut"], device["ff"], device["dsp"], device["bram"])) <= 1
            if command and fits:
                progress(f"placing and routing {top}")
                routed = run_nextpnr(folder, command, manifest["clock_mhz"], seed)
        names = [unit["instance"] for unit in segment["units"]] if by_unit else []
        units = {name: modules.get(f"{top}_{name}", Resources()) for name in names}
        results.append(Measured(top, Resources(**segment["estimate"]), total, fits, units, routed))
    return results


def _copy_sources(files: Mapping[str, bytes], segment: Manifest, folder: Path) -> list[str]:
    """The tools work on a copy, so they leave nothing in the build."""
    for name in (*segment["sources"], *segment["images"]):
        (folder / PurePosixPath(name).name).write_bytes(file_of(files, name))
    return [PurePosixPath(name).name for name in segment["sources"]]
