"""The modes of rounding a float, by the names that ports and QONNX give them."""

from collections.abc import Callable, Mapping

import numpy as np

from siloom.support.arrays import Array


def _by_magnitude(rounding: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: np.sign(x) * rounding(np.abs(x))


def _half_ceil(x: Array) -> Array:
    # Not floor(x + 0.5): that sum itself rounds, and takes the float just below a half upwards.
    below = np.floor(x)
    return np.asarray(below + (x - below >= 0.5))


def _half_floor(x: Array) -> Array:
    return -_half_ceil(-x)


def _to_odd(x: Array) -> Array:
    """Keeps whether anything was cut off, so that a coarser rounding of the result is that of `x` itself."""
    return np.asarray(np.floor(x / 2) + np.ceil(x / 2))


ROUNDINGS: Mapping[str, Callable[[Array], Array]] = {
    "half_even": np.rint,
    "half_ceil": _half_ceil,
    "half_floor": _half_floor,
    "floor": np.floor,
    "ceil": np.ceil,
    "down": np.trunc,
    "up": _by_magnitude(np.ceil),
    "half_up": _by_magnitude(_half_ceil),
    "half_down": _by_magnitude(_half_floor),
    "odd": _to_odd,
}

QONNX_ROUNDINGS = {
    **{name: name.lower() for name in ("HALF_EVEN", "FLOOR", "CEIL", "DOWN", "UP", "HALF_UP", "HALF_DOWN")},
    "ROUND": "half_even",
    "ROUND_TO_ZERO": "down",
}
"""The mode that each value of a quantiser's `rounding_mode` stands for, once it is in capitals."""


def in_steps(values: Array, scale: Array, offset: Array) -> Array:
    """`(values - offset) / scale` as the sender of a port works it out, in float64.

    A value that vanishes beside the offset keeps its side, since a code may change at zero.
    """
    moved = values.astype(np.float64)
    if offset.any():
        lost = ((moved := moved - offset) == -offset) & (values != 0)
        moved = np.where(lost, np.nextafter(moved, np.copysign(np.inf, values)), moved)
    return np.asarray(moved / scale)
