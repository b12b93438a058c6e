"""`siloom inspect`."""

import argparse
import json
from dataclasses import asdict

from siloom.cli.flags import add_calibration_flags, add_model_flags, given_options
from siloom.cli.progress import Progress
from siloom.support.options import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--device", metavar="NAME|FILE", help="fit only this device (default: every known one)")
    add("--json", action="store_true", help="print it all as JSON, with whole names")
    add_calibration_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from siloom.pipeline.runner import Runner
    from siloom.support.device_files import load_device
    from siloom.tools.inspect import inspect
    from siloom.tools.inspect.summary import summarise

    devices = [load_device(arguments.device)] if arguments.device else None
    with Progress() as show:
        found = inspect(arguments.model, Options(**given_options(arguments)), Runner(progress=show), devices)
    print(json.dumps(asdict(found), indent=2) if arguments.json else summarise(found))
