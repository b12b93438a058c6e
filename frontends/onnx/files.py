"""Read and write ONNX files, and say plainly what is wrong with one that cannot be read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError, EncodeError
from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from siloom.frontends.onnx.nesting import subgraphs
from siloom.support import limits
from siloom.support.errors import CompileError
from siloom.support.files import LFS_POINTER, read_file, refuse_lfs_pointer, write_atomically

_AGAIN = "Download or export the model again."
_OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip archive, such as a PyTorch or Keras checkpoint",
    rb"\x89HDF": "an HDF5 file, such as a Keras checkpoint",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x1f\x8b": "a gzip archive",
    rb"....TFL3": "a TensorFlow Lite model",
    rb"....ORTM": "in onnxruntime's own format",
    rb"....\0\0\0\0\{": "a safetensors file",
    rb"(<\s*)?ir_version": "text that describes a model",
    rb" *<": "a web page",
}


def load_model(path: str | os.PathLike[str]) -> ModelProto:
    """Read an ONNX file, with any external data from its folder."""
    path = Path(path)
    model = parse_model(read_file(path), str(path))
    load_external_data(model, path)
    return model


def save_model(model: ModelProto, path: str | os.PathLike[str]) -> None:
    """Write a model as one file. An earlier file stays whole if this fails."""
    write_atomically(Path(path), serialise(model))


def serialise(model: ModelProto) -> bytes:
    try:
        return model.SerializeToString(deterministic=True)
    except EncodeError:
        raise CompileError(
            "the model is over the 2 GB that one ONNX file holds", remedy=limits.FILE_BYTES.remedy
        ) from None


def parse_model(data: bytes, name: str) -> ModelProto:
    """The model in a file's bytes. `name` is for messages."""
    if not data:
        raise CompileError(f"{name} is empty", remedy=_AGAIN)
    refuse_lfs_pointer(data, name)
    for magic, what in _OTHER_FORMATS.items():
        if re.match(magic, data, re.DOTALL):
            raise CompileError(f"{name} is {what}, and not an ONNX model", remedy="Export the model to ONNX.")
    try:
        model = ModelProto.FromString(data)
    except DecodeError:
        raise CompileError(f"{name} is truncated, or is not an ONNX model", remedy=_AGAIN) from None
    if not model.HasField("graph"):
        raise CompileError(f"{name} holds no graph: it is truncated, or is not an ONNX model", remedy=_AGAIN)
    return model


def load_external_data(model: ModelProto, path: Path) -> None:
    """Bring into the model the weights that it keeps in files within the folder of its own file, `path`."""
    tensors = [*_graph_tensors(model.graph), *(t for f in model.functions for n in f.node for t in _node_tensors(n))]
    spans = [(t, *_locate(t, path)) for t in tensors if t.data_location == TensorProto.EXTERNAL]
    limits.WEIGHT_BYTES.check(sum(length for *_, length in spans), "the model")
    for tensor, file, offset, length in spans:
        try:
            with file.open("rb") as stream:
                stream.seek(offset)
                tensor.raw_data = stream.read(length)
        except OSError as error:
            raise CompileError(f"cannot read {file}: {error.strerror}", remedy="Check its permissions.") from None
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")


def _locate(tensor: TensorProto, model_path: Path) -> tuple[Path, int, int]:
    """The file, offset and length of a tensor's external data."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = str(entries.get("location", ""))
    subject = f"the data of {tensor.name!r}"
    try:
        # Links are resolved first, so that one cannot lead out of the folder.
        # A download cache links both the model and its data into one store, which is then the model's folder too.
        file = (model_path.parent / location).resolve()
        folders = (model_path.parent.resolve(), model_path.resolve().parent)
        if Path(location).is_absolute() or not any(map(file.is_relative_to, folders)):
            remedy = "Copy the data file beside the model, or save the model again with its data there."
            raise CompileError(f"{subject} is in {location!r}, which is outside the model's folder", remedy=remedy)
        if not file.is_file():
            remedy = "Copy that file, which was exported with the model, into the model's folder."
            raise CompileError(f"{subject} is in {location!r}, which is missing", remedy=remedy)
        with file.open("rb") as stream:
            refuse_lfs_pointer(stream.read(len(LFS_POINTER)), location)
        size, offset = file.stat().st_size, int(entries.get("offset", 0))
        length = int(entries.get("length", size - offset))
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot find {subject} in {location!r}: {error}", remedy=_AGAIN) from None
    if offset < 0 or length < 0 or offset + length > size:
        raise CompileError(f"{location!r} is too short to hold {subject}: it is truncated", remedy=_AGAIN)
    return file, offset, length


def _graph_tensors(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    for sparse in graph.sparse_initializer:
        yield from (sparse.values, sparse.indices)
    for node in graph.node:
        yield from _node_tensors(node)


def _node_tensors(node: NodeProto) -> Iterator[TensorProto]:
    for attribute in node.attribute:
        yield from (attribute.t, *attribute.tensors, attribute.sparse_tensor.values, attribute.sparse_tensor.indices)
    for graph in subgraphs(node):
        yield from _graph_tensors(graph)
