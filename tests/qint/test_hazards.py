"""Faults that users have met in similar compilers. Each graph is small enough for its right value to be worked out
in a comment, and must give that value in the reference, in the software model and in RTL under stalls."""

import numpy as np
import pytest
import reference
from graphs import Graph

import siloom

HAZARDS = {}


def hazard(build):
    HAZARDS[build.__name__] = build
    return build


def real(g, values, scale=1.0, zero_point=0, name="x"):
    """An input, and the codes of one sample in which it has these values."""
    g.sample[name] = np.int8([np.array(values) / scale + zero_point])
    return g.dequantize(g.input(name, g.sample[name].shape), scale, zero_point)


def whole(g, values):
    return g.dequantize(np.int8(values), 1.0)


@hazard
def a_sum_at_its_extreme_saturates_and_does_not_wrap(g):
    # The sums are 2^19 and -520192. The first needs a 21st bit for its sign.
    return g.quantize(g.op("MatMul", real(g, [-128] * 32), whole(g, [[-128, 127]] * 32)), 1000.0), [127, -128]


@hazard
def ties_go_to_even_before_an_odd_zero_point(g):
    # -1.5, -0.5, 0.5, 1.5 and 2.5 round to -2, 0, 0, 2 and 2.
    return g.quantize(real(g, [-6, -2, 2, 6, 10]), 4.0, 1), [-1, 1, 1, 3, 3]


@hazard
def gemm_honours_alpha_beta_and_transposition(g):
    # 0.5 * [1 * 2 + 2 * 4, 3 * 2 + 4 * 4] - 2 * [1, 3]
    return g.op("Gemm", real(g, [2, 4]), whole(g, [[1, 2], [3, 4]]), [1.0, 3.0], alpha=0.5, beta=-2.0, transB=1), [3, 5]


@hazard
def names_that_are_keywords_or_collide_stay_apart(g):
    first = g.op("MatMul", real(g, [1, 2], name="module"), whole(g, [[1], [10]]), name="a/b")
    second = g.op("MatMul", real(g, [3, 4], name='wire "0"'), whole(g, [[1], [10]]), name="a.b")
    return g.op("Sub", first, second, name="always"), [21 - 43]


@hazard
def a_dilation_is_not_ignored(g):
    # x[i] + 10 * x[i + 3]
    return g.op("Conv", real(g, [[1, 2, 3, 4, 5]]), whole(g, [[[1, 10]]]), dilations=[3]), [41, 52]


@hazard
def each_group_reads_only_its_own_channels(g):
    weights = whole(g, [[[1], [10]], [[2], [0]], [[1], [10]], [[0], [-1]]])
    return g.op("Conv", real(g, [[1], [2], [3], [4]]), weights, group=2), [21, 2, 43, -4]


@hazard
def an_even_kernel_pads_the_right_side_with_the_value_zero(g):
    # The code of zero is -7. SAME_UPPER puts the odd pad last, and SAME_LOWER first.
    x, weights = real(g, [[1, 2, 3]], zero_point=-7), whole(g, [[[1, 10]]])
    sides = [g.op("Conv", x, weights, auto_pad=mode) for mode in ("SAME_UPPER", "SAME_LOWER")]
    return g.op("Concat", *sides, axis=1), [21, 32, 3, 10, 21, 32]


@hazard
def a_pool_drops_what_its_last_window_does_not_reach(g):
    return g.op("AveragePool", real(g, [[1, 3, 99, 5, 8, 99, 99]]), kernel_shape=[2], strides=[3]), [2, 6.5]


@hazard
def an_average_counts_padding_only_if_asked(g):
    x = real(g, [[6, 12, 18]], zero_point=5)
    means = [g.op("AveragePool", x, kernel_shape=[3], pads=[1, 1], count_include_pad=flag) for flag in (0, 1)]
    return g.op("Concat", *means, axis=1), [9, 12, 15, 6, 12, 10]


@hazard
def padding_never_wins_a_max_pool(g):
    return g.op("MaxPool", real(g, [[-5, -9, -3]]), kernel_shape=[2], pads=[1, 1]), [-5, -5, -3, -3]


@hazard
def a_flatten_after_a_convolution_goes_channel_by_channel(g):
    # The channels are [1, 2] and [3, 6]. Pixel by pixel the order would be 1, 3, 2, 6.
    x = g.op("Flatten", g.op("Conv", real(g, [[1, 2]]), whole(g, [[[1]], [[3]]])))
    return g.op("MatMul", x, whole(g, [[1], [10], [100], [0]])), [321]


@hazard
def parts_of_a_concatenation_keep_their_own_widths_and_scales(g):
    joined = g.op("Concat", real(g, [[1, 2]], 0.5, 3), real(g, [[4, 8], [-12, 16]], 4.0, -7, "z"), axis=1)
    return g.quantize(joined, 1.0), [1, 2, 4, 8, -12, 16]


@hazard
def terms_of_different_scales_round_once(g):
    # 0.375 + 0.25 rounds to 1. Rounded one by one, both would be 0.
    joined = g.op("Concat", real(g, [[0.375]], 3 / 512), real(g, [[0.25]], 0.25, name="z"), axis=1)
    return g.quantize(g.op("Conv", joined, whole(g, [[[1], [1]]])), 1.0), [1]


@hazard
def a_skip_around_two_windows_does_not_deadlock(g):
    # Each convolution moves the image up by a row, so the skip must hold two rows.
    values = np.arange(48).reshape(1, 4, 12)
    x = y = real(g, values)
    for _ in range(2):
        y = g.qdq(g.op("Conv", y, whole(g, [[[[0], [0], [1]]]]), pads=[1, 0, 1, 0]), 1.0)
    return g.op("Add", x, y), values.ravel() + np.r_[24:48, [0] * 24]


@hazard
def a_negative_gain_stays_before_a_max_pool(g):
    # The greatest of -2 * [1, 3] comes from the least input.
    x = g.op("BatchNormalization", real(g, [[1, 3], [1, 3]]), [-2.0, 2.0], *[[0.0, 0.0]] * 2, [1.0, 1.0], epsilon=0.0)
    return g.quant(g.op("MaxPool", x, kernel_shape=[2]), 1.0, 4), [-2, 6]


@pytest.mark.parametrize("name", HAZARDS)
def test_hazard(name):
    g = Graph()
    g.sample = {}
    y, expected = HAZARDS[name](g)
    model, inputs = g.model(y=y), {name: np.repeat(sample, 3, axis=0) for name, sample in g.sample.items()}
    design = siloom.compile(model, cycles=48, all_fabric=True)
    simulated = design.run(inputs, "rtl", simulator="icarus", stall_percent=30)
    for outputs in (reference.evaluate(model, inputs), design.run(inputs), simulated):
        assert outputs["y"].reshape(3, -1).tolist() == [list(expected)] * 3
