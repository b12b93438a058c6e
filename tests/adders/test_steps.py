"""Each step of transforms/adders by itself."""

import random

import numpy as np
import pytest

from siloom.dialects.dp.evaluate import Levels
from siloom.dialects.dp.netlist import Netlist
from siloom.support.device import load_device
from siloom.transforms.adders.chains import build_round
from siloom.transforms.adders.digits import narrow_digits, signed_digits
from siloom.transforms.adders.rounds import Style, plan_round
from siloom.transforms.adders.search import find_sharing
from siloom.transforms.adders.sharing import Shape


@pytest.mark.parametrize("spell", [signed_digits, narrow_digits])
def test_digits_spell_their_value_as_briefly_as_possible(spell):
    for value in range(-1100, 1100):
        digits = spell(value)
        assert sum(sign << place for place, sign in digits) == value
        assert len({place for place, _ in digits}) == len(digits) == (abs(value) ^ 3 * abs(value)).bit_count()


@pytest.mark.parametrize("seed", range(12))
def test_shared_sums_expand_to_the_matrix(seed):
    rng = np.random.default_rng(seed)
    rows, bits, limit = rng.integers(1, 12), int(rng.choice([1, 2, 8])), rng.choice([2, 8, 1000])
    weights = rng.integers(-limit, limit, (rows, 10))
    graph = find_sharing([Shape((1 << bits) - 1, bits, 0, 0)] * rows, weights.T.tolist(), 6)
    vectors = list(np.eye(rows, dtype=np.int64))
    for terms in [node.terms for node in graph.nodes[rows:]] + graph.sums:
        vectors.append(sum((vectors[node] * (sign << shift) for node, shift, sign in terms), 0 * vectors[0]))
    assert (np.array(vectors[len(graph.nodes) :]) == weights.T).all()


@pytest.mark.parametrize("seed", range(40))
def test_a_round_keeps_the_sum_and_leaves_no_more_bits_than_planned(seed):
    rng = random.Random(seed)
    heights = tuple(rng.randint(0, rng.choice([3, 8, 21])) for _ in range(rng.randint(1, 12)))
    style = Style(rng.choice([4, 5, 6, 6]), beam=rng.choice([1, 8]), bit_cost=1.5, carry_in=seed % 3 > 0)
    plan = plan_round(heights, tuple(height // 2 for height in heights), style)
    net = Netlist(load_device("xc7z020"))
    pool = [net.input(0, lane, 0, 1).bits[0] for lane in range(100)]
    before = [[rng.choice([*pool, 1, 1, 1]) ^ (rng.random() < 0.3) or 1 for _ in range(height)] for height in heights]
    moves = [move._replace(ones=rng.randint(0, move.slack)) for move in plan.moves]
    after, growth = build_round(net, before, moves, style.carry_in)
    levels = Levels(net.cells, [(np.random.default_rng(seed).random((64, 100)) < np.linspace(0, 1, 64)[:, None]) * 1])

    def total(columns):
        return sum(levels.read((bit,)) << place for place, column in enumerate(columns) for bit in column)

    assert not np.any((total(before) + growth - total(after)) % (1 << len(heights)))
    assert all(len(column) <= height for column, height in zip(after, plan.heights, strict=True))
