"""Constant tensors as attributes, whose text gives back the same bits.

xDSL's own `dense<...>` loses infinities, NaN payloads and the sign of zero on the way through text. These attributes
print only those spellings that any MLIR parser, xDSL's included, reads exactly.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from io import StringIO
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xdsl.dialects.builtin import ArrayAttr, BytesAttr, DenseIntOrFPElementsAttr, IntegerType, StringAttr
from xdsl.ir import Attribute, BuiltinAttribute, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from siloom.dialects.onnx.names import strings
from siloom.dialects.onnx.types import dtype_of, element_of, static_shape, tensor_type
from siloom.support.printing import elides

_MOST_LISTED = 100


def storage_dtype(type_: Attribute) -> np.dtype[Any]:
    """How a tensor's elements lie in its bytes: integers below 8 bits are extended to a byte each."""
    element, dtype = element_of(type_), dtype_of(type_)
    if isinstance(element, IntegerType) and element.width.data < 8:
        return np.dtype(np.int8 if dtype.name.startswith("int") else np.uint8)
    return dtype


@lru_cache(maxsize=4096)
def _layout(type_: Attribute) -> tuple[np.dtype[Any], tuple[int, ...], np.dtype[Any]]:
    return storage_dtype(type_), static_shape(type_) or (), dtype_of(type_)


@irdl_attr_definition
class Elements(ParametrizedAttribute, BuiltinAttribute):
    """A tensor of numbers, held as bytes and written as MLIR's `dense<...>`."""

    name = "onnx.elements"
    type: Attribute
    data: BytesAttr

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        type_ = tensor_type(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), array.shape)
        return cls(type_, BytesAttr(array.astype(storage_dtype(type_), copy=False).tobytes()))

    @classmethod
    def adopt(cls, dense: DenseIntOrFPElementsAttr[Any]) -> Self:
        """The same tensor as one of xDSL's, which stores `true` as -1."""
        if static_shape(dense.type) is None:
            raise ValueError(f"{dense.type} is not a tensor type")
        adopted = cls(dense.type, dense.data)
        return cls.of(adopted.array) if dtype_of(dense.type) == np.bool_ else adopted

    @property
    def array(self) -> NDArray[Any]:
        """The values, which share the attribute's memory and so are read-only."""
        stored, shape, dtype = _layout(self.type)
        return np.frombuffer(self.data.data, stored).reshape(shape).astype(dtype, copy=False)

    def print_builtin(self, printer: Printer) -> None:
        shown = "..." if elides(printer, prod(static_shape(self.type) or ())) else self._literal()
        printer.print_string(f"dense<{shown}> : {self.type}")

    def __repr__(self) -> str:
        return f"Elements({self.type})"

    def _literal(self) -> str:
        array, data = self.array, self.data.data
        if array.size == 0:
            return ""
        width = len(data) // array.size
        if data[-width:] == data[:width] and data == data[:width] * array.size:
            array, data = array.ravel()[:1].reshape(()), data[:width]
        if array.size <= _MOST_LISTED and array.dtype.kind != "c":
            if isinstance(element_of(self.type), IntegerType):
                return _nested(array, lambda value: str(value).lower())
            with np.errstate(invalid="ignore"):
                if np.isfinite(array).all():
                    return _nested(array, _decimal)
        return f'"0x{data.hex().upper()}"'


def _decimal(value: Any) -> str:
    """MLIR's six decimals if they give the value back, and otherwise as many as that takes."""
    texts = (f"{float(value):.{digits}e}" for digits in (6, 7, 8, 16))
    with np.errstate(over="ignore"):
        return next(text for text in texts if type(value)(float(text)) == value)


def _nested(array: Any, spell: Callable[[Any], str]) -> str:
    if np.ndim(array) == 0:
        return spell(array[()] if isinstance(array, np.ndarray) else array)
    return "[" + ", ".join(_nested(row, spell) for row in array) + "]"


@irdl_attr_definition
class StringElements(ParametrizedAttribute):
    """A tensor of text, in row-major order."""

    name = "onnx.strings"
    values: ArrayAttr[Attribute]
    type: Attribute

    def verify(self) -> None:
        shape = static_shape(self.type)
        if shape is None or prod(shape) != len(self.values):
            raise VerifyException(f"{len(self.values)} strings do not fill a {self.type}")

    @property
    def array(self) -> NDArray[Any]:
        return np.array(strings(self.values), object).reshape(static_shape(self.type) or ())

    def print_dense(self, printer: Printer) -> None:
        """Print in MLIR's spelling, which xDSL reads only where an op of ours parses it."""

        def quoted(text: str) -> str:
            stream = StringIO()
            Printer(stream).print_string_literal(text)
            return stream.getvalue()

        printer.print_string(f"dense<{_nested(self.array, quoted) if self.values else ''}> : {self.type}")


def elements(values: ArrayLike | Sequence[Any]) -> Elements | StringElements:
    """The attribute that holds an array."""
    array = np.asarray(values)
    if array.dtype.kind not in "OSU":
        return Elements.of(array)
    texts = [text.decode() if isinstance(text, bytes) else text for text in array.ravel().tolist()]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("an array of objects must hold only text")
    return StringElements(ArrayAttr(map(StringAttr, texts)), tensor_type(object, array.shape))
