"""Device files, as users write them and as they get them wrong."""

from dataclasses import astuple, replace

import pytest
from checkout import ROOT, blocks
from dp.kernels import Kernel

from siloom.dialects import dp
from siloom.support.device_files import device_names, load_device
from siloom.support.errors import CompileError
from siloom.support.resources import Resources

BARE = """\
lut_inputs = 4
[resources]
lut = 1000
ff = 1000
dsp = 0
bram = 0
[delays]
lut = 1
carry = 2
carry_bit = 0.1
dsp = 5
bram = 3
register = 1
"""


def written(folder, content, encoding="utf-8"):
    path = folder / "my chip.toml"
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def test_the_built_in_devices():
    families = {load_device(name).family for name in device_names()}
    assert families == {"xc7", "xcup", "ecp5", "ice40", "gw2a", "cyclonev", "agilex"}
    assert load_device("XC7Z020").resources == Resources(53_200, 106_400, 220, 140)


@pytest.mark.parametrize(
    ("given", "name", "part"),
    [
        ("XC7A35TCPG236-1", "xc7a35t", "xc7a35tcpg236-1"),
        ("XC7A100T-1CSG324C", "xc7a100t", "xc7a100tcsg324-1"),
        ("XCZU3EG-1SFVC784I", "xczu3eg", "xczu3eg-sfvc784-1-i"),
        ("xcvu9p-flgb2104-2l-e", "xcvu9p", "xcvu9p-flgb2104-2L-e"),
        ("XCVU9P-L2FLGB2104E", "xcvu9p", "xcvu9p-flgb2104-2L-e"),
        ("XC7A35T-L1CSG324I", "xc7a35t", "xc7a35ticsg324-1L"),
        ("XCK26-SFVC784-2LV-I", "xck26", "xck26-sfvc784-2LV-i"),
        ("Alveo U250", "xcu250", "xcu250-figd2104-2L-e"),
        ("Artix-7 35T", "xc7a35t", "xc7a35tcsg324-1"),
        ("Cyclone V", "5csea6", "5CSEBA6U23I7"),
        ("ZU7EV", "xczu7ev", "xczu7ev-ffvc1156-2-e"),
        ("lfe5um5g-45f-8bg381c", "lfe5u-45f", "LFE5UM5G-45F-8BG381C"),
        ("ICE40UP5K-SG48I", "ice40up5k", "iCE40UP5K-SG48I"),
        ("gw2a-lv18pg256c8/i7", "gw2a-18", "GW2A-LV18PG256C8/I7"),
        ("5cseba6u23i7", "5csea6", "5CSEBA6U23I7"),
    ],
)
def test_a_part_number_finds_its_device_and_keeps_its_package(given, name, part):
    device = load_device(given)
    assert (device.name, device.part, device.resources) == (name, part, load_device(name).resources)
    assert load_device(device.source) == device


@pytest.mark.parametrize(
    ("given", "near"), [("xc7a35", "xc7a35t"), ("xc7z0200", "xc7z020"), ("xc7z020.toml", "xc7z020")]
)
def test_a_near_miss_is_refused_with_a_suggestion(given, near):
    with pytest.raises(CompileError, match=f"Did you mean {near}\\?"):
        load_device(given)


@pytest.mark.parametrize("given", ["agilex-5e013", "cyclonev-5csea4", "kv260-rev2"])
def test_another_chip_of_a_family_is_not_taken_for_ours(given):
    with pytest.raises(CompileError, match="there is no device"):
        load_device(given)


@pytest.mark.parametrize("name", ["gw2a-18", "5csea6", "agf014"])
def test_other_vendors_blocks_give_exact_circuits(name):
    k = Kernel((2, -128, 127), steps=40)
    k.finish(k.mul(k.args[0], k.rom([[step * 37 % 255 - 127, step - 20] for step in range(40)])))
    k.check(device=name, simulated_steps=0)


