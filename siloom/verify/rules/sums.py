"""Sums and sums of products. The same operator, run on magnitudes, says how far errors and rounding can move them."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from siloom.support.arrays import Array
from siloom.verify.enclosure import EXACT_BITS, ROUNDING, Enclosure, Operands, is_float, values_of
from siloom.verify.rules.probing import probed
from siloom.verify.rules.registry import rule
from siloom.verify.rules.trials import corners, envelope
from siloom.verify.runtimes import Operator

type _Run = Callable[[Sequence[Any]], Array]

_FLOAT32_BITS = 24
_MOST_SLICES = 16
_MEAN_PLACES = 6
"""A mean is taken as exact if it has at most this many more binary places than its terms."""
_WIDEST_WINDOW = 256


def _linear(run: _Run, measure: _Run, operands: Operands, factors: int, coarse: float) -> list[Enclosure]:
    """The first operands are `factors`, and other floats are added. `measure` is `run` with no negative sign."""
    floats = {index: x for index, x in enumerate(operands) if x and is_float(x.value)}
    sizes = [np.abs(x) if index in floats else x for index, x in enumerate(values_of(operands))]
    value, size = run(values_of(operands)), measure(sizes)

    radius = np.zeros_like(value)
    for index, x in floats.items():
        if not x.exact:
            # An error is multiplied by the other factors, if it is in a factor, and by nothing else.
            trial = list(sizes)
            for other in floats if index >= factors else (other for other in floats if other >= factors):
                trial[other] = np.zeros_like(sizes[other])
            trial[index] = x.radius
            radius = radius + measure(trial) * (1 + 2.0**-10)
            sizes[index] = sizes[index] + x.radius

    if coarse:
        return [Enclosure.around(value, radius + 32 * coarse * size)]
    grains = [x.grain for index, x in floats.items() if index >= factors]
    grain = min([*grains, math.prod(floats[index].grain for index in range(factors)) if factors else math.inf])
    places = np.ldexp(value / grain, _MEAN_PLACES)
    exact = (size < grain * 2.0 ** (EXACT_BITS - 2)) & (places == np.rint(places)) & (radius == 0)
    return [Enclosure.around(value, radius + np.where(exact, 0, ROUNDING * size))]


def _first(op: Operator) -> _Run:
    return lambda operands: op.in_float64(operands)[0]


def _of_floats(operands: Operands) -> bool:
    return bool(operands[0] and is_float(operands[0].value))


@rule("Add CumSum Mean ReduceMean ReduceSum Sub Sum")
def addition(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    if not _of_floats(operands):
        return envelope(op.in_float64, values_of(operands), corners(operands))
    if op.op_type == "Mean":  # It has no float64 kernel.
        (total,) = addition(op.like("Sum"), operands, coarse)
        return [total.moved(lambda array: np.asarray(array / len(operands))).rounded()]
    return _linear(_first(op), _first(op.like("Add") if op.op_type == "Sub" else op), operands, 0, coarse)


@rule("GlobalAveragePool")
def global_mean(op: Operator, operands: Operands, coarse: float) -> Sequence[Enclosure]:
    """It has no float64 kernel, and ReduceMean has."""
    axes = range(2, values_of(operands)[0].ndim)
    return addition(op.like("ReduceMean", opset=13, axes=axes), operands, coarse)


@rule("Einsum Gemm MatMul")
def product(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    if not _of_floats(operands):
        return probed(op, operands, coarse)
    signs = {name: abs(op.attribute(name, 1.0)) for name in ("alpha", "beta") if op.op_type == "Gemm"}
    factors = len(operands) if op.op_type == "Einsum" else 2
    return _linear(_first(op), _first(op.like(**signs)), operands, factors, coarse)


@rule("Conv ConvTranspose")
def convolution(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """onnxruntime convolves only in float32. That is exact on small integers, so the factors are cut into such."""
    weights = values_of(operands)[1]
    terms = weights.size // weights.shape[op.op_type == "ConvTranspose"]
    bits = max((_FLOAT32_BITS - math.ceil(math.log2(terms))) // 2, 1)
    run, measure = (partial(_convolve, op, each) for each in (None if coarse else bits, None))
    return _linear(run, measure, operands, 2, coarse)


def _convolve(op: Operator, bits: int | None, operands: Sequence[Any]) -> Array:
    x, weights, bias = operands[0], operands[1], (*operands, None)[2]
    parts, total = list(_slices(x, bits)), np.zeros(())
    for weight_part, weight_unit in _slices(weights, bits):
        for part, unit in parts:
            total = total + op(part, weight_part)[0].astype(np.float64) * (unit * weight_unit)
    if bias is None:
        return total
    (channels,) = op(*(np.zeros(each.shape, np.float32) for each in (x, weights)), np.arange(len(bias), dtype="f4"))
    return np.asarray(total + bias[channels.astype(np.intp)])


@rule("AveragePool")
def average_pool(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    """It too has only float32. A mean of small integers is a fraction that float32 is fine enough to identify."""
    window = math.prod(op.attribute("kernel_shape"))
    exact = not coarse and window <= _WIDEST_WINDOW
    bits = _FLOAT32_BITS - 3 - 2 * math.ceil(math.log2(window))

    def pool(bits: int | None, operands: Sequence[Any]) -> Array:
        means = ((op(part)[0].astype(np.float64), unit) for part, unit in _slices(operands[0], bits))
        return np.asarray(sum((mean if bits is None else _fractions(mean, window)) * unit for mean, unit in means))

    run, measure = partial(pool, bits if exact else None), partial(pool, None)
    return _linear(run, measure, operands, 0, 0 if exact else max(coarse, 2.0**-_FLOAT32_BITS))


def _fractions(near: Array, largest: int) -> Array:
    """The fractions with a denominator of at most `largest` that these values were rounded from."""
    found, unknown = near.ravel().copy(), np.arange(near.size)
    for denominator in range(largest, 0, -1):
        fraction = np.rint(found[unknown] * denominator) / denominator
        hit = np.abs(fraction - found[unknown]) < 0.5 / largest**2
        found[unknown[hit]] = fraction[hit]
        unknown = unknown[~hit]
    return found.reshape(near.shape)


def _slices(x: Array, bits: int | None) -> Iterator[tuple[Array, float]]:
    """Arrays of whole numbers up to `2**bits` in float32, with the units in which they add up to `x`.

    With no `bits`, it is one array that is merely rounded.
    """
    rest = x
    for _ in range(_MOST_SLICES):
        unit = 2.0 ** (math.frexp(np.abs(rest).max(initial=0))[1] - (bits or 0))
        part = rest / unit if bits is None else np.rint(rest / unit)
        yield part.astype(np.float32), unit
        rest = rest - part * unit
        if not np.any(np.abs(rest) > 2.0 ** -(EXACT_BITS + 1) * np.abs(x)):
            return
