"""A calibrated build states its own error on new data, and refuses data that is unlike what it was calibrated on."""

import numpy as np
import pytest
from float_models import by_onnxruntime, dense, mlp, relative_error, samples
from graphs import Graph

import siloom
from siloom import CompileError
from siloom.transforms.calibration.held_out import hold_out

MODEL = mlp(head="Softmax")
TYPICAL, NEW = samples(MODEL, 200)["x"], samples(MODEL, 300, seed=1)["x"]


def compiled(model=MODEL, calibration=TYPICAL, **options):
    return siloom.compile(model, calibration=calibration, cycles=200, **options)


def one_input(body, width=4):
    g = Graph()
    return g.model(y=body(g, g.input("x", [1, width], np.float32)))


@pytest.fixture(scope="module")
def design():
    return compiled()


@pytest.mark.parametrize(
    "options", [{"calibration": TYPICAL[:16]}, {"calibration": TYPICAL[:32]}, {"input_types": "fixed<8,1>"}]
)
def test_the_stated_error_is_that_on_new_samples(options):
    built = compiled(**options)
    stated = built.manifest["calibration"]["outputs"]["y"]
    true = relative_error(built.run(NEW, clip=True)["y"], by_onnxruntime(MODEL, {"x": NEW}))
    assert stated / 2.5 < true < 2.5 * stated
    assert f"held out of {len(options.get('calibration', TYPICAL))}" in str(built)
    assert ("outside its --input-type" in "".join(built.manifest["warnings"])) == ("input_types" in options)


def test_the_stated_error_is_the_built_designs_to_the_last_digit(design):
    held = TYPICAL[hold_out([TYPICAL], 1, force=False)[1]]
    true = relative_error(design.run(held)["y"], by_onnxruntime(MODEL, {"x": held}))
    assert design.manifest["approximations"]
    assert design.manifest["calibration"]["outputs"]["y"] == pytest.approx(true, rel=1e-3)


def test_a_repeated_sample_is_not_on_both_sides():
    rows = np.tile(TYPICAL[:20], (3, 1))
    fitted, held = hold_out([rows], 1, force=False)
    assert (len(fitted), len(held)) == (36, 8)
    assert not set(fitted % 20) & set(held % 20)


def test_changed_labels_are_counted():
    model = one_input(lambda g, x: g.op("ArgMax", dense(g, x, 4, 6), axis=1))
    coarse, fine = (compiled(model, TYPICAL[:, :4], bits=bits) for bits in (2, 12))
    assert coarse.manifest["calibration"]["mislabelled"]["y"] > fine.manifest["calibration"]["mislabelled"]["y"] == 0
    assert "Labels that differ" in str(coarse)


def test_max_error_counts_the_input_type_and_its_remedy_works():
    with pytest.raises(CompileError, match=r"(?s)out of reach.*widen --input-type"):
        compiled(max_error=0.02, input_types="fixed<8,1>")
    assert compiled(max_error=0.02, input_types="fixed<12,4>").manifest["calibration"]["outputs"]["y"] <= 0.02


def test_outliers_are_counted_and_far_samples_refused(design, tmp_path):
    design.save(tmp_path, report=False)
    stored, near, notices = siloom.load(tmp_path), TYPICAL[:4].copy(), []
    port = design.manifest["inputs"][0]
    near[1, 0] = 1.05 * ((port["max"] - port["zero_point"]) * port["scale"] + port["offset"])
    stored.run(near, notify=notices.append)
    assert "clips 1 value in 1 of 4 samples" in notices[0]

    far = TYPICAL[:4] * [[1], [1], [20], [1]]
    with pytest.raises(CompileError, match="sample 2 lies outside the calibrated range of 'x'"):
        stored.run(far)
    assert np.array_equal(stored.run(far, clip=True)["y"][:2], stored.run(far[:2])["y"])
    assert len(compiled(calibration=20 * TYPICAL).run(far)["y"]) == 4


def test_data_that_is_far_too_small_is_refused(design):
    notices = []
    with pytest.raises(CompileError, match=r"'x' has 0\.00\d+ times the RMS of the calibration data: rounding"):
        design.run(NEW / 255)
    design.run(NEW / 255, clip=True, notify=notices.append)
    assert len(notices) == 1
    for fine in (0 * NEW, TYPICAL / 5, np.vstack([TYPICAL[:50], NEW / 255])):
        design.run(fine, notify=notices.append)
    assert len(notices) == 1


def test_faint_data_is_only_noted_if_calibration_saw_some():
    notices = []
    compiled(calibration=np.vstack([TYPICAL, TYPICAL[:9] / 255])).run(NEW / 255, notify=notices.append)
    assert "rounding changes it by 100%" in notices[0]


