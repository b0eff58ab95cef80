"""What the texts of many cells may mean, found for all at once and once for each distinct text.

A call into polars costs as much as a thousand cells do, so calls for each column would slow a wide table.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.formats.tables import spellings
from pcdist.formats.tables.spellings import Mark

Flags = NDArray[np.bool_]

_BLOCK_CELLS = 1 << 18
_HARD_SPACE = "[\u00a0\u202f]"


class Vocabulary:
    """Each answer is an array with an item for each of the texts."""

    def __init__(self, written: pl.Series) -> None:
        self.written = written
        self.texts = written.str.strip_chars().fill_null("")
        self._matches: dict[str, Flags] = {}
        self._words: dict[bool, NDArray[np.object_]] = {}

    def words(self, *, as_written: bool) -> NDArray[np.object_]:
        if as_written not in self._words:
            self._words[as_written] = (
                self.written if as_written else self.texts.str.replace_all(_HARD_SPACE, " ")
            ).to_numpy()
        return self._words[as_written]

    def matches(self, pattern: str) -> Flags:
        if pattern not in self._matches:
            self._matches[pattern] = self.texts.str.contains(pattern).to_numpy()
        return self._matches[pattern]

    def numbers(self, mark: Mark) -> Floats:
        """NaN for whatever is no number with this decimal mark."""
        return self._by_point if mark == "." else self._by_comma

    def proves(self, mark: Mark) -> Flags:
        """1.5 and 1,234,567 can be read only with a decimal point."""
        return self._proofs[mark]

    @cached_property
    def plain(self) -> Floats:
        return self.texts.cast(pl.Float64, strict=False).to_numpy()

    @cached_property
    def truths(self) -> Floats:
        lowered = self.texts.str.to_lowercase()
        return lowered.replace_strict(spellings.TRUTHS, default=None, return_dtype=pl.Float64).to_numpy()

    @cached_property
    def lengths(self) -> Integers:
        return self.texts.str.len_bytes().to_numpy()

    @cached_property
    def _by_point(self) -> Floats:
        values, rest = self.plain.copy(), np.flatnonzero(np.isnan(self.plain))
        if len(rest):
            values[rest] = _parsed(self.texts.gather(rest), ".")
        return values

    @cached_property
    def _by_comma(self) -> Floats:
        return _parsed(self.texts, ",")

    @cached_property
    def _proofs(self) -> dict[Mark, Flags]:
        by_point, by_comma = ~np.isnan(self._by_point), ~np.isnan(self._by_comma)
        return {".": by_point & ~by_comma, ",": by_comma & ~by_point}


class Text(NamedTuple):
    """A column of text."""

    vocabulary: Vocabulary
    codes: Integers
    """For each row, the place of its text in the vocabulary."""

    def matches(self, pattern: str) -> Flags:
        return self.vocabulary.matches(pattern)[self.codes]

    def numbers(self, mark: Mark) -> Floats:
        return self.vocabulary.numbers(mark)[self.codes]

    def distinct(self, rows: Flags, *, as_written: bool = False) -> tuple[list[str], Integers]:
        """The texts of these rows, of which some may be equal, and the place of each row among them."""
        codes, size = self.codes[rows], len(self.vocabulary.texts)
        if size > len(codes):
            used, position = np.unique(codes, return_inverse=True)
        else:
            is_used = np.bincount(codes, minlength=size) > 0
            used, position = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]
        return self.vocabulary.words(as_written=as_written)[used].tolist(), position

    def first(self, rows: Flags) -> str:
        return str(self.vocabulary.texts[int(self.codes[rows.argmax()])])


def texts(columns: Sequence[pl.Series]) -> Iterator[Text]:
    """One for each of these columns of equal length. Short ones share a vocabulary."""
    width = max(_BLOCK_CELLS // len(columns[0]), 1)
    for start in range(0, len(columns), width):
        block = [series.cast(pl.String) for series in columns[start : start + width]]
        vocabulary, codes = _coded(pl.concat(block, rechunk=True))
        yield from (Text(vocabulary, each) for each in codes.reshape(len(block), -1))


def _coded(cells: pl.Series) -> tuple[Vocabulary, Integers]:
    """Measurements seldom recur, so it would not pay to look for equal ones."""
    sample = cells.gather_every(1 + len(cells) // 4001)
    if 2 * sample.n_unique() > len(sample):
        return Vocabulary(cells), np.arange(len(cells))
    distinct = cells.drop_nulls().unique()
    codes = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(len(distinct))
    return Vocabulary(distinct.extend_constant(None, 1)), codes.to_numpy()


def _parsed(cells: pl.Series, mark: Mark) -> Floats:
    """Digits may be grouped in threes by a space or the other mark."""
    other = "," if mark == "." else "."
    grouped = rf"^[-+]?[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+(?:[{mark}][0-9]*)?$"
    cell = pl.col("cell")
    digits = (
        pl.when(cell.str.contains(grouped))
        .then(cell.str.replace_all(f"[{other} '’]", ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
    )
    tidy = cells.str.normalize("NFKC").str.replace_all("−", "-", literal=True)
    frame = tidy.str.replace(spellings.INFINITY, "${1}inf").to_frame("cell")
    numbers = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return frame.select(numbers).to_series().to_numpy()
