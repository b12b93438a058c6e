"""Units that take one step for each beat of their result: maps, concats, and reorders that stand alone."""

from collections.abc import Iterable, Sequence
from math import gcd, lcm

import numpy as np
from xdsl.ir import Operation, SSAValue

from siloom.dialects import flow, qint
from siloom.dialects.syntax import integers, listed
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.flow.bodies import divisors, kernel, rom
from siloom.transforms.flow.converters import Operand
from siloom.transforms.flow.tiling import innermost
from siloom.transforms.flow.units.base import Folding, Plan, Unit


def _plan(unit: Unit, folding: Folding, packings: Sequence[flow.Packing]) -> Plan | None:
    """The plan that reads each operand in its own order, with the given packing."""
    sizes = [unit.result.size, *(operand.nest.steps for operand in unit.operands)]
    result = flow.Packing.of(*folding[:2])
    if any(size % packing.row for size, packing in zip(sizes, [result, *packings], strict=True)):
        return None
    tiles = [innermost(operand.nest.loops, packing) for operand, packing in zip(unit.operands, packings, strict=True)]
    if None in tiles:
        return None
    return Plan(folding, result.beats(unit.result.size), [each or [] for each in tiles])


class ReorderUnit(Unit):
    kind = "reorder"

    def __init__(self, op: flow.ReorderOp) -> None:
        super().__init__(op, [Operand(op.input, op.nest, op)])

    def plan(self, folding: Folding) -> Plan | None:
        return _plan(self, folding, [flow.Packing.of(*folding)])

    def area(self, plan: Plan, device: Device, use_dsp: bool) -> Resources:
        return Resources()

    def operand_stream(self, plan: Plan, index: int, steps: int, lanes: int) -> flow.Stream:
        return self.result.packed(plan.packing)

    def build(self, plan: Plan, inputs: Sequence[SSAValue]) -> Operation | None:
        return None


class MapUnit(Unit):
    kind = "map"

    def __init__(self, op: flow.MapOp) -> None:
        super().__init__(op, [Operand.through(value) for value in op.inputs])
        self.body = op.body.block

    def plan(self, folding: Folding) -> Plan | None:
        return _plan(self, folding, [flow.Packing.of(*folding)] * len(self.operands))

    def area(self, plan: Plan, device: Device, use_dsp: bool) -> Resources:
        lanes, ops = plan.packing.lanes, (op for op in self.body.ops if isinstance(op, qint.PointwiseOp))
        return sum((cost.pointwise(op, lanes, device, use_dsp) for op in ops), Resources(ff=lanes * self.result.bits))

    def build(self, plan: Plan, inputs: Sequence[SSAValue]) -> Operation:
        def body(builder: qint.Builder, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
            values: dict[SSAValue, SSAValue] = dict(zip(self.body.args, arguments, strict=True))
            *ops, terminator = self.body.ops
            for op in ops:
                values[op.results[0]] = _widened(builder, op, [values[x] for x in op.operands], plan.packing)
            return [builder.broadcast(values[terminator.operands[0]], [plan.packing.lanes])]

        return kernel(inputs, [self.result.packed(plan.packing)], self.op.node_name, body)


def _widened(builder: qint.Builder, op: Operation, operands: Sequence[SSAValue], packing: flow.Packing) -> SSAValue:
    """An operation of a map's body, for all the lanes at once."""
    if isinstance(op, qint.ConstantOp):
        return builder.constant(op.value.array)
    if isinstance(op, flow.RomOp):
        if op.hold.value.data % packing.row == 0:
            return rom(builder, op.contents.array, packing.beats(op.hold.value.data), op.parameter)
        entries = op.entries(lcm(op.period, packing.row)).swapaxes(0, 1)
        return rom(builder, packing.pack(entries)[0], parameter=op.parameter)
    assert isinstance(op, qint.QintOp)
    lanes = np.max([qint.shape_of(operand)[0] for operand in operands])
    kind = qint.tensor_type([lanes], *qint.range_of(op.result))
    wide = type(op).create(operands=operands, result_types=[kind], attributes=op.attributes)
    builder.point.block.add_op(wide)
    return wide.result


class ConcatUnit(Unit):
    """Narrow beats take turns. A beat that spans all the inputs' chunks is only wiring."""

    kind = "concat"

    def __init__(self, op: flow.ConcatOp) -> None:
        super().__init__(op, [Operand.through(value) for value in op.inputs])
        self.chunks = listed(op.chunks)

    def foldings(self, budget: int, preferred: Iterable[flow.Packing]) -> Iterable[Folding]:
        wired = [sum(self.chunks) * rounds for rounds in divisors(self.result.size // sum(self.chunks))]
        return [(lanes, lanes) for lanes in (*divisors(gcd(*self.chunks)), *wired)]

    def fastest(self) -> Iterable[Folding]:
        return self.foldings(1, ())

    def plan(self, folding: Folding) -> Plan | None:
        lanes, rounds = folding[0], folding[0] // sum(self.chunks)
        return _plan(self, folding, [flow.Packing.of(chunk * rounds or lanes) for chunk in self.chunks])

    def area(self, plan: Plan, device: Device, use_dsp: bool) -> Resources:
        if plan.packing.lanes >= sum(self.chunks):
            return Resources()
        return cost.mux(len(self.chunks), plan.packing.lanes * self.result.bits, device) + Resources(lut=10, ff=8)

    def build(self, plan: Plan, inputs: Sequence[SSAValue]) -> Operation:
        result, rounds = self.result.packed(plan.packing), plan.packing.lanes // sum(self.chunks)
        if rounds:
            return kernel(
                inputs,
                [result],
                self.op.node_name,
                lambda b, xs: [b.concat([b.reshape(x, (rounds, -1)) for x in xs], 1)],
            )
        chunks = integers(chunk // result.lanes for chunk in self.chunks)
        return flow.ConcatOp.create(
            operands=inputs, result_types=[flow.StreamType(result)], attributes={"chunks": chunks}
        )
