"""Arithmetic on streams, one beat at a time."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, UnitAttr
from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.rewriter import Rewriter
from xdsl.traits import IsolatedFromAbove, Pure

from siloom.dialects.flow.base import FlowOp, Unfolded
from siloom.dialects.flow.types import STREAMS, Stream, StreamType, stream_of
from siloom.dialects.interpreter import Executable
from siloom.dialects.qint import IntsAttr, ParameterAttr, QintOp, Range, YieldOp, range_of, shape_of, tensor_type
from siloom.dialects.qint.arrays import clipped, holding, span
from siloom.dialects.qint.syntax import KeywordOp
from siloom.dialects.qint.types import INTEGERS, is_integer_tensor
from siloom.dialects.syntax import integer
from siloom.support.arrays import Array


def _held(values: Array, result: SSAValue) -> Array:
    """Spare lanes may leave their range, so values are clipped to it. A false claim then shows as a wrong result."""
    return clipped(values, range_of(result))


class Rate(NamedTuple):
    """Only the last `ways` of each `every * ways` steps of a kernel give results."""

    every: int = 1
    ways: int = 1


class Rated:
    """An operation in a kernel's body that sets the kernel's rate."""

    @property
    def rate(self) -> Rate:
        raise NotImplementedError


class Steps(NamedTuple):
    """How many steps of a kernel are being interpreted at once, and how many of them give a result."""

    taken: int
    results: int


class Stepped:
    """An operation in a kernel's body whose value may depend on which step it is."""

    def evaluate_steps(self, steps: Steps, *operands: Array) -> Sequence[Array]:
        """The first axis of each array is of steps, or of results once past an accumulator, or has length 1."""
        raise NotImplementedError


