"""The operator: its type rule and its handler. siloom imports this module through the `siloom.plugins` entry point."""

from xdsl.ir import Attribute

from siloom.dialects.onnx import Graph, OnnxOp, shape_of, type_rule
from siloom.transforms.onnx import HANDLERS, Declined, Replacement

DOMAIN, OP_TYPE = "acme", "ChannelShuffle"


@type_rule(DOMAIN, OP_TYPE)
def result_types(op: OnnxOp) -> list[Attribute]:
    """Shape inference and the verifier in one: a ValueError becomes a diagnostic that names the node."""
    groups = op.attr("groups")
    if len(op.inputs) != 1 or not isinstance(groups, int) or groups < 1:
        raise ValueError("it needs one operand and a positive attribute 'groups'")
    shape = shape_of(op.operands[0])
    if shape is not None and (len(shape) < 2 or (shape[1] or 0) % groups):
        raise ValueError(f"axis 1 of {list(shape)} does not divide into {groups} groups")
    return [op.operands[0].type]


@HANDLERS.register(OP_TYPE, domain=DOMAIN)
def to_core(op: OnnxOp, g: Graph) -> Replacement:
    """Deal the channels out of their groups in turn. The fabric runs a Gather, so nothing more is needed."""
    x, groups = op.operands[0], op.attr("groups")
    shape = shape_of(x)
    if shape is None or shape[1] is None:
        raise Declined("its number of channels is not known")
    each = shape[1] // groups
    return g.op("Gather", x, [group * each + place for place in range(each) for group in range(groups)], axis=1)
