"""How large an input may be. Each limit lies above what real models need, and is checked before the work it bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from siloom.support.errors import CompileError


@dataclass(frozen=True)
class Limit:
    """The most of something that siloom takes on, and what a user can do about having more."""

    most: int
    unit: str
    remedy: str

    def check(self, amount: int, subject: str, *, node: str | None = None) -> None:
        if amount > self.most:
            shown = f"{amount:,}" if amount < 10**18 else "over 10^18"
            cause = f"{subject} has {shown} {self.unit}, and the limit is {self.most:,}"
            raise CompileError(cause, node=node, remedy=self.remedy)


_SMALLER = "Check the shape for a mistake, or export the model with smaller tensors."
_SPLIT = "Split the model into parts, and compile each one."

FILE_BYTES = Limit(2**31 - 1, "bytes", _SPLIT)
"""One input file. Protobuf holds no more."""
WEIGHT_BYTES = Limit(2**31 - 1, "bytes of constants", _SPLIT)
"""A model's weights, with its external data."""
TENSOR_ELEMENTS = Limit(2**31, "elements", _SMALLER)
"""Any tensor, declared or inferred. An unknown or empty axis counts as 1."""
RANK = Limit(32, "axes", _SMALLER)
"""Any tensor."""
EXPANDED_BYTES = Limit(2**28, "bytes once expanded", "Use ConstantOfShape or Expand for a large repeated value.")
"""In all: sparse constants, those of functions at each call, and those that IR text gives as one repeated value."""
NODES = Limit(250_000, "nodes", _SPLIT)
"""A model, with its subgraphs, once its functions are inlined. Initializers count as nodes."""
PORTS = Limit(10_000, "inputs or outputs", _SPLIT)
"""A graph, or the outputs of one node."""
NESTING = Limit(24, "levels of nesting", "Flatten the subgraphs or functions when you export the model.")
"""Subgraphs and function calls within each other."""
TEXT_NESTING = Limit(100, "levels of brackets", "Flatten the regions or attributes.")
"""IR text."""
INTEGER_BITS = Limit(2**24 - 1, "bits", "Check the type for a mistake.")
"""IR text, as in MLIR."""
ALIASED_TEXT = Limit(2**24, "characters in the aliases that it uses", "Define fewer aliases in terms of others.")
"""IR text, where each use of an attribute or type alias counts as the text that it stands for."""
DEVICE_BYTES = Limit(2**16, "bytes", "Give --device a TOML file as described in docs/fitting.md.")
"""A device file."""
TREE_DEPTH = Limit(512, "splits on a path", "Train the trees with a lower maximum depth.")
"""A decision tree in the fabric."""
PARALLEL_WORK = Limit(2**18, "operations in each cycle", "Raise --cycles.")
"""Generated hardware: the work that is done side by side."""
UNROLLED_OPS = Limit(20_000, "operations once unrolled", "Raise --cycles, so that it can stay a loop.")
"""Generated hardware: a loop that is unrolled."""
STATIC_BEATS = Limit(2**14, "beats in a sample", "Lower --cycles, or drop --fixed-latency.")
"""Generated hardware: a stream inside a design of fixed latency."""


def check_shape(shape: Sequence[int | None], subject: str, *, node: str | None = None) -> None:
    """Refuse a shape that is absurd whatever its unknown or empty axes hold."""
    RANK.check(len(shape), subject, node=node)
    TENSOR_ELEMENTS.check(prod(size or 1 for size in shape), subject, node=node)
