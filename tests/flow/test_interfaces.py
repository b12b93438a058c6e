"""An op that does not state something that a pass asks is an error that names the op, its node and the remedy."""

import pytest
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region
from xdsl.irdl import irdl_op_definition, operand_def, result_def

from siloom.dialects import flow, qint
from siloom.pipeline.levels import parsed
from siloom.support.device_files import load_device
from siloom.support.errors import CompileError
from siloom.transforms.flow.area import Priced


@irdl_op_definition
class SilentOp(flow.FlowOp):
    name = "test.silent"
    input = operand_def()
    result = result_def()


def module_of(kind):
    block = Block(arg_types=[kind])
    op = SilentOp(operands=block.args, result_types=[kind], attributes={"node": StringAttr("mine")})
    block.add_ops([op, ReturnOp(op)])
    return ModuleOp([FuncOp("main", ([kind], [kind]), Region(block))]), op


STREAM = flow.stream_type([4], qint.Range(0, 7))


@pytest.mark.parametrize(
    ("kind", "name", "subject", "remedy"),
    [
        (qint.tensor_type([4], 0, 7), "convert-qint-to-flow", "its streams", "@translates"),
        (STREAM, "flow-fold", "how it can be folded", "Foldable"),
        (STREAM, "flow-size-fifos", "its timing", "Timed"),
        (STREAM, "convert-flow-to-hw", "its circuit", "Buildable"),
    ],
)
def test_a_pass_says_what_is_missing(kind, name, subject, remedy):
    (a_pass,) = parsed(name)
    with pytest.raises(CompileError, match=f"node 'mine': test.silent does not state {subject}") as caught:
        a_pass.apply(None, module_of(kind)[0])
    assert remedy in caught.value.remedy


def test_an_unknown_op_is_not_free():
    with pytest.raises(CompileError, match=r"node 'mine': test\.silent does not state its cost"):
        Priced.of(module_of(STREAM)[1]).area(load_device("xc7z020"))
