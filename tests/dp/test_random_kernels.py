"""Random kernels give the same integers as qint operations, as circuits, and as stalling hardware."""

import os
import random

import numpy as np
import pytest
from dp.kernels import Kernel, random_array, random_options, random_range

from siloom.dialects import qint

SEEDS = range(int(os.environ.get("SILOOM_DP_SEEDS", "40")))


def operand(rng, k, values, depth, per_result, bits):
    """Earlier data, a constant for all lanes or for each, or a ROM."""
    limits, lanes = random_range(rng, bits), qint.shape_of(values[0])
    match rng.randrange(5):
        case 0:
            return k.constant(rng.choice([0, 1, -1, 4, -8, rng.randint(*limits)]))
        case 1:
            return k.constant(random_array(rng, lanes, *limits))
        case 2:
            return k.rom(random_array(rng, (depth, *lanes), *limits), per_result=per_result)
    return rng.choice(values)


def thresholds(rng, k, x, depth, per_result):
    (lo, hi), (lanes,), count = qint.range_of(x), qint.shape_of(x), rng.choice([1, 1, 2, 3, 5, 7, 15, 70])
    rows = np.sort(random_array(rng, (depth, lanes, count), lo - 2, hi + 2))
    match rng.randrange(4):
        case 0:
            return k.rom(rows, per_result=per_result)
        case 1 if count < 10 and not per_result:
            return k.add(k.reshape(k.low_bits(k.args[0], 2), [lanes, 1]), rows[0])
    return rng.choice([rows[0], rows[0, 0]])


def grow(rng, k, values, depth, per_result=False, bits=10):
    """One more operation on the latest value."""
    x = values[-1]
    limits, (lanes,) = qint.range_of(x), qint.shape_of(x)

    def other():
        return operand(rng, k, values, depth, per_result, bits)

    def lookup():
        index = k.sub(x, limits.lo + rng.choice([0, 0, 3])) if rng.random() < 0.7 else x
        return k.lookup(index, random_array(rng, [rng.choice([1, 5, 64, 200, 1100])], *random_range(rng, 8)))

    def spread():
        window = k.view(x, [lanes, 2], [[1], [1]], [-1], rng.randint(-3, 3))
        return k.reshape(k.reduce(rng.choice(["sum", "max"]), window, [1]), [lanes])

    def matrix():
        weights = random_array(rng, (1, lanes, lanes), *random_range(rng, 5))
        return k.reshape(k.dot(k.reshape(x, [1, lanes]), weights), [lanes])

    choices = [
        lambda: k.add(x, other()),
        lambda: k.sub(*rng.sample([x, other()], 2)),
        lambda: k.mul(*rng.sample([x, other()], 2)),
        lambda: k.min(x, other()),
        lambda: k.max(other(), x),
        lambda: k.select(k.compare(rng.choice(["eq", "ne", "lt", "le", "gt", "ge"]), x, other()), other(), x),
        lambda: k.shift(x, rng.randint(1, limits.bits + 1), rng.choice(["floor", "half_even", "half_even"])),
        lambda: k.low_bits(x, rng.randint(1, limits.bits + 1)),
        lambda: k.clamp(x, *sorted(rng.randint(limits.lo - 2, limits.hi + 2) for _ in range(2))),
        lambda: k.step(x, thresholds(rng, k, x, depth, per_result), rng.choice([0, -1, -2, -4, -64, 9])),
        lambda: k.gather(k.concat([x, rng.choice(values)], 0), 0, [rng.randrange(2 * lanes) for _ in range(lanes)]),
        lookup,
        spread,
        matrix,
    ]
    values.append(rng.choice(choices)())


@pytest.mark.parametrize("seed", SEEDS)
def test_pointwise_chains(seed):
    rng = random.Random(seed)
    lanes, depth, bits = rng.randint(1, 3), rng.choice([2, 3, 20]), rng.choice([3, 8, 8, 12, 40])
    k = Kernel((lanes, *random_range(rng, bits)), (lanes, *random_range(rng, bits)), steps=depth)
    values = list(k.args)
    for _ in range(rng.randint(2, 7)):
        grow(rng, k, values, depth, bits=bits)
    k.finish(values[-1], *rng.sample(values[:-1], 2)).check(seed, **random_options(rng))


@pytest.mark.parametrize("seed", SEEDS)
def test_folded_layers(seed):
    rng = random.Random(seed)
    lanes, outputs, every, ways = (
        rng.choice([1, 1, 2, 5, 9]),
        rng.randint(1, 4),
        rng.randint(1, 4),
        rng.choice([1, 1, 2, 5]),
    )
    x_bits, w_bits = rng.choice([(1, 1), (1, 2), (2, 2), (3, 5), (8, 8), (8, 8), (8, 3), (16, 6), (30, 22)])
    x_range = rng.choice([(0, 2**x_bits - 1), (-(2 ** (x_bits - 1)), 2 ** (x_bits - 1) - 1), random_range(rng, x_bits)])
    w_range, steps = (-(2 ** (w_bits - 1)), 2 ** (w_bits - 1) - (w_bits > 1)), 2 * every * ways
    k = Kernel((lanes, *x_range), (lanes * outputs, *w_range), steps=steps)
    hold = rng.choice([1, 1, 2])
    weights = random_array(rng, (steps // hold, 1, lanes, outputs), *w_range)
    weights = k.rom(weights, hold) if rng.random() < 0.8 else k.reshape(k.args[1], [1, lanes, outputs])
    terms = k.reshape(k.dot(k.reshape(k.args[0], [1, lanes]), weights), [outputs])
    values = [k.accumulate(terms, every, ways, rng.choice(["sum", "sum", "sum", "max"]))]
    for _ in range(rng.randint(0, 3)):
        grow(rng, k, values, 2 * ways, per_result=True)
    k.finish(values[-1], values[0]).check(seed, **random_options(rng))
