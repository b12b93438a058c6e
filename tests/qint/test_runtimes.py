"""What other people's runtimes say: onnxruntime for ONNX's operators, and the qonnx package for QONNX's.

Each model runs on the fabric's software model and again on the host, and both must agree with the runtime.
"""

import itertools

import numpy as np
import onnxruntime
import pytest
from graphs import QONNX, Graph
from lowered import lower, run
from onnx import TensorProto, numpy_helper
from qonnx.custom_op.registry import getCustomOp

import siloom
from siloom.support.errors import CompileError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:qonnx")

MODES = ("ROUND", "FLOOR", "CEIL", "UP", "DOWN", "HALF_UP", "HALF_DOWN")
SHAPES = [(1, 3), (1, 3, 3), (1, 3, 3, 3), (1, 3, 3, 3, 3)]


def by_runtimes(model, inputs):
    """The first output. The model's nodes are all ONNX's, or all QONNX's."""
    values, rows = {x.name: numpy_helper.to_array(x) for x in model.graph.initializer}, []
    session = model.graph.node[0].domain or onnxruntime.InferenceSession(model.SerializeToString())
    for sample in zip(*inputs.values(), strict=True):
        feed = {name: array[None] for name, array in zip(inputs, sample, strict=True)}
        if session != QONNX:
            rows.append(session.run(None, feed)[0])
            continue
        values |= feed
        for node in model.graph.node:
            if node.op_type == "Add":
                values[node.output[0]] = values[node.input[0]] + values[node.input[1]]
                continue
            version = 2 if node.op_type == "Trunc" and len(node.input) == 6 else 1
            getCustomOp(node, version).execute_node(values, model.graph)
        rows.append(values[model.graph.output[0].name])
    return np.concatenate(rows)


def on_the_host(model, inputs):
    return siloom.compile(model, valid_places=["host"]).run(inputs)["y"]


def agree(model, inputs, input_types=None):
    want = by_runtimes(model, inputs)
    for got in run(lower(model, input_types), inputs)["y"], on_the_host(model, inputs):
        np.testing.assert_allclose(got.reshape(want.shape), want, rtol=1e-6, atol=1e-12)
    return want


def sixteenths(shape, samples=8):
    return {"x": np.random.default_rng(0).integers(-128, 128, (samples, *shape[1:])).astype(np.float32) / 16}


def coded(g, shape):
    return g.quant(g.input("x", shape, np.float32), 1 / 16, 8)


def float_quant(g, x, scale, exponent=4, mantissa=3, bias=7, largest=448, **options):
    settings = (np.asarray(each, np.float32) for each in (scale, exponent, mantissa, bias, largest))
    options = {"has_inf": 0, "has_nan": 1, "has_subnormal": 1, "saturation": 1} | options
    return g.op("FloatQuant", x, *settings, domain=QONNX, name="minifloat", **options)


COORDINATES = ["asymmetric", "half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners"]


@pytest.mark.parametrize("coordinates", [*COORDINATES, "tf_crop_and_resize"])
def test_resize_picks_the_runtimes_elements(coordinates):
    roundings = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
    for rounding, scales in zip(roundings, [(0.7, 0.6), (1.2, 1 / 3), (0.3, 1.2), (1.05, 0.8)], strict=True):
        g = Graph()
        options = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding, "extrapolation_value": 7.0}
        region = [0, 0, 0.25, -0.2, 1, 1, 1.2, 0.7] if "crop" in coordinates else None
        x = g.op("Cast", g.input("x", [1, 1, 10, 15]), to=TensorProto.FLOAT)
        model = g.model(y=g.op("Resize", x, region, [1, 1, *scales], **options))
        model.graph.output[0].type.tensor_type.ClearField("shape")
        want = agree(model, {"x": np.arange(150).astype(np.int8).reshape(1, 1, 10, 15)})
        assert want.shape[2] == {0.7: 7, 1.2: 12, 0.3: 3, 1.05: 10}[scales[0]]


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_resize_to_sizes(policy):
    g = Graph()
    y = g.op("Resize", g.input("x", [1, 1, 6, 10]), None, None, [7, 9], axes=[3, 2], keep_aspect_ratio_policy=policy)
    agree(g.model(y=y), {"x": np.arange(60, dtype=np.int8).reshape(1, 1, 6, 10)})


