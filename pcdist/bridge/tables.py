"""Takes a table in whatever form a Python program holds it."""

import os
from collections.abc import Mapping
from enum import Enum
from typing import Any, Unpack

import numpy as np
import polars as pl

from pcdist import keywords
from pcdist.errors import InvalidInput, InvalidTable
from pcdist.formats.tables.cells import Cells, Typing, default_names
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.reading import load_table, read_table
from pcdist.formats.tables.typed import typed_table
from pcdist.formats.tables.writing import as_frame
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table

TableLike = Any
"""A Table, a path, a file's bytes, a polars or pandas frame, a dict of columns, an array or a list of rows."""


@spelt_out(TableOptions)
def as_table(data: TableLike, **options: Unpack[keywords.TableOptions]) -> Table:
    """A table from a path, a file's bytes, a data frame, a dict of columns or an array.

    pcdist.as_table({"x": [0.1, 0.7], "grasp": ["top", "left"]})
    """
    if isinstance(data, str | os.PathLike):
        return load_table(data, **options)
    checked = TableOptions.checked(**options)
    if isinstance(data, bytes):
        return read_table(data, checked)
    if isinstance(data, Table):
        if not options:
            return data
        frame = as_frame(data)
        cells = Cells(frame.columns, frame.get_columns(), warnings=data.warnings, typing=Typing.of(data))
        return typed_table(cells, checked)
    named = _named_columns(data)
    if len({len(series) for _, series in named}) > 1:
        lengths = ", ".join(f"{name!r} has {len(series)}" for name, series in named[:10])
        raise InvalidTable(f"The columns differ in length: {lengths}.")
    names = [name for name, _ in named]
    # pandas numbers the columns that have no names.
    names = default_names(len(names)) if names == list(range(len(names))) else list(map(str, names))
    return typed_table(Cells(names, [series for _, series in named]), checked)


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
        names = dict.fromkeys(name for row in data for name in row)
        return [(name, _series(name, [row.get(name) for row in data])) for name in names]
    if isinstance(data, np.ndarray | list | tuple):
        return _array_columns(data if isinstance(data, np.ndarray) else np.array(data, object))
    raise InvalidInput(
        f"A table is a path, a data frame, a dict of columns or an array, not {type(data).__name__}."
    )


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
    is_categorical = str(getattr(column, "dtype", "")) == "category"
    if hasattr(column, "isna") and not (isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"):
        column = np.ma.array(np.asarray(column.astype(object)), mask=np.asarray(column.isna()))
    if np.ma.isMaskedArray(column):
        column = column.tolist()
    array = np.asarray(column) if hasattr(column, "dtype") else np.array(column, object)
    if array.ndim != 1:
        raise InvalidTable(f"Column {name!r} must be a flat list of values.")
    try:
        series = _from_objects(array.tolist()) if array.dtype.kind == "O" else pl.Series(_native(array))
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        raise InvalidTable(f"Column {name!r} holds values that are neither numbers nor labels.") from None
    return series.cast(pl.Categorical) if is_categorical and series.dtype == pl.String else series


def _native(array: np.ndarray) -> np.ndarray:
    return array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "Mm" else array


def _from_objects(cells: list[Any]) -> pl.Series:
    """Cells of mixed types become text, so that a stray word among numbers is found as it is in a file."""
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    cells = [cell.name if isinstance(cell, Enum) else None if cell != cell else cell for cell in cells]
    types = {type(cell) for cell in cells if cell is not None}
    if types == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    return pl.Series(cells if len(types) < 2 else [None if cell is None else str(cell) for cell in cells])
