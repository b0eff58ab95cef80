"""Two tables as one pool of rows, in the columns that say something about their sources."""

from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.pair_warnings import label_warning
from pcdist.circuit.variables import name_order
from pcdist.distance.options import ScopeOptions
from pcdist.errors import InvalidInput, InvalidQuery, InvalidTable
from pcdist.logs.causes.clocks import Clock
from pcdist.logs.episodes import DURATION, LENGTH, episode_of_row, episode_table
from pcdist.logs.messages import with_messages_as_labels
from pcdist.logs.pool import Pool, renumbered
from pcdist.logs.scores.score_set import ScoreSet
from pcdist.logs.two_sample.scope import for_side, named_in, rows_where
from pcdist.table.bookkeeping import (
    EPISODE_REASON,
    bookkeeping,
    clock_column,
    clock_values,
    episode_column,
    running_times,
    seconds_per_unit,
)
from pcdist.table.schema import joint_schema, with_all_topics, with_spelling_of
from pcdist.table.table import Table

_SAME_RATE, _TIMED_ROWS = 1.25, 10_000
"""Clocks whose steps differ by more than this factor would give one motion two frequencies."""


class LogPair(Pool):
    """Rows are numbered through, p's first."""

    noun = "rows"
    is_sampled = False
    """Whether one table was drawn from a circuit."""
    row_numbers: Sequence[Integers] | None = None
    """If the tables are parts of larger ones: where their rows stand in those."""

    def __init__(
        self, p: Table, q: Table, scope: ScopeOptions, group: str | None = None, *, as_written: bool = False
    ) -> None:
        """Labels stay `as_written` for a model, which is used on its own table's."""
        p, q = with_all_topics([p, q], ("p", "q"))
        self.p, self.q = joint_schema([for_side(p, q, scope), for_side(q, p, scope)], ("p", "q"))
        self.warnings: list[str] = []
        if not as_written:
            self.q, self.warnings = with_spelling_of(self.p, self.q)
            kept = {group, *p.declared, *q.declared, *named_in(ScopeOptions(given=scope.given))}
            self.p, self.q = with_messages_as_labels([self.p, self.q], kept)
        self._is_whole = scope.variables is None
        if group:
            self.p.column_numbers([group])  # It raises if there is no such column.
            if group in (scope.variables or ()):
                raise InvalidInput(f"The `group` column {group!r} is left out of the comparison; compare others.")
        self.group_is_named = group is not None
        self.group = group or self._episode_column()
        """The column that tells episodes apart."""
        self.left_out = self._left_out(kept=(p.declared | q.declared) - {group} | set(scope.variables or ()))
        for side, table in (("p", self.p), ("q", self.q)):
            self.warnings += [f"{side}: {warning}" for warning in table.warnings_besides(self.left_out)]
        super().__init__([self.p, self.q], self._compared_columns(scope))
        self.chosen = np.concatenate([_given_rows(self.p, "p", scope), _given_rows(self.q, "q", scope)])
        """For each row, whether `given` holds."""

    @property
    def is_logged(self) -> bool:
        """Whether both tables are rows as they were logged, whose order and episodes can be compared."""
        return self.noun == "rows" and not self.is_sampled

    @cached_property
    def episodes(self) -> tuple[Integers, Integers] | None:
        """Of each row. The same id in both tables stands for two episodes, since each log counts from the start.

        Two logs of one episode each are a question about those two, which their rows must answer.
        """
        if self.group is None and not (self.p.file_starts or self.q.file_starts):
            return None
        p, q = (episode_of_row(table, self.group, by_value=self.group_is_named) for table in (self.p, self.q))
        return (p, q) if self.group_is_named or p.any() or q.any() else None

    @cached_property
    def clock(self) -> str | None:
        """A column that is left out as one, or else the tables' `times`."""
        compared = {variable.name for variable in self.variables}
        others = [name for name in self.p.variable_index if name not in compared and name != self.group]
        p, q = (clock_column(each.select(others)) or running_times(each) for each in (self.p, self.q))
        return p if p == q else None

    @cached_property
    def row_seconds(self) -> float | None:
        """The usual time from one row to the next."""
        unit = self.clock and seconds_per_unit(self.p, self.clock)
        return unit * self._tick(self.p) or None if unit else None

    def score_order(self) -> None:
        """From now on the scores include the order of the rows, if both logs have a clock and one rate."""
        if not (self.is_logged and self.clock and self.chosen.all()):
            return
        slower, quicker = sorted(map(self._tick, (self.p, self.q)), reverse=True)
        if slower > _SAME_RATE * quicker:
            self.warnings.append(
                f"By {self.clock!r}, the logs have different rates, so the order of their rows was not compared."
            )
            return
        p, q = self.episodes or (np.zeros(self.p.rows, int), np.zeros(self.q.rows, int))
        self.sequence = renumbered(np.concatenate([p, p.max() + 1 + q]))

    def score_set(
        self,
        columns: Integers,
        rows: Integers,
        units: int,
        generator: np.random.Generator,
        covariate: NDArray[np.bool_] | None = None,
    ) -> ScoreSet:
        """Episodes are few, so their columns are scored one by one, and the learners look at them together."""
        return ScoreSet(self, columns, rows, units, generator, covariate, joint=self.noun == "rows")

    def of_episodes(self) -> "EpisodePair | None":
        """A row for each episode in which `given` holds throughout, if both logs have such."""
        if not (self.is_logged and self.episodes):
            return None
        names, tables = [variable.name for variable in self.variables], []
        for table, episode, chosen in zip(
            (self.p, self.q), self.episodes, np.split(self.chosen, [self.p.rows]), strict=True
        ):
            whole = episode_table(table, episode, self.clock).take(np.bincount(episode, ~chosen) == 0)
            spans = [name for name in (LENGTH, DURATION) if name in whole.variable_index and self._is_whole]
            tables.append(whole.select(list(dict.fromkeys(spans + names))))
        return EpisodePair(self, *tables) if all(table.rows for table in tables) else None

    def numbering(self, side: int) -> tuple[Integers, Clock | None]:
        """The rows of p (side 0) or of q as the user counts them, and a clock that runs through them."""
        table = (self.p, self.q)[side]
        numbers = self.row_numbers[side] if self.row_numbers else np.arange(table.rows)
        clock = Clock.of(table, self.clock) if self.clock and not self.episodes else None
        return numbers, clock and clock._replace(rows=numbers[clock.rows])

    @property
    def empty(self) -> dict[str, Literal["p", "q"]]:
        """The compared columns that have no value on one side."""
        gappy = [variable.name for variable in compress(self.variables, self.has_gaps)]
        sides: dict[Literal["p", "q"], Table] = {"p": self.p, "q": self.q}
        return {
            name: side
            for side, table in sides.items()
            for name in gappy
            if not np.isfinite(table.values[:, table.variable_index[name]]).any()
        }

    def log_likelihoods(self, rows: Integers) -> Floats:
        """In the circuit that one table was drawn from."""
        raise NotImplementedError

    def model_votes(self, learned: Integers, counted: Integers, generator: np.random.Generator) -> list[Floats]:
        """For the rows `counted`, 1 or −1 for q or p: by that circuit against each model of the rows `learned`."""
        raise NotImplementedError

    def sides(self, column: int) -> tuple[Floats, Floats]:
        """All of one column, in p and in q."""
        values = self.rows(np.arange(len(self.chosen)), [column])[0]
        return values[: self.p.rows], values[self.p.rows :]

    def label_warnings(self) -> Iterator[str]:
        """Words that the tables do not share may be two spellings."""
        for column, variable in enumerate(self.variables):
            if variable.labels and isinstance(variable.labels[-1], str):
                p, q = (
                    set(map(variable.decode, np.unique(side[np.isfinite(side)]))) for side in self.sides(column)
                )
                if warning := label_warning(variable.name, p, q):
                    yield warning

    def _episode_column(self) -> str | None:
        return episode_column(self.p, self.q)

    def _tick(self, table: Table) -> float:
        """The clock's usual step. One that is coarser than the rows has several in each."""
        steps = abs(np.diff(clock_values(table, str(self.clock))[:_TIMED_ROWS]))
        return float(np.median(steps[steps > 0]) * np.mean(steps > 0)) if (steps > 0).any() else 0.0

    def _left_out(self, kept: Set[str]) -> dict[str, str]:
        empty = np.isnan(self.p.values).all(axis=0) & np.isnan(self.q.values).all(axis=0)
        reasons = bookkeeping(self.p, self.q)
        reasons |= {self.p.variables[column].name: "empty in both tables" for column in np.flatnonzero(empty)}
        if self.group:
            reasons[self.group] = EPISODE_REASON
        unread = {**self.p.left_out, **self.q.left_out}
        return unread | {name: reason for name, reason in reasons.items() if name not in kept}

    def _compared_columns(self, scope: ScopeOptions) -> Integers:
        """In the order of their names, so that the tables' own order changes no answer."""
        names = set(scope.variables or self.p.variable_index.keys() - self.left_out.keys())
        if not names:
            reasons = "; ".join(f"{name!r} is left out ({reason})" for name, reason in self.left_out.items())
            raise InvalidTable(f"No column is left to compare: {reasons}. To keep one, name it in `kinds`.")
        return np.array(self.p.column_numbers(sorted(names, key=name_order)))


class EpisodePair(LogPair):
    """Each row is an episode of two logs."""

    noun = "episodes"

    def __init__(self, logs: LogPair, p: Table, q: Table) -> None:
        super().__init__(p, q, ScopeOptions(variables=list(p.variable_index)), as_written=True)
        unit = logs.clock and seconds_per_unit(logs.p, logs.clock)
        self.time_unit = ("s", unit) if unit else (f"in {logs.clock}", 1.0)
        """The name of a duration's unit, and the factor that gives it."""

    def _episode_column(self) -> str | None:
        return None

    def _left_out(self, kept: Set[str]) -> dict[str, str]:
        return {}


def _given_rows(table: Table, side: str, scope: ScopeOptions) -> NDArray[np.bool_]:
    if not (chosen := rows_where(table, scope.given)).any():
        raise InvalidQuery(f"In {side}: `given` holds in no row. For a continuous column, give a range.")
    return chosen
