"""Reads JSON with an object for each row: on a line of its own, or in one array."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import jiter
import numpy as np
import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.contents import decoded
from pcdist.formats.json_text import parse_json
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.lines import cut_warning
from pcdist.formats.tables.objects import Extent, record_columns

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 1 << 22
_NO_ROW = re.compile(r"\s*(?:$|#|//)")


def json_lines_cells(lines: Iterator[str], limits: Limits) -> Cells:
    """polars' own reader knows neither the NaN that Python writes, nor on which line a row is."""
    numbered = ((number, line) for number, line in enumerate(lines, start=1) if not _NO_ROW.match(line))
    frames: list[pl.DataFrame] = []
    numbers: list[int] = []
    extent = Extent(limits)
    warnings = []
    while batch := _batch(numbered):
        if _is_cut(batch[last := max(batch)]) and (frames or len(batch) > 1):
            warnings.append(cut_warning(last, batch.pop(last)))
        numbers += batch
        extent.rows = len(numbers)
        columns = record_columns([_record(*each) for each in batch.items()], extent)
        frames += [pl.DataFrame(columns or {"": pl.Series([None] * len(batch))})] if batch else []
    try:
        frame = pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()
    except pl.exceptions.PolarsError:
        raise InvalidTable("A key holds vectors on some lines, and single values on others. Mend them.") from None
    return Cells(frame.columns, frame.get_columns(), np.array(numbers), warnings=warnings)


def json_records_cells(content: bytes, limits: Limits) -> Cells:
    records = parse_json(decoded(content).encode(), limits)
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise InvalidTable(f"Item {number} of the array is no JSON object, but {shown(record)}. Remove it.")
    columns = record_columns(records, Extent(limits))
    return Cells(list(columns), list(columns.values()))


def _batch(numbered: Iterator[tuple[int, str]]) -> dict[int, str]:
    batch, characters = {}, 0
    for number, line in islice(numbered, _BATCH_ROWS):
        batch[number] = line
        if (characters := characters + len(line)) > _BATCH_CHARACTERS:
            break
    return batch


def _is_cut(line: str) -> bool:
    """Only a file's last line can lack its line end."""
    try:
        jiter.from_json(line.encode())
    except ValueError as error:
        return not line.endswith("\n") and str(error).startswith("EOF")
    return False


def _record(number: int, line: str) -> dict[str, Any]:
    try:
        record = jiter.from_json(line.encode(), catch_duplicate_keys=True)
    except ValueError as error:
        cause = str(error).replace("line 1 ", "")
    else:
        if isinstance(record, dict):
            return record
        cause = shown(line.strip())
    raise InvalidTable(f"Line {number} is no JSON object ({cause}). Mend it, or list it in `skip_lines`.")
