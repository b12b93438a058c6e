"""Compiled arithmetic equals its plain definition for every input, by Yosys's SAT solver."""

import subprocess
from fractions import Fraction

import numpy as np
import pytest
from graphs import Graph

import siloom


def equals(design, definition, folder):
    """`definition` is Verilog for each output code, from the signed 64-bit input codes x0, x1, ..."""
    (source,), (sink,) = design.manifest["inputs"], design.manifest["outputs"]

    def code(word, port, lane):
        field = f"{word}[{lane * port['bits']} +: {port['bits']}]"
        return f"$signed({field})" if port["min"] < 0 else f"$signed({{1'b0, {field}}})"

    def width(port):
        return -(-port["bits"] * port["lanes"] // 8) * 8

    lanes = range(source["lanes"])
    legal = " && ".join(f"x{i} >= {source['min']} && x{i} <= {source['max']}" for i in lanes)
    same = " && ".join(f"{code('y', sink, i)} == ({expression})" for i, expression in enumerate(definition))
    assert len(definition) == sink["lanes"]
    design.save(folder, report=False)
    (folder / "rtl/claim.sv").write_text(
        f"module claim(input [{width(source) - 1}:0] x, output holds);\n"
        f"  wire [{width(sink) - 1}:0] y;\n"
        "  dut dut(.s_axis_0_tdata(x), .m_axis_0_tdata(y));\n"
        + "".join(f"  wire signed [63:0] x{i} = {code('x', source, i)};\n" for i in lanes)
        + f"  assign holds = !({legal}) || {same};\nendmodule\n"
    )
    script = "read_verilog -sv dut.sv claim.sv; synth -flatten -top claim -noabc -nofsm; sat -prove holds 1"
    log = subprocess.check_output(["yosys", "-p", script], cwd=folder / "rtl", text=True)
    assert ("SUCCESS!" in log) != ("FAIL!" in log)
    return "SUCCESS!" in log


def matrix(weights, kind, device="xc7z020"):
    g = Graph()
    y = g.op("MatMul", g.input("x", [1, len(weights)], np.float32), weights.astype(np.float32))
    design = siloom.compile(g.model(y=y), top="dut", combinational=True, use_dsp=False, input_types=kind, device=device)
    assert (design.manifest["outputs"][0]["scale"], design.manifest["outputs"][0]["zero_point"]) == (1, 0)
    return design


def sums(weights):
    return [" + ".join(f"x{i} * {weight}" for i, weight in enumerate(column)) for column in weights.T]


@pytest.mark.parametrize(
    ("inputs", "kind", "bits", "device"),
    [(3, "int3", 8, "xc7z020"), (3, "uint3", 5, "lfe5u-85f"), (5, "int2", 4, "xcvu13p")],
)
def test_adder_graphs(inputs, kind, bits, device, tmp_path):
    weights = np.random.default_rng(inputs).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (inputs, 3))
    weights[0] |= 1  # so that no column has a power of two to hand to the port's scale
    assert equals(matrix(weights, kind, device), sums(weights), tmp_path)


def requantiser(scale, zero_point, dtype):
    """int16 codes, each worth `scale` output steps."""
    g = Graph(opset=21)
    x = g.dequantize(g.input("x", [1, 1], np.int16), scale, dtype=np.int16)
    return siloom.compile(g.model(y=g.quantize(x, 1, zero_point, dtype)), top="dut", combinational=True)


def rounded(scale, zero_point, dtype, to_even=True):
    """The stored scale is a fraction n / 2^k."""
    ratio, limits = Fraction(float(np.float32(scale))), np.iinfo(dtype)
    places = ratio.denominator.bit_length() - 1
    product = f"(x0 * {'-' * (ratio < 0)}64'sd{abs(ratio.numerator)})"
    tie_break = f"({product} >>> {places} & 1)" if to_even else "1"
    code = f"(({product} + 64'sd{2 ** (places - 1) - 1} + {tie_break} >>> {places}) + {zero_point})"
    return [f"{code} < {limits.min} ? {limits.min} : {code} > {limits.max} ? {limits.max} : {code}"]


@pytest.mark.parametrize(
    "quantiser", [(0.0371, 3, np.int8), (3 / 32, 100, np.uint8), (-0.3, -7, np.int8), (1e-4, 2, np.uint8)]
)
def test_requantisers(quantiser, tmp_path):
    assert equals(requantiser(*quantiser), rounded(*quantiser), tmp_path)


def test_a_different_definition_is_not_proved(tmp_path):
    weights = np.array([[3, -7], [5, 9]])
    assert not equals(matrix(weights, "int4"), sums(weights + np.eye(2, dtype=int)), tmp_path / "weight")
    quantiser = (3 / 32, 100, np.uint8)
    assert not equals(requantiser(*quantiser), rounded(*quantiser, to_even=False), tmp_path / "ties")
