"""Run one node of a source model in other people's code.

That is onnxruntime with its optimiser off, the qonnx package for QONNX's operators, or a plugin's reference. ONNX's own
evaluator takes what onnxruntime has no kernel for. Nothing here says what an operator computes.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, defs, helper

from siloom.dialects.onnx.reference import NO_REFERENCE, Reference
from siloom.frontends.onnx.nesting import describe, subgraphs
from siloom.support.errors import CompileError
from siloom.support.ort import reason_of
from siloom.verify.enclosure import is_float
from siloom.verify.gaps import GAPS
from siloom.verify.qonnx_package import is_channels_last, is_qonnx, run_qonnx
from siloom.verify.sessions import Kernel, in_evaluator, in_onnxruntime

_PREFIX = "siloom:"
"""Begins the names of a kernel's own tensors, to keep them apart from those that its subgraphs read."""


class CannotEvaluate(CompileError):
    """No runtime gives a result for a node."""


def captured(node: NodeProto) -> list[str]:
    """The tensors that a node's subgraphs read from outside."""
    names: list[str] = []
    for graph in subgraphs(node):
        own = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
        own |= {tensor.values.name for tensor in graph.sparse_initializer}
        own |= {name for inner in graph.node for name in inner.output}
        read = [name for inner in graph.node for name in (*inner.input, *captured(inner))]
        names += [name for name in (*read, *(value.name for value in graph.output)) if name and name not in own]
    return list(dict.fromkeys(names))


