"""Networks that real Paddle exports give Paddle's own outputs. Optional: set PADDLE_PYTHON to a Python that has it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from rewrites import run

import siloom
from siloom.frontends.paddle import import_paddle


@pytest.mark.skipif("PADDLE_PYTHON" not in os.environ, reason="PADDLE_PYTHON is not set")
def test_exported_networks_match_paddle(tmp_path):
    script = Path(__file__).with_name("export_with_paddle.py")
    subprocess.run([os.environ["PADDLE_PYTHON"], script, tmp_path], check=True)
    folders = sorted(tmp_path.iterdir())
    assert folders
    for folder in folders:
        module, sample = import_paddle(folder / "inference.json"), np.load(folder / "sample.npz")
        for _ in ("as imported", "optimised"):
            (y,) = run(siloom.export_model(module), {"x": sample["x"]})
            np.testing.assert_allclose(y, sample["y"], rtol=1e-4, atol=1e-5, err_msg=folder.name)
            siloom.optimize(module)
