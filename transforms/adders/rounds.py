"""Plan one round of a bit heap's compression: which carry chains to lay over which columns.

A carry chain has a LUT in front of each position. A plain adder uses two of that LUT's six inputs. Here one input
takes a *raw* bit, and the other five are spent on a small *counter*, whose sum is the adder's second operand:

    counter        bits counted             LUTs    bits removed for each LUT
    wide           5, 4 + 1, or 3 + 2       3       1.67     (n + m: m bits come from the next column up)
    full adder     3                        2       1.5
    plain          1                        1       1
    free           6, with no chain         3       1

Planning needs only the height of each column. It is a beam search from the lowest column to the highest, with all the
round's chains advancing together.
"""

from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from siloom.transforms.adders.prices import CELL, POSITION_COST

type Heights = tuple[int, ...]
type Phases = tuple[int, ...]
"""For each of some chains, its length modulo `CELL`. Sorted."""

BEAM = 8
TALLEST = 16
"""The moves from one column grow quickly with its height, so taller heaps are planned in slices of this height."""
EXCESS_COST = 4.0
"""A bit above a column's target, which may cost the whole heap another round."""
FAILURE_COST = 1000.0
"""The same in the last round, where it surely will."""
_CARRY_OUT = 0.8
"""What an open chain is expected to cost when it ends, in bits."""


class Style(NamedTuple):
    """What a plan may use, and what it is for."""

    lut_inputs: int
    bit_cost: float
    """What each bit that the round leaves will cost later."""
    may_grow: bool = False
    """Whether chains may add constants of their own. One with no bit to take as its carry then saves a position."""


class Counter(NamedTuple):
    span: int
    """How many positions of its chain it covers."""
    bits: int
    """What it takes from its first column."""
    closing: bool = False
    """It meets just one raw bit, so it cannot overflow, and ends its chain without a carry."""

    @property
    def owed(self) -> int:
        """What it takes from its second column."""
        return 5 - self.bits if self.span == 3 and not self.closing else 0

    @property
    def slack(self) -> int:
        """How far its greatest sum falls short of what its positions can hold."""
        return self.bits - 3 if self.span == 3 and not self.closing else 0


class Move(NamedTuple):
    """The counters that start in one column. Each continues a chain, or begins one if none is waiting."""

    counters: tuple[Counter, ...]
    free: int
    """How many counters of six bits stand alone."""
    ones: int = 0
    """A constant that the counters add as well."""
    carry_in: bool = True
    """Whether the chains that begin here have a position for their carry."""

    @property
    def slack(self) -> int:
        """The greatest constant that they could add without overflowing."""
        return self.free + sum(counter.slack for counter in self.counters)


class Round(NamedTuple):
    moves: tuple[Move, ...]
    heights: Heights
    """The heap afterwards."""


class Link(NamedTuple):
    """How a column's counters join the chains that wait there."""

    carriers: tuple[int | None, ...]
    """For each counter, which waiting chain it continues. The other chains end."""
    phases: tuple[Phases, Phases, Phases]
    """Of the chains that will wait one, two and three columns further on."""
    spare: int
    """Positions that hold no column: carries in and out, and the unused ends of cells."""


@cache
def link(waiting: Phases, counters: tuple[Counter, ...], reach: int, carry_in: bool) -> Link:
    """End the chains that fill their last cell best, and give each counter to the chain that it leaves best filled.

    `reach` is the number of columns left, up to four.
    """
    ranked = sorted(range(len(waiting)), key=lambda index: -(waiting[index] + 1) % CELL)
    ending = max(len(waiting) - len(counters), 0)
    spare = sum(1 + -(waiting[index] + 1) % CELL for index in ranked[:ending])
    pool: list[tuple[int, int | None]] = [(waiting[index], index) for index in ranked[ending:]]
    spare += (len(counters) - len(pool)) * carry_in
    pool += [(int(carry_in), None)] * (len(counters) - len(pool))
    carriers = []
    phases: list[list[int]] = [[], [], []]
    for span, _, closing in counters:
        final = closing or span >= reach
        length = min(span, reach) + (not final)
        phase, carrier = min(pool, key=lambda chain: -(chain[0] + length) % CELL)
        pool.remove((phase, carrier))
        carriers.append(carrier)
        if final:
            spare += -(phase + length) % CELL
        if not closing:
            phases[span - 1].append((phase + span) % CELL)
    first, second, third = (tuple(sorted(group)) for group in phases)
    return Link(tuple(carriers), (first, second, third), spare)


class _Menu(NamedTuple):
    """The moves worth trying in a column, and their properties as parallel arrays."""

    moves: list[Move]
    chains: NDArray[np.int64]
    takes: NDArray[np.int64]
    """Bits that the counters and their raw slots can take from this column."""
    free: NDArray[np.int64]
    cost: NDArray[np.float64]
    promise: NDArray[np.float64]
    """The bits that the move is expected to remove from the columns that it reaches into."""
    ahead: list[tuple[int, int]]
    """The bits that it takes from the next column, and how many of its counters only leave bits there."""


