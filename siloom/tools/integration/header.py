"""A port's codec in C's terms, for the header's template."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from siloom.artifacts.ports import Port
from siloom.runtime.ranges import has_limits, is_bipolar
from siloom.support.arrays import Array
from siloom.support.errors import CompileError

_HALF_CEIL, _HALF_FLOOR = "floor({0}) + ({0} - floor({0}) >= 0.5)", "ceil({0}) - (ceil({0}) - {0} >= 0.5)"
_ROUNDINGS = {
    "half_even": "rint(x)",
    "half_ceil": _HALF_CEIL.format("x"),
    "half_floor": _HALF_FLOOR.format("x"),
    "floor": "floor(x)",
    "ceil": "ceil(x)",
    "down": "trunc(x)",
    "up": "copysign(ceil(fabs(x)), x)",
    "half_up": "round(x)",
    "half_down": f"copysign({_HALF_FLOOR.format('fabs(x)')}, x)",
    "odd": "floor(x / 2) + ceil(x / 2)",
}
_TERMS = ("scale", "offset", "zero_point")
_EXACT_BITS = 53


class CPort:
    """Expressions in `i`, the row-major index of an element of the port's tensor. `declared` is its `--input-type`."""

    def __init__(self, port: Port, declared: str | None = None) -> None:
        self.declared = declared
        self.port, self.shape, dtype = port, port.tensor.shape, port.tensor.dtype
        self.integral = dtype.kind in "iub"
        self.type = "double" if dtype == np.float64 else "float"
        if self.integral:
            self.type = f"{'' if dtype.kind == 'i' else 'u'}int{dtype.itemsize * 8}_t"
        self.as_is = self.integral and port.codes_are_values
        self.elements = math.prod(self.shape)

    @property
    def rounding(self) -> str:
        if self.port.bits > _EXACT_BITS:
            cause = f"the C header cannot round {self.port.tensor.name!r} to {self.port.bits} bits"
            raise CompileError(cause, remedy=f"Give an --input-type of at most {_EXACT_BITS} bits.")
        return _ROUNDINGS[self.port.rounding]

    def limits(self) -> Iterator[tuple[str, int]]:
        """The ends of the port's range that the tensor's integer type can pass."""
        info = np.iinfo(self.type.removesuffix("_t"))
        if self.port.min > info.min:
            yield "<", self.port.min
        if self.port.max < info.max:
            yield ">", self.port.max

    @property
    def outside(self) -> list[str]:
        """The conditions on which `siloom run` refuses the element, as in `runtime/ranges.py`."""
        tests = [] if self.integral else ["isnan(values[i])"]
        if not has_limits(self.port, self.declared):
            return tests
        if self.as_is:
            return [f"values[i] {comparison} {limit}" for comparison, limit in self.limits()]
        scale, offset, zero_point = map(self.term, _TERMS)
        steps = f"((double)values[i] - {offset}) / {scale} + {zero_point}"
        tests += [f"{steps} <= {self.port.min} - 0.5", f"{steps} >= {self.port.max} + ({scale} < 1 ? 1 : 0.5)"]
        return tests + ["values[i] == 0"] * is_bipolar(self.declared)

    @property
    def place(self) -> str:
        """Where the element comes in the order of travel."""
        return self._index(self.port.axes)

    def term(self, name: str) -> str:
        """The element's scale, offset or zero point."""
        values, axes = self._varying(name)
        return f"{name}[{self._index(axes)}]" if axes else repr(values.item())

    def tables(self) -> Iterator[tuple[str, list[float]]]:
        """The terms that differ from element to element."""
        for name in _TERMS:
            values, axes = self._varying(name)
            if axes:
                yield name, values.ravel().tolist()

    def _varying(self, name: str) -> tuple[Array, list[int]]:
        values = getattr(self.port, name)
        values = values.reshape((1,) * (len(self.shape) - values.ndim) + values.shape)
        return values, [axis for axis, length in enumerate(values.shape) if length > 1]

    def _index(self, axes: Sequence[int]) -> str:
        """The element's index in a row-major array that has these axes of the tensor."""
        axes = [axis for axis in axes if self.shape[axis] > 1]
        if axes == [axis for axis, length in enumerate(self.shape) if length > 1]:
            return "i"
        terms = []
        for place, axis in enumerate(axes):
            pitch, weight = math.prod(self.shape[axis + 1 :]), math.prod(self.shape[a] for a in axes[place + 1 :])
            terms.append("i" + f" / {pitch}" * (pitch > 1) + f" % {self.shape[axis]}" + f" * {weight}" * (weight > 1))
        return " + ".join(terms)
