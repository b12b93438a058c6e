"""A quick slice of `make fuzz`, and the kinds of text on which it has found faults."""

import re
from functools import cache

import pytest
from graphs import dense_network

import siloom
from campaign import fuzz, runs
from siloom.dialects.options import set_options
from siloom.pipeline import advance


@pytest.mark.parametrize("target", dict.fromkeys(fuzz.TARGETS), ids=lambda target: target.__name__)
def test_mutants_get_a_result_or_a_diagnostic(target, tmp_path):
    entries = [fuzz.trial(tmp_path, number, [target]) for number in range(6)]
    assert not [entry for entry in entries if entry["verdict"] == runs.FAILED]


def test_a_crash_is_kept_with_its_input(tmp_path, monkeypatch):
    monkeypatch.setattr(siloom, "compile", lambda *_, **__: [][0])
    assert fuzz.trial(tmp_path, 0, [fuzz.device_file])["kind"].startswith("IndexError in test_fuzzer.py")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.log", "0.toml"]


@cache
def folded_text():
    siloom.optimize(module := siloom.import_model(dense_network((3, 2))))
    set_options(module, cycles=6)
    advance(module, "flow")
    return str(module)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("flow.axes = array<i64: 0, 1>", "flow.axes = array<i64: 0, 0>", "each of its 2 axes once"),
        ("flow.axes = array<i64: 0, 1>", "flow.axes = array<i64: 0>", "each of its 2 axes once"),
        ("flow.axes = array<i64: 0, 1>", "flow.axes = [0, 1]", "each of its 2 axes once"),
        ("target = 0 : i64", "target = 4 : i64", "flow.outline is damaged"),
        ('source = "s_axis_0"', 'source = "s_axis_1"', "flow.outline is damaged"),
        (r"bits = \d+ : i64", 'bits = "x"', "flow.outline is damaged"),
        (r'(codes<"x", )\w+', r"\1float7", "none of ONNX's types"),
        (r'(codes<"x", \w+ \[[^]]*\])[^>]*', r"\1, scale = 0.0", "scale that is not zero"),
        ("!flow.stream<", f"!flow.stream<{2**63 - 1}x", r"at most 2\^48 elements"),
        (": i64", f": i{2**63 - 1}", "bits, and the limit is"),
        (r"lut = \S+ : f64", "lut = []", "flow.outline is damaged"),
    ],
)
def test_notes_on_a_function_of_streams_are_checked(old, new, message):
    with pytest.raises(siloom.CompileError, match=message):
        siloom.compile(re.sub(old, new, folded_text(), count=1))


def test_a_bus_in_text_has_a_width_that_the_option_takes():
    siloom.optimize(module := siloom.import_model(dense_network((3, 2))))
    set_options(module, cycles=6, bus_width=32)
    advance(module, "dp")
    with pytest.raises(siloom.CompileError, match="power of two from 8 to 1024"):
        siloom.compile(str(module).replace("flow.bus_width = 32", f"flow.bus_width = {2**63 - 1}"))
