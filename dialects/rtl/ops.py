"""What xDSL's `hw`, `comb` and `seq` lack: a register with an enable, memories, a signed product and a kept net.

All state changes on the rising edge of a `!seq.clock`.
"""

from collections.abc import Sequence
from math import prod
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.dialect_interfaces.constant_materialization import ConstantMaterializationInterface
from xdsl.dialects import hw, seq
from xdsl.dialects.builtin import (
    I64,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
    SignlessIntegerConstraint,
    StringAttr,
    TensorType,
    i1,
    i64,
)
from xdsl.interfaces import HasCanonicalizationPatternsInterface, HasFolderInterface
from xdsl.ir import Attribute, Dialect, Operation, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    MessageConstraint,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.bits import as_signed, width_of
from siloom.dialects.rtl.logic import FieldsAttr, LogicOp
from siloom.support.integers import ceil_div

DISTINCT = "rtl.distinct"
"""On a register that has neither enable nor reset: synthesis must not merge it with an equal one."""
NAME_HINT = "sv.namehint"
"""The attribute that names an op's signal or memory in the emitted Verilog."""

COMMENT = "comment"
"""The attribute of a module that is written above it."""

WIDEST_LITERAL = 1 << 13
"""A wider constant is joined from pieces. Python prints no integer of over 14,000 bits, and simulators have limits."""

MEMORY_STYLES = ("block", "distributed", "logic", "ultra")


WORD = MessageConstraint(SignlessIntegerConstraint, "expected a signless integer")


type AnyModule = hw.HWModuleOp | hw.HWModuleExternOp


def input_ports(module: AnyModule) -> list[tuple[str, TypeAttribute]]:
    return [(port.port_name.data, port.type) for port in module.module_type.ports if port.dir.data.is_input_like()]


def output_ports(module: AnyModule) -> list[tuple[str, TypeAttribute]]:
    return [(port.port_name.data, port.type) for port in module.module_type.ports if port.dir.data.is_output_like()]


def _constant(value: SSAValue) -> int | None:
    """The unsigned word, if it is known."""
    return value.owner.value.value.data % (1 << width_of(value)) if isinstance(value.owner, hw.ConstantOp) else None


def address_bits(depth: int) -> int:
    return max(1, (depth - 1).bit_length())


def image(rows: NDArray[np.uint8]) -> DenseIntOrFPElementsAttr:
    """A memory's contents, from one row of little-endian bytes for each word."""
    return DenseIntOrFPElementsAttr(
        TensorType(IntegerType(8, Signedness.UNSIGNED), rows.shape), BytesAttr(rows.tobytes())
    )


def rows_of(contents: DenseIntOrFPElementsAttr) -> NDArray[np.uint8]:
    """The rows that `image` was given."""
    return np.frombuffer(contents.data.data, np.uint8).reshape(contents.get_shape())


def words_of(contents: DenseIntOrFPElementsAttr) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in rows_of(contents)]


def _verify_memory(depth: int, addresses: list[SSAValue], style: StringAttr | None) -> None:
    if depth < 2:
        raise VerifyException("a memory holds at least two words")
    if any(width_of(address) != address_bits(depth) for address in addresses):
        raise VerifyException(f"a memory of {depth} words takes addresses of {address_bits(depth)} bits")
    if style is not None and style.data not in MEMORY_STYLES:
        raise VerifyException(f"a memory's style is one of {', '.join(MEMORY_STYLES)}")


