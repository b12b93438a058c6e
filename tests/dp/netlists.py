"""A kernel's body, built cell by cell."""

import dataclasses

import numpy as np
from xdsl.ir import Block, Region

from siloom.dialects import dp, flow, qint
from siloom.dialects.dp.netlist import Netlist
from siloom.dialects.flow.kernels import Steps
from siloom.support.device_files import load_device
from siloom.transforms.dp.trim import trim


class Cells(Netlist):
    """Its one argument has any number of lanes, each as wide as it is asked to be."""

    def __init__(self, lut_inputs=6):
        self.block = Block(arg_types=[qint.tensor_type([1000], -(1 << 60), 1 << 60)])
        super().__init__(dataclasses.replace(load_device("xc7z020"), lut_inputs=lut_inputs), self.block)

    def lane(self, lane, lo, hi):
        return self.input(self.block.args[0], lane, lo, hi)

    def _outputs(self, words):
        limits = [qint.Range(min(word.lo, -1), max(word.hi, 0)) for word in words]
        pairs = zip(words, limits, strict=True)
        return [self.make(dp.OutputOp, [w.resized(ends.bits)], [qint.tensor_type([1], *ends)]) for w, ends in pairs]

    def values(self, words, x):
        """`[step, word]` for the inputs `x[step, lane]`."""
        outputs = self._outputs(words)
        found = run(self.block, [op.beat for op in outputs], x)
        for op in outputs:
            self.block.erase_op(op)
        return found

    def kernel(self, words):
        """The trimmed kernel that gives these words."""
        self.block.add_op(qint.YieldOp([op.beat for op in self._outputs(words)]))
        kernel = flow.KernelOp([], [], Region(self.block))
        trim(kernel, self.device)
        return kernel


def run(block, beats, x):
    values = {block.args[0]: x}
    for op in (op for op in block.ops if isinstance(op, dp.DpOp)):
        op.verify()
        results = op.evaluate_steps(Steps(len(x), len(x)), *(values[each] for each in op.operands))
        values.update(zip(op.results, results, strict=True))
    return np.concatenate([np.broadcast_to(values[beat], (len(x), 1)).astype(object) for beat in beats], axis=1)
