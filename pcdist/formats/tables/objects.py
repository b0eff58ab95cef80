"""Columns from Python's objects, as frames, dicts and JSON hold them."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.tables.cells import check_filling


@dataclass
class Extent:
    """The table that nested objects are growing into. It is checked before each of its parts is made."""

    limits: Limits = DEFAULT_LIMITS
    rows: int = 0
    filled: int = 0
    columns: set[tuple[Any, ...]] = field(default_factory=set)

    def add(self, path: tuple[Any, ...], keys: Iterable[Any], records: Sequence[Sized]) -> None:
        self.limits.check("max_nesting", len(path), "levels of nesting")
        self.columns.discard(path)
        self.columns.update((*path, key) for key in keys)
        self.filled += sum(map(len, records))
        self.rows = max(self.rows, len(records))
        check_filling(self.rows, len(self.columns), self.filled, self.limits)


def record_columns(
    records: Sequence[Mapping[Any, Any]], extent: Extent | None = None, path: tuple[Any, ...] = ()
) -> dict[Any, pl.Series]:
    """A column for each key. A record that lacks it has a missing cell."""
    keys, extent = dict.fromkeys(key for record in records for key in record), extent or Extent()
    extent.add(path, keys, records)
    return {key: _column((*path, key), [record.get(key) for record in records], extent) for key in keys}


def object_column(name: Any, cells: list[Any], limits: Limits = DEFAULT_LIMITS) -> pl.Series:
    """Lists and dicts become structs. Mixed types become text, so that a stray word is found as in a file."""
    return _column((name,), cells, Extent(limits))


def _column(path: tuple[Any, ...], cells: list[Any], extent: Extent) -> pl.Series:
    name = path[0]
    types = set(map(type, cells)) - {type(None)}
    if not types <= {bool, int, float, str} or (float in types and len(types) > 1):
        cells = list(map(_plain, cells))
        types = set(map(type, cells)) - {type(None)}
    if types == {dict}:
        parts = record_columns([cell for cell in cells if cell is not None], extent, path)
        fields = {str(key): series for key, series in parts.items()}
        if not fields:
            return pl.Series([None] * len(cells))
        is_there = pl.Series([cell is not None for cell in cells])
        struct = pl.DataFrame(fields).to_struct()
        return struct if is_there.all() else struct.gather((is_there.cum_sum() - 1).set(~is_there, None))
    if dict in types:
        raise InvalidTable(f"Column {name!r} mixes vectors and single values. Mend it, or `drop` it.")
    try:
        if types == {int, float}:
            return pl.Series(cells, dtype=pl.Float64, strict=False)
        return pl.Series(cells if len(types) < 2 else [None if cell is None else str(cell) for cell in cells])
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        raise neither_numbers_nor_labels(name) from None


def neither_numbers_nor_labels(name: Any) -> InvalidTable:
    return InvalidTable(f"Column {name!r} holds values that are neither numbers nor labels.")


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return {f"[{at}]": element for at, element in enumerate(cell)}
    if isinstance(cell, Mapping):
        return dict(cell)
    # pandas' NA is neither equal to itself nor unequal.
    return cell.name if isinstance(cell, Enum) else cell if (cell == cell) is True else None