@irdl_op_definition
class RegOp(IRDLOperation, HasCanonicalizationPatternsInterface):
    """CIRCT's `seq.compreg.ce`, which xDSL lacks: a register that takes `input` only while `enable` is high.

    While `reset` is high it takes `reset_value`, whatever the enable. It has no value at power-on.
    """

    name = "rtl.reg"

    T: ClassVar = VarConstraint("T", WORD)

    input = operand_def(T)
    clock = operand_def(seq.clock)
    enable = operand_def(i1)
    reset = opt_operand_def(i1)
    reset_value = opt_operand_def(T)
    result = result_def(T)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = "$input `,` $clock `,` $enable (`reset` $reset^ `,` $reset_value)? attr-dict `:` type($input)"

    def __init__(
        self, data: SSAValue, clock: SSAValue, enable: SSAValue, reset: tuple[SSAValue, SSAValue] | None = None
    ) -> None:
        super().__init__(operands=[data, clock, enable, *(reset or (None, None))], result_types=[data.type])

    def verify_(self) -> None:
        if (self.reset is None) != (self.reset_value is None):
            raise VerifyException("a reset and its value come together")

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (_AlwaysEnabled(),)


class _AlwaysEnabled(RewritePattern):
    """A register whose enable is tied high is a `seq.compreg`."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if (register := Register.of(op)) and register.enable and _constant(register.enable) == 1:
            plain = register._replace(enable=None).build()
            plain.attributes.update(op.attributes)
            rewriter.replace(op, plain)


class Register(NamedTuple):
    """The operands of either kind of register."""

    data: SSAValue
    clock: SSAValue
    enable: SSAValue | None = None
    reset: tuple[SSAValue, SSAValue] | None = None
    """The condition, and the value that it gives."""

    @staticmethod
    def of(op: Operation | None) -> "Register | None":
        # There may be 100,000 registers, and an operand by its position costs far less than by its name.
        if type(op) is seq.CompRegOp:
            data, clock, *rest = op.operands
            return Register(data, clock, None, (rest[0], rest[1]) if len(rest) > 1 else None)
        if type(op) is RegOp:
            data, clock, enable, *rest = op.operands
            return Register(data, clock, enable, (rest[0], rest[1]) if rest else None)
        return None

    def build(self) -> Operation:
        if self.enable is None:
            return seq.CompRegOp(self.data, self.clock, self.reset)
        return RegOp(self.data, self.clock, self.enable, self.reset)


@irdl_op_definition
class RomOp(IRDLOperation, HasFolderInterface):
    """The word at `address` of a constant table, with no delay. Followed by a register, it can be a block RAM.

    `contents` has one row of little-endian bytes for each word. An address past the end reads anything.
    """

    name = "rtl.rom"

    address = operand_def(WORD)
    contents = prop_def(DenseIntOrFPElementsAttr)
    style = opt_prop_def(StringAttr)
    result = result_def(WORD)

    traits = traits_def(Pure())
    assembly_format = "$address (`style` $style^)? `of` $contents attr-dict `:` type($address) `->` type($result)"

    def __init__(
        self, address: SSAValue, contents: DenseIntOrFPElementsAttr, width: int, style: StringAttr | None = None
    ) -> None:
        super().__init__(
            operands=[address], result_types=[IntegerType(width)], properties={"contents": contents, "style": style}
        )

    def fold(self) -> Sequence[Attribute] | None:
        if (address := _constant(self.address)) is None or width_of(self.result) > WIDEST_LITERAL:
            return None
        word = int.from_bytes(rows_of(self.contents)[min(address, self.word_count - 1)].tobytes(), "little")
        return [IntegerAttr(word, width_of(self.result))]

    @property
    def word_count(self) -> int:
        return self.contents.get_shape()[0]

    def words(self) -> list[int]:
        return words_of(self.contents)

    def verify_(self) -> None:
        shape, width = self.contents.get_shape(), width_of(self.result)
        size = ceil_div(width, 8)
        if len(shape) != 2 or shape[1] != size or len(self.contents.data.data) != shape[0] * size:
            raise VerifyException(f"contents must have one row of {size} bytes for each word")
        _verify_memory(self.word_count, [self.address], self.style)
        if width % 8 and (rows_of(self.contents)[:, -1] >> width % 8).any():
            raise VerifyException(f"a word does not fit in {width} bits")


@irdl_op_definition
class RamOp(IRDLOperation):
    """A memory with one clocked write port and any number of read ports with no delay.

    A register after each read port lets it be a block RAM. Such a register must not rely on a word that is written
    at the same edge: vendors disagree on what it gets, and synthesis is told not to care. `contents` are its words
    at power-on, in the form of a ROM's.
    """

    name = "rtl.ram"

    T: ClassVar = VarConstraint("T", WORD)

    clock = operand_def(seq.clock)
    write = operand_def(i1)
    write_address = operand_def(WORD)
    data = operand_def(T)
    addresses = var_operand_def(WORD)
    depth = prop_def(IntegerAttr[I64])
    style = opt_prop_def(StringAttr)
    contents = opt_prop_def(DenseIntOrFPElementsAttr)
    words = var_result_def(T)

    assembly_format = (
        "$depth (`style` $style^)? (`of` $contents^)? `clock` $clock `write` $data `at` $write_address `if` $write"
        " `read` $addresses attr-dict `:` type($data) `,` type($write_address) `,` functional-type($addresses, $words)"
    )

    def __init__(
        self,
        depth: int,
        clock: SSAValue,
        write: SSAValue,
        write_address: SSAValue,
        data: SSAValue,
        addresses: Sequence[SSAValue],
        style: StringAttr | None = None,
        contents: DenseIntOrFPElementsAttr | None = None,
    ) -> None:
        super().__init__(
            operands=[clock, write, write_address, data, addresses],
            result_types=[[data.type] * len(addresses)],
            properties={"depth": IntegerAttr(depth, i64), "style": style, "contents": contents},
        )

    @property
    def word_count(self) -> int:
        return self.depth.value.data

    def verify_(self) -> None:
        if not self.words or len(self.addresses) != len(self.words):
            raise VerifyException("a RAM has at least one read address, and each gives one word")
        _verify_memory(self.depth.value.data, [self.write_address, *self.addresses], self.style)
        shape = self.depth.value.data, ceil_div(width_of(self.data), 8)
        if self.contents is not None and (self.contents.get_shape(), len(self.contents.data.data)) != (
            shape,
            prod(shape),
        ):
            raise VerifyException(f"contents must have one row of {shape[1]} bytes for each word")


@irdl_op_definition
class MulOp(IRDLOperation, HasFolderInterface):
    """The product of two signed words of any widths, wrapped to the result's.

    It is emitted in the form that every synthesiser maps to the fewest multiplier blocks.
    """

    name = "rtl.mul"

    lhs = operand_def(WORD)
    rhs = operand_def(WORD)
    result = result_def(WORD)

    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue, width: int) -> None:
        super().__init__(operands=[lhs, rhs], result_types=[IntegerType(width)])

    def fold(self) -> Sequence[Attribute] | None:
        a, b, width = _constant(self.lhs), _constant(self.rhs), width_of(self.result)
        if 0 in (a, b):
            return [IntegerAttr(0, width)]
        if a is None or b is None:
            return None
        product = as_signed(a, width_of(self.lhs)) * as_signed(b, width_of(self.rhs))
        return [IntegerAttr(product % (1 << width), width)]

    def verify_(self) -> None:
        if max(width_of(self.lhs), width_of(self.rhs)) > width_of(self.result):
            raise VerifyException("a product is at least as wide as its factors")


@irdl_op_definition
class KeepOp(IRDLOperation):
    """Its input, on a net that synthesis must not optimise away."""

    name = "rtl.keep"

    T: ClassVar = VarConstraint("T", WORD)

    input = operand_def(T)
    result = result_def(T)

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($result)"

    def __init__(self, value: SSAValue) -> None:
        super().__init__(operands=[value], result_types=[value.type])


class _Materializer(ConstantMaterializationInterface):
    def materialize_constant(self, value: Attribute, type: Attribute) -> Operation | None:
        return hw.ConstantOp.create(result_types=[type], properties={"value": value})


RTL = Dialect("rtl", [RegOp, RomOp, RamOp, MulOp, KeepOp, LogicOp], [FieldsAttr], [_Materializer()])
