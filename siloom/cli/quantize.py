"""`siloom quantize`."""

import argparse
import json
import sys
from pathlib import Path

from siloom.cli.flags import add_calibration_flags, add_model_flags, options_from
from siloom.progress import Progress
from siloom.support.errors import CompileError
from siloom.support.files import refuse_overwriting, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", dest="file", type=Path, required=True, metavar="FILE", help="the .onnx file to write")
    add_model_flags(parser)
    add_calibration_flags(parser)
    add = parser.add_argument_group("result").add_argument
    add("--format", choices=("qdq", "qonnx"), default="qdq", help="standard ONNX (the default), or QONNX's Quant")
    add("--report", type=Path, metavar="FILE", help="also write the errors and widths as JSON")


def run(arguments: argparse.Namespace) -> None:
    from siloom.frontends.onnx import export_model, save_model
    from siloom.prepare import calibration_samples, prepare, read_model
    from siloom.runner import Runner
    from siloom.transforms.calibration import CalibrationOptions, calibrate

    options = options_from(arguments)
    if options.calibration is None:
        raise CompileError("quantising needs typical inputs", remedy="Add --calibration FILE.")
    if options.input_types:
        raise CompileError("--input-type describes a port, and a file has none", remedy="Give it to `siloom compile`.")
    for path in (arguments.file, arguments.report):
        refuse_overwriting(path, arguments.model, arguments.calibration)
    wishes = CalibrationOptions(options.bits or 8, options.layer_bits, options.max_error, arguments.format)
    with Progress() as show:
        runner = Runner(None, show)
        module, _ = read_model(arguments.model, runner)
        prepare(module, options, runner)
        with runner.step("calibrate", module):
            report = calibrate(module, calibration_samples(module, options) or {}, wishes)
        save_model(export_model(module), arguments.file)
    if arguments.report:
        write_atomically(arguments.report, f"{json.dumps(report.as_dict(), indent=2)}\n".encode())
    for notice in dict.fromkeys(runner.notices):
        print(f"siloom: notice: {notice}", file=sys.stderr)
    print(report)
    print(f"Wrote {arguments.file}")
