#!/usr/bin/env bash
# Make .venv with a Python that CIRCT has wheels for. Set PYTHON to choose the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/conda.sh

suitable() {
  "$1" -c 'import sys; sys.exit(not (3, 13) <= sys.version_info < (3, 15))' 2> /dev/null
}

if suitable .venv/bin/python; then
  .venv/bin/python -m pip --version > /dev/null 2>&1 || .venv/bin/python -m ensurepip
  exit
fi
for python in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.14; do
  suitable "$python" && "$python" -m venv .venv && exit
done
conda_install "$PWD/.tools" python=3.13 && .tools/bin/python -m venv .venv && exit

echo "siloom needs Python 3.13 or 3.14, with its venv module." >&2
echo "Install one and put it on PATH, or install micromamba, which will be used to fetch one." >&2
exit 1
