"""Reads a table from a file, whose content alone tells its format."""

import os
from typing import Unpack

from pcdist import keywords
from pcdist.errors import InvalidTable
from pcdist.formats.contents import decompressed, file_bytes
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from pcdist.formats.tables.parquet import PARQUET_MAGIC, parquet_cells
from pcdist.formats.tables.text import text_cells
from pcdist.formats.tables.typed import typed_table
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table

_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy array",
    b"{": "JSON",
    b"[{": "JSON",
    b"[[": "JSON",
    b"[\n": "JSON",
    b"[\r": "JSON",
    b"<!": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
}


@spelt_out(TableOptions)
def load_table(
    path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS, **options: Unpack[keywords.TableOptions]
) -> Table:
    """Read CSV, TSV or Parquet, plain or gzipped.

    table = pcdist.load_table("monday.csv", drop=["id"], kinds={"arm": "symbolic"})
    """
    checked = TableOptions.checked(**options)
    try:
        return read_table(file_bytes(path, limits), checked, limits)
    except OSError as error:
        raise InvalidTable(f"{os.fspath(path)} cannot be read: {error.strerror}.") from None
    except InvalidTable as error:
        raise InvalidTable(f"{os.fspath(path)}: {error}") from None


def read_table(
    data: bytes, options: TableOptions = DEFAULT_TABLE_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Table:
    content = decompressed(data, limits)
    # A CSV file may well begin with a column called PAR1, but it holds no NUL.
    if content.startswith(PARQUET_MAGIC) and b"\0" in content[:4096]:
        return typed_table(parquet_cells(content, limits), options)
    for start, description in _OTHER_FORMATS.items():
        if content[:100].lstrip().startswith(start) and not options.separator:
            raise InvalidTable(f"The file seems to be {description}. Save the table as CSV, TSV or Parquet.")
    return typed_table(text_cells(content, options, limits), options)
