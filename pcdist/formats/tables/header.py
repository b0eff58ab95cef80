"""Decides which of a text file's first rows, if any, names the columns."""

import re
from collections import Counter
from itertools import pairwise, takewhile

from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import shown
from pcdist.formats.tables.separators import SplitLine
from pcdist.formats.tables.spellings import is_missing, is_value

_ASK_HEADER = "Set `header` to true or false."
_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_DASHES = ("-", "--", "–", "—")
_COMPARED_ROWS = 200


def holds_values(cells: list[str]) -> bool:
    present = {cell: count for cell, count in Counter(cells[:50]).items() if not is_missing(cell)}
    return bool(present) and 2 * sum(present[cell] for cell in present if is_value(cell)) >= sum(present.values())


def find_header(
    rows: list[SplitLine], width: int, used: list[int], typed: list[int], known: bool | None
) -> tuple[int | None, list[str]]:
    """The header's index among the rows, and what the reader should know of that choice.

    `used` are the columns that have any cells, and `typed` those of numbers, dates or booleans.
    """
    # Titles leave cells empty. So does a header, but only above an index.
    needed = [column for column in used if column] or used
    is_full = (all(_cell(row, column) for column in needed) and not any(row.cells[width:]) for row in rows)
    at = next((at for at, full in enumerate(is_full) if full), 0)
    if (header := _header_far_above(rows[: at + 1], typed)) is not None:
        return header, []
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


def _header_far_above(rows: list[SplitLine], typed: list[int]) -> int | None:
    """The last of these is the first row to fill all columns, but perhaps only by a note beside the table."""
    with_values = takewhile(lambda row: any(is_value(_cell(row, column)) for column in typed), reversed(rows))
    count = len(list(with_values))
    if not 1 < count < len(rows):
        return None
    above = rows[-count - 1]
    is_header = sum(map(bool, above.cells)) > 1 and _has_words(above, typed) and not _has_words(rows[-1], typed)
    return len(rows) - count - 1 if is_header else None


def _has_words(row: SplitLine, typed: list[int]) -> bool:
    return not all(is_missing(cell) or is_value(cell) for cell in (_cell(row, column) for column in typed))


def refuse_units(rows: list[SplitLine], typed: list[int]) -> None:
    """A row of units may have nothing but dashes above the numbers, which would pass for missing cells."""
    if len(rows) > 2 and not any(map(is_value, rows[0].cells)):
        dashes = [any(_cell(row, column) in _DASHES for column in typed) for row in rows]
        if dashes[0] and not any(dashes[1:]) and not _has_words(rows[0], typed):
            raise InvalidTable(
                f"Line {rows[0].line} has only dashes above the numbers, and seems to be a row of units. List it "
                "in `skip_lines`; if it is an observation, empty those cells."
            )


def _above_values(rows: list[SplitLine], typed: list[int]) -> tuple[bool, list[str]]:
    """Whether the first row is a header, given the columns in which the others have numbers, dates or booleans."""
    first = rows[0]
    cells = [_cell(first, column) for column in typed]
    values = [cell for cell in cells if is_value(cell)]
    others = set(cells).difference(values)
    words = [cell for cell in cells if cell in others and not is_missing(cell)]
    if not first.cells[0] and [row.cells[0] for row in rows[1:3]] in (["0", "1"], ["1", "2"]):
        return True, []
    if words and values:
        raise InvalidTable(
            f"Line {first.line} may be a header or a row: it has {shown(words[0])} above numbers, but also "
            f"{shown(values[0])}. {_ASK_HEADER}"
        )
    if not words and len(rows) > 2 and _numbers_columns(rows):
        raise InvalidTable(f"Line {first.line} may be a row, or a header that numbers the columns. {_ASK_HEADER}")
    if not words and (_counts_years(rows, typed) or _stands_apart(rows[:_COMPARED_ROWS], typed)):
        if len(typed) > 1 and all(map(_YEAR.fullmatch, cells)):
            return _guessed_header(first)
        raise InvalidTable(
            f"Line {first.line} may be a header or a row: it has numbers or dates such as {shown(cells[0])}, but "
            f"they are unlike those below. {_ASK_HEADER}"
        )
    if words:
        return True, []
    label_columns = set(range(len(first.cells))) - set(typed)
    return (False, []) if all(_recurs(rows, column) for column in label_columns) else _guessed_row(first)


