#!/usr/bin/env bash
# Usage: [PYTHON=python3.13] check-install.sh [SOURCE]
# Installs SOURCE, such as git+file:///path/to/pcdist, or else a wheel built from this checkout, into a new
# environment: whole and read-only, and as a light client, and uses both as a user would. Then it tries that and
# an editable install beside a project's own `app` and `worker`. redis-server must be on PATH.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

environment=$scratch/environment
"${PYTHON:-python3}" -m venv "$environment"
if (($# == 0)); then
    "$environment/bin/pip" wheel --no-deps --wheel-dir "$scratch" "$checkout"
    set -- "$scratch"/pcdist-*.whl
fi
install=("$environment/bin/pip" install --constraint "$checkout/requirements/run.txt")
use() {
    local check=(env -i HOME="$scratch/home" PATH="$PATH" PCDIST_LOG_LEVEL=WARNING
        "$environment/bin/python" "$checkout/scripts/use_install.py" "$@")
    # Root may write anywhere, unless it gives that right up.
    ((EUID != 0)) || check=(setpriv --bounding-set -dac_override --inh-caps -dac_override "${check[@]}")
    (cd "$scratch/home" && "${check[@]}")
}
mkdir "$scratch/home"

"${PYTHON:-python3}" -m venv "$scratch/robot"
"$scratch/robot/bin/pip" install --requirement "$checkout/requirements/client.txt"
"$scratch/robot/bin/pip" install --no-deps "$1"

"${install[@]}" "$1"
chmod -R a-w "$environment"
use whole "$scratch/robot"
chmod -R u+w "$environment"
use neighbours

"${install[@]}" --no-deps --editable "$checkout"
use neighbours
