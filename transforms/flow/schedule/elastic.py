"""Schedules for hardware with back-pressure, and the FIFOs that they need.

Every operation reads and writes in a fixed order, and a stall can only delay a step. So hardware with buffers deep
enough for some valid schedule cannot deadlock, and is never later than that schedule. Depths serve two schedules: one
that repeats at the interval, and one in which the first sample leaves as early as it could with endless buffers.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import device_of
from siloom.support.device import Device
from siloom.transforms import cost
from siloom.transforms.flow.budget import registers_memories
from siloom.transforms.flow.schedule.network import MOST_CHUNKS, Edge, raise_lags
from siloom.transforms.flow.schedule.paced import paced_depths
from siloom.transforms.flow.schedule.record import Schedule, Timing, activity, carry_out
from siloom.transforms.flow.schedule.solve import Solver, Stalls, buffer_bits, least_period
from siloom.transforms.flow.schedule.timeline import Iteration, Timeline

_LATENCY_SLACK = 1.02


def schedule(function: FuncOp, device: Device) -> Schedule:
    """Leaves the function as it is."""
    depths = dict[Edge, int]()
    timeline, interval, stalls = _solved(function.body.block, device, depths)
    timing = Timing(interval, Solver(timeline.network).end(stalls))
    return Schedule(timing, depths, activity(function, timeline, stalls))


def _solved(block: Block, device: Device, found: dict[Edge, int]) -> tuple[Timeline, int, Stalls]:
    """A block's least period, and its schedule: a scan's steady one, or a function's for its first sample.

    A stream that has to wait gets a FIFO. That delays it, so the schedule is found again until no more FIFOs are added.
    """
    timeline = Timeline(block, lambda scan: iteration(scan, device, found))
    network, in_scan = timeline.network, isinstance(block.parent_op(), flow.ScanOp)
    registered = registers_memories(list(block.ops)[-1])
    while True:
        period, depths = least_period(network), dict[Edge, int]()
        for solver in [Solver(network, period)] + [Solver(network)] * (not in_scan):
            stalls = solver.frugal(depths, punctual=in_scan)
            depths = {edge: max(solver.depth(edge, stalls), depths.get(edge, 0)) for edge in network.edges}
        lags = {edge: fifo_latency(edge, n, device, registered) for edge, n in depths.items() if n and edge.bare}
        if not raise_lags(lags):
            found |= {edge: depth for edge, depth in depths.items() if depth}
            return timeline, period, stalls if in_scan else Solver(network).earliest() or stalls


def fifo_latency(edge: Edge, depth: int, device: Device, registered: bool = False) -> int:
    """A block RAM takes a cycle, and so does a register behind any memory. Two beats need no memory."""
    return 1 + bool(cost.memory(depth, edge.width, device, writable=True).bram) + (registered and depth > 2)


def iteration(scan: flow.ScanOp, device: Device, found: dict[Edge, int]) -> Iteration:
    timeline, period, stalls = _solved(scan.body.block, device, found)
    fed_back = [edge for edge in timeline.network.edges if edge.feedback]
    arrivals = [timeline.arrivals[value] for value in (*scan.body.block.args, *scan.yielded)]
    beats = [np.arange(stream_of(value).beats) for value in (*scan.body.block.args, *scan.yielded)]
    times = [beats_of(each).at(stalls[beats_of.actor]) for beats_of, each in zip(arrivals, beats, strict=True)]
    start, count = min(int(each[0]) for each in times), len(scan.inputs)
    for index, (edge, state) in enumerate(zip(fed_back, scan.yielded, strict=False)):
        times[count + index] += edge.lag - (
            state.owner.latency.value.data if isinstance(state.owner, flow.FifoOp) else 0
        )
    return Iteration(period, [each - start for each in times[:count]], [each - start for each in times[count:]])


def _refined(function: FuncOp, found: Schedule, device: Device) -> Schedule:
    """Where the solver had to work in chunks, an evenly paced schedule may be as quick and need less."""
    interval, latency = found.timing
    if interval <= MOST_CHUNKS:
        return found
    depths = paced_depths(function.body.block, interval, _LATENCY_SLACK * latency, partial(fifo_latency, device=device))
    return (
        found if depths is None or buffer_bits(depths) >= buffer_bits(found.depths) else replace(found, depths=depths)
    )


@dataclass(frozen=True)
class SizeFifos(ModulePass):
    """Insert a FIFO on each stream that has to wait, give every buffer its depth, and record interval and latency."""

    name = "flow-size-fifos"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = only_function(op)
        device = device_of(op)
        carry_out(function, _refined(function, schedule(function, device), device))
