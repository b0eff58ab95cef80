"""A table beside as many draws of a circuit, which are written down as the table is."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.compare.comparison import CompareOptions, SideName
from pcdist.analysis.compare.sides import aligned
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.computation import run
from pcdist.distance.options import ScopeOptions
from pcdist.errors import InvalidQuery, blaming
from pcdist.learn.refit.options import RefitOptions
from pcdist.learn.refit.refitting import Refitting
from pcdist.learn.refit.rows import circuit_rows
from pcdist.logs.episodes import episode_of_row
from pcdist.logs.two_sample.classifiers import smooth_log_density
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.scope import rows_where
from pcdist.queries.transforms import condition
from pcdist.table.bookkeeping import EPISODE_REASON, episode_column
from pcdist.table.table import Table

_REFITTED_EDGES, _EM_ITERATIONS = 300_000_000, 2
"""Rows times the circuit's size, for the refit that tells the rows from the draws."""
_FEWEST_LEVELS = 6
"""A column with fewer values has not just been rounded."""
_MOST_DIGITS = 6
"""As `%g` prints. With more significant digits, no value of a log comes twice."""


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
        # Each process must draw the same, also before a seed is chosen, and never what a user drew.
        generator = np.random.default_rng(int(table.id, 16))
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
        return self.evaluated(self._values(rows))

    def model_votes(self, learned: Integers, counted: Integers, generator: np.random.Generator) -> list[Floats]:
        """The models are the circuit's refit, and a smooth density, which shows where the circuit is rugged."""
        logged, values = (
            self._compared(self._values(rows)) for rows in (learned[~self._is_drawn(learned)], counted)
        )
        own = evaluate(self.circuit, values)[1]
        are_likelier = [evaluate(self._refitted(logged), values)[1] > own]
        is_number = np.array([variable.kind == "continuous" for variable in self.circuit.variables])
        is_number &= np.isfinite(logged).all(axis=0) & np.isfinite(values).all(axis=0)
        if (smooth := smooth_log_density(logged[:, is_number], values[:, is_number], generator)) is not None:
            are_likelier.append(smooth > evaluate(self.circuit, np.where(is_number, values, np.nan))[1])
        return [
            np.where((each | (own == -np.inf)) == (self.circuit_side == "p"), 1.0, -1.0) for each in are_likelier
        ]

    def evaluated(self, values: Floats) -> Floats:
        """Rounded, since rows that are equally likely may take different paths through the circuit."""
        return evaluate(self.circuit, self._compared(values))[1].round(8)

    def _refitted(self, logged: Floats) -> Circuit:
        logged = logged[: _REFITTED_EDGES // (self.circuit.edges + self.circuit.nodes) + 1]
        if not np.isfinite(self.evaluated(logged)).any():
            return self.circuit
        table, options = Table(self.circuit.variables, logged), RefitOptions(max_iterations=_EM_ITERATIONS)
        return run(Refitting(self.circuit, table, None, options))[0]

    def _is_drawn(self, rows: Integers) -> NDArray[np.bool_]:
        return (rows < self.p.rows) == (self.circuit_side == "p")

    def _values(self, rows: Integers) -> Floats:
        own = rows % self.p.rows
        return np.where(self._is_drawn(rows)[:, None], self.drawn[own], self.logged[own])

    def _compared(self, values: Floats) -> Floats:
        """With the other columns marginalised."""
        compared = {variable.name for variable in self.variables}
        return np.where([variable.name in compared for variable in self.circuit.variables], values, np.nan)

    def _episode_column(self) -> str | None:
        return None


def _round_like(drawn: Floats, logged: Floats) -> bool:
    """Moves the draws to the steps of a column that was logged with few digits. Gives whether it was."""
    levels = np.unique(logged[np.isfinite(logged)])
    if len(levels) < _FEWEST_LEVELS:
        return False
    gaps = np.diff(levels / 2) * 2
    is_even = np.count_nonzero(gaps < 1.01 * gaps.min()) >= _FEWEST_LEVELS / 2
    digits = next((count for count in range(1, _MOST_DIGITS + 1) if _has_digits(levels, count)), None)
    if not (is_even or digits):
        return False
    steps = np.maximum(gaps.min() * is_even, _last_digit(drawn, digits) if digits else 0)
    nearest = levels[np.searchsorted(levels[:-1] + gaps / 2, drawn)]
    drawn[:] = nearest + np.rint((drawn - nearest) / steps) * steps
    return True


def _last_digit(values: Floats, digits: int) -> Floats:
    """What it is worth in each value, with so many significant digits."""
    return 10 ** (np.floor(np.log10(abs(values).clip(1e-290))) + 1 - digits)


def _has_digits(values: Floats, digits: int) -> bool:
    steps = values / _last_digit(values, digits)
    return bool((abs(steps - np.rint(steps)) < 1e-6).all())
