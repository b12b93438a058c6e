"""Streaming CNNs: how busy the multipliers are, how compile time and memory grow, and the software model's speed.

    python benchmarks/streaming.py [MODEL.onnx:CYCLES]...

With no files, it generates networks with the layers of MLPerf Tiny's, and networks of growing size.
"""

import argparse
import multiprocessing
import sys
import time
from functools import partial
from pathlib import Path

import onnx

import siloom
from siloom.support.columns import table
from siloom.verify.samples import random_samples

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from graphs import Graph


class Network:
    """int8 layers with per-channel weights, each rounded to 8 bits."""

    def __init__(self, channels, height, width):
        self.g, self.channels = Graph(), channels
        self.x = self.g.dequantize(self.g.input("x", [1, channels, height, width]), 0.03)

    def _convolved(self, x, inputs, outputs, kernel, stride, group=1):
        weights = self.g.weights([outputs, inputs // group, *kernel], axis=0)
        options = {"strides": [stride] * 2, "auto_pad": "SAME_UPPER", "group": group}
        return self.g.op("Conv", x, weights, self.g.floats(outputs, -0.1, 0.1), **options)

    def _activated(self, x, channels):
        self.x, self.channels = self.g.qdq(self.g.op("Relu", x), 0.02, -128), channels

    def convolve(self, outputs, kernel=(3, 3), stride=1, group=1):
        self._activated(self._convolved(self.x, self.channels, outputs, kernel, stride, group), outputs)

    def separable(self, outputs, stride=1):
        self.convolve(self.channels, stride=stride, group=self.channels)
        self.convolve(outputs, (1, 1))

    def residual(self, outputs, stride=1):
        skip = self.x
        if stride > 1:
            skip = self.g.qdq(self._convolved(skip, self.channels, outputs, (1, 1), stride), 0.04)
        self.convolve(outputs, stride=stride)
        branch = self.g.qdq(self._convolved(self.x, outputs, outputs, (3, 3), 1), 0.03)
        self._activated(self.g.op("Add", skip, branch), outputs)

    def classify(self, classes):
        pooled = self.g.op("Flatten", self.g.qdq(self.g.op("GlobalAveragePool", self.x), 0.01, -128))
        return self.g.model(
            y=self.g.quantize(self.g.op("MatMul", pooled, self.g.weights([self.channels, classes])), 0.05)
        )


def keywords():
    net = Network(1, 49, 10)
    net.convolve(64, (10, 4), 2)
    for _ in range(4):
        net.separable(64)
    return net.classify(12)


def resnet8():
    net = Network(3, 32, 32)
    net.convolve(16)
    for channels, stride in ((16, 1), (32, 2), (64, 2)):
        net.residual(channels, stride)
    return net.classify(10)


def mobilenet():
    net = Network(3, 96, 96)
    net.convolve(8, stride=2)
    for channels, stride in (
        (16, 1),
        (32, 2),
        (32, 1),
        (64, 2),
        (64, 1),
        (128, 2),
        *[(128, 1)] * 5,
        (256, 2),
        (256, 1),
    ):
        net.separable(channels, stride)
    return net.classify(2)


def tower(side, blocks):
    net = Network(3, side, side)
    net.convolve(8)
    for _ in range(blocks):
        net.residual(8)
    return net.classify(10)


GENERATED = {
    "keywords": (keywords, 20_000),
    "resnet8": (resnet8, 100_000),
    "mobilenet": (mobilenet, 100_000),
    **{
        f"{blocks} blocks, {side}x{side}": (partial(tower, side, blocks), 72 * side**2)
        for side, blocks in ((100, 2), (316, 2), (1000, 2), (100, 20))
    },
}


def measure(name, make, cycles):
    model, started = make(), time.process_time()
    design = siloom.compile(model, cycles=cycles, all_fabric=True)
    compiled, manifest = time.process_time() - started, design.manifest
    peak = max(timing.peak_bytes for timing in design.timings) / 2**20
    useful, multipliers = (
        sum(layer[key] for layer in manifest["layers"]) for key in ("multiplications", "multipliers")
    )
    count = max(1, min(1000, 20_000_000_000 // useful))
    samples, started = random_samples(design, count, 0), time.process_time()
    design.run(samples)
    thousand = (time.process_time() - started) * 1000 / count
    interval = manifest["cycles_per_inference"]
    busy = f"{useful / multipliers / interval:.1%}"
    return [name, interval, manifest["latency_cycles"], multipliers, busy, compiled, round(peak), thousand]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL.onnx:CYCLES")
    given = [text.rpartition(":") for text in parser.parse_args().models]
    cases = {f"{path}:{cycles}": (partial(onnx.load, path), int(cycles)) for path, _, cycles in given} or GENERATED
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = [pool.apply(measure, (name, *case)) for name, case in cases.items()]
    header = ["model", "interval", "latency", "multipliers", "busy", "compile, CPU s", "MB", "1,000 samples, CPU s"]
    print(table(header, rows))


if __name__ == "__main__":
    main()
