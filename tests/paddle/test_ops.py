"""Each Paddle op against NumPy. test_real_paddle.py checks the same readings against Paddle itself."""

import numpy as np
import pytest
from paddle_programs import CONV, EVALUATING, POOL, Program, floats, windows
from rewrites import run
from scipy import special

import siloom
from siloom.frontends.paddle import import_paddle

X, W, V = floats(2, 4, 6, 6) * 3, floats(4, 4, 3, 3), floats(4, low=0.5)
C = V[:, None, None]


def padded(*sides, fill=0):
    return np.pad(X, [(0, 0), (0, 0), sides[:2], sides[2:]], constant_values=fill)


def conv(x, stride=1):
    return np.einsum("nchwij,ocij->nohw", windows(x, 3, stride), W)


def spread():
    y = np.zeros([2, 4, 13, 13], np.float32)
    for i, j in np.ndindex(3, 3):
        y[:, :, i : i + 11 : 2, j : j + 11 : 2] += np.einsum("nchw,co->nohw", X, W[:, :, i, j])
    return y


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)


def adaptive(x, axis, bounds):
    return np.stack([x.take(range(*pair), axis).mean(axis) for pair in bounds], axis)


AVERAGE = POOL | {"pooling_type": "avg"}
RESIZE = {"align_corners": False, "align_mode": 0, "scale": [], "out_h": -1, "out_w": -1}
CASES = [
    ("tanh", [], {}, np.tanh(X)),
    ("relu6", [], {}, X.clip(0, 6)),
    ("leaky_relu", [], {"negative_slope": 0.3}, np.where(X > 0, X, 0.3 * X)),
    ("hardsigmoid", [], {"slope": 0.3, "offset": 0.4}, (0.3 * X + 0.4).clip(0, 1)),
    ("hardswish", [], {}, X * (X + 3).clip(0, 6) / 6),
    ("swish", [], {}, X * special.expit(X)),
    ("gelu", [], {"approximate": False}, X * special.ndtr(X)),
    ("softplus", [], {"beta": 2.0, "threshold": 1.0}, np.where(X > 0.5, X, np.log1p(np.exp(2 * X)) / 2)),
    ("softshrink", [], {"threshold": 0.5}, X - X.clip(-0.5, 0.5)),
    ("prelu", [V], {"mode": "channel", "data_format": "NCHW"}, np.where(X > 0, X, C * X)),
    ("clip", [-0.5, 0.25], {}, X.clip(-0.5, 0.25)),
    ("scale", [3.0], {"bias": 0.5, "bias_after_scale": True}, 3 * X + 0.5),
    ("scale", [3.0], {"bias": 0.5, "bias_after_scale": False}, 3 * (X + 0.5)),
    ("dropout", [None, 0.25], {"is_test": True, "mode": "upscale_in_train"}, X),
    ("dropout", [None, 0.25], {"is_test": True, "mode": "downgrade_in_infer"}, 0.75 * X),
    ("divide", [C], {}, X / C),
    ("maximum", [C], {}, np.maximum(X, C)),
    ("not_equal", [X], {}, X != X),
    ("pow", [], {"y": 3.0}, X**3),
    ("cast", [], {"dtype": "int32"}, X.astype(np.int32)),
    ("softmax", [], {"axis": 1}, special.softmax(X, 1)),
    ("matmul", [X[0]], {"transpose_x": True, "transpose_y": True}, X.mT @ X[0].mT),
    ("sum", [[1, -1]], {"keepdim": True}, X.sum((1, 3), keepdims=True)),
    ("mean", [[]], {"keepdim": False}, np.asarray(X.mean())),
    ("argmax", [-1], {"keepdims": False, "flatten": False, "dtype": "int64"}, X.argmax(-1)),
    ("batch_norm_", [V, V, None, V], EVALUATING, (X - C) / np.sqrt(C) + C),
    ("layer_norm", [X[0, 0].ravel(), None], {"begin_norm_axis": 2, "epsilon": 0.0}, standardised(X, (2, 3)) * X[0, 0]),
    ("instance_norm", [V, V], {"epsilon": 0.0}, standardised(X, (2, 3)) * C + C),
    ("conv2d", [W], CONV | {"paddings": [0, 1, 2, 1]}, conv(padded(0, 1, 2, 1))),
    ("conv2d", [W], CONV | {"padding_algorithm": "SAME", "strides": [2, 2]}, conv(padded(0, 1, 0, 1), 2)),
    ("depthwise_conv2d", [W[:, :1]], CONV | {"groups": 4}, np.einsum("nchwij,cij->nchw", windows(X, 3), W[:, 0])),
    ("conv2d_transpose", [W, []], CONV | {"strides": [2, 2], "output_padding": []}, spread()),
    ("pool2d", [[3, 3]], POOL | {"ceil_mode": True}, windows(padded(0, 1, 0, 1, fill=-9), 3, 2).max((4, 5))),
    ("pool2d", [[2, 2]], POOL | {"data_format": "NHWC"}, X.reshape(2, 2, 2, 3, 2, 6).max((2, 4))),
    (
        "pool2d",
        [[3, 3]],
        AVERAGE | {"paddings": [1, 1]},
        np.nanmean(windows(padded(1, 1, 1, 1, fill=np.nan), 3, 2), (4, 5)),
    ),
    ("pool2d", [[1, 1]], AVERAGE | {"adaptive": True}, X.mean((2, 3), keepdims=True)),
    (
        "pool2d",
        [[4, 2]],
        AVERAGE | {"adaptive": True},
        adaptive(adaptive(X, 2, [(0, 2), (1, 3), (3, 5), (4, 6)]), 3, [(0, 3), (3, 6)]),
    ),
    ("nearest_interp", [], RESIZE | {"scale": [2.0, 1.0]}, X.repeat(2, 2)),
    ("nearest_interp", [], RESIZE | {"out_h": 3, "out_w": 12}, X[:, :, ::2].repeat(2, 3)),
    ("reshape", [[0, -1, 3]], {}, X.reshape(2, -1, 3)),
    ("flatten", [], {"start_axis": 1, "stop_axis": -2}, X.reshape(2, 24, 6)),
    ("squeeze", [[1]], {}, X),
    ("unsqueeze", [[1, 1, -1]], {}, X[:, None, None, ..., None]),
    ("transpose", [], {"perm": [0, -1, 1, 2]}, X.transpose(0, 3, 1, 2)),
    ("slice", [[1, -4], [2, 99]], {"axes": [1, 3], "decrease_axis": [1]}, X[:, 1, :, -4:]),
    ("strided_slice", [[5], [0], [-2]], {"axes": [2]}, X[:, :, 5:0:-2]),
    ("tile", [[2]], {}, np.tile(X, 2)),
    ("expand", [[3, -1, -1, 6, 6]], {}, np.stack([X] * 3)),
    ("pad", [2.0], {"paddings": [0, 0, 0, 0, 1, 0, 2, 3]}, padded(1, 0, 2, 3, fill=2)),
    ("channel_shuffle", [], {"groups": 2, "data_format": "NCHW"}, X[:, [0, 2, 1, 3]]),
    (
        "pixel_shuffle",
        [],
        {"upscale_factor": 2, "data_format": "NCHW"},
        X.reshape(2, 2, 2, 6, 6).transpose(0, 3, 1, 4, 2).reshape(2, 1, 12, 12),
    ),
]


