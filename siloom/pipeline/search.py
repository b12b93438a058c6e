"""Finding a folding that meets --cycles and --latency.

Folding alone settles the interval of a design without loops. A loop's period and a design's latency also depend on the
kernels' pipelines, which take long to build. So foldings are first tried with guessed pipelines.
"""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import ceil

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.artifacts.performance import misses_clock
from siloom.dialects import flow, qint
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import PRICES, device_of, notify, options_of, set_options
from siloom.dialects.state import loop_ops
from siloom.dialects.syntax import integer
from siloom.pipeline.levels import advance
from siloom.pipeline.runner import Runner, current_runner
from siloom.support.errors import CompileError
from siloom.support.options import Options
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.flow.clock import slowest_path
from siloom.transforms.flow.folding import Prices
from siloom.transforms.flow.layers import Outline, completed
from siloom.transforms.flow.legality import MissedTiming, missed_timing
from siloom.transforms.flow.schedule.elastic import schedule
from siloom.transforms.flow.schedule.record import Timing, timing_of
from siloom.transforms.qint.unroll import UnrollScans

_PRICES = (0.0, *(2 ** (half / 2) for half in range(-19, 44)))
"""The prices of a cycle that are tried, in LUTs. The search works on their indices."""
_EVERY_RATE = 8
"""Under --fixed-latency every rate up to this is tried, and above it the powers of two."""
_HOPELESS, _CONTROL = 2, 150
"""A faster design is not built if its plan costs so many times the best, and so many LUTs a layer more."""


@dataclass(frozen=True)
class SearchFolding(ModulePass):
    """Choose the prices by which flow-fold trades area for latency, and record them as `siloom.folding`.

    It tries the rest of the pipeline on copies of the integer program. Scans whose loop is too slow for the options
    `cycles` and `latency` are unrolled. Under `fixed_latency` a faster rate is taken if that is smaller. A module that
    has its prices is left alone.
    """

    name = "flow-search"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if PRICES in op.attributes:
            return
        options, runner = options_of(op), current_runner()
        scans = [each for each in only_function(op).body.ops if isinstance(each, qint.ScanOp)]
        loop, obstacle = max(scans, key=lambda scan: scan.steps, default=None), None
        if not loop or (not options.combinational and (options.cycles is None or options.cycles > loop.steps)):
            prices, timing = _Search(op, options, runner, loops=bool(loop or loop_ops(only_function(op)))).best()
            if not (loop and timing and (obstacle := missed_timing(timing, options, loop.node_name))):
                return prices.record(op)
        reason = f"{obstacle.cause}, so " if obstacle else "at this rate "
        notice = f"node {loop.node_name!r}: {reason}its {loop.steps} steps are unrolled"
        notify(op, notice)
        try:
            runner(UnrollScans(), op)
            self.apply(ctx, op)
            if obstacle:  # If unrolling fails too, the loop's own limit is the more useful message.
                advance(op.clone(), "flow", runner.quietly)
        except CompileError as error:
            raise (obstacle or error) from None


def _least(start: int, holds: Callable[[int], bool]) -> int:
    """The first price from `start` at which something holds, or else the last."""
    return start if holds(start) else start + 1 + bisect_left(range(start + 1, len(_PRICES) - 1), True, key=holds)


