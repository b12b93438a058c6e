"""The long campaign. Run it as `make campaign`, or as `PYTHONPATH=tests python -m campaign`."""

import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import coverage, runs
from .cases import Case, draw, numbered
from .choices import Choices, shrink
from .levels import REFUSED, check_hardware, check_model, check_software
from .sketch import SMALL, USUAL, Size


class Depth(NamedTuple):
    check: Callable
    count: int
    text: str
    first: int  # the number of its first graph
    size: Size = USUAL
    thorough_share: int = 10


DEPTHS = {
    "rtl": Depth(check_hardware, 300, "graphs to take to simulated RTL", 2 * 10**9),
    "software": Depth(check_software, 2000, "graphs to take through every interpreter, to pipelined netlists", 10**9),
    "model": Depth(check_model, 5000, "graphs to take to the software model", 0),
    "small": Depth(check_model, 0, "smaller graphs to take to the software model", 3 * 10**9, SMALL, 100),
}
MOST_REFUSED = 0.01
HANG_SECONDS = 300


def outcome(check, case, thorough):
    """What the check gives, or else its error."""
    try:
        runs.limit_time(HANG_SECONDS)
        return check(case, thorough)
    except (Exception, runs.Hang) as error:
        return error
    finally:
        runs.limit_time(0)


def shrunk(number, check, thorough, error, most_trials=300, size=USUAL):
    """The simplest graph found that fails as this one did."""

    def fails(case):
        return isinstance(other := outcome(check, case, thorough), BaseException) and runs.kind_of(other) == kind

    kind = runs.kind_of(error)
    return shrink(Choices(number), partial(draw, size=size), fails, 0 if isinstance(error, runs.Hang) else most_trials)


def trial(name, options, number):
    depth = DEPTHS[name]
    check, case, thorough = depth.check, numbered(number, size=depth.size), number % depth.thorough_share == 0
    entry = {"digest": case.digest, "flags": coverage.flags(case), "operators": sorted(coverage.operators(case.model))}
    if not isinstance(found := outcome(check, case, thorough), BaseException):
        return entry | {"verdict": found.verdict, "also": sorted(found.also)}
    error, path = found, options.folder / f"{name}-{number}.txt"
    path.with_suffix(".log").write_text("".join(traceback.format_exception(error)))
    path.write_text(repr(case))
    if not options.no_shrink:
        path.write_text(repr(shrunk(number, check, thorough, error, size=depth.size)))
    return entry | {"verdict": runs.FAILED, "kind": f"{runs.kind_of(error)}; see {path}"}


def print_coverage(entries):
    def every(key):
        return [word for entry in entries for word in entry.get(key, ())]

    print(f"  different graphs: {len({entry['digest'] for entry in entries if 'digest' in entry}):,}")
    print(f"  also: {runs.tally(every('also'))}")
    print(f"  flags: {runs.tally(every('flags'))}")
    print(f"  fabric operators never drawn: {', '.join(sorted(coverage.undrawn(every('operators')))) or 'none'}")


def main():
    parser = runs.parser("Check random quantised graphs at every level of the compiler.", "build/campaign")
    for name, depth in DEPTHS.items():
        parser.add_argument(f"--{name}", type=int, default=depth.count, help=f"{depth.text} (default: %(default)s)")
    parser.add_argument("--no-shrink", action="store_true", help="keep a failing graph as it was drawn")
    parser.add_argument(
        "--replay", choices=DEPTHS, help="check the graph on standard input to this depth, and no other"
    )
    options = parser.parse_args()
    if options.replay:
        return print(DEPTHS[options.replay].check(Case.parse(sys.stdin.read()), True))
    names, end = [name for name in DEPTHS if getattr(options, name)], time.monotonic() + 60 * options.minutes
    failed = False
    for place, name in enumerate(names):
        first, now = options.seed + DEPTHS[name].first, time.monotonic()
        deadline = now + (end - now) / (len(names) - place)  # An even share of the time that is left.
        numbers = range(first, first + getattr(options, name))
        print_coverage(entries := runs.run(name, partial(trial, name, options), numbers, options, deadline))
        failed |= any(entry["verdict"] == runs.FAILED for entry in entries)
        if sum(entry["verdict"] == REFUSED for entry in entries) > 1 + MOST_REFUSED * len(entries):
            failed = True
            print(f"  {runs.FAILED}: over {MOST_REFUSED:.0%} of the graphs are refused")
    return failed


if __name__ == "__main__":
    runs.start(main)
