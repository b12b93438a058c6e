"""What every qreal operation has, and the two that real numbers come from: constants, and sums of integer codes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import wraps
from math import prod
from typing import Self

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import attr_def, irdl_op_definition, opt_attr_def, result_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from siloom.dialects.interpreter import Executable
from siloom.dialects.qint import IntType, Range, shape_of
from siloom.dialects.qreal.attributes import RealsAttr, RealType, TensorAttr
from siloom.dialects.qreal.numbers import exact, floats
from siloom.dialects.qreal.spans import Span
from siloom.dialects.qreal.values import Constant, Linear, Shape, Term, constant, is_just, unbroadcast
from siloom.dialects.syntax import PlainOp, defined_operand
from siloom.support.arrays import Array
from siloom.support.errors import InvalidModel
from siloom.support.limits import TENSOR_ELEMENTS

RealTensor = TensorType[RealType]

RELOADABLE = "qreal.reloadable"
"""A unit attribute of a function whose weights and thresholds are to become parameters."""

PORT = "qreal.tensor"
"""The key of a `TensorAttr` among the attributes of a function's results."""


def is_real(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType) and isinstance(value.type.element_type, RealType)


def broadcasts(shapes: Sequence[Shape], target: Shape) -> bool:
    return all(
        len(shape) <= len(target) and all(a in (1, b) for a, b in zip(shape[::-1], target[::-1], strict=False))
        for shape in shapes
    )


def remembered[Op, T](method: Callable[[Op], T]) -> Callable[[Op], T]:
    """Makes a property cached, as IRDL does not allow `cached_property`. An op's attributes must then not change."""
    key = f"_{method.__name__}"

    @wraps(method)
    def cached(op: Op) -> T:
        if key not in vars(op):
            vars(op)[key] = method(op)
        return vars(op)[key]  # type: ignore[no-any-return]

    return cached


class RealOp(PlainOp):
    """Written as `name %a, %b {attributes} : result types`, and then its region if it has one."""

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)
        if self.results:
            printer.print_string(" : ")
            printer.print_list(self.result_types, printer.print_attribute)
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        operands = [defined_operand(parser, name) for name in names or ()]
        attributes, types = parser.parse_optional_attr_dict(), list[Attribute]()
        if parser.parse_optional_punctuation(":"):
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        regions = [parser.parse_region() for _ in cls.get_irdl_definition().regions]
        return cls.create(operands=operands, result_types=types, attributes=attributes, regions=regions)


class QrealOp(RealOp, Executable):
    """An operation that gives one tensor of reals. `tensor` says which of the model's that is."""

    result = result_def(RealTensor)
    tensor = opt_attr_def(TensorAttr)

    traits = traits_def(Pure())

    @property
    def shape(self) -> Shape:
        return shape_of(self.result)

    def check(self) -> None:
        """Raises VerifyException if the operands, attributes and result do not agree."""
        raise NotImplementedError

    def compute(self, *operands: Array) -> Array:
        """The exact result for one sample, or an array that broadcasts to it."""
        raise NotImplementedError

    def folded(self, *operands: Constant) -> Constant | None:
        """The result for constant operands. None keeps the operation."""
        return constant(self.compute(*(np.broadcast_to(x.values, x.shape) for x in operands)), self.shape)

    def verify_(self) -> None:
        shapes = map(shape_of, (*self.operands, self.result))
        self.require(all(size >= 0 for shape in shapes for size in shape), "every shape must be static")
        self.require(prod(self.shape) <= TENSOR_ELEMENTS.most, "its result has more elements than any tensor may")
        self.require(0 not in self.shape or not self.operands, "its result must not be empty")
        self.check()

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        if any(number is None for x in operands if x.dtype == object for number in x.flat):
            raise InvalidModel("it reads a function's result outside that function's domain", node=self.node_name)
        count = max(map(len, operands), default=1)
        samples = ([x[index % len(x), ...] for x in operands] for index in range(count))
        return [np.stack([np.broadcast_to(exact(self.compute(*sample)), self.shape) for sample in samples])]


@irdl_op_definition
class ConstantOp(QrealOp):
    """`stored * value`, of which either may be left out. Both broadcast to the result.

    Weights are `stored` as the model's own integers or floats, with their exact scales as the `value`. `declared` is
    all that their type could hold.

        %third = qreal.constant {value = #qreal.reals<"1/3">} : tensor<!qreal.real>
    """

    name = "qreal.constant"

    stored = opt_attr_def(RealsAttr)
    value = opt_attr_def(RealsAttr)
    declared = opt_attr_def(IntType)

    @staticmethod
    def attributes_of(given: Constant) -> dict[str, Attribute]:
        if given.data.dtype == object:
            return {"value": RealsAttr.of(given.values)}
        attributes: dict[str, Attribute] = {"stored": RealsAttr.of(unbroadcast(given.data))}
        if not is_just(given.gain, 1):
            attributes["value"] = RealsAttr.of(given.gain)
        return attributes | ({"declared": IntType(given.declared)} if given.declared else {})

    @property
    @remembered
    def constant(self) -> Constant:
        gain = self.value.exact if self.value else exact(1)
        if self.stored is None:
            return Constant(np.broadcast_to(gain, self.shape))
        declared = Range(*self.declared.data) if self.declared else None
        return Constant(np.broadcast_to(self.stored.data.array, self.shape), gain, declared)

    @property
    @remembered
    def span(self) -> Span:
        nearest = floats(self.constant.values)
        inexact = np.asarray(self.constant.values != nearest.astype(object), bool)
        low, high = (np.where(inexact, np.nextafter(nearest, end), nearest) for end in (-np.inf, np.inf))
        return Span(low, high, np.False_, np.False_)

    def check(self) -> None:
        shapes = [each.data.array.shape for each in (self.stored, self.value) if each]
        self.require(shapes, "there must be a value or stored numbers")
        self.require(broadcasts(shapes, self.shape), "the numbers must broadcast to the result's shape")

    def compute(self, *operands: Array) -> Array:
        return self.constant.values


def constant_of(value: SSAValue) -> Constant | None:
    return value.owner.constant if isinstance(value.owner, ConstantOp) else None


@irdl_op_definition
class SumOp(QrealOp):
    """Each tensor of integer codes times its gain, summed, plus an offset. All broadcast to the result.

    %x = qreal.sum %codes {gains = [#qreal.reals<0.375>], offset = #qreal.reals<-1>} : tensor<4x!qreal.real>
    """

    name = "qreal.sum"

    codes = var_operand_def(TensorType[IntType])
    gains = attr_def(ArrayAttr[RealsAttr])
    offset = opt_attr_def(RealsAttr)

    @property
    def linear(self) -> Linear:
        terms = tuple(Term(codes, gain.exact) for codes, gain in zip(self.codes, self.gains, strict=True))
        return Linear(self.shape, terms, self.offset.exact if self.offset else exact(0))

    def check(self) -> None:
        self.require(len(self.gains) == len(self.codes) > 0, "there must be one gain for each of one or more operands")
        arrays = [each.data.array for each in (*self.gains, self.offset) if each]
        shapes = [*map(shape_of, self.codes), *(array.shape for array in arrays)]
        self.require(broadcasts(shapes, self.shape), "the codes, gains and offset must broadcast to the result's shape")

    def compute(self, *operands: Array) -> Array:
        products = (x.astype(object) * gain.exact for x, gain in zip(operands, self.gains, strict=True))
        return np.asarray(sum(products, start=Fraction(0)) + self.linear.offset, object)
