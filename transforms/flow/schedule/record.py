"""A schedule that was found, and how it is written into a function and read back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.plain import plain_attribute
from siloom.dialects.syntax import integer, integers
from siloom.support.errors import CompileError
from siloom.transforms.flow.schedule.network import Edge
from siloom.transforms.flow.schedule.solve import Stalls
from siloom.transforms.flow.schedule.timeline import Timed, Timeline
from siloom.transforms.flow.structure import insert_fifo

ACTIVE = "active"
"""On each operation of a sized function: the cycles in which the first sample's first and last results can leave it."""


class Timing(NamedTuple):
    interval: int
    latency: int


def timing_of(function: FuncOp) -> Timing:
    """What flow-size-fifos has recorded."""
    if not function.attributes.keys() >= set(flow.TIMING):
        raise CompileError("the design has no schedule", remedy="Run flow-size-fifos first.")
    return Timing(*(plain_attribute(function, key, 0) for key in flow.TIMING))


@dataclass(frozen=True)
class Schedule:
    """`depths` has the buffer of each edge that needs one."""

    timing: Timing
    depths: dict[Edge, int]
    active: dict[Operation, list[int]]


def activity(function: FuncOp, timeline: Timeline, stalls: Stalls) -> dict[Operation, list[int]]:
    active: dict[Operation, list[int]] = {}
    for op in (op for op in function.body.ops if op.results and op.operands):
        beats_of, last = timeline.arrivals[op.results[-1]], stream_of(op.results[-1]).beats - 1
        cycles = beats_of(np.array([0, last])).at(stalls[beats_of.actor]).tolist()
        if isinstance(op, flow.ScanOp):
            cycles[0] = int(stalls[beats_of.actor][0])
            active |= dict.fromkeys(list(op.body.ops)[:-1], cycles)
        active[op] = cycles
    return active


def carry_out(function: FuncOp, found: Schedule) -> None:
    """Record a schedule, and give its edges their buffers."""
    function.attributes.update(zip(flow.TIMING, map(integer, found.timing), strict=True))
    for each, cycles in found.active.items():
        each.attributes[ACTIVE] = integers(cycles)
    for edge, depth in found.depths.items():
        consumer = edge.use.operation
        if edge.bare is None:
            Timed.of(consumer).resize(depth)
        elif isinstance(fifo := consumer.operands[edge.use.index].owner, flow.FifoOp):
            fifo.depth, fifo.latency = integer(depth), integer(edge.lag)
        else:
            insert_fifo(edge.use, depth, edge.lag)
