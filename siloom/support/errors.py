"""The one exception that users are meant to see."""


class CompileError(Exception):
    """A failure that the user can mend: its cause, the node it concerns if any, and the remedy."""

    def __init__(self, cause: str, *, node: str | None = None, remedy: str | None = None) -> None:
        self.cause, self.node, self.remedy = cause, node, remedy
        where = f"node {node!r}: " if node else ""
        super().__init__(where + cause + (f"\n{remedy}" if remedy else ""))
