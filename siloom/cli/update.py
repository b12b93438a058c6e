"""`siloom update`."""

import argparse
import sys
from pathlib import Path

from siloom.artifacts.directory import check_writable
from siloom.cli.flags import add_force_flag
from siloom.cli.progress import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR", help="a build that was compiled with --reloadable")
    parser.add_argument("model", metavar="MODEL", help="the retrained model")
    parser.add_argument("-o", dest="output", type=Path, required=True, metavar="NEW", help="the updated build")
    parser.add_argument("--calibration", metavar="FILE", help="typical inputs, if the model is a float one")
    parser.add_argument("--integration", action="store_true", help="add a test bench that loads the update first")
    add_force_flag(parser, "writing over edited files, thin calibration data, and a far larger error")


def run(arguments: argparse.Namespace) -> None:
    from siloom.api.design import load
    from siloom.api.update import has_integration
    from siloom.artifacts.summary import calibration_summary

    check_writable(arguments.output)
    with Progress() as show:
        design = load(arguments.directory).updated(
            arguments.model, calibration=arguments.calibration, force=arguments.force, progress=show
        )
        design.save(
            arguments.output, integration=arguments.integration and not has_integration(design), force=arguments.force
        )
    for warning in design.manifest["warnings"]:
        print(f"siloom: warning: {warning}", file=sys.stderr)
    if accuracy := calibration_summary(design.manifest):
        print(accuracy)
    for segment in design.manifest["segments"]:
        if registers := segment.get("registers"):
            count = design.files[registers["writes"]].count(b"\n")
            print(f"{segment['top']}: {count:,} writes in {arguments.output / registers['writes']}")
    print(f"Wrote {arguments.output}. Its RTL is unchanged; its manifest has the ports' new scales.")
