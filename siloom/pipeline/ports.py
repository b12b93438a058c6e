"""Names and meanings for the ports of text that was written without them."""

from math import prod

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, SSAValue

from siloom.dialects import flow, qint, qreal
from siloom.dialects.onnx.names import PORT_NAME, text
from siloom.dialects.qint.types import is_integer_tensor
from siloom.dialects.syntax import integers
from siloom.support.errors import CompileError


def name_ports(function: FuncOp, *, exactly: bool = True) -> None:
    """A port with no `qint.codes` carries plain integers, and is called as its value is, or `input_N` or `output_N`.

    No data file holds an integer of over 64 bits. Such a port is refused, or without `exactly` is declared float64.
    """
    if (returned := function.get_return_op()) is None or not function.args or not returned.operands:
        raise CompileError("a design needs a function with at least one input and one output")
    sides = (("input", "arg_attrs", function.args), ("output", "res_attrs", returned.operands))
    for (side, key, values), known in zip(sides, qint.port_codes(function), strict=True):
        given = getattr(function, key) or [DictionaryAttr({})] * len(values)
        marks = [dict(each.data) for each in given]
        names = [_name(*port) for port in zip(values, known, marks, strict=True)]
        for index, (value, codes, mark) in enumerate(zip(values, known, marks, strict=True)):
            name = names[index] if names[index] and names.count(names[index]) == 1 else f"{side}_{index}"
            if side == "output" and qreal.is_real(value):
                mark.setdefault(qreal.PORT, qreal.TensorAttr(StringAttr(name), StringAttr("float32")))
            elif not is_integer_tensor(value) and not isinstance(value.type, flow.StreamType):
                raise CompileError(f"the {side} {name!r} is a {value.type}, and not a tensor or a stream of !qint.int")
            elif codes is None:
                mark |= _plain(name, value, exactly)
            else:
                mark |= _checked(codes, value, mark)
            if codes and side == "input" and not _can_be_sent(codes):
                raise CompileError(f"the input {name!r} needs a finite offset, and a finite scale that is not zero")
        stated = [codes.tensor for codes in known if codes and side == "input"]
        if twice := [name for name in stated if stated.count(name) > 1]:
            raise CompileError(f"two inputs are called {twice[0]!r}", remedy="Rename one.")
        function.properties[key] = ArrayAttr(map(DictionaryAttr, marks))


def _can_be_sent(codes: qint.Codes) -> bool:
    return bool(np.all(codes.scale) and np.isfinite(codes.scale).all() and np.isfinite(codes.offset).all())


def _name(value: SSAValue, codes: qint.Codes | None, marks: dict[str, Attribute]) -> str:
    return codes.tensor if codes else text(marks.get(PORT_NAME)) or value.name_hint or ""


def _plain(name: str, value: SSAValue, exactly: bool) -> dict[str, Attribute]:
    """A stream's tensor has its axes in the order of travel."""
    stream = value.type.data if isinstance(value.type, flow.StreamType) else None
    shape, limits = ((1, *stream.shape), stream.range) if stream else (qint.shape_of(value), qint.range_of(value))
    fitting = (
        each.dtype.name
        for each in map(np.iinfo, (np.int64, np.uint64))
        if each.min <= limits.lo and limits.hi <= each.max
    )
    if (dtype := next(fitting, "float64")) == "float64" and exactly:
        remedy = f'If floats will do, say so: {{qint.codes = #qint.codes<"{name}", float64 {list(shape)}>}}.'
        raise CompileError(f"the port {name!r} has integers of over 64 bits, which no data file holds", remedy=remedy)
    marks = dict(qint.port_attributes(qint.Codes(name, shape, dtype)).data)
    return marks | ({flow.PORT_AXES: integers(range(len(shape)))} if stream else {})


def _checked(codes: qint.Codes, value: SSAValue, marks: dict[str, Attribute]) -> dict[str, Attribute]:
    """What a port that has its codes still lacks."""
    stream = value.type.data if isinstance(value.type, flow.StreamType) else None
    if stream.size != prod(codes.shape) if stream else qint.shape_of(value) != tuple(codes.shape):
        raise CompileError(f"the port of {codes.tensor!r} must have its tensor's shape, {list(codes.shape)}")
    if not stream:
        return {}
    axes = marks.get(flow.PORT_AXES, integers(range(len(codes.shape))))
    if not flow.is_order(axes, len(codes.shape)):
        cause = f"{flow.PORT_AXES} of the port of {codes.tensor!r} must name each of its {len(codes.shape)} axes once"
        raise CompileError(cause, remedy="Write it as array<i64: 0, 1, ...>, or leave it out.")
    return {flow.PORT_AXES: axes}
