import numpy as np
import pytest
from graphs import Graph
from lowered import canonical, check, lower, ops

import siloom
from siloom.dialects import interpreter, qint
from siloom.lowering.onnx_to_qint import unsupported
from siloom.lowering.onnx_to_qreal.input_types import parse_input_type
from siloom.support.errors import CompileError, InvalidModel, Unquantised


def ports(module):
    return qint.port_codes(interpreter.only_function(module))


@pytest.mark.parametrize(
    ("text", "grid"),
    [
        ("int8", (-128, 127, 1, 0)),
        ("UINT4", (0, 15, 1, 0)),
        ("bipolar", (0, 1, 2, -1)),
        ("ternary", (-1, 1, 1, 0)),
        ("fixed<16, 6>", (-32768, 32767, 2**-10, 0)),
        ("ufixed<4,-2>", (0, 15, 2**-6, 0)),
    ],
)
def test_input_types(text, grid):
    found = parse_input_type(text)
    assert (found.low, found.high, found.scale, found.offset) == grid


@pytest.mark.parametrize("text", ["", "int0", "int99", "fixed<16>", "float32"])
def test_bad_input_types(text):
    with pytest.raises(CompileError, match="input type"):
        parse_input_type(text)


@pytest.mark.parametrize("mode", ["ROUND", "FLOOR", "UP"])
def test_leading_and_trailing_scaling_belong_to_the_ports(mode):
    g = Graph()
    x = g.op("Transpose", g.op("Div", g.input("x", [1, 4, 3], np.float32), 0.7), perm=[0, 2, 1])
    x = g.quant(g.op("Reshape", g.batch_norm(x, 3), [1, 12]), 0.11, 5, zero_point=3, rounding=mode)
    module = check(g.model(y=g.batch_norm(g.op("MatMul", x, g.weights([12, 2])), 2)), samples=30)
    (source,), (sink,) = ports(module)
    assert not ops(module, qint.PointwiseOp)
    assert (np.shape(source.scale), np.shape(sink.scale)) == ((1, 1, 3), (1, 2))


def test_a_bipolar_port():
    g = Graph()
    (source,), _ = ports(check(g.model(y=g.bipolar(g.input("x", [1, 3], np.float32)))))
    assert (source.plain("scale"), source.plain("offset"), source.rounding) == (2, -1, "half_ceil")


def test_an_input_may_be_pooled_sliced_and_clipped_before_its_quantisers():
    g = Graph()
    x = g.op("MaxPool", g.op("Relu", g.input("x", [1, 2, 6], np.float32)), kernel_shape=[2])
    first, second = (g.qdq(g.op("Slice", x, [at], [at + 2], [2]), 0.02, 5) for at in (0, 3))
    check(g.model(y=g.op("Sub", first, second)))


def test_integer_tensors_cross_as_themselves():
    g = Graph()
    y = g.op("MatMulInteger", g.input("x", [1, 2], np.uint8), np.int8([[4, 8], [12, 4]]), np.uint8(3))
    sources, sinks = ports(check(g.model(y=y)))
    for port in sources + sinks:
        assert [port.plain(term) for term in ("scale", "offset", "zero_point")] == [1, 0, 0]


def test_quantised_tensors_and_nodes_keep_their_names():
    g = Graph()
    hidden = g.quantize(g.op("MatMul", g.dequantize(g.input("x", [1, 3]), 0.1), g.weights([3, 3]), name="first"), 0.1)
    module = lower(g.model(y=g.op("MatMul", g.dequantize(hidden, 0.1), g.weights([3, 2]), name="second")))
    assert [dot.node_name for dot in ops(module, qint.DotOp)] == ["first", "second"]
    assert hidden in [op.codes.data.tensor for op in ops(module, qint.QintOp) if op.codes]


