"""`manifest.json`, which tells an integrator everything about a build. docs/manifest.md describes each field."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from siloom.directory import is_inside
from siloom.ports import Port, Tensor
from siloom.support.device import Device
from siloom.support.resources import Resources

FORMAT = 1

type Manifest = dict[str, Any]

_MAPS = ("layers", "links", "fifos", "streams", "approximations")
_JOINED = ("sources", "inputs", "outputs", *_MAPS)


def assemble(segments: Sequence[Manifest], device: Device, clock_mhz: float, **more: Any) -> Manifest:
    """The manifest of these segments. Its first fields describe the hardware as a whole."""
    hardware = [segment for segment in segments if "top" in segment]
    joined: Manifest = {
        key: [
            item if key == "sources" else {**item, "segment": segment["name"]}
            for segment in hardware
            for item in segment[key]
        ]
        for key in _JOINED
    }
    total = sum((Resources(**segment["estimate"]) for segment in hardware), Resources())
    return {
        "format": FORMAT,
        "generator": f"siloom {version('siloom')}",
        "top": hardware[0]["top"] if len(hardware) == 1 else None,
        "sources": joined.pop("sources"),
        "combinational": any(segment["combinational"] for segment in hardware),
        "cycles_per_inference": max((segment["cycles_per_inference"] for segment in hardware), default=0),
        "latency_cycles": sum(segment["latency_cycles"] for segment in hardware),
        "clock_mhz": clock_mhz,
        "estimated_mhz": min(filter(None, (segment["estimated_mhz"] for segment in hardware)), default=None),
        "device": {"name": device.name, "family": device.family, "part": device.part, **asdict(device.resources)},
        "estimate": rounded(total),
        "host_ops": [{**op, "segment": segment["name"]} for segment in segments for op in segment.get("ops", ())],
        **joined,
        **more,
        "segments": [{key: value for key, value in segment.items() if key not in _MAPS} for segment in segments],
    }


def rounded(resources: Resources) -> dict[str, float]:
    """Whole cells, but for block RAMs, which come in halves."""
    return {kind: round(count * 2) / 2 if kind == "bram" else round(count) for kind, count in asdict(resources).items()}


def dumps(manifest: Mapping[str, Any]) -> str:
    """Indented JSON, with each list of numbers on one line."""
    text = json.dumps(manifest, indent=2, default=_plain)
    # A string cannot hold a raw newline, so this matches nothing within one.
    return re.sub(r"\[\n([-+\d.eE,\s]+)\]", lambda match: f"[{' '.join(match[1].split())}]", text) + "\n"


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} does not belong in a manifest")


def check(manifest: Manifest) -> None:
    """Raise KeyError, TypeError or ValueError unless the fields that running a build relies on are well formed."""
    for entry in (*manifest["model"]["inputs"], *manifest["model"]["outputs"]):
        Tensor.from_json(entry)
    if outside := [name for name in dict(manifest["files"]) if not is_inside(name)]:
        raise ValueError(f"the file {outside[0]!r} is outside the build directory")
    for entry in (*manifest["streams"], *(port for key in ("inputs", "outputs") for port in manifest[key])):
        _check_port(Port.from_json(entry))
    for segment in manifest["segments"]:
        for entry in (*segment.get("inputs", ()), *segment.get("outputs", ())):
            _check_port(Port.from_json(entry))


def _check_port(port: Port) -> None:
    shape = port.tensor.shape
    if min(port.lanes, port.bits, *shape) < 1 or sorted(port.axes) != list(range(len(shape))) or port.min > port.max:
        raise ValueError(f"the port {port.name!r} is malformed")
    for term in (port.scale, port.offset, port.zero_point):
        np.broadcast_to(term, shape)
