"""Compile for a board, and go on adjusting until the design fits it and meets its clock."""

import math
from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from typing import Any

from siloom.api.compiler import compile_with, split_passes, with_its_options
from siloom.api.design import Design
from siloom.artifacts.manifest import rounded
from siloom.artifacts.performance import excess
from siloom.dialects.onnx import main_function
from siloom.frontends.frameworks import exported
from siloom.pipeline.levels import level_of, with_passes
from siloom.pipeline.prepare import Model, prepare, read_model
from siloom.pipeline.requirements import check_requirements
from siloom.pipeline.resuming import read_ir
from siloom.pipeline.runner import Runner
from siloom.runtime.build import Build
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError, TooManyWeights
from siloom.support.guard import guarding
from siloom.support.options import Options, spelled
from siloom.support.resources import Resources
from siloom.tools.boards import Setup, hardware_of, implemented, link_area, linked
from siloom.tools.boards.catalogue import board_named
from siloom.tools.boards.flows import Routed
from siloom.transforms.onnx.state import pairs_of
from siloom.transforms.place.dataflow import elements, multiplications, operators

BAUD = 1_000_000

_UNLINKED = ("reloadable", "external_memory")
"""Their buses have no place on the serial link."""
_ROUTINGS = 4
_FULLEST = 0.85
"""Of the LUTs. A fuller chip seldom routes."""
_MOST_MULTIPLIERS = 256
_NO_RATE_HELPS = "No slower rate helps. A smaller model, fewer --bits or a larger board may."


