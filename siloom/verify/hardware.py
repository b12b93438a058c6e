"""Check each segment's RTL against its software model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from siloom.artifacts.pins import is_fixed
from siloom.dialects.place import CallOp
from siloom.runtime.build import Build
from siloom.simulation import Result, Simulation, SimulationFault
from siloom.simulation.bench import kept_beats
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.targets import Engine, Entry
from siloom.targets.fabric.engines import FabricSegment
from siloom.verify.findings import Finding, counted, difference
from siloom.verify.kernels import check_kernels
from siloom.verify.reloading import other_weights, writes_problem
from siloom.verify.samples import Inputs
from siloom.verify.trace import Shown, labelled

_WHAT = "RTL against the software model"
_STALL_PERCENT = 35
_TIMING_TOLERANCE = 0.05
_RESETS, _READS = 3, 8
_FRAME_ERROR, _MEMORY_ERROR = "frame_error", "memory_error"
_MEMORY_TOLERANCE = 100
"""In cycles, for a design with an external memory."""

_BATCH_ELEMENTS, _FEWEST_IN_BATCH = 1 << 19, 4
"""One simulation takes about this many of a design's input and output elements."""


@dataclass(frozen=True)
class _Batch:
    """The codes on a segment's ports, for the samples from number `start` on. Any state begins at zero with them."""

    start: int
    inputs: Sequence[Array]
    outputs: Sequence[Array]

    def __len__(self) -> int:
        return len(self.inputs[0])

    def between(self, start: int, stop: int) -> "_Batch":
        inputs, outputs = ([array[start:stop] for array in side] for side in (self.inputs, self.outputs))
        return _Batch(self.start + start, inputs, outputs)


class _Failure(Exception):
    def __init__(self, text: str, tensor: str | None = None, sample: int | None = None) -> None:
        super().__init__(text)
        self.tensor, self.sample = tensor, sample


def check_rtl(design: Build, inputs: Inputs, engine: Engine) -> Iterator[Finding]:
    for name, segment in design.program.segments.items():
        if isinstance(segment, FabricSegment):
            yield from check_kernels(segment.entry, design.files, engine)
            with segment.simulation(engine) as simulation:
                try:
                    yield from _Check(design, segment, simulation, engine).findings(_batches(design, name, inputs))
                except _Failure as failure:
                    yield Finding(False, f"{segment.entry['top']}: {failure}", failure.tensor)


