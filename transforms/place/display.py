"""Show the state of placement between two of its steps."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from siloom.dialects.onnx import main_function, tensor_name
from siloom.dialects.place import CallOp, TransferOp, kernel_of
from siloom.transforms.place.dataflow import label, op_type
from siloom.transforms.place.transfers import place_of


@dataclass(frozen=True)
class DisplayPlaces(ModulePass):
    """Print each operator's kernel, and the type and place of its arguments and results, to standard error."""

    name = "place-display"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        print("\n".join(describe_places(op)), file=sys.stderr)


def describe_places(module: ModuleOp) -> Iterator[str]:
    for op in main_function(module).body.ops:
        if isinstance(op, TransferOp):
            yield f"transfer by {op.kernel.data if op.kernel else '?'}"
        elif kernel := kernel_of(op):
            what = f"call {op.segment_name}" if isinstance(op, CallOp) else f"{op_type(op)} {label(op)!r}"
            yield f"{what} on {kernel}"
        else:
            continue
        yield from (f"  in  {_describe(value)}" for value in op.operands)
        yield from (f"  out {_describe(value)}" for value in op.results)


def _describe(value: SSAValue) -> str:
    return f"{_name(value)!r}: {value.type} at {place_of(value) or '-'}"


def _name(value: SSAValue) -> str:
    if isinstance(value.owner, TransferOp):
        return _name(value.owner.input)
    return tensor_name(value) or ""
