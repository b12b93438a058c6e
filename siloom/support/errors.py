"""The one exception that users are meant to see."""


class CompileError(Exception):
    """A failure that the user can mend: its cause, the node it concerns if any, and the remedy."""

    def __init__(self, cause: str, *, node: str | None = None, remedy: str | None = None) -> None:
        self.cause, self.node, self.remedy = cause, node, remedy
        where = f"node {node!r}: " if node else ""
        super().__init__(where + cause + (f"\n{remedy}" if remedy else ""))


class Unquantised(CompileError):
    """The cause is float data or float weights that no quantiser rounds."""


class InvalidModel(CompileError):
    """The model itself is at fault, so moving the node to the host would only hide it."""
