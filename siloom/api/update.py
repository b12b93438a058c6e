"""A build for a retrained model, around hardware that is already there."""

from collections.abc import Callable
from os.path import isfile
from typing import Any

from siloom.api.compiler import RELOAD_OPTIONS, compile_with
from siloom.artifacts import manifest
from siloom.artifacts.ports import Port
from siloom.pipeline.prepare import Model
from siloom.runtime.build import Build
from siloom.support.arrays import Array, Samples
from siloom.support.device import DEFAULT_DEVICE
from siloom.support.device_files import device_from, device_names, load_device
from siloom.support.errors import CompileError
from siloom.support.options import Options
from siloom.targets import Compiled


def updated(
    design: Build, model: Model, calibration: Samples | None, force: bool, progress: Callable[[str], None] | None
) -> Build:
    if RELOAD_OPTIONS not in design.manifest:
        raise CompileError("this build's weights are fixed", remedy="Compile the first model with --reloadable.")
    if (calibration is None) != (design.manifest["calibration"] is None):
        first, verb = ("a float one", "Add") if calibration is None else ("already quantised", "Drop")
        raise CompileError(f"the build's own model was {first}", remedy=f"{verb} --calibration.")
    given = {"calibration": calibration, "force": force, "device": _device(design.manifest)}
    hardware = [manifest.whole_segment(design.manifest, each) for each in design.manifest["segments"] if "top" in each]
    built = {entry["name"]: Compiled(design.files, entry) for entry in hardware}
    result = compile_with(model, Options(**design.manifest[RELOAD_OPTIONS] | given), progress, built)
    if sum("top" in segment for segment in result.manifest["segments"]) != len(hardware):
        raise CompileError("it does not fit the hardware: other operators go to the host")
    result.edits = design.edits
    if has_integration(design):
        from siloom.tools.integration import integration_files

        # The header has the ports' scales and the bench has results, so neither can be copied.
        result.files |= integration_files(result, _bench_inputs(design))
    return result


def has_integration(design: Build) -> bool:
    return any(name.startswith("integration/") for name in design.files)


def _device(built: manifest.Manifest) -> Any:
    """Release 0.1.0 stored a device file's path. If that has moved, its family and sizes are in the manifest."""
    source, described = built[RELOAD_OPTIONS]["device"], built["device"]
    if source.lower() in device_names() or source.startswith('{"') or isfile(source):  # noqa: PTH113
        return source
    base = next((name for name in device_names() if load_device(name).family == described["family"]), DEFAULT_DEVICE)
    names = {key: described[key] for key in ("name", "family", "part")}
    return device_from({"base": base, **names, "resources": {key: described[key] for key in built["estimate"]}}).source


def _bench_inputs(design: Build) -> dict[str, Array] | None:
    """The samples of the build's test bench, which may be the user's own. None if it does not hold them whole."""
    samples = {}
    for segment in design.manifest["segments"]:
        for port in map(Port.from_json, segment.get("inputs", ())):
            try:
                words = design.files[f"integration/{segment['top']}_tb_{port.name}.mem"].split()
                samples[port.tensor.name] = port.decode(port.unpack([int(word, 16) for word in words]))
            except (KeyError, ValueError):
                return None
    names = [tensor.name for tensor in design.inputs]
    return {name: samples[name] for name in names} if samples.keys() >= set(names) else None
