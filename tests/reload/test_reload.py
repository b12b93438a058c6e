"""A retrained model, written into hardware that was compiled from another."""

import subprocess
from functools import partial

import numpy as np
import onnx
import pytest
import reference
from graphs import Graph, dense_network, random_inputs, residual_cnn
from runtime_checks import in_onnxruntime

import siloom


def few_bits(seed):
    """2-bit weights and activations, with batch norms whose gains take either sign."""
    g = Graph(seed)
    x = g.quant(g.input("x", [1, 7], np.float32), 0.5, 3)
    x = g.op("MatMul", x, g.quant(g.floats([7, 5]), 0.4, 2))
    x = g.quant(g.op("Relu", g.batch_norm(x, 5)), 0.3, 2, signed=False)
    return g.model(y=g.bipolar(g.batch_norm(g.op("MatMul", x, g.bipolar(g.floats([5, 3]))), 3)))


def one_layer(weights, scale=0.25, zero_point=0, pads=(0, 0), bias=0.0):
    g = Graph()
    x = g.dequantize(g.input("x", [1, 2, 3]), 0.5, zero_point)
    x = g.op("Conv", x, g.dequantize(np.asarray(weights, np.int8), scale), [bias, 1.0], pads=pads, name="filter")
    return g.model(y=g.quantize(x, 64.0, 3))


def assert_rtl_computes(design, model, **settings):
    inputs = random_inputs(model, 6)
    got, want = design.run(inputs, "rtl", simulator="icarus", **settings)["y"], reference.evaluate(model, inputs)["y"]
    np.testing.assert_allclose(got.reshape(want.shape), want, rtol=1e-6)
    return want


@pytest.mark.parametrize(
    ("make", "cycles"),
    [
        (lambda seed: dense_network((7, 5, 3), seed), 12),
        (few_bits, 10),
        (few_bits, 1),
        (lambda seed: residual_cnn(4, 2, 3, seed), 600),
    ],
    ids=["int8", "few bits", "unrolled", "residual"],
)
def test_the_same_rtl_computes_both_models(make, cycles):
    design = siloom.compile(make(1), cycles=cycles, reloadable=True)
    before = assert_rtl_computes(design, make(1))
    updated = design.updated(make(2))
    assert {name: data for name, data in updated.files.items() if name.startswith("rtl/")} == {
        name: data for name, data in design.files.items() if name.startswith("rtl/")
    }
    assert not np.array_equal(assert_rtl_computes(updated, make(2), stall_percent=30), before)
    assert updated.verify(simulator="icarus", samples=4)


