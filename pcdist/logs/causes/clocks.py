"""When things happened in a log, in the words that its clock allows."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import Rows
from pcdist.table.bookkeeping import clock_values, seconds_per_unit
from pcdist.table.table import Table

_EARLIEST_DATE, _LATEST_DATE, _DAY = 1e9, 4.1e9, 86_400


class Clock(NamedTuple):
    """One that goes forward through a whole log, read at some of its rows."""

    name: str
    rows: Integers
    values: Floats
    seconds: float | None
    """In one of its units, if that is known."""
    tells_time_of_day: bool

    @classmethod
    def of(cls, table: Table, name: str) -> "Clock | None":
        """From a column, or from the times that were left out in reading."""
        values, seconds = clock_values(table, name), seconds_per_unit(table, name)
        rows = np.flatnonzero(np.isfinite(values))
        if len(rows) < 2 or (np.diff(values[rows[:: 1 + len(rows) // 50]]) < 0).any():
            return None
        is_date = _EARLIEST_DATE < values[rows[0]] * (seconds or 0) < _LATEST_DATE
        return cls(name, rows, values[rows], seconds, name not in table.variable_index or bool(is_date))

    @property
    def duration(self) -> float:
        return float(self.values[-1] - self.values[0]) * (self.seconds or 1)

    def thinned(self, most: int) -> "Clock":
        kept = np.unique(np.linspace(0, len(self.rows) - 1, most).astype(int))
        return self._replace(rows=self.rows[kept], values=self.values[kept])

    def at(self, rows: Floats | Integers) -> Floats:
        return np.interp(rows, self.rows, self.values)

    def since_start(self, rows: Floats | Integers) -> Floats:
        return (self.at(rows) - self.values[0]) * (self.seconds or 1)

    def spelt(self, row: int, span: int) -> str:
        """The time of a row, about as finely as a stretch of `span` rows calls for."""
        value = float(self.at(np.array([row]))[0])
        if self.tells_time_of_day:
            moment = datetime.fromtimestamp(value * (self.seconds or 1), UTC)
            return f"{moment:%Y-%m-%d %H:%M:%S}" if self.duration > _DAY else f"{moment:%H:%M:%S}"
        precision = min(span, 30) * float(self.values[-1] - self.values[0]) / float(self.rows[-1] - self.rows[0])
        if self.seconds:
            return f"{phrases.figure(value * self.seconds, precision * self.seconds)} s"
        return f"{self.name} {phrases.figure(value, precision)}"


def placed(first: int, last: int, clock: Clock | None, *, is_step: bool) -> tuple[Rows, str]:
    """A stretch of rows, and words for it such as "from 14:02:10 to 14:02:41"."""
    if clock:
        start, end = clock.at(np.array([first, last])).tolist()
        rows = Rows(first=first, last=last, clock=clock.name, start=start, end=end)
        begins, ends = (clock.spelt(row, last - first + 1) for row in (first, last))
    else:
        rows, begins, ends = Rows(first=first, last=last), f"row {first:,}", f"row {last:,}"
    if begins == ends:
        return rows, f"at {begins}"
    return rows, f"from {begins} on" if is_step else f"from {begins} to {ends}"
