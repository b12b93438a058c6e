"""ONNX's types in onnx-mlir's spelling: `i8` is signed, `ui8` unsigned and `i1` Boolean."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from onnx import TensorProto, TypeProto, helper
from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    ComplexType,
    IntegerType,
    NoneType,
    Signedness,
    TensorType,
    TupleType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from siloom.support.errors import CompileError

Shape = tuple[int | None, ...]
"""The size of each axis, or None where it is not known."""


class ForeignTypeError(CompileError, ValueError):
    """A type that ONNX lacks: a broken rule to a verifier, and a message to whoever ran a pass on the wrong level."""


@irdl_attr_definition
class StringType(ParametrizedAttribute, TypeAttribute):
    """The element type of a tensor of text."""

    name = "onnx.String"


@irdl_attr_definition
class SeqType(ParametrizedAttribute, TypeAttribute):
    """A sequence of any length."""

    name = "onnx.Seq"
    element: Attribute


@irdl_attr_definition
class OptType(ParametrizedAttribute, TypeAttribute):
    """A value that may be absent at run time."""

    name = "onnx.Opt"
    element: Attribute


@irdl_attr_definition
class UnknownType(ParametrizedAttribute, TypeAttribute):
    """The type of a value that the file does not declare and no rule can infer."""

    name = "onnx.Unknown"


UNKNOWN = UnknownType()
NONE = NoneType()

_ELEMENTS: dict[int, Attribute] = {
    TensorProto.BOOL: builtin.i1,
    TensorProto.STRING: StringType(),
    TensorProto.FLOAT: builtin.f32,
    TensorProto.DOUBLE: builtin.f64,
    TensorProto.FLOAT16: builtin.f16,
    TensorProto.BFLOAT16: builtin.bf16,
    TensorProto.COMPLEX64: ComplexType(builtin.f32),
    TensorProto.COMPLEX128: ComplexType(builtin.f64),
    TensorProto.FLOAT8E4M3FN: builtin.Float8E4M3FNType(),
    TensorProto.FLOAT8E4M3FNUZ: builtin.Float8E4M3FNUZType(),
    TensorProto.FLOAT8E5M2: builtin.Float8E5M2Type(),
    TensorProto.FLOAT8E5M2FNUZ: builtin.Float8E5M2FNUZType(),
    TensorProto.FLOAT8E8M0: builtin.Float8E8M0FNUType(),
    TensorProto.FLOAT6E2M3: builtin.Float6E2M3FNType(),
    TensorProto.FLOAT6E3M2: builtin.Float6E3M2FNType(),
    TensorProto.FLOAT4E2M1: builtin.Float4E2M1FNType(),
    **{getattr(TensorProto, f"INT{n}"): IntegerType(n) for n in (2, 4, 8, 16, 32, 64)},
    **{getattr(TensorProto, f"UINT{n}"): IntegerType(n, Signedness.UNSIGNED) for n in (2, 4, 8, 16, 32, 64)},
}
_CODES = {element: code for code, element in _ELEMENTS.items()}
_CODES |= {IntegerType(n, Signedness.SIGNED): _CODES[IntegerType(n)] for n in (2, 4, 8, 16, 32, 64)}


def element_type(kind: Any) -> Attribute:
    """The element type for a `TensorProto` code, a NumPy dtype, or an element type itself."""
    if isinstance(kind, Attribute):
        return kind
    if not isinstance(kind, int | np.integer):
        dtype = np.dtype(kind)
        kind = TensorProto.STRING if dtype.kind in "OSU" else helper.np_dtype_to_tensor_dtype(dtype)
    if kind not in _ELEMENTS:
        raise ValueError(f"{kind} is not one of ONNX's element types")
    return _ELEMENTS[int(kind)]


def element_code(element: Attribute) -> int:
    """The `TensorProto` code of an element type."""
    if element not in _CODES:
        raise ForeignTypeError(f"{element} is not one of ONNX's element types")
    return _CODES[element]


def tensor_type(element: Any, shape: Sequence[int | None] | None) -> Attribute:
    """A tensor type, unranked if `shape` is None. `element` is anything that `element_type` takes."""
    return _tensor_type(element_type(element), None if shape is None else tuple(shape))


@lru_cache(maxsize=4096)
def _tensor_type(element: Attribute, shape: Shape | None) -> Attribute:
    if shape is None:
        return UnrankedTensorType(element)
    return TensorType(element, [DYNAMIC_INDEX if size is None else int(size) for size in shape])


def _type(value: SSAValue | Attribute) -> Attribute:
    return value.type if isinstance(value, SSAValue) else value


def shape_of(value: SSAValue | Attribute) -> Shape | None:
    """The shape of a value or type, or None if it is not a ranked tensor."""
    type_ = _type(value)
    if not isinstance(type_, TensorType):
        return None
    return tuple(None if size == DYNAMIC_INDEX else size for size in type_.get_shape())


def static_shape(value: SSAValue | Attribute) -> tuple[int, ...] | None:
    """The shape of a value or type if all of it is known, or else None."""
    type_ = _type(value)
    return type_.get_shape() if isinstance(type_, TensorType) and DYNAMIC_INDEX not in type_.get_shape() else None


def element_of(value: SSAValue | Attribute) -> Attribute | None:
    """The element type of a value or type, or None if it is not a tensor."""
    type_ = _type(value)
    return type_.element_type if isinstance(type_, TensorType | UnrankedTensorType) else None


def dtype_of(value: SSAValue | Attribute) -> np.dtype[Any]:
    """The NumPy dtype of a value or type. Text, and whatever is not a tensor, has dtype `object`."""
    element = element_of(value)
    return np.dtype(object) if element is None else helper.tensor_dtype_to_np_dtype(element_code(element))


def type_from_proto(proto: TypeProto) -> Attribute:
    match proto.WhichOneof("value"):
        case "tensor_type" if proto.tensor_type.elem_type:
            tensor = proto.tensor_type
            # Some exporters write -1 for a dynamic axis.
            sizes = [d.dim_value if d.HasField("dim_value") and d.dim_value != -1 else None for d in tensor.shape.dim]
            if any(size is not None and size < 0 for size in sizes):
                raise ValueError(f"the shape {sizes} has a negative size")
            return tensor_type(tensor.elem_type, sizes if tensor.HasField("shape") else None)
        case "sequence_type":
            return SeqType(type_from_proto(proto.sequence_type.elem_type))
        case "optional_type":
            return OptType(type_from_proto(proto.optional_type.elem_type))
        case "map_type":
            parts: list[Any] = [element_type(proto.map_type.key_type), type_from_proto(proto.map_type.value_type)]
            return TupleType(ArrayAttr(parts))
        case "tensor_type" | None:
            return UNKNOWN
        case other:
            raise ValueError(f"values of {other.replace('_', ' ')} are not supported")


@lru_cache(maxsize=4096)
def type_to_proto(type_: Attribute) -> TypeProto:
    """The type as ONNX's message, which is shared: copy it before changing it."""
    if (element := element_of(type_)) is not None:
        return helper.make_tensor_type_proto(element_code(element), shape_of(type_))
    if isinstance(type_, SeqType):
        return helper.make_sequence_type_proto(type_to_proto(type_.element))
    if isinstance(type_, OptType):
        return helper.make_optional_type_proto(type_to_proto(type_.element))
    if isinstance(type_, TupleType) and len(type_.types) == 2:
        key, value = type_.types.data
        held = tensor_type(value, ()) if value in _CODES else value
        return helper.make_map_type_proto(element_code(key), type_to_proto(held))
    if isinstance(type_, UnknownType):
        return TypeProto()
    raise ForeignTypeError(f"{type_} is not an ONNX type")


