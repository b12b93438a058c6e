"""Build one kernel from qint operations, and check every level below it against plain integers."""

import random

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region
from xdsl.parser import Parser

from siloom.dialects import flow, qint, rtl
from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.options import set_options
from siloom.dialects.qint.arrays import exact
from siloom.dialects.rtl.interpreter import Simulator
from siloom.dialects.syntax import integer
from siloom.ir.registry import context
from siloom.lowering import kernels  # noqa: F401
from siloom.lowering.dp_to_hw import lower_body
from siloom.lowering.stages import Stages
from siloom.pipeline.levels import parsed
from siloom.support.device_files import load_device
from siloom.transforms.flow.budget import STAGES

CONTEXT = context()
PASSES = "convert-qint-to-dp,dp-share-adders,dp-trim,dp-fuse-signs,dp-split-chains,dp-pack-roms,dp-pipeline,dp-check"


class Kernel(qint.Builder):
    """`inputs` are `(lanes, lo, hi)`. A sample has `steps` steps."""

    def __init__(self, *inputs, steps=1):
        self.inputs, self.steps, self.every = inputs, steps, 1
        self.block = Block(arg_types=[qint.tensor_type([lanes], lo, hi) for lanes, lo, hi in inputs])
        self.args = self.block.args
        super().__init__(self.block, "layer")

    def rom(self, contents, hold=1, per_result=False):
        op = flow.RomOp(exact(contents), hold, per_result=per_result)
        self.block.add_op(op)
        return op.result

    def accumulate(self, x, every, ways=1, kind="sum"):
        self.every = every
        self.block.add_op(op := flow.AccumulateOp(x, kind, every, ways))
        return op.result

    def finish(self, *results):
        def stream(steps, lanes, limits):
            return flow.stream_type([steps, lanes], qint.Range(*limits), flow.Packing.of(lanes))

        self.block.add_op(qint.YieldOp(results))
        outer = Block(arg_types=[stream(self.steps, lanes, limits) for lanes, *limits in self.inputs])
        types = [stream(self.steps // self.every, int(np.prod(qint.shape_of(y))), qint.range_of(y)) for y in results]
        self.op = flow.KernelOp(outer.args, [kind.data for kind in types], Region(self.block))
        outer.add_ops([self.op, ReturnOp(*self.op.results)])
        self.module = ModuleOp([FuncOp("main", (outer.arg_types, types), Region(outer))])
        self.module.verify()
        return self

    def lower(self, device="xc7z020", use_dsp=True, clock_mhz=100, stages=None):
        self.device = load_device(device)
        set_options(self.module, device=device, use_dsp=use_dsp, clock_mhz=clock_mhz)
        if stages is not None:
            self.module.attributes[STAGES] = integer(stages)
        for step in parsed(PASSES):
            step.apply(CONTEXT, self.module)
            self.module.verify()
        self.circuit = Circuit(self.op)
        return self

    def count(self, *kinds):
        return sum(isinstance(cell.op, kinds) for cell in self.circuit.cells)

    def random_inputs(self, rng, samples):
        """Half are at the ends of their ranges, and the first two samples wholly so."""
        arrays = []
        for lanes, lo, hi in self.inputs:
            size = self.steps * lanes
            values = [
                rng.choice([lo, hi]) if rng.random() < 0.5 else rng.randint(lo, hi) for _ in range(samples * size)
            ]
            values[: 2 * size] = [lo] * size + [hi] * size
            arrays.append(exact(values).reshape(samples, self.steps, lanes))
        return arrays

    def check(self, seed=0, inputs=None, simulated_steps=24, **options):
        """The qint interpreter is the reference for the circuit, for its text, and for its hardware under stalls."""
        rng = random.Random(seed)
        inputs = inputs or self.random_inputs(rng, max(4, 200 // self.steps))
        expected = [y.tolist() for y in self.op.evaluate(*inputs)]
        self.lower(**options)
        assert [y.tolist() for y in self.op.evaluate(*inputs)] == expected
        if simulated_steps:
            assert Parser(CONTEXT, str(self.module)).parse_module().is_structurally_equivalent(self.module)
            samples = max(simulated_steps // self.steps, 2)
            beats = [[beat for sample in y[-samples:] for beat in sample] for y in expected]
            assert self.simulate([x[-samples:].reshape(-1, x.shape[2]) for x in inputs], rng) == beats
        return self

    def hardware(self):
        netlist = rtl.Netlist("top")
        m = netlist.circuit()
        stages = Stages(m, self.op.stages, m.input("offered", 1), m.input("taken", 1))
        streams = map(flow.stream_of, self.op.inputs)
        lanes = [m.input(f"x{i}", stream.width).split(stream.lanes) for i, stream in enumerate(streams)]
        for index, result in enumerate(lower_body(self.op, lanes, stages)):
            m.output(f"y{index}", rtl.cat(result))
        m.output("valid", stages.close())
        m.output("ready", stages.enable[0])
        m.finish()
        return netlist.module

    def simulate(self, beats, rng):
        simulator, sent = Simulator(self.hardware()), 0
        results = [[] for _ in self.op.outputs]
        simulator.reset()
        for _ in range(4 * len(beats[0]) + 4 * self.op.stages + 40):
            offered, taken = sent < len(beats[0]) and rng.random() < 0.8, rng.random() < 0.7
            words = {}
            for index, (x, stream) in enumerate(zip(beats, map(flow.stream_of, self.op.inputs), strict=True)):
                word = sum(int(v) % 2**stream.bits << lane * stream.bits for lane, v in enumerate(x[sent % len(x)]))
                words[f"x{index}"] = word if offered else rng.getrandbits(stream.width)
            seen = simulator.step(offered=offered, taken=taken, **words)
            sent += offered and seen["ready"]
            if seen["valid"] and taken:
                for index, stream in enumerate(map(flow.stream_of, self.op.outputs)):
                    codes = [(seen[f"y{index}"] >> lane * stream.bits) % 2**stream.bits for lane in range(stream.lanes)]
                    results[index].append(
                        [c - (c >> stream.bits - 1 << stream.bits) * (stream.range.lo < 0) for c in codes]
                    )
            if len(results[0]) * self.every == len(beats[0]):
                break
        return results


def random_range(rng, most_bits):
    """Signed, unsigned, lopsided, far from zero, or a single value."""
    size = 1 << rng.randint(1, most_bits)
    ends = sorted(rng.randint(-size, size) for _ in range(2))
    return rng.choice(
        [(0, size - 1), (-size // 2, size // 2 - 1), (-size // 2 + 1, size // 2), tuple(ends), tuple(ends)]
    )


def random_array(rng, shape, lo, hi):
    return exact([rng.randint(lo, hi) for _ in range(int(np.prod(shape)))]).reshape(shape)


def random_options(rng):
    return {
        "device": rng.choice(["xc7z020", "xc7z020", "xcvu13p", "lfe5u-85f", "lfe5u-85f", "ice40up5k"]),
        "use_dsp": rng.random() < 0.6,
        "clock_mhz": rng.choice([20, 100, 300]),
        "stages": rng.choice([None, None, 0, 1, 2, 5]),
    }
