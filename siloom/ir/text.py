"""Read and verify IR text, and report a fault as a few lines: its place, its rule, and never the weights."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    IntAttr,
    IntegerType,
    LocationAttr,
    ModuleOp,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

from siloom.ir.rules import broken_rules
from siloom.support import limits
from siloom.support.errors import CompileError
from siloom.support.files import decode_text, read_file, refuse_lfs_pointer
from siloom.support.printing import PACKED, WEIGHTS_SUFFIX, missing

# A comment, a string that may lack its end, a bracket, or the dots of an elision and not of a variadic signature.
# Possessive, where xDSL's own takes exponential time to fail.
_SIGNIFICANT = re.compile(
    r'//[^\n]*+|"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+(?P<end>"?)|[\[\]{}]|\.{3}(?!\))'
)
_ONLY_COMMENTS = re.compile(r"(?:\s++|//[^\n]*+)*+")
_LONG_DATA = re.compile(r"[0-9A-Fa-f]{48,}|(?:[-+.\deE]++[\], \[]++){12,}")
_EXCERPT = 100


class Fault(CompileError):
    """An error in IR. `message` is it without its place, and `line` is that place if the IR came from text."""

    message = ""
    line: int | None = None


class SyntaxFault(Fault):
    """Text that does not parse."""


class RuleFault(Fault):
    """IR that parses, but breaks a rule of its ops."""


@dataclass
class Source:
    """A piece of IR text, where in it each op began, and whether it leaves any values out."""

    text: str
    name: str = "<text>"
    first_line: int = 1
    starts: dict[Operation, int] = field(default_factory=dict)
    elided: bool = False
    weights: bytes | None = None
    """The long arrays that it refers to."""

    @classmethod
    def read(cls, path: Path) -> Self:
        text, beside = decode(read_file(path), str(path)), path.with_suffix(WEIGHTS_SUFFIX)
        return cls(text, str(path), weights=read_file(beside) if beside.is_file() else None)

    def line_at(self, position: int) -> int:
        return self.first_line + self.text.count("\n", 0, position)

    def _at[F: Fault](self, kind: type[F], position: int, message: str) -> F:
        fault = kind(self.describe(position, message))
        fault.message, fault.line = message, self.line_at(position)
        return fault

    def describe(self, position: int, message: str) -> str:
        """`file:line:column: message`, above as much of that line as a screen holds."""
        position = min(position, len(self.text))
        start = self.text.rfind("\n", 0, position) + 1
        line = self.line_at(start)
        before = _tidy(self.text[max(start, position - 10 * _EXCERPT) : position])[-_EXCERPT // 2 :]
        after = _tidy(self.text[position : position + 10 * _EXCERPT].partition("\n")[0])[:_EXCERPT]
        return f"{self.name}:{line}:{position - start + 1}: {message}\n  {before}{after}\n  {' ' * len(before)}^"

    def parse(self, ctx: Context, implicit_module: bool = True) -> ModuleOp:
        if _ONLY_COMMENTS.fullmatch(self.text):
            return ModuleOp([])
        self._check_strings_and_depth()
        parser = None
        try:
            parser = _Parser(ctx, self)
            return parser.parse_module(implicit_module)
        except ParseError as error:
            raise self._at(SyntaxFault, error.span.start, _short(error.msg)) from None
        except MemoryError:
            raise
        except Exception as error:  # xDSL's parser lets out whatever the constructors of types and ops raise.
            message = "the text is nested too deeply" if isinstance(error, RecursionError) else _short(str(error))
            raise self._at(SyntaxFault, parser.pos if parser else 0, message or "this is malformed") from None

    def _check_strings_and_depth(self) -> None:
        depth = 0
        for match in _SIGNIFICANT.finditer(self.text):
            depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(self.text[match.start()], 0)
            self.elided |= match[0] in ("...", f'"{PACKED}..."')
            if match["end"] == "":
                message = "this string has no end, or has a bad escape: the file may be truncated"
                raise self._at(SyntaxFault, match.start(), message)
            if depth > limits.TEXT_NESTING.most:
                raise self._at(SyntaxFault, match.start(), "the text is nested too deeply")

    def verify(self, module: ModuleOp, after: str | None = None) -> None:
        """Verify a module that came from this text, though passes may have changed it since. `after` is the last."""
        for fault in self.faults(module, after):
            raise fault

    def faults(self, op: Operation, after: str | None = None) -> Iterator[RuleFault]:
        """The broken rules within an op. Those after the first may only follow from it."""
        for culprit, rule in broken_rules(op):
            message = _short(f"the pass {after} made invalid IR: {rule}" if after else rule)
            if culprit in self.starts:
                yield self._at(RuleFault, self.starts[culprit], message)
            else:
                where = f"{self.name}: " if self.name else ""
                fault = RuleFault(where + message, node=getattr(culprit, "node_name", None))
                fault.message = message
                yield fault


def _tidy(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in _LONG_DATA.sub("...", text))


def _short(message: str) -> str:
    return "\n".join(_tidy(line[:2000])[:400] for line in message.strip().split("\n")[:6])


class _Parser(Parser):
    """xDSL's parser, which also notes where ops begin, and reads constants exactly and within limits."""

    def __init__(self, ctx: Context, source: Source) -> None:
        self.source, self.weights = source, source.weights
        self.begun: list[int] = []
        self.expanded = 0
        self.counted: dict[int, BytesAttr] = {}
        self.aliased = 0
        self.alias_lengths: dict[str, int] = {}
        super().__init__(ctx, source.text, source.name)

    def parse_operation(self) -> Operation:
        start = self.pos
        self.begun.append(start)
        op = super().parse_operation()
        self.begun.pop()
        self.source.starts[op] = start
        if op.name == "onnx.Constant":  # Its custom syntax reads the tensor by itself.
            self._count_expansion(next(iter(op.properties.values()), None), start)
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        """xDSL blames the token after the name, which may be the next op's."""
        try:
            kind = super()._get_op_by_name(name)
        except ParseError as error:
            self.raise_error(error.msg, self.begun[-1])
        quoted = self.source.text[self.begun[-1] : self.pos].count('"')
        if issubclass(kind, UnregisteredOp) and not quoted:
            self.raise_error(f"Operation {name} is not registered, so only its generic form is read", self.begun[-1])
        return kind

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        if isinstance(kind := super()._parse_optional_integer_or_float_type(), IntegerType):
            limits.INTEGER_BITS.check(kind.width.data, "the integer type before this")
        return kind

    def _parse_elided(self, in_onnx: bool) -> Attribute | None:
        """What the eliding printer writes for attributes that have no dialect's name to tell who should read them."""
        if in_onnx and self.source.text.startswith("[...]", self.pos):
            from siloom.dialects.onnx.attributes import Ints

            for token in ("[", "...", "]"):
                self.parse_characters(token)
            return Ints(missing())
        if in_onnx or not self.source.text.startswith("dense<...>", self.pos):
            return None
        for token in ("dense", "<", "...", ">", ":"):
            self.parse_characters(token)
        dense = object.__new__(DenseIntOrFPElementsAttr)  # Its constructor would count the values.
        vars(dense).update(type=super()._parse_dense_literal_type(), data=BytesAttr(missing()))
        return dense

    def parse_optional_attribute(self) -> Attribute | None:
        start, token = self.pos, self._current_token
        in_onnx = self._parser_state.dialect_stack[-1:] == ["onnx"]
        if (attribute := self._parse_elided(in_onnx)) is not None:
            return attribute
        if in_onnx and token.kind is MLIRTokenKind.BARE_IDENT and token.text in ("dense", "sparse"):
            from siloom.dialects.onnx.literals import parse_optional_elements

            attribute = parse_optional_elements(self)
        else:
            attribute = super().parse_optional_attribute()
        self._count_expansion(attribute, start)
        if isinstance(attribute, BytesAttr):
            with suppress(UnicodeDecodeError):  # xDSL takes any string outside ASCII for bytes.
                return StringAttr(attribute.data.decode())
        return attribute

    def _count_expansion(self, attribute: Attribute | None, start: int) -> None:
        """A few characters can stand for a large tensor, and a few lines for more than memory holds."""
        data = getattr(attribute, "data", None)
        if isinstance(data, BytesAttr) and isinstance(data.data, bytes) and id(data) not in self.counted:
            self.counted[id(data)] = data
            self.expanded += max(0, len(data.data) - 4 * (self.pos - start))
            try:
                limits.EXPANDED_BYTES.check(self.expanded, "the text")
            except CompileError as error:
                self.raise_error(str(error), start)

    def _parse_alias_def(self) -> None:
        name, before = self._current_token.text, self.pos + self.aliased
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        self.alias_lengths[name] = self.pos + self.aliased - before

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        """Aliases that each use the one before twice are quick to read, and would never finish printing."""
        self.aliased += self.alias_lengths.get(("!" if is_type else "#") + attr_or_dialect_name, 0)
        limits.ALIASED_TEXT.check(self.aliased, "the text")
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)

    def _parse_location(self) -> LocationAttr:
        """MLIR defines its location aliases at the end of the file, where xDSL cannot look ahead to them."""
        token = self._current_token
        if token.kind is MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
            self._consume_token()
            return UNKNOWN_LOC
        if token.kind is MLIRTokenKind.BYTES_LIT:  # xDSL takes a name that is not ASCII for bytes.
            name = StringAttr(self.parse_bytes_literal().decode(errors="replace"))
            if self.parse_optional_punctuation(":"):
                line, _, column = self.parse_integer(), self.parse_punctuation(":"), self.parse_integer()
                return FileLineColLoc(name, IntAttr(line), IntAttr(column))
            within = self.parse_optional_comma_separated_list(self.Delimiter.PAREN, self._parse_location)
            return NameLoc(name, within[0] if within else NoneAttr())
        return super()._parse_location()

    def _parse_dense_literal_type(self) -> Any:
        type_ = super()._parse_dense_literal_type()
        limits.EXPANDED_BYTES.check(8 * type_.element_count(), "the constant")
        return type_


def decode(data: bytes, name: str) -> str:
    """The text of a file of IR."""
    if not data or data.isspace():
        raise SyntaxFault(f"{name} is empty", remedy="Check the command that wrote it.")
    refuse_lfs_pointer(data, name)
    with suppress(UnicodeDecodeError):
        return decode_text(data)
    raise SyntaxFault(f"{name} is not UTF-8 text", remedy="If it is an ONNX model, give its name the suffix .onnx.")
