"""Use the onnx dialect in a compiler of your own: lower a small network to xDSL's `linalg` and `arith`, and run it.

    python examples/to_linalg.py

`siloom.optimize` has already turned Gemm into MatMul and Add and folded the weights' transposes, so the patterns here
need cover only core operators.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from xdsl.builder import ImplicitBuilder
from xdsl.context import Context
from xdsl.dialects import arith, linalg, tensor
from xdsl.dialects.builtin import AffineMapAttr, DenseIntOrFPElementsAttr, FloatAttr, ModuleOp, f32
from xdsl.interpreter import Interpreter, InterpreterFunctions, PythonValues, impl, register_impls
from xdsl.interpreters import register_implementations
from xdsl.interpreters.shaped_array import ShapedArray
from xdsl.interpreters.utils.ptr import TypedPtr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern

import siloom
from siloom.dialects.onnx import EntryPointOp, OnnxOp, constant_value, dtype_of, main_function, static_shape


def zero() -> SSAValue:
    return arith.ConstantOp(FloatAttr(0.0, f32)).result


POINTWISE: dict[str, Callable[..., Operation]] = {
    "Add": arith.AddfOp,
    "Sub": arith.SubfOp,
    "Mul": arith.MulfOp,
    "Max": arith.MaximumfOp,
    "Min": arith.MinimumfOp,
    "Relu": lambda x: arith.MaximumfOp(x, zero()),
}


def broadcast_map(shape: Sequence[int], whole: Sequence[int]) -> AffineMapAttr:
    """Where an operand's element lies, for each position in the result."""
    axes = enumerate(shape, len(whole) - len(shape))
    places = (AffineExpr.dimension(axis) if size == whole[axis] else AffineExpr.constant(0) for axis, size in axes)
    return AffineMapAttr(AffineMap(len(whole), 0, tuple(places)))


def pointwise(op: OnnxOp) -> Operation:
    type_, whole = op.results[0].type, static_shape(op.results[0])
    body = Block(arg_types=[f32] * (len(op.operands) + 1))
    with ImplicitBuilder(body) as (*elements, _):
        linalg.ops.YieldOp(POINTWISE[op.op_type](*elements))
    maps = [broadcast_map(static_shape(value), whole) for value in (*op.operands, *op.results)]
    loops = [linalg.attrs.IteratorTypeAttr.parallel()] * len(whole)
    return linalg.ops.GenericOp(op.operands, tensor.EmptyOp((), type_).results, Region(body), maps, loops, [type_])


def lower(op: OnnxOp) -> Operation | None:
    """Build the ops that stand for `op` and give the last, or give None for what this example leaves out."""
    if op.domain or any(static_shape(value) is None or dtype_of(value) != np.float32 for value in op.results):
        return None
    type_ = op.results[0].type
    if (array := constant_value(op.results[0])) is not None:
        return arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(type_, array.ravel().tolist()))
    if op.op_type == "MatMul" and all(len(static_shape(value) or ()) == 2 for value in op.operands):
        zeros = linalg.ops.FillOp([zero()], tensor.EmptyOp((), type_).results, [type_])
        return linalg.ops.MatmulOp(op.operands, zeros.results, [type_])
    if op.op_type in POINTWISE and len(op.operands) == (1 if op.op_type == "Relu" else 2):
        return pointwise(op)
    return None


class LowerOp(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if isinstance(op, EntryPointOp):
            rewriter.erase(op)
        elif isinstance(op, OnnxOp):
            with ImplicitBuilder(rewriter):
                last = lower(op)
            if last is None:
                raise siloom.CompileError(f"this {op.op_type} has no lowering to linalg", node=op.node_name)
            rewriter.replace(op, [], last.results)


@dataclass(frozen=True)
class ConvertOnnxToLinalg(ModulePass):
    name = "convert-onnx-to-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PatternRewriteWalker(LowerOp()).rewrite_module(op)


def shaped(values: Sequence[float], shape: Sequence[int]) -> ShapedArray[float]:
    return ShapedArray(TypedPtr.new_float32(values), list(shape))


@register_impls
class TensorConstants(InterpreterFunctions):
    """xDSL's interpreter has scalar constants only."""

    @impl(arith.ConstantOp)
    def constant(self, interpreter: Interpreter, op: arith.ConstantOp, args: PythonValues) -> PythonValues:
        dense = isinstance(op.value, DenseIntOrFPElementsAttr)
        return (shaped(op.value.get_values(), op.value.get_shape()) if dense else op.value,)


def run(module: ModuleOp, *inputs: np.ndarray) -> list[np.ndarray]:
    interpreter = Interpreter(module)
    register_implementations(interpreter, siloom.context())
    interpreter.register_implementations(TensorConstants(), override=True)
    results = interpreter.call_op(main_function(module), tuple(shaped(x.ravel().tolist(), x.shape) for x in inputs))
    return [np.reshape(result.data, result.shape) for result in results]


NETWORK = """<ir_version: 10, opset_import: ["": 21]>
net (float[2,3] x) => (float[2,2] y) <
    float[4,3] w1 = {1, -2, 0.5, 0, 1, 1, -1, 0.25, 2, 3, 0, -1}, float[4] b1 = {0.5, -1, 0, 2},
    float[4,2] w2 = {1, 2, -1, 0.5, 0, -3, 2, 1}, float[2,1] gain = {2, -0.5}
> {
    sums = Gemm<transB = 1, alpha = 0.5>(x, w1, b1)
    hidden = Relu(sums)
    scores = MatMul(hidden, w2)
    y = Mul(scores, gain)
}"""


def main() -> None:
    model = onnx.parser.parse_model(NETWORK)
    module = siloom.import_model(model)
    siloom.optimize(module)
    ConvertOnnxToLinalg().apply(siloom.context(), module)
    module.verify()
    print(module)

    x = np.random.default_rng(0).normal(size=(2, 3)).astype(np.float32)
    np.testing.assert_allclose(run(module, x), ReferenceEvaluator(model).run(None, {"x": x}), rtol=1e-5)
    print("// xDSL's interpreter agrees with ONNX's reference evaluator.")


if __name__ == "__main__":
    main()
