"""The legality check of the flow level."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects import flow
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import options_of
from siloom.dialects.state import loop_ops
from siloom.support.errors import CompileError
from siloom.support.options import Options
from siloom.transforms.flow.schedule.record import Timing, timing_of
from siloom.transforms.flow.schedule.timeline import Timed
from siloom.transforms.flow.structure import blocks_of, check_connected


@dataclass(frozen=True)
class CheckFlow(ModulePass):
    """Fail unless every layer has become kernels, each stream has one consumer, and each buffer has its depth."""

    name = "flow-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for block in blocks_of(op):
            check_connected(list(block.ops))
            for each in list(block.ops)[:-1]:
                Timed.of(each).check_sized()


class MissedTiming(CompileError):
    """A finished design is slower than the options ask."""


def missed_timing(timing: Timing, options: Options, loop: str | None = None) -> MissedTiming | None:
    """`loop` names the design's longest recurrence."""
    if options.cycles is not None and timing.interval > options.cycles:
        cause = f"the latency of the recurrence's loop bounds the interval at {timing.interval:,} cycles"
        return MissedTiming(cause, node=loop, remedy=f"The best rate is --cycles {timing.interval}.")
    if options.latency is not None and timing.latency > options.latency:
        cause = f"the least latency that folding can reach is {timing.latency:,} cycles"
        return MissedTiming(cause, node=loop, remedy=f"Give --latency {timing.latency} or more.")
    return None


@dataclass(frozen=True)
class CheckTiming(ModulePass):
    """Fail unless the interval and latency that flow-size-fifos has recorded meet the options."""

    name = "flow-check-timing"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = only_function(op)
        scans = (each for each in function.body.ops if isinstance(each, flow.ScanOp))
        loop = max(scans, key=lambda scan: scan.steps.value.data, default=None)
        looping = loop_ops(function)
        kept = (each for each in function.body.ops if isinstance(each, flow.KernelOp) and each in looping)
        named = loop or max(kept, key=lambda kernel: kernel.steps, default=None)
        if error := missed_timing(timing_of(function), options_of(op), named.node_name if named else None):
            raise error
