"""What placement asks of a target, and the registry of targets.

A package adds a target by naming its class in the entry point group `siloom.targets`. The two built-in targets are
registered in the same way, so the passes know none of them by import.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from siloom.dialects.onnx import dtype_of
from siloom.dialects.place import Layout, Place, Precision
from siloom.support.device import DEFAULT_DEVICE
from siloom.support.errors import CompileError
from siloom.transforms.place.dataflow import components, elements

ENTRY_POINTS = "siloom.targets"

TRANSFER_SETUP_NS = 2000
TRANSFER_BYTES_PER_NS = 0.8
"""A DMA engine's start-up, and a 64-bit bus at 100 MHz."""
CODING_NS = 3
"""The host's time to scale, round and clip one float."""


@dataclass(frozen=True)
class Platform:
    """What costs depend on."""

    device: str = DEFAULT_DEVICE
    clock_mhz: float = 100.0
    use_dsp: bool = True


@dataclass(frozen=True)
class Segment:
    """Connected operators that one target can run, and the time in nanoseconds that one inference takes there."""

    ops: Sequence[Operation]
    cost: float


class SupportQuery(ABC):
    """The half of a target that placement needs. `siloom.targets.Target` adds compiling and running."""

    name: ClassVar[str]

    @abstractmethod
    def refusals(self, module: ModuleOp, input_types: Mapping[str, str]) -> Mapping[Operation, CompileError]:
        """The operators of the module's main function that this target cannot run, each with its reason."""

    @abstractmethod
    def cost(self, ops: Sequence[Operation], platform: Platform) -> float:
        """Nanoseconds for one inference of these operators, without transfers."""

    def segments(self, ops: Sequence[Operation], platform: Platform) -> list[Segment]:
        """The segments that this target makes of operators that it has not refused."""
        return [Segment(group, self.cost(group, platform)) for group in components(ops)]

    def kernels(self, op: Operation) -> Sequence[Place]:
        """The places at which this target can run an operator that it has not refused."""
        return [Place(self.name, precision_of(op.results[0]), Layout.DENSE)]

    def transfer_cost(self, value: SSAValue) -> float:
        """Nanoseconds to move a tensor between this target and the host, at a byte an element."""
        coding = CODING_NS if precision_of(value) == Precision.FLOAT else 0
        return TRANSFER_SETUP_NS + elements(value) * (1 / TRANSFER_BYTES_PER_NS + coding)


def precision_of(value: SSAValue) -> Precision:
    return Precision.INT if dtype_of(value).kind in "iub" else Precision.FLOAT


@cache
def _installed() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)


def target_names() -> list[str]:
    return sorted(_installed().names)


def find_target(name: str) -> SupportQuery:
    """The installed target of this name."""
    for entry in _installed().select(name=name):
        target: SupportQuery = entry.load()()
        return target
    raise CompileError(f"there is no target called {name!r}", remedy=f"The targets are {', '.join(target_names())}.")
