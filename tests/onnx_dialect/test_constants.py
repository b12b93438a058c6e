"""Every element type keeps its bits through text, as read by xDSL's own parser, and through export."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from xdsl.parser import Parser

import siloom
from siloom.support.printing import elided_text

CODES = [code for code in TensorProto.DataType.values() if code not in (TensorProto.UNDEFINED, TensorProto.STRING)]


def holding(arrays):
    tensors = [numpy_helper.from_array(array, f"w{index}") for index, array in enumerate(arrays)]
    outputs = [helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims) for tensor in tensors]
    return helper.make_model(helper.make_graph([], "g", [], outputs, tensors))


def through_text(arrays):
    module = Parser(siloom.context(), str(siloom.import_model(holding(arrays)))).parse_module()
    module.verify()
    return [numpy_helper.to_array(tensor) for tensor in siloom.export_model(module).graph.initializer]


def bit_patterns(dtype):
    """Every pattern of a type of up to 8 bits, or 256 random ones."""
    if dtype == np.bool_:
        return np.arange(256) % 3 == 0
    if dtype.itemsize > 1:
        return np.random.default_rng(0).integers(0, 256, 256 * dtype.itemsize, np.uint8).view(dtype)
    bits = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype).bits
    return (np.arange(256) % 2**bits).astype(np.uint8).view(dtype)


@pytest.mark.parametrize("code", CODES, ids=TensorProto.DataType.Name)
def test_bits_survive(code):
    values = bit_patterns(helper.tensor_dtype_to_np_dtype(code))
    arrays = [values, values[:0], values[5].reshape(()), np.repeat(values[-1], 200), *values.reshape(16, 4, 4)]
    for before, after in zip(arrays, through_text(arrays), strict=True):
        assert (after.dtype, after.shape, after.tobytes()) == (before.dtype, before.shape, before.tobytes())


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ml_dtypes.bfloat16])
def test_awkward_floats_survive(dtype):
    info = ml_dtypes.finfo(dtype)
    rows = [[0.0, -0.0], [-np.inf] * 2, [np.nan, 1], [2**info.nmant * 2 - 1] * 2, [info.max, info.smallest_subnormal]]
    arrays = [np.array(row, dtype) for row in rows]
    assert [array.tobytes() for array in through_text(arrays)] == [array.tobytes() for array in arrays]


def test_text_survives():
    words = np.array([["", 'a "b"\\'], ["é\n", "0x00"]], object)
    arrays = [words, words[1, 1:].reshape(()), words[:0]]
    assert [array.tolist() for array in through_text(arrays)] == [array.tolist() for array in arrays]


def test_dumps_leave_out_weights():
    text = elided_text(siloom.import_model(holding([np.arange(5000, dtype=np.float32), np.array([7, 9])])))
    assert "dense<...> : tensor<5000xf32>" in text and "dense<[7, 9]>" in text and len(text) < 1000
