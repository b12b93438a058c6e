"""The proof of a design's Verilog: it holds for right designs, and for no design that was changed."""

import re
from functools import cache

import numpy as np
import pytest
from graphs import Graph, dense_network, residual_cnn

import siloom
from siloom.targets import Engine
from siloom.targets.fabric.engines import FabricSegment
from siloom.tools.prove import circuit
from siloom.tools.prove.circuit.comparison import Comparison
from siloom.tools.prove.circuit.errors import Declined
from siloom.tools.prove.circuit.witness import random_codes
from siloom.tools.prove.obligation import Status


def matrix():
    g = Graph(1)
    weights = g.constant(np.random.default_rng(1).integers(-128, 128, (6, 3), np.int8))
    return g.model(y=g.op("MatMulInteger", g.input("x", [1, 6]), weights))


def thresholds():
    """One comparison in each of four channels, of a sum that takes tens of thousands of values."""
    g = Graph(2)
    x = g.dequantize(g.input("x", [1, 5]), 0.03)
    return g.model(y=g.bipolar(g.op("Add", g.op("MatMul", x, g.weights([5, 4])), g.floats(4))))


def few_bits():
    g = Graph(3)
    x = g.quant(g.input("x", [1, 12], np.float32), 1.0, 2, narrow=True)
    for shape in ((12, 8), (8, 4)):
        x = g.quant(g.op("MatMul", x, g.quant(g.floats(shape), 0.6, 2, narrow=True)), 1.3, 2, narrow=True)
    return g.model(y=x)


def unsaturated():
    """The first layer's results cannot reach their limits, so they are just the upper bits of its sums."""
    g = Graph(4)
    x = g.qdq(g.op("MatMul", g.dequantize(g.input("x", [1, 3]), 0.01), g.weights([3, 3])), 0.11)
    return g.model(y=g.quantize(g.op("MatMul", x, g.weights([3, 2])), 0.03))


def ties():
    """Powers of two for scales, and a zero point that is added after the rounding."""
    g = Graph(5)
    x = g.op("MatMul", g.dequantize(g.input("x", [1, 3]), 0.25), g.constant(np.float32([[1], [-1], [1]])))
    return g.model(y=g.quantize(x, 1.0, 1))


DESIGNS = {
    "ties": (ties, {"combinational": True}),
    "matrix": (matrix, {"combinational": True, "use_dsp": False}),
    "thresholds": (thresholds, {"cycles": 20}),
    "few bits": (few_bits, {"cycles": 16}),
    "unsaturated": (unsaturated, {"combinational": True}),
    "folded": (lambda: dense_network((8, 12)), {"cycles": 96}),
    "unrolled": (lambda: dense_network((3, 2, 2)), {"cycles": 1, "use_dsp": False}),
    "fixed latency": (lambda: dense_network((4, 3)), {"cycles": 4, "fixed_latency": True, "use_dsp": False}),
    "bus": (lambda: dense_network((5, 3)), {"cycles": 8, "bus_width": 32, "clock_mhz": 300}),
    "images": (lambda: residual_cnn(2, 2, 2), {"cycles": 60}),
}


@cache
def built(name):
    model, options = DESIGNS[name]
    return siloom.compile(model(), **options)


def edited(name, pattern=None, replacement="", which=0, suffix=".sv"):
    """A segment and its files, with one match of the pattern replaced."""
    design = built(name)
    files = dict(design.files)
    if pattern:
        path = next(path for path in files if path.endswith(suffix))
        text = files[path].decode()
        found = list(re.finditer(pattern, text))[which]
        new = replacement(found) if callable(replacement) else found.expand(replacement)
        files[path] = (text[: found.start()] + new + text[found.end() :]).encode()
    return FabricSegment(design.manifest["segments"][0], files), files


def flipped(found):
    return f"{int(found[0], 16) ^ 1:x}"


def is_proved(segment, files):
    try:
        return Comparison(segment, files).mismatch() is None
    except Declined:
        return False


def assert_refuted(segment, files):
    (obligation,) = circuit.obligations(segment, files)
    assert obligation.status is Status.REFUTED, obligation.reason
    (codes,) = obligation.witness.values()
    assert len(codes) == 1
    assert not np.array_equal(segment.run([codes], 1, Engine("rtl"))[0], segment.interpret([codes])[0])
    return obligation.reason


@pytest.mark.parametrize("name", DESIGNS)
def test_a_right_design_is_proved(name):
    (obligation,) = circuit.obligations(*edited(name))
    assert obligation.status is Status.PROVED, obligation.reason


def test_comments_do_not_matter():
    segment, files = edited("bus")
    (source,) = segment.entry["sources"]
    assert is_proved(segment, files | {source: re.sub(rb"//.*", b"// `reviewed`", files[source])})


def test_wrong_comments_prove_nothing_false():
    segment, files = edited("folded", r"(?m)[0-9a-fA-F]$", flipped, 5, ".mem")
    (source,) = segment.entry["sources"]
    assert not is_proved(segment, files | {source: re.sub(rb"from -\d+ to \d+, 1", b"from 0 to 1, 2", files[source])})


