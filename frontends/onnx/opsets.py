"""Choose the opset that an exported model is written in."""

from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp
from xdsl.dialects.func import FuncOp

from siloom.dialects.onnx.names import OPSETS
from siloom.dialects.onnx.ops import ConstantOp, OnnxOp
from siloom.dialects.onnx.schemas import newest_opsets
from siloom.dialects.onnx.versions import opsets_for
from siloom.support.errors import CompileError

_WIDELY_RUN = 21
"""The opset for a module that did not come from a file."""

RUNTIME_OPSET = 25
"""ONNX is often a release ahead of onnxruntime, which refuses a newer opset even for an unchanged operator."""


class MixedVersionsError(CompileError):
    """No one opset holds the versions of all the ops."""


def recorded_opsets(function: FuncOp) -> dict[str, int]:
    """The opsets of the file that the function was imported from."""
    module = function.parent_op()
    recorded = module.attributes.get(OPSETS) if isinstance(module, ModuleOp) else None
    items = recorded.data.items() if isinstance(recorded, DictionaryAttr) else ()
    return {"" if key == "ai.onnx" else key: a.value.data for key, a in items if isinstance(a, IntegerAttr)}


def choose_opsets(function: FuncOp, recorded: dict[str, int], newest: int | None = None) -> dict[str, int]:
    """For each domain: the source's opset if every op can be written in it, or else the nearest that allows that."""
    chosen = {"": _WIDELY_RUN} | recorded
    chosen[""] = min(chosen[""], newest or chosen[""])
    possible: dict[str, set[int]] = {}
    for op in function.walk():
        if not isinstance(op, OnnxOp) or isinstance(op, ConstantOp):
            continue
        chosen.setdefault(op.domain, 1)
        if op.signature is not None:
            own = opsets_for(op)
            possible[op.domain] = possible.get(op.domain, own) & own
            if not possible[op.domain]:
                cause = f"{op.name} needs an opset from {min(own)} to {max(own)}, and the ops before it need another"
                raise MixedVersionsError(cause, node=op.node_name, remedy="Export the source model with a newer opset.")
    for domain, opsets in possible.items():
        chosen[domain] = min((opset for opset in opsets if opset >= chosen[domain]), default=max(opsets))
    return {domain: min(opset, newest_opsets().get(domain, opset)) for domain, opset in chosen.items()}
