"""The design's AXI4-Stream ports: whole bytes, `tlast`, zeros in the spare lanes, and on a bus `tkeep`."""

from dataclasses import replace

from siloom.dialects.flow import Stream
from siloom.dialects.rtl import Circuit, cat, const, mux
from siloom.lowering.control import Counter
from siloom.lowering.flow_to_hw.channels import Channel, receive, send
from siloom.transforms.flow.bus import PortFormat


def input_port(m: Circuit, name: str, stream: Stream, form: PortFormat) -> Channel:
    """A sample's length is fixed, so `tlast` and `tkeep` tell nothing new, and are not read."""
    bits, width = form.bits, form.width
    channel = receive(m, name, stream, width)
    if m.clocked:
        m.input(f"{name}_tlast", 1)
        if form.tkeep:
            m.input(f"{name}_tkeep", width // 8)
    lanes = channel.data[: bits * stream.lanes].split(stream.lanes)
    return replace(channel, data=cat(lane[: stream.bits] for lane in lanes))


def output_port(m: Circuit, name: str, channel: Channel, form: PortFormat) -> None:
    stream = channel.stream
    bits, width = form.bits, form.width
    last = Counter(m, stream.beats, channel.moves, f"{name}_beat").last
    data = cat(lane.resize(bits, stream.range.lo < 0) for lane in channel.lanes)
    filled = ((stream.size - 1) % stream.lanes + 1) * bits
    send(m, name, replace(channel, data=cat([data[:filled], mux(last, 0, data[filled:])]).resize(width)))
    if m.clocked:
        m.output(f"{name}_tlast", last)
        if form.tkeep:
            m.output(f"{name}_tkeep", mux(last, const((1 << filled // 8) - 1, width // 8), -1))
