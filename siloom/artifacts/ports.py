"""How tensors cross the edge of the hardware: values to integer codes, and codes to beats.

This is the executable form of a port's entry in the manifest.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from siloom.support.arrays import Array
from siloom.support.integers import ceil_div
from siloom.support.rounding import ROUNDINGS, in_steps


@dataclass(frozen=True)
class Tensor:
    """An input or output of a model. `shape` is that of one sample, with its batch axis of 1."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    titles: tuple[str, ...] = field(default=(), compare=False)
    """Of each element's column, if the model was calibrated on a table that had some."""

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        return cls(entry["tensor"], tuple(entry["shape"]), np.dtype(entry["dtype"]), tuple(entry.get("titles", ())))

    def to_json(self) -> dict[str, Any]:
        return {"tensor": self.name, "shape": list(self.shape), "dtype": self.dtype.name}

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """One sample's shape in a data file, where the samples take the place of the batch axis."""
        return self.shape[1:] if self.shape[:1] == (1,) else self.shape


@dataclass(frozen=True, eq=False)
class Port:
    """One AXI4-Stream. Its methods take and give arrays of shape `(samples, *tensor.shape)`."""

    tensor: Tensor
    name: str
    axes: tuple[int, ...]
    lanes: int
    bits: int
    min: int
    max: int
    scale: Array
    offset: Array
    zero_point: Array
    rounding: str
    row: int
    """Each run of this many elements starts a new beat. On the design's own ports that is the whole sample."""
    tkeep: bool
    line: int | None = None
    """On a video port, the beats in a line."""

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        return cls(
            Tensor.from_json({"dtype": "float32", **entry}),
            entry["port"],
            tuple(entry["axes"]),
            lanes=entry["lanes"],
            bits=entry["bits"],
            min=entry["min"],
            max=entry["max"],
            scale=np.asarray(entry["scale"], np.float64),
            offset=np.asarray(entry["offset"], np.float64),
            zero_point=np.asarray(entry["zero_point"], np.float64),
            rounding=entry.get("rounding", "half_even"),
            row=entry.get("row", math.prod(entry["shape"])),
            tkeep=entry.get("tkeep", False),
            line=entry.get("line"),
        )

    @property
    def beats(self) -> int:
        """Beats in one sample."""
        return math.prod(self.tensor.shape) // self.row * ceil_div(self.row, self.lanes)

    @property
    def packet(self) -> int:
        """Beats from one `tlast` to the next."""
        return int(self.line or self.beats)

    @property
    def bytes(self) -> int:
        """Bytes in one sample, without those that `tkeep` marks as empty."""
        return self.row * self.bits // 8 if self.tkeep else self.beats * self.width // 8

    @property
    def width(self) -> int:
        """Bits of `tdata`, which is padded to whole bytes."""
        return ceil_div(self.bits * self.lanes, 8) * 8

    @property
    def code_dtype(self) -> np.dtype[Any]:
        """int64, or Python's own integers for codes that it cannot hold."""
        return np.dtype(np.int64 if self.min >= -(2**63) and self.max < 2**63 else object)

    @property
    def codes_are_values(self) -> bool:
        return bool(np.all(self.scale == 1) and not self.offset.any() and not self.zero_point.any())

    def encode(self, values: Array) -> Array:
        """The codes that a sender puts on the port for these values. Values out of range saturate."""
        if values.dtype.kind in "iub" and self.codes_are_values:
            codes = values.astype(object if values.dtype == np.uint64 else np.int64)
        else:
            steps = in_steps(values, self.scale, self.offset)
            with np.errstate(invalid="ignore"):
                codes = np.clip(ROUNDINGS[self.rounding](steps) + self.zero_point, float(self.min), float(self.max))
            if self.bits <= 53:
                return np.asarray(codes, np.int64)
            # As floats, such wide limits are rounded, so clip once more as integers.
            codes = np.frompyfunc(int, 1, 1)(codes)
        if self.code_dtype.kind == "O":
            codes = codes.astype(object)
        return np.asarray(np.clip(codes, self.min, self.max), self.code_dtype)

    def decode(self, codes: Array) -> Array:
        """The values that these codes stand for: float64, or the tensor's own type if that is an integer."""
        integral = self.tensor.dtype.kind in "iub"
        if integral and self.codes_are_values:
            return codes.astype(self.tensor.dtype)
        values: Array = (codes.astype(np.float64) - self.zero_point) * self.scale + self.offset
        return np.rint(values).astype(self.tensor.dtype) if integral else values

    def pack(self, codes: Array) -> list[int]:
        """The `tdata` of each beat, sample after sample."""
        mask = (1 << self.bits) - 1
        words = []
        ordered = codes.reshape(-1, *self.tensor.shape).transpose(0, *(1 + axis for axis in self.axes))
        for flat in map(np.ndarray.tolist, ordered.reshape(-1, self.row)):
            for start in range(0, len(flat), self.lanes):
                beat = flat[start : start + self.lanes]
                words.append(sum((int(code) & mask) << lane * self.bits for lane, code in enumerate(beat)))
        return words

    def unpack(self, words: Sequence[int]) -> Array:
        """The codes in a whole number of samples' beats."""
        mask, sign = (1 << self.bits) - 1, 1 << self.bits - 1 if self.min < 0 else 0
        lanes = [((word >> lane * self.bits & mask) ^ sign) - sign for word in words for lane in range(self.lanes)]
        padded = np.array(lanes, self.code_dtype).reshape(-1, self.row + -self.row % self.lanes)
        ordered = padded[:, : self.row].reshape(-1, *(self.tensor.shape[a] for a in self.axes))
        return ordered.transpose(0, *(1 + np.argsort(self.axes)))