def test_columns_are_found_by_the_titles_of_the_calibration_table(tmp_path):
    def table(titles, rows):
        np.savetxt(tmp_path / "x.csv", rows, delimiter=",", header=titles, comments="")
        return tmp_path / "x.csv"

    built = compiled(one_input(lambda g, x: dense(g, x, 4, 2)), table("pt,eta,phi,mass", TYPICAL[:, :4]))
    expected = built.run(NEW[:5, :4])["y"]
    assert np.array_equal(built.run(table("Mass,label,phi,pt,eta", NEW[:5, [3, 7, 2, 0, 1]]))["y"], expected)
    assert np.array_equal(built.run(table("", NEW[:5, :4]))["y"], expected)
    for titles in ("eta,pt,phi,m", "pt,eta,phi,label", "mass_gev,phi_rad,eta_1,pt_gev"):
        with pytest.raises(CompileError, match=r"had a column '(mass|pt)', and this table has none"):
            built.run(table(titles, NEW[:5, :4]))


def beside_a_layer(g, x):
    hidden = g.op("Relu", dense(g, g.op("Slice", x, [0], [2], [1]), 2, 3))
    return dense(g, g.op("Concat", g.op("Slice", x, [2], [4], [1]), hidden, axis=1), 5, 2)


def standardised(g, x):
    return dense(g, g.op("Div", x, [1.0, 1.0, 1.0, 900.0]), 4, 2)


def on_the_host(g, x):
    return dense(g, g.op("ReduceProd", g.op("Unsqueeze", x, [2]), [2], keepdims=0), 4, 2)


@pytest.mark.parametrize(
    ("body", "change", "options", "fine", "far"),
    [
        (lambda g, x: dense(g, g.op("Slice", x, [1], [4], [1]), 3, 2), lambda x: x, {}, [-90, 1, 1, 1], [1, 90, 1, 1]),
        (lambda g, x: dense(g, x, 4, 2), lambda x: x + 1000, {}, [1001, 999, 1000, 1000], [1040, 999, 1000, 1000]),
        (standardised, lambda x: x * [1, 1, 1, 900], {}, [1, 1, 1, 1500], [400, 1, 1, 0]),
        (lambda g, x: dense(g, x, 4, 2), lambda x: x, {"bits": 2}, [2.8, 0, 0, 0], [9, 0, 0, 0]),
        (lambda g, x: dense(g, x, 4, 2), lambda x: x, {"valid_places": ["host"]}, [1, 1, 1, 1], [9, 0, 0, 0]),
        (lambda g, x: dense(g, x, 4, 2), lambda x: x, {"input_types": "fixed<12,8>"}, [1, 1, 1, 1], [90, 0, 0, 0]),
        (lambda g, x: g.op("Sigmoid", x), lambda x: 20 * x, {}, [40, -40, 0, 0], [900, 0, 0, 0]),
        (beside_a_layer, lambda x: x, {}, [1, 1, 1, 1], [0, 0, 0, 90]),
        (on_the_host, lambda x: x, {}, [1, -1, 1, -1], [20, 20, 20, 20]),
    ],
)
def test_the_range_is_found_wherever_the_first_quantiser_is(body, change, options, fine, far):
    built = compiled(one_input(body), change(TYPICAL[:, :4]), **options)
    with pytest.raises(CompileError, match=r"sample 1 lies outside the calibrated range of 'x': [^,]*\n"):
        built.run([fine, far])


@pytest.mark.parametrize("value", [0.4, 1.9, -0.3])
def test_an_input_of_one_bit_refuses_what_is_neither_0_nor_1(value):
    model, flags = one_input(lambda g, x: g.op("ReduceSum", x, [1]), 8), (TYPICAL[:, :8] > 0).astype(np.float32)
    built, data, notices = compiled(model, flags), [[1, 0] * 4, [1] * 7 + [value]], []
    assert built.run(data[:1])["y"].item() == 4
    with pytest.raises(CompileError, match=f"sample 1 .* 'x': it gives {value} where calibration saw only 0 and 1"):
        built.run(data)
    assert built.run(data, clip=True, notify=notices.append)["y"][1].item() == 7 + (value > 1)
    assert "rounds 1 value in 1 of 2 samples" in notices[0]
    again = compiled(model, np.where(TYPICAL[:, :8] > 1, np.float32(value), flags))
    assert again.run(data)["y"][1].item() == pytest.approx(7 + value, abs=0.02)


def test_an_input_that_the_model_quantises_itself_saturates():
    built = compiled(one_input(lambda g, x: dense(g, g.qdq(x, 0.03125), 4, 2)), TYPICAL[:, :4])
    assert np.array_equal(built.run([[900, 0, 0, 0]])["y"], built.run([[3.96875, 0, 0, 0]])["y"])


def test_verify_tries_a_ports_extremes_though_they_lie_outside_the_calibration_data():
    design = compiled(calibration=TYPICAL + 50)
    assert design.verify(only="model", samples=4)
    with pytest.raises(CompileError, match="calibrated range"):
        design.verify(20 * TYPICAL[:2], only="model")


@pytest.mark.parametrize("flag", ["--input-type=int8", "--output-type=int8", "--score-error=0.1"])
def test_quantize_refuses_the_flags_of_hardware(cli, flag):
    refused = cli("quantize", "net.onnx", "-o", "small.onnx", "--calibration", "x.npy", flag)
    assert refused.status == 1 and f"{flag.partition('=')[0]} is for hardware" in refused.err
