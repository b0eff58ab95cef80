"""Finds the decimal mark of each column of text. 1.234 alone does not show it."""

from functools import cached_property

import numpy as np
import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import Cells, shown
from pcdist.formats.tables.spellings import AMBIGUOUS, Mark
from pcdist.formats.tables.vocabulary import Text, Vocabulary

_EVIDENCE_ROWS = 2000
_MARKS: tuple[Mark, Mark] = (".", ",")


class DecimalMarks:
    def __init__(self, cells: Cells, given: Mark | None, warnings: list[str]) -> None:
        self.cells, self.given, self.warnings = cells, given, warnings

    def of(self, name: str, text: Text) -> Mark:
        """The one that was given, or that the column proves, or else the table."""
        if self.given:
            return self._checked(name, text, self.given)
        if self.cells.separator != ";" and not self._has_commas and not text.matches(",").any():
            return "."
        marks = [mark for mark in _MARKS if text.vocabulary.proves(mark)[text.codes].any()]
        if marks:
            return min(marks, key=lambda mark: np.count_nonzero(np.isnan(text.numbers(mark))))
        ambiguous = text.matches(AMBIGUOUS)
        if not ambiguous.any():
            return "."
        if len(self._proven) == 1:
            return self._proven[0]
        raise InvalidTable(
            f"Column {name!r}, {self.cells.place(ambiguous.argmax())}: the mark in {shown(text.first(ambiguous))} "
            "may be a decimal mark or stand between thousands. Set `decimal` to '.' or ','."
        )

    def _checked(self, name: str, text: Text, given: Mark) -> Mark:
        """A mark that was meant for another file must not make numbers a thousand times larger unnoticed."""
        if given == "," == self.cells.separator and not self._has_commas:
            self.warnings.append("Commas stand between the cells and in none, so `decimal` was not applied.")
            return "."
        grouped = text.matches(AMBIGUOUS) & ~text.matches(f"[{given}]")
        if grouped.any() and given not in self._proven:
            self.warnings.append(
                f"Column {name!r}: {shown(text.first(grouped))} was read as "
                f"{text.numbers(given)[grouped.argmax()]:.0f}, because `decimal` is {given!r}."
            )
        return given

    @cached_property
    def _heads(self) -> pl.Series:
        heads = [series.head(_EVIDENCE_ROWS) for series in self.cells.columns if series.dtype == pl.String]
        return pl.concat(heads, rechunk=True) if heads else pl.Series(dtype=pl.String)

    @cached_property
    def _has_commas(self) -> bool:
        """Whether any cell is a number only with a decimal comma."""
        odd = self._heads.filter(self._heads.str.contains(r",|\..*\."))
        return bool(Vocabulary(odd.unique()).proves(",").any())

    @cached_property
    def _proven(self) -> list[Mark]:
        vocabulary = Vocabulary(self._heads.unique())
        # In a long file, the columns that prove a point may be numbers already.
        parsed = (
            "." if self.cells.separator and any(each.dtype.is_float() for each in self.cells.columns) else None
        )
        return [mark for mark in _MARKS if mark == parsed or vocabulary.proves(mark).any()]
