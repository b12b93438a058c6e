import itertools

import numpy as np
import pytest
import reference
from graphs import QONNX, Graph, dense_network
from lowered import check, every_code, lower, ops, run

from siloom.dialects import interpreter, qint


@pytest.mark.parametrize("steps", [{"cycles": 1}, {"cycles": 64}, {"cycles": 64, "use_dsp": False}])
def test_a_qdq_network(steps):
    check(dense_network((9, 7, 5)), **steps)


def test_an_accumulator_is_as_wide_as_its_weights_need():
    g = Graph()
    weights = np.int8([[-128, 1], [-128, 0], [-128, -1]])
    module = check(g.model(y=g.op("MatMulInteger", g.input("x", [1, 3]), weights)))
    assert interpreter.only_function(module).function_type.outputs.data[0] == qint.tensor_type([1, 2], -48768, 49152)


def test_a_sum_at_its_extreme_saturates_and_does_not_wrap():
    g = Graph()
    weights = g.dequantize(np.int8([[127, -128]] * 64), 0.01)
    model = g.model(y=g.quantize(g.op("MatMul", g.dequantize(g.input("x", [1, 64]), 0.03), weights), 0.05))
    assert run(check(model, samples=4), {"x": np.full((1, 64), -128)})["y"].tolist() == [[[-128, 127]]]


def test_matmul_integer_with_zero_points():
    g = Graph()
    weights = g.random.integers(0, 256, (5, 3)).astype(np.uint8)
    check(
        g.model(y=g.op("MatMulInteger", g.input("x", [1, 2, 5], np.uint8), weights, np.uint8(9), np.uint8([1, 128, 7])))
    )


@pytest.mark.parametrize(("scale", "zero_point"), [(4.0, 0), (4.0, 3), (6.0, -5), (0.5, 1), (-2.0, 0)])
def test_ties_go_to_even_before_the_zero_point_is_added(scale, zero_point):
    g = Graph()
    model = g.model(y=g.quantize(g.dequantize(g.input("x", [1, 1]), 1.0), scale, zero_point))
    expected = np.clip(np.rint(every_code() / scale) + zero_point, -128, 127)
    assert np.array_equal(run(lower(model), {"x": every_code()})["y"][:, 0], expected)


@pytest.mark.parametrize(("mode", "bits"), list(itertools.product(reference.ROUNDING, [2, 5, 16])))
def test_rounding_modes_with_ties_and_negative_scales(mode, bits):
    g = Graph()
    x = g.op("Add", g.dequantize(g.input("x", [1, 4]), 0.25 if bits < 16 else 96.0), [0.0, 0.125, 1.0, 3.0])
    y = g.quant(
        x, [1.0, -0.5, 1.5, 0.3] if bits < 16 else [2.0, -6.0, 1.5, 0.3], bits, [0, 1, 0, 3], narrow=True, rounding=mode
    )
    check(g.model(y=y), {"x": every_code(width=4)[::3]})


def test_widths_may_differ_by_channel():
    g = Graph()
    check(g.model(y=g.quant(g.dequantize(g.input("x", [1, 3]), 0.1), 0.3, [2, 4, 7])), {"x": every_code(width=3)})


def test_gemm_with_all_its_attributes():
    g = Graph()
    x = g.op("Reshape", g.dequantize(g.input("x", [1, 6]), 0.03, -7), [3, 2])
    y = g.op("Gemm", x, g.weights([4, 3], axis=0), g.floats(4), alpha=0.7, beta=-1.5, transA=1, transB=1)
    check(g.model(y=g.quantize(g.op("Reshape", y, [1, 8]), 0.04, 3)))


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 14])
def test_batch_norm_with_gains_of_both_signs(bits):
    g = Graph(bits)
    x = g.batch_norm(g.op("MatMul", g.dequantize(g.input("x", [1, 3]), 0.01), g.weights([3, 6])), 6)
    check(g.model(y=g.quant(g.op("Relu", x), 2.0 / 2**bits, bits, signed=False)), samples=60)


def test_a_sum_exactly_at_the_mean_of_a_batch_norm_is_positive():
    g = Graph()
    x = g.dequantize(g.input("x", [1, 2]), 1.0)
    x = g.op("BatchNormalization", x, [0.3, -0.3], [0.0, 0.0], [5.0, 5.0], [2.0, 3.0])
    module = check(g.model(y=g.bipolar(x)), {"x": every_code(width=2)})
    assert run(module, {"x": np.array([[4, 4], [5, 5], [6, 6]])})["y"][:, 0].tolist() == [[-1, 1], [1, 1], [1, -1]]


def test_a_binarised_network_has_wires_of_one_bit():
    g = Graph()
    x = g.bipolar(g.op("Sub", g.op("Mul", g.input("x", [1, 12], np.float32), 2.0), 1.0))
    x = g.bipolar(g.batch_norm(g.op("MatMul", x, g.bipolar(g.floats([12, 7]))), 7))
    x = g.op("MatMul", x, g.op("Transpose", g.bipolar(g.floats([3, 7]), 0.3)))
    module = check(g.model(y=g.op("Div", x, g.op("Pow", 318.2, 0.5))), samples=30)
    assert [qint.range_of(dot.input) for dot in ops(module, qint.DotOp)] == [(0, 1), (0, 1)]
    assert not ops(module, qint.MulOp)


