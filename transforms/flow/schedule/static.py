"""A schedule that the hardware follows to the cycle, with no back-pressure.

The schedule that repeats at the interval also holds when samples come further apart. Where streams meet, each beat is
made to arrive in the very cycle in which that schedule takes it. A reorder still reads as soon as it can, which may be
sooner after a pause. So each actor has an earliest and a latest time, and buffers are sized for the one and read at the
other.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Use
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import device_of
from siloom.dialects.state import inputs_of, outputs_of
from siloom.dialects.syntax import integer, integers
from siloom.support import limits
from siloom.support.arrays import Array
from siloom.support.device import Device
from siloom.support.errors import CompileError
from siloom.transforms.flow.schedule.elastic import fifo_latency, iteration
from siloom.transforms.flow.schedule.network import Actor, Edge, Network, raise_lags
from siloom.transforms.flow.schedule.record import Schedule, Timing, activity, carry_out
from siloom.transforms.flow.schedule.solve import Solver, Stalls, least_period
from siloom.transforms.flow.schedule.timeline import Timed, Timeline
from siloom.transforms.flow.structure import check_connected, insert_before


@dataclass(frozen=True)
class ScheduleStatically(ModulePass):
    """Give every beat a fixed cycle, with a `flow.delay` or a `flow.release` on each stream that has to wait.

    Each port must be one beat. All inputs come in cycle 0, and all results leave together. Only a scan's body keeps its
    handshake and its FIFOs, and a state waits in a FIFO too.
    """

    name = "flow-schedule-statically"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function, device = only_function(op), device_of(op)
        _prepare(function)
        depths = dict[Edge, int]()
        timeline = Timeline(function.body.block, lambda scan: iteration(scan, device, depths))
        _join_results(function, timeline)
        times = _Times(timeline.network, device)
        depths |= {edge: times.depth(edge) for edge in timeline.network.edges if edge.bare is None or edge.feedback}
        timing = Timing(times.period, int(times.latest[timeline.network.actors[-1]][0]))
        carry_out(function, Schedule(timing, depths, activity(function, timeline, times.latest)))
        for edge in timeline.network.edges:
            if edge.bare and edge.lag and not edge.feedback:
                _insert_wait(edge, times)


def _prepare(function: FuncOp) -> None:
    """Earlier buffers go. A release follows each result that may come early, so that what lies behind it does not."""
    returned = function.get_return_op()
    for op in list(function.body.ops):
        if isinstance(op, flow.FifoOp | flow.SkidOp | flow.DelayOp | flow.ReleaseOp):
            Rewriter.replace_op(op, [], [op.input])
    check_connected(list(function.body.ops))
    assert returned
    if any(stream_of(port).beats > 1 for port in (*inputs_of(function), *outputs_of(function))):
        raise CompileError("a port takes more than one beat", remedy="Run flow-adapt-ports with `fixed_latency`.")
    for op in list(function.body.ops)[:-1]:
        for result in op.results:
            beats = stream_of(result).beats
            limits.STATIC_BEATS.check(beats, "a stream", node=getattr(op, "node_name", None))
            for use in list(result.uses) if not Timed.of(op).punctual else ():
                insert_before(use, flow.ReleaseOp(result, range(1, beats + 1)))


def _join_results(function: FuncOp, timeline: Timeline) -> None:
    """They leave together, as if one actor took them all."""
    returned, actor = function.get_return_op(), timeline.network.add_actor(1)
    assert returned
    for index in range(len(outputs_of(function))):
        timeline.take(Use(returned, index), actor, actor.steps)


class _Times:
    """Solves a network. An edge that needs a buffer ends up with that buffer's latency as its `lag`."""

    def __init__(self, network: Network, device: Device) -> None:
        self.network = network
        while True:
            self.period = least_period(network)
            self.latest = Solver(network, self.period).earliest() or {}
            self.earliest = self._earliest()
            waiting = (edge for edge in network.edges if edge.bare and (edge.feedback or self.waits(edge).any()))
            lags = {edge: fifo_latency(edge, self.depth(edge), device) for edge in waiting}
            if not raise_lags(lags):
                break

    def _earliest(self) -> Stalls:
        """An actor with a buffer of its own moves as soon as it can. Any other is held to its time."""
        stalls: Stalls = {}
        for actor in self.network.actors:
            stalls[actor] = latest = self.latest[actor]
            if any(edge.bare is None for edge in actor.inward):
                stalls[actor] = Solver(self.network).eager(actor, stalls, np.zeros_like(latest))
            elif any(
                isinstance(op := e.use.operation, flow.FlowOp) and not Timed.of(op).punctual for e in actor.inward
            ):
                stalls[actor] = np.full_like(latest, latest[0] - actor.cycles - self._longest(actor))
        return stalls

    @staticmethod
    def _longest(actor: Actor) -> int:
        return max((int(edge.made.cycle.max()) - actor.cycles for edge in actor.outward), default=0)

    def needed(self, edge: Edge) -> Array:
        return edge.needed.at(self.latest[edge.consumer])

    def waits(self, edge: Edge) -> Array:
        """The longest that each beat may wait."""
        return np.asarray(self.needed(edge) - edge.made.at(self.earliest[edge.producer]))

    def is_punctual(self, edge: Edge) -> bool:
        return np.array_equal(self.earliest[edge.producer], self.latest[edge.producer])

    def depth(self, edge: Edge) -> int:
        stalls = {edge.producer: self.earliest[edge.producer], edge.consumer: self.latest[edge.consumer]}
        return max(Solver(self.network, self.period).occupancy(edge, edge.room, stalls), 1)


def _insert_wait(edge: Edge, times: _Times) -> None:
    consumer, waits, depth = edge.use.operation, times.waits(edge), times.depth(edge)
    source, needed = consumer.operands[edge.use.index], times.needed(edge).tolist()
    if isinstance(consumer, flow.ReleaseOp):
        consumer.times, consumer.depth, consumer.latency = integers(needed), integer(depth), integer(edge.lag)
    elif times.is_punctual(edge) and waits.min() == waits.max() <= depth + 1 and edge.lag == 1:
        insert_before(edge.use, flow.DelayOp(source, int(waits[0])))
    else:
        insert_before(edge.use, flow.ReleaseOp(source, needed, depth, edge.lag))
