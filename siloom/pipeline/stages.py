"""Finding how many pipeline stages --latency leaves for the kernels."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from siloom.dialects import flow
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import device_of, options_of
from siloom.dialects.plain import as_attribute
from siloom.dialects.syntax import integer
from siloom.pipeline.levels import buffering, parsed
from siloom.transforms.dp.pipeline import StageSharing
from siloom.transforms.flow.budget import PACE, STAGES, logic_time, stage_budget
from siloom.transforms.flow.legality import missed_timing
from siloom.transforms.flow.schedule.elastic import schedule
from siloom.transforms.flow.schedule.record import timing_of


@dataclass(frozen=True)
class SearchStages(ModulePass):
    """If the option `latency` is set, find the most stages that meet it, and record them as `siloom.stages`.

    If those are too few for the clock, `siloom.pace` has the nanoseconds of logic in each.
    """

    name = "dp-search-stages"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        options, device = options_of(op), device_of(op)
        if options.latency is None or stage_budget(op) is not None:
            return
        sharing, skeleton = StageSharing(op, list(flow.kernels_of(op))), _skeleton(op)

        def record(module: ModuleOp, stages: int) -> None:
            module.attributes[STAGES] = integer(stages)
            if stages and (pace := sharing.pace(stages)) > logic_time(op):
                module.attributes[PACE] = as_attribute(round(pace, 3))

        @cache
        def too_many(stages: int) -> bool:
            trial = skeleton.clone()
            record(trial, stages)
            for kernel, latency in zip(flow.kernels_of(trial), sharing.latencies(stages), strict=True):
                kernel.latency = integer(latency)
            for a_pass in parsed(buffering(options)):
                a_pass.apply(ctx, trial)
            return missed_timing(timing_of(only_function(trial)), options) is not None

        most = max(options.latency - schedule(only_function(op), device).timing.latency, 0)
        stages = max(bisect_left(range(most), True, key=too_many) - 1, 0) if too_many(most) else most
        record(op, stages)


def _skeleton(module: ModuleOp) -> ModuleOp:
    """A copy whose kernels keep only their rate. That is all that a schedule needs, and netlists are slow to copy."""
    bodies = {kernel: kernel.body.detach_block(0) for kernel in flow.kernels_of(module)}
    copy = module.clone()
    for (kernel, body), hollow in zip(bodies.items(), flow.kernels_of(copy), strict=True):
        kernel.body.add_block(body)
        rated = islice((op for op in body.ops if isinstance(op, flow.Rated)), 1)
        hollow.body.add_block(
            Block(type(op).create(properties=op.properties) for op in cast(Iterable[Operation], rated))
        )
    return copy
