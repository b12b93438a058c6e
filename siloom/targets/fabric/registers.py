"""A reloadable design's register map, and the writes that set its parameters."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from siloom.dialects import flow, qint
from siloom.dialects.flow.store import packed_registers
from siloom.lowering.kernels.control_port import PORT, address_bits, signature
from siloom.support.errors import CompileError
from siloom.targets import Compiled

type RegisterMap = dict[str, Any]

_BYTES = 4


def register_map(streams: ModuleOp, name: str) -> tuple[RegisterMap | None, dict[str, bytes]]:
    """The manifest's entry for a segment of that name, and the files that it names. None if nothing can be written."""
    stores = [op for op in streams.walk() if isinstance(op, flow.StoreOp)]
    if not stores:
        return None, {}
    described = {
        "port": PORT,
        "address_bits": address_bits(stores),
        "signature": signature(stores),
        "memories": [_memory(op) for op in stores],
        "places": f"model/{name}.places.npy",
        "writes": f"reload/{name}.hex",
        "updated": False,
        "circuits": 2,
    }
    np.save(places := io.BytesIO(), np.concatenate([op.places.array.ravel() for op in stores]).astype("<u4"))
    files = {f"model/{name}.places.npy": places.getvalue()}
    return described, files | {f"reload/{name}.hex": writes(described, files, streams)}


def has_first_circuits(built: Mapping[str, Compiled] | None) -> bool:
    """Whether hardware that is to be updated was compiled by release 0.1.0, which did not number its circuits."""
    maps = (each.entry.get("registers") for each in (built or {}).values())
    return any("circuits" not in each for each in maps if each)


def _memory(op: flow.StoreOp) -> dict[str, Any]:
    stream = flow.stream_of(op.result)
    return {
        "node": op.node_name or "",
        "parameter": op.parameter.number.value.data,
        "address": op.address.value.data * _BYTES,
        "words": op.depth,
        "stride": op.stride * _BYTES,
        "lanes": stream.lanes,
        "bits": stream.bits,
        "signed": stream.range.lo < 0,
    }


def _parameters(module: ModuleOp) -> Mapping[int, qint.ParameterAttr]:
    attributes = (attribute for op in module.walk() for attribute in op.attributes.values())
    found: dict[int, qint.ParameterAttr] = {}
    for each in (each for each in attributes if isinstance(each, qint.ParameterAttr)):
        if (first := found.setdefault(number := each.number.value.data, each)) is not each and first != each:
            raise CompileError(f"two different parameters have the number {number}", remedy="Give each its own.")
    return found


def writes(described: RegisterMap, files: Mapping[str, bytes], model: ModuleOp) -> bytes:
    """A line for each register: its byte address and its word, in hexadecimal."""
    memories: Sequence[Mapping[str, Any]] = described["memories"]
    ends = np.cumsum([memory["words"] * memory["lanes"] for memory in memories])
    places, known, lines = np.load(io.BytesIO(files[described["places"]])), _parameters(model), list[str]()
    for memory, own in zip(memories, np.split(places, ends[:-1]), strict=True):
        words = packed_registers(known[memory["parameter"]].at(own.reshape(memory["words"], -1)), memory["bits"])
        rows, columns = np.indices(words.shape)
        addresses = memory["address"] + rows * memory["stride"] + columns * _BYTES
        lines += map("{:08x} {:08x}\n".format, addresses.ravel().tolist(), words.ravel().tolist())
    return "".join(lines).encode()
