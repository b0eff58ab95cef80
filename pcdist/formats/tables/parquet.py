"""Reads Parquet, once its pages are known to unpack to a bearable size.

polars does not tell the unpacked size, so the footer and the page headers are read here. Both are Thrift structs
in the compact encoding, and their field numbers are those of parquet.thrift.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, Typing, check_shape
from pcdist.formats.tables.recognition import PARQUET_MAGIC
from pcdist.table.table import starts_among

TYPING_KEY = "pcdist"

_ROW_GROUPS = 4
_GROUP_COLUMNS, _GROUP_ROWS = 1, 3
_COLUMN_METADATA = 3
_VALUES, _PACKED_BYTES, _DATA_OFFSET, _DICTIONARY_OFFSET = 5, 7, 9, 11
_PAGE_UNPACKED_BYTES, _PAGE_PACKED_BYTES = 2, 3
_PAGE_DETAILS, _PAGE_VALUES = (5, 7, 8), 1

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
_DEEPEST = 16
_LARGEST_FOOTER = 1 << 24
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def parquet_cells(content: bytes, limits: Limits) -> Cells:
    try:
        _check_size(content, limits)
        frame = pl.read_parquet(io.BytesIO(content))
        typing = Typing.model_validate_json(pl.read_parquet_metadata(io.BytesIO(content)).get(TYPING_KEY, "{}"))
    except PcdistError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OSError, *_POLARS_ERRORS):
        raise InvalidTable("The Parquet file is damaged or truncated. Copy or write it again.") from None
    # A dictionary lets many cells share one long text.
    text = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.len_bytes().cast(pl.Int64))
    limits.check("max_bytes", sum(int(lengths.sum()) for lengths in text), "bytes of text")
    # Another program may have changed the cells, and kept our note on them.
    fits = typing.rows == frame.height and list(typing.kinds) == frame.columns
    starts = starts_among(sorted(typing.file_starts), np.arange(frame.height)) if typing.file_starts else ()
    typing = typing.model_copy(update={"file_starts": starts}) if fits else Typing()
    return Cells(frame.columns, frame.get_columns(), typing=typing)


def _check_size(content: bytes, limits: Limits) -> None:
    length = int.from_bytes(content[-8:-4], "little")
    if not content.endswith(PARQUET_MAGIC) or length > min(len(content) - 12, _LARGEST_FOOTER):
        raise ValueError("no footer")
    rows = unpacked = values = walked = 0
    for group in _Thrift(content, len(content) - 8 - length).struct()[_ROW_GROUPS]:
        rows += _count(group[_GROUP_ROWS])
        check_shape(rows, len(group[_GROUP_COLUMNS]), limits)
        for chunk in group[_GROUP_COLUMNS]:
            column = chunk[_COLUMN_METADATA]
            walked += _count(column[_PACKED_BYTES])
            if walked > len(content) or column[_VALUES] < group[_GROUP_ROWS]:
                raise ValueError("the columns overlap or lack values")
            for page in _pages(content, column):
                unpacked += _count(page[_PAGE_UNPACKED_BYTES])
                values += sum(_count(page[field][_PAGE_VALUES]) for field in _PAGE_DETAILS if field in page)
                limits.check("max_bytes", max(unpacked, 4 * values), "bytes after decompression")


def _pages(content: bytes, column: dict[int, Any]) -> Iterator[dict[int, Any]]:
    reader = _Thrift(content, _count(column.get(_DICTIONARY_OFFSET) or column[_DATA_OFFSET]))
    end = reader.position + column[_PACKED_BYTES]
    while reader.position < end:
        page = reader.struct()
        reader.position += _count(page[_PAGE_PACKED_BYTES])
        yield page


def _count(number: int) -> int:
    if number < 0:
        raise ValueError("a negative count")
    return number


class _Thrift:
    """Reads structs as dicts by field number. Only integers, lists and structs keep their values."""

    def __init__(self, content: bytes, position: int) -> None:
        self.content, self.position = content, position

    def struct(self, depth: int = 0) -> dict[int, Any]:
        fields, number = {}, 0
        while header := self._byte():
            number = number + (header >> 4) if header >> 4 else self._integer()
            kind = header & 15
            fields[number] = None if kind in (_TRUE, _FALSE) else self._value(kind, depth + 1)
        return fields

    def _value(self, kind: int, depth: int) -> Any:
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        if kind in _INTEGERS:
            return self._integer()
        if kind == _STRUCT:
            return self.struct(depth)
        if kind in (_LIST, _SET):
            header = self._byte()
            length = self._varint() if header >> 4 == 15 else header >> 4
            if length > len(self.content) - self.position:
                raise ValueError("a list runs past the end")
            return [self._value(header & 15, depth + 1) for _ in range(length)]
        skipped = self._varint() if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
        self.position += skipped
        return None

    def _integer(self) -> int:
        zigzag = self._varint()
        return (zigzag >> 1) ^ -(zigzag & 1)

    def _varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise ValueError("an endless number")

    def _byte(self) -> int:
        self.position += 1
        return self.content[self.position - 1]
