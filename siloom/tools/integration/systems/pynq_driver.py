"""Runs a design on a PYNQ board. Written by siloom, and tried only against simulated RTL.

It needs NumPy and PYNQ, and no siloom. Copy the build to the board with the overlay that `<top>_pynq.tcl` made:

    from siloom_pynq import Accelerator
    outputs = Accelerator("build", "net.bit").run({"x": samples})
"""

import json
import time
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

_GPIO_DATA, _GPIO2_DATA = 0x0, 0x8
_PAGE = 4096
_MOST_CHANGE, _GROSS_CHANGE, _FLAG_TOLERANCE = 0.1, 0.5, 2**-10
_FAINT, _FEWEST_FAINT = 1 / 4, 16


def _half_ceil(x: Any) -> Any:
    return np.floor(x) + (x - np.floor(x) >= 0.5)


_ROUNDINGS: Mapping[str, Callable[[Any], Any]] = {
    "half_even": np.rint,
    "half_ceil": _half_ceil,
    "half_floor": lambda x: -_half_ceil(-x),
    "half_up": lambda x: np.sign(x) * _half_ceil(np.abs(x)),
    "half_down": lambda x: np.sign(x) * -_half_ceil(-np.abs(x)),
    "floor": np.floor,
    "ceil": np.ceil,
    "up": lambda x: np.sign(x) * np.ceil(np.abs(x)),
    "down": np.trunc,
    "odd": lambda x: np.floor(x / 2) + np.ceil(x / 2),
}


class Port:
    """A stream, by its entry in the manifest. On a bus, a sample is a little-endian array of codes."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        if entry["bits"] > 64:
            raise ValueError(f"the codes of {entry['tensor']!r} have over 64 bits: narrow them in the model")
        self.entry, self.shape, self.dtype = entry, tuple(entry["shape"]), np.dtype(entry["dtype"])
        self.codes = np.dtype(f"<{'i' if entry['min'] < 0 else 'u'}{entry['bits'] // 8}")
        self.size = int(np.prod(self.shape))
        self.padded = self.size + -self.size % entry["lanes"]
        self.scale, self.offset, self.zero = (np.array(entry[key], "f8") for key in ("scale", "offset", "zero_point"))
        self.plain = self.dtype.kind in "iub" and np.all(self.scale == 1) and not (self.offset.any() or self.zero.any())

    def _shaped(self, sample: Any) -> Any:
        """It may be flat, or lack axes of length 1."""
        if np.squeeze(sample).shape not in (tuple(n for n in self.shape if n != 1), (self.size,)):
            raise ValueError(f"a sample of {self.entry['tensor']!r} has the shape {np.shape(sample)}, not {self.shape}")
        return np.reshape(sample, self.shape)

    def encode(self, values: Any) -> Any:
        """Values out of range saturate."""
        values = self._shaped(values)
        if not (self.plain and values.dtype.kind in "iub"):
            moved = values.astype("f8") - self.offset
            # A value that vanishes beside the offset keeps its side, since a code may change at zero.
            lost, side = (moved == -self.offset) & (values != 0), np.where(values < 0, -np.inf, np.inf)
            if np.isnan(steps := np.where(lost, np.nextafter(moved, side), moved) / self.scale).any():
                raise ValueError(f"{self.entry['tensor']!r} has a NaN, for which there is no code")
            values = _ROUNDINGS[self.entry["rounding"]](steps) + self.zero
        # As Python's own numbers, since neither the values' type nor a float need hold the limits.
        codes = np.clip(
            values.astype(object if self.codes.itemsize == 8 else "f8"), self.entry["min"], self.entry["max"]
        )
        return np.asarray(codes, self.codes).transpose(self.entry["axes"]).ravel()

    def is_outside(self, values: Any, model: Mapping[str, Any]) -> bool:
        """Whether a sample saturates by more than is meant to happen. `model` is the manifest's entry of that name."""
        name, low, high = (self.entry[key] for key in ("tensor", "min", "max"))
        steps = ((self._shaped(values).astype("f8") - self.offset) / self.scale + self.zero).ravel()
        declared = next((x["type"] for x in model["inputs"] if x["tensor"] == name and "type" in x), "")
        if declared.strip().lower() == "bipolar" and not np.all(values):
            return True  # Zeros and ones would become all ones.
        if self.dtype.kind in "iu" or declared:
            # A fixed-point type such as ufixed<8,0> is meant for all of [0, 1), though its top half step rounds up.
            return bool(steps.min() <= low - 0.5 or steps.max() >= high + (1 if self.scale.max() < 1 else 0.5))
        if (seen := model.get("calibrated", {}).get("seen", {}).get(name)) is None:
            return False  # The model's own quantiser saturates, as it is specified to.
        if any(each.get("flag") and name in each["inputs"] for each in model["calibrated"]["ranges"]):
            return bool(np.abs(steps - np.clip(np.rint(steps), low, high)).max() > _FLAG_TOLERANCE)
        values, codes = np.ravel(values).astype("f8"), np.clip(steps, low - 0.5, high + 0.5)
        unseen = np.linalg.norm(values - np.clip(values, *seen)) / (np.linalg.norm(values) or 1)
        lost = np.linalg.norm(steps - codes) / (np.linalg.norm(steps.reshape(self.shape) - self.zero) or 1)
        return bool(lost > _MOST_CHANGE if unseen > _MOST_CHANGE else unseen > 0 and lost > _GROSS_CHANGE)

    def is_faint(self, samples: Any, model: Mapping[str, Any]) -> bool:
        """Whether a run's data is so far below any calibration sample that rounding loses much of it."""
        least, _ = model.get("calibrated", {}).get("rms", {}).get(self.entry["tensor"], (0, 0))
        if np.sqrt(np.mean(np.square(samples, dtype="f8"))) >= _FAINT * least:
            return False
        steps = np.array([self._shaped(sample) / self.scale for sample in samples])
        lost = np.linalg.norm(steps - np.rint(steps))
        return bool(np.count_nonzero(steps) >= _FEWEST_FAINT and lost > _MOST_CHANGE * np.linalg.norm(steps))

    def decode(self, codes: Any) -> Any:
        axes = self.entry["axes"]
        values = np.array(codes[: self.size]).reshape([self.shape[axis] for axis in axes]).transpose(np.argsort(axes))
        if not self.plain:
            values = (values.astype("f8") - self.zero) * self.scale + self.offset
            values = values if self.dtype.kind == "f" else np.rint(values)
        return values.astype(self.dtype).reshape(self.shape[self.shape[:1] == (1,) :])


