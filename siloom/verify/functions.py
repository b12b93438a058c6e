"""Inline a model's own functions, naming what was inside them as the importer does: `CALL/NAME`."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, helper

from siloom.frontends.onnx.nesting import describe, instantiate, subgraphs

type _Functions = Mapping[tuple[str, str, str], FunctionProto]


def inlined(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    _inline_graph(copy.graph, {(each.domain, each.name, each.overload): each for each in model.functions})
    known = {opset.domain for opset in model.opset_import}
    copy.opset_import.extend(x for function in model.functions for x in function.opset_import if x.domain not in known)
    return copy


def _inline_graph(graph: GraphProto, functions: _Functions) -> None:
    nodes = [part for node in graph.node for part in _parts(node, functions)]
    del graph.node[:]
    graph.node.extend(nodes)


def _parts(node: NodeProto, functions: _Functions) -> Iterator[NodeProto]:
    if (function := functions.get((node.domain, node.op_type, node.overload))) is None:
        for graph in subgraphs(node):
            _inline_graph(graph, functions)
        yield node
        return
    body = instantiate(function, node)
    _rename(body, f"{describe(node)}/", {"": "", **dict(zip_longest(function.input, node.input, fillvalue=""))})
    for inner in body.node:
        yield from _parts(inner, functions)
    for result, name in zip(body.output, node.output, strict=False):
        yield from [helper.make_node("Identity", [result.name], [name])] if name else []


def _rename(graph: GraphProto, prefix: str, arguments: Mapping[str, str]) -> None:
    for value in (*graph.input, *graph.output):
        value.name = arguments.get(value.name, prefix + value.name)
    for tensor in graph.initializer:
        tensor.name = prefix + tensor.name
    for node in graph.node:
        node.name = node.name and prefix + node.name
        for names in (node.input, node.output):
            names[:] = [arguments.get(name, prefix + name) for name in names]
        for inner in subgraphs(node):
            _rename(inner, prefix, arguments)
