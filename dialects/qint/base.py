"""What every qint operation has: a result shape, a meaning, and an interval analysis."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import DictionaryAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.irdl import attr_def, irdl_op_definition, opt_attr_def, result_def, traits_def
from xdsl.traits import Pure

from siloom.dialects.interpreter import BrokenRangeError, Executable
from siloom.dialects.qint.arrays import Bounds, holding, span
from siloom.dialects.qint.attributes import Codes, CodesAttr, IntsAttr
from siloom.dialects.qint.types import is_integer_tensor, range_of, shape_of
from siloom.dialects.syntax import PlainOp
from siloom.support.arrays import Array

Shape = tuple[int, ...]

PORT_CODES = "qint.codes"
"""The key of a `CodesAttr` among the attributes of a function's arguments and results."""


class QintOp(PlainOp, Executable):
    """An operation on integer tensors. Its result's range is a claim: hardware trusts it, and `evaluate` checks it."""

    result = result_def()
    codes = opt_attr_def(CodesAttr)
    traits = traits_def(Pure())

    def infer_shape(self) -> Shape:
        """The result's shape. Raises VerifyException if the operands and attributes do not agree."""
        raise NotImplementedError

    def compute(self, *operands: Array) -> Array:
        raise NotImplementedError

    def bounds(self, *operands: Bounds) -> Bounds:
        """What the result's elements can be, given what the operands' can."""
        raise NotImplementedError

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        return [checked(self.compute(*operands), self.result, self)]

    def verify_(self) -> None:
        self.require(
            all(is_integer_tensor(value) for value in (*self.operands, self.result)),
            "operands and result must be non-empty tensors of !qint.int with static shapes",
        )
        shape = self.infer_shape()
        self.require(shape == shape_of(self.result), f"the result's shape must be {list(shape)}")


def checked(values: Array, result: SSAValue, op: PlainOp) -> Array:
    declared, found = range_of(result), span(values)
    if not declared.covers(found):
        raise BrokenRangeError(f"{op.name} of node {op.node_name!r} gave {list(found)}, outside {list(declared)}")
    return holding(values, declared.magnitude)


@irdl_op_definition
class ConstantOp(QintOp):
    """A tensor known at compile time."""

    name = "qint.constant"
    value = attr_def(IntsAttr)

    def infer_shape(self) -> Shape:
        return self.value.data.shape

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        return [self.value.array[np.newaxis]]

    def bounds(self, *operands: Bounds) -> Bounds:
        return Bounds(self.value.array, self.value.array)

    def verify_(self) -> None:
        super().verify_()
        self.require(range_of(self.result).covers(span(self.value.array)), "the values must lie in the result's range")


def constant_value(value: SSAValue) -> Array | None:
    return value.owner.value.array if isinstance(value.owner, ConstantOp) else None


def port_attributes(codes: Codes) -> DictionaryAttr:
    """The attributes of a function's argument or result that stands for an ONNX tensor."""
    return DictionaryAttr({PORT_CODES: CodesAttr(codes)})


def port_codes(function: FuncOp) -> tuple[list[Codes | None], list[Codes | None]]:
    """What the function's arguments and results stand for, where it says so."""

    def side(attributes: Sequence[DictionaryAttr] | None, count: int) -> list[Codes | None]:
        found = [entry.data.get(PORT_CODES) for entry in attributes] if attributes else [None] * count
        return [entry.data if isinstance(entry, CodesAttr) else None for entry in found]

    signature = function.function_type
    return (
        side(function.arg_attrs.data if function.arg_attrs else None, len(signature.inputs)),
        side(function.res_attrs.data if function.res_attrs else None, len(signature.outputs)),
    )
