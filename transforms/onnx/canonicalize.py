"""The passes that apply the handlers."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.onnx import OnnxOp
from siloom.transforms.onnx.handlers import HANDLERS
from siloom.transforms.onnx.rewriting import RuleSet, apply_rules
from siloom.transforms.onnx.versions import upgrades


@dataclass(frozen=True)
class Canonicalize(ModulePass):
    """Rewrite every operator that has a handler into core operators. `strict` makes any other operator an error."""

    name = "onnx-canonicalize"

    strict: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_rules(op, upgrades, HANDLERS)
        if self.strict:
            CheckCore().apply(ctx, op)


@dataclass(frozen=True)
class CheckCore(ModulePass):
    """Fail, listing them all, if there are operators outside the core."""

    name = "onnx-check-core"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        HANDLERS.require_core(inner for inner in op.walk() if isinstance(inner, OnnxOp))


@dataclass(frozen=True)
class ExpandRecurrent(ModulePass):
    """Rewrite RNN, GRU and LSTM as a Scan over core operators, with the input projection outside the loop."""

    name = "onnx-expand-rnn"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_rules(op, _handlers_of("lowerings.recurrent"))


@dataclass(frozen=True)
class QOperatorToQDQ(ModulePass):
    """Rewrite quantised operators, onnxruntime's too, as float ones between DequantizeLinear and QuantizeLinear."""

    name = "onnx-qoperator-to-qdq"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_rules(op, _handlers_of("lowerings.qoperator"))


def _handlers_of(module: str) -> RuleSet:
    return lambda op: [handler for handler in HANDLERS(op) if handler.__module__ == f"{__package__}.{module}"]