class _Search:
    def __init__(self, program: ModuleOp, options: Options, runner: Runner, loops: bool) -> None:
        self.program, self.options, self.runner, self.loops = program, options, runner, loops
        self.aim: int | None = None
        self.guess, self.streams = cache(self._guess), cache(self._streams)

    def best(self) -> tuple[Prices, Timing | None]:
        """Those of the smallest design that meets the options, or else the quickest. Its timing, if it was built."""
        if not self.loops and self.options.fixed_latency and (self.options.cycles or 1) > 1:
            return self._smallest(), None
        if not self.loops:
            return self._prices(self._latency_price(0), 0), None
        if self.options.cycles is not None:
            return self._meeting_cycles()
        # No layer need be faster than the loop. That rate was not asked for, so it is aimed at only once.
        self.aim = self._guess(0, 0).interval
        in_loop = self._loop_price(0, 0)
        prices = self._prices(self._latency_price(in_loop), in_loop)
        return prices, None if self.options.latency is None else self._build(prices)

    def _smallest(self) -> Prices:
        """Folding costs multiplexers and control, so a faster design may be smaller. Its ports are just the same."""
        assert self.options.cycles
        most, device = self.options.cycles, device_of(self.program)
        rates = sorted({*range(1, min(most, _EVERY_RATE) + 1), *(1 << n for n in range(most.bit_length())), most})
        plans: dict[str, tuple[float, Prices]] = {}
        for self.aim in reversed(rates):
            self.guess.cache_clear()
            try:
                prices = self._prices(self._latency_price(0), 0)
                layers = Outline.of(only_function(self._folded(prices))).layers
            except CompileError:
                if not plans:
                    raise
                break
            price = sum(cost.price(layer.estimate, device) for layer in layers)
            if plans and price > _HOPELESS * min(plan[0] for plan in plans.values()) + _CONTROL * len(layers):
                break
            plans[repr(layers)] = price, prices
        if len(candidates := [prices for _, prices in reversed(plans.values())]) == 1:
            return candidates[0]
        best, *slower = [(prices, *self._judged(prices)) for prices in candidates]
        for rival in slower:
            smaller = rival[2].lut <= best[2].lut and cost.price(rival[2], device) <= cost.price(best[2], device)
            best = rival if rival[1] < best[1] or (rival[1] == best[1] and smaller) else best
        return best[0]

    def _judged(self, prices: Prices) -> tuple[tuple[bool, ...], Resources]:
        """Whether a design misses its latency, its device and its clock; and its size."""
        module, device = self._built(prices), device_of(self.program)
        function, path = only_function(module), slowest_path(module)
        late, (_, area) = missed_timing(timing_of(function), self.options), completed(function, device)
        return (
            bool(late),
            area.share_of(device.resources) > 1,
            path is not None and misses_clock(path.mhz, self.options.clock_mhz),
        ), area

    def _meeting_cycles(self) -> tuple[Prices, Timing]:
        in_loop, error = -1, 0
        while True:
            in_loop = self._loop_price(in_loop + 1, error)
            timing = self._build(prices := self._prices(self._latency_price(in_loop), in_loop))
            if self._fast_enough(timing.interval) or in_loop == len(_PRICES) - 1:
                return prices, timing
            guessed = self.guess(0, in_loop).interval
            error = timing.interval - guessed
            in_loop = max(_least(in_loop, lambda each: self.guess(0, each).interval < guessed) - 1, in_loop)  # noqa: B023

    def _fast_enough(self, interval: int) -> bool:
        return interval <= (self.options.cycles or self.aim or interval)

    def _loop_price(self, start: int, error: int) -> int:
        least = _least(start, lambda price: self._fast_enough(self.guess(0, price).interval + error))
        return min(least, len(_PRICES) - 1)

    def _prices(self, price: int, in_loop: int) -> Prices:
        return Prices(_PRICES[price], _PRICES[in_loop], self.aim)

    def _streams(self, aim: int | None) -> ModuleOp:
        Prices(cycles=aim).record(module := self.program.clone())
        set_options(module, force=True)  # A trial may outgrow the device. Only the design that is chosen must not.
        advance(module, "streams", self.runner.quietly)
        return module

    def _folded(self, prices: Prices) -> ModuleOp:
        prices.record(module := self.streams(prices.cycles).clone())
        advance(module, "flow", self.runner.quietly)
        return module

    def _guess(self, price: int, in_loop: int, most_stages: int = 64) -> Timing:
        with self.runner.step("try a folding"):
            module = self._folded(self._prices(price, in_loop))
            for kernel in flow.kernels_of(module):
                stages = 1 + sum(cost.ArithmeticCost.of(op).stages for op in kernel.body.ops)
                kernel.latency = integer(min(ceil(stages * self.options.clock_mhz / 100), most_stages))
            return schedule(only_function(module), device_of(module)).timing

    def _built(self, prices: Prices) -> ModuleOp:
        with self.runner.step("try a design"):
            module = self._folded(prices)
            with suppress(MissedTiming):
                advance(module, "dp", self.runner.quietly)
            return module

    def _build(self, prices: Prices) -> Timing:
        return timing_of(only_function(self._built(prices)))

    def _latency_price(self, in_loop: int) -> int:
        """High enough to leave stages for the clock; failing that, one stage for each kernel, or none.

        Stages are given up rather than outgrow the device, if that makes the design fit.
        """
        limit, oversized = self.options.latency, []
        if limit is None or (self.aim or self.options.cycles) == 1 or self.options.combinational:
            return 0
        for most in (64, 1, 0):
            quickest = self._quickest(in_loop, most, limit)
            if self.guess(quickest, in_loop, most).latency <= limit:
                price = bisect_left(range(quickest), True, key=lambda p: self.guess(p, in_loop, most).latency <= limit)
                if self._fits(price, in_loop):
                    return price
                oversized.append(price)
        return oversized[0] if oversized else quickest

    def _quickest(self, in_loop: int, most_stages: int, limit: int) -> int:
        """A price that meets the limit, or else the one of least latency.

        That need not be the highest: wide beats behind a narrow port spend cycles in repacks.
        """
        top = len(_PRICES) - 1
        prices = [0, top, *(range(8, top, 8) if most_stages == 0 else ())]
        meeting = (price for price in prices if self.guess(price, in_loop, most_stages).latency <= limit)
        if (price := next(meeting, None)) is not None:
            return price
        return min(prices, key=lambda price: self.guess(price, in_loop, most_stages).latency)

    def _fits(self, price: int, in_loop: int) -> bool:
        module = self._folded(self._prices(price, in_loop))
        total = sum((layer.estimate for layer in Outline.of(only_function(module)).layers), Resources())
        return total.share_of(device_of(module).resources) <= 1
