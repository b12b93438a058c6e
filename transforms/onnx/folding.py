"""Constant folding, by ONNX's reference implementations.

A quantised graph means what it computes in real arithmetic, so there a float result is folded only if it is exact.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from onnx import NodeProto
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.onnx import ConstantOp, Graph, OnnxOp, dtype_of, shape_of, static_shape
from siloom.dialects.onnx.attributes import attribute_to_proto
from siloom.dialects.onnx.schemas import newest_opsets
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.transforms.onnx.one_to_one import is_pointwise
from siloom.transforms.onnx.rewriting import Replacement, Rule, apply_rules
from siloom.transforms.onnx.runtime import run_alone
from siloom.transforms.onnx.values import is_quantised, producer, rounds_to_few_bits

DEFAULT_LIMIT = 1 << 18

_SELECTING = """
    Abs ArgMax ArgMin Ceil Clip Concat ConstantOfShape Equal Expand EyeLike Flatten Floor Gather GatherElements GatherND
    Greater GreaterOrEqual Identity IsInf IsNaN Less LessOrEqual Max Min Neg Pad ReduceMax ReduceMin Relu Reshape Round
    Sign Slice Split Squeeze Tile Transpose Trilu Unsqueeze Where
"""
_NEVER_ROUND = frozenset(_SELECTING.split())
_MAY_ROUND = frozenset(("CumSum", "MatMul", "Range", "ReduceMean", "ReduceProd", "ReduceSum", "ScatterND"))
"""Folded besides the pointwise operators. Quantisers never are: they are what says that a weight is an integer."""

_RATIONAL: dict[str, Callable[..., Fraction]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Reciprocal": lambda x: 1 / x,
}
_MOST_EXACT_CHECKS = 4096


@dataclass(frozen=True)
class Folder:
    """The folding rules. A result may have `limit` elements, or as many as the operands together."""

    exact: bool
    limit: int = DEFAULT_LIMIT

    def __call__(self, op: OnnxOp) -> Sequence[Rule]:
        if op.domain or not op.operands or not op.is_newest or rounds_to_few_bits(op):
            return ()
        if op.op_type in ("Shape", "Size"):
            return (_fold_shape,)
        if op.op_type in ("Gather", "Slice") and producer(op.operands[0], "Shape"):
            return (_fold_known_extents,)
        foldable = op.op_type in _NEVER_ROUND or op.op_type in _MAY_ROUND or is_pointwise(op.op_type)
        return (self.fold,) if foldable and all(x is None or isinstance(x.owner, ConstantOp) for x in op.inputs) else ()

    def fold(self, op: OnnxOp, g: Graph) -> Replacement:
        arrays = [op.constant(index) for index in range(len(op.inputs))]
        present = [array for array in arrays if array is not None]
        shapes = [static_shape(result) for result in op.results]
        size = sum(math.inf if shape is None else math.prod(shape) for shape in shapes)
        if size > max(self.limit, sum(array.size for array in present)):
            return None
        results = evaluate(op, arrays)
        if results is None or [result.shape for result in results] != shapes:
            return None
        if self.exact and not _is_exact(op.op_type, present, results[0]):
            return None
        return [g.const(result) for result in results]


def _extents(op: OnnxOp) -> tuple[int | None, ...] | None:
    shape = shape_of(op.operands[0])
    return None if shape is None else shape[op.attr("start", 0) : op.attr("end")]


def _fold_shape(op: OnnxOp, g: Graph) -> Replacement:
    extents = _extents(op)
    if extents is None or None in extents:
        return None
    known = np.array(extents, np.int64)
    return g.const(known if op.op_type == "Shape" else known.prod())


def _fold_known_extents(op: OnnxOp, g: Graph) -> Replacement:
    """Part of a shape may be known where the whole is not."""
    source = producer(op.operands[0], "Shape")
    extents = _extents(source) if source else None
    if extents is None or not all(x is None or isinstance(x.owner, ConstantOp) for x in op.inputs[1:]):
        return None
    marked = np.array([-1 if extent is None else extent for extent in extents], np.int64)
    results = evaluate(op, [marked, *map(op.constant, range(1, len(op.inputs)))])
    return None if results is None or (results[0] < 0).any() else g.const(results[0])


def evaluate(op: OnnxOp, arrays: Sequence[Array | None]) -> list[Array] | None:
    """The op's results, or None if it fails on these operands, which is then for the runtime to report."""
    if op.op_type == "Reshape" and arrays[0] is not None and (shape := static_shape(op.results[0])) is not None:
        return [arrays[0].reshape(shape)] if arrays[0].size == math.prod(shape) else None
    if op.op_type == "Transpose" and arrays[0] is not None:
        return [arrays[0].transpose(op.attr("perm"))]
    if _may_saturate(op, arrays[0]):
        try:
            return run_alone(op, arrays)
        except CompileError:
            return None
    # It takes a third of a second to load, which most models never need to pay.
    from onnx.reference import ReferenceEvaluator

    inputs = ["" if array is None else f"x{index}" for index, array in enumerate(arrays)]
    node = NodeProto(op_type=op.op_type, input=inputs, output=[f"y{index}" for index in range(len(op.results))])
    node.attribute.extend(attribute_to_proto(name, a, op.attribute_kind(name)) for name, a in op.properties.items())
    feed = {name: array for name, array in zip(inputs, arrays, strict=True) if name}
    try:
        with np.errstate(all="ignore", divide="raise" if dtype_of(op.results[0]).kind in "iu" else "ignore"):
            results = ReferenceEvaluator(node, opsets={"": newest_opsets()[""]}).run(None, feed)
            return [np.asarray(array, dtype_of(value)) for array, value in zip(results, op.results, strict=True)]
    except Exception:  # The reference implementations raise whatever NumPy does.
        return None


