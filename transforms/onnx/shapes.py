"""Give the inputs static shapes with a batch of one, and carry those through the graph."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from siloom.dialects.onnx import (
    Graph,
    OnnxOp,
    infer_op,
    input_names,
    main_function,
    set_tensor_name,
    set_type,
    shape_of,
    static_shape,
    tensor_name,
    tensor_type,
)
from siloom.dialects.onnx.inference import has_rule
from siloom.dialects.onnx.types import element_of
from siloom.support import limits
from siloom.support.errors import CompileError
from siloom.support.inputs import by_input
from siloom.transforms.onnx.batch import Rebatcher
from siloom.transforms.onnx.folding import Folder
from siloom.transforms.onnx.rewriting import apply_rules
from siloom.transforms.onnx.values import is_quantised
from siloom.transforms.onnx.versions import upgrades

type Shape = tuple[int, ...]


def fix_shapes(module: ModuleOp, shapes: Sequence[int] | Mapping[str, Sequence[int]] | None = None) -> list[str]:
    """Fix every input's shape, and return a notice for each batch size that this changes.

    An input takes its shape from `shapes`, where the name "" stands for all the others. Otherwise its leading
    axis is the batch and becomes 1, and any other symbolic axis is an error.
    """
    function = main_function(module)
    inputs = dict(zip(input_names(function), function.args, strict=True))
    named: dict[str, Sequence[int]] = by_input({} if shapes is None else shapes, list(inputs), "--input-shape")
    given = {name: tuple(shape) for name, shape in named.items()}
    tensors = {name: x for name, x in inputs.items() if element_of(x) is not None}
    batched = any(len(shape_of(x) or ()) > 1 for x in tensors.values())
    wanted: dict[SSAValue, Shape] = {x: _wanted_shape(name, x, given.get(name), batched) for name, x in tensors.items()}
    notices = [
        f"input {name!r}: {_describe_batch(x)} becomes 1"
        for name, x in tensors.items()
        if name not in given and wanted[x] != shape_of(x)
    ]
    apply_rules(module, upgrades)
    folder = Folder(is_quantised(module))
    rebatcher = _rebatcher(function, wanted, folder)
    for x, shape in wanted.items():
        set_type(x, tensor_type(element_of(x), shape))
    _propagate(function, folder, rebatcher)
    apply_rules(module)
    return notices


def _spell(shape: Sequence[int | None]) -> str:
    return ",".join("?" if extent is None else str(extent) for extent in shape)


def _wanted_shape(name: str, x: SSAValue, given: Shape | None, batched: bool) -> Shape:
    """`batched` says whether any input has axes beside a batch. If none has, a vector of known length is one sample."""
    declared = shape_of(x)
    if given is not None:
        if min(given, default=1) < 1 or (declared is not None and len(given) != len(declared)):
            declared_as = f", which is declared as {_spell(declared)}" if declared is not None else ""
            cause = f"the shape {_spell(given)} does not suit input {name!r}{declared_as}"
            raise CompileError(cause, remedy="Give a positive extent for each axis, the batch included.")
        limits.check_shape(given, f"input {name!r}")
        return given
    if declared is None:
        raise CompileError(f"input {name!r} has no shape", remedy=f"Give it with --input-shape {name}=1,...")
    if declared and (batched or declared[0] is None):
        declared = (1, *declared[1:])
    if None in declared:
        cause = f"input {name!r} has a symbolic axis beside its batch"
        raise CompileError(cause, remedy=f"Fill in each ? in --input-shape {name}={_spell(declared)}")
    return tuple(extent for extent in declared if extent is not None)


def _describe_batch(x: SSAValue) -> str:
    extent = (shape_of(x) or (None,))[0]
    return "its symbolic batch size" if extent is None else f"its batch size of {extent}"


def _rebatcher(function: FuncOp, wanted: Mapping[SSAValue, Shape], folder: Folder) -> Rebatcher | None:
    """What is needed to change a traced batch size, if there is one. Its shapes are worked out on a copy."""
    changes = ((old[0], new[0]) for x, new in wanted.items() if (old := shape_of(x)) and old[0] and old[0] != new[0])
    if (change := next(changes, None)) is None:
        return None
    twins: dict[SSAValue, SSAValue] = {}
    copy = function.clone(twins)
    for x, shape in wanted.items():
        extents = [new if old is None else old for old, new in zip(shape_of(x) or shape, shape, strict=True)]
        set_type(twins[x], tensor_type(element_of(x), extents))
    _propagate(copy, folder, None)
    return Rebatcher(*change, {value: static_shape(twin) for value, twin in twins.items()})


def _propagate(function: FuncOp, folder: Folder, rebatcher: Rebatcher | None) -> None:
    """Infer each op's types afresh, in order, folding on the way so that computed shapes are known when read."""
    for op in list(function.body.block.ops):
        if not isinstance(op, OnnxOp) or not op.operands:
            continue
        if rebatcher is not None:
            rebatcher.adjust(op)
        if op.signature is None and not has_rule(op.domain, op.op_type):
            _follow_batch(op)
        infer_op(op)
        for rule in folder(op):
            if (folded := rule(op, Graph(InsertPoint.before(op)))) is not None:
                constants = [folded] if isinstance(folded, SSAValue) else [x for x in folded if x is not None]
                for old, new in zip(op.results, constants, strict=True):
                    set_tensor_name(new, tensor_name(old))
                    if rebatcher is not None:
                        rebatcher.traced[new] = rebatcher.traced.get(old)
                Rewriter.replace_op(op, [], constants)


def _follow_batch(op: OnnxOp) -> None:
    """Nothing is known about a foreign operator but the file's word, in which the leading axis is the batch."""
    batch = shape_of(op.operands[0])
    for result in op.results:
        if batch and (shape := shape_of(result)) and len(shape) > 1:
            set_type(result, tensor_type(element_of(result), (batch[0], *shape[1:])))


@dataclass(frozen=True)
class FixShapes(ModulePass):
    """Make the batch 1, in the inputs and the constants that repeat it. `shapes` overrides: "x=1,3,8,8"."""

    name = "onnx-fix-shapes"

    shapes: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for notice in fix_shapes(op, dict(map(_parse_shape, self.shapes))):
            print(f"note: {notice}", file=sys.stderr)


def _parse_shape(text: str) -> tuple[str, Shape]:
    name, _, extents = text.rpartition("=")
    try:
        return name, tuple(int(extent) for extent in extents.split(","))
    except ValueError:
        raise CompileError(f"{text!r} is not a shape", remedy='Write it as "x=1,3,32,32".') from None