def test_a_changed_weight_is_refuted_in_its_kernel():
    assert "kernel1_dense0" in assert_refuted(*edited("folded", r"(?m)[0-9a-fA-F]$", flipped, 5, ".mem"))


def test_a_changed_adder_is_refuted():
    assert_refuted(*edited("matrix", r"(?<=\s)- ", "+ ", 2))


def test_a_threshold_that_is_off_by_one_is_refuted():
    assert_refuted(*edited("thresholds", r"(?<=_rom = \d'h)[0-9A-F]+", flipped, 1))


@pytest.mark.parametrize("name", ["matrix", "folded", "few bits"])
def test_no_change_that_simulation_shows_is_proved(name):
    """Tables, constants, slices and control alike. A change may also be harmless, and then its proof must be right."""
    text = next(data for path, data in built(name).files.items() if path.endswith(".sv")).decode()
    pattern = r"(?<='h)[0-9A-F]+|(?<=\w\[)\d(?=\])"
    places, proved = np.random.default_rng(0).permutation(len(re.findall(pattern, text)))[:8], 0
    for place in places:
        segment, files = edited(name, pattern, flipped, place)
        if is_proved(segment, files):
            proved += 1
            codes = random_codes(segment.inputs, 12, 0)
            assert np.array_equal(segment.run(codes, 12, Engine("rtl")), segment.interpret(codes))
    assert proved < len(places) / 2


def test_a_design_that_is_wrong_for_one_input_is_not_proved():
    needle = r".in0_tdata (s_axis_0_tdata ^ 48'(s_axis_0_tdata == 48'h5EED0FACADE5))"
    (obligation,) = circuit.obligations(*edited("matrix", r"\.in0_tdata\s*\(s_axis_0_tdata\)", needle))
    assert obligation.status is Status.NOT_ATTEMPTED
    assert "no simulated input shows it wrong" in obligation.reason


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"term_first <= 1'h1;", ""),  # An accumulator starts from whatever it held at power-on.
        (r"valid1 <= 1'h0;", ""),
        (r"wire +enable0 = .*;", "wire enable0 = 1'h1;"),  # Right until a stall.
        (r"(?<=_tready )&(?= .*running;)", "|"),  # Right until the design is full.
        (r"frame_error_seen <= 1'h0;", "frame_error_seen <= 1'h1;"),
        (r"(?<=assign m_axis_0_tlast = )", "~"),
    ],
)
def test_faults_of_reset_and_of_stalls_are_not_proved(pattern, replacement):
    assert not is_proved(*edited("images", pattern, replacement, -1))


@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [
        ("endmodule", "`ifdef SYNTHESIS\n`endif\nendmodule", "directive `ifdef"),
        ("endmodule", "// synthesis translate_off\nendmodule", "directive translate_off"),
        ("endmodule", "assign out0_tvalid = 1'h1;\nendmodule", "two drivers"),
        ("endmodule", "initial $finish;\nendmodule", r"does not read Verilog such as `\$finish"),
        ("endmodule", "endmodul", "does not compile"),
        ("posedge aclk", "negedge aclk", "does not read Verilog such as"),
        ("posedge aclk", "posedge reset", "a clock other than aclk"),
        (r"(assign out0_tdata =)([^;]*);", r"\1 (\2) / 1;", "does not read Verilog such as"),
        (r"(assign out0_tdata =)([^;]*);", r"\1 'x;", "does not read Verilog such as"),
        (r"(assign out0_tdata =)([^;]*);", r"\1 ~out0_tdata;", "combinational loop"),
        (r"assign (out0_tdata =)", r"assign #1 \1", "does not read Verilog such as"),
    ],
)
def test_verilog_that_is_not_understood_is_declined(pattern, replacement, reason):
    with pytest.raises(Declined, match=reason):
        Comparison(*edited("folded", pattern, replacement))


def test_a_short_image_is_declined():
    with pytest.raises(Declined, match="not exactly the contents"):
        Comparison(*edited("folded", r"\w+\n", "", -1, ".mem"))


@pytest.mark.parametrize("entry", [{}, {"memory": {"image": "weights.bin"}}], ids=["covered", "not covered"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_verilog_that_is_cut_short_is_refuted(entry, kept):
    segment, files = edited("folded")
    (source,) = segment.entry["sources"]
    files[source] = files[source][: int(kept * len(files[source]))]
    (obligation,) = circuit.obligations(FabricSegment(segment.entry | entry, files), files)
    assert obligation.status is Status.REFUTED
    assert re.search("does not compile|one top module", obligation.reason)


def test_a_fixed_latency_other_than_the_manifest_s_is_refuted():
    segment, files = edited("fixed latency")
    early = segment.entry | {"latency_cycles": segment.entry["latency_cycles"] - 1}
    (obligation,) = circuit.obligations(FabricSegment(early, files), files)
    assert obligation.status is Status.REFUTED
    assert "the manifest's latency" in obligation.reason
