"""The search for each unit's folding, priced together with the converters that it needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from math import inf

from xdsl.ir import SSAValue

from siloom.dialects.flow import Packing, stream_of
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.flow.converters import Intake, port_packings, route_area
from siloom.transforms.flow.units import Folding, Plan, Unit

_MOST_PRICED = 40
"""Of a unit's foldings, only this many of the cheapest have their converters priced."""
_WIDEST = 8
"""Nor do those that read many times more lanes than the cheapest."""


@dataclass(frozen=True)
class Aim:
    """A unit may take `cycles` steps. `haste` is what one step less is worth, in LUTs, down to `fewest` steps."""

    cycles: int
    device: Device
    use_dsp: bool
    haste: float = 0
    fewest: int = 1

    @property
    def repack_cycles(self) -> int:
        """In a hurry, no repack may be slower than the streams at its ends."""
        return 1 if self.haste else self.cycles


class Option:
    """One folding of a unit. What it costs to feed is worked out only if asked."""

    def __init__(self, unit: Unit, plan: Plan, aim: Aim) -> None:
        self.unit, self.plan, self.aim = unit, plan, aim
        self.area = unit.area(plan, aim.device, aim.use_dsp)
        self.price = cost.price(self.area, aim.device) + aim.haste * plan.steps

    @cached_property
    def intakes(self) -> list[dict[Intake, float]]:
        """For each operand, the ways to read it in time, with their prices."""
        aim, found = self.aim, []
        for operand, tiles in zip(self.unit.operands, self.plan.tiles, strict=True):
            ways = operand.intakes_within(tiles, aim.cycles)
            delays = (aim.haste * max(way.stream.beats - self.plan.steps, 0) for way in ways)
            prices = (cost.price(way.area(aim.device), aim.device) for way in ways)
            found.append({way: price + delay for way, price, delay in zip(ways, prices, delays, strict=True)})
        return found


@dataclass(frozen=True)
class Choice:
    option: Option
    intakes: Sequence[Intake]

    @property
    def area(self) -> Resources:
        return sum((intake.area(self.option.aim.device) for intake in self.intakes), self.option.area)


class Options:
    """A unit's foldings that meet its aim."""

    def __init__(self, unit: Unit, aim: Aim) -> None:
        self.unit, self.aim = unit, aim
        self._known: dict[Folding, Option | None] = {}

    def _priced(self, foldings: Iterable[Folding]) -> Iterator[Option]:
        for folding in dict.fromkeys(foldings):
            if folding not in self._known:
                plan = self.unit.plan(folding)
                fits = plan and plan.steps <= self.aim.cycles
                self._known[folding] = Option(self.unit, plan, self.aim) if plan and fits else None
            if option := self._known[folding]:
                yield option

    def cheapest(self, preferred: Sequence[Packing] = (), count: int = _MOST_PRICED) -> list[Option]:
        """Without regard to their converters, so some may be impossible to feed."""
        halvings = (self.aim.cycles // self.aim.fewest).bit_length() if self.aim.haste else 1
        budgets = (self.aim.cycles >> shift for shift in range(halvings))
        foldings = (folding for budget in budgets for folding in self.unit.foldings(budget, preferred))
        found = nsmallest(count, self._priced(foldings), key=lambda option: (option.price, option.plan.lanes))
        return [option for option in found if option.plan.lanes <= _WIDEST * (found[0].plan.lanes + _WIDEST)]

    def fallback(self) -> Option:
        """The narrowest of the foldings that can always be fed."""
        return next(option for option in self._priced(self.unit.fastest()) if all(option.intakes))


class Search:
    """Improves one unit at a time, given what its neighbours have chosen."""

    def __init__(self, aims: Mapping[Unit, Aim]) -> None:
        self._options = {unit: Options(unit, aim) for unit, aim in aims.items()}
        self._makers: dict[SSAValue, Unit] = {unit.op.results[0]: unit for unit in aims}
        self._readers: dict[SSAValue, list[tuple[Unit, int]]] = {}
        self._chosen: dict[Unit, Choice] = {}
        for unit in aims:
            for index, operand in enumerate(unit.operands):
                self._readers.setdefault(operand.source, []).append((unit, index))

    def run(self) -> dict[Unit, Choice]:
        units = list(self._options)
        for unit in (*units, *units[-2::-1], *units[1:]):
            self._chosen[unit] = self._best(unit)
        return self._chosen

    def _given(self, value: SSAValue) -> Packing | None:
        choice = self._chosen.get(self._makers[value]) if value in self._makers else None
        return choice.option.plan.packing if choice else None

    def _best(self, unit: Unit) -> Choice:
        options, readers = self._options[unit], self._readers.get(unit.op.results[0], [])
        given = [self._given(operand.source) for operand in unit.operands]
        wanted = [self._chosen[reader].intakes[i].stream.packing for reader, i in readers if reader in self._chosen]
        neighbours = [packing for packing in (*given, *wanted) if packing]
        best, least = None, inf
        for option in options.cheapest(neighbours):
            if option.price < least and all(option.intakes):
                choice, price = _fitted(option, given, wanted)
                if price < least:
                    best, least = choice, price
        return best or _fitted(options.fallback(), given, wanted)[0]


def _fitted(option: Option, given: Sequence[Packing | None], wanted: Sequence[Packing]) -> tuple[Choice, float]:
    """The option with its best intakes, and its price between neighbours that give and want these packings."""
    aim, unit = option.aim, option.unit

    def repacks(value: SSAValue, start: Packing, end: Packing) -> float:
        area = route_area(stream_of(value), start, end, aim.repack_cycles, aim.device)
        return cost.price(area, aim.device) + aim.haste * (start != end)

    total = option.price + sum(repacks(unit.op.results[0], option.plan.packing, end) for end in set(wanted))
    intakes = []
    for operand, ways, start in zip(unit.operands, option.intakes, given, strict=True):
        prices = {}
        for way, price in ways.items():
            end = way.stream.packing
            starts = [start] if start else port_packings(way.stream, aim.cycles)
            prices[way] = price + min(repacks(operand.source, each, end) for each in starts)
        intakes.append(min(prices, key=prices.__getitem__))
        total += prices[intakes[-1]]
    return Choice(option, intakes), total
