"""Whatever holds a circuit or a table, as an id or as a file to upload.

A file is sent as it is. Only an object in memory or a recording makes this import NumPy or polars.
"""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from pcdist.errors import InvalidFile
from pcdist.formats.recordings.recognition import is_recording
from pcdist.formats.tables.paths import is_many, log_files
from pcdist.learn.refit.options import Refitted
from pcdist.learn.scores import Learned
from pcdist.protocol.requests import NewCircuit
from pcdist.protocol.resources import ID, MAX_NAME_LENGTH, MODEL, VERSION, Stored

if TYPE_CHECKING:
    from pcdist.bridge.coerce import CircuitLike
    from pcdist.table.table import Table

_RECORDING_PACKAGES = ("polars", "mcap", "rosbags", "pyulog", "h5py", "zstandard")


class Frame(Protocol):
    """A data frame of polars or pandas."""

    @property
    def columns(self) -> Any: ...


class Array(Protocol):
    def __array__(self) -> Any: ...


Reference = str | Stored | Learned | Refitted | NewCircuit
"""An id, or a reply that has one."""
FileSource = str | os.PathLike[str] | bytes
CircuitSource: TypeAlias = "Reference | FileSource | CircuitLike"
TableSource: TypeAlias = "str | Stored | FileSource | Table | Frame | Array | Mapping[str, Any] | list[Any]"


class File(NamedTuple):
    content: bytes
    name: str | None = None
    warnings: tuple[str, ...] = ()
    row_rate: float | None = None
    """If it is the table of a recording."""

    def part(self, fallback: str) -> tuple[str, bytes]:
        return self.name or fallback, self.content


def id_of(reference: Reference) -> str:
    if isinstance(reference, Learned | Refitted | NewCircuit):
        return reference.circuit
    if isinstance(reference, Stored):
        return reference.upload_id or reference.id
    return reference


def stored_id(source: Any) -> str | None:
    """Text is an id if it looks like one and names no file."""
    if isinstance(source, str | os.PathLike) and names_version(source):
        return os.fspath(source)
    if isinstance(source, str):
        return source if ID.fullmatch(source) and not Path(source).exists() else None
    return id_of(source) if isinstance(source, Reference) else None


def names_version(source: str | os.PathLike[str]) -> bool:
    """Such as arm@deployed, unless there is a file of that name."""
    return bool(re.fullmatch(f"{MODEL}@{VERSION}", os.fspath(source))) and not Path(source).exists()


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | bytes)


def is_table(source: Any) -> bool:
    """A single file may be one too, which only its content tells."""
    has_rows = any(hasattr(source, trait) for trait in ("columns", "__array__", "rows_for"))
    return has_rows or isinstance(source, Mapping | list | tuple) or is_many(source) or _is_made_here(source)


def is_read_by_service(source: Any) -> bool:
    return (is_file(source) or is_many(source)) and not _is_made_here(source)


def _is_made_here(source: Any) -> bool:
    """A recording is mostly pictures, so only its table is sent. The light client cannot make that."""
    if not (is_file(source) or is_many(source)) or not all(map(find_spec, _RECORDING_PACKAGES)):
        return False
    return any(is_recording(path) for _, path in log_files(source)) if is_many(source) else is_recording(source)


def read_file(source: FileSource) -> File:
    if isinstance(source, bytes):
        return File(source)
    path = Path(source)
    try:
        return File(path.read_bytes(), _sendable(path.name))
    except OSError as error:
        raise InvalidFile(f"{path} cannot be read: {error.strerror}.") from None


def circuit_file(source: Any) -> File:
    """A live model is converted here, in the only process that knows what the hashes of its labels mean."""
    if is_file(source):
        return read_file(source)
    from pcdist.bridge.coerce import as_circuit
    from pcdist.formats.writing import write_circuit

    circuit = as_circuit(source)
    return File(write_circuit(circuit), warnings=circuit.warnings)


def structure_file(source: Any) -> File:
    if is_file(source):
        return read_file(source)
    from pcdist.learn.structures import as_structure

    return circuit_file(as_structure(source))


def table_files(source: Any, options: Mapping[str, Any]) -> list[File]:
    """A table in memory or a recording is typed here, and sent as Parquet, which loses no digit."""
    is_sent = is_read_by_service(source)
    if is_sent and is_many(source):
        folder = f"{Path(source).resolve().name}/" if is_file(source) and Path(source).is_dir() else ""
        # The folder only names the log. One such as arm=left would pass for a partition.
        folder = folder.replace("=", " ")
        return [read_file(path)._replace(name=_sendable(folder + name)) for name, path in log_files(source)]
    if is_sent:
        return [read_file(source)]
    from pcdist.bridge.tables import as_table
    from pcdist.formats.tables.writing import write_parquet

    name = _sendable(Path(source).resolve().name) if isinstance(source, str | os.PathLike) else None
    table = as_table(source, **options)
    return [File(write_parquet(table), name, row_rate=table.row_rate)]


def _sendable(name: str) -> str:
    return name.encode(errors="replace").decode()[-MAX_NAME_LENGTH:]
