"""How numbers, truth values, dates and missing cells are spelt."""

import re
from collections.abc import Iterable
from typing import Literal

import polars as pl

Mark = Literal[".", ","]

MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "NULL", "null", "<NA>", "\\N"]
MISSING += ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
MISSING_NUMBER = [*MISSING, "None", "none", "na", "-", "--", "–", "—", "."]
"""Among words, those that are added here may be labels."""
BOOLEANS = ["false", "true"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    rf"|[0-9]{{1,2}}\.?[- ]{_MONTH}[- ][0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
)
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-][0-9:]{2,5}))?"
DATE = rf"(?i)^(?:(?:{_DAY})(?:,?[t ]{_TIME})?|{_TIME})$"

QUANTITY = r"^[-+(']?[$€£¥<>~]? ?[-+]?[0-9][0-9.,'_ ]*[^0-9]{0,8}$"
"""A number, perhaps with a unit, a currency or an accountant's sign."""
PRINTED = (
    r"^(?:(?:np\.\w+|tensor|array)\(\[?-?[0-9]+\.|\[-?[0-9]+\.[0-9e+-]*\]$)|^[-+]?[0-9]*\.[0-9]+[dD][-+][0-9]+$"
)
"""A number as NumPy, PyTorch or Fortran prints it."""
AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
"""Its mark may be a decimal mark, or stand between thousands."""

_VALUE = re.compile(r"(?i)[-+−]?(?:[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?|inf|infinity)|true|false")
_DATE = re.compile(DATE)
_LONGEST_VALUE = 400


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a truth value or a date, and so no name of a column."""
    return len(cell) <= _LONGEST_VALUE and bool(_VALUE.fullmatch(cell) or _DATE.match(cell))


def parsed(cells: pl.Series, mark: Mark) -> pl.Series:
    """The numbers, and null for every other cell. Digits may be grouped in threes by a space or the other mark."""
    plain = cells.cast(pl.Float64, strict=False)
    if mark == "." and plain.null_count() == cells.null_count():
        return plain
    other = "," if mark == "." else "."
    grouped = rf"^[-+]?[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+(?:[{mark}][0-9]*)?$"
    cell = pl.col("cell")
    digits = (
        pl.when(cell.str.contains(grouped))
        .then(cell.str.replace_all(f"[{other} '’]", ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
    )
    frame = cells.str.normalize("NFKC").str.replace("−", "-", literal=True).to_frame("cell")
    return frame.select(digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)).to_series()


def evident_marks(columns: Iterable[pl.Series]) -> set[Mark]:
    """The decimal marks that some cell proves: 1.5 and 1,234,567 can be read only with a decimal point."""
    marks: set[Mark] = set()
    for cells in columns:
        marked = cells.filter(cells.str.contains_any([".", ","]))
        by_point, by_comma = parsed(marked, ".").is_not_null(), parsed(marked, ",").is_not_null()
        if (by_point & ~by_comma).any():
            marks.add(".")
        if (by_comma & ~by_point).any():
            marks.add(",")
    return marks
