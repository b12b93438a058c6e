"""Turn a Paddle program into a module of Paddle ops, each an `onnx.Custom` of the domain `paddle`."""

from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, FloatAttr, ModuleOp, f64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from siloom.dialects.locations import named
from siloom.dialects.onnx import (
    CustomOp,
    EntryPointOp,
    Graph,
    SeqType,
    set_output_names,
    set_tensor_name,
    tensor_type,
)
from siloom.dialects.onnx.attributes import adopt, to_attribute
from siloom.dialects.onnx.structure import MAIN
from siloom.dialects.onnx.types import NONE, element_of
from siloom.frontends.paddle.parameters import read_parameters
from siloom.frontends.paddle.program import Node, Setting, Tensor, read_program
from siloom.support import limits
from siloom.support.errors import CompileError
from siloom.support.files import read_file
from siloom.support.plugins import load_plugins
from siloom.transforms.paddle import ConvertPaddleToOnnx
from siloom.transforms.paddle.node import COMBINE, EXPORT_REMEDY, PADDLE

_CONVERT_REMEDY = """Convert it with Paddle 3, and compile the .json file that this writes beside it:
  with paddle.pir_utils.OldIrGuard(): old = paddle.static.load_inference_model({stem!r}, paddle.static.Executor())[0]
  paddle.base.core.serialize_pir_program(paddle.pir.translate_to_pir(old.desc), {new!r})"""
_OVERWRITTEN = {"assign_out": slice(1, 2), "batch_norm": slice(0), "sync_batch_norm": slice(0)}
"""The operand that an in-place op's first result replaces, where that is not its first."""
_IGNORED = ("place", "stop_gradient", "struct_name", "op_callstack", "origin_id")


def is_paddle(path: Path) -> bool:
    """Whether a file stands for a Paddle model. ONNX has a JSON form too, with no parameters beside it."""
    if path.suffix.lower() == ".json":
        return path.with_suffix(".pdiparams").exists() or b'"base_code"' in read_file(path)
    return path.suffix.lower() in (".pdiparams", ".pdmodel")


def import_paddle(path: str | PathLike[str]) -> ModuleOp:
    """The model in ONNX operators. `path` names its `.json` file, beside which its `.pdiparams` lies."""
    module = read_paddle(path)
    ConvertPaddleToOnnx().apply(Context(), module)
    return module


def read_paddle(path: str | PathLike[str]) -> ModuleOp:
    """The model in Paddle's own ops, before any handler has run."""
    load_plugins()
    path = _program_file(Path(path))
    nodes = read_program(path)
    try:
        declared = {_name(node): _only_result(node) for node in nodes if node.kind == "parameter"}
        importer = _Importer(read_parameters(path.with_suffix(".pdiparams"), declared))
        for node in nodes:
            importer.add(node)
        return ModuleOp([importer.function(), EntryPointOp()])
    except _Inconsistent as error:
        raise CompileError(f"{path} is not a valid Paddle program: {error}", remedy=EXPORT_REMEDY) from None


def _program_file(path: Path) -> Path:
    if path.suffix.lower() == ".pdiparams":
        older = path.with_suffix(".pdmodel")
        path = older if older.exists() and not path.with_suffix(".json").exists() else path.with_suffix(".json")
    if path.suffix.lower() == ".pdmodel":
        remedy = _CONVERT_REMEDY.format(stem=str(path.with_suffix("")), new=str(path.with_suffix(".json")))
        raise CompileError(f"{path} is in the format of Paddle 2, which siloom does not read", remedy=remedy)
    return path


class _Inconsistent(Exception):
    """The ops do not make a graph."""


