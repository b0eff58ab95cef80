"""The Table: typed rows, and what is known of where they came from."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Label, Variable
from pcdist.errors import InvalidTable

OWN_VALUES = (
    "discrete, and most rows have a value of their own, so two samples will seem far apart. An id belongs in "
    "`drop`, and a measurement should be continuous in `kinds`."
)
"""A warning about a column that holds for models, and not for a comparison of rows."""

NO_VALUES = "never has a value"
"""Why a recording's column is left out. Where other runs have values in it, that is a dead sensor."""
RATE = ".rate"
"""Ends the name of the column that has a topic's messages a second."""

_HASHED_CELLS = 1 << 20
_ABOUT_COLUMNS = re.compile(r"(?:In .*?: )?Column ((?:'[^']*'(?:, )?)++|\d+(?= has no name))(?! and \d+ more)")


class TopicSummary(NamedTuple):
    """A topic of a recording, or a dataset of an HDF5 file."""

    name: str
    type: str
    messages: int
    rate: float
    """Its usual messages a second, or 0 if it has no rhythm."""


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """At least one row. It never changes.

    Get one from `pcdist.load_table` or `pcdist.as_table`. The constructor trusts its arguments.
    """

    variables: tuple[Variable, ...]
    """In the order of the file's columns."""
    values: Floats
    """Rows by columns, with NaN for a missing cell. A label stands as its index."""
    warnings: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each column of the file that is not here was left out. Like the warnings, this is no part of the id."""
    declared: frozenset[str] = frozenset()
    """The columns that the user named in `kinds`."""
    file_starts: tuple[int, ...] = ()
    """The first row of each file, if there were several."""
    first_gaps: Mapping[str, str] = field(default_factory=dict)
    """By column, where the file had its first missing or infinite cell, as `complete` tells it."""
    topics: tuple[TopicSummary, ...] = ()
    """What it was made of, if it was just read from recordings."""
    times: tuple[str, Floats] | None = None
    """The name of a column of times that was left out, and its seconds since 1970 as the wall clock showed them.

    Times of day without a date count from midnight. NaN stands for a gap.
    """

    def __post_init__(self) -> None:
        self.values.setflags(write=False)

    def __repr__(self) -> str:
        return f"<Table of {self.rows} rows by {len(self.variables)} columns>"

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def variable_index(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.variables)}

    @cached_property
    def id(self) -> str:
        """A hash of the content, whatever file it came from."""
        variables = [[each.name, each.kind, each.labels] for each in self.variables]
        origin = [sorted(self.declared), self.file_starts] if self.declared or self.file_starts else []
        digest = hashlib.sha256(json.dumps(["table", variables, *origin]).encode())
        for start in range(0, self.rows, step := 1 + _HASHED_CELLS // len(variables)):
            rows = self.values[start : start + step]
            # NaN has many bit patterns.
            digest.update(np.ascontiguousarray(np.where(np.isnan(rows), np.nan, rows), "<f8").data)
        return digest.hexdigest()[:32]

    @cached_property
    def row_rate(self) -> float | None:
        """Rows a second, if it was made of a recording. Runs that are set side by side should have one."""
        is_recorded = any(name.startswith("/") and name.endswith(RATE) for name in self.variable_index)
        if not is_recorded or "time" not in self.variable_index or self.rows < 2:
            return None
        step = np.median(np.diff(self.values[:1000, self.variable_index["time"]]))
        return float(f"{1 / step:.5g}") if 1e-9 <= step < np.inf else None

    def warnings_besides(self, left_out: Collection[str]) -> list[str]:
        """Those that matter to a comparison of rows which lists these columns as left out."""
        return [each for each in self.warnings if not (each.endswith(OWN_VALUES) or is_about(each, left_out))]

    def complete(self) -> Self:
        """This table, for whatever cannot take a missing or infinite cell. It raises if there is one."""
        present = np.isfinite(self.values)
        if present.all():
            return self
        if not (filled := present.any(axis=0)).all():
            raise no_values(self.variables[filled.argmin()].name)
        rows = np.flatnonzero(~present.all(axis=1))
        column = present[rows[0]].argmin()
        name = self.variables[column].name
        gap = self.first_gaps.get(name) or spell_gap(f"row {rows[0] + 1}", self.values[rows[0], column])
        raise InvalidTable(
            f"Column {name!r}, {gap}. Fill it in, `drop` the column, or set `drop_missing` to leave out "
            f"{len(rows):,} such row(s)."
        )

    def column_numbers(self, names: Sequence[str]) -> list[int]:
        if missing := [name for name in names if name not in self.variable_index]:
            causes = [warning for warning in self.warnings if repr(missing[0]) in warning]
            raise no_such_columns(missing, list(self.variable_index), causes)
        return [self.variable_index[name] for name in names]

    def select(self, names: Sequence[str]) -> Self:
        """These columns, in this order."""
        columns = self.column_numbers(names)
        if columns == list(range(len(self.variables))):
            return self
        variables = tuple(self.variables[column] for column in columns)
        values = self.values.take(columns, axis=1)
        return replace(self, variables=variables, values=values, declared=self.declared & set(names))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """These rows. The variables keep all their labels."""
        numbers = np.arange(*rows.indices(self.rows)) if isinstance(rows, slice) else np.arange(self.rows)[rows]
        starts = starts_among(self.file_starts, numbers) if self.file_starts else ()
        times = self.times and (self.times[0], self.times[1][rows])
        return replace(self, values=self.values[rows], file_starts=starts, first_gaps={}, times=times)

    def rows_for(self, variables: Sequence[Variable]) -> Floats:
        """The rows in the order and label numbering of `variables`, such as a circuit's, as a new array.

        A label that its variable lacks becomes -1, where no leaf has mass. Other columns are left out,
        and missing cells stay missing.
        """
        columns = self.column_numbers([variable.name for variable in variables])
        rows = self.values.take(columns, axis=1)
        for at, (column, wanted) in enumerate(zip(columns, variables, strict=True)):
            own = self.variables[column]
            if own.labels != wanted.labels:
                present = np.isfinite(rows[:, at])
                rows[:, at][present] = _translated(rows[:, at][present], own, wanted)
                if wanted.labels:
                    rows[:, at][~present] = np.nan
        return rows


def is_about(warning: str, columns: Collection[str]) -> bool:
    """Whether it speaks of no other column than these."""
    subject = _ABOUT_COLUMNS.match(warning)
    return subject is not None and set(re.findall("'([^']*)'", subject[1])) <= set(columns)


def listed(names: Sequence[Label], most: int = 10) -> str:
    shown = ", ".join(repr(name) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def no_such_columns(missing: Sequence[str], present: Sequence[str], causes: Sequence[str] = ()) -> InvalidTable:
    sentences = [f"The table has no column {listed(missing)}.", *causes, f"Its columns are {listed(present)}."]
    return InvalidTable(" ".join(sentences))


def no_values(name: str) -> InvalidTable:
    return InvalidTable(f"Column {name!r} has no values: all are missing. Fill it in, or `drop` it.")


def are_spreadsheet_dates(values: Floats) -> bool:
    """Day 30,000 is in 1982, and day 60,000 in 2064."""
    return bool(values.min() > 30_000 and values.max() < 60_000)


def spell_gap(place: str, value: float) -> str:
    return f"{place}: the value is {'infinite' if np.isinf(value) else 'missing'}"


def starts_of(numbers: Integers | Floats) -> Integers:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1))


def are_even(counts: Integers, most: float) -> bool:
    """Whether their mean square is at most this many times their squared mean."""
    return bool(len(counts) * (counts**2).sum() <= most * counts.sum() ** 2)


def starts_among(file_starts: Sequence[int], rows: NDArray[Any]) -> tuple[int, ...]:
    """Where each file begins among these rows. Rows that mix the files have no such places."""
    steps = np.diff(np.searchsorted(file_starts, rows, side="right"))
    return (0, *(np.flatnonzero(steps) + 1).tolist()) if steps.any() and (steps >= 0).all() else ()


def _translated(column: Floats, own: Variable, wanted: Variable) -> Floats:
    distinct, position = np.unique(column, return_inverse=True)
    cells = [own.decode(value) for value in distinct]
    if wanted.kind == "symbolic":
        # One file may hold "1" or "true" among words, where another holds only numbers or booleans.
        index = wanted.label_index
        by_text = {str(label).casefold(): at for label, at in index.items()}
        has_words = isinstance(wanted.labels[-1], str)
        # pandas writes the whole numbers of a column with gaps as decimals.
        by_text = {f"{text}.0": at for text, at in by_text.items() if text.lstrip("-").isdecimal()} | by_text
        found = [
            index.get(cell, -1 if isinstance(cell, str) and has_words else by_text.get(str(cell).casefold(), -1))
            for cell in cells
        ]
        return np.array(found, np.float64)[position]
    if words := [cell for cell in cells if isinstance(cell, str)]:
        raise InvalidTable(f"Column {own.name!r} holds text such as {words[0]!r}, but must be {wanted.kind}.")
    return np.array(cells, np.float64)[position]
