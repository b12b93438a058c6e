"""The hardware. A fabric segment is SystemVerilog, with the qint function that it was built from as its model."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from siloom.artifacts.directory import file_of
from siloom.dialects import qint
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import set_options
from siloom.dialects.place import FABRIC, Layout, Place, Precision
from siloom.dialects.state import without_states
from siloom.pipeline.levels import advance, level_of, rank
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError
from siloom.support.options import chosen
from siloom.support.printing import WEIGHTS_SUFFIX, text_and_weights
from siloom.targets import Compiled, Entry, Executable, Job, Target
from siloom.targets.fabric.engines import FabricSegment
from siloom.transforms import cost
from siloom.transforms.place.dataflow import does_work, elements, multiplications
from siloom.transforms.place.query import Platform

_DEVICE_SHARE = 0.5
_STAGES_PER_OPERATOR = 3
_LANES = 16
"""Placement prices a segment before it is folded: as 8-bit arithmetic in half of the device, with wide streams."""


class FabricTarget(Target):
    """The compiler's lower levels are imported where they are used, since running a build needs none of them."""

    name = FABRIC

    def refusals(self, module: ModuleOp, input_types: Mapping[str, str]) -> Mapping[Operation, CompileError]:
        from siloom.lowering.onnx_to_qint import unsupported

        return unsupported(module, input_types)

    def kernels(self, op: Operation) -> Sequence[Place]:
        return [Place(FABRIC, Precision.INT, Layout.STREAM)]

    def cost(self, ops: Sequence[Operation], platform: Platform) -> float:
        device = load_device(platform.device)
        share = cost.products(_LANES, _LANES, 8, 8, device, platform.use_dsp).share_of(device.resources)
        multipliers = max(_LANES**2 * _DEVICE_SHARE / share, 1)
        beats = max(elements(result) for op in ops for result in op.results) / _LANES
        cycles = max(sum(map(multiplications, ops)) / multipliers, beats)
        return (cycles + _STAGES_PER_OPERATOR * sum(map(does_work, ops))) * 1000 / platform.clock_mhz

    def compile(self, module: ModuleOp, job: Job) -> Compiled:
        from siloom.lowering.emit import emit
        from siloom.pipeline.sizing import build_within_share, check_weights
        from siloom.targets.fabric.description import describe
        from siloom.targets.fabric.record import kept
        from siloom.targets.fabric.registers import has_first_circuits
        from siloom.transforms.qreal import approximations
        from siloom.transforms.qreal.first_circuits import FIRST_CIRCUITS

        set_options(module, **chosen(job.options) | {"top": job.top, "input_types": job.input_types or None})
        if has_first_circuits(job.built):
            module.attributes[FIRST_CIRCUITS] = UnitAttr()
        if rank(start := level_of(module)) <= rank("qint"):
            advance(module, "qint", job.runner)
        if start == "hw":
            (described, model), weights = kept(module, job.runner), b""
        else:
            described, (model, weights) = None, text_and_weights(module)
        path, approximated = f"model/{job.name}.mlir", approximations.listed(module)
        emulated, beside = _emulator(module, job), f"model/{job.name}{WEIGHTS_SUFFIX}"
        software = {path: model} | ({beside: weights} if weights else {})
        noted: dict[str, object] = {"approximations": approximated, "weights": beside if weights else None}
        if job.built is not None:
            files, entry = _updated(module, job.built.get(job.name))
            return Compiled({**files, **emulated.files, **software}, entry | emulated.entry | noted)
        if described is None:
            check_weights(module, job.options)
            module = build_within_share(module, job.runner)
            with job.runner.step("estimate"):
                entry, images = describe(module, job.name, job.runner)
        else:
            entry, images, noted["approximations"] = described.entry, described.files, described.entry["approximations"]
        advance(module, "hw", job.runner)
        with job.runner.step("emit"):
            files = {f"rtl/{name}": text.encode() for name, text in emit(module).items()}
        listed = {
            "model": path,
            "top": job.top,
            "sources": [name for name in files if name.endswith(".sv")],
            "images": [name for name in files if not name.endswith(".sv")],
        }
        return Compiled({**files, **images, **emulated.files, **software}, listed | entry | emulated.entry | noted)

    def load(self, entry: Entry, files: Mapping[str, bytes]) -> Executable:
        return FabricSegment(entry, files)


def _emulator(module: ModuleOp, job: Job) -> Compiled:
    if not job.options.emulator:
        return Compiled({})
    from siloom.lowering.qint_to_cpp import emulator

    with job.runner.step("emulator"):
        made = emulator(only_function(module), job.top)
    source, header = (f"emulator/{job.top}_emulator.{suffix}" for suffix in ("cpp", "h"))
    entry = {"sources": [source], "header": header, "function": made.function, "codes_function": made.codes_function}
    sized = {"state_bytes": made.state_bytes} if made.state_bytes else {}
    return Compiled({source: made.source.encode(), header: made.header.encode()}, {"emulator": entry | sized})


def _updated(module: ModuleOp, built: Compiled | None) -> tuple[dict[str, bytes], Entry]:
    """The files and entry of hardware that exists, once an integer program is loaded into it."""
    from siloom.targets.fabric.fit import REMEDY, check_fit
    from siloom.targets.fabric.ports import meaning, state_entries
    from siloom.targets.fabric.registers import writes

    if built is None:
        raise CompileError("it does not fit the hardware: other operators go to the fabric", remedy=REMEDY)
    entry, first = dict(built.entry), FabricSegment(built.entry, built.files).model
    if level_of(first) != "qint":
        raise CompileError("this build was made of text below qint, which has no tensors to compare", remedy=REMEDY)
    check_fit(first, module)
    files = {name: file_of(built.files, name) for name in (*entry["sources"], *entry["images"])}
    if schedule := entry.get("schedule"):
        files[schedule] = file_of(built.files, schedule)
    if registers := entry["registers"]:
        files[registers["places"]] = built.files[registers["places"]]
        files[registers["writes"]] = writes(registers, files, module)
        entry["registers"] = registers | {"updated": True}
    entry["state"] = state_entries(function := only_function(module))
    for side, known in zip(("inputs", "outputs"), qint.port_codes(function), strict=True):
        ports = without_states(function, known)
        entry[side] = [old | meaning(codes, old) for old, codes in zip(entry[side], ports, strict=True) if codes]
    pairs = ((a, b) for a, b in zip(first.walk(), module.walk(), strict=True) if isinstance(a, qint.QintOp))
    inner = {a.codes.data.tensor: b.codes.data for a, b in pairs if a.codes and isinstance(b, qint.QintOp) and b.codes}
    entry["streams"] = [old | meaning(inner[old["tensor"]]) for old in entry["streams"] if old["tensor"] in inner]
    return files, {key: value for key, value in entry.items() if key not in ("takes", "gives")}
