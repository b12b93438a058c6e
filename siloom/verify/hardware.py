"""Check one segment's RTL against its software model."""

from collections.abc import Iterator

import numpy as np

from siloom.simulation import Result, SimulationFault
from siloom.support.arrays import Array
from siloom.targets import Engine, Entry
from siloom.verify.findings import Finding, first_difference
from siloom.verify.trace import SegmentTrace

_STALL_PERCENT = 35
_TIMING_TOLERANCE = 0.05


def check_rtl(traced: SegmentTrace, streams: list[Entry], engine: Engine) -> Iterator[Finding]:
    """Simulate at full rate and under back-pressure. Inner streams are recorded only to locate a wrong output."""
    segment, codes = traced.segment, traced.segment.by_name(traced.inputs)
    top, samples = segment.entry["top"], len(traced.inputs[0])
    with segment.simulation(engine) as simulation:
        for stall in (0,) if segment.entry["combinational"] else (0, _STALL_PERCENT):
            what = f"{top}: RTL against the software model" + (", under back-pressure" if stall else "")
            try:
                result = simulation.run(codes, stall_percent=stall, progress=segment.counter(engine))
            except SimulationFault as fault:
                yield Finding(False, f"{what}: {fault.cause}")
                return
            if failure := _compare(what, traced, result, []):
                yield _locate(what, traced, streams, stall, engine) or failure
                return
            yield Finding(True, f"{what}: identical on {samples} samples in {result.simulator}")
            if not stall and not segment.entry["combinational"]:
                yield _check_timing(segment.entry, result)


def _locate(what: str, traced: SegmentTrace, streams: list[Entry], stall: int, engine: Engine) -> Finding | None:
    with traced.segment.simulation(engine, streams) as simulation:
        result = simulation.run(traced.segment.by_name(traced.inputs), stall_percent=stall)
    return _compare(what, traced, result, streams)


def _compare(what: str, traced: SegmentTrace, result: Result, streams: list[Entry]) -> Finding | None:
    """Streams are in the graph's order, so the first that differs is where the fault begins."""
    modelled = {codes.tensor: array for codes, array in traced.inner.items()}
    pairs: list[tuple[str, Array, Array]] = [
        (name, result.probes[name], modelled[name])
        for name in (stream["tensor"] for stream in streams)
        if name in modelled
    ]
    for port, expected in zip(traced.segment.outputs, traced.outputs, strict=True):
        pairs.append((port.tensor.name, result.outputs[port.tensor.name], expected))
    for name, got, expected in pairs:
        expected = expected[: len(got)].reshape(got.shape)
        if np.any(got != expected):
            return first_difference(f"{what}, as codes", name, got != expected, got, expected)
    return None


def _check_timing(entry: Entry, result: Result) -> Finding:
    measured: dict[str, tuple[float, int]] = {"latency": (result.latency, entry["latency_cycles"])}
    if result.interval is not None:
        measured["interval"] = (result.interval, entry["cycles_per_inference"])
    ok = all(abs(found - claimed) <= max(_TIMING_TOLERANCE * found, 1) for found, claimed in measured.values())
    text = ", ".join(f"{name} {found:g} (manifest {claimed})" for name, (found, claimed) in measured.items())
    return Finding(ok, f"{entry['top']}: measured cycles: {text}")
