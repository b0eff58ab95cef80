"""Finds the separator, the header and the first row of data, from the first lines of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from pcdist.errors import InvalidTable
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import default_names, shown
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.spellings import MISSING_NUMBER, is_value

_SEPARATORS = ["\t", ";", "|", ","]
"""The comma is last, because it may be a decimal mark between any of the others."""
_DECLARATION = re.compile(r'(?i)"?sep=([,;\t| ])"?[,;\s]*')
_COMMENT = re.compile(r"#+(?: |$)")
_ASK_HEADER = "Set `header` to true or false."


class Record(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    names: list[str]
    first_line: int
    """Of the data."""
    warnings: list[str]


def records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """Every record, with its cells stripped. A quoted cell may span lines."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield Record(line, [cell.strip() for cell in cells])
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InvalidTable(f"The row on line {line} cannot be read ({error}). Is a quote left open?") from None


def find_layout(head: Sequence[str], options: TableOptions, limits: Limits) -> Layout:
    """`head` is the file's first lines, with those that are to be skipped made blank."""
    declared = _DECLARATION.fullmatch(head[0]) if head else None
    preamble = list(takewhile(lambda line: not line.strip() or _COMMENT.match(line), head[bool(declared) :]))
    start = bool(declared) + len(preamble)
    separator = options.separator or (declared[1] if declared else _separator(head[start:], options))
    rows = [record for record in records(head[start:], separator, start + 1) if any(record.cells)]
    if not rows:
        raise InvalidTable("The file is empty: it has no rows.")
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    limits.check("max_variables", max(len(row.cells) for row in rows), "columns")
    body = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width]
    used = [column for column in range(width) if any(cells[column] for cells in body)]
    typed = [column for column in used if _holds_values([cells[column] for cells in body])]
    at, warnings = (None, []) if options.header is False else _header(rows, width, used, typed, options.header)
    if at is None:
        commented = None if options.header is False else _commented_names(preamble, separator, width)
        if separator == "," and not (commented or options.separator or options.decimal or declared):
            _refuse_split_decimals(rows)
        return Layout(separator, commented or default_names(max(used, default=0) + 1), rows[0].line, warnings)
    if not options.separator and len(used) == 1:
        _refuse_joined_cells(rows[at:])
    if at:
        warnings.append(f"The lines above the header on line {rows[at].line} were skipped as a title.")
    first_line = rows[at].line + 1 + sum(cell.count("\n") for cell in rows[at].cells)
    return Layout(separator, _trimmed(rows[at].cells), first_line, warnings)


def _refuse_joined_cells(rows: list[Record]) -> None:
    """A spreadsheet that opened a file with the wrong separator saves each row as one quoted cell."""
    for separator in ",;:":
        if len(rows) > 1 and all(separator in row.cells[0] for row in rows):
            raise InvalidTable(
                f"Every row is one cell with {separator!r} in it, such as {shown(rows[0].cells[0])} on line "
                f"{rows[0].line}. Save the file with its columns apart or, if it has only one, set `separator`."
            )


def _refuse_split_decimals(rows: list[Record]) -> None:
    """One column with decimal commas reads as two of whole numbers, but nobody writes those as -0 or 07."""
    lines = {row.line: ",".join(row.cells) for row in rows}
    if all(re.fullmatch(r"-?\d+(,\d+)?", text) for text in lines.values()):
        for line, text in lines.items():
            if re.search(r"^-0,|,0\d", text):
                raise InvalidTable(
                    f"Line {line} ({shown(text)}) may be one number with a decimal comma, or two whole numbers. "
                    "Set `decimal` to ',' for the first, or `separator` for the second."
                )


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(column for column, cell in enumerate(cells) if cell) + 1]


