"""Gather statistics once, then try any widths on them without touching the graph."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from math import ceil, log2, prod

import numpy as np
from xdsl.dialects.func import ReturnOp
from xdsl.ir import SSAValue

from siloom.dialects.onnx import OnnxOp, constant_value
from siloom.support.arrays import Array
from siloom.transforms.calibration import kinds
from siloom.transforms.calibration.execution import Executor, Samples, Tap, Taps, repeats, require_finite
from siloom.transforms.calibration.grids import Grid, Response, Wishes, choose_grid
from siloom.transforms.calibration.kinds import kind_of, sizes
from siloom.transforms.calibration.operators import kernel_for
from siloom.transforms.calibration.plan import Plan
from siloom.transforms.calibration.products import Product
from siloom.transforms.calibration.sites import Role, Site, Use, sites_reached, uses_of
from siloom.transforms.calibration.statistics import EXTREMES, Correlations, Distribution
from siloom.transforms.calibration.weights import round_weights

type Widths = Mapping[str, int]

MAX_BITS = 16
PLAIN_BITS = 8
FLAG_GRID = Grid(1.0, 0, 0, 1)
EXTRA_BITS = {Role.PRODUCT: 0, Role.TABLE: 2, Role.TERM: 2, Role.FINE: 4, Role.SPECTRUM: 8, Role.STATE: 4}
# Each bit more doubles a function's table.
TABLE_BITS = 12
# Room for outputs and states larger than any that calibration saw, as a longer or steadier input gives.
HEADROOM = 2
# Of each layer's input vectors, this many go into its correlations.
VECTORS = 8192
# Bias correction holds a tensor of all its samples at once, and uses as many as keep the largest within this.
HELD_ELEMENTS = 1 << 23

# Unequal scales cost the reader bits, so a part of a concatenation has its own if that gains it about one bit. Where
# a tensor has bits to spare, it must gain two.
WORTHWHILE, WORTHWHILE_IF_WIDE = 3, 12

_BETWEEN_LAYERS = kinds.AFFINE | kinds.KINKED | kinds.MOVES | kinds.EXTREMES | {"Concat"}
_UNIT_RANGE = {"Softmax": False, "Sigmoid": False, "Tanh": True}  # results within 1, and whether they are signed


@dataclass
class Scheme:
    """Everything that quantising at some widths decides."""

    widths: Widths
    grids: dict[Site, Grid]
    weights: dict[Product, tuple[Array, Array]]  # codes and scales
    shifts: dict[Product, Array] = field(default_factory=dict)  # what is added to each bias

    def sum_steps(self, product: Product) -> Array | None:
        """The value of one count of each channel's integer sum, if the layer's input was quantised here."""
        scales = self.weights[product][1].ravel()
        steps = [grid.scale for site, grid in self.grids.items() if product.data in (site.whole or site).readers]
        return scales * min(steps) if steps else None


def site_bits(site: Site, widths: Widths) -> int:
    """The width of its widest layer, and more where bits are cheap.

    A state that forgets nothing gathers rounding noise as the square root of the steps, so it gets bits for that too.
    """
    base = max(widths[layer] for layer in site.layers)
    extra = EXTRA_BITS[site.role] + (ceil(log2(site.steps) / 2) if site.role is Role.STATE else 0)
    return min(base + extra, max(base, TABLE_BITS) if site.role is Role.TABLE else MAX_BITS)


def old_bias(product: Product) -> Array:
    bias = constant_value(use.value) if (use := product.bias()) else None
    return np.zeros(sizes(product.op.results[0])[product.channel_axis]) if bias is None else bias.ravel()


def spread(samples: Samples, count: int) -> list[Array]:
    """At most `count` samples, taken evenly in case they are sorted."""
    chosen = np.linspace(0, len(samples[0]) - 1, min(max(count, 1), len(samples[0]))).round().astype(int)
    return [x[chosen] for x in samples]


class Simulation:
    def __init__(self, executor: Executor, plan: Plan, products: list[Product], samples: Samples) -> None:
        self.executor, self.plan, self.products, self.samples = executor, plan, products, samples
        watched = [*plan.sites, *(site.whole for site in plan.sites if site.whole)]
        self._seen = {site: Distribution(find_lattice=site.from_outside) for site in watched}
        # Making up for a filter bank's rounding, by other weights or by a bias, would drown its quiet bands.
        trained = [p for p in products if p.op.results[0] not in plan.powers]
        self._correlations = {product: Correlations() for product in trained if product.is_dense}
        self._grids: dict[tuple[Site, int], Grid] = {}
        self._weights: dict[tuple[Product, int, int], tuple[Array, Array]] = {}
        self._next = {p: sites_reached(uses_of(p.op.results[0]), plan.sites, _BETWEEN_LAYERS) for p in products}
        joins = (op for op in executor.ops if kind_of(op) == "Add" and not executor.constants.keys() & op.operands)
        self._after_joins = sites_reached(
            [u for op in joins for u in uses_of(op.results[0])], plan.sites, _BETWEEN_LAYERS
        )
        self._observe()
        # A layer in a loop runs many times, so its mean is not known in time to correct it as it runs.
        self._corrected = [p for p in self._correlations if repeats(p.op) == 1 and (p.bias() or len(p.op.inputs) == 2)]
        largest = max(prod(sizes(y)) for op in executor.ops for y in op.results)
        self._held = spread(samples, min(HELD_ELEMENTS // largest, 512))
        self._means: dict[Product, Array] = {}
        executor.run(self._held, {p.op.results[0]: self._noting_mean(p) for p in self._corrected})

    def _observe(self) -> None:
        random, taps = np.random.default_rng(0), dict[SSAValue | Use, Tap]()
        share = 1.0

        def ranging(site: Site, value: SSAValue) -> Callable[[Array], None]:
            def see(x: Array) -> None:
                require_finite(value, x)
                # A constant, such as an initial state, has no tail: it counts as saturated.
                self._seen[site].add(x.repeat(EXTREMES, 0) if value in self.executor.constants else x)

            return see

        def correlating(product: Product) -> Callable[[Array], None]:
            quota = VECTORS / repeats(product.op)
            return lambda x: self._correlations[product].add(product.vectors(x, ceil(quota * share), random))

        for site in self._seen:
            for value, use in {use.value: use for use in site.readers}.items():
                taps[use] = _watching(ranging(site, value), taps.get(use))
        for product in self._correlations:
            taps[product.data] = _watching(correlating(product), taps.get(product.data))
        for batch in self.executor.batches(self.samples):
            share = len(batch[0]) / len(self.samples[0])
            for use, array in zip(self.executor.wanted, self.executor.run(batch, taps), strict=True):
                require_finite(use.value, np.maximum(array, -1))  # LogSoftmax gives -inf under a mask.

    def _noting_mean(self, product: Product) -> Tap:
        return _watching(lambda y: self._means.update({product: _channel_means(product, y)}))

    def scheme(self, widths: Widths, grids: dict[Site, Grid] | None = None, *, correct: bool = True) -> Scheme:
        grids = grids or {site: self._grid(site, site_bits(site, widths)) for site in self.plan.sites}
        scheme = Scheme(widths, grids, {p: self._rounded(p, widths[p.op.node_name], grids) for p in self.products})
        if correct:
            corrections: Taps = {p.op.results[0]: self._correcting(p, scheme) for p in self._corrected}
            self.executor.run(self._held, {**self.taps(scheme), **corrections})
        return scheme

    def _grid(self, site: Site, bits: int) -> Grid:
        if (site, bits) not in self._grids:
            signed = _UNIT_RANGE.get(kind_of(site.places[0].value.owner))
            alone = all(len({use.value for use in uses}) == 1 for uses in (site.readers, site.places))
            if site.role >= Role.FINE and signed is not None and alone:
                low = -(2 ** (bits - 1)) * signed
                self._grids[site, bits] = Grid(2.0 ** (signed - bits), 0, low, low + 2**bits - 1)
            elif site.whole and not all(isinstance(use.op, ReturnOp) for use in site.whole.readers):
                worthwhile = WORTHWHILE if site.role is Role.PRODUCT else WORTHWHILE_IF_WIDE
                wishes = replace(self._wishes(site), shared=self._grid(site.whole, bits), worthwhile=worthwhile)
                self._grids[site, bits] = choose_grid(self._seen[site], bits, wishes)
            elif self._seen[site].is_flag and any(kind_of(use.op) == "ReduceSum" for use in site.readers):
                # A mask that is counted. With one bit its products are gates, and its count addresses a small table.
                self._grids[site, bits] = FLAG_GRID
            else:
                self._grids[site, bits] = choose_grid(self._seen[site], bits, self._wishes(site))
        return self._grids[site, bits]

    def covered_range(self, site: Site, scheme: Scheme) -> tuple[float, float]:
        """Where values count as inside a quantiser's range.

        A grid of few bits, or one before a function that is flat, clips typical values on purpose, and the stated error
        includes that. So this also covers what a plain grid would.
        """
        plain = choose_grid(self._seen[site], PLAIN_BITS, Wishes(symmetric=self._wishes(site).symmetric))
        lows, highs = zip(plain.limits, scheme.grids[site].limits, strict=True)
        return min(lows), max(highs)

    def _wishes(self, site: Site) -> Wishes:
        site = site.whole or site
        weighted = {product.data for product in self.products}.issuperset(site.readers)
        leaves = any(isinstance(use.op, ReturnOp) for use in site.readers)
        joined = [each.whole or each for each in self._after_joins]
        return Wishes(
            # A zero point would add cross terms to a product of two streams.
            symmetric=site.role is not Role.TABLE and not weighted,
            # Rescaling is a shift where bits are cheap, time is short, or a sum is wide. A port rescales for nothing.
            binary=not site.from_outside and (site.role is not Role.PRODUCT or site.in_loop or site in joined),
            headroom=HEADROOM if site.role is Role.STATE or leaves else 1,
            response=_response(site),
        )

    def _rounded(self, product: Product, bits: int, grids: Mapping[Site, Grid]) -> tuple[Array, Array]:
        factor = next((grids[site].odd_factor for site in self._next[product] if site.role is Role.PRODUCT), 1)
        if (key := (product, bits, factor)) not in self._weights:
            codes, scales = round_weights(product.matrices(), bits, self._correlations.get(product), factor)
            self._weights[key] = product.from_matrices(codes), product.from_matrices(scales)
        return self._weights[key]

    def _correcting(self, product: Product, scheme: Scheme) -> Tap:
        """Restores each channel's mean, given all the rounding and correction before it."""

        def correct(y: Array) -> Array:
            old, steps = old_bias(product), scheme.sum_steps(product)
            new = old + self._means[product] - _channel_means(product, y)
            scheme.shifts[product] = (new if steps is None else np.rint(new / steps) * steps) - old
            return _shifting(product, scheme.shifts[product])(y)

        return correct

    def taps(self, scheme: Scheme, layers: Collection[str] | None = None) -> dict[SSAValue | Use, Tap]:
        """What makes the float graph compute as the quantised one will, or as if only `layers` were quantised."""
        taps: dict[SSAValue | Use, Tap] = {}
        for site, grid in scheme.grids.items():
            if layers is None or any(layer in layers for layer in site.layers):
                for use in dict.fromkeys(site.places if layers is None else site.readers):
                    taps[use] = _after(taps[use], grid.snap) if use in taps else grid.snap
        for product, (codes, scales) in scheme.weights.items():
            if layers is None or product.op.node_name in layers:
                taps[product.use] = _giving((codes * scales).astype(product.weights.dtype)[np.newaxis])
        if layers is None:
            taps |= {product.op.results[0]: _shifting(product, shift) for product, shift in scheme.shifts.items()}
        return taps


def _watching(see: Callable[[Array], None], then: Tap | None = None) -> Tap:
    def tap(x: Array) -> Array:
        see(x)
        return then(x) if then else x

    return tap


def _after(first: Tap, second: Tap) -> Tap:
    return lambda x: second(first(x))


def _giving(array: Array) -> Tap:
    return lambda _: array


def _shifting(product: Product, shift: Array) -> Tap:
    return lambda y: y + shift.astype(y.dtype).reshape(-1, *[1] * (-1 - product.channel_axis))


def _channel_means(product: Product, y: Array) -> Array:
    others = tuple(axis for axis in range(y.ndim) if axis != product.channel_axis % y.ndim)
    return np.asarray(y.mean(axis=others, dtype=np.float64))


def _response(site: Site) -> Response | None:
    """The function of one number that is the quantiser's only reader, if there is one."""
    op, slot = site.readers[0]
    if len(site.readers) > 1 or not isinstance(op, OnnxOp):
        return None
    if kind_of(op) == "Div" and slot:
        return np.reciprocal
    if kind_of(op) not in kinds.SMOOTH or len(op.inputs) > 1:
        return None
    kernel = kernel_for(op)
    return lambda x: np.reshape(kernel(x), x.shape)
