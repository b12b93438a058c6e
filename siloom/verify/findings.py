"""What a verification found."""

from dataclasses import dataclass

import numpy as np

from siloom.support.arrays import Array


@dataclass(frozen=True)
class Finding:
    """One check. If it failed on a tensor, `tensor` is the first that differs."""

    ok: bool
    text: str
    tensor: str | None = None


@dataclass(frozen=True)
class Verification:
    """True if every check held."""

    findings: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return all(finding.ok for finding in self.findings)

    def __str__(self) -> str:
        return "\n".join(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.text}" for finding in self.findings)


def first_difference(what: str, tensor: str, wrong: Array, got: Array, expected: Array) -> Finding:
    """A failure that points at one element. The arrays have the samples along their first axis."""
    sample, *index = where = tuple(map(int, np.argwhere(wrong)[0]))
    text = (
        f"{what}: the first tensor that differs is {tensor!r}, in {wrong.sum():,} of {wrong.size:,} values; "
        f"sample {sample} has {got[where]} at {index}, and should have {expected[where]}"
    )
    return Finding(False, text, tensor)
