"""Gives each element of a vector a column of its own, such as `state[3]` or `pose.x`."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any

import jiter
import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.limits import Limits
from pcdist.formats.tables import spellings
from pcdist.formats.tables.cells import Cells, check_filling, shown
from pcdist.formats.tables.objects import object_column

_DEEPEST_TEXT = 8


def flattened(cells: Cells, dropped: Collection[str], limits: Limits) -> Cells:
    """A vector that is shorter than others lacks the last elements. One that is to be dropped stays whole."""
    names: list[str] = []
    columns: list[pl.Series] = []
    waiting = [(name, series, 0) for name, series in zip(cells.names, cells.columns, strict=True)][::-1]
    filled = sum(len(series) - series.null_count() for series in cells.columns)
    while waiting:
        name, series, depth = waiting.pop()
        # polars would take some names for patterns.
        series = series.alias("cells")
        limits.check("max_nesting", depth, "levels of nesting")
        if name and name not in dropped:
            series = _plain(series, limits)
            first = _first_value(series) if series.dtype == pl.String else ""
            if spellings.is_vector(first):
                series = _parsed(name, series, cells)
            elif re.match(spellings.RECORD, first):
                series = _records(name, series, limits)
            if series.dtype.is_nested() and not is_binary(series.dtype) and (width := _width(series)):
                filled += _filled(series, width)
                check_filling(len(series), len(names) + len(waiting) + width, filled, limits)
                waiting += [(name + part, each, depth + 1) for part, each in _elements(series, width)][::-1]
                continue
        names.append(name)
        is_empty = series.dtype.is_nested() and not is_binary(series.dtype)
        columns.append(pl.Series(dtype=pl.Null).extend_constant(None, len(series)) if is_empty else series)
    return cells._replace(names=names, columns=columns)


def is_binary(dtype: Any) -> bool:
    """LeRobot keeps a camera's picture as its bytes beside its path."""
    if isinstance(dtype, pl.BaseExtension):
        return is_binary(dtype.ext_storage())
    if isinstance(dtype, pl.List | pl.Array):
        return is_binary(dtype.inner)
    parts = [field.dtype for field in dtype.fields] if isinstance(dtype, pl.Struct) else [dtype]
    return any(part == pl.Binary for part in parts)


def _plain(series: pl.Series, limits: Limits) -> pl.Series:
    """An extension as what it is stored as, a map as a struct of its keys, and a zone such as +05:30 as UTC."""
    while isinstance(dtype := series.dtype, pl.BaseExtension):
        series = series.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return series.cast(pl.Duration("us"))  # Whatever their unit, they are dates, and so left out.
    if isinstance(dtype, pl.Map):
        keys = series.to_physical().explode().struct.field("key")
        if keys.dtype.is_nested():
            return series.to_physical()  # Such keys name no columns, so it is a list of pairs.
        check_filling(len(series), keys.drop_nulls().n_unique(), keys.count(), limits)
        return object_column("cells", series.to_list(), limits).alias("cells")
    if isinstance(dtype, pl.Datetime) and dtype.time_zone and not _is_known(dtype.time_zone):
        return series.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    return series