def test_widths_hold_for_any_weights_of_the_type():
    """The first model's weights are tiny. The second's are extreme, and its scale makes exact ties."""
    design = siloom.compile(one_layer(np.ones((2, 2, 3)), 0.37, bias=0.1), cycles=6, reloadable=True)
    extreme = one_layer([np.full((2, 3), -128), np.full((2, 3), 127)], 0.125, bias=32.0)
    assert_rtl_computes(design.updated(extreme), extreme)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (one_layer(np.ones((2, 2, 2)), pads=(1, 1)), "node 'filter'.*shape"),
        (dense_network(), "does not fit"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_reason(other, reason):
    design = siloom.compile(one_layer(np.ones((2, 2, 3)), pads=(1, 1)), cycles=40, reloadable=True)
    with pytest.raises(siloom.CompileError, match=reason):
        design.updated(other)


def block(zero, scales, weight_scales):
    """A padded convolution, a residual addition and a mean over three elements, each rounded at its zero point."""
    g = Graph(zero % 7)

    def rounded(x, scale):
        return g.dequantize(g.quantize(x, scale, zero), scale, zero)

    def convolved(x):
        weights = g.dequantize(g.random.integers(-9, 9, (2, 2, 3)).astype(np.int8), weight_scales, [0, 0], axis=0)
        return g.op("Conv", x, weights, pads=[1, 1])

    x = g.dequantize(g.input("x", [1, 2, 6]), 0.5, zero)
    y = rounded(g.op("Relu", convolved(x)), scales[0])
    y = rounded(g.op("Relu", g.op("Add", convolved(y), x)), scales[1])
    return g.model(y=g.quantize(g.op("AveragePool", y, kernel_shape=[3], strides=[3]), scales[2], zero))


def test_the_circuit_does_not_depend_on_the_values():
    """The first model has every coincidence: no zero point, and scales that are equal powers of two."""
    design = siloom.compile(block(0, [4.0, 8.0, 8.0], [0.125, 0.125]), cycles=100, reloadable=True)
    for other in block(-7, [3.0, 6.0, 4.0], [0.125, 0.25]), block(-128, [2.13, 5.77, 3.1], [0.11, 0.093]):
        updated, inputs = design.updated(other), random_inputs(other, 60)
        np.testing.assert_array_equal(updated.run(inputs)["y"].ravel(), reference.evaluate(other, inputs)["y"].ravel())
    assert_rtl_computes(updated, other)


def float_network(between, seed, growth=1.0):
    """Each seed moves the same weights by up to 5%."""
    g, moves = Graph(1), np.random.default_rng(seed)

    def dense(x, *shape):
        weights, bias = (
            g.floats(each) * np.float32(growth * moves.uniform(0.95, 1.05, each)) for each in (shape, shape[1])
        )
        return g.op("Add", g.op("MatMul", x, weights), bias)

    return g.model(y=dense(between(g, g.input("x", [1, 6], np.float32), dense), 6, 3))


def tabled(kind):
    return lambda g, x, dense: g.op(kind, dense(x, 6, 6))


def uneven(g, x, dense):
    return g.op("HardSwish", dense(g.op("Mul", x, np.float32([4, 0.02, 1, 0.1, 0.3, 0.01])), 6, 6))


TYPICAL = np.random.default_rng(0).normal(size=(64, 6)).astype(np.float32)


@pytest.mark.parametrize(
    ("between", "options"), [(tabled("Sigmoid"), {}), (tabled("HardSwish"), {"max_error": 0.03}), (uneven, {})]
)
def test_a_retrained_float_model_keeps_the_ranges_of_its_tables(between, options, tmp_path):
    siloom.compile(float_network(between, 0), calibration=TYPICAL, cycles=40, reloadable=True, **options).save(
        tmp_path, report=False
    )
    updated = siloom.load(tmp_path).updated(model := float_network(between, 1, growth=0.85), calibration=TYPICAL)
    assert "keep the build's ranges" in updated.manifest["notices"][-1]
    got = updated.run(TYPICAL)["y"]
    np.testing.assert_array_equal(updated.run(TYPICAL[:4], "rtl", simulator="icarus")["y"], got[:4])
    want = in_onnxruntime(model, {"x": TYPICAL})["y"].reshape(got.shape)
    assert np.linalg.norm(got - want) < options.get("max_error", 0.02) * np.linalg.norm(want)


def prelu(g, x, dense, slopes):
    return g.op("PRelu", dense(x, 6, 6), np.float32(slopes))


def ranked(model):
    """The model with an ArgMax at its end."""
    model.graph.node.append(onnx.helper.make_node("ArgMax", ["y"], ["best"], axis=1))
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("best", onnx.TensorProto.INT64, [1, 1]))
    return model


RETRAINED = {
    "Softmax": lambda seed: float_network(tabled("Softmax"), seed),
    "ArgMax": lambda seed: ranked(float_network(tabled("Relu"), seed)),
    "LeakyRelu": lambda seed: float_network(tabled("LeakyRelu"), seed),
    "PRelu": lambda seed: float_network(
        partial(prelu, slopes=[0.3, -0.2, 0, 1, 1.4, 0.1] if seed else [0.25] * 6), seed
    ),
}


@pytest.mark.parametrize("kind", RETRAINED)
def test_what_reads_a_sum_does_not_wire_in_its_scale(kind):
    design = siloom.compile(RETRAINED[kind](0), calibration=TYPICAL, cycles=40, reloadable=True)
    updated = design.updated(model := RETRAINED[kind](1), calibration=TYPICAL)
    assert not design.manifest["host_ops"]
    assert all(updated.files[name] == data for name, data in design.files.items() if name.startswith("rtl/"))
    ((name, got),) = updated.run(TYPICAL).items()
    np.testing.assert_array_equal(updated.run(TYPICAL[:4], "rtl", simulator="icarus")[name], got[:4])
    want = in_onnxruntime(model, {"x": TYPICAL})[name].reshape(got.shape)
    if kind == "ArgMax":
        assert np.mean(got == want) > 0.95
    else:
        assert np.linalg.norm(got - want) < 0.02 * np.linalg.norm(want)


