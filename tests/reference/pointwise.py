"""Operators that compute each element alone."""

import math

import mpmath
import numpy as np
from onnx import helper
from quicktions import Fraction

from .numbers import HALF, OPERATORS, each, operator, rational, sign, single, sqrt


def pointwise(function):
    def apply(*operands, **attributes):
        options = {key: Fraction(value) if isinstance(value, float) else value for key, value in attributes.items()}
        return each(lambda *numbers: Fraction(function(*numbers, **options)))(*operands)

    return apply


def precisely(function):
    """To 400 bits. A result within 300 bits of a number of 100 is that number, as log(exp(x)) is x and sin(pi) 0."""

    def apply(x):
        with mpmath.workprec(400):
            y = function(mpmath.mpf(x.numerator) / x.denominator)
            short = mpmath.fadd(y, 0, prec=100)
            y = short if mpmath.almosteq(y, short, mpmath.ldexp(1, -300), 0) else y
            y *= not (function in (mpmath.sin, mpmath.cos, mpmath.tan) and abs(y) < 2.0**-300 < abs(x) ** 4)
        return Fraction(*map(int, mpmath.libmp.to_rational(y._mpf_)))

    return apply


exp, expm1, tanh = map(precisely, (mpmath.exp, mpmath.expm1, mpmath.tanh))
softplus = precisely(lambda x: mpmath.log1p(mpmath.exp(x)))
root_of_two_over_pi = precisely(lambda two: mpmath.sqrt(two / mpmath.pi))(2)


def sigmoid(x):
    return 1 / (1 + exp(-x))


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + tanh(root_of_two_over_pi * (x + Fraction("0.044715") * x**3)))
    return x / 2 * (1 + precisely(mpmath.erf)(x * sqrt(HALF)))


SELU_ALPHA, SELU_GAMMA = single(1.67326319), single(1.05070102)
MATH = "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Expm1 Log Log1p Sin Sinh Tan Tanh"
POINTWISE = {name: precisely(getattr(mpmath, name.lower())) for name in MATH.split()} | {
    "Abs": abs,
    "Shrink": lambda x, bias=0, lambd=HALF: x + bias if x < -lambd else x - bias if x > lambd else 0,
    "Mod": lambda x, y, fmod=0: sign(x) * (abs(x) % abs(y)) if fmod else x % y,
    "Floor": math.floor,
    "Ceil": math.ceil,
    "IsNaN": lambda x: False,
    "IsInf": lambda x: False,
    "Swish": lambda x, alpha=1: x * sigmoid(alpha * x),
    "Sum": lambda *terms: sum(terms),
    "Mean": lambda *terms: sum(terms) / len(terms),
    "Neg": lambda x: -x,
    "Sign": sign,
    "Round": round,
    "Sqrt": sqrt,
    "Reciprocal": lambda x: 1 / x,
    "Relu": lambda x: max(x, 0),
    "LeakyRelu": lambda x, alpha=single(0.01): x if x > 0 else alpha * x,  # noqa: B008
    "PRelu": lambda x, slope: x if x > 0 else slope * x,
    "ThresholdedRelu": lambda x, alpha=1: x if x > alpha else 0,
    "Elu": lambda x, alpha=1: x if x > 0 else alpha * expm1(x),
    "Celu": lambda x, alpha=1: x if x > 0 else alpha * expm1(x / alpha),
    "Selu": lambda x, alpha=SELU_ALPHA, gamma=SELU_GAMMA: gamma * (x if x > 0 else alpha * expm1(x)),
    "Sigmoid": sigmoid,
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + abs(x)),
    "HardSigmoid": lambda x, alpha=single(0.2), beta=HALF: max(0, min(1, alpha * x + beta)),  # noqa: B008
    "HardSwish": lambda x: x * max(0, min(1, x / 6 + HALF)),
    "Mish": lambda x: x * tanh(softplus(x)),
    "Gelu": gelu,
    "Mul": lambda x, y: x * y,
    "Div": lambda x, y: x / y,
    "Pow": lambda x, y: sqrt(x) if y == HALF else x**y,
    "Min": lambda *terms: min(terms),
    "Max": lambda *terms: max(terms),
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


def bitwise(function):
    """NumPy's own types wrap as ONNX's do."""
    return lambda *operands, dtype, **options: rational(function(*(x.astype(dtype) for x in operands), **options))


OPERATORS |= {f"Bitwise{name}": bitwise(getattr(np, f"bitwise_{name.lower()}")) for name in ("And", "Or", "Xor", "Not")}
OPERATORS["BitShift"] = bitwise(lambda x, places, direction: x << places if direction == "LEFT" else x >> places)


@operator
def Cast(x, *, to, saturate=1, round_mode=None):
    dtype = helper.tensor_dtype_to_np_dtype(to)
    if dtype.kind in "iu":
        low = np.iinfo(dtype).min
        return each(lambda v: Fraction((math.trunc(v) - low) % 2 ** (8 * dtype.itemsize) + low))(x)
    return rational(x != 0) if dtype.kind == "b" else x