def test_weights_stored_as_plain_floats():
    g = Graph()
    weights = g.random.integers(-3, 4, (5, 4)).astype(np.float32) * np.float32([0.25, 0.375, 1024, 2**-20])
    (dot,) = ops(check(g.model(y=g.op("MatMul", g.dequantize(g.input("x", [1, 5]), 0.1), weights))), qint.DotOp)
    assert qint.range_of(dot.weights).magnitude <= 3


def test_weights_quantised_in_blocks():
    g = Graph(opset=21)
    codes = g.random.integers(-7, 8, (6, 3)).astype(np.int8)
    weights = g.dequantize(codes, g.floats([2, 3], 0.1, 0.2), axis=0, block_size=3)
    check(g.model(y=g.quantize(g.op("MatMul", g.dequantize(g.input("x", [1, 6]), 0.01), weights), 0.03)))


@pytest.mark.parametrize("activation", ["Identity", "Relu", "Tanh"])
def test_multi_threshold(activation):
    g = Graph()
    x = g.op(activation, g.op("Mul", g.dequantize(g.input("x", [1, 3]), 2.0**-6), [1.0, -1.0, 0.0]))
    thresholds = np.float32([[-0.5, 0, 0.75], [0.25, 0.25, 9], [-1, 0, 1]])
    y = g.op("MultiThreshold", x, thresholds, domain=QONNX, out_scale=2.0, out_bias=-3.0, out_dtype="INT4")
    check(g.model(y=y), {"x": every_code(width=3)})


@pytest.mark.parametrize("mode", ["FLOOR", "ROUND", "CEIL"])
def test_trunc(mode):
    g = Graph()
    y = g.op("Trunc", g.dequantize(g.input("x", [1, 1]), 0.5), 0.5, 0.0, 8.0, 5.0, domain=QONNX, rounding_mode=mode)
    check(g.model(y=y), {"x": every_code()})


def test_trunc_with_an_output_scale_saturates():
    g = Graph()
    x = g.dequantize(g.input("x", [1, 1]), 0.5)
    model = g.model(
        y=g.op("Trunc", x, 0.5, 0.0, 8.0, 2.0, 4.0, domain=QONNX, rounding_mode="FLOOR", signed=1, narrow=0)
    )
    assert np.array_equal(run(lower(model), {"x": every_code()})["y"][:, 0], np.clip(every_code() >> 2, -8, 7) * 2)


def test_a_clip_between_quantise_and_dequantise_narrows_the_quantiser():
    g = Graph()
    codes = g.op("Clip", g.quantize(g.input("x", [1, 4], np.float32), 0.2), np.int8(-8), np.int8(7))
    module = check(g.model(y=g.op("MatMul", g.dequantize(codes, 0.2), g.weights([4, 2]))))
    assert qint.range_of(interpreter.only_function(module).args[0]) == (-8, 7)
    assert not ops(module, qint.PointwiseOp)


def test_constant_and_unread_channels_go():
    g = Graph()
    first, second = g.random.integers(1, 99, (4, 5)).astype(np.int8), g.random.integers(1, 99, (5, 2)).astype(np.int8)
    first[:, 1], second[3] = 0, 0
    x = g.op("MatMul", g.dequantize(g.input("x", [1, 4]), 0.01), g.dequantize(first, 0.01))
    x = g.qdq(g.op("Relu", g.op("Add", x, g.floats(5, 0.5, 1))), 0.02, -128)
    module = check(g.model(y=g.quantize(g.op("MatMul", x, g.dequantize(second, 0.01)), 0.1)))
    assert [qint.shape_of(dot.weights) for dot in ops(module, qint.DotOp)] == [(1, 4, 3), (1, 3, 2)]


def test_an_unquantised_rectifier_between_layers_stays_exact():
    g = Graph()
    x = g.op(
        "Add",
        g.op("MatMul", g.dequantize(g.input("x", [1, 4]), 0.25), g.weights([4, 3], scale=0.125)),
        [1.5, 0.0, -7.0],
    )
    check(g.model(y=g.op("MatMul", g.op("LeakyRelu", x, alpha=0.125), g.weights([3, 2]))))


@pytest.mark.parametrize("left", [[1, 4], [1, 3, 4], [1, 2, 3, 4]])
@pytest.mark.parametrize("right", [[4], [4, 2], [2, 4, 5]])
def test_matmul_broadcasts(left, right):
    g = Graph()
    y = g.op("MatMul", g.dequantize(g.input("x", left), 0.03, 5), g.weights(right))
    check(g.model(y=g.quantize(g.op("Reshape", y, [1, -1]), 0.05)), samples=4)


def test_weights_on_the_left():
    g = Graph()
    y = g.op("MatMul", g.weights([2, 3], axis=0), g.dequantize(g.input("x", [1, 3, 4]), 0.03, 5))
    check(g.model(y=g.quantize(y, 0.05)))


def test_the_product_of_two_computed_tensors():
    g = Graph()
    queries, keys = (
        g.dequantize(g.input("q", [1, 2, 3, 4]), 0.03, 5),
        g.dequantize(g.input("k", [1, 2, 5, 4]), 0.02, -9),
    )
    scores = g.op("MatMul", g.op("Mul", queries, 0.35), g.op("Transpose", keys, perm=[0, 1, 3, 2]))
    check(g.model(y=g.quantize(scores, 0.1)))
