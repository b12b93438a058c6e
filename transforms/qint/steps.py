"""Choose the smallest circuit for each step function."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import ceil, prod

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from siloom.dialects import qint
from siloom.dialects.options import options_of, rate_of
from siloom.dialects.qint import Builder, constant_value, range_of, shape_of
from siloom.dialects.qint.arrays import exact
from siloom.support.arrays import Array, compact, with_rank
from siloom.support.device_files import load_device
from siloom.support.options import Options
from siloom.transforms import cost
from siloom.transforms.qint.lines import Line, Stairs, fit_line, fit_line_with_ties, fit_two_lines
from siloom.transforms.qint.rewriting import rewrite

MAX_TABLE = 1 << 16
_USUAL_CYCLES = 256

type Circuit = Callable[[Builder, SSAValue], SSAValue]


@dataclass(frozen=True)
class ImplementSteps(ModulePass):
    """Replaces each `qint.step` by a multiply-add-shift or a table that gives the same codes, if that is smaller.

    A step that stays becomes comparators, as a staged search if it has many levels. How many copies of the circuit
    there will be follows from the option `cycles`.
    """

    name = "qint-implement-steps"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, partial(self._implement, options_of(op), rate_of(op) or _USUAL_CYCLES), repeat=False)

    def _implement(self, options: Options, cycles: int, b: Builder, op: qint.QintOp) -> SSAValue | None:
        if not isinstance(op, qint.StepOp) or (thresholds := constant_value(op.thresholds)) is None:
            return None
        if range_of(op.input).magnitude >= 2**60:
            return None
        step = _Step.of(b, op, thresholds)
        device = load_device(options.device)
        lanes = ceil(prod(shape_of(op.result)) / cycles)

        def price(circuit: Circuit) -> float:
            block = Block(arg_types=[op.input.type])
            scratch = Builder(block)
            scratch.intervals[block.args[0]] = b.bounds(op.input)
            circuit(scratch, block.args[0])
            parts = (each for each in block.ops if isinstance(each, qint.PointwiseOp))
            return sum(
                cost.price(cost.ArithmeticCost.of(each).area(lanes, device, options.use_dsp), device) for each in parts
            )

        return min(step.circuits(range_of(op.input)), key=price)(b, op.input)


@dataclass(frozen=True)
class _Step:
    stairs: Stairs
    shape: tuple[int, ...]  # of the channels
    base: int

    @staticmethod
    def of(b: Builder, op: qint.StepOp, thresholds: Array) -> "_Step":
        """Keeps only what matters within each channel's range of inputs."""
        rank = len(shape_of(op.result))
        thresholds = with_rank(thresholds, rank + 1)
        shared = tuple(axis for axis in range(rank) if thresholds.shape[axis] == 1)
        low, high = (with_rank(end, rank) for end in b.bounds(op.input))
        ends = low.min(shared, keepdims=True), high.max(shared, keepdims=True)
        low, high = (np.broadcast_to(end, thresholds.shape[:-1]).reshape(-1, 1).astype(np.int64) for end in ends)
        rows = np.clip(thresholds.reshape(len(low), -1), low, high + 1).astype(np.int64)
        last = max(int((rows <= high).any(axis=0).sum()), 1)
        first = min(int((rows <= low).all(axis=0).sum()), last - 1)
        return _Step(Stairs(rows[:, first:last], low, high), thresholds.shape[:-1], op.base.value.data + first)

    @property
    def levels(self) -> int:
        return int(self.stairs.thresholds.shape[1])

    def circuits(self, inputs: qint.Range) -> Iterator[Circuit]:
        """Each is offered as it is, and behind a saturation that leaves it fewer bits of input."""
        options: list[Circuit] = [self._search]
        if line := fit_line(self.stairs):
            options.append(partial(self._line, line, self.base, self.levels))
        if (line is None or line.multiplier.max() > 1) and (line_with_ties := fit_line_with_ties(self.stairs, line)):
            options.append(partial(self._line, line_with_ties, self.base, self.levels))
        if len(options) == 1 and self.levels > 3 and (pair := fit_two_lines(self.stairs)):
            options.append(partial(self._two_lines, *pair))
        useful = self._useful_inputs()
        # A channel whose inputs all lie beyond that range would be moved outside its own, where no fit holds.
        saturates = np.all(self.stairs.high >= useful.lo) and np.all(self.stairs.low <= useful.hi)
        for option in options:
            yield option
            if saturates:
                yield partial(_saturated, option, useful)
        if (inputs.hi - inputs.lo + 1) * prod(self.shape) <= MAX_TABLE:
            yield self._table
        if (useful.hi - useful.lo + 1) * prod(self.shape) <= MAX_TABLE:
            yield partial(_saturated, self._table, useful)

    def _useful_inputs(self) -> qint.Range:
        """A range of whole bits outside which no channel changes its code."""
        thresholds = self.stairs.thresholds
        inside = thresholds[(thresholds > self.stairs.low) & (thresholds <= self.stairs.high)]
        needed = qint.Range(int(inside.min(initial=1)) - 1, int(inside.max(initial=0)))
        half = 1 << needed.bits - 1
        return qint.Range(-half, half - 1) if needed.lo < 0 else qint.Range(0, 2 * half - 1)

    def _per_channel(self, values: Array) -> Array:
        return compact(exact(values).reshape(self.shape))

    def _search(self, b: Builder, x: SSAValue) -> SSAValue:
        low, high = range_of(x)
        thresholds = self.stairs.thresholds
        thresholds = np.where(
            thresholds <= self.stairs.low, low, np.where(thresholds > self.stairs.high, high + 1, thresholds)
        )
        return b.step(x, thresholds.reshape(*self.shape, -1), self.base)

    def _table(self, b: Builder, x: SSAValue) -> SSAValue:
        inputs = np.arange(range_of(x).lo, range_of(x).hi + 1)
        reachable = np.clip(inputs, self.stairs.low, self.stairs.high)
        rows = [np.searchsorted(*pair, "right") for pair in zip(self.stairs.thresholds, reachable, strict=True)]
        starts = self._per_channel(np.arange(len(rows)) * len(inputs) - inputs[0])
        return b.lookup(b.add(x, starts) if starts.any() else x, np.concatenate(rows).astype(object) + self.base)

    def _line(self, line: Line, base: int, levels: int, b: Builder, x: SSAValue) -> SSAValue:
        """The base goes into the bias, except for an odd one after ties to even, which would change their parity."""
        base_before = base if line.parity is None else (base - line.parity) & ~1
        multiplier, bias = (
            self._per_channel(line.multiplier),
            self._per_channel(line.bias + (base_before << line.shift)),
        )
        y = x if np.all(multiplier == 1) else b.mul(x, multiplier)
        y = b.add(y, bias) if bias.any() else y
        if line.parity is None:
            return b.clamp(b.shift(y, line.shift), base, base + levels)
        y, odd = b.shift(b.shift(y, line.guard), line.shift - line.guard, "half_even"), (base - line.parity) & 1
        return b.clamp(b.add(y, 1) if odd else y, base, base + levels)

    def _two_lines(self, knee: int, lower: Line, upper: Line, b: Builder, x: SSAValue) -> SSAValue:
        below, above = self._line(lower, self.base, knee, b, x), self._line(upper, 0, self.levels - knee, b, x)
        return b.add(below, above)


def _saturated(circuit: Circuit, useful: qint.Range, b: Builder, x: SSAValue) -> SSAValue:
    return circuit(b, b.clamp(x, *useful))
