"""The design in CIRCT's own syntax, with registers as `seq` ops and the other `rtl` ops spelt in its `sv` dialect.

Text is the quickest way across: CIRCT parses it several times faster than its Python bindings build the same ops.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count

from xdsl.dialects import comb, hw
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue

from siloom.dialects.bits import width_of
from siloom.dialects.rtl import KeepOp, MulOp, RamOp, RomOp, identifier
from siloom.dialects.rtl.external import Verilog
from siloom.dialects.rtl.legality import hardware_of
from siloom.dialects.rtl.logic import ZEROS, Field, LogicOp
from siloom.dialects.rtl.ops import (
    COMMENT,
    DISTINCT,
    NAME_HINT,
    WIDEST_LITERAL,
    AnyModule,
    Register,
    address_bits,
    words_of,
)
from siloom.lowering.emit.images import Images

OPTIONS = (
    "disallowPackedArrays",
    "disallowLocalVariables",
    "locationInfoStyle=none",
    "omitVersionComment",
    "emittedLineLength=120",
    "wireSpillingHeuristic=spillLargeTermsWithNamehints",
    "wireSpillingNamehintTermLimit=1",
)

type _Word = tuple[str, int]
"""A value's name and its width."""

_DEEPEST_INLINE_ROM = 64
"""A ROM up to this deep is written out as a case statement; a deeper one loads a memory image."""


# Vivado reads `ram_style` and `rom_style`, and Quartus `ramstyle` and `romstyle`. Yosys obeys the first that it finds
# in that order, and would take a ROM that is "distributed" for a LUT RAM. Quartus has no word for just any block.
_ROM_STYLES: dict[str | None, dict[str, str]] = {
    None: {},
    "block": {"rom_style": "block"},
    "ultra": {"rom_style": "block"},  # An UltraRAM cannot be initialised.
    "distributed": {"ram_style": "registers", "rom_style": "distributed", "romstyle": "logic"},
    "logic": {"ram_style": "registers", "rom_style": "distributed", "romstyle": "logic"},
}
_RAM_STYLES: dict[str | None, dict[str, str]] = {
    None: {"ramstyle": "no_rw_check"},
    "block": {"ram_style": "block", "ramstyle": "no_rw_check"},
    "distributed": {"ram_style": "distributed", "ramstyle": "MLAB, no_rw_check"},
    "logic": {"ram_style": "registers", "ramstyle": "logic"},
    "ultra": {"ram_style": "ultra"},
}


def translate(module: ModuleOp, images: Images | None) -> str:
    """CIRCT's text for a legal design. Memories load files that are added to `images`, or else list their words."""
    lines = [f'module attributes {{circt.loweringOptions = "{",".join(OPTIONS)}"}} {{']
    parameters: dict[str, Mapping[str, int]] = {}
    for op in hardware_of(module):
        if isinstance(op, hw.HWModuleExternOp):
            parameters[op.sym_name.data] = Verilog.of(op).parameters
            declared = _parameters(parameters[op.sym_name.data], values=False)
            ports = _ports(op, (f"%{number}" for number in count()))
            alias = f" attributes {{verilogName = {_quoted(op.verilog_name.data)}}}" if op.verilog_name else ""
            lines.append(f"hw.module.extern {_symbol(op.sym_name.data)}{declared}({ports}){alias}")
        else:
            lines += _ModuleWriter(op, images, parameters).write()
    return "\n".join([*lines, "}", ""])


def _symbol(name: str) -> str:
    return f"@{name}" if name.isascii() and name.isidentifier() else f"@{_quoted(name)}"


def _quoted(text: str) -> str:
    return (
        '"'
        + "".join(chr(b) if (chr(b).isalnum() and b < 128) or b == 95 else f"\\{b:02X}" for b in text.encode())
        + '"'
    )


