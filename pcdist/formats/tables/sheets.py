"""The sheets of an .xlsx file, as rows with only the cells that have a value.

openpyxl builds XML of any depth, fills each row up to its last styled cell, and refuses the strict format.
calamine allocates the whole rectangle of a sheet, and aborts the process if that is too large.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from pcdist.errors import LimitExceeded
from pcdist.formats.limits import Limits

_LAST_ROW, _LAST_COLUMN = 1 << 20, 1 << 14
_MOST_ELEMENTS = 1 << 20
"""Of XML, in one row or between two. A row of Excel's full width has a twentieth of that."""
_ESCAPE = re.compile("_x(0009|000[AD]|005F)_")
"""Excel writes a tab, a line's end and the underscore of such a code so."""


class Sheet(NamedTuple):
    title: str
    part: str
    is_visible: bool


class Row(NamedTuple):
    number: int
    cells: dict[int, Any]
    """By column, counted from 0."""
    formulas: list[int]
    """The columns whose values come from one. A value that was never calculated is None."""


class Workbook:
    def __init__(self, content: bytes, limits: Limits) -> None:
        self._archive, self._limits = zipfile.ZipFile(io.BytesIO(content)), limits
        unpacked = sum(part.file_size for part in self._archive.infolist())
        limits.check("max_bytes", unpacked, "bytes after decompression")
        links = {link.get("Id"): link for link in self._elements("xl/_rels/workbook.xml.rels", "Relationship")}
        parts = {id: posixpath.join("/xl", link.attrib["Target"])[1:] for id, link in links.items()}
        kinds = {id: link.attrib["Type"].rpartition("/")[2] for id, link in links.items()}
        self.sheets: list[Sheet] = []
        settings: dict[str, str] = {}
        for element in self._elements("xl/workbook.xml", "sheet", "workbookPr", "calcPr"):
            own = {_local(name): value for name, value in element.items()}
            if _local(element.tag) != "sheet":
                settings = own | settings
            elif kinds.get(own.get("id")) == "worksheet":
                self.sheets.append(Sheet(own["name"], parts[own["id"]], own.get("state", "visible") == "visible"))
        self.awaits_calculation = settings.get("fullCalcOnLoad") in ("1", "true")
        self._epoch = MAC_EPOCH if settings.get("date1904") in ("1", "true") else WINDOWS_EPOCH
        by_kind = {kind: parts[id] for id, kind in kinds.items()}
        self._texts = [_text(each) for each in self._elements(by_kind.get("sharedStrings"), "si")]
        self._date_styles = self._dates_among_styles(by_kind.get("styles"))

    def rows(self, sheet: Sheet) -> Iterator[Row]:
        number = 0
        for element in self._elements(sheet.part, "row"):
            before, number = number, int(element.get("r", number + 1))
            if not before < number <= _LAST_ROW:
                raise ValueError("a row is out of place")
            row, column = Row(number, {}, []), -1
            for cell in element:
                place = cell.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) - 1 if place else column + 1
                if column >= _LAST_COLUMN:
                    raise ValueError("past the last column that a sheet can have")
                inner = {_local(each.tag): each for each in cell}
                if "f" in inner:
                    row.formulas.append(column)
                if (value := self._value(cell, inner)) not in (None, "") or (value is None and "f" in inner):
                    row.cells[column] = value
            yield row

    def _value(self, cell: Element, inner: dict[str, Element]) -> Any:
        kind = cell.get("t", "n")
        if kind == "inlineStr" and "is" in inner:
            return _text(inner["is"])
        if "v" not in inner or not (written := inner["v"].text):
            return "" if kind == "str" and "v" in inner else None
        if kind != "n":
            return (
                self._texts[int(written)] if kind == "s" else written in ("1", "true") if kind == "b" else written
            )
        number = int(written) if written.lstrip("-").isdecimal() else float(written)
        if (is_duration := self._date_styles.get(cell.get("s", "0"))) is None:
            return number
        try:
            return from_excel(number, self._epoch, timedelta=is_duration)
        except (OverflowError, ValueError):
            return "#VALUE!"

    def _dates_among_styles(self, part: str | None) -> dict[str, bool]:
        """For each that shows a number as a time, whether as a duration."""
        formats, dates = {str(id): code for id, code in BUILTIN_FORMATS.items()}, {}
        for group in self._elements(part, "numFmts", "cellXfs"):
            for number, each in enumerate(group):
                if _local(group.tag) == "numFmts":
                    formats[each.attrib["numFmtId"]] = each.attrib["formatCode"][:255]
                elif is_date_format(code := formats.get(each.get("numFmtId", ""))):
                    dates[str(number)] = is_timedelta_format(code)
        return dates

    def _elements(self, part: str | None, *names: str) -> Iterator[Element]:
        """Those of these names, each whole. Nothing else is kept."""
        if part is None:
            return
        above: list[Element] = []
        wanted, count = None, 0
        with self._archive.open(posixpath.normpath(part)) as file:
            for event, element in iterparse(file, ("start", "end")):
                if event == "start":
                    above.append(element)
                    count += 1
                    if len(above) > self._limits.max_nesting or count > _MOST_ELEMENTS:
                        self._limits.check("max_nesting", len(above), "levels of nesting")
                        raise LimitExceeded(f"A row or part of the workbook has over {_MOST_ELEMENTS:,} elements.")
                    if wanted is None and _local(element.tag) in names:
                        wanted = element
                    continue
                above.pop()
                if wanted is not None and element is wanted:
                    yield element
                    wanted, count = None, 0
                if wanted is None and above:
                    del above[-1][:]


@lru_cache(1000)
def _local(name: str) -> str:
    """Without its namespace, which is all that sets the strict format apart."""
    return name.rpartition("}")[2]


def _text(element: Element) -> str:
    """Plain, or in runs of different fonts. Japanese text also has its pronunciation, which is no part of it."""
    runs = [each for run in element for each in (run if _local(run.tag) == "r" else [run])]
    text = "".join(each.text or "" for each in runs if _local(each.tag) == "t")
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
