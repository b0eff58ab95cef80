"""Reads Parquet. What it will unpack to is checked first, and columns that are not needed stay packed."""

import io
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, Typing
from pcdist.formats.tables.parquet_sizes import unpacked_sizes
from pcdist.formats.tables.vectors import is_binary
from pcdist.table.table import starts_among

TYPING_KEY = "pcdist"
_ANY_TIME_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_DAMAGED = "The Parquet file is damaged or truncated. Copy or write it again."


def parquet_cells(content: bytes, limits: Limits, dropped: Collection[str] = ()) -> Cells:
    try:
        sizes = unpacked_sizes(content)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise InvalidTable(_DAMAGED) from None
    try:
        with _any_time_zone():
            packed = pl.scan_parquet(io.BytesIO(content))
            schema, rows = packed.collect_schema(), packed.select(pl.len()).collect().item()
            unread = {name for name, dtype in schema.items() if name.strip() in dropped or is_binary(dtype)}
            limits.check_shape(rows, len(schema) - len(unread))
            largest = max(sizes.keys() - unread, key=sizes.__getitem__, default="")
            size = sum(size for name, size in sizes.items() if name not in unread)
            limits.check("max_bytes", size, "bytes after decompression", f"The largest column is {largest!r}.")
            frame = packed.select(pl.nth([at for at, name in enumerate(schema) if name not in unread])).collect()
            notes = pl.read_parquet_metadata(io.BytesIO(content))
        typing = Typing.model_validate_json(notes.get(TYPING_KEY, "{}"))
    except PcdistError:
        raise
    except (ValueError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InvalidTable(
            f"polars cannot read this Parquet file: {str(error)[:200]!r}. If a column has a rare type, such as "
            "decimal256 or list_view, write the file with a plain one. If not, it is damaged: copy it again."
        ) from None
    limits.check("max_bytes", int(frame.estimated_size()), "bytes after decompression")
    # A dictionary lets many cells share one long text.
    text = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.len_bytes().cast(pl.Int64))
    limits.check("max_bytes", sum(int(lengths.sum()) for lengths in text), "bytes of text")
    # Another program may have changed the cells, and kept our note on them.
    fits = typing.rows == rows and list(typing.kinds) == [each for each in schema if each not in typing.left_out]
    starts = starts_among(sorted(typing.file_starts), np.arange(rows)) if typing.file_starts else ()
    typing = typing.model_copy(update={"file_starts": starts}) if fits else Typing()
    read, blank = frame.to_dict(), pl.repeat(None, rows, dtype=pl.Binary, eager=True) if unread else pl.Series()
    return Cells(list(schema), [read.get(name, blank) for name in schema], typing=typing)


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """polars panics at a zone that is only an offset, such as +05:30, unless this is set."""
    was_set = _ANY_TIME_ZONE in os.environ
    os.environ.setdefault(_ANY_TIME_ZONE, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_ANY_TIME_ZONE, None)
