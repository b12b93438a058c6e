"""From the qint operations inside each kernel to one dp.circuit."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.dp.ops import CircuitOp, circuit_of
from siloom.dialects.flow import KernelOp
from siloom.lowering.qint_to_dp.kernel import lower_kernel
from siloom.lowering.qint_to_dp.values import Datapath, DspBudget
from siloom.support.device import DEFAULT_DEVICE, load_device


@dataclass(frozen=True)
class ConvertQintToDp(ModulePass):
    """Replace each kernel's body by a netlist, whose widths come from the range of every single element.

    Constant weights become shared adders. Other products go to DSP blocks where that pays and the device has some
    left, several to a block if they fit, and otherwise to LUTs.
    """

    name = "convert-qint-to-dp"

    device: str = DEFAULT_DEVICE
    use_dsp: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        device = load_device(self.device)
        dsps = DspBudget(int(device.resources.dsp) if self.use_dsp else 0)
        for kernel in [kernel for kernel in op.walk() if isinstance(kernel, KernelOp) and not circuit_of(kernel)]:
            block = kernel.body.block
            *body, terminator = block.ops
            circuit = CircuitOp.of(lower_kernel(Datapath(device, dsps), kernel), block.args, terminator.operand_types)
            block.insert_op_before(circuit, terminator)
            terminator.operands = circuit.outputs
            for old in reversed(body):
                block.erase_op(old)
