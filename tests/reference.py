"""What an ONNX graph computes in real arithmetic: slow, plain, and sharing no code with the compiler.

Tensors are arrays of Fractions. Square roots are good to 400 bits, and transcendental functions to a float64.
"""

import itertools
import math
from fractions import Fraction

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

HALF = Fraction(1, 2)
OPERATORS = {}


def evaluate(model, inputs):
    """The model's outputs as float64, with samples along the first axis as in `inputs`."""
    constants = {t.name: rational(numpy_helper.to_array(t)) for t in model.graph.initializer}
    types = {t.name: numpy_helper.to_array(t).dtype for t in model.graph.initializer}
    opset = next(entry.version for entry in model.opset_import if entry.domain == "")
    rows = {output.name: [] for output in model.graph.output}
    for index in range(len(next(iter(inputs.values())))):
        values = constants | {name: rational(array[index : index + 1]) for name, array in inputs.items()}
        run_graph(model.graph, values, types, opset)
        for name, row in rows.items():
            row.append(values[name].astype(np.float64))
    return {name: np.concatenate(row) if row[0].shape[:1] == (1,) else np.stack(row) for name, row in rows.items()}


def run_graph(graph, values, types, opset):
    for node in graph.node:
        operands = [values[name] if name else None for name in node.input]
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        attributes = {key: value.decode() if isinstance(value, bytes) else value for key, value in attributes.items()}
        if node.op_type in MOVES:
            results = move(node, operands, types, opset)
        elif node.op_type == "Scan":
            results = scan(operands, values, types, opset, **attributes)
        else:
            if node.op_type == "QuantizeLinear":
                attributes["dtype"] = types[node.input[2]] if len(node.input) > 2 else np.uint8
            results = OPERATORS[node.op_type](*operands, **attributes)
        results = results if isinstance(results, list) else [results]
        values.update((name, np.asarray(result, object)) for name, result in zip(node.output, results, strict=False))


def each(function):
    return lambda *arrays: np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def rational(array):
    return each(lambda x: Fraction(x) if math.isfinite(x) else x)(np.asarray(array).tolist())


def operator(function):
    OPERATORS[function.__name__] = function
    return function


def sqrt(x):
    return Fraction(math.isqrt(x.numerator * x.denominator << 800), x.denominator << 400)


def sign(x):
    return (x > 0) - (x < 0)


def along(parameter, axis, x, block_size=0):
    if block_size:
        return np.repeat(parameter, block_size, axis).take(range(x.shape[axis]), axis)
    return parameter if np.ndim(parameter) == 0 else parameter.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


# Quantisers

ROUNDING = {
    "ROUND": round,
    "HALF_EVEN": round,
    "FLOOR": math.floor,
    "CEIL": math.ceil,
    "DOWN": math.trunc,
    "UP": lambda x: sign(x) * math.ceil(abs(x)),
    "HALF_UP": lambda x: sign(x) * math.floor(abs(x) + HALF),
    "HALF_DOWN": lambda x: sign(x) * math.ceil(abs(x) - HALF),
}


@operator
def QuantizeLinear(x, scale, zero=0, *, dtype, axis=1, block_size=0):
    codes = each(round)(x / along(scale, axis, x, block_size)) + along(zero, axis, x, block_size)
    return each(Fraction)(np.clip(codes, np.iinfo(dtype).min, np.iinfo(dtype).max))


@operator
def DequantizeLinear(x, scale, zero=0, *, axis=1, block_size=0):
    return (x - along(zero, axis, x, block_size)) * along(scale, axis, x, block_size)


