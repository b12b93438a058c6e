"""The processor beside the hardware. A host segment is an ordinary ONNX file, and onnxruntime runs it.

The operators of plugins are the exception: their references run between the pieces that onnxruntime takes.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from siloom.dialects.onnx import OnnxOp, main_function
from siloom.dialects.onnx.reference import NO_REFERENCE, Reference
from siloom.dialects.place import HOST
from siloom.frontends.onnx.exporter import export_for_runtime
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.support.ort import plain_session, reason_of
from siloom.support.plugins import LOAD_IT
from siloom.targets import Compiled, Engine, Entry, Executable, Job, Target
from siloom.targets.float64 import widened
from siloom.targets.pieces import pieces
from siloom.transforms.place import ExactIntegers, ExpandQuantisers
from siloom.transforms.place.dataflow import elements, label, multiplications, op_type
from siloom.transforms.place.expand_quantisers import can_expand
from siloom.transforms.place.query import Platform

DISPATCH_NS = 1000
OPERATIONS_PER_NS = 1.0
"""An embedded processor's time to start an operator, and its rate of arithmetic."""

_DOMAINS = ("", "ai.onnx.ml", "com.microsoft")


class HostTarget(Target):
    name = HOST

    def refusals(self, module: ModuleOp, input_types: Mapping[str, str]) -> dict[Operation, CompileError]:
        return {
            op: CompileError(
                f"onnxruntime has no operator {inner.op_type} of the domain {inner.domain!r}"
                + ", and a plugin's reference cannot run inside a subgraph" * _has_reference(inner),
                remedy=None if _has_reference(inner) else NO_REFERENCE,
            )
            for op in main_function(module).body.ops
            for inner in op.walk()
            if isinstance(inner, OnnxOp) and inner.domain not in _DOMAINS and not can_expand(inner)
            if not (inner is op and _has_reference(inner))
        }

    def cost(self, ops: Sequence[Operation], platform: Platform) -> float:
        work = sum(multiplications(op) + sum(map(elements, op.results)) for op in ops)
        return DISPATCH_NS * len(ops) + work / OPERATIONS_PER_NS

    def passes(self, job: Job) -> Sequence[ModulePass]:
        return [ExactIntegers(), ExpandQuantisers()]

    def compile(self, module: ModuleOp, job: Job) -> Compiled:
        model = export_for_runtime(module)
        _check_runs(model, module)
        path = f"model/{job.name}.onnx"
        plugins = {
            f"{node.domain}.{node.op_type}": found.plugin
            for node in model.graph.node
            if (found := Reference.named(node.domain, node.op_type))
        }
        entry = {"model": path, **({"plugins": plugins} if plugins else {})}
        return Compiled({path: model.SerializeToString(deterministic=True)}, entry)

    def load(self, entry: Entry, files: Mapping[str, bytes]) -> Executable:
        for name, plugin in entry.get("plugins", {}).items():
            if not Reference.named(*name.rsplit(".", 1)):
                cause = f"the host runs {name} with {plugin}, which is not loaded"
                raise CompileError(cause, remedy=LOAD_IT)
        return _HostSegment(onnx.load_from_string(files[entry["model"]]))


def _has_reference(op: OnnxOp | onnx.NodeProto) -> bool:
    return Reference.named(op.domain, op.op_type) is not None


def _check_runs(model: onnx.ModelProto, module: ModuleOp) -> None:
    """Find out now, and not at the first run, if onnxruntime lacks a kernel."""
    try:
        _HostSegment(model)
    except CompileError as error:
        ops = [op for op in main_function(module).body.ops if op.results and op_type(op) in error.cause]
        raise CompileError(error.cause, node=label(ops[-1]) if ops else None, remedy=error.remedy) from None


def _session(model: onnx.ModelProto) -> Any:
    """A session in float64 if onnxruntime has the kernels for that, and otherwise in the model's own types."""
    for candidate in (widened(model), model):
        try:
            return plain_session(candidate)
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            failure = reason_of(error)
    remedy = "Replace the operator in the model, or cut the graph before it with --output."
    raise CompileError(f"onnxruntime cannot run the host's part: {failure}", remedy=remedy)


