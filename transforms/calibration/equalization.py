"""Even out the channels of a layer's input before it is rounded to one grid.

If one feature runs to thousands and another to a tenth, one grid cannot serve both. Dividing a channel by a power of
two and multiplying its weights by the same changes no result, and costs hardware only wiring. The factors share the
unevenness between inputs and weights, as SmoothQuant's do (Xiao et al., arXiv:2211.10438). An input of the model is
also centred, since its port subtracts an offset for nothing.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.rewriter import InsertPoint

from siloom.dialects.onnx import Graph, OnnxOp, constant_value, dtype_of
from siloom.support.arrays import Array, compact
from siloom.support.errors import Misfit
from siloom.transforms.calibration.execution import Executor, Samples, require_finite
from siloom.transforms.calibration.kinds import kind_of, sizes
from siloom.transforms.calibration.products import Product
from siloom.transforms.calibration.rewriting import set_bias
from siloom.transforms.calibration.sites import Role, Site, Use
from siloom.transforms.calibration.statistics import Distribution

# The graph is left as it is unless the predicted noise power falls by this factor, which is half a bit.
WORTHWHILE = 2.0
DOUBT = 4


class Evening(NamedTuple):
    """Each channel loses its centre, and is divided by its factor."""

    factors: Array
    centres: Array


class _Channels:
    """The range and variance of each channel that some dense layers read."""

    def __init__(self, site: Site, products: list[Product]) -> None:
        self.site, self.products, self.axis = site, products, products[0].channel_axis
        count = sizes(site.readers[0].value)[self.axis]
        self.low, self.high = np.full(count, np.inf), np.full(count, -np.inf)
        self.moments = np.zeros((3, count))
        self.whole = Distribution(find_lattice=True) if site.from_outside else None

    def see(self, batch: Array) -> Array:
        require_finite(self.site.readers[0].value, batch)
        others = tuple(axis for axis in range(batch.ndim) if axis != self.axis % batch.ndim)
        self.low, self.high = np.minimum(self.low, batch.min(others)), np.maximum(self.high, batch.max(others))
        self.moments[0] += batch.size / len(self.low)
        self.moments[1:] += batch.sum(others, np.float64), np.square(batch, dtype=np.float64).sum(others)
        if self.whole:
            self.whole.add(batch)
        return batch

    def by_channel(self, product: Product) -> Array:
        """The weights as [groups, a group's channels, kernel positions, a group's outputs]."""
        groups, _, outputs = (matrices := product.matrices()).shape
        return matrices.astype(np.float64).reshape(groups, len(self.low) // groups, -1, outputs)

    def noise(self, factors: Array, centres: Array) -> float:
        """The power of the outputs' noise from rounding inputs and weights to equal widths, up to a constant."""
        span = max(((self.high - centres) / factors).max(), 0) - min(((self.low - centres) / factors).min(), 0)
        count, total, squares = self.moments
        variance = np.maximum(squares / count - (total / count) ** 2, 0) / factors**2
        noise = 0.0
        for weights in map(self.by_channel, self.products):
            weights = weights * factors.reshape(len(weights), -1, 1, 1)
            steps = (2 * np.abs(weights).max(axis=(1, 2))) ** 2
            energy = variance.reshape(len(weights), -1).sum(axis=1) * weights.shape[2]
            noise += span**2 * np.sum(weights**2) + steps.sum(axis=1) @ energy
        return noise

    def factors(self, centres: Array, share: float) -> Array:
        """Powers of two that pass this share of the inputs' unevenness to the weights."""
        count, total, squares = self.moments
        furthest = np.maximum(self.high - total / count, total / count - self.low)
        # A channel whose variance comes from one or two samples has probably not shown its range yet.
        doubt = np.minimum(furthest**2 / np.maximum(squares - total**2 / count, 1e-30), 1)
        reach = np.maximum(self.high - centres, centres - self.low) + DOUBT * doubt * furthest
        pull = np.zeros(len(centres))
        for weights in map(np.abs, map(self.by_channel, self.products)):
            relative = weights / np.maximum(weights.max(axis=(1, 2), keepdims=True), 1e-30)
            pull = np.maximum(pull, relative.max(axis=(2, 3)).ravel())
        pull = np.maximum(pull, 2.0**-24)
        if not reach.any():
            return np.ones(len(reach))
        # A channel that the samples never moved is taken to matter as much as a typical one.
        reach = np.where(reach > 0, reach, np.median((reach * pull)[reach > 0]) / pull)
        exponents = share * np.log2(reach) - (1 - share) * np.log2(pull)
        return np.asarray(2 ** np.rint(exponents - np.median(exponents)))

    def best(self) -> Evening | None:
        ones, zeros = np.ones(len(self.low)), np.zeros(len(self.low))
        if self.whole and self.whole.lattice_step():
            return None
        offsets = [zeros]
        if self.site.from_outside and all(product.op.op_type == "MatMul" for product in self.products):
            offsets.append(((self.low + self.high) / 2).astype(np.float32).astype(np.float64))
        options = [Evening(self.factors(centres, share), centres) for centres in offsets for share in (0.5, 0.75)]
        best = min(options, key=lambda option: self.noise(*option))
        return best if self.noise(*best) * WORTHWHILE < self.noise(ones, zeros) else None


