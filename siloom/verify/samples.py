"""Inputs for checking a design."""

from collections.abc import Mapping

import numpy as np

from siloom.design import Design
from siloom.ports import Port, Tensor
from siloom.support.arrays import Array

_WIDEST_RANDOM = 2**31


def _ports(design: Design) -> dict[str, Port]:
    return {entry["tensor"]: Port.from_json(entry) for entry in design.manifest["inputs"]}


def on_declared_grids(design: Design, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """--input-type rounds in a way that the source model knows nothing of, so both are given rounded values."""
    ports, typed = _ports(design), {entry["tensor"] for entry in design.manifest["model"]["inputs"] if "type" in entry}
    return {
        name: ports[name].decode(ports[name].encode(array)) if name in typed and name in ports else array
        for name, array in arrays.items()
    }


def random_samples(design: Design, count: int, seed: int) -> dict[str, Array]:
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
