"""Models that are divided between the host and the fabric."""

import itertools

import numpy as np
import onnxruntime
import pytest
from graphs import QONNX, Graph, dense_network, random_inputs
from onnx import TensorProto, helper
from onnx.defs import onnx_opset_version
from reference import evaluate

import siloom
from siloom import CompileError

PINS = {"first": "fabric", "running": "host", "last": "fabric"}


def around_the_host(quantise):
    """Two dense layers with a running sum between them, and a skip connection around that."""
    g = Graph(3)
    x = g.dequantize(g.input("x", [1, 4]), 0.03, -7)
    skip = g.op("Relu", quantise(g, g.op("MatMul", x, g.weights([4, 4]), name="first")))
    summed = quantise(g, g.op("CumSum", skip, 1, name="running"))
    return g.model(y=g.quantize(g.op("MatMul", g.op("Add", summed, skip), g.weights([4, 2]), name="last"), 0.11))


def qdq(g, x):
    return g.qdq(x, 0.07, 3)


def qonnx(g, x):
    return g.quant(x, 0.13, 5)


def targets(design):
    return [segment["target"] for segment in design.manifest["segments"]]


def host_nodes(design):
    return {op["node"]: op["reason"] for op in design.manifest["host_ops"]}


@pytest.mark.parametrize("quantise", [qdq, qonnx])
def test_a_skip_around_the_host_makes_two_pieces_of_hardware(tmp_path, quantise):
    model = around_the_host(quantise)
    siloom.compile(model, place=PINS, top="net", cycles=4).save(tmp_path)
    design = siloom.load(tmp_path)
    assert targets(design) == ["fabric", "host", "fabric"]
    assert design.manifest["sources"] == ["rtl/net_part0.sv", "rtl/net_part1.sv"]
    assert list(host_nodes(design)) == ["running"]
    inputs = random_inputs(model, 12)
    assert np.array_equal(design.run(inputs, "rtl")["y"], design.run(inputs)["y"])
    verification = design.verify(only="model", tolerance=1e-9)
    assert verification, str(verification)


def test_a_segment_that_is_not_worth_its_transfers_stays_on_the_host():
    g = Graph()
    x = g.op("MatMul", g.dequantize(g.input("x", [1, 96]), 0.03), g.weights([96, 96], bits=2), name="heavy")
    x = g.qdq(g.op("LpNormalization", x), 0.5)
    design = siloom.compile(g.model(y=g.op("Abs", x, name="light")), cycles=96 * 96)
    assert targets(design) == ["fabric", "host"]
    assert "not worth its transfers" in host_nodes(design)["light"]


def test_an_operator_follows_its_dequantiser_to_the_host():
    model = dense_network((4, 3, 2))
    dequantiser = next(node.name for node in model.graph.node if node.op_type == "DequantizeLinear")
    design = siloom.compile(model, place={dequantiser: "host", "dense1": "fabric"}, cycles=6)
    assert "no quantiser" in host_nodes(design)["dense0"]
    inputs = random_inputs(model, 20)
    assert np.array_equal(design.run(inputs)["y"], evaluate(model, inputs)["y"])
    with pytest.raises(CompileError, match="'dense0': it cannot run on the fabric apart from"):
        siloom.compile(model, place={dequantiser: "host", "dense0": "fabric"})


def test_every_way_of_placing_the_layers_gives_the_exact_result():
    model = dense_network((4, 3, 3, 2))
    inputs = random_inputs(model, 40)
    expected = evaluate(model, inputs)["y"]
    for choice in itertools.product(["host", "fabric"], repeat=3):
        design = siloom.compile(model, place={f"dense{i}": target for i, target in enumerate(choice)}, cycles=12)
        assert [f"dense{i}" in host_nodes(design) for i in range(3)] == [target == "host" for target in choice]
        assert np.array_equal(design.run(inputs)["y"], expected)


