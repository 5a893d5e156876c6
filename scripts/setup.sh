# shellcheck shell=bash
# Installs what is missing, for the scripts that source this file. What Debian lacks goes into fortwarp's cache folder.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/fortwarp
PATH=$cache/bin:$PATH:/usr/sbin

step() { printf '\n== %s\n' "$*"; }

has() { command -v "$1" >/dev/null; }

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Takes PROGRAM:PACKAGE pairs, and installs the packages whose programs are missing.
need_debian() {
    local pair packages=()
    for pair; do
        has "${pair%%:*}" || packages+=("${pair#*:}")
    done
    ((${#packages[@]})) || return 0
    if ! has apt-get || { ((EUID != 0)) && ! has sudo; }; then
        echo "Without apt-get and root or sudo, please install these yourself: ${packages[*]}" >&2
        return 1
    fi
    step "Installing ${packages[*]}"
    as_root apt-get update -q
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${packages[@]}"
}

# Takes PROGRAM:PACKAGE:SERVICE triples. The tests start servers of their own, so a new package's service is switched off.
need_servers() {
    local triple service new=()
    for triple; do
        has "${triple%%:*}" || new+=("${triple##*:}")
    done
    need_debian "${@%:*}"
    [[ -d /run/systemd/system ]] || return 0
    for service in "${new[@]}"; do
        as_root systemctl disable --now "$service"
    done
}

# Unpacks a wheel into a folder of the cache, which appears only once it is complete.
need_wheel() {
    local folder=$cache/$1 requirement=$2
    [[ -d $folder ]] && return
    python3 -m pip --version >/dev/null 2>&1 || need_debian pip3:python3-pip
    step "Installing $requirement into $folder"
    rm -rf "$folder.partial"
    python3 -m pip install --quiet --only-binary :all: --target "$folder.partial" "$requirement"
    mv "$folder.partial" "$folder"
}

# Version 12 serves both CUDA 12 and CUDA 13 drivers, and still knows the V100.
need_nvrtc() {
    [[ -n ${FORTWARP_NVRTC:-} ]] || need_wheel nvrtc 'nvidia-cuda-nvrtc-cu12==12.9.*'
}

# Installs a package of conda-forge, and puts only the named programs on the path.
need_conda_forge() {
    local specification=$1 prefix=$cache/${1%%[=<>]*} program
    shift
    step "Installing $specification from conda-forge into $prefix"
    rm -rf "$prefix"
    if has micromamba; then
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$specification"
    else
        need_wheel rattler py-rattler
        PYTHONPATH=$cache/rattler python3 - "$specification" "$prefix" <<'PYTHON'
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def create(specification, prefix):
    records = await solve(["conda-forge"], [specification], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

asyncio.run(create(*sys.argv[1:]))
os._exit(0)  # The installer's threads can crash an interpreter that is shutting down.
PYTHON
    fi
    mkdir -p "$cache/bin"
    for program; do
        ln -sf "$prefix/bin/$program" "$cache/bin/$program"
    done
    hash -r
}

# Whether a program is there, and the first version number that it prints is at least the given one.
has_version() {
    local found
    has "$1" && found=$("$1" --version) && [[ $found =~ [0-9]+\.[0-9]+ ]] &&
        printf '%s\n' "$2" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

need_node() {
    { has_version node 20.0 && has npm; } || need_conda_forge 'nodejs=22' node npm npx
}

need_rust() {
    if ! has cargo; then
        echo "Rust is missing: install it with rustup, then run this again." >&2
        return 1
    fi
    need_debian cc:build-essential make:make
}
