"""Cuts lines of text into cells, and finds what stands between those."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import shown
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.spellings import is_value, is_vector

SEPARATORS = ["\t", ";", "|", ","]
"""The comma is last, because it may be a decimal mark between any of the others."""
_COMMENT = re.compile(r"[#%]+(?:\s|$)")


class SplitLine(NamedTuple):
    line: int
    cells: list[str]


def is_remark(line: str) -> bool:
    """A blank line or a comment."""
    return not line.strip() or bool(_COMMENT.match(line))


def records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[SplitLine]:
    """Every record, with its cells stripped. A quoted cell may span lines."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield SplitLine(line, [cell.strip() for cell in cells])
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InvalidTable(f"The row on line {line} cannot be read ({error}). Is a quote left open?") from None


def find_separator(lines: Sequence[str], options: TableOptions) -> str:
    """The one that cuts most lines into equally many cells. A single column is read as if by tabs."""
    comma_is_decimal = options.decimal == "," and not any('"' in line for line in lines)
    candidates = [each for each in SEPARATORS if each != "," or not comma_is_decimal]
    agreement = {separator: _agreement(lines, separator) for separator in candidates}
    best = max(candidates, key=agreement.__getitem__)
    if agreement[best]:
        is_tied = best != "," and agreement.get(",") == agreement[best]
        return "," if is_tied and not _has_values(lines, best) and _has_values(lines, ",") else best
    if comma_is_decimal and _agreement(lines, ",") == 1 and not _has_values(lines[:1], " "):
        return ","
    return " " if _is_parted_by_spaces(lines) else "\t"


def _is_parted_by_spaces(lines: Sequence[str]) -> bool:
    """Labels hold spaces too, so a space separates only where it parts numbers."""
    rows = [[cell.strip('"') for cell in line.split()] for line in lines if not is_remark(line)]
    if not rows or any(is_vector(line.strip('" \n')) for line in lines[-3:]):
        return False
    if not all(len(cells) > 1 and any(map(is_value, cells)) for cells in rows[len(rows) // 2 :]):
        return False
    # Below a name of one word, "12 kg" is one cell. Below a title of one word, a header follows.
    return len(rows[0]) > 1 or lines[0].startswith('"') or not any(map(is_value, rows[1]))


def _has_values(lines: Sequence[str], separator: str) -> bool:
    return any(is_value(cell.strip('" \n')) for line in lines[-20:] for cell in line.split(separator))


def _agreement(lines: Sequence[str], separator: str) -> float:
    """The share of the rows that have the commonest number of cells."""
    if not any(separator in line for line in lines):
        return 0.0
    try:
        widths = [len(record.cells) for record in records(lines, separator) if any(record.cells)]
    except InvalidTable:
        return 0.5
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0.0
    ((width, count),) = counts.most_common(1)
    return count / len(widths) if widths[0] == width or 2 * count >= len(widths) else 0.0


def refuse_joined_cells(rows: list[SplitLine]) -> None:
    """A spreadsheet that opened a file with the wrong separator saves each row as one quoted cell."""
    for separator in ",;:":
        if len(rows) > 1 and all(separator in row.cells[0] for row in rows):
            raise InvalidTable(
                f"Every row is one cell with {separator!r} in it, such as {shown(rows[0].cells[0])} on line "
                f"{rows[0].line}. Save the file with its columns apart or, if it has only one, set `separator`."
            )


def refuse_split_decimals(rows: list[SplitLine]) -> None:
    """One column with decimal commas reads as two of whole numbers, but nobody writes those as -0 or 07."""
    lines = {row.line: ",".join(row.cells) for row in rows}
    if all(re.fullmatch(r"-?\d+(,\d+)?", text) for text in lines.values()):
        for line, text in lines.items():
            if re.search(r"^-0,|,0\d", text):
                raise InvalidTable(
                    f"Line {line} ({shown(text)}) may be one number with a decimal comma, or two whole numbers. "
                    "Set `decimal` to ',' for the first, or `separator` for the second."
                )
