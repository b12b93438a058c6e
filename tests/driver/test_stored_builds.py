"""Builds that earlier releases wrote. They must go on working, so add one for a new format and never remake one."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import reference
from graphs import random_inputs

import siloom

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["format1"])
def test_a_stored_build_runs_verifies_and_reports(name):
    """The model is a Relu layer with a rounding step, and then a running sum on the host."""
    design, x = siloom.load(STORED / name), np.int8([[10, -20], [127, 3], [-128, -128]])
    hidden = np.clip(np.rint(np.maximum(x.astype(int) @ [[3, -5], [7, 2]], 0) / 8), -128, 127)
    for engine in ("model", "rtl"):
        assert np.array_equal(design.run(x, engine)["y"], np.cumsum(2 * hidden, axis=1))
    assert design.verify(samples=4, tolerance=1e-9)
    assert "running" in design.report()


def test_a_build_to_which_git_gave_windows_line_ends(tmp_path):
    build = shutil.copytree(STORED / "format1", tmp_path / "build")
    for path in (path for path in build.rglob("*") if path.suffix in (".json", ".mlir", ".sv")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert siloom.load(build).files == siloom.load(STORED / "format1").files


def test_a_stored_build_with_windows_tables_and_an_approximation():
    """Its qint text has the long form, and ranges that rest on more than intervals with nothing to mark them."""
    design = siloom.load(STORED / "format1_softmax")
    x = np.random.default_rng(0).integers(-128, 128, (6, 1, 6), np.int8)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x[:, 0].astype(int), ((0, 0), (1, 1))), 3, axis=1)
    pooled = np.clip(np.rint(windows @ [1, -2, 3] / 8), -128, 127).reshape(6, 3, 2).max(axis=2) / 32
    wanted = np.exp(pooled) / np.exp(pooled).sum(axis=1, keepdims=True)
    got = design.run(x)["y"]
    assert np.abs(got[:, 0] - wanted).max() < 0.01
    assert np.array_equal(design.run(x, "rtl", simulator="icarus")["y"], got)
    assert design.verify(samples=4, simulator="icarus")


def test_a_stored_build_takes_new_weights():
    """A padded convolution, a rectifier, a residual addition and a leaky rectifier, whose circuits have all changed."""
    design = siloom.load(STORED / "format1_reloadable")
    model = onnx.load_from_string(design.files["model/source.onnx"])
    (weights,) = (each for each in model.graph.initializer if len(each.dims) == 3)
    for seed in 1, 2:  # An updated build is updated in turn.
        values = np.random.default_rng(seed).integers(-9, 9, weights.dims, np.int8)
        weights.CopyFrom(onnx.numpy_helper.from_array(values, weights.name))
        design = design.updated(model)
    inputs = random_inputs(model, 6)
    got = design.run(inputs, "rtl", simulator="icarus")["y"]
    assert np.array_equal(got.ravel(), reference.evaluate(model, inputs)["y"].ravel())
    assert design.verify(only="rtl", samples=3, simulator="icarus")