def _separator(lines: Sequence[str], options: TableOptions) -> str:
    """The one that cuts most lines into equally many cells. A single column is read as if by tabs."""
    comma_is_decimal = options.decimal == "," and not any('"' in line for line in lines)
    candidates = [each for each in _SEPARATORS if each != "," or not comma_is_decimal]
    agreement = {separator: _agreement(lines, separator) for separator in candidates}
    best = max(candidates, key=agreement.__getitem__)
    if agreement[best]:
        is_tied = agreement.get(",") == agreement[best]
        return "," if is_tied and not _has_values(lines, best) and _has_values(lines, ",") else best
    # Labels hold spaces too, so a space separates only where it parts numbers.
    rows = [line.split() for line in lines if line.strip()]
    has_numbers = all(len(cells) > 1 and any(map(is_value, cells)) for cells in rows[len(rows) // 2 :])
    # Below a name of one word, "12 kg" is one cell. Below a title of one word, a header follows.
    return " " if has_numbers and rows and (len(rows[0]) > 1 or not any(map(is_value, rows[1]))) else "\t"


def _has_values(lines: Sequence[str], separator: str) -> bool:
    return any(is_value(cell.strip('" \n')) for line in lines[-20:] for cell in line.split(separator))


def _agreement(lines: Sequence[str], separator: str) -> float:
    if not any(separator in line for line in lines):
        return 0.0
    try:
        widths = [len(record.cells) for record in records(lines, separator) if any(record.cells)]
    except InvalidTable:
        return 0.5
    width, count = max(
        Counter(each for each in widths if each > 1).items(), key=lambda item: item[1], default=(0, 0)
    )
    return count / len(widths) if count and (widths[0] == width or 2 * count >= len(widths)) else 0.0


def _holds_values(cells: list[str]) -> bool:
    present = [cell for cell in cells[:50] if cell not in MISSING_NUMBER]
    return bool(present) and 2 * sum(map(is_value, present)) >= len(present)


def _header(
    rows: list[Record], width: int, used: list[int], typed: list[int], known: bool | None
) -> tuple[int | None, list[str]]:
    """The header's index among the rows, and what the reader should know of that choice."""
    # Titles leave cells empty. So does a header, but only above an index.
    needed = [column for column in used if column] or used
    is_full = (all(_cell(row, column) for column in needed) and not any(row.cells[width:]) for row in rows)
    at = next((at for at, full in enumerate(is_full) if full), 0)
    first = rows[at]
    if at and typed and first.cells[0] and all(is_value(_cell(first, column)) for column in typed):
        above = rows[at - 1]
        if not known and sum(map(bool, above.cells)) == 1 and not any(map(is_value, above.cells)):
            raise InvalidTable(
                f"Line {above.line} ({shown(max(above.cells))}) is followed by {len(used)} columns without "
                "names. If it is a title, list it in `skip_lines`. If it names one column with decimal commas, "
                "set `decimal`."
            )
        if not known and not any(is_value(_cell(above, column)) for column in typed) and _has_words(above, typed):
            return at - 1, []
    if known or (len(rows) == 1 and not typed):
        return at, []
    is_header, warnings = _above_values(rows[at:], typed) if typed else _above_words(rows[at:], used)
    return (at if is_header else None), warnings


def _has_words(row: Record, typed: list[int]) -> bool:
    return any(_cell(row, column) not in MISSING_NUMBER for column in typed)


def _above_values(rows: list[Record], typed: list[int]) -> tuple[bool, list[str]]:
    """Whether the first row is a header, given the columns in which the others have numbers, dates or booleans."""
    first = rows[0]
    cells = [_cell(first, column) for column in typed]
    words = [cell for cell in cells if cell not in MISSING_NUMBER and not is_value(cell)]
    values = [cell for cell in cells if is_value(cell)]
    if not first.cells[0] and [row.cells[0] for row in rows[1:3]] in (["0", "1"], ["1", "2"]):
        return True, []
    if words and values:
        raise InvalidTable(
            f"Line {first.line} may be a header or a row: it has {shown(words[0])} above numbers, but also "
            f"{shown(values[0])}. {_ASK_HEADER}"
        )
    if not words and len(rows) > 2 and _numbers_columns(rows):
        raise InvalidTable(f"Line {first.line} may be a row, or a header that numbers the columns. {_ASK_HEADER}")
    if words or all(_recurs(rows, column) for column in range(len(first.cells)) if column not in typed):
        return bool(words), []
    return False, [f"Line {first.line} was read as a row. If it names the columns, set `header` to true."]


def _numbers_columns(rows: list[Record]) -> bool:
    """Whether the first row counts 0, 1, 2, … as pandas does, above rows that look different."""
    first, columns = rows[0].cells, range(len(rows[0].cells))
    if first != [str(column) for column in columns]:
        return False
    if len(first) > 2 and len(rows) > 20 and not any(_recurs(rows, column) for column in columns[2:]):
        return True
    return any(not any(_cell(row, column).lstrip("-").isdecimal() for row in rows[1:]) for column in columns)


def _above_words(rows: list[Record], used: list[int]) -> tuple[bool, list[str]]:
    """Whether the first row of a table of labels is a header. Labels recur in their columns; names do not."""
    first = rows[0]
    recurring = [column for column in used if _recurs(rows, column)]
    if not recurring:
        return True, [f"Line {first.line} was read as the header. If it is a row, set `header` to false."]
    if len(recurring) < len(used):
        raise InvalidTable(
            f"Line {first.line} may be a header or a row: {shown(first.cells[recurring[0]])} occurs again in its "
            f"column, but not all of its cells do. {_ASK_HEADER}"
        )
    return False, [f"Line {first.line} was read as a row. If it names the columns, set `header` to true."]


def _recurs(rows: list[Record], column: int) -> bool:
    return any(_cell(row, column) == _cell(rows[0], column) for row in rows[1:])


def _cell(row: Record, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _commented_names(preamble: list[str], separator: str, width: int) -> list[str] | None:
    """NumPy writes the header as the last comment."""
    comments = [line.lstrip("#") for line in preamble if line.strip()]
    names = next(records(comments[-1:], separator), Record(0, [])).cells
    return names if len(names) == width > 1 and all(names) and not any(map(is_value, names)) else None
