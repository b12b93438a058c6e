"""Turn an ONNX model into a module of the onnx dialect, inferring each type on the way."""

import os
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, ValueInfoProto
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr, i64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, OpResult, Region, SSAValue

from siloom.dialects.onnx import names
from siloom.dialects.onnx.attributes import attribute_from_proto, tensor_from_proto
from siloom.dialects.onnx.builder import Graph
from siloom.dialects.onnx.ops import ConstantOp
from siloom.dialects.onnx.propagation import infer_op, set_type
from siloom.dialects.onnx.schemas import Signature, in_opset, newest_opsets, signatures
from siloom.dialects.onnx.structure import MAIN, EntryPointOp, YieldOp
from siloom.dialects.onnx.types import NONE, UNKNOWN, element_of, meet, shape_of, tensor_type, type_from_proto
from siloom.dialects.onnx.versions import lift
from siloom.frontends.onnx import metadata
from siloom.frontends.onnx.files import load_model
from siloom.frontends.onnx.nesting import describe, in_order, inline_functions
from siloom.support import limits
from siloom.support.errors import CompileError
from siloom.support.plugins import load_plugins

_AGAIN = "The file is not valid ONNX. Export the model again."


def import_model(model: ModelProto | str | os.PathLike[str]) -> ModuleOp:
    """A module whose function `main_graph` is the model's graph. `model` is left as it was, and may be a path."""
    load_plugins()
    if not isinstance(model, ModelProto):
        model = load_model(model)
    if not model.graph.output:
        raise CompileError("the model has no outputs", remedy=_AGAIN)
    model = inline_functions(model)
    opsets, graph = _opsets(model), model.graph
    importer = _GraphImporter(graph, opsets, ChainMap())
    outputs = importer.run()
    for value, declared in zip(outputs, graph.output, strict=True):
        _apply_declared_output(value, declared)
    importer.block.add_op(ReturnOp(*outputs))
    function = FuncOp(
        MAIN,
        (importer.block.arg_types, [value.type for value in outputs]),
        Region(importer.block),
        arg_attrs=ArrayAttr(map(_port, importer.inputs)) if importer.inputs else None,
        res_attrs=ArrayAttr(map(_port, graph.output)),
    )
    function.attributes |= metadata.record(graph)
    versions = DictionaryAttr({domain or "ai.onnx": IntegerAttr(opset, i64) for domain, opset in opsets.items()})
    return ModuleOp([function, EntryPointOp()], {metadata.OPSETS: versions, **metadata.record(model)})


def _opsets(model: ModelProto) -> dict[str, int]:
    opsets = {_domain(opset.domain): opset.version for opset in model.opset_import}
    if not opsets and model.ir_version >= 3:
        raise CompileError("the model names no opset: the file may be truncated", remedy=_AGAIN)
    return opsets


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _port(value: ValueInfoProto) -> DictionaryAttr:
    attributes = {names.PORT_NAME: StringAttr(value.name), **metadata.record_axes(value), **metadata.record(value)}
    return DictionaryAttr(attributes)


