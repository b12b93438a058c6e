"""Folding, merging, cancelling and recomposing in float graphs."""

import math

import numpy as np
import pytest
from graphs import Graph
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper
from rewrites import check, find, operators, rewritten

import siloom
from siloom.dialects.onnx import tensor_name

F = np.float32
FIRST, LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def start(shape=(2, 3, 4), **options):
    g = Graph(**options)
    return g, g.input("x", list(shape), F)


@pytest.mark.parametrize("batch", [2, "n"])
def test_the_known_part_of_a_shape_chain_is_folded(batch):
    g, x = start([batch, 3, 4])
    size = g.op("Mul", *(g.op("Gather", g.op("Shape", x), axis) for axis in (1, 2)))
    y = g.op("Reshape", x, g.op("Concat", [-1], g.op("Unsqueeze", size, [0]), axis=0))
    assert operators(check(g.model(y=y), "onnx-fold-constants")) == {"Reshape": 1}


def test_folding_stops_at_its_size_limit():
    g, x = start([1])
    model = g.model(y=g.op("Add", x, g.op("Expand", F(2), [10, 10])), z=g.op("Add", x, g.op("Neg", g.floats(500))))
    assert operators(check(model, "onnx-fold-constants{limit=99}")) == {"Add": 2, "Expand": 1}
    assert operators(check(model, "onnx-fold-constants{limit=100}")) == {"Add": 2}


def test_a_constant_that_cannot_be_computed_is_left_for_the_runtime():
    g, x = start([1])
    assert operators(rewritten(g.model(y=g.op("Add", x, g.op("Pow", F(2), g.op("Mod", [1], [0]))))))["Mod"] == 1


def test_equal_operators_merge_but_random_ones_do_not():
    g, x = start()
    same, random = ([g.op(name, x) for _ in range(2)] for name in ("Exp", "RandomNormalLike"))
    g.op("Neg", g.op("Abs", x))
    module = rewritten(g.model(y=g.op("Sub", *same), z=g.op("Sub", *random)), "onnx-dce,onnx-cse")
    assert operators(module) == {"Exp": 1, "RandomNormalLike": 2, "Sub": 2}


def test_an_output_that_is_an_input_keeps_its_name():
    g, x = start()
    y = g.op("Transpose", g.op("Transpose", g.op("Identity", x), perm=[1, 2, 0]), perm=[2, 0, 1])
    assert not operators(check(g.model(y=y, z=g.op("Reshape", g.op("Flatten", x), [2, 3, 4]))))


def test_names_of_nodes_and_tensors_survive():
    g, x = start([1, 3])
    hidden = g.op("Gemm", x, g.floats([3, 2]), g.floats(2), name="dense")
    module = check(g.model(y=g.op("Relu", hidden)))
    assert [op.node_name for name in ("MatMul", "Add") for op in find(module, name)] == ["dense"] * 2
    assert tensor_name(find(module, "Add")[0].results[0]) == hidden


def test_a_known_condition_leaves_one_branch():
    def branch(op_type):
        output = helper.make_tensor_value_info(op_type, TensorProto.FLOAT, [2, 3, 4])
        return helper.make_graph([helper.make_node(op_type, ["x"], [op_type])], op_type, [], [output])

    g, x = start()
    is_matrix = g.op("Equal", g.op("Size", g.op("Shape", x)), 2)
    assert operators(check(g.model(y=g.op("If", is_matrix, then_branch=branch("Neg"), else_branch=branch("Abs"))))) == {
        "Abs": 1
    }


def channels_last_conv(g, x, inputs=3):
    y = g.op("Conv", g.op("Transpose", x, perm=FIRST), g.floats([3, inputs, 1, 1]))
    return g.op("Transpose", y, perm=LAST)


def test_transposes_cancel_across_residual_joins_and_concatenation():
    g, x = start([1, 4, 5, 3])
    x = g.op("Relu", g.op("Add", channels_last_conv(g, x), g.floats(3)))
    for _ in range(2):
        x = g.op("Clip", g.op("Add", x, channels_last_conv(g, x)), None, F(6))
    x = g.op("Softmax", g.op("Concat", x, channels_last_conv(g, x), axis=-1))
    assert operators(check(g.model(y=channels_last_conv(g, x, 6))))["Transpose"] == 2


