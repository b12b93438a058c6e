"""A graph under construction. `Choices` decide its structure, and the seeds of its weights.

Each node is evaluated on one probe sample as it is added. That gives its shape, and the size of its values, so that
later scales and biases neither saturate everything nor vanish.
"""

import math
from typing import NamedTuple

import numpy as np
import reference
from forests import ML
from graphs import QONNX, Graph
from onnx import helper, numpy_helper

SIZES = (1, 2, 3, 4, 5, 7, 8, 11, 13)
MICROSOFT = "com.microsoft"
QONNX_DOMAINS = (QONNX, "finn.custom_op.general", "onnx.brevitas")
CODE_TYPES = (np.int8, np.uint8, np.int16, np.uint16)


class Size(NamedTuple):
    """How large graphs are drawn."""

    layer_odds: tuple  # for each layer, the odds to one that a graph which has come so far has it too
    input_elements: int
    elements: int
    extras: int  # One in so many has a state, as many end in an approximation, and so on for what follows a layer.
    slow_ones: int  # One in so many is a float model, and as many are partly on the host.
    samples: int
    wide: int  # One in so many may have codes of over 10 bits.


USUAL, SMALL = Size((999, 2, 1), 60, 72, 6, 50, 6, 1), Size((999, 0.1), 12, 18, 16, 1000, 5, 8)