class _Importer:
    """Paddle has values that are lists of tensors. Here they are taken apart, and gathered again for each reader."""

    def __init__(self, parameters: Mapping[str, NDArray[Any]]) -> None:
        self.parameters = parameters
        self.block = Block()
        self.values: dict[int, SSAValue | list[SSAValue]] = {}
        self.aliases: dict[int, list[int]] = {}
        """The values that in-place ops have left in one memory."""
        self.inputs: list[str] = []
        self.outputs: dict[str, SSAValue] = {}
        self.counts = Counter[str]()

    def add(self, node: Node) -> None:
        results: list[SSAValue | list[SSAValue]] = []
        match node.kind:
            case "parameter":
                results = [constant := Graph(self.block).const(self.parameters[_name(node)])]
                set_tensor_name(constant, _name(node))
            case "data" | "feed":
                self.inputs.append(self._port_name(node))
                results = [self.block.insert_arg(_type(_only_result(node)), len(self.block.args))]
            case "fetch":
                self.outputs[self._port_name(node)] = self._tensor(_only(node.inputs, node))
            case "builtin.combine":
                results = [list(map(self._tensor, node.inputs))]
            case "builtin.split":
                results = list(self._list(_only(node.inputs, node)))
            case "builtin.slice":
                index = node.settings.get("index")
                results = list(self._list(_only(node.inputs, node))[index:][:1] if isinstance(index, int) else [])
            case "builtin.shadow_output":
                pass  # It only names a value.
            case _:
                results = self._op(node)
        self.values.update(zip(node.outputs, results, strict=False))
        if node.in_place:
            overwritten = node.inputs[_OVERWRITTEN.get(node.kind, slice(1))]
            for old, new, result in zip(overwritten, node.outputs, results, strict=False):
                self.aliases[new] = self.aliases.setdefault(old, [old])
                self.aliases[new].append(new)
                self.values.update(dict.fromkeys(self.aliases[new], result))

    def function(self) -> FuncOp:
        if not self.outputs:
            raise _Inconsistent("it fetches no output")
        returned = list(self.outputs.values())
        self.block.add_op(ReturnOp(*returned))
        function = FuncOp(MAIN, (self.block.arg_types, [value.type for value in returned]), Region(self.block))
        for argument, name in zip(self.block.args, self.inputs, strict=True):
            set_tensor_name(argument, name)
        set_output_names(function, self.outputs)
        return function

    def _port_name(self, node: Node) -> str:
        if (name := _name(node)) in (*self.inputs, *self.outputs):
            raise _Inconsistent(f"two of its inputs and outputs are called {name!r}")
        return name

    def _op(self, node: Node) -> list[SSAValue | list[SSAValue]]:
        """Paddle names neither ops nor values, so both are called by the op's kind and its number among those."""
        name = f"{node.kind}_{self.counts[node.kind]}"
        self.counts[node.kind] += 1
        g = Graph(self.block, origin=name)
        operands = [self._operand(g, number) for number in node.inputs]
        groups = [[_type(t) for t in out] if isinstance(out, list) else [_type(out)] for out in node.outputs.values()]
        settings = {key: _attribute(value) for key, value in node.settings.items() if _is_kept(key)}
        types = [type_ for group in groups for type_ in group]
        if types[:1] in ([], [NONE]):
            return []  # Nothing can read it.
        op = g.builder.insert(g.create((PADDLE, node.kind), operands, types, settings, {}))
        op.location, results = named(name), list[SSAValue](op.results)
        for index, result in enumerate(results[: len(groups[0])]):
            set_tensor_name(result, f"{name}.{index}" if index else name)
        found = iter(results)
        return [[next(found) for _ in out] if isinstance(out, list) else next(found) for out in node.outputs.values()]

    def _operand(self, g: Graph, number: int) -> SSAValue | None:
        if not number:
            return None
        if not isinstance(self.values.get(number), list):
            return self._tensor(number)
        items = self._list(number)
        type_ = SeqType(tensor_type(element_of(items[0]), None))
        return g.builder.insert(g.create((PADDLE, COMBINE), items, [type_], {}, {})).results[0]

    def _tensor(self, number: int) -> SSAValue:
        if not isinstance(value := self.values.get(number), SSAValue) or value.type == NONE:
            raise _Inconsistent(f"value {number} is read as a tensor, but no earlier op gives that")
        return value

    def _list(self, number: int) -> list[SSAValue]:
        if not isinstance(values := self.values.get(number), list) or not values:
            raise _Inconsistent(f"value {number} is read as a list of tensors, but no earlier op gives that")
        return values


def _name(node: Node) -> str:
    if not isinstance(name := node.settings.get("name"), str) or not name:
        raise _Inconsistent(f"a {node.kind} op has no name")
    return name


def _only[T](items: list[T], node: Node) -> T:
    if len(items) != 1:
        raise _Inconsistent(f"a {node.kind} op has {len(items)} values where it should have one")
    return items[0]


def _only_result(node: Node) -> Tensor:
    if not isinstance(result := _only(list(node.outputs.values()), node), Tensor):
        raise _Inconsistent(f"{_name(node)!r} is not a dense tensor")
    return result


def _type(tensor: Tensor | None) -> Attribute:
    if tensor is None:
        return NONE
    shape = [None if extent < 0 else extent for extent in tensor.shape]
    limits.check_shape(shape, "a tensor of the program")
    return tensor_type(tensor.dtype, shape)


def _is_kept(name: str) -> bool:
    return name not in _IGNORED and CustomOp.is_onnx_attribute(name)


def _attribute(setting: Setting) -> Attribute:
    """Unlike ONNX's, Paddle's floats may be float64."""
    if isinstance(setting, list):
        return adopt(ArrayAttr(map(_attribute, setting)))
    with np.errstate(over="ignore"):
        wide = isinstance(setting, float) and float(np.float32(setting)) != setting
    return FloatAttr(float(setting), f64) if wide else to_attribute(setting)
