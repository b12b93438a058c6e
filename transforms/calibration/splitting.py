"""Give each part of a fused dense layer a layer of its own.

PyTorch computes attention's queries, keys and values in one product, and takes it apart afterwards. Hardware would hold
the whole result at full width while it did so. Three products give three streams, each rounded as it is made.
"""

from math import prod

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from siloom.dialects.onnx import Graph, OnnxOp, constant_value, set_tensor_name, tensor_name
from siloom.support.arrays import Array
from siloom.transforms.calibration.kinds import is_float, kind_of, only_moves, sizes
from siloom.transforms.calibration.operators import kernel_for
from siloom.transforms.calibration.products import Product

type _Part = tuple[SSAValue, Array, list[int]]  # a selection, its columns, and its axes from slowest to fastest


def split_fused_layers(function: FuncOp) -> None:
    for op in list(function.body.block.ops):
        if isinstance(op, OnnxOp) and kind_of(op) == "MatMul" and op.constant(0) is None:
            weights = op.constant(1)
            if weights is not None and weights.ndim == 2 and is_float(op.operands[1]):
                product = Product(op, 1, weights)
                for part in _parts(product):
                    _compute_alone(product, *part)


def _parts(product: Product) -> list[_Part]:
    """What reads the layer's result, if that is selections of different columns and nothing else."""
    value = use.op.results[0] if (use := product.bias()) else product.op.results[0]
    numbers, width = np.arange(prod(sizes(value))).reshape(1, *sizes(value)), product.weights.shape[1]
    while isinstance(move := value.get_user_of_unique_use(), OnnxOp) and kind_of(move) in ("Reshape", "Transpose"):
        value, numbers = move.results[0], kernel_for(move)(numbers)
    parts: list[_Part] = []
    for reader in (use.operation for use in value.uses):
        if not isinstance(reader, OnnxOp) or kind_of(reader) not in ("Gather", "Slice") or not only_moves(reader):
            return []
        rows, columns = np.divmod(kernel_for(reader)(numbers)[0], width)
        taken = np.unique(columns)
        order = _axis_order(rows * len(taken) + np.searchsorted(taken, columns))
        if order is None or rows.size != numbers.size // width * len(taken):
            return []
        parts.append((reader.results[0], taken, order))
    every = [column for _, taken, _ in parts for column in taken]
    return parts if len(parts) > 1 and len(set(every)) == len(every) else []


def _axis_order(places: Array) -> list[int] | None:
    """The transposition that puts these positions in order, if one does."""
    order = sorted(range(places.ndim), key=lambda axis: -places.take(min(1, places.shape[axis] - 1), axis).min())
    return order if np.array_equal(places.transpose(order).ravel(), np.arange(places.size)) else None


def _compute_alone(product: Product, old: SSAValue, columns: Array, order: list[int]) -> None:
    assert isinstance(old.owner, OnnxOp)
    graph = Graph(InsertPoint.before(old.owner), product.op)
    new = graph.op("MatMul", product.op.operands[0], product.weights[:, columns])
    if (use := product.bias()) and (bias := constant_value(use.value)) is not None:
        new = graph.op("Add", new, bias.ravel()[columns])
    new = graph.op("Reshape", new, np.array([sizes(old)[axis] for axis in order], np.int64))
    new = graph.op("Transpose", new, perm=np.argsort(order).tolist())
    set_tensor_name(new, tensor_name(old))
    old.replace_all_uses_with(new)
