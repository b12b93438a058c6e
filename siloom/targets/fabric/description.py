"""What the manifest says of a design, read from its streams once they have their stages and their buffers."""

from collections.abc import Mapping
from dataclasses import asdict

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from siloom.artifacts.manifest import rounded
from siloom.artifacts.performance import misses_clock
from siloom.dialects import flow
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import NOTICES, device_of, options_of
from siloom.dialects.plain import plain_attribute
from siloom.lowering.flow_to_hw import units
from siloom.lowering.flow_to_hw.axis import FRAME_ERROR
from siloom.lowering.flow_to_hw.instances import instances_of
from siloom.lowering.flow_to_hw.memory_port import MEMORY_ERROR
from siloom.pipeline.runner import Runner
from siloom.targets import Entry
from siloom.targets.fabric.ports import inner_streams, port_entry, ports, state_entries
from siloom.targets.fabric.registers import register_map
from siloom.targets.fabric.schedule import schedule_file
from siloom.transforms.flow.clock import slowest_path
from siloom.transforms.flow.layers import completed
from siloom.transforms.flow.memory import fetches_of, image_of, memory_bits, start_of
from siloom.transforms.flow.schedule.record import timing_of


def describe(module: ModuleOp, segment: str, runner: Runner) -> tuple[Entry, Mapping[str, bytes]]:
    """A segment's entry, and the files other than RTL that it names."""
    function, options = only_function(module), options_of(module)
    outline, estimate = completed(function, device_of(module))
    timing, (inputs, outputs) = timing_of(function), ports(function)
    registers, images = register_map(module, segment)
    memory, image = _memory(function, segment)
    schedule = f"model/{segment}.schedule.json"
    runner.notices += plain_attribute(module, NOTICES, list[str]())
    return {
        "combinational": options.combinational,
        "interface": "fixed" if options.fixed_latency else "wires" if options.combinational else "axis",
        "cycles_per_inference": timing.interval,
        "latency_cycles": timing.latency,
        "estimate": rounded(estimate),
        **_clock(module, runner),
        "inputs": [port_entry(port) | {"rounding": port.codes.rounding} for port in inputs],
        "outputs": [port_entry(port) for port in outputs],
        "state": state_entries(function),
        "layers": [asdict(layer) | {"estimate": rounded(layer.estimate)} for layer in outline.layers],
        "links": [asdict(link) for link in outline.links],
        "fifos": [
            {"name": unit.name, "depth": unit.op.depth.value.data, "bits": flow.stream_of(unit.op.result).width}
            for unit in instances_of(function)
            if isinstance(unit.op, flow.FifoOp)
        ],
        "streams": [port_entry(stream) | {"row": stream.row} for stream in inner_streams(function)],
        "units": units(function),
        "status": []
        if options.combinational or options.fixed_latency
        else [FRAME_ERROR, *[MEMORY_ERROR] * bool(memory)],
        "registers": registers,
        "memory": memory,
        "schedule": schedule,
    }, {**images, **image, schedule: schedule_file(function)}


def _memory(function: FuncOp, segment: str) -> tuple[Entry | None, Mapping[str, bytes]]:
    """The external memory's entry, and its image."""
    fetches = fetches_of(function)
    if (bits := fetches[0].bus.value.data if fetches else memory_bits(function)) is None:
        return None, {}
    path, image, size = f"memory/{segment}.bin", image_of(fetches, bits), bits // 8
    regions = [
        {
            "node": op.node_name or "",
            "offset": start_of(op) * size,
            "bytes": op.framing.beats * size,
            "reads": 0 if op.resident else op.rounds,
        }
        for op in fetches
    ]
    traffic = sum(op.rounds * op.framing.beats * size for op in fetches if not op.resident)
    entry = {"image": path, "data_bits": bits, "bytes": len(image), "bytes_per_inference": traffic, "regions": regions}
    return entry, {path: image}


def _clock(module: ModuleOp, runner: Runner) -> Entry:
    """The clock that the slowest path allows, with a warning if that is short of the one asked for."""
    if (path := slowest_path(module)) is None:
        return {"estimated_mhz": None, "clock_limit": None}
    options = options_of(module)
    if misses_clock(path.mhz, options.clock_mhz):
        cause = "with the stages that --latency leaves" if options.latency is not None else "at its finest pipelining"
        runner.warnings.append(f"{path} reaches about {path.mhz:.0f} MHz {cause}, short of {options.clock_mhz:g} MHz")
    return {"estimated_mhz": round(path.mhz, 1), "clock_limit": str(path)}
