"""What each qint operation becomes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from math import gcd, prod

import numpy as np
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from siloom.dialects import flow, qint
from siloom.dialects.flow.nest import merged
from siloom.dialects.qint.arrays import holding, span
from siloom.dialects.syntax import PlainOp, integer, integers, listed
from siloom.lowering.qint_to_flow.access import Access, Order, paces, slowest_first
from siloom.lowering.qint_to_flow.splitting import Part, parts_of
from siloom.lowering.qint_to_flow.streams import Constants, Fixed, Streams
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.transforms.flow.bodies import narrowed


class Translation:
    """Turns the operations of one qint block into those of `target`."""

    def __init__(self, target: Block, arguments: Iterable[tuple[SSAValue, Access]], in_scan: bool = False) -> None:
        self.streams, self.tensors, self.in_scan = Streams(target), dict(arguments), in_scan
        self.pacer: SSAValue = target.args[-1]

    def access(self, value: SSAValue) -> Access:
        if value not in self.tensors:
            fixed = Fixed.of(value)
            assert fixed
            self.tensors[value] = self.streams.constant(fixed, self.pacer)
        return self.tensors[value]

    def translate(self, source: Block) -> Sequence[SSAValue]:
        """Returns the values that the block gives."""
        *body, terminator = source.ops
        for op in body:
            self.streams.node = op.node_name if isinstance(op, PlainOp) else None
            if isinstance(op, qint.ScanOp):
                self.tensors.update(zip(op.results, self._scan(op), strict=True))
            elif not isinstance(op, qint.ConstantOp | qint.ParameterOp):
                self.tensors[op.results[0]] = access = self._tensor(op)
                order = access.natural_order()
                if isinstance(op, qint.QintOp) and op.codes and access.is_free(order):
                    flow.add_labels(access.source, [flow.Label(op.codes.data, *order)])
        return terminator.operands

    def _tensor(self, op: Operation) -> Access:
        match op:
            case qint.ReshapeOp():
                return self.streams.reshaped(self.access(op.input), qint.shape_of(op.result))
            case qint.TransposeOp():
                return self.access(op.input).transposed(listed(op.permutation))
            case qint.ViewOp() | qint.GatherOp():
                return self._selection(op)
            case qint.ConcatOp():
                return self._concat(op)
            case qint.PointwiseOp():
                return self._map(op)
            case qint.DotOp():
                return self._dot(op)
            case qint.ReduceOp():
                return self._reduce(op)
        raise CompileError(f"{op.name} is not a qint operation", remedy="Run convert-onnx-to-qint first.")

    def _selection(self, op: qint.ViewOp | qint.GatherOp) -> Access:
        def selected(x: Access) -> Access | None:
            return x.viewed(op) if isinstance(op, qint.ViewOp) else x.gathered(op.axis.value.data, op.indices.array)

        x = self.access(op.input)
        result = selected(x) or selected(self.streams.settled(x, x.axis_order()))
        assert result
        return result

    def _map(self, op: qint.PointwiseOp) -> Access:
        thresholds = op.thresholds if isinstance(op, qint.StepOp) else None
        if thresholds and not Fixed.of(thresholds):
            raise CompileError("thresholds must be constant", node=op.node_name)
        streamed = list(dict.fromkeys(x for x in op.operands if not Fixed.of(x))) or [op.operands[0]]

        def body(builder: qint.Builder, arguments: Sequence[SSAValue], constant: Constants) -> SSAValue:
            operands = []
            for operand in op.operands:
                if (fixed := Fixed.of(operand)) is None:
                    operands.append(narrowed(builder, arguments[streamed.index(operand)], qint.range_of(operand)))
                else:
                    operands.append(constant(fixed, operand is thresholds))
            attributes = {key: value for key, value in op.attributes.items() if key != "codes"}
            kind = qint.tensor_type([1], *qint.range_of(op.result))
            copy = type(op).create(operands=operands, result_types=[kind], attributes=attributes)
            builder.point.block.add_op(copy)
            return copy.result

        return self.streams.map([self.access(x) for x in streamed], qint.shape_of(op.result), body)

    def _dot(self, op: qint.DotOp) -> Access:
        limits = qint.range_of(op.result)
        if not (parts := parts_of(op)):
            return self._product(op, self.access(op.input), Fixed.of(op.weights), limits)
        sums = [self._product(op, self._row(part), part.weights, part.limits) for part in parts]
        return self.streams.map(
            sums, sums[0].shape, lambda builder, xs, _: narrowed(builder, reduce(builder.add, xs), limits)
        )

    def _row(self, part: Part) -> Access:
        x = self.access(part.value)
        row = self.streams.reshaped(x, (1, prod(x.shape)))
        if np.array_equal(part.elements, np.arange(row.shape[1])):
            return row
        picked = row.gathered(1, part.elements) or self.streams.settled(row, row.axis_order()).gathered(
            1, part.elements
        )
        assert picked
        return picked

    def _product(self, op: qint.DotOp, x: Access, fixed: Fixed | None, limits: qint.Range) -> Access:
        """Rows keep the order in which they come. So do the terms of a sum, since constant weights can follow them."""
        groups, _, width = qint.shape_of(op.weights)
        rows = replace(x, axes=x.axes[:-2])
        order, terms = rows.natural_order(), x.axes[-1]
        attributes: dict[str, Attribute] = {}
        if fixed:
            terms, weights, moved = _follow(terms, fixed)
            x = replace(x, origin=(x.origin[0] + moved, *x.origin[1:]))
            attributes["weights"] = qint.IntsAttr.of(weights)
            attributes |= {"parameter": fixed.parameter} if fixed.parameter else {}
        operands = [self.streams.read(x, [*(rows.loops[axis] for axis in order.axes), *x.axes[-2], *terms])]
        if not fixed:
            second = self.access(op.weights)
            operands.append(self.streams.read(second, second.loops))
        attributes["sizes"] = integers([prod(order.shape), groups, prod(loop.extent for loop in terms), width])
        order = Order((*order.shape, groups, width), (*order.axes, len(order.axes), len(order.axes) + 1))
        kind = flow.stream_type(order.travelling, limits)
        result = self.streams.add(flow.DotOp.create(operands=operands, result_types=[kind], attributes=attributes))
        return Access.of(result, order, qint.shape_of(op.result))

    def _reduce(self, op: qint.ReduceOp) -> Access:
        x, axes = self.access(op.input), listed(op.axes)
        is_reduced = [axis in axes for axis, loops in enumerate(x.axes) for _ in loops]
        natural = x.natural_order().axes
        end = max((place for place, index in enumerate(natural) if is_reduced[index]), default=-1) + 1
        outer = [index for index in natural[:end] if not is_reduced[index]]
        parts = outer, [index for index in natural if is_reduced[index]], natural[end:]
        source = self.streams.read(x, [x.loops[index] for index in chain(*parts)])
        sizes = integers(prod(x.loops[index].extent for index in part) for part in parts)
        shape = tuple(1 if reduced else loop.extent for loop, reduced in zip(x.loops, is_reduced, strict=True))
        order = Order(shape, tuple(chain(*parts)))
        kind = flow.stream_type(order.travelling, qint.range_of(op.result))
        layer = flow.ReduceOp.create(
            operands=[source], result_types=[kind], attributes={"kind": op.kind, "sizes": sizes}
        )
        return Access.of(self.streams.add(layer), order, qint.shape_of(op.result))

    def _concat(self, op: qint.ConcatOp) -> Access:
        """Constant parts are not streams: the rest is spread to leave room for them, and a map puts them in."""
        axis, shape = op.axis.value.data, qint.shape_of(op.result)
        constants = [qint.constant_value(value) for value in op.inputs]
        if all(values is not None for values in constants):
            constants[0] = None
        joined = self._interleaved(
            [self.access(x) for x, c in zip(op.inputs, constants, strict=True) if c is None], axis
        )
        if all(values is None for values in constants):
            return joined
        sizes = [qint.shape_of(value)[axis] for value in op.inputs]
        is_constant = np.repeat([values is not None for values in constants], sizes)
        blank = span(next(values for values in constants if values is not None)).lo
        parts = [
            np.full(qint.shape_of(x), blank) if c is None else c for x, c in zip(op.inputs, constants, strict=True)
        ]
        spread = self.streams.settled(joined, joined.axis_order()).gathered(
            axis, np.maximum(np.cumsum(~is_constant) - 1, 0)
        )
        assert spread
        mask = is_constant.reshape(-1, *(1,) * (len(shape) - axis - 1))
        return self.streams.merged(spread, mask, np.concatenate(parts, axis))

    def _interleaved(self, parts: Sequence[Access], axis: int) -> Access:
        if len(parts) == 1:
            return parts[0]
        largest = max(parts, key=lambda part: part.shape[axis])
        axes = largest.axis_order().axes
        if largest.shape[axis] == 1 and axis:
            axes = (*(other for other in axes if other != axis), axis)
        operands = [self.streams.in_order(part, Order(part.shape, axes)) for part in parts]
        shape = (*largest.shape[:axis], sum(part.shape[axis] for part in parts), *largest.shape[axis + 1 :])
        inner = prod(shape[other] for other in axes[axes.index(axis) + 1 :])
        ranges = [flow.stream_of(operand).range for operand in operands]
        order, held = Order(shape, axes), qint.Range(min(ranges).lo, max(limits.hi for limits in ranges))
        op = flow.ConcatOp.create(
            operands=operands,
            result_types=[flow.stream_type(order.travelling, held)],
            attributes={"chunks": integers(part.shape[axis] * inner for part in parts)},
        )
        return Access.of(self.streams.add(op), order, shape)

    def _scan(self, op: qint.ScanOp) -> list[Access]:
        """Everything crosses the region's border in row-major order."""
        if self.in_scan:
            raise CompileError("a recurrence inside another cannot go into hardware", node=op.node_name)
        count, source = op.states.value.data, op.body.block
        self.pacer = self.access(op.inputs[-1]).source
        operands = [self.row_major(value) for value in op.inputs]
        shapes = [qint.shape_of(argument) for argument in source.args]
        block = Block(arg_types=map(flow.stream_type, shapes, map(qint.range_of, source.args)))
        arguments = [Access.of(x, Order.row_major(shape), shape) for x, shape in zip(block.args, shapes, strict=True)]
        body = Translation(block, zip(source.args, arguments, strict=True), in_scan=True)
        yielded = [body.row_major(value) for value in body.translate(source)]
        block.add_op(qint.YieldOp.create(operands=yielded))
        shapes = [qint.shape_of(result) for result in op.results]
        scan = flow.ScanOp.create(
            operands=operands,
            result_types=[
                flow.stream_type(shape, flow.stream_of(y).range) for shape, y in zip(shapes, yielded, strict=True)
            ],
            attributes={"states": integer(count), "steps": integer(op.steps)},
            regions=[Region(block)],
        )
        self.streams.add(scan)
        return [Access.of(y, Order.row_major(shape), shape) for y, shape in zip(scan.results, shapes, strict=True)]

    def row_major(self, value: SSAValue) -> SSAValue:
        return self.in_order(value, Order.row_major(qint.shape_of(value)))

    def in_order(self, value: SSAValue, order: Order) -> SSAValue:
        """A value's own stream, with no wider a range than the value has."""
        access, limits = self.access(value), qint.range_of(value)
        stream = self.streams.in_order(access, order)
        if limits.covers(flow.stream_of(stream).range):
            return stream
        whole = Access.of(stream, order, access.shape)
        return self.streams.map([whole], access.shape, lambda builder, x, _: narrowed(builder, x[0], limits)).source


