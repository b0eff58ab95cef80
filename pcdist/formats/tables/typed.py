"""Turns cells into a Table: picks the columns, gives them kinds, and deals with missing cells."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from pcdist.circuit.variables import Kind, Variable
from pcdist.errors import InvalidTable
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.columns import Column, ColumnReader
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.totals import refuse_totals
from pcdist.formats.tables.vectors import flattened, is_binary
from pcdist.table.table import (
    OWN_VALUES,
    Table,
    are_spreadsheet_dates,
    listed,
    no_such_columns,
    no_values,
    spell_gap,
    starts_among,
)

_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_DATE_NAME = re.compile(r"(?i)date|day|time|datum")
_COUNTS = "only whole numbers, but written as decimals, so continuous. Counts should be integer in `kinds`."
_SERIAL_DATES = "perhaps dates as a spreadsheet numbers them, read as numbers. If so, use `drop`."
_MOST_WARNINGS = 20


def typed_table(cells: Cells, options: TableOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    table = table_with_gaps(cells, options, limits)
    return without_gaps(table, cells.place) if options.drop_missing else table


def table_with_gaps(cells: Cells, options: TableOptions, limits: Limits) -> Table:
    """With every row, whatever `drop_missing` says."""
    if not cells.rows:
        raise InvalidTable("The table is empty: it has no rows.")
    names = pl.Series(cells.names, dtype=pl.String).str.strip_chars().str.normalize("NFC").to_list()
    cells = flattened(cells._replace(names=names), set(options.drop), limits)
    declared = _declared_kinds(options.kinds, cells.names)
    reader = ColumnReader(cells, options.model_copy(update={"kinds": cells.typing.kinds | declared}))
    chosen = _chosen(reader)
    columns = dict(reader.read(chosen))
    if not columns:
        raise InvalidTable(" ".join(["No column is left to learn from.", *reader.warnings[:3]]))
    if cells.separator:
        refuse_totals(cells, columns, reader.options)
        columns = _as_flags(columns, reader.options)
    values = np.stack([column.values for column in columns.values()], axis=1)
    # Adding zero turns -0.0 into 0.0.
    values += 0.0
    inferred = {name: column for name, column in columns.items() if name not in reader.options.kinds}
    present = np.isfinite(values)
    gaps = zip(columns, present.argmin(axis=0).tolist(), np.ravel(present.all(axis=0)), strict=True)
    first_gaps = {
        name: _first_gap(cells, chosen[name], columns[name], row) for name, row, full in gaps if not full
    }
    return Table(
        tuple(Variable(name, column.kind, column.labels) for name, column in columns.items()),
        values,
        few_warnings([*cells.typing.warnings, *cells.warnings, *reader.warnings, *_doubts(inferred)]),
        reader.left_out,
        frozenset(columns.keys() & {*declared, *cells.typing.declared}),
        tuple(cells.typing.file_starts),
        first_gaps,
        tuple(sorted(cells.topics)),
        reader.times,
    )


def few_warnings(warnings: Iterable[str]) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(warnings))
    if len(distinct) > _MOST_WARNINGS:
        distinct[_MOST_WARNINGS:] = [f"There are {len(distinct) - _MOST_WARNINGS} more warnings."]
    return tuple(distinct)


def without_gaps(table: Table, place: Callable[[int], str]) -> Table:
    """Without the rows that have a missing or infinite cell, and the labels that only those had."""
    present = np.isfinite(table.values)
    if (complete := present.all(axis=1)).all():
        return table
    if not (filled := present.any(axis=0)).all():
        raise no_values(table.variables[filled.argmin()].name)
    if not complete.any():
        raise InvalidTable(
            "Every row has a missing or infinite cell, so none is left. `drop` the emptiest columns."
        )
    values, variables = table.values[complete], list(table.variables)
    for column, variable in enumerate(variables):
        if variable.labels:
            used, values[:, column] = np.unique(values[:, column], return_inverse=True)
            variables[column] = replace(variable, labels=tuple(map(variable.decode, used)))
    warning = (
        f"Left out {table.rows - len(values):,} row(s) with a missing or infinite cell, the first at "
        f"{place(int(complete.argmin()))}."
    )
    return replace(
        table,
        variables=tuple(variables),
        values=values,
        warnings=(warning, *table.warnings),
        file_starts=starts_among(table.file_starts, np.flatnonzero(complete)),
        first_gaps={},
        times=table.times and (table.times[0], table.times[1][complete]),
    )


def columns_meant(key: str, names: Collection[str]) -> list[str]:
    """The column of this name, or else the elements of the vector of this name."""
    return [key] if key in names else [name for name in names if name.startswith((f"{key}[", f"{key}."))]


def _declared_kinds(kinds: Mapping[str, Kind], names: Sequence[str]) -> dict[str, Kind]:
    """An element's own kind goes before its vector's."""
    known = set(names)
    meant = {key: columns_meant(key, known) for key in sorted(kinds, key=len)}
    if unknown := sorted(key for key in meant if not meant[key]):
        raise no_such_columns(unknown, names)
    return {name: kinds[key] for key in meant for name in meant[key]}


def _first_gap(cells: Cells, series: pl.Series, column: Column, row: int) -> str:
    cell = series[row]
    cure = "; if that is a label, make the column symbolic in `kinds`" if cell and column.labels else ""
    return f"{spell_gap(cells.place(row), column.values[row])} ({shown(cell) if cell else 'empty'}{cure})"


def _chosen(reader: ColumnReader) -> dict[str, pl.Series]:
    """The columns by name, without an index and those that are dropped."""
    cells, options = reader.cells, reader.options
    chosen, counts = {}, Counter(cells.names)
    meant = {key: columns_meant(key, counts) for key in options.drop}
    if unknown := sorted(key for key in meant if not meant[key]):
        reader.warnings.append(f"There is no column {listed(unknown)} to drop.")
    dropped = {name for names in meant.values() for name in names}
    for number, (name, series) in enumerate(zip(cells.names, cells.columns, strict=True), start=1):
        if name in dropped or (not name and _is_blank(series)):
            continue
        if (_INDEX_NAME.fullmatch(name) and name not in options.kinds) or (number == 1 and not name):
            reader.warnings.append(f"Column {number} has no name and was left out as an index.")
            reader.left_out[name or f"column {number}"] = "an index without a name"
        elif name.endswith(".frame_id") and name not in options.kinds and _is_blank(series):
            # ROS writes this column for every message with a header, and mostly nothing into it.
            reader.warnings.append(f"Column {name!r} is empty and was left out.")
            reader.left_out[name] = "empty"
        elif is_binary(series.dtype):
            reader.warnings.append(f"Column {name!r} holds binary data, such as pictures, and was left out.")
            reader.left_out[name] = "binary data"
        elif not name:
            raise InvalidTable(f"Column {number} has values, but no name in the header. Name it, or remove it.")
        elif counts[name] > 1:
            raise InvalidTable(f"{counts[name]} columns are called {name!r}. Rename all but one, or `drop` them.")
        else:
            chosen[name] = series
    return chosen


def _is_blank(series: pl.Series) -> bool:
    return not (series.dtype.is_nested() or is_binary(series.dtype)) and (series.cast(pl.String) == "").all()


def _as_flags(columns: dict[str, Column], options: TableOptions) -> dict[str, Column]:
    """A file of nothing but zeros and ones is integer, even if it was saved from an array of floats."""
    for each in columns.values():
        if each.labels or not ((each.values == 0) | (each.values == 1) | np.isnan(each.values)).all():
            return columns
    return {name: column._replace(kind=options.kinds.get(name, "integer")) for name, column in columns.items()}


def _doubts(columns: dict[str, Column]) -> Iterator[str]:
    """Inferred kinds that the user may not have meant."""
    counts = [name for name, column in columns.items() if _holds_counts(column)]
    ids = [name for name, column in columns.items() if _identifies_rows(column)]
    dates = [name for name, column in columns.items() if _holds_serial_dates(name, column)]
    for names, advice in ((counts, _COUNTS), (ids, OWN_VALUES), (dates, _SERIAL_DATES)):
        if names:
            yield f"Column {listed(names, 5)}: {advice}"


def _holds_counts(column: Column) -> bool:
    if column.kind != "continuous" or float(column.values[0]) % 1 > 0:
        return False
    values = column.values[np.isfinite(column.values)]
    return bool(len(values) and ((values == np.rint(values)) & (abs(values) < 2**53)).all())


def _identifies_rows(column: Column) -> bool:
    head = column.values[:5000]
    head = head[~np.isnan(head)]
    return column.kind != "continuous" and len(head) >= 30 and 2 * len(np.unique(head)) > len(head)


def _holds_serial_dates(name: str, column: Column) -> bool:
    return bool(_DATE_NAME.search(name)) and are_spreadsheet_dates(column.values)
