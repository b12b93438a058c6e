"""The one exception that users are meant to see."""

_LONGEST_LINE = 1000


def _shortened(line: str) -> str:
    """Names and lists from the user's file can be of any length."""
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE // 2]} ... {line[-_LONGEST_LINE // 3 :]}"


class CompileError(Exception):
    """A failure that the user can mend: its cause, the node it concerns if any, and the remedy."""

    def __init__(self, cause: str, *, node: str | None = None, remedy: str | None = None) -> None:
        self.cause, self.node, self.remedy = cause, node, remedy
        where = f"node {node!r}: " if node else ""
        message = where + cause + (f"\n{remedy}" if remedy else "")
        super().__init__("\n".join(map(_shortened, message.split("\n"))))


class Unquantised(CompileError):
    """The cause is float data or float weights that no quantiser rounds."""


class TooManyWeights(CompileError):
    """The device cannot hold the weights at any rate."""


class InvalidModel(CompileError):
    """The model itself is at fault, so moving the node to the host would only hide it."""


class Misfit(CompileError):
    """A retrained model differs from the first in something that is wired into the hardware."""
