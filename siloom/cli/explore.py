"""`siloom explore`."""

import argparse
import itertools
import os
import sys
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from siloom.artifacts.directory import check_writable, write_build
from siloom.cli.flags import add_compile_flags, given_options
from siloom.cli.progress import Progress
from siloom.support.errors import CompileError
from siloom.support.guard import check_outputs
from siloom.support.options import Options

_MOST_POINTS = 10_000
_TABLE, _PLOT, _LEDGER = "explore.csv", "explore.svg", ".siloom-explore.json"


def _counts(text: str) -> list[int]:
    """Whole numbers between commas. `A..B` stands for A, 2A, 4A and so on, and then B."""
    counts = []
    for word in text.split(","):
        first, dots, last = word.partition("..")
        low, high = int(first), int(last if dots else first)
        if not 0 < low <= high:
            raise ValueError(word)
        counts += [*(low << shift for shift in range(((high - 1) // low).bit_length())), high]
    return counts


def _amounts(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


# argparse puts a type's name in its message.
_counts.__name__, _amounts.__name__ = "list of counts", "list of numbers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.conflict_handler = "resolve"  # The sweep's flags take the place of those for one value.
    add_compile_flags(parser)
    add = parser.add_argument
    add("-o", dest="directory", type=Path, default=Path("explore"), metavar="DIR", help="default: explore")
    add = parser.add_argument_group("the sweep", "Every combination is compiled.").add_argument
    add("--cycles", dest="all_cycles", type=_counts, metavar="N,...", help="such as 1,16,64; 16..1024 doubles from 16")
    add("--bits", dest="all_bits", type=_counts, metavar="N,...", help="widths for a float model, with --calibration")
    add("--clock-mhz", dest="all_clocks", type=_amounts, metavar="F,...", help="clocks (default: 100)")
    where = parser.add_argument_group("where it runs").add_mutually_exclusive_group().add_argument
    where("--jobs", "-j", type=int, metavar="N", help="local processes at a time (default: one a core)")
    where("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers have siloom installed")


def run(arguments: argparse.Namespace) -> None:
    from siloom.api.explore import Outcome, Point, Study, explore, results, workers
    from siloom.support.device_files import load_device

    options, folder = Options(**given_options(arguments)), arguments.directory
    axes = (arguments.all_cycles or [None], arguments.all_bits or [None], arguments.all_clocks or [Options.clock_mhz])
    points = list(itertools.islice(itertools.starmap(Point, itertools.product(*axes)), _MOST_POINTS + 1))
    if len(points) > _MOST_POINTS:
        raise CompileError(f"a sweep may have at most {_MOST_POINTS:,} points", remedy="Give fewer values.")
    points = list(dict.fromkeys(points))
    for point in points:
        replace(options, **asdict(point))  # Options checks itself.
    if (jobs := (os.process_cpu_count() or 1) if arguments.jobs is None else arguments.jobs) < 1:
        raise CompileError(f"--jobs is {jobs}", remedy="Give a whole number of at least 1.")
    check_writable(folder)

    heard: list[bool] = []
    with Progress() as show:

        def hear(outcome: Outcome, known: bool) -> None:
            heard.append(known)
            if not known:
                show.say(f"[{len(heard)}/{len(points)}] {outcome.point}: {'failed' if outcome.failure else 'done'}")
            show(f"{len(heard)} of {len(points)} points are done")

        show("reading the model")
        study = Study.of(arguments.model, options, must_fit=arguments.device is not None and not options.force)
        check_outputs(folder / _TABLE, folder / _PLOT)
        show(f"compiling {len(points)} points")
        where = partial(workers.locally, jobs)
        if arguments.scheduler:
            where = partial(workers.on_cluster, arguments.scheduler, show.say)
        outcomes = explore(study, points, folder / "points", where, hear)
    if any(heard):
        print(f"siloom: notice: {sum(heard)} of {len(points)} points are from an earlier run", file=sys.stderr)
    print(results.as_table(outcomes), flush=True)
    if all(outcome.failure for outcome in outcomes):
        raise CompileError("no point compiled", remedy="Each one's reason is above.")
    plot = results.as_plot(outcomes, load_device(options.device).name)
    files = {_TABLE: results.as_csv(outcomes).encode(), _PLOT: plot.encode()}
    write_build(folder, files, force=options.force, ledger=_LEDGER)
    print(f"Wrote {folder / _TABLE} and {folder / _PLOT}")