def one_op(folder, kind, operands, attributes, expected):
    p = Program()
    return p.save(folder, y=p.op(kind, [p.input("x", X), *operands], expected, **attributes))


@pytest.mark.parametrize(("kind", "operands", "attributes", "expected"), CASES, ids=[case[0] for case in CASES])
def test_an_op_computes_what_paddle_defines(tmp_path, kind, operands, attributes, expected):
    module = import_paddle(one_op(tmp_path, kind, operands, attributes, expected))
    module.verify()
    assert "paddle" not in str(module)
    np.testing.assert_allclose(run(siloom.export_model(module), {"x": X})[0], expected, rtol=1e-4, atol=1e-5)


def test_a_pool_that_has_a_window_in_paddle_and_none_in_onnx_is_refused(tmp_path):
    path = one_op(tmp_path, "pool2d", [[8, 8]], POOL | {"ceil_mode": True}, X.max((2, 3), keepdims=True))
    with pytest.raises(siloom.CompileError, match="larger than the padded image"):
        import_paddle(path)


def test_a_pool_with_a_window_of_padding_alone_is_refused(tmp_path):
    padded = np.pad(X, [(0, 0), (0, 0), (1, 1), (1, 1)])
    path = one_op(tmp_path, "pool2d", [[1, 1]], POOL | {"paddings": [1, 1], "strides": [1, 1]}, padded)
    with pytest.raises(siloom.CompileError, match="some windows hold nothing"):
        import_paddle(path)


def test_an_instance_norm_of_rows_is_refused(tmp_path):
    p, rows = Program(), X[:, :, 0, 0]
    path = p.save(tmp_path, y=p.op("instance_norm", [p.input("x", rows), None, None], 0 * rows, epsilon=1e-5))
    with pytest.raises(siloom.CompileError, match="no axis after the channels"):
        import_paddle(path)


WRONG = [None, -1, 0, 2**40, 0.5, float("nan"), "NHWC", [], [0, 0], [-3, 2**40], [1.5, 1.5], [[1]], [9, 1, 1, 1, 1]]


@pytest.mark.parametrize(("kind", "operands", "attributes", "expected"), CASES, ids=[case[0] for case in CASES])
def test_a_wrong_operand_or_attribute_is_never_a_crash(tmp_path, kind, operands, attributes, expected):
    variants = [
        ([*operands[:index], wrong, *operands[index + 1 :]], attributes)
        for index in range(len(operands))
        for wrong in (None, -7, [0, 9], V)
    ]
    variants += [(operands, attributes | {name: wrong}) for name in attributes for wrong in WRONG]
    for index in np.random.default_rng(0).permutation(len(variants))[:12]:
        others, settings = variants[index]
        path = one_op(tmp_path, kind, others, {k: v for k, v in settings.items() if v is not None}, expected)
        try:
            import_paddle(path).verify()
        except siloom.CompileError as error:
            assert len(str(error).splitlines()) <= 4