def _follow(terms: Sequence[flow.Loop], fixed: Fixed) -> tuple[tuple[flow.Loop, ...], Array, int]:
    """Rearranges the terms of a sum to follow their source. Returns their loops, their weights and their new start.

    A table that skips few addresses becomes a plain loop, whose weights are zero where the table did not go.
    """
    loops, moved = list(terms), 0
    weights = fixed.array.reshape(len(fixed.array), *(loop.extent for loop in loops), -1)
    for index, loop in enumerate(loops):
        places, (lo, hi) = loop.addresses(), loop.reach()
        stride = gcd(*loop.table) if loop.table else -loop.stride
        summable = not fixed.parameter or len(np.unique(places)) == len(places)
        if stride > 0 and summable and not any(loop.guards) and (extent := (hi - lo) // stride + 1) <= 2 * loop.extent:
            given = np.moveaxis(holding(weights, span(weights).magnitude * loop.extent), 1 + index, 0)
            summed = np.zeros((extent, *given.shape[1:]), given.dtype)
            np.add.at(summed, (places - lo) // stride, given)
            loops[index], weights, moved = flow.Loop(extent, stride), np.moveaxis(summed, 0, 1 + index), moved + lo
    axes = slowest_first(paces(loops))
    weights = weights.transpose(0, *(1 + axis for axis in axes), -1)
    return merged(loops[axis] for axis in axes), weights.reshape(len(weights), -1, weights.shape[-1]), moved
