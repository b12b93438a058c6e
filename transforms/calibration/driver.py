"""Turn a float graph into a quantised one, given typical inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass
from xdsl.transforms.dead_code_elimination import region_dce

from siloom.dialects.onnx import OnnxOp, input_names, main_function
from siloom.support.arrays import Array
from siloom.support.errors import CompileError, Misfit
from siloom.support.guard import note_input
from siloom.transforms.calibration.baseline import float_results, measured_uses
from siloom.transforms.calibration.choices import Choices
from siloom.transforms.calibration.entries import Front, calibrated_loop, front_of
from siloom.transforms.calibration.equalization import Evening, equalize
from siloom.transforms.calibration.execution import Executor, Rows, Samples, Taps
from siloom.transforms.calibration.forests import feature_bits, float_forests, round_features
from siloom.transforms.calibration.held_out import HeldOut, hold_out
from siloom.transforms.calibration.kinds import PRODUCTS, kind_of
from siloom.transforms.calibration.masks import soften_masks
from siloom.transforms.calibration.measurement import errors, errors_alone, relative_error
from siloom.transforms.calibration.options import CalibrationOptions, check_format, check_layers, checked_samples
from siloom.transforms.calibration.plan import Plan, plan_quantizers
from siloom.transforms.calibration.products import Product
from siloom.transforms.calibration.report import CalibrationReport, LayerReport
from siloom.transforms.calibration.rewriting import Format, write_scheme
from siloom.transforms.calibration.simulation import PLAIN_BITS, Scheme, Simulation, site_bits
from siloom.transforms.calibration.splitting import split_fused_layers
from siloom.transforms.calibration.state import fed_back, hold_out_stretch, with_lead_in
from siloom.transforms.calibration.widths import TOLERABLE, narrowest, widened
from siloom.transforms.onnx.state import pairs_of
from siloom.transforms.place.loop import Loop


@dataclass(frozen=True)
class Calibration:
    """The report, and what a compile needs to measure the design, to guard its inputs and states, and to update it."""

    report: CalibrationReport
    held: HeldOut | None = None
    front: Front | None = None
    loop: Loop | None = None
    choices: Choices | None = None


def calibrate(module: ModuleOp, samples: Mapping[str, Array], options: CalibrationOptions | None = None) -> Calibration:
    """Quantise an optimised module with static shapes, in place. `samples` has an array for each input, by name."""
    options, function = options or CalibrationOptions(), main_function(module)
    arrays = checked_samples(function, samples)
    forests, plain = float_forests(function, options.ports), options.bits or PLAIN_BITS
    if not (plan := plan_quantizers(function, options.narrow_logits)).layers and not forests:
        check_layers(plan, options)
        return Calibration(CalibrationReport(len(arrays[0]), 0, plain, {}, []))
    original = Executor(function, measured_uses(function), [])
    states = [pair.argument.index for pair in pairs_of(function)]
    inputs = [array for index, array in enumerate(arrays) if index not in states]
    fitted, apart = (hold_out_stretch if states else hold_out)(inputs, original.elements, force=options.force)
    arrays = [array[:] for array in fed_back(function, arrays, {})]
    fit, trial = [Rows(array, fitted) for array in arrays], [array[apart if apart.size else fitted] for array in arrays]
    trial = [array[:] for array in fed_back(function, trial, {})]
    # Before the graph changes, so that whatever calibration does to it counts towards the error.
    held = stated = float_results(original, trial)
    if states and apart.size:
        steps = with_lead_in(apart, len(arrays[0]), original.elements)
        stream = [array[:] for array in fed_back(function, [array[steps] for array in arrays], {})]
        stated = float_results(original, stream).last(apart.size)
    trees = [_round_forests(function, group, options, trial, held) for group in forests]
    named = {op.node_name for group in forests for op in group}
    options = replace(options, layer_bits={node: n for node, n in options.layer_bits.items() if node not in named})
    if forests and not (plan := plan_quantizers(function, options.narrow_logits)).layers:
        check_layers(plan, options)
        lost = _output_errors(function, trial, held)
        return Calibration(CalibrationReport(len(arrays[0]), apart.size, plain, lost, trees), stated)
    soften_masks(function, arrays)
    plan, executor, products, evenings = _planned(function, fit, options)
    ports: Taps = {
        argument: options.ports[name]
        for name, argument in zip(input_names(function), function.args, strict=True)
        if name in options.ports
    }
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        simulation = Simulation(executor, plan, products, fit)
        if options.kept:
            scheme = _kept_scheme(simulation, options.kept)
        elif options.max_error is None:
            scheme = simulation.scheme({layer: options.layer_bits.get(layer, plain) for layer in plan.layers})
        else:
            scheme = narrowest(simulation, trial, ports, options.max_error, options.layer_bits)
        outputs, layers = _errors(simulation, scheme, trial, ports)
        bits = plain if options.max_error is None else None
        if bits and not options.bits and not options.kept and max(outputs) > TOLERABLE:
            widths = widened(plan, scheme.widths, {each.node: each.alone for each in layers}, options.layer_bits)
            if widths != scheme.widths:
                bits, scheme = None, simulation.scheme(widths)
                outputs, layers = _errors(simulation, scheme, trial, ports)
        front, loop = front_of(simulation, scheme, arrays), calibrated_loop(simulation, scheme, arrays)
    report = CalibrationReport(
        len(arrays[0]), apart.size, bits, dict(zip(held.scores, outputs, strict=True)), trees + layers
    )
    write_scheme(scheme, options.format)
    region_dce(function.body)
    choices = Choices([scheme.widths[layer] for layer in plan.layers], evenings, list(scheme.grids.values()))
    return Calibration(report, stated, front, loop, choices)


def _kept_scheme(simulation: Simulation, kept: Choices) -> Scheme:
    layers, sites = simulation.plan.layers, simulation.plan.sites
    if (len(layers), len(sites)) != (len(kept.widths), len(kept.grids)):
        raise Misfit("its layers are not those of the first model")
    return simulation.scheme(dict(zip(layers, kept.widths, strict=True)), dict(zip(sites, kept.grids, strict=True)))


def _output_errors(function: FuncOp, samples: Sequence[Array], held: HeldOut) -> dict[str, float]:
    results = Executor(function, measured_uses(function), []).run_all(samples)
    return {name: relative_error(got, want) for (name, want), got in zip(held.scores.items(), results, strict=True)}


def _round_forests(
    function: FuncOp, forests: Sequence[OnnxOp], options: CalibrationOptions, samples: Sequence[Array], held: HeldOut
) -> LayerReport:
    bits = feature_bits(max(options.layer_bits.get(op.node_name, options.bits or PLAIN_BITS) for op in forests))
    round_features(forests, bits, options.format)
    error = max(_output_errors(function, samples, held).values(), default=0.0)
    return LayerReport(forests[0].node_name, forests[0].op_type, None, bits, error, error)


def _planned(
    function: FuncOp, samples: Samples, options: CalibrationOptions
) -> tuple[Plan, Executor, list[Product], list[Evening | None]]:
    """Reshape the float graph so that it loses less, and decide where its quantisers go."""
    split_fused_layers(function)
    region_dce(function.body)
    plan = plan_quantizers(function, options.narrow_logits)
    check_layers(plan, options)
    check_format(plan, options.format)
    executor, products = _prepare(function, plan)
    sites = [site for site in plan.sites if not site.kept]
    if any(evenings := equalize(executor, sites, products, samples, options.kept.evenings if options.kept else None)):
        region_dce(function.body)
        plan = plan_quantizers(function, options.narrow_logits)
        executor, products = _prepare(function, plan)
    return plan, executor, products, evenings


def _prepare(function: FuncOp, plan: Plan) -> tuple[Executor, list[Product]]:
    probes = [*(use for site in plan.sites for use in site.readers), *plan.weights]
    executor, products = Executor(function, measured_uses(function), probes), []
    for op, slot in plan.weights:
        assert isinstance(op, OnnxOp)
        products.append(Product(op, slot, executor.constant(op.operands[slot])))
        if not np.isfinite(products[-1].weights).all():
            raise CompileError("its weights hold NaN or infinity", node=op.node_name, remedy="Check the training run.")
    return executor, products


def _errors(
    simulation: Simulation, scheme: Scheme, samples: Sequence[Array], ports: Taps
) -> tuple[list[float], list[LayerReport]]:
    plan = simulation.plan
    results = [ops[-1].results[0] for ops in plan.layers.values()]
    outputs, inner = errors(simulation, scheme, samples, ports, results)
    alone, weighted = errors_alone(simulation, scheme), {product.op.node_name for product in scheme.weights}
    layers = [
        LayerReport(
            node=name,
            op=_main_operator(ops),
            weight_bits=scheme.widths[name] if name in weighted else None,
            input_bits=max(
                (site_bits(site, scheme.widths) for site in plan.sites if name in site.layers), default=None
            ),
            error=_rounded(error),
            alone=_rounded(alone[name]),
        )
        for (name, ops), error in zip(plan.layers.items(), inner, strict=True)
    ]
    return list(map(_rounded, outputs)), layers


def _main_operator(ops: Sequence[OnnxOp]) -> str:
    return max(ops, key=lambda op: (kind_of(op) == "Scan", kind_of(op) in PRODUCTS)).op_type


def _rounded(error: float) -> float:
    return float(f"{error:.4g}")


@dataclass(frozen=True)
class OnnxCalibrate(ModulePass):
    """Quantise a float graph, with the samples in the .npz file `data`.

    - A range has the least squared error from rounding and clipping together, over a histogram with an estimate of the
      unseen tail. Before a function, the error is measured after it. Pixels and counts keep their own grid.
    - Powers of two move unevenness from a layer's input to its weights, as in SmoothQuant, where that gains half a bit.
    - Weights are symmetric, with a scale for each output channel. Each rounding error is offset by the weights not yet
      rounded, as in GPTQ. Outside loops, biases are then corrected so that each channel keeps its mean.
    - Scales have five significant bits, chosen so that one layer's over the next one's is a short binary fraction.
      After a residual addition, in a loop and wherever a tensor has extra bits, they are powers of two.
    - Each part of a concatenation has its own quantiser. Inside the graph their scales differ by powers of two.
    - A mask below -1024 that data switches on is raised to -1024, if no probability in the samples changes.
    - `--max-error` gives bits first where they remove most noise for each multiplication, and finds how many by
      bisection. The twelve costliest layers are then each tried one bit narrower.

    Statistics are of fixed size, so memory does not grow with the samples. onnxruntime's calibrator is not used, since
    the statistics inside a loop and the trials of single layers need every operand.
    """

    name = "onnx-calibrate"

    data: str
    bits: int = PLAIN_BITS
    format: Format = "qdq"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        note_input(Path(self.data))
        try:
            with Path(self.data).open("rb") as file:
                samples = dict(np.load(file))
        except (OSError, EOFError, TypeError, ValueError, BadZipFile):
            raise CompileError(
                f"{self.data} is not a readable .npz file", remedy="Write it with numpy.savez."
            ) from None
        calibrate(op, samples, CalibrationOptions(self.bits, format=self.format))
