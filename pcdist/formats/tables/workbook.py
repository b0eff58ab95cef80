"""Turns a sheet of an .xlsx workbook into delimited text, so that titles, headers and totals are found alike."""

import csv
import io
import warnings
import zipfile
from typing import Any

import openpyxl

from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.tables.options import TableOptions
from pcdist.table.table import listed

SEPARATOR = "\t"
_LAST_ROW = 1 << 20


def sheet_text(content: bytes, options: TableOptions, limits: Limits) -> bytes:
    """A line for each row of the sheet. A formula stands for the value that was saved with it."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        limits.check("max_bytes", unpacked, "bytes after decompression")
        # openpyxl warns of every style and extension that it does not know.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return _text(_chosen(workbook.worksheets, options.sheet), options.decimal or ".", limits)
    except (PcdistError, MemoryError):
        raise
    except Exception:  # Damage shows as any error of zip, XML or openpyxl.
        raise InvalidTable("The workbook is damaged or truncated. Copy or save it again.") from None


def _chosen(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        # The size that a sheet states is often wrong.
        sheet.reset_dimensions()
    titles = {sheet.title.casefold(): sheet for sheet in sheets}
    if name is not None:
        if name.casefold() not in titles:
            raise InvalidTable(f"There is no `sheet` {name!r}, only {listed([each.title for each in sheets])}.")
        return titles[name.casefold()]
    contents = {sheet: _content(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    most = max(contents.values())
    chosen = [sheet for sheet, content in contents.items() if content == most]
    if len(chosen) > 1 and any(most):
        raise InvalidTable(f"The workbook has the sheets {listed([each.title for each in chosen])}. Set `sheet`.")
    return chosen[0]


def _content(sheet: Any) -> tuple[bool, bool, bool]:
    """Whether it has rows of numbers, rows of several cells, and anything at all. Notes have only the last."""
    rows = [[cell for cell in row if cell is not None] for row in sheet.iter_rows(max_row=100, values_only=True)]
    numeric = sum(any(type(cell) in (int, float) for cell in row) for row in rows)
    return numeric > 1, numeric > 1 or sum(len(row) > 1 for row in rows) > 1, any(rows)


def _text(sheet: Any, mark: str, limits: Limits) -> bytes:
    file = io.StringIO()
    writer, width = csv.writer(file, delimiter=SEPARATOR, lineterminator="\n"), 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        if number > _LAST_ROW:
            raise ValueError("past the last row that a sheet can have")
        limits.check("max_bytes", file.tell(), "bytes of text")
        cells = [_written(cell, mark) for cell in row]
        # A row ends with its last filled cell.
        width = max(width, len(cells))
        writer.writerow(cells + [None] * (width - len(cells)) if set(cells) - {None} else [])
    return file.getvalue().encode()


def _written(cell: Any, mark: str) -> Any:
    """Numbers get the decimal mark that was given for those that are stored as text."""
    if isinstance(cell, float):
        return repr(cell).replace(".", mark)
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell
