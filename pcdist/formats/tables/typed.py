"""Turns cells into a Table: picks the columns, gives them kinds, and deals with missing cells."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.columns import Column, ColumnReader
from pcdist.formats.tables.options import TableOptions
from pcdist.table.table import Table, listed, no_such_columns, no_values, spell_gap, starts_among

_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_TOTAL = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|summe|gesamt):?")
_MEAN = re.compile(r"(?i)(?:average|avg|mean|mittelwert):?")
_DATE_NAME = re.compile(r"(?i)date|day|time|datum")
_FOOTER_ROWS = 3
_MOST_WARNINGS = 20


def typed_table(cells: Cells, options: TableOptions) -> Table:
    if not cells.columns or not len(cells.columns[0]):
        raise InvalidTable("The table is empty: it has no rows.")
    declared = {*options.kinds, *cells.typing.declared}
    options = options.model_copy(update={"kinds": cells.typing.kinds | options.kinds})
    reader = ColumnReader(cells, options)
    chosen = _chosen(cells, options, reader)
    columns = {name: column for name, series in chosen.items() if (column := reader.read(name, series))}
    if not columns:
        raise InvalidTable(" ".join(["No column is left to learn from.", *reader.warnings[:3]]))
    if cells.lines is not None:
        _refuse_totals(cells, columns, options)
    starts = tuple(cells.typing.file_starts)
    if options.drop_missing:
        complete = _complete_rows(cells, columns, reader.warnings)
        columns = {name: _restricted(column, complete) for name, column in columns.items()}
        starts = starts_among(starts, np.flatnonzero(complete))
    columns = _as_flags(columns, cells, options)
    values = np.stack([column.values for column in columns.values()], axis=1)
    # Adding zero turns -0.0 into 0.0.
    values += 0.0
    variables = tuple(Variable(name, column.kind, column.labels) for name, column in columns.items())
    inferred = {name: column for name, column in columns.items() if name not in options.kinds}
    warnings = list(dict.fromkeys([*cells.warnings, *reader.warnings, *_doubts(inferred)]))
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"There are {len(warnings) - _MOST_WARNINGS} more warnings."]
    present = np.isfinite(values)
    gaps = {
        name: _first_gap(cells, chosen[name], columns[name], int(present[:, at].argmin()))
        for at in np.flatnonzero(~present.all(axis=0))
        for name in [variables[at].name]
    }
    return Table(
        variables, values, tuple(warnings), reader.left_out, frozenset(declared & set(columns)), starts, gaps
    )


def _first_gap(cells: Cells, series: pl.Series, column: Column, row: int) -> str:
    cell = series[row]
    cure = "; if that is a label, make the column symbolic in `kinds`" if cell and column.labels else ""
    return f"{spell_gap(cells.place(row), column.values[row])} ({shown(cell) if cell else 'empty'}{cure})"


def _chosen(cells: Cells, options: TableOptions, reader: ColumnReader) -> dict[str, pl.Series]:
    """The columns by name, without an index and those that are dropped."""
    names = pl.Series(cells.names, dtype=pl.String).str.strip_chars().str.normalize("NFC").to_list()
    if unknown := sorted(set(options.kinds) - set(names)):
        raise no_such_columns(unknown, names)
    if unknown := sorted(set(options.drop) - set(names)):
        reader.warnings.append(f"There is no column {listed(unknown)} to drop.")
    chosen, dropped, counts = {}, set(options.drop), Counter(names)
    for number, (name, series) in enumerate(zip(names, cells.columns, strict=True), start=1):
        if name in dropped or (not name and (series.cast(pl.String).fill_null("") == "").all()):
            continue
        if (_INDEX_NAME.fullmatch(name) and name not in options.kinds) or (number == 1 and not name):
            reader.warnings.append(f"Column {number} has no name and was left out as an index.")
            reader.left_out[name or f"column {number}"] = "an index without a name"
        elif not name:
            raise InvalidTable(f"Column {number} has values, but no name in the header. Name it, or remove it.")
        elif counts[name] > 1:
            raise InvalidTable(f"{counts[name]} columns are called {name!r}. Rename all but one, or `drop` them.")
        else:
            chosen[name] = series
    return chosen


def _refuse_totals(cells: Cells, columns: dict[str, Column], options: TableOptions) -> None:
    """A last row that is labelled as a total, or that holds the sums of the others, is no observation."""
    rows = len(cells.columns[0])
    numeric = [column.values for column in columns.values() if not column.labels]
    found = [rows - 1] if _ends_with_sums(numeric) else []
    for name, series in zip(cells.names, cells.columns, strict=True):
        for row in range(max(rows - _FOOTER_ROWS, 1), rows) if options.kinds.get(name) != "symbolic" else ():
            cell = series[row] or ""
            is_summary = _TOTAL.fullmatch(cell) or (_MEAN.fullmatch(cell) and _holds_a_mean(numeric, row))
            if is_summary and (series == cell).sum() == 1:
                found.append(row)
    if found:
        raise InvalidTable(
            f"{cells.place(min(found)).capitalize()} seems to hold totals, not an observation. "
            "List it in `skip_lines`; if it is an observation, move it away from the end."
        )


def _holds_a_mean(columns: list[NDArray[np.float64]], row: int) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return any(np.isclose(np.nansum(values[:row]) / row, values[row], rtol=0.02, atol=0) for values in columns)


def _ends_with_sums(columns: list[NDArray[np.float64]]) -> bool:
    """A column of small whole numbers may end with its sum by chance, so that counts only with enough terms."""
    filled = [values for values in columns if np.isfinite(values[-1])]
    terms = 0
    for values in filled:
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0):
                return False
        terms += max(int(np.count_nonzero(values[:-1])) - 1, 0) if values[-1] else 0
    return terms >= 4


def _complete_rows(cells: Cells, columns: dict[str, Column], warnings: list[str]) -> NDArray[np.bool_]:
    complete = np.ones(len(cells.columns[0]), bool)
    for name, column in columns.items():
        present = np.isfinite(column.values)
        if not present.any():
            raise no_values(name)
        complete &= present
    if complete.all():
        return complete
    row, count = int(complete.argmin()), np.count_nonzero(~complete)
    if not complete.any():
        raise InvalidTable(
            "Every row has a missing or infinite cell, so none is left. `drop` the emptiest columns."
        )
    warnings.insert(
        0, f"Left out {count:,} row(s) with a missing or infinite cell, the first at {cells.place(row)}."
    )
    return complete


def _restricted(column: Column, rows: NDArray[np.bool_]) -> Column:
    """These rows, without the labels that only others had."""
    if rows.all():
        return column
    if not column.labels:
        return column._replace(values=column.values[rows])
    used, values = np.unique(column.values[rows], return_inverse=True)
    return Column(column.kind, values.astype(np.float64), tuple(column.labels[int(index)] for index in used))


def _as_flags(columns: dict[str, Column], cells: Cells, options: TableOptions) -> dict[str, Column]:
    """A file of nothing but zeros and ones is integer, even if it was saved from an array of floats."""
    if cells.lines is None or any(
        each.labels or not np.isin(each.values, (0, 1)).all() for each in columns.values()
    ):
        return columns
    return {name: column._replace(kind=options.kinds.get(name, "integer")) for name, column in columns.items()}


def _doubts(columns: dict[str, Column]) -> Iterator[str]:
    """Inferred kinds that the user may not have meant."""
    for applies, advice in (
        (
            _holds_counts,
            "only whole numbers, but written as decimals, so continuous. Counts should be integer in `kinds`.",
        ),
        (
            _identifies_rows,
            "discrete, and most rows have a value of their own, so two samples will seem far apart. An id belongs "
            "in `drop`, and a measurement should be continuous in `kinds`.",
        ),
        (_holds_serial_dates, "perhaps dates as a spreadsheet numbers them, read as numbers. If so, use `drop`."),
    ):
        if names := [name for name, column in columns.items() if applies(name, column)]:
            yield f"Column {listed(names, 5)}: {advice}"


def _holds_counts(name: str, column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    return column.kind == "continuous" and bool(
        len(values) and ((values == np.rint(values)) & (abs(values) < 2**53)).all()
    )


def _identifies_rows(name: str, column: Column) -> bool:
    head = column.values[:5000]
    head = head[~np.isnan(head)]
    return column.kind != "continuous" and len(head) >= 30 and 2 * len(np.unique(head)) > len(head)


def _holds_serial_dates(name: str, column: Column) -> bool:
    """Day 30,000 is in 1982, and day 60,000 in 2064."""
    return bool(_DATE_NAME.search(name)) and column.values.min() > 30_000 and column.values.max() < 60_000
