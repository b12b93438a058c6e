"""A kernel's shell: the join of its inputs, its pipeline's handshake, and the fork to its results."""

from collections.abc import Sequence

from siloom.dialects.flow import KernelOp, stream_of
from siloom.dialects.rtl import Circuit, Wire, all_of, cat
from siloom.lowering.dp_to_hw import lower_body
from siloom.lowering.flow_to_hw.channels import Channel, broadcast, join
from siloom.lowering.stages import Stages


def kernel(m: Circuit, op: KernelOp, sources: Sequence[Channel]) -> list[Channel]:
    taken = Wire(1)
    stages = Stages(m, op.stages, all_of(source.valid for source in sources), taken)
    join(sources, stages.enable[0])
    lanes = lower_body(op, [source.lanes for source in sources], stages)
    beats = [(stream_of(result), cat(beat)) for result, beat in zip(op.outputs, lanes, strict=True)]
    results, done = broadcast(m, stages.close(), beats)
    taken.drive(done)
    return results