@contextmanager
def _reading(subject: str, node: str | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise CompileError(f"{subject} is not valid: {error}", node=node, remedy=_AGAIN) from None


def _declared_type(value: ValueInfoProto) -> Attribute:
    with _reading(f"the type of {value.name!r}"):
        type_ = type_from_proto(value.type)
    limits.check_shape(shape_of(type_) or (), f"tensor {value.name!r}")
    return type_


def _apply_declared_output(value: SSAValue, declared: ValueInfoProto) -> None:
    """Add what the file says about an output to what was inferred, and refuse a contradiction."""
    type_ = _declared_type(declared)
    if (both := meet(value.type, type_)) is not None:
        if shape_of(type_) != () and isinstance(value, OpResult):
            set_type(value, both)
        return
    # Files often keep the batch size that they were traced at, or write [] for a shape that they do not know.
    shape, element = shape_of(type_), element_of(type_)
    if shape is None or meet(value.type, tensor_type(element, (None, *shape[1:]) if shape else None)) is None:
        raise CompileError(
            f"output {declared.name!r} is declared as {type_}, but the graph computes {value.type}",
            remedy="Correct the declared type, or export the model again.",
        )


class _GraphImporter:
    """Fills one block from one graph. `scope` holds the values of the graphs around it."""

    def __init__(self, graph: GraphProto, opsets: dict[str, int], scope: ChainMap[str, SSAValue]) -> None:
        self.graph, self.opsets, self.values = graph, opsets, scope.new_child()
        self.stored = [(t.name, t) for t in graph.initializer] + [(t.values.name, t) for t in graph.sparse_initializer]
        # An input that has an initializer is a weight: old exporters had to list those as inputs.
        weights = {name for name, _ in self.stored}
        self.inputs = [value for value in graph.input if value.name not in weights]
        self.declared = {value.name: value for value in (*graph.value_info, *graph.output)}
        self.block = Block(arg_types=[_declared_type(value) for value in self.inputs])
        self.builder = Graph(self.block)

    def run(self) -> list[SSAValue]:
        """Import the nodes, and give the graph's outputs."""
        for declared, argument in zip(self.inputs, self.block.args, strict=True):
            self._define(declared.name, argument)
            argument.name_hint = names.ssa_hint(declared.name)
        for name, tensor in self.stored:
            with _reading(f"initializer {name!r}"):
                self._define(name, self.builder.const(tensor_from_proto(tensor)))
        for node in in_order(self.graph.node):
            self._import_node(node)
        return [self._lookup(output.name, None) for output in self.graph.output]

    def _define(self, name: str, value: SSAValue, node: str | None = None) -> None:
        if not isinstance(name, str) or name in self.values.maps[0]:
            problem = "is defined twice" if isinstance(name, str) else "has a name that is not text"
            raise CompileError(f"tensor {name!r} {problem}", node=node, remedy=_AGAIN)
        self.values[name] = value
        if isinstance(value, OpResult):
            names.set_tensor_name(value, name)

    def _lookup(self, name: str, node: str | None) -> SSAValue:
        if name not in self.values:
            raise CompileError(f"tensor {name!r} is used, but nothing defines it", node=node, remedy=_AGAIN)
        return self.values[name]

    def _import_node(self, node: NodeProto) -> None:
        label, signature = describe(node), self._signature(node)
        operands = [self._lookup(name, label) if name else None for name in node.input]
        attributes, regions = self._attributes(node, signature)
        results: list[Attribute] = [UNKNOWN if name else NONE for name in node.output]
        if signature is not None:
            signature = lift(signature, [NONE if v is None else v.type for v in operands], results, attributes)
        self.builder.origin = node.name
        op = self.builder.create(signature or (node.domain, node.op_type), operands, results, attributes, regions)
        if isinstance(op, ConstantOp):
            with _reading("the Constant", label):
                op.check_form()
                self._define(node.output[0], self.builder.const(op.array), label)
            return
        op.attributes |= metadata.record(node)
        names.hide_from_cse(op.attributes)
        self.block.add_op(op)
        for name, result in zip(node.output, op.results, strict=False):
            if name:
                self._define(name, result, label)
        with _reading(f"this {node.op_type}", label):
            op.check_form()
        infer_op(op, keep=True)
        for name, result in zip(node.output, op.results, strict=False):
            self._apply_declared(name, result)

    def _apply_declared(self, name: str, value: SSAValue) -> None:
        """Recorded shapes go stale when a model is edited, so they count only where inference finds no rank."""
        if name and name in self.declared and shape_of(value) is None:
            declared = _declared_type(self.declared[name])
            if shape_of(declared) == ():
                declared = tensor_type(element_of(declared), None)
            set_type(value, meet(value.type, declared) or value.type)

    def _signature(self, node: NodeProto) -> Signature | None:
        """The version of the node's operator that the model's opset selects, or None for a foreign one."""
        domain, label = _domain(node.domain), describe(node)
        if domain not in newest_opsets():
            return None
        opset, known = self.opsets.get(domain, 1), newest_opsets()[domain]
        if opset > known:
            cause = f"the model uses opset {opset} of {domain or 'ONNX'}, and the newest known is {known}"
            raise CompileError(cause, remedy=f"Export the model with opset {known} or older, or upgrade `onnx`.")
        if (signature := in_opset(domain, node.op_type, opset)) is not None:
            return signature
        if versions := signatures().get((domain, node.op_type)):
            cause = f"{node.op_type} came with opset {versions[0].version}, but the model uses opset {opset}"
            raise CompileError(cause, node=label, remedy=f"Export the model with opset {versions[0].version} or newer.")
        remedy = "If it is a custom operator, give it a domain of its own. If it is new, upgrade `onnx`."
        raise CompileError(f"ONNX has no operator {node.op_type!r}", node=label, remedy=remedy)

    def _attributes(
        self, node: NodeProto, signature: Signature | None
    ) -> tuple[dict[str, Attribute], dict[str, Region]]:
        attributes, regions = {}, {}
        for proto in node.attribute:
            spec = signature.attributes.get(proto.name) if signature else None
            with _reading(f"attribute {proto.name!r}", describe(node)):
                if proto.type == AttributeProto.GRAPH:
                    regions[proto.name] = self._subgraph(proto.g)
                elif proto.type == AttributeProto.GRAPHS:
                    raise ValueError("a list of graphs is not supported")
                else:
                    attributes[proto.name] = attribute_from_proto(proto, spec.kind if spec else None)
        return attributes, regions

    def _subgraph(self, graph: GraphProto) -> Region:
        inner = _GraphImporter(graph, self.opsets, self.values)
        inner.block.add_op(terminator := YieldOp(*inner.run()))
        terminator.attributes |= metadata.record(graph)
        names.hide_from_cse(terminator.attributes)
        for declared, argument in zip(inner.inputs, inner.block.args, strict=True):
            names.set_tensor_name(argument, declared.name)
        return Region(inner.block)
