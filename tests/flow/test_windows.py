"""Windows hold each live value once, and what streams holds lines and not frames."""

import random

import pytest
from flow.programs import apply, assert_same_values, ops, program
from streams import Hardware

from siloom.dialects import flow
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import PRICES, set_options
from siloom.dialects.plain import as_attribute
from siloom.pipeline import advance
from siloom.support.resources import Resources
from siloom.transforms.flow.lines import LineBuffer
from siloom.transforms.flow.schedule import elastic, network
from siloom.transforms.flow.schedule.record import timing_of


def pooled(rows, columns, size, stride, dilation, pads):
    outputs = [(n + sum(pads) - (size - 1) * dilation - 1) // stride + 1 for n in (rows, columns)]
    strides = [[stride, 0], [0, stride], [dilation, 0], [0, dilation]]

    def body(b, x):
        return [b.reduce("sum", b.view(x, (*outputs, size, size), strides, [-pads[0]] * 2, fill=-1), [2, 3])]

    return program([(rows, columns)], body, limits=(-(2**30), 2**30 - 1))


@pytest.mark.parametrize("seed", range(8))
def test_line_buffers_in_rtl(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(LineBuffer, "area", lambda self, device: Resources())  # Lines this short would not pay.
    rng = random.Random(seed)
    size, stride, dilation = rng.choice([(3, 1, 1), (3, 1, 1), (5, 1, 1), (3, 2, 1), (2, 1, 2), (3, 1, 2)])
    pads = rng.choice([(size // 2, size // 2), (0, 0), (0, 1), (size - 1, 0)])
    rows, columns = rng.randint(7, 9), rng.randint(7, 11)
    source = pooled(rows, columns, size, stride, dilation, pads)
    fixed = seed % 4 == 3
    set_options(
        module := source.clone(), cycles=rows * columns * (size if seed % 2 else 1), top="dut", fixed_latency=fixed
    )
    set_options(module, clock_mhz=300 if seed >= 6 else None)
    module.attributes[PRICES] = as_attribute({})
    advance(module, "dp", apply)
    assert ops(module, flow.StackOp) or stride > 1 or sum(pads) < (size - 1) * dilation
    assert_same_values(source, module)
    hardware, timing = Hardware(module, tmp_path), timing_of(only_function(module))
    hardware.manifest |= {"cycles_per_inference": timing.interval, "latency_cycles": timing.latency}
    hardware.manifest |= {"interface": "fixed", "status": []} if fixed else {}
    result = hardware.check(count=6)
    assert (result.interval, result.latency) == timing


def held(module):
    """The elements that a design's buffers have room for, with a copy for each port of a deep reorder."""
    fifos = sum(op.depth.value.data * flow.stream_of(op.input).lanes for op in ops(module, flow.FifoOp))
    reorders = ((op.depth.value.data, op.reading) for op in ops(module, flow.ReorderOp))
    return fifos + sum(depth * x.lanes * (len(x.ports) if depth > 16 else 1) for depth, x in reorders)


@pytest.mark.parametrize("size", [3, 5])
def test_a_window_holds_its_lines_once(size):
    set_options(module := pooled(500, 500, size, 1, 1, (size // 2, size // 2)), cycles=500 * 500)
    advance(module, "dp")
    assert (size - 1) * 500 <= held(module) < (size - 1) * 500 + 250


def test_a_long_frame_keeps_its_timing_in_small_buffers(tmp_path, monkeypatch):
    """With coarse chunks, as a frame of video has."""
    for module in (elastic, network):
        monkeypatch.setattr(module, "MOST_CHUNKS", 16)
    monkeypatch.setattr(network.Network, "most_groups", 16)
    set_options(module := pooled(40, 40, 3, 1, 1, (1, 1)), cycles=1600, top="dut")
    advance(module, "dp")
    assert held(module) < 3 * 100  # Three ports, each with its two lines and a little.
    result = Hardware(module, tmp_path).check(count=3)
    interval, latency = timing_of(only_function(module))
    assert result.interval == interval and result.latency <= 1.02 * latency
