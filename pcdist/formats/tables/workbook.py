"""Turns a sheet of an .xlsx workbook into delimited text, so that titles, headers and totals are found alike."""

import csv
import io
from collections import defaultdict
from itertools import islice
from typing import Any

import polars as pl
from openpyxl.utils.cell import get_column_letter

from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, check_filling, shown
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.sheets import Sheet, Workbook
from pcdist.formats.tables.spellings import AMBIGUOUS, Mark
from pcdist.formats.tables.text import text_cells
from pcdist.formats.tables.vocabulary import Vocabulary
from pcdist.table.table import listed

_SEPARATOR = "\t"
_STORED_POINT = "\0"
"""Stands for the point of a stored number, until the decimal mark is known. No cell can hold it."""
_TELLING_ROWS = 100


def workbook_cells(content: bytes, options: TableOptions, limits: Limits) -> Cells:
    """A formula stands for the value that was saved with it."""
    try:
        workbook = Workbook(content, limits)
        sheet = _SheetText(workbook, _chosen(workbook, options.sheet), limits)
    except (PcdistError, MemoryError):
        raise
    except Exception:  # Damage shows as any error of zip or XML, or of a lookup.
        raise InvalidTable("The workbook is damaged or truncated. Copy or save it again.") from None
    mark = options.decimal or _mark_of(sheet.stored_as_text)
    as_text = options.model_copy(update={"separator": _SEPARATOR, "encoding": "utf-8", "decimal": mark})
    cells = text_cells(sheet.text.replace(_STORED_POINT, mark or ".").encode(), as_text, limits)
    sheet.refuse_uncalculated(cells, options)
    return cells._replace(decimal=mark)


def _chosen(workbook: Workbook, name: str | None) -> Sheet:
    sheets = workbook.sheets
    titles = {sheet.title.casefold(): sheet for sheet in sheets}
    if name is not None:
        if name.casefold() not in titles:
            raise InvalidTable(f"There is no `sheet` {name!r}, only {listed([each.title for each in sheets])}.")
        return titles[name.casefold()]
    contents = {sheet: _content(workbook, sheet) for sheet in sheets if sheet.is_visible}
    most = max(contents.values())
    chosen = [sheet for sheet, content in contents.items() if content == most]
    if len(chosen) > 1 and any(most):
        raise InvalidTable(f"The workbook has the sheets {listed([each.title for each in chosen])}. Set `sheet`.")
    return chosen[0]


def _content(workbook: Workbook, sheet: Sheet) -> tuple[bool, bool, bool]:
    """Whether it has rows of numbers, rows of several cells, and anything at all. Notes have only the last."""
    rows = [row.cells.values() for row in islice(workbook.rows(sheet), _TELLING_ROWS)]
    numeric = sum(any(type(cell) in (int, float) for cell in row) for row in rows)
    return numeric > 1, numeric > 1 or sum(len(row) > 1 for row in rows) > 1, any(rows)


class _SheetText:
    """A line of equally many cells for each row."""

    def __init__(self, workbook: Workbook, sheet: Sheet, limits: Limits) -> None:
        self.stored_as_text: set[str] = set()
        self._uncalculated: dict[int, list[int]] = defaultdict(list)
        """By column, the rows whose formula has no value, or a 0 that may only stand in for one."""
        self._calculated: set[int] = set()
        self._lacking: set[int] = set()
        file, widths = io.StringIO(), list[int]()
        writer = csv.writer(file, delimiter=_SEPARATOR, lineterminator="\n")
        rows = widest = filled = 0
        for number, cells, formulas in workbook.rows(sheet):
            if not cells:
                continue
            file.write("\n" * (number - 1 - len(widths)))
            widths += [0] * (number - 1 - len(widths)) + [max(cells) + 1]
            rows, widest, filled = rows + 1, max(widest, widths[-1]), filled + len(cells)
            check_filling(rows, widest, filled, limits)
            for column in formulas:
                self._note_formula(number, column, cells.get(column, ""), workbook.awaits_calculation)
            texts = [cell for cell in cells.values() if isinstance(cell, str)]
            limits.check("max_bytes", file.tell() + sum(map(len, texts)), "bytes of text")
            self.stored_as_text.update(texts)
            writer.writerow([_written(cells[at]) if at in cells else "" for at in range(widths[-1])])
        lines = zip(file.getvalue().splitlines(), widths, strict=True)
        self.text = "".join(f"{line}{_SEPARATOR * (widest - width)}\n" if width else "\n" for line, width in lines)

    def _note_formula(self, row: int, column: int, value: Any, awaits_calculation: bool) -> None:
        """openpyxl saves no value. XlsxWriter saves 0, and asks whoever opens the file to calculate."""
        if value is None or (awaits_calculation and type(value) is int and value == 0):
            self._uncalculated[column].append(row)
            self._lacking |= {column} if value is None else set()
        else:
            self._calculated.add(column)

    def refuse_uncalculated(self, cells: Cells, options: TableOptions) -> None:
        """Unless they are in a title, in a row that is skipped, or in a column that is dropped."""
        read = set() if cells.lines is None else set(cells.lines.tolist())
        for column in sorted(self._lacking | (self._uncalculated.keys() - self._calculated)):
            rows = read.intersection(self._uncalculated[column])
            if rows and column < len(cells.names) and cells.names[column] not in options.drop:
                raise InvalidTable(
                    f"Cell {get_column_letter(column + 1)}{min(rows)} has a formula that was never calculated. "
                    "Open the workbook in Excel or LibreOffice, recalculate all (Ctrl+Alt+F9 or Ctrl+Shift+F9) "
                    f"and save it. Or `drop` the column {cells.names[column]!r}."
                )


def _written(cell: Any) -> Any:
    if cell is None:
        return 0  # A formula without a value keeps its row from being blank, until it is refused.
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