@pytest.mark.parametrize("mode", ["ROUND", "FLOOR", "CEIL", "UP", "DOWN", "HALF_UP", "HALF_DOWN"])
def test_the_host_runs_qonnx_quantisers(mode):
    g = Graph()
    x = g.dequantize(g.input("x", [1, 64]), 0.125)
    model = g.model(y=g.quant(x, 0.5, 5, zero_point=1, narrow=True, rounding=mode), sign=g.bipolar(x, 0.25))
    inputs = random_inputs(model, 8)
    outputs, expected = siloom.compile(model, valid_places=["host"]).run(inputs), evaluate(model, inputs)
    for name, values in outputs.items():
        assert np.array_equal(values, expected[name].astype(np.float32))


@pytest.mark.parametrize("widths", [(8.0, 5.0), (8.0, 1.0, 4.0)])
def test_the_host_runs_both_forms_of_trunc(widths):
    g = Graph()
    model = g.model(y=g.op("Trunc", g.dequantize(g.input("x", [1, 64]), 0.25), 0.25, 4.0, *widths, domain=QONNX))
    inputs = random_inputs(model, 4)
    assert np.array_equal(siloom.compile(model, valid_places=["host"]).run(inputs)["y"], evaluate(model, inputs)["y"])


def test_the_host_takes_a_zero_point_that_is_stored_as_an_integer():
    g = Graph()
    x = g.dequantize(g.input("x", [1, 4]), 0.25)
    model = g.model(y=g.op("Quant", x, 1.0, 0, 3.0, signed=1, narrow=0, rounding_mode="ROUND", domain=QONNX))
    assert siloom.compile(model, valid_places=["host"]).run([-99, 2, 6, 99])["y"].tolist() == [[-4, 0, 2, 3]]


def test_an_operator_with_no_kernel_says_so_though_its_input_is_a_float():
    g = Graph()
    x = g.qdq(g.op("LpNormalization", g.input("x", [1, 4], np.float32), name="norm"), 0.1)
    design = siloom.compile(g.model(y=g.op("MatMul", x, g.weights([4, 2]))), cycles=8)
    assert host_nodes(design) == {"norm": "the fabric has no kernel for LpNormalization"}


def test_all_fabric_gives_a_reason_for_each_operator():
    g = Graph()
    x = g.op("LpNormalization", g.dequantize(g.input("x", [1, 3, 3]), 0.1), name="norm")
    with pytest.raises(
        CompileError, match=r"(?s)2 operators.*'norm' \(LpNormalization\).*'det' \(Det\).*Drop --all-fabric"
    ):
        siloom.compile(g.model(y=g.op("Det", g.qdq(x, 0.1), name="det")), all_fabric=True)


def float_layer():
    g = Graph()
    x = g.op("MatMul", g.input("x", [1, 4], np.float32), g.floats([4, 3]), name="dense")
    return g.model(y=g.op("LpNormalization", x))


@pytest.mark.parametrize("options", [{}, {"input_types": "int8"}])
def test_a_float_model_is_not_moved_to_the_host_in_silence(options):
    with pytest.raises(CompileError, match=r"(?s)node 'dense'.*--calibration"):
        siloom.compile(float_layer(), **options)


def test_a_model_with_nothing_for_the_fabric_is_an_error():
    g = Graph()
    model = g.model(y=g.op("LpNormalization", g.dequantize(g.input("x", [1, 4]), 0.1), name="norm"))
    with pytest.raises(CompileError, match=r"(?s)'norm' \(LpNormalization\).*nothing to do"):
        siloom.compile(model)
    with pytest.raises(CompileError, match="node 'norm': it cannot run on the fabric"):
        siloom.compile(model, place={"norm": "fabric"})
    assert "no RTL" in siloom.compile(model, place={"norm": "host"}).manifest["warnings"][0]


def test_the_host_runs_unchanged_operators_of_an_opset_that_onnxruntime_lacks():
    g = Graph(opset=onnx_opset_version())
    model = g.model(y=g.op("Hardmax", g.input("x", [1, 3], np.float32)))
    assert siloom.compile(model, valid_places=["host"]).run(np.float32([[1, 3, 2]]))["y"].tolist() == [[0, 1, 0]]


