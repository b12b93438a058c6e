"""Small float models of the kinds that people calibrate, each from `x` to `y`, and onnxruntime as their reference."""

import numpy as np
from graphs import Graph
from rewrites import session

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def weights(g, *shape, fan_in=None):
    return g.random.normal(0, (fan_in or shape[0]) ** -0.5, shape).astype(np.float32)


def dense(g, x, inputs, outputs, name=None):
    return g.op("Add", g.op("MatMul", x, weights(g, inputs, outputs), name=name), g.floats(outputs, -0.3, 0.3))


def conv(g, x, inputs, outputs, name=None, group=1):
    kernel = weights(g, outputs, inputs // group, 3, 3, fan_in=4.5 * inputs / group)
    return g.op("Conv", x, kernel, g.floats(outputs, -0.3, 0.3), pads=[1] * 4, group=group, name=name)


def mlp(sizes=(12, 24, 16, 5), activation="Relu", head=None):
    """Its layers are dense0, dense1, ..."""
    g = Graph(opset=20)
    x = g.input("x", [1, sizes[0]], np.float32)
    for index in range(len(sizes) - 1):
        x = dense(g, g.op(activation, x) if index else x, *sizes[index : index + 2], f"dense{index}")
    return g.model(y=g.op(head, x) if head else x)


def cnn(size=8, channels=6):
    """A convolution, a max pool, a depthwise-separable residual block, a mean and a dense layer."""
    g = Graph()
    x = g.op("Relu", conv(g, g.input("x", [1, 2, size, size], np.float32), 2, channels, "stem"))
    x = g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    branch = conv(g, g.op("Relu", conv(g, x, channels, channels, group=channels)), channels, channels)
    x = g.op("Flatten", g.op("GlobalAveragePool", g.op("Relu", g.op("Add", x, branch))))
    return g.model(y=dense(g, x, channels, 4, "classifier"))


def recurrent(kind, steps=5, hidden=4, direction="forward", layers=1, last=False, initial=False, memory=0, **options):
    """Three features a step, batch first. `memory` is added to the bias of the gate that keeps the state."""
    g, ways, width = Graph(), 1 + (direction == "bidirectional"), 3
    x = g.op("Transpose", g.input("x", [1, steps, width], np.float32), perm=[1, 0, 2])
    lengths = g.input("lengths", [1], np.int32) if options.pop("lengths", False) else None
    for _ in range(layers):
        w, r = (weights(g, ways, GATES[kind] * hidden, size, fan_in=2 * size) for size in (width, hidden))
        bias = g.floats([ways, 2 * GATES[kind], hidden], -0.2, 0.2)
        bias[:, 2 if kind == "LSTM" else 0] += memory
        states = [g.floats([ways, 1, hidden]) for _ in range(initial * (1 + (kind == "LSTM")))]
        operands = x, w, r, bias.reshape(ways, -1), lengths, *states
        y, state = g.op(kind, *operands, hidden_size=hidden, direction=direction, results=2, **options)
        x, width = g.op("Reshape", y, [steps, 1, ways * hidden]), ways * hidden
    return g.model(y=g.op("Reshape", state, [1, width]) if last else g.op("Transpose", x, perm=[1, 0, 2]))


def encoder(form="decomposed", mask=None, norm="LayerNormalization", tokens=0, length=4, width=8, heads=2):
    """One block and a mean over the sequence. With `tokens`, the input indexes that many embeddings.

    `form` is "decomposed", "fused" or "einsum". `mask` is "causal", or "padding", which hides token 0.
    """
    g, depth = Graph(opset=23), width // heads
    if tokens:
        x = g.op("Gather", weights(g, tokens, width, fan_in=1), g.input("x", [1, length], np.int64))
        x = g.op("Add", x, g.floats([length, width]))
    else:
        x = g.input("x", [1, length, width], np.float32)
    packed = g.op("Reshape", dense(g, x, width, 3 * width, "qkv"), [1, length, 3, heads, depth])
    packed = g.op("Transpose", packed, perm=[2, 0, 3, 1, 4])
    q, k, v = (g.op("Gather", packed, index) for index in range(3))
    if form == "fused":
        mixed = g.op("Attention", q, k, v, is_causal=int(mask == "causal"))
    else:
        if form == "einsum":
            scores = g.op("Einsum", q, k, equation="bhid,bhjd->bhij")
        else:
            scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 1, 3, 2]))
        scores = g.op("Mul", scores, depth**-0.5)
        if mask:
            seen = np.tri(length, dtype=bool) if mask == "causal" else g.op("Greater", "x", 0)
            scores = g.op("Add", scores, g.op("Where", seen, 0.0, -np.inf))
        mixed = g.op("MatMul", g.op("Softmax", scores), v)
    mixed = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), [1, length, width])
    x = g.op(norm, g.op("Add", x, dense(g, mixed, width, width)), g.floats(width, 0.5, 1.5))
    x = g.op("Add", x, dense(g, g.op("Gelu", dense(g, x, width, width)), width, width))
    return g.model(y=g.op("ReduceMean", x, [1], keepdims=0))


def samples(model, count, seed=0):
    """Normal floats, or tokens below 10 of which the first is never 0."""
    tensor, random = model.graph.input[0].type.tensor_type, np.random.default_rng(seed)
    shape = [count, *(dim.dim_value for dim in tensor.shape.dim[1:])]
    if tensor.elem_type == 7:
        return {"x": np.maximum(random.integers(0, 10, shape), np.arange(shape[1]) == 0)}
    return {"x": random.normal(size=shape).astype(np.float32)}


def by_onnxruntime(model, inputs):
    """The first output for each sample."""
    runtime = session(model)
    feeds = ({name: x[i : i + 1] for name, x in inputs.items()} for i in range(len(next(iter(inputs.values())))))
    return np.concatenate([runtime.run(None, feed)[0] for feed in feeds])


def relative_error(got, want):
    return np.linalg.norm(got.reshape(want.shape) - want) / np.linalg.norm(want)
