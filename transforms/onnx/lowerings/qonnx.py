"""Handlers for QONNX's operators: one name for its quantiser, and standard operators for its channels-last ones."""

from siloom.dialects.onnx import CHANNELS_LAST_DOMAINS, QONNX_DOMAINS, Graph, OnnxOp
from siloom.transforms.onnx.build import channels_first, channels_last
from siloom.transforms.onnx.handlers import HANDLERS
from siloom.transforms.onnx.rewriting import Replacement, known
from siloom.transforms.onnx.values import rank_of


@HANDLERS.register("IntQuant", domain=QONNX_DOMAINS)
def int_quant(op: OnnxOp, g: Graph) -> Replacement:
    return g.op("Quant", *op.inputs, domain=op.domain, **op.attrs)


@HANDLERS.register("Conv", "MaxPool", "AveragePool", "BatchNormalization", domain=CHANNELS_LAST_DOMAINS)
def channels_last_operator(op: OnnxOp, g: Graph) -> Replacement:
    """The standard operator between two transposes. Those of neighbouring layers then cancel."""
    rank = known(rank_of(op.operands[0]), "its operand's rank")
    # A convolution's weights are channels-last too.
    moved = 2 if op.op_type == "Conv" else 1
    inputs = [channels_first(g, x, rank) for x in op.operands[:moved]]
    inputs += [x for x in op.inputs[moved:] if x is not None]
    settings = {name: value for name, value in op.attrs.items() if name != "spatial"}
    return channels_last(g, g.op(op.op_type, *inputs, **settings), rank)
