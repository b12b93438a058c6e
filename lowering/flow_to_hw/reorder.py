"""A reorder: a writer and a reader that chase each other round a circular buffer.

Whether either may move is a comparison of the words written with the reader's place. Each such comparison is kept as a
running difference, so its answer is a register's sign bit, and the handshake waits for no adder.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from siloom.dialects.flow import Loop, Nest, Reading, ReorderOp, Stream, stream_of
from siloom.dialects.qint import Range
from siloom.dialects.rtl import Circuit, Signal, Wire, all_of, cat, const, mux
from siloom.lowering.control import Counter, Level
from siloom.lowering.flow_to_hw.buffer import Layout, read_ports
from siloom.lowering.flow_to_hw.channels import Channel
from siloom.lowering.flow_to_hw.walk import Walk, first, reach
from siloom.support.device import Device
from siloom.support.errors import CompileError


def reorder(m: Circuit, op: ReorderOp, source: Channel, device: Device) -> Channel:
    reading, stream = op.reading, stream_of(op.result)
    if op.depth is None or op.depth.value.data < reading.live_words:
        cause = f"a reorder needs a buffer of at least {reading.live_words} words"
        raise CompileError(cause, node=op.node_name, remedy="Run flow-size-fifos first.")
    layout = Layout.choose(reading, op.depth.value.data, source.data.width, device)
    result = Channel(stream, data := Wire(stream.width), valid := Wire(1))
    free, step = ~valid | result.ready, Wire(1)
    walk = Walk(m, [loop.extent for loop in reading.loops], step)

    # The memory may be larger than `depth`, but the schedule is exact only if no more than that is used.
    written = _Written(m, reading.words, op.depth.value.data, source.moves, walk)
    available = _available(written, reading).named("available")
    source.ready.drive(_room(written, reading))
    step.drive(available & free)
    valid.drive(m.reg(available, free, init=0, name="valid"))

    words = [m.reg(word, free, name="word") for word in read_ports(m, layout, reading, source, walk)]
    data.drive(_beat(reading, source.stream, stream, words, _inside(m, reading.nest, walk, free)))
    return result


def rewire(op: ReorderOp, source: Channel) -> Channel:
    """A reorder from one beat to one beat, with no clock."""
    stream, lanes = stream_of(op.result), source.lanes
    signed, fill = source.stream.range.lo < 0, const(op.nest.fill, stream.bits)
    beat = (fill if place < 0 else lanes[place].resize(stream.bits, signed) for place in op.nest.places()[0].tolist())
    return Channel(stream, cat(beat), source.valid)


class _Written:
    """How many words of the reader's present sample are written.

    That is negative if the reader has left a sample whose tail it did not need, and exceeds `words` once the writer
    is in a later one.
    """

    def __init__(self, m: Circuit, words: int, capacity: int, write: Signal, walk: Walk) -> None:
        self.m, self.words, self.capacity, self.write, self.walk = m, words, capacity, write, walk
        self._place = Counter(m, words, write, "written")
        # One more than the samples by which the writer leads, which may be -1.
        self._laps = Level(m, 2 + capacity // words, self._place.wraps, walk.ends, "laps", start=1)

    def at_least(self, count: int) -> Signal:
        laps, place = divmod(count + self.words, self.words)
        reached = self._laps.at_least(laps)
        return self._laps.at_least(laps + 1) | reached & self._place.reached(place) if place else reached

    def passes(self, loops: Sequence[Loop], offset: int, name: str) -> Signal:
        """Whether the count is at least the place of `loops` plus `offset`."""
        lowest, highest = reach(loops)
        span = Range(min(-self.words - highest - offset, -1), max(self.words + self.capacity - lowest - offset, 0))
        lead = Wire(span.bits)
        back = self.walk.move(_negated(loops), -self.words, lead.width)
        # Whether the reader steps is known last, so both outcomes are worked out first. A write enters as a carry.
        stepped = (cat([self.write, lead]) + cat([self.write, back]))[1:]
        following = mux(self.walk.step, stepped, lead + self.write.resize(lead.width))
        lead.drive(self.m.reg(following, init=-first(loops) - offset, name=name))
        return ~lead[-1]


def _negated(loops: Sequence[Loop]) -> list[Loop]:
    return [replace(loop, stride=-loop.stride, table=loop.table and tuple(-x for x in loop.table)) for loop in loops]


def _available(written: _Written, reading: Reading) -> Signal:
    """Whether the words of the next step are there. It wants at least one of its sample, and at most all."""
    offset = reading.ports[-1] + 1
    fewest, most = (place + offset for place in reach(reading.loops))
    if fewest == most or fewest >= reading.words:
        return written.at_least(min(max(most, 1), reading.words))
    enough = written.passes(reading.loops, offset, "lead")
    if most > reading.words:
        enough |= written.at_least(reading.words)
    return enough & written.at_least(1) if fewest < 1 else enough


def _room(written: _Written, reading: Reading) -> Signal:
    """Whether the next word would overwrite only one that is freed. Those number from none of the sample to all."""
    loops = [loop if index < reading.advancing else Loop(loop.extent) for index, loop in enumerate(reading.loops)]
    fewest, most = (place + reading.oldest for place in reach(loops))
    if fewest == most or most <= 0:
        return ~written.at_least(written.capacity + min(max(most, 0), reading.words))
    full = written.passes(loops, reading.oldest + written.capacity, "excess")
    if fewest < 0:
        full &= written.at_least(written.capacity)
    return ~(full | written.at_least(written.capacity + reading.words) if most > reading.words else full)


def _inside(m: Circuit, nest: Nest, walk: Walk, enable: Signal) -> list[Signal]:
    """For each lane of the beat in the output register, whether all its guards held."""
    flags = [_guard(m, nest, index, walk, enable) for index in range(len(nest.limits))]
    return [all_of(guard[lane] for guard in flags) for lane in range(len(nest.origins))]


def _guard(m: Circuit, nest: Nest, index: int, walk: Walk, enable: Signal) -> list[Signal]:
    loops, limit = [Loop(loop.extent, loop.guard(index)) for loop in nest.loops], nest.limits[index]
    lowest, highest = reach(loops)
    place = Wire((highest - lowest).bit_length())
    place.drive(m.reg(place + walk.move(loops, 0, place.width), walk.step, init=-lowest, name=f"guard{index}"))

    @cache
    def holds(origin: int) -> Signal:
        under = place.lt(limit - origin - lowest) if origin + highest >= limit else const(1, 1)
        return m.reg(place.ge(-origin - lowest) & under, enable, name=f"inside{index}")

    return [holds(origin) for origin in nest.origins[:, 1 + index].tolist()]


def _beat(reading: Reading, source: Stream, stream: Stream, words: list[Signal], inside: list[Signal]) -> Signal:
    fill, fields = const(reading.nest.fill, stream.bits), [word.split(source.lanes) for word in words]
    return cat(
        fill if tap is None else mux(held, fields[tap[0]][tap[1]].resize(stream.bits, source.range.lo < 0), fill)
        for tap, held in zip(reading.taps, inside, strict=True)
    )
