#!/bin/sh
# Usage: get-minio.sh TOOLS BIN
# Gets MinIO, the S3 server of the tests, from conda-forge. It is unpacked in TOOLS and linked from BIN.
set -eu
mkdir -p "$1" "$2"
prefix=$(cd "$1" && pwd)/minio

if [ ! -x "$prefix/bin/minio" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "Getting MinIO needs micromamba, mamba or conda. Install one, or put minio on PATH." >&2
        exit 1
    }
    rm -rf "$prefix"
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge minio-server
fi
ln -sf "$prefix/bin/minio" "$2"
