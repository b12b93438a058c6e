import os
import subprocess
import sys

import numpy as np
import onnx
from checkout import EXAMPLES
from graphs import Graph


def test_another_package_adds_a_target_by_entry_point(tmp_path):
    package = tmp_path / "numpy_target-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: numpy-target\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[siloom.targets]\nnumpy = numpy_target:NumpyTarget\n")
    g, weights, x = Graph(), np.int8([[1, 2], [3, -4]]), np.int8([[5, 6], [-7, 8]])
    sums = g.op("MatMulInteger", g.input("x", [1, 2]), weights)
    onnx.save(g.model(y=g.op("CumSum", sums, 1, name="running")), tmp_path / "net.onnx")
    np.save(tmp_path / "x.npy", x)

    def siloom(*words):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), str(EXAMPLES)])}
        return subprocess.check_output(
            [sys.executable, "-m", "siloom", *words], cwd=tmp_path, env=environment, text=True
        )

    assert "numpy_0" in siloom("compile", "net.onnx", "-o", "build", "--place", "running=numpy")
    siloom("run", "build", "--inputs", "x.npy", "-o", "y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy"), np.cumsum(x.astype(int) @ weights, 1))
