"""The legality check of the qint level."""

from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.passes import ModulePass

from siloom.dialects import qint
from siloom.dialects.qint.types import is_integer_tensor
from siloom.support.errors import CompileError


@dataclass(frozen=True)
class CheckQint(ModulePass):
    """Fail unless the module is one function of qint operations, whose thresholds ascend and whose ports fit."""

    name = "qint-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = op.body.block.first_op
        if not isinstance(function, FuncOp) or function.is_declaration or function.next_op is not None:
            raise CompileError("the qint level must hold one function and nothing else")
        if not all(map(is_integer_tensor, function.args)):
            raise CompileError("the function's arguments must be tensors of !qint.int")
        for each in function.body.walk():
            if not isinstance(each, qint.QintOp | qint.ScanOp | qint.YieldOp | ReturnOp):
                raise CompileError(f"{each.name} is not allowed at the qint level")
            if isinstance(each, qint.StepOp) and not qint.parameter_of(each.thresholds):
                thresholds = qint.constant_value(each.thresholds)
                if thresholds is None or np.any(np.diff(thresholds) < 0):
                    raise CompileError("a step's thresholds must be constant and ascend", node=each.node_name)
        terminator = function.body.block.last_op
        for values, ports in zip(
            (function.args, terminator.operands if terminator else ()), qint.port_codes(function), strict=True
        ):
            for value, codes in zip(values, ports, strict=True):
                if codes is not None and np.prod(codes.shape) != np.prod(qint.shape_of(value)):
                    raise CompileError(f"the port of {codes.tensor!r} must have as many elements as its tensor")
        op.verify()
