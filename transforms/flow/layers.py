"""A design as its user thinks of it: layers, each with a folding, a pace and a cost, and the links between them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from math import inf
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, OpResult, SSAValue
from xdsl.passes import ModulePass

from siloom.dialects import flow
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import device_of, options_of
from siloom.dialects.plain import as_attribute, plain_attribute
from siloom.dialects.state import inputs_of, outputs_of, states_of
from siloom.dialects.syntax import listed
from siloom.support.device import Device
from siloom.support.errors import CompileError
from siloom.support.resources import Resources
from siloom.transforms.flow.area import Priced
from siloom.transforms.flow.folding.rates import turns_of
from siloom.transforms.flow.folding.unit import units_of
from siloom.transforms.flow.generate import Folded
from siloom.transforms.flow.schedule.record import ACTIVE
from siloom.transforms.flow.structure import layers_of, stream_ops


@dataclass(frozen=True)
class Layer:
    """`cycles` and `multiplications` are for one sample. The first sample's results leave from `start` to `end`."""

    node: str
    op: str
    folding: str
    cycles: int
    multipliers: int
    multiplications: int
    estimate: Resources
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Link:
    """Each end is a layer's number or a port's name. `fifo` is the beats that can wait on the way."""

    source: int | str
    target: int | str
    lanes: int
    bits: int
    fifo: int = 0


OUTLINE = "flow.outline"


class Outline(NamedTuple):
    layers: list[Layer]
    links: list[Link]

    @staticmethod
    def of(function: FuncOp) -> "Outline":
        """As flow-outline has recorded it. A function that was not folded here has no layers."""
        found = plain_attribute(function, OUTLINE, {"layers": list[Any](), "links": list[Any]()})
        try:
            layers = [Layer(**each | {"estimate": Resources(**each["estimate"])}) for each in found["layers"]]
            outline = Outline(layers, [Link(**each) for each in found["links"]])
        except (KeyError, TypeError):
            outline = None
        if outline is None or not outline._fits(function):
            raise CompileError(f"the attribute {OUTLINE} is damaged", remedy="Remove it.")
        return outline

    def _fits(self, function: FuncOp) -> bool:
        """Whether each field is of its kind, and the links lead between things that exist."""
        words = [word for x in self.layers for word in (x.node, x.op, x.folding)]
        counts = [n for x in self.layers for n in (x.cycles, x.multipliers, x.multiplications, x.start, x.end)]
        counts += [n for x in self.links for n in (x.lanes, x.bits, x.fifo)]
        amounts = [n for x in self.layers for n in vars(x.estimate).values()]
        sources = [*range(len(self.layers)), *(f"s_axis_{n}" for n in range(len(inputs_of(function))))]
        targets = [*range(len(self.layers)), *(f"m_axis_{n}" for n in range(len(outputs_of(function))))]
        return (
            all(isinstance(word, str) for word in words)
            and all(type(n) is int and n >= 0 for n in counts)
            and all(type(n) in (int, float) and 0 <= n < inf for n in amounts)
            and all(link.source in sources and link.target in targets for link in self.links)
        )


@dataclass(frozen=True)
class RecordOutline(ModulePass):
    """Record the layers that flow-fold has planned, and the links between them, before fusion hides their borders."""

    name = "flow-outline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = only_function(op)
        layers, links = _planned(function, device_of(op), options_of(op).use_dsp)
        rounded = (replace(x, estimate=Resources(*(round(float(n), 1) for n in astuple(x.estimate)))) for x in layers)
        found = {"layers": list(map(asdict, rounded)), "links": list(map(asdict, links))}
        function.attributes[OUTLINE] = as_attribute(found)


