"""Read the geometry of a convolution or a pool."""

from siloom.dialects.onnx import OnnxOp
from siloom.dialects.qreal import Shape, Window
from siloom.support.errors import CompileError
from siloom.transforms.onnx.windows import split_padding


def read_window(op: OnnxOp, inputs: Shape, outputs: Shape, kernel: Shape) -> Window:
    rank = len(kernel)
    strides, dilations = (tuple(op.attr(name) or (1,) * rank) for name in ("strides", "dilations"))
    pads, mode = tuple(op.attr("pads") or (0,) * 2 * rank), op.attr("auto_pad", "NOTSET")
    if mode.startswith("SAME") and op.op_type != "ConvTranspose":
        geometry = zip(inputs, outputs, kernel, strides, dilations, strict=True)
        totals = [(o - 1) * s + (k - 1) * d + 1 - i for i, o, k, s, d in geometry]
        if min(totals) < -1:
            raise CompileError("its first window starts within its input", remedy="Run onnx-normalize first.")
        pads = tuple(split_padding([max(total, 0) for total in totals], mode == "SAME_UPPER"))
    elif mode not in ("NOTSET", "VALID") or op.attr("output_shape"):
        raise CompileError(
            "its padding is implicit", remedy="Export it with explicit pads, not auto_pad or output_shape."
        )
    return Window(inputs, outputs, kernel, strides, dilations, pads[:rank], pads[rank:])