@operator
def Quant(x, scale, zero, bits, *, signed=1, narrow=0, rounding_mode="ROUND"):
    levels = 2 ** int(bits.item())
    if signed and levels == 2:
        return (np.where(x / scale + zero >= 0, 1, -1) - zero) * scale
    low, high = (narrow - levels // 2, levels // 2 - 1) if signed else (0, levels - 1 - narrow)
    return (np.clip(each(ROUNDING[rounding_mode])(x / scale + zero), low, high) - zero) * scale


@operator
def BipolarQuant(x, scale):
    return np.where(x >= 0, 1, -1) * scale


@operator
def Trunc(x, scale, zero, bits_in, bits_out, *, rounding_mode="FLOOR"):
    codes = each(round)(x / scale + zero) / Fraction(2) ** int(bits_in.item() - bits_out.item())
    return (each(ROUNDING[rounding_mode])(codes) - zero) * scale


@operator
def MultiThreshold(x, thresholds, *, out_scale=1, out_bias=0, data_layout="NCHW", out_dtype=None):
    passed = sum((x >= along(column, data_layout.index("C"), x)).astype(int) for column in thresholds.T)
    return rational(passed) * Fraction(out_scale) + Fraction(out_bias)


# Pointwise functions


def pointwise(function):
    def apply(*operands, **attributes):
        options = {key: Fraction(value) if isinstance(value, float) else value for key, value in attributes.items()}
        return each(lambda *numbers: Fraction(function(*numbers, **options)))(*operands)

    return apply


def sigmoid(x):
    return 1 / (1 + Fraction(math.exp(-x)))


def softplus(x):
    return Fraction(math.log1p(math.exp(x)))


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + math.erf(x / math.sqrt(2)))


def single(number):
    return Fraction(float(np.float32(number)))


MATH = "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Sin Sinh Tan Tanh"
POINTWISE = {name: getattr(math, name.lower()) for name in MATH.split()} | {
    "Abs": abs,
    "Neg": lambda x: -x,
    "Sign": sign,
    "Round": round,
    "Sqrt": sqrt,
    "Reciprocal": lambda x: 1 / x,
    "Relu": lambda x: max(x, 0),
    "LeakyRelu": lambda x, alpha=single(0.01): x if x > 0 else alpha * x,  # noqa: B008
    "PRelu": lambda x, slope: x if x > 0 else slope * x,
    "ThresholdedRelu": lambda x, alpha=1: x if x > alpha else 0,
    "Elu": lambda x, alpha=1: x if x > 0 else alpha * math.expm1(x),
    "Celu": lambda x, alpha=1: x if x > 0 else alpha * math.expm1(x / alpha),
    "Selu": lambda x: single(1.05070102) * (x if x > 0 else single(1.67326319) * math.expm1(x)),
    "Sigmoid": sigmoid,
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + abs(x)),
    "HardSigmoid": lambda x, alpha=single(0.2), beta=HALF: max(0, min(1, alpha * x + beta)),  # noqa: B008
    "HardSwish": lambda x: x * max(0, min(1, x / 6 + HALF)),
    "Mish": lambda x: x * math.tanh(softplus(x)),
    "Gelu": gelu,
    "Mul": lambda x, y: x * y,
    "Div": lambda x, y: x / y,
    "Pow": lambda x, y: sqrt(x) if y == HALF else x**y,
    "Min": min,
    "Max": max,
    "Clip": lambda x, low=None, high=None: min(x if low is None else max(x, low), math.inf if high is None else high),
    "Greater": lambda x, y: x > y,
    "GreaterOrEqual": lambda x, y: x >= y,
    "Less": lambda x, y: x < y,
    "LessOrEqual": lambda x, y: x <= y,
    "Equal": lambda x, y: x == y,
    "Not": lambda x: not x,
    "And": lambda x, y: bool(x and y),
    "Or": lambda x, y: bool(x or y),
    "Xor": lambda x, y: bool(x) != bool(y),
}
OPERATORS |= {name: pointwise(function) for name, function in POINTWISE.items()}
OPERATORS |= {"Add": np.add, "Sub": np.subtract, "MatMul": np.matmul, "Identity": lambda x: x}
OPERATORS["Where"] = lambda test, x, y: np.where(test != 0, x, y)