def test_calibration_resizes_as_the_runtime_does():
    g = Graph()
    x = g.op("Conv", g.input("x", [1, 1, 10, 15], np.float32), np.float32([[[[0.9]]]]))
    model = g.model(y=g.op("Resize", x, None, [1, 1, 0.7, 0.6]))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    inputs = {"x": g.floats([64, 1, 10, 15])}
    got = siloom.compile(model, calibration=inputs, cycles=200).run(inputs)["y"]
    np.testing.assert_allclose(got, by_runtimes(model, inputs), atol=0.02)


@pytest.mark.parametrize("mode", MODES)
def test_weights_that_were_stored_on_their_grid(mode):
    g, scale = Graph(), np.float32(0.0123)
    weights = np.arange(-240, 240, dtype=np.float32)[None] / 2 * scale
    trained = g.quant(weights, scale, 8, rounding=mode)
    again = g.op("Trunc", trained, scale, 0.0, 8.0, scale * 4, 5.0, domain=QONNX, rounding_mode=mode)
    minifloat = float_quant(g, weights, scale, rounding_mode=mode)
    total = g.op("Add", g.op("Add", trained, again), g.op("Add", minifloat, g.quant(trained, scale, 9, rounding=mode)))
    model, inputs = g.model(y=g.op("Add", coded(g, [1, 480]), total)), {"x": np.zeros((1, 480), np.float32)}
    agree(model, inputs)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_constants_under_quantize_linear_are_divided_in_their_own_type(dtype):
    g, scale = Graph(opset=23), dtype(0.0123)
    weights = g.op("Mul", (np.arange(-100, 100, dtype=dtype)[None] + dtype(0.5)) * scale * dtype(3), dtype(1 / 3))
    codes = g.op("QuantizeLinear", weights, scale, np.int8(1))
    agree(g.model(y=g.op("Max", g.input("x", [1, 200]), codes)), {"x": np.full((1, 200), -128, np.int8)})


@pytest.mark.parametrize(
    ("precision", "step", "scale"),
    [(TensorProto.FLOAT16, 2**-12, 0.0593), (TensorProto.FLOAT16, 4.0, 900.0), (TensorProto.FLOAT, 2**-10, 0.1)],
)
def test_quantize_linear_divides_in_its_precision(precision, step, scale):
    g = Graph(opset=23)
    y = g.quantize(
        g.dequantize(g.input("x", [1, 2**16], np.int16), step, dtype=np.int16), scale, 3, precision=precision
    )
    agree(g.model(y=y), {"x": np.arange(-(2**15), 2**15, dtype=np.int16)[None]})


@pytest.mark.parametrize(
    ("factor", "zero_point", "mode", "on_host"),
    [(0.625, 3, "DOWN", False), (49, 0, "ROUND", False), (49, 0, "FLOOR", True), (0.625, 3, "ROUND", True)],
)
def test_the_ties_of_a_scaled_input_round_as_in_the_model(factor, zero_point, mode, on_host):
    g = Graph()
    x = g.quant(g.op("Mul", g.input("x", [1, 4], np.float32), np.float32(factor)), 0.25, 8, zero_point, rounding=mode)
    design = siloom.compile(g.model(y=g.op("MatMul", x, np.eye(4, dtype=np.float32))), cycles=4)
    assert bool(design.manifest["host_ops"]) == on_host
    values, alone = sixteenths([1, 4], 200)["x"] / (1 + 7 * (factor > 1)), Graph()
    quantiser = alone.model(y=alone.quant(alone.input("x", [1, 4], np.float32), 0.25, 8, zero_point, rounding=mode))
    np.testing.assert_array_equal(design.run(values)["y"], by_runtimes(quantiser, {"x": values * np.float32(factor)}))


