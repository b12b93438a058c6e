"""Whether an integer program is another but for the values of its parameters."""

from itertools import zip_longest

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from siloom.dialects import qint
from siloom.dialects.interpreter import only_function
from siloom.dialects.state import states_of
from siloom.dialects.syntax import PlainOp
from siloom.support.errors import CompileError, Misfit

REMEDY = "Only weights and thresholds can be reloaded. Compile this model to hardware of its own."
_NAMES = ("node", "codes", "rows", "assumed")


def check_fit(built: ModuleOp, wanted: ModuleOp) -> None:
    """Raises a CompileError that names the first node of `wanted` that the hardware of `built` cannot compute."""
    old, new = only_function(built), only_function(wanted)
    if len(old.args) != len(new.args):
        raise CompileError(f"it has {len(new.args)} inputs, and the hardware {len(old.args)}", remedy=REMEDY)
    if [state.initial for state in states_of(old)] != [state.initial for state in states_of(new)]:
        raise Misfit("its states have other zero points, and those are wired into the hardware", remedy=REMEDY)
    same: dict[SSAValue, SSAValue] = {}
    for a, b in zip_longest(old.walk(), new.walk()):
        if cause := "its graph has another form" if a is None or b is None else _difference(a, b, same):
            raise Misfit(f"it does not fit the hardware: {cause}", node=_node(b) if b else None, remedy=REMEDY)


def _node(op: Operation) -> str | None:
    """A constant has no node of its own, so it is its user's."""
    users = (use.operation for result in op.results for use in result.uses)
    return next((each.node_name for each in (op, *users) if isinstance(each, PlainOp) and each.node_name), None)


def _values(op: Operation) -> list[SSAValue]:
    return [*op.results, *(argument for region in op.regions for argument in region.block.args)]


def _difference(old: Operation, new: Operation, same: dict[SSAValue, SSAValue]) -> str | None:
    wired = [same.get(x) for x in old.operands] == list(new.operands)
    if type(old) is not type(new) or not wired or len(_values(old)) != len(_values(new)):
        return f"its graph has another form, with {new.name} where the hardware has {old.name}"
    what = "its weights or thresholds" if isinstance(new, qint.ParameterOp) else "its values"
    for a, b in zip(_values(old), _values(new), strict=True):
        same[a] = b
        if qint.shape_of(a) != qint.shape_of(b):
            return f"{what} have the shape {list(qint.shape_of(b))}, and the hardware's {list(qint.shape_of(a))}"
        if qint.range_of(a) != qint.range_of(b) and not isinstance(new, qint.ConstantOp):
            return f"{what} have the range {list(qint.range_of(b))}, and the hardware's {list(qint.range_of(a))}"
    if isinstance(new, qint.ParameterOp) and isinstance(old, qint.ParameterOp):
        return None if old.value.number == new.value.number else "its graph has another form"
    keys = (old.attributes.keys() | new.attributes.keys()).difference(_NAMES) if isinstance(new, PlainOp) else ()
    if changed := sorted(key for key in keys if old.attributes.get(key) != new.attributes.get(key)):
        fixed = {"fill": "zero point, with which it pads,", "table": "table", "value": "scale or offset"}
        return f"its {fixed.get(changed[0], changed[0])} has changed, and that is wired into the hardware"
    return None
