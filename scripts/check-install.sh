#!/usr/bin/env bash
# Usage: [PYTHON=python3.13] check-install.sh [SOURCE]
# Installs SOURCE, such as git+file:///path/to/pcdist, or else a wheel built from this checkout, into a new
# environment. Then makes that read-only, and uses it as a user would. redis-server must be on PATH.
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
"$environment/bin/pip" install --constraint "$checkout/requirements/run.txt" "$1"
chmod -R a-w "$environment"

mkdir "$scratch/home" "$scratch/project"
cd "$scratch/project"
for name in app worker store; do
    mkdir "$name"
    echo "raise SystemExit('pcdist imported the $name folder of the working directory')" > "$name/__init__.py"
done

check=(env -i HOME="$scratch/home" PATH="$PATH" PCDIST_LOG_LEVEL=WARNING
    "$environment/bin/python" "$checkout/scripts/use_install.py")
# Root may write anywhere, unless it gives that right up.
((EUID != 0)) || check=(setpriv --bounding-set -dac_override --inh-caps -dac_override "${check[@]}")
"${check[@]}"
