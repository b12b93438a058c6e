"""Models keep their meaning, names and metadata through import, text and export."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.parser import parse_model
from onnx.reference import ReferenceEvaluator
from xdsl.parser import Parser
from xdsl.rewriter import InsertPoint

import siloom
from siloom.dialects.onnx import Graph, OnnxOp, infer_types, main_function, set_type, shape_of, tensor_type
from siloom.dialects.onnx.ops import op_classes

X = np.random.default_rng(0).normal(size=(2, 3)).astype(np.float32)


def model(text, opset=21, domains=""):
    return parse_model(f'<ir_version: 10, opset_import: ["": {opset}{domains}]> {text}')


def trip(source):
    text = str(siloom.import_model(source))
    module = Parser(siloom.context(), text).parse_module()
    module.verify()
    assert str(module) == text
    return siloom.export_model(module)


def run(proto, **inputs):
    return ReferenceEvaluator(proto).run(None, inputs)


def op_names(module):
    return [op.name for op in module.walk() if isinstance(op, OnnxOp) and op.op_type != "Constant"]


def test_every_schema_has_an_op():
    ours = {(cls.signature.op_type, cls.signature.version) for cls in op_classes().values()}
    standard = [s for s in onnx.defs.get_all_schemas_with_history() if s.domain in ("", "ai.onnx.ml")]
    assert ours >= {(schema.name, schema.since_version) for schema in standard}
    assert all(isinstance(cls.signature.attributes, dict) for cls in op_classes().values())


def test_names_and_metadata_are_kept():
    source = model("net (float[batch, 3] x) => (float[batch, 3] y) <float w = {2}> { h = Mul(x, w) y = Relu(h) }")
    source.producer_name, source.model_version, source.doc_string, source.graph.doc_string = "lab", 7, "naïve", "doc"
    helper.set_model_props(source, {"author": 'O"Neil'})
    first, second = source.graph.node
    first.name, first.doc_string, second.name = "/层.0/Mul", "gain", "act"
    first.metadata_props.add(key="layer", value="1")
    first.output[0] = second.input[0] = "h é:0"
    first.input[1] = source.graph.initializer[0].name = "wéight"
    first.input[0] = source.graph.input[0].name = "entrée"
    second.output[0] = source.graph.output[0].name = "résultat"
    source.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "größe"
    source.graph.quantization_annotation.add(tensor_name="wéight").quant_parameter_tensor_names.add(key="k", value="v")
    untouched = source.SerializeToString()
    result = trip(source)
    assert source.SerializeToString() == untouched
    assert [tensor.name for tensor in result.graph.initializer] == ["wéight"]
    for proto in (source, result):
        proto.graph.ClearField("value_info")
        proto.graph.ClearField("initializer")
        for node in proto.graph.node:
            node.ClearField("domain")
    assert result == source


def test_outputs_that_repeat_an_input_or_each_other():
    source = model("g (float[2,3] x) => (float[2,3] x, float[2,3] y, float[2,3] y) { y = Neg(x) }")
    result = trip(source)
    onnx.checker.check_model(result)
    assert [output.name for output in result.graph.output] == ["x", "y", "y"]


def test_old_versions_are_lifted_where_they_mean_the_same_and_exported_as_they_came():
    body = "a = Relu(x) b = Unsqueeze<axes=[0]>(a) y = Softmax(b)"
    source = model(f"g (float[2,3] x) => (float[1,2,3] y) {{ {body} }}", opset=9)
    assert op_names(siloom.import_model(source)) == ["onnx.Relu", "onnx.UnsqueezeV11", "onnx.SoftmaxV11"]
    result = trip(source)
    assert result.opset_import[0].version == 9
    onnx.checker.check_model(result, full_check=True)


def with_last(source, build):
    module = siloom.import_model(source)
    terminator = main_function(module).get_return_op()
    terminator.operands = [build(Graph(InsertPoint.before(terminator)), terminator.operands[0])]
    infer_types(main_function(module))
    return siloom.export_model(module)


def test_export_raises_the_opset_only_as_far_as_new_ops_need():
    source = model("g (float[2,3] x) => (float[2,3] y) { y = Relu(x) }", opset=9)
    assert with_last(source, lambda g, y: g.op("Reshape", y, [6], allowzero=0)).opset_import[0].version == 9
    assert with_last(source, lambda g, y: g.op("Clip", y, 0, 1)).opset_import[0].version == 11
    assert with_last(source, lambda g, y: g.op("QuantizeLinear", y, [1.0, 2.0, 3.0])).opset_import[0].version == 13


def test_export_raises_the_opset_for_forms_that_signatures_do_not_show():
    source = model("g (float[2,3] x) => (float[2,3] y) { y = Relu(x) }")
    assert with_last(source, lambda g, y: g.op("Mod", y, 2)).opset_import[0].version == 28
    result = with_last(source, lambda g, y: g.op("Gemm", g.op("Unsqueeze", y, [0]), X.T, X[0, :2]))
    assert result.opset_import[0].version == 29
    np.testing.assert_allclose(run(result, x=X)[0], [np.maximum(X, 0) @ X.T + X[0, :2]], rtol=1e-6)


def test_export_upgrades_old_ops_that_stand_beside_new_ones():
    source = model("g (float[2,3] x) => (float[1,2,3] y) { y = Unsqueeze<axes=[0]>(x) }", opset=9)
    result = with_last(source, lambda g, y: g.op("Mish", y))
    onnx.checker.check_model(result, full_check=True)
    np.testing.assert_allclose(run(result, x=X)[0], [X * np.tanh(np.log1p(np.exp(X)))], rtol=1e-5)


SUBGRAPHS = {
    "If": """c = Constant<value = bool {1}>()
        y = If(c) <then_branch = t () => (float[2,3] a) { a = Neg(x) },
                   else_branch = e () => (float[2,3] b) { b = Identity(x) }>""",
    "Loop": """n = Constant<value_int = 2>() c = Constant<value = bool {1}>()
        last, y = Loop(n, c, x) <body = b (int64 i, bool go, float[2,3] s) => (bool on, float[2,3] t, float[3] row) {
            on = Identity(go) t = Add(s, x) row = Gather(t, i) }>""",
    "Scan": """zero = Constant<value_floats = [0.0, 0.0]>()
        last, y = Scan(zero, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [1],
            body = b (s, column) => (t, out) { t = Add(s, column) out = Identity(t) }>""",
}


@pytest.mark.parametrize("operator", SUBGRAPHS)
def test_subgraphs_are_regions(operator):
    source = model(f"g (float[2,3] x) => (float[?,?] y) {{ {SUBGRAPHS[operator]} }}")
    (result,) = main_function(siloom.import_model(source)).function_type.outputs
    assert shape_of(result) == ((None, 3) if operator == "Loop" else (2, 3))
    exported = trip(source)
    onnx.checker.check_model(exported, full_check=True)
    expected = {"If": -X, "Loop": [2 * X[0], 3 * X[1]], "Scan": X.cumsum(1)}[operator]
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    np.testing.assert_allclose(session.run(None, {"x": X})[0], expected, rtol=1e-6)


def test_local_functions_are_inlined_with_their_attributes():
    header = '<domain: "lab", opset_import: ["": 21, "lab": 1]>'
    source = model(
        f"""g (float[2,3] x) => (float[2,3] y) {{ h = lab.Twice<slope = 0.5>(x) y = lab.Leak(h) }}
        {header} Twice <slope> (a) => (c) {{ b = lab.Leak<alpha: float = @slope>(a) c = Add(b, b) }}
        {header} Leak <alpha: float = 0.25> (a) => (b) {{ b = LeakyRelu<alpha: float = @alpha>(a) }}""",
        domains=', "lab": 1',
    )
    assert op_names(siloom.import_model(source)) == ["onnx.LeakyRelu", "onnx.Add", "onnx.LeakyRelu"]
    np.testing.assert_array_equal(run(trip(source), x=X)[0], np.where(X > 0, 2 * X, X / 4))


def test_foreign_operators_pass_through():
    source = model("g (float[2,3] x) => (float[2,3] y) { h = lab.Twist(x) y = Relu(h) }", domains=', "lab": 3')
    values = {"a": 1, "b": 0.5, "c": "é", "d": [1, 2], "e": [0.5], "f": ["x"], "g": b"\xff\0", "with.dot": 1}
    values |= {"h": numpy_helper.from_array(X), "function_name": "mine"}
    attributes = [helper.make_attribute(name, value) for name, value in values.items()]
    attributes.append(helper.make_attribute("i", [], attr_type=onnx.AttributeProto.FLOATS))
    source.graph.node[0].attribute.extend(attributes)
    result = trip(source)
    node = result.graph.node[0]
    assert (node.domain, node.op_type) == ("lab", "Twist") and result.opset_import == source.opset_import
    assert sorted(node.attribute, key=lambda a: a.name) == sorted(attributes, key=lambda a: a.name)


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        ("onnx.brevitas.Quant(x, one, one, one)", (1, 6, 6, 2)),
        ("qonnx.custom_op.channels_last.Conv<strides=[2,1]>(x, w)", (1, 2, 4, 5)),
        ("qonnx.custom_op.channels_last.MaxPool<kernel_shape=[2,2]>(x)", (1, 5, 5, 2)),
        ("com.microsoft.QLinearGlobalAveragePool<channels_last=1>(x, one, one, one, one)", (1, 1, 1, 2)),
        ("com.microsoft.QLinearConcat<axis=3>(one, one, x, one, one, x, one, one)", (1, 6, 6, 4)),
    ],
)
def test_quantised_domains_have_shapes(node, shape):
    source = model(f"g (float[1,6,6,2] x, float[5,3,3,2] w, float one) => (y) {{ y = {node} }}")
    assert shape_of(main_function(siloom.import_model(source)).function_type.outputs.data[0]) == shape


def test_unsorted_nodes_and_stale_shapes():
    source = model("g (float[2,3] x) => (float[64,3] y) <float[64,3] h> { y = Neg(h) h = Abs(x) }")
    np.testing.assert_array_equal(run(trip(source), x=X)[0], -abs(X))


def test_types_follow_a_new_input_shape():
    source = model("g (float[8,3] x) => (y) { h = Transpose(x) y = MatMul(x, h) }")
    function = main_function(siloom.import_model(source))
    set_type(function.args[0], tensor_type(np.float32, (1, 3)))
    infer_types(function)
    function.verify()
    assert shape_of(function.function_type.outputs.data[0]) == (1, 1)


def test_commands_round_trip_a_model_with_external_data(cli, tmp_path):
    source = model("g (float[2,3] x) => (float[2,3] y) { y = Add(x, w) }")
    source.graph.initializer.append(numpy_helper.from_array(X, "w"))
    onnx.save(source, tmp_path / "modèle 1.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    assert cli("import", tmp_path / "modèle 1.onnx", "-o", tmp_path / "m.mlir").status == 0
    assert cli("export", tmp_path / "m.mlir", "-o", tmp_path / "back.onnx").status == 0
    np.testing.assert_array_equal(run(onnx.load(tmp_path / "back.onnx"), x=X)[0], 2 * X)


@pytest.mark.parametrize("command", ["import", "export"])
def test_a_command_does_not_write_over_its_input(cli, tmp_path, command):
    source = model("g (float[2,3] x) => (float[2,3] y) { y = Neg(x) }")
    data = source.SerializeToString() if command == "import" else str(siloom.import_model(source)).encode()
    (path := tmp_path / "m").write_bytes(data)
    assert "would overwrite" in cli(command, path, "-o", path).err
    assert path.read_bytes() == data
