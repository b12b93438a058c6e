"""A build for a retrained model, around hardware that is already there."""

from collections.abc import Callable
from os.path import isfile
from typing import Any

from siloom.api.compiler import CHOICES, RELOAD_OPTIONS, compile_with
from siloom.artifacts import manifest
from siloom.artifacts.ports import Port
from siloom.pipeline.prepare import Model
from siloom.pipeline.requirements import ERROR_NOISE
from siloom.runtime.build import Build
from siloom.support.arrays import Array, Samples
from siloom.support.device import DEFAULT_DEVICE
from siloom.support.device_files import device_from, device_names, load_device
from siloom.support.errors import CompileError, Misfit
from siloom.support.options import Options
from siloom.targets import Compiled

_WORSE, _SLIGHT = 2, 0.02
"""A model on the hardware's ranges is refused if it errs so many times as much as the last, and not just slightly."""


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
    options = Options(**design.manifest[RELOAD_OPTIONS] | given)
    try:
        result = compile_with(model, options, progress, built)
    except Misfit as misfit:
        if CHOICES not in design.files:
            raise
        from siloom.transforms.calibration import Choices

        try:
            result = compile_with(model, options, progress, built, Choices.from_json(design.files[CHOICES]))
        except Misfit:
            raise misfit from None
        _check_error(design, result, options)
    if sum("top" in segment for segment in result.manifest["segments"]) != len(hardware):
        raise CompileError("it does not fit the hardware: other operators go to the host")
    result.edits = design.edits
    if has_integration(design):
        from siloom.tools.integration import integration_files

        # The header has the ports' scales and the bench has results, so neither can be copied.
        result.files |= integration_files(result, _bench_inputs(design))
    return result


def _check_error(design: Build, result: Build, options: Options) -> None:
    """The ranges were chosen for another model, and this one's values may have outgrown them."""
    before, after = (max(each.manifest["calibration"]["outputs"].values(), default=0) for each in (design, result))
    most = options.max_error * (1 + ERROR_NOISE) if options.max_error else max(_WORSE * before, _SLIGHT)
    if after > most and not options.force:
        limit = (
            f"over --max-error {options.max_error:g}"
            if options.max_error
            else f"where the build's own model errs by {before:.3g}"
        )
        raise CompileError(
            f"on the ranges that are wired into the hardware it errs by {after:.3g}, {limit}",
            remedy="Compile this model to hardware of its own. --force loads it as it is.",
        )
    result.manifest["notices"].append("the activations keep the build's ranges, since some are wired into the hardware")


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
