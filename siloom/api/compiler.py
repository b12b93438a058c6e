"""The whole compile: read a model, simplify it, quantise it if asked, place it, and have each target build its part."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx import ModelProto
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import VerifyException

from siloom.api.guards import guards
from siloom.api.text import around, without_meaning
from siloom.artifacts import manifest
from siloom.artifacts.data import load_titles
from siloom.artifacts.performance import excess
from siloom.dialects.interpreter import only_function
from siloom.dialects.onnx import input_names, main_function, output_names
from siloom.dialects.options import options_of, set_options, stored_options
from siloom.dialects.place import COST, FABRIC, HOST, CallOp
from siloom.dialects.rtl.legality import top_of
from siloom.dialects.state import inputs_of, outputs_of, without_states
from siloom.frontends.onnx import export_model
from siloom.lowering.emit import module_name
from siloom.pipeline.instruments import Verifier, instrumented
from siloom.pipeline.levels import level_of, parsed, rank
from siloom.pipeline.placement import placement_passes
from siloom.pipeline.prepare import (
    Model,
    describe_tensor,
    given_inputs,
    input_types,
    prepare,
    quantise,
    read_model,
    typed_outputs,
)
from siloom.pipeline.resuming import is_text, read_ir, resumed, with_stored_options
from siloom.pipeline.runner import Runner
from siloom.runtime.build import Build
from siloom.runtime.program import PROGRAM, calls, take_segment
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError
from siloom.support.guard import guarding
from siloom.support.options import Options, chosen
from siloom.targets import Compiled, Entry, Job, Target, get_target
from siloom.targets.fabric.record import SEGMENT
from siloom.targets.fabric.registers import has_first_circuits
from siloom.transforms.place.extract import as_model
from siloom.transforms.place.outline import listed_operators
from siloom.transforms.place.zipmap import class_labels

if TYPE_CHECKING:
    from siloom.transforms.calibration import Choices

SOURCE = "model/source.onnx"
CHOICES = "model/calibration.json"
TEXT = "model/source.mlir"
RELOAD_OPTIONS = "reload_options"


def with_its_options(model: Model, given: Mapping[str, Any]) -> tuple[Model, dict[str, Any]]:
    """IR as a module, and the options that it carries with the given ones. Any other model stays as it is."""
    if (module := read_ir(model)) is None:
        return model, dict(given)
    return module, ({} if level_of(module) == "hw" else {"top": default_top(model)}) | with_stored_options(
        module, given
    )


def split_passes(passes: Any) -> tuple[Any, dict[str, list[ModulePass]]]:
    """The option `passes` as words, and the objects of those levels for which a mapping has any."""
    if not isinstance(passes, Mapping):
        if not all(isinstance(word, str) for word in passes):
            raise CompileError("a pass needs a level", remedy='Give passes={"qint": [MyPass()]}.')
        return passes, {}
    words, objects = list[str](), dict[str, list[ModulePass]]()
    for level, given in passes.items():
        items = list(given) if isinstance(given, list | tuple) else [given]
        if wrong := [item for item in items if not isinstance(item, str | ModulePass)]:
            raise CompileError(f"{wrong[0]!r} is not a pass", remedy="Give instances of ModulePass, or passes' names.")
        if all(isinstance(item, str) for item in items):
            words += (f"{level}={item}" for item in items)
        else:
            objects[level] = [each for item in items for each in (parsed(item) if isinstance(item, str) else [item])]
    return tuple(words), objects


def compile_with(
    model: Model,
    options: Options,
    progress: Callable[[str], None] | None = None,
    built: Mapping[str, Compiled] | None = None,
    kept: "Choices | None" = None,
) -> Build:
    """With `built`, the model must fit those segments of hardware, and no other is made. Calibration repeats `kept`."""
    with guarding(None if is_text(model) else model, options.calibration):
        runner = Runner(None if options.dump_ir is None else Path(options.dump_ir), progress)
        options = replace(options, device=load_device(options.device).source)
        try:
            return _compile(model, options, runner, built, kept)
        except VerifyException:  # A level's check does not know which pass is to blame, so verify after each.
            with instrumented(Verifier(lambda step: True)):
                _compile(model, options, Runner(None, progress), built, kept)
            raise


def _compile(
    model: Model, options: Options, runner: Runner, built: Mapping[str, Compiled] | None, kept: "Choices | None"
) -> Build:
    name = options.top or default_top(model)
    if (text := read_ir(model)) is not None and level_of(text) != "onnx":
        return _compile_text(text, name, options, runner, built)
    module, source = read_model(text or model, runner)
    classes = class_labels(module)
    prepare(module, options, runner)
    if options.output_types:  # By name from here on, so that no tensor between two segments takes a type.
        options = replace(options, output_types=typed_outputs(module, options))
        runner.warnings += ["--output-type has no effect, as no output is of floats"] * (not options.output_types)
    calibration = quantise(module, options, runner, kept=kept, first_circuits=has_first_circuits(built))
    if calibration is not None or source is None:
        source = export_model(module)

    described, files = _describe_model(module, options, classes), dict[str, bytes]()
    for key, guard in guards(module, calibration, options, runner).items():
        described[key] = guard.entry
        files |= guard.files
    set_options(module, **chosen(options))
    types = input_types(module, options)
    for a_pass in placement_passes(module, options):
        runner(a_pass, module)
    tops = top_names(name, calls(module))
    parts = [compile_segment(call, module, tops.get(call, ""), types, options, runner, built) for call in calls(module)]

    files |= {name: data for part in parts for name, data in part.files.items()}
    files |= {PROGRAM: f"{module!s}\n".encode(), SOURCE: source.SerializeToString(deterministic=True)}
    if options.reloadable and calibration and calibration.choices:
        files[CHOICES] = calibration.choices.to_json().encode()
    described = {"source": SOURCE, "program": PROGRAM, **described}
    report = calibration.report.as_dict() if calibration else None
    design = _assembled(
        [part.entry for part in parts], files, name, options, runner, calibration=report, model=described
    )
    if calibration and calibration.held:
        from siloom.api.calibrated import measure

        with runner.step("measure"):
            design.manifest["warnings"] += measure(design, calibration.held)
    design.timings = tuple(runner.timings)
    return design


def _compile_text(
    module: ModuleOp, name: str, options: Options, runner: Runner, built: Mapping[str, Compiled] | None
) -> Build:
    """IR below `onnx` is not placed: all of it is one segment for the fabric."""
    level, given = level_of(module), chosen(options) | {"calibration": options.calibration}
    given |= {key: getattr(options, key) for key in stored_options(module)}
    if rank(level) > rank("qint") and built is not None:
        raise CompileError(f"an update needs weights that are still tensors, and the IR is at the level {level}")
    if rank(level) > rank("qint") and options.emulator:
        cause = f"--emulator is made from tensors, and the IR is already at the level {level}"
        raise CompileError(cause, remedy="Drop it, or start from qint.")
    # Below qint the text is the software model itself, and so no reference for that.
    is_source = rank(level) <= rank("qint") and not without_meaning(only_function(module))
    source = {TEXT: f"{module!s}\n".encode()} if is_source else {}
    signature = only_function(module).function_type if source else None
    runner.dump("import", module)
    with resumed(module, given, runner), runner.step(SEGMENT):
        if source and only_function(module).function_type != signature:  # A pass of the user's gave it other ports.
            source = {}
        options = replace(options, passes=options_of(module).passes)
        top = top_of(module).sym_name.data if level == "hw" else module_name(name)
        types = stored_options(module).get("input_types", {})
        compiled = get_target(FABRIC).compile(module, Job(SEGMENT, top, options, types, runner, built))
    entry, described, files = around(compiled.entry, level, options)
    described["source"] = TEXT if source else None
    design = _assembled(
        [entry], {**compiled.files, **files, **source}, name, options, runner, calibration=None, model=described
    )
    design.timings = tuple(runner.timings)
    return design


def _assembled(
    entries: Sequence[Entry], files: Mapping[str, bytes], top: str, options: Options, runner: Runner, **more: Any
) -> Build:
    whole = manifest.assemble(entries, load_device(options.device), options.clock_mhz, use_dsp=options.use_dsp, **more)
    if options.reloadable:
        whole[RELOAD_OPTIONS] = _remembered(options, top)
    if options.emulator:
        runner.warnings += _emulator_gaps(whole)
    whole["notices"] = list(dict.fromkeys(runner.notices))
    whole["warnings"] = [*runner.warnings, *_warnings(whole, options)]
    # Through text, so that a fresh design's manifest is just what a loaded one's will be.
    return Build(json.loads(manifest.dumps(whole)), files)


def top_names(name: str, segments: Sequence[CallOp]) -> dict[CallOp, str]:
    """The top module of each fabric segment: the design's name, with a number if there are several."""
    hardware = [call for call in segments if call.kernel.data.target == FABRIC]
    return {call: module_name(name if len(hardware) == 1 else f"{name}_part{i}") for i, call in enumerate(hardware)}


