"""The files that take a build into someone else's flow. docs/integration.md describes each one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from siloom.artifacts.data import load_samples
from siloom.artifacts.manifest import Manifest
from siloom.artifacts.pins import is_fixed, pins
from siloom.artifacts.ports import Port
from siloom.dialects.place import CallOp
from siloom.runtime.build import Build
from siloom.runtime.ranges import declared_types
from siloom.support.arrays import Array, Samples
from siloom.support.errors import CompileError
from siloom.targets import Engine
from siloom.targets.fabric.engines import FabricSegment
from siloom.tools.integration.header import CPort
from siloom.tools.integration.systems import system_files
from siloom.tools.integration.wrapper import wrapper
from siloom.verify.samples import random_samples

_CYCLE_BUDGET = 50_000
_FEWEST_SAMPLES, _MOST_SAMPLES = 3, 16

_FILES = {
    "integration/{}_tb.sv": "bench.sv.jinja",
    "integration/{}.h": "header.h.jinja",
    "integration/{}.f": "files.f.jinja",
    "integration/{}_vivado.tcl": "vivado.tcl.jinja",
    "integration/{}_quartus.tcl": "quartus.tcl.jinja",
    # FuseSoC wants every file at or below its core's folder.
    "{}.core": "fusesoc.core.jinja",
}
_CLOCK_FILES = {
    "integration/{}.sdc": "clock.sdc.jinja",
    "integration/{}.xdc": "clock.sdc.jinja",
    "integration/{}.lpf": "clock.lpf.jinja",
}


def integration_files(design: Build, vectors: Samples | None = None) -> dict[str, bytes]:
    """The files for each piece of hardware, by path in the build directory.

    The test bench's inputs are `vectors`, or else a few seeded random samples. Its outputs are the software model's.
    """
    if vectors is None:
        affordable = _CYCLE_BUDGET // max(design.manifest["cycles_per_inference"], 1)
        samples = random_samples(design, min(max(affordable, _FEWEST_SAMPLES), _MOST_SAMPLES), seed=0)
    else:
        samples = load_samples(vectors, design.inputs)
    codes: dict[str, list[Array]] = {}

    def keep(call: CallOp, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        codes[call.segment_name] = [*inputs, *outputs]

    design.program.run(list(samples.values()), Engine(), keep)
    for name, segment in design.program.segments.items():
        # The bench sends its samples twice, and a design with state answers differently the second time.
        if isinstance(segment, FabricSegment) and segment.states:
            taken = codes[name][: len(segment.inputs)]
            codes[name] = [*taken, *segment.interpret([np.concatenate([x, x]) for x in taken])]
    return {
        name: text.encode()
        for segment in design.manifest["segments"]
        if "top" in segment
        for name, text in render(
            design.manifest, segment, codes[segment["name"]], FabricSegment(segment, design.files).update
        )
    }


def render(
    manifest: Manifest, segment: Mapping[str, Any], codes: Sequence[Array], update: bytes = b""
) -> Iterator[tuple[str, str]]:
    """One segment's files. `codes` has the samples of each input port, and then those of each output port.

    The test bench first loads `update`, if there is one.
    """
    inputs, outputs = ([Port.from_json(entry) for entry in segment[side]] for side in ("inputs", "outputs"))
    top, ports = segment["top"], inputs + outputs
    sources, images = ([PurePosixPath(name).name for name in segment[kind]] for kind in ("sources", "images"))
    memory = segment.get("memory") and {
        "image": PurePosixPath(segment["memory"]["image"]).name,
        **{key: int(segment["memory"][key]) for key in ("bytes", "data_bits")},
    }
    named = [*sources, *images, *segment.get("status", ()), *([memory["image"]] if memory else [])]
    # A loaded manifest may have been edited, and these names become words of scripts.
    for name in (top, *(port.name for port in ports), *named):
        if not re.fullmatch(r"[A-Za-z]\w*(\.\w+)?", name, re.ASCII):
            raise CompileError(f"{name!r} is not a name that siloom gives", remedy="Compile the model again.")
    for port, samples in zip(ports, codes, strict=True):
        words = (f"{word:0{port.width // 4}x}\n" for word in port.pack(samples))
        yield f"integration/{top}_tb_{port.name}.mem", "".join(words)
    if update:
        yield f"integration/{top}_tb_s_axi.mem", update.decode()
    yield f"integration/{top}_wrapper.v", wrapper(top, pins(segment))
    facts = {
        "top": top,
        "clocked": not segment["combinational"],
        "fixed": is_fixed(segment),
        "interval": int(segment["cycles_per_inference"]),
        "latency": int(segment["latency_cycles"]),
        "clock_mhz": float(manifest["clock_mhz"]),
        "device": manifest["device"],
        "sources": sources,
        "images": images,
        "inputs": inputs,
        "declared": declared_types(manifest["model"]),
        "outputs": outputs,
        "samples": len(codes[0]),
        "states": [state["tensor"] for state in segment.get("state", ())],
        "address_bits": int(segment["registers"]["address_bits"]) if segment.get("registers") else 0,
        "memory": memory,
        "status": segment.get("status", ()),
        "writes": update.count(b"\n"),
    }
    environment = _environment()
    for path, template in (_FILES | (_CLOCK_FILES if facts["clocked"] else {})).items():
        yield path.format(top), environment.get_template(template).render(facts)
    yield from system_files(manifest, environment, facts)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"comment": _in_comment, "tcl": _tcl_word, "in_c": CPort}
    return environment


def _in_comment(text: str) -> str:
    """A user's name, without anything that could end or continue a comment."""
    return re.sub(r"[^\w ./:;-]", "_", text, flags=re.ASCII)


def _tcl_word(text: str) -> str:
    return re.sub(r"[^\w.-]", lambda found: f"\\u{ord(found[0]) & 0xFFFF:04x}", text, flags=re.ASCII) or '""'
