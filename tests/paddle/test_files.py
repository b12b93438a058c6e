"""Whole Paddle models: how they reach the compiler, and what broken ones are told."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paddle_programs import POOL, Program, floats, small_cnn
from rewrites import operators, run
from xdsl.parser import Parser

import siloom
from siloom.frontends.paddle import import_paddle, read_paddle
from siloom.pipeline.prepare import prepare, read_model
from siloom.pipeline.runner import Runner
from siloom.support.options import Options
from siloom.transforms.onnx import HANDLERS
from siloom.transforms.paddle import ConvertPaddleToOnnx, paddle_handler


def prepared(path, **options):
    module, _ = read_model(path, runner := Runner())
    prepare(module, Options(**options), runner)
    return module


def test_paddle_ops_are_visible_survive_text_and_then_all_go(tmp_path):
    path, inputs, expected = small_cnn(tmp_path)
    module = Parser(siloom.context(), str(read_paddle(path))).parse_module()
    module.verify()
    assert {"conv2d", "batch_norm", "pool2d", "combine", "matmul"} <= set(operators(module))
    ConvertPaddleToOnnx().apply(siloom.context(), module)
    assert "paddle" not in str(module)
    np.testing.assert_allclose(run(siloom.export_model(module), inputs)[0], expected, atol=1e-5)


def test_the_import_command_gives_onnx_operators(cli, tmp_path):
    assert '"onnx.Conv"' in cli("import", small_cnn(tmp_path)[0]).out


@pytest.mark.parametrize("suffix", [".json", ".pdiparams"])
def test_either_file_names_the_model_even_with_a_byte_order_mark_in_an_odd_folder(tmp_path, suffix):
    (folder := tmp_path / "mon modèle").mkdir()
    path, inputs, expected = small_cnn(folder)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=1), "utf-8-sig", newline="\r\n")
    module = prepared(path.with_suffix(suffix))
    assert "BatchNormalization" not in operators(module)
    np.testing.assert_allclose(run(siloom.export_model(module), inputs)[0], expected, atol=1e-5)


def test_input_shape_lets_an_adaptive_pool_of_a_symbolic_image_convert(tmp_path):
    p = Program()
    x = p.input("x", floats(1, 2, 4, 6), declared=[-1, 2, -1, -1])
    y = p.op("pool2d", [x, [2, 2]], x.array.reshape(1, 2, 2, 2, 2, 3).max((3, 5)), **POOL | {"adaptive": True})
    path = p.save(tmp_path, y=y)
    with pytest.raises(siloom.CompileError, match="pool2d: its operand's height or width is not known"):
        import_paddle(path)
    module = prepared(path, input_shapes={"x": (1, 2, 4, 6)})
    np.testing.assert_array_equal(run(siloom.export_model(module), p.inputs)[0], y.array)


def test_later_readers_see_what_an_in_place_op_wrote(tmp_path):
    p = Program()
    x = p.input("x", floats(1, 5))
    p.op("relu_", [x], x.array)
    module = import_paddle(p.save(tmp_path, y=x))
    np.testing.assert_array_equal(run(siloom.export_model(module), p.inputs)[0], np.maximum(x.array, 0))


def test_they_also_see_what_was_then_written_over_its_result(tmp_path):
    p = Program()
    x = p.input("x", floats(1, 5))
    p.op("exp_", [p.op("relu_", [x], x.array)], x.array)
    module = import_paddle(p.save(tmp_path, y=x))
    np.testing.assert_allclose(run(siloom.export_model(module), p.inputs)[0], np.exp(np.maximum(x.array, 0)), 1e-6)


def with_strange_ops(folder):
    p = Program()
    x = p.input("x", floats(1, 5))
    for kind in ("tanh", "cube", "cube", "lgamma"):
        x = p.op(kind, [x], x.array)
    return p.save(folder, y=p.op("dropout", [x, None, 0.5], x.array, is_test=False, mode="upscale_in_train"))


def test_one_diagnostic_lists_every_op_that_cannot_be_converted(tmp_path):
    with pytest.raises(siloom.CompileError) as error:
        prepared(with_strange_ops(tmp_path))
    assert str(error.value).splitlines()[1:-1] == [
        "  paddle.cube: no handler (node 'cube_0' and 1 more)",
        "  paddle.dropout: it is in training mode: call eval() on the layer before saving it (node 'dropout_0')",
        "  paddle.lgamma: no handler (node 'lgamma_0')",
    ]


def test_another_package_can_add_a_handler_and_a_cut_leaves_the_rest_out(tmp_path, monkeypatch):
    HANDLERS.operators()
    monkeypatch.setattr(HANDLERS, "_table", dict(HANDLERS._table))

    @paddle_handler("cube")
    def cube(p, g):
        return g.op("Pow", p.tensor(), np.float32(3))

    module, x = prepared(with_strange_ops(tmp_path), outputs=("cube_1",)), floats(1, 5)
    np.testing.assert_allclose(run(siloom.export_model(module), {"x": x})[0], np.tanh(x) ** 9, atol=1e-6)


def replacing(old, new):
    return lambda data: data.replace(old, new, 1)


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".json", lambda data: b"", "not valid JSON"),
        (".json", lambda data: data[:500], "not valid JSON"),
        (".json", lambda data: b"[" * 100_000, "not valid JSON"),
        (".json", lambda data: b'{"architectures": []}', "not a Paddle program"),
        (".json", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (".json", replacing(b'"I": [{"%": 1}', b'"I": [{"%": 999}'), "value 999"),
        (".json", replacing(b"[-1, 2, 6, 6]", b"[-1, 2, 2000000000, 2000000000]"), "the limit is"),
        (".json", replacing(b"[-1, 2, 6, 6]", b"[-1, 5, 6, 6]"), "node 'conv2d_0'"),
        (".json", replacing(b"1.fetch", b"1.relu"), "no output"),
        (".json", replacing(b"t_f32", b"t_c64"), "'t_c64' are not supported"),
        (".json", replacing(b"[3, 2, 3, 3]", b"[3, 2, 9, 1]"), "but the program declares"),
        (".pdiparams", lambda data: None, "parameters are missing"),
        (".pdiparams", lambda data: data[:-1], "ends too soon"),
        (".pdiparams", lambda data: data + data, "holds more than"),
        (".pdiparams", lambda data: b"\x80\x04" + data, "not a dense tensor"),
        (".pdiparams", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_broken_file_gets_its_cause_and_a_remedy(tmp_path, cli, suffix, damage, message):
    path = small_cnn(tmp_path)[0]
    broken = path.with_suffix(suffix)
    broken.unlink() if (data := damage(broken.read_bytes())) is None else broken.write_bytes(data)
    outcome = cli("compile", path, "-o", tmp_path / "build")
    assert outcome.status and message in outcome.err and 2 <= len(outcome.err.splitlines()) <= 4


@pytest.mark.parametrize("name", ["old.pdmodel", "old.pdiparams"])
def test_the_older_format_is_told_how_to_convert(tmp_path, name):
    for suffix in ("pdmodel", "pdiparams"):
        (tmp_path / f"old.{suffix}").write_bytes(b"\n")
    with pytest.raises(siloom.CompileError, match=r"(?s)Paddle 2.*translate_to_pir.*old\.json"):
        import_paddle(tmp_path / name)


def slots(document):
    """Every container in a JSON document, with each of its keys."""
    for key in list(document) if isinstance(document, dict) else range(len(document)):
        yield document, key
        if isinstance(document[key], dict | list):
            yield from slots(document[key])


def loads_or_is_refused(path):
    try:
        prepared(path).verify()
    except siloom.CompileError as error:
        assert len(str(error)) < 2000


JUNK = [None, True, -1, 0, 1, 3, 7, 2**31, 2**70, 1e300, "", "\ud800", "0.combine", "0.split", "1.data", "1.stack", "p"]
JUNK += ["1.concat", "1.combine", "1.where", "0.t_vec", "0.t_i64", "NULL", [], [[]], [0], [2, "a"], {}, {"%": 2}]


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_a_mutated_program_is_never_a_crash(tmp_path_factory, random):
    path = small_cnn(tmp_path_factory.getbasetemp())[0]
    document = json.loads(path.read_text())
    container, key = random.choice(list(slots(document)))
    if random.random() < 0.2:
        del container[key]
    else:
        alike = [junk for junk in JUNK if type(junk) is type(container[key])]
        container[key] = random.choice(alike if alike and random.random() < 0.8 else JUNK)
    path.write_text(json.dumps(document))
    loads_or_is_refused(path)


@settings(max_examples=60)
@given(st.integers(0, 300), st.binary(min_size=1, max_size=8))
def test_mutated_parameters_are_never_a_crash(tmp_path_factory, offset, junk):
    path = small_cnn(tmp_path_factory.getbasetemp())[0].with_suffix(".pdiparams")
    data = path.read_bytes()
    path.write_bytes(data[:offset] + junk + data[offset + len(junk) :])
    loads_or_is_refused(path)


def test_a_paddle_model_compiles_to_hardware_that_computes_it(tmp_path):
    path, inputs, expected = small_cnn(tmp_path)
    np.savez(tmp_path / "calibration.npz", x=np.concatenate([inputs["x"], floats(15, 2, 6, 6)]))
    design = siloom.compile(path, calibration=tmp_path / "calibration.npz", cycles=200, all_fabric=True)
    np.testing.assert_allclose(design.run(inputs)["y"], expected, atol=0.05 * np.abs(expected).max())
