"""A circuit as the bytes of a file."""

import gzip
import os
from pathlib import Path
from typing import Literal, get_args

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidInput
from pcdist.formats.dot import write_dot
from pcdist.formats.native.writer import write_native
from pcdist.formats.pm.writer import write_pm
from pcdist.formats.psdd_writer import write_psdd, write_vtree

Format = Literal["pcdist", "json", "psdd", "vtree", "dot", "probabilistic-model"]
"""`json` is another name for `pcdist`."""

_BY_SUFFIX: dict[str, Format] = {".psdd": "psdd", ".vtree": "vtree", ".dot": "dot", ".gv": "dot"}
_ONLY_READ = (".jpc", ".spn", ".circuit")
_WRITERS = {
    "pcdist": write_native,
    "json": write_native,
    "psdd": write_psdd,
    "vtree": write_vtree,
    "dot": write_dot,
    "probabilistic-model": write_pm,
}


def write_circuit(circuit: Circuit, format: str = "pcdist") -> bytes:
    if format not in _WRITERS:
        raise InvalidInput(f"The format {format!r} is unknown. Known are {', '.join(get_args(Format))}.")
    return _WRITERS[format](circuit).encode()


def write_file(circuit: Circuit, path: str | os.PathLike[str], format: Format | None) -> None:
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if format is None and suffix in _ONLY_READ:
        raise InvalidInput(f"pcdist reads {suffix} files, but does not write them. Use .json or .psdd.")
    data = write_circuit(circuit, format or _BY_SUFFIX.get(suffix, "pcdist"))
    Path(path).write_bytes(gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data)
