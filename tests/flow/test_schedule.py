"""Folded programs compute the same values, and keep the computed interval and latency without ever hanging."""

import random

import numpy as np
import pytest
from flow.programs import FORWARD, assert_same_values, finishing_times, ops, program, random_program, sized

from siloom.dialects import flow
from siloom.dialects.interpreter import only_function
from siloom.dialects.syntax import integer
from siloom.transforms.flow.schedule import network
from siloom.transforms.flow.schedule.record import timing_of


def measured(streams):
    interval, latency = timing_of(only_function(streams))
    times = finishing_times(streams, 6, 2 * latency + 12 * interval + 50)
    assert len(times) == 6, "the design hangs"
    return np.diff(times[2:]).mean(), times[0]


def assert_no_hang(streams):
    interval, latency = timing_of(only_function(streams))
    assert len(finishing_times(streams, 3, 20 * (latency + 3 * interval) + 200, stalls=0.5)) == 3


@pytest.mark.parametrize("seed", range(40))
def test_a_forward_design_keeps_its_figures_to_the_cycle(seed):
    source, cycles = random_program(seed), random.Random(seed).choice([1, 2, 3, 5, 8, 13, 24, 50])
    streams = sized(source, cycles, seed, cycle_price=20 * (seed % 4 == 0))
    assert_same_values(source, streams)
    claimed = timing_of(only_function(streams))
    assert claimed.interval <= cycles
    assert measured(streams) == claimed
    if seed % 4 == 1:
        assert_no_hang(streams)


@pytest.mark.parametrize("seed", range(16))
def test_a_design_with_loops_keeps_its_figures(seed):
    source = random_program(seed, (*FORWARD, *["recur"] * 8))
    streams = sized(source, random.Random(seed).choice([20, 50, 100]), seed)
    assert_same_values(source, streams)
    (interval, latency), claimed = measured(streams), timing_of(only_function(streams))
    assert interval == claimed.interval
    assert latency <= claimed.latency
    # A second state does not depend on the first. Where only it is read, the figure is just a bound.
    scans = ops(streams, flow.ScanOp)
    if not any([bool(y.uses) for y in scan.outputs] == [False, True, False] for scan in scans):
        assert claimed.latency - latency <= max(0.05 * latency, 1)
    if seed % 4 == 1:
        assert_no_hang(streams)


@pytest.mark.parametrize("seed", range(100, 112))
def test_a_coarse_schedule_errs_on_the_safe_side(seed, monkeypatch):
    monkeypatch.setattr(network, "MOST_CHUNKS", 8)
    streams = sized(random_program(seed), 50, seed)
    (interval, latency), claimed = measured(streams), timing_of(only_function(streams))
    assert interval <= claimed.interval and latency <= claimed.latency


def skip_around_a_window(rows, reach):
    def body(b, x):
        window = b.view(x, (rows, reach), [[1], [1]], [0], fill=0)
        return [b.add(x, b.reshape(b.reduce("max", window, [1]), (rows,)))]

    return program([(rows,)], body)


def test_a_skip_holds_the_rows_that_the_window_looks_ahead_and_hangs_with_fewer():
    streams = sized(skip_around_a_window(40, 9), 360)
    (fifo,) = ops(streams, flow.FifoOp)
    ahead = 8 // flow.stream_of(fifo.input).lanes
    assert ahead <= fifo.depth.value.data <= 2 * ahead
    fifo.depth = integer(ahead // 2)
    assert finishing_times(streams, 1, 5000) == []


def test_buffers_do_not_grow_with_the_length_of_an_image():
    def words(rows):
        streams = sized(skip_around_a_window(rows, 3), 3 * rows)
        return sum(op.depth.value.data for op in ops(streams, flow.FifoOp | flow.ReorderOp))

    assert words(4000) <= words(40) + 2


def test_a_quick_layer_after_a_slow_one_does_not_save_up_its_work():
    def body(b, x):
        slow = b.clamp(b.dot(b.reshape(x, (200, 1, 6)), np.arange(36).reshape(1, 6, 6) % 7 - 3), -8, 7)
        window = b.view(slow, (199, 2, 6), [[1, 0, 0], [1, 0, 0], [0, 0, 1]], [0, 0, 0])
        return [b.reduce("sum", b.reduce("max", window, [1]), [0])]

    streams = sized(program([(200, 6)], body), 7200)
    assert max(op.depth.value.data * flow.stream_of(op.input).lanes for op in ops(streams, flow.ReorderOp)) <= 24


def test_a_repeated_value_waits_before_it_is_repeated():
    def body(b, x, gain):
        return [b.mul(b.sub(x, b.reduce("max", x, [0, 1])), gain)]

    streams = sized(program([(30, 4), (1, 1)], body), 120)
    assert len([fifo for fifo in ops(streams, flow.FifoOp) if fifo.depth.value.data > 8]) == 1