class Operator:
    """A node. Its operands are its inputs, with None for an omitted one, and then the tensors that it captures."""

    def __init__(self, node: NodeProto, opsets: Mapping[str, int], kernels: dict[Any, Kernel | str]) -> None:
        """Nodes that are alike share their `kernels`."""
        self.node, self.op_type, self.name, self.opsets = node, node.op_type, describe(node), opsets
        self._kernels, self._captured = kernels, captured(node)
        self.reference = Reference.named(node.domain, node.op_type)
        self.reads = [*node.input, *self._captured]
        self._schema = node.op_type, opsets.get(node.domain, 1), node.domain
        self._identity = (node.domain, node.op_type, *(each.SerializeToString() for each in node.attribute))

    def attribute(self, name: str, default: Any = None) -> Any:
        value = next((helper.get_attribute_value(each) for each in self.node.attribute if each.name == name), default)
        return value.decode() if isinstance(value, bytes) else value

    def like(self, op_type: str | None = None, *, opset: int | None = None, **attributes: Any) -> "Operator":
        """This node with other attributes, where None drops one. With `opset`, it is standard ONNX of that version."""
        node = NodeProto(name=self.name, op_type=op_type or self.op_type, domain="" if opset else self.node.domain)
        node.output.extend(self.node.output)
        node.attribute.extend(each for each in self.node.attribute if each.name not in attributes)
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items() if each[1] is not None)
        return Operator(node, {**self.opsets, **({"": opset} if opset else {})}, self._kernels)

    def __call__(self, *operands: Any) -> list[Any]:
        """The results in the operands' own types."""
        return self._first_that_runs([lambda: list(operands)])

    def in_float64(self, operands: Sequence[Any]) -> list[Any]:
        return self.in_floats(operands, np.float64)

    def in_floats(self, operands: Sequence[Any], *types: type[np.floating[Any]]) -> list[Any]:
        """The results in the first of these types that onnxruntime has a kernel for. By default that is the widest."""
        types = types or (np.float64, np.float32, np.float16)
        return self._first_that_runs([self._casting(operands, dtype) for dtype in types])

    def _casting(self, operands: Sequence[Any], dtype: type[np.floating[Any]]) -> Callable[[], list[Any]]:
        return lambda: [self._cast(index, x, dtype) for index, x in enumerate(operands)]

    def _cast(self, index: int, x: Any, dtype: type[np.floating[Any]]) -> Any:
        if isinstance(x, list):
            return [self._cast(index, each, dtype) for each in x]
        return x.astype(_fixed_type(*self._schema, index) or dtype, copy=False) if is_float(x) else x

    def _first_that_runs(self, choices: Sequence[Callable[[], list[Any]]]) -> list[Any]:
        if self.reference:
            return self.reference.run(self.node, choices[0]())
        problem = ""
        for runtime in (in_onnxruntime, in_evaluator):
            for choice in choices:
                try:
                    with np.errstate(all="ignore"):
                        return self._run(choice(), runtime)
                except Exception as error:  # None of the three has a base class for its errors.
                    if runtime is in_onnxruntime and (not problem or "NOT_IMPLEMENTED" in problem):
                        problem = str(error)
        detail = reason_of(problem)
        if "not a registered function/op" in detail and self.node.domain:
            cause = f"nothing here says what the source model's {self.node.domain}.{self.op_type} computes"
            raise CompileError(cause, node=self.name, remedy=f"{NO_REFERENCE} --only rtl checks the RTL alone.")
        raise CannotEvaluate(
            f"the source model's {self.op_type} cannot be evaluated: {detail}",
            node=self.name,
            remedy="Give valid samples with --inputs, or check the RTL alone with --only rtl.",
        )

    def _run(self, operands: list[Any], runtime: Callable[[ModelProto], Kernel]) -> list[Any]:
        if is_channels_last(self.node):
            moved = 2 if self.op_type == "Conv" else 1
            operands[:moved] = [np.moveaxis(x, -1, 1) for x in operands[:moved]]
            (y,) = self.like(opset=self.opsets[""])._run(operands, runtime)
            return [np.moveaxis(y, 1, -1)]
        if is_qonnx(self.node):
            return [run_qonnx(self.node, operands)]
        for fill in GAPS.get(self.op_type, ()):
            if (y := fill(self, operands, partial(self._run_changed, runtime))) is not None:
                return [y]
        key = (runtime, self._identity, self.opsets[""], *map(bool, self.node.output), *map(_signature, operands))
        if key not in self._kernels:
            try:
                self._kernels[key] = runtime(self._model(operands))
            except Exception as error:
                self._kernels[key] = str(error)
        if isinstance(kernel := self._kernels[key], str):
            raise NotImplementedError(kernel)
        results = iter(kernel([x for x in operands if x is not None]))
        return [next(results) if name else None for name in self.node.output]

    def _run_changed(self, runtime: Callable[[ModelProto], Kernel], /, *operands: Any, **attributes: Any) -> Any:
        return (self.like(**attributes) if attributes else self)._run(list(operands), runtime)[0]

    def _model(self, operands: Sequence[Any]) -> ModelProto:
        inputs = operands[: len(operands) - len(self._captured)]
        node = NodeProto(op_type=self.op_type, domain=self.node.domain, attribute=self.node.attribute)
        node.input.extend("" if x is None else f"{_PREFIX}x{index}" for index, x in enumerate(inputs))
        node.output.extend(name and f"{_PREFIX}y{index}" for index, name in enumerate(self.node.output))
        declared = [_declared(*each) for each in zip((*node.input, *self._captured), operands, strict=True) if each[0]]
        results = [ValueInfoProto(name=name) for name in node.output if name]
        opsets = [helper.make_opsetid(*each) for each in ({node.domain: 1} | dict(self.opsets)).items()]
        return ModelProto(
            graph=helper.make_graph([node], "node", declared, results), opset_import=opsets, ir_version=10
        )


@cache
def _fixed_type(op_type: str, opset: int, domain: str, index: int) -> type[np.float32] | None:
    """Such operands as a resize's scales are float32 whatever the data is."""
    with suppress(defs.SchemaError, IndexError):
        return np.float32 if defs.get_schema(op_type, opset, domain).inputs[index].types == {"tensor(float)"} else None
    return None


def _signature(x: Any) -> Any:
    if isinstance(x, list):
        return "sequence", x[0].dtype if x else None
    return None if x is None else (x.dtype, x.shape)


def _declared(name: str, x: Any) -> ValueInfoProto:
    if isinstance(x, list):
        element = helper.np_dtype_to_tensor_dtype(x[0].dtype) if x else TensorProto.FLOAT
        return helper.make_tensor_sequence_value_info(name, element, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
