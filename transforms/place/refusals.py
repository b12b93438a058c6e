"""Turn the fabric's reasons for refusing operators into errors, where moving them to the host would be wrong."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from siloom.dialects.onnx import OnnxOp, Quantiser
from siloom.dialects.place import FABRIC
from siloom.support.errors import CompileError, InvalidModel, Unquantised
from siloom.transforms.onnx.origins import unfit_origin
from siloom.transforms.place.dataflow import components, label, op_type, operators, producers

type Refusals = Mapping[Operation, CompileError]


def check_valid(refused: Refusals, ops: Sequence[Operation], pins: Mapping[Operation, str]) -> None:
    """Raise a fault of the model itself, such as a zero scale, unless the user has put that node off the fabric.

    What is not among `ops` computes a constant, and goes wherever its readers go.
    """
    excused = {label(op) for op, target in pins.items() if target != FABRIC}
    needed = {op for op in ops if label(op) not in excused}
    pending, placed = list(needed), set(ops)
    while pending:
        constants = set(producers(pending.pop())) - placed - needed
        needed |= constants
        pending += constants
    for op, reason in refused.items():
        if isinstance(reason, InvalidModel) and op in needed and (node := reason.node or label(op)) not in excused:
            raise InvalidModel(reason.cause, node=node, remedy=reason.remedy)


def check_origin(ops: Sequence[Operation]) -> None:
    """Where no hardware can be built, name the tool that is the cause before the operators that it affects."""
    if cause := next(filter(None, (unfit_origin(op) for op in ops if isinstance(op, OnnxOp))), None):
        raise cause


def check_quantised(function: FuncOp, refused: Refusals, pins: Mapping[Operation, str]) -> None:
    """Raise if operators would leave the fabric only because nobody said how to quantise them.

    In a quantised model, float operators next to one that must run on the host anyway may join it there.
    `refused` includes what computes constants.
    """
    ops = operators(function)
    unquantised = [op for op in ops if isinstance(refused.get(op), Unquantised) and op not in pins]
    if any(Quantiser.of(op) or op_type(op) == "MatMulInteger" for op in function.walk()):
        off_fabric = [op for op in ops if op in refused or pins.get(op, FABRIC) != FABRIC]
        floats = set(unquantised)
        unquantised = [op for group in components(off_fabric) if floats.issuperset(group) for op in group]
    if unquantised:
        check_origin(ops)
        for source in producers(unquantised[0]):  # Weights count as floats if their quantiser was refused.
            if source in refused and source not in ops and Quantiser.of(source):
                remedy = f"Change that quantiser, or use --place {label(unquantised[0])}=host."
                raise CompileError(refused[source].cause, node=label(source), remedy=remedy)
        reason = refused[unquantised[0]]
        remedy = reason.remedy or "Quantise a float model with --calibration FILE, or give --input-type."
        raise Unquantised(reason.cause, node=label(unquantised[0]), remedy=remedy)


def refusal_error(refused: Refusals, remedy: str) -> CompileError:
    """One line for each operator, then the remedies."""
    lines = [f"  node {label(op)!r} ({op_type(op)}): {reason.cause}" for op, reason in refused.items()]
    count = "1 operator" if len(lines) == 1 else f"{len(lines)} operators"
    # What is unquantised here is so because of an operator above it, whose own remedy is the one that helps.
    remedies = [reason.remedy for reason in refused.values() if reason.remedy and not isinstance(reason, Unquantised)]
    return CompileError(
        "\n".join([f"{count} cannot run on the fabric:", *lines]),
        remedy="\n".join([*list(dict.fromkeys(remedies))[:3], remedy]),
    )
