"""Export small networks with real Paddle, each with an input and Paddle's own output. Usage: python THIS DIRECTORY.

This runs in Paddle's interpreter, which need not have siloom.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class Function(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def activations(x):
    functions = [
        *(F.relu, F.relu6, F.sigmoid, F.tanh, F.silu, F.swish, F.mish, F.hardswish, F.hardsigmoid, F.hardtanh),
        *(F.gelu, F.elu, F.selu, F.celu, F.leaky_relu, F.softplus, F.softsign, F.softmax, F.log_softmax),
        *(F.thresholded_relu, paddle.abs, paddle.exp, paddle.erf, paddle.sin, paddle.cos, paddle.floor, paddle.square),
    ]
    extra = [F.gelu(x, approximate=True), F.softplus(x, beta=2), F.softmax(x, axis=1), paddle.clip(x, -0.5, 0.25)]
    return paddle.concat([f(x) for f in functions] + extra, axis=1)


def arithmetic(x):
    y = x * x + 1
    parts = [x - y, x / y, y**1.5, y.sqrt(), y.rsqrt(), y.log(), paddle.maximum(x, -x), paddle.minimum(x, y), y**x]
    parts += [paddle.scale(x, 3.0, 0.5, bias_after_scale=False), paddle.add_n([x, y, x]), x.cast("int32").cast(x.dtype)]
    return paddle.stack(parts, axis=-1)


def movement(x):
    a, b = paddle.split(x, 2, axis=1)
    c, d = paddle.split(x, [1, -1], axis=-1)
    parts = [a.transpose([0, 2, 3, 1]), b[:, 1], c.squeeze(-1), d.unsqueeze([1, 3]), x[:, :, 1:-1, ::2]]
    parts += [x.reshape([0, -1, 3]), x.reshape([x.shape[0], 2, -1]), F.pad(x, [1, 2, 0, 1]), x.flatten(1, 2)]
    parts += [F.pad(x, [1, 1, 2, 0], mode="reflect"), F.interpolate(x, scale_factor=2)]
    return paddle.concat([part.flatten(1) for part in parts], axis=1)


def pools(x):
    parts = [F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, ceil_mode=True), F.avg_pool2d(x, 3, 2, 1)]
    parts += [
        F.avg_pool2d(x, 3, 1, 1, exclusive=False),
        F.avg_pool2d(x, 2, 2, "SAME"),
        F.avg_pool2d(x, 2, ceil_mode=True),
    ]
    parts += [F.adaptive_avg_pool2d(x, size) for size in (1, (7, 3), (3, 4))] + [F.adaptive_max_pool2d(x, (2, 4))]
    parts += [x.mean([2, 3]), x.sum(-1, keepdim=True), x.max(1), x.min(2), x.argmax(1).cast("float32")]
    parts += [F.avg_pool2d(x, 2, data_format="NHWC"), F.avg_pool2d(x, 3, 2, ceil_mode=True, exclusive=False)]
    return paddle.concat([part.flatten(1) for part in parts], axis=1)


def rarer_functions(x):
    parts = [F.log_sigmoid(x), F.tanhshrink(x), F.hardshrink(x), F.softshrink(x, 0.3), F.softplus(x, 2, 1), x.pow(2)]
    parts += [F.thresholded_relu(x, 0.2, -1.0), paddle.where((x > 0) & (x != 1), x, paddle.full_like(x, 3)), x.sign()]
    parts += [x.clip(min=0.1), x.flip([1, 2]), x * paddle.to_tensor([1.0, 2.0, 3.0, 4.0]), paddle.topk(x, 2)[0]]
    parts += [
        x.tile([2]),
        x[:, :1].expand([-1, 2, -1]),
        *x.unbind(1),
        x[:, ::-1],
        x.amax(1),
        x.argmin(-1).cast(x.dtype),
    ]
    parts += [x.index_select(paddle.to_tensor([2, 0]), 1), paddle.gather(x, paddle.to_tensor([1]), 2), x - x.mean()]
    parts += [F.pad(x, [0, 0, 1, 0, 2, 1], value=2), F.pad(x, [2, 1], "replicate", data_format="NCL")]
    return paddle.concat([part.flatten(1) for part in parts], axis=1)


def images(x):
    parts = [F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2), F.channel_shuffle(x, 2), F.pixel_shuffle(x, 2, "NHWC")]
    parts += [F.pixel_unshuffle(x, 2, "NHWC"), F.channel_shuffle(x, 2, "NHWC"), F.pad(x, [1, 2, 0, 1], "circular")]
    parts += [F.interpolate(x, [9, 3]), F.interpolate(x, scale_factor=1.5, data_format="NHWC")]
    parts += [F.interpolate(x, [9, 5], mode="bilinear", align_corners=corners) for corners in (False, True)]
    parts += [F.interpolate(x, scale_factor=2, mode="bilinear", align_mode=1), F.max_pool2d(x, 3, 1, [0, 1, 2, 1])]
    parts += [F.avg_pool2d(x, 3, 2, padding, exclusive=False) for padding in ("SAME", [2, 0, 1, 2])]
    parts += [F.max_pool2d(x, 2, 2, 1, ceil_mode=True), F.adaptive_avg_pool2d(x, 7)]
    return paddle.concat([part.flatten(1) for part in parts], axis=1)


class Sized(nn.Conv2DTranspose):
    def forward(self, x):
        return super().forward(x, output_size=[10, 9])


class Words(nn.Embedding):
    def forward(self, x):
        return super().forward((x.abs() * 2).clip(0, 3).cast("int64"))


def networks():
    yield "rarer_functions", Function(rarer_functions), [3, 4]
    yield "images", Function(images), [8, 6, 4]
    yield "norms", nn.Sequential(nn.GroupNorm(2, 4), nn.PReLU(), nn.InstanceNorm2D(4), Sized(4, 2, 3, 2)), [4, 4, 4]
    same = [nn.Conv2D(2, 4, 3, padding="SAME", dilation=2), nn.Conv2DTranspose(4, 4, 4, 2, "SAME", groups=4)]
    yield "same", nn.Sequential(*same, nn.LayerNorm(9, weight_attr=False, bias_attr=False)), [2, 4, 5]
    yield "encoder", nn.Sequential(Words(4, 8, padding_idx=1), nn.TransformerEncoderLayer(8, 2, 16)), [5]
    yield "activations", Function(activations), [3, 5]
    yield "arithmetic", Function(arithmetic), [4]
    yield "movement", Function(movement), [4, 5, 6]
    yield "pools", Function(pools), [3, 7, 9]
    yield "products", Function(lambda x: paddle.bmm(paddle.matmul(x, x, transpose_y=True), x)), [3, 4]
    dense = [nn.Linear(6, 8), nn.BatchNorm1D(8), nn.PReLU(8), nn.Dropout(0.3), nn.Linear(8, 12), nn.LayerNorm(12)]
    yield "mlp", nn.Sequential(*dense, nn.Dropout(0.2, mode="downscale_in_infer"), nn.Softmax()), [6]
    convolutions = [nn.Conv2D(3, 4, 3, 2, "SAME"), nn.BatchNorm2D(4), nn.PReLU(4), nn.Conv2D(4, 8, 3, 1, 1, groups=4)]
    convolutions += [
        nn.Conv2D(8, 4, 2, padding=[0, 1, 2, 1], dilation=2, groups=2),
        nn.Conv2DTranspose(4, 2, 3, 2, 1, 1),
    ]
    yield "cnn", nn.Sequential(*convolutions, nn.LayerNorm([8, 12]), nn.Flatten()), [3, 10, 9]
    last = [nn.Conv2D(3, 4, 3, padding=1, data_format="NHWC"), nn.BatchNorm2D(4, data_format="NHWC")]
    yield "channels_last", nn.Sequential(*last, nn.MaxPool2D(2, data_format="NHWC")), [6, 6, 3]
    yield "conv1d", nn.Sequential(nn.Conv1D(2, 3, 3, padding=1), nn.MaxPool1D(2), nn.AdaptiveAvgPool1D(2)), [2, 8]


def main(directory):
    paddle.seed(0)
    random = np.random.default_rng(0)
    for name, network, shape in networks():
        network.eval()
        for parameter in network.parameters():
            parameter.set_value(parameter.numpy() + random.uniform(0, 0.3, parameter.shape).astype(np.float32))
        spec = paddle.static.InputSpec([None, *shape], "float32", "x")
        x = random.normal(size=[2, *shape]).astype(np.float32)
        y = network(paddle.to_tensor(x)).numpy()
        paddle.jit.save(network, str(directory / name / "inference"), input_spec=[spec])
        np.savez(directory / name / "sample.npz", x=x, y=y)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
