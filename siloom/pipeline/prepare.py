"""The steps before placement, which `siloom compile` and `siloom quantize` share."""

from collections.abc import Callable, Mapping
from copy import copy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from onnx import ModelProto
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from siloom.artifacts.data import load_samples
from siloom.artifacts.ports import Tensor
from siloom.dialects.onnx import dtype_of, input_names, main_function, output_names, shape_of
from siloom.dialects.onnx.names import METADATA
from siloom.dialects.options import set_options
from siloom.dialects.qreal.numbers import floats
from siloom.frontends import paddle
from siloom.frontends.onnx import export_model, import_model, load_model
from siloom.frontends.onnx.metadata import strip_notes
from siloom.lowering.onnx_to_qreal.input_types import Grid
from siloom.lowering.onnx_to_qreal.inputs import declared_grid
from siloom.lowering.qreal_to_qint.output_types import output_types
from siloom.pipeline.levels import joined, level_of
from siloom.pipeline.resuming import read_ir
from siloom.pipeline.runner import Runner
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.support.options import Options
from siloom.support.rounding import ROUNDINGS
from siloom.transforms.onnx import cut_outputs, fix_shapes, optimize
from siloom.transforms.onnx.pipeline import Optimize
from siloom.transforms.onnx.rolling import RollRecurrences
from siloom.transforms.onnx.state import check_pairs, typed_inputs
from siloom.transforms.onnx.values import is_quantised
from siloom.transforms.paddle import PADDLE, ConvertPaddleToOnnx, require_converted
from siloom.transforms.place import StripZipMap

if TYPE_CHECKING:
    from siloom.transforms.calibration import Calibration, Choices
    from siloom.transforms.calibration.rewriting import Format

type Model = str | PathLike[str] | ModelProto | ModuleOp


def read_model(model: Model, runner: Runner) -> tuple[ModuleOp, ModelProto | None]:
    """The model in the onnx dialect, and the ONNX that it came from, if it did. Neither has the exporter's notes."""
    source = None
    with runner.step("import"):
        if (module := read_ir(model)) is not None or isinstance(model, ModuleOp):
            assert module is not None
            source = _as_onnx(module)
        elif not isinstance(model, ModelProto) and paddle.is_paddle(Path(model)):
            module = paddle.read_paddle(model)
        else:
            source = copy(model) if isinstance(model, ModelProto) else load_model(model)
            strip_notes(source)
            module = import_model(source)
    runner.dump("import", module)
    if source is None:
        # An op that stays may yet be cut away, or need only the shapes that `prepare` fixes.
        runner(ConvertPaddleToOnnx(strict=False), module)
    return module, source


def _as_onnx(module: ModuleOp) -> ModelProto | None:
    """Text as ONNX, unless it has ops that only passes can give a meaning to."""
    if (level := level_of(module)) != "onnx":
        raise CompileError(
            f"this needs a model, and the IR is already at the level {level}", remedy="Start from the model."
        )
    ops = list(main_function(module).body.walk())
    for op in ops:
        op.attributes.pop(METADATA, None)
    if any(op.dialect_name() not in ("onnx", "func") or getattr(op, "domain", "") == PADDLE for op in ops):
        return None
    strip_notes(source := export_model(module))
    return source


def prepare(module: ModuleOp, options: Options, runner: Runner) -> None:
    """Take the part of the graph that was asked for, fix its shapes at one sample, and simplify it."""
    if options.outputs:
        with runner.step("onnx-cut-outputs", module):
            cut_outputs(module, [*options.outputs, *options.state.values()])
    runner(StripZipMap(), module)
    with runner.step("onnx-fix-shapes", module):
        runner.notices += fix_shapes(module, options.input_shapes)
    with runner.step("onnx-optimize", module):
        optimize(module)
    # A loop needs quantised states, which a float graph gets only from calibration.
    if options.calibration is not None or is_quantised(module):
        runner(RollRecurrences(), module)
    if extra := list(joined("onnx", options)):
        for a_pass in (*extra, Optimize()):
            runner(a_pass, module)
    require_converted(module)
    if options.state:
        set_options(module, state=options.state)
        check_pairs(main_function(module))
    # Checked now, since placement would take a wrong type for an input that only the host can read.
    declared_grids(module, options)
    typed_outputs(module, options)


def input_types(module: ModuleOp, options: Options) -> dict[str, str]:
    return typed_inputs(main_function(module), options.input_types)


def typed_outputs(module: ModuleOp, options: Options) -> dict[str, str]:
    """The --output-type of each of the model's outputs that has one, by name."""
    function, given = main_function(module), options.output_types
    names = [name for name in output_names(function) if name not in options.state.values()]
    if unknown := [name for name in (given if isinstance(given, Mapping) else ()) if name and name not in names]:
        cause = f"--output-type names {unknown[0]!r}, which is not an output of the model"
        raise CompileError(cause, remedy=f"Its outputs are {', '.join(map(repr, names))}.")
    terminator = function.body.block.last_op
    assert terminator is not None
    results = dict(zip(output_names(function), terminator.operands, strict=True))
    return output_types(given, {name: dtype_of(results[name]).name for name in names})


def declared_grids(module: ModuleOp, options: Options) -> dict[str, Grid]:
    function, types = main_function(module), input_types(module, options)
    arguments = zip(input_names(function), function.args, strict=True)
    return {name: declared_grid(name, argument, types[name]) for name, argument in arguments if name in types}


def quantise(
    module: ModuleOp,
    options: Options,
    runner: Runner,
    style: "Format" = "qonnx",
    kept: "Choices | None" = None,
    first_circuits: bool = False,
) -> "Calibration | None":
    """If there is calibration data, quantise the module with it, and report what that cost in accuracy.

    `kept` and `first_circuits` tell of the hardware that an update must fit.
    """
    if (samples := calibration_samples(module, options)) is None:
        return None
    from siloom.transforms.calibration import CalibrationOptions, calibrate

    ports = {name: snapping(grid) for name, grid in declared_grids(module, options).items()}
    # The widths of a reloadable design must not depend on its first weights.
    bits = options.bits or (8 if options.reloadable else None)
    narrow_logits = options.reloadable and not first_circuits
    wishes = CalibrationOptions(
        bits, options.layer_bits, options.max_error, style, ports, options.force, kept, narrow_logits
    )
    with runner.step("onnx-calibrate", module):
        return calibrate(module, samples, wishes)


def calibration_samples(module: ModuleOp, options: Options) -> dict[str, Array] | None:
    return None if options.calibration is None else load_samples(options.calibration, given_inputs(module, options))


def given_inputs(module: ModuleOp, options: Options) -> list[Tensor]:
    """Those that a data file has, which are all but the states."""
    function = main_function(module)
    return [x for x in map(describe_tensor, input_names(function), function.args) if x.name not in options.state]


def describe_tensor(name: str, value: SSAValue) -> Tensor:
    """A length that depends on the data, which only a host operator's result can have, is given as -1."""
    return Tensor(name, tuple(-1 if length is None else length for length in shape_of(value) or ()), dtype_of(value))


def snapping(grid: Grid) -> Callable[[Array], Array]:
    """What a port of this --input-type does to values."""
    scale, offset = floats(grid.scale), floats(grid.offset)

    def snap(values: Array) -> Array:
        codes = np.clip(ROUNDINGS[grid.rounding]((values - offset) / scale), grid.low, grid.high)
        return np.asarray(codes * scale + offset, values.dtype)

    return snap
