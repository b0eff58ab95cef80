"""Some tables of one schema as one pool of rows, to which scores are fitted."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.table.table import Table

ROUNDING = 1e-12
"""Values of a column with few values that are this close, relatively, are one."""
_FEW_VALUES, _EXAMINED_ROWS = 64, 2000


class Pool:
    """Rows are numbered through. The tables are not copied, since they may fill half the memory."""

    def __init__(self, tables: Sequence[Table], columns: Integers) -> None:
        """The pool has only these `columns` of the tables."""
        self._tables, self._columns = tables, columns
        self.variables = tuple(tables[0].variables[column] for column in columns)
        self.starts = np.cumsum([0, *(table.rows for table in tables)])
        """The first row of each table, and the number of all."""
        self.sequence: Integers | None = None
        """If the order of the rows is to be scored: for each row, which unbroken run of rows it is in."""

    def rows(self, rows: Integers, columns: Sequence[int] | Integers) -> Floats:
        """Columns by rows. `rows` has each table's before those of the next."""
        own, ends = self._columns[columns], [np.count_nonzero(rows < start) for start in self.starts]
        values = np.empty((len(own), len(rows)))
        for table, start, (first, end) in zip(self._tables, self.starts, pairwise(ends), strict=False):
            # Either way is several times faster than one index for both.
            chosen = rows[first:end] - start
            values[:, first:end] = (
                table.values[:, own[0]][chosen] if len(own) == 1 else table.values[chosen].T[own]
            )
        for at, column in enumerate(columns):
            for value, same in self._roundings[column]:
                values[at, values[at] == value] = same
        return values

    @cached_property
    def has_gaps(self) -> NDArray[np.bool_]:
        """For each column, whether a cell is missing or infinite."""
        whole = [np.isfinite(table.values).all(axis=0) for table in self._tables]
        return ~np.all(whole, axis=0)[self._columns]

    @cached_property
    def _roundings(self) -> list[list[tuple[float, float]]]:
        """For each column, the values that are another but for rounding, as 0.1 + 0.2 is 0.3."""
        heads = [table.values[:: 1 + table.rows // _EXAMINED_ROWS, self._columns] for table in self._tables]
        return [_roundings(np.unique(column[np.isfinite(column)])) for column in np.concatenate(heads).T]


def _roundings(distinct: Floats) -> list[tuple[float, float]]:
    """Of sorted values, each that is an earlier one but for rounding, with that one."""
    if not 1 < len(distinct) <= _FEW_VALUES or not (distinct % 1).any():
        return []
    lower, higher = distinct[:-1], distinct[1:]
    # Beside a zero there is no scale, but what is left of 0.3 − 0.1 − 0.2 is far below any reading.
    scale = np.where((lower == 0) | (higher == 0), 1e-3, np.maximum(abs(lower), abs(higher)))
    is_new = np.append(True, higher / 2 - lower / 2 > ROUNDING * scale)
    same = distinct[is_new][np.cumsum(is_new) - 1]
    return list(zip(distinct[~is_new].tolist(), same[~is_new].tolist(), strict=True))


def renumbered(numbers: Integers) -> Integers:
    """For each number, which run of equal ones it is in."""
    return np.cumsum(np.diff(numbers, prepend=numbers[:1]) != 0)
