"""Prove that a segment's Verilog and memory images compute its `qint` function.

`reader` makes a netlist of the files, and `control` runs the part of it that no data reach. That trace says where
each result's bits came from, so `unroll` can turn a stream into gates without time, in which `words` finds numbers.
Those, and the function's own `meaning`, take the normal form of `algebra`, in which `comparison` finds them equal.
"""

import gc
from collections.abc import Mapping
from importlib.util import find_spec

from siloom.dialects.interpreter import only_function
from siloom.dialects.qint.types import is_integer_tensor
from siloom.support.errors import CompileError
from siloom.targets.fabric.engines import FabricSegment
from siloom.tools.prove.circuit.errors import Declined, Malformed
from siloom.tools.prove.circuit.witness import Codes, search
from siloom.tools.prove.obligation import Obligation, Status


def obligations(segment: FabricSegment, files: Mapping[str, bytes]) -> list[Obligation]:
    """`files` are the build's, as they are on disk."""
    if find_spec("pyslang") is None:
        raise CompileError("a proof reads Verilog with pyslang", remedy="Install it with `pip install siloom[prove]`.")
    name = f"{segment.entry['top']}: its Verilog computes its qint function"
    if malformed := _malformed(segment, files):
        return [Obligation(name, Status.REFUTED, malformed)]
    if uncovered := _uncovered(segment):
        return [Obligation(name, Status.NOT_ATTEMPTED, uncovered)]
    is_proved, reason, suspects = _attempt(segment, files)
    gc.collect()  # The trace and slang's syntax trees are large, and lie on cycles.
    if is_proved:
        return [Obligation(name, Status.PROVED, reason)]
    try:
        witness = search(segment, suspects)
    except CompileError as error:
        return [Obligation(name, Status.NOT_ATTEMPTED, f"{reason}, and it could not be simulated: {error.cause}")]
    if witness is None:
        return [Obligation(name, Status.NOT_ATTEMPTED, f"{reason}, though no simulated input shows it wrong")]
    return [Obligation(name, Status.REFUTED, f"{witness.reason}: {reason}", segment.by_name(witness.codes))]


def _malformed(segment: FabricSegment, files: Mapping[str, bytes]) -> str | None:
    from siloom.tools.prove.circuit.bench import verilog_of  # They need the extra.
    from siloom.tools.prove.circuit.reader import compiled

    try:
        compiled(verilog_of(segment, files), segment.entry["top"])
    except Declined as declined:
        return str(declined) if isinstance(declined, Malformed) else None
    return None


def _uncovered(segment: FabricSegment) -> str | None:
    if not all(map(is_integer_tensor, only_function(segment.model).args)):
        return "it was built from IR below qint"
    features = {
        "state that passes from one sample to the next": segment.states,
        "an external memory": segment.entry.get("memory"),
        "weights that were updated": segment.update,
    }
    return next((f"the proof does not cover a design with {what}" for what, has in features.items() if has), None)


def _attempt(segment: FabricSegment, files: Mapping[str, bytes]) -> tuple[bool, str, Codes | None]:
    """Whether it is proved, what was shown or what stood in the way, and any inputs that may show a fault."""
    from siloom.tools.prove.circuit.comparison import Comparison  # It needs the extra.

    try:
        comparison = Comparison(segment, files)
        if (mismatch := comparison.mismatch()) is None:
            return True, comparison.claim(), None
    except Declined as declined:
        return False, str(declined), None
    except RecursionError:
        return False, "its logic is too deep to follow", None
    return False, mismatch.reason, comparison.suspects(mismatch)
