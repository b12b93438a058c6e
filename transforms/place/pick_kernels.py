"""Choose for each operator the place where it will run."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from siloom.dialects import place
from siloom.dialects.onnx import main_function
from siloom.dialects.place import FABRIC, HOST, Layout, Place, PlaceAttr, Precision
from siloom.support.errors import CompileError
from siloom.support.inputs import assignments
from siloom.transforms.place.dataflow import label, operators
from siloom.transforms.place.query import SupportQuery, find_target
from siloom.transforms.place.refusals import Refusals, check_quantised, check_valid, refusal_error

FACTORS = {"target": 4.0, "precision": 2.0, "layout": 1.0}


@dataclass(frozen=True)
class _Wish:
    """A valid place as the user writes it. A part that is left out matches every kernel."""

    target: str
    precision: Precision | None
    layout: Layout | None

    @staticmethod
    def parse(text: str) -> "_Wish":
        try:
            target, precision, layout = [*text.split("/"), *["any"] * max(2 - text.count("/"), 0)]
            return _Wish(
                target,
                None if precision == "any" else Precision(precision),
                None if layout == "any" else Layout(layout),
            )
        except ValueError:
            remedy = "Write TARGET[/int|float|any[/dense|stream|any]], such as host/float."
            raise CompileError(f"{text!r} is not a place", remedy=remedy) from None

    def match(self, kernel: Place, factors: Mapping[str, float]) -> float:
        return sum(weight for part, weight in factors.items() if getattr(self, part) in (None, getattr(kernel, part)))


@dataclass(frozen=True)
class PickKernels(ModulePass):
    """Give each operator the best-scoring kernel that any valid target offers for it.

    Against one valid place, a kernel earns the factor of each of target, precision and layout that match. The first
    of n places counts in full, the next (n - 1) / n, and so on, and a kernel's score is its best. `pins` override.
    """

    name = "place-pick-kernels"

    valid_places: tuple[str, ...] = (FABRIC, HOST)
    factors: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    input_types: tuple[str, ...] = ()
    all_fabric: bool = False
    calibrated: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = operators(main_function(op))
        pins = _resolve_pins(assignments(self.pins), ops)
        wishes = [_Wish.parse(text) for text in ((FABRIC,) if self.all_fabric else self.valid_places)]
        factors = _resolve_factors(assignments(self.factors))
        targets = {name: find_target(name) for name in [*(wish.target for wish in wishes), *pins.values()]}
        refused = {name: target.refusals(op, assignments(self.input_types)) for name, target in targets.items()}
        off_fabric = {each: refused[FABRIC][each] for each in ops if each in refused.get(FABRIC, {})}
        check_valid(refused.get(FABRIC, {}), ops, pins)
        if not self.calibrated:
            check_quantised(main_function(op), refused.get(FABRIC, {}), pins)
        if self.all_fabric and off_fabric:
            raise refusal_error(off_fabric, "Drop --all-fabric to leave such operators on the host.")

        for each in ops:
            allowed = [pins[each]] if each in pins else list(dict.fromkeys(wish.target for wish in wishes))
            kernels = _kernels(each, [targets[name] for name in allowed], refused, pinned=each in pins)
            best = max(kernels, key=lambda kernel: _score(kernel, wishes, factors))
            each.attributes[place.KERNEL] = PlaceAttr(best)
            if each in pins:
                each.attributes[place.PINNED] = UnitAttr()
            if each in off_fabric:
                each.attributes[place.REFUSED] = UnitAttr()
            if best.target != FABRIC:
                fallback = off_fabric[each].cause if each in off_fabric else "it scores best here"
                each.attributes[place.REASON] = StringAttr("placed by --place" if each in pins else fallback)


def _kernels(
    op: Operation, targets: Sequence[SupportQuery], refused: Mapping[str, Refusals], pinned: bool
) -> list[Place]:
    if kernels := [kernel for target in targets if op not in refused[target.name] for kernel in target.kernels(op)]:
        return kernels
    reasons = {target.name: refused[target.name][op] for target in targets}
    cause = "; ".join(f"it cannot run on the {name}: {reason.cause}" for name, reason in reasons.items())
    remedy = "Drop its --place." if pinned else "Replace it in the model, or cut the graph before it with --output."
    advice = next((reason.remedy for reason in reasons.values() if reason.remedy), None)
    raise CompileError(cause, node=label(op), remedy=advice or remedy)


def _score(kernel: Place, wishes: Sequence[_Wish], factors: Mapping[str, float]) -> float:
    return max((1 - rank / len(wishes)) * wish.match(kernel, factors) for rank, wish in enumerate(wishes))


def _resolve_factors(given: Mapping[str, str]) -> dict[str, float]:
    for name, weight in given.items():
        try:
            valid = name in FACTORS and 0 <= float(weight) < math.inf
        except ValueError:
            valid = False
        if not valid:
            remedy = "Give target, precision or layout a weight of zero or more."
            raise CompileError(f"{name}={weight} is not a placement factor", remedy=remedy)
    return FACTORS | {name: float(weight) for name, weight in given.items()}


def _resolve_pins(given: Mapping[str, str], ops: Sequence[Operation]) -> dict[Operation, str]:
    """The target of each operator that the user placed. A node that was split passes its name on to its parts."""
    labels = {op: label(op) for op in ops}
    for name in given.keys() - labels.values():
        known = list(dict.fromkeys(labels.values()))
        near = difflib.get_close_matches(name, known, n=5) or known[:8]
        raise CompileError(
            f"--place names {name!r}, and no such node works on the inputs once the graph is simplified",
            remedy=f"Did you mean one of {', '.join(map(repr, near))}? --dump-ir shows them all.",
        )
    return {op: given[name] for op, name in labels.items() if name in given}
