"""Compile one case as a user would, and check its values after every pass and at last in RTL."""

import random
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from unittest import mock

import lowered
import numpy as np
import reference
from xdsl.parser import Parser
from xdsl.passes import ModulePass

import siloom
from siloom.dialects import flow, interpreter, qint
from siloom.dialects.options import device_of
from siloom.dialects.state import inputs_of, outputs_of, without_states
from siloom.dialects.syntax import listed
from siloom.lowering.qreal_to_qint.output_types import output_grid
from siloom.pipeline.prepare import prepare
from siloom.pipeline.runner import Runner
from siloom.support.options import Options
from siloom.targets import Engine
from siloom.targets.fabric import FabricTarget
from siloom.transforms.flow.folding.unit import units_of
from siloom.transforms.flow.holding import narrow_joins
from siloom.transforms.flow.layers import Outline
from siloom.transforms.flow.memory import memory_bits
from siloom.transforms.qreal import approximations

from . import peer
from .floats import calibration_data
from .reloading import retrained

FLOAT_ERROR = 2.0**-44  # of decoding codes, which is done in float64
STALL_PERCENT = 35
MANY_OPS = 3000  # A netlist of more is checked only at the end of its level, since its text takes seconds to read.
MOST_LUTS = 12_000
MOST_OFFERS = 6  # A bus may be widened for one port, and then for another.
REFUSED = "rightly refused"
LEVEL_ENDS = ("qint-check", "convert-qint-to-flow", "flow-insert-forks", "flow-check")


def through_text(module, text):
    """Replaces the module's contents by what its text parses to."""
    parsed = Parser(siloom.context(), text).parse_module()
    parsed.verify()
    assert parsed.is_structurally_equivalent(module) or str(parsed) == text, "the IR changes on its way through text"
    for op in reversed(list(module.ops)):
        module.body.block.erase_op(op)
    for op in list(parsed.ops):
        op.detach()
        module.body.block.add_op(op)
    module.attributes = parsed.attributes


def assert_equal(got, want, where, tolerance=0):
    got = got.reshape(want.shape)
    wrong = ~np.asarray(np.abs(got - want) <= tolerance)
    assert not wrong.any(), f"wrong values {where}: {got[wrong][:4]} for {want[wrong][:4]}"


class Done(Exception):
    """Ends a compile at the last level that is to be checked."""


class TooLarge(Exception):
    """Ends a compile that would take minutes, and whose design is smaller at a slower rate."""


@dataclass
class Result:
    """How far the exact reference could judge a case, and what else was checked or had to give way."""

    verdict: str = "no hardware"
    also: set = field(default_factory=set)


@dataclass(frozen=True)
class MoveWeights(ModulePass):
    """Weights as few as these would always stay on the chip. This puts each layer's wherever they can go."""

    name = "move-weights"

    def apply(self, ctx, module):
        block, choose = interpreter.only_function(module).body.block, random.Random(0).choice
        for unit in units_of(block):
            with mock.patch("siloom.lowering.kernels.dot._LEAST_MOVED", 0):
                variants = unit.variants(device_of(module), memory_bits(module))
            choose([*variants, *variants[3:], *variants[3:]]).settle()
        narrow_joins(block)


