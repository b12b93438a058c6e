"""The reloadable circuits of release 0.1.0, whose form depends on some of a model's values.

No new design has them. An update must still make them, since it has to match the hardware that it is loaded into.
"""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from siloom.dialects.qint import Range
from siloom.dialects.qreal import Shape
from siloom.transforms.qint.lines import Line
from siloom.transforms.qreal.reloadable import ReloadableBuilder

FIRST_CIRCUITS = "siloom.first_circuits"
"""On a module: its reloadable function is to have these circuits."""


class FirstCircuitsBuilder(ReloadableBuilder):
    one_form = False

    def _line(self, x: SSAValue, line: Line, base: int, shape: Sequence[int]) -> SSAValue | None:
        """Rounding to even serves for a floor too: just under a half is taken off, and no tie is left."""
        places = self._places(x)
        if line.guard or (spare := places - line.shift) <= 0:
            return None
        odd = 0 if line.parity is None else (base - line.parity) & 1
        start = base - (line.parity or 0) - odd
        multiplier, bias = (np.asarray(part, object).reshape(shape) for part in (line.multiplier, line.bias))
        bias = (bias << spare) + (start << places) + (1 - (1 << places - 1)) * (line.parity is None)
        total = self.weighted_sum([x], [multiplier << spare], bias, places)
        return total and self.add(self.shift(total, places, "half_even"), self.parameter(odd, Range(0, 1)))

    def channels(self, codes: SSAValue) -> Shape:
        return ()
