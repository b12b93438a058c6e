"""Where a quantiser goes, and why."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from siloom.dialects.onnx import OnnxOp
from siloom.transforms.calibration import kinds
from siloom.transforms.calibration.kinds import kind_of, only_moves


class Use(NamedTuple):
    op: Operation
    slot: int

    @property
    def value(self) -> SSAValue:
        return self.op.operands[self.slot]


def uses_of(value: SSAValue) -> list[Use]:
    return [Use(use.operation, use.index) for use in value.uses]


class Role(IntEnum):
    """Why a value is quantised. Later roles are given more bits, because bits cost less there."""

    PRODUCT = auto()  # an operand of a matrix product or a convolution
    TABLE = auto()  # the argument of a smooth function
    TERM = auto()  # an operand of a sum, a pool or a normalisation
    FINE = auto()  # an output, a logit or a gate
    STATE = auto()  # carried from step to step


@dataclass(eq=False)
class Site:
    """One quantiser. `readers` are the uses that want it, and `places` the uses where it goes, at or above those."""

    role: Role
    readers: list[Use]
    layers: list[str]
    places: list[Use] = field(default_factory=list)
    steps: int = 1
    from_outside: bool = False

    @property
    def in_loop(self) -> bool:
        return kind_of(self.readers[-1].op.parent_op()) == "Scan"


def raised(uses: list[Use]) -> list[Use]:
    """The highest uses that can be quantised in place of these, all of one value, with the same result."""
    value = uses[0].value
    op, kind = value.owner, kind_of(value.owner)
    if not isinstance(op, OnnxOp) or value.uses.get_length() > len(uses) or op.parent is not uses[0].op.parent:
        return uses
    if kind == "Concat":
        return [place for slot in range(len(op.operands)) for place in raised([Use(op, slot)])]
    alone = op.operands and op.operands[0].has_one_use()
    after_pool = kind == "Relu" and alone and kind_of(op.operands[0].owner) in kinds.EXTREMES
    if kind in kinds.EXTREMES or after_pool or (only_moves(op) and alone):
        return raised([Use(op, 0)])
    return uses


def sites_reached(uses: list[Use], sites: list[Site], through: frozenset[str]) -> list[Site]:
    """The first quantiser on each path from these uses that passes only those kinds of operator."""
    at = {place: site for site in sites for place in site.places}
    found, pending, seen = dict[Site, None](), list(uses), set[Operation]()
    while pending:
        if (use := pending.pop()) in at:
            found[at[use]] = None
        elif kind_of(use.op) in through and use.op not in seen:
            seen.add(use.op)
            pending += uses_of(use.op.results[0])
    return sorted(found, key=sites.index)
