#!/bin/sh
# Usage: get-redis.sh TOOLS BIN
# Gets redis-server and redis-cli from conda-forge, apt or Homebrew. The first two are unpacked in the directory TOOLS
# and linked from the directory BIN, so they need no root and start no system service.
set -eu
mkdir -p "$1" "$2"
tools=$(cd "$1" && pwd)
links=$2

has() { command -v "$1" > /dev/null; }

works() { "$1" --version > /dev/null 2>&1; }

link_from() { works "$1/redis-server" && ln -sf "$1/redis-server" "$1/redis-cli" "$links"; }

link_unpacked() { link_from "$tools/conda/bin" || link_from "$tools/apt"; }

from_conda() {
    has "$1" || return
    echo "Getting redis-server from conda-forge with $1"
    rm -rf "$tools/conda"
    "$1" create --quiet --yes --prefix "$tools/conda" --override-channels --channel conda-forge redis-server &&
        link_unpacked
}

private_apt() {
    apt-get -qq -o Dir::State::Lists="$tools/apt/lists" -o Dir::Cache="$tools/apt/cache" \
        -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" "$@"
}

from_apt() {
    has apt-get || return
    echo "Getting redis-server with apt"
    rm -rf "$tools/apt"
    mkdir -p "$tools/apt/lists/partial" "$tools/apt/cache/archives/partial"
    # One broken source fails the update, though the others may be all that we need.
    private_apt update || true
    private_apt install --download-only --reinstall --no-install-recommends redis-server redis-tools || return
    for package in "$tools"/apt/cache/archives/*.deb; do
        dpkg --extract "$package" "$tools/apt/root" || return
    done
    rm -rf "$tools/apt/lists" "$tools/apt/cache"
    libraries=$(find "$tools/apt/root" -name 'lib*.so*' -exec dirname {} \; | sort -u | paste -s -d : -)
    for program in redis-server redis-cli; do
        printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$tools/apt/root/usr/bin/$program" \
            > "$tools/apt/$program"
        chmod +x "$tools/apt/$program"
    done
    link_unpacked
}

from_homebrew() {
    has brew || return
    echo "Getting redis-server with Homebrew"
    brew install redis && link_from "$(brew --prefix redis)/bin"
}

link_unpacked || from_conda micromamba || from_conda mamba || from_conda conda || from_apt || from_homebrew || {
    echo "Could not get redis-server from conda-forge, apt or Homebrew. Install it, and put it on PATH." >&2
    exit 1
}