@operator
def Cast(x, *, to):
    dtype = helper.tensor_dtype_to_np_dtype(to)
    if dtype.kind in "iu":
        low = np.iinfo(dtype).min
        return each(lambda v: Fraction((math.trunc(v) - low) % 2 ** (8 * dtype.itemsize) + low))(x)
    return rational(x != 0) if dtype.kind == "b" else x


# Linear operators


@operator
def BatchNormalization(x, gain, bias, mean, variance, *, epsilon=single(1e-5)):  # noqa: B008
    gain = gain / each(sqrt)(variance + Fraction(epsilon))
    return (x - along(mean, 1, x)) * along(gain, 1, x) + along(bias, 1, x)


@operator
def Gemm(a, b, c=0, *, alpha=1, beta=1, transA=0, transB=0):
    return (a.T if transA else a) @ (b.T if transB else b) * Fraction(alpha) + c * Fraction(beta)


@operator
def MatMulInteger(a, b, a_zero=0, b_zero=0):
    return (a - a_zero) @ (b - b_zero)


def windows(sizes, kernel_shape, strides=None, dilations=None, pads=None, auto_pad="NOTSET", ceil_mode=0):
    """The output's sizes, and for each position in it the taps: (kernel index, input index or None in the padding)."""
    axes, rank = [], len(sizes)
    for axis, (size, kernel) in enumerate(zip(sizes, kernel_shape, strict=True)):
        stride, dilation = strides[axis] if strides else 1, dilations[axis] if dilations else 1
        before, after = (pads[axis], pads[axis + rank]) if pads else (0, 0)
        reach = (kernel - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            total = max(0, (math.ceil(size / stride) - 1) * stride + reach - size)
            before = (total + (auto_pad == "SAME_LOWER")) // 2
            after = total - before
        count = (math.ceil if ceil_mode else math.floor)((size + before + after - reach) / stride) + 1
        starts = [at for at in range(-before, count * stride - before, stride) if at < size or not ceil_mode]
        taps = [[(k, at + k * dilation) for k in range(kernel)] for at in starts]
        axes.append([[(k, i if 0 <= i < size else None) for k, i in row if i < size + after] for row in taps])
    taps = [[tuple(zip(*tap, strict=True)) for tap in itertools.product(*rows)] for rows in itertools.product(*axes)]
    return [len(axis) for axis in axes], [[(k, None if None in i else i) for k, i in row] for row in taps]


@operator
def Conv(x, w, bias=None, *, group=1, kernel_shape=None, **geometry):
    sizes, positions = windows(x.shape[2:], w.shape[2:], **geometry)
    y = np.full((len(x), len(w), len(positions)), Fraction(0))
    for out, (position, taps) in itertools.product(range(len(w)), enumerate(positions)):
        first = out // (len(w) // group) * w.shape[1]
        for k, i in taps:
            if i is not None:
                y[:, out, position] += x[:, first : first + w.shape[1], *i] @ w[out, :, *k]
    y = y.reshape(len(x), len(w), *sizes)
    return y if bias is None else y + along(bias, 1, y)


@operator
def ConvTranspose(x, w, bias=None, *, group=1, strides=1, dilations=1, pads=None, output_padding=0, kernel_shape=None):
    rank, per_group = x.ndim - 2, len(w) // group
    full = (np.array(x.shape[2:]) - 1) * strides + (np.array(w.shape[2:]) - 1) * dilations + 1 + output_padding
    y = np.full((len(x), group * w.shape[1], *full), Fraction(0))
    for channel, i, k in itertools.product(range(len(w)), np.ndindex(x.shape[2:]), np.ndindex(w.shape[2:])):
        first, at = channel // per_group * w.shape[1], np.array(i) * strides + np.array(k) * dilations
        y[:, first : first + w.shape[1], *at] += x[:, channel, *i][:, None] * w[channel, :, *k]
    if pads:
        y = y[:, :, *(slice(pads[axis], full[axis] - pads[axis + rank]) for axis in range(rank))]
    return y if bias is None else y + along(bias, 1, y)


def pool(x, reduce, **geometry):
    sizes, positions = windows(x.shape[2:], **geometry)
    columns = [reduce(np.stack([x[:, :, *i] for _, i in taps if i is not None]), len(taps)) for taps in positions]
    return np.stack(columns, axis=-1).reshape(*x.shape[:2], *sizes)


@operator
def MaxPool(x, **geometry):
    return pool(x, lambda seen, _: seen.max(axis=0), **geometry)


@operator
def AveragePool(x, *, count_include_pad=0, **geometry):
    return pool(x, lambda seen, taps: seen.sum(axis=0) / (taps if count_include_pad else len(seen)), **geometry)


def reduction(function):
    def apply(x, operand=None, *, axes=None, keepdims=1):
        axes = axes if operand is None else operand
        return function(x, axis=None if axes is None else tuple(map(int, axes)), keepdims=bool(keepdims))

    return apply


def mean(x, **options):
    total = np.sum(x, **options)
    return total * Fraction(np.size(total), x.size)


def index_of(function):
    def apply(x, *, axis=0, keepdims=1, select_last_index=0):
        found = function(np.flip(x, axis) if select_last_index else x, axis=axis, keepdims=bool(keepdims))
        return rational(x.shape[axis] - 1 - found if select_last_index else found)

    return apply


OPERATORS |= {
    "ReduceSum": reduction(np.sum),
    "ReduceMax": reduction(np.max),
    "ReduceMin": reduction(np.min),
    "ReduceMean": reduction(mean),
    "GlobalAveragePool": lambda x: mean(x, axis=tuple(range(2, x.ndim)), keepdims=True),
    "GlobalMaxPool": lambda x: x.max(axis=tuple(range(2, x.ndim)), keepdims=True),
    "ArgMax": index_of(np.argmax),
    "ArgMin": index_of(np.argmin),
}


@operator
def TopK(x, k, *, axis=-1, largest=1, sorted=1):
    order = np.argsort(-x if largest else x, axis, kind="stable").take(range(int(k.item())), axis)
    return [np.take_along_axis(x, order, axis), rational(order)]


# Operators that only move elements, and the operands that hold those elements

MOVES = dict.fromkeys(["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Tile"], (0,))
MOVES |= dict.fromkeys(["Expand", "Gather", "GatherND", "GatherElements", "Resize", "DepthToSpace"], (0,))
MOVES |= {"SpaceToDepth": (0,), "Pad": (0, 2), "Concat": range(64)}


def move(node, operands, types, opset):
    """ONNX's own reference moves the elements' numbers in place of the elements. Number 0 is a padding of zero."""
    elements, feeds = [Fraction(0)], {}
    for slot, (name, operand) in enumerate(zip(node.input, operands, strict=True)):
        if name and name not in feeds and slot in MOVES[node.op_type]:
            feeds[name] = np.arange(len(elements), len(elements) + operand.size, dtype=float).reshape(operand.shape)
            elements += list(operand.flat)
        elif name and name not in feeds:
            feeds[name] = operand.astype(types.get(name, np.int64))
    ends = ([helper.make_empty_tensor_value_info(name) for name in names] for names in (feeds, node.output))
    numbers = ReferenceEvaluator(helper.make_graph([node], "move", *ends), opsets={"": opset}).run(None, feeds)
    return [np.array(elements, object)[array.astype(int)] for array in numbers]


def scan(operands, values, types, opset, *, body, num_scan_inputs):
    states, sequences, rows = operands[:-num_scan_inputs], operands[-num_scan_inputs:], []
    for items in zip(*sequences, strict=True):
        inner = values | {info.name: value for info, value in zip(body.input, [*states, *items], strict=True)}
        run_graph(body, inner, types, opset)
        results = [inner[info.name] for info in body.output]
        states = results[: len(states)]
        rows.append(results[len(states) :])
    return [*states, *map(np.stack, zip(*rows, strict=True))]
