"""From the qint operations inside each kernel to one dp.circuit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.dp.ops import CircuitOp, circuit_of
from siloom.dialects.flow import KernelOp
from siloom.lowering.qint_to_dp.kernel import lower_kernel
from siloom.lowering.qint_to_dp.values import Datapath, DspBudget
from siloom.support.device import DEFAULT_DEVICE, Device, load_device


def _circuits(kernels: Sequence[KernelOp], device: Device, blocks: float) -> dict[KernelOp, Circuit]:
    """Each kernel first takes all the DSP blocks it likes. If that is too many, those that took some start again."""
    circuits, multiplying, wishes = {}, [], DspBudget(inf if blocks else 0)
    for kernel in kernels:
        before = wishes.taken.total()
        circuits[kernel] = lower_kernel(Datapath(device, wishes), kernel)
        multiplying += [kernel] * (wishes.taken.total() > before)
    if wishes.taken.total() > blocks:
        budget = DspBudget(blocks, wishes.taken)
        circuits |= {kernel: lower_kernel(Datapath(device, budget), kernel) for kernel in multiplying}
    return circuits


@dataclass(frozen=True)
class ConvertQintToDp(ModulePass):
    """Replace each kernel's body by a netlist, whose widths come from the range of every single element.

    Constant weights become shared adders. Other products go to DSP blocks where that pays, several to a block if
    they fit, and otherwise to LUTs. If the device has too few blocks, the products that save most get them.
    """

    name = "convert-qint-to-dp"

    device: str = DEFAULT_DEVICE
    use_dsp: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        device = load_device(self.device)
        kernels = [kernel for kernel in op.walk() if isinstance(kernel, KernelOp) and not circuit_of(kernel)]
        for kernel, lowered in _circuits(kernels, device, device.resources.dsp if self.use_dsp else 0).items():
            block = kernel.body.block
            *body, terminator = block.ops
            circuit = CircuitOp.of(lowered, block.args, terminator.operand_types)
            block.insert_op_before(circuit, terminator)
            terminator.operands = circuit.outputs
            for old in reversed(body):
                block.erase_op(old)
