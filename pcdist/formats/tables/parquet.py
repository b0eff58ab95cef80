"""Reads Parquet. Its shape is checked first, but only unpacking shows the size of its text and lists."""

import io

import numpy as np
import polars as pl

from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, Typing
from pcdist.table.table import starts_among

TYPING_KEY = "pcdist"


def parquet_cells(content: bytes, limits: Limits) -> Cells:
    try:
        packed = pl.scan_parquet(io.BytesIO(content))
        limits.check_shape(packed.select(pl.len()).collect().item(), len(packed.collect_schema()))
        frame = packed.collect()
        typing = Typing.model_validate_json(pl.read_parquet_metadata(io.BytesIO(content)).get(TYPING_KEY, "{}"))
    except PcdistError:
        raise
    except (ValueError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InvalidTable("The Parquet file is damaged or truncated. Copy or write it again.") from None
    limits.check("max_bytes", int(frame.estimated_size()), "bytes after decompression")
    # A dictionary lets many cells share one long text.
    text = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.len_bytes().cast(pl.Int64))
    limits.check("max_bytes", sum(int(lengths.sum()) for lengths in text), "bytes of text")
    # Another program may have changed the cells, and kept our note on them.
    fits = typing.rows == frame.height and list(typing.kinds) == [
        each for each in frame.columns if each not in typing.left_out
    ]
    starts = starts_among(sorted(typing.file_starts), np.arange(frame.height)) if typing.file_starts else ()
    typing = typing.model_copy(update={"file_starts": starts}) if fits else Typing()
    return Cells(frame.columns, frame.get_columns(), typing=typing)
