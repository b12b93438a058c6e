"""What a model is made of, what it still needs, and where it would fit: all without building any hardware."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from siloom.dialects import place
from siloom.dialects.onnx import input_names, main_function
from siloom.dialects.options import set_options
from siloom.pipeline.placement import placement_passes
from siloom.pipeline.prepare import Model, describe_tensor, input_types, prepare, quantise, read_model
from siloom.pipeline.runner import Runner
from siloom.support.arrays import Array
from siloom.support.device import Device
from siloom.support.device_files import device_names, load_device
from siloom.support.errors import CompileError, InvalidModel, Unquantised
from siloom.support.options import Options, chosen
from siloom.tools.inspect.layers import Layer, layers_of
from siloom.tools.inspect.rates import Fit, fits
from siloom.transforms.onnx.values import is_quantised
from siloom.transforms.place.dataflow import label, op_type, operators

__all__ = ["Fit", "Inspection", "Layer", "inspect"]

_MADE_UP_SAMPLES = 2
_FLOAT = "it is a float model\nQuantise it with --calibration FILE, a file of typical inputs."


@dataclass(frozen=True)
class Inspection:
    """`needs` is what stops a compile. With `assumed`, the verdicts and fits are of the model quantised to 8 bits."""

    layers: Sequence[Layer]
    needs: Sequence[str]
    assumed: bool
    devices: Sequence[Fit]


def inspect(model: Model, options: Options, runner: Runner, devices: Sequence[Device] | None = None) -> Inspection:
    """The fits are for `devices`, or else for every built-in one."""
    module, _ = read_model(model, runner)
    prepare(module, options, runner)
    quantise(module, options, runner)
    layers, needs, assumed = layers_of(module, options), list[str](), False
    try:
        obstacle = _place(module, options, runner)
    except Unquantised as lack:
        # Every float operator is refused for that alone, which would hide the reasons that remain afterwards.
        float_weights = not is_quantised(module) and any(layer.weights for layer in layers)
        needs.append(_FLOAT if float_weights else str(lack))
        options = replace(options, calibration=_made_up(module), force=True)
        try:
            quantise(module, options, runner)
            assumed, obstacle = True, _place(module, options, runner)
        except CompileError as error:
            return Inspection(layers, [*needs, f"A trial with made-up data then failed: {error}"], False, [])
    layers = _judged(layers, module)
    if obstacle:
        return Inspection(layers, [*needs, str(obstacle)], assumed, [])
    types = input_types(module, options)
    for a_pass in placement_passes(module, options)[2:]:
        runner(a_pass, module)
    devices = devices or sorted(map(load_device, device_names()), key=lambda each: (each.family, each.resources.lut))
    with runner.step("fit"):
        return Inspection(layers, needs, assumed, fits(module, types, options, devices, runner))


def _place(module: ModuleOp, options: Options, runner: Runner) -> CompileError | None:
    """Give each operator its place. Returns why the fabric is left with nothing, if it is."""
    set_options(module, **chosen(options))
    pick, partition, *_ = placement_passes(module, options)
    runner(pick, module)
    try:
        runner(partition, module)
    except InvalidModel:
        raise
    except CompileError as error:
        return error
    return None


def _made_up(module: ModuleOp) -> dict[str, Array]:
    """Positive floats and the integers 0 and 1, since nearly every operator is defined on those."""
    function, random = main_function(module), np.random.default_rng(0)
    samples = {}
    for tensor in map(describe_tensor, input_names(function), function.args):
        values = random.uniform(0.01, 1, (_MADE_UP_SAMPLES, *tensor.sample_shape))
        samples[tensor.name] = (values if tensor.dtype.kind == "f" else values.round()).astype(tensor.dtype)
    return samples


def _judged(layers: Sequence[Layer], placed: ModuleOp) -> list[Layer]:
    """The layers with their places. An operator that is off the fabric has a row, even if it would take no hardware."""
    ops = [op for op in operators(main_function(placed)) if place.REASON in op.attributes]
    reasons: dict[str, list[str]] = {}
    for op in ops:
        reasons.setdefault(label(op), []).append(place.text_of(op, place.REASON))
    known = {layer.name for layer in layers}
    more = {label(op): Layer(label(op), op_type(op)) for op in ops if place.REFUSED in op.attributes}
    return [
        replace(layer, on_fabric=layer.name not in reasons, reasons=list(dict.fromkeys(reasons.get(layer.name, ()))))
        for layer in (*layers, *(layer for name, layer in more.items() if name not in known))
    ]