def _batches(design: Build, name: str, inputs: Inputs) -> Iterator[_Batch]:
    ports = (*design.manifest["inputs"], *design.manifest["outputs"])
    size = max(_BATCH_ELEMENTS // sum(math.prod(port["shape"]) for port in ports), _FEWEST_IN_BATCH)
    found: dict[str, tuple[Sequence[Array], ...]] = {}

    def keep(call: CallOp, *codes: Sequence[Array]) -> None:
        found[call.segment_name] = codes

    def run(*samples: Mapping[str, Array]) -> None:
        arrays = [np.stack([sample[tensor.name] for sample in samples]) for tensor in design.inputs]
        design.program.run(arrays, Engine(), keep)

    def accepted(index: int, sample: Mapping[str, Array]) -> Mapping[str, Array]:
        run(sample)
        return sample

    for start in range(0, inputs.count, size):
        indices = range(start, min(start + size, inputs.count))
        try:
            run(*(inputs[index] for index in indices))
        except CompileError:  # The host may refuse a random sample, which can then be replaced.
            run(*(inputs.use(index, accepted) for index in indices))
        yield _Batch(start, *found[name])


class _Check:
    """The trials of one segment, which raise `_Failure`."""

    def __init__(self, design: Build, segment: FabricSegment, simulation: Simulation, engine: Engine) -> None:
        self._design, self._segment, self._simulation, self._engine = design, segment, simulation, engine
        self._entry = segment.entry

    def findings(self, batches: Iterator[_Batch]) -> Iterator[Finding]:
        top, clocked = self._entry["top"], not self._entry["combinational"]
        if problem := writes_problem(self._segment, self._design.files):
            raise _Failure(problem)
        first = last = next(batches)
        free = self._stream(first, 0)
        stalled = self._stream(first, _STALL_PERCENT) if clocked else free
        for last in batches:
            for stall in (0, _STALL_PERCENT)[: 1 + clocked]:
                self._stream(last, stall)
        text = f"identical on {counted(last.start + len(last), 'sample')} in {free.simulator}"
        if not clocked:
            yield Finding(True, f"{top}: {_WHAT}: {text}")
            return

        # Enough samples to fill the design. The first two are its extremes, which show least.
        filling = 2 + 2 * self._entry["latency_cycles"] // max(self._entry["cycles_per_inference"], 1)
        few = first.between(max(len(first) - filling, 0), len(first))
        if self._segment.states:  # They are a stream of their own, which begins with a reset.
            few = replace(few, outputs=self._segment.interpret(few.inputs))
        self._resets(few, stalled.latency)
        framed = _FRAME_ERROR in self._entry.get("status", ())
        cuttable = [index for index, port in enumerate(self._segment.inputs) if framed and port.beats > 1]
        for index in cuttable:
            self._short_frame(few, index, stalled.latency)
        trials = "back-pressure, resets and short frames" if cuttable else "back-pressure and resets"
        trials = "gaps between samples and resets" if is_fixed(self._entry) else trials
        yield Finding(True, f"{top}: {_WHAT}: {text}, also with {trials}")
        yield _check_timing(self._entry, free)
        if (self._entry.get("memory") or {}).get("regions"):
            self._read_errors(few.between(0, 1))
            yield Finding(True, f"{top}: right while the memory stalls, and a read error is flagged until a reset")
        if registers := self._entry.get("registers"):
            self._reloading(few, registers["writes"])
            text = f"right with other weights loaded, and with {registers['writes']} over those"
            yield Finding(True, f"{top}: {text}; reads give the signature")

    def _run(self, what: str, batch: _Batch, raised: Sequence[str] = (), **settings: Any) -> Result:
        """Simulate, and hold the outputs to the batch's and the status pins to `raised`."""
        settings = {"writes": self._segment.update, "progress": self._segment.counter(self._engine)} | settings
        try:
            result = self._simulation.run(self._segment.by_name(batch.inputs), **settings)
        except SimulationFault as fault:
            raise _Failure(f"{what}: {fault.cause}") from None
        for port, expected in zip(self._segment.outputs, batch.outputs, strict=True):
            _compare(what, port.tensor.name, result.outputs[port.tensor.name], expected, batch.start)
        for pin in sorted({*raised} ^ {*result.raised}):
            raise _Failure(f"{what}: {pin} is {'low' if pin in raised else 'high'} at the end, and should not be")
        return result

    def _stream(self, batch: _Batch, stall: int) -> Result:
        what = _WHAT + (", with gaps between samples" if is_fixed(self._entry) else ", under back-pressure") * bool(
            stall
        )
        try:
            return self._run(what, batch, stall_percent=stall)
        except _Failure as failure:
            if failure.sample is not None:
                index = failure.sample - batch.start
                self._locate(what, batch.between(0 if self._segment.states else max(index - 1, 0), index + 1), stall)
            raise

    def _locate(self, what: str, batch: _Batch, stall: int) -> None:
        """Streams are in the graph's order, so the first that differs is where the fault begins."""
        streams = [each for each in self._design.manifest["streams"] if each["segment"] == self._entry["name"]]
        probes = [stream | {"tensor": str(number)} for number, stream in enumerate(streams)]
        with self._segment.simulation(self._engine, probes) as simulation:
            codes = self._segment.by_name(batch.inputs)
            found = simulation.run(codes, stall_percent=stall, writes=self._segment.update).probes
        memory: list[Array] = []
        for index in range(len(batch)):
            shown: list[Shown] = []
            self._segment.interpret(batch.between(index, index + 1).inputs, labelled(shown), memory=memory)
            # Two quantisers of one tensor may share its name.
            modelled = {(x.tensor, str(x.coding.plain("scale"))): x.array for x in shown if x.coding}
            for stream, got in zip(streams, found.values(), strict=True):
                if (expected := modelled.get((stream["tensor"], str(stream["scale"])))) is not None:
                    _compare(what, stream["tensor"], got[index : index + 1], expected[None], batch.start + index)

    def _resets(self, batch: _Batch, latency: int) -> None:
        """They come while the first sample is on its way, as it leaves, and after that."""
        what = f"after {_RESETS} resets in mid-stream"
        self._run(what, batch, stall_percent=_STALL_PERCENT, resets=_RESETS, spacing=max(latency // 2, 1))

    def _short_frame(self, batch: _Batch, index: int, latency: int) -> None:
        """One input loses the later half of a sample, which the design must pad. A reset must clear the flag."""
        port, inputs = self._segment.inputs[index], [array.copy() for array in batch.inputs]
        words = port.pack(inputs[index][:1])
        padding = port.pack(np.full_like(inputs[index][:1], min(max(0, port.min), port.max)))
        inputs[index][:1] = port.unpack(words[: kept_beats(port)] + padding[kept_beats(port) :])
        padded = replace(batch, inputs=inputs, outputs=self._segment.interpret(inputs))
        settings = {"stall_percent": _STALL_PERCENT, "cut": port.tensor.name, "resets": 1, "spacing": latency + 2}
        self._run(f"after a short frame on {port.name}", padded, [_FRAME_ERROR], **settings)

    def _read_errors(self, batch: _Batch) -> None:
        """The bench's memory still gives the right data, so the results can be compared."""
        self._run("after a read error", batch, [_MEMORY_ERROR], failing=1)
        self._run("after a read error and a reset", batch, failing=1, resets=1)

    def _reloading(self, batch: _Batch, path: str) -> None:
        """The memories start with the right weights, so only other weights show that the port works."""
        self._run("reading the signature", batch.between(0, 1), reads=_READS)
        model, others = other_weights(self._segment, self._design.files)
        changed = replace(batch, outputs=self._segment.interpret(batch.inputs, model=model))
        self._run("with other weights loaded", changed, writes=others)
        self._run(f"with {path} loaded over others", batch, writes=others + self._design.files[path])


def _compare(what: str, tensor: str, got: Array, expected: Array, start: int) -> None:
    """The arrays have samples along their first axis, from number `start` on."""
    expected = expected.reshape(got.shape)
    if (wrong := np.asarray(got != expected)).any():
        index = int(np.argwhere(wrong)[0, 0])
        text = difference(tensor, start + index, wrong[index], got[index], expected[index].__getitem__)
        raise _Failure(f"{what}, as codes: {text}", tensor, start + index)


def _check_timing(entry: Entry, result: Result) -> Finding:
    measured: dict[str, tuple[float, int]] = {"latency": (result.latency, entry["latency_cycles"])}
    if result.interval is not None:
        measured["interval"] = (result.interval, entry["cycles_per_inference"])
    least = _MEMORY_TOLERANCE if entry.get("memory") else 1
    ok = all(abs(found - claimed) <= max(_TIMING_TOLERANCE * found, least) for found, claimed in measured.values())
    text = ", ".join(f"{name} {found:g} (manifest {claimed})" for name, (found, claimed) in measured.items())
    return Finding(ok, f"{entry['top']}: measured cycles: {text}")
