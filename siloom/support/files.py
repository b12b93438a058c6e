"""Read a file within limits, and write one so that a failure leaves its earlier contents."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from siloom.support import limits
from siloom.support.errors import CompileError


def read_file(path: Path) -> bytes:
    """The bytes of a file that the user named."""
    try:
        if path.is_dir() or (path.is_char_device() and path != Path(os.devnull)):
            raise CompileError(f"{path} is a {'folder' if path.is_dir() else 'device'}", remedy="Name a file.")
        limits.FILE_BYTES.check(path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}", remedy="Check the path.") from None


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file at `path` in one step, or not at all."""
    _replace(path, lambda target: target.write_bytes(data))


def copy_atomically(source: Path, path: Path) -> None:
    """The same, for contents that may not fit in memory."""

    def copy(target: Path) -> None:
        with source.open("rb") as reader, target.open("wb") as writer:
            shutil.copyfileobj(reader, writer)

    _replace(path, copy)


def _replace(path: Path, write: Callable[[Path], object]) -> None:
    try:
        if path.exists() and not path.is_file():
            write(path)  # A pipe or a device must be written to, not replaced.
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".siloom-{os.urandom(6).hex()}.partial")
        try:
            write(partial)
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
