"""A circuit as the bytes of a file."""

import gzip
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidInput
from pcdist.formats.registry import SUFFIXES, WRITERS

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*WRITERS]


def write_circuit(circuit: Circuit, format: str = "pcdist") -> bytes:
    if format not in WRITERS:
        raise InvalidInput(f"The format {format!r} is unknown. Known are {', '.join(WRITERS)}.")
    return WRITERS[format].write(circuit).encode()


def write_file(circuit: Circuit, path: str | os.PathLike[str], format: Format | None) -> None:
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    format = format or next((key for key, writer in WRITERS.items() if suffix in writer.suffixes), None)
    if format is None and suffix in SUFFIXES:
        raise InvalidInput(f"pcdist reads {suffix} files, but does not write them. Use .json or .psdd.")
    data = write_circuit(circuit, format or "pcdist")
    Path(path).write_bytes(gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data)
