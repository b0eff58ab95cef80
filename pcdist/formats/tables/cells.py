"""A table before its columns have kinds."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt

from pcdist.circuit.circuit import Integers
from pcdist.circuit.variables import Kind
from pcdist.errors import LimitExceeded
from pcdist.formats.limits import Limits
from pcdist.formats.tables.spellings import Mark
from pcdist.runtime.base_models import Options
from pcdist.table.table import Table, TopicSummary

_FEW_CELLS, _CELLS_FOR_A_VALUE = 1 << 24, 1000


class Typing(Options):
    """What a Table knows that its cells do not show. It travels with them in the Parquet files that we write."""

    kinds: dict[str, Kind] = Field(default_factory=dict)
    declared: list[str] = Field(default_factory=list)
    left_out: dict[str, str] = Field(default_factory=dict)
    file_starts: list[NonNegativeInt] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    rows: int = 0

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(
            kinds={variable.name: variable.kind for variable in table.variables},
            declared=sorted(table.declared),
            left_out=dict(table.left_out),
            file_starts=list(table.file_starts),
            warnings=list(table.warnings),
            rows=table.rows,
        )


class Cells(NamedTuple):
    names: Sequence[str]
    """They may be empty, or repeat."""
    columns: Sequence[pl.Series]
    lines: Integers | None = None
    """The line on which each row begins, if the table is a text file."""
    separator: str | None = None
    warnings: Sequence[str] = ()
    typing: Typing = Typing()
    decimal: Mark | None = None
    """The mark of its numbers, if the reader knows it."""
    topics: Sequence[TopicSummary] = ()

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def place(self, row: int | np.integer) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def default_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def check_filling(rows: int, columns: int, filled: int, limits: Limits) -> None:
    """For formats that store no empty cell, where a small file can stand for a vast table."""
    limits.check_shape(rows, columns)
    if rows * columns > _FEW_CELLS + _CELLS_FOR_A_VALUE * filled:
        raise LimitExceeded(
            f"The table would have {columns:,} columns or more, with over {_CELLS_FOR_A_VALUE:,} empty cells for "
            "each value. Do keys or lengths change from row to row, or is a cell far from the rest?"
        )


def shown(cell: object) -> str:
    """A cell as a message quotes it."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:40] + "…")
