"""Cuts delimited text into cells, a batch of lines at a time, and remembers the line of each row."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.layout import TextLayout, find_layout
from pcdist.formats.tables.lines import cut_warning, text_encoding, text_lines
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.separators import is_remark, records
from pcdist.formats.tables.spellings import AMBIGUOUS, is_value

BATCH_CHARACTERS = 1 << 22
_MANY_BATCHES = 8
_HEAD_CHARACTERS = 1 << 18
_HEAD_LINES = 1000
_SCHEMA = pl.Schema({"line": pl.Int64(), "cells": pl.List(pl.String)})


def text_cells(content: bytes, options: TableOptions, limits: Limits) -> Cells:
    limits.check("max_rows", max(content.count(b"\n"), content.count(b"\r")) - _HEAD_LINES, "lines")
    encoding, warnings = text_encoding(content, options)
    layout = find_layout(_head(text_lines(content, encoding, options)), options, limits)
    if cut := _cut_line(content, encoding, layout, options):
        warnings.append(cut_warning(*cut))
        options = options.model_copy(update={"skip_lines": [*options.skip_lines, cut[0]]})
    frames: list[pl.DataFrame] = []
    measured: set[str] = set()
    rows, emptied = 0, []
    for batch in _batches(text_lines(content, encoding, options), layout):
        is_row = pl.col("cells").list.eval(pl.element() != "").list.any() | pl.col("written")
        batch = batch.with_columns(is_row=is_row)
        emptied.append(batch.filter(~pl.col("is_row") & (pl.col("cells").list.len() > 1))["line"])
        frame = _aligned(batch.filter("is_row"), layout, options)
        if not frames and len(content) > _MANY_BATCHES * BATCH_CHARACTERS:
            measured = _measurements(frame, layout, options)
        frames.append(_compacted(frame, measured) if measured else frame)
        rows += frames[-1].height
        limits.check_shape(rows, len(layout.names))
    if not rows:
        return Cells([], [])
    lines, *columns = pl.concat(frames, how="vertical_relaxed").get_columns()
    _refuse_repeated_header(layout.names, columns, lines)
    warnings += layout.warnings + _emptied_warnings(pl.concat(emptied), lines)
    return Cells(layout.names, columns, lines.to_numpy(), layout.separator, warnings)


def _cut_line(content: bytes, encoding: str, layout: TextLayout, options: TableOptions) -> tuple[int, str] | None:
    """The last line and its number, if a logger stopped within it: it has no end, and lacks cells or a quote."""
    if content.rstrip(b"\0").endswith((b"\n", b"\r")):
        return None
    number, line, is_quoted = 0, "", False
    for each in text_lines(content, encoding, options):
        number, line, is_quoted = number + 1, each, is_quoted ^ (line.count('"') % 2 == 1)
    if is_quoted or number <= layout.first_line or is_remark(line):
        return None
    cells = next(records([line, "\n"], layout.separator)).cells
    has_open_quote = line.count('"') % 2 == 1 and len(list(records([line, "\n"], layout.separator))) == 1
    return (number, line) if any(cells) and (len(cells) < len(layout.names) or has_open_quote) else None


def _emptied_warnings(emptied: pl.Series, lines: pl.Series) -> list[str]:
    """A spreadsheet saves a blank row as its separators, and pandas a row whose cells are all missing."""
    if not len(among_rows := emptied.filter(emptied.is_between(lines[0], lines[-1]))):
        return []
    return [
        f"{len(among_rows):,} line(s) of only separators, such as line {among_rows[0]}, were left out as blank. "
        "If they are rows whose cells are all missing, write NA into them."
    ]


def _measurements(frame: pl.DataFrame, layout: TextLayout, options: TableOptions) -> set[str]:
    """The columns that these first rows show to be continuous, with a decimal point."""
    if options.decimal == ",":
        return set()
    cells = pl.exclude("line")
    has_point = cells.str.contains(r"^[-+]?[0-9]*\.[0-9]") & ~cells.str.contains(AMBIGUOUS)
    found = frame.select(has_point.any() & (cells.n_unique() > 30)).row(0)
    keys = zip(frame.columns[1:], layout.names, found, strict=True)
    return {key for key, name, is_measured in keys if is_measured and options.kinds.get(name) != "symbolic"}


def _compacted(frame: pl.DataFrame, measured: set[str]) -> pl.DataFrame:
    """Text takes five times the memory of a number. A batch with any other cell makes its column text again."""
    lines, *columns = frame.get_columns()
    for at, text in enumerate(columns):
        numbers = _plain_numbers(text) if text.name in measured else None
        # Text that stays is copied, or it would keep all of the batch's alive.
        columns[at] = text + "" if numbers is None else numbers
    return pl.DataFrame([lines, *columns])


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    """None unless each cell is a number or empty."""
    numbers = text.cast(pl.Float64, strict=False)
    return numbers if not numbers.has_nulls() or (text.filter(numbers.is_null()) == "").all() else None


def _refuse_repeated_header(names: list[str], columns: list[pl.Series], lines: pl.Series) -> None:
    """Among labels it would pass for a row."""
    if len(names) < 2 or any(column.dtype != pl.String for column in columns) or any(map(is_value, names)):
        return
    rows = (columns[-1] == names[-1]).arg_true()
    for name, column in zip(names, columns, strict=True):
        if not len(rows := rows.filter(column.gather(rows) == name)):
            return
    raise InvalidTable(f"The header is repeated on line {lines[rows[0]]}. List that line in `skip_lines`.")


def _taken(lines: Iterator[str], characters: int) -> list[str]:
    taken = []
    for line in lines:
        taken.append(line)
        characters -= len(line) + 8
        if characters <= 0:
            break
    return taken


def _head(lines: Iterator[str]) -> list[str]:
    """Enough lines to tell the layout, even of a very wide table."""
    first = list(islice(lines, 8))
    return first + _taken(islice(lines, _HEAD_LINES), _HEAD_CHARACTERS)


def _batches(lines: Iterator[str], layout: TextLayout) -> Iterator[pl.DataFrame]:
    """Frames of each record's line and cells, and whether it is `written` out although it is empty.

    Only quotes need a parser; other lines are simply split.
    """
    line = layout.first_line
    lines = islice(lines, line - 1, None)
    while batch := _taken(lines, BATCH_CHARACTERS):
        text = pl.Series(batch, dtype=pl.String)
        if text.str.contains('"', literal=True).any():
            # pandas quotes a missing cell that is alone on its line, to tell it from a blank row.
            is_empty = (text.str.strip_chars() == '""') & (len(layout.names) == 1)
            empty_cells = (is_empty.arg_true() + line).to_list()
            frame, line = _quoted(batch, lines, layout.separator, line)
            yield frame.with_columns(written=pl.col("line").is_in(empty_cells))
            continue
        if layout.separator == " ":
            cells = text.str.extract_all(r"\S+")
        else:
            cells = text.str.split(layout.separator).list.eval(pl.element().str.strip_chars())
        frame = pl.DataFrame([np.arange(line, line + len(batch)), cells], _SCHEMA, orient="col")
        yield frame.with_columns(written=False)
        line += len(batch)


def _quoted(batch: list[str], rest: Iterator[str], separator: str, line: int) -> tuple[pl.DataFrame, int]:
    """The records that begin in `batch`, and the line after them."""
    consumed = 0

    def source() -> Iterator[str]:
        nonlocal consumed
        for text in chain(batch, rest):
            consumed += 1
            yield text
        consumed = -1

    lines, rows = [], []
    for record in records(source(), separator, line):
        if consumed < 0:
            raise InvalidTable(f"A quote that opens on line {record.line} is never closed.")
        lines.append(record.line)
        rows.append("\0".join(record.cells))
        if consumed >= len(batch):
            break
    cells = pl.Series(rows, dtype=pl.String).str.split("\0")
    return pl.DataFrame([lines, cells], _SCHEMA, orient="col"), line + consumed


def _aligned(batch: pl.DataFrame, layout: TextLayout, options: TableOptions) -> pl.DataFrame:
    """A column for the line and one for each name. A short row that is to be dropped has null in all of them."""
    width, cells = len(layout.names), pl.col("cells")
    is_short = cells.list.len() < width
    is_long = cells.list.slice(width).list.eval(pl.element() != "").list.any()
    ragged = batch.filter(is_long if options.drop_missing else is_long | is_short)
    if ragged.height:
        raise _ragged(ragged["line"][0], ragged["cells"][0].to_list(), layout)
    check = pl.when(~is_short).then(cells) if options.drop_missing else cells
    rows = batch.select("line", check.list.to_struct(fields=[str(column) for column in range(width)]))
    return rows.unnest("cells")


def _ragged(line: int, cells: list[str], layout: TextLayout) -> InvalidTable:
    width = len(layout.names)
    if len(cells) < width:
        cure = "Mend it, or list it in `skip_lines`."
    else:
        cure = (
            "Does a column lack a name, or a cell hold the separator (such as a decimal comma) without quotes? "
            "Mend that, or set `separator`."
        )
    return InvalidTable(
        f"Line {line} has {len(cells)} cell(s), beginning with {shown(cells[0])}, but the table has {width} "
        f"column(s), separated by {layout.separator!r}. {cure}"
    )
