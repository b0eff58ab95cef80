"""Infers the kind of each column, and turns its cells into numbers."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import LARGEST_INTEGER, Kind, Label
from pcdist.errors import InvalidTable
from pcdist.formats.tables import spellings
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.decimal_marks import DecimalMarks
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.vocabulary import Flags, Text, texts
from pcdist.formats.tables.wall_clock import wall_clock

_MOST_NUMBERED_LABELS = 20
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\u200b-\u200f\ufeff]")
_VERSION_NAME = re.compile(
    r"(?i)(?:.*(?:(?<!con|.in)version|(?:firm|soft|hard)ware|revision|[\W_](?:ver|fw))|[fsh]w[\W_]?(?:rev|ver)?|ver"
    r"|(?:(?:[fsh]w|os|ros|firmware|software)[\W_]?)?(?:release|build))(?:[\W_]?(?:id|no|nr|number|tag))?"
)
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum, pl.Null)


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
        self.times: tuple[str, Floats] | None = None

    def read(self, chosen: Mapping[str, pl.Series]) -> Iterator[tuple[str, Column]]:
        """All but the dates that were not asked for."""
        is_text = {name: isinstance(series.dtype, _TEXT_TYPES) for name, series in chosen.items()}
        coded = texts([series for name, series in chosen.items() if is_text[name]])
        for name, series in chosen.items():
            kind = self.options.kinds.get(name)
            if not is_text[name]:
                column = self._typed(name, series, kind)
            elif isinstance(series.dtype, pl.Categorical | pl.Enum) and kind in (None, "symbolic"):
                column = self._words(name, next(coded), series.is_not_null().to_numpy(), as_written=True)
            else:
                column = self._text(name, next(coded), kind)
            if column:
                yield name, column

    def _typed(self, name: str, series: pl.Series, kind: Kind | None) -> Column | None:
        dtype = series.dtype
        if dtype.is_temporal():
            return self._dates(name, series, kind)
        if not (dtype.is_numeric() or dtype == pl.Boolean):
            self.warnings.append(
                f"Column {name!r} is of the type {dtype}, not numbers or labels, and was left out."
            )
            self.left_out[name] = "neither numbers nor labels"
            return None
        if kind == "symbolic" and dtype.is_integer():
            return _symbolic(series)
        values = series.cast(pl.Float64).to_numpy()
        if kind == "symbolic" or (kind is None and dtype == pl.Boolean):
            return _numbers_as_labels(values, bool if dtype == pl.Boolean else float)
        return self._numeric(name, values, kind, written_whole=dtype.is_integer())

    def _text(self, name: str, text: Text, kind: Kind | None) -> Column | None:
        if kind == "symbolic":
            return self._declared_labels(name, text)
        is_plain = not np.isnan(text.vocabulary.plain[text.codes]).any()
        present = np.ones(len(text.codes), bool) if is_plain else ~text.matches(spellings.MISSING_NUMBER)
        if not is_plain and (truths := _truths(text, present)):
            return self._numeric(name, _truth_values(text), kind, written_whole=True) if kind else truths
        if kind is None and _VERSION_NAME.fullmatch(name) and _holds_versions(text, present):
            return self._words(name, text, present)
        if kind is None and not is_plain and not text.matches(r"(?i)[\d∞]|inf").any() and present.any():
            return self._labels(name, text)
        return self._mostly_numbers(name, text, present, kind)

    def _mostly_numbers(self, name: str, text: Text, present: Flags, kind: Kind | None) -> Column | None:
        """A column with digits. If most of its cells are no numbers after all, they are dates or labels."""
        mark = self._marks.of(name, text)
        values = text.numbers(mark)
        is_number = ~np.isnan(values)
        count, numbers = np.count_nonzero(present), np.count_nonzero(is_number)
        if numbers < count and 2 * np.count_nonzero(text.matches(spellings.DATE)) > count:
            dates = text.vocabulary.texts.gather(text.codes).set(pl.Series(~present), None)
            return self._dates(name, dates, kind)
        if kind is None and not numbers and not text.matches(spellings.MISSING).all():
            return self._labels(name, text)
        if kind is None and 2 * numbers < count:
            example = shown(text.first(is_number))
            self.warnings.append(f"Column {name!r} is symbolic, but it also holds numbers such as {example}.")
            return self._labels(name, text)
        if numbers < count:
            raise self._stray(name, text, present & ~is_number)
        written_whole = not (text.matches(f"[{mark}eE]") & np.isfinite(values)).any()
        if kind is None and self._holds_codes(name, text, values, written_whole=written_whole):
            return self._words(name, text, present)
        return self._numeric(name, values, kind, written_whole=written_whole)

    def _holds_codes(self, name: str, text: Text, values: Floats, *, written_whole: bool) -> bool:
        """Whether one number has two spellings that differ in zeros: 01 and 1 are two codes.

        1.1 and 1.10 may as well be measurements that somebody typed, so they are only named.
        """
        if written_whole:
            if text.matches(r"^0[0-9]").any() and (both := _twins(text, values, r"^[0-9]+$")):
                self.warnings.append(
                    f"Column {name!r} has {both}, so it was read as labels. "
                    "For numbers, make it integer in `kinds`."
                )
                return True
            return False
        are_few = len(set(values[:100].tolist())) <= _MOST_NUMBERED_LABELS
        if are_few and (both := _twins(text, values, r"^[0-9]+\.[1-9][0-9]?$")):
            self.warnings.append(
                f"Column {name!r} has {both}, which count as one number. "
                "For versions, make it symbolic in `kinds`."
            )
        return False

    def _numeric(self, name: str, values: Floats, kind: Kind | None, *, written_whole: bool) -> Column:
        if kind == "continuous" or not (kind or written_whole):
            return Column("continuous", values)
        finite = np.isfinite(values)
        # The largest integer itself is left out, because its successor rounds to it.
        unfit = finite & ((values != np.rint(values)) | (np.abs(values) >= LARGEST_INTEGER))
        if not unfit.any():
            return Column("integer" if kind or finite.any() else "continuous", values)
        if kind:
            row = unfit.argmax()
            raise InvalidTable(
                f"Column {name!r} cannot be integer: {self.cells.place(row)} holds {values[row]}, "
                "which is no whole number within ±2^53."
            )
        self.warnings.append(f"Column {name!r} has whole numbers past ±2^53, so it was read as continuous.")
        return Column("continuous", values)

    def _declared_labels(self, name: str, text: Text) -> Column:
        """Booleans and plainly written integers keep their type, as in a frame. 007 stays text."""
        present = ~text.matches("^$")
        if truths := _truths(text, present):
            return truths
        if not text.matches(r"^(?:0|-?[1-9][0-9]{0,17}|)$").all():
            return self._words(name, text, present)
        return _symbolic(text.vocabulary.texts.gather(text.codes).cast(pl.Int64, strict=False))

    def _labels(self, name: str, text: Text) -> Column:
        """Text that nobody declared to be labels. Amounts with a unit are not."""
        present = ~text.matches(spellings.MISSING)
        count = np.count_nonzero(present)
        is_truth = ~np.isnan(_truth_values(text)) & ~text.matches("(?i)^sand$")
        if 2 * np.count_nonzero(is_truth) > count:
            other = shown(text.first(present & ~is_truth))
            self.warnings.append(
                f"Column {name!r} is mostly true or false, but also {other}, so its labels are text."
            )
        amounts = text.matches(f"{spellings.QUANTITY}|{spellings.PRINTED}") & ~text.matches(spellings.VERSION)
        if 2 * np.count_nonzero(amounts) > count:
            # Bounds such as <7.5 are the names of bins.
            is_exact = amounts & ~text.matches("^[<>]")
            is_measured = (is_exact & text.matches(rf"[0-9][.,][0-9]|[$€£¥%]|{spellings.PRINTED}")).any()
            example = shown(text.first(amounts))
            if is_measured or len(np.unique(text.codes[amounts])) > _MOST_NUMBERED_LABELS:
                raise InvalidTable(
                    f"Column {name!r} holds numbers with units or other text, such as {example}. "
                    "Write plain numbers, or make the column symbolic in `kinds`."
                )
            self.warnings.append(f"Column {name!r} was read as labels, such as {example}, and not as numbers.")
        return self._words(name, text, present)

    def _words(self, name: str, text: Text, present: Flags, *, as_written: bool = False) -> Column:
        values = np.full(len(present), np.nan)
        if not present.any():
            return Column("continuous", values)
        words, position = text.distinct(present, as_written=as_written)
        words = [unicodedata.normalize("NFC", word) for word in words]
        index = {label: at for at, label in enumerate(sorted(set(words)))}
        values[present] = np.array([index[word] for word in words])[position]
        if alike := _alike_labels(index):
            self.warnings.append(
                f"Column {name!r} has the labels {alike}, which differ only in spelling, but count as two."
            )
        if (spanning := text.matches("\n")).any():
            place = self.cells.place(spanning.argmax())
            self.warnings.append(f"Column {name!r}, {place}: a label spans several lines. Is a quote misplaced?")
        return Column("symbolic", values, tuple(index))

    def _dates(self, name: str, series: pl.Series, kind: Kind | None) -> Column | None:
        """Two tables from different days would be as far apart as can be, so dates are kept only on request."""
        if kind is None:
            self.warnings.append(
                f"Column {name!r} holds dates or times and was left out. To keep it, name it in `kinds`."
            )
            self.left_out[name] = "dates or times"
            if self.times is None and (seconds := wall_clock(series)) is not None:
                self.times = name, seconds
            return None
        if kind == "symbolic":
            return _symbolic(series.dt.to_string("iso"))
        if series.dtype == pl.String:
            series = self._iso_dates(name, series)
        if series.dtype == pl.Time:
            series = series.cast(pl.Duration("us"))
        ticks = series.dt.total_microseconds() if series.dtype == pl.Duration else series.dt.epoch("us")
        return self._numeric(name, (ticks / 1e6).to_numpy(), kind, written_whole=False)

    def _iso_dates(self, name: str, text: pl.Series) -> pl.Series:
        iso = text.str.replace(" ", "T", literal=True).str.replace(r"^([0-9-]{10})$", "${1}T00:00:00")
        zoned = iso.str.replace(r"^(.*T[0-9:.]*)(?:Z| UTC| GMT)?$", "${1}+00:00")
        moments = zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False, time_unit="us")
        for row in (text.is_not_null() & moments.is_null()).arg_true().head(1):
            raise InvalidTable(
                f"Column {name!r}, {self.cells.place(row)}: {shown(text[row])} is not written as 2024-01-31 or "
                "2024-01-31 13:45:00+01:00, which are the only forms that become numbers."
            )
        return moments

    @cached_property
    def _marks(self) -> DecimalMarks:
        return DecimalMarks(self.cells, self.options.decimal or self.cells.decimal, self.warnings)

    def _stray(self, name: str, text: Text, strays: Flags) -> InvalidTable:
        row = strays.argmax()
        cure = "Mend the cell or set `decimal`; if the column holds labels, make it symbolic in `kinds`."
        if self.cells.lines is not None:
            cure += " A row of units or totals, or a repeated header, belongs in `skip_lines`."
            if row == 0:
                cure += " If this is the header, list the title above it there."
        return InvalidTable(
            f"Column {name!r}, {self.cells.place(row)}: {shown(text.first(strays))} is not a number. {cure}"
        )


def _alike_labels(labels: Iterable[str]) -> str | None:
    """Two that a reader would take for one, as a message quotes them."""
    seen: dict[str, str] = {}
    for label in labels:
        folded = _INVISIBLE.sub("", unicodedata.normalize("NFKC", label)).casefold().rstrip(".")
        if (first := seen.setdefault(" ".join(folded.split()), label)) != label:
            return f"{shown(first)} and {shown(label)}"
    return None


def _twins(text: Text, values: Floats, pattern: str) -> str | None:
    """Two cells of this pattern that differ in length but not in value, as a message quotes them."""
    rows = text.matches(pattern)
    codes, values = text.codes[rows], values[rows]
    lengths = text.vocabulary.lengths[codes]
    order = np.lexsort((lengths, values))
    found = np.flatnonzero((np.diff(values[order]) == 0) & (np.diff(lengths[order]) > 0))
    if not len(found):
        return None
    pair = codes[order[found[0] : found[0] + 2]]
    return " and ".join(shown(text.vocabulary.texts[int(code)]) for code in pair)


def _truth_values(text: Text) -> Floats:
    return text.vocabulary.truths[text.codes]


def _truths(text: Text, present: Flags) -> Column | None:
    """The column as booleans, if it is one. Without its `falsk`, the Danish `sand` is more likely a terrain."""
    first = text.first(present).lower()
    if first not in spellings.TRUTHS or np.isnan((values := _truth_values(text))[present]).any():
        return None
    return None if first == "sand" and not (values == 0).any() else _numbers_as_labels(values, bool)


def _holds_versions(text: Text, present: Flags) -> bool:
    """One log may have only 1.1, and the next only 1.10, so nothing but the column's name can tell."""
    is_dotted = text.matches(spellings.VERSION)[present].all() and text.matches(r"[0-9]\.").any()
    return bool(is_dotted) and len(set(text.distinct(present)[0])) <= _MOST_NUMBERED_LABELS


def _numbers_as_labels(values: Floats, label: type[bool] | type[float]) -> Column:
    finite = np.isfinite(values)
    distinct = np.unique(values[finite])
    indices = np.where(finite, np.searchsorted(distinct, values), np.nan)
    return Column("symbolic" if len(distinct) else "continuous", indices, tuple(map(label, distinct)))


def _symbolic(series: pl.Series) -> Column:
    labels = tuple(series.drop_nulls().unique().sort())
    indices = series.rank("dense").cast(pl.Float64).to_numpy() - 1
    return Column("symbolic" if labels else "continuous", indices, labels)
