"""What a design can reach on its device, by its manifest: its clock, its rate, and whether it fits."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from siloom.artifacts.manifest import Manifest
from siloom.support.columns import cell
from siloom.support.device import Device
from siloom.support.device_files import device_names, load_device
from siloom.support.resources import Resources

ESTIMATE_ERRORS = {"lut": 0.2, "ff": 0.1, "dsp": 0.0, "bram": 0.0, "uram": 0.0}
"""How far the estimates can be out, from docs/benchmarks.md. A miss by less may be none."""

_ROOM = 1.5
"""Counts in one device's cells are only a rough guide to another's."""


@dataclass(frozen=True)
class Speed:
    """`host_us` is placement's rough figure for all that is off the fabric, with the transfers to it and from it."""

    mhz: float
    host_us: float
    latency_us: float
    per_second: float


def speed(manifest: Manifest) -> Speed:
    """At the clock that was asked for, or the one that is reached if that is less. Host and fabric may overlap."""
    mhz = min(manifest["clock_mhz"], fastest_mhz(manifest))
    host_ns = (s.get("transfer_ns", 0) + (0 if "top" in s else s.get("cost_ns", 0)) for s in manifest["segments"])
    host_us = sum(host_ns) / 1000 if manifest["host_ops"] else 0
    interval_us = max(max(manifest["cycles_per_inference"], 1) / mhz, host_us)
    return Speed(mhz, host_us, manifest["latency_cycles"] / mhz + host_us, 1e6 / interval_us)


def fastest_mhz(manifest: Manifest) -> float:
    """A design with no arithmetic has no estimate, but its handshakes still pass a LUT between two registers."""
    return float(min(manifest["estimated_mhz"] or math.inf, manifest["device"].get("max_mhz", math.inf)))


def misses_clock(mhz: float, asked: float) -> bool:
    """The manifest has the clock to a tenth."""
    return mhz + 0.05 < asked


def device_share(manifest: Manifest) -> float:
    """Of the scarcest resource."""
    used = manifest["estimate"]
    return Resources(**used).share_of(Resources(**{kind: manifest["device"][kind] for kind in used}))


def excess(used: Mapping[str, float], available: Mapping[str, float], *, surely: bool = False) -> str:
    """The resources that run out, in words. With `surely`, only those that do by more than an estimate's error."""
    return ", ".join(
        f"{cell(count)} {kind.upper()}s of {cell(available[kind])}"
        for kind, count in used.items()
        if count > available[kind] * (1 + surely * ESTIMATE_ERRORS[kind])
    )


def larger_device(used: Mapping[str, float], own: Device) -> str | None:
    """The smallest built-in device with ample room for what takes so many of `own`'s cells; of its family, if any."""

    def block_bits(device: Device) -> float:
        return max((shape.depth * shape.width / shape.cost for shape in device.bram), default=1)

    for other in sorted(map(load_device, device_names()), key=lambda x: (x.family != own.family, x.resources.lut)):
        narrower = bool(own.dsp and other.dsp and other.dsp.wide < own.dsp.wide)
        needs = Resources(
            used["lut"] * (2 if other.lut_inputs < own.lut_inputs else 1),
            used["ff"],
            used["dsp"] * (2 if narrower else 1),
            used["bram"] * block_bits(own) / block_bits(other),
            used.get("uram", 0),
        )
        if other.name != own.name and not excess(asdict(needs * _ROOM), asdict(other.resources)):
            return other.name
    return None
