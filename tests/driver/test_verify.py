"""The float64 evaluation of a source model, and what `verify` holds a design to."""

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph

import siloom
from siloom.verify.operators import standard


@pytest.mark.parametrize(
    ("op", "weights", "attributes"),
    [
        ("Conv", [6, 2, 3, 2], {"group": 2, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}),
        ("Conv", [3, 4, 2, 4], {"auto_pad": "SAME_LOWER", "strides": [2, 3]}),
        ("Conv", [4, 1, 3], {"group": 4, "auto_pad": "VALID"}),
        ("MaxPool", None, {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1, "pads": [0, 1, 0, 1]}),
        ("AveragePool", None, {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ],
)
def test_windows_agree_with_onnxruntime(op, weights, attributes):
    g = Graph()
    x = g.floats([2, 4, 7, 8][: len(weights or "NCHW")])
    constants = [g.floats(weights), g.floats(weights[0])] if weights else []
    model = g.model(y=g.op(op, g.input("x", x.shape, np.float32), *constants, **attributes))
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    np.testing.assert_allclose(standard(op, x, *constants, **attributes), expected, atol=1e-5)


def test_a_model_with_functions_of_its_own():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 19, "local": 1]>
        net (int8[1, 4] x) => (float[1, 4] y) <float scale = {0.25}> {
            real = DequantizeLinear(x, scale)
            once = local.Leak<slope = 0.5>(real)
            y = local.Leak(once)
        }
        <domain: "local", opset_import: ["": 19]>
        Leak <slope: float = 0.25> (a) => (b) { t = LeakyRelu<alpha: float = @slope>(a)  b = Neg(t) }
    """)
    design = siloom.compile(model)
    assert design.run([-8, 0, 4, 8])["y"].tolist() == [[-1, 0, 0.25, 0.5]]
    assert design.verify(only="model", samples=4)


def test_an_approximation_is_held_to_its_bound_and_to_a_tolerance():
    g = Graph()
    design = siloom.compile(g.model(y=g.op("Softmax", g.dequantize(g.input("x", [1, 5]), 0.05))), cycles=5)
    assert "within its bound" in str(design.verify(only="model"))
    assert not design.verify(only="model", tolerance=1e-9)
    design.manifest["approximations"][0]["bound"] /= 1000
    assert design.verify(only="model").findings[-1].tensor == "y"
    assert not design.verify(only="model")


def test_a_tensor_between_a_port_and_its_quantiser_is_not_compared():
    """The port rounds first, so the pool sees other values than in the source model, and the same result follows."""
    g = Graph()
    pooled = g.op("MaxPool", g.input("x", [1, 1, 4], np.float32), kernel_shape=[2], strides=[2])
    verification = siloom.compile(g.model(y=g.quantize(pooled, 0.5))).verify(only="model", samples=8)
    assert verification, str(verification)
