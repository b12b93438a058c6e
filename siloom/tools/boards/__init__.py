"""From a compiled design to a bitstream for a board, on which it answers over the serial line."""

import hashlib
import math
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from siloom.artifacts.directory import copy_flat
from siloom.artifacts.manifest import Manifest
from siloom.artifacts.ports import Port
from siloom.lowering.emit import emit
from siloom.runtime.build import Build
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError
from siloom.support.programs import call, without_folders
from siloom.support.resources import Resources
from siloom.targets.fabric.link import IDENTITY_BYTES, sample_bytes
from siloom.tools.boards import flows
from siloom.tools.boards.buffers import MOST_IN_LOGIC
from siloom.tools.boards.catalogue import Board
from siloom.tools.boards.link import link_module
from siloom.tools.boards.shell import PLL_ERROR, shell
from siloom.tools.synthesis import yosys

FOLDER = "board"

_FEWEST_CYCLES_A_BIT, _BAUD_ERROR = 8, 0.02
_LINK = Resources(lut=600, ff=300)


@dataclass(frozen=True)
class Setup:
    """A board, with the rates of its clock and its line."""

    board: Board
    clock_mhz: float
    baud: int

    def check(self) -> None:
        """Refuse, before a long compile, what would fail after it."""
        exact = self.clock_mhz * 1e6 / self.baud if self.baud > 0 else 0
        if exact < _FEWEST_CYCLES_A_BIT or abs(self.divisor / exact - 1) > _BAUD_ERROR:
            raise CompileError(
                f"a clock of {self.clock_mhz:g} MHz cannot time {self.baud:,} baud",
                remedy=f"Give a --baud whose bit is a whole number of cycles, at least {_FEWEST_CYCLES_A_BIT}.",
            )
        shell(self.board, self.flow, "chip", "core", self.pll_mhz)
        self.flow.commands(self.board.platform(), "chip")
        yosys.yosys()

    @property
    def divisor(self) -> int:
        return round(self.clock_mhz * 1e6 / self.baud)

    @property
    def pll_mhz(self) -> float | None:
        return None if self.clock_mhz == self.board.oscillator_mhz else self.clock_mhz

    @property
    def needed_mhz(self) -> float:
        return self.clock_mhz * (1 + PLL_ERROR * bool(self.pll_mhz))

    @property
    def flow(self) -> flows.Flow:
        return flows.FLOWS[load_device(self.board.device).family]


def hardware_of(manifest: Manifest) -> Manifest:
    """The one segment that a board holds. Host operators before and after it run where `siloom run` does."""
    segments: list[Manifest] = [segment for segment in manifest["segments"] if "top" in segment]
    if len(segments) != 1:
        raise CompileError(
            f"a board holds one piece of hardware, and this model has {len(segments)}",
            remedy="`siloom inspect` shows what runs on the host. --output cuts the model, and --place moves nodes.",
        )
    return segments[0]


def link_area(segment: Manifest, board: Board) -> Resources:
    """Roughly what the link adds to a design."""
    total, shapes = _LINK, load_device(board.device).bram
    for port in map(Port.from_json, (*segment["inputs"], *segment["outputs"])):
        size = sample_bytes(port)
        blocks = Resources(bram=min(shape.cost * shape.tiles(size, 8) for shape in shapes))
        total += Resources(port.width, port.width) + (blocks if size > MOST_IN_LOGIC else Resources(8 * size, 8 * size))
    return total


def linked(design: Build, setup: Setup) -> Build:
    """The design with the sources of a board's top module, which `siloom serve` can simulate."""
    segment, board = hardware_of(design.manifest), setup.board
    top, hashed = segment["top"], hashlib.sha256()
    for name in (*segment["sources"], *segment["images"]):
        hashed.update(hashlib.sha256(design.files[name]).digest())
    identity, chip = hashed.digest()[:IDENTITY_BYTES], f"{top}_chip"
    texts = emit(link_module(segment, identity, setup.divisor))
    verilog, constraints = shell(board, setup.flow, chip, f"{top}_link", setup.pll_mhz)
    sources = [*segment["sources"], *(f"{FOLDER}/{name}" for name in texts)]
    # No open simulator has a model of a PLL, so the simulated top takes the clock that it would make.
    simulated = f"{chip}_without_pll.v" if setup.pll_mhz else f"{chip}.v"
    texts[simulated] = shell(board, setup.flow, chip, f"{top}_link", None)[0]
    texts |= {f"{chip}.v": verilog, chip + setup.flow.constraints: constraints}
    link = {"identity": identity.hex(), "baud": setup.baud, "clock_mhz": setup.clock_mhz}
    described = {
        "name": board.name,
        **link,
        "top": chip,
        "clock_pin": board.platform().default_clk_name,
        "sources": [*sources, f"{FOLDER}/{chip}.v"],
        "simulated": [*sources, f"{FOLDER}/{simulated}"],
        "constraints": f"{FOLDER}/{chip}{setup.flow.constraints}",
    }
    segments = [each | {"link": link} if each is segment else each for each in design.manifest["segments"]]
    whole = design.manifest | {"clock_mhz": setup.clock_mhz, "board": described, "segments": segments}
    return Build(whole, design.files | {f"{FOLDER}/{name}": text.encode() for name, text in texts.items()})


def implemented(
    design: Build, setup: Setup, seed: int, keep: Callable[[flows.Routed], bool], progress: Callable[[str], None]
) -> tuple[flows.Routed, Build | None]:
    """How a linked design routes and, if `keep` takes that, the design with its bitstream."""
    described = design.manifest["board"]
    chip, family = described["top"], load_device(setup.board.device).family
    place, pack = setup.flow.commands(setup.board.platform(), chip)
    with TemporaryDirectory(prefix="siloom-board-") as name:
        folder = Path(name)
        names, images = [*described["sources"], described["constraints"]], hardware_of(design.manifest)["images"]
        *sources, _ = copy_flat(design.files, names, images, folder)
        progress("synthesising")
        yosys.run_yosys(folder, sources, chip, family, netlist=True)
        progress("placing and routing")
        routed = flows.place_and_route(folder, place, setup.needed_mhz, seed)
        if routed.mhz is None or not keep(routed):
            return routed, None
        progress("packing the bitstream")
        call(pack, folder)
        bitstream = chip + setup.flow.bitstream
        files = {name: without_folders((folder / name).read_bytes()) for name in (yosys.LOG, flows.LOG)}
        files[bitstream] = (folder / bitstream).read_bytes()
    load = shlex.join(["openFPGALoader", "--board", setup.board.loader, bitstream])
    files["load.sh"] = (
        f'#!/bin/sh\n# Loads the board, with openFPGALoader.\ncd "$(dirname "$0")" && {load} "$@"\n'.encode()
    )
    more: Mapping[str, object] = {
        "bitstream": f"{FOLDER}/{bitstream}",
        "routed_mhz": math.floor(routed.mhz * 100) / 100,
        "cells": {kind: list(counts) for kind, counts in routed.cells.items()},
    }
    files = {f"{FOLDER}/{name}": data for name, data in files.items()}
    return routed, Build(design.manifest | {"board": described | more}, design.files | files)
