import numpy as np
import pytest
from graphs import Graph, random_inputs, residual_cnn
from lowered import check, lower, ops, run

from siloom.dialects import qint

CHANNELS_LAST = "qonnx.custom_op.channels_last"


def image(g, shape, zero_point=-7, name="x"):
    return g.dequantize(g.input(name, [1, *shape]), 0.031, zero_point)


def finish(g, x, scale=0.047, samples=4):
    return check(g.model(y=g.quantize(x, scale, 3)), samples=samples)


def test_a_residual_network():
    module = check(residual_cnn(size=4), samples=4)
    assert max(qint.range_of(op.result).bits for op in ops(module, qint.MulOp)) < 48


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ([2, 11], [3, 2, 3], {"dilations": [2]}),
        ([2, 9], [2, 2, 4], {"strides": [3], "pads": [3, 1], "dilations": [2]}),
        ([4, 3, 4], [6, 2, 3, 3], {"group": 2, "pads": [1, 1, 1, 1]}),
        ([3, 4, 4], [6, 1, 2, 3], {"group": 3, "strides": [2, 1], "pads": [0, 2, 1, 0]}),
        ([2, 5, 4], [3, 2, 2, 4], {"auto_pad": "SAME_UPPER"}),
        ([2, 5, 4], [3, 2, 2, 4], {"auto_pad": "SAME_LOWER", "strides": [2, 1]}),
        ([1, 3, 2, 3], [2, 1, 2, 2, 2], {"pads": [1, 0, 0, 0, 1, 1]}),
    ],
)
def test_convolutions(shape, weights, attributes):
    g = Graph()
    module = finish(g, g.op("Conv", image(g, shape), g.weights(weights, axis=0), g.floats(weights[0]), **attributes))
    assert len(ops(module, qint.ViewOp)) == len(ops(module, qint.DotOp)) == 1


def test_padding_is_the_value_zero_and_not_the_code_zero():
    g = Graph()
    x = g.dequantize(g.input("x", [1, 1, 2]), 1.0, -7)
    model = g.model(y=g.op("Conv", x, g.dequantize(np.ones((1, 1, 3), np.int8), 1.0), pads=[1, 1]))
    assert run(lower(model), {"x": np.array([[[-6, -5]]])})["y"].ravel().tolist() == [3, 3]


@pytest.mark.parametrize("source", ["bipolar", "batch norm", "zero points", "positions"])
@pytest.mark.parametrize("operator", ["Conv", "AveragePool", "Pad"])
def test_padding_where_no_code_is_zero(source, operator):
    g = Graph()
    x = (
        g.dequantize(g.input("x", [1, 2, 3, 4]), [0.03, 0.02], [4, -9])
        if source == "zero points"
        else image(g, [2, 3, 4])
    )
    x = {"bipolar": g.bipolar(x), "batch norm": g.batch_norm(x, 2), "positions": g.op("Add", x, g.floats([3, 4]))}.get(
        source, x
    )
    if operator == "Conv":
        finish(g, g.op("Conv", x, g.weights([2, 1, 3, 2]), pads=[1, 1, 1, 0], group=2))
    elif operator == "AveragePool":
        finish(g, g.op("AveragePool", x, kernel_shape=[2, 3], pads=[1, 1, 0, 1]))
    else:
        finish(g, g.op("ReduceSum", g.op("Pad", x, [0, 0, 1, -1, 0, 0, 2, 1], 0.25), [3]))


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ([2, 3, 3], [2, 3, 2, 2], {"strides": [2, 2]}),
        ([2, 3, 2], [2, 2, 3, 4], {"strides": [2, 3], "pads": [1, 2, 1, 0], "output_padding": [1, 0]}),
        ([4, 5], [4, 3, 3], {"strides": [2], "dilations": [3], "group": 2, "pads": [5, 0]}),
        ([1, 4], [1, 2, 2], {"strides": [3]}),
        ([2, 4], [2, 2, 3], {}),
    ],
)
def test_transposed_convolutions(shape, weights, attributes):
    g = Graph()
    bias = g.floats(weights[1] * attributes.get("group", 1))
    finish(g, g.op("Relu", g.op("ConvTranspose", image(g, shape), g.weights(weights, axis=1), bias, **attributes)))


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "AveragePool with padding counted"])
@pytest.mark.parametrize(
    "attributes",
    [
        {"kernel_shape": [2, 2], "strides": [3, 3]},
        {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1, "pads": [1, 0, 0, 0]},
        {"kernel_shape": [2, 2], "dilations": [2, 1]},
        {"kernel_shape": [5, 7]},
    ],
)
def test_pools(operator, attributes):
    g = Graph()
    counted = {"count_include_pad": 1} if " " in operator else {}
    finish(g, g.op(operator.split()[0], image(g, [2, 5, 7]), **attributes, **counted), scale=0.031)


def test_a_pool_after_a_negative_gain_holds_the_quantisers_few_bits():
    g = Graph()
    x = g.batch_norm(g.op("Conv", image(g, [2, 4, 4]), g.weights([6, 2, 1, 1])), 6)
    module = check(g.model(y=g.quant(g.op("MaxPool", x, kernel_shape=[2, 2]), 0.83, 3, narrow=True)), samples=4)
    assert qint.range_of(ops(module, qint.ReduceOp)[0].input) == (-3, 3)


