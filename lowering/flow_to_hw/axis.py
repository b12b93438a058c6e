"""The design's AXI4-Stream ports: whole bytes, `tlast`, zeros in the spare lanes, and on a bus `tkeep`.

The reset reaches the registers one cycle late, so the ports are held shut by it directly.
"""

from dataclasses import replace

from siloom.dialects.flow import Stream
from siloom.dialects.rtl import Circuit, cat, const, mux
from siloom.lowering.control import Counter
from siloom.lowering.flow_to_hw.channels import Channel, receive, send
from siloom.transforms.flow.bus import PortFormat


def input_port(m: Circuit, name: str, stream: Stream, form: PortFormat) -> Channel:
    """A sample's length is fixed, so `tlast` and `tkeep` tell nothing new, and are not read."""
    port = receive(m, name, stream, form.width)
    lanes = port.data[: form.bits * stream.lanes].split(stream.lanes)
    channel = Channel(stream, cat(lane[: stream.bits] for lane in lanes), port.valid)
    if m.clocked:
        port.ready.drive(channel.ready & ~m.reset)
        m.input(f"{name}_tlast", 1)
        if form.tkeep:
            m.input(f"{name}_tkeep", form.width // 8)
    return channel


def output_port(m: Circuit, name: str, channel: Channel, form: PortFormat) -> None:
    stream = channel.stream
    bits, width = form.bits, form.width
    last = Counter(m, stream.beats, channel.moves, f"{name}_beat").last
    data = cat(lane.resize(bits, stream.range.lo < 0) for lane in channel.lanes)
    filled = ((stream.size - 1) % stream.lanes + 1) * bits
    padded = cat([data[:filled], mux(last, 0, data[filled:])]).resize(width)
    send(m, name, replace(channel, data=padded, valid=channel.valid & ~m.reset if m.clocked else channel.valid))
    if m.clocked:
        m.output(f"{name}_tlast", last)
        if form.tkeep:
            m.output(f"{name}_tkeep", mux(last, const((1 << filled // 8) - 1, width // 8), -1))
