"""What a calibration chose for the activations, so that a retrained model can be given the same.

Reloadable hardware has tables, and ratios of scales, that hold for only one set of grids.
"""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from siloom.transforms.calibration.equalization import Evening
from siloom.transforms.calibration.grids import Grid


@dataclass(frozen=True)
class Choices:
    """All are in the graph's order, since another export may name its nodes otherwise."""

    widths: Sequence[int]
    evenings: Sequence[Evening | None]
    grids: Sequence[Grid]

    def to_json(self) -> str:
        evenings = [each and [array.tolist() for array in each] for each in self.evenings]
        return json.dumps({"widths": list(self.widths), "evenings": evenings, "grids": list(map(astuple, self.grids))})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Choices":
        found = json.loads(text)
        evenings = [each and Evening(*map(np.array, each)) for each in found["evenings"]]
        return cls(found["widths"], evenings, [Grid(*each) for each in found["grids"]])
