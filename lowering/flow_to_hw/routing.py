"""Circuits that steer beats, and hold none: fork, concat, and the switch on a scan's state."""

from collections.abc import Sequence
from itertools import accumulate

from siloom.dialects.flow import Stream
from siloom.dialects.rtl import Circuit, Wire, any_of, mux, select
from siloom.lowering.control import Counter, loop_nest
from siloom.lowering.flow_to_hw.channels import Channel, broadcast


def fork(m: Circuit, source: Channel, ways: int) -> list[Channel]:
    results, done = broadcast(m, source.valid, [(source.stream, source.data)] * ways)
    source.ready.drive(done)
    return results


def concat(m: Circuit, sources: Sequence[Channel], chunks: Sequence[int], stream: Stream) -> Channel:
    moves = Wire(1)
    position = Counter(m, sum(chunks), moves, "position")
    ends = any_of(position.value.eq(end - 1) for end in accumulate(chunks))
    turn = Counter(m, len(chunks), moves & ends, "turn").value
    data = select(turn, [source.widened(stream).data for source in sources])
    result = Channel(stream, data, select(turn, [source.valid for source in sources]))
    for index, source in enumerate(sources):
        source.ready.drive(turn.eq(index) & result.ready)
    moves.drive(result.moves)
    return result


def state_switch(m: Circuit, initial: Channel, fed_back: Channel, stream: Stream, steps: int) -> list[Channel]:
    """The state that a scan's body sees at each step, and the state that its last step leaves."""
    moves = Wire(1)
    phase, _ = loop_nest(m, [steps + 1, stream.beats], moves, "phase")
    data = mux(phase.first, initial.widened(stream).data, fed_back.widened(stream).data)
    current = Channel(stream, data, mux(phase.first, initial.valid, fed_back.valid & ~phase.last))
    final = Channel(fed_back.stream, fed_back.data, fed_back.valid & phase.last)
    initial.ready.drive(phase.first & current.ready)
    fed_back.ready.drive(mux(phase.last, final.ready, ~phase.first & current.ready))
    moves.drive(current.moves | final.moves)
    return [current, final]
