"""Make a function of a model of one node, in onnxruntime or in ONNX's own evaluator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, defs, helper
from onnx.reference import ReferenceEvaluator

from siloom.frontends.onnx.nesting import subgraphs
from siloom.frontends.onnx.opsets import RUNTIME_OPSET
from siloom.support.ort import plain_session

type Kernel = Callable[[Sequence[Any]], list[Any]]

_ELEMENTS = {f"tensor({name.lower()})": number for name, number in TensorProto.DataType.items()}


def in_evaluator(model: ModelProto) -> Kernel:
    evaluator, names = ReferenceEvaluator(model), [value.name for value in model.graph.input]

    def run(operands: Sequence[Any]) -> list[Any]:
        results = evaluator.run(None, dict(zip(names, operands, strict=True)))
        return [y if isinstance(y, list) else np.asarray(y) for y in results]

    return run


def in_onnxruntime(model: ModelProto) -> Kernel:
    """Types that NumPy lacks, such as int4, cannot cross onnxruntime's Python interface. They cross as float32."""
    graph, (node,) = model.graph, model.graph.node
    if not subgraphs(node):
        _lower_opset(model, node)
    narrow = [_is_narrow(value.type.tensor_type.elem_type) for value in graph.input]
    for value, cast in zip(graph.input, narrow, strict=True):
        if cast:
            _cast_input(graph, value)
    session = plain_session(model)
    given = [_ELEMENTS.get(each.type, TensorProto.UNDEFINED) for each in session.get_outputs()]
    if any(map(_is_narrow, given)):
        for value in (value for value, number in zip(graph.output, given, strict=True) if _is_narrow(number)):
            graph.node.append(helper.make_node("Cast", [value.name], [f"{value.name}:float"], to=TensorProto.FLOAT))
            value.name += ":float"
        session = plain_session(model)
    names = [value.name for value in graph.input]

    def run(operands: Sequence[Any]) -> list[Any]:
        feeds = [x.astype(np.float32) if cast else x for x, cast in zip(operands, narrow, strict=True)]
        results = zip(session.run(None, dict(zip(names, feeds, strict=True))), given, strict=True)
        return [y.astype(helper.tensor_dtype_to_np_dtype(number)) if _is_narrow(number) else y for y, number in results]

    return run


def _lower_opset(model: ModelProto, node: NodeProto) -> None:
    for opset in model.opset_import:
        if not opset.domain and opset.version > RUNTIME_OPSET:
            needed = 1 if node.domain else defs.get_schema(node.op_type, opset.version).since_version
            opset.version = max(needed, RUNTIME_OPSET)


def _is_narrow(element: int) -> bool:
    return element >= TensorProto.BFLOAT16


def _cast_input(graph: GraphProto, value: ValueInfoProto) -> None:
    element = value.type.tensor_type.elem_type
    graph.node.insert(0, helper.make_node("Cast", [f"{value.name}:float"], [value.name], to=element))
    value.name += ":float"
    value.type.tensor_type.elem_type = TensorProto.FLOAT
