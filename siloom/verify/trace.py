"""Run a design's software model, keeping every tensor that can be compared with something."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.ir import Operation, SSAValue

from siloom.design import Design
from siloom.dialects import interpreter
from siloom.dialects.onnx import tensor_name
from siloom.dialects.place import CallOp
from siloom.dialects.qint import Codes, CodesAttr
from siloom.support.arrays import Array
from siloom.targets import Engine
from siloom.targets.fabric_engines import FabricSegment


@dataclass
class SegmentTrace:
    """The codes that entered and left one piece of hardware, and those of the ONNX tensors inside it."""

    segment: FabricSegment
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    inner: dict[Codes, Array]


@dataclass
class Trace:
    hardware: list[SegmentTrace] = field(default_factory=list)
    values: dict[str, Array] = field(default_factory=dict)
    """By ONNX tensor name."""


def trace(design: Design, samples: Mapping[str, Array]) -> Trace:
    found = Trace()

    def watch(call: CallOp, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        segment = design.program.segments[call.segment_name]
        if isinstance(segment, FabricSegment):
            inner = _inner_codes(segment, inputs)
            found.hardware.append(SegmentTrace(segment, inputs, outputs, inner))
            found.values |= {codes.tensor: codes.decode(array) for codes, array in inner.items()}
            outputs = [port.decode(array) for port, array in zip(segment.outputs, outputs, strict=True)]
        found.values |= {tensor_name(value) or "": array for value, array in zip(call.results, outputs, strict=True)}

    results = design.program.run(list(samples.values()), Engine(), watch)
    found.values |= {tensor.name: array for tensor, array in zip(design.outputs, results, strict=True)}
    return found


def _inner_codes(segment: FabricSegment, inputs: Sequence[Array]) -> dict[Codes, Array]:
    groups: dict[Codes, dict[SSAValue, list[Array]]] = {}

    def keep(value: SSAValue, array: Array) -> None:
        if isinstance(value.owner, Operation) and isinstance(label := value.owner.attributes.get("codes"), CodesAttr):
            groups.setdefault(label.data, {}).setdefault(value, []).append(array.reshape(-1, *label.data.shape))

    interpreter.run(segment.model, inputs, keep)
    joined = {codes: np.concatenate(next(iter(parts.values()))) for codes, parts in groups.items()}
    # A constant has one sample for each group that the interpreter ran, and nothing to tell.
    return {codes: array for codes, array in joined.items() if len(array) == len(inputs[0])}