def equalize(
    executor: Executor,
    sites: list[Site],
    products: list[Product],
    samples: Samples,
    kept: Sequence[Evening | None] | None = None,
) -> list[Evening | None]:
    """Rewrite the float graph wherever that pays, or just as `kept` says. Returns what was done at each candidate."""
    dense = {
        product.data: product
        for product in products
        if product.is_dense and product.op.parent_op() is executor.function
    }
    candidates = []
    for site in (site for site in sites if site.role is not Role.SPECTRUM):
        readers = [dense[use] for use in site.readers if use in dense]
        if len(readers) == len(site.readers) and len({product.channel_axis for product in readers}) == 1:
            candidates.append(_Channels(site, readers))
    if kept is None:
        for batch in executor.batches(samples) if candidates else ():
            executor.run(batch, {channels.site.readers[0]: channels.see for channels in candidates})
    elif len(kept) != len(candidates) or any(
        each and each.factors.shape != channels.low.shape for channels, each in zip(candidates, kept, strict=True)
    ):
        raise Misfit("its layers are not those of the first model")
    pairs = zip(candidates, map(_Channels.best, candidates) if kept is None else kept, strict=True)
    return [each if each and _apply(channels, *each) else None for channels, each in pairs]


def _apply(channels: _Channels, factors: Array, centres: Array) -> bool:
    site, trailing = channels.site, [1] * (-1 - channels.axis)
    gain, offset = (_at_place(site, array.reshape(-1, *trailing)) for array in (1 / factors, centres))
    if gain is None or offset is None:
        return False
    value = site.places[0].value
    first = min((use.op for use in site.places), key=lambda op: op.parent.get_operation_index(op) if op.parent else 0)
    graph, dtype = Graph(InsertPoint.before(first), channels.products[0].op), dtype_of(value)
    value = graph.op("Sub", value, offset.astype(dtype)) if centres.any() else value
    value = graph.op("Mul", value, gain.astype(dtype))
    for use in site.places:
        use.op.operands[use.slot] = value
    for product in channels.products:
        weights = channels.by_channel(product)
        weights = (weights * factors.reshape(len(weights), -1, 1, 1)).reshape(product.matrices().shape)
        graph = Graph(InsertPoint.before(product.op), product.op)
        product.op.operands[product.slot] = graph.const(product.from_matrices(weights), dtype)
        if centres.any():
            bias = constant_value(added.value) if (added := product.bias()) else None
            set_bias(product, centres @ product.weights + (0 if bias is None else bias.ravel()))
    return True


def _at_place(site: Site, array: Array) -> Array | None:
    """Constants for each channel that the site's readers see, arranged for the tensor where its quantiser goes."""
    use: Use = site.readers[0]
    while use not in site.places:
        op, shape = use.value.owner, sizes(use.value)
        assert isinstance(op, OnnxOp)
        full = np.broadcast_to(array, shape)
        if kind_of(op) in ("Identity", "Relu", "Reshape"):
            array = compact(full.reshape(sizes(op.operands[0])))
        elif kind_of(op) == "Transpose":
            array = compact(full.transpose(np.argsort(op.attr("perm"))))
        elif kind_of(op) != "MaxPool" or prod(compact(full).shape[2:]) > 1:
            return None
        use = Use(op, 0)
    # Inside the fabric, a constant for every element would need a memory of its own.
    return array if site.from_outside or array.size == max(array.shape) else None
