"""Sharing the device's memories among the buffers, once their depths are known."""

from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.interpreter import only_function
from siloom.dialects.options import device_of, options_of
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.cost.allocation import allocate, least_of, priced
from siloom.transforms.flow.area import Priced
from siloom.transforms.flow.budget import logic_time
from siloom.transforms.flow.schedule.elastic import SizeFifos
from siloom.transforms.flow.structure import stream_ops

_LEAST_BITS = 4096
_ROUTABLE = 0.75
"""The share of the LUTs beyond which a buffer is better off in a block."""


@dataclass(frozen=True)
class PlaceBuffers(ModulePass):
    """If a design outgrows its device, choose LUT RAM, block RAM or UltraRAM for all its long buffers together.

    Each gets a `style`. One in UltraRAM has a register more, so the design is then scheduled again. A design whose
    latency is bounded keeps its timing, and is left alone.
    """

    name = "flow-place-buffers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        options, device = options_of(op), device_of(op)
        if options.latency is not None or options.fixed_latency or options.combinational:
            return
        models = [Priced.of(each) for each in stream_ops(only_function(op).body.block)]
        # A loop's period must not grow.
        buffers = [x for x in models if x.buffer_bits() >= _LEAST_BITS and x.op.parent_op() is only_function(op)]
        if not buffers:
            return
        rest = sum((model.area(device) for model in models if model not in buffers), Resources())
        areas = [[model.area(device)] for model in buffers]
        room = replace(device.resources, lut=_ROUTABLE * device.resources.lut)
        if (before := sum((each[0] for each in areas), rest).share_of(room)) <= 1:
            return
        slow = device.uram is not None and device.uram.delay + 2 * device.delays.lut > logic_time(op)
        styles = [style for style in cost.buffer_styles(device) if not (slow and style == "ultra")]
        for model, each in zip(buffers, areas, strict=True):
            each += (model.area_in(style, device) for style in styles)
        if sum(map(least_of, areas), rest).share_of(room) >= before:
            return
        *taken, _ = allocate([[priced(area, device) for area in each] for each in (*areas, [rest])], room, device)
        slower = [model.move_to(styles[index - 1]) for model, index in zip(buffers, taken, strict=True) if index]
        if any(slower):
            SizeFifos().apply(ctx, op)
