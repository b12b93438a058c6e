#!/usr/bin/env bash
# Install Verilator, Icarus, Yosys, Tcl and a C++ compiler into .tools, except those that are on PATH and new enough.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/conda.sh
PATH=$PWD/.tools/bin:$PATH

missing=()

# need PROGRAM OLDEST_VERSION VERSION_FLAG
need() {
  local found
  found=$("$1" "$3" 2> /dev/null | grep -Eo '[0-9]+\.[0-9]+' | head -n 1) || true
  if [ -z "$found" ] || ! printf '%s\n' "$2" "$found" | sort --version-sort --check=quiet; then
    missing+=("$1>=$2")
  fi
}

need verilator 5.036 --version
need iverilog 12.0 -V
need yosys 0.60 -V
command -v g++ > /dev/null || missing+=(cxx-compiler)
command -v tclsh > /dev/null || missing+=(tk)

[ ${#missing[@]} -eq 0 ] && exit
conda_install "$PWD/.tools" "${missing[@]}" && exit

echo "The tests and the demo need: ${missing[*]}" >&2
echo "Put them on PATH (the OSS CAD Suite has Verilator, Icarus and Yosys), or install micromamba, mamba or conda," >&2
echo "which will be used to fetch them from conda-forge. Compiling a model needs none of them." >&2
exit 1
