"""The whole compile as one pass, so that `siloom-opt` takes text to SystemVerilog."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from siloom.lowering.emit import module_name
from siloom.options import Options
from siloom.pipeline import input_types, placement_passes
from siloom.prepare import prepare, quantise
from siloom.runner import Runner
from siloom.support.device import DEFAULT_DEVICE
from siloom.support.inputs import assignments
from siloom.targets import Job
from siloom.targets.fabric import lower_to_hardware, lower_to_integers


@dataclass(frozen=True)
class Compile(ModulePass):
    """Lower an onnx module to hardware modules, as `siloom compile --all-fabric` does. `-t verilog` then emits them.

    The arguments are that command's flags. Each of `input-types` is `NAME=TYPE`, or just `TYPE` for every input.
    """

    name = "siloom-compile"

    top: str = "net"
    cycles: int | None = None
    clock_mhz: int | float = Options.clock_mhz
    latency: int | None = None
    combinational: bool = False
    device: str = DEFAULT_DEVICE
    use_dsp: bool = True
    input_types: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    calibration: str | None = None
    bits: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        options = Options(**{**vars(self), "input_types": assignments(self.input_types)}, all_fabric=True)
        runner = Runner()
        prepare(op, options, runner)
        quantise(op, options, runner)
        pick_kernels, *_ = placement_passes(op, options)
        runner(pick_kernels, op.clone())
        job = Job("fabric_0", module_name(self.top), options, input_types(op, options), runner)
        lower_to_integers(op, job)
        lower_to_hardware(op, job)