def _guessed_header(first: SplitLine) -> tuple[bool, list[str]]:
    return True, [f"Line {first.line} was read as the header. If it is a row, set `header` to false."]


def _guessed_row(first: SplitLine) -> tuple[bool, list[str]]:
    return False, [f"Line {first.line} was read as a row. If it names the columns, set `header` to true."]


def _numbers_columns(rows: list[SplitLine]) -> bool:
    """Whether the first row counts 0, 1, 2, … as pandas does, above rows that look different."""
    first, columns = rows[0].cells, range(len(rows[0].cells))
    if first != [str(column) for column in columns]:
        return False
    if len(first) > 2 and len(rows) > 20 and not any(_recurs(rows, column) for column in columns[2:]):
        return True
    return any(not any(_cell(row, column).lstrip("-").isdecimal() for row in rows[1:]) for column in columns)


def _counts_years(rows: list[SplitLine], typed: list[int]) -> bool:
    """Whether the first row has three or more years in a row, and the second has not."""

    def counts(row: SplitLine) -> bool:
        cells = [_cell(row, column) for column in typed]
        if not all(map(_YEAR.fullmatch, cells)):
            return False
        return {int(right) - int(left) for left, right in pairwise(cells)} in ({1}, {-1})

    return len(typed) > 2 and len(rows) > 1 and counts(rows[0]) and not counts(rows[1])


def _stands_apart(rows: list[SplitLine], typed: list[int]) -> bool:
    """Whether the first row could be names, such as years, days or wavelengths, each unlike the cells below it."""
    names = [_cell(rows[0], column) for column in typed]
    if len(rows) < 2 or len(set(names)) < len(names) or any(map(is_missing, names)):
        return False
    if all(map(_NUMBER.fullmatch, names)) and not all(map(_YEAR.fullmatch, names)):
        rises = {_number(left) < _number(right) for left, right in pairwise(names)}
        # A log may well start with a row of round numbers.
        if len(rises) != 1 or len(rows) < 6 or (len(names) < 3 and "0" in names):
            return False
    return all(
        _is_unlike(name, [_cell(row, column) for row in rows[1:]])
        for name, column in zip(names, typed, strict=True)
    )


def _is_unlike(name: str, cells: list[str]) -> bool:
    """Above numbers: a date, the only whole one, or one that lies further from them than they spread."""
    numbers = list(filter(_NUMBER.fullmatch, cells))
    if 2 * len(numbers) <= len(cells):
        return False
    if not _NUMBER.fullmatch(name) or (name.isdecimal() and not any(map(str.isdecimal, numbers))):
        return True
    low, high = min(map(_number, numbers)), max(map(_number, numbers))
    spread = max(high - low, 0.1 * abs(high)) if len(numbers) >= 5 or _YEAR.fullmatch(name) else float("inf")
    return not low - spread <= _number(name) <= high + spread


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _above_words(rows: list[SplitLine], used: list[int]) -> tuple[bool, list[str]]:
    """Whether the first row of a table of labels is a header. Labels recur in their columns; names do not."""
    first = rows[0]
    recurring = [column for column in used if _recurs(rows, column)]
    if not recurring:
        return _guessed_header(first)
    if len(recurring) < len(used):
        raise InvalidTable(
            f"Line {first.line} may be a header or a row: {shown(first.cells[recurring[0]])} occurs again in its "
            f"column, but not all of its cells do. {_ASK_HEADER}"
        )
    return _guessed_row(first)


def _recurs(rows: list[SplitLine], column: int) -> bool:
    return any(_cell(row, column) == _cell(rows[0], column) for row in rows[1:])


def _cell(row: SplitLine, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