@pytest.mark.parametrize("residual", [False, True])
def test_a_quantised_model_changes_its_slopes_exactly(residual):
    def make(slopes, scale, zero):
        g = Graph(zero % 5)
        x = g.dequantize(g.input("x", [1, 3]), 0.5)
        y = g.op("MatMul", x, g.dequantize(g.random.integers(-99, 99, (3, 3)).astype(np.int8), scale / 128))
        y = g.op("Add", g.qdq(y, scale), x) if residual else y
        return g.model(y=g.quantize(g.op("PRelu", y, np.float32(slopes)), scale, zero))

    design = siloom.compile(make([0.2, 0.25, 0.3], 1.0, 0), cycles=9, reloadable=True)
    updated = design.updated(other := make([-0.5, 0, 0.13], 0.75, -21))
    inputs = random_inputs(other, 100)
    np.testing.assert_array_equal(updated.run(inputs)["y"].ravel(), reference.evaluate(other, inputs)["y"].ravel())
    assert_rtl_computes(updated, other)


def test_a_model_that_has_outgrown_those_ranges_is_refused_unless_forced():
    design = siloom.compile(float_network(tabled("HardSwish"), 0), calibration=TYPICAL, cycles=40, reloadable=True)
    grown = float_network(tabled("HardSwish"), 1, growth=3)
    with pytest.raises(siloom.CompileError, match=r"(?s)wired into the hardware it errs by.*--force"):
        design.updated(grown, calibration=TYPICAL)
    assert design.updated(grown, calibration=TYPICAL, force=True).manifest["calibration"]["outputs"]["y"] > 0.1
    with pytest.raises(siloom.CompileError, match="does not fit"):
        design.updated(float_network(lambda g, x, dense: x, 0), calibration=TYPICAL)


def test_a_fixed_build_cannot_be_updated():
    with pytest.raises(siloom.CompileError, match="--reloadable"):
        siloom.compile(dense_network((3, 2)), cycles=6).updated(dense_network((3, 2), seed=1))


def test_the_register_map_tells_where_each_weight_is():
    weights = np.arange(1, 13).reshape(2, 2, 3) * np.array([1, -1])[:, None, None]
    design = siloom.compile(one_layer(weights, bias=0.1), cycles=4, reloadable=True)
    registers = design.manifest["registers"]
    lines = (line.split() for line in design.files[registers["writes"]].decode().splitlines())
    written = {int(address, 16): int(word, 16) for address, word in lines}
    assert max(written) < 1 << registers["address_bits"]
    (memory,) = (each for each in registers["memories"] if each["bits"] == 8)
    found = []
    for start in range(memory["address"], memory["address"] + memory["words"] * memory["stride"], memory["stride"]):
        word = b"".join(written.get(start + at, 0).to_bytes(4, "little") for at in range(0, memory["stride"], 4))
        found += np.frombuffer(word[: memory["lanes"]], np.int8).tolist()
    assert sorted(filter(None, found)) == sorted(weights.flat)


def test_the_commands_and_the_generated_bench(cli, tmp_path):
    for seed in (1, 2):
        onnx.save(few_bits(seed), tmp_path / f"{seed}.onnx")
    first, second = tmp_path / "first", tmp_path / "second"
    flags = "--cycles", 10, "--reloadable", "--top", "net", "--no-report"
    assert cli("compile", tmp_path / "1.onnx", "-o", first, *flags).status == 0
    outcome = cli("update", first, tmp_path / "2.onnx", "-o", second, "--integration")
    assert outcome.status == 0 and "writes in" in outcome.out
    subprocess.run(["verilator", "--lint-only", "--quiet", "net.sv"], cwd=second / "rtl", check=True)
    build = ["iverilog", "-g2012", '-Pnet_tb.VECTORS="../integration"', "-o", tmp_path / "bench", "net.sv"]
    subprocess.run([*build, "../integration/net_tb.sv"], cwd=second / "rtl", check=True)
    assert "PASS" in subprocess.check_output(["vvp", tmp_path / "bench"], cwd=second / "rtl", text=True)


def test_a_design_of_fixed_latency_takes_a_sample_straight_after_its_reset():
    design = siloom.compile(dense_network((3, 2)), cycles=1, fixed_latency=True, reloadable=True)
    assert design.verify(samples=4, simulator="icarus")
