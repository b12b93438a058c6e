"""Tree ensembles, whose summed scores a design need only have within a bound.

onnxruntime gives the scores, and then the post-transform of scores at their limits. A label may be that of any class
whose score could be the greatest.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from siloom.support.arrays import Array
from siloom.verify.enclosure import Enclosure, Operands, values_of
from siloom.verify.rules.registry import FLOAT32, rule
from siloom.verify.rules.trials import envelope, scattered
from siloom.verify.runtimes import Operator

_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")


class _Parts(NamedTuple):
    """What is needed of a node again for each sample."""

    scores: Operator
    transform: str
    labels: Array
    classes: frozenset[int]
    bases: int
    votes: bool
    """Whether no weight is negative."""
    noise: float
    """What float32 may lose in the sum, for a score of one."""
    largest: float
    """The greatest term of a sum, beside which the sum itself may be small."""


def _floats(op: Operator, *names: str) -> Array:
    given = (op.attribute(name + suffix) for name in names for suffix in ("", "_as_tensor"))
    found: Any = next((each for each in given if each is not None), [])
    return np.ravel(numpy_helper.to_array(found) if isinstance(found, TensorProto) else found).astype(np.float64)


@lru_cache(maxsize=8)
def _parts(op: Operator) -> _Parts:
    transform = op.attribute("post_transform", 0)
    weights = _floats(op, "class_weights", "target_weights", "leaf_weights")
    texts, bases = op.attribute("classlabels_strings"), _floats(op, "base_values")
    labels = (
        np.array([x.decode() for x in texts], object) if texts else np.array(op.attribute("classlabels_int64s", []))
    )
    trees = len(set(op.attribute("nodes_treeids") or op.attribute("tree_roots")))
    return _Parts(
        op.like(post_transform=None, classlabels_strings=None, classlabels_int64s=[*range(len(labels))] or None),
        transform if isinstance(transform, str) else _TRANSFORMS[transform],
        labels,
        frozenset(op.attribute("class_ids", [])),
        len(bases),
        bool(np.all(weights >= 0)),
        FLOAT32 * (16 + trees**0.5 * 4),
        float(np.abs(np.concatenate([weights, bases])).max(initial=0)),
    )


def _run(op: Operator, operands: list[Any]) -> list[Any]:
    """In float64, since float32 may round a feature onto a threshold. Whole numbers stay as they are."""
    return _in_doubles(op).in_floats(operands)


@lru_cache(maxsize=16)
def _in_doubles(op: Operator) -> Operator:
    """Only the newest operator ties its input's type to that of its thresholds."""
    names = [name for name in ("nodes_splits", "leaf_weights", "membership_values") if op.attribute(name) is not None]
    doubles: dict[str, Any] = {name: numpy_helper.from_array(_floats(op, name)) for name in names}
    return op.like(**doubles) if doubles else op


@rule("TreeEnsembleClassifier TreeEnsembleRegressor TreeEnsemble")
def exact(op: Operator, operands: Operands, coarse: float) -> list[Enclosure]:
    return within(op, operands, 0)


def within(op: Operator, operands: Operands, bound: float) -> list[Enclosure]:
    parts, values = _parts(op), values_of(operands)
    *label, result = envelope(lambda x: _run(op, list(x)), values, scattered(operands))
    scores = envelope(lambda x: _run(parts.scores, list(x)), values, scattered(operands))[-1]
    size = np.abs(scores.value).max(initial=0) + parts.largest
    scores = scores.padded(lambda end: bound + parts.noise * size)
    mirrored = len(parts.labels) == 2 and parts.classes == {0} and parts.bases < 2
    transform = parts.transform
    if mirrored and transform == "LOGISTIC":  # Its pair is of the score and its opposite, whatever the weights are.
        limits = scores.moved(lambda x: x[..., 1:] * [-1, 1])
        limits = Enclosure.point(limits.value).including([limits.low, limits.high])
    else:
        limits = scores
    if transform != "PROBIT" and (result.value.shape[-1] == 1 or (mirrored and transform != "LOGISTIC")):
        transform = "NONE"
    result = result.including(_transformed(op, transform, limits))
    result = result.padded(lambda end: 8 * FLOAT32 * (transform != "NONE") * (np.abs(end) + 1))
    return [_labels(parts, label[0], scores), result] if label else [result]


def _transformed(op: Operator, transform: str, scores: Enclosure) -> Iterator[Array]:
    """Each result rises with its own score and not with any other. A linear model has the same post-transforms."""
    if transform == "NONE":
        yield from (scores.low, scores.high)
        return
    count = scores.value.shape[-1]
    own, alone = np.eye(count, dtype=bool), _post_transform(op, transform, count)
    for mine, others in ((scores.low, scores.high), (scores.high, scores.low)):
        trials = np.where(own, mine[..., np.newaxis, :], others[..., np.newaxis, :])
        if transform == "SOFTMAX_ZERO":
            trials = np.where(scores.value[..., np.newaxis, :] == 0, 0, trials)
        (results,) = alone(trials.reshape(-1, count).astype(np.float32))
        yield results.reshape(trials.shape).diagonal(0, -2, -1).astype(np.float64)


@lru_cache(maxsize=8)
def _post_transform(op: Operator, transform: str, count: int) -> Operator:
    identity = {"coefficients": np.eye(count).ravel().tolist(), "intercepts": [0.0] * count, "targets": count}
    node = helper.make_node(
        "LinearRegressor", ["x"], ["y"], op.name, None, op.node.domain, None, post_transform=transform, **identity
    )
    return Operator(node, op.opsets, {})


def _labels(parts: _Parts, label: Enclosure, scores: Enclosure) -> Enclosure:
    labels, low, high = parts.labels, scores.low, scores.high
    if len(labels) == 2:
        # One score is held to a cut. Only where there is just one are integer labels looked up.
        column, single = int(parts.classes != {0} or parts.bases < 2), len(parts.classes) == 1
        cut = 0.5 * (single and parts.votes)
        rivals = np.stack([low[..., column] <= cut, high[..., column] > cut], axis=-1)
        labels = labels if single or labels.dtype == object else np.arange(2)
    else:
        rivals = high >= low.max(axis=-1, keepdims=True)
        # The winner may be below a class that has no score, and so reads as zero.
        won = labels == label.value.reshape(-1, 1)
        rivals |= (high >= np.where(won, low, np.inf).min(axis=-1, keepdims=True)) & (scores.value != 0)
    order = np.argsort(labels)
    rivals, labels = rivals[..., order], labels[order]
    ends = (labels[rivals.argmax(-1)], labels[::-1][rivals[..., ::-1].argmax(-1)])
    first, last = (end.reshape(label.value.shape) for end in ends)
    return Enclosure(label.value, first, last) if labels.dtype == object else label.including([first, last])
