"""Find a device by its name, its part number or its path, and read its TOML file.

The built-in files lie in `devices/` beside this module, and a user's own is read the same way.
"""

import difflib
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache, lru_cache
from importlib.resources import files
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any

from siloom.support.device import DEFAULT_DEVICE, Delays, Device, LutCosts, MemoryShape, Multiplier, UltraRam
from siloom.support.errors import CompileError
from siloom.support.files import decode_text
from siloom.support.guard import note_input
from siloom.support.limits import DEVICE_BYTES
from siloom.support.resources import Resources

_PACKAGE = r"(-?[a-z]|-\d)[a-z\d/-]*\d[a-z\d/-]*"
"""What follows a chip's name in a part number: its package and its speed grade."""
_OTHER_NAMES = ("known_as", "nickname")
"""Patterns in a built-in file, which no device inherits. The first begins a part number. The second is a whole name,
without its spaces and dashes."""


def device_names() -> list[str]:
    """The built-in devices."""
    return list(_installed_names())


@cache
def _installed_names() -> tuple[str, ...]:
    entries = (files("siloom.support") / "devices").iterdir()
    return tuple(sorted(entry.name.removesuffix(".toml") for entry in entries if entry.name.endswith(".toml")))


def load_device(name_or_path: str | PathLike[str] | Device = DEFAULT_DEVICE) -> Device:
    """A built-in device by its name or a part number, in any letter case, or a user's from a TOML file."""
    if isinstance(name_or_path, Device):
        return name_or_path
    if isinstance(name_or_path, str) and name_or_path.lower() in device_names():
        return _built_in(name_or_path.lower())
    if isinstance(name_or_path, str) and name_or_path.startswith('{"'):
        return _described(name_or_path)
    path = Path(name_or_path)
    if not isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return _by_part(str(name_or_path))
    try:
        return device_from({"name": path.stem} | tomllib.loads(_read(path)))
    except (OSError, ValueError, RecursionError) as error:
        raise CompileError(
            f"the device file {str(path)!r} is not usable: {error}", remedy="docs/fitting.md describes every key."
        ) from None


def _by_part(text: str) -> Device:
    """A part number stays the device's `part`, since vendors' scripts need its package."""
    wanted, known = text.strip().lower(), {name: _built_in(name) for name in device_names()}
    plain = re.sub(r"[\s_-]", "", wanted)
    for name, device in known.items():
        chip, nickname = (tomllib.loads(_built_in_text(name)).get(key, name) for key in _OTHER_NAMES)
        if wanted in (name, device.part.lower()) or re.fullmatch(chip, wanted) or re.fullmatch(nickname, plain):
            return device
        if re.fullmatch(f"({name}|{chip}){_PACKAGE}", wanted):
            part = _in_vivado(wanted) if name.startswith("xc") else wanted.upper()
            resources = {"uram": int(device.resources.uram)}
            return device_from({"base": name, "name": name, "part": part, "resources": resources})
    spellings = {word: name for name, device in known.items() for word in (name, device.part.lower())}
    near = difflib.get_close_matches(wanted[:100], spellings, n=1)
    raise CompileError(
        f"there is no device {text!r}",
        remedy=(f"Did you mean {spellings[near[0]]}? " if near else "")
        + f"Name one of {', '.join(known)}, or a TOML file as described in docs/fitting.md.",
    )


def _in_vivado(part: str) -> str:
    """AMD's order codes have the speed grade before the package, and Vivado has it after."""
    part = part if part.startswith("xc") else f"xc{part}"
    if not (code := re.fullmatch(r"(\w+)-(l?)(\d)([a-z]+\d+)([cei])", part)):
        return re.sub(r"(?<=-\d)lv?\b", lambda low: low[0].upper(), part)
    chip, low, speed, package, temperature = code.groups()
    speed += low.upper()
    chip += "i" * (chip.startswith("xc7") and bool(low) and temperature == "i")
    return f"{chip}{package}-{speed}" if chip.startswith("xc7") else f"{chip}-{package}-{speed}-{temperature}"


def device_from(entries: Mapping[str, Any]) -> Device:
    """The device that a file with these keys describes. Raises ValueError."""
    whole = _with_base(dict(entries))
    return replace(_parse(whole, ""), source=json.dumps(whole, sort_keys=True))


@lru_cache
def _described(source: str) -> Device:
    try:
        return device_from(json.loads(source))
    except ValueError as error:
        raise CompileError(f"the device's description is not usable: {error}") from None


def _read(path: Path) -> str:
    note_input(path)
    DEVICE_BYTES.check(path.stat().st_size, f"the device file {str(path)!r}")
    try:
        return decode_text(path.read_bytes())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


@cache
def _built_in(name: str) -> Device:
    return _parse({"name": name} | _built_in_entries(name), name)


def _built_in_entries(name: str) -> dict[str, Any]:
    entries = tomllib.loads(_built_in_text(name))
    return _with_base({key: value for key, value in entries.items() if key not in _OTHER_NAMES})


def _built_in_text(name: str) -> str:
    return (files("siloom.support") / "devices" / f"{name}.toml").read_text(encoding="utf-8")


