"""The legality check of the dp level."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.dialects.dp.ops import circuit_of
from siloom.dialects.flow import KernelOp
from siloom.support.errors import CompileError


def check_kernel(kernel: KernelOp) -> None:
    holder = circuit_of(kernel)
    wired = holder and (list(holder.inputs), list(holder.outputs)) == (
        list(kernel.body.block.args),
        list(kernel.yielded),
    )
    if not holder or not wired or len(kernel.body.ops) != 2:
        cause = "a kernel's body must be one dp.circuit, from its arguments to its results"
        raise CompileError(cause, node=kernel.node_name, remedy="Run convert-qint-to-dp first.")
    if holder.circuit.latency != kernel.stages:
        cause = "a kernel and its circuit must have the same latency"
        raise CompileError(cause, node=kernel.node_name, remedy="Run dp-pipeline, which sets both.")


@dataclass(frozen=True)
class CheckDp(ModulePass):
    """Fail unless every kernel holds just a circuit, of the kernel's own latency."""

    name = "dp-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in op.walk():
            if isinstance(kernel, KernelOp):
                check_kernel(kernel)
