"""The surroundings in which a design is proved: a reset, sources and sinks, as more of the same netlist."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from siloom.artifacts.directory import file_of
from siloom.artifacts.pins import is_fixed, pins
from siloom.artifacts.ports import Port
from siloom.targets.fabric.engines import FabricSegment
from siloom.tools.prove.circuit.errors import Declined
from siloom.tools.prove.circuit.netlist import Netlist, Node, Op, Stream
from siloom.tools.prove.circuit.reader import Design

FIRST_CYCLE = 2
"""The first in which a design is offered anything."""

_COUNT_BITS = 40
_NOISE_BITS, _MULTIPLIER, _INCREMENT = 31, 1103515245, 12345
_LONGEST_WATCH = 1000
"""The cycles for which a design is watched after its last result."""


class Traffic(NamedTuple):
    """So many samples follow the reset. The first `steady` of them meet no stall.

    Each sink then pauses for as long as the others would take, so that the design fills, and all ports stall at random.
    """

    samples: int
    steady: int


class _Source(NamedTuple):
    port: Port
    data: Node
    offer: Node
    beat: Node
    """Within its sample."""
    place: Node
    """Within its packet."""


def verilog_of(segment: FabricSegment, files: Mapping[str, bytes]) -> list[str]:
    return [file_of(files, name).decode(errors="replace") for name in segment.entry["sources"]]


class Bench:
    """`sources` and `sinks` are the streams of the ports, and `done` rises a while after every sample has come out.

    `lasts` has each output's `tlast`, and `errors` the design's status pins.
    """

    def __init__(self, segment: FabricSegment, files: Mapping[str, bytes], traffic: Traffic) -> None:
        entry, self.traffic, self._net, self._seeds = segment.entry, traffic, Netlist(), 0
        net, self._interval = self._net, entry["cycles_per_inference"]
        self._awake = _register(1)
        self._awake.args = net.constant(1), net.constant(1)
        clock = Node(Op.STREAM, 1, (), Stream("aclk", 1, 1, False))
        driven = {"aclk": clock, "aresetn": self._awake}
        sources = [self._source(port, driven) for port in segment.inputs]
        taken = [_register() for _ in segment.outputs]
        for port, count in zip(segment.outputs, taken, strict=True):
            driven[f"{port.name}_tready"] = self._ready(port, count)

        inputs = {x.name: driven.get(x.name) or net.constant(0, x.bits) for x in pins(entry) if x.is_input}
        images = {PurePosixPath(name).name: file_of(files, name) for name in entry["images"]}
        outputs = Design(net, verilog_of(segment, files), images, entry["top"], inputs, clock).pins
        if any(x.name not in outputs or outputs[x.name].width != x.bits for x in pins(entry) if not x.is_input):
            raise Declined("the top module's outputs are not those of the manifest")

        one, due = net.constant(1), self._due() if is_fixed(entry) or entry["combinational"] else None
        for source in sources:
            self._send(source, outputs.get(f"{source.port.name}_tready", one), due)
        self.sources, self.sinks, finished = [source.data for source in sources], [], one
        for port, count in zip(segment.outputs, taken, strict=True):
            valid = outputs.get(f"{port.name}_tvalid", sources[0].offer)
            moves = net.both(self._awake, valid, inputs.get(f"{port.name}_tready", one))
            count.args = moves, self._next(count)
            stream = Stream(port.name, port.lanes, port.bits, port.min < 0, moves)
            self.sinks.append(Node(Op.STREAM, port.width, (outputs[f"{port.name}_tdata"],), stream))
            finished = net.both(finished, net.invert(self._below(count, traffic.samples * port.beats)))
        self.done = self._after(finished, min(entry["latency_cycles"] + self._interval, _LONGEST_WATCH))
        self.lasts = {x.name: outputs[pin] for x in segment.outputs if (pin := f"{x.name}_tlast") in outputs}
        self.errors = {name: outputs[name] for name in entry.get("status", ())}

    def _source(self, port: Port, driven: dict[str, Node]) -> _Source:
        net, data = self._net, Node(Op.STREAM, port.width, (), Stream(port.name, port.lanes, port.bits, port.min < 0))
        source = _Source(port, data, _register(1), _register(), _register())
        driven[f"{port.name}_tdata"], driven[f"{port.name}_tvalid"] = data, source.offer
        driven[f"{port.name}_tlast"] = net.equals(source.place, port.packet - 1)
        driven[f"{port.name}_tuser"] = net.equals(source.beat, 0)
        driven[f"{port.name}_tkeep"] = net.constant(-1, port.width // 8)
        return source

    def _send(self, source: _Source, ready: Node, due: Node | None) -> None:
        net, (port, data, offer, beat, place), count = self._net, source, _register()
        moves = net.both(offer, ready)
        data.detail.offered, data.detail.moves, count.args = offer, moves, (moves, self._next(count))
        for counter, period in ((beat, port.beats), (place, port.packet)):
            zero = net.constant(0, _COUNT_BITS)
            counter.args = moves, net.mux(net.equals(counter, period - 1), zero, self._next(counter))
        more = self._below(net.mux(moves, self._next(count), count), self.traffic.samples * port.beats)
        willing = due or net.mux(self._is_steady(count, port.beats), net.constant(1), self._noise())
        offer.args = net.mux(offer, moves, self._awake), net.both(more, willing)

    def _ready(self, port: Port, count: Node) -> Node:
        net, steady = self._net, self._is_steady(count, port.beats)
        rested = self._after(net.invert(steady), (self.traffic.samples - self.traffic.steady) * self._interval)
        return net.mux(steady, net.constant(1), net.both(rested, self._noise()))

    def _due(self) -> Node:
        """When a design with no handshake is given a sample: as soon as it may be, and later on after longer gaps."""
        net, waited, given = self._net, _register(), _register()
        willing = net.mux(self._is_steady(given, 1), net.constant(1), self._noise())
        due = net.both(net.invert(self._below(waited, self._interval - 1)), willing)
        waited.args = self._awake, net.mux(due, net.constant(0, _COUNT_BITS), self._next(waited))
        given.args = net.both(self._awake, due), self._next(given)
        return due

    def _next(self, count: Node) -> Node:
        return self._net.binary(Op.ADD, count, self._net.constant(1, count.width))

    def _below(self, count: Node, limit: int) -> Node:
        return self._net.binary(Op.LESS, count, self._net.constant(limit, count.width))

    def _is_steady(self, count: Node, beats: int) -> Node:
        return self._below(count, self.traffic.steady * beats)

    def _after(self, signal: Node, cycles: int) -> Node:
        """High once the signal has been for so many cycles."""
        count = _register()
        count.args = signal, self._next(count)
        return self._net.invert(self._below(count, cycles))

    def _noise(self) -> Node:
        """High in about five cycles of eight."""
        net, self._seeds = self._net, self._seeds + 1
        state = Node(Op.REGISTER, _NOISE_BITS, (), self._seeds * _INCREMENT)
        product = net.binary(Op.MUL, state, net.constant(_MULTIPLIER, _NOISE_BITS))
        state.args = net.constant(1), net.binary(Op.ADD, product, net.constant(_INCREMENT, _NOISE_BITS))
        return self._below(net.slice(state, _NOISE_BITS - 3, 3), 5)


def _register(width: int = _COUNT_BITS) -> Node:
    return Node(Op.REGISTER, width, (), 0)