@irdl_op_definition
class RomOp(KeywordOp, Stepped):
    """A constant that changes from step to step: `contents[(count // hold) % len(contents)]`.

    The count is of the kernel's steps so far or, if `per_result`, of the totals that its accumulator has given. With a
    `parameter`, the contents are places in that.
    """

    name = "flow.rom"
    result = result_def(INTEGERS)
    contents = attr_def(IntsAttr)
    hold = attr_def(IntegerAttr)
    per_result = opt_attr_def(UnitAttr)
    parameter = opt_attr_def(ParameterAttr)
    traits = traits_def(Pure())

    def __init__(
        self, contents: Array, hold: int = 1, *, per_result: bool = False, parameter: ParameterAttr | None = None
    ) -> None:
        super().__init__(
            result_types=[self.UNINFERRED],
            attributes={
                "contents": IntsAttr.of(contents),
                "hold": integer(hold),
                "per_result": UnitAttr() if per_result else None,
                "parameter": parameter,
            },
        )
        self.infer_type()

    @property
    def _range(self) -> Range:
        return self.parameter.range if self.parameter else span(self.contents.array)

    def infer_type(self) -> None:
        Rewriter.replace_value_with_new_type(self.result, tensor_type(self.contents.data.shape[1:], *self._range))

    @property
    def period(self) -> int:
        return self.contents.data.shape[0] * self.hold.value.data

    def entries(self, count: int) -> Array:
        return self.contents.array[np.arange(count) % self.period // self.hold.value.data]

    def evaluate_steps(self, steps: Steps, *operands: Array) -> Sequence[Array]:
        entries = self.entries(steps.results if self.per_result else steps.taken)
        return [self.parameter.at(entries) if self.parameter else entries]

    def verify_(self) -> None:
        self.require(is_integer_tensor(self.result), "the result must be a tensor of !qint.int")
        shape = self.contents.data.shape
        self.require(shape and shape[1:] == shape_of(self.result), "the contents must be a list of results")
        self.require(not self.parameter or self.parameter.has(self.contents.array), "places must be the parameter's")
        self.require(range_of(self.result).covers(self._range), "the contents must lie in its range")
        self.require(self.hold.value.data > 0, "the hold must be positive")


@irdl_op_definition
class AccumulateOp(KeywordOp, Rated, Stepped):
    """The "sum" or "max" of `every` terms. Consecutive steps go to `ways` accumulators in turn.

    So totals exist only in the last `ways` of each `every * ways` steps, and only those give the kernel's results.
    The result's range is that of the totals: a partial sum may wrap.
    """

    name = "flow.accumulate"
    input = operand_def(INTEGERS)
    result = result_def(INTEGERS)
    kind = attr_def(StringAttr)
    every = attr_def(IntegerAttr)
    ways = attr_def(IntegerAttr)
    traits = traits_def(Pure())

    def __init__(self, terms: SSAValue, kind: str, every: int, ways: int = 1, limits: Range | None = None) -> None:
        """Without `limits`, the totals have the range that any terms would give."""
        super().__init__(
            operands=[terms],
            result_types=[tensor_type(shape_of(terms), *limits) if limits else self.UNINFERRED],
            attributes={"kind": StringAttr(kind), "every": integer(every), "ways": integer(ways)},
        )
        if limits is None:
            self.infer_type()

    def infer_type(self) -> None:
        count = self.rate.every if self.kind.data == "sum" else 1
        totals = tensor_type(shape_of(self.input), *sorted(end * count for end in range_of(self.input)))
        Rewriter.replace_value_with_new_type(self.result, totals)

    @property
    def rate(self) -> Rate:
        return Rate(self.every.value.data, self.ways.value.data)

    def evaluate_steps(self, steps: Steps, *operands: Array) -> Sequence[Array]:
        shape = shape_of(self.input)
        terms = holding(
            np.broadcast_to(operands[0], (steps.taken, *shape)), range_of(self.input).magnitude * self.rate.every
        )
        groups = terms.reshape(-1, *self.rate, *shape)
        totals = groups.sum(axis=1) if self.kind.data == "sum" else groups.max(axis=1)
        return [_held(totals.reshape(-1, *shape), self.result)]

    def verify_(self) -> None:
        self.require(is_integer_tensor(self.input) and is_integer_tensor(self.result), "it works on !qint.int tensors")
        self.require(shape_of(self.input) == shape_of(self.result), "the result must have the input's shape")
        self.require(self.kind.data in ("sum", "max"), "the kind must be sum or max")
        self.require(min(self.every.value.data, self.ways.value.data) > 0, "every and ways must be positive")


class RegionOp(FlowOp):
    """Each step takes one beat from every input. The body takes those beats, and yields one for every result."""

    inputs = var_operand_def(STREAMS)
    outputs = var_result_def(STREAMS)
    body = region_def("single_block")
    traits = traits_def(IsolatedFromAbove(), Pure())

    def __init__(
        self, inputs: Sequence[SSAValue], outputs: Sequence[Stream], body: Region, node: str | None = None
    ) -> None:
        super().__init__(
            operands=[inputs],
            result_types=[[StreamType(stream) for stream in outputs]],
            attributes={"node": StringAttr(node) if node else None},
            regions=[body],
        )

    @property
    def steps(self) -> int:
        return stream_of(self.inputs[0]).beats

    @property
    def accumulates(self) -> bool:
        return any(isinstance(op, Rated) for op in self.body.ops)

    @property
    def rate(self) -> Rate:
        return next((op.rate for op in self.body.ops if isinstance(op, Rated)), Rate())

    @property
    def yielded(self) -> Sequence[SSAValue]:
        assert self.body.block.last_op
        return self.body.block.last_op.operands

    def check(self, inputs: list[Stream], outputs: list[Stream]) -> None:
        block = self.body.block
        self.require(isinstance(block.last_op, YieldOp), "the body must end in qint.yield")
        self.require(list(block.arg_types) == [x.beat_type for x in inputs], "the body must take a beat of each input")
        self.require(len(self.yielded) == len(outputs), "the body must yield a beat of each result")
        for value, stream in zip(self.yielded, outputs, strict=True):
            fits = is_integer_tensor(value) and stream.range.covers(range_of(value))
            self.require(fits and prod(shape_of(value)) == stream.lanes, "a yielded beat must fit its stream")
        self.require(all(x.beats == self.steps for x in inputs), "the inputs must have equally many beats")
        self.require(sum(isinstance(op, AccumulateOp) for op in block.ops) <= 1, "there can be only one accumulator")
        self.require(
            len({op.rate for op in block.ops if isinstance(op, Rated)}) <= 1, "accumulators must have one rate"
        )
        every, ways = self.rate
        self.require(every * ways > 0 and self.steps % (every * ways) == 0, "a sample must hold whole accumulations")
        self.require(all(y.beats * every == self.steps for y in outputs), "each result must have a beat for each total")
        for rom in (op for op in block.ops if isinstance(op, RomOp)):
            count = self.steps // every if rom.per_result else self.steps
            self.require(rom.period > 0 and count % rom.period == 0, "a ROM must go round whole times in a sample")

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        """All the steps of all the samples go through the body at once, as its samples."""
        samples, block = max(map(len, operands)), self.body.block
        operands = tuple(np.broadcast_to(x, (samples, *x.shape[1:])) for x in operands)
        steps, results = samples * self.steps, samples * stream_of(self.outputs[0]).beats
        values: dict[SSAValue, Array] = {arg: x.reshape(steps, -1) for arg, x in zip(block.args, operands, strict=True)}
        for op in block.ops:
            taken, given = [values[x] for x in op.operands], op.results
            if isinstance(op, Stepped):
                values.update(zip(given, op.evaluate_steps(Steps(steps, results), *taken), strict=True))
            elif isinstance(op, QintOp) and op.operands:
                values[op.result] = _held(op.compute(*taken), op.result)
            elif isinstance(op, Executable):
                values.update(zip(given, op.evaluate(*taken), strict=True))
        beats = (np.broadcast_to(values[y], (results, *shape_of(y))) for y in self.yielded)
        return [y.reshape(samples, results // samples, -1) for y in beats]


@irdl_op_definition
class MapOp(RegionOp):
    """A function of single elements, whose per-channel constants are ROMs. `folding` is the lanes and row chosen."""

    name = "flow.map"
    folding = opt_attr_def(DenseArrayBase)

    traits = traits_def(Unfolded())

    def check(self, inputs: list[Stream], outputs: list[Stream]) -> None:
        self.require(all(x.lanes == 1 for x in inputs + outputs), "a map's streams must have one lane")
        self.require(not self.accumulates, "a map cannot accumulate")
        super().check(inputs, outputs)


@irdl_op_definition
class KernelOp(RegionOp):
    """Unrolled arithmetic in an elastic pipeline of `latency` register stages, which may be none.

    A step is taken in a cycle in which every input is valid, and its results are valid `latency` cycles later. Each
    result is handed on as soon as its own consumer is ready, as a fork does.

    With `credits` the pipeline never stalls. It ends in a queue of that many results, which adds a cycle, or two if it
    is deeper than two. A step that completes a result is taken only while fewer than `credits` have not yet left.

    `weights_in` puts its largest ROM in "logic" or in "block" RAM, even if the other would be cheaper.
    """

    name = "flow.kernel"
    latency = opt_attr_def(IntegerAttr)
    credits = opt_attr_def(IntegerAttr)
    weights_in = opt_attr_def(StringAttr)

    @property
    def stages(self) -> int:
        return 0 if self.latency is None else self.latency.value.data

    @property
    def queue_latency(self) -> int:
        return 0 if self.credits is None else _queue_latency(self.credits.value.data)

    def keeps_up(self, credits: int) -> bool:
        """Whether each of so many credits is back before it is wanted again, unless a result is refused."""
        every, ways = self.rate
        return credits + credits // ways * (every - 1) * ways > self.stages + _queue_latency(credits)

    def check(self, inputs: list[Stream], outputs: list[Stream]) -> None:
        self.require(self.stages >= 0, "the latency cannot be negative")
        super().check(inputs, outputs)
        enough = self.credits is None or self.keeps_up(self.credits.value.data)
        self.require(enough, "the credits must last until the first of their results has left")


def _queue_latency(depth: int) -> int:
    return 1 if depth <= 2 else 2


def kernels_of(root: Operation) -> Iterator[KernelOp]:
    """The kernels within an operation. Their bodies are not searched, since a netlist can be long."""
    for op in (op for region in root.regions for block in region.blocks for op in block.ops):
        if isinstance(op, KernelOp):
            yield op
        else:
            yield from kernels_of(op)
