"""Reads a file that may hold a circuit or a table."""

import os
import re
from pathlib import PurePath

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidFile, InvalidTable, blaming
from pcdist.formats.contents import decompressed, file_bytes
from pcdist.formats.files import looks_like_circuit, read_circuit
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.pm.hashes import LabelHashes
from pcdist.formats.recognition import refuse_foreign
from pcdist.formats.recordings.recognition import is_recording
from pcdist.formats.registry import SUFFIXES
from pcdist.formats.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from pcdist.formats.tables.paths import is_many
from pcdist.formats.tables.recognition import is_json_lines, is_json_records, is_parquet, is_workbook
from pcdist.table.table import Table

_CIRCUIT_SUFFIXES = (SUFFIXES - {".txt", ""}) | {".pkl", ".pickle", ".pt", ".pth"}
_CIRCUIT_TRACES = re.compile(
    rb"\A\s*c (ids of|file syntax)"  # The comments that open a .psdd or a .jpc.
    rb"|^(psdd|jpc)\b[^,;|]*^[LTDICB]( -?\d+){3}"  # Their records, below a damaged count.
    rb"|^[LT]( -?\d+){3}.*\n(?:.*\n)*?D( \d+){5} -?\d"  # Literals and decisions, without the file's start.
    rb'|^[^\t\n]*?(?<!")"\w+": ?[\[{]',  # JSON without its start. In CSV, these quotes would be doubled.
    re.MULTILINE,
)
_TRACED_BYTES = 4096


def load_circuit_or_table(
    path: str | os.PathLike[str],
    *,
    label_hashes: LabelHashes | None = None,
    table: TableOptions = DEFAULT_TABLE_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
) -> Circuit | Table:
    """Whichever the file holds. A folder is a table in many files. An error names the file."""
    name = os.fspath(path)
    if is_many(path) or is_recording(path):
        from pcdist.formats.tables.reading import load_table

        return load_table(path, limits=limits, **dict(table))
    try:
        with blaming(name):
            data = file_bytes(path, limits)
            return read_circuit_or_table(data, name=name, label_hashes=label_hashes, table=table, limits=limits)
    except OSError as error:
        raise InvalidFile(f"{name} cannot be read: {error.strerror}.") from None


def read_circuit_or_table(
    data: bytes,
    *,
    name: str = "",
    label_hashes: LabelHashes | None = None,
    table: TableOptions = DEFAULT_TABLE_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
) -> Circuit | Table:
    """The content decides. The file's `name` only chooses the error, if the content is neither."""
    content = decompressed(data, limits)
    if not _is_meant_as_circuit(content):
        # Two circuits are compared without the time that importing polars takes.
        from pcdist.formats.tables.reading import read_table

        try:
            return read_table(content, table, limits)
        except InvalidTable as error:
            if _is_surely_table(content):
                raise
            if PurePath(name.lower().removesuffix(".gz")).suffix not in _CIRCUIT_SUFFIXES:
                raise InvalidTable(
                    f"{error} (It is in no known format of circuits, so it was read as a table.)"
                ) from None
    return read_circuit(content, label_hashes=label_hashes, limits=limits)


def _is_meant_as_circuit(content: bytes) -> bool:
    """What is left of a damaged circuit file could pass for a table of text."""
    if _is_surely_table(content):
        return False
    refuse_foreign(content)
    head = content[:_TRACED_BYTES]
    return looks_like_circuit(content) or (b"\0" not in head and bool(_CIRCUIT_TRACES.search(head)))


def _is_surely_table(content: bytes) -> bool:
    # What is left of a circuit's JSON may begin with an array, but it ends as an object.
    is_array = is_json_records(content) and content[-_TRACED_BYTES:].rstrip(b" \t\r\n\0").endswith(b"]")
    return is_array or any(fits(content) for fits in (is_parquet, is_workbook, is_json_lines, is_recording))
