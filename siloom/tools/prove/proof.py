"""The verdicts on a build, as a listing and as JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from siloom.support.arrays import Array
from siloom.tools.prove.obligation import Obligation, Status


@dataclass(frozen=True)
class Proof:
    """True only if every obligation is proved. `refuted` says whether any is shown to be false.

    `counterexamples` has samples of the model's inputs, as `run` takes them, and `samples` the number of the one that
    shows each refuted obligation, by its name.
    """

    obligations: Sequence[Obligation]
    counterexamples: Mapping[str, Array]
    samples: Mapping[str, int]

    def __bool__(self) -> bool:
        return bool(self.obligations) and all(each.status == Status.PROVED for each in self.obligations)

    @property
    def refuted(self) -> list[Obligation]:
        return [each for each in self.obligations if each.status == Status.REFUTED]

    @property
    def summary(self) -> str:
        counts = Counter(each.status for each in self.obligations)
        tally = ", ".join(f"{counts[status]} {status}" for status in Status)
        if self.refuted:
            return f"{tally}: the design fails its proof."
        return f"{tally}: every obligation holds." if self else f"{tally}: the proof is incomplete."

    def __str__(self) -> str:
        width, lines = max(map(len, Status)), []
        for each in self.obligations:
            sample = f" (sample {self.samples[each.name]})" if each.name in self.samples else ""
            lines += [f"{each.status:{width}}  {each.name}", f"{'':{width}}    {each.reason}{sample}"]
        return "\n".join([*map(_printable, lines), self.summary])

    def to_json(self) -> dict[str, Any]:
        return {
            "obligations": [
                {"name": each.name, "status": each.status, "reason": each.reason, "sample": self.samples.get(each.name)}
                for each in self.obligations
            ]
        }


def _printable(line: str) -> str:
    """A node's name must not be able to forge a line of the listing."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line)
