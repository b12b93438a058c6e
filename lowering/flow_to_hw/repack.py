"""Changing a stream's lanes, through one register as wide as the wider side."""

from siloom.dialects.flow import RepackOp, Stream, stream_of
from siloom.dialects.rtl import Circuit, Signal, Wire, bits_for, cat, mux, select
from siloom.lowering.control import Counter
from siloom.lowering.flow_to_hw.channels import Channel
from siloom.support.device import Device
from siloom.transforms.flow.buffers import shifts


def repack(m: Circuit, op: RepackOp, source: Channel, device: Device) -> Channel:
    stream = stream_of(op.result)
    result = Channel(stream, data := Wire(stream.width), valid := Wire(1))
    part, last = _parts(m, op, result.moves if op.narrows else source.moves)
    if op.narrows:
        source.ready.drive((~valid | result.ready & last).named("free"))
        valid.drive(m.reg(source.valid, source.ready, init=0, name="full"))
        whole = source.data.resize(op.ratio * stream.width)
        if shifts(op.ratio, device):
            held = Wire(whole.width)
            rest = cat([held[stream.width :], whole[-stream.width :]])
            held.drive(m.reg(mux(~valid | last, whole, rest), ~valid | result.ready, name="held"))
            data.drive(held[: stream.width])
        else:
            data.drive(select(part, m.reg(whole, source.ready, name="held").split(op.ratio)))
    else:
        source.ready.drive((~valid | result.ready).named("free"))
        valid.drive(m.reg(source.valid & last, source.ready, init=0, name="full"))
        data.drive(_gathered(m, source, part, op.ratio, stream))
    return result


def _gathered(m: Circuit, source: Channel, part: Signal, ratio: int, stream: Stream) -> Signal:
    parts = [m.reg(source.data, source.moves & part.eq(index), name=f"part{index}") for index in range(ratio)]
    return cat(parts)[: stream.width]


def _parts(m: Circuit, op: RepackOp, step: Signal) -> tuple[Signal, Signal]:
    """Which part of its wide beat the present narrow beat is, and whether it is the last."""
    wide, narrow = op.row_beats
    if narrow == wide * op.ratio:
        counter = Counter(m, op.ratio, step, "part")
        return counter.value, counter.last
    part = Wire(bits_for(op.ratio - 1))
    last = part.eq(op.ratio - 1) | Counter(m, narrow, step, "in_row").last
    part.drive(m.reg(mux(last, 0, part + 1), step, init=0, name="part"))
    return part, last
