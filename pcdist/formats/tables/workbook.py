"""Turns a sheet of an .xlsx workbook into delimited text, so that titles, headers and totals are found alike."""

import csv
import io
import warnings
import zipfile
from typing import Any

import openpyxl
import polars as pl

from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.spellings import AMBIGUOUS, Mark
from pcdist.formats.tables.text import text_cells
from pcdist.formats.tables.vocabulary import Vocabulary
from pcdist.table.table import listed

_SEPARATOR = "\t"
_STORED_POINT = "\0"
"""Stands for the point of a stored number, until the decimal mark is known. No cell can hold it."""
_LAST_ROW = 1 << 20


def workbook_cells(content: bytes, options: TableOptions, limits: Limits) -> Cells:
    """A formula stands for the value that was saved with it."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        limits.check("max_bytes", unpacked, "bytes after decompression")
        # openpyxl warns of every style and extension that it does not know.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            text, stored_as_text = _text(_chosen(workbook.worksheets, options.sheet), limits)
    except (PcdistError, MemoryError):
        raise
    except Exception:  # Damage shows as any error of zip, XML or openpyxl.
        raise InvalidTable("The workbook is damaged or truncated. Copy or save it again.") from None
    mark = options.decimal or _mark_of(stored_as_text)
    as_text = options.model_copy(update={"separator": _SEPARATOR, "encoding": "utf-8", "decimal": mark})
    return text_cells(text.replace(_STORED_POINT, mark or ".").encode(), as_text, limits)._replace(decimal=mark)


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


def _text(sheet: Any, limits: Limits) -> tuple[str, set[str]]:
    """A line of equally many cells for each row, and the distinct cells that are stored as text."""
    file = io.StringIO()
    writer = csv.writer(file, delimiter=_SEPARATOR, lineterminator="\n")
    widths, texts = list[int](), set[str]()
    for row in sheet.iter_rows(values_only=True):
        if len(widths) == _LAST_ROW:
            raise ValueError("past the last row that a sheet can have")
        limits.check("max_bytes", file.tell(), "bytes of text")
        cells = list(map(_written, row))
        # A row ends with its last cell that has a value or a style.
        while cells and cells[-1] in (None, ""):
            cells.pop()
        writer.writerow(cells)
        widths.append(len(cells))
        texts.update(cell for cell in row if isinstance(cell, str))
    widest = max(widths, default=0)
    limits.check("max_bytes", widest * len(widths), "cells")
    lines = zip(file.getvalue().splitlines(), widths, strict=True)
    return "".join(f"{line}{_SEPARATOR * (widest - width)}\n" if width else "\n" for line, width in lines), texts


def _written(cell: Any) -> Any:
    if isinstance(cell, float):
        return repr(cell).replace(".", _STORED_POINT)
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell


def _mark_of(texts: set[str]) -> Mark | None:
    """Numbers that are stored as text may have any decimal mark, and the stored ones say nothing about it."""
    vocabulary = Vocabulary(pl.Series(sorted(texts), dtype=pl.String))
    if vocabulary.proves(".").any():
        return "."
    if vocabulary.proves(",").any():
        return ","
    if (doubtful := vocabulary.matches(AMBIGUOUS) & vocabulary.matches(",")).any():
        raise InvalidTable(
            f"The workbook has {shown(vocabulary.texts[int(doubtful.argmax())])} as text, whose comma may be a "
            "decimal mark or stand between thousands. Set `decimal` to '.' or ','."
        )
    return None
