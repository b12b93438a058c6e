"""Translate a function of the onnx dialect to qreal, one handler at a time."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, NoneType, StringAttr, TensorType, UnregisteredOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.transforms.dead_code_elimination import region_dce

from siloom.dialects import onnx, qint, qreal
from siloom.dialects.qreal.numbers import floats, integers
from siloom.dialects.state import STATE
from siloom.dialects.syntax import integer
from siloom.lowering.onnx_to_qreal.dispatch import lower_constants, lower_node, node_at
from siloom.lowering.onnx_to_qreal.input_types import Grid
from siloom.lowering.onnx_to_qreal.inputs import FloatInput, declared_grid, integer_grid
from siloom.lowering.onnx_to_qreal.node import Node, integer_limits, known_shape
from siloom.lowering.onnx_to_qreal.quantisers import following_clip
from siloom.lowering.onnx_to_qreal.sender import sender_terms
from siloom.lowering.onnx_to_qreal.state import grid_of_next, stored
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.transforms.onnx.state import Pair, pairs_of
from siloom.transforms.qreal.driver import blaming
from siloom.transforms.qreal.linear import linear


def tensor_attribute(name: str, tensor: SSAValue) -> qreal.TensorAttr:
    return qreal.TensorAttr(StringAttr(name), StringAttr(onnx.dtype_of(tensor).name))


class Translation:
    """Builds the qreal function beside the onnx one, which it leaves as it is."""

    def __init__(self, function: FuncOp, input_types: Mapping[str, str]) -> None:
        self.function, self.input_types = function, input_types
        self.block = Block()
        self.q = qreal.Builder(InsertPoint.at_end(self.block))
        self.values: dict[SSAValue, SSAValue] = {}
        self.ports: list[qint.Codes] = []
        self.refused: dict[Operation, CompileError] = {}
        self.rounded_early: set[Operation] = set()
        self.pairs = pairs_of(function)
        self.kept: list[tuple[qreal.Quantiser, int]] = []
        """For each state, what makes its next codes, and its first code."""

    def refuse(self, op: Operation, reason: CompileError) -> None:
        raise reason

    def run(self) -> None:
        source = self.function.body.block
        remaining = lower_constants(source, self.values, self.block, self.translate)
        for name, argument in zip(onnx.input_names(self.function), source.args, strict=True):
            if all(argument is not pair.argument for pair in self.pairs):
                self.add_input(name, argument, self.input_types.get(name))
        for pair in self.pairs:
            self.add_state(pair)
        for other in source.ops:
            if other.dialect_name() != "onnx" and other is not source.last_op:
                self.refuse_foreign(other)
        for op in remaining:
            if op not in self.refused:
                try:
                    self.translate(node_at(op, self.values, self.block))
                    continue
                except CompileError as error:
                    self.refuse(op, error)
            for index, result in enumerate(op.results):
                if not isinstance(result.type, NoneType):
                    self.add_input(onnx.tensor_name(result) or f"{op.node_name}:{index}", result, None)

    def refuse_foreign(self, op: Operation) -> None:
        """Its users are not to blame, so they are tried on inputs in place of its results."""
        name = op.op_name.data if isinstance(op, UnregisteredOp) else op.name
        remedy = "Rewrite it into onnx ops first, as with --pass onnx=PASS."
        self.refuse(op, CompileError(f"{name} is not an op of the onnx dialect", remedy=remedy))
        for index, result in enumerate(op.results):
            if isinstance(result.type, TensorType):
                self.add_input(f"{name}:{index}", result, None)

    def add_input(self, name: str, tensor: SSAValue, declared: str | None) -> None:
        try:
            shape, grid = known_shape(tensor), self._grid(name, tensor, declared)
            if 0 in shape:
                raise CompileError(f"the tensor {name!r} is empty")
            terms = sender_terms(name, grid)
        except CompileError as error:
            for use in list(tensor.uses):
                with blaming(getattr(use.operation, "node_name", None)):
                    self.refuse(use.operation, error)
            return
        self._add_argument(name, tensor, grid, *terms)

    def add_state(self, pair: Pair) -> None:
        if 0 in known_shape(pair.argument):
            raise CompileError(f"the state {pair.input!r} is empty", remedy="Drop its --state.")
        try:
            grid, rule, initial = stored(self._state_grid(pair), pair)
        except CompileError as error:
            self.refuse_state(pair, error)
            grid, rule, initial = stored(Grid(0, 1), pair)
        self._add_argument(pair.input, pair.argument, grid, floats(grid.scale), floats(grid.offset))
        self.kept.append((rule, initial))

    def refuse_state(self, pair: Pair, reason: CompileError) -> None:
        raise reason

    def _state_grid(self, pair: Pair) -> Grid:
        if grid := self._grid_ahead(pair.argument):
            return grid
        return grid_of_next(pair, self.pairs, lambda op: Node(op, self.values, self.q), self._grid_ahead)

    def _grid_ahead(self, argument: SSAValue) -> Grid | None:
        """The grid that an input has by its type, or by the quantiser through which alone it is read."""
        name = onnx.tensor_name(argument) or ""
        if name in self.input_types:
            return declared_grid(name, argument, self.input_types[name])
        if limits := integer_limits(onnx.dtype_of(argument)):
            return Grid(*limits) if limits[1] < 2**32 else None
        found = FloatInput(name, argument, self.values, self.q, self.pairs)
        if found.refused or found.grid is None:
            return None
        self.rounded_early |= found.ahead
        return found.grid

    def _add_argument(self, name: str, tensor: SSAValue, grid: Grid, scale: Array, offset: Array) -> None:
        shape = known_shape(tensor)
        codes = self.block.insert_arg(qint.tensor_type(shape, grid.low, grid.high), len(self.block.args))
        codes.name_hint = tensor.name_hint
        self.values[tensor] = self.q.value(linear(codes, grid.scale, grid.offset - grid.zero_point * grid.scale))
        terms = scale, offset, integers(grid.zero_point)
        self.ports.append(qint.Codes(name, shape, onnx.dtype_of(tensor).name, *terms, grid.rounding))

    def _grid(self, name: str, tensor: SSAValue, declared: str | None) -> Grid:
        if onnx.dtype_of(tensor).kind == "O":
            raise CompileError(f"{name!r} is not a tensor of numbers")
        if declared is not None:
            return declared_grid(name, tensor, declared)
        if limits := integer_limits(onnx.dtype_of(tensor)):
            return integer_grid(name, tensor, limits)
        found = FloatInput(name, tensor, self.values, self.q, self.pairs)
        self.rounded_early |= found.ahead
        for user, reason in found.refused.items():
            self.refuse(user, reason)
        return found.grid or Grid(0, 1)

    def translate(self, node: Node) -> None:
        """The result gets its tensor's name, unless a later Clip or quantiser has already been applied to it."""
        lower_node(node)
        tensor = node.op.results[0]
        name, op = onnx.tensor_name(tensor), self.values[tensor].owner if tensor in self.values else None
        if not name or not isinstance(op, qreal.QrealOp) or isinstance(op, qreal.ConstantOp | qreal.SumOp):
            return
        if op.tensor is None and node.op not in self.rounded_early and not following_clip(node):
            op.tensor = tensor_attribute(name, tensor)

    def finish(self) -> FuncOp:
        source, terminator = self.function, self.function.body.block.last_op
        assert terminator is not None
        outputs = list(zip(onnx.output_names(source), terminator.operands, strict=True))
        for name, tensor in outputs:
            if tensor not in self.values:
                raise CompileError(f"the output {name!r} is not a tensor of numbers")
        slots = {pair.slot for pair in self.pairs}
        outputs = [output for slot, output in enumerate(outputs) if slot not in slots]
        results, given = [self.values[tensor] for _, tensor in outputs], [tensor_attribute(*each) for each in outputs]
        taken = list(map(qint.port_attributes, self.ports))
        for index, (pair, (rule, initial)) in enumerate(zip(self.pairs, self.kept, strict=True), -len(self.pairs)):
            maker = pair.following.owner
            q = node_at(maker, self.values, self.block).q if isinstance(maker, onnx.OnnxOp) else self.q
            results.append(q.quantise(self.values[pair.following], rule))
            given.append(qreal.TensorAttr(StringAttr(pair.output), StringAttr("int64")))
            taken[index] = DictionaryAttr({**taken[index].data, STATE: integer(initial)})
        self.block.add_op(ReturnOp(*results))
        function = FuncOp(
            source.sym_name.data,
            (self.block.arg_types, [result.type for result in results]),
            Region(self.block),
            source.sym_visibility,
            arg_attrs=ArrayAttr(taken),
            res_attrs=ArrayAttr(DictionaryAttr({qreal.PORT: tensor}) for tensor in given),
        )
        function.location = source.location
        function.attributes |= {key: value for key, value in source.attributes.items() if _is_foreign(key)}
        region_dce(function.body)
        return function


def _is_foreign(key: str) -> bool:
    """Whether a function's attribute belongs to another dialect."""
    return "." in key and not key.startswith("onnx")