def build(
    model: Model | Any,
    board: str,
    *,
    baud: int = BAUD,
    example_inputs: Any = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Design:
    """Compile a model as `compile` does, and add a bitstream for a board. Run it with `engine="board"`."""
    chosen = board_named(board)
    if load_device(options.get("device", chosen.device)).name != chosen.device:
        raise CompileError(f"the chip on {chosen.name} is {chosen.device}", remedy="Drop --device.")
    if unlinked := [name for name in _UNLINKED if options.get(name)]:
        raise CompileError(f"a board's serial link does not carry {spelled(unlinked[0])}", remedy="Drop it.")
    options["passes"], objects = split_passes(options.get("passes", ()))
    with guarding(), with_passes(objects):
        model, options = with_its_options(exported(model, example_inputs), options)
        clock_mhz = options.get("clock_mhz", chosen.oscillator_mhz)
        wishes = replace(Options(**options), clock_mhz=clock_mhz, device=chosen.device)
        setup = Setup(chosen, wishes.clock_mhz, baud)
        setup.check()
        return Design.of(_Attempts(model, wishes, options.keys(), setup, progress or (lambda status: None)).run())


class _Attempts:
    """What the user `named` is never adjusted."""

    def __init__(
        self, model: Model, wishes: Options, named: Collection[str], setup: Setup, progress: Callable[[str], None]
    ) -> None:
        self.model, self.plan, self.named, self.setup, self.progress = model, wishes, named, setup, progress
        self.available, self.notices = load_device(wishes.device).resources, list[str]()
        self.rate_is_free = not {"cycles", "latency", "combinational"} & set(named) and not _is_folded(model)
        if self.rate_is_free:
            self.plan = replace(wishes, cycles=self._rate_of_line())

    def run(self) -> Build:
        for seed in range(1, _ROUTINGS + 1):
            design, last = self._fitted(), seed == _ROUTINGS

            def keep(routed: Routed, anyway: bool = last and self.plan.force) -> bool:
                return anyway or (routed.mhz or 0) >= self.setup.needed_mhz

            def show(status: str, again: str = f", attempt {seed}" * (seed > 1)) -> None:
                self.progress(status + again)

            routed, done = implemented(linked(design, self.setup), self.setup, seed, keep, show)
            miss = self._miss(routed)
            if done:
                done.timings = design.timings
                done.manifest["notices"] += self.notices
                done.manifest["warnings"] += [miss.cause] if miss else []
                return done
            assert miss
            if last or not self._adjust(design, routed):
                raise miss
            self.notices.append(f"on attempt {seed} {miss.cause}")
        raise AssertionError

    def _rate_of_line(self) -> int | None:
        """One bit's time for each element: the design is never the slower of the two, and is no larger than need be."""
        if (text := read_ir(self.model)) is not None and level_of(text) != "onnx":
            return None
        module, _ = read_model(self.model, runner := Runner(progress=self.progress))
        prepare(module, self.plan, runner)
        function = main_function(module)
        assert function.body.block.last_op is not None
        moved = sum(map(elements, (*function.args, *function.body.block.last_op.operands)))
        moved -= 2 * sum(elements(pair.argument) for pair in pairs_of(function))
        return max(moved * self.setup.divisor, sum(map(multiplications, operators(function))) // _MOST_MULTIPLIERS)

    def _fitted(self) -> Build:
        """A design that is estimated to fit, or at least not surely to miss."""
        before = math.inf
        while True:
            try:
                design = compile_with(self.model, self.plan, self.progress)
            except TooManyWeights as error:  # Its own remedies are flags that a board does not take.
                raise CompileError(error.cause, remedy=_NO_RATE_HELPS) from None
            check_requirements(design.manifest, self.plan, (), lambda other: compile_with(self.model, other).manifest)
            used = Resources(**design.manifest["estimate"]) + link_area(hardware_of(design.manifest), self.setup.board)
            share = replace(used, lut=used.lut / _FULLEST).share_of(self.available)
            if share <= 1:
                return design
            if share < 0.95 * before and self._slow_down(design, share):
                before = share
            elif used.dsp > self.available.dsp and self._drop_dsp():
                before = math.inf
            elif over := excess(rounded(used), asdict(self.available), surely=True):
                raise CompileError(f"the design needs about {over} on {self.setup.board.name}", remedy=self._smaller())
            else:
                return design

    def _slow_down(self, design: Build, share: float) -> bool:
        """Once a design is much faster than it was asked to be, it is as small as it gets."""
        interval = max(design.manifest["cycles_per_inference"], 1)
        if not self.rate_is_free or 4 * interval < (cycles := self.plan.cycles or interval):
            return False
        self.plan = replace(self.plan, cycles=math.ceil(cycles * min(max(1.25 * share, 2), 1000)))
        return True

    def _drop_dsp(self) -> bool:
        if not self.plan.use_dsp or "use_dsp" in self.named:
            return False
        self.plan = replace(self.plan, use_dsp=False)
        return True

    def _adjust(self, design: Build, routed: Routed) -> bool:
        """Whether another attempt is worth making. Each has a new seed too."""
        if routed.mhz is None:
            return self._slow_down(design, max((used / there for used, there in routed.cells.values()), default=1))
        if not _is_folded(self.model):
            self.plan = replace(self.plan, clock_mhz=1.1 * self.plan.clock_mhz * self.setup.needed_mhz / routed.mhz)
        return True

    def _miss(self, routed: Routed) -> CompileError | None:
        if routed.mhz is None:
            kind, (used, there) = max(routed.cells.items(), key=lambda item: item[1][0] / item[1][1])
            cause = f"the design could not be placed and routed on {self.setup.board.name}"
            return CompileError(f"{cause}: it takes {used:,} {kind} cells of {there:,}", remedy=self._smaller())
        if routed.mhz < self.setup.needed_mhz:
            cause = f"the routed design reached {routed.mhz:.1f} MHz, short of {self.setup.clock_mhz:g} MHz"
            return CompileError(cause, remedy="Give a lower --clock-mhz. --force writes the bitstream as it is.")
        return None

    def _smaller(self) -> str:
        if self.rate_is_free:
            return _NO_RATE_HELPS
        return "Raise --cycles, or leave the rate to siloom."


def _is_folded(model: Model) -> bool:
    """IR below `qint` has its rate already."""
    return (text := read_ir(model)) is not None and level_of(text) not in ("onnx", "qreal", "qint")
