"""Options that give values to inputs or nodes, by name."""

from collections.abc import Mapping, Sequence

from siloom.support.errors import CompileError


def assignments(words: Sequence[str]) -> dict[str, str]:
    """A pass's arguments cannot be mappings, so one is written as `NAME=VALUE` words."""
    return {name: value for name, _, value in (word.rpartition("=") for word in words)}


def by_input[T](given: T | Mapping[str, T], inputs: Sequence[str], flag: str) -> dict[str, T]:
    """Resolve an option of the form `[NAME=]VALUE` against a model's inputs."""
    named: dict[str, T] = dict(given) if isinstance(given, Mapping) else {"": given}
    if unknown := [name for name in named if name and name not in inputs]:
        raise CompileError(
            f"{flag} names {unknown[0]!r}, which is not an input of the model",
            remedy=f"Its inputs are {', '.join(map(repr, inputs))}.",
        )
    return {name: named[name if name in named else ""] for name in inputs if name in named or "" in named}
