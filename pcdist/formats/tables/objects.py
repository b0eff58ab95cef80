"""Columns from Python's objects, as frames, dicts and JSON hold them."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.limits import DEFAULT_LIMITS, Limits


def record_columns(
    records: Sequence[Mapping[Any, Any]], limits: Limits = DEFAULT_LIMITS, parent: str = "", depth: int = 0
) -> dict[Any, pl.Series]:
    """A column for each key. A record that lacks it has a missing cell."""
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_shape(len(records), len(keys))
    return {
        key: object_column(parent or key, [record.get(key) for record in records], limits, depth) for key in keys
    }


def object_column(name: Any, cells: list[Any], limits: Limits = DEFAULT_LIMITS, depth: int = 0) -> pl.Series:
    """Lists and dicts become structs. Mixed types become text, so that a stray word is found as in a file."""
    limits.check("max_nesting", depth, "levels of nesting")
    types = set(map(type, cells)) - {type(None)}
    if not types <= {bool, int, float, str} or (float in types and len(types) > 1):
        cells = list(map(_plain, cells))
        types = set(map(type, cells)) - {type(None)}
    if types == {dict}:
        parts = record_columns([cell or {} for cell in cells], limits, str(name), depth + 1)
        fields = {str(key): series for key, series in parts.items()}
        return pl.DataFrame(fields).to_struct() if fields else pl.Series([None] * len(cells))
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
