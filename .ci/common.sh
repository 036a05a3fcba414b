# Sourced by the scripts beside it. What they download stays in $kept, so a second run starts at once.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
project=$PWD
version=$(<.python-version)
python=python$version
kept=${INKGRAD_CI_DOWNLOADS:-${XDG_CACHE_HOME:-$HOME/.cache}/inkgrad-ci}
mkdir -p "$kept"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONDONTWRITEBYTECODE # the tests start many processes, and each would compile NumPy and Numba again

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need COMMAND PACKAGE...: install Debian's packages unless the command is there.
need() {
    command -v "$1" >/dev/null && return
    shift
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# foreign_python FOLDER CONDA_PLATFORM PACKAGE...: another platform's Python, from conda-forge.
foreign_python() {
    [ -e "$1/.complete" ] && return
    command -v micromamba >/dev/null || { echo "this needs micromamba on the PATH" >&2; exit 1; }
    rm -rf "$1"
    micromamba create -q -y -p "$1" --platform "$2" -c conda-forge --no-pyc "python=$version" "${@:3}"
    touch "$1/.complete"
}

# foreign_packages FOLDER PIP_ARGUMENT...: inkgrad's dependencies for another platform, again whenever they change.
foreign_packages() {
    local folder=$1
    shift
    $python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
        >"$scratch/requirements.txt"
    { cat "$scratch/requirements.txt"; echo "$@"; } >"$scratch/asked"
    cmp -s "$scratch/asked" "$folder/.asked" && return
    rm -rf "$folder"
    $python -m pip install --quiet --no-compile --target "$folder" --python-version "$version" --only-binary :all: \
        -r "$scratch/requirements.txt" "$@"
    cp "$scratch/asked" "$folder/.asked"
}
