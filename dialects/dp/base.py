"""What the operations of a netlist share: their wiring, their syntax and their interpretation.

    %sum = dp.add (%a, %a[3]) (not %b[1:4], 0 * 2) (1) stage 0 : i5

Each word in parentheses lists its bits from the least significant: a whole value, one of its bits or a run of them, or
a constant; inverted by `not`, and repeated by `*`. Named numbers follow.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from xdsl.dialects.builtin import IntegerType, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, opt_attr_def, opt_prop_def, prop_def, result_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.bits import width_of
from siloom.dialects.dp.attributes import PLACES, SLOT, WIDEST, NumbersAttr, Run, WiringAttr, parse_numbers, runs_of
from siloom.dialects.dp.words import ONE, Bits, invert
from siloom.dialects.flow.kernels import Stepped, Steps
from siloom.support.arrays import Array
from siloom.support.device import Device

_MACHINE_BITS = 62


@cache
def word_type(width: int) -> IntegerType:
    return IntegerType(width)


def wide_enough(values: Array, bits: int) -> Array:
    return values.astype(object if bits > _MACHINE_BITS else np.int64, copy=False)


class DpOp(IRDLOperation, Stepped):
    """`node` names the ONNX node that it serves, and becomes its signal's name."""

    node = opt_attr_def(StringAttr)

    RULE: ClassVar[str]
    """What `is_well_formed` asks."""

    @property
    def node_name(self) -> str:
        node = self.attributes.get("node")
        return node.data if isinstance(node, StringAttr) else ""

    @property
    def words(self) -> tuple[Bits, ...]:
        """Its operand words, as literals over its operands' bits."""
        wiring = self.properties.get("wiring")
        return wiring.data if isinstance(wiring, WiringAttr) else ()

    @property
    def numbers(self) -> dict[str, Any]:
        return {key: value.data for key, value in self.properties.items() if isinstance(value, NumbersAttr)}

    def is_well_formed(self, widths: list[int]) -> bool:
        """Whether words of these widths, its numbers and its results agree."""
        raise NotImplementedError

    def compute(self, steps: Steps, *words: Array) -> Sequence[Array]:
        """Its results at every step, from its words as unsigned numbers."""
        raise NotImplementedError

    def evaluate_steps(self, steps: Steps, *operands: Array) -> Sequence[Array]:
        return self.compute(steps, *(_read(word, operands) for word in self.words))

    def verify_(self) -> None:
        widths = [1, *(width_of(x) if isinstance(x.type, IntegerType) else 0 for x in self.operands)]
        for bit in (bit for word in self.words for bit in word):
            if bit >> SLOT >= len(widths) or (bit & PLACES) >> 1 >= widths[bit >> SLOT]:
                raise VerifyException(f"{self.name} reads a bit that its operands do not have")
        try:
            holds = self.is_well_formed([len(word) for word in self.words])
        except (TypeError, ValueError, IndexError):  # A list stands where a number belongs, or the reverse.
            holds = False
        if not holds:
            raise VerifyException(f"{self.name} {self.RULE}")

    def print(self, printer: Printer) -> None:
        self.print_operands(printer)
        for key, value in self.properties.items():
            if isinstance(value, NumbersAttr) and key != "stage":
                printer.print_string(f" {key} ")
                value.print_bare(printer)
        if "stage" in self.properties:
            printer.print_string(f" stage {self.numbers['stage']}")
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.result_types, printer.print_attribute)

    def print_operands(self, printer: Printer) -> None:
        for word in self.words:
            printer.print_string(" (")
            printer.print_list(runs_of(word), lambda run: self._print_run(printer, run))
            printer.print_string(")")

    def _print_run(self, printer: Printer, run: Run) -> None:
        if run.operand < 0:
            printer.print_string(str(int(run.inverted)))
        else:
            printer.print_string("not " * run.inverted)
            printer.print_ssa_value(value := self.operands[run.operand])
            if run.length < width_of(value) or run.low:
                printer.print_string(f"[{run.low}]" if run.length == 1 else f"[{run.low}:{run.low + run.length}]")
        printer.print_string(f" * {run.repeats}" * (run.repeats > 1))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, properties = cls.parse_operands(parser)
        while (key := parser.parse_optional_identifier()) is not None:
            if key in properties or key not in cls.get_irdl_definition().properties:
                parser.raise_error(f"{cls.name} takes no {key} here")
            properties[key] = NumbersAttr.of(parse_numbers(parser))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls.create(operands=operands, result_types=types, properties=properties, attributes=attributes)

    @classmethod
    def parse_operands(cls, parser: Parser) -> tuple[list[SSAValue], dict[str, Attribute]]:
        return [], {}


class WiredOp(DpOp):
    """Slicing, extending and inverting are wiring, which is a property: as ops they would be most of a netlist."""

    inputs = var_operand_def(IntegerType)
    wiring = prop_def(WiringAttr)

    @classmethod
    def parse_operands(cls, parser: Parser) -> tuple[list[SSAValue], dict[str, Attribute]]:
        slots: dict[SSAValue, int] = {}
        words = []
        while (
            runs := parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, lambda: _parse_run(parser, slots)
            )
        ) is not None:
            words.append(tuple(bit for run in runs for bit in run))
        return list(slots), {"wiring": WiringAttr(tuple(words))}


