"""A build for a retrained model, around hardware that is already there."""

from collections.abc import Callable

from siloom import manifest
from siloom.data import Samples
from siloom.design import Design
from siloom.options import Options
from siloom.pipeline import RELOAD_OPTIONS, compile_with
from siloom.prepare import Model
from siloom.support.errors import CompileError
from siloom.targets import Compiled


def updated(
    design: Design, model: Model, calibration: Samples | None, progress: Callable[[str], None] | None
) -> Design:
    if RELOAD_OPTIONS not in design.manifest:
        raise CompileError("this build's weights are fixed", remedy="Compile the first model with --reloadable.")
    if (calibration is None) != (design.manifest["calibration"] is None):
        first, verb = ("a float one", "Add") if calibration is None else ("already quantised", "Drop")
        raise CompileError(f"the build's own model was {first}", remedy=f"{verb} --calibration.")
    options = Options(**design.manifest[RELOAD_OPTIONS] | {"calibration": calibration})
    hardware = [manifest.whole_segment(design.manifest, each) for each in design.manifest["segments"] if "top" in each]
    result = compile_with(
        model, options, progress, {entry["name"]: Compiled(design.files, entry) for entry in hardware}
    )
    if sum("top" in segment for segment in result.manifest["segments"]) != len(hardware):
        raise CompileError("it does not fit the hardware: other operators go to the host")
    return result
