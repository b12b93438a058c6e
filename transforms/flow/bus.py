"""Ports whose beats are prescribed: by a DMA engine's bus, by video, or by a fixed latency."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import DenseArrayBase, FunctionType, IntegerAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from siloom.dialects.flow import Packing, RepackOp, Stream, StreamType, labels, stream_of
from siloom.dialects.flow.base import PORT_PICTURE
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import options_of
from siloom.dialects.state import inputs_of, outputs_of
from siloom.dialects.syntax import integer, listed
from siloom.support.errors import CompileError
from siloom.support.integers import ceil_div
from siloom.support.options import BUS_WIDTHS, Options
from siloom.transforms.flow.converters import route

BUS_WIDTH = "flow.bus_width"


@dataclass(frozen=True)
class PortFormat:
    """`tdata` has `lanes` fields of `bits`. On a bus both may exceed the stream's own, and there is a `tkeep`."""

    lanes: int
    bits: int
    tkeep: bool

    @property
    def width(self) -> int:
        return ceil_div(self.lanes * self.bits, 8) * 8


def port_format(function: FuncOp, stream: Stream) -> PortFormat:
    """How a stream lies on one of the function's ports. On a bus, each element is an integer type of C."""
    if not isinstance(bus := function.attributes.get(BUS_WIDTH), IntegerAttr):
        return PortFormat(stream.lanes, stream.bits, tkeep=False)
    if bus.value.data not in BUS_WIDTHS:
        raise CompileError(f"{BUS_WIDTH} must be a power of two from {BUS_WIDTHS[0]} to {BUS_WIDTHS[-1]}")
    if (form := _on_bus(stream, bus.value.data)).lanes < stream.lanes:
        raise CompileError(f"a port has {stream.lanes} lanes, and its bus carries {form.lanes}")
    return form


def _on_bus(stream: Stream, width: int) -> PortFormat:
    bits = max(8, 1 << (stream.bits - 1).bit_length())
    if bits > width:
        raise CompileError(
            f"a port's elements have {stream.bits} bits, which a bus of {width} cannot carry",
            remedy=f"Give --bus-width {bits} or more.",
        )
    return PortFormat(width // bits, bits, tkeep=True)


class Picture(NamedTuple):
    line: int
    channels: int


def pictures(function: FuncOp) -> list[Picture | None]:
    """For each input and then each output, its picture if it is framed as video."""
    signature, found = function.function_type, list[Picture | None]()
    for kinds, marks in ((signature.inputs, function.arg_attrs), (signature.outputs, function.res_attrs)):
        for index, kind in enumerate(kinds):
            sizes = marks.data[index].data.get(PORT_PICTURE) if marks and index < len(marks) else None
            if not isinstance(sizes, DenseArrayBase) or not isinstance(kind, StreamType):
                found.append(None)
            elif len(sizes) == 2 and min(listed(sizes)) > 0 and kind.data.size % prod(listed(sizes)) == 0:
                found.append(Picture(*listed(sizes)))
            else:
                raise CompileError(f"{PORT_PICTURE} must give a line and channels that make up the port's tensor")
    return found


def _prescribed(function: FuncOp, options: Options) -> list[Packing | None]:
    """For each input and then each output, the packing that the options ask of it."""

    def packing(stream: Stream, picture: Picture | None) -> Packing | None:
        if options.bus_width is not None:
            return Packing.of(min(_on_bus(stream, options.bus_width).lanes, stream.size), stream.size)
        return Packing.of(stream.size) if options.fixed_latency else picture and Packing.of(picture.channels)

    ports = [*range(len(inputs_of(function))), *(len(function.args) + i for i in range(len(outputs_of(function))))]
    ends = enumerate(zip(_streams(function), pictures(function), strict=True))
    return [packing(*end) if index in ports else None for index, end in ends]


def _streams(function: FuncOp) -> list[Stream]:
    signature = function.function_type
    return [kind.data for kind in (*signature.inputs, *signature.outputs) if isinstance(kind, StreamType)]


def port_cycles(function: FuncOp, options: Options) -> int:
    """How long a sample takes on the slowest port that is prescribed. It is an error if that exceeds `cycles`."""
    ports = zip(_streams(function), _prescribed(function, options), strict=True)
    beats, size = max(((packing.beats(x.size), x.size) for x, packing in ports if packing), default=(1, 0))
    if options.cycles is not None and beats > options.cycles:
        way = f"on a bus of {options.bus_width} bits" if options.bus_width else "at a pixel a beat"
        raise CompileError(
            f"a sample of {size} elements takes {beats} cycles {way}",
            remedy=f"Give --cycles {beats} or more{', or a wider --bus-width' * bool(options.bus_width)}.",
        )
    return beats


@dataclass(frozen=True)
class AdaptPorts(ModulePass):
    """Repack each port as the options ask: to fill `bus_width` bits, to a pixel for `video`, or to a whole sample.

    A repack that already stands at a port is replaced. It fails if a sample would take longer there than `cycles`.
    """

    name = "flow-adapt-ports"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function, options = only_function(op), options_of(op)
        if not any(packings := _prescribed(function, options)):
            return
        if options.bus_width is not None:
            function.attributes[BUS_WIDTH] = integer(options.bus_width)
        block, returned = function.body.block, function.get_return_op()
        assert returned is not None
        # No repack that is added may be slower than the slowest stream that is there.
        budget = max(port_cycles(function, options), *(stream_of(x).beats for each in block.ops for x in each.operands))
        for argument, packing in zip(tuple(block.args), packings, strict=False):
            if packing is None:
                continue
            inner: SSAValue = argument
            while isinstance(user := inner.get_user_of_unique_use(), RepackOp) and not labels(user.result):
                inner = user.result
            uses, wanted = list(inner.uses), stream_of(inner).packing
            port = Rewriter.replace_value_with_new_type(argument, StreamType(stream_of(argument).packed(packing)))
            adapted = _repacked(port, wanted, budget, InsertPoint.at_start(block)) if uses else port
            for use in uses:
                use.operation.operands[use.index] = adapted
        for index, result in enumerate(tuple(returned.operands)):
            if (packing := packings[len(block.args) + index]) is None:
                continue
            while isinstance(result.owner, RepackOp) and result.has_one_use():
                result = result.owner.input
            returned.operands[index] = _repacked(result, packing, budget, InsertPoint.before(returned))
        for each in reversed(list(block.ops)):
            if isinstance(each, RepackOp) and not each.result.uses:
                block.erase_op(each)
        function.function_type = FunctionType.from_lists(block.arg_types, returned.operand_types)


def _repacked(value: SSAValue, packing: Packing, budget: int, place: InsertPoint) -> SSAValue:
    stream = stream_of(value)
    for step in route(stream.packing, packing, stream.size, budget)[1:]:
        repack = RepackOp(value, step)
        Rewriter.insert_op(repack, place)
        value, place = repack.result, InsertPoint.after(repack)
    return value
