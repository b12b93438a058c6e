"""What --cycles and --latency make of a model."""

import re

import numpy as np
import pytest
from flow.programs import apply, assert_same_values, ops, program, random_program, sized
from graphs import Graph, dense_network, random_inputs, residual_cnn
from lowered import lower

import siloom
from siloom.dialects import flow, qint
from siloom.dialects.interpreter import only_function, run
from siloom.dialects.options import NOTICES, set_options
from siloom.dialects.plain import plain_attribute
from siloom.pipeline import advance
from siloom.support.device_files import device_from, load_device
from siloom.transforms.flow.layers import Outline
from siloom.transforms.flow.schedule.record import timing_of
from siloom.transforms.qint.unroll import UnrollScans
from siloom.verify import verify


def advanced(module, stop, **options):
    set_options(module, **options)
    advance(module, stop, apply)
    return module


def outline(model, **options):
    module = advanced(lower(model), "flow", **options)
    return Outline.of(only_function(module)), module


def compiled(model, **options):
    """A design whose RTL has been seen to match its model, and to keep the manifest's figures."""
    design = siloom.compile(model, all_fabric=True, **options)
    verification = verify(design, random_inputs(model, 6), simulator="icarus")
    assert verification, str(verification)
    return design.manifest


@pytest.mark.parametrize("cycles", [40, 100, 300])
def test_prime_sizes_do_not_force_the_extremes(cycles):
    (layer,), _ = outline(dense_network((53, 47)), cycles=cycles)[0]
    assert layer.cycles <= cycles
    assert layer.multiplications / (layer.multipliers * cycles) > 0.7


def test_a_transpose_before_a_dense_layer_costs_no_hardware():
    def network(transposed):
        g = Graph()
        x = g.dequantize(g.input("x", [1, 2, 4, 4]), 0.03)
        x = g.qdq(g.op("Conv", x, g.weights([3, 2, 3, 3]), pads=[1] * 4), 0.05)
        x = g.op("Flatten", g.op("Transpose", x, perm=[0, 3, 1, 2]) if transposed else x)
        return g.model(y=g.quantize(g.op("MatMul", x, g.weights([48, 5])), 0.1))

    buffers = [len(ops(outline(network(each), cycles=300)[1], flow.ReorderOp)) for each in (False, True)]
    assert buffers == [2, 2]


def test_an_unrolled_design_is_one_kernel():
    _, module = outline(residual_cnn(4), cycles=1)
    assert [op.name for op in only_function(module).body.ops] == ["flow.kernel", "func.return"]


def test_the_default_rate_is_slower_on_a_smaller_device():
    def interval(device):
        planned, _ = outline(dense_network((64, 48, 32)), device=load_device(device))
        return max(layer.cycles for layer in planned.layers)

    assert interval("xcvu13p") == 1 < interval("ice40up5k")


def test_an_impossible_rate_names_the_layer_and_a_rate_that_works():
    model = residual_cnn(64, 8)
    with pytest.raises(siloom.CompileError, match="node 'branch'") as refusal:
        outline(model, cycles=1)
    advised = int(re.search(r"--cycles (\d+), which suits xc7z020", str(refusal.value))[1])
    assert max(layer.cycles for layer in outline(model, cycles=advised)[0].layers) <= advised


def test_the_parts_of_a_split_do_not_each_count_as_the_whole():
    g = Graph()
    parts = g.op("Split", g.input("x", [1, 8000], np.int8), axis=1, num_outputs=40, results=40)
    planned, _ = outline(g.model(**{f"y{n}": part for n, part in enumerate(parts)}), cycles=1)
    assert max(layer.cycles for layer in planned.layers) == 1


@pytest.mark.parametrize("options", [{"cycles": 1}, {"cycles": 7}, {"cycles": 24, "clock_mhz": 250, "force": True}])
def test_a_dense_network_in_rtl(options):
    assert compiled(dense_network((7, 5, 3)), **options)["cycles_per_inference"] <= options["cycles"]


@pytest.mark.parametrize("cycles", [50, 700])
def test_a_residual_network_in_rtl(cycles):
    assert compiled(residual_cnn(4), cycles=cycles)["cycles_per_inference"] <= cycles


def test_latency_is_bought_with_area():
    model = dense_network((12, 10, 8, 4))
    relaxed = compiled(model, cycles=120)
    hurried = compiled(model, cycles=120, latency=relaxed["latency_cycles"] // 3)
    assert hurried["latency_cycles"] <= relaxed["latency_cycles"] // 3
    multipliers = [sum(layer["multipliers"] for layer in each["layers"]) for each in (relaxed, hurried)]
    assert multipliers[0] < multipliers[1] < 12 * 10 + 10 * 8 + 8 * 4


def test_stages_are_given_up_before_the_device_is_outgrown():
    def luts(device):
        program = lower(dense_network((12, 10, 8, 4), bits=4))
        function = only_function(advanced(program, "dp", cycles=120, latency=50, clock_mhz=400, device=device))
        assert timing_of(function).latency <= 50
        return sum(layer.estimate.lut for layer in Outline.of(function).layers)

    fewer = int(luts(load_device())) - 1
    assert luts(device_from({"base": "xc7z020", "resources": {"lut": fewer}})) <= fewer


def running_sum():
    def step(b, arguments):
        state, x = arguments
        mixed = b.dot(b.reshape(state, (1, 3)), np.array([[[3, -2, 1], [1, 2, -3], [-1, 1, 2]]]))
        state = b.clamp(b.shift(b.add(b.reshape(mixed, (3,)), x), 2), -8, 7)
        return [state, state]

    return program([(6, 3)], lambda b, x: b.scan([np.zeros(3, int)], [(-8, 7)], [x], step))


def test_a_loop_stays_a_loop_until_the_rate_demands_otherwise():
    looped, unrolled = (advanced(running_sum(), "dp", cycles=cycles) for cycles in (60, 8))
    assert ops(looped, flow.ScanOp) and NOTICES not in looped.attributes
    assert not ops(unrolled, flow.ScanOp) and timing_of(only_function(unrolled)).interval <= 8
    assert timing_of(only_function(looped)).interval <= 60
    (notice,) = plain_attribute(unrolled, NOTICES, [])
    assert re.search(r"loop bounds the interval at \d+ cycles, so its 6 steps are unrolled", notice)
    for found in (looped, unrolled):
        assert_same_values(running_sum(), found)


@pytest.mark.parametrize("seed", range(6))
def test_unrolling_keeps_a_scan_s_values(seed):
    source = random_program(seed, ("recur", "recur", "dense"))
    unrolled = source.clone()
    apply(UnrollScans(), unrolled)
    assert not ops(unrolled, qint.ScanOp)
    inputs = [np.random.default_rng(0).integers(-8, 8, (4, *qint.shape_of(x))) for x in only_function(source).args]
    for got, want in zip(run(unrolled, inputs), run(source, inputs), strict=True):
        np.testing.assert_array_equal(got, want)
    assert_same_values(source, sized(unrolled, 4))
