"""Whole layers on streams of one lane. They are folded, and then become kernels."""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, opt_attr_def, opt_operand_def, result_def, traits_def

from siloom.dialects.flow.base import FlowOp, Unfolded
from siloom.dialects.flow.memory import FETCHED, ON_CHIP
from siloom.dialects.flow.types import STREAMS, Stream, StreamType, stream_of
from siloom.dialects.qint import IntsAttr, ParameterAttr, Range
from siloom.dialects.qint.arrays import clipped, holding, matmul, span
from siloom.dialects.syntax import integers, listed
from siloom.support.arrays import Array


@irdl_op_definition
class DotOp(FlowOp):
    """With `sizes` R, G, K and N: an input that travels as `[R, G, K]`, by weights `[G, K, N]`, gives `[R, G, N]`.

    The weights are either the attribute or a second stream. With a `parameter`, the attribute has places in that.
    `weights_in` is where constant weights are kept, if not where they are cheapest: in "logic" or "block" RAM, loaded
    into "ultra" RAM, or "external".
    """

    name = "flow.dot"
    input = operand_def(STREAMS)
    streamed = opt_operand_def(STREAMS)
    result = result_def(STREAMS)
    sizes = attr_def(DenseArrayBase)
    weights = opt_attr_def(IntsAttr)
    parameter = opt_attr_def(ParameterAttr)
    weights_in = opt_attr_def(StringAttr)
    folding = opt_attr_def(DenseArrayBase)

    traits = traits_def(Unfolded())

    def __init__(
        self,
        source: SSAValue,
        weights: IntsAttr | SSAValue,
        sizes: Sequence[int],
        result: StreamType,
        parameter: ParameterAttr | None = None,
    ) -> None:
        fixed, streamed = (weights, None) if isinstance(weights, IntsAttr) else (None, weights)
        super().__init__(
            operands=[source, streamed],
            result_types=[result],
            attributes={"weights": fixed, "parameter": parameter, "sizes": integers(sizes)},
        )

    @property
    def weight_range(self) -> Range:
        if self.weights is None:
            return stream_of(self.operands[1]).range
        return self.parameter.range if self.parameter else span(self.weights.array)

    def check(self, inputs: list[Stream], outputs: list[Stream]) -> None:
        self.require(all(x.lanes == 1 for x in inputs + outputs), "a layer's streams must have one lane")
        self.require(len(self.sizes) == 4 and min(listed(self.sizes)) > 0, "the sizes must be R, G, K and N")
        self.require((self.weights is None) != (self.streamed is None), "the weights must be a constant or a stream")
        placed = not self.parameter or (self.weights and self.parameter.has(self.weights.array))
        self.require(placed, "places must be the parameter's")
        if self.weights_in is not None:
            self.require(self.weights is not None and not self.parameter, "only constant weights have a place")
            self.require(self.weights_in.data in ON_CHIP + FETCHED, "weights are in logic, block, ultra or external")
        r, g, k, n = listed(self.sizes)
        weighted = inputs[1].size == g * k * n if self.weights is None else self.weights.data.shape == (g, k, n)
        self.require(weighted and (inputs[0].size, outputs[0].size) == (r * g * k, r * g * n), "the sizes must agree")

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        r, g, k, n = listed(self.sizes)
        weights = (operands[1] if self.weights is None else self.weights.array).reshape(-1, g, k, n)
        weights = self.parameter.at(weights) if self.parameter else weights
        room = max(stream_of(self.input).range.magnitude, 1) * max(self.weight_range.magnitude, 1) * k
        product = matmul(operands[0].reshape(-1, r, g, k).swapaxes(1, 2), weights, room)
        return [clipped(product.swapaxes(1, 2).reshape(-1, r * g * n, 1), stream_of(self.result).range)]


@irdl_op_definition
class ReduceOp(FlowOp):
    """With `sizes` R, K and G: the "sum" or "max" over K of an input that travels as `[R, K, G]`."""

    name = "flow.reduce"
    input = operand_def(STREAMS)
    result = result_def(STREAMS)
    kind = attr_def(StringAttr)
    sizes = attr_def(DenseArrayBase)
    folding = opt_attr_def(DenseArrayBase)

    traits = traits_def(Unfolded())

    def __init__(self, source: SSAValue, kind: str, sizes: Sequence[int], result: StreamType) -> None:
        attributes = {"kind": StringAttr(kind), "sizes": integers(sizes)}
        super().__init__(operands=[source], result_types=[result], attributes=attributes)

    def check(self, inputs: list[Stream], outputs: list[Stream]) -> None:
        sizes = listed(self.sizes)
        self.require(all(x.lanes == 1 for x in inputs + outputs), "a layer's streams must have one lane")
        self.require(self.kind.data in ("sum", "max"), "the kind must be sum or max")
        self.require(len(sizes) == 3 and min(sizes) > 0, "the sizes must be R, K and G")
        self.require(inputs[0].size == prod(sizes) == outputs[0].size * sizes[1], "the sizes must agree")

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        r, k, g = listed(self.sizes)
        terms = holding(operands[0], stream_of(self.input).range.magnitude * k).reshape(-1, r, k, g)
        totals = terms.sum(axis=2) if self.kind.data == "sum" else terms.max(axis=2)
        return [clipped(np.reshape(totals, (-1, r * g, 1)), stream_of(self.result).range)]
