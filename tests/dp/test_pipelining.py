"""Stages meet the period that was asked, in the least latency, with few registers."""

import itertools
import random

import numpy as np
import pytest
from dp.kernels import Kernel
from dp.netlists import Cells
from hypothesis import given, settings
from hypothesis import strategies as st

from siloom.dialects.dp.circuit import Circuit
from siloom.support.device_files import load_device
from siloom.transforms.dp.check import broken_rule
from siloom.transforms.dp.pipeline import for_period
from siloom.transforms.dp.timing import Graph

DEVICE = load_device("xc7z020")


def kernel_period(kernel, device):
    return Graph(Circuit(kernel), device).slowest_path()[1] + device.delays.register


def random_circuit(seed, cells):
    """Adders, multipliers and comparators, whose words widen and narrow."""
    rng, net = random.Random(seed), Cells()
    words = [net.lane(lane, 0, (1 << rng.randint(4, 14)) - 1) for lane in range(3)]
    for _ in range(cells):
        a, b = rng.choice(words[-2:]), rng.choice(words)
        word = rng.choice([net.add, net.add, net.sub, net.multiply])(a, b)
        words.append(word.shifted(-max(word.width - rng.randint(2, 16), 0)))
    return Circuit(net.kernel([words[-1], rng.choice(words)]))


def schedules(graph, latency, period):
    """Every legal way to give the cells their stages, with the results in registers."""
    choices = [[0] if is_input else range(latency) for is_input in graph.is_input]
    for stages in itertools.product(*choices):
        circuit = graph.circuit.staged(stages, latency)
        if not broken_rule(circuit) and graph.period(list(stages), latency) <= period + 1e-6:
            yield circuit


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(3, 8), st.floats(0.55, 0.95))
def test_one_cut_is_the_best_of_all(seed, cells, share):
    graph = Graph(random_circuit(seed, cells), DEVICE)
    period = max(share * graph.depth, graph.slowest)
    circuit = for_period(graph, period)
    if circuit.latency == 2:
        assert not list(schedules(graph, 1, period))
        assert circuit.registers() == min(each.registers() for each in schedules(graph, 2, period))


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(5, 40), st.floats(4.7, 15))
def test_many_cuts_meet_the_period_and_beat_both_greedy_schedules(seed, cells, period):
    graph = Graph(random_circuit(seed, cells), DEVICE)
    circuit = for_period(graph, period)
    assert not broken_rule(circuit)
    assert graph.period(list(circuit.stages), circuit.latency) <= period + 1e-6
    earliest, latency = graph.earliest(period)
    assert circuit.latency == latency
    for stages in (earliest, graph.latest(period, latency)):
        assert circuit.registers() <= circuit.staged(stages, latency).registers()


def two_layers():
    rng, k = np.random.default_rng(0), Kernel((6, -128, 127))
    x = k.reshape(k.args[0], [1, 6])
    for _ in range(2):
        x = k.clamp(k.shift(k.dot(x, rng.integers(-30, 30, (1, 6, 6))), 6, "half_even"), 0, 63)
    return k.finish(x)


def test_a_faster_clock_takes_more_stages_and_is_met():
    latencies = []
    for clock in (20, 100, 200):
        k = two_layers().lower(clock_mhz=clock)
        assert kernel_period(k.op, DEVICE) <= 1000 / clock + 1e-6
        latencies.append(k.op.stages)
    assert latencies[0] == 1 < latencies[1] < latencies[2]


def test_more_stages_give_a_faster_clock():
    kernels = [two_layers().check(stages=stages, simulated_steps=8) for stages in (0, 2, 4)]
    assert [k.op.stages for k in kernels] == [0, 2, 4]
    whole, halves, quarters = (kernel_period(k.op, DEVICE) - DEVICE.delays.register for k in kernels)
    assert halves == pytest.approx(whole / 2, rel=0.25)
    assert quarters == pytest.approx(whole / 4, rel=0.4)
