"""Infers the kind of one column, and turns its cells into numbers."""

import re
import unicodedata
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import LARGEST_INTEGER, Kind, Label
from pcdist.errors import InvalidTable
from pcdist.formats.tables import spellings
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.spellings import Mark

_EVIDENCE_ROWS = 2000
_MOST_NUMBERED_LABELS = 20
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\u200b-\u200f\ufeff]")


class Column(NamedTuple):
    kind: Kind
    values: Floats
    """NaN where a cell is missing, and for a label its index."""
    labels: tuple[Label, ...] = ()


class ColumnReader:
    """Reads the columns of one table, and collects what a user should know about them."""

    def __init__(self, cells: Cells, options: TableOptions) -> None:
        self.cells, self.options = cells, options
        self.warnings: list[str] = []
        self.left_out = dict(cells.typing.left_out)

    def read(self, name: str, series: pl.Series) -> Column | None:
        """None for a column of dates that was not asked for."""
        kind, dtype = self.options.kinds.get(name), series.dtype
        if dtype.is_decimal():
            series = series.cast(pl.Float64)
        if (dtype.is_numeric() and kind == "symbolic") or (dtype == pl.Boolean and kind in (None, "symbolic")):
            return _symbolic(series)
        if dtype.is_numeric() or dtype == pl.Boolean:
            return self._numeric(name, series.cast(pl.Float64), kind, written_whole=dtype.is_integer())
        if dtype.is_temporal():
            return self._dates(name, series, kind)
        if dtype in (pl.Categorical, pl.Enum) and kind in (None, "symbolic"):
            return self._words(name, series.cast(pl.String))
        if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            return self._text(name, series.cast(pl.String).str.strip_chars(), kind)
        raise InvalidTable(f"Column {name!r} is of the type {dtype}, not numbers or labels. Flatten or `drop` it.")

    def _text(self, name: str, text: pl.Series, kind: Kind | None) -> Column | None:
        if kind == "symbolic":
            return self._declared_labels(name, _without(text, [""]))
        if not (integers := text.cast(pl.Int64, strict=False)).has_nulls():
            return self.read(name, integers)
        present = _without(text, spellings.MISSING_NUMBER)
        count = present.count()
        if count and _all_booleans(present):
            return self.read(name, present.str.to_lowercase() == "true")
        mark = self._mark(name, present)
        values = spellings.parsed(present, mark)
        if values.count() < count and 2 * present.str.contains(spellings.DATE).sum() > count:
            return self._dates(name, present, kind)
        if kind is None and not values.count() and _without(text, spellings.MISSING).count():
            return self._labels(name, text)
        if kind is None and 2 * values.count() < count:
            example = shown(present.filter(values.is_not_null())[0])
            self.warnings.append(f"Column {name!r} is symbolic, but it also holds numbers such as {example}.")
            return self._labels(name, text)
        if values.count() < count:
            raise self._stray(name, present, int((present.is_not_null() & values.is_null()).arg_true()[0]))
        written_whole = not present.filter(values.is_finite()).str.contains_any([mark, "e", "E"]).any()
        return self._numeric(name, values, kind, written_whole=written_whole)

    def _numeric(self, name: str, series: pl.Series, kind: Kind | None, *, written_whole: bool) -> Column:
        values = series.to_numpy()
        # The largest integer itself is left out, because its successor rounds to it.
        unfit = np.isfinite(values) & ((values != np.rint(values)) | (np.abs(values) >= LARGEST_INTEGER))
        if kind == "integer" and unfit.any():
            row = unfit.argmax()
            raise InvalidTable(
                f"Column {name!r} cannot be integer: {self.cells.place(row)} holds {values[row]}, "
                "which is no whole number within ±2^53."
            )
        written_whole = written_whole and bool(np.isfinite(values).any())
        if kind is None and written_whole and unfit.any():
            self.warnings.append(f"Column {name!r} has whole numbers past ±2^53, so it was read as continuous.")
        return Column(kind or ("integer" if written_whole and not unfit.any() else "continuous"), values)

    def _declared_labels(self, name: str, text: pl.Series) -> Column:
        """Booleans and plainly written integers keep their type, as in a frame. 007 stays text."""
        if _all_booleans(text):
            return _symbolic(text.str.to_lowercase() == "true")
        integers = text.cast(pl.Int64, strict=False)
        return _symbolic(integers) if integers.cast(pl.String).equals(text) else self._words(name, text)

    def _labels(self, name: str, text: pl.Series) -> Column:
        """Text that nobody declared to be labels. Amounts with a unit are not."""
        present = _without(text, spellings.MISSING)
        amounts = present.filter(present.str.contains(f"{spellings.QUANTITY}|{spellings.PRINTED}"))
        booleans = present.str.to_lowercase().is_in(spellings.BOOLEANS)
        if 2 * booleans.sum() > present.count():
            other = shown(present.filter(~booleans)[0])
            self.warnings.append(
                f"Column {name!r} is mostly true or false, but also {other}, so its labels are text."
            )
        if 2 * len(amounts) <= present.count():
            return self._words(name, present)
        is_measured = amounts.str.contains(rf"[0-9][.,][0-9]|[$€£¥%]|{spellings.PRINTED}").any()
        if is_measured or amounts.n_unique() > _MOST_NUMBERED_LABELS:
            raise InvalidTable(
                f"Column {name!r} holds numbers with units or other text, such as {shown(amounts[0])}. "
                "Write plain numbers, or make the column symbolic in `kinds`."
            )
        self.warnings.append(
            f"Column {name!r} was read as labels, such as {shown(amounts[0])}, and not as numbers."
        )
        return self._words(name, present)

    def _words(self, name: str, text: pl.Series) -> Column:
        column = _symbolic(text.str.normalize("NFC"))
        seen: dict[str, Label] = {}
        for label in column.labels:
            folded = _INVISIBLE.sub("", unicodedata.normalize("NFKC", str(label))).casefold().rstrip(".")
            if (first := seen.setdefault(" ".join(folded.split()), label)) != label:
                self.warnings.append(
                    f"Column {name!r} has the labels {shown(first)} and {shown(label)}, which differ only in "
                    "spelling, but count as two."
                )
                break
        spanning = text.str.contains("\n", literal=True).arg_true()
        if len(spanning):
            place = self.cells.place(spanning[0])
            self.warnings.append(f"Column {name!r}, {place}: a label spans several lines. Is a quote misplaced?")
        return column

    def _dates(self, name: str, series: pl.Series, kind: Kind | None) -> Column | None:
        """Two tables from different days would be as far apart as can be, so dates are kept only on request."""
        if kind is None:
            self.warnings.append(
                f"Column {name!r} holds dates or times and was left out. To keep it, name it in `kinds`."
            )
            self.left_out[name] = "dates or times"
            return None
        if kind == "symbolic":
            return _symbolic(series.dt.to_string("iso"))
        if series.dtype == pl.String:
            series = self._iso_dates(name, series)
        if series.dtype == pl.Time:
            series = series.cast(pl.Duration("us"))
        ticks = series.dt.total_microseconds() if series.dtype == pl.Duration else series.dt.epoch("us")
        return self._numeric(name, ticks / 1e6, kind, written_whole=False)

    def _iso_dates(self, name: str, text: pl.Series) -> pl.Series:
        iso = text.str.replace(" ", "T", literal=True).str.replace(r"^([0-9-]{10})$", "${1}T00:00:00")
        zoned = iso.str.replace(r"^(.*T[0-9:.]*)Z?$", "${1}+00:00")
        moments = zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False, time_unit="us")
        for row in (text.is_not_null() & moments.is_null()).arg_true().head(1):
            raise InvalidTable(
                f"Column {name!r}, {self.cells.place(row)}: {shown(text[row])} is not written as 2024-01-31 or "
                "2024-01-31 13:45:00, which are the only forms that become numbers."
            )
        return moments

    def _mark(self, name: str, text: pl.Series) -> Mark:
        """The decimal mark that the column proves, or else the table. 1.234 alone proves nothing."""
        if self.options.decimal:
            return self.options.decimal
        has_comma = text.str.contains(",", literal=True).any()
        if not has_comma and self.cells.separator != ";" and "," not in self._table_marks:
            return "."
        marks = spellings.evident_marks([text.head(_EVIDENCE_ROWS)]) or spellings.evident_marks([text])
        if len(marks) == 2:
            return max(sorted(marks), key=lambda mark: spellings.parsed(text, mark).count())
        if len(marks := marks or self._table_marks) == 1:
            return next(iter(marks))
        ambiguous = text.str.contains(spellings.AMBIGUOUS).arg_true()
        if len(ambiguous):
            raise InvalidTable(
                f"Column {name!r}, {self.cells.place(ambiguous[0])}: the mark in {shown(text[ambiguous[0]])} may "
                "be a decimal mark or stand between thousands. Set `decimal` to '.' or ','."
            )
        return "."

    @cached_property
    def _table_marks(self) -> set[Mark]:
        heads = [series.head(_EVIDENCE_ROWS) for series in self.cells.columns if series.dtype == pl.String]
        return spellings.evident_marks([pl.concat(heads)] if heads else [])

    def _stray(self, name: str, text: pl.Series, row: int) -> InvalidTable:
        cure = "Mend the cell or set `decimal`; if the column holds labels, make it symbolic in `kinds`."
        if self.cells.lines is not None:
            cure += " A row of units or totals, or a repeated header, belongs in `skip_lines`."
            cure += " If this is the header, list the title above it there." * (row == 0)
        return InvalidTable(
            f"Column {name!r}, {self.cells.place(row)}: {shown(text[row])} is not a number. {cure}"
        )


def _without(text: pl.Series, missing: list[str]) -> pl.Series:
    return text.set(text.is_in(missing).fill_null(False), None)


def _all_booleans(text: pl.Series) -> bool:
    return all(part.str.to_lowercase().is_in(spellings.BOOLEANS).all() for part in (text.head(10), text))


def _symbolic(series: pl.Series) -> Column:
    if series.dtype.is_float():
        series = series.set(~series.is_finite().fill_null(True), None)
    labels = series.drop_nulls().unique().sort()
    if labels.is_empty():
        return Column("continuous", np.full(len(series), np.nan))
    return Column("symbolic", series.rank("dense").cast(pl.Float64).to_numpy() - 1, tuple(labels.to_list()))
