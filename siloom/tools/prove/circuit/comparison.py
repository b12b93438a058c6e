"""Compare what comes out of a design with what its `qint` function computes, for every input."""

import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

import numpy as np

from siloom.artifacts.pins import is_fixed
from siloom.artifacts.ports import Port
from siloom.dialects import interpreter, qint
from siloom.support.arrays import Array
from siloom.targets.fabric.engines import FabricSegment
from siloom.tools.prove.circuit.algebra import Algebra, Value
from siloom.tools.prove.circuit.bench import FIRST_CYCLE, Bench, Traffic
from siloom.tools.prove.circuit.control import Trace
from siloom.tools.prove.circuit.errors import Declined
from siloom.tools.prove.circuit.meaning import meaning, remainder, tensor
from siloom.tools.prove.circuit.streams import TAGS, Streams
from siloom.tools.prove.circuit.suspects import disputed, reaching
from siloom.tools.prove.circuit.witness import Codes

_SLOWDOWN, _SPARE_CYCLES = 5, 2000
"""Stalls may stretch the stated timing so far."""
_DEEPEST = 1 << 20
"""An accumulator is followed back through every one of its steps."""
_FEWEST_SAMPLES, _MOST_SAMPLES, _CYCLES = 3, 256, 20_000


class Mismatch(NamedTuple):
    """Why an output is not shown to be right. `term` is the first of its terms that the model lacks."""

    reason: str
    term: int | None = None


@contextmanager
def _deep() -> Iterator[None]:
    """Millions of small tuples live to the end, and the collector would walk them again and again."""
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(_DEEPEST)
    gc.set_threshold(1 << 18, 8, 1 << 10)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)


def _beats(port: Port, elements: Array, padding: int) -> Array:
    rows = elements.reshape(port.tensor.shape).transpose(port.axes).reshape(-1, port.row)
    return np.pad(rows, [(0, 0), (0, -port.row % port.lanes)], constant_values=padding).reshape(-1, port.lanes)


class Comparison:
    @_deep()
    def __init__(self, segment: FabricSegment, files: Mapping[str, bytes]) -> None:
        samples = min(max(_CYCLES // segment.entry["cycles_per_inference"], _FEWEST_SAMPLES), _MOST_SAMPLES)
        self._segment, self._samples, traffic = segment, samples, Traffic(samples, (samples + 1) // 2)
        self._bench = bench = Bench(segment, files, traffic)
        cycles = segment.entry["latency_cycles"] + traffic.samples * segment.entry["cycles_per_inference"]
        watched, limit = [*bench.lasts.values(), *bench.errors.values()], _SLOWDOWN * cycles + _SPARE_CYCLES
        self._trace = trace = Trace([*bench.sources, *bench.sinks], watched, bench.done, limit)
        self.algebra = algebra = Algebra()
        inputs = [
            tensor([algebra.input(port.min, port.max) for _ in range(prod(port.tensor.shape))], port.tensor.shape)
            for port in segment.inputs
        ]
        function = interpreter.only_function(segment.model)
        shaped = [x.reshape(qint.shape_of(arg)) for x, arg in zip(inputs, function.args, strict=True)]
        self._meant = meaning(function, algebra, shaped)
        self._first_foreign = len(algebra.terms)
        self._streams = streams = Streams(algebra, trace)
        for port, source, values in zip(segment.inputs, bench.sources, inputs, strict=True):
            empty = streams.failure(f"an empty lane of {port.name} is read")
            beats = _beats(port, np.array([streams.number(value) * TAGS for value in values.flat]), empty)
            streams.supply(source, np.vstack([beats + (beats >= 0) * (1 + sample) for sample in range(self._samples)]))

    def claim(self) -> str:
        """What holds if there is no mismatch."""
        how, (samples, steady) = "for every input, by algebra on its words and bits", self._bench.traffic
        if self._segment.entry["combinational"]:
            return how
        traffic = f"{steady} at full rate and then {samples - steady} under one pattern of stalls"
        return f"{how}, in the first {samples} samples after a reset: {traffic}"

    def suspects(self, mismatch: Mismatch) -> Codes | None:
        found = mismatch.term and disputed(self.algebra, mismatch.term, self._first_foreign)
        return reaching(self.algebra, self._segment.inputs, *found) if found else None

    @_deep()
    def mismatch(self) -> Mismatch | None:
        for name, pin in self._bench.errors.items():
            if pin not in self._trace or self._trace[pin][FIRST_CYCLE:].any():
                return Mismatch(f"{name} does not stay low")
        return next(filter(None, map(self._mismatch, range(len(self._meant)))), None)

    def _mismatch(self, output: int) -> Mismatch | None:
        port, sink, streams = self._segment.outputs[output], self._bench.sinks[output], self._streams
        cycles, meant = streams.moves(sink), self._meant[output].ravel()
        if len(cycles) != self._samples * port.beats:
            return Mismatch(f"{port.name} gives {len(cycles)} beats for {self._samples} samples")
        entry = self._segment.entry
        if is_fixed(entry) and (cycles != streams.moves(self._bench.sources[0]) + entry["latency_cycles"]).any():
            return Mismatch(f"{port.name} does not have the manifest's latency")
        ends = np.arange(1, len(cycles) + 1) % port.packet == 0
        if (last := self._bench.lasts.get(port.name)) and (
            last not in self._trace or (self._trace[last][cycles] != ends).any()
        ):
            return Mismatch(f"{port.name} raises tlast on other beats than it should")
        places = _beats(port, np.arange(meant.size), -1).ravel()
        items = streams.items(sink, cycles).reshape(self._samples, -1)[:, places >= 0]
        if items.min() < 0:
            return Mismatch(streams.reason(int(items[items < 0][0])))
        numbers, tags = np.divmod(items, TAGS)
        if ((tags != 0) & (tags != 1 + np.arange(self._samples)[:, np.newaxis])).any():
            return Mismatch(f"{port.name} gives the result of another sample")
        for place, column in zip(places[places >= 0].tolist(), numbers.T.tolist(), strict=True):
            self._require_room(port, meant[place])
            for number in set(column):
                if not self._agree(streams.values[number], meant[place], port):
                    return self._blamed(streams.values[number], port, place)
        return None

    def _require_room(self, port: Port, value: Value) -> None:
        lo, hi = self.algebra.range(value)
        if lo < _least(port) or hi >= _least(port) + (1 << port.bits):
            raise Declined(f"the function's results are not shown to fit the bits of {port.name}")

    def _agree(self, computed: Value, meant: Value, port: Port) -> bool:
        """A lane has only the low bits of the number that was found for it."""
        _, scale, offset = self.algebra.sum([computed, meant], [1, -1])
        if not (scale | offset) % (1 << port.bits):
            return True
        return remainder(self.algebra, computed, port.bits, _least(port)) == meant

    def _blamed(self, computed: Value, port: Port, place: int) -> Mismatch:
        makers, index = self._streams.makers, [int(x) for x in np.unravel_index(place, port.tensor.shape)]
        term = next((term for term in self.algebra.cone(computed[0]) if term in makers), None)
        reason = f"{port.tensor.name!r} at {index} has another form than in the function"
        return Mismatch(f"{reason}, from {makers[term]} on" if term else reason, term)


def _least(port: Port) -> int:
    return -(1 << port.bits - 1) if port.min < 0 else 0