class CellOp(DpOp):
    """Hardware that gives one word. Its result wraps at its width, and its words are unsigned unless it says otherwise.

    Registers are not ops. A bit has one wherever it crosses from its cell's `stage` to a later reader's.
    """

    result = result_def(IntegerType)
    stage = opt_prop_def(NumbersAttr)

    traits = traits_def(Pure())

    @property
    def width(self) -> int:
        return width_of(self.results[0])

    def value(self, steps: Steps, *words: Array) -> Array:
        """Its result at every step, before it wraps."""
        raise NotImplementedError

    def compute(self, steps: Steps, *words: Array) -> Sequence[Array]:
        room = max([self.width, *map(len, self.words)])
        value = self.value(steps, *(wide_enough(word, room) for word in words))
        return [wide_enough(wide_enough(value, room) & (1 << self.width) - 1, self.width)]

    def delay(self, device: Device) -> float:
        """Nanoseconds from its last word, or from the clock if it has none, to its result or its own register."""
        raise NotImplementedError

    def launch(self, device: Device) -> float | None:
        """If it has a register of its own: when its result settles, in the next stage."""
        return None

    @property
    def is_registered(self) -> bool:
        return False

    def head_start(self, word: int, device: Device) -> float:
        """How much later than the others a word may arrive."""
        return 0.0

    def lead(self, word: int) -> int:
        """How many stages before its own it reads a word, which then passes through registers of the cell's own."""
        return 0

    def inner_time(self, device: Device) -> float:
        """Nanoseconds of the slowest path that both starts and ends at registers of its own."""
        return 0.0

    @property
    def path(self) -> str:
        """What a user is told of it, if it limits the clock."""
        return "a table in logic"

    def verify_(self) -> None:
        stage = self.numbers.get("stage", 0)
        if not 0 < self.width <= WIDEST or not isinstance(stage, int) or stage < 0:
            raise VerifyException(f"{self.name} must give from 1 to {WIDEST} bits, in a stage that is not negative")
        super().verify_()


def _read(word: Bits, operands: Sequence[Array]) -> Array:
    total, place = None, 0
    for run in runs_of(word):
        mask = (1 << run.length) - 1
        if run.operand >= 0 or run.inverted:
            part = np.zeros(1, np.int64) if run.operand < 0 else operands[run.operand] >> run.low & mask
            part = wide_enough(part ^ mask if run.inverted else part, len(word))
            if (weight := (1 << run.repeats) - 1 << place) != 1:
                part = part * weight
            total = part if total is None else total + part
        place += run.length * run.repeats
    return wide_enough(np.zeros(1, np.int64), len(word)) if total is None else total


def _parse_count(parser: Parser, most: int, message: str) -> int:
    value = parser.parse_integer(allow_boolean=False, allow_negative=False)
    if value > most:
        parser.raise_error(message)
    return value


def parse_earlier_value(parser: Parser) -> SSAValue | None:
    """Wiring states no types, so a value must be defined before a cell reads it."""
    if (operand := parser.parse_optional_unresolved_operand()) is None:
        return None
    if operand.index >= len(values := parser.ssa_values.get(operand.operand_name, ())):
        parser.raise_error("a cell reads only values that are defined before it", operand.span)
    return values[operand.index]


def _parse_run(parser: Parser, slots: dict[SSAValue, int]) -> Bits:
    inverted = parser.parse_optional_keyword("not")
    if (value := parse_earlier_value(parser)) is None:
        bits: Bits = (_parse_count(parser, ONE, "a constant bit is 0 or 1"),)
    else:
        if not isinstance(value.type, IntegerType) or width_of(value) > WIDEST:
            parser.raise_error("a word is made of the bits of earlier cells")
        low, high = 0, width_of(value)
        if parser.parse_optional_punctuation("["):
            low = _parse_count(parser, high - 1, "the value has no such bits")
            ranged = parser.parse_optional_punctuation(":")
            high = _parse_count(parser, high, "the value has no such bits") if ranged else low + 1
            parser.parse_punctuation("]")
        slot = slots.setdefault(value, len(slots) + 1) << SLOT
        bits = tuple(range(slot + 2 * low, slot + 2 * high, 2))
    if parser.parse_optional_punctuation("*"):
        bits *= _parse_count(parser, WIDEST // max(len(bits), 1), f"a word has at most {WIDEST} bits")
    return invert(bits) if inverted else bits


def mark_reads(op: Operation, masks: dict[SSAValue, int]) -> None:
    """Set, in the mask of each of an op's operands, the bits that it reads."""
    if isinstance(op, WiredOp):
        found = [0] * (len(op.operands) + 1)
        for word in op.words:
            for bit in word:
                found[bit >> SLOT] |= 1 << ((bit & PLACES) >> 1)
        for value, mask in zip(op.operands, found[1:], strict=True):
            masks[value] = masks.get(value, 0) | mask
