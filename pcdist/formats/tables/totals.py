"""Finds the row of totals that a spreadsheet may have below its observations."""

import re

import numpy as np
import polars as pl

from pcdist.circuit.circuit import Floats
from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import Cells
from pcdist.formats.tables.columns import Column
from pcdist.formats.tables.options import TableOptions

_TOTAL = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|summe|gesamt):?")
_MEAN = re.compile(r"(?i)(?:average|avg|mean|mittelwert):?")
_FOOTER_ROWS = 3


def refuse_totals(cells: Cells, columns: dict[str, Column], options: TableOptions) -> None:
    """A last row that is labelled as a total, or that holds the sums of the others, is no observation."""
    rows = cells.rows
    numeric = [column.values for column in columns.values() if not column.labels]
    found = [rows - 1] if _ends_with_sums(numeric) else []
    for name, series in zip(cells.names, cells.columns, strict=True):
        is_numeric = name in columns and not columns[name].labels
        if is_numeric or series.dtype != pl.String or options.kinds.get(name) == "symbolic":
            continue
        for row in range(max(rows - _FOOTER_ROWS, 1), rows):
            cell = series[row] or ""
            is_summary = _TOTAL.fullmatch(cell) or (_MEAN.fullmatch(cell) and _holds_a_mean(numeric, row))
            if is_summary and (series == cell).sum() == 1:
                found.append(row)
    if found:
        raise InvalidTable(
            f"{cells.place(min(found)).capitalize()} seems to hold totals, not an observation. "
            "List it in `skip_lines`; if it is an observation, move it away from the end."
        )


def _holds_a_mean(columns: list[Floats], row: int) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return any(np.isclose(np.nansum(values[:row]) / row, values[row], rtol=0.02, atol=0) for values in columns)


def _ends_with_sums(columns: list[Floats]) -> bool:
    """A column of small whole numbers may end with its sum by chance, so that counts only with enough terms."""
    filled = [values for values in columns if np.isfinite(values[-1])]
    terms = 0
    for values in filled:
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0):
                return False
        terms += max(int(np.count_nonzero(np.nan_to_num(values[:-1]))) - 1, 0) if values[-1] else 0
    return terms >= 4
