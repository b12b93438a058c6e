"""--fixed-latency: every result on time, whatever the gaps between samples."""

import subprocess

import pytest
from flow.programs import FORWARD, assert_same_values, ops, random_program
from graphs import dense_network
from streams import Hardware

import siloom
from siloom.artifacts.pins import pins
from siloom.dialects import flow, qint
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import PRICES, set_options
from siloom.dialects.plain import as_attribute
from siloom.pipeline import advance
from siloom.transforms.flow.schedule.record import timing_of


@pytest.mark.parametrize("seed", range(9))
def test_random_programs_keep_their_time(seed, tmp_path):
    source = random_program(seed, (*FORWARD, *["recur"] * 3 * (seed % 3 == 0)))
    module, options = source.clone(), {"fixed_latency": True, "top": "dut"}
    set_options(module, cycles=[6, 20, 300][seed % 3 - 1], **options)
    if not ops(module, qint.ScanOp):
        module.attributes[PRICES] = as_attribute({})  # Or the search would unroll most of them.
    advance(module, "dp")
    assert_same_values(source, module)
    assert all(op.parent_op().name == "flow.scan" for op in ops(module, flow.FifoOp))
    hardware, timing = Hardware(module, tmp_path), timing_of(only_function(module))
    hardware.manifest |= {"interface": "fixed", "status": []}
    hardware.manifest |= {"cycles_per_inference": timing.interval, "latency_cycles": timing.latency}
    result = hardware.check()  # The bench holds each result to the latency.
    assert (result.interval, result.latency) == timing


@pytest.mark.parametrize("options", [{"cycles": 1}, {"cycles": 200}, {"cycles": 40, "reloadable": True}])
def test_a_build_has_no_handshake(options, tmp_path):
    design = siloom.compile(dense_network((16, 12, 3)), fixed_latency=True, top="net", **options)
    assert design.manifest["interface"] == "fixed" and not design.manifest["fifos"]
    assert [pin.name for pin in pins(design.manifest)][:6] == [
        *("aclk", "aresetn", "s_axis_0_tdata", "s_axis_0_tvalid", "m_axis_0_tdata", "m_axis_0_tvalid")
    ]
    assert "reloadable" in options or b"tready" not in design.files["rtl/net.sv"]
    verification = design.verify(samples=5, simulator="icarus", only="rtl")
    assert verification, str(verification)
    design.save(tmp_path, report=False, integration=True)
    command = "iverilog -g2012 -o ../bench ../integration/net_tb.sv net.sv && vvp ../bench"
    assert "PASS" in subprocess.check_output(command, shell=True, cwd=tmp_path / "rtl", text=True)


def test_a_wrong_latency_is_caught():
    design = siloom.compile(dense_network((4, 3)), fixed_latency=True, cycles=1)
    design.manifest["segments"][0]["latency_cycles"] += 1
    assert "cycles, and not" in str(verification := design.verify(samples=4, simulator="icarus")) and not verification


def test_more_cycles_never_cost_more():
    luts = [
        siloom.compile(dense_network((6, 5, 3), bits=4), fixed_latency=True, cycles=cycles).manifest["estimate"]["lut"]
        for cycles in (1, 2, 5, 16)
    ]
    assert luts == sorted(luts, reverse=True)
