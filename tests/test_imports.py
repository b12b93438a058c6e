"""Imports run one way: driver, then lowering and frontends, then transforms, then dialects, then support."""

import ast
import subprocess
import sys

import pytest
from checkout import ROOT

PACKAGE = ROOT / "siloom"
RANKS = {"support": 0, "dialects": 1, "transforms": 2, "frontends": 3, "lowering": 3}
DRIVER = 4


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", RANKS)
def test_no_layer_imports_one_above_or_beside_it(layer):
    paths = list((PACKAGE / layer).rglob("*.py"))
    assert paths
    wrong = []
    for path in paths:
        for name in imported(path):
            top, other, *_ = [*name.split("."), ""]
            if top in RANKS or (top == "siloom" and other != layer and RANKS.get(other, DRIVER) >= RANKS[layer]):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert not wrong


def test_importing_the_package_loads_no_library():
    probe = "import sys, siloom; print(*{'numpy', 'onnx', 'xdsl', 'circt', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).split() == []
