"""From streams to hardware: a module for each flow op, and a top module that joins them to the AXI4-Stream ports."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import hw
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import device_of, options_of
from siloom.dialects.rtl import Circuit, Netlist, Signal, Wire, all_of, any_of, const
from siloom.dialects.state import State, inputs_of, outputs_of, states_of
from siloom.lowering.emit import module_name
from siloom.lowering.flow_to_hw.axis import (
    FRAME_ERROR,
    fixed_input,
    fixed_output,
    input_port,
    output_port,
    sticky_output,
)
from siloom.lowering.flow_to_hw.channels import Channel, gated, receive, send
from siloom.lowering.flow_to_hw.instances import Instance, aliases, describe, instances_of, stream_paths, units
from siloom.lowering.flow_to_hw.interface import Buildable, SharedPort, needs_a_clock
from siloom.lowering.flow_to_hw.memory_port import idle_memory_port
from siloom.lowering.flow_to_hw.video import video_input, video_output
from siloom.support.device import Device
from siloom.support.errors import CompileError
from siloom.transforms.flow.bus import pictures, port_format
from siloom.transforms.flow.memory import fetches_of, memory_bits
from siloom.transforms.flow.schedule.record import timing_of
from siloom.transforms.flow.schedule.timeline import Timed

__all__ = ["ConvertFlowToHw", "stream_paths", "units"]


@dataclass(frozen=True)
class ConvertFlowToHw(ModulePass):
    """Replace a function of sized streams by `hw.module`s. The top one has the option `top`'s name, or the function's.

    The device decides which buffers are registers, LUT RAM or block RAM. If `combinational`, every stream must be one
    beat and no kernel may have latency; the modules then have no clock and no handshake.
    """

    name = "convert-flow-to-hw"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function, options = only_function(op), options_of(op)
        _check(function, options.combinational)
        _check_static(function, options.fixed_latency)
        _check_states(function)
        netlist = Netlist(module_name(options.top or function.sym_name.data))
        _Top(netlist.circuit(clocked=not options.combinational), device_of(op), options.fixed_latency).build(function)
        modules = [netlist.module.body.block.detach_op(module) for module in list(netlist.module.ops)]
        op.body.block.insert_ops_after(modules, function)
        op.body.block.erase_op(function)


def _check(function: FuncOp, combinational: bool) -> None:
    signature = function.function_type
    ports = [kind.data for kind in (*signature.inputs, *signature.outputs) if isinstance(kind, flow.StreamType)]
    plain = all(isinstance(op, flow.FlowOp | ReturnOp) for op in function.body.ops)
    if not plain or len(ports) < len(signature.inputs) + len(signature.outputs):
        raise CompileError("only streams can become hardware", remedy="Run convert-qint-to-flow first.")
    edges = map(stream_of, (*inputs_of(function), *outputs_of(function)))
    if any(not port.packing.dense and port.packing.row != port.size for port in edges):
        raise CompileError("a port may have spare lanes only in the last beat of a sample")
    if any(picture and port.lanes != picture.channels for port, picture in zip(ports, pictures(function), strict=True)):
        raise CompileError("a video port must have one pixel a beat", remedy="Run flow-adapt-ports first.")
    streams = (x for op in function.walk() for x in op.operands if isinstance(x.type, flow.StreamType))
    if not combinational and any(x.has_more_than_one_use() for x in streams):
        raise CompileError("a stream has more than one consumer", remedy="Run flow-insert-forks first.")
    if combinational and any(port.beats > 1 for port in ports):
        raise CompileError("a port takes more than one beat", remedy="Compile without --combinational.")
    for op in function.walk():
        if isinstance(op, flow.FlowOp) and op.has_trait(flow.Unfolded):
            remedy = "Run flow-generate-kernels first."
            raise CompileError(f"{op.name} has no circuit of its own", node=op.node_name, remedy=remedy)
    for unit in instances_of(function) if combinational else ():
        if any(stream_of(value).beats > 1 for value in (*unit.inputs, *unit.outputs)):
            raise needs_a_clock(unit.op)


def _check_static(function: FuncOp, fixed: bool) -> None:
    if fixed:
        timing_of(function)
        return
    for op in (unit.op for unit in instances_of(function)):
        if not Timed.of(op).stalls:
            raise CompileError(f"{op.name} cannot wait", node=op.node_name, remedy="Set the option fixed_latency.")


def _check_states(function: FuncOp) -> None:
    for state in states_of(function):
        if not isinstance(reader := state.argument.get_user_of_unique_use(), flow.StateOp):
            raise CompileError("a state is not read through a flow.state", remedy="Run flow-close-loops first.")
        Timed.of(reader).check_sized()


class _Top:
    """Every stream is first a channel of wires, so that units can be placed in any order, as a scan's loop needs."""

    def __init__(self, m: Circuit, device: Device, fixed: bool) -> None:
        self.m, self.device, self.fixed = m, device, fixed
        self.channels: dict[SSAValue, Channel] = {}
        self.aliases: dict[SSAValue, SSAValue] = {}
        self.states: list[State] = []

    def build(self, function: FuncOp) -> None:
        m, placed = self.m, instances_of(function)
        self.aliases, self.states = aliases(function), states_of(function)
        padding, framed = [], pictures(function)
        for index, argument in enumerate(inputs_of(function)):
            name, stream = f"s_axis_{index}", stream_of(argument)
            if self.fixed:
                self.channels[argument] = fixed_input(m, name, stream, port_format(function, stream))
                continue
            self.channels[argument], pads = (
                video_input(m, name, stream, picture.line)
                if (picture := framed[index])
                else input_port(m, name, stream, port_format(function, stream))
            )
            padding.append(pads)
        drivers = {y: (Wire(stream_of(y).width), Wire(1)) for unit in placed for y in unit.outputs}
        self.channels |= {y: Channel(stream_of(y), data, valid) for y, (data, valid) in drivers.items()}
        shared = self.shared_ports([unit.op for unit in placed]) if m.clocked else {}
        if (bits := memory_bits(function)) and not fetches_of(function):
            idle_memory_port(m, bits)
        if (ready := all_of(port.ready for port in dict.fromkeys(shared.values()))).constant is None:
            self.channels |= {x: gated(self.channels[x], ready) for x in inputs_of(function)}
        for unit in placed:
            others = shared[unit.op].inputs(unit.op) if unit.op in shared else {}
            pins = m.instance(self.module(unit), unit.name, {**self.connections(unit), **others})
            if unit.op in shared:
                shared[unit.op].connect(unit.op, pins)
            for index, x in enumerate(unit.inputs if m.clocked else ()):
                self.channel(x).ready.drive(pins.get(f"in{index}_tready", const(1, 1)))
            for index, y in enumerate(unit.outputs):
                drivers[y][0].drive(pins[f"out{index}_tdata"])
                drivers[y][1].drive(pins.get(f"out{index}_tvalid", const(1, 1)))
        results = outputs_of(function)
        for index, y in enumerate(results):
            name, form = f"m_axis_{index}", port_format(function, stream_of(y))
            if picture := framed[len(function.args) + index]:
                video_output(m, name, self.channel(y), picture.line)
            else:
                (fixed_output if self.fixed else output_port)(m, name, self.channel(y), form)
        if m.clocked and not self.fixed:
            sticky_output(m, FRAME_ERROR, any_of(padding))
        for channel in self.channels.values():
            if not channel.ready.driven:
                channel.ready.drive(1)
        ports = [*describe("s_axis_", inputs_of(function)), *describe("m_axis_", results)]
        m.finish("\n".join(["The top module, written by siloom. manifest.json says what the codes mean.", *ports]))

    def shared_ports(self, ops: Sequence[flow.FlowOp]) -> dict[flow.FlowOp, SharedPort]:
        users: dict[type[SharedPort], list[flow.FlowOp]] = {}
        for op in ops:
            if kind := Buildable.of(op).shared_port:
                users.setdefault(kind, []).append(op)
        return {op: port for kind, served in users.items() for port in [kind(self.m, served)] for op in served}

    def stalls(self, value: SSAValue) -> bool:
        """Under a static schedule only loops have a handshake, and a stream that waits to be asked."""
        owner = value.owner
        in_loop = isinstance((owner if isinstance(owner, Block) else owner.parent or owner).parent_op(), flow.ScanOp)
        in_loop |= any(value in (state.argument, state.following) for state in self.states)
        return not self.fixed or in_loop or (isinstance(owner, flow.FlowOp) and Timed.of(owner).always_valid)

    def channel(self, value: SSAValue) -> Channel:
        if value in self.aliases:
            return self.channel(self.aliases[value]).widened(stream_of(value))
        return self.channels[value]

    def connections(self, unit: Instance) -> dict[str, Signal]:
        pins: dict[str, Signal] = {f"out{index}_tready": self.channels[y].ready for index, y in enumerate(unit.outputs)}
        for index, channel in enumerate(map(self.channel, unit.inputs)):
            pins |= {f"in{index}_tdata": channel.data, f"in{index}_tvalid": channel.valid}
        return pins

    def module(self, unit: Instance) -> hw.HWModuleOp:
        m = self.m.netlist.circuit(unit.name, clocked=self.m.clocked)
        sources = [receive(m, f"in{index}", stream_of(x), stalls=self.stalls(x)) for index, x in enumerate(unit.inputs)]
        model = unit.model
        for index, result in enumerate(
            model.circuit(m, sources, self.device) if m.clocked else model.wiring(m, sources)
        ):
            send(m, f"out{index}", result, stalls=self.stalls(unit.outputs[index]))
        return m.finish(str(unit))
