"""A wheel and a git URL both give a working siloom, away from the checkout and with no tool on PATH."""

import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from checkout import PIP_OFFLINE, ROOT
from graphs import dense_network, random_inputs

SOURCES = ("siloom", "dialects", "frontends", "lowering", "transforms")


def call(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """A copy of the sources as they are now, with their links, to be deleted before the installed copy is tried."""
    copy = tmp_path / "checkout"
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def as_wheel(checkout):
    call(sys.executable, "-m", "pip", "wheel", *PIP_OFFLINE, "--wheel-dir", checkout / "dist", checkout)
    return next((checkout / "dist").glob("*.whl"))


def as_git_url(checkout):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in (("init",), ("add", "."), (*identity, "commit", "--no-gpg-sign", "--no-verify", "-m", "All")):
        call("git", *words, cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_compiles_and_runs(tmp_path, checkout, package):
    site, model = tmp_path / "site", dense_network((4, 2))
    call(sys.executable, "-m", "pip", "install", *PIP_OFFLINE, "--no-compile", "--target", site, package(checkout))
    shutil.rmtree(checkout)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"siloom", "bin"}

    onnx.save(model, tmp_path / "net.onnx")
    np.savez(tmp_path / "x.npz", **random_inputs(model, 3))
    bare = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site), "PATH": ""}}
    assert str(site) in call(sys.executable, "-c", "import siloom.dialects as d; print(d.__file__)", **bare)
    call(site / "bin/siloom", "compile", "net.onnx", "-o", "build", **bare)
    call(site / "bin/siloom", "run", "build", "--inputs", "x.npz", "-o", "y.npy", **bare)
    assert "module net" in (tmp_path / "build/rtl/net.sv").read_text()
    assert np.load(tmp_path / "y.npy").shape == (3, 2)