def test_a_float_input_that_is_divided_in_half_precision_is_quantised_on_the_host():
    g = Graph(opset=23)
    x = g.quantize(g.input("x", [1, 64], np.float32), 0.0093, precision=TensorProto.FLOAT16, name="first")
    model, inputs = g.model(y=g.op("MatMulInteger", x, np.eye(64, dtype=np.int8))), {"x": g.floats([20, 64])}
    design = siloom.compile(model, cycles=512)
    assert [op["node"] for op in design.manifest["host_ops"]] == ["first"]
    np.testing.assert_array_equal(design.run(inputs)["y"], by_runtimes(model, inputs))


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        *((shape, "") for shape in SHAPES),
        *((shape, layout) for shape in SHAPES[:3] for layout in ("NC", "NCHW")),
        *((SHAPES[1], layout) for layout in ("NCW", "NWC")),
        (SHAPES[2], "NHWC"),
        (SHAPES[2], "NHCW"),
        (SHAPES[3], "NDHWC"),
    ],
)
def test_multi_threshold_at_every_rank_and_layout(shape, layout):
    g, options = Graph(), {"out_dtype": "INT4", "out_scale": 2.0, "out_bias": -3.0, "domain": QONNX}
    options |= {"data_layout": layout} if layout else {}
    thresholds = np.sort(np.rint(g.floats([3, 7], -128, 128))) / 16
    of_weights = g.op("MultiThreshold", g.floats(shape, -8, 8), thresholds, **options)
    y = g.op("Add", g.op("MultiThreshold", coded(g, shape), thresholds, **options), of_weights)
    g.nodes.sort(key=lambda node: node.op_type != "Quant")
    agree(g.model(y=y), sixteenths(shape))


def test_thresholds_that_fit_no_axis():
    g = Graph()
    y = g.op("MultiThreshold", coded(g, [1, 2, 4]), g.floats([4, 3]), domain=QONNX, data_layout="NCW", out_dtype="INT4")
    with pytest.raises(CompileError, match=r"(?s)4 channels.*data_layout"):
        siloom.compile(g.model(y=y))
    next(each for each in g.nodes[-1].attribute if each.name == "data_layout").s = b"NWC"
    agree(g.model(y=y), sixteenths([1, 2, 4]))


