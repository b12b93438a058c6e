"""Import and optimise two large models, beside onnxruntime's loading and optimising of them.

    python benchmarks/large_models.py

Each measurement runs in a process of its own. Time is CPU time and includes importing the library; memory is the peak.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path


def residual_network(path, blocks, channels, kernel):
    """Blocks of ten nodes as exporters write them, with something for most passes to do. No two weights are equal."""
    import numpy as np
    import onnx
    from onnx import helper, numpy_helper

    random, nodes, weights = np.random.default_rng(0), [], []

    def constant(array):
        weights.append(numpy_helper.from_array(array, f"w{len(weights)}"))
        return weights[-1].name

    def floats(*shape):
        return constant(random.uniform(0.5, 1, shape).astype(np.float32))

    def op(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"t{len(nodes)}"], f"{op_type}_{len(nodes)}", **attributes))
        return nodes[-1].output[0]

    x, pads = "x", constant(np.array([0, 0, kernel // 2, kernel // 2] * 2))
    for _ in range(blocks):
        y = op("Conv", op("Pad", x, pads), floats(channels, channels, kernel, kernel))
        y = op("Relu", op("BatchNormalization", y, *(floats(channels) for _ in range(4))))
        y = op("Mul", op("Transpose", y, perm=[0, 2, 3, 1]), floats(channels))
        y = op("Transpose", y, perm=[0, 3, 1, 2])
        x = op("Add", op("Reshape", y, op("Shape", x)), x)
    ports = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, channels, 8, 8])] for name in ("x", x)]
    graph = helper.make_graph(nodes, "net", *ports, weights)
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]), path)
    return len(nodes)


def with_siloom(path):
    import siloom

    module = siloom.import_model(path)
    imported = time.process_time()
    siloom.optimize(module)
    return f"{imported:.1f} s of it to import"


def with_onnxruntime(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return f"version {onnxruntime.__version__}"


def measure(load, path):
    note = load(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{load.__name__.removeprefix('with_'):12}{time.process_time():6.1f} s {peak / 1e6:6.0f} MB   ({note})"


def apart(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        for sizes in ((43, 256, 3), (1000, 8, 3)):
            nodes = apart(residual_network, path, *sizes)
            print(f"{nodes:,} nodes, {path.stat().st_size / 1e6:.0f} MB")
            for load in (with_siloom, with_onnxruntime):
                print(" ", apart(measure, load, path), flush=True)


if __name__ == "__main__":
    main()
