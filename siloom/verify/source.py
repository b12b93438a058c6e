"""Evaluate a source model in float64, node by node, straight from its ONNX."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from siloom.float64 import widened
from siloom.frontends.onnx.nesting import in_order
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.verify.functions import inlined
from siloom.verify.operators import OPERATORS, in_channels_last, standard

type Observer = Callable[[NodeProto, str, Any], Any]
"""Is shown each node's results by name, and returns the value to go on with."""


def nodes_within(node: NodeProto) -> Iterator[NodeProto]:
    """A node and all those of its subgraphs."""
    yield node
    for attribute in node.attribute:
        if attribute.type == AttributeProto.GRAPH:
            for inner in attribute.g.node:
                yield from nodes_within(inner)


def names_read(node: NodeProto) -> set[str]:
    return {name for inner in nodes_within(node) for name in inner.input if name}


class SourceModel:
    """The part of a model that computes `outputs`."""

    def __init__(self, model: ModelProto, outputs: Sequence[str]) -> None:
        model = widened(inlined(model))
        self._opsets = {"" if each.domain == "ai.onnx" else each.domain: each.version for each in model.opset_import}
        self.nodes = _needed(model.graph, outputs)
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self._traced = {
            value.name: [d.dim_value for d in value.type.tensor_type.shape.dim] for value in model.graph.input
        }
        self._evaluators = [self._evaluator(node) for node in self.nodes]

    def run(self, sample: Mapping[str, Array], observe: Observer) -> None:
        values: dict[str, Any] = {**self._constants, **{name: self._as_traced(name, x) for name, x in sample.items()}}
        for node, evaluator in zip(self.nodes, self._evaluators, strict=True):
            outputs = [name for name in node.output if name]
            try:
                with np.errstate(all="ignore"):
                    results = evaluator.run(outputs, {name: values[name] for name in names_read(node) & values.keys()})
            except Exception as error:  # The evaluator passes on whatever NumPy raises.
                raise _cannot_evaluate(node, error) from None
            for name, result in zip(outputs, results, strict=True):
                values[name] = observe(node, name, result)

    def _as_traced(self, name: str, x: Array) -> Array:
        """A model that was traced at some batch size may accept no other, so the sample is repeated to fill it."""
        x, traced = x.astype(np.float64) if x.dtype.kind == "f" else x, self._traced.get(name, [])
        return np.repeat(x, traced[0], 0) if x.shape[:1] == (1,) and traced and traced[0] > 1 else x

    def _evaluator(self, node: NodeProto) -> Any:
        opsets = {"": 1, **{inner.domain: 1 for inner in nodes_within(node)}, **self._opsets}
        ours = {(inner.domain, inner.op_type) for inner in nodes_within(node) if _is_ours(inner)}
        graph = helper.make_graph([node], "node", [], [])
        try:
            return ReferenceEvaluator(graph, opsets, new_ops=[_op_class(*key, opsets[""]) for key in sorted(ours)])
        except Exception as error:
            raise _cannot_evaluate(node, error) from None


def _needed(graph: GraphProto, outputs: Sequence[str]) -> list[NodeProto]:
    wanted, kept = set(outputs), []
    for node in reversed(list(in_order(graph.node))):
        if wanted.intersection(node.output):
            node.domain = "" if node.domain == "ai.onnx" else node.domain
            kept.append(node)
            wanted |= names_read(node)
    return kept[::-1]


def _is_ours(node: NodeProto) -> bool:
    with_indices = node.op_type == "MaxPool" and any(node.output[1:])
    return (node.op_type in OPERATORS and not with_indices) or node.domain.endswith("channels_last")


def _op_class(domain: str, op_type: str, opset: int) -> type[OpRun]:
    """The class that the evaluator wants, around one of our functions."""
    function: Callable[..., Any] = in_channels_last if domain.endswith("channels_last") else standard
    versioned = {"opset": opset} if op_type == "Softmax" else {}

    def run(self: OpRun, *inputs: Any, **_: Any) -> tuple[Array]:
        written = {each.name: helper.get_attribute_value(each) for each in self.onnx_node.attribute}
        attributes = {name: value.decode() if isinstance(value, bytes) else value for name, value in written.items()}
        return (np.asarray(function(op_type, *inputs, **attributes, **versioned)),)

    return type(op_type, (OpRun,), {"op_domain": domain, "op_schema": None, "_run": run})


def _cannot_evaluate(node: NodeProto, error: Exception) -> CompileError:
    detail = str(error.__cause__ or error).partition("\n")[0][:200]
    return CompileError(
        f"the source model's {node.op_type} cannot be evaluated in float64: {detail}",
        node=node.name or node.output[0],
        remedy="Give valid samples with --inputs, or check the RTL alone with --only rtl.",
    )
