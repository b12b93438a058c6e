"""Take a small residual CNN to verified RTL. Its convolutions are random, and its classifier is fitted to them."""

import argparse
from pathlib import Path

import numpy as np
from demo import draw_digits
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import siloom
from siloom.verify import verify

CHANNELS = 12
FEATURES = CHANNELS * 4 * 3


def network(weights):
    """A convolution, a residual block, a max pool and a dense layer, for images of 8 by 6."""
    same = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    nodes = [
        helper.make_node("Conv", ["image", "stem_w"], ["stem_sum"], "stem", **same),
        helper.make_node("Relu", ["stem_sum"], ["trunk"]),
        helper.make_node("Conv", ["trunk", "first_w"], ["first_sum"], "first", **same),
        helper.make_node("Relu", ["first_sum"], ["inner"]),
        helper.make_node("Conv", ["inner", "second_w"], ["branch"], "second", **same),
        helper.make_node("Add", ["trunk", "branch"], ["joined"], "join"),
        helper.make_node("Relu", ["joined"], ["block"]),
        helper.make_node("MaxPool", ["block"], ["pooled"], "pool", kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Flatten", ["pooled"], ["features"]),
        helper.make_node("MatMul", ["features", "classifier_w"], ["scores"], "classifier"),
    ]
    graph = helper.make_graph(
        nodes,
        "residual",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 8, 6])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=10)


def fit(images, labels, random):
    """Ridge regression from the pooled features to the labels."""
    fan_ins = {"stem_w": 1, "first_w": CHANNELS, "second_w": CHANNELS}
    weights = {name: random.normal(0, (9 * count) ** -0.5, (CHANNELS, count, 3, 3)) for name, count in fan_ins.items()}
    blank = network(weights | {"classifier_w": np.zeros((FEATURES, 10))})
    (features,) = ReferenceEvaluator(blank).run(["features"], {"image": images})
    classifier = np.linalg.solve(features.T @ features + np.eye(FEATURES), features.T @ np.eye(10)[labels])
    return network(weights | {"classifier_w": classifier})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", dest="folder", type=Path, default=Path("build/residual"))
    parser.add_argument("--cycles", type=int, default=2000)
    parser.add_argument("--images", type=int, default=2000, help="how many to fit the classifier to")
    arguments = parser.parse_args()

    images, labels = draw_digits(arguments.images + 200, np.random.default_rng(0))
    images = images.reshape(-1, 1, 8, 6)
    model = fit(images[200:], labels[200:], np.random.default_rng(1))
    design = siloom.compile(model, calibration=images[200:400], cycles=arguments.cycles)
    design.save(arguments.folder)
    print(design, "\n")

    accuracy = np.mean(design.run(images[:200])["scores"].argmax(1) == labels[:200])
    print(f"accuracy {accuracy:.1%} on 200 new images")
    verification = verify(design, images[:8])
    print(verification)
    raise SystemExit(not verification)


if __name__ == "__main__":
    main()
