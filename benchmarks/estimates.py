"""Compare the manifest's estimates with Yosys, on networks that this script generates.

With --fit, measure a device's `[luts]` table instead. The fit and the comparison never use the same network.
"""

import argparse
import random
import sys
from dataclasses import asdict, astuple, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import nnls

import siloom
from siloom.dialects.interpreter import only_function
from siloom.dialects.options import set_options
from siloom.lowering.emit import emit
from siloom.lowering.flow_to_hw.instances import instances_of
from siloom.pipeline import advance
from siloom.support.columns import table
from siloom.support.device import LutCosts
from siloom.support.device_files import load_device
from siloom.tools.synthesis import synthesise
from siloom.tools.synthesis.yosys import run_yosys
from siloom.transforms.flow.area import Priced
from siloom.transforms.onnx import fix_shapes

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from graphs import Graph

FIRST_UNSEEN_SEED = 1000
NOMINAL = LutCosts(1, 0.5, 1, 1, 0.5, 1, 0.5, 1, 1, 2, 2)
"""Where the fit leaves a cost about which the designs say little."""
PULL = 3


class Network(Graph):
    """A random quantised network. The seed's remainders choose its kind and precision, so that few cover them all."""

    def __init__(self, seed):
        super().__init__(seed)
        self.choose, self.products = random.Random(seed).choice, 0
        self.kind, self.bits = ("dense", "image", "unrolled")[seed % 3], (8, 2, 4, 8, 1)[seed % 5]
        self.use_dsp = self.kind != "unrolled" and seed % 4 != 3
        self.proto = self.model(y=self.image() if self.kind == "image" else self.dense())
        multipliers = self.choose([60, 120, 200] if self.bits < 3 else [20, 40, 60] if self.use_dsp else [10, 20])
        self.cycles = 1 if self.kind == "unrolled" else self.products // multipliers

    def source(self, shape):
        if self.bits == 8:
            return self.dequantize(self.input("x", shape), 0.031, -7)
        return self.rounded(self.input("x", shape, np.float32))

    def rounded(self, x):
        return self.bipolar(x) if self.bits == 1 else self.quant(x, 2 / 2**self.bits, self.bits, signed=False)

    def activation(self, x, channels):
        if self.bits == 8:
            return self.qdq(self.op("Relu", x), self.floats([], 0.01, 0.03), -128)
        return self.rounded(self.batch_norm(x, channels))

    def layer_weights(self, shape, axis, positions=1):
        self.products += int(np.prod(shape)) * positions
        if self.bits == 1:
            return self.bipolar(self.floats(shape), (np.prod(shape) / shape[axis]) ** -0.5)
        return self.weights(shape, self.bits, axis=self.choose([axis, None]))

    def dense(self):
        widths = [6, 8, 12] if self.bits == 8 else [12, 16, 24]
        widths = widths if self.kind == "unrolled" else [24, 40, 64, 100, 160, 256]
        sizes = [self.choose(widths) for _ in range(self.choose([2, 3, 4]))]
        x = self.source([1, sizes[0]])
        for shape in pairwise(sizes):
            x = self.op("Add", self.op("MatMul", x, self.layer_weights(shape, 1)), self.floats(shape[1]))
            x = self.activation(x, shape[1])
        return self.op("MatMul", x, self.layer_weights((sizes[-1], self.choose([4, 5, 10])), 1))

    def convolution(self, x, channels, outputs, size, groups=1):
        side = self.choose([3, 3, 3, 1, 5])
        weights = self.layer_weights([outputs, channels // groups, side, side], 0, size * size)
        x = self.op("Conv", x, weights, self.floats(outputs), pads=[side // 2] * 4, group=groups)
        return self.activation(x, outputs)

    def image(self):
        size, colours, channels = self.choose([12, 16, 24, 32]), self.choose([1, 3]), self.choose([6, 8, 16])
        x = self.convolution(self.source([1, colours, size, size]), colours, channels, size)
        for block in [self.choose(["plain", "depthwise", "residual"]) for _ in range(2)]:
            y = self.convolution(x, channels, channels, size, channels if block == "depthwise" else 1)
            x = self.activation(self.op("Add", x, y), channels) if block == "residual" else y
            x, size = self.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), size // 2
        return self.op("MatMul", self.op("Flatten", x), self.layer_weights((channels * size * size, 10), 1))


def compare(device, count, route):
    rows, errors = [], []
    for seed in range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + count):
        network = Network(seed)
        design = siloom.compile(
            network.proto, cycles=network.cycles, device=device.source, use_dsp=network.use_dsp, force=True
        )
        (result,) = synthesise(design, route=route)
        pairs = list(zip(astuple(result.estimate), astuple(result.total), strict=True))
        errors.append([abs(estimate - measured) / max(measured, 1) for estimate, measured in pairs])
        name = f"{network.kind}, {network.bits} bits{'' if network.use_dsp else ', no DSP'}"
        rows.append([name, network.cycles, *(f"{estimate:g} / {measured:g}" for estimate, measured in pairs)])
        rows[-1].append(result.routed and result.routed.fmax_mhz)
        print(*rows[-1], sep="; ", file=sys.stderr, flush=True)
    rows += [
        [f"{name} error", "", *(f"{e:.0%}" for e in f(errors, 0)), ""]
        for name, f in (("mean", np.mean), ("worst", np.max))
    ]
    print(table([f"{device.name}: estimated / measured", "cycles", "LUT", "FF", "DSP", "BRAM", "routed MHz"], rows))


def measured_units(seed, device):
    """Each flow op of one design, with what Yosys makes of it alone."""
    network = Network(seed)
    module = siloom.import_model(network.proto)
    fix_shapes(module, {})
    siloom.optimize(module)
    set_options(module, cycles=network.cycles, device=device, use_dsp=network.use_dsp, top="net")
    advance(module, "dp")
    advance(hardware := module.clone(), "hw")
    with TemporaryDirectory() as folder:
        for name, text in emit(hardware).items():
            Path(folder, name).write_text(text)
        modules = run_yosys(Path(folder), ["net.sv"], "net", device.family, flatten=False)
    return [(unit.op, modules[f"net_{unit.name}"]) for unit in instances_of(only_function(module))]


def fit(units, device):
    """Least squares. The estimate is linear in the costs, so nudging each one tells how much of it a unit holds."""
    costs, nudge = asdict(device.luts), 1e-6
    nudged = [replace(device, luts=replace(device.luts, **{key: value + nudge})) for key, value in costs.items()]
    luts = np.array([[Priced.of(op).area(each).lut for each in (device, *nudged)] for op, _ in units])
    amounts, measured = (luts[:, 1:] - luts[:, :1]) / nudge, np.array([area.lut for _, area in units])
    fixed = luts[:, 0] - amounts @ list(costs.values())
    weights = 1 / np.sqrt(measured + 10)
    rows = np.vstack([amounts * weights[:, None], PULL * np.eye(len(costs))])
    found, _ = nnls(rows, np.concatenate([(measured - fixed) * weights, PULL * np.array(astuple(NOMINAL))]))
    return LutCosts(*found.round(2).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="xc7z020", metavar="NAME|FILE")
    parser.add_argument("--designs", type=int, default=12, metavar="N")
    parser.add_argument("--route", action="store_true", help="for an ECP5, also route each design; it asks for 100 MHz")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    device = load_device(arguments.device)
    if not arguments.fit:
        return compare(device, arguments.designs, arguments.route)
    units = [unit for seed in range(min(arguments.designs, FIRST_UNSEEN_SEED)) for unit in measured_units(seed, device)]
    print("[luts]", *(f"{key} = {value}" for key, value in asdict(fit(units, device)).items()), sep="\n")


if __name__ == "__main__":
    main()
