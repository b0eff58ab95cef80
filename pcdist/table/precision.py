"""Reconciles 32-bit floats with their decimal spelling.

Parquet keeps the float nearest to 0.1 as it is, and CSV writes "0.1", which is another 64-bit number. The point
masses learned from the two would not meet.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from pcdist.circuit.circuit import Floats
from pcdist.table.table import Table

_GLANCED_ROWS = 100


def with_one_precision(tables: Sequence[Table]) -> list[Table]:
    """Where one of these tables over equal variables has 32-bit floats, the others' decimals become such too."""
    narrow = [
        column
        for column, variable in enumerate(tables[0].variables)
        if variable.kind == "continuous" and _mixes_widths([table.values[:, column] for table in tables])
    ]
    return [_with_narrow(table, narrow) for table in tables]


def at_points(values: Floats, points: Floats) -> Floats:
    """The values, of which each that is one of the points in the other precision becomes that point."""
    points = np.unique(points)
    nearest = points[np.searchsorted(_narrowed(points), _narrowed(values)).clip(max=len(points) - 1)]
    is_same = (_narrowed(values) == nearest) | (values == _narrowed(nearest))
    is_same &= np.isfinite(values) & ~np.isin(values, points)
    pairs = np.append(values[is_same], nearest[is_same])
    is_spelling = _is_spelling(pairs[pairs != _narrowed(pairs)])
    return np.where(is_same & is_spelling, nearest, values)


def _mixes_widths(columns: list[Floats]) -> bool:
    """Halves and whole numbers fit into 32 bits too, but are no sign of them."""
    fitting = [values for values in columns if _fits(values[:_GLANCED_ROWS]) and _fits(values)]
    return len(fitting) < len(columns) and not all(map(_is_spelling, fitting))


def _fits(values: Floats) -> bool:
    return np.array_equal(_narrowed(values), values, equal_nan=True)


def _with_narrow(table: Table, columns: list[int]) -> Table:
    if not (spelt := [column for column in columns if _is_spelling(table.values[:, column])]):
        return table
    values = table.values.copy()
    values[:, spelt] = _narrowed(values[:, spelt])
    return replace(table, values=values)


def _narrowed(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def _is_spelling(values: Floats) -> bool:
    """Whether each value is the shortest decimal of a 32-bit float."""
    series = pl.Series(values)
    return series.cast(pl.Float32).cast(pl.String).cast(pl.Float64).equals(series)
