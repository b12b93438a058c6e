"""Put a build into a directory, all or nothing, among files that may be the user's.

A save holds a lock on the directory, writes everything into a staging folder, and only then swaps files by renaming.
While it swaps, a journal lists the new files. Whoever finds that journal, this process after an error or the next one
after a kill, renames everything back.
"""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from siloom.support.errors import CompileError
from siloom.support.files import write_error

MANIFEST = "manifest.json"

_LEDGER = ".siloom-files.json"
"""The digest of each file that siloom wrote. It outlives a damaged manifest, so that compiling again mends a build."""

_STAGING = ".siloom-staging"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_inside(name: str) -> bool:
    """Whether a name from a manifest stays within the build directory."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name


def file_of(files: Mapping[str, bytes], name: str) -> bytes:
    """A file that a build's manifest names, though the user may have deleted it."""
    if name not in files:
        raise CompileError(f"the build lacks {name}", remedy="Compile or update it again.")
    return files[name]


def check_writable(directory: Path) -> None:
    """Refuse, before a long compile, a directory that the result could not be saved in."""
    try:
        existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    except OSError as error:
        raise write_error(directory, error) from None
    if not existing.is_dir():
        raise CompileError(f"{existing} is a file, and the output must be a directory", remedy="Choose another -o.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise CompileError(f"cannot write to {existing}", remedy="Choose another -o, or change its permissions.")


def write_build(directory: Path, files: Mapping[str, bytes]) -> None:
    """Make `files` the build in `directory`, removing what is left of an earlier build and nothing else."""
    check_writable(directory)
    ledger = json.dumps({name: digest(data) for name, data in sorted(files.items())}, indent=0).encode()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with _locked(directory):
            _roll_back(directory)
            displaced = _displaced(directory, files)
            try:
                _swap(directory, {**files, _LEDGER: ledger}, displaced)
            finally:
                _roll_back(directory)
            _remove_empty_folders(directory, displaced)
    except OSError as error:
        raise write_error(directory, error) from None


@contextmanager
def reading(directory: Path) -> Iterator[None]:
    """Keep compiles out of the directory, so that all that is read belongs to one build."""
    with _locked(directory):
        if (directory / _STAGING / "journal").exists():
            _roll_back(directory)
        yield


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _written_before(directory: Path) -> dict[str, str]:
    """The digests of the earlier build's files: from the ledger, or from the manifest if a copy lost that."""
    with suppress(OSError, ValueError, AttributeError):
        return {name: code for name, code in json.loads((directory / _LEDGER).read_bytes()).items() if is_inside(name)}
    with suppress(OSError, ValueError, AttributeError, KeyError, TypeError):
        manifest = json.loads((directory / MANIFEST).read_bytes())
        if manifest["generator"].startswith("siloom"):
            return {name: code for name, code in manifest["files"].items() if is_inside(name)} | {MANIFEST: ""}
    return {}


def _displaced(directory: Path, files: Mapping[str, bytes]) -> list[str]:
    """The files that must make way. One that the new build lacks stays if the user has edited it since."""
    ours = _written_before(directory)
    replaced = [name for name in files if os.path.lexists(directory / name)]
    for name in replaced:
        if name not in ours or (directory / name).is_dir():
            raise CompileError(
                f"{directory / name} is in the way, and siloom did not write it",
                remedy="Move it, or choose another output directory.",
            )
    stale = [
        name
        for name, code in ours.items()
        if name not in files and (directory / name).is_file() and digest((directory / name).read_bytes()) == code
    ]
    return [*replaced, *stale, *([_LEDGER] if (directory / _LEDGER).exists() else [])]


def _swap(directory: Path, files: Mapping[str, bytes], displaced: Iterable[str]) -> None:
    staging = directory / _STAGING
    for name, data in files.items():
        (staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / "new" / name).write_bytes(data)
    (staging / "draft").write_text(json.dumps(list(files)))
    (staging / "draft").rename(staging / "journal")
    # The manifest leaves first and arrives last, so a tool that takes no lock never sees it beside other files.
    for name in sorted(displaced, key=lambda name: name != MANIFEST):
        _move(directory / name, staging / "old" / name)
    for name in sorted(files, key=lambda name: name == MANIFEST):
        _move(staging / "new" / name, directory / name)
    (staging / "journal").unlink()


def _roll_back(directory: Path) -> None:
    """Undo a swap that did not finish, and clear the staging folder. This too may be interrupted and repeated."""
    staging = directory / _STAGING
    if (staging / "journal").exists():
        for name in filter(is_inside, json.loads((staging / "journal").read_text())):
            if not (staging / "new" / name).exists() and (directory / name).exists():
                _move(directory / name, staging / "new" / name)
        for path in [path for path in (staging / "old").rglob("*") if not path.is_dir()]:
            _move(path, directory / path.relative_to(staging / "old"))
        (staging / "journal").unlink()
    shutil.rmtree(staging, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _remove_empty_folders(directory: Path, names: Iterable[str]) -> None:
    for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (directory / folder).rmdir()