def test_the_manual_has_every_devices_figures():
    rows = [line for line in (ROOT / "docs/fitting.md").read_text().splitlines() if line.startswith("| `")]
    for device in map(load_device, device_names()):
        figures = " | ".join(f"{count:,}" for count in astuple(device.resources)[:4])
        assert any(row.startswith(f"| `{device.name}`") and figures in row for row in rows), device.name


def test_a_file_changes_only_what_it_names_of_its_base(tmp_path):
    path = written(tmp_path, 'base = "xc7z020"\n[resources]\ndsp = 80\n[luts]\nmux = 0.5\n')
    device, base = load_device(path), load_device("xc7z020")
    changed = {"resources": replace(base.resources, dsp=80), "luts": replace(base.luts, mux=0.5)}
    assert device == replace(base, name="my chip", source=device.source, **changed)
    path.unlink()
    assert load_device(device.source) == device


def test_the_files_in_the_manual_load(tmp_path):
    examples = blocks("fitting.md", "toml")
    assert len({load_device(written(tmp_path, example)).resources for example in examples}) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor(tmp_path, encoding):
    clean = load_device(written(tmp_path, BARE))
    assert load_device(written(tmp_path, "# für uns\r\n" + BARE.replace("\n", "\r\n"), encoding)) == clean


def test_a_device_of_only_luts_and_registers_gets_exact_circuits(tmp_path):
    k = Kernel((1, -128, 127), steps=600)
    k.finish(k.mul(k.args[0], k.rom([[step * 37 % 255 - 127] for step in range(600)])))
    k.check(device=str(written(tmp_path, BARE)), simulated_steps=0)
    assert not any(
        isinstance(cell.op, dp.MulOp) or (isinstance(cell.op, dp.RomOp) and cell.op.in_block)
        for cell in k.circuit.cells
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "resources is missing"),
        ("lut_inputs = ", "line 1|end of document"),
        ('{"lut_inputs": 4}', "line 1"),
        (b"\x89PNG\r\n\xff", "not UTF-8"),
        ("x = " + "[" * 5000, "not usable"),
        ("#" * 100_000, "100,000 bytes, and the limit is"),
        ('base = "xc7z021"', "base must be one of"),
        ("base = [1]", "base must be one of"),
        (BARE.replace("lut_inputs", "lut_input"), "lut_input is not a key; the keys here are"),
        (BARE.replace("= 4", "= 8"), "lut_inputs must be a whole number from 4 to 6, not 8"),
        (BARE.replace("lut = 1000", 'lut = "1k"'), "resources.lut must be a whole number"),
        (BARE.replace("ff = 1000", "ff = true"), "resources.ff must be a whole number"),
        (BARE.replace("carry = 2", "carry = nan"), "delays.carry must be a number from"),
        (BARE.replace("carry = 2", "carry = 1500"), "delays.carry must be a number from 0.001 to 100"),
        (BARE.replace("carry = 2\n", ""), "delays.carry is missing"),
        (BARE.replace("dsp = 0", "dsp = 4"), "dsp is missing"),
        (BARE.replace("bram = 0", "bram = 4"), "bram must list a shape"),
        ("lutram = [{depth = 0, width = 1, cost = 1}]\n" + BARE, r"lutram\[0\].depth must be a whole number"),
        ("lutram = 3\n" + BARE, "lutram must be a list"),
        (BARE + "[luts]\nadder = -1", "luts.adder must be a number from 0"),
        ('name = "a\\nb"\n' + BARE, "name must be one line"),
    ],
    ids=lambda value: None if len(value) < 30 else "long",
)
def test_a_broken_file_is_refused_by_its_name_and_its_fault(tmp_path, content, message):
    with pytest.raises(CompileError, match=f"my chip.toml.*({message})"):
        load_device(written(tmp_path, content))


@pytest.mark.parametrize(
    "name", ["xc7z021", "missing.toml", ".", "", "x" * 5000, "a\0b"], ids=lambda name: repr(name[:9])
)
def test_an_unknown_device_lists_the_known_ones(name):
    with pytest.raises(CompileError, match=r"Name one of .*ice40up5k, .*lfe5u-85f"):
        load_device(name)
