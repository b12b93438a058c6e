"""Whole designs: every tool takes them, they never vary, and no name can harm them."""

import os
import subprocess
import sys

import onnx
import pytest
from graphs import random_inputs, residual_cnn

import siloom

NAMES = ["module", "a/b", "a.b", "A_B", '*/ `define "\\\n$finish;', "verilator lint_on", "模型", "reset", "x" * 300]


@pytest.fixture(scope="module")
def model():
    model = residual_cnn(size=4)
    for index, node in enumerate(model.graph.node):
        node.name = NAMES[index % len(NAMES)] + " " * (index // len(NAMES))
    return model


@pytest.mark.parametrize(("top", "device"), [("always", "xc7z020"), ("3 */ réseaux", "ice40up5k")])
def test_every_tool_takes_a_design_with_hostile_names(top, device, model, tmp_path):
    design = siloom.compile(model, top=top, cycles=200, device=device)
    design.save(tmp_path, report=False)
    top, rtl = design.manifest["top"], tmp_path / "rtl"
    assert (rtl / f"{top}.sv").read_bytes().isascii()
    for command in (
        ["verilator", "--lint-only", "--quiet", f"{top}.sv"],
        ["iverilog", "-g2012", "-Wall", "-o", os.devnull, f"{top}.sv"],
        ["yosys", "-q", "-p", f"read_verilog -sv {top}.sv; prep -flatten -top {top}; check -assert"],
    ):
        assert subprocess.check_output(command, cwd=rtl, stderr=subprocess.STDOUT, text=True) == ""
    inputs = random_inputs(model, 2)
    assert (design.run(inputs, "rtl", simulator="icarus")["y"] == design.run(inputs)["y"]).all()


def test_two_processes_write_the_same_bytes(model, tmp_path):
    onnx.save(model, tmp_path / "net.onnx")
    builds = []
    for seed in "12":
        command = [sys.executable, "-m", "siloom", "compile", "net.onnx", "-o", seed, "--cycles", "200"]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([*command, "--no-report", "--integration"], cwd=tmp_path, env=environment, check=True)
        builds.append(
            {p.relative_to(tmp_path / seed): p.read_bytes() for p in (tmp_path / seed).rglob("*") if p.is_file()}
        )
    assert builds[0] == builds[1]
