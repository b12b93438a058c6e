"""A model's structure before it is imported: its subgraphs, its functions and the order of its nodes."""

import heapq
from collections.abc import Iterable, Sequence

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, inliner

from siloom.support import limits
from siloom.support.errors import CompileError


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [g for a in node.attribute for g in ([a.g] if a.type == AttributeProto.GRAPH else a.graphs)]


def describe(node: NodeProto) -> str:
    """What to call a node in a message."""
    return str(node.name or next(filter(None, node.output), node.op_type))


def inline_functions(model: ModelProto) -> ModelProto:
    """The model with each call to one of its own functions replaced by the body, if that is within the limits."""
    bodies = {(f.domain, f.name, f.overload): f.node for f in model.functions}
    sizes: dict[tuple[str, str, str], int | None] = {}

    def count(nodes: Iterable[NodeProto], depth: int) -> int:
        limits.NESTING.check(depth, "the model")
        total = 0
        for node in nodes:
            key = (node.domain, node.op_type, node.overload)
            if key in bodies and key not in sizes:
                sizes[key] = None
                sizes[key] = count(bodies[key], depth + 1)
            if (size := sizes.get(key, 1)) is None:
                raise CompileError(f"function {node.op_type!r} calls itself", remedy="Use a Loop in its place.")
            total += max(size, 1) + sum(count(graph.node, depth + 1) for graph in subgraphs(node))
        return total

    limits.NODES.check(len(model.graph.node), "the model")
    limits.NODES.check(count(model.graph.node, 0), "the model")
    if not sizes:
        return model
    try:
        inlined = inliner.inline_local_functions(model, convert_version=True)
    except Exception as error:  # ONNX's C++ code raises many kinds.
        cause = f"the model's functions cannot be inlined: {str(error).strip().splitlines()[0][:300]}"
        raise CompileError(cause, remedy="Export the model without functions.") from None
    # A function may use a domain that the model itself does not import.
    for opset in (opset for function in model.functions for opset in function.opset_import):
        if all(opset.domain != known.domain for known in inlined.opset_import):
            inlined.opset_import.append(opset)
    return inlined


def _reads(node: NodeProto) -> set[str]:
    """The tensors that a node reads, itself or from within its subgraphs."""
    names = set(node.input)
    for graph in subgraphs(node):
        inner = {name for child in graph.node for name in _reads(child)} | {output.name for output in graph.output}
        own = {value.name for value in (*graph.input, *graph.initializer)}
        names |= inner - own - {name for child in graph.node for name in child.output}
    return names - {""}


def in_order(nodes: Sequence[NodeProto]) -> list[NodeProto]:
    """The nodes with each after those that it reads, and otherwise as the file has them."""
    producer = {name: index for index, node in enumerate(nodes) for name in node.output}
    waits = [{producer[name] for name in _reads(node) if name in producer} for node in nodes]
    readers: list[list[int]] = [[] for _ in nodes]
    for index, sources in enumerate(waits):
        for source in sources:
            readers[source].append(index)
    ready, order = [index for index, sources in enumerate(waits) if not sources], []
    while ready:
        order.append(index := heapq.heappop(ready))
        for reader in readers[index]:
            waits[reader].remove(index)
            if not waits[reader]:
                heapq.heappush(ready, reader)
    if len(order) < len(nodes):
        raise _cycle(nodes, waits)
    return [nodes[index] for index in order]


def _cycle(nodes: Sequence[NodeProto], waits: list[set[int]]) -> CompileError:
    index = next(index for index, sources in enumerate(waits) if sources)
    path: dict[int, int] = {}
    while index not in path:
        path[index] = len(path)
        index = min(waits[index])
    ring = [describe(nodes[member]) for member in reversed(list(path)[path[index] :])]
    shown = " -> ".join([*ring[:6], *(["..."] if len(ring) > 6 else []), ring[0]])
    remedy = "A node cannot depend on its own result. Use a Loop or Scan for feedback."
    return CompileError(f"the graph has a cycle: {shown}", node=ring[0], remedy=remedy)