def test_an_operator_that_no_target_knows():
    g = Graph()
    model = g.model(y=g.op("Mystery", g.input("x", [1, 4]), domain="com.example", name="odd"))
    with pytest.raises(CompileError, match=r"node 'odd'.*fabric.*host: onnxruntime has no operator Mystery"):
        siloom.compile(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"place": {"frist": "host"}}, "Did you mean one of 'first'"),
        ({"place": {"first": "gpu"}}, "no target called 'gpu'"),
        ({"valid_places": ["host/double"]}, "'host/double' is not a place"),
        ({"place_factors": {"speed": 1}}, "not a placement factor"),
    ],
)
def test_wrong_requests(options, message):
    with pytest.raises(CompileError, match=message):
        siloom.compile(around_the_host(qdq), **options)


def scikit_learn_classifier():
    """What skl2onnx writes for a StandardScaler and a classifier with text labels."""
    g, ml, labels = Graph(5), "ai.onnx.ml", ["cat", "dog", "eel"]
    x = g.op("Scaler", g.input("X", [None, 4], np.float32), offset=[1.0, 2, 3, 4], scale=[0.5, 1, 2, 1], domain=ml)
    scores = g.op("Softmax", g.op("Add", g.op("MatMul", x, g.floats([4, 3]), name="MatMul"), g.floats([1, 3])))
    label = g.op("ArrayFeatureExtractor", np.array(labels, object), g.op("ArgMax", scores, axis=1), domain=ml)
    model = g.model(
        label=g.op("Reshape", label, [-1]), scores=g.op("ZipMap", scores, classlabels_strings=labels, domain=ml)
    )
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("label", TensorProto.STRING, [None]))
    return model


def test_a_scikit_learn_classifier():
    model, x = scikit_learn_classifier(), np.random.default_rng(0).normal([1, 2, 3, 4], 1, (200, 4)).astype("f4")
    labels, maps = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"X": x})
    scores = [[row[label] for label in ("cat", "dog", "eel")] for row in maps]
    design = siloom.compile(model, calibration=x, cycles=12)
    outputs = design.run(x)
    assert design.manifest["model"]["outputs"][1]["classes"] == ["cat", "dog", "eel"]
    assert "MatMul" not in host_nodes(design)
    assert np.abs(outputs["scores"] - scores).max() < 0.04
    assert np.mean(outputs["label"] == labels) > 0.97


def test_a_refused_quantiser_of_the_weights_is_named_and_the_remedy_works():
    g = Graph()
    weights = g.quant(np.float32([[0.5, -1], [0.25, 0.75]]), 0.25, 50, name="wide")
    model = g.model(y=g.op("MatMul", g.quant(g.input("x", [1, 2], np.float32), 1.0, 8), weights, name="dense"))
    with pytest.raises(siloom.CompileError, match=r"(?s)'wide': its bit width.*--place dense=host"):
        siloom.compile(model)
    assert siloom.compile(model, place={"dense": "host"}).run(np.float32([[2, 4]]))["y"].tolist() == [[2, 1]]


@pytest.mark.parametrize("scale", [0.0, np.nan])
def test_a_bad_scale_of_the_weights_is_named_unless_their_layer_is_on_the_host(scale):
    g = Graph()
    x = g.qdq(g.op("MatMul", g.dequantize(g.input("x", [1, 4]), 0.1), g.weights([4, 4])), 0.1)
    weights = g.dequantize(np.ones((4, 3), np.int8), scale, name="weights")
    model = g.model(y=g.quantize(g.op("MatMul", x, weights, name="last"), 0.1))
    with pytest.raises(CompileError, match="node 'weights': its scale is"):
        siloom.compile(model, cycles=4)
    assert siloom.compile(model, cycles=4, place={"last": "host"}).manifest["host_ops"]


@pytest.mark.parametrize("place", ["fabric", "host"])
def test_round_to_zero_is_calibrated_placed_and_verified(place):
    g = Graph()
    x = g.op("MatMul", g.input("x", [1, 4], np.float32), g.floats([4, 4]))
    x = g.quant(x, 0.25, 5, rounding="ROUND_TO_ZERO", name="rounder")
    model = g.model(y=g.op("MatMul", x, g.floats([4, 2])))
    design = siloom.compile(model, cycles=4, calibration=random_inputs(model, 40), place={"rounder": place})
    assert design.verify(only="model", samples=8)
