"""ONNX files to and from the onnx dialect."""

from siloom.frontends.onnx.exporter import export_model
from siloom.frontends.onnx.files import load_model, save_model
from siloom.frontends.onnx.importer import import_model

__all__ = ["export_model", "import_model", "load_model", "save_model"]
