"""Random integer programs with forks, joins, windows and loops, and what their streams do."""

import random
from math import prod

import numpy as np
from hardware.promises import Network
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from siloom.dialects import flow, qint
from siloom.dialects.interpreter import only_function, run
from siloom.dialects.options import PRICES, set_options
from siloom.dialects.plain import as_attribute
from siloom.dialects.qint import range_of, shape_of
from siloom.dialects.syntax import integer, listed
from siloom.pipeline import advance
from siloom.transforms.flow.legality import CheckFlow
from siloom.transforms.flow.schedule.elastic import SizeFifos


def apply(a_pass, module):
    a_pass.apply(Context(), module)
    module.verify()


def program(shapes, body, limits=(-8, 7)):
    """`body(builder, *arguments)` returns the results."""
    block = Block(arg_types=[qint.tensor_type(shape, *limits) for shape in shapes])
    results = body(qint.Builder(block, "layer"), *block.args)
    block.add_op(ReturnOp(*results))
    return ModuleOp([FuncOp("dut", (block.arg_types, [y.type for y in results]), Region(block))])


class Sketch:
    """Grows a program of tensors `[rows, channels]`, each from earlier ones."""

    def __init__(self, builder, values, rng, in_scan=False):
        self.b, self.values, self.rng, self.in_scan = builder, list(values), rng, in_scan

    def weights(self, *shape):
        return np.random.default_rng(self.rng.randrange(1000)).integers(-3, 4, shape)

    def small(self, x):
        bias = self.weights(shape_of(x)[-1])
        return self.b.clamp(self.b.shift(self.b.add(x, bias), max(range_of(x).bits - 5, 0)), -8, 7)

    def dense(self, x, width=None):
        (rows, channels), width = shape_of(x), width or self.rng.randint(1, 7)
        product = self.b.dot(self.b.reshape(x, (rows, 1, channels)), self.weights(1, channels, width))
        return self.small(self.b.reshape(product, (rows, width)))

    def window(self, x):
        (rows, channels), size, stride = shape_of(x), self.rng.randint(1, 3), self.rng.choice([1, 1, 2])
        strides, offsets = [[stride, 0], [self.rng.choice([1, 2]), 0], [0, 1]], [-self.rng.randint(0, size - 1), 0]
        return self.b.view(x, (-(-rows // stride), size, channels), strides, offsets, fill=-1)

    def convolve(self, x):
        window = self.window(x)
        return self.dense(self.b.reshape(window, (shape_of(window)[0], -1)))

    def pool(self, x):
        return self.small(self.b.reshape(self.b.reduce("max", self.window(x), [1]), (-1, shape_of(x)[1])))

    def centre(self, x):
        return self.small(self.b.sub(x, self.b.reduce(self.rng.choice(["sum", "max"]), x, [self.rng.randint(0, 1)])))

    def transpose(self, x):
        return self.b.transpose(x, (1, 0))

    def gather(self, x):
        axis = self.rng.randint(0, 1)
        return self.b.gather(x, axis, [self.rng.randrange(shape_of(x)[axis]) for _ in range(self.rng.randint(1, 6))])

    def like(self, shape):
        """Some earlier value, brought to a shape."""
        y = self.rng.choice(self.values)
        y = y if shape_of(y)[0] == shape[0] else self.transpose(self.dense(self.transpose(y), shape[0]))
        return y if shape_of(y)[1] == shape[1] else self.dense(y, shape[1])

    def join(self, x):
        return self.small(self.rng.choice([self.b.add, self.b.mul])(x, self.like(shape_of(x))))

    def concat(self, x):
        return self.b.concat([x, self.like(shape_of(x))], self.rng.randint(0, 1))

    def attend(self, x):
        rows, channels = shape_of(x)
        keys = self.b.reshape(self.transpose(self.like((rows, channels))), (1, channels, rows))
        return self.small(self.b.reshape(self.b.dot(self.b.reshape(x, (rows, 1, channels)), keys), (rows, rows)))

    def recur(self, x):
        if self.in_scan:
            return self.dense(x)
        (rows, channels), count = shape_of(x), self.rng.randint(1, 2)

        def body(builder, arguments):
            inner = Sketch(builder, arguments, self.rng, in_scan=True)
            states = [inner.small(builder.add(inner.dense(state, channels), arguments[-1])) for state in arguments[:-1]]
            states[0] = inner.small(builder.mul(states[0], states[-1]))
            return [*states, inner.join(states[0])]

        initial = [self.weights(1, channels) for _ in range(count)]
        results = self.b.scan(initial, [(-8, 7)] * count, [self.b.reshape(x, (rows, 1, channels))], body)
        return self.b.reshape(self.rng.choice(results), (-1, channels))

    def grow(self, kinds, count):
        for _ in range(count):
            x = self.rng.choice(self.values[-2:])
            y = getattr(self, self.rng.choice(kinds))(x)
            if qint.constant_value(y) is None and prod(shape_of(y)) <= 150:
                self.values.append(y)
        return [self.values[-1], *self.rng.sample(self.values, self.rng.choice([0, 0, 1]))]


FORWARD = ("dense", "convolve", "convolve", "pool", "centre", "transpose", "gather", "join", "join", "concat", "attend")


def random_program(seed, kinds=FORWARD):
    rng = random.Random(seed)
    shapes = [(rng.randint(1, 9), rng.randint(1, 7)) for _ in range(rng.choice([1, 1, 2]))]
    return program(shapes, lambda builder, *xs: Sketch(builder, xs, rng).grow(kinds, rng.randint(1, 6)))


def sized(source, cycles, seed=0, cycle_price=0):
    """The program as sized streams, whose kernels have random latencies."""
    module, rng = source.clone(), random.Random(seed)
    set_options(module, cycles=cycles)
    module.attributes[PRICES] = as_attribute({"cycle_price": cycle_price})
    advance(module, "flow", apply)
    for kernel in ops(module, flow.KernelOp):
        kernel.latency = integer(rng.randint(0, 4))
    apply(SizeFifos(), module)
    apply(CheckFlow(), module)
    return module


def ops(module, kind):
    return [op for op in module.walk() if isinstance(op, kind)]


def assert_same_values(source, streams):
    arguments, function, rng = only_function(source).args, only_function(streams), np.random.default_rng(0)
    inputs = [rng.integers(*range_of(x), (3, *shape_of(x)), endpoint=True) for x in arguments]

    def travelling(tensor, marks):
        return tensor.transpose(0, *(axis + 1 for axis in listed(marks.data[flow.PORT_AXES]))).reshape(3, -1)

    ports = zip(function.args, inputs, function.arg_attrs, strict=True)
    outputs = run(streams, [flow.stream_of(port).packing.pack(travelling(x, marks)) for port, x, marks in ports])
    results = function.get_return_op().operands
    for port, got, want, marks in zip(results, outputs, run(source, inputs), function.res_attrs, strict=True):
        np.testing.assert_array_equal(flow.stream_of(port).packing.unpack(got), travelling(want, marks))


def finishing_times(streams, samples, most_cycles, stalls=0.0):
    """When each sample's last beat leaves, counted from the first beat taken, in a model of the ops' handshakes."""
    function, rng = only_function(streams), random.Random(0)
    network, start, waiting = Network(function), None, set()
    sinks = [network.root(y) for y in function.get_return_op().operands]
    beats = [flow.stream_of(y).beats for y in function.get_return_op().operands]
    given, times = [0] * len(sinks), []
    while len(times) < samples and network.cycle < most_cycles:
        network.sources = {x: x in waiting or rng.random() >= stalls for x in function.args}
        network.sinks = {y: rng.random() >= stalls for y in sinks}
        if start is None and any(map(network.moves, function.args)):
            start = network.cycle
        given = [count + network.moves(y) for count, y in zip(given, sinks, strict=True)]
        if all(count >= size * (len(times) + 1) for count, size in zip(given, beats, strict=True)):
            times.append(network.cycle - start)
        waiting = {x for x in function.args if network.valid(x) and not network.ready(x)}
        network.edge()
    return times
