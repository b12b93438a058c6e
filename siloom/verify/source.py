"""Take a source model through its nodes one by one, in some arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper, version_converter

from siloom.frontends.onnx.nesting import in_order
from siloom.support.arrays import Array
from siloom.verify.enclosure import Enclosure, Operands, values_of
from siloom.verify.functions import inlined
from siloom.verify.qonnx_package import is_qonnx
from siloom.verify.runtimes import Operator, captured
from siloom.verify.sessions import Kernel

type Observer = Callable[[Operator, str, Enclosure], Enclosure]
"""Is shown each result of the main graph by name, and returns what to go on with."""

_OLDEST_OPSET = 7
"""onnxruntime has few kernels for older ones."""


class Graph:
    """The nodes of a graph that `outputs` need, in order."""

    def __init__(
        self, graph: GraphProto, outputs: Sequence[str], opsets: Mapping[str, int], kernels: dict[Any, Kernel | str]
    ) -> None:
        self.inputs, self.outputs = [value.name for value in graph.input], list(outputs)
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.constants |= {tensor.values.name: _dense(tensor) for tensor in graph.sparse_initializer}
        self.operators = [Operator(node, opsets, kernels) for node in _needed(graph, outputs)]
        self.last_reader = {name: op for op in self.operators for name in op.reads if name not in self.outputs}
        self.bodies = {
            op: {
                each.name: Graph(each.g, [value.name for value in each.g.output], opsets, kernels)
                for each in op.node.attribute
                if each.HasField("g")
            }
            for op in self.operators
        }

    @staticmethod
    def of(model: ModelProto, outputs: Sequence[str]) -> "Graph":
        model = inlined(model)
        if _opsets(model)[""] < _OLDEST_OPSET and not any(node.domain for node in model.graph.node):
            model = version_converter.convert_version(model, _OLDEST_OPSET)
        for node in model.graph.node:
            if node.op_type == "ZipMap":  # A design gives the scores as one array.
                node.CopyFrom(helper.make_node("Identity", node.input, node.output, node.name))
        return Graph(model.graph, outputs, _opsets(model), {})

    def within(self, op: Operator) -> Iterator[Operator]:
        """A node, and all those of its subgraphs."""
        yield op
        for body in self.bodies[op].values():
            for inner in body.operators:
                yield from body.within(inner)


def _opsets(model: ModelProto) -> dict[str, int]:
    return {"": 13} | {"" if each.domain == "ai.onnx" else each.domain: each.version for each in model.opset_import}


def _dense(tensor: Any) -> Array:
    values, places = numpy_helper.to_array(tensor.values), numpy_helper.to_array(tensor.indices)
    dense = np.zeros(tensor.dims, values.dtype)
    dense[tuple(places.T) if places.ndim == 2 else np.unravel_index(places, dense.shape)] = values
    return dense


def _needed(graph: GraphProto, outputs: Sequence[str]) -> list[NodeProto]:
    wanted, kept = set(outputs), []
    for node in reversed(in_order(graph.node)):
        if wanted.intersection(filter(None, node.output)):
            node.domain = "" if node.domain == "ai.onnx" else node.domain
            kept.append(node)
            wanted |= {*node.input, *captured(node)}
    return kept[::-1]


class Evaluation(ABC):
    """Runs a graph. A subclass is the arithmetic."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._constants: dict[Graph, dict[str, Enclosure]] = {}
        self._folded: dict[Operator, tuple[Operands, Sequence[Enclosure]]] = {}

    @abstractmethod
    def constant(self, array: Array) -> Enclosure: ...

    @abstractmethod
    def step(self, op: Operator, operands: Operands) -> Sequence[Enclosure]: ...

    def enters(self, op: Operator) -> bool:
        """Whether to go through a node's subgraphs even if onnxruntime could run it whole."""
        return False

    def run(self, inputs: Mapping[str, Enclosure], observe: Observer | None = None) -> dict[str, Enclosure]:
        with np.errstate(all="ignore"):
            return dict(zip(self.graph.outputs, self._run(self.graph, {}, inputs, observe), strict=True))

    def _run(
        self,
        graph: Graph,
        outer: Mapping[str, Enclosure | None],
        inputs: Mapping[str, Enclosure],
        observe: Observer | None = None,
    ) -> list[Enclosure]:
        if graph not in self._constants:
            self._constants[graph] = {name: self.constant(array) for name, array in graph.constants.items()}
        values: dict[str, Any] = {**outer, **self._constants[graph], **inputs}
        for op in graph.operators:
            results = self._results(graph, op, [values[name] if name else None for name in op.reads])
            for name, result in zip(op.node.output, results, strict=True):
                if name:
                    values[name] = observe(op, name, result) if observe else result
            for name in op.reads:
                if graph.last_reader.get(name) is op:
                    values.pop(name, None)
        return [values[name] for name in graph.outputs]

    def _results(self, graph: Graph, op: Operator, operands: Operands) -> Sequence[Enclosure]:
        control = _CONTROL.get(op.op_type) if not op.node.domain and op.opsets[""] > 8 else None
        if control and (self.enters(op) or any(is_qonnx(inner.node) for inner in graph.within(op))):
            outer = dict(zip(op.reads, operands, strict=True))

            def call(name: str, arguments: Sequence[Enclosure]) -> list[Enclosure]:
                body = graph.bodies[op][name]
                # What a loop carries is data, even in the first step.
                data = (Enclosure(x.value, x.low, x.high) for x in arguments)
                return self._run(body, outer, dict(zip(body.inputs, data, strict=False)))

            return control(op, operands[: len(op.node.input)], call)
        if op in self._folded and self._folded[op][0] == operands:
            return self._folded[op][1]
        results = self.step(op, operands)
        if all(x is None or x.stored is not None for x in operands):
            self._folded[op] = operands, results
        return results


