"""Run Paddle's operators over their attributes in real Paddle. Usage: python THIS DIRECTORY.

Each case becomes a folder with a program of that one call, its input, and what Paddle computes from it.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F

CASES = []
BOTH = (False, True)
IMAGE = (2, 4, 5, 6)
LAYOUTS = ("NCHW", "NHWC")


def case(function, shape=(2, 3, 4), dtype="float32", /, **choices):
    """A case for each combination of the keywords' values."""
    for values in itertools.product(*choices.values()):
        CASES.append((function, shape, dtype, dict(zip(choices, values, strict=True))))


def stored(*shape, low=-1):
    values = np.random.default_rng(shape).uniform(low, 1, shape).astype("float32")
    return paddle.assign(values)


def activations():
    for name in [
        "relu",
        "relu6",
        "sigmoid",
        "tanh",
        "silu",
        "swish",
        "mish",
        "hardswish",
        "softsign",
        "log_sigmoid",
        "tanhshrink",
    ]:
        case(getattr(F, name))
    for name in [
        "abs",
        "exp",
        "erf",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "acosh",
        "atanh",
        "floor",
        "ceil",
        "square",
        "sign",
    ]:
        case(getattr(paddle, name))
    for name in ["sqrt", "rsqrt", "log", "reciprocal", "isnan"]:
        case(getattr(paddle, name))
    for function in (F.hardshrink, F.softshrink):
        case(function, threshold=[0.0, 0.5, 1.25])
    case(F.thresholded_relu, threshold=[-0.5, 1.0], value=[0.0, -2.0])
    case(F.hardtanh, min=[-1.0, 0.25], max=[0.5])
    case(F.hardsigmoid, slope=[0.2, -0.5], offset=[0.5, 0.1])
    case(F.leaky_relu, negative_slope=[0.01, -0.5, 2.0])
    case(F.elu, alpha=[1.0, -0.3])
    case(F.celu, alpha=[0.5, 2.0, -1.0])
    case(F.selu, scale=[1.5], alpha=[0.5])
    case(F.gelu, approximate=BOTH)
    case(F.softplus, beta=[1, 2, -1], threshold=[1, 20])
    case(F.softmax, axis=[0, 1, -1])
    case(F.log_softmax, axis=[1, -1])
    case(lambda x, n, **k: F.prelu(x, stored(n), **k), (2, 4, 4, 4), n=[1, 4], data_format=LAYOUTS)
    case(F.dropout, p=[0.3], training=[False], mode=["upscale_in_train", "downscale_in_infer"])


def arithmetic():
    names = (
        "add subtract multiply divide maximum minimum equal not_equal less_than less_equal greater_than greater_equal"
    )
    for dtype in ("float32", "int32"):
        case(lambda x, name: getattr(paddle, name)(x, x[:1, :, :1].abs() + 1), (2, 3, 4), dtype, name=names.split())
        case(paddle.scale, (2, 4), dtype, scale=[3.0, -1.0], bias=[0.0, 2.0], bias_after_scale=BOTH)
        case(paddle.clip, (2, 4), dtype, min=[None, -1], max=[None, 2])
        case(paddle.pow, (2, 4), dtype, y=[0, 2, 3])
        case(paddle.cast, (2, 4), dtype, dtype=["bool", "int8", "uint8", "int64", "float64", "float16"])
    case(paddle.pow, y=[0.5, -1.0])
    case(lambda x: paddle.pow(x.abs() + 1, x))
    case(lambda x, name: getattr(paddle, name)(x > 0, x < 1), name=["logical_and", "logical_or", "logical_xor"])
    case(lambda x, name: getattr(paddle, name)(x, x * 2), (2, 4), "float32", name=["logical_and", "logical_xor"])
    case(paddle.logical_not)
    case(
        lambda x, name: getattr(paddle, name)(x, x + 3),
        (2, 4),
        "int32",
        name=["bitwise_and", "bitwise_or", "bitwise_xor"],
    )
    case(paddle.bitwise_not, (2, 4), "int32")
    case(lambda x: paddle.where(x > 0, x, paddle.full_like(x, 3)))
    case(lambda x: paddle.add_n([x, x * x, x]))


