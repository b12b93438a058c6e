"""Read the JSON form of a Paddle 3 program into plain, checked records.

Paddle abbreviates its keys: `#` is a kind, `D` its data, `%` a value's number, `TT` its type, and `I`, `O` and `A` an
op's inputs, outputs and attributes. Kinds carry the number of their dialect, as in `1.conv2d`.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from siloom.support import limits
from siloom.support.errors import CompileError
from siloom.support.files import read_file, refuse_lfs_pointer
from siloom.transforms.paddle.node import EXPORT_REMEDY

_ELEMENT_TYPES = {
    **{f"t_f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"t_i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    "t_ui8": "uint8",
    "t_bool": "bool",
}
_SPECIAL_FLOATS = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan}
_MAX_RANK = 9  # Paddle's own limit

type Setting = bool | int | float | str | list[Setting]


@dataclass(frozen=True)
class Tensor:
    """A tensor's type. An unknown extent is negative."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Node:
    """One op. An input is a value's number, 0 if omitted. An output maps its number to its type, None if omitted."""

    kind: str
    inputs: list[int]
    outputs: dict[int, Tensor | list[Tensor] | None]
    settings: dict[str, Setting]
    in_place: bool = False


class _Malformed(Exception):
    """The JSON does not have the structure of a program."""


def read_program(path: Path) -> list[Node]:
    """The ops of the program in `path`, in order. A parameter is an op of kind `parameter` with a `name`."""
    data = read_file(path)
    refuse_lfs_pointer(data, str(path))
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise CompileError(f"{path} is not valid JSON: {error}", remedy=EXPORT_REMEDY) from error
    try:
        if _field(_field(document, "base_code", dict), "magic", str) != "pir":
            raise _Malformed("its magic word is not 'pir'")
        region = _only(_field(_field(document, "program", dict), "regions", list), "region")
        ops = _field(_only(_field(region, "blocks", list), "block"), "ops", list)
        limits.NODES.check(len(ops), str(path))
        return [_node(op) for op in ops]
    except (_Malformed, RecursionError) as error:
        raise CompileError(
            f"{path} is not a Paddle program that siloom reads: {error}", remedy=EXPORT_REMEDY
        ) from error


def _field[T](record: object, key: str, kind: type[T]) -> T:
    value = record.get(key) if isinstance(record, dict) else None
    if not isinstance(value, kind):
        raise _Malformed(f"a field {key!r} of type {kind.__name__} is missing")
    return value


def _text(text: str) -> str:
    """JSON can spell half of a character, which nothing else can then hold."""
    return text.encode(errors="replace").decode()


def _only(items: list[object], what: str) -> object:
    if len(items) != 1:
        raise _Malformed(f"it has {len(items)} of what should be one {what}")
    return items[0]


def _kind(record: object) -> str:
    return _text(_field(record, "#", str)).rpartition(".")[2]


def _node(op: Any) -> Node:
    kind = _kind(op)
    if kind == "p":
        name = _only([item for item in _field(op, "A", list) if isinstance(item, str)], "parameter name")
        return Node("parameter", [], _outputs([_field(op, "O", dict)]), {"name": _text(str(name))})
    attributes = _field(op, "A", list) if "A" in op else []
    settings = {_field(item, "N", str): _setting(_field(item, "AT", dict)) for item in attributes}
    inputs = [_field(item, "%", int) for item in _field(op, "I", list)]
    kind = ("builtin." if op["#"].startswith("0.") else "") + kind.rstrip("_")
    if not kind:
        raise _Malformed("an op has no kind")
    return Node(kind, inputs, _outputs(_field(op, "O", list)), settings, in_place=op["#"].endswith("_"))


def _outputs(records: list[object]) -> dict[int, Tensor | list[Tensor] | None]:
    return {_field(record, "%", int): _type(_field(record, "TT", dict)) for record in records}


def _type(record: object) -> Tensor | list[Tensor] | None:
    if _kind(record) == "t_vec":
        return [_tensor(item) for item in _field(record, "D", list)]
    return None if _kind(record) == "NULL" else _tensor(record)


def _tensor(record: object) -> Tensor:
    if _kind(record) != "t_dtensor":
        raise _Malformed(f"values of type {_kind(record)!r} are not supported")
    match _field(record, "D", list):
        case [element, list(shape), *_] if len(shape) <= _MAX_RANK and all(_is_extent(n) for n in shape):
            if _kind(element) not in _ELEMENT_TYPES:
                raise _Malformed(f"tensors of {_kind(element)!r} are not supported")
            return Tensor(np.dtype(_ELEMENT_TYPES[_kind(element)]), tuple(shape))
    raise _Malformed("a tensor's type has no valid shape")


def _is_extent(value: object) -> bool:
    return type(value) is int and -(2**63) <= value < 2**31


def _setting(record: Any) -> Setting:
    kind = _kind(record)
    if kind == "a_array":
        return [_setting(item) for item in _field(record, "D", list)]
    if "VD" in record and (special := _field(record, "VD", str)) in _SPECIAL_FLOATS:
        return _SPECIAL_FLOATS[special]
    data = record.get("D")
    if kind == "a_scalar" and isinstance(data, list) and data:
        data = data[-1]  # after the name of its type
    return _plain(data)


def _plain(data: object) -> Setting:
    if isinstance(data, list):
        return [_plain(item) for item in data]
    if isinstance(data, int) and not -(2**63) <= data < 2**63:
        raise _Malformed("an integer attribute does not fit in 64 bits")
    if isinstance(data, bool | int | float):
        return data
    if isinstance(data, str):
        return _text(data)
    return json.dumps(data)  # kept as text, for the handler of an op that we do not know