type _Step = Callable[[dict[str, Any]], None]
"""Adds its results to one sample's tensors."""


def _in_onnxruntime(piece: onnx.ModelProto) -> _Step:
    session = _session(piece)
    types, outputs = {x.name: _DTYPES.get(x.type) for x in session.get_inputs()}, session.get_outputs()

    def step(tensors: dict[str, Any]) -> None:
        feeds = {name: np.asarray(tensors[name], dtype) if dtype else tensors[name] for name, dtype in types.items()}
        tensors.update(zip((y.name for y in outputs), session.run(None, feeds), strict=True))

    return step


def _by_reference(piece: onnx.ModelProto) -> _Step:
    (node,) = piece.graph.node
    defined = Reference.named(node.domain, node.op_type)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in piece.graph.initializer}

    def widest(x: Array) -> Array:
        return x.astype(np.float64) if x.dtype.kind == "f" else x

    def step(tensors: dict[str, Any]) -> None:
        assert defined
        known = ChainMap(tensors, stored)
        results = defined.run(node, [widest(known[name]) if name else None for name in node.input])
        tensors.update(zip(node.output, results, strict=False))
        for y in piece.graph.output:
            _check_result(node, y, tensors.get(y.name))

    return step


def _check_result(node: onnx.NodeProto, declared: onnx.ValueInfoProto, found: Array | None) -> None:
    kind = declared.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type) if kind.elem_type else None
    shape = [dim.dim_value for dim in kind.shape.dim]
    if found is None:
        raise CompileError(f"the reference of {node.op_type} gave no {declared.name!r}")
    typed = dtype is None or found.dtype == dtype or found.dtype.kind == dtype.kind == "f"
    if not typed or (kind.HasField("shape") and all(shape) and list(found.shape) != shape):
        cause = f"the reference of {node.op_type} gave {found.dtype} {list(found.shape)}"
        raise CompileError(f"{cause}, and its type rule gives {dtype} {shape}")


class _HostSegment(Executable):
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self._inputs, self._outputs = [x.name for x in graph.input], [y.name for y in graph.output]
        self._stored: dict[str, Array] = {}
        if any(map(_has_reference, graph.node)):
            self._stored = {x.name: numpy_helper.to_array(x) for x in graph.initializer if x.name in self._outputs}
            cut = (piece for piece in pieces(model, _has_reference) if piece.graph.output)
            self._steps = [(_by_reference if _has_reference(x.graph.node[0]) else _in_onnxruntime)(x) for x in cut]
        else:
            self._steps = [_in_onnxruntime(model)]

    def run(self, arrays: Sequence[Array], samples: int, engine: Engine) -> list[Array]:
        rows = [self._run_one(arrays, sample) for sample in range(samples)]
        return [_stack(name, column) for name, column in zip(self._outputs, zip(*rows, strict=True), strict=True)]

    def _run_one(self, arrays: Sequence[Array], sample: int) -> list[Any]:
        tensors = self._stored | {name: np.asarray(x[sample]) for name, x in zip(self._inputs, arrays, strict=True)}
        try:
            for step in self._steps:
                step(tensors)
        except Exception as error:
            cause = f"a host operator failed on sample {sample}: {reason_of(error)}"
            raise CompileError(cause, remedy="Check that sample's values.") from None
        return [tensors[name] for name in self._outputs]


_DTYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32, "tensor(float16)": np.float16}


def _stack(name: str, samples: Sequence[Any]) -> Array:
    if not all(isinstance(sample, np.ndarray) for sample in samples):
        cause = f"{name!r} is a sequence or a map, which cannot leave a host segment"
        raise CompileError(cause, remedy="Cut the graph at a tensor with --output.")
    if len({sample.shape for sample in samples}) > 1:
        raise CompileError(f"the shape of {name!r} differs from sample to sample", remedy="Run one sample at a time.")
    return np.stack(samples)