class _Table:
    """A TOML table whose readers say which key is wrong, and how."""

    def __init__(self, entries: object, path: str, known: list[str]) -> None:
        if not isinstance(entries, dict):
            raise ValueError(f"{path} must be a table")
        self.entries: dict[str, Any] = entries
        self.prefix = f"{path}." if path else ""
        if unknown := [key for key in self.entries if key not in known]:
            raise ValueError(f"{self.prefix}{unknown[0]} is not a key; the keys here are {', '.join(known)}")

    def get(self, key: str) -> Any:
        if key not in self.entries:
            raise ValueError(f"{self.prefix}{key} is missing")
        return self.entries[key]

    def text(self, key: str, default: str) -> str:
        value = self.entries.get(key, default)
        if not isinstance(value, str) or not value.isprintable():
            raise ValueError(f"{self.prefix}{key} must be one line of text")
        return value

    def whole(self, key: str, least: int, most: int = 10**9) -> int:
        value = self.get(key)
        if type(value) is not int or not least <= value <= most:
            raise ValueError(f"{self.prefix}{key} must be a whole number from {least} to {most:,}, not {value!r}")
        return value

    def number(self, key: str, least: float, most: float) -> float:
        value = self.get(key)
        if type(value) not in (int, float) or not least <= value <= most:
            raise ValueError(f"{self.prefix}{key} must be a number from {least:g} to {most:,g}, not {value!r}")
        return float(value)

    def table(self, key: str, record: type) -> "_Table":
        return _Table(self.get(key), self.prefix + key, _keys(record))

    def shapes(self, key: str) -> tuple[MemoryShape, ...]:
        rows = self.entries.get(key, [])
        if not isinstance(rows, list):
            raise ValueError(f"{key} must be a list of tables")
        tables = [_Table(row, f"{key}[{index}]", _keys(MemoryShape)) for index, row in enumerate(rows)]
        return tuple(
            MemoryShape(row.whole("depth", 1), row.whole("width", 1), row.number("cost", 0.001, 1000)) for row in tables
        )


def _keys(record: type) -> list[str]:
    return [field.name for field in fields(record)]


def _with_base(entries: dict[str, Any]) -> dict[str, Any]:
    """Fill in what a file leaves out from the built-in device that it names as its `base`."""
    if (base := entries.pop("base", None)) is None:
        return entries
    if base not in device_names():
        raise ValueError(f"base must be one of {', '.join(device_names())}, not {base!r}")
    merged = _built_in_entries(base)
    if entries.get("family", merged["family"]) != merged["family"]:
        del merged["part"]
    if "part" in entries or "part" not in merged:
        merged["resources"].pop("uram", None)  # Many chips of a family have none.
    for key, value in entries.items():
        inherited = merged.get(key)
        merged[key] = inherited | value if isinstance(inherited, dict) and isinstance(value, dict) else value
    return merged


def _lut_costs(top: _Table, lut_inputs: int) -> LutCosts:
    """Few users can measure these, so what a file leaves out comes from a built-in device with similar LUTs."""
    given = top.table("luts", LutCosts).entries if "luts" in top.entries else {}
    similar = tomllib.loads(_built_in_text("xc7z020" if lut_inputs == 6 else "lfe5u-85f"))["luts"]
    costs = _Table(similar | given, "luts", _keys(LutCosts))
    return LutCosts(*(costs.number(key, 0, 100) for key in _keys(LutCosts)))


def _delays(top: _Table) -> Delays:
    """A block whose `dsp_stage` is not known is taken to gain nothing from registers."""
    given = top.table("delays", Delays)
    delays = _Table({"dsp_stage": given.get("dsp"), "trees": 1} | given.entries, "delays", _keys(Delays))
    return Delays(*(delays.number(key, 0.001, 100) for key in _keys(Delays)))


def _ultra_ram(top: _Table) -> UltraRam:
    given = top.table("uram", UltraRam)
    sizes = given.whole("depth", 2), given.whole("width", 1, 4096), given.whole("ports", 1, 2)
    return UltraRam(*sizes, given.number("delay", 0.001, 100))


def _parse(entries: dict[str, Any], source: str) -> Device:
    top = _Table(entries, "", ["base", *(key for key in _keys(Device) if key != "source")])
    amounts = top.table("resources", Resources)
    resources = Resources(
        lut=amounts.whole("lut", 1),
        ff=amounts.whole("ff", 1),
        dsp=amounts.whole("dsp", 0),
        bram=amounts.whole("bram", 0),
        uram=amounts.whole("uram", 0) if "uram" in amounts.entries else 0,
    )
    multiplier = None
    if resources.dsp:
        dsp = top.table("dsp", Multiplier)
        narrow = dsp.whole("narrow", 4, 64)
        multiplier = Multiplier(dsp.whole("wide", narrow, 64), narrow, dsp.whole("accumulator", 0, 128))
    if resources.bram and not top.shapes("bram"):
        raise ValueError("bram must list a shape, since resources.bram is not zero")
    name, lut_inputs = top.text("name", "device"), top.whole("lut_inputs", 4, 6)
    return Device(
        name=name,
        family=top.text("family", "generic"),
        part=top.text("part", name),
        lut_inputs=lut_inputs,
        resources=resources,
        delays=_delays(top),
        luts=_lut_costs(top, lut_inputs),
        dsp=multiplier,
        bram=top.shapes("bram") if resources.bram else (),
        lutram=top.shapes("lutram"),
        uram=_ultra_ram(top) if resources.uram else None,
        source=source,
    )
