"""The usual quantised forms are proved equal to their source models, and no changed number is."""

import numpy as np
import pytest
import reference
from graphs import Graph, dense_network, residual_cnn
from lowered import ops
from prove.proofs import changed, judged, statuses
from xdsl.rewriter import Rewriter

from siloom.dialects import qint
from siloom.dialects.interpreter import BrokenRangeError
from siloom.tools.prove.obligation import Status

MICROSOFT = "com.microsoft"


def picture(g, channels=2, size=4):
    return g.dequantize(g.input("x", [1, channels, size, size]), 0.031, -7)


def qoperator(g):
    def grid(scale, zero):
        return np.float32(scale), np.uint8(zero)

    codes = g.random.integers(-127, 128, [1, 1, 3, 3]).astype(np.int8)
    weights = codes, g.floats(1, 0.002, 0.004), np.zeros(1, np.int8)
    x = g.input("x", [1, 1, 2, 2], np.uint8)
    y = g.op("QLinearConv", x, *grid(0.02, 120), *weights, *grid(0.03, 9), np.int32([-900]), pads=[1] * 4)
    y = g.op("QLinearAdd", x, *grid(0.02, 120), y, *grid(0.03, 9), *grid(0.05, 60), domain=MICROSOFT)
    return g.op("QLinearGlobalAveragePool", y, *grid(0.05, 60), *grid(0.04, 3), domain=MICROSOFT)


def qonnx(g):
    """Square roots, gains of both signs, a quantiser that moves ahead of its pool, and a float input."""
    x = g.quant(g.op("Sub", g.input("x", [1, 2, 5, 5], np.float32), 0.25), 0.125, 4)
    x = g.op("Conv", x, g.quant(g.floats([3, 2, 2, 2]), 0.25, 3))
    x = g.op("MaxPool", g.op("Relu", g.batch_norm(x, 3)), kernel_shape=[2, 2], strides=[2, 2])
    x = g.op("Flatten", g.quant(x, 0.3, 3, signed=False))
    return g.bipolar(g.batch_norm(g.op("MatMul", x, g.bipolar(g.floats([12, 3]), 0.5)), 3))


def norm_beside_a_skip(g):
    x = g.quant(g.input("x", [1, 3], np.float32), 0.25, 5)
    norm = g.batch_norm(g.op("MatMul", x, g.quant(g.floats([3, 3]), 2.0**-12, 13)), 3)
    return g.quant(g.op("Sub", norm, x), 0.5, 3)


def concat_of_two_scales(g):
    x = picture(g, 1, 3)
    other = g.qdq(g.op("Conv", x, g.weights([2, 1, 1, 1], axis=0)), 0.047, 5)
    return g.quantize(g.op("Conv", g.op("Concat", x, other, axis=1), g.weights([2, 3, 2, 2])), 0.06, 3)


def pools(g):
    x = g.qdq(g.op("AveragePool", picture(g, 1, 5), kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]), 0.02, 4)
    return g.quantize(g.op("MaxPool", x, kernel_shape=[2, 2], pads=[1, 1, 0, 0]), 0.03, -2)


def depthwise(g):
    geometry = {"group": 2, "auto_pad": "SAME_UPPER", "strides": [2, 2]}
    y = g.op("Conv", picture(g), g.weights([2, 1, 3, 3], axis=0), g.floats(2), **geometry)
    return g.quantize(g.op("LeakyRelu", y, alpha=0.1), 0.03, -20)


def table(g):
    x = g.qdq(g.op("MatMul", g.dequantize(g.input("x", [1, 4]), 0.031, -7), g.weights([4, 2])), 0.04)
    return g.quantize(g.op("Mul", x, g.op("Sigmoid", x)), 0.02, -100)


def wide_rectifier(g):
    return g.op("Relu", g.op("MatMul", g.dequantize(g.input("x", [1, 40]), 0.031), g.weights([40, 2])))


def model_of(form):
    g = Graph(seed=1)
    return g.model(y=form(g))


FORMS = [qoperator, qonnx, norm_beside_a_skip, concat_of_two_scales, pools, depthwise, table, wide_rectifier]


@pytest.mark.parametrize("form", FORMS)
def test_a_usual_form_is_proved(form):
    assert statuses(judged(model_of(form))) == {Status.PROVED}


@pytest.mark.parametrize("mode", ["FLOOR", "CEIL", "DOWN", "UP"])
def test_a_port_whose_scale_no_float_holds_is_proved(mode):
    g = Graph()
    x = g.quant(g.op("Mul", g.input("x", [1, 2], np.float32), np.float32([0.7, -0.625])), 0.25, 6, rounding=mode)
    assert statuses(judged(g.model(y=g.op("MatMul", x, g.weights([2, 2]))))) == {Status.PROVED}


def test_a_same_padding_that_is_negative_is_proved():
    g = Graph()
    x = g.op("Conv", picture(g, 1, 4), g.weights([1, 1, 1, 1]), auto_pad="SAME_UPPER", strides=[4, 1])
    y = g.op("AveragePool", x, kernel_shape=[1, 1], auto_pad="SAME_LOWER", strides=[1, 4])
    assert statuses(judged(g.model(y=y))) == {Status.PROVED}


def test_a_residual_network_is_proved():
    assert statuses(judged(residual_cnn(size=4, channels=2))) == {Status.PROVED}


