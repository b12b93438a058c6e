# Sourced by the set-up scripts: `conda_install PREFIX PACKAGE...` installs from conda-forge, or fails.

conda_install() {
  local prefix=$1 installer
  shift
  for installer in micromamba mamba conda; do
    command -v "$installer" > /dev/null || continue
    local verb=create
    [ -d "$prefix/conda-meta" ] && verb=install
    echo "Installing $* from conda-forge into $prefix"
    "$installer" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" && return
  done
  return 1
}
