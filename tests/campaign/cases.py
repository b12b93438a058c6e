"""A case is a model, the options to compile it with, and samples to run. It can be drawn at random or read as text."""

import hashlib
import itertools
import json
import math
from dataclasses import dataclass

import float_models
import numpy as np
import onnx

from . import layers
from .choices import Choices
from .floats import draw_float_model
from .options import draw_options, draw_output_type
from .sketch import SIZES, USUAL, Sketch


@dataclass(repr=False)
class Case:
    model: onnx.ModelProto
    options: dict  # keywords of siloom.compile, but that `calibration` is the seed of the data
    inputs: dict

    def __repr__(self):
        """The options, the samples, and the model in ONNX's own syntax. `parse` reads it back."""
        samples = {name: array.tolist() for name, array in self.inputs.items()}
        return f"# {json.dumps(self.options)}\n# {json.dumps(samples)}\n{onnx.printer.to_text(self.model)}\n"

    @property
    def digest(self):
        """The same for two cases of one model."""
        return hashlib.sha256(self.model.SerializeToString(deterministic=True)).hexdigest()[:16]

    @staticmethod
    def parse(text):
        options, samples = (json.loads(line[1:]) for line in text.splitlines()[:2])
        model = onnx.parser.parse_model(text)
        types = {x.name: onnx.helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type) for x in model.graph.input}
        return Case(model, options, {name: np.array(rows, types[name]) for name, rows in samples.items()})


def numbered(number, kinds=None, size=USUAL):
    return draw(Choices(number), kinds, size)


def small_case(first, wanted=lambda case: True, kinds=None):
    """The first from this number on that has few nodes and few elements. A large one can take half a minute."""
    for number in itertools.count(first):
        case = numbered(number, kinds)
        small = len(case.model.graph.node) <= 12 and all(x[0].size <= 16 for x in case.inputs.values())
        if small and wanted(case):
            return case


def draw(choices, kinds=None, size=USUAL):
    """A quantised graph of these kinds of layers. With none given it may have any, or be a float model."""
    g = Sketch(choices, size)
    if kinds is None and g.rarely(size.slow_ones):
        return _calibrated(g)
    with g.part():
        sizes = [g.pick(*SIZES) for _ in range(g.number(1, 3))]
        while math.prod(sizes) > size.input_elements:
            sizes[np.argmax(sizes)] //= 2
        tensors, outputs = [g.source([1, *sizes])], []
    with g.part():
        if state := g.rarely(size.extras) and g.pick(_recurrent, _cache):
            joined, following = state(g, tensors[0])
            tensors.append(joined)
    for odds in size.layer_odds:
        with g.part():
            if not g.at_odds(odds):
                break
            g.reseed()
            if len(tensors) > 1 and g.rarely():
                outputs.append(tensors[-1])
                tensors.append(g.pick(*tensors))
            tensors.append(_block(g, g.pick(*(kinds or layers.LAYERS)), tensors[-1]))
    with g.part():
        outputs.append(_ending(g, tensors[-1]))
    outputs = [g.op("Identity", x) if x in g.limits else x for x in dict.fromkeys(outputs)]
    ends = {f"y{index}": x for index, x in enumerate(outputs)}
    model = g.model(**ends, **({"next": g.op("Identity", following(tensors))} if state else {}))
    if {"TreeEnsemble"} < {node.op_type for node in model.graph.node if node.op_type.startswith("TreeEnsemble")}:
        return draw(choices, kinds, size)  # No one opset has both the new operator and the old ones.
    with g.part():
        options = _options(g, model, ends, len(sizes) == 3, bool(state))
    g.reseed()
    return Case(model, options, {name: g.samples(name, g.size.samples) for name in g.limits})


def _calibrated(g):
    model, widths = draw_float_model(g)
    seed, image = g.number(0, 2**32), len(model.graph.input[0].type.tensor_type.shape.dim) == 4
    options = draw_options(g, image=image) | widths | {"calibration": seed + 1}
    return Case(model, options, float_models.samples(model, g.size.samples, seed))


