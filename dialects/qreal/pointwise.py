"""Operations that compute each element alone. Their operands broadcast to the result.

Each can be evaluated two ways. `enclose` bounds it over many intervals at once in floats, and `exactly` gives one
value, for the close calls.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr
from xdsl.irdl import attr_def, irdl_op_definition, operand_def, opt_attr_def

from siloom.dialects.qint import shape_of
from siloom.dialects.qreal.attributes import RealsAttr
from siloom.dialects.qreal.base import QrealOp, RealTensor, broadcasts, remembered
from siloom.dialects.qreal.curves import CURVES, Curve, power
from siloom.dialects.qreal.numbers import Real, each, floats, magnitude
from siloom.dialects.qreal.rounding import ROUNDINGS, Rounding
from siloom.dialects.qreal.spans import Span, UndefinedError
from siloom.dialects.qreal.values import Constant, constant
from siloom.support.arrays import Array, with_rank
from siloom.support.errors import InvalidModel

MAX_EXPONENT = 64


class PointwiseOp(QrealOp):
    """A function of one or more reals. In the interpreter it gives None outside its domain, as a float would be NaN."""

    ALGEBRAIC: ClassVar[bool] = False
    """Whether integer arithmetic computes it with no rounding."""

    ROUNDS: ClassVar[bool] = False
    """Whether it gives whole numbers, whatever it is given."""

    @property
    def title(self) -> str:
        """Its name in a message."""
        return self.name

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        """Operands are evaluated on demand, so that a branch that is not taken cannot be undefined."""
        raise NotImplementedError

    def enclose(self, *operands: Span) -> Span:
        raise NotImplementedError

    def call(self, *operands: Callable[[], Real]) -> Real:
        """The exact result, or an error that names the node."""
        try:
            return self.exactly(*operands)
        except UndefinedError:
            raise InvalidModel(
                f"{self.title} is undefined at {float(floats(operands[0]())):.6g}, which its input can reach",
                node=self.node_name,
                remedy="Keep the input inside the function's domain with Clip, or narrow it with --input-type.",
            ) from None

    def check(self) -> None:
        shapes = list(map(shape_of, self.operands))
        self.require(broadcasts(shapes, self.shape), "the operands must broadcast to the result's shape")

    def folded(self, *operands: Constant) -> Constant:
        def one(*numbers: Real) -> Real:
            return self.call(*(partial(_defined, number) for number in numbers))

        return constant(each(one, *(x.values for x in operands)), self.shape)

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        def one(*numbers: Real | None) -> Real | None:
            try:
                return self.exactly(*(partial(_defined, number) for number in numbers))
            except UndefinedError:
                return None

        result = each(one, *(x.reshape(len(x), *with_rank(x[0, ...], len(self.shape)).shape) for x in operands))
        return [np.broadcast_to(result, (len(result), *self.shape))]


def _defined(number: Real | None) -> Real:
    if number is None:
        raise UndefinedError
    return number


class BinaryOp(PointwiseOp):
    lhs = operand_def(RealTensor)
    rhs = operand_def(RealTensor)

    ALGEBRAIC: ClassVar[bool] = True


@irdl_op_definition
class AddOp(BinaryOp):
    """The sum."""

    name = "qreal.add"

    def folded(self, *operands: Constant) -> Constant:
        return operands[0].plus(operands[1])

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return operands[0]() + operands[1]()

    def enclose(self, *operands: Span) -> Span:
        a, b = operands
        return Span(a.low + b.low, a.high + b.high, a.rises | b.rises, a.falls | b.falls).widened()


@irdl_op_definition
class MulOp(BinaryOp):
    """The product."""

    name = "qreal.mul"

    def folded(self, *operands: Constant) -> Constant:
        return operands[0].times(operands[1])

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return operands[0]() * operands[1]()

    def enclose(self, *operands: Span) -> Span:
        a, b = operands
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        rises = falls = np.False_
        for moving, other in ((a, b), (b, a)):
            positive, negative = ~(other.high <= 0), ~(other.low >= 0)  # both, if NaN
            rises = rises | moving.rises & positive | moving.falls & negative
            falls = falls | moving.falls & positive | moving.rises & negative
        return Span(reduce(np.minimum, corners), reduce(np.maximum, corners), rises, falls).widened()


@irdl_op_definition
class MinOp(BinaryOp):
    """The lesser operand."""

    name = "qreal.min"

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return min(operands[0](), operands[1]())

    def enclose(self, *operands: Span) -> Span:
        a, b = operands
        return _contest(np.minimum, a, b, a.low >= b.high, b.low > a.high)


@irdl_op_definition
class MaxOp(BinaryOp):
    """The greater operand."""

    name = "qreal.max"

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return max(operands[0](), operands[1]())

    def enclose(self, *operands: Span) -> Span:
        a, b = operands
        return _contest(np.maximum, a, b, a.high <= b.low, b.high < a.low)


def _contest(pick: np.ufunc, a: Span, b: Span, a_loses: Array, b_loses: Array) -> Span:
    rises, falls = a.rises & ~a_loses | b.rises & ~b_loses, a.falls & ~a_loses | b.falls & ~b_loses
    return Span(pick(a.low, b.low), pick(a.high, b.high), rises, falls)


@irdl_op_definition
class SelectOp(PointwiseOp):
    """`chosen` where the condition is 1, and `otherwise` where it is 0."""

    name = "qreal.select"

    condition = operand_def(RealTensor)
    chosen = operand_def(RealTensor)
    otherwise = operand_def(RealTensor)

    ALGEBRAIC: ClassVar[bool] = True

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return operands[1]() if operands[0]() != 0 else operands[2]()

    def enclose(self, *operands: Span) -> Span:
        test, a, b = operands
        unknown = test.low * 0
        switches = test.rises | test.falls | np.isnan(unknown)
        turns = switches | a.rises | b.rises, switches | a.falls | b.falls
        either = np.minimum(a.low, b.low) + unknown, np.maximum(a.high, b.high) + unknown, *turns
        decided = [test.low > 0, test.high < 1]
        return Span(*(np.select(decided, [x, y], z) for x, y, z in zip(a, b, either, strict=True)))


class UnaryOp(PointwiseOp):
    input = operand_def(RealTensor)


def _stairs(function: Callable[[Array], Array], x: Span) -> Span:
    low, high = function(x.low), function(x.high)
    return Span(low, high, x.rises & (low != high), x.falls & (low != high))


@irdl_op_definition
class PositiveOp(UnaryOp):
    """1 where the input is above zero, or at it with `or_zero`, and 0 elsewhere."""

    name = "qreal.positive"

    or_zero = opt_attr_def(UnitAttr)

    ROUNDS: ClassVar[bool] = True

    @property
    def takes_zero(self) -> bool:
        return self.or_zero is not None

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return Fraction(operands[0]() >= 0 if self.takes_zero else operands[0]() > 0)

    def enclose(self, *operands: Span) -> Span:
        return _stairs(lambda x: np.heaviside(x, self.takes_zero), *operands)


class RoundingOp(QrealOp):
    """`mode` is half_even, half_up, half_down, half_ceil, half_floor, floor, ceil, up (from zero) or down."""

    mode = attr_def(StringAttr)

    @property
    def rounding(self) -> Rounding:
        return ROUNDINGS[self.mode.data]

    def verify_(self) -> None:
        self.require(self.mode.data in ROUNDINGS, f"the mode must be one of {', '.join(ROUNDINGS)}")
        super().verify_()


@irdl_op_definition
class RoundOp(UnaryOp, RoundingOp):
    """To a whole number. Unlike `qreal.quantise` it is one more link in a chain of functions."""

    name = "qreal.round"

    ROUNDS: ClassVar[bool] = True

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return Fraction(self.rounding.exactly(operands[0]()))

    def enclose(self, *operands: Span) -> Span:
        return _stairs(self.rounding.floats, *operands)


@irdl_op_definition
class RoundFloatOp(UnaryOp, RoundingOp):
    """To `mantissa` binary places after the leading one, which is taken to be at `least_exponent` or above."""

    name = "qreal.round_float"

    mantissa = attr_def(IntegerAttr)
    least_exponent = attr_def(IntegerAttr)

    @property
    def title(self) -> str:
        return "rounding to a float"

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        x, least = operands[0](), self.least_exponent.value.data
        exponent = math.floor(magnitude(x) / Fraction(2) ** least).bit_length() - 1
        step = Fraction(2) ** (max(exponent, 0) + least - self.mantissa.value.data)
        return self.rounding.exactly(x / step) * step

    def _floats(self, x: Array) -> Array:
        places = np.maximum(np.frexp(x)[1] - 1, self.least_exponent.value.data) - self.mantissa.value.data
        return np.asarray(np.ldexp(self.rounding.floats(np.ldexp(x, -places)), places))

    def enclose(self, *operands: Span) -> Span:
        return _stairs(self._floats, *operands)


class SmoothOp(UnaryOp):
    @property
    @remembered
    def curve(self) -> Curve:
        raise NotImplementedError

    @property
    def title(self) -> str:
        return self.curve.name

    def exactly(self, *operands: Callable[[], Real]) -> Real:
        return self.curve.exactly(operands[0]())

    def enclose(self, *operands: Span) -> Span:
        return self.curve.enclose(*operands)


@irdl_op_definition
class CurveOp(SmoothOp):
    """A smooth `function`, under its ONNX name.

    %y = qreal.curve %x {function = "Tanh"} : tensor<4x!qreal.real>
    """

    name = "qreal.curve"

    function = attr_def(StringAttr)

    @property
    @remembered
    def curve(self) -> Curve:
        return CURVES[self.function.data]

    def check(self) -> None:
        self.require(self.function.data in CURVES, f"the function must be one of {', '.join(CURVES)}")
        super().check()


@irdl_op_definition
class PowerOp(SmoothOp):
    """The input to a constant rational `exponent`."""

    name = "qreal.power"

    exponent = attr_def(RealsAttr)

    @property
    @remembered
    def curve(self) -> Curve:
        return power(self.exponent.exact.item())

    def check(self) -> None:
        numbers = self.exponent.exact
        fits = numbers.ndim == 0 and isinstance(numbers.item(), Fraction) and abs(numbers.item()) <= MAX_EXPONENT
        self.require(fits, f"the exponent must be one rational number, from -{MAX_EXPONENT} to {MAX_EXPONENT}")
        super().check()
