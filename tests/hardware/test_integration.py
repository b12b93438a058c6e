"""The files of `--integration`, each through the tool that it is for, or through a mock of that tool."""

import ctypes
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from checkout import blocks
from graphs import Graph, dense_network, random_inputs
from vendor_rules import broken_rules

import siloom
from siloom.artifacts.ports import Port
from siloom.runtime.ranges import RangeCheck
from siloom.support.rounding import ROUNDINGS
from siloom.tools.integration import render

HOSTILE = 'in */ "$x" [exit] `y \\\n#error ??/'
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]


def call(*command, folder):
    return subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)


def succeeds(*command, folder):
    done = call(*command, folder=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A convolution and a dense layer on a bus, with a memory image, a hostile name and an awkward folder."""
    g = Graph()
    x = g.dequantize(g.input(HOSTILE, [1, 2, 3, 3]), 0.031, -7)
    x = g.qdq(g.op("Conv", x, g.weights([3, 2, 2, 2], axis=0), name=HOSTILE), 0.04)
    model = g.model(y=g.quantize(g.op("MatMul", g.op("Flatten", x), g.weights([12, 7])), 0.09, 3))
    folder = tmp_path_factory.mktemp("integration") / "é [x] $y"
    design = siloom.compile(model, top="net", cycles=120, bus_width=32, clock_mhz=125)
    design.save(folder, report=False, vectors=random_inputs(model, 3))
    assert list(folder.glob("rtl/*.mem"))
    return folder


def in_icarus(build, top="net"):
    bench = f"../integration/{top}_tb.sv"
    succeeds("iverilog", "-g2012", "-o", "../bench.vvp", "-f", f"../integration/{top}.f", bench, folder=build / "rtl")
    return call("vvp", "../bench.vvp", folder=build / "rtl")


def test_the_bench_passes_in_icarus(build):
    run = in_icarus(build)
    assert (run.returncode, run.stdout.split()[0]) == (0, "PASS")


def test_the_bench_passes_in_verilator_with_no_warning(build, tmp_path):
    # GNU make cannot work in a folder with a space.
    rtl = shutil.copytree(build, tmp_path / "build") / "rtl"
    make = "CXX=g++ LINK=g++ AR=ar OPT_FAST=-O0 OPT_GLOBAL=-O0"
    sources = ["-f", "../integration/net.f", "../integration/net_tb.sv"]
    succeeds("verilator", "--binary", "-MAKEFLAGS", make, "--top-module", "net_tb", *sources, folder=rtl)
    assert succeeds("obj_dir/Vnet_tb", folder=rtl).startswith("PASS")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("integration/net_tb_m_axis_0.mem", lambda text: text[:-9] + "12345678\n", "m_axis_0 is wrong in sample 2"),
        ("integration/net_tb_m_axis_0.mem", lambda text: "", "m_axis_0 is wrong in sample 0"),
        ("rtl/net.sv", lambda text: text.replace("assign m_axis_0_tvalid =", "assign m_axis_0_tvalid = 0 &&"), "hangs"),
        ("rtl/net.sv", lambda text: text.replace("assign m_axis_0_tlast =", "assign m_axis_0_tlast = 1 ||"), "tlast"),
    ],
)
def test_the_bench_can_fail(name, damage, message, build, tmp_path):
    path = shutil.copytree(build, tmp_path / "build") / name
    path.write_text(damage(path.read_text()))
    run = in_icarus(tmp_path / "build")
    assert run.returncode != 0
    assert message in run.stdout


def test_a_combinational_design_from_the_command_line(cli, tmp_path):
    onnx.save(dense_network((3, 2)), tmp_path / "tiny.onnx")
    flags = ["--combinational", "--integration", "--no-report"]
    assert cli("compile", tmp_path / "tiny.onnx", "-o", tmp_path / "out", *flags).status == 0
    assert in_icarus(tmp_path / "out", "tiny").stdout.startswith("PASS")
    assert not list(tmp_path.glob("out/integration/*.sdc"))
    for script in ("tiny_vivado.tcl", "tiny_quartus.tcl"):
        assert "aclk" not in str(mocked(tmp_path / "out", script, "part"))


@pytest.mark.parametrize("target", ["lint", "sim"])
def test_fusesoc(target, build, tmp_path, monkeypatch):
    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind))
    output = succeeds(
        "fusesoc", "--cores-root", build, "run", "--target", target, "siloom:generated:net", folder=tmp_path
    )
    assert {"lint": "verilator", "sim": "PASS"}[target] in output


def mocked(build, script, *arguments):
    mocks = Path(__file__).with_name("vendor_mocks.tcl")
    lines = succeeds("tclsh", mocks, Path("integration", script), *arguments, folder=build).splitlines()
    return [line.split("\t") for line in lines]


def test_vivado_is_given_every_file_and_stream(build):
    calls = mocked(build, "net_vivado.tcl")
    assert calls[0][:3] == ["create_project", "-part", "xc7z020clg400-1"]
    added = {Path(words[-1]) for words in calls if words[0] == "add_files"}
    assert added == {*(build / "rtl").iterdir(), build / "integration/net.xdc", build / "integration/net_wrapper.v"}
    assert ["set_property", "top", "net_wrapper", "current_fileset"] in calls
    assert [words[2] for words in calls if "-busif" in words] == ["s_axis_0", "m_axis_0"]
    assert [words[0] for words in calls[-2:]] == ["ipx::save_core", "close_project"]


def test_the_wrapper_is_verilog_2001_with_all_the_pins(build):
    design, wrapper = build / "rtl/net.sv", build / "integration/net_wrapper.v"
    assert not broken_rules(wrapper.read_text(), design.read_text())
    lint = [
        "verilator",
        "--lint-only",
        "--quiet",
        "+1364-2001ext+v",
        "-Wwarn-PINMISSING",
        "--top-module",
        "net_wrapper",
    ]
    assert succeeds(*lint, "../integration/net_wrapper.v", "net.sv", folder=build / "rtl") == ""


def test_fusesoc_gives_vivado_the_memory_images(build, tmp_path, monkeypatch):
    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind))
    command = ["run", "--setup", "--tool", "vivado", "siloom:generated:net", "--part", "xc7z020clg400-1"]
    succeeds("fusesoc", "--cores-root", build, *command, folder=tmp_path)
    project = "".join(path.read_text() for path in tmp_path.rglob("siloom_generated_net*.tcl"))
    assert all(f"read_mem {{{image.name}}}" in project for image in build.glob("rtl/*.mem"))


def test_the_manuals_dma_example(build, tmp_path):
    (example,) = blocks("integration.md", "c")
    engine = """
        #include <assert.h>
        #include "net.h"
        static int receiving, packets;
        static void aligned(const void *buffer) { assert((uintptr_t)buffer % 128 == 0); }
        static void dma_receive(void *to, size_t room) { aligned(to); assert(room >= 8 && !receiving++); }
        static void dma_send(const void *from, size_t bytes) { aligned(from); assert(bytes == 18 && receiving); }
        static void dma_wait(void) { receiving = 0; packets++; }
    """
    main = "static int8_t x[3][18], y[3][7]; int main(void) { return infer(3, *x, *y) != 3 || packets != 3; }"
    (tmp_path / "use.c").write_text(f"{engine}\n{example.replace('float', 'int8_t')}\n{main}\n")
    succeeds("gcc", "-std=c11", "-Wall", "-Werror", "-I", build / "integration", "use.c", "-lm", folder=tmp_path)
    succeeds("./a.out", folder=tmp_path)


def test_quartus_is_given_every_file(build):
    calls = mocked(build, "net_quartus.tcl", "5CSEBA6U23I7")
    settings = {words[2]: words[3] for words in calls if words[0] == "set_global_assignment"}
    assert settings == {
        "TOP_LEVEL_ENTITY": "net",
        "SEARCH_PATH": str(build / "rtl"),
        "SYSTEMVERILOG_FILE": str(build / "rtl/net.sv"),
        "SDC_FILE": str(build / "integration/net.sdc"),
    }
    assert calls[-2] == ["execute_flow", "-compile"]


@pytest.mark.parametrize("name", ["net.sdc", "net.xdc"])
def test_clock_constraints(name, build):
    assert mocked(build, name) == [
        ["get_ports", "aclk"],
        ["create_clock", "-name", "aclk", "-period", "8.000", "get_ports"],
    ]


def rendered(folder, entry, part="xc7"):
    """The files of a design that has `entry` as both its ports."""
    entry = {"tensor": HOSTILE, "scale": 1, "offset": 0, "zero_point": 0, "dtype": "float32"} | entry
    segment = {"top": "net", "combinational": False, "cycles_per_inference": 1, "latency_cycles": 1, "images": []}
    segment |= {"sources": [], "inputs": [entry | {"port": "s"}], "outputs": [entry | {"port": "m"}]}
    codes = np.zeros((1, *entry["shape"]), int)
    (folder / "integration").mkdir()
    manifest = {"top": "net", "clock_mhz": 100, "device": {"family": "xc7", "part": part}}
    manifest["model"] = {"inputs": [entry]}
    for name, text in render(manifest, segment, [codes] * 2):
        (folder / name).write_text(text)
    return Port.from_json(segment["inputs"][0])


def test_a_part_from_a_device_file_stays_one_word(tmp_path):
    part = 'a b; [exit 3] {$x} "é\\'
    rendered(tmp_path, {"shape": [1], "axes": [0], "lanes": 1, "bits": 1, "min": 0, "max": 1}, part)
    assert mocked(tmp_path, "net_vivado.tcl")[0][2] == part


IMAGE = {"shape": [1, 3, 2, 5], "axes": [0, 2, 3, 1], "lanes": 4, "bits": 5, "min": -15, "max": 15}
ROW = {"shape": [1, 7], "axes": [0, 1], "lanes": 2}


@pytest.mark.parametrize(
    "entry",
    [
        *(IMAGE | {"scale": 0.5, "offset": 0.25, "zero_point": -2, "rounding": mode} for mode in ROUNDINGS),
        IMAGE | {"scale": [[[0.5]], [[-0.3]], [[2.0]]], "offset": [1, 2, 3, 4, 5], "dtype": "float64"},
        IMAGE | {"dtype": "int8"},
        ROW | {"bits": 1, "min": 0, "max": 1, "scale": 2, "offset": -1, "rounding": "half_ceil"},
        ROW | {"bits": 16, "min": 0, "max": 999, "dtype": "uint16", "tkeep": True},
        ROW | {"bits": 64, "min": -(2**63), "max": 2**63 - 1, "dtype": "int64"},
        ROW | {"bits": 51, "min": -(2**50), "max": 2**50 - 1, "scale": 2.0**-46, "dtype": "float64"},
    ],
)
def test_the_header_agrees_with_the_manifest(entry, tmp_path):
    port = rendered(tmp_path, entry)
    source = '#include "integration/net.h"\nint size = NET_M_BYTES;\n'
    source += "void pack(void *x, uint8_t *b) { net_s_pack(x, b); }\n"
    source += "void unpack(uint8_t *b, void *y) { net_m_unpack(b, y); }\n"
    (tmp_path / "use.c").write_text(source)
    succeeds("gcc", "-std=c99", *STRICT, "-shared", "-fPIC", "-o", "use.so", "use.c", "-lm", folder=tmp_path)
    library, dtype, random = ctypes.CDLL(str(tmp_path / "use.so")), port.tensor.dtype, np.random.default_rng(0)
    size = ctypes.c_int.in_dll(library, "size").value
    for _ in range(20):
        if dtype.kind == "f":
            values = (random.integers(-160, 160, (1, *port.tensor.shape)) / 8).astype(dtype)
            values[random.random(values.shape) < 0.2] *= 1e-30
        else:
            values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (1, *port.tensor.shape), dtype)
        codes, buffer, back = port.encode(values), ctypes.create_string_buffer(b"\xaa" * size, size + 1), values * 0
        beats = b"".join(word.to_bytes(port.width // 8, "little") for word in port.pack(codes))
        library.pack(values.ctypes, buffer)
        assert buffer.raw.ljust(len(beats) + 1, b"\0") == beats + b"\0"
        library.unpack(buffer, back.ctypes)
        np.testing.assert_array_equal(back, port.decode(codes).astype(dtype))


@pytest.mark.parametrize(
    ("entry", "good", "bad"),
    [
        ({"type": "int4"}, [-8.4, 7.4, 0], [-8.5, 7.5, np.inf]),
        ({"type": "ufixed<4,0>", "min": 0, "max": 15, "scale": 1 / 16}, [-0.03, 0.999], [-1 / 32, 1]),
        ({"type": "bipolar", "bits": 1, "min": 0, "max": 1, "scale": 2, "offset": -1}, [-1, 1], [0, 2, -2]),
        ({"type": "int4", "dtype": "int32"}, [-8, 7], [-9, 8]),
        ({"dtype": "int64", "min": -5, "max": 4}, [-5, 4], [-6, 5, 2**40]),
        ({"scale": 0.1}, [-1e9, 0.3, 1e9], []),
    ],
    ids=["int4", "fixed", "bipolar", "integers", "indices", "own quantiser"],
)
def test_pack_counts_what_run_refuses(entry, good, bad, tmp_path):
    entry = {"shape": [1, len(good + bad)], "axes": [0, 1], "lanes": 2, "bits": 4, "min": -8, "max": 7} | entry
    port = rendered(tmp_path, entry)
    source = '#include "integration/net.h"\nsize_t pack(void *x) { uint8_t b[NET_S_BYTES]; return net_s_pack(x, b); }\n'
    (tmp_path / "use.c").write_text(source)
    succeeds("gcc", "-std=c99", *STRICT, "-shared", "-fPIC", "-o", "use.so", "use.c", "-lm", folder=tmp_path)
    pack, values = ctypes.CDLL(str(tmp_path / "use.so")).pack, np.array([[good + bad]], port.tensor.dtype)
    assert pack(values.ctypes) == len(bad)
    design = SimpleNamespace(manifest={"model": {"inputs": [entry | {"tensor": HOSTILE}]}}, files={})
    for value in values.flat:
        check, alike = RangeCheck(design, clip=True), np.full_like(values, value)
        check.entering(port, alike)
        assert pack(alike.ctypes) == values.size * len(check.notices)
    if values.dtype.kind == "f":
        values[..., 0] = np.nan
        assert pack(values.ctypes) == len(bad) + 1


def test_the_header_is_also_cpp(build):
    succeeds("g++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c++", "integration/net.h", folder=build)
