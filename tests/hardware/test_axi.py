"""The ports against an independent bus model, with two different designs in one simulation."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from graphs import dense_network, random_inputs

import siloom

DESIGNS = {"left": ((11, 14, 7), 32, 160), "right": ((13, 12, 9), 64, 170)}


def wrapper():
    ports, instances = ["input aclk", "input aresetn"], ""
    for name, (_, width, _) in DESIGNS.items():
        pins = [".aclk", ".aresetn"]
        for port, forward, back in (("s_axis_0", "input", "output"), ("m_axis_0", "output", "input")):
            for signal, bits in {"tdata": width, "tkeep": width // 8, "tlast": 1, "tvalid": 1, "tready": 1}.items():
                vector = f"[{bits - 1}:0]" * (bits > 1)
                ports.append(f"{back if signal == 'tready' else forward} {vector} {name}_{port}_{signal}")
                pins.append(f".{port}_{signal}({name}_{port}_{signal})")
        instances += f"  {name} {name}_0({', '.join(pins)});\n"
    return f"module both({', '.join(ports)});\n{instances}endmodule\n"


def save_samples(path, model):
    inputs = random_inputs(model, 3)
    np.savez(path, **inputs, y=reference.evaluate(model, inputs)["y"].astype(np.int8))


@pytest.fixture
def scenarios(tmp_path, monkeypatch):
    """Runs those of axi_scenarios.py that match a pattern, on the sources in `tmp_path`. Gives (run, failed)."""

    def run(top, pattern):
        runner, sources = get_runner("icarus"), sorted(tmp_path.glob("*.sv"))
        runner.build(sources=sources, hdl_toplevel=top, build_dir=tmp_path, timescale=("1ns", "1ps"))
        return get_results(runner.test("axi_scenarios", top, test_filter=pattern, seed=1))

    monkeypatch.syspath_prepend(Path(__file__).parent)
    return run


def test_streams(scenarios, tmp_path):
    for seed, (name, (sizes, width, cycles)) in enumerate(DESIGNS.items()):
        model = dense_network(sizes, seed)
        siloom.compile(model, top=name, bus_width=width, cycles=cycles).save(tmp_path / name, report=False)
        shutil.copytree(tmp_path / name / "rtl", tmp_path, dirs_exist_ok=True)
        save_samples(tmp_path / name, model)
    assert all(list(tmp_path.glob(f"{name}_*.mem")) for name in DESIGNS)
    (tmp_path / "both.sv").write_text(wrapper())
    assert scenarios("both", "two_designs|mid_stream") == (6, 0)


def test_reloading(scenarios, tmp_path):
    first, second = (dense_network((7, 5, 3), seed) for seed in (1, 2))
    design = siloom.compile(first, top="net", bus_width=32, cycles=12, reloadable=True)
    design.updated(second).save(tmp_path, report=False)
    shutil.copytree(tmp_path / "rtl", tmp_path, dirs_exist_ok=True)
    save_samples(tmp_path / "first", first)
    save_samples(tmp_path / "second", second)
    assert scenarios("net", "reload") == (2, 0)
