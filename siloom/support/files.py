"""Write a file so that a failure leaves its earlier contents."""

import os
from pathlib import Path

from siloom.support.errors import CompileError


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file at `path` in one step, or not at all."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device must be written to, not replaced.
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".siloom-{os.urandom(6).hex()}.partial")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from None


def write_error(path: Path, error: OSError) -> CompileError:
    """The message for a write that the system refused."""
    return CompileError(
        f"cannot write {path}: {error.strerror or error}",
        remedy="Check the path, its permissions and the free space. What was there before is unchanged.",
    )
