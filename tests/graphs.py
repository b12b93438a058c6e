"""A small builder of quantised ONNX graphs, and a few ready-made networks.

    g = Graph(seed=1)
    x = g.dequantize(g.input("x", [1, 8]), 0.03, -7)
    y = g.quantize(g.op("Relu", g.op("MatMul", x, g.weights([8, 4]))), 0.05, 3)
    model = g.model(y=y)
    inputs = random_inputs(model, 16)

Tensors are their names. An operand that is not a name becomes an initializer, and None is an omitted operand.
"""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper

QONNX = "qonnx.custom_op.general"


class Graph:
    def __init__(self, seed=0, opset=19):
        self.random, self.opset = np.random.default_rng(seed), opset
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, name, shape, dtype=np.int8):
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def constant(self, value):
        """An initializer. Python floats become float32, and Python integers int64."""
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
            array = array.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def op(self, op_type, *operands, name=None, domain="", results=1, **attributes):
        """Add a node, and return the name of its result, or a list of names if it has several."""
        names = ["" if x is None else x if isinstance(x, str) else self.constant(x) for x in operands]
        outputs = [f"t{len(self.nodes)}" + (f"_{i}" if i else "") for i in range(results)]
        name = name or f"{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, outputs, name, domain=domain, **attributes))
        return outputs[0] if results == 1 else outputs

    def quantize(self, x, scale, zero_point=0, dtype=np.int8, **options):
        return self.op("QuantizeLinear", x, *_scale_and_zero(scale, zero_point, dtype), **options)

    def dequantize(self, x, scale, zero_point=0, dtype=np.int8, **options):
        return self.op("DequantizeLinear", x, *_scale_and_zero(scale, zero_point, dtype), **options)

    def qdq(self, x, scale, zero_point=0, dtype=np.int8, **options):
        codes = self.quantize(x, scale, zero_point, dtype, **options)
        return self.dequantize(codes, scale, zero_point, dtype, **options)

    def quant(self, x, scale, bits, zero_point=0, signed=True, narrow=False, rounding="ROUND", name=None):
        """QONNX's Quant."""
        operands = (np.asarray(value, np.float32) for value in (scale, zero_point, bits))
        options = {"signed": int(signed), "narrow": int(narrow), "rounding_mode": rounding}
        return self.op("Quant", x, *operands, domain=QONNX, name=name, **options)

    def bipolar(self, x, scale=1.0):
        return self.op("BipolarQuant", x, np.asarray(scale, np.float32), domain=QONNX)

    def floats(self, shape, low=-1.0, high=1.0):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def weights(self, shape, bits=8, scale=None, axis=None):
        """Dequantised random weights of about unit gain, with one scale, or one for each index of `axis`."""
        top = 2 ** (bits - 1) - 1
        codes = self.random.integers(-top, top + 1, shape).astype(np.int8)
        if scale is None:
            fan_in = np.prod(shape[1:]) if len(shape) > 2 else shape[0]
            scale = self.floats([] if axis is None else [shape[axis]], 1, 2) / top / np.sqrt(fan_in)
        return self.dequantize(codes, scale, **({} if axis is None else {"axis": axis}))

    def batch_norm(self, x, channels):
        """With gains of both signs."""
        gain = self.floats(channels, 0.5, 1.5) * self.random.choice(np.float32([-1, 1]), channels)
        statistics = self.floats(channels), self.floats(channels), self.floats(channels, 0.5, 2)
        return self.op("BatchNormalization", x, gain, *statistics)

    def model(self, **outputs):
        """The model with these outputs, each renamed to its keyword. Types and shapes are inferred."""
        renamed = {old: new for new, old in outputs.items()}
        graph = helper.make_graph(self.nodes, "test", self.inputs, [], self.initializers)
        for node in graph.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
            node.output[:] = [renamed.get(name, name) for name in node.output]
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [helper.make_opsetid("", self.opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        types = _infer_types(model)
        model.graph.output.extend(types.get(name) or helper.make_empty_tensor_value_info(name) for name in outputs)
        return model


def _scale_and_zero(scale, zero_point, dtype):
    scale = np.asarray(scale, np.float32)
    return scale, np.broadcast_to(zero_point, scale.shape).astype(dtype)


def _infer_types(model):
    """ONNX's inference does not know QONNX's quantisers, so casts stand in for them."""
    stand_in = onnx.ModelProto()
    stand_in.CopyFrom(model)
    # Before opset 22, inference counts a pool's last window even if it starts in the padding. No runtime does.
    if 19 <= stand_in.opset_import[0].version < 22:
        stand_in.opset_import[0].version = 22
    for node in stand_in.graph.node:
        if node.domain == QONNX:
            node.CopyFrom(helper.make_node("Cast", node.input[:1], node.output, to=onnx.TensorProto.FLOAT))
    return {info.name: info for info in onnx.shape_inference.infer_shapes(stand_in).graph.value_info}


def random_inputs(model, samples, seed=0):
    """Samples along the first axis. Integers cover their type and begin with both extremes; floats lie in [-2, 2]."""
    random, arrays = np.random.default_rng(seed), {}
    for info in model.graph.input:
        shape = [samples, *(dim.dim_value for dim in info.type.tensor_type.shape.dim[1:])]
        dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            arrays[info.name] = random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
            arrays[info.name][:1], arrays[info.name][1:2] = limits.min, limits.max
        else:
            arrays[info.name] = random.uniform(-2, 2, shape).astype(dtype)
    return arrays


def dense_network(sizes=(8, 6, 4), seed=0, bits=8):
    """int8 `x` to int8 `y` through QDQ layers named dense0, dense1, ... with biases, and Relu between them."""
    g = Graph(seed)
    x = g.dequantize(g.input("x", [1, sizes[0]]), 0.031, -7)
    for index, shape in enumerate(itertools.pairwise(sizes)):
        if index:
            x = g.qdq(g.op("Relu", x), 0.023, -128)
        x = g.op("Add", g.op("MatMul", x, g.weights(shape, bits), name=f"dense{index}"), g.floats(shape[1]))
    return g.model(y=g.quantize(x, 0.047, 3))


def residual_cnn(size=6, channels=3, classes=4, seed=0):
    """int8 `x` of [1, 2, size, size] to int8 `y`: a convolution, a residual block, a max pool and a dense layer."""
    g = Graph(seed)
    x = g.dequantize(g.input("x", [1, 2, size, size]), 0.031, -7)
    x = g.op("Conv", x, g.weights([channels, 2, 3, 3], axis=0), g.floats(channels), pads=[1] * 4, name="stem")
    x = g.qdq(g.op("Relu", x), 0.027, -128)
    branch = g.op("Conv", x, g.weights([channels, channels, 3, 3], axis=0), pads=[1] * 4, name="branch")
    x = g.qdq(g.op("Relu", g.op("Add", x, g.qdq(branch, 0.043, 5), name="join")), 0.037, -128)
    x = g.op("Flatten", g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], name="pool"))
    x = g.op("MatMul", x, g.weights([channels * (size // 2) ** 2, classes]), name="classifier")
    return g.model(y=g.quantize(x, 0.09, 3))
