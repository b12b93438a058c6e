"""Turn a module of the onnx dialect back into an ONNX model, with the names and metadata that it came with."""

from collections.abc import Iterable, Mapping, Sequence

from onnx import IR_VERSION, AttributeProto, GraphProto, ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, OpResult, SSAValue

from siloom.dialects.onnx import names
from siloom.dialects.onnx.attributes import attribute_to_proto
from siloom.dialects.onnx.inference import trim
from siloom.dialects.onnx.ops import ConstantOp, OnnxOp
from siloom.dialects.onnx.schemas import in_opset
from siloom.dialects.onnx.structure import NoValueOp, main_function
from siloom.dialects.onnx.types import NONE, UNKNOWN, type_to_proto
from siloom.dialects.onnx.versions import attributes_in
from siloom.frontends.onnx import metadata
from siloom.frontends.onnx.opsets import RUNTIME_OPSET, MixedVersionsError, choose_opsets, recorded_opsets
from siloom.support.errors import CompileError

_FREE_INITIALIZERS = 4
"""The IR version from which initializers need not be listed as inputs."""
_TYPES_SINCE = (
    (TensorProto.FLOAT8E4M3FN, 9),
    (TensorProto.UINT4, 10),
    (TensorProto.FLOAT4E2M1, 11),
    (TensorProto.FLOAT8E8M0, 12),
    (TensorProto.UINT2, 13),
    (TensorProto.FLOAT6E2M3, 14),
)
"""The first element type that each IR version added."""


def export_model(module: ModuleOp | FuncOp) -> ModelProto:
    """The model for a module's main function, or for one function. The IR is left as it was."""
    return _export(module, None)


def export_for_runtime(module: ModuleOp) -> ModelProto:
    """Likewise, with a standard opset that is past onnxruntime's only if an op needs that."""
    return _export(module, RUNTIME_OPSET)


def _export(module: ModuleOp | FuncOp, newest_opset: int | None) -> ModelProto:
    function = module if isinstance(module, FuncOp) else main_function(module)
    if len(function.body.blocks) != 1:
        raise CompileError("only a function of one block can be exported", remedy="Use If and Loop for control flow.")
    try:
        opsets = choose_opsets(function, recorded_opsets(function), newest_opset)
    except MixedVersionsError:
        function = _upgraded(function)
        opsets = choose_opsets(function, recorded_opsets(function), newest_opset)
    model = ModelProto(opset_import=[helper.make_opsetid(domain, opset) for domain, opset in opsets.items()])
    if (parent := function.parent_op()) is not None:
        metadata.restore(model, parent.attributes)
    try:
        _Exporter(opsets).function(function, model.graph)
    except ValueError as error:
        raise CompileError(f"the function cannot be exported: {error}", remedy="Use only ONNX's types.") from None
    codes = {tensor.data_type for tensor in model.graph.initializer}
    model.ir_version = max(
        min(model.ir_version, IR_VERSION),
        _FREE_INITIALIZERS,
        helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True),
        *(version for first, version in _TYPES_SINCE if any(code >= first for code in codes)),
    )
    return model


def _upgraded(function: FuncOp) -> FuncOp:
    """A copy in which old versions of operators have given way to the newest, so that one opset can hold them all."""
    from siloom.transforms.onnx.normalize import Normalize

    parent, copy = function.parent_op(), function.clone()
    Normalize().apply(Context(), ModuleOp([copy], parent.attributes if parent else None))
    return copy


class _UniqueNames:
    """Hands out each name once. A name that is made up never takes one of those `wanted` later."""

    def __init__(self, wanted: Iterable[str | None]) -> None:
        self.wanted = set(wanted)
        self.taken: set[str] = set()
        self.counts: dict[str, int] = {}

    def take(self, name: str | None, stem: str) -> str:
        if not name or name in self.taken:
            stem = name = name or stem
            while name in self.taken or name in self.wanted:
                self.counts[stem] = self.counts.get(stem, 0) + 1
                name = f"{stem}_{self.counts[stem]}"
        self.taken.add(name)
        return name


def _given_node_name(op: OnnxOp) -> str | None:
    return names.text(op.attributes.get(names.NODE_NAME)) or None


def _describe(info: ValueInfoProto, name: str, type_: Attribute, attributes: Mapping[str, Attribute]) -> None:
    info.name = name
    if type_ != UNKNOWN:
        info.type.CopyFrom(type_to_proto(type_))
    metadata.restore(info, attributes)
    dims = info.type.tensor_type.shape.dim
    for axis, symbol in metadata.axis_names(attributes).items():
        if axis < len(dims) and not dims[axis].HasField("dim_value"):
            dims[axis].dim_param = symbol


