"""Check a design's software model against the model that it was compiled from.

Approximations and host operators are not exact. Their error is measured at the first tensor after them that the design
shows, and the source model then goes on from the design's value. So all that follows is held to equality again.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from siloom.design import Design
from siloom.support.arrays import Array
from siloom.verify.findings import Finding, first_difference
from siloom.verify.source import SourceModel, names_read, nodes_within
from siloom.verify.trace import Trace

_COMPOSITE = ("Scan", "Loop", "RNN", "GRU", "LSTM", "Attention")

_RELATIVE_NOISE = 1e-9
"""Both sides are rounded to float64 on their different ways. This is far below a step of any port."""


@dataclass(frozen=True)
class _Cause:
    """Why a tensor may be inexact. Only the direct result of an approximation has a bound."""

    text: str
    bound: float = math.inf


def check_model(
    design: Design, samples: Mapping[str, Array], traced: Trace, tolerance: float | None
) -> Iterator[Finding]:
    proto = onnx.load_from_string(design.files[design.manifest["model"]["source"]])
    source = SourceModel(proto, [tensor.name for tensor in design.outputs])
    inexact = _inexact_tensors(design, source, traced)
    expected: dict[str, list[Array]] = defaultdict(list)
    count = len(next(iter(samples.values())))
    for index in range(count):

        def observe(_: onnx.NodeProto, name: str, value: Any, index: int = index) -> Any:
            ours = traced.values[name][index] if name in traced.values else None
            if ours is None or not isinstance(value, np.ndarray | np.generic) or value.size % max(ours.size, 1):
                return value
            # A model that was traced at a larger batch holds the sample several times.
            expected[name].append(np.ravel(value)[: ours.size].reshape(ours.shape))
            return np.resize(ours, value.shape).astype(value.dtype) if name in inexact else value

        source.run({name: array[index] for name, array in samples.items()}, observe)

    what = f"software model against the {'calibrated' if design.manifest['calibration'] else 'source'} model"
    errors = []
    for name, rows in expected.items():
        got, want = traced.values[name], np.stack(rows)
        cause = inexact.get(name)
        allowed = min(cause.bound, math.inf if tolerance is None else tolerance) if cause else 0
        if allowed < math.inf and (wrong := _differs(got, want, allowed)).any():
            yield first_difference(f"{what}, within {allowed:.3g}" if allowed else what, name, wrong, got, want)
            return
        if cause:
            bound = f", within its bound of {cause.bound:.3g}" if cause.bound < math.inf else ""
            errors.append(Finding(True, f"{name!r} follows {cause.text}: {_error(got, want)}{bound}", name))
    equal = len(expected) - len(errors)
    yield Finding(True, f"{what}: {equal} tensor{'s' * (equal != 1)} equal in float64 on {count} samples")
    yield from errors


def _inexact_tensors(design: Design, source: SourceModel, traced: Trace) -> dict[str, _Cause]:
    """The tensors that the design shows and need not get exactly right, each with the reason."""
    reasons = {op["node"]: _Cause(f"the host's {op['op']}") for op in design.manifest["host_ops"]}
    counts = Counter(each["node"] for each in design.manifest["approximations"])
    for each in design.manifest["approximations"]:
        bound = each["bound"] if counts[each["node"]] == 1 else math.inf
        reasons[each["node"]] = _Cause(f"an approximation ({each['name']})", bound)
    tainted: dict[str, _Cause] = {}
    for node in source.nodes:
        # The parts that a node was split into keep its name, and an export numbers them.
        names = [name for inner in nodes_within(node) for name in (inner.name, *inner.output)]
        own = [
            reasons[name] for name in (*names, *(re.sub(r"_\d+$", "", name) for name in names[:1])) if name in reasons
        ]
        inherited = [
            tainted[name] for name in sorted(names_read(node)) if name in tainted and name not in traced.values
        ]
        if own or inherited:
            cause = [*inherited, *own][0]
            # A composite carries the error of its parts further, and an operator on codes rounds once more.
            direct = not inherited and node.name in counts and node.op_type not in _COMPOSITE and node.domain == ""
            tainted |= dict.fromkeys(node.output, cause if direct else _Cause(cause.text))
    return {name: reason for name, reason in tainted.items() if name in traced.values}


def _differs(got: Array, want: Array, tolerance: float) -> Array:
    if got.dtype.kind in "OSU":
        return np.asarray(got.astype(str) != want.astype(str))
    got, want = got.astype(np.float64), want.astype(np.float64)
    noise = _RELATIVE_NOISE * np.abs(want[np.isfinite(want)]).max(initial=0)
    return np.asarray(~np.isclose(got, want, rtol=0, atol=tolerance + noise, equal_nan=True))


def _error(got: Array, want: Array) -> str:
    if not (wrong := _differs(got, want, 0)).any():
        return "equal"
    if got.dtype.kind in "OSU":
        return f"{wrong.sum():,} of {wrong.size:,} values differ"
    return f"it differs by up to {np.abs(got[wrong].astype(np.float64) - want[wrong]).max():.3g}"
