"""The ports against an independent bus model, with two different designs in one simulation."""

import shutil
from pathlib import Path

import numpy as np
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


def test_cocotbext_axi(tmp_path, monkeypatch):
    for seed, (name, (sizes, width, cycles)) in enumerate(DESIGNS.items()):
        model = dense_network(sizes, seed)
        siloom.compile(model, top=name, bus_width=width, cycles=cycles).save(tmp_path / name, report=False)
        shutil.copytree(tmp_path / name / "rtl", tmp_path, dirs_exist_ok=True)
        inputs = random_inputs(model, 3)
        np.savez(tmp_path / name, **inputs, y=reference.evaluate(model, inputs)["y"].astype(np.int8))
    assert all(list(tmp_path.glob(f"{name}_*.mem")) for name in DESIGNS)
    (tmp_path / "both.sv").write_text(wrapper())
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner = get_runner("icarus")
    runner.build(
        sources=sorted(tmp_path.glob("*.sv")), hdl_toplevel="both", build_dir=tmp_path, timescale=("1ns", "1ps")
    )
    assert get_results(runner.test("axi_scenarios", "both", seed=1)) == (6, 0)