def layers():
    case(lambda x, **k: paddle.matmul(x, stored(4, 4), **k), (2, 4, 4), transpose_x=BOTH, transpose_y=BOTH)
    case(lambda x, **k: paddle.matmul(x, stored(4), **k), (4,), transpose_x=BOTH, transpose_y=BOTH)
    case(lambda x: paddle.bmm(x, stored(2, 4, 2)))
    case(lambda x, **k: F.embedding(x.abs(), stored(12, 2), **k), (2, 6), "int64", padding_idx=[None, 0, 2, -10])
    for function in (paddle.mean, paddle.sum, paddle.max, paddle.min, paddle.amax, paddle.amin):
        case(function, axis=[None, -1, [0, 2]], keepdim=BOTH)
    case(paddle.sum, (2, 4), "int32", axis=[1], dtype=[None, "float32"])
    case(lambda x: paddle.sum(x > 0, 1))
    for function in (paddle.argmax, paddle.argmin):
        case(function, axis=[None, 0, -1], keepdim=BOTH, dtype=["int32"])
    case(lambda x, **k: paddle.topk(x, 2, **k)[0], axis=[1, -1], largest=BOTH, sorted=[True])
    case(lambda x, **k: paddle.topk(x + stored(4) / 8, 2, **k)[1], largest=BOTH)
    statistics = lambda: (stored(4), stored(4, low=0.1), stored(4, low=0), stored(4, low=-2))  # noqa: E731
    case(lambda x, **k: F.batch_norm(x, *statistics(), **k), (2, 4, 3, 4), epsilon=[0.1], data_format=LAYOUTS)
    case(lambda x, **k: F.group_norm(x, weight=stored(4), **k), (2, 4, 3, 4), num_groups=[1, 2], data_format=LAYOUTS)
    case(lambda x, **k: F.instance_norm(x, bias=stored(4), **k), IMAGE, eps=[1e-5, 0.1])
    case(lambda x, shape: F.layer_norm(x, shape, stored(int(np.prod(shape))), epsilon=0.1), shape=[[4], [3, 4]])


