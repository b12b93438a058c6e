"""The text of qint and flow operations, which follows from each one's definition.

    %half = qint.shift %sum amount 1 rounding half_even {node = "act"} -> tensor<4x!qint.int<-191, 192>>

The operands come first, then the operation's own attributes as `name value`, then any others in braces, then the
result's type, which may be left to inference. Stored builds hold a longer form, with every attribute in braces and
`: (operand types) -> type`.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from math import prod
from typing import ClassVar, Self

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.literals import LISTED_ELEMENTS, nested_text
from siloom.dialects.qint.attributes import IntsAttr
from siloom.dialects.qint.types import tensor_type
from siloom.dialects.syntax import PlainOp, defined_operand, integer, integers, listed
from siloom.support.printing import elides

UNKNOWN = tensor_type((), 0, 0)
"""Stands for a result's type until that is inferred."""

_MARKS = ("node", "codes", "assumed")
"""Any operation may have these, and they do not change what it computes."""

_UNNAMED = "value"
"""A constant writes this attribute without its name."""


@cache
def _keywords(kind: type[PlainOp]) -> Mapping[str, type[Attribute] | None]:
    """An operation's own attributes, each with its class if it can have only one."""
    bases = {name: each.constr.get_bases() or set() for name, each in kind.get_irdl_definition().attributes.items()}
    return {name: next(iter(found)) if len(found) == 1 else None for name, found in bases.items() if name not in _MARKS}


def _is_constant(kind: type[PlainOp]) -> bool:
    return not kind.get_irdl_definition().operands and _keywords(kind) == {_UNNAMED: IntsAttr}


def _bare_text(printer: Printer, value: Attribute, kind: type[Attribute] | None) -> str | None:
    """The attribute without its type, if that can be read back as the same."""
    if type(value) is not kind:
        return None
    if isinstance(value, IntegerAttr) and value == integer(value.value.data):
        return str(value.value.data)
    if isinstance(value, StringAttr) and value.data.isascii() and value.data.isidentifier():
        return value.data
    if isinstance(value, DenseArrayBase) and value.elt_type == i64:
        return str(list(listed(value)))
    if isinstance(value, IntsAttr) and (size := prod(value.data.shape)) <= LISTED_ELEMENTS:
        return None if elides(printer, size) else nested_text(value.array.tolist())
    return None


def _parse_value(parser: Parser, kind: type[Attribute] | None) -> Attribute:
    if kind is IntegerAttr:
        return integer(parser.parse_integer(allow_boolean=False))
    if kind is StringAttr:
        return StringAttr(parser.parse_identifier())
    if kind is IntsAttr:
        return IntsAttr.parse_listed(parser)
    if kind is DenseArrayBase:
        return integers(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer))
    return parser.parse_attribute()


class KeywordOp(PlainOp):
    """An operation with that text."""

    UNINFERRED: ClassVar[Attribute] = UNKNOWN
    """Any type that the result's constraint accepts."""

    def infer_type(self) -> None:
        """Give the result a type, where the text states none."""
        self.require(not self.results, "it needs the type of its result, after `->`")

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        others = dict(self.attributes)
        for name, kind in _keywords(type(self)).items():
            if name in others and (text := _bare_text(printer, others[name], kind)) is not None:
                printer.print_string(f" {text}" if _is_constant(type(self)) else f" {name} {text}")
                del others[name]
        printer.print_op_attributes(others)
        if len(self.results) == 1:
            printer.print_string(" -> ")
            printer.print_attribute(self.results[0].type)
        elif self.results or self.regions:
            printer.print_string(" -> ")
            with printer.in_parens():
                printer.print_list(self.result_types, printer.print_attribute)
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, definition = parser.pos, cls.get_irdl_definition()
        read = parser.parse_optional_undelimited_comma_separated_list
        names = (
            read(parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand)
            if definition.operands
            else None
        )
        attributes = _parse_attributes(parser, cls)
        if parser.parse_optional_punctuation(":"):
            signature = parser.parse_function_type()
            operands = parser.resolve_operands(names or [], signature.inputs.data, start)
            types: Sequence[Attribute] | None = signature.outputs.data
        else:
            operands, types = [defined_operand(parser, name) for name in names or []], _parse_result_types(parser)
        op = cls.create(
            operands=operands,
            result_types=[cls.UNINFERRED] * len(definition.results) if types is None else types,
            attributes=attributes,
            regions=[parser.parse_region() for _ in definition.regions],
        )
        if types is None and op.results:
            try:
                definition.verify(op)
                op.infer_type()
            except VerifyException as error:
                parser.raise_error(f"{cls.name}: {error}", start)
        return op


def _parse_attributes(parser: Parser, op: type[PlainOp]) -> dict[str, Attribute]:
    kinds, found, start = _keywords(op), dict[str, Attribute](), parser.pos
    if _is_constant(op):
        if braced := parser.parse_optional_attr_dict():
            return braced
        found[_UNNAMED] = IntsAttr.parse_listed(parser)
    while name := next((name for name in kinds if name not in found and parser.parse_optional_keyword(name)), None):
        found[name] = _parse_value(parser, kinds[name])
    others = parser.parse_optional_attr_dict()
    if twice := found.keys() & others.keys():
        parser.raise_error(f"{min(twice)} is given twice", start)
    return found | others


def _parse_result_types(parser: Parser) -> Sequence[Attribute] | None:
    if not parser.parse_optional_punctuation("->"):
        return None
    several = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if several is None else several