class AsStored(Evaluation):
    """The model as its own runtime runs it, in its own types."""

    def constant(self, array: Array) -> Enclosure:
        return Enclosure.point(array, array)

    def step(self, op: Operator, operands: Operands) -> Sequence[Enclosure]:
        constant = all(x is None or x.stored is not None for x in operands)
        return [Enclosure.point(y, y if constant else None) for y in op(*values_of(operands))]


type _Call = Callable[[str, Sequence[Enclosure]], list[Enclosure]]


def _if(op: Operator, inputs: Sequence[Any], call: _Call) -> list[Enclosure]:
    return call("then_branch" if inputs[0].value.item() else "else_branch", [])


def _scan(op: Operator, inputs: Sequence[Any], call: _Call) -> list[Enclosure]:
    def settings(side: str, length: int) -> Iterator[tuple[int, int]]:
        axes, backwards = (op.attribute(f"scan_{side}_{name}", [0] * length) for name in ("axes", "directions"))
        return zip(axes, (-1 if each else 1 for each in backwards), strict=True)

    def steps_first(x: Enclosure, axis: int, direction: int) -> Enclosure:
        return x.moved(lambda array: np.moveaxis(array, axis, 0)[::direction])

    carried = len(inputs) - op.attribute("num_scan_inputs")
    state, scanned = list(inputs[:carried]), inputs[carried:]
    sequences = [steps_first(x, *each) for x, each in zip(scanned, settings("input", len(scanned)), strict=True)]
    rows = []
    for step in range(len(sequences[0].value)):
        results = call("body", [*state, *(x.moved(partial(_row, step)) for x in sequences)])
        state = results[:carried]
        rows.append(results[carried:])
    columns = zip(zip(*rows, strict=True), settings("output", len(rows[0])), strict=True)
    return state + [Enclosure.joined(parts[::way], partial(np.stack, axis=axis)) for parts, (axis, way) in columns]


def _row(index: int, array: Array) -> Array:
    return np.asarray(array[index])


def _loop(op: Operator, inputs: Sequence[Any], call: _Call) -> list[Enclosure]:
    limit, condition, *state = inputs
    going, rows = condition or Enclosure.point(np.array(True)), []
    for step in count() if limit is None else range(limit.value.item()):
        if condition and not going.value.item():
            break
        going, *results = call("body", [Enclosure.point(np.array(step)), going, *state])
        rows.append(results[len(state) :])
        state = results[: len(state)]
    gathered = [Enclosure.joined(parts, np.stack) for parts in zip(*rows, strict=True)]
    return [*state, *(gathered or [Enclosure.point(np.zeros(0))] * (len(op.node.output) - len(state)))]


_CONTROL = {"If": _if, "Scan": _scan, "Loop": _loop}
