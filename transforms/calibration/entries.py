"""The quantisers that the model's inputs and states meet. Their ranges say which samples the design can answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, SSAValue

from siloom.dialects.onnx import Quantiser, input_names
from siloom.support.arrays import Array
from siloom.transforms.calibration.simulation import FLAG_GRID, Scheme, Simulation, spread
from siloom.transforms.calibration.sites import Site, Use
from siloom.transforms.onnx.state import pairs_of
from siloom.transforms.place.dataflow import reads
from siloom.transforms.place.extract import boundary_names, extract
from siloom.transforms.place.loop import Loop, loop_of

MOST_FEATURES = 1024
PIXEL_LEVELS = 256


@dataclass(frozen=True)
class Entry:
    """One quantiser. It clips these `results` of the front, which come from `inputs`, outside `low` to `high`."""

    inputs: list[str]
    results: list[int]
    low: float
    high: float
    step: float
    flag: bool
    """It has one bit, and so holds only 0 and 1."""


@dataclass(frozen=True)
class Front:
    """A copy of the float graph, from its inputs to their first quantisers, and the range `seen` of each such input."""

    function: FuncOp
    entries: list[Entry]
    seen: dict[str, tuple[Array, Array]]
    rms: dict[str, tuple[float, float]]
    """Of each such input's faintest sample, and of all its samples."""


def front_of(simulation: Simulation, scheme: Scheme, samples: Sequence[Array]) -> Front | None:
    """None if calibration rounds no input. Call this before any quantiser is written."""
    function, tensors, entries = simulation.executor.function, list[SSAValue](), []
    names = dict(zip(function.args, input_names(function), strict=True))
    given = dict(zip(names.values(), samples, strict=True))
    for pair in pairs_of(function):
        del names[pair.argument]
    for site in simulation.plan.sites:
        if found := _first_rounded(site, simulation):
            tensors += [value for value in found if value not in tensors]
            inputs = [name for value, name in names.items() if any(value in each for each in found.values())]
            low, high = simulation.covered_range(site, scheme)
            grid = scheme.grids[site]
            entries.append(Entry(inputs, list(map(tensors.index, found)), low, high, grid.scale, grid == FLAG_GRID))
    if not entries:
        return None
    seen = {name: seen_range(given[name]) for entry in entries for name in entry.inputs}
    copy = extract([], tensors, boundary_names(function), inputs=list(names)).function
    return Front(copy, entries, seen, {name: _rms(given[name]) for name in seen})


def _rms(samples: Array) -> tuple[float, float]:
    squares = np.array([np.square(sample, dtype=np.float64).mean() for sample in samples])
    return float(np.sqrt(squares.min())), float(np.sqrt(squares.mean()))


def calibrated_loop(simulation: Simulation, scheme: Scheme, samples: Sequence[Array]) -> Loop | None:
    """None if no quantiser depends on a state. Call this too before any is written.

    A state's own quantiser has room to spare, so as a rule it is one behind it that saturates first.
    """
    function = simulation.executor.function
    pairs = pairs_of(function)
    following: dict[SSAValue, SSAValue] = {pair.argument: pair.following for pair in pairs}
    reached = set(following)
    for op in function.body.ops if pairs else ():
        reached.update(() if reached.isdisjoint(reads(op)) else op.results)
    clipped = [
        (following.get(value, value), simulation.covered_range(site, scheme))
        for site in simulation.plan.sites
        for value in dict.fromkeys(use.value for use in site.readers)
        if value in reached
    ]
    seen = {pair.input: samples[pair.argument.index] for pair in pairs}
    usual = {name: (float(array.min()), float(array.max())) for name, array in seen.items()}
    return loop_of(function, usual, clipped) if clipped else None


def _first_rounded(site: Site, simulation: Simulation) -> dict[SSAValue, set[SSAValue]]:
    """The tensors that this is the first quantiser of, each with the arguments that it comes from.

    Its readers come first, since what a slice or a max pool drops on the way to them may be clipped with no harm.
    """
    plan, block = simulation.plan, simulation.executor.function.body.block
    rounded = {*plan.weights, *(place for other in plan.sites if other is not site for place in other.places)}
    states = {pair.argument for pair in pairs_of(simulation.executor.function)}
    for uses in (site.readers, site.places):
        outer = (use.value for use in uses if use.op.parent is block)
        sources = {value: _unrounded_sources(value, rounded) for value in outer}
        if found := {value: each for value, each in sources.items() if each and each.isdisjoint(states)}:
            return found
    return {}


def seen_range(samples: Array) -> tuple[Array, Array]:
    """The least and greatest value of each element of an input, or of all together where they are of one kind.

    Pixels are of one kind: one at the border that stayed dark in these samples may well be as bright as any other.
    """
    low, high = samples.min(axis=0).astype(np.float64), samples.max(axis=0).astype(np.float64)
    alike = np.quantile(high - low, 0.5, method="lower") > (high.max() - low.min()) / 2
    if low.size > MOST_FEATURES or (alike and np.unique(spread([samples], PIXEL_LEVELS)[0]).size <= PIXEL_LEVELS):
        return np.asarray(low.min()), np.asarray(high.max())
    return low.ravel(), high.ravel()


def _unrounded_sources(value: SSAValue, rounded: set[Use]) -> set[SSAValue]:
    """The arguments that a value is computed from, or none if a quantiser or a loop lies on the way."""
    seen, pending = {value}, [value]
    while pending:
        if isinstance(op := pending.pop().owner, Block):
            continue
        uses = [Use(op, slot) for slot in range(len(op.operands))]
        if op.regions or Quantiser.of(op) or rounded.intersection(uses):
            return set()
        pending += set(op.operands) - seen
        seen.update(op.operands)
    return {each for each in seen if isinstance(each.owner, Block)}
