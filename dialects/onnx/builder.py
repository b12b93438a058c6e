"""Build onnx ops from Python and NumPy values, with their types inferred."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xdsl.builder import Builder
from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from siloom.dialects.onnx import names
from siloom.dialects.onnx.attributes import to_attribute
from siloom.dialects.onnx.elements import Elements, StringElements, elements
from siloom.dialects.onnx.ops import SINGLE_RESULT, CustomOp, OnnxOp, class_name, op_class, op_classes
from siloom.dialects.onnx.propagation import infer_op
from siloom.dialects.onnx.schemas import Formal, Signature, formal_at, in_opset, newest, signatures
from siloom.dialects.onnx.structure import NoValueOp
from siloom.dialects.onnx.types import NONE, UNKNOWN, dtype_of
from siloom.support.errors import CompileError

Operand = SSAValue | ArrayLike | None


class Graph:
    """Inserts ops at one place: through a rewriter or builder, at an insertion point, or at the end of a block.

    New nodes take the name of `origin`, the node that they stand for, so that messages still name the user's node.
    """

    def __init__(self, at: Builder | InsertPoint | Block, origin: Operation | str | None = None) -> None:
        at = InsertPoint.at_end(at) if isinstance(at, Block) else at
        self.builder = Builder(at) if isinstance(at, InsertPoint) else at
        self.origin = origin.node_name if isinstance(origin, OnnxOp) else origin if isinstance(origin, str) else None
        self._none: SSAValue | None = None
        self._none_point: InsertPoint | None = None

    def const(self, values: ArrayLike | Elements | StringElements, dtype: Any = None) -> SSAValue:
        """A constant. Python's floats become float32 and its integers int64, unless `dtype` says otherwise."""
        if not isinstance(values, Elements | StringElements):
            array = np.asarray(values, dtype)
            if dtype is None and array.dtype == np.float64 and not isinstance(values, np.ndarray | np.generic):
                array = array.astype(np.float32 if array.size else np.int64)
            values = elements(array)
        op = op_class("Constant").create(result_types=[values.type], properties={"value": values})
        return self.builder.insert(op).results[0]

    def none(self) -> SSAValue:
        """The value that stands for an omitted operand."""
        point = self.builder.insertion_point
        if self._none is None or self._none.owner.parent is None or self._none_point != point:
            self._none, self._none_point = self.builder.insert(NoValueOp()).result, point
        return self._none

    def op(self, op_type: str, /, *operands: Operand, **attributes: Any) -> SSAValue:
        """Insert an op as `node` does, and give its first result."""
        return self.node(op_type, *operands, **attributes).results[0]

    def node(
        self,
        op_type: str,
        /,
        *operands: Operand,
        domain: str | None = None,
        version: int | None = None,
        outputs: int | Sequence[Attribute] = 1,
        **attributes: Any,
    ) -> OnnxOp:
        """Insert an operator's newest version, or the one in opset `version`.

        An operand may be an array, which becomes a constant; a Python number or list, which takes the element type
        that the operator ties it to; or None, to omit it. An attribute may be a region, or None to omit it.
        `outputs` is the number of results, or their types where those say more than inference can.
        """
        signature = _find(op_type, domain, version)
        values = [self._operand(signature, operands, index) for index in range(len(operands))]
        regions = {name: value for name, value in attributes.items() if isinstance(value, Region)}
        specs = signature.attributes if signature else {}
        converted = {
            name: to_attribute(value, specs[name].kind if name in specs else None)
            for name, value in attributes.items()
            if value is not None and name not in regions
        }
        types = [UNKNOWN] * outputs if isinstance(outputs, int) else outputs
        op = self.create(signature or (domain or "", op_type), values, types, converted, regions)
        infer_op(op, keep=True)
        return self.builder.insert(op)

    def create(
        self,
        operator: Signature | tuple[str, str],
        operands: Sequence[SSAValue | None],
        results: Sequence[Attribute],
        attributes: Mapping[str, Attribute],
        regions: Mapping[str, Region],
    ) -> OnnxOp:
        """An op that is not yet inserted or inferred. `operator` is a signature, or a foreign domain and name."""
        extra: dict[str, Attribute] = {names.NODE_NAME: names.Label(self.origin)} if self.origin else {}
        cls: type[OnnxOp] = CustomOp
        if isinstance(operator, Signature):
            if unknown := regions.keys() - set(operator.regions):
                raise CompileError(f"{operator.op_type} has no subgraph {min(unknown)!r}", node=self.origin)
            name, operands = class_name(operator), _padded(operands, operator.inputs, None)
            if name in SINGLE_RESULT and all(t == NONE for t in results[1:]):
                name, results = SINGLE_RESULT[name], results[:1]
            else:
                results = _padded(results, operator.outputs, NONE)
            cls, bodies = op_class(name), [regions.get(key) or Region() for key in operator.regions]
        else:
            extra |= {"domain_name": StringAttr(operator[0]), "function_name": StringAttr(operator[1])}
            extra |= {CustomOp.REGION_NAMES: ArrayAttr(map(StringAttr, regions))} if regions else {}
            bodies = list(regions.values())
        return cls.create(
            operands=[self.none() if value is None else value for value in operands],
            result_types=results,
            properties=dict(sorted(attributes.items())),
            attributes=extra,
            regions=bodies,
        )

    def _operand(self, signature: Signature | None, operands: Sequence[Operand], index: int) -> SSAValue | None:
        operand = operands[index]
        if operand is None or isinstance(operand, SSAValue):
            return operand
        formal = formal_at(signature.inputs, index) if signature else None
        if signature and formal and formal.variable and not isinstance(operand, np.ndarray | np.generic):
            for position, other in enumerate(operands):
                tied = formal_at(signature.inputs, position)
                if isinstance(other, SSAValue) and tied and tied.variable == formal.variable and other.type != NONE:
                    return self.const(operand, dtype_of(other))
        return self.const(operand)


def _find(op_type: str, domain: str | None, version: int | None) -> Signature | None:
    """The standard operator that is meant, or None for a foreign one."""
    if domain is None and op_type in op_classes():
        plain = op_class(op_type).signature
        assert plain is not None
        domain, op_type, version = plain.domain, plain.op_type, version or plain.version
    if (domain, op_type) not in signatures():
        if not domain:
            raise CompileError(f"ONNX has no operator {op_type!r}", remedy="Give the `domain` of a foreign operator.")
        return None
    assert domain is not None
    found = newest(domain, op_type) if version is None else in_opset(domain, op_type, version)
    if found is None:
        raise CompileError(f"opset {version} has no operator {op_type!r}")
    return found


def _padded[T](values: Sequence[T], formals: Sequence[Formal], omitted: T) -> list[T]:
    """The values with a slot for each omitted one, as onnx-mlir expects."""
    slots = sum(not formal.variadic for formal in formals)
    return [*values, *[omitted] * (slots - len(values))]
