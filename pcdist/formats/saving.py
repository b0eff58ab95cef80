"""Puts a circuit on disk."""

import gzip
import os
from pathlib import Path

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.formats.writing import Format, write_circuit

_BY_SUFFIX: dict[str, Format] = {".psdd": "psdd", ".vtree": "vtree", ".dot": "dot", ".gv": "dot"}


def save(circuit: CircuitLike, path: str | os.PathLike[str], *, format: Format | None = None) -> None:
    """`pcdist.save(circuit, "monday.json")`. A name that ends in `.gz` is compressed.

    Without `format`, the suffixes `.psdd`, `.vtree`, `.dot` and `.gv` choose theirs, and any other our own JSON.
    """
    name = Path(path).name.lower()
    format = format or _BY_SUFFIX.get(Path(name.removesuffix(".gz")).suffix, "pcdist")
    data = write_circuit(as_circuit(circuit), format)
    Path(path).write_bytes(gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data)
