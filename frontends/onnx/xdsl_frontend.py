"""Let any tool on xDSL's opt driver read an `.onnx` file."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from siloom.frontends.onnx.files import load_external_data, parse_model
from siloom.frontends.onnx.importer import import_model


@dataclass(frozen=True)
class OnnxFrontend(Frontend):
    name = "onnx"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        model = parse_model(input.read(), input_name)
        load_external_data(model, Path(input_name))
        return import_model(model)
