"""Train a small network to read noisy seven-segment digits, compile it, and simulate its SystemVerilog."""

import argparse
import itertools
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import siloom

SEGMENTS = {  # where each segment lies in a 7 by 4 glyph
    "a": np.s_[0, :],
    "b": np.s_[:4, 3],
    "c": np.s_[3:, 3],
    "d": np.s_[6, :],
    "e": np.s_[3:, 0],
    "f": np.s_[:4, 0],
    "g": np.s_[3, :],
}
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
SIZES = [48, 32, 10]


def draw_digits(count, random):
    """Flattened 8 by 6 images, each of a digit at a random place and brightness under noise, and their labels."""
    labels, images = random.integers(10, size=count), random.normal(0, 0.15, (count, 8, 6))
    for image, label in zip(images, labels, strict=True):
        glyph, (row, column) = np.zeros((7, 4)), random.integers([2, 3])
        for segment in DIGITS[label]:
            glyph[SEGMENTS[segment]] = 1
        image[row : row + 7, column : column + 4] += glyph * random.uniform(0.7, 1)
    return images.reshape(count, -1).astype(np.float32), labels


def forward(layers, images):
    (w1, b1), (w2, b2) = layers
    hidden = np.maximum(images @ w1 + b1, 0)
    return hidden, hidden @ w2 + b2


def train(images, labels, random, steps=6000, rate=0.2):
    """Stochastic gradient descent on the cross-entropy."""
    layers = [(random.normal(0, m**-0.5, (m, n)), np.zeros(n)) for m, n in itertools.pairwise(SIZES)]
    for step in range(steps):
        batch = random.integers(len(images), size=64)
        hidden, logits = forward(layers, images[batch])
        powers = np.exp(logits - logits.max(1, keepdims=True))
        at_logits = powers / powers.sum(1, keepdims=True) - np.eye(10)[labels[batch]]
        at_hidden = at_logits @ layers[1][0].T * (hidden > 0)
        size = rate * (1 - step / steps) / len(batch)
        for (weights, bias), inputs, slope in zip(layers, (images[batch], hidden), (at_hidden, at_logits), strict=True):
            weights -= size * inputs.T @ slope
            bias -= size * slope.sum(0)
    return layers


def export(layers):
    """The float network, as a framework would write it."""
    arrays = dict(zip(["w1", "b1", "w2", "b2"], itertools.chain(*layers), strict=True))
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["image", "w1", "b1"], ["sums"], "hidden"),
            helper.make_node("Relu", ["sums"], ["features"], "relu"),
            helper.make_node("Gemm", ["features", "w2", "b2"], ["logits"], "classifier"),
        ],
        "digits",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, SIZES[0]])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, SIZES[-1]])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", dest="folder", type=Path, default=Path("build/demo"))
    parser.add_argument("--samples", type=int, default=500, help="how many test images to simulate")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    images, labels = draw_digits(8000, random)
    test_images, test_labels = draw_digits(arguments.samples, random)
    print(f"Training a {'-'.join(map(str, SIZES))} network on {len(images)} generated images", flush=True)
    layers = train(images, labels, random)
    model = export(layers)

    print("Compiling it at 8 bits, for one inference in 64 cycles\n", flush=True)
    design = siloom.compile(model, calibration=images[:500], cycles=64)
    design.save(arguments.folder)
    onnx.save(model, arguments.folder / "digits.onnx")
    np.savez(arguments.folder / "test.npz", image=test_images)
    print(design, f"\nSimulating the RTL in {arguments.folder / 'rtl'}\n", sep="\n", flush=True)

    runs = {}
    simulated = design.run(test_images, engine="rtl", on_simulated=runs.__setitem__)["logits"]
    if not np.array_equal(simulated, design.run(test_images)["logits"]):
        raise SystemExit("The RTL differs from the software model.")
    (run,) = runs.values()
    print(f"accuracy  {np.mean(simulated.argmax(1) == test_labels):.1%} in RTL on {len(test_labels)} new images")
    print(f"          {np.mean(forward(layers, test_images)[1].argmax(1) == test_labels):.1%} in floating point")
    print(f"interval  {run.interval:g} cycles, measured in {run.simulator}")
    print(f"latency   {run.latency} cycles")
    print("The RTL equals the software model in every bit.")


if __name__ == "__main__":
    main()
