"""Write Paddle 3 inference models without Paddle. Each value is a NumPy array too, which gives its declared type.

p = Program()
x = p.input("x", np.ones([1, 3], np.float32))
p.save(folder, y=p.op("relu", [x], np.maximum(x.array, 0)))
"""

import json
import struct
from dataclasses import dataclass

import numpy as np

ELEMENTS = {"float32": ("f32", 5), "int64": ("i64", 3), "int32": ("i32", 2), "bool": ("bool", 0)}


@dataclass
class Value:
    number: int
    array: object


class Program:
    def __init__(self):
        self.ops, self.parameters, self.inputs, self.count = [], {}, {}, 0

    def input(self, name, array, declared=None):
        self.inputs[name] = array
        value = self.op("data", [], array, name=name)
        self.ops[-1]["O"][0]["TT"]["D"][1] = list(declared or array.shape)
        return value

    def parameter(self, array):
        name = f"w_{len(self.parameters)}"
        self.parameters[name], value = array, self._value(array)
        self.ops.append({"#": "p", "A": [0, 1, 1, name], "O": _result(value)})
        return value

    def op(self, kind, operands, *results, **attributes):
        """An operand may be a value, None, an array, a number, or a list of integers or of values."""
        inputs = [{"%": 0 if x is None else self._operand(x).number} for x in operands]
        values = [self._value(result) for result in results]
        settings = [{"N": name, "AT": _attribute(value)} for name, value in attributes.items()]
        kind = kind if "." in kind else f"1.{kind}"
        self.ops.append({"#": kind, "A": settings, "I": inputs, "O": [_result(value) for value in values]})
        return values[0] if len(values) == 1 else values

    def save(self, folder, **outputs):
        for name, value in outputs.items():
            self.op("fetch", [value], value.array, name=name)
        program = {"regions": [{"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": self.ops}]}]}
        path = folder / "inference.json"
        path.write_text(json.dumps({"base_code": {"magic": "pir", "version": 4}, "program": program}))
        path.with_suffix(".pdiparams").write_bytes(b"".join(_stored(x) for _, x in sorted(self.parameters.items())))
        return path

    def _value(self, array):
        self.count += 1
        return Value(self.count, array)

    def _operand(self, x):
        if isinstance(x, Value):
            return x
        if isinstance(x, np.ndarray):
            return self.parameter(x)
        if not isinstance(x, list):
            dtype = "int32" if isinstance(x, int) else "float32"
            return self.op("full", [], np.array([x], dtype), shape=[1], value=float(x), dtype=dtype)
        if x and isinstance(x[0], Value):
            return self.op("0.combine", x, [item.array for item in x])
        return self.op("full_int_array", [], np.array(x, np.int64), value=x, dtype="int64")


def _type(array):
    if isinstance(array, list):
        return {"#": "0.t_vec", "D": [_type(item) for item in array]}
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{ELEMENTS[array.dtype.name][0]}"}, list(array.shape), "NCHW", [], 0]}


def _result(value):
    return {"%": value.number, "TT": _type(value.array)}


def _attribute(value):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_attribute(item) for item in value]}
    return {"#": "0.a_" + {bool: "bool", int: "i64", float: "f64", str: "str"}[type(value)], "D": value}


def _stored(array):
    """Each extent is below 128, and so takes one byte."""
    header = bytes([0x08, ELEMENTS[array.dtype.name][1], *(byte for n in array.shape for byte in (0x10, n))])
    return struct.pack("<IQII", 0, 0, 0, len(header)) + header + array.tobytes()


def floats(*shape, low=-1.0):
    return np.random.default_rng(sum(shape)).uniform(low, 1, shape).astype(np.float32)


def windows(x, size, stride=1):
    """The square windows of an NCHW image, on two more axes."""
    return np.lib.stride_tricks.sliding_window_view(x, (size, size), (2, 3))[:, :, ::stride, ::stride]


CONV = {"strides": [1, 1], "paddings": [0, 0], "padding_algorithm": "EXPLICIT", "dilations": [1, 1], "groups": 1}
POOL = {"strides": [2, 2], "paddings": [0, 0], "padding_algorithm": "EXPLICIT", "ceil_mode": False, "exclusive": True}
POOL |= {"pooling_type": "max", "global_pooling": False, "adaptive": False}
EVALUATING = {"is_test": True, "use_global_stats": True, "trainable_statistics": False, "epsilon": 0.0}


def small_cnn(folder):
    """As Paddle writes a convolution, a batch norm, a pool and a dense layer. Gives the path, the inputs and `y`."""
    p, kernel, bias, dense = Program(), floats(3, 2, 3, 3), floats(3), floats(12, 4)
    mean, variance, gain, offset = floats(4, 3, 1, 1, low=0.5)
    x = p.input("x", floats(1, 2, 6, 6), declared=[-1, 2, 6, 6])
    x = p.op("conv2d", [x, kernel], np.einsum("nchwij,ocij->nohw", windows(x.array, 3), kernel), **CONV)
    shaped = p.op("reshape", [bias, [1, -1, 1, 1]], bias.reshape(1, -1, 1, 1))
    x = p.op("add", [x, shaped], x.array + shaped.array)
    y, statistics = (x.array - mean) / np.sqrt(variance) * gain + offset, [mean, variance, gain, offset]
    x, *_ = p.op("batch_norm_", [x, *(array.ravel() for array in statistics)], y, bias, bias, **EVALUATING)
    x = p.op("relu", [x], np.maximum(x.array, 0))
    x = p.op("pool2d", [x, [2, 2]], windows(x.array, 2, 2).max((4, 5)), **POOL)
    left, right = p.op("0.split", [p.op("split_with_num", [x, 3], np.split(x.array, 2, 3))], *np.split(x.array, 2, 3))
    x = p.op("concat", [[right, left], 3], x.array[..., ::-1])
    x = p.op("flatten", [x], x.array.reshape(1, -1), start_axis=1, stop_axis=3)
    x = p.op("matmul", [x, dense], x.array @ dense, transpose_x=False, transpose_y=False)
    return p.save(folder, y=x), p.inputs, x.array
