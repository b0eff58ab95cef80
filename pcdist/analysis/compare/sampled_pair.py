"""A table beside as many draws of a circuit, which are written down as the table is."""

from dataclasses import replace

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions, SideName
from pcdist.analysis.compare.sides import aligned
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.distance.options import ScopeOptions
from pcdist.errors import InvalidQuery, blaming
from pcdist.learn.refit.rows import circuit_rows
from pcdist.logs.bookkeeping import episode_column
from pcdist.logs.episodes import episode_of_row
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.scope import EPISODE_REASON, rows_where
from pcdist.queries.transforms import condition
from pcdist.table.table import Table

_STREAM = 0xC12C
"""Keeps the draws apart from those that a user has made with the same seed."""
_FEWEST_LEVELS = 10
"""A column with fewer values has not just been rounded."""


def pair_of(p: Side, q: Side, options: CompareOptions, row_numbers: list[Integers] | None = None) -> LogPair:
    """At least one side is a table."""
    logs = LogPair(p, q, options, options.group) if isinstance(p, Table) and isinstance(q, Table) else None
    logs = logs or SampledPair(p, q, options)
    logs.row_numbers = row_numbers
    return logs


class SampledPair(LogPair):
    """The draws have the table's gaps, episodes and rounding, so that only the distributions can differ."""

    is_sampled = True

    def __init__(self, p: Side, q: Side, options: CompareOptions) -> None:
        self.circuit_side: SideName = "p" if isinstance(p, Circuit) else "q"
        step = 1 if self.circuit_side == "p" else -1
        (_, whole), (circuit, table) = (p, q)[::step], aligned(p, q, options)[::step]
        assert isinstance(circuit, Circuit) and isinstance(table, Table) and isinstance(whole, Table)
        with blaming(f"In {self.circuit_side}"):
            self.circuit = circuit if options.given is None else condition(circuit, options.given)
        self.table_rows = np.flatnonzero(rows_where(table, options.given))
        """Those where `given` holds."""
        if not len(self.table_rows):
            raise InvalidQuery("`given` holds in no row. For a continuous column, give a range.")
        self.logged = circuit_rows(circuit, table.take(self.table_rows))
        generator = np.random.default_rng([options.seed or 0, _STREAM])
        self.drawn = sample_rows(self.circuit, len(self.logged), generator)
        self.is_rounded = False
        for drawn, logged, variable in zip(self.drawn.T, self.logged.T, circuit.variables, strict=True):
            self.is_rounded |= variable.kind == "continuous" and _round_like(drawn, logged)
            if not (gaps := np.isnan(logged)).all():
                drawn[gaps] = np.nan

        tables = Table(circuit.variables, self.drawn), Table(circuit.variables, self.logged, table.warnings)
        asked = {name.casefold() for name in options.variables or circuit.variable_index}
        scope = ScopeOptions(variables=[name for name in circuit.variable_index if name.casefold() in asked])
        group = options.group or episode_column(whole)
        left_out = dict(table.left_out)
        if group and group.casefold() not in asked:
            left_out[group] = EPISODE_REASON
        first, second = (replace(each, left_out=left_out) for each in tables[::step])
        super().__init__(first, second, scope, as_written=True)
        episode = episode_of_row(whole, group, by_value=options.group is not None)[self.table_rows]
        episode = np.unique(episode, return_inverse=True)[1]
        self.episodes = (episode, episode) if episode.any() else None

    def log_likelihoods(self, rows: Integers) -> Floats:
        """Of the compared columns."""
        is_drawn = (rows < self.p.rows) == (self.circuit_side == "p")
        values = np.where(is_drawn[:, None], self.drawn[rows % self.p.rows], self.logged[rows % self.p.rows])
        return self.evaluated(values)

    def evaluated(self, values: Floats) -> Floats:
        """Rounded, since rows that are equally likely may take different paths through the circuit."""
        compared = {variable.name for variable in self.variables}
        is_compared = [variable.name in compared for variable in self.circuit.variables]
        return evaluate(self.circuit, np.where(is_compared, values, np.nan))[1].round(8)

    def _episode_column(self) -> str | None:
        return None


def _round_like(drawn: Floats, logged: Floats) -> bool:
    """Moves the draws to the steps of a column that was logged with few digits. Gives whether it was."""
    levels = np.unique(logged[np.isfinite(logged)])
    steps = np.diff(levels / 2) * 2
    if len(levels) < _FEWEST_LEVELS or np.count_nonzero(steps < 1.01 * (step := steps.min())) < _FEWEST_LEVELS / 2:
        return False
    nearest = levels[np.searchsorted(levels[:-1] + steps / 2, drawn)]
    drawn[:] = nearest + np.rint((drawn - nearest) / step) * step
    return True
