"""Takes a table in whatever form a Python program holds it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from pcdist import keywords
from pcdist.errors import InvalidInput, InvalidTable
from pcdist.formats.tables.cells import Cells, Typing, default_names
from pcdist.formats.tables.objects import neither_numbers_nor_labels, object_column, record_columns
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.paths import is_many
from pcdist.formats.tables.reading import load_table, read_table
from pcdist.formats.tables.typed import typed_table
from pcdist.formats.tables.writing import as_frame
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table

TableLike = Any
"""A Table, a path, a file's bytes, a polars or pandas frame, a dict of columns, an array or a list of rows."""


@spelt_out(TableOptions)
def as_table(data: TableLike, **options: Unpack[keywords.TableOptionsDict]) -> Table:
    """A table from one or many paths, a file's bytes, a data frame, a dict of columns or an array.

    pcdist.as_table({"x": [0.1, 0.7], "grasp": ["top", "left"]})
    """
    if isinstance(data, str | os.PathLike) or is_many(data):
        return load_table(data, **options)
    checked = TableOptions.checked(**options)
    if isinstance(data, bytes):
        return read_table(data, checked)
    if isinstance(data, Table):
        if not (checked.kinds or checked.drop or checked.drop_missing):
            return data
        frame = as_frame(data, with_times=True)
        cells = Cells(frame.columns, frame.get_columns(), typing=Typing.of(data))
        return typed_table(cells, checked)
    named = _equally_long(_named_columns(data))
    names = [name for name, _ in named]
    # pandas numbers the columns that have no names.
    names = default_names(len(names)) if names == list(range(len(names))) else list(map(str, names))
    return typed_table(Cells(names, [series for _, series in named]), checked)


def _equally_long(named: list[tuple[Any, pl.Series]]) -> list[tuple[Any, pl.Series]]:
    if len({len(series) for _, series in named}) > 1:
        lengths = ", ".join(f"{name!r} has {len(series)}" for name, series in named[:10])
        raise InvalidTable(f"The columns differ in length: {lengths}.")
    return named


def _named_columns(data: TableLike) -> list[tuple[Any, pl.Series]]:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    if isinstance(data, pl.DataFrame):
        return [(series.name, series) for series in data]
    if isinstance(data, Mapping) or hasattr(data, "iloc"):
        return [(name, _series(name, column)) for name, column in data.items()]
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, _series(name, data[name])) for name in data.dtype.names]
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return list(record_columns(data).items())
    if isinstance(data, np.ndarray | list | tuple):
        return _array_columns(data if isinstance(data, np.ndarray) else _rows(data))
    raise InvalidInput(
        f"A table is a path, a data frame, a dict of columns or an array, not {type(data).__name__}."
    )


def _rows(rows: Sequence[Any]) -> np.ndarray:
    array = np.array(rows, object)
    if array.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in rows):
        raise InvalidTable("The rows differ in length, so 'x1', 'x2', … are not clear. Fill them in with None.")
    return array


def _array_columns(array: np.ndarray) -> list[tuple[Any, pl.Series]]:
    if array.ndim not in (1, 2):
        raise InvalidTable(f"An array must have rows and columns, but this one has {array.ndim} dimensions.")
    columns = []
    for number, column in enumerate(array.T if array.ndim == 2 else [array]):
        # An array has one type for all its columns, so only their values can tell which are integers.
        is_whole = column.dtype.kind == "f" and (column == np.rint(column)).all() and (abs(column) < 2**53).all()
        columns.append((number, _series(f"x{number + 1}", column.astype(np.int64) if is_whole else column)))
    return columns


def _series(name: Any, column: Any) -> pl.Series:
    """A column by way of NumPy, because polars needs pyarrow for most of pandas' types."""
    if isinstance(column, pl.Series):
        return column
    if isinstance(column, Mapping) and not hasattr(column, "dtype"):
        parts = _equally_long(_named_columns(column))
        return pl.DataFrame({str(key): series for key, series in parts}).to_struct()
    is_categorical = str(getattr(column, "dtype", "")) == "category"
    if hasattr(column, "isna") and not (isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"):
        column = np.ma.array(np.asarray(column.astype(object)), mask=np.asarray(column.isna()))
    if np.ma.isMaskedArray(column):
        column = column.tolist()
    array = np.asarray(column) if hasattr(column, "dtype") else None
    if array is not None and array.ndim and array.dtype.kind != "O":
        try:
            return pl.Series(_native(array))
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            raise neither_numbers_nor_labels(name) from None
    cells = column if array is None else array.tolist()
    if not isinstance(cells, Sequence) or isinstance(cells, str | bytes):
        raise InvalidTable(f"Column {name!r} must be a list of values.")
    series = object_column(name, list(cells))
    return series.cast(pl.Categorical) if is_categorical and series.dtype == pl.String else series


def _native(array: np.ndarray) -> np.ndarray:
    return array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "Mm" else array