def _planned(function: FuncOp, device: Device, use_dsp: bool) -> Outline:
    """Of a function that has just been through flow-fold, with the estimates by which that chose."""
    layers, links, lanes = list[Layer](), list[Link](), dict[SSAValue, int]()
    for folded in map(Folded.of, units_of(function.body.block)):
        unit, plan = folded.unit, folded.plan
        turns, (number,), lanes[unit.op.results[0]] = turns_of(unit), layers_of(unit.op), plan.packing.lanes
        if number == len(layers):
            products = plan.multipliers, unit.multiplications * turns
            layers.append(Layer(unit.op.node_name or "", unit.kind, unit.describe(plan), 0, *products, Resources()))
            for operand, converter in zip(unit.operands, folded.converters, strict=True):
                links += (
                    Link(x, number, converter.stream.lanes, converter.stream.bits) for x in _origins(operand.source)
                )
        layer = layers[number]
        area = layer.estimate + unit.area(plan, device, use_dsp)
        layers[number] = replace(layer, cycles=max(layer.cycles, plan.steps * turns), estimate=area)
    for index, y in enumerate(outputs_of(function)):
        links += (Link(x, f"m_axis_{index}", lanes.get(y, 1), flow.stream_of(y).bits) for x in _origins(y))
    return Outline(layers, list(dict.fromkeys(links)))


def _origins(value: SSAValue, seen: Sequence[SSAValue] = ()) -> Iterator[int | str]:
    """The layers and ports that a stream comes from, through the borders of scans and the loops of states."""
    scan = value.block.parent_op() if isinstance(value, BlockArgument) else value.owner
    assert isinstance(value, BlockArgument | OpResult)
    if fed := [state.following for state in states_of(scan) if state.argument is value]:
        yield from _origins(fed[0], (*seen, value)) if value not in seen else ()
    elif not isinstance(scan, flow.ScanOp):
        yield from [f"s_axis_{value.index}"] if isinstance(value, BlockArgument) else layers_of(value.owner)
    elif value not in seen:
        if isinstance(value, BlockArgument):
            yield from _origins(scan.inputs[value.index], (*seen, value))
        if isinstance(value, OpResult) or value.index < scan.states.value.data:
            yield from _origins(scan.yielded[value.index], (*seen, value))


def completed(function: FuncOp, device: Device) -> tuple[Outline, Resources]:
    """The outline of the finished function, and its total. Layers share a fused kernel as they were planned to."""
    planned = Outline.of(function)
    layers, total = planned.layers, Resources()
    areas, times = [Resources()] * len(layers), [list[int]() for _ in layers]
    waiting: dict[tuple[int | str, int | str], int] = {}
    for op in stream_ops(function.body.block):
        area, numbers = Priced.of(op).area(device), [n for n in layers_of(op) or [0] if 0 <= n < len(layers)]
        total += area
        weights = [[1e-6 + amount for amount in astuple(layers[number].estimate)] for number in numbers]
        sums = [sum(column) for column in zip(*weights, strict=True)]
        for number, weight in zip(numbers, weights, strict=True):
            areas[number] += Resources(*(x * w / s for x, w, s in zip(astuple(area), weight, sums, strict=True)))
            active = op.attributes.get(ACTIVE)
            if (
                not op.has_trait(flow.Carries)
                and not isinstance(op, flow.ScanOp | flow.StateOp | flow.TickOp)
                and isinstance(active, DenseArrayBase)
            ):
                times[number] += listed(active)
        if isinstance(op, flow.FifoOp):
            waiting |= _waits(op, planned.links)
    layers = [
        replace(layer, estimate=area, start=min(cycles, default=0), end=max(cycles, default=0))
        for layer, area, cycles in zip(layers, areas, times, strict=True)
    ]
    links = [replace(link, fifo=waiting.get((link.source, link.target), 0)) for link in planned.links]
    return Outline(layers, links), total


def _waits(fifo: flow.FifoOp, links: Sequence[Link]) -> dict[tuple[int | str, int | str], int]:
    """A FIFO's depth, on the links that lead from its producer's layers to its consumer's."""
    value: SSAValue = fifo.input
    while isinstance(value.owner, flow.FlowOp) and value.owner.has_trait(flow.Carries):
        value = value.owner.operands[0]
    sources, targets = set(_origins(value)), {n for use in fifo.result.uses for n in layers_of(use.operation)}
    ends = ((link.source, link.target) for link in links)
    return {(a, b): fifo.depth.value.data for a, b in ends if a in sources and b in targets}