def _may_saturate(op: OnnxOp, x: Array | None) -> bool:
    """Where a reduction of integers overflows, onnxruntime saturates and ONNX's reference wraps."""
    if op.op_type not in ("ReduceMean", "ReduceProd", "ReduceSum") or x is None or x.dtype.kind not in "iu":
        return False
    sizes = np.abs(x.astype(np.float64))
    with np.errstate(over="ignore"):
        return bool((sizes.clip(1).prod() if op.op_type == "ReduceProd" else sizes.sum()) >= np.iinfo(x.dtype).max)


def _is_exact(op_type: str, operands: list[Array], result: Array) -> bool:
    """Whether `result` is what the operator gives in real arithmetic."""
    if op_type in _NEVER_ROUND or result.dtype.kind in "biu":
        return True
    if result.dtype.kind != "f" or not all(array.dtype.kind in "biuf" for array in operands):
        return False
    if op_type == "Cast":
        with np.errstate(all="ignore"):
            return np.array_equal(result.astype(operands[0].dtype), operands[0]) and np.array_equal(result, operands[0])
    if result.size > _MOST_EXACT_CHECKS or not all(np.isfinite(array).all() for array in (*operands, result)):
        return False
    if op_type == "Sqrt":
        op_type, operands, result = "Mul", [result, result], operands[0]
    if op_type not in _RATIONAL:
        return False
    columns = (map(Fraction, array.ravel().tolist()) for array in np.broadcast_arrays(result, *operands))
    return all(_RATIONAL[op_type](*terms) == value for value, *terms in zip(*columns, strict=True))


@dataclass(frozen=True)
class FoldConstants(ModulePass):
    """Compute operators of constants, and known shapes. A result may not grow beyond `limit` elements.

    Quantisers are never folded, since they say that a weight is an integer. In a quantised graph only exact results
    are: `3 / 4`, but not `4 / 3`.
    """

    name = "onnx-fold-constants"

    limit: int = DEFAULT_LIMIT

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_rules(op, Folder(is_quantised(op), self.limit))
