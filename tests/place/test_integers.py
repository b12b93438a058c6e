"""An integer result is the same on the host and on the fabric."""

import numpy as np
import pytest
from graphs import Graph, random_inputs
from onnx import TensorProto, helper
from rewrites import run

import siloom

WORDS = np.int32([[2**31 - 1, 2**31 - 3, 7, 0], [-(2**31), -(2**31) + 3, -5, -1], [3, -4, 50_000, 9]])
SMALL = np.int32([[-128, 127, 11, -3], [5, -19, 3, 15], [1, -1, 0, 2]])


def placed(model, target, x, **options):
    place = {node.name: target for node in model.graph.node if node.name.startswith("tested")}
    return siloom.compile(model, place=place, **options).run({"x": x})["y"].reshape(len(x), -1)


def through(g, x, to):
    real = g.op("Mul", g.op("Cast", x, to=TensorProto.FLOAT, name="tested0"), 0.5, name="tested1")
    return g.op("Cast", g.op("Cast", real, to=to, name="tested2"), to=TensorProto.INT32, name="tested3")


IN_ONNXRUNTIME = {
    "add": (WORDS, lambda g, x: g.op("Add", x, np.int32(2**30), name="tested")),
    "sum": (WORDS, lambda g, x: g.op("ReduceSum", x, [1], name="tested")),
    "mean": (WORDS, lambda g, x: g.op("ReduceMean", x, [1], name="tested")),
    "matmul": (WORDS, lambda g, x: g.op("MatMul", x, np.int32([[3], [5], [-7], [1]]), name="tested")),
    "int4": (SMALL, lambda g, x: through(g, x, TensorProto.INT4)),
    "uint4": (SMALL, lambda g, x: through(g, x, TensorProto.UINT4)),
    "uint8": (SMALL, lambda g, x: through(g, x, TensorProto.UINT8)),
}
BEYOND_IT = {
    "power": (SMALL, lambda g, x: g.op("Pow", x, np.int32(6), name="tested"), lambda x: x**6),
    "quotient": (WORDS, lambda g, x: g.op("Div", x, np.int32(-1), name="tested"), np.negative),
    "cast": (
        SMALL,
        lambda g, x: g.op("Cast", g.dequantize(x, 3.0 * 2**26, 0, np.int32), to=TensorProto.INT32, name="tested"),
        lambda x: x * 3 * 2**26,
    ),
}


def case(x, build):
    g = Graph(opset=21)
    return g.model(y=build(g, g.input("x", [1, 4], np.int32))), {"input_types": {"x": "int8"}} if x is SMALL else {}


@pytest.mark.parametrize("target", ["host", "fabric"])
@pytest.mark.parametrize("name", IN_ONNXRUNTIME)
def test_each_place_gives_what_onnxruntime_does(name, target):
    x, build = IN_ONNXRUNTIME[name]
    model, options = case(x, build)
    expected = np.concatenate([run(model, {"x": row[None]})[0] for row in x])
    np.testing.assert_array_equal(placed(model, target, x, **options), expected)


@pytest.mark.parametrize("target", ["host", "fabric"])
@pytest.mark.parametrize("name", BEYOND_IT)
def test_what_onnxruntime_leaves_to_the_processor_wraps(name, target):
    x, build, exact = BEYOND_IT[name]
    model, options = case(x, build)
    np.testing.assert_array_equal(placed(model, target, x, **options), exact(x.astype(np.int64)).astype(np.int32))


@pytest.mark.parametrize("kind", ["ReduceSum", "ReduceMean", "ReduceProd"])
def test_a_constant_overflows_as_it_does_in_onnxruntime(kind):
    model, _ = case(WORDS, lambda g, x: g.op("Add", x, g.op(kind, WORDS.T, [1], keepdims=0)))
    x = np.zeros((1, 4), np.int32)
    np.testing.assert_array_equal(placed(model, "fabric", x), run(model, {"x": x})[0])


def test_optimising_leaves_a_cast_to_few_bits_to_the_runtime():
    model, _ = case(SMALL, IN_ONNXRUNTIME["int4"][1])
    siloom.optimize(module := siloom.import_model(model))
    assert {node.op_type for node in siloom.export_model(module).graph.node} <= {"Cast", "Mul", "Constant"}


@pytest.mark.parametrize(
    ("dtype", "kind", "operands", "attributes", "expected"),
    [
        (np.uint16, "Clip", [None, np.uint16(40000)], {}, [[1, 39999, 40000]]),
        (np.int16, "Relu", [], {}, [[1, 0, 0]]),
        (np.int16, "Max", [np.int16(-2)], {}, [[1, -2, -1]]),
        (np.uint16, "ArgMax", [], {"axis": 1}, [[2]]),
        (np.uint16, "Pad", [[0, 1, 0, 0], np.uint16(50000)], {}, [[50000, 1, 39999, 65535]]),
        (np.uint32, "CumSum", [1], {}, [[65537, 105536, 105535]]),
        (np.int8, "Trilu", [1], {}, [[0, 63, -1]]),
    ],
)
def test_the_host_takes_integers_that_onnxruntime_has_no_kernel_for(dtype, kind, operands, attributes, expected):
    g = Graph()
    wrapped = g.op("Cast", g.input("x", [1, 3], np.int32), to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    model = g.model(y=g.op(kind, wrapped, *operands, **attributes))
    design = siloom.compile(model, valid_places=["host"])
    assert design.run(np.int32([[65537, 39999, -1]]))["y"].tolist() == expected


def test_the_host_does_not_reorder_a_division():
    g = Graph()
    inverse = g.op("Div", np.int32(1), g.input("x", [1, 3], np.int32), name="tested0")
    model = g.model(y=g.op("Mul", inverse, np.int32([12] * 3), name="tested1"))
    assert placed(model, "host", np.int32([[1, 3, 4]])).tolist() == [[12, 0, 0]]


def test_the_host_sums_a_convolution_past_24_bits():
    g = Graph()
    weights = g.random.integers(250, 256, (4, 128, 2, 3), np.uint8)
    geometry = {"group": 2, "pads": [1, 0, 0, 2], "strides": [2, 1], "dilations": [1, 2]}
    x = g.input("x", [1, 256, 3, 5], np.uint8)
    model = g.model(y=g.op("ConvInteger", x, weights, np.uint8(1), np.uint8(2), name="tested", **geometry))
    x = g.random.integers(250, 256, (1, 256, 3, 5), np.uint8)
    (expected,) = run(model, {"x": x})
    assert expected.max() > 2**25
    np.testing.assert_array_equal(placed(model, "host", x), expected.reshape(1, -1))


def test_the_host_multiplies_bytes_without_saturating():
    g = Graph()
    weights, zeros = np.full((8, 2), 127, np.int8), np.int8([0, -3])
    model = g.model(y=g.op("MatMulInteger", g.input("x", [1, 8], np.uint8), weights, np.uint8(1), zeros, name="tested"))
    x = random_inputs(model, 3)["x"]
    np.testing.assert_array_equal(placed(model, "host", x), (x.astype(int) - 1) @ (weights.astype(int) - zeros))
