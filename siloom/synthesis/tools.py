"""Finding and running the programs of synthesis."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from siloom.support.errors import CompileError


def find(program: str, install: str) -> str:
    """pip puts programs beside the interpreter, which is not on `PATH` unless its environment is activated."""
    folders = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    if (found := shutil.which(program, path=folders)) is None:
        raise CompileError(f"{program} is not on PATH: install it with `{install}`")
    return found


def call(command: Sequence[str], folder: Path) -> None:
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if done.returncode:
        lines = done.stdout.splitlines()
        errors = [line for line in lines if "error" in line.lower()][:3] or lines[-3:]
        shown = "".join(f"\n  {line.strip()[:200]}" for line in errors)
        raise CompileError(f"{Path(command[0]).name} failed with status {done.returncode}:{shown}")
