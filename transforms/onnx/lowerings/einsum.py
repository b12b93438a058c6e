"""Einsum as sums, transposes and a matrix product for each pair of operands."""

import math
from dataclasses import dataclass

from xdsl.ir import SSAValue

from siloom.dialects.onnx import Graph, OnnxOp, static_shape
from siloom.support.limits import RANK
from siloom.transforms.onnx.build import indices, reshape, transpose
from siloom.transforms.onnx.handlers import HANDLERS
from siloom.transforms.onnx.rewriting import Declined, Replacement, known
from siloom.transforms.onnx.values import is_float

_ELLIPSIS_LABELS = "".join(map(chr, range(0x100, 0x100 + RANK.most)))


@dataclass(frozen=True)
class _Term:
    """A tensor with one label for each axis."""

    value: SSAValue
    labels: str


@HANDLERS.register("Einsum")
def einsum(op: OnnxOp, g: Graph) -> Replacement:
    shapes = [known(static_shape(x), "the shape of an operand") for x in op.operands]
    if not is_float(op.results[0]):
        raise Declined("its operands are not float32 or float64")
    inputs, output = _labels(op.attr("equation"), [len(shape) for shape in shapes])
    extents: dict[str, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        if len(set(labels)) != len(shape):
            raise Declined("it takes a diagonal")
        if any(extents.setdefault(label, extent) != extent for label, extent in zip(labels, shape, strict=True)):
            raise Declined("its operands broadcast")
    total, *others = map(_Term, op.operands, inputs)
    for index, term in enumerate(others):
        total = _contract(g, total, term, output + "".join(inputs[index + 2 :]), extents)
    return _arrange(g, _sum_out(g, total, output), output)


def _labels(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with new letters for the axes that an ellipsis stands for."""
    left, arrow, output = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    hidden = [rank - len(term) + 3 if "..." in term else 0 for term, rank in zip(terms, ranks, strict=True)]
    if not arrow:
        output = "..." + "".join(sorted(label for label in left if label.isalpha() and left.count(label) == 1))

    def expand(term: str, count: int) -> str:
        return term.replace("...", _ELLIPSIS_LABELS[len(_ELLIPSIS_LABELS) - count :])

    return list(map(expand, terms, hidden)), expand(output, max(hidden))


def _sum_out(g: Graph, term: _Term, needed: str) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in needed]
    if not axes:
        return term
    kept = "".join(label for label in term.labels if label in needed)
    return _Term(g.op("ReduceSum", term.value, indices(g, axes), keepdims=0), kept)


def _arrange(g: Graph, term: _Term, labels: str) -> SSAValue:
    return transpose(g, term.value, map(term.labels.index, labels))


def _contract(g: Graph, a: _Term, b: _Term, needed: str, extents: dict[str, int]) -> _Term:
    """Multiply two terms as `[batch..., rows, inner] x [batch..., inner, columns]`, summing what is not `needed`."""
    a, b = _sum_out(g, a, needed + b.labels), _sum_out(g, b, needed + a.labels)
    batch = "".join(label for label in a.labels if label in b.labels and label in needed)
    inner = "".join(label for label in a.labels if label not in needed)
    rows = "".join(label for label in a.labels if label not in b.labels)
    columns = "".join(label for label in b.labels if label not in a.labels)

    def matrices(term: _Term, first: str, second: str) -> SSAValue:
        shape = [math.prod(extents[label] for label in group) for group in (*batch, first, second)]
        return reshape(g, _arrange(g, term, batch + first + second), shape)

    product = g.op("MatMul", matrices(a, rows, inner), matrices(b, inner, columns))
    labels = batch + rows + columns
    return _Term(reshape(g, product, [extents[label] for label in labels]), labels)
