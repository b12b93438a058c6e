"""The PYNQ driver against simulated RTL, and the overlay's script against a model of Vivado's block designs."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import reference
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from graphs import Graph, dense_network, random_inputs
from xdsl.dialects.builtin import StringAttr
from xdsl.passes import ModulePass

import siloom
from siloom.dialects import flow
from siloom.support.rounding import ROUNDINGS
from siloom.tools.integration.systems import pynq_driver

HERE = Path(__file__).parent
NORMAL = np.random.default_rng(0).normal(size=(50, 2))


def two_by_two():
    """Float ports, one of which travels with its channels last."""
    g = Graph()
    image = g.op("Conv", g.qdq(g.input("image", [1, 2, 3, 3], np.float32), 0.02, -7), g.weights([3, 2, 2, 2]))
    scores = g.op("MatMul", g.dequantize(g.input("codes", [1, 5]), 0.03), g.weights([5, 3]))
    return g.model(y=g.qdq(image, 0.04, 3), z=g.quantize(scores, 0.05))


def plain():
    return two_by_two(), siloom.compile(two_by_two(), top="net", bus_width=32, cycles=48)


def reloaded():
    first = siloom.compile(dense_network((6, 3), 1), top="net", bus_width=64, cycles=18, reloadable=True)
    return dense_network((6, 3), 2), first.updated(dense_network((6, 3), 2))


class ReadWeights(ModulePass):
    """A model that is quick to simulate would otherwise keep its weights on the chip."""

    name = "read-weights"

    def apply(self, ctx, module):
        for dot in (op for op in module.walk() if isinstance(op, flow.DotOp)):
            dot.weights_in = StringAttr("external")


def external():
    model, options = dense_network((12, 5)), {"external_memory": True, "passes": {"streams": [ReadWeights()]}}
    design = siloom.compile(model, top="net", bus_width=32, cycles=120, **options)
    assert design.manifest["memory"]
    return model, design


@pytest.fixture(scope="module", params=[plain, reloaded, external])
def build(request, tmp_path_factory):
    model, design = request.param()
    design.save(folder := tmp_path_factory.mktemp("pynq") / "a [b] $c", report=False, integration=True)
    return model, design, folder


def test_the_driver_gives_the_models_answers(build, monkeypatch):
    model, _, folder = build
    np.savez(folder / "x.npz", **(inputs := random_inputs(model, 3)))
    monkeypatch.syspath_prepend(HERE)
    runner = get_runner("icarus")
    runner.build(
        sources=[folder / "rtl/net.sv"], hdl_toplevel="net", build_dir=folder / "rtl", timescale=("1ns", "1ps")
    )
    assert get_results(runner.test("pynq_scenario", "net", seed=1)) == (1, 0)
    got = np.load(folder / "y.npz")
    for name, expected in reference.evaluate(model, inputs).items():
        np.testing.assert_allclose(got[name], expected, rtol=1e-6, strict=False)
        assert got[name].shape == expected.shape


def test_the_driver_rounds_as_the_ports_do():
    values = np.arange(-12, 13) / 4
    for name, rounding in ROUNDINGS.items():
        assert np.array_equal(pynq_driver._ROUNDINGS[name](values), rounding(values)), name


@pytest.mark.parametrize(
    ("options", "fine", "far"),
    [
        ({"input_types": "ufixed<8,0>"}, [0, 0.999], [0, 1]),
        ({"input_types": "bipolar"}, [-1, 1], [0, 1]),
        ({"calibration": NORMAL}, [0.5, -2], [0.5, -20]),
    ],
)
def test_the_driver_knows_the_data_that_run_refuses(options, fine, far):
    g = Graph()
    model = g.model(y=g.op("MatMul", g.input("x", [1, 2], np.float32), np.float32([[1], [2]])))
    design = siloom.compile(model, bus_width=32, cycles=2, **options)
    port = pynq_driver.Port(design.manifest["inputs"][0])
    assert [port.is_outside(sample, design.manifest["model"]) for sample in (fine, far)] == [False, True]
    with pytest.raises(siloom.CompileError, match="sample 1"):
        design.run([fine, far])


def test_the_driver_refuses_a_flag_that_is_neither_0_nor_1():
    g = Graph()
    model = g.model(y=g.op("ReduceSum", g.input("x", [1, 2], np.float32), [1]))
    manifest = siloom.compile(model, calibration=NORMAL > 0, force=True, bus_width=32).manifest
    port = pynq_driver.Port(manifest["inputs"][0])
    assert [port.is_outside(sample, manifest["model"]) for sample in ([0, 1], [0.4, 1])] == [False, True]


def standardising():
    g = Graph()
    x = g.op("Div", g.input("x", [1, 2], np.float32), np.float32([1, 900]))
    model = g.model(y=g.op("MatMul", x, np.float32([[1], [2]])))
    design = siloom.compile(model, calibration=NORMAL * [1, 900], bus_width=32, cycles=2)
    return design, pynq_driver.Port(design.manifest["inputs"][0])


def test_the_driver_refuses_a_small_feature_that_is_far_out_and_data_that_is_faint():
    design, port = standardising()
    model, usual = design.manifest["model"], NORMAL * [1, 900]
    assert [port.is_outside(sample, model) for sample in ([1, 1500], [100, 1500])] == [False, True]
    assert [port.is_faint(samples, model) for samples in (usual, usual / 255)] == [False, True]
    for refused, words in (([[100, 1500]], "lies outside"), (usual / 255, "times the RMS")):
        with pytest.raises(siloom.CompileError, match=words):
            design.run(refused)
    with pytest.warns(UserWarning, match="clips 1 value"):
        design.run([[7, 1500]])


def test_the_driver_refuses_a_sample_with_its_axes_in_another_order():
    g = Graph()
    design = siloom.compile(g.model(y=g.op("Relu", g.input("x", [1, 3, 2, 2]))), bus_width=32)
    port, sample = pynq_driver.Port(design.manifest["inputs"][0]), np.arange(12).reshape(3, 2, 2)
    assert np.array_equal(port.encode(sample), port.encode(sample.ravel()))
    with pytest.raises(ValueError, match=r"has the shape \(2, 2, 3\)"):
        port.encode(sample.T)


@pytest.mark.parametrize("board", ["pynq-z2", "kv260"])
def test_the_overlay_connects_every_pin_of_the_design_once(build, board, tmp_path):
    _, design, folder = build
    command = ["tclsh", HERE / "block_design_mocks.tcl", folder / "integration/net_pynq.tcl", board]
    calls = [line.split("\t") for line in subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()]
    cells = {words[-1] for words in calls if words[0] == "create_bd_cell"}
    buses = [end for words in calls if words[0] == "connect_bd_intf_net" for end in words[1:]]
    wires = [words[1:] for words in calls if words[0] == "connect_bd_net"]
    driven = [to for _, to in wires]
    assert len({*buses, *driven}) == len(buses) + len(driven)
    ends = {*buses, *driven, *(source for source, _ in wires)}
    assert {end.split("/")[0] for end in ends} == cells
    ports = [port["port"] for port in design.manifest["inputs"] + design.manifest["outputs"]]
    expected = {"aclk", "aresetn", *ports, *["s_axi"] * bool(design.manifest["registers"])}
    expected |= {"m_axi", "m_axi_base", "memory_error"} if design.manifest.get("memory") else set()
    assert {end.removeprefix("core/") for end in ends if end.startswith("core/")} == expected
    assert {f"dma_{port}" for port in ports} <= cells
    assert {path.name for path in tmp_path.glob("net.*")} == {"net.bit", "net.hwh"}
