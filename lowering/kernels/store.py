"""`flow.store`: a memory that can be rewritten."""

from collections.abc import Sequence

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.flow.store import REGISTER_BITS, packed_registers
from siloom.dialects.interfaces import model_of
from siloom.dialects.rtl import Circuit, Wire, bits_for, cat, const, mux
from siloom.lowering.control import loop_nest
from siloom.lowering.flow_to_hw.channels import Channel
from siloom.lowering.kernels.base import Kernel
from siloom.lowering.kernels.control_port import ControlPort
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost


@model_of(flow.StoreOp)
class Store(Kernel[flow.StoreOp]):
    always_valid, passes_ready, shared_port = True, False, ControlPort

    def settling_time(self, device: Device) -> float:
        return cost.read_time(self.op.depth, min(stream_of(self.op.result).width, REGISTER_BITS), "block", device)

    def area(self, device: Device) -> Resources:
        op = self.op
        total = cost.counter(op.depth, device) * 2 + cost.counter(op.hold.value.data, device)
        for start in range(0, width := stream_of(op.result).width, REGISTER_BITS):
            part = cost.memory(max(op.depth, 2), bits := min(width - start, REGISTER_BITS), device, writable=True)
            total += part + Resources(lut=2 * device.luts.gate, ff=0 if part.bram else bits)
        return total

    def circuit(self, m: Circuit, sources: Sequence[Channel], device: Device) -> Sequence[Channel]:
        """The word is fetched anew in every cycle, so a write shows at once. The reset fetches the first."""
        op = self.op
        stream, low = stream_of(op.result), bits_for(op.stride - 1)
        write, register = m.input("write", 1), m.input("write_register", max(bits_for(op.span - 1), 1))
        data = m.input("write_data", REGISTER_BITS)
        result = Channel(stream, word := Wire(stream.width), const(1, 1))
        place, _ = loop_nest(m, [op.depth, op.hold.value.data], result.moves, "read")
        address = mux(m.reset, 0, mux(place.step, place.following, place.value))
        contents = packed_registers(op.parameter.at(op.places.array), stream.bits)
        parts = []
        for index in range(op.registers):
            width = min(stream.width - index * REGISTER_BITS, REGISTER_BITS)
            chosen, row = write & register[:low].eq(index), register[low : bits_for(op.span - 1)]
            style = "block" if cost.memory_style(op.depth, width, device) == "block" else None
            ram = m.ram(
                op.depth, chosen, row, data[:width], style=style, name=f"part{index}", contents=contents[:, index]
            )
            parts.append(m.reg(ram.read(address), name=f"word{index}"))
        word.drive(cat(parts))
        return [result]
