"""Where a kernel's tensors become words, and words become tensors again."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, prop_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from siloom.dialects.bits import as_signed
from siloom.dialects.dp.attributes import NumbersAttr
from siloom.dialects.dp.base import CellOp, WiredOp, parse_earlier_value, wide_enough
from siloom.dialects.flow.kernels import Steps
from siloom.dialects.qint import IntType, range_of, shape_of
from siloom.dialects.qint.arrays import holding
from siloom.dialects.qint.types import is_integer_tensor
from siloom.support.arrays import Array
from siloom.support.device import Device


@irdl_op_definition
class InputOp(CellOp):
    """The low bits of one element of a beat."""

    name = "dp.input"
    RULE: ClassVar = "gives the low bits of one of its operand's elements"

    beat = operand_def(TensorType[IntType])
    lane = prop_def(NumbersAttr)

    def is_well_formed(self, widths: list[int]) -> bool:
        exists = is_integer_tensor(self.beat) and 0 <= self.lane.data < prod(shape_of(self.beat))
        return exists and self.width <= range_of(self.beat).bits

    def evaluate_steps(self, steps: Steps, *operands: Array) -> Sequence[Array]:
        element = operands[0].reshape(len(operands[0]), -1)[:, self.lane.data]
        return [wide_enough(wide_enough(element, range_of(self.beat).bits) & (1 << self.width) - 1, self.width)]

    def delay(self, device: Device) -> float:
        return 0.0

    def print_operands(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.beat)

    @classmethod
    def parse_operands(cls, parser: Parser) -> tuple[list[SSAValue], dict[str, Attribute]]:
        return [parser.expect(lambda: parse_earlier_value(parser), "expected a beat")], {}


@irdl_op_definition
class OutputOp(WiredOp):
    """A beat of these words, as they stand in the kernel's last stage."""

    name = "dp.output"
    RULE: ClassVar = "takes a word of its type's width for each element"

    beat = result_def(TensorType[IntType])

    traits = traits_def(Pure())

    def is_well_formed(self, widths: list[int]) -> bool:
        if not is_integer_tensor(self.beat) or len(widths) != prod(shape_of(self.beat)):
            return False
        return set(widths) == {range_of(self.beat).bits}

    def compute(self, steps: Steps, *words: Array) -> Sequence[Array]:
        """A spare lane may leave its range, so these are the bits as they stand, and are not checked against it."""
        limits = range_of(self.beat)
        lanes = np.broadcast_arrays(*(as_signed(word, limits.bits) if limits.lo < 0 else word for word in words))
        return [holding(np.stack(lanes, axis=1), 1 << limits.bits).reshape(-1, *shape_of(self.beat))]