def windows():
    paddings = [0, [1, 2], [2, 0, 1, 2], "SAME", "VALID"]
    convolve = lambda x, groups, **k: F.conv2d(x, stored(4, 4 // groups, 2, 3), stored(4), groups=groups, **k)  # noqa: E731
    case(convolve, IMAGE, groups=[1, 4], stride=[1, [2, 3], 6], padding=paddings, dilation=[1, 2])
    case(convolve, (1, 5, 6, 4), groups=[2], stride=[2], padding=paddings, data_format=["NHWC"])
    spread = lambda x, groups=1, **k: F.conv2d_transpose(x, stored(4, 1, 2, 3), groups=groups, **k)  # noqa: E731
    case(spread, IMAGE, stride=[2, [3, 4]], padding=paddings, output_padding=[0, 1], dilation=[1, 2])
    case(spread, (1, 5, 6, 4), groups=[2, 4], stride=[2], padding=paddings[:4], data_format=["NHWC"])
    case(spread, IMAGE, stride=[2], output_size=[[10, 13], [11, 14]])
    case(lambda x, **k: F.conv1d(x, stored(2, 3, 2), **k), stride=[1, 2], padding=[1, "SAME"])
    pool = {
        "kernel_size": [2, [3, 4]],
        "stride": [1, [2, 3]],
        "padding": [0, 1, [1, 0, 0, 1], "SAME"],
        "ceil_mode": BOTH,
    }
    case(F.max_pool2d, IMAGE, **pool)
    case(F.avg_pool2d, IMAGE, **pool, exclusive=BOTH)
    case(F.avg_pool2d, IMAGE, kernel_size=[2], divisor_override=[None, 3], data_format=LAYOUTS)
    case(lambda x, **k: F.max_pool2d(x, 2, return_mask=True, **k)[0], IMAGE, ceil_mode=BOTH, padding=[0, 1])
    case(F.avg_pool1d, kernel_size=[3], stride=[2], padding=[1], exclusive=BOTH, ceil_mode=BOTH)
    for function in (F.adaptive_avg_pool2d, F.adaptive_max_pool2d):
        case(function, IMAGE, output_size=[1, [1, 3], [3, 4], [7, 6]])
    sizes, scales = [[1, 1], [1, 4], [3, 9], [10, 6], [13, 17]], [2, 0.2, 0.3, 0.7, 1.1, 1.5, [2.4, 0.6]]
    for key, values in (("size", sizes), ("scale_factor", scales)):
        case(F.interpolate, IMAGE, mode=["nearest"], **{key: values})
        case(F.interpolate, IMAGE, mode=["bilinear"], align_corners=BOTH, align_mode=[0, 1], **{key: values})
    case(F.interpolate, IMAGE, mode=["bilinear"], align_mode=[0, 1], scale_factor=[[0.3, 1.1], [1.1, 0.2]])
    case(F.interpolate, (1, 1, 1, 6), mode=["bilinear"], align_corners=BOTH, size=[[3, 4]])
    case(F.interpolate, (1, 1, 10, 14), mode=["nearest"], size=[[n, n + 3] for n in (3, 6, 15, 22, 43)])
    case(F.interpolate, IMAGE, mode=["nearest", "bilinear"], size=[[7, 1]], data_format=["NHWC"])


def movement():
    case(paddle.reshape, shape=[[0, -1], [4, 0, 2], [-1]])
    case(paddle.flatten, start_axis=[0, 1], stop_axis=[1, -1])
    case(lambda x: paddle.flatten(x[0, 1, 2]))
    case(paddle.squeeze, (1, 3, 1, 2), axis=[None, 0, [1, -2]])
    case(paddle.unsqueeze, axis=[0, -1, [1, 1], [-1, 0], [0, -2]])
    case(paddle.transpose, perm=[[2, 0, 1]])
    for function in (paddle.concat, paddle.stack):
        case(lambda x, join, **k: join([x, x * 2], **k), join=[function], axis=[0, 1, -1])
    case(lambda x, **k: paddle.split(x, **k)[1], num_or_sections=[2, [1, -1], [-1, 2, 1]], axis=[-1])
    case(lambda x, part, **k: part(x, **k)[1], part=[paddle.unbind, paddle.unstack], axis=[0, -1])
    case(paddle.slice, axes=[[2]], starts=[[1], [-3], [-9]], ends=[[3], [-1], [99]])
    case(
        paddle.strided_slice,
        axes=[[2]],
        starts=[[3], [-1], [9]],
        ends=[[0], [-1], [-4], [-5], [-99]],
        strides=[[-1], [-2]],
    )
    case(paddle.strided_slice, axes=[[2]], starts=[[-9]], ends=[[-99]], strides=[[-1]])
    case(paddle.strided_slice, axes=[[2]], starts=[[0], [-3]], ends=[[-1], [99]], strides=[[2]])
    for key in (np.s_[1], np.s_[:, -1], np.s_[0, 1, 2], np.s_[..., ::-1], np.s_[:, 2:0:-1, None], np.s_[-1, ::2]):
        case(lambda x, key: x[key], key=[key])
    case(paddle.flip, axis=[0, [1, -1]])
    for function in (paddle.gather, paddle.index_select):
        case(lambda x, pick, **k: pick(x, paddle.assign(np.array([1, 0, 1])), **k), pick=[function], axis=[0, -1])
    case(paddle.expand, (3, 1), shape=[[-1, 4], [2, 3, 2]])
    case(paddle.tile, repeat_times=[[2], [1, 2, 1], [2, 1, 1, 2]])
    case(F.pad, IMAGE, pad=[[1, 2, 0, 3]], mode=["constant", "reflect", "replicate", "circular"], data_format=LAYOUTS)
    case(F.pad, pad=[[0, 1, 1, 0, 2, 1]], value=[1.5])
    for function, key in ((F.pixel_shuffle, "upscale_factor"), (F.pixel_unshuffle, "downscale_factor")):
        case(function, (1, 8, 4, 4), data_format=LAYOUTS, **{key: [2]})
    case(F.channel_shuffle, (1, 6, 2, 4), groups=[2], data_format=LAYOUTS)
    case(paddle.shape)
    case(lambda x: x + paddle.full([4], 0.1) + paddle.full(paddle.shape(x), 2.0))


def sample(shape, dtype):
    """Quarters, so that values meet the thresholds and each other."""
    steps = np.random.default_rng(0).permutation(np.resize(np.arange(-11, 12), np.prod(shape))).reshape(shape)
    return (steps / 4 if dtype == "float32" else steps).astype(dtype)


def save(folder, function, x, settings):
    """Returns whether Paddle takes this combination."""
    try:
        paddle.disable_static()
        y = function(paddle.to_tensor(x), **settings).numpy()
        paddle.enable_static()
        with paddle.static.program_guard(program := paddle.static.Program()):
            paddle._pir_ops.fetch(function(paddle.static.data("x", x.shape, x.dtype), **settings), "y", 0)
    except (ValueError, RuntimeError):
        return False
    folder.mkdir()
    paddle.base.core.serialize_pir_program(program, str(folder / "inference.json"))
    np.savez(folder / "sample.npz", x=x, y=y, call=f"{function.__name__} of {x.dtype}{list(x.shape)}, {settings}")
    return True


def main(directory):
    for group in (activations, arithmetic, layers, windows, movement):
        CASES.clear()
        group()
        for number, (function, shape, dtype, settings) in enumerate(CASES):
            if not save(directory / f"{group.__name__}-{number}", function, sample(shape, dtype), settings):
                print("Paddle refuses", function.__name__, settings)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
