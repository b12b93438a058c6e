"""Read a `.pdiparams` file.

The file is the parameters one after another, in the order of their sorted names, which it does not hold. Each is a
version, a count of offset tables, a second version, a protobuf message with the element type and shape, and the data.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siloom.frontends.paddle.program import Tensor
from siloom.support.errors import CompileError
from siloom.support.files import read_file, refuse_lfs_pointer

ELEMENT_TYPES = {0: "?", 1: "<i2", 2: "<i4", 3: "<i8", 4: "<f2", 5: "<f4", 6: "<f8", 20: "u1", 21: "i1"}
"""NumPy's name for each number of Paddle's `VarType`."""

_TYPE_FIELD, _DIMENSION_FIELD = 0x08, 0x10


class _Damaged(Exception):
    """The bytes are not what the format, or the program, says."""


@dataclass
class _Cursor:
    data: memoryview

    def take(self, count: int) -> memoryview:
        if count > len(self.data):
            raise _Damaged("the file ends too soon")
        taken, self.data = self.data[:count], self.data[count:]
        return taken

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.integer(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise _Damaged("its header is not valid")

    def fields(self) -> Iterator[tuple[int, int]]:
        while len(self.data):
            yield self.varint(), self.varint()


def read_parameters(path: Path, declared: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    """The parameters in `path` by name, given the name and type that the program declares for each."""
    if not declared:
        return {}
    remedy = "Keep the .json and .pdiparams files of one paddle.jit.save call side by side."
    try:
        data = read_file(path)
    except CompileError as error:
        raise CompileError(f"the program's parameters are missing: {error.cause}", remedy=remedy) from None
    refuse_lfs_pointer(data, str(path))
    cursor, arrays = _Cursor(memoryview(data)), {}
    for name in sorted(declared):
        try:
            arrays[name] = _read_tensor(cursor, declared[name])
        except _Damaged as error:
            raise CompileError(f"cannot read parameter {name!r} from {path}: {error}", remedy=remedy) from error
    if len(cursor.data):
        raise CompileError(f"{path} holds more than the {len(declared)} parameters of the program", remedy=remedy)
    return arrays


def _read_tensor(cursor: _Cursor, declared: Tensor) -> NDArray[Any]:
    if cursor.integer(4) or cursor.integer(8) or cursor.integer(4):
        raise _Damaged("it is not a dense tensor of a known version")
    fields = list(_Cursor(cursor.take(cursor.integer(4))).fields())
    shape = tuple(value for key, value in fields if key == _DIMENSION_FIELD)
    code = dict(fields).get(_TYPE_FIELD, -1)
    if code not in ELEMENT_TYPES:
        raise _Damaged(f"its element type ({code}) is not supported")
    dtype = np.dtype(ELEMENT_TYPES[code])
    if Tensor(dtype, shape) != declared:
        raise _Damaged(f"it is {dtype}{list(shape)}, but the program declares {declared.dtype}{list(declared.shape)}")
    return np.frombuffer(cursor.take(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