def _moves(height: int, lut_inputs: int) -> list[Move]:
    full, plain, empty, closing = Counter(2, 3), Counter(1, 1), Counter(1, 0), Counter(3, 5, closing=True)
    room = height + 1
    if lut_inputs < 6:
        counts = product(range(room // 4 + 1 if lut_inputs == 5 else 1), range(room // 2 + 1), range(2))
        return [Move((full,) * fulls + (plain,) * plains + (empty,) * empties, 0) for fulls, plains, empties in counts]
    wides = [
        tuple(Counter(3, (bits + index) // count) for index in range(count))
        for count in range(room // 4 + 1)
        for bits in range(3 * count, 5 * count + 1)
    ]
    odd = [(), (plain,), (empty,), (closing,), *([(plain, plain), (plain, empty)] if height <= 6 else [])]
    choices = product(odd, wides, range(2), range(2))
    return [Move((*others, *wide, *(full,) * fulls), free) for others, wide, fulls, free in choices]


def _takes(move: Move) -> int:
    return sum(counter.bits + 1 for counter in move.counters) + 6 * move.free


@cache
def _menu(height: int, reach: int, lut_inputs: int) -> _Menu:
    """A counter's bits beyond the top of the heap, `reach` columns up, cost nothing."""
    moves = [move for move in _moves(height, lut_inputs) if _takes(move) <= height + 1]
    positions = np.array([sum(min(counter.span, reach) for counter in move.counters) for move in moves])
    idle = np.array([sum(counter.bits == 0 for counter in move.counters) for move in moves])
    free = np.array([move.free for move in moves])
    ahead = [
        (sum(counter.owed for counter in move.counters), move.free + sum(counter.closing for counter in move.counters))
        for move in moves
    ]
    owed, tails = np.array(ahead).T
    chains = np.array([len(move.counters) for move in moves])
    cost = positions * (1 + POSITION_COST) - idle + free * min(reach, 3)
    promise = (owed - 2 * tails - _CARRY_OUT * (chains + free - tails)) * (reach > 1)
    return _Menu(moves, chains, np.array([_takes(move) for move in moves]), free, cost, promise, ahead)


class _State(NamedTuple):
    """What reaches into a column from below."""

    waiting: Phases = ()
    """Chains whose carry arrives here, between counters."""
    last: Phases = ()
    """Chains whose counter ends in this column."""
    middle: Phases = ()
    """Chains whose counter ends in the next."""
    owed: int = 0
    """Bits that those counters can still take."""
    tails: int = 0
    """Closing and free counters that end here."""
    long_tails: int = 0
    """Those that end in the next column."""


class _Path(NamedTuple):
    state: _State
    cost: float
    moves: tuple[Move, ...]
    heights: Heights


@lru_cache(maxsize=1 << 14)
def plan_round(heights: Heights, targets: Heights, style: Style) -> Round:
    """The cheapest round found that brings each column down to its target, or as near as it can."""
    excess = FAILURE_COST if not style.may_grow and set(targets) == {1} else EXCESS_COST
    paths = [_Path(_State(), 0.0, (), ())]
    for column, (height, target) in enumerate(zip(heights, targets, strict=True)):
        reach = min(len(heights) - column, 4)
        paths = _advance(paths, height, target, excess, reach, style)
    best = min(paths, key=lambda path: path.cost)
    return Round(best.moves, best.heights)


def _advance(paths: list[_Path], height: int, target: int, excess: float, reach: int, style: Style) -> list[_Path]:
    """Score every move from every path at once, then count the spare positions of only the most promising."""
    menu = _menu(height, reach, style.lut_inputs)
    rows = [(len(s.waiting), len(s.last) + len(s.middle), s.owed, s.tails, s.long_tails) for s, *_ in paths]
    waiting, crossing, owed, tails, long_tails = np.array(rows).T[:, :, None]
    begun = np.maximum(menu.chains - waiting, 0)
    # Every chain that crosses or ends in the column leaves a bit there. Each that begins takes one as its carry.
    made = waiting + crossing + tails + long_tails + begun + menu.free
    untaken = height - owed - crossing - menu.takes
    left = made + np.maximum(untaken - begun, 0)
    before = np.array([[path.cost] for path in paths])
    costs = before + menu.cost + style.bit_cost * left + excess * np.maximum(left - target, 0)
    outlook = costs + style.bit_cost * ((long_tails + _CARRY_OUT * crossing) * (reach > 1) - menu.promise)
    chosen = _lowest((outlook + POSITION_COST * np.abs(menu.chains - waiting)).ravel(), 3 * BEAM)
    found: dict[_State, tuple[float, float, int, int, int, bool]] = {}
    scores = zip(*(array.ravel()[chosen].tolist() for array in (outlook, costs, left, untaken)), strict=True)
    for index, (hope, cost, bits, over) in zip(chosen.tolist(), scores, strict=True):
        parent, choice = divmod(index, len(menu.moves))
        state, carry_in = paths[parent].state, over > 0 or not style.may_grow
        _, (first, second, third), spare = link(state.waiting, menu.moves[choice].counters, reach, carry_in)
        debt, ending = menu.ahead[choice]
        after = _State(_merge(state.last, first), _merge(state.middle, second), third, debt, state.long_tails, ending)
        entry = (hope + POSITION_COST * spare, cost + POSITION_COST * spare, parent, choice, bits, carry_in)
        if after not in found or entry < found[after]:
            found[after] = entry
    longer = []
    for state, (_, cost, parent, choice, bits, carry_in) in sorted(found.items(), key=lambda item: item[1])[:BEAM]:
        move = menu.moves[choice] if carry_in else menu.moves[choice]._replace(carry_in=False)
        longer.append(_Path(state, cost, (*paths[parent].moves, move), (*paths[parent].heights, bits)))
    return longer


@cache
def _merge(a: Phases, b: Phases) -> Phases:
    return tuple(sorted(a + b))


def _lowest(scores: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """The indices of the `count` lowest scores. Ties go to the lower index, whichever algorithm NumPy sorts with."""
    ranks = np.rint(scores * 100).astype(np.int64) * len(scores) + np.arange(len(scores))
    if len(ranks) > count:
        ranks = np.partition(ranks, count)[:count]
    return np.sort(ranks) % len(scores)