def _is_known(time_zone: str) -> bool:
    try:
        pl.Series([0]).cast(pl.Datetime).dt.replace_time_zone(time_zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def _filled(series: pl.Series, width: int) -> int:
    if isinstance(series.dtype, pl.List):
        return int(series.list.len().cast(pl.Int64).sum())
    return series.count() * width


def _width(series: pl.Series) -> int:
    dtype = series.dtype
    if isinstance(dtype, pl.Struct):
        return len(dtype.fields)
    return dtype.size if isinstance(dtype, pl.Array) else int(series.list.len().max() or 0)  # type: ignore[arg-type]


def _elements(series: pl.Series, width: int) -> Iterator[tuple[str, pl.Series]]:
    if not isinstance(series.dtype, pl.Struct):
        lists = series.arr.to_list() if isinstance(series.dtype, pl.Array) else series
        series = lists.list.to_struct(fields=[f"[{at}]" for at in range(width)])
    for element in series.struct.unnest().get_columns():
        yield element.name if element.name.startswith("[") else f".{element.name}", element


def _first_value(series: pl.Series) -> str:
    first = (series[0] or "").strip()
    if spellings.is_missing(first):
        first = series.filter(~series.str.contains(spellings.MISSING_NUMBER)).first() or ""
    return first


def _records(name: str, series: pl.Series, limits: Limits) -> pl.Series:
    """Structs. If a cell is other text, it is a column of labels after all."""
    try:
        records = [None if spellings.is_missing(cell or "") else _record(cell) for cell in series]
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return series
    return object_column(name, records, limits).alias("cells")


def _record(cell: str) -> object:
    return ast.literal_eval(cell) if "'" in cell[:3] else jiter.from_json(cell.encode())


def _parsed(name: str, series: pl.Series, cells: Cells) -> pl.Series:
    """Lists of numbers. Where most cells are other text, it is a column of labels after all."""
    text = series.str.strip_chars().str.replace(spellings.WRAPPED_VECTOR, "${1}")
    text = text.str.replace_many(["{", "}"], ["[", "]"])  # As PostgreSQL and C print arrays.
    is_vector = text.str.contains(spellings.VECTOR).fill_null(False)
    strays = (~is_vector & ~text.str.contains(spellings.MISSING_NUMBER)).arg_true()
    if len(strays) > is_vector.sum():
        return series
    text = text.set(~is_vector, None).str.replace_all(spellings.WRAPPED_ELEMENT, "${1}")
    text = text.str.replace_many(["(", ")"], ["[", "]"])
    depths = text.str.extract(r"^([\s\[]*)").str.count_matches("[", literal=True)
    depth = min(int(depths.max() or 1), _DEEPEST_TEXT)  # type: ignore[arg-type]
    element = r"[^\s,;\[\]]+"
    is_uneven = ~text.str.contains(f"^{_brackets(depth)}$")
    unreadable = text.str.extract_all(element).list.eval(_is_unreadable(pl.element())).list.any()
    for row in pl.concat([strays, (is_uneven | unreadable).arg_true()]).sort().head(1):
        raise InvalidTable(
            f"Column {name!r}, {cells.place(row)}: {shown(series[row])} is no vector of numbers like the others. "
            "Mend the cell, or `drop` the column."
        )
    dtype = pl.Float64 if text.str.contains(r"(?i)[0-9][.e]|\.[0-9]|inf|[0-9]{16}").any() else pl.Int64
    is_boolean = not text.str.contains("[0-9]").any() and text.str.contains("(?i)true|false").any()
    values = _number(pl.element()).cast(pl.Boolean if is_boolean else dtype, strict=False)

    def lists(vectors: pl.Expr, depth: int) -> pl.Expr:
        if depth == 1:
            return vectors.str.extract_all(element).list.eval(values)
        inner = vectors.str.slice(1).str.extract_all(_brackets(depth - 1))
        return inner.list.eval(lists(pl.element(), depth - 1))

    return text.to_frame("text").select(lists(pl.col("text"), depth)).to_series()


def _brackets(depth: int) -> str:
    """A pattern for brackets that nest this deeply, with the numbers in the innermost."""
    return r"\[[^\[\]]*\]" if depth == 1 else rf"\[(?:[\s,;]|{_brackets(depth - 1)})*\]"


def _number(element: pl.Expr) -> pl.Expr:
    digits = element.str.to_lowercase().str.replace_many(["true", "false"], ["1", "0"])
    return digits.cast(pl.Float64, strict=False).fill_nan(None)


def _is_unreadable(element: pl.Expr) -> pl.Expr:
    return _number(element).is_null() & ~element.str.contains("(?i)nan|none|null")