def refutation(model, change):
    """The one refuted comparison. Where it is of the output, its input must show that against the exact reference."""
    found = judged(model, change)
    (refuted,) = [each for each in found.obligations if each.status == Status.REFUTED and "overflow" not in each.name]
    assert refuted.witness
    if refuted.name.endswith("model's y"):
        given, values = found.run(refuted.witness)
        assert not np.allclose(given, reference.evaluate(model, values)["y"].reshape(given.shape))
    return refuted, found


def test_a_changed_weight_is_refuted_in_its_own_layer():
    refuted, found = refutation(dense_network(), lambda module: changed(ops(module, qint.DotOp)[0].weights, 5, -1))
    later = found.obligations[found.obligations.index(refuted) + 1]
    assert later.status == Status.PROVED and "given the design's" in later.reason
    assert [each.status for each in found.obligations if "as a whole" in each.name] == [Status.NOT_ATTEMPTED]


@pytest.mark.parametrize("form", [qonnx, norm_beside_a_skip, concat_of_two_scales])
def test_a_changed_weight_is_refuted(form):
    refutation(model_of(form), lambda module: changed(ops(module, qint.DotOp)[-1].weights, 1, -1))


def test_a_threshold_that_is_off_by_one_sum_is_refuted():
    g = Graph()
    x = g.op("MatMul", g.dequantize(g.input("x", [1, 16]), 0.031), g.weights([16, 2]))
    model = g.model(y=g.quant(g.batch_norm(x, 2), 0.4, 2))
    refutation(model, lambda module: changed(ops(module, qint.StepOp)[0].thresholds, 1, 1))


def test_a_requantiser_that_rounds_a_few_sums_wrongly_is_refuted():
    def change(module):
        (shift,) = ops(module, qint.ShiftOp)
        changed(shift.input.owner.rhs, 0, 1 << shift.amount.value.data - 9)

    refutation(dense_network((8, 2)), change)


def test_a_changed_table_entry_is_refuted():
    def change(module):
        (lookup,) = ops(module, qint.LookupOp)
        lookup.table = qint.IntsAttr.of(lookup.table.array + (np.arange(len(lookup.table.array)) == 150))

    refutation(model_of(table), change)


def test_a_window_that_is_one_pixel_off_is_refuted():
    def change(module):
        (view,) = ops(module, qint.ViewOp)
        view.offsets = type(view.offsets).from_list(view.offsets.elt_type, [0, 0, 0, -1])

    refutation(model_of(depthwise), change)


def test_a_port_that_rounds_ties_otherwise_is_refuted():
    g = Graph()
    found = judged(g.model(y=g.op("Neg", g.quant(g.input("x", [1, 2], np.float32), 0.25, 4))), rounding="half_ceil")
    assert [each.status for each in found.obligations if "the port rounds" in each.name] == [Status.REFUTED]


def test_what_is_approximated_or_not_handled_is_not_attempted_and_the_rest_is_judged():
    g = Graph()
    x = g.qdq(g.op("Softmax", g.dequantize(g.input("x", [1, 4]), 0.031), name="soft"), 1 / 256, -128)
    x = g.qdq(g.op("MatMul", x, g.weights([4, 3])), 0.01)
    soft, dense, top, whole, *_ = judged(g.model(y=g.op("ArgMax", x, axis=1))).obligations
    assert [each.status for each in (soft, top, whole)] == [Status.NOT_ATTEMPTED] * 3
    assert "soft is an approximation" in soft.reason and "ArgMax is not handled" in top.reason
    assert dense.status == Status.PROVED


def test_a_range_that_is_one_too_narrow_is_refuted_with_an_input_that_overflows():
    def change(module):
        result = ops(module, qint.DotOp)[0].result
        low, high = qint.range_of(result)
        Rewriter.replace_value_with_new_type(result, qint.tensor_type(qint.shape_of(result), low, high - 1))

    found = judged(dense_network((8, 2)), change)
    (refuted,) = [each for each in found.obligations if each.status == Status.REFUTED]
    assert "no overflow in dense0" in refuted.name
    with pytest.raises(BrokenRangeError):
        found.run(refuted.witness)


def test_a_range_behind_a_tensor_that_is_too_large_is_not_refuted(monkeypatch):
    monkeypatch.setattr("siloom.tools.prove.ranges._MOST_INTERVALS", 40)
    g = Graph()
    model = g.model(y=g.quantize(g.op("Conv", picture(g), g.weights([2, 2, 2, 2], axis=0)), 0.03))
    found = judged(model)
    assert statuses(found) == {Status.PROVED, Status.NOT_ATTEMPTED}
    assert any("were not worked out" in each.reason for each in found.obligations)


def test_a_layer_behind_an_approximation_is_refuted_without_an_input():
    g = Graph()
    x = g.qdq(g.op("Softmax", g.dequantize(g.input("x", [1, 4]), 0.031)), 1 / 256, -128)
    model = g.model(y=g.quantize(g.op("MatMul", x, g.weights([4, 3])), 0.01))
    _, dense, *_ = judged(model, lambda module: changed(ops(module, qint.DotOp)[-1].weights, 2, -1)).obligations
    assert dense.status == Status.REFUTED and dense.witness is None