def compile_segment(
    call: CallOp,
    module: ModuleOp,
    top: str,
    types: Mapping[str, str],
    options: Options,
    runner: Runner,
    built: Mapping[str, Compiled] | None = None,
) -> Compiled:
    target = get_target(call.kernel.data.target)
    segment = as_model(take_segment(call), module)
    transfer_ns = _transfer_ns(target, segment)
    names = input_names(main_function(segment))
    types = {name: text for name, text in types.items() if name in names}
    entry: dict[str, Any] = {"name": call.segment_name, "target": target.name}
    sides = {"takes": names, "gives": output_names(main_function(segment))}
    entry |= {key: without_states(main_function(segment), side) for key, side in sides.items()}
    job = Job(call.segment_name, top, options, types, runner, built)
    with runner.step(job.name):
        for a_pass in target.passes(job):
            runner(a_pass, segment)
        compiled = target.compile(segment, job)
    entry |= compiled.entry
    if isinstance(cost := call.attributes.get(COST), IntegerAttr):
        entry["cost_ns"] = cost.value.data
    if target.name != HOST:
        entry["transfer_ns"] = transfer_ns
    if ops := listed_operators(call):
        entry["ops"] = ops
    return Compiled(compiled.files, entry)


def _transfer_ns(target: Target, segment: ModuleOp) -> int:
    function = main_function(segment)
    return round(sum(map(target.transfer_cost, (*inputs_of(function), *outputs_of(function)))))


