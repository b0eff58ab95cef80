"""Puts a circuit on disk."""

import gzip
import os
from pathlib import Path

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.errors import InvalidInput
from pcdist.formats.writing import Format, write_circuit

_BY_SUFFIX: dict[str, Format] = {".psdd": "psdd", ".vtree": "vtree", ".dot": "dot", ".gv": "dot"}
_ONLY_READ = (".jpc", ".spn", ".circuit")


def save(circuit: CircuitLike, path: str | os.PathLike[str], *, format: Format | None = None) -> None:
    """`pcdist.save(circuit, "monday.json")`. A name that ends in `.gz` is compressed.

    Without `format`, the suffixes `.psdd`, `.vtree`, `.dot` and `.gv` choose theirs, and any other our own JSON.
    """
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if format is None and suffix in _ONLY_READ:
        raise InvalidInput(f"pcdist reads {suffix} files, but does not write them. Use .json or .psdd.")
    data = write_circuit(as_circuit(circuit), format or _BY_SUFFIX.get(suffix, "pcdist"))
    Path(path).write_bytes(gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data)
