import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siloom import CompileError
from siloom.artifacts.data import load_samples, save_samples
from siloom.artifacts.ports import Tensor

X = Tensor("x", (1, 3), np.dtype("float32"))
IMAGE = Tensor("image", (1, 1, 2, 3), np.dtype("int8"))
ROWS = np.array([[1.5, -2, 3], [4, 5, 0.25]])


def loaded(source, tensor=X):
    return load_samples(source, [tensor])[tensor.name]


@pytest.mark.parametrize(
    "array", [ROWS, ROWS.astype("f4"), ROWS.astype(">f8"), ROWS.astype("f2"), np.asfortranarray(ROWS), ROWS[:, None]]
)
def test_arrays_of_any_float_type_and_order(tmp_path, array):
    folder = tmp_path / "mes données"
    folder.mkdir()
    np.save(folder / "x.npy", array)
    np.savez(folder / "unnamed.npz", array)
    np.savez_compressed(folder / "named.npz", labels=[0, 1], x=array)
    for path in folder.iterdir():
        assert loaded(path).tolist() == ROWS[:, None].tolist()


@pytest.mark.parametrize("shape", [(6,), (2, 3), (1, 2, 3), (1, 6), (1, 1, 2, 3)])
def test_one_sample_needs_no_batch_axis(shape):
    got = loaded(np.arange(6.0).reshape(shape), IMAGE)
    assert (got.dtype, got.tolist()) == (np.int8, [[[[[0, 1, 2], [3, 4, 5]]]]])


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n4,5,0.25",
        "\ufeff1.5,-2,3\r\n4,5,0.25\r\n",
        '\ufeff"a","b","c"\r\n"1.5","-2","3"\r\n\r\n4, 5, 2.5e-1,\r\n,,\r\n',
        "Run 7, May\n\na;b;c\n1,5;-2;3\n4;5;0,25\n",
        "# saved by NumPy\n1.5 -2  3\n4 5 0.25\n",
        "a\tb\tc\n1.5\t\N{MINUS SIGN}2\t3\n4\t5\t.25\n",
        ",0,1,2\n0,1.5,-2,3\n1,4,5,0.25\n",
        ",a,b,c\n0,1.5,-2,3\n1,4,5,0.25\n",
        "x,y,z\rm,-,kg\r1.5,-2,3\rx,y,z\r4,5,0.25\rSource: run 7\r",
        ",,a,b,c\n,,1.5,-2,3\n,,4,5,0.25\n",
        "Unnamed: 0,a,b,c\n0,1.5,-2,3\n1,4,5,0.25\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "x.CSV").write_bytes(text.encode())
    assert loaded(tmp_path / "x.CSV").tolist() == ROWS[:, None].tolist()


def test_columns_that_bear_the_inputs_names_are_picked_by_name(tmp_path):
    (tmp_path / "x.csv").write_text("x[2],age,label,x[0],x[1]\n3,40,1,1,2\n")
    got = load_samples(tmp_path / "x.csv", [Tensor("age", (1, 1), X.dtype), X])
    assert (got["age"].ravel().tolist(), got["x"].ravel().tolist()) == ([40], [1, 2, 3])


PAIRS = [Tensor(name, (1, 2), X.dtype) for name in "ab"]


@pytest.mark.parametrize(
    "text",
    [
        "b_0,b_1,a_0,a_1\n3,4,1,2",
        "B 2;A 1;B 1;A 2\nm;m;m;m\n4;1;3;2",
        "b,b.1,a,a.1,label\n3,4,1,2,cat",
        "# b0 b1 a1 a0\n3 4 2 1",
        "# b0 b1 a1 a0\n3,4,2,1",
        "b0,b1,a1,a0\n3;4;2;1",
        "# this is a test\n1,2,3,4",
        "b_left,b_right,a_left,a_right\n3,4,1,2",
        ",b[0][1],b[0][0],a[0][0],a[0][1]\n7,4,3,1,2",
        "a_3,a_7,beta,basis\n1,2,3,4",
        "a,b\n1,2,3,4",
    ],
)
def test_titles_that_name_the_inputs_give_the_order(tmp_path, text):
    (tmp_path / "x.csv").write_text(text, "utf-16")
    got = load_samples(tmp_path / "x.csv", PAIRS)
    assert (got["a"].ravel().tolist(), got["b"].ravel().tolist()) == ([1, 2], [3, 4])