def _remembered(options: Options, top: str) -> dict[str, Any]:
    """What an update must repeat to read its model as the first was read, as JSON."""
    given = {field.name: getattr(options, field.name) for field in fields(options)}
    return given | {"top": top, "calibration": None, "dump_ir": None, "force": False}


def default_top(model: Model) -> str:
    """The file's name, or its folder's where the file has the name that every exporter gives."""
    if isinstance(model, ModelProto):
        return model.graph.name or "net"
    if isinstance(model, ModuleOp) or is_text(model):
        return "net"
    path = Path(model).absolute()
    return path.parent.name if path.stem in ("model", "inference") and path.parent.name else path.stem


def _describe_model(module: ModuleOp, options: Options, classes: Mapping[str, Any]) -> dict[str, Any]:
    function, types = main_function(module), input_types(module, options)
    terminator = function.body.block.last_op
    assert terminator is not None

    def entries(names: Sequence[str], values: Sequence[SSAValue], **notes: Mapping[str, Any]) -> list[Any]:
        return [
            each.to_json() | {key: given[each.name] for key, given in notes.items() if each.name in given}
            for each in map(describe_tensor, names, values)
        ]

    typed, titles = typed_outputs(module, options), load_titles(options.calibration, given_inputs(module, options))
    inputs = entries(input_names(function), function.args, type=types, titles=titles)
    outputs = entries(output_names(function), terminator.operands, classes=classes, type=typed)
    return {
        "inputs": [each for each in inputs if each["tensor"] not in options.state],
        "outputs": [each for each in outputs if each["tensor"] not in options.state.values()],
    }


def _emulator_gaps(whole: manifest.Manifest) -> Iterator[str]:
    if not whole["sources"]:
        raise CompileError("no operator is on the fabric, so there is nothing to emulate", remedy="Drop --emulator.")
    if ops := whole["host_ops"]:
        yield (
            f"the emulator covers only the fabric, from port to port, and not the {len(ops)} host_ops in manifest.json"
            + "; each fabric segment there has an emulator of its own" * (whole["emulator"] is None)
        )


def _warnings(whole: manifest.Manifest, options: Options) -> Iterator[str]:
    if not whole["sources"]:
        yield "no operator is on the fabric, so this build has no RTL"
    for entry in whole["model"]["inputs"]:
        if "type" in entry and all(port["tensor"] != entry["tensor"] for port in whole["inputs"]):
            yield f"--input-type has no effect on {entry['tensor']!r}, which does not go straight to the fabric"
    for entry in whole["model"]["outputs"]:
        if "type" in entry and all(port["tensor"] != entry["tensor"] for port in whole["outputs"]):
            yield f"--output-type has no effect on {entry['tensor']!r}, which does not come straight from the fabric"
    if over := excess(whole["estimate"], whole["device"]):
        way = "Raise --cycles"
        if whole["estimate"]["bram"] > whole["device"]["bram"] and not options.external_memory:
            way = "Use fewer bits" if options.bars_external_memory else "Add --external-memory for the weights"
        yield f"the design needs about {over} on {whole['device']['name']}. {way}, or choose a larger --device."
