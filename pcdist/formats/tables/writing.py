"""Writes a table as a file."""

import io

import numpy as np
import polars as pl

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.formats.tables.cells import Typing
from pcdist.formats.tables.parquet import TYPING_KEY
from pcdist.table.table import Table

_FORMULA = r"^\s*[-=+@＝＋－＠]|^[\t\r]"


def as_frame(table: Table, *, with_times: bool = False) -> pl.DataFrame:
    """With null for a missing cell."""
    columns = zip(table.variables, table.values.T, strict=True)
    named = {variable.name: _decoded(variable, values) for variable, values in columns}
    if with_times and table.times:
        microseconds = (pl.Series(table.times[1], nan_to_null=True) * 1e6).round().cast(pl.Int64)
        named.setdefault(table.times[0], microseconds.cast(pl.Datetime("us")))
    return pl.DataFrame(named)


def write_parquet(table: Table) -> bytes:
    """It reads back as the same table."""
    file = io.BytesIO()
    as_frame(table, with_times=True).write_parquet(file, metadata={TYPING_KEY: Typing.of(table).model_dump_json()})
    return file.getvalue()


def write_csv(table: Table) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    frame = as_frame(table)
    header = pl.DataFrame([frame.columns], orient="row")
    # polars would take some names for patterns.
    frame.columns = header.columns
    as_text = pl.col(pl.String, pl.Categorical).cast(pl.String).str.replace(_FORMULA, "'${0}")
    # A row of empty cells would pass for a blank line.
    missing = "NA" if np.isnan(table.values).all(axis=1).any() else ""
    parts = (part.with_columns(as_text) for part in (header, frame))
    return "".join(
        part.write_csv(include_header=False, quote_style="non_numeric", null_value=missing) for part in parts
    ).encode()


def _decoded(variable: Variable, values: Floats) -> pl.Series:
    numbers = pl.Series(values, nan_to_null=True)
    if variable.kind == "continuous" or np.isinf(values).any():
        return numbers
    if not variable.labels:
        return numbers.cast(pl.Int64)
    labels = pl.Series(variable.labels, strict=False)
    return (labels.cast(pl.Categorical) if labels.dtype == pl.String else labels).gather(numbers.cast(pl.Int64))
