"""The text form of a circuit: a line for each cell.

    latency 1
    node "Add_0"
    c0: 4 = input <[0, 0]> stage 0
    c1: 5 = add (c0, c0[3]) (not c0[1:4], 0 * 2) (1) stage 0
    result (c1) (c0, 0)

After a cell's name comes its width. A word lists its bits from the least significant: a whole cell, one of its bits or
a run of them, or a constant; inverted by `not`, and repeated by `*`. A chain's table is its width and
one number, which holds the entries side by side with the first lowest.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from xdsl.parser import AttrParser
from xdsl.printer import Printer

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind, Rate, Rom, Schedule
from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.dp.netlist import MAX_LUT_INPUTS
from siloom.dialects.dp.words import ONE, Bit, Bits, invert
from siloom.support.printing import elides

_WIDEST = 1 << 20


def runs(bits: Bits, drivers: list[int]) -> Iterator[tuple[Bit, int, int]]:
    """Split `bits` into `(first, length, repeats)`: neighbouring outputs of one cell, or one bit many times."""
    pending: tuple[Bit, int] | None = None
    for bit, copies in groupby(bits):
        repeats = len(list(copies))
        if pending and bit == pending[0] + 2 * pending[1] and drivers[bit >> 1] == drivers[pending[0] >> 1]:
            pending, repeats = (pending[0], pending[1] + 1), repeats - 1
            if not repeats:
                continue
        if pending:
            yield *pending, 1
        pending = (bit, 1) if repeats == 1 else None
        if repeats > 1:
            yield bit, 1, repeats
    if pending:
        yield *pending, 1


def _word_text(bits: Bits, circuit: Circuit) -> str:
    parts = []
    for first, length, repeats in runs(bits, circuit.drivers):
        text = str(first)
        if first > ONE:
            index = circuit.drivers[first >> 1]
            low = (first >> 1) - circuit.cells[index].net
            span = f"[{low}]" if length == 1 else f"[{low}:{low + length}]"
            text = f"{'not ' * (first & 1)}c{index}{span * (length < circuit.cells[index].width)}"
        parts.append(text + f" * {repeats}" * (repeats > 1))
    return f"({', '.join(parts)})"


def _param_text(param: Any) -> str:
    if isinstance(param, tuple):
        return f"[{', '.join(map(_param_text, param))}]"
    return hex(param) if param > 0xFFFF else str(int(param))


def _packed(values: tuple[int, ...], width: int) -> int:
    return sum(value % (1 << width) << width * index for index, value in enumerate(values))


def _unpacked(packed: int, width: int, address: Bits) -> tuple[int, ...]:
    if len(address) > MAX_LUT_INPUTS or not 0 < width <= _WIDEST or packed >> (width << len(address)):
        raise ValueError
    return tuple(packed >> width * index & (1 << width) - 1 for index in range(1 << len(address)))


def print_circuit(circuit: Circuit, printer: Printer) -> None:
    name = ""
    if printer.diagnostic.op_messages and elides(printer, len(circuit.cells)):
        printer.print_string("...")  # The shape of an adder graph is its weights, and would bury the error.
        return
    if circuit.stages is not None:
        printer.print_string(f"\nlatency {circuit.latency}")
    for index, cell in enumerate(circuit.cells):
        if cell.name != name:
            printer.print_string("\nnode ")
            printer.print_string_literal(name := cell.name)
        parts = [f"\nc{index}: {cell.width} = {cell.kind}", *(_word_text(bits, circuit) for bits in cell.inputs)]
        if cell.kind is Kind.ROM and elides(printer, cell.param.schedule.depth * cell.width):
            parts.append(f"<{_param_text(cell.param[:2])[:-1]}, ...]>")
        elif cell.kind in (Kind.LOOKUP, Kind.READ) and elides(printer, len(cell.param)):
            parts.append("<...>")
        elif cell.kind is Kind.CHAIN:
            parts.append(f"<{_param_text(tuple((width, _packed(values, width)) for width, values in cell.param))}>")
        elif cell.param is not None:
            parts.append(f"<{_param_text(cell.param)}>")
        if circuit.stages is not None:
            parts.append(f"stage {circuit.stages[index]}")
        printer.print_string(" ".join(parts))
    for result in circuit.results:
        printer.print_string("\nresult " + " ".join(_word_text(bits, circuit) for bits in result))


class CircuitParser:
    def __init__(self, parser: AttrParser) -> None:
        self.parser = parser
        self.cells: dict[str, Cell] = {}

    def circuit(self) -> Circuit:
        parser, name, net, stages, results = self.parser, "", 1, [], []
        latency = self._natural() if parser.parse_optional_keyword("latency") else None
        while (label := parser.parse_optional_identifier()) is not None:
            if label == "node":
                name = parser.parse_str_literal()
            elif label == "result":
                results.append(self._words())
            else:
                net += self._cell(label, net, name).width
                if latency is not None:
                    parser.parse_keyword("stage")
                    stages.append(self._natural())
        return Circuit(
            tuple(self.cells.values()), tuple(results), None if latency is None else tuple(stages), latency or 0
        )

    def _natural(self) -> int:
        value = self.parser.parse_integer(allow_boolean=False, allow_negative=False)
        if value > _WIDEST:
            self.parser.raise_error(f"expected a number up to {_WIDEST}")
        return value

    def _cell(self, label: str, net: int, name: str) -> Cell:
        parser = self.parser
        if label in self.cells:
            parser.raise_error(f"{label} is defined twice")
        parser.parse_punctuation(":")
        width = self._natural()
        parser.parse_punctuation("=")
        kind = parser.parse_str_enum(Kind)
        inputs, param = self._words(), None
        if parser.parse_optional_punctuation("<"):
            param = self._nested()
            parser.parse_punctuation(">")
        try:
            self.cells[label] = Cell(kind, inputs, width, _typed(kind, param, inputs), net, name)
        except (TypeError, ValueError):
            parser.raise_error(f"this is not the parameter of a `{kind}`")
        return self.cells[label]

    def _nested(self) -> Any:
        items = self.parser.parse_optional_comma_separated_list(self.parser.Delimiter.SQUARE, self._nested)
        return self.parser.parse_integer(allow_boolean=False) if items is None else tuple(items)

    def _words(self) -> tuple[Bits, ...]:
        parser, words = self.parser, []
        while (parts := parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, self._run)) is not None:
            words.append(tuple(bit for part in parts for bit in part))
        return tuple(words)

    def _run(self) -> Bits:
        parser = self.parser
        inverted = parser.parse_optional_keyword("not")
        if (label := parser.parse_optional_identifier()) is None:
            bits: Bits = (self._natural(),)
            if bits[0] > ONE:
                parser.raise_error("a constant bit is 0 or 1")
        elif label not in self.cells:
            parser.raise_error(f"a cell reads only earlier cells, and {label} is not one")
        else:
            bits = self.cells[label].outputs
            if parser.parse_optional_punctuation("["):
                low = self._natural()
                high = self._natural() if parser.parse_optional_punctuation(":") else low + 1
                if not low < high <= len(bits):
                    parser.raise_error(f"{label} has no such bits")
                parser.parse_punctuation("]")
                bits = bits[low:high]
        return (invert(bits) if inverted else bits) * (self._natural() if parser.parse_optional_punctuation("*") else 1)


def _typed(kind: Kind, param: Any, inputs: tuple[Bits, ...]) -> Any:
    if kind is Kind.CHAIN:
        tables = zip(param, inputs[1:], strict=True)
        return tuple((width, _unpacked(packed, width, address)) for (width, packed), address in tables)
    if kind is Kind.ADDRESS:
        return Schedule(*map(int, param))
    if kind is Kind.ROM:
        schedule, block, columns = param
        return Rom(Schedule(*map(int, schedule)), int(block), columns)
    return Rate(*map(int, param)) if kind in ACCUMULATORS else param