@pytest.mark.parametrize(("mode", "shape"), list(zip(MODES, itertools.cycle(SHAPES))))
def test_quant_and_trunc_at_every_width(mode, shape):
    """Each width, from none at all, has a node of its own. Their sum has room to tell them apart."""
    g = Graph()
    x = y = coded(g, shape)
    scales = np.float32([0.25, 0.5, 2]).reshape(-1, *[1] * (len(shape) // 2 - 1))
    for bits, signed, narrow in itertools.product([0, 1, 3], [False, True], [False, True]):
        options = {"signed": int(signed), "narrow": int(narrow), "rounding_mode": mode, "domain": QONNX}
        y = g.op("Add", y, g.quant(x, scales, bits, 1, signed, narrow, mode))
        y = g.op("Add", y, g.op("Trunc", x, 1 / 16, 2.0, 8.0, 0.5, float(bits), **options))
    y = g.op("Add", y, g.op("Trunc", x, 1 / 16, 2.0, 8.0, 5.0, rounding_mode=mode, domain=QONNX))
    agree(g.model(y=g.op("Add", y, g.bipolar(x, scales))), sixteenths(shape))


@pytest.mark.parametrize(
    ("mode", "form"),
    list(zip(MODES, itertools.cycle([(4, 3, 7, 448), (5, 2, 15, 57344), (2, 1, 1, 6), (3, 2, 0, 100)]))),
)
def test_float_quant_of_every_code_and_of_a_float_input(mode, form):
    g = Graph()
    model = g.model(y=float_quant(g, coded(g, [1, 2, 128]), [[0.25], [2**-6]], *form, rounding_mode=mode))
    agree(model, {"x": np.arange(-128, 128, dtype=np.float32).reshape(1, 2, 128) / 16})

    g = Graph()
    model = g.model(y=float_quant(g, g.input("x", [1, 512], np.float32), 0.25, *form, rounding_mode=mode))
    ties = np.ldexp(g.random.integers(-64, 64, (2, 512)), g.random.integers(-22, 10, (2, 512))).astype(np.float32)
    agree(model, {"x": np.concatenate([ties, ties * np.float32(1.00001), ties * np.float32(0.99999)])})


@pytest.mark.parametrize("shape", SHAPES)
def test_float_quant_at_every_rank(shape):
    g = Graph()
    scales = np.float32([0.25, 0.5, 2]).reshape(-1, *[1] * (len(shape) - 2))
    agree(g.model(y=float_quant(g, coded(g, shape), scales)), sixteenths(shape))


@pytest.mark.parametrize(
    ("shape", "convolved", "pooled"), [((1, 7, 3), (1, 3, 4), (1, 1, 4)), ((1, 7, 5, 3), (1, 4, 4, 4), (1, 2, 3, 4))]
)
def test_channels_last_layers_at_every_rank(shape, convolved, pooled):
    g, rank = Graph(), len(shape) - 2
    window = {"kernel_shape": [3, 2][:rank], "strides": [2, 1][:rank], "pads": [1, 0] * rank}
    last = {"domain": "qonnx.custom_op.channels_last"}
    weights = g.quant(g.floats([4, *window["kernel_shape"], 3]), 0.25, 4)
    x = g.op("Conv", coded(g, shape), weights, group=1, dilations=[1] * rank, **window, **last)
    x = g.op("MaxPool", x, **window, **last)
    statistics = np.float32([[1, -2, 0.5, 3], [0, 1, -1, 0.25], [0.5, 0, 2, -1], [4, 1, 0.25, 16]])
    model = g.model(y=g.op("BatchNormalization", x, *statistics, epsilon=0.0, **last))
    inputs = sixteenths(shape, 1)
    values = inputs | {x.name: numpy_helper.to_array(x) for x in model.graph.initializer}
    for node, sizes in zip(model.graph.node, [(), (), convolved, pooled, pooled], strict=True):
        values[node.output[0]], layer = np.zeros(sizes, np.float32), getCustomOp(node)
        layer.onnx_opset_version = 13  # It runs the standard operator of this opset in onnxruntime.
        layer.execute_node(values, model.graph)
    want = values["y"]
    for got in run(lower(model), inputs)["y"], on_the_host(model, inputs):
        np.testing.assert_allclose(got.reshape(want.shape), want, rtol=1e-6)


def test_a_float_quant_that_can_overflow_stays_on_the_host():
    def model(scale):
        g = Graph()
        return g.model(y=float_quant(g, coded(g, [1, 4]), scale, saturation=0, has_inf=1))

    agree(model(1.0), sixteenths([1, 4]))
    with pytest.raises(CompileError, match=r"'minifloat'.*overflow"):
        lower(model(0.01))
    want = by_runtimes(model(2**-7), sixteenths([1, 4]))
    assert np.isinf(want).any()
    np.testing.assert_array_equal(on_the_host(model(2**-7), sixteenths([1, 4])), want)


def test_an_attribute_that_no_handler_reads_is_refused():
    g = Graph()
    y = g.op("BipolarQuant", coded(g, [1, 4]), 1.0, domain=QONNX, name="sign", stochastic=1)
    with pytest.raises(CompileError, match=r"'sign'.*attribute 'stochastic'"):
        lower(g.model(y=y))