@pytest.mark.parametrize("between", ["quantiser", "gather", "layer_norm"])
def test_transposes_stay_around_quantisers_and_row_major_operators(between):
    g, x = start([1, 4, 5, 3])
    x = channels_last_conv(g, x)
    if between == "quantiser":
        x = g.qdq(x, 0.1)
    else:
        x = g.op("Gather", x, [1, 0], axis=1) if between == "gather" else g.op("LayerNormalization", x, g.floats(3))
    assert operators(check(g.model(y=channels_last_conv(g, x))))["Transpose"] == 4


@settings(max_examples=150)
@given(st.data())
def test_random_graphs_with_shared_values_compute_the_same(data):
    g, x = start([2, 1, 3, 3])
    pool, outputs = {x: (2, 1, 3, 3)}, {}
    for _ in range(data.draw(st.integers(2, 12))):
        x = data.draw(st.sampled_from(list(pool)[-3:]))
        shape = pool[x]
        axis = data.draw(st.integers(-len(shape), len(shape) - 1))
        other = data.draw(st.sampled_from([name for name in pool if pool[name] == shape]))
        match data.draw(st.sampled_from(["transpose"] * 4 + ["reshape", "join", "constant", "softmax", "concat"])):
            case "transpose":
                orders = [FIRST, LAST, [0, 1, 3, 2]] if len(shape) == 4 else [[1, 0]]
                order = data.draw(st.sampled_from(orders))
                pool[g.op("Transpose", x, perm=order)] = tuple(shape[axis] for axis in order)
            case "reshape" if len(shape) == 4:
                pool[g.op("Flatten", x, axis=axis)] = (math.prod(shape[:axis]), math.prod(shape[axis:]))
            case "reshape":
                pool[g.op("Reshape", x, [0, 1, -1, 1])] = (shape[0], 1, shape[1], 1)
            case "join":
                pool[g.op("Sub", g.op("Tanh", x), other)] = shape
            case "constant":
                pool[g.op("Div", g.floats(shape[axis:]), g.op("Exp", x))] = shape
            case "softmax":
                pool[g.op("Softmax", x, axis=axis)] = shape
            case "concat":
                doubled = tuple(n * (1 + (i == axis % len(shape))) for i, n in enumerate(shape))
                pool[g.op("Concat", x, other, axis=axis)] = doubled
    for name in {list(pool)[-1], data.draw(st.sampled_from(list(pool)[1:]))}:
        outputs[f"y_{name}"] = name
    model = g.model(**outputs)
    module = check(model)
    assert operators(module)["Transpose"] <= sum(node.op_type == "Transpose" for node in model.graph.node)


LINEAR = {
    "conv": lambda g, x: g.op("Conv", x, g.floats([6, 2, 2, 2]), group=2),
    "conv_bias": lambda g, x: g.op("Conv", x, g.floats([6, 4, 2, 2]), g.floats(6), strides=[2, 1]),
    "conv_add": lambda g, x: g.op("Add", g.floats([6, 1, 1]), g.op("Conv", x, g.floats([6, 4, 2, 2]))),
    "transposed": lambda g, x: g.op("ConvTranspose", x, g.floats([4, 3, 2, 2]), g.floats(6), group=2),
    "gemm": lambda g, x: g.op("Gemm", g.op("Flatten", x), g.floats([6, 36]), g.floats(6), transB=1),
}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("name", LINEAR)
def test_batch_norm_folds_into_weights_unless_their_product_has_another_reader(name, shared):
    g, x = start([2, 4, 3, 3])
    x = LINEAR[name](g, x)
    model = g.model(y=g.batch_norm(x, 6), **({"z": g.op("Neg", x)} if shared else {}))
    assert operators(check(model))["BatchNormalization"] == shared


def gelu_by_erf(g, x, root=2**0.5):
    gate = g.op("Add", g.op("Erf", g.op("Div", x, F(root))), F(1))
    return g.op("Mul", g.op("Mul", x, gate), F(0.5))


def gelu_as_keras_writes_it(g, x):
    gate = g.op("Add", F(1), g.op("Erf", g.op("Mul", x, F(0.5**0.5))))
    return g.op("Mul", g.op("Mul", F(0.5), x), gate)


def gelu_by_erfc(g, x):
    gate = g.op("Sub", F(1), g.op("Erf", g.op("Mul", g.op("Neg", x), F(0.5**0.5))))
    return g.op("Mul", g.op("Mul", F(0.5), x), gate)