class Checker(Runner):
    """The first integer program must give the reference's values, and every later level that program's codes."""

    def __init__(self, case, thorough, last):
        super().__init__()
        self.case, self.thorough, self.last, self.result = case, thorough, last, Result()
        self.model, self.calibrated, self.state = case.model, "calibration" in case.options, case.options.get("state")
        self.exact = {} if self.calibrated else reference.evaluate(case.model, case.inputs, self.state, object)
        self.expected = {name: self._at_port(name, values).astype(float) for name, values in self.exact.items()}
        self.text = self.inputs = self.outputs = self.program = None
        self.hasty = last == "model" and not thorough

    def _at_port(self, name, values):
        if not (kind := self.case.options.get("output_types", {}).get(name)):
            return values
        grid = output_grid(kind)
        step = reference.rational(float(grid.scale))
        return np.clip((2 * values / step + 1) // 2, grid.low, grid.high) * step

    def __call__(self, a_pass, module):
        if a_pass.name == "flow-search" and self.program is None:
            self.program = module.clone() if self.last != "model" else module
            if self.last == "model":
                raise Done
        super().__call__(a_pass, module)

    def dump(self, name, module):
        """The driver calls this after every step."""
        if name == "onnx-calibrate":
            self.model = siloom.export_model(module)
        if name == "flow-outline" and (self.case.options.get("cycles") or 1000) < 64:
            layers = Outline.of(interpreter.only_function(module)).layers
            if sum(layer.estimate.lut for layer in layers) > MOST_LUTS:
                raise TooLarge
        if not (name in ("import", "onnx-optimize") or self._is_integers(module)):
            return
        thorough = self.thorough and (name in LEVEL_ENDS or sum(1 for _ in module.walk()) < MANY_OPS)
        if thorough and (text := str(module)) != self.text:
            through_text(module, text)
            self.text = text
        if name == "onnx-optimize":
            self._check_onnx(module)
        elif name == "convert-qreal-to-qint":
            self.inputs = lowered.encode(module, self.case.inputs)
            self.outputs = interpreter.run(module, self.inputs)
            self.result.verdict = "judged by onnxruntime alone" if self.calibrated else self._check_integers(module)
        elif name in LEVEL_ENDS or (thorough and name not in ("import", "convert-onnx-to-qreal")):
            for got, want in zip(self._run(module), self.outputs, strict=True):
                assert_equal(got, want, f"after {name}")
        if name == "flow-check" and any(isinstance(op, flow.FetchOp) for op in module.walk()):
            self.result.also.add("fetched weights")
        if name == "flow-check" and self.last == "software":
            raise Done

    @staticmethod
    def _is_integers(module):
        arguments = getattr(module.body.block.first_op, "args", None)
        kind = arguments[0].type if arguments else None
        return isinstance(kind, flow.StreamType) or isinstance(getattr(kind, "element_type", None), qint.IntType)

    def _check_onnx(self, module):
        if self.calibrated or self.hasty:
            return
        first = 0 if self.state else -1
        last = {name: array[first:] for name, array in self.case.inputs.items()}
        model = siloom.export_model(module)
        for name, got in reference.evaluate(model, last, self.state).items():
            want = self.exact[name].reshape(len(next(iter(self.case.inputs.values()))), -1)[first:].astype(float)
            assert_equal(got, want, f"of {name} after the onnx passes", FLOAT_ERROR * np.abs(want))

    def _check_integers(self, module):
        """An approximation's bound holds for its own result, so only one that ends the graph can be compared."""
        nodes, bounds = self.case.model.graph.node, dict.fromkeys(self.expected, 0)
        function = interpreter.only_function(module)
        read = {name for node in nodes for name in node.input}
        ends = {node.name: name for node in nodes for name in node.output if name in bounds.keys() - read}
        for approximation in approximations.listed(module):
            if approximation["node"] not in ends:
                return "judged by onnxruntime alone"
            bounds[ends[approximation["node"]]] += approximation["bound"] * _slope(nodes, approximation)
        for port, codes in zip(without_states(function, qint.port_codes(function)[1]), self.outputs, strict=True):
            want, bound = self.expected[port.tensor], bounds[port.tensor]
            error = FLOAT_ERROR * (np.abs(want) + np.abs(port.decode(0 * codes)).reshape(want.shape))
            if bound and port.tensor in self.case.options.get("output_types", ()):
                bound = np.ceil(bound / port.plain("scale")) * port.plain("scale")
            assert_equal(port.decode(codes), want, f"of {port.tensor}", error + bound)
        return "within bound" if any(bounds.values()) else "exact"

    def _run(self, module):
        """The outputs' codes, from tensors or from streams."""
        function = interpreter.only_function(module)
        if not isinstance(function.args[0].type, flow.StreamType):
            return interpreter.run(module, self.inputs)
        beats, tensors = [], []
        for port, marks, x in zip(inputs_of(function), function.arg_attrs, self.inputs, strict=False):
            elements = x.transpose(_order(marks)).reshape(len(x), -1)
            beats.append(flow.stream_of(port).packing.pack(elements))
        given = without_states(function, function.res_attrs)
        results = outputs_of(function), given, interpreter.run(module, beats), self.outputs
        for port, marks, y, like in zip(*results, strict=True):
            elements = flow.stream_of(port).packing.unpack(y).reshape(like.transpose(_order(marks)).shape)
            tensors.append(elements.transpose(np.argsort(_order(marks))))
        return tensors


def _order(marks):
    return [0, *(axis + 1 for axis in listed(marks.data[flow.PORT_AXES]))]


def _is_idle(case):
    """Whether the state reaches no output but its own next value. No quantiser need then tell how to code it."""
    if "state" not in case.options:
        return False
    options = Options(**{key: case.options[key] for key in ("state", "outputs") if key in case.options})
    prepare(module := siloom.import_model(case.model), options, Runner())
    reached, model = {"h"}, siloom.export_model(module)
    for node in model.graph.node:
        reached.update(node.output if reached.intersection(node.input) else ())
    return reached.isdisjoint(output.name for output in model.graph.output if output.name != "next")


REFUSALS = {
    "an idle state": ("cannot share a coding|holds both ends", _is_idle),
    "placing a node that is simplified away": ("--place names", lambda case: "place" in case.options),
    "an emulator of no hardware": ("there is nothing to emulate", lambda case: True),
    "what onnxruntime lacks, on the host": ("Pad should be smaller than kernel|is till opset", lambda case: True),
    "a quotient of too wide a range": ("its error bound needs a table of over", lambda case: True),
    "ties at a scaled input": ("round some ties the wrong way", lambda case: True),
    "scales too far apart": ("no common scale within", lambda case: True),
    "a function with too many steps": ("too often to be tabulated", lambda case: True),
}
"""What a graph may be refused for: the error's words, and the graphs. A campaign fails if it has more than a few."""


def _slope(nodes, approximation):
    """The bound on trees' scores is that before their post-transform. Those drawn for a PROBIT lie from 0.05 to 0.9."""
    node = next(node for node in nodes if node.name == approximation["node"])
    steep = approximation["name"] == "tree scores" and any(each.s == b"PROBIT" for each in node.attribute)
    return np.inf if steep and approximation["bound"] > 0.01 else 12 if steep else 1


def _moves_weights(options):
    return options.get("external_memory") and options["cycles"] and "latency" not in options


def _keywords(case):
    options = dict(case.options)
    if seed := options.get("calibration"):
        options["calibration"] = calibration_data(case.model, seed)
    if _moves_weights(options):
        options["passes"] = {"streams": [MoveWeights()]}
    return options | {"all_fabric": "place" not in options, "force": True}


def _obligingly(case, result, make):
    """A rate, a latency or a bus width may be out of reach. The one that is offered in its place must then hold."""
    for _ in range(MOST_OFFERS):
        try:
            return make(case)
        except TooLarge:
            result.also.add("slowed, to be smaller")
            case.options["cycles"] *= 8
        except siloom.CompileError as refusal:
            if refusal.remedy == "Raise --cycles." and _moves_weights(case.options):  # They need the bus.
                case.options["cycles"] *= 4
                continue
            if not (offer := re.search(r"--(cycles|latency|bus-width) (\d+)", refusal.remedy or "")):
                raise
            asked = case.options.get(name := offer[1].replace("-", "_"))
            limits = case.options.keys() & {"state", "bus_width", "calibration"}
            limited = name != "cycles" or limits or _moves_weights(case.options)
            if not limited or asked is None or int(offer[2]) <= asked:
                raise
            result.also.add(f"took the --{offer[1]} offered")
            case.options[name] = int(offer[2])
    return make(case)


def _compile(checker):
    """Placement's trial lowering would double the work, and the real one refuses all that it does."""

    def make(case):
        checker.program = None
        return siloom.compile(case.model, **_keywords(case))

    with ExitStack() as patches, suppress(Done):
        if not checker.thorough:
            patches.enter_context(mock.patch.object(FabricTarget, "refusals", lambda *_: {}))
        patches.enter_context(mock.patch("siloom.api.compiler.Runner", lambda *_: checker))
        return _obligingly(checker.case, checker.result, make)
    return None


def _check_values(design, checker, engine="model", **settings):
    """What `design.run` gives, in the model's own types."""
    rounding = 2.0**-22 if design.manifest["sources"] else 2.0**-18  # Folding and the host may sum in float32.
    for name, got in design.run(checker.case.inputs, engine, **settings).items():
        on_port = any(port["tensor"] == name for port in design.manifest["outputs"])  # Only a port has a type.
        want = checker.expected[name] if on_port else checker.exact[name].astype(float)
        assert_equal(got, want, f"of {name} from the {engine} engine", rounding * np.abs(want).max() + 2.0**-126)


def _check_placed(case, last):
    """The host may round a near tie either way, so only `verify` can judge a graph of which it has a part."""
    result = Result("judged by onnxruntime alone", {"host and fabric"})
    design = _obligingly(case, result, lambda case: siloom.compile(case.model, **_keywords(case)))
    verification = design.verify(case.inputs, only=None if last == "rtl" else "model", clip=True)
    assert verification, str(verification)
    return result


def _check(case, thorough, last):
    """Values are checked after each level. If `thorough`, they are after each pass, and the IR goes through text."""
    case = replace(case, options=dict(case.options))
    try:
        return _check_placed(case, last) if "place" in case.options else _check_on_fabric(case, thorough, last)
    except siloom.CompileError as refusal:
        reasons = [
            why for why, (words, applies) in REFUSALS.items() if re.search(words, refusal.cause) and applies(case)
        ]
        if not reasons:
            raise
        return Result(REFUSED, {f"refused for {reasons[0]}"})


def _check_on_fabric(case, thorough, last):
    design = _compile(checker := Checker(case, thorough, last))
    if design and checker.result.verdict in ("exact", "no hardware"):  # A graph that passes its inputs on needs none.
        _check_values(design, checker)
    first = -1 if checker.hasty and checker.result.verdict == "exact" else 0  # The reference has judged every sample.
    inputs = {name: samples[first:] for name, samples in case.inputs.items()}
    peer.check_with_onnxruntime(design or peer.design_of(checker.program, checker.model, case.options), inputs)
    if design and design.manifest["sources"]:
        _check_emulator(design, checker)
        _check_rtl(design, checker)
        _check_update(design, checker)
    return checker.result


def check_model(case, thorough=True):
    """As far as the integer program, which is a build's software model."""
    return _check(case, thorough, "model")


def check_software(case, thorough=True):
    """Also the streams, down to their pipelined netlists."""
    return _check(case, thorough, "software")


def check_hardware(case, thorough=False):
    """Also the emulator, and the RTL in a simulator."""
    return _check(case, thorough, "rtl")


def _check_emulator(design, checker):
    if not checker.case.options.get("emulator"):
        return
    (segment,), inputs = design.program.segments.values(), checker.case.inputs
    for got, want in zip(segment.emulation.on_codes(checker.inputs), checker.outputs, strict=True):
        assert_equal(got, want, "in the emulator")
    for name, got in design.run(inputs, "cpp", clip=True).items():
        np.testing.assert_array_equal(got, design.run(inputs, clip=True)[name], f"{name} from the emulator")


def _check_rtl(design, checker):
    """It runs freely and under random stalls, and is held to the manifest's timing."""
    (entry,), (segment,), options = design.manifest["segments"], design.program.segments.values(), checker.case.options
    codes = segment.by_name(checker.inputs)
    with segment.simulation(Engine("rtl")) as simulation:
        free, stalled = simulation.run(codes), simulation.run(codes, stall_percent=STALL_PERCENT)
    for where, result in (("in RTL", free), ("in RTL under stalls", stalled)):
        for port, want in zip(entry["outputs"], checker.outputs, strict=True):
            assert_equal(result.outputs[port["tensor"]], want, where)
    if not entry["combinational"]:
        assert entry["cycles_per_inference"] <= (options["cycles"] or np.inf)
        assert entry["latency_cycles"] <= options.get("latency", np.inf)
        for measured, key in ((free.interval, "cycles_per_inference"), (free.latency, "latency_cycles")):
            slack = max(0.05 * measured, 100 if entry["memory"] else 1)
            assert abs(entry[key] - measured) <= slack, f"{key} is {entry[key]}, not {measured}"
    if checker.thorough or entry["registers"] or "fetched weights" in checker.result.also:
        verification = design.verify(checker.case.inputs, only="rtl", clip=True)
        assert verification, str(verification)
        checker.result.also.add("resets, short frames, read errors and reloads")


def _check_update(design, checker):
    """The same RTL, once it is loaded with other weights, must compute the model that has those."""
    if not design.manifest["registers"]:
        return
    case = replace(checker.case, model=retrained(checker.case.model))
    try:
        updated = design.updated(case.model, force=True)
    except siloom.CompileError as refusal:
        if "does not fit the hardware" not in refusal.cause:
            raise
        checker.result.also.add("update refused")
        return
    assert all(updated.files[name] == data for name, data in design.files.items() if name.startswith("rtl/"))
    peer.check_with_onnxruntime(updated, case.inputs)
    settings = {"stall_percent": STALL_PERCENT}
    if updated.manifest["approximations"]:
        np.testing.assert_equal(updated.run(case.inputs, "rtl", **settings), updated.run(case.inputs))
    else:
        _check_values(updated, Checker(case, False, "rtl"), "rtl", **settings)
    checker.result.also.add("updated")