def _ports(module: AnyModule, arguments: Iterator[str]) -> str:
    return ", ".join(
        f"in {next(arguments)} {_quoted(port.port_name.data)} : {port.type}"
        if port.dir.data.is_input_like()
        else f"out {_quoted(port.port_name.data)} : {port.type}"
        for port in module.module_type.ports
    )


def _parameters(given: Mapping[str, int], values: bool) -> str:
    items = [f"{name}: i{max(32, x.bit_length() + 1)}" + f" = {x:d}" * values for name, x in given.items()]
    return f"<{', '.join(items)}>" if items else ""


def _hint(op: Operation, default: str) -> str:
    hint = op.attributes.get(NAME_HINT)
    return identifier(hint.data) if isinstance(hint, StringAttr) else default


def _hint_attribute(op: Operation) -> str:
    return f'{{{NAME_HINT} = "{_hint(op, "")}"}}' if NAME_HINT in op.attributes else ""


def _attributes(values: Mapping[str, str]) -> str:
    """Verilog attributes, for synthesis."""
    items = [f'#sv.attribute<"{key}" = "\\"{value}\\"">' for key, value in values.items()]
    return f"{{sv.attributes = [{', '.join(items)}]}}" if items else ""


def _apart(label: str) -> str:
    """A comment on an `always` block. CIRCT merges all blocks of a kind, except those that have an attribute.

    Tables that feed each other would seem a loop in one block, and vendors' templates give a RAM a block of its own.
    """
    return f'{{sv.attributes = [#sv.attribute<"{label}", emitAsComment>]}}'


