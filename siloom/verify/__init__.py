"""Check a build: its RTL against its software model, and that against the source model."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from siloom.data import Samples, load_samples
from siloom.design import Design
from siloom.ports import Array, Port, Tensor
from siloom.support.errors import CompileError
from siloom.targets import Engine
from siloom.verify.findings import Finding, Verification
from siloom.verify.hardware import check_rtl
from siloom.verify.software import check_model
from siloom.verify.trace import trace

__all__ = ["Finding", "Verification", "verify"]

_CYCLE_BUDGET = 500_000
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 64
_WIDEST_RANDOM = 2**31


def verify(
    design: Design,
    inputs: Samples | None = None,
    *,
    samples: int | None = None,
    seed: int = 0,
    only: str | None = None,
    tolerance: float | None = None,
    simulator: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification:
    """Compare on the first `samples` of `inputs`, or on seeded random samples that begin with the extremes.

    `only` is "rtl" or "model", to make just that comparison. The errors of approximations and of host operators are
    reported, and fail the check if they exceed a given `tolerance`.
    """
    if only not in (None, "rtl", "model") or (samples is not None and samples < 1) or seed < 0:
        raise CompileError("--samples must be at least 1, --seed at least 0, and --only either rtl or model")
    engine = Engine("rtl", simulator, progress=progress)
    if inputs is None:
        affordable = _CYCLE_BUDGET // max(design.manifest["cycles_per_inference"], 1)
        arrays = _random_samples(design, samples or min(max(affordable, _FEWEST_SAMPLES), _MOST_SAMPLES), seed)
    else:
        arrays = {name: array[:samples] for name, array in load_samples(inputs, design.inputs).items()}
    arrays = _on_declared_grids(design, arrays)

    def findings() -> Iterator[Finding]:
        traced = trace(design, arrays)
        for each in traced.hardware if only != "model" else ():
            name = each.segment.entry["name"]
            yield from check_rtl(each, [s for s in design.manifest["streams"] if s["segment"] == name], engine)
        if only != "rtl":
            if progress:
                progress("evaluating the source model")
            yield from check_model(design, arrays, traced, tolerance)

    return Verification(tuple(findings()))


def _ports(design: Design) -> dict[str, Port]:
    return {entry["tensor"]: Port.from_json(entry) for entry in design.manifest["inputs"]}


def _on_declared_grids(design: Design, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """--input-type rounds in a way that the source model knows nothing of, so both are given rounded values."""
    ports, typed = _ports(design), {entry["tensor"] for entry in design.manifest["model"]["inputs"] if "type" in entry}
    return {
        name: ports[name].decode(ports[name].encode(array)) if name in typed and name in ports else array
        for name, array in arrays.items()
    }


def _random_samples(design: Design, count: int, seed: int) -> dict[str, Array]:
    random, ports = np.random.default_rng(seed), _ports(design)
    return {tensor.name: _random_values(tensor, ports.get(tensor.name), count, random) for tensor in design.inputs}


def _random_values(tensor: Tensor, port: Port | None, count: int, random: np.random.Generator) -> Array:
    shape = (count, *tensor.shape)
    if port is None:
        # Nothing says what the host expects. Small values suit the most operators, and indices too.
        values = random.integers(0, 2, shape) if tensor.dtype.kind in "iub" else random.uniform(0, 1, shape)
        return values.astype(tensor.dtype)
    low, high = max(port.min, -_WIDEST_RANDOM), min(port.max, _WIDEST_RANDOM)
    codes = random.integers(low, high, shape, endpoint=True)
    # Full-scale noise saturates most networks, so every other sample stays nearer to zero.
    zero = port.encode(np.zeros((1, *tensor.shape))).astype(np.int64)
    codes[3::2] = zero + (codes[3::2] - zero) // max(1, min((high - low) // 32, 16))
    if count > 2:
        codes[0], codes[1] = low, high
    if tensor.dtype.kind in "iub":
        return port.decode(codes)
    return np.asarray(port.decode(codes) + random.uniform(-0.45, 0.45, shape) * port.scale, tensor.dtype)
