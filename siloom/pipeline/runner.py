"""Runs the steps of a compile: it shows progress, measures each step, and lets instruments see the IR around it."""

import re
import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.ir.registry import context
from siloom.ir.text import Source
from siloom.pipeline.instruments import Step, current_instruments
from siloom.pipeline.locations import LocationKeeper
from siloom.support.columns import table
from siloom.support.errors import CompileError
from siloom.support.files import write_atomically
from siloom.support.printing import elided_text

_NOTE = "It happened in: "


@dataclass(frozen=True)
class Timing:
    """One step's own time, without that of the steps within it, and the process's peak memory when it ended."""

    step: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


class Runner:
    """Call it as `runner(a_pass, module)`, or wrap other work in `with runner.step(name)`."""

    def __init__(
        self, dump_to: Path | None = None, progress: Callable[[str], None] | None = None, ctx: Context | None = None
    ) -> None:
        self.timings: list[Timing] = []
        self.notices: list[str] = []
        self.warnings: list[str] = []
        self._context, self._dump_to, self._progress = ctx or context(), dump_to, progress
        self._open: list[str] = []
        self._dumps = 0
        self._keep_locations = LocationKeeper()
        self._accounted = 0.0, 0.0
        """The wall and CPU time of all the steps that have ended, with that of their instruments."""

    def __call__(self, a_pass: ModulePass, module: ModuleOp) -> None:
        with self.step(a_pass.name, module, a_pass), self.current():
            self._apply(a_pass, module)

    def _apply(self, a_pass: ModulePass, module: ModuleOp) -> None:
        if not hasattr(a_pass, "pdl_file"):
            a_pass.apply(self._context, module)
            return
        if a_pass.pdl_file:
            # xDSL opens this file itself, and crashes on a missing or faulty one. Reading it also marks it as an input.
            source = Source.read(Path(a_pass.pdl_file))
            source.verify(source.parse(self._context))
        try:
            a_pass.apply(self._context, module)
        except Exception as error:  # The patterns are the user's, and xDSL's interpreter fails on them in many ways.
            raise CompileError(f"a PDL pattern cannot be applied: {str(error).partition('\n')[0]}") from None

    @contextmanager
    def dumping(self, folder: Path | None) -> Iterator[None]:
        before, self._dump_to = self._dump_to, folder or self._dump_to
        try:
            yield
        finally:
            self._dump_to = before

    @contextmanager
    def current(self) -> Iterator[None]:
        """Also run the passes that passes run, such as those of `siloom-compile`."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def quietly(self, a_pass: ModulePass, module: ModuleOp) -> None:
        """Run a pass of a trial, which is neither shown nor measured by itself."""
        with self._entered(a_pass.name), self._watched(Step(a_pass.name, module, a_pass, len(self._open), trial=True)):
            self._apply(a_pass, module)

    @contextmanager
    def step(self, name: str, module: ModuleOp | None = None, a_pass: ModulePass | None = None) -> Iterator[None]:
        """Measure the work inside. If it changes a module, instruments see that, and it is dumped afterwards."""
        outer = self._unaccounted()
        with self._entered(name), ExitStack() as around:
            self._show()
            if module is not None:
                around.enter_context(self._watched(Step(name, module, a_pass, len(self._open))))
                around.enter_context(self._keep_locations(module))
            start = self._unaccounted()
            yield
            wall, cpu = self._since(start)
            self.timings.append(Timing(name, wall, cpu, _peak_bytes()))
        self._show()
        if module is not None:
            self.dump(name, module)
        wall, cpu = self._since(outer)
        self._accounted = self._accounted[0] + wall, self._accounted[1] + cpu

    def _unaccounted(self) -> tuple[float, float]:
        """Clocks that leave out the steps that have ended."""
        return time.perf_counter() - self._accounted[0], time.process_time() - self._accounted[1]

    def _since(self, start: tuple[float, float]) -> tuple[float, float]:
        wall, cpu = self._unaccounted()
        return wall - start[0], cpu - start[1]

    @contextmanager
    def _entered(self, name: str) -> Iterator[None]:
        """A crash says in which steps it happened."""
        self._open.append(name)
        try:
            yield
        except Exception as error:
            noted = any(note.startswith(_NOTE) for note in getattr(error, "__notes__", ()))
            if not noted and not isinstance(error, CompileError):
                error.add_note(_NOTE + ": ".join(self._open))
            raise
        finally:
            self._open.pop()

    @contextmanager
    def _watched(self, step: Step) -> Iterator[None]:
        with ExitStack() as stack:
            for instrument in current_instruments():
                stack.enter_context(instrument(step))
            yield

    def dump(self, name: str, module: ModuleOp) -> None:
        if self._dump_to is not None:
            self._dumps += 1
            path = self._dump_to / f"{self._dumps:03}-{re.sub(r'[^\w-]', '-', name)}.mlir"
            write_atomically(path, f"{elided_text(module)}\n".encode())

    def _show(self) -> None:
        if self._progress:
            self._progress(": ".join(self._open))


_CURRENT = ContextVar[Runner]("runner")


def current_runner() -> Runner:
    return _CURRENT.get(None) or Runner()


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def timing_table(timings: Sequence[Timing], least: float = 0) -> str:
    """The passes whose runs together took `least` seconds of CPU or more, and the total of all."""

    def row(name: str, runs: Sequence[Timing]) -> list[object]:
        wall, cpu = sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)
        return [name, len(runs), f"{wall:.2f}", f"{cpu:.2f}", max(run.peak_bytes for run in runs) >> 20]

    by_step: dict[str, list[Timing]] = {}
    for timing in timings:
        by_step.setdefault(timing.step, []).append(timing)
    shown = {step: runs for step, runs in by_step.items() if not least or sum(r.cpu_seconds for r in runs) >= least}
    rows = [*(row(step, runs) for step, runs in shown.items()), row("total", timings)]
    return table(["pass", "runs", "wall s", "CPU s", "peak MB"], rows)
