"""`flow.release`: a memory that is written as beats come, and read by the clock."""

from collections.abc import Mapping, Sequence

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Use

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.interfaces import model_of
from siloom.dialects.rtl import Circuit, Signal, Wire, bits_for, mux, rom
from siloom.dialects.syntax import listed
from siloom.lowering.control import Counter
from siloom.lowering.flow_to_hw.channels import Channel
from siloom.lowering.flow_to_hw.interface import SharedPort
from siloom.lowering.kernels.base import Kernel
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.flow.schedule.network import Arrivals
from siloom.transforms.flow.schedule.record import timing_of
from siloom.transforms.flow.schedule.timeline import Timeline

_LONGEST_SHIFT = 12
"""A pulse that waits longer than this is cheaper to count than to shift."""


def _interval(op: flow.ReleaseOp) -> int:
    function = op.parent_op()
    assert isinstance(function, FuncOp)
    return timing_of(function).interval


def _waits(cycles: int, interval: int) -> list[int]:
    """A wait in parts. No part can hold two pulses, since those are at least an interval apart."""
    whole, rest = divmod(cycles, interval)
    return [interval] * whole + [rest] * bool(rest)


class Sequencer(SharedPort):
    """Follows each sample with a pulse, and hands that to each release in the cycle before its first beat is due."""

    def __init__(self, m: Circuit, ops: Sequence[flow.ReleaseOp]) -> None:
        self.pulses, now, pulse = dict[int, Signal](), 0, m.declared("s_axis_0_tvalid")
        for time in sorted({listed(op.times)[0] - 1 for op in ops}):
            for cycles in _waits(time - now, _interval(ops[0])):
                pulse = _later(m, pulse, cycles)
            self.pulses[now := time] = pulse

    def inputs(self, op: flow.ReleaseOp) -> Mapping[str, Signal]:
        return {"start": self.pulses[listed(op.times)[0] - 1]}


def _later(m: Circuit, pulse: Signal, cycles: int) -> Signal:
    if cycles <= _LONGEST_SHIFT:
        for _ in range(cycles):
            pulse = m.reg(pulse, init=0, name="pulse")
        return pulse
    waiting = Wire(1)
    elapsed = Counter(m, cycles, pulse | waiting, "elapsed")
    waiting.drive(m.reg(elapsed.step & ~elapsed.last, init=0, name="waiting"))
    return m.reg(elapsed.wraps, init=0, name="pulse")


@model_of(flow.ReleaseOp)
class Release(Kernel[flow.ReleaseOp]):
    passes_ready, stalls, shared_port = False, False, Sequencer

    def schedule(self, timeline: Timeline) -> Sequence[Arrivals]:
        actor = timeline.network.add_actor(stream_of(self.op.result).beats)
        timeline.take(Use(self.op, 0), actor, actor.steps).lag = self.op.latency.value.data
        return [Arrivals(actor, actor.steps)]

    def _style(self, device: Device) -> str:
        depth, width = self.op.depth.value.data, stream_of(self.op.input).width
        return cost.memory_style(depth, width, device, registered=self.op.latency.value.data == 2)

    def settling_time(self, device: Device) -> float:
        style = self._style(device)
        if self.op.latency.value.data == 2 and style != "block":
            return 0.0
        return cost.read_time(self.op.depth.value.data, stream_of(self.op.input).width, style, device)

    def area(self, device: Device) -> Resources:
        op, width, style = self.op, stream_of(self.op.input).width, self._style(device)
        depth, times = op.depth.value.data, listed(op.times)
        stored = Resources(ff=width * depth) + cost.mux(depth, width, device)
        stored = stored if depth == 1 or style == "logic" else cost.ram(depth, width, style, device)
        gaps = np.diff(times, prepend=times[0] - 1)
        moduli = [depth, depth, len(times), int(gaps.max())]
        timer = cost.logic_table(len(times), bits_for(int(np.ptp(gaps))), device) if np.ptp(gaps) else Resources()
        for cycles in _waits(times[0], _interval(op)):
            timer += Resources(ff=cycles) if cycles <= _LONGEST_SHIFT else cost.counter(cycles, device)
        return sum((cost.counter(modulus, device) for modulus in moduli), stored + timer)

    def facts(self) -> Mapping[str, int]:
        return {"depth": self.op.depth.value.data}

    def circuit(self, m: Circuit, sources: Sequence[Channel], device: Device) -> Sequence[Channel]:
        (source,), depth, registered = sources, self.op.depth.value.data, self.op.latency.value.data == 2
        source.ready.drive(1)
        due = _due(m, m.input("start", 1), listed(self.op.times))
        valid = m.reg(due, init=0, name="valid")
        head, tail = Counter(m, depth, source.valid, "head"), Counter(m, depth, due if registered else valid, "tail")
        word = m.ram(depth, source.valid, head.value, source.data, style=self._style(device), name="beats").read(
            tail.value
        )
        return [Channel(source.stream, m.reg(word, name="front") if registered else word, valid)]


def _due(m: Circuit, start: Signal, times: Sequence[int]) -> Signal:
    """High with `start`, and then after each of the gaps between the times."""
    if len(times) == 1:
        return start
    due, gaps = Wire(1), np.diff(times) - 1
    beat = Counter(m, len(times), due, "beat")
    more = m.reg(~beat.last, due, init=0, name="more")
    if gaps.any():
        left = Wire(bits_for(int(gaps.max())))
        gap = rom(beat.value, np.append(gaps, gaps[0]), left.width, name="gaps")
        left.drive(m.reg(mux(due, gap, left - 1), init=0, name="left"))
        more &= left.eq(0)
    due.drive(start | more)
    return due
