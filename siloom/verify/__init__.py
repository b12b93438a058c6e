"""Check a build: its RTL against its software model, and that against the source model."""

from collections.abc import Callable, Iterator

from siloom.data import Samples, load_samples
from siloom.design import Design
from siloom.support.errors import CompileError
from siloom.targets import Engine
from siloom.verify.findings import Finding, Verification
from siloom.verify.hardware import check_rtl
from siloom.verify.samples import on_declared_grids, random_samples
from siloom.verify.software import check_model
from siloom.verify.trace import trace

__all__ = ["Finding", "Verification", "verify"]

_CYCLE_BUDGET = 500_000
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 64


def verify(
    design: Design,
    inputs: Samples | None = None,
    *,
    samples: int | None = None,
    seed: int = 0,
    only: str | None = None,
    tolerance: float | None = None,
    simulator: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification:
    """Compare on the first `samples` of `inputs`, or on seeded random samples that begin with the extremes.

    `only` is "rtl" or "model", to make just that comparison. The errors of approximations and of host operators are
    reported, and fail the check if they exceed a given `tolerance`.
    """
    if only not in (None, "rtl", "model") or (samples is not None and samples < 1) or seed < 0:
        raise CompileError("--samples must be at least 1, --seed at least 0, and --only either rtl or model")
    engine = Engine("rtl", simulator, progress=progress)
    if inputs is None:
        affordable = _CYCLE_BUDGET // max(design.manifest["cycles_per_inference"], 1)
        arrays = random_samples(design, samples or min(max(affordable, _FEWEST_SAMPLES), _MOST_SAMPLES), seed)
    else:
        arrays = {name: array[:samples] for name, array in load_samples(inputs, design.inputs).items()}
    arrays = on_declared_grids(design, arrays)

    def findings() -> Iterator[Finding]:
        traced = trace(design, arrays)
        for each in traced.hardware if only != "model" else ():
            name = each.segment.entry["name"]
            yield from check_rtl(each, [s for s in design.manifest["streams"] if s["segment"] == name], engine)
        if only != "rtl":
            if progress:
                progress("evaluating the source model")
            yield from check_model(design, arrays, traced, tolerance)

    return Verification(tuple(findings()))
