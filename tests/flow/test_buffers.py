"""Moving elements about takes a few rows of buffer at any rate, and never a register as wide as the sample."""

import random

import numpy as np
import pytest
from flow.programs import assert_same_values, ops, program, sized
from flow.test_folding import compiled, outline
from flow.test_schedule import measured
from graphs import Graph
from lowered import lower

from siloom.dialects import flow
from siloom.dialects.flow import stream_of
from siloom.dialects.interpreter import only_function
from siloom.transforms.flow import windows
from siloom.transforms.flow.schedule.record import timing_of


def image(g, size, channels=4):
    """Made by a layer, so that it comes pixel by pixel whatever the port's order."""
    x = g.dequantize(g.input("x", [1, 2, size, size]), 0.03)
    return g.qdq(g.op("Conv", x, g.weights([channels, 2, 1, 1], bits=3)), 0.05)


def finished(g, x, channels):
    return g.model(y=g.quantize(g.op("Conv", x, g.weights([2, channels, 1, 1], bits=3)), 0.1))


def pixel_shuffle(size):
    g = Graph()
    return g.model(y=g.op("DepthToSpace", image(g, size, 8), blocksize=2))


def transposed_convolution(size):
    g = Graph()
    y = g.op("ConvTranspose", image(g, size), g.weights([4, 1, 3, 3], bits=3), strides=[2, 2], pads=[1] * 4, group=2)
    return g.model(y=g.quantize(y, 0.1))


def reflected(size):
    g = Graph()
    return finished(g, g.op("Pad", image(g, size), [0, 0, 2, 1, 0, 0, 1, 1], mode="reflect"), 4)


def resized(size):
    g = Graph()
    return finished(g, g.op("Resize", image(g, size), None, None, [1, 4, size + 3, size - 1], mode="nearest"), 4)


def side_input(size):
    g = Graph()
    joined = g.op("Concat", g.op("Flatten", image(g, size)), g.dequantize(g.input("v", [1, 5]), 0.05), axis=1)
    return g.model(y=g.quantize(g.op("MatMul", joined, g.weights([4 * size * size + 5, 2], bits=3)), 0.1))


MODELS = [pixel_shuffle, transposed_convolution, reflected, resized, side_input]


def most_held(streams):
    """The elements in the largest buffer or beat."""
    buffers = (op.depth.value.data * stream_of(op.input).lanes for op in ops(streams, flow.ReorderOp | flow.FifoOp))
    return max(*buffers, *(stream_of(op.results[0]).lanes for op in ops(streams, flow.KernelOp | flow.RepackOp)))


@pytest.mark.parametrize("cycles_a_pixel", [1, 30])
@pytest.mark.parametrize("network", MODELS)
def test_no_buffer_holds_an_image(network, cycles_a_pixel):
    assert most_held(sized(lower(network(40)), cycles_a_pixel * 40 * 40)) <= 8 * 40 * 4


@pytest.mark.parametrize("network", MODELS)
def test_the_rtl_is_exact_and_on_time(network):
    assert compiled(network(6), cycles=54)["cycles_per_inference"] <= 54


def test_a_dense_layer_on_a_concatenation_can_be_reloaded():
    assert compiled(side_input(6), cycles=300, reloadable=True)["cycles_per_inference"] <= 300


def test_a_pixel_shuffle_picks_from_whole_beats():
    model = pixel_shuffle(20)
    _, streams = outline(model, cycles=400)
    assert {stream_of(op.input).lanes for op in ops(streams, flow.ReorderOp | flow.RepackOp)} == {8}
    assert compiled(model, cycles=400)["cycles_per_inference"] == 400


def test_a_side_input_that_is_also_wanted_late_is_not_held_back():
    g = Graph()
    side, x = g.dequantize(g.input("v", [1, 5]), 0.03), g.dequantize(g.input("x", [1, 2, 10, 10]), 0.03)
    shift = g.op("Reshape", g.qdq(g.op("MatMul", side, g.weights([5, 4])), 0.05), [1, 4, 1, 1])
    x = g.qdq(g.op("Conv", x, g.weights([4, 2, 3, 3]), pads=[1] * 4), 0.05)
    x = g.op("MatMul", g.op("Flatten", g.qdq(g.op("Add", x, shift), 0.05)), g.weights([400, 1]))
    assert most_held(sized(lower(g.model(y=g.quantize(g.op("Add", x, side), 0.1))), 7200)) <= 60


def window_sums(size, channels, kernel, stride=1, dilation=1, before=1):
    def body(b, x):
        count = -(-size // stride)
        strides = [[stride, 0, 0], [0, stride, 0], [dilation, 0, 0], [0, dilation, 0], [0, 0, 1]]
        window = b.view(x, (count, count, *kernel, channels), strides, [-before, -before, 0], fill=-9)
        terms = kernel[0] * kernel[1] * channels
        return [b.dot(b.reshape(window, (count, count, 1, terms)), np.arange(2 * terms).reshape(1, terms, 2) % 11 - 5)]

    return program([(size, size, channels)], body)


@pytest.mark.parametrize("seed", range(12))
def test_a_window_in_two_stages_keeps_its_values_and_figures(seed, monkeypatch):
    monkeypatch.setattr(windows, "_WORTHWHILE", np.inf)
    if seed % 3 == 0:
        monkeypatch.setattr(windows, "line_buffers", lambda *_: ())
    pick = random.Random(seed).randint
    size = pick(5, 8)
    source = window_sums(size, pick(1, 3), (pick(2, 3), pick(2, 3)), pick(1, 2), pick(1, 2), pick(0, 2))
    streams = sized(source, cycles := size * size // pick(1, 2), seed)
    assert_same_values(source, streams)
    assert measured(streams) == (claimed := timing_of(only_function(streams))) and claimed.interval <= cycles


def test_a_window_in_two_stages_in_rtl(monkeypatch):
    monkeypatch.setattr(windows, "_WORTHWHILE", np.inf)
    monkeypatch.setattr(windows, "line_buffers", lambda *_: ())
    g = Graph()
    model = g.model(y=g.quantize(g.op("Conv", image(g, 6, 2), g.weights([1, 2, 3, 3], bits=3), pads=[1] * 4), 0.1))
    assert len(ops(outline(model, cycles=36)[1], flow.ReorderOp)) >= 2
    assert compiled(model, cycles=36)["cycles_per_inference"] == 36
