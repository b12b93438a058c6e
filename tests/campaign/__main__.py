"""The long campaign. Run it as `make campaign`, or as `PYTHONPATH=tests python -m campaign`."""

import argparse
import gc
import itertools
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings

from .cases import cases
from .levels import check_hardware, check_software

EXAMPLES_A_SEED = 50
THOROUGH_SHARE = 10
HANG_SECONDS = 120  # of this process's CPU time, for one graph


class Journal:
    """A line for each graph that has passed, and for each seed that is done, so that a campaign can be resumed."""

    def __init__(self, path):
        self.path = path
        self.lines = [line.split("\t") for line in path.read_text().splitlines()] if path.exists() else []
        self.known = {line[0] for line in self.lines}
        self.verdicts = Counter(line[1] for line in self.lines if len(line) > 1)

    def add(self, *fields):
        self.known.add(fields[0])
        self.verdicts.update(fields[1:2])
        with self.path.open("a") as file:
            print(*fields, sep="\t", file=file)


def hang(*_):
    raise TimeoutError(f"one graph took over {HANG_SECONDS} s")


def run_seed(number, check, journal, shrink):
    """Returns the smallest case that failed, if any did."""
    failed = []

    @seed(number)
    @settings(
        max_examples=EXAMPLES_A_SEED,
        phases=[Phase.generate, *([Phase.shrink] if shrink else [])],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        database=None,
        deadline=None,
    )
    @given(cases())
    def passes(case):
        if case.digest in journal.known:
            return
        failed.append(case)
        started, thorough = time.process_time(), int(case.digest, 16) % THOROUGH_SHARE == 0
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        verdict = check(case, thorough)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        operators = " ".join(node.op_type for node in failed.pop().model.graph.node)
        journal.add(case.digest, verdict, "text" * thorough, f"{time.process_time() - started:.2f}", operators)

    try:
        passes()
    except Exception as error:
        error.__notes__ = []
        traceback.print_exc(limit=-4)
        if not failed:
            raise
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return failed[-1] if failed else None


def run(name, check, count, first_seed, options):
    journal, failures = Journal(options.folder / f"{name}.tsv"), 0
    for number in itertools.count(first_seed):
        if journal.verdicts.total() >= count or failures == options.max_failures:
            break
        if f"seed {number}" in journal.known:
            continue
        if case := run_seed(number, check, journal, not options.no_shrink):
            path, failures = options.folder / f"{name}-{number}.txt", failures + 1
            path.write_text(repr(case))
            print(f"seed {number} fails: {path}", flush=True)
        else:
            journal.add(f"seed {number}")
            print(f"{name}: {journal.verdicts.total()} of {count} graphs", flush=True)
    print(f"{name}: {journal.verdicts.total()} graphs passed, {dict(journal.verdicts)}; {failures} seeds failed")
    return failures


def main():
    parser = argparse.ArgumentParser(description="Check random quantised graphs at every level of the compiler.")
    parser.add_argument("--software", type=int, default=5000, help="graphs to take through the interpreters")
    parser.add_argument("--rtl", type=int, default=300, help="further graphs to take to simulated RTL")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--folder", type=Path, default=Path("build/campaign"), help="for the journals and the failures")
    parser.add_argument("--max-failures", type=int, default=10, help="stop after this many")
    parser.add_argument("--no-shrink", action="store_true", help="keep a failing graph as it was drawn")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    gc.set_threshold(100_000)  # The IR is all cycles, and collecting them often is slow.
    signal.signal(signal.SIGVTALRM, hang)
    failures = run("rtl", check_hardware, options.rtl, options.seed + 10**6, options)
    return bool(failures + run("software", check_software, options.software, options.seed, options))


if __name__ == "__main__":
    sys.exit(main())