@pytest.mark.parametrize("header", ["b,,a,", "b,a", "b_0,p,q,r", "a_7,a_3,b_0,b_1", "a_0,a_1,a_2,b_0"])
def test_titles_that_leave_the_order_in_doubt_and_the_remedy(tmp_path, header):
    (tmp_path / "x.csv").write_text(f"{header}\n3,4,1,2\n")
    with pytest.raises(CompileError, match=r"(?s)line 1: the title .* out of the model's order.*a\[0\]"):
        load_samples(tmp_path / "x.csv", PAIRS)
    (tmp_path / "x.csv").write_text("b[0],b[1],a[0],a[1]\n3,4,1,2\n")
    assert load_samples(tmp_path / "x.csv", PAIRS)["a"].ravel().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "dtype", "message"),
    [
        ('x\n1.5\n""\n2\n', "f4", "line 3"),
        ("0\n1.5\n2\n", "f4", "column titles or a sample"),
        ("9007199254740993\n", "i8", "over 53 bits"),
    ],
)
def test_bad_tables_of_one_column(tmp_path, text, dtype, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(CompileError, match=message):
        loaded(tmp_path / "x.csv", Tensor("x", (1, 1), np.dtype(dtype)))


@pytest.mark.parametrize(("text", "rows"), [("4,5,6", [[4, 5, 6]]), ("p,q,r\n0,1,2\n4,5,6", [[0, 1, 2], [4, 5, 6]])])
def test_both_remedies_for_a_first_row_that_counts_up(tmp_path, text, rows):
    (tmp_path / "x.csv").write_text(text)
    assert loaded(tmp_path / "x.csv")[:, 0].tolist() == rows


def test_a_row_holds_every_input(tmp_path):
    (tmp_path / "x.csv").write_text("1,2,3,4,5,6,7,8,9\n")
    got = load_samples(tmp_path / "x.csv", [X, IMAGE])
    assert (got["x"].ravel().tolist(), got["image"].ravel().tolist()) == ([1, 2, 3], [4, 5, 6, 7, 8, 9])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n", "no row of numbers"),
        ("1,2,3\n4,5\n", "line 2: 2 values"),
        ("1,2,3,0\n", "no column of labels"),
        ("1,x2,3\n4,5,6\n", "line 1, column 2: 'x2'"),
        ("1,,3\n", "column 2: the cell is empty"),
        ("1,2,3\n4,NaN,6\n", "line 2, column 2: 'NaN'"),
        ("1,2,3\n#DIV/0!,5,6\n", "line 2, column 1: '#DIV/0!'"),
        ("NA,NA,3\n4,5,6\n", "line 1, column 1: 'NA'"),
        ("p,q,r\n,,4\n5,6,1\n", "line 2, column 1: the cell is empty"),
        ("one,two,3\n4,5,6\n", "line 1, column 1: 'one'"),
        ("5%,6%,7%\n4,5,6\n", "line 1, column 1: '5%'"),
        ("1,2,3\n4.0e+00 5.0e+00 6.0e+00\n7,8,9\n", "line 2: 1 value"),
        ("4e0;5e0;6e0\n7,8,9\n", "line 1: 1 value"),
        ("1,2,3\nlost,lost,lost\n", "line 2, column 1: 'lost'"),
        (",a,b\n0,5,6\n", "row numbers or values"),
        ("x[0],x[1],x[2]\n1,5,2,3\n", "line 2: 4 values, under 3 titles"),
        ("1.234;2,5;3\n", "decimals or thousands"),
        ("1,234;2;3\n", "decimals or thousands"),
        ("0,1,2\n4,5,6\n", "column titles or a sample"),
    ],
)
def test_bad_tables_name_the_place(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(CompileError, match=message):
        loaded(tmp_path / "x.csv")


@pytest.mark.parametrize(
    ("source", "tensor", "message"),
    [
        ([[1, 2, 3], [4, np.nan, 6]], X, "NaN in sample 1"),
        ([[1, 2, np.inf]], X, "an infinity in sample 0"),
        (np.zeros((3, 2)), X, r"shape \[3, 2\], and the model takes \[N, 3\]"),
        (np.zeros((4, 3, 2)), IMAGE, "Transpose it"),
        (np.zeros((0, 3)), X, "no samples"),
        (np.full(6, 0.5), IMAGE, "int8, which cannot hold the 0.5"),
        (np.full(6, 200, np.uint8), IMAGE, "int8, which cannot hold the 200"),
        (["a", "b", "c"], X, "Give real numbers"),
        ({"a": ROWS, "b": ROWS}, X, "no array for the input 'x'; it has 'a', 'b'"),
        ("absent.npz", X, "cannot read absent.npz"),
    ],
)
def test_bad_arrays_name_the_cause(source, tensor, message):
    with pytest.raises(CompileError, match=message):
        loaded(source, tensor)


def test_inputs_need_equally_many_samples():
    with pytest.raises(CompileError, match="2 of 'x', 1 of 'image'"):
        load_samples({"x": ROWS, "image": np.zeros(6)}, [X, IMAGE])


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", x=ROWS.astype(object))
    (tmp_path / "pickled.npy").write_bytes(pickle.dumps(ROWS))
    with pytest.raises(CompileError, match="pickled Python objects"):
        loaded(tmp_path / "objects.npz")
    with pytest.raises(CompileError, match="not a NumPy file"):
        loaded(tmp_path / "pickled.npy")


@pytest.mark.parametrize("suffix", [".npz", ".npy"])
def test_a_damaged_file_gives_a_message_or_samples(tmp_path, suffix):
    path, random, refused = tmp_path / f"x{suffix}", np.random.default_rng(0), 0
    save_samples(path, {"x": ROWS})
    whole = path.read_bytes()
    for position in range(len(whole)):
        for damaged in (whole[:position], whole[:position] + random.bytes(1) + whole[position + 1 :]):
            path.write_bytes(damaged)
            try:
                assert loaded(path).shape[1:] == X.shape
            except CompileError:
                refused += 1
    assert refused >= len(whole)


@given(st.text('0123456789,;.\t "\n\r-e#a\ufeff', max_size=30))
def test_any_text_gives_a_message_or_samples(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(text.encode())
    try:
        assert loaded(path).shape[1:] == X.shape
    except CompileError as error:
        assert error.remedy


@pytest.mark.parametrize("name", ["y.npz", "y.npy", "y.csv"])
def test_what_is_saved_loads_again(tmp_path, name):
    save_samples(tmp_path / name, {"file": ROWS})
    assert loaded(tmp_path / name).tolist() == ROWS[:, None].tolist()


@pytest.mark.parametrize("name", ["x.npz", "x.csv"])
def test_a_git_lfs_pointer(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    with pytest.raises(CompileError, match="git lfs pull"):
        loaded(tmp_path / name)