def gelu_by_tanh(g, x):
    cubic = g.op("Add", x, g.op("Mul", F(0.044715), g.op("Mul", x, g.op("Mul", x, x))))
    gate = g.op("Add", F(1), g.op("Tanh", g.op("Mul", F(math.sqrt(2 / math.pi)), cubic)))
    return g.op("Mul", F(0.5), g.op("Mul", x, gate))


def softmax(g, x, axis=1):
    terms = g.op("Exp", g.op("Sub", x, g.op("ReduceMax", x, [1])))
    return g.op("Div", terms, g.op("ReduceSum", terms, [axis]))


def layer_norm(g, x, axes=(-1,)):
    centred = g.op("Sub", x, g.op("ReduceMean", x, list(axes)))
    variance = g.op("ReduceMean", g.op("Pow", centred, F(2)), list(axes))
    y = g.op("Div", centred, g.op("Sqrt", g.op("Add", variance, F(1e-3))))
    return g.op("Add", g.op("Mul", y, g.floats(4)), g.floats(4))


def layer_norm_as_keras_writes_it(g, x):
    mean = g.op("ReduceMean", x, [2])
    centred = g.op("Sub", x, mean)
    deviation = g.op("Sqrt", g.op("Add", g.op("ReduceMean", g.op("Mul", centred, centred), [2]), F(1e-3)))
    gain = g.op("Mul", g.op("Reciprocal", deviation), g.floats(4))
    return g.op("Add", g.op("Mul", x, gain), g.op("Sub", g.floats(4), g.op("Mul", mean, gain)))


def rms_norm(g, x):
    root = g.op("Sqrt", g.op("Add", g.op("ReduceMean", g.op("Mul", x, x), [2]), F(1e-6)))
    return g.op("Mul", g.floats(4), g.op("Mul", x, g.op("Div", F(1), root)))


@pytest.mark.parametrize(
    ("spelling", "op_type"),
    [
        *((spelling, "Gelu") for spelling in (gelu_by_erf, gelu_as_keras_writes_it, gelu_by_erfc, gelu_by_tanh)),
        (softmax, "Softmax"),
        (layer_norm, "LayerNormalization"),
        (layer_norm_as_keras_writes_it, "LayerNormalization"),
        (rms_norm, "RMSNormalization"),
    ],
)
@pytest.mark.parametrize("before", [None, "Mul"])
def test_a_spelt_out_function_is_recomposed(spelling, op_type, before):
    g, x = start()
    x = g.op(before, x, F(1.5)) if before else x
    counts = operators(check(g.model(y=spelling(g, x))))
    assert counts == {op_type: 1} | ({before: 1} if before else {})


@pytest.mark.parametrize(
    ("spelling", "settings", "op_type"),
    [(gelu_by_erf, {"root": 1.4}, "Gelu"), (layer_norm, {"axes": [1]}, "LayerNormalization")],
)
def test_a_near_miss_is_left_alone(spelling, settings, op_type):
    g, x = start()
    assert op_type not in operators(check(g.model(y=spelling(g, x, **settings))))


def test_a_maximum_over_another_axis_is_not_taken_for_softmax_s_own():
    g, x = start()
    assert operators(check(g.model(y=softmax(g, x, axis=2)))) == {"ReduceMax": 1, "Sub": 1, "Softmax": 1}


def test_a_part_with_another_reader_stays_for_it():
    g, x = start()
    y = layer_norm(g, x)
    assert operators(check(g.model(y=y, centred=g.nodes[1].output[0]))) == {
        "LayerNormalization": 1,
        "ReduceMean": 1,
        "Sub": 1,
    }


def test_gelu_stays_spelt_out_in_a_quantised_graph_because_its_constant_is_rounded():
    g = Graph()
    assert "Gelu" not in operators(rewritten(g.model(y=gelu_by_erf(g, g.dequantize(g.input("x", [1, 4]), 0.1)))))


def test_optimize_reaches_a_fixed_point():
    g, x = start([1, 4, 5, 3])
    x = g.op("Flatten", g.op("Relu", channels_last_conv(g, g.op("Relu", channels_last_conv(g, x)))))
    module = rewritten(g.model(y=layer_norm(g, g.op("Gemm", x, g.floats([4, 60]), transB=1))))
    before = str(module)
    siloom.optimize(module)
    assert str(module) == before
