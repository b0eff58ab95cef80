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
from pcdist.formats.tables.header import Record, find_header, holds_values, refuse_units
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.spellings import is_value, is_vector

_SEPARATORS = ["\t", ";", "|", ","]
"""The comma is last, because it may be a decimal mark between any of the others."""
_DECLARATION = re.compile(r'(?i)"?sep=([,;\t| ])"?[,;\s]*')
_COMMENT = re.compile(r"[#%]+(?:\s|$)")
_CODE = re.compile(r"[{}]|[;:]$|\w\(.*\)$|^(?:<\W?\w.*>$|\[[A-Za-z][\w .-]*\]$|[-*] \D|[\w.\"'-]+\s*(?::\s|=))")
"""A line of a program, of markup or of settings."""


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
    if options.header is not False and _has_row_names(rows, width, head, separator):
        rows[0].cells.insert(0, "")
    body = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width]
    used = [column for column in range(width) if any(cells[column] for cells in body)]
    typed = [column for column in used if holds_values([cells[column] for cells in body])]
    if not (options.separator or declared or options.kinds):
        _refuse_other_text(head[start:], rows, is_cut=len(used) > 1 and separator != " ", has_values=bool(typed))
    at, warnings = (None, []) if options.header is False else find_header(rows, width, used, typed, options.header)
    if at is None:
        commented = None if options.header is False else _commented_names(preamble, separator, width)
        if separator == "," and not (commented or options.separator or options.decimal or declared):
            _refuse_split_decimals(rows)
        return Layout(separator, commented or default_names(max(used, default=0) + 1), rows[0].line, warnings)
    if not options.separator and len(used) == 1:
        _refuse_joined_cells(rows[at:])
    refuse_units(rows[at + 1 :], typed)
    if at:
        warnings.append(f"The lines above the header on line {rows[at].line} were skipped as a title.")
    first_line = rows[at].line + 1 + sum(cell.count("\n") for cell in rows[at].cells)
    return Layout(separator, _trimmed(rows[at].cells), first_line, warnings)


def _has_row_names(rows: list[Record], width: int, head: Sequence[str], separator: str) -> bool:
    """R's `write.table` has no cell in the header above the names of the rows, which it quotes or numbers."""
    first, *body = rows
    if len(first.cells) != width - 1 or any(map(is_value, first.cells)) or not all(row.cells[-1] for row in body):
        return False
    names = [row.cells[0] for row in body]
    is_quoted = all(head[row.line - 1].startswith('"') for row in rows)
    is_counted = any(names == [str(start + row) for row in range(len(names))] for start in (0, 1))
    return len(set(names)) == len(names) > 1 and (is_quoted or (is_counted and separator != ","))


def _refuse_other_text(lines: Sequence[str], rows: list[Record], *, is_cut: bool, has_values: bool) -> None:
    """Any text would pass for one column of labels, and `speed: 3` for two."""
    filled = [line.strip() for line in lines if line.strip()]
    code = [line for line in filled if _CODE.search(line)]
    labels = [" ".join(row.cells) for row in rows]
    is_wordy = sum(len(label.split()) for label in labels) >= 4 * len(labels)
    if is_cut:
        is_other = not has_values and 2 * len(code) > len(filled)
    elif has_values:
        is_other = 2 * sum(not line.endswith(";") for line in code) > len(filled)
    else:
        # Labels recur, whatever they look like.
        distinct = len(set(labels))
        is_other = 2 * distinct > len(labels) and (is_wordy or 4 * len(code) > len(filled))
        is_other |= distinct == len(labels) >= 8 and not any(label[:1].isdigit() for label in labels)
    if is_other:
        raise InvalidTable(
            f"The file is text, but no table: it has lines such as {shown((code or filled)[0])}, and no columns. "
            "If it is a table after all, set `separator`."
        )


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
        is_tied = best != "," and agreement.get(",") == agreement[best]
        return "," if is_tied and not _has_values(lines, best) and _has_values(lines, ",") else best
    if comma_is_decimal and _agreement(lines, ",") == 1 and not _has_values(lines[:1], " "):
        return ","
    # Labels hold spaces too, so a space separates only where it parts numbers.
    rows = [[cell.strip('"') for cell in line.split()] for line in lines if line.strip()]
    has_numbers = not any(is_vector(line.strip('" \n')) for line in lines[-3:])
    has_numbers &= all(len(cells) > 1 and any(map(is_value, cells)) for cells in rows[len(rows) // 2 :])
    # Below a name of one word, "12 kg" is one cell. Below a title of one word, a header follows.
    if not (rows and has_numbers):
        return "\t"
    return " " if len(rows[0]) > 1 or lines[0].startswith('"') or not any(map(is_value, rows[1])) else "\t"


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


def _commented_names(preamble: list[str], separator: str, width: int) -> list[str] | None:
    """NumPy and MATLAB's users write the header as the last comment, not always with the rows' separator."""
    last = next((line.lstrip("#%") for line in reversed(preamble) if line.strip()), "")
    own = next((each for each in (separator, *_SEPARATORS) if each in last and each != " "), " ")
    names = next(records([last], own), Record(0, [])).cells
    return names if len(names) == width > 1 and all(names) and not any(map(is_value, names)) else None
