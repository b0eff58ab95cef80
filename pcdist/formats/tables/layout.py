"""Finds the separator, the header and the first row of data, from the first lines of a text file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from pcdist.errors import InvalidTable
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import default_names
from pcdist.formats.tables.header import find_header, holds_values, refuse_units
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.other_text import refuse_other_text
from pcdist.formats.tables.separators import (
    SEPARATORS,
    SplitLine,
    find_separator,
    is_remark,
    records,
    refuse_joined_cells,
    refuse_split_decimals,
)
from pcdist.formats.tables.spellings import is_value

_DECLARATION = re.compile(r'(?i)"?sep=([,;\t| ])"?[,;\s]*')


class TextLayout(NamedTuple):
    separator: str
    names: list[str]
    first_line: int
    """Of the data."""
    warnings: list[str]


def find_layout(head: Sequence[str], options: TableOptions, limits: Limits) -> TextLayout:
    """`head` is the file's first lines, with those that are to be skipped made blank."""
    declared = _DECLARATION.fullmatch(head[0]) if head else None
    preamble = list(takewhile(is_remark, head[bool(declared) :]))
    start = bool(declared) + len(preamble)
    separator = options.separator or (declared[1] if declared else find_separator(head[start:], options))
    rows = [record for record in records(head[start:], separator, start + 1) if any(record.cells)]
    if not rows:
        raise InvalidTable("The file is empty: it has no rows.")
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    limits.check("max_variables", max(len(row.cells) for row in rows), "columns")
    if options.header is not False and _has_row_names(rows, width, head, separator):
        rows[0].cells.insert(0, "")
    body = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width]
    used = [column for column in range(width) if any(cells[column] for cells in body)]
    typed = [column for column in used if holds_values([cells[column] for cells in body])]
    if not (options.separator or declared or options.kinds):
        has_columns = len(used) > 1 and separator != " "
        refuse_other_text(head[start:], rows, has_columns=has_columns, has_values=bool(typed))
    at, warnings = (None, []) if options.header is False else find_header(rows, width, used, typed, options.header)
    if at is None:
        commented = None if options.header is False else _commented_names(preamble, separator, width)
        if separator == "," and not (commented or options.separator or options.decimal or declared):
            refuse_split_decimals(rows)
        return TextLayout(separator, commented or default_names(max(used, default=0) + 1), rows[0].line, warnings)
    if not options.separator and len(used) == 1:
        refuse_joined_cells(rows[at:])
    refuse_units(rows[at + 1 :], typed)
    if at:
        warnings.append(f"The lines above the header on line {rows[at].line} were skipped as a title.")
    first_line = rows[at].line + 1 + sum(cell.count("\n") for cell in rows[at].cells)
    names = _trimmed(rows[at].cells)
    if separator == " ":
        # Those who part columns by spaces also write the header as a comment, such as `#x y`.
        names[0] = re.sub(r"^[#%]+(?=\w)", "", names[0])
    return TextLayout(separator, names, first_line, warnings)


def _has_row_names(rows: list[SplitLine], width: int, head: Sequence[str], separator: str) -> bool:
    """R's `write.table` has no cell in the header above the names of the rows, which it quotes or numbers."""
    first, *body = rows
    if len(first.cells) != width - 1 or any(map(is_value, first.cells)) or not all(row.cells[-1] for row in body):
        return False
    names = [row.cells[0] for row in body]
    is_quoted = all(head[row.line - 1].startswith('"') for row in rows)
    is_counted = any(names == [str(start + row) for row in range(len(names))] for start in (0, 1))
    return len(set(names)) == len(names) > 1 and (is_quoted or (is_counted and separator != ","))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(column for column, cell in enumerate(cells) if cell) + 1]


def _commented_names(preamble: list[str], separator: str, width: int) -> list[str] | None:
    """NumPy and MATLAB's users write the header as the last comment, not always with the rows' separator."""
    last = next((line for line in reversed(preamble) if line.strip()), "")
    own = next((each for each in (separator, *SEPARATORS) if each in last and each != " "), " ")
    names = next(records([last.lstrip("#%")], own), SplitLine(0, [])).cells
    if names and not names[0]:
        # In a spreadsheet, the mark alone names a column.
        names = [last.split()[0], *names[1:]] if len(names) == width else names[1:]
    return names if len(names) == width > 1 and all(names) and not any(map(is_value, names)) else None