@pytest.mark.parametrize("after", ["Neg", "Abs", "batch norm", "negative scale"])
@pytest.mark.parametrize("before", ["Relu", "Sigmoid"])
def test_what_does_not_keep_order_stays_after_a_max_pool(before, after):
    g = Graph()
    x = g.op(before, g.batch_norm(g.op("Conv", image(g, [2, 3, 3]), g.weights([4, 2, 1, 1])), 4))
    x = g.op("Sub", g.op("MaxPool", x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]), 0.6)
    x = g.batch_norm(x, 4) if after == "batch norm" else g.op(after, x) if " " not in after else x
    finish(g, x, scale=-0.05 if after == "negative scale" else 0.05)


@pytest.mark.parametrize("operator", ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"])
@pytest.mark.parametrize(("axes", "keep"), [([2, 3], 1), ([1], 0), ([1, 3], 1)])
def test_reductions(operator, axes, keep):
    g = Graph()
    x = g.op("Conv", image(g, [2, 3, 2]), g.weights([3, 2, 1, 1], axis=0), g.floats(3))
    finish(g, g.op(operator, x, axes, keepdims=keep), scale=0.1)


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Max", "Min"])
@pytest.mark.parametrize("other", [[2, 3, 3], [2, 1, 1]])
def test_two_streams_with_different_scales(operator, other):
    g = Graph()
    y = g.op(operator, image(g, [2, 3, 3]), g.dequantize(g.input("z", [1, *other]), 0.0173, 20))
    finish(g, g.op("Relu", y), samples=40)


def test_a_residual_sum_is_exact_for_every_pair_of_codes():
    g = Graph()
    x, z = g.dequantize(g.input("x", [1, 1]), 0.031, -7), g.dequantize(g.input("z", [1, 1]), 0.0173, 20)
    module = lower(g.model(y=g.quantize(g.op("Add", x, z), 0.047, 3)))
    xs, zs = np.mgrid[-128:128, -128:128].reshape(2, -1, 1)
    a, b, c = (int(float(np.float32(scale)) * 2**30) for scale in (0.031, 0.0173, 0.047))
    expected = np.clip((2 * (a * (xs + 7) + b * (zs - 20)) + c) // (2 * c) + 3, -128, 127)
    assert np.array_equal(run(module, {"x": xs, "z": zs})["y"][:, 0], expected)
    assert len(ops(module, qint.MulOp)) == 2


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_a_batch_norm_joins_a_skip_with_no_quantiser_between(bits):
    g = Graph(bits)
    x = image(g, [3, 2, 2])
    y = g.op("Relu", g.op("Add", g.batch_norm(g.op("Conv", x, g.weights([3, 3, 1, 1])), 3), x))
    check(g.model(y=g.quant(y, 4.1 / 2**bits, bits, signed=False)), samples=30)


def test_a_concatenation_of_two_scales_feeds_one_partial_sum_each():
    g = Graph()
    x = image(g, [2, 3, 3])
    branch = g.qdq(g.op("Conv", x, g.weights([3, 2, 1, 1])), 0.0571, -20)
    module = finish(g, g.op("Conv", g.op("Concat", x, branch, axis=1), g.weights([4, 5, 2, 2]), pads=[1, 0, 0, 1]))
    assert [qint.range_of(dot.weights).bits for dot in ops(module, qint.DotOp)] == [8, 8, 8]
    assert not ops(module, qint.ConcatOp)


@pytest.mark.parametrize("axis", [1, 2, 3])
@pytest.mark.parametrize("then", ["Identity", "Conv", "MatMul"])
def test_concatenation_of_unequal_parts(axis, then):
    g = Graph()
    x, shape = image(g, [2, 3, 4]), [2, 3, 4]
    shape[axis - 1] = 1
    token = g.dequantize(g.random.integers(-9, 9, [1, *shape]).astype(np.int8), 0.2)
    y = g.op("Concat", x, g.op("Relu", g.dequantize(g.input("z", [1, *shape]), 0.0625, 1)), token, axis=axis)
    channels, width = 2 + 2 * (axis == 1), 4 + 2 * (axis == 3)
    operands = {"Conv": [g.weights([2, channels, 2, 2])], "MatMul": [g.weights([width, 2])], "Identity": []}[then]
    finish(g, g.op(then, y, *operands))


def test_a_flatten_after_a_convolution_keeps_the_order_of_onnx():
    g = Graph()
    x = g.qdq(g.op("Conv", image(g, [2, 3, 4]), g.weights([3, 2, 2, 2])), 0.05)
    finish(g, g.op("MatMul", g.op("Flatten", x), g.weights([18, 4])))


def test_dead_channels_go_through_a_depthwise_layer_and_a_pool():
    g = Graph()
    x = g.op("Conv", image(g, [2, 4, 4]), g.weights([4, 2, 1, 1]), [0.0, -99.0, 0.1, 0.2])
    x = g.op("Conv", g.qdq(g.op("Relu", x), 0.02, -128), g.weights([4, 1, 3, 3], axis=0), group=4, pads=[1] * 4)
    x = g.op("MaxPool", g.qdq(x, 0.02), kernel_shape=[2, 2], strides=[2, 2])
    module = finish(g, g.op("MatMul", g.op("Flatten", x), g.weights([16, 2])))
    assert [qint.shape_of(dot.weights) for dot in ops(module, qint.DotOp)] == [(1, 2, 3), (3, 9, 1), (1, 12, 2)]


MOVES = {
    "slice": lambda g, x: g.op("Slice", x, [1, -1], [4, -9], [1, 3], [2, -1]),
    "split": lambda g, x: g.op("Sub", *g.op("Split", x, axis=1, num_outputs=2, results=2)),
    "transpose": lambda g, x: g.op("Transpose", x, perm=[0, 3, 1, 2]),
    "tile": lambda g, x: g.op("Tile", x, [1, 2, 1, 3]),
    "expand": lambda g, x: g.op("Expand", g.op("Unsqueeze", x, [2]), [1, 4, 3, 2, 3]),
    "gather": lambda g, x: g.op("Gather", x, [[3, -1], [0, 2]], axis=1),
    "gather nd": lambda g, x: g.op("GatherND", x, [[[0, 3], [0, -2]]]),
    "depth to space": lambda g, x: g.op("DepthToSpace", x, blocksize=2, mode="CRD"),
    "pad": lambda g, x: g.op("Pad", x, [0, 1, 0, 2, 0, 0, 1, 0], 0.3),
    "reflect": lambda g, x: g.op("Pad", x, [0, 0, 1, 2, 0, 0, 1, 0], mode="reflect"),
    "edge": lambda g, x: g.op("Pad", x, [0, 1, 0, 2, 0, 0, 3, 0], mode="edge"),
    "double": lambda g, x: g.op("Resize", x, None, [1.0, 1.0, 2.0, 2.0]),
    "resize": lambda g, x: g.op("Resize", x, None, None, [1, 4, 5, 2], nearest_mode="round_prefer_ceil"),
    "corners": lambda g, x: g.op("Resize", x, None, None, [1, 4, 4, 7], coordinate_transformation_mode="align_corners"),
}


@pytest.mark.parametrize("name", MOVES)
@pytest.mark.parametrize("pending", [False, True])
def test_moves(name, pending):
    g = Graph()
    x = image(g, [4, 2, 3])
    x = g.op("PRelu", g.op("Conv", x, g.weights([4, 4, 1, 1], axis=0)), g.floats([4, 1, 1])) if pending else x
    finish(g, MOVES[name](g, x))


def test_a_quantiser_goes_before_a_move():
    g = Graph()
    x = g.op("Conv", image(g, [2, 2, 2]), g.weights([4, 2, 1, 1]))
    views = ops(finish(g, g.op("Tanh", MOVES["double"](g, x)), scale=0.01), qint.ViewOp)
    assert [qint.range_of(view.input).bits for view in views] == [8, 8]


def test_channels_last_operators_match_the_standard_ones():
    def network(last):
        g, domain = Graph(), CHANNELS_LAST if last else ""
        x, weights = image(g, [2, 4, 5]), g.weights([3, 2, 2, 3], axis=0)
        if last:
            x, weights = (g.op("Transpose", tensor, perm=[0, 2, 3, 1]) for tensor in (x, weights))
        x = g.op("Conv", x, weights, g.floats(3), pads=[1, 0, 0, 1], domain=domain)
        x = g.op("BatchNormalization", x, g.floats(3), g.floats(3), g.floats(3), g.floats(3, 1, 2), domain=domain)
        x = g.quant(g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 1], domain=domain), 0.1, 5)
        return g.model(y=g.op("Transpose", x, perm=[0, 3, 1, 2]) if last else x)

    inputs = random_inputs(network(False), 4)
    assert np.array_equal(run(lower(network(True)), inputs)["y"], run(check(network(False), inputs), inputs)["y"])


@pytest.mark.parametrize("scores", ["codes", "bias", "channel scales", "batch norm"])
@pytest.mark.parametrize(("operator", "last"), [("ArgMax", 0), ("ArgMax", 1), ("ArgMin", 0), ("TopK", 0)])
def test_the_position_of_the_greatest_with_ties(scores, operator, last):
    g = Graph()
    x = g.quant(image(g, [5, 2]), 1.5, 2)
    x = g.op("Add", x, [[0.0], [1.5], [0.2], [0.2], [-1.3]]) if scores == "bias" else x
    x = g.op("Mul", x, g.floats([5, 1])) if scores == "channel scales" else g.batch_norm(x, 5) if " " in scores else x
    if operator == "TopK":
        top, index = g.op("TopK", x, [1], axis=1, results=2)
        check(g.model(y=index) if scores == "batch norm" else g.model(y=index, top=top), samples=30)
    else:
        check(g.model(y=g.op(operator, x, axis=1, select_last_index=last, keepdims=last)), samples=30)