class _ModuleWriter:
    def __init__(
        self, module: hw.HWModuleOp, images: Images | None, parameters: Mapping[str, Mapping[str, int]]
    ) -> None:
        """`parameters` are those of each external module."""
        self.module, self.images, self.parameters = module, images, parameters
        block = module.body.block
        values = [*block.args, *(result for op in block.ops for result in op.results)]
        self.names: dict[SSAValue, str] = {value: f"%{number}" for number, value in enumerate(values)}
        self.lines: list[str] = []
        self.terms: dict[str, str] = {}
        """The value of each expression that has been written for an `rtl.logic`."""
        # CIRCT puts neighbouring registers with the same clock, reset and enable under one `if`.
        self.registers: dict[tuple[SSAValue | None, ...], list[str]] = defaultdict(list)

    def write(self) -> list[str]:
        ports = _ports(self.module, map(self.names.__getitem__, self.module.body.block.args))
        comment = self.module.attributes.get(COMMENT)
        attributes = f"attributes {{{COMMENT} = {_quoted(comment.data)}}}" if isinstance(comment, StringAttr) else ""
        self.lines.append(f"hw.module {_symbol(self.module.sym_name.data)}({ports}) {attributes} {{")
        for op in self.module.body.block.ops:
            self.op(op)
        return [*self.lines, "}"]

    def op(self, op: Operation) -> None:
        # Matching on names is far quicker than on xDSL's classes, whose instance checks go through ABCMeta.
        if op.name.startswith("comb."):
            return self.logic(op)
        if type(op) is LogicOp:
            return self.fields(op)
        if register := Register.of(op):
            return self.register(op, register)
        match op:
            case hw.ConstantOp():
                self.lines.append(_constant(self.names[op.result], op.value.value.data, width_of(op.result)))
            case RomOp():
                self.rom(op)
            case RamOp():
                self.ram(op)
            case MulOp():
                self.product(op)
            case KeepOp():
                keep = _attributes({"keep": "true"})
                self.wire(self.names[op.result], self.names[op.input], width_of(op.input), _hint(op, "kept"), keep)
            case hw.InstanceOp():
                self.instance(op)
            case _:
                self.lines += [line for group in self.registers.values() for line in group]
                self.lines.append(f"hw.output {self.uses(op)} : {_types(op)}" if op.operands else "hw.output")

    def uses(self, op: Operation) -> str:
        return ", ".join([self.names[operand] for operand in op.operands])

    def logic(self, op: Operation) -> None:
        uses, kind = self.uses(op), f"i{width_of(op.results[0])}"
        hint = _hint_attribute(op)
        match op.name:
            case "comb.extract":
                assert isinstance(op, comb.ExtractOp)
                text = f"{uses} from {op.low_bit.value.data} {hint} : ({_types(op)}) -> {kind}"
            case "comb.concat":
                text = f"{uses} {hint} : {_types(op)}"
            case "comb.replicate":
                text = f"{uses} {hint} : ({_types(op)}) -> {kind}"
            case "comb.icmp":
                assert isinstance(op, comb.ICmpOp)
                text = f"{comb.ICMP_COMPARISON_OPERATIONS[op.predicate.value.data]} {uses} {hint} : i{width_of(op.lhs)}"
            case _:
                text = f"{uses} {hint} : {kind}"
        self.lines.append(f"{self.names[op.results[0]]} = {op.name} {text}")

    def fields(self, op: LogicOp) -> None:
        """A table is a constant of which the address selects a bit, which synthesis takes for plain logic.

        A case, or entries of several bits, would become a memory and draw its address's registers to its output.
        """
        words = [(self.names[word], width_of(word)) for word in op.operands]
        parts: list[_Word] = []
        for field in op.fields.data:
            picked = self.picked(field, words)
            if not field.tables:
                parts += picked
                continue
            address, bits = self.term(_concat(picked)) if len(picked) > 1 else picked[0][0], field.picked
            for table in field.tables:
                truth = self.term(f"hw.constant {table} : i{1 << bits}")
                parts.append((self.term(f"sv.indexed_part_select {truth}[{address} : 1] : i{1 << bits}, i{bits}"), 1))
        hint = _hint_attribute(op)
        self.lines.append(f"{self.names[op.results[0]]} = {_concat(parts, hint)}")

    def picked(self, field: Field, words: list[_Word]) -> list[_Word]:
        parts, rest = [], field.flips
        for operand, low, length in field.runs:
            flips, rest = rest & (1 << length) - 1, rest >> length
            if operand == ZEROS:
                word = self.literal(flips, length)
            else:
                word, width = words[operand]
                if length < width:
                    word = self.term(f"comb.extract {word} from {low} : (i{width}) -> i{length}")
                if flips:
                    word = self.term(f"comb.xor {word}, {self.literal(flips, length)} : i{length}")
            parts.append((word, length))
        return parts

    def literal(self, value: int, width: int) -> str:
        if (name := self.terms.get(key := f"{value:x}:{width}")) is None:
            name = self.terms[key] = f"%e{len(self.terms)}"
            self.lines.append(_constant(name, value, width))
        return name

    def term(self, expression: str) -> str:
        if (name := self.terms.get(expression)) is None:
            name = self.terms[expression] = f"%e{len(self.terms)}"
            self.lines.append(f"{name} = {expression}")
        return name

    def register(self, op: Operation, register: Register) -> None:
        data, clock, enable, reset = register
        names = self.names
        if DISTINCT in op.attributes and not enable and not reset:
            return self.distinct_register(op, register)
        text = f'{"seq.compreg.ce" if enable else "seq.compreg"} name "{_hint(op, "r")}" {names[data]}, {names[clock]}'
        if enable:
            text += f", {names[enable]}"
        if reset:
            text += f" reset {names[reset[0]]}, {names[reset[1]]}"
        group = self.registers[clock, enable, reset[0] if reset else None]
        group.append(f"{names[op.results[0]]} = {text} : i{width_of(data)}")

    def distinct_register(self, op: Operation, register: Register) -> None:
        """Vivado heeds `keep` on the variable, and Yosys on the process."""
        result, kind, keep = self.names[op.results[0]], f"i{width_of(register.data)}", _attributes({"keep": "true"})
        variable, clock = f"%v{result[1:]}", f"%c{result[1:]}"
        self.lines += [
            f'{variable} = sv.reg name "{_hint(op, "r")}" {keep} : !hw.inout<{kind}>',
            f"{result} = sv.read_inout {variable} : !hw.inout<{kind}>",
            f"{clock} = seq.from_clock {self.names[register.clock]}",
            f"sv.always posedge {clock} {{ sv.passign {variable}, {self.names[register.data]} : {kind} }} {keep}",
        ]

    def memory(self, op: RomOp | RamOp, attributes: str) -> tuple[str, str]:
        memory, kind = (
            f"%m{self.names[op.results[0]][1:]}",
            f"!hw.inout<uarray<{op.word_count}xi{width_of(op.results[0])}>>",
        )
        self.lines.append(f'{memory} = sv.reg name "{_hint(op, "memory")}" {attributes} : {kind}')
        if op.contents is not None and self.images is None:
            self.initial_words(memory, kind, words_of(op.contents), width_of(op.results[0]))
        elif op.contents is not None and self.images is not None:
            # The module's name already has the node's, so the last word of the memory's is enough.
            name = f"{self.module.sym_name.data}_{_hint(op, 'rom').rpartition('_')[2]}"
            file = self.images.add(op.contents, width_of(op.results[0]), name)
            self.lines.append(f"sv.initial {{ sv.readmem {memory}, {_quoted(file)}, MemBaseHex : {kind} }}")
        return memory, kind

    def initial_words(self, memory: str, kind: str, words: list[int], width: int) -> None:
        bits = address_bits(len(words))
        self.lines.append("sv.initial {")
        for index, word in enumerate(words):
            address, value, place = (f"{memory}_{role}{index}" for role in "avp")
            self.lines += [
                _constant(address, index, bits),
                _constant(value, word, width),
                f"{place} = sv.array_index_inout {memory}[{address}] : {kind}, i{bits}",
                f"sv.bpassign {place}, {value} : i{width}",
            ]
        self.lines.append("}")

    def read(self, memory: str, kind: str, address: SSAValue, word: SSAValue) -> None:
        place = f"%p{self.names[word][1:]}"
        self.lines += [
            f"{place} = sv.array_index_inout {memory}[{self.names[address]}] : {kind}, i{width_of(address)}",
            f"{self.names[word]} = sv.read_inout {place} : !hw.inout<i{width_of(word)}>",
        ]

    def rom(self, op: RomOp) -> None:
        if op.word_count <= _DEEPEST_INLINE_ROM and (op.style is None or op.style.data != "block"):
            return self.case_table(op)
        memory, kind = self.memory(op, _attributes(_ROM_STYLES[op.style.data if op.style else None]))
        self.read(memory, kind, op.address, op.result)

    def case_table(self, op: RomOp) -> None:
        result, width, bits = self.names[op.result], width_of(op.result), width_of(op.address)
        number, words = result[1:], op.words()
        # Icarus complains of a part-select inside always_comb, so the address gets a net of its own.
        self.wire(f"%i{number}", self.names[op.address], bits, f"{_hint(op, 'rom')}_address")
        self.lines += [
            f'%t{number} = sv.reg name "{_hint(op, "rom")}" : !hw.inout<i{width}>',
            f"{result} = sv.read_inout %t{number} : !hw.inout<i{width}>",
            *(_constant(f"%t{number}_{index}", word, width) for index, word in enumerate(words)),
            f"sv.alwayscomb {{ sv.case %i{number} : i{bits}",
        ]
        for index in range(len(words)):
            label = f"case b{index:0{bits}b}" if index < len(words) - 1 else "default"
            self.lines.append(f"{label}: {{ sv.bpassign %t{number}, %t{number}_{index} : i{width} }}")
        self.lines.append(f"}} {_apart('table')}")

    def ram(self, op: RamOp) -> None:
        style = op.style.data if op.style else None
        # An UltraRAM's row may hold several words, so one is read as its neighbour is written.
        styles = _RAM_STYLES[style] | ({} if style == "ultra" else {"no_rw_check": "true"})
        memory, kind = self.memory(op, _attributes(styles))
        for address, word in zip(op.addresses, op.words, strict=True):
            self.read(memory, kind, address, word)
        place, address = f"%w{memory[2:]}", op.write_address
        self.lines.append(f"{place} = sv.array_index_inout {memory}[{self.names[address]}] : {kind}, {address.type}")
        write = f"sv.passign {place}, {self.names[op.data]} : {op.data.type}"
        clock = f"%c{memory[2:]}"
        self.lines += [
            f"{clock} = seq.from_clock {self.names[op.clock]}",
            f"sv.always posedge {clock} {{ sv.if {self.names[op.write]} {{ {write} }} }} {_apart('write port')}",
        ]

    def product(self, op: MulOp) -> None:
        """`$signed(a) * $signed(b)` at the factors' own widths, assigned to a net of the product's, as vendors ask.

        Verilog extends the factors there, so the casts must stay inside that assignment. Each factor has a net of its
        own for that: a cast that two products shared would be moved out, and lose its sign.
        """
        number, width, name = self.names[op.result][1:], width_of(op.result), _hint(op, "product")
        for side, factor in (("a", op.lhs), ("b", op.rhs)):
            net, bits = f"%{side}{number}n", width_of(factor)
            self.wire(net, self.names[factor], bits, f"{name}_{side}")
            self.lines.append(f'%{side}{number} = sv.system "signed"({net}) : (i{bits}) -> i{width}')
        self.lines.append(f"%x{number} = comb.mul %a{number}, %b{number} : i{width}")
        self.wire(self.names[op.result], f"%x{number}", width, name)

    def wire(self, result: str, source: str, width: int, name: str, attributes: str = "") -> None:
        """A net that CIRCT will not inline, since it has a symbol."""
        net, kind = f"%n{result[1:]}", f"i{width}"
        self.lines += [
            f'{net} = sv.wire sym @{net[1:]} name "{name}" {attributes} : !hw.inout<{kind}>',
            f"sv.assign {net}, {source} : {kind}",
            f"{result} = sv.read_inout {net} : !hw.inout<{kind}>",
        ]

    def instance(self, op: hw.InstanceOp) -> None:
        inputs = zip(op.arg_names, op.inputs, strict=True)
        outputs = zip(op.result_names, op.outputs, strict=True)
        results, callee = ", ".join(self.names[result] for result in op.outputs), op.module_name.root_reference.data
        self.lines.append(
            f"{results}{' = ' if results else ''}hw.instance {_quoted(op.instance_name.data)}"
            f" {_symbol(callee)}{_parameters(self.parameters.get(callee, {}), values=True)}"
            f"({', '.join(f'{_quoted(port.data)}: {self.names[value]}: {value.type}' for port, value in inputs)})"
            f" -> ({', '.join(f'{_quoted(port.data)}: {value.type}' for port, value in outputs)})"
        )


def _concat(parts: list[_Word], hint: str = "") -> str:
    names, widths = zip(*reversed(parts), strict=True)
    return f"comb.concat {', '.join(names)} {hint} : i{', i'.join(map(str, widths))}"


def _types(op: Operation) -> str:
    return ", ".join([f"i{width_of(operand)}" for operand in op.operands])


def _constant(name: str, value: int, width: int) -> str:
    if width <= WIDEST_LITERAL:
        return f"{name} = hw.constant 0x{value & (1 << width) - 1:X} : i{width}"
    lows = reversed(range(0, width, WIDEST_LITERAL))
    parts = [(f"%k{name[1:]}_{low}", value >> low, min(width - low, WIDEST_LITERAL)) for low in lows]
    names, kinds = ", ".join(part for part, _, _ in parts), ", ".join(f"i{bits}" for _, _, bits in parts)
    return "\n".join([*(_constant(*part) for part in parts), f"{name} = comb.concat {names} : {kinds}"])