class Sketch(Graph):
    def __init__(self, choices, size=USUAL):
        self.number, self.part, self.size = choices, choices.part, size
        super().__init__(self.number(0, 2**32), opset=self.pick(21, 24))
        self.values, self.types, self.limits, self.input_types = {}, {}, {}, {}
        self.dyadic = self.flip()  # Scales that are powers of two make ties common.
        self.reloadable = self.rarely(8)
        wide = size.wide == 1 or self.rarely(size.wide)
        self.most_bits, self.code_types = (16, CODE_TYPES) if wide else (10, 2 * CODE_TYPES[:2])
        self.rounded = set()  # the tensors that come straight from a quantiser
        self.irrational = set()  # and those that must go straight to one

    def pick(self, *options):
        return options[self.number(0, len(options) - 1)]

    def flip(self):
        return self.number(0, 1) == 1

    def rarely(self, one_in=6):
        return self.number(1, one_in) == one_in

    def at_odds(self, odds):
        return self.number(0, odds) > 0 if odds >= 1 else self.rarely(round(1 / odds) + 1)

    def reseed(self):
        """So that what follows keeps its weights when the shrinker drops what came before."""
        self.random = np.random.default_rng(self.number(0, 2**32))

    def model(self, **outputs):
        """Some are spelled as other exporters do: with constants as nodes, or with other names for the quantisers."""
        model, spelling = super().model(**outputs), self.pick(*["plain"] * 5, "constants", "qonnx", "microsoft")
        graph, domain = model.graph, self.pick(*QONNX_DOMAINS) if spelling == "qonnx" else MICROSOFT
        if spelling == "constants":
            nodes = [helper.make_node("Constant", [], [each.name], value=each) for each in graph.initializer]
            nodes += graph.node
            del graph.initializer[:], graph.node[:]
            graph.node.extend(nodes)
        for node in graph.node:
            if spelling == "qonnx" and node.domain == QONNX:
                node.domain, node.op_type = domain, "IntQuant" if node.op_type == "Quant" else node.op_type
            elif spelling == "microsoft" and node.op_type.endswith("uantizeLinear") and not node.attribute:
                node.domain = domain
        versions = {node.domain: 1 for node in graph.node} | {"": self.opset}
        ensembles = {node.op_type for node in graph.node if node.domain == ML}
        versions |= {ML: 5 if "TreeEnsemble" in ensembles else 3} if ensembles else {}
        del model.opset_import[:]
        model.opset_import.extend(helper.make_opsetid(*each) for each in sorted(versions.items()))
        return model

    def constant(self, value):
        name = super().constant(value)
        array = numpy_helper.to_array(self.initializers[-1])
        self.values[name], self.types[name] = reference.rational(array), array.dtype
        return name

    def op(self, *operands, **options):
        results = super().op(*operands, **options)
        reference.run_node(self.nodes[-1], self.values, self.types, self.opset)
        return results

    def shape(self, x):
        return list(self.values[x].shape)

    def peak(self, x):
        """The probe's greatest magnitude, kept where float32 can hold scales that are derived from it."""
        return min(max(float(np.abs(self.values[x]).max()) or 1.0, 1e-25), 1e25)

    def axis(self, x):
        """Any but the batch, counted from either end."""
        rank = len(self.shape(x))
        return self.number(1, rank - 1) - rank * self.rarely()

    def channels(self, x):
        """The shape of a constant that broadcasts against x: one number, one for each index of an axis, or all."""
        shape, form = self.shape(x), self.pick("tensor", "channel", "channel", "element")
        if form == "channel":
            axis = self.axis(x) % len(shape)
            return [shape[axis], *[1] * (len(shape) - axis - 1)]
        return shape[1:] if form == "element" and math.prod(shape) <= 24 else []

    def scales(self, size, shape=(), signed=True):
        """About `size`. Some are negative, and in a dyadic graph they are 1, 3 or 5 times a power of two."""
        scales = size * self.random.uniform(0.5, 1.5, shape)
        if self.dyadic:
            scales = np.exp2(np.rint(np.log2(scales))) * self.pick(1, 1, 0.75, 1.25)
        if signed and self.rarely():
            scales = scales * (self.random.choice([-1, 1], shape) if len(shape) else -1)
        return np.asarray(scales, np.float32)

    def numbers(self, size, shape=()):
        """Of either sign and up to `size`."""
        if self.dyadic:
            return np.asarray(self.random.integers(-4, 5, shape) * 2.0 ** round(math.log2(size / 4)), np.float32)
        return np.asarray(self.random.uniform(-size, size, shape), np.float32)

    def codes(self, shape, low, high, dtype=np.int8):
        """Weights: random, all at the ends of their range, sparse, or with dead rows and columns."""
        codes, style = self.random.integers(low, high + 1, shape), self.pick("random", "extreme", "sparse", "dead")
        if style == "extreme":
            codes = np.where(self.random.random(shape) < self.pick(0.5, 0, 1), low, high)
        elif style == "sparse":
            codes *= self.random.random(shape) < 0.4
        elif style == "dead":
            for axis in range(min(len(shape), 2)):
                np.moveaxis(codes, axis, 0)[self.random.random(shape[axis]) < 0.3] = 0
        return codes.astype(dtype)

    def zero_points(self, dtype, shape=()):
        limits, style = np.iinfo(dtype), self.pick("zero", "near", "lowest", "any")
        low, high = {"zero": (0, 0), "near": (max(limits.min, -9), 9), "lowest": (limits.min,) * 2}.get(
            style, (limits.min, limits.max)
        )
        return np.asarray(self.random.integers(low, high + 1, shape)).astype(dtype)

    def weights(self, shape, axis):
        """Quantised weights in any form that exporters write, with one scale or one for each index of `axis`."""
        form = self.pick("qdq", "quant", "bipolar", "qdq" if self.reloadable else "floats")
        bits, each = self.number(2, self.most_bits), self.flip()
        spread = [size if index == axis % len(shape) else 1 for index, size in enumerate(shape)] if each else []
        top, scale = 2 ** (bits - 1), self.scales(2.0**-bits, spread)
        if form == "bipolar":
            return self.bipolar(self.floats(shape), scale)
        if form == "quant":
            values = self.codes(shape, -2 * top, 2 * top, np.float32) * scale / 2
            return self.quant(values, scale, bits, narrow=self.flip(), rounding=self.pick(*reference.ROUNDING))
        codes = self.codes(shape, -top, top - 1, np.int8 if bits <= 8 else np.int16)
        if form == "floats":
            return self.constant(codes.astype(np.float32) / top)
        scale = scale.ravel() if each else scale
        zero = self.zero_points(codes.dtype, scale.shape) if self.rarely() else 0
        return self.dequantize(codes, scale, zero, codes.dtype, axis=axis)

    def source(self, shape):
        """A new input, as real values: codes to dequantise, floats to quantise, or floats with an --input-type."""
        name, form = f"x{len(self.inputs)}", self.pick("codes", "codes", "quantised", "typed")
        if form == "codes":
            dtype = self.pick(np.int8, *self.code_types)
            self._input(name, shape, dtype, np.iinfo(dtype).min, np.iinfo(dtype).max, 1)
            scale = self.scales(self.pick(0.03, 0.03, 1, 1e-12, 1e4))
            x = self.dequantize(name, scale, self.zero_points(dtype), dtype)
        elif form == "typed":
            bits, whole, signed = self.number(1, self.most_bits), self.number(-2, 6), self.flip()
            self.input_types[name] = f"{'' if signed else 'u'}fixed<{bits},{whole}>"
            low = -signed * 2 ** (bits - 1)
            x = self._input(name, shape, np.float32, low, low + 2**bits - 1, 2.0 ** (whole - bits))
        else:
            x = self._input(name, shape, np.float32, -(2**20), 2**20, 2.0**-19)
            for kind in self.pick([], ["Mul"], ["Sub", "Div"], ["Relu"]):
                x = self.op(kind, x, *([] if kind == "Relu" else [self.scales(0.7, self.channels(x))]))
            x = self.pick(self.by_qdq, self.by_quant, self.by_bipolar)(x, uniform=True)
        self.rounded.add(x)
        return x

    def _input(self, name, shape, dtype, low, high, step):
        self.limits[name] = shape, dtype, low, high, step
        self.values[name] = reference.rational(self.samples(name, 4)[-1:])
        return self.input(name, shape, dtype)

    def samples(self, name, count):
        """All at the least value, all at the greatest, a mixture of the two, and then random ones."""
        shape, dtype, low, high, step = self.limits[name]
        codes = self.random.integers(low, np.add(high, 1), (count, *shape[1:]))
        codes[0], codes[1], codes[2] = low, high, np.where(codes[2] % 2, low, high)
        return (codes * step).astype(dtype)

    def indices(self, shape, sizes):
        """An input of positions, negative ones included."""
        return self._input(f"x{len(self.inputs)}", shape, np.int64, -np.array(sizes), np.array(sizes) - 1, 1)

    def quantised(self, x):
        """The tensor through a quantiser of any kind, unless it comes straight from one."""
        if x not in self.rounded:
            kinds = self.by_qdq, self.by_qdq, self.by_quant, self.by_quant, self.by_bipolar, self.by_thresholds
            with self.part():
                x = (self.by_floats if self.rarely(20) else self.pick(*kinds))(x)
            self.rounded.add(x)
        return x

    def step(self, x, bits):
        """A scale that the values fill, overflow or barely use."""
        return self.peak(x) * self.pick(2, 2, 0.7, 6) / 2**bits

    def as_codes(self, x, dtype):
        """Codes, scale and zero point, as the QOperator forms take them."""
        scale, zero = self.scales(self.step(x, 8), signed=False), self.zero_points(dtype)
        return self.quantize(x, scale, zero, dtype), scale, zero

    def by_qdq(self, x, uniform=False):
        dtype, shape, options = self.pick(np.int8, *self.code_types), [], {}
        form = self.pick("tensor", "tensor", "axis", "clipped", "tensor" if uniform else "blocks")
        bits = self.number(1, 7) if form == "clipped" else np.iinfo(dtype).bits
        if form in ("axis", "blocks"):
            options["axis"] = axis = self.axis(x)
            shape = [self.shape(x)[axis]]
        if form == "blocks":
            options["block_size"], shape = self.number(1, 3), self.shape(x)
            shape[axis] = -(-shape[axis] // options["block_size"])
        scale = self.scales(self.step(x, bits), shape)
        zero = 0 if form == "clipped" else self.zero_points(dtype, shape)
        codes = self.quantize(x, scale, zero, dtype, **options)
        if form == "clipped":
            low = max(np.iinfo(dtype).min, -(2 ** (bits - 1)))
            codes = self.op("Clip", codes, dtype(low), dtype(low + 2**bits - 1))
        return self.dequantize(codes, scale, zero, dtype, **options)

    def by_quant(self, x, uniform=False):
        bits, signed = self.number(1, self.most_bits), self.flip()
        scale, zero = self.scales(self.step(x, bits), self.channels(x)), self.pick(0, 0, 1, 3) if bits > 2 else 0
        widths = bits if uniform or bits < 3 or not self.rarely() else self.random.integers(2, bits + 1, scale.shape)
        y = self.quant(x, scale, widths, zero, signed, bits > 1 and self.flip(), self.pick(*reference.ROUNDING))
        if uniform or bits < 3 or scale.size > 1 or not self.rarely():
            return y
        kept, mode = self.number(2, bits), self.pick("FLOOR", "ROUND", "CEIL")
        last = self.pick([float(kept)], [scale * 2 ** (bits - kept), float(kept)])
        return self.op("Trunc", y, scale, float(zero), float(bits), *last, domain=QONNX, rounding_mode=mode)

    def by_bipolar(self, x, uniform=False):
        return self.bipolar(x, self.scales(1, self.channels(x)))

    def by_floats(self, x):
        exponent, mantissa, bias = self.number(1, 4), self.number(1, 3), self.number(0, 7)
        widest = (2 - 2.0**-mantissa) * 2.0 ** (2**exponent - 1 - bias)
        scale = self.scales(self.step(x, 1) / widest, self.channels(x), signed=False)
        form = np.float32([exponent, mantissa, bias, widest * self.pick(1, 0.75, 4)])
        return self.op("FloatQuant", x, scale, *form, domain=QONNX, rounding_mode=self.pick("ROUND", "FLOOR", "CEIL"))

    def by_thresholds(self, x):
        shape = self.shape(x)
        layout = {"data_layout": self.pick("NCHW", "NHWC")} if len(shape) == 4 else {}
        channels = self.pick(1, shape[-1 if layout.get("data_layout") == "NHWC" else 1])
        thresholds = np.sort(self.numbers(self.peak(x), (channels, self.pick(1, 2, 3, 7, 15))))
        scaling = {"out_scale": self.pick(1.0, 2.0, -0.5), "out_bias": self.pick(0.0, -1.0, -4.0)}
        return self.op("MultiThreshold", x, thresholds, domain=QONNX, out_dtype="INT8", **layout, **scaling)

    def reshaped(self, x, rank):
        """x with this rank: as it is, or with its prime factors dealt out anew."""
        if len(self.shape(x)) == rank:
            return x
        shape, left = [1] * rank, math.prod(self.shape(x))
        for factor in range(2, left + 1):
            while left % factor == 0:
                shape[self.number(1, rank - 1)] *= factor
                left //= factor
        return self.moved("Reshape", x, shape)

    def image(self, x):
        return x if len(self.shape(x)) > 2 else self.reshaped(x, self.pick(4, 3, 4, 3, 5))

    def small(self, x):
        while math.prod(shape := self.shape(x)) > self.size.elements:
            x = self.moved("Slice", x, [0], [max(shape) // 2], [int(np.argmax(shape))])
        return x

    def moved(self, kind, x, *operands, **options):
        """An operator that keeps each value that it passes on, so that the result is as rounded as x is."""
        y = self.op(kind, x, *operands, **options)
        for state in (self.rounded, self.irrational):
            state.update([y] if x in state else [])
        return y