def _state(g, shape, like):
    g.values["h"] = np.resize(g.values[like], shape)
    return g.input("h", shape, np.float32)


def _recurrent(g, x):
    """A state that is added to x, and what makes its next value of a later tensor. Either end may be quantised."""
    h, at_input = _state(g, g.shape(x), x), g.flip()
    joined = g.quantised(g.op("Add", x, g.by_qdq(h, uniform=True) if at_input else h))

    def following(tensors):
        y = g.pick(*(each for each in tensors if g.shape(each) == g.shape(x) and each in g.rounded))
        y = g.op("Mul", y, g.scales(0.7))
        return y if at_input else g.pick(g.by_qdq, g.by_quant, g.by_bipolar)(y, uniform=True)

    return joined, following


def _cache(g, x):
    """A window of x and of what came before it along an axis, and what keeps the latest part of that."""
    axis, shape, kept = g.axis(x), g.shape(x), g.number(1, 3)
    new, shape[axis] = shape[axis], kept
    window = g.op("Concat", _state(g, shape, x), g.op("Mul", x, g.scales(1)), axis=axis)
    # One scale serves the whole window, since its elements move along it.
    g.rounded.add(rounded := g.qdq(window, g.scales(g.step(window, 8)), g.zero_points(np.int8)))
    return g.small(rounded), lambda _: g.op("Slice", window, [new], [new + kept], [axis])


def _block(g, layer, x):
    """A layer, perhaps with scaling and an activation behind it, and usually a quantiser."""
    y = g.small(layer(g, x))
    for epilogue in (layers.scaling, layers.batch_norm, layers.rectifier):
        if g.rarely(g.size.extras):
            z = epilogue(g, y)
            g.irrational.update([z] if y in g.irrational else [])
            y = z
    # Two unquantised layers in a row would soon need more bits than the compiler gives a common scale.
    return g.quantised(y) if y in g.irrational or x not in g.rounded or not g.rarely() else y


def _ending(g, x):
    if (form := g.number(1, g.size.extras)) == g.size.extras:
        return layers.approximation(g, x)
    return g.as_codes(x, g.pick(np.int8, np.uint8))[0] if form in (4, 5) else x


def _options(g, model, ends, image, state):
    forests = any(node.op_type.startswith("TreeEnsemble") for node in model.graph.node)
    options = draw_options(g, image=image, state=state, reloadable=g.reloadable and not forests)
    options |= {"input_types": g.input_types} if g.input_types else {}
    options |= {"state": {"h": "next"}} if state else {}
    codes = {node.output[0] for node in g.nodes if node.op_type == "QuantizeLinear"}
    if typed := {name: draw_output_type(g, g.peak(x)) for name, x in ends.items() if x not in codes and g.rarely()}:
        options["output_types"] = typed
    if forests and g.flip():
        options["score_error"] = g.pick(0.3, 0.001, 5.0)
    if len(ends) > 1 and not typed and g.rarely():
        needed = _needed(model, kept := g.pick(*ends), "next")
        if needed >= {*g.input_types, *options.get("state", ())}:  # An option may not name what is cut away.
            options["outputs"] = [kept]
    if not state and g.rarely(12):
        name = g.pick(*g.limits)
        next(x for x in model.graph.input if x.name == name).type.tensor_type.shape.dim[-1].dim_param = "n"
        options["input_shapes"] = {name: g.shape(name)}
    if (
        not state
        and options.keys().isdisjoint(("emulator", "reloadable", "output_types"))
        and g.rarely(g.size.slow_ones)
    ):
        options["place"] = {g.pick(*(node.name for node in model.graph.node if node.name)): "host"}
    return options


def _needed(model, *outputs):
    """The tensors from which these are computed."""
    needed = set(outputs)
    for node in reversed(model.graph.node):
        needed.update(node.input if needed.intersection(node.output) else ())
    return needed