def test_a_float_input_with_no_quantiser_needs_a_type():
    g = Graph()
    model = g.model(y=g.op("MatMul", g.input("x", [1, 3], np.float32), g.weights([3, 2]), name="dense"))
    with pytest.raises(Unquantised, match=r"(?s)'dense'.*'x'.*--input-type"):
        lower(model)
    check(model, {"x": np.float32([[0.25, -1, 1.75]])}, {"x": "fixed<4,2>"})


def test_an_input_quantised_in_two_ways_needs_a_type():
    g = Graph()
    x = g.input("x", [1, 3], np.float32)
    with pytest.raises(Unquantised, match="more than one way"):
        lower(g.model(y=g.op("Add", g.qdq(x, 0.1), g.qdq(x, 0.3))))


def test_float_weights_are_not_guessed_at():
    g = Graph()
    with pytest.raises(Unquantised, match=r"(?s)'dense'.*weights.*--calibration"):
        lower(g.model(y=g.op("MatMul", g.dequantize(g.input("x", [1, 9]), 0.1), g.floats([9, 2]), name="dense")))


@pytest.mark.parametrize("scale", [0.0, np.nan, np.inf])
@pytest.mark.parametrize("where", ["input", "weights", "output"])
def test_a_zero_or_nan_scale(scale, where):
    g = Graph()
    scales = {"input": 0.1, "weights": 0.1, "output": 0.1, where: scale}
    x = g.dequantize(g.input("x", [1, 2]), scales["input"], name="input")
    weights = g.quant(g.floats([2, 2]), scales["weights"], 4, name="weights")
    with pytest.raises(InvalidModel, match=f"node '{where}': its scale is"):
        lower(g.model(y=g.quantize(g.op("MatMul", x, weights), scales["output"], name="output")))


@pytest.mark.parametrize("name", ["Log", "Sqrt", "Reciprocal", "Acos", "Acosh", "Atanh"])
def test_a_domain_error_that_the_input_can_reach(name):
    g = Graph()
    model = g.model(y=g.quantize(g.op(name, g.dequantize(g.input("x", [1, 2]), 0.03), name="risky"), 0.1))
    with pytest.raises(InvalidModel, match=r"node 'risky'.*undefined at"):
        lower(model)
    reasons = unsupported(canonical(model)).values()
    assert {(reason.node, type(reason)) for reason in reasons} == {("risky", InvalidModel)}


def test_a_quantiser_after_a_host_operator_restarts_the_fabric():
    g = Graph()
    x = g.op("LpNormalization", g.op("Sigmoid", g.dequantize(g.input("x", [1, 4]), 0.1)), name="host")
    floating = g.op("Tanh", x, name="floating")
    quantised = g.op("MatMul", g.qdq(g.op("Mul", x, 0.5), 0.1), g.weights([4, 2]))
    module = canonical(g.model(y=quantised, z=floating))
    before = str(module)
    reasons = {op.node_name: type(reason) for op, reason in unsupported(module).items()}
    assert reasons == {"host": CompileError, "floating": Unquantised}
    assert str(module) == before


def test_a_fault_of_the_model_is_not_hidden_by_moving_its_node_to_the_host():
    g = Graph()
    x = g.op("Log", g.dequantize(g.input("x", [1, 2]), 0.03), name="risky")
    model = g.model(y=g.quantize(x, 0.1))
    with pytest.raises(InvalidModel, match=r"node 'risky'.*undefined at"):
        siloom.compile(model)
    assert siloom.compile(model, place={"risky": "host"}).manifest["host_ops"]


def test_a_quotient_that_would_need_a_huge_table_is_refused_and_its_remedy_works():
    def model(scale):
        g = Graph()
        x = g.dequantize(g.input("x", [1, 3], np.int16), scale, dtype=np.int16)
        return g.model(y=g.op("Normalizer", x, domain="ai.onnx.ml", norm="MAX"))

    with pytest.raises(CompileError, match="a table of over 65,536 entries"):
        lower(model(np.float32([0.013, 0.27, 0.0031])))
    assert ops(lower(model(0.013)), qint.LookupOp)