@lru_cache(maxsize=4096)
def type_name(type_: Attribute) -> str | None:
    """The type as ONNX's constraints name it, such as `seq(tensor(float))`, or None if part of it is unknown."""

    def code_name(code: int) -> str:
        return str(TensorProto.DataType.Name(code)).lower()

    def spell(proto: TypeProto) -> str:
        match proto.WhichOneof("value"):
            case "tensor_type":
                return f"tensor({code_name(proto.tensor_type.elem_type)})"
            case "sequence_type":
                return f"seq({spell(proto.sequence_type.elem_type)})"
            case "optional_type":
                return f"optional({spell(proto.optional_type.elem_type)})"
            case "map_type":
                value = spell(proto.map_type.value_type)
                bare = value[len("tensor(") : -1] if value.startswith("tensor(") else value
                return f"map({code_name(proto.map_type.key_type)},{bare})"
        return "?"

    name = spell(type_to_proto(type_))
    return None if "?" in name else name


def meet(a: Attribute, b: Attribute) -> Attribute | None:
    """The type that holds all that `a` and `b` each say about one value, or None if they contradict each other."""
    if a is b or isinstance(b, UnknownType) or a == b:
        return a
    if isinstance(a, UnknownType):
        return b
    if isinstance(a, SeqType | OptType) and isinstance(b, SeqType | OptType):
        inner = meet(a.element, b.element) if type(a) is type(b) else None
        return None if inner is None else type(a)(inner)
    if NONE in (a, b) or type_name(a) != type_name(b):
        return None
    first, second = shape_of(a), shape_of(b)
    if first is None or second is None:
        return a if second is None else b
    if len(first) != len(second) or any(None not in (m, n) and m != n for m, n in zip(first, second, strict=True)):
        return None
    return tensor_type(element_of(a), [n if m is None else m for m, n in zip(first, second, strict=True)])


def join(a: Attribute, b: Attribute) -> Attribute:
    """The type of a value that comes from either an `a` or a `b`."""
    if a == b:
        return a
    if UNKNOWN in (a, b):
        return UNKNOWN
    if isinstance(a, OptType) or isinstance(b, OptType):
        return OptType(join(*(t.element if isinstance(t, OptType) else t for t in (a, b))))
    if isinstance(a, SeqType) and isinstance(b, SeqType):
        return SeqType(join(a.element, b.element))
    if element_of(a) is None or type_name(a) != type_name(b):
        raise ValueError(f"one value cannot be both {a} and {b}")
    first, second = shape_of(a), shape_of(b)
    if first is None or second is None or len(first) != len(second):
        return tensor_type(element_of(a), None)
    return tensor_type(element_of(a), [m if m == n else None for m, n in zip(first, second, strict=True)])


def broadcast(*shapes: Shape | None) -> Shape | None:
    """NumPy's broadcasting, over shapes that may be partly or wholly unknown."""
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result: list[int | None] = []
    for axis in range(-max(map(len, known)), 0):
        sizes = {shape[axis] for shape in known if len(shape) >= -axis} - {1}
        if len(sizes - {None}) > 1:
            raise ValueError(f"the shapes {' and '.join(str(list(shape)) for shape in known)} do not broadcast")
        result.append(next(iter(sizes - {None} or sizes), 1))
    return tuple(result)