class Accelerator:
    """Making one loads the overlay, which also starts any state from zero. `timeout` is in seconds for one sample."""

    def __init__(self, build: "str | PathLike[str]", bitstream: "str | PathLike[str]", timeout: float = 10) -> None:
        import pynq

        folder, self._allocate, self.timeout = Path(build), pynq.allocate, timeout
        self.manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
        self.inputs, self.outputs = ([Port(entry) for entry in self.manifest[side]] for side in ("inputs", "outputs"))
        self.overlay = pynq.Overlay(str(bitstream))
        self._buffers = {port: self._buffer(port.padded, port.codes) for port in self.inputs + self.outputs}
        if memory := self.manifest.get("memory"):
            image = np.fromfile(folder / memory["image"], np.uint8)
            self._image = self._buffer(len(image) + _PAGE, np.uint8)
            start = -self._image.physical_address % _PAGE
            self._image[start : start + len(image)] = image
            self._image.flush()
            # The design reads as soon as it leaves reset, so it is held there until now.
            self.overlay.memory_base.write(_GPIO_DATA, int(self._image.physical_address + start))
            self.overlay.memory_control.write(_GPIO_DATA, 1)
        if (registers := self.manifest.get("registers")) and registers["updated"]:
            if self.overlay.core.read(0) != registers["signature"]:
                raise RuntimeError(f"{bitstream} is not the hardware that {build} updates")
            for line in (folder / registers["writes"]).read_text().splitlines():
                self.overlay.core.write(*(int(word, 16) for word in line.split()))

    def _buffer(self, length: int, dtype: Any) -> Any:
        buffer = self._allocate((length,), dtype)
        if buffer.physical_address + buffer.nbytes > 1 << 32:
            raise RuntimeError("PYNQ gave a buffer above 4 GiB, which the design cannot address: put the CMA lower")
        buffer[:] = 0
        buffer.flush()  # Or a dirty cache line might later be written over a result.
        return buffer

    def run(self, inputs: Any, clip: bool = False) -> dict[str, Any]:
        """The outputs by name. `inputs` maps names to arrays, or is the only one. Samples lie along the first axis.

        Data outside its input's type, or far above or below its calibrated range, is refused unless `clip` is set.
        """
        names = [port.entry["tensor"] for port in self.inputs]
        given = inputs if isinstance(inputs, Mapping) else {names[0]: inputs}
        arrays = [np.asarray(given[name]) for name in names]
        if len({len(array) for array in arrays}) != 1:
            raise ValueError("the inputs have different numbers of samples")
        for name, port, array in () if clip else zip(names, self.inputs, arrays, strict=True):
            for index, sample in enumerate(array):
                if port.is_outside(sample, self.manifest["model"]):
                    raise ValueError(f"sample {index} lies outside the range of {name!r}: clip=True saturates it")
            if len(array) and port.is_faint(array, self.manifest["model"]):
                raise ValueError(f"{name!r} is far smaller than the calibration data: clip=True runs it as it is")
        rows = [self._infer([array[index] for array in arrays]) for index in range(len(arrays[0]))]
        return {port.entry["tensor"]: np.array([row[i] for row in rows]) for i, port in enumerate(self.outputs)}

    def _infer(self, sample: list[Any]) -> list[Any]:
        for index, port in enumerate(self.inputs):
            self._buffers[port][: port.size] = port.encode(sample[index])
        # Each result needs somewhere to go first, and a design may want its inputs in any order.
        channels = []
        for port in self.outputs + self.inputs:
            engine = getattr(self.overlay, f"dma_{port.entry['port']}")
            channels.append(engine.recvchannel if port in self.outputs else engine.sendchannel)
            channels[-1].transfer(self._buffers[port])
        deadline = time.monotonic() + self.timeout
        while not all(channel.idle for channel in channels):  # PYNQ's own `wait` never gives up.
            if time.monotonic() > deadline:
                raise TimeoutError(f"no result within {self.timeout:g} s: is the overlay that of this build?")
        for channel in channels:
            channel.wait()
        if self.manifest.get("memory") and self.overlay.memory_control.read(_GPIO2_DATA):
            raise RuntimeError("the design could not read its weights from memory")
        return [port.decode(self._buffers[port]) for port in self.outputs]
