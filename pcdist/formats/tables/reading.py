"""Reads a table from a file, whose content alone tells its format."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from typing import Unpack

from pcdist import keywords
from pcdist.errors import InvalidFile, InvalidTable, blaming
from pcdist.formats.contents import decompressed, file_bytes
from pcdist.formats.files import holds_circuit, looks_like_circuit
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.recognition import head_of, refuse_foreign
from pcdist.formats.recordings.recognition import is_recording
from pcdist.formats.tables.cells import Cells
from pcdist.formats.tables.folders import dataset_of_tasks, task_names, with_partitions, with_task_names
from pcdist.formats.tables.json_lines import json_lines_cells, json_records_cells
from pcdist.formats.tables.lines import text_encoding, text_lines, without_torn_end
from pcdist.formats.tables.many_files import joined_table
from pcdist.formats.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from pcdist.formats.tables.parquet import parquet_cells
from pcdist.formats.tables.paths import is_many, log_files
from pcdist.formats.tables.recognition import is_json_lines, is_json_records, is_parquet, is_workbook
from pcdist.formats.tables.text import text_cells
from pcdist.formats.tables.typed import typed_table
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table

FilePath = str | os.PathLike[str]

_KNOWN = "CSV, TSV, Parquet, JSON Lines, a JSON array of objects or .xlsx"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook, or one with a password",
    b"ARROW1": "an Arrow file",
    b"MATLAB 5": "a MAT-file",
    b"MATLAB 7": "a MAT-file",
    b"%PDF": "a PDF",
    b"\x93NUMPY": "a NumPy array",
    b"{": "JSON",
    b"[[": "JSON",
    b"[\n": "JSON",
    b"[\r": "JSON",
    b"<!": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
}


@spelt_out(TableOptions)
def load_table(
    path: FilePath | Sequence[FilePath],
    *,
    limits: Limits = DEFAULT_LIMITS,
    **options: Unpack[keywords.TableOptionsDict],
) -> Table:
    """Read CSV, TSV, Parquet, JSON Lines, .xlsx or a recording.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> pcdist.load_table(path("robot_before.csv"), kinds={"attempts": "symbolic"}).rows
    1000

    Parameters
    ----------
    path
        A file. A folder, a pattern or a list of files is read as one table.
    limits
        The largest file and table to accept.

    Returns
    -------
    Table
        Its `warnings` list what was left out, and each doubtful reading.
    """
    checked = TableOptions.checked(**options)
    try:
        if not is_many(path):
            with blaming(str(path)):
                return read_table(Path(path), checked, limits)  # type: ignore[arg-type]
        files = log_files(path)
        with nullcontext() if isinstance(path, list | tuple) else blaming(str(path)):
            return read_log(files, checked, limits)
    except OSError as error:
        raise InvalidTable(f"{error.filename} cannot be read: {error.strerror}.") from None


def read_table(
    file: bytes | Path, options: TableOptions = DEFAULT_TABLE_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Table:
    """A recording at a path is never in memory as a whole, so it may have any size."""
    if not is_recording(file):
        file = _bytes(file, limits)  # Only now can a pipe be looked into.
        if not is_recording(file):
            return typed_table(_cells(decompressed(file, limits), options, limits), options, limits)
    from pcdist.formats.tables.recorded import recording_cells  # Its libraries are slow to import.

    return typed_table(recording_cells(file, options, limits), options, limits)


def read_log(files: Iterable[tuple[str, bytes | Path]], options: TableOptions, limits: Limits) -> Table:
    """One table from these names and contents. The limits hold for all together."""
    files = list(files)
    task_lists = {}
    for name, file in files:
        if (dataset := dataset_of_tasks(name)) is not None:
            with blaming(name):
                task_lists[dataset] = task_names(_bytes(file, limits), limits)
    cells = _each_cells([each for each in files if dataset_of_tasks(each[0]) is None], options, limits)
    whole = ((name, with_task_names(with_partitions(own, name), name, task_lists, options)) for name, own in cells)
    return joined_table(whole, options, limits)


def _each_cells(
    files: list[tuple[str, bytes | Path]], options: TableOptions, limits: Limits
) -> Iterator[tuple[str, Cells]]:
    size = 0
    for are_recordings, group in groupby(files, key=lambda each: is_recording(each[1])):
        if are_recordings:
            from pcdist.formats.tables.recorded import each_recording_cells

            yield from each_recording_cells(list(group), options, limits)
            continue
        for name, file in group:
            with blaming(name):
                content = decompressed(_bytes(file, limits), limits)
                limits.check("max_bytes", size := size + len(content), "bytes, with the files before it")
                found = _cells(content, options, limits) if content.strip() else Cells([], [])
            yield name, found


def _bytes(file: bytes | Path, limits: Limits) -> bytes:
    return file if isinstance(file, bytes) else file_bytes(file, limits)


def _cells(content: bytes, options: TableOptions, limits: Limits) -> Cells:
    if is_parquet(content):
        return parquet_cells(content, limits, options.drop)
    if is_workbook(content):
        from pcdist.formats.tables.workbook import workbook_cells  # Its library is slow to import.

        return workbook_cells(content, options, limits)
    content, warnings = without_torn_end(content, options)
    cells = _cells_of_text(content, options, limits)
    return cells._replace(warnings=[*warnings, *cells.warnings])


def _cells_of_text(content: bytes, options: TableOptions, limits: Limits) -> Cells:
    if is_json_lines(content):
        return json_lines_cells(text_lines(content, text_encoding(content, options)[0], options), limits)
    try:
        if is_json_records(content):
            return json_records_cells(content, limits)
        refuse_foreign(content)
    except InvalidFile as error:
        raise InvalidTable(str(error)) from None
    if not options.separator:
        _refuse_other_formats(content)
    return text_cells(content, options, limits)


def _refuse_other_formats(content: bytes) -> None:
    if looks_like_circuit(content) and holds_circuit(content):
        raise InvalidTable(
            "The file holds a circuit, but a table of rows is needed here. `compare` takes circuits too. "
            "If it is a table after all, set `separator`."
        )
    for start, description in _OTHER_FORMATS.items():
        if content[:100].removeprefix(codecs.BOM_UTF8).lstrip().startswith(start):
            raise InvalidTable(f"The file seems to be {description}. Save the table as {_KNOWN}.")
    if re.match(r'(?:\s*+(?:#|//|```)[^\n]*+)++\s*+(?:\[\s*+)?\{\s*+"', head_of(content)):
        raise InvalidTable("The file seems to be JSON below a comment or a code fence. Remove those lines.")