class _Exporter:
    def __init__(self, opsets: dict[str, int]) -> None:
        self.opsets = opsets
        self.names: dict[SSAValue, str] = {}
        self.tensors, self.nodes = _UniqueNames(()), _UniqueNames(())

    def function(self, function: FuncOp, graph: GraphProto) -> None:
        ops, block = [op for op in function.walk() if isinstance(op, OnnxOp)], function.body.block
        self.tensors.wanted.update(names.tensor_name(result) for op in ops for result in op.results)
        self.nodes.wanted.update(map(_given_node_name, ops))
        for index, (argument, name) in enumerate(zip(block.args, names.input_names(function), strict=True)):
            self.names[argument] = self.tensors.take(name, "input")
            _describe(graph.input.add(), self.names[argument], argument.type, names.port_attributes(function, index))
        returned = _returned(block)
        sources: dict[str, SSAValue] = {name: value for value, name in self.names.items()}
        outputs = []
        for index, (value, name) in enumerate(zip(returned, names.output_names(function), strict=True)):
            outputs.append(name if sources.get(name) is value else self.tensors.take(name, "output"))
            sources[outputs[-1]] = value
            if isinstance(value, OpResult):
                self.names.setdefault(value, outputs[-1])
            attributes = names.port_attributes(function, index, outputs=True)
            _describe(graph.output.add(), outputs[-1], value.type, attributes)
        self._body(block, graph, dict(zip(outputs, returned, strict=True)), function.attributes)
        # An annotation of a tensor that has gone would be invalid.
        kept = [note for note in graph.quantization_annotation if note.tensor_name in self.tensors.taken]
        graph.ClearField("quantization_annotation")
        graph.quantization_annotation.extend(kept)

    def _subgraph(self, block: Block, graph: GraphProto) -> None:
        for argument in block.args:
            _describe(graph.input.add(), self._name(argument), argument.type, {})
        outputs: dict[str, SSAValue] = {}
        for value in _returned(block):
            # Runtimes want each output of a subgraph to come from a node of its own within it.
            own = isinstance(value, OpResult) and value.op.parent is block and not isinstance(value.op, ConstantOp)
            name = self._name(value) if own and value not in self.names else self.tensors.take(None, "yielded")
            outputs[name] = value
            _describe(graph.output.add(), name, value.type, {})
        assert block.last_op is not None
        self._body(block, graph, outputs, block.last_op.attributes)

    def _body(
        self, block: Block, graph: GraphProto, outputs: dict[str, SSAValue], attributes: Mapping[str, Attribute]
    ) -> None:
        metadata.restore(graph, attributes)
        graph.name = graph.name or "graph"
        for op in block.ops:
            if isinstance(op, ConstantOp):
                graph.initializer.append(numpy_helper.from_array(op.array, self._name(op.results[0])))
            elif isinstance(op, OnnxOp):
                self._node(op, graph)
                for result in op.results:
                    if result.type not in (NONE, UNKNOWN) and self.names[result] not in outputs:
                        _describe(graph.value_info.add(), self.names[result], result.type, {})
            elif op is not block.last_op and not isinstance(op, NoValueOp):
                raise CompileError(f"{op.name} is not an ONNX operator", remedy="Export before lowering the module.")
        for name, value in outputs.items():
            if self.names[value] != name:
                graph.node.add(op_type="Identity", input=[self.names[value]], output=[name])

    def _name(self, value: SSAValue) -> str:
        if value.type == NONE:
            return ""
        if value not in self.names:
            stem = value.owner.op_type.lower() if isinstance(value.owner, OnnxOp) else "value"
            self.names[value] = self.tensors.take(names.tensor_name(value), stem)
        return self.names[value]

    def _node(self, op: OnnxOp, graph: GraphProto) -> None:
        inputs, outputs = (trim([self._name(value) for value in values]) for values in (op.operands, op.results))
        node = graph.node.add(op_type=op.op_type, input=inputs, output=outputs)
        if op.domain:
            node.domain = op.domain
        if name := _given_node_name(op):
            node.name = self.nodes.take(name, name)
        metadata.restore(node, op.attributes)
        target = in_opset(op.domain, op.op_type, self.opsets[op.domain]) if op.signature else None
        for key, attribute in (attributes_in(op, target) if target else op.onnx_attributes).items():
            node.attribute.append(attribute_to_proto(key, attribute, op.attribute_kind(key)))
        for key, region in op.subgraphs.items():
            self._subgraph(region.block, node.attribute.add(name=key, type=AttributeProto.GRAPH).g)


def _returned(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if block.last_op is not None else ()
