"""The digests of healthy runs and of one to judge, over the columns that they can be compared in."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.circuit.renaming import renaming_advice
from pcdist.circuit.variables import Variable, name_order
from pcdist.errors import InvalidTable
from pcdist.logs.episodes import DURATION, LENGTH
from pcdist.logs.history.calibration import typical
from pcdist.logs.history.digest import Digest
from pcdist.logs.history.result import FEWEST_RUNS
from pcdist.table.schema import joint_schema, with_spelling_of
from pcdist.table.table import NO_VALUES, Table, listed, no_such_columns
from pcdist.table.topics import refuse_unmatched

_PRECISION = 1e-6
"""Constants that are this close, relatively, may be one number in single and in double precision."""


class Runs:
    """The run to judge is the last. Arrays are runs by columns, with NaN where a run has no such number."""

    def __init__(self, names: Sequence[str], digests: Sequence[Digest], variables: Sequence[str] | None) -> None:
        self.names, self.digests = names, digests
        refuse_unmatched(digests[-1].sample, [each.sample for each in digests[:-1]])
        # A column is spelt as in the latest run that has it.
        spelling = {name.casefold(): name for each in digests for name in each.sample.variable_index}
        reasons = _bookkeeping(digests, kept={name.casefold() for name in variables or ()})
        self.left_out = {spelling.get(name.casefold(), name): reason for name, reason in reasons.items()}
        wanted = _wanted(spelling, variables) - {name.casefold() for name in reasons}
        healthy_runs = len(digests) - 1
        holders = Counter(key for each in digests[:-1] for key in each.columns)
        own = digests[-1].columns
        self.lost, self.new = list[str](), list[str]()
        """The columns that all healthy runs have and the last lacks, and the reverse."""
        compared = []
        for key in sorted(wanted, key=name_order):
            if key in own and 2 * holders[key] >= healthy_runs:
                compared.append(spelling[key])
            elif key in own and not holders[key]:
                self.new.append(spelling[key])
            elif key not in own and holders[key] == healthy_runs > 0:
                self.lost.append(spelling[key])
            elif holders[key]:
                also = "" if key in own else ", and this run does not"
                self.left_out[spelling[key]] = f"only {holders[key]} of the healthy runs have values in it{also}"
            else:
                self.left_out[spelling[key]] = "empty in all runs"
        if not compared:
            raise self._nothing_shared()
        samples = aligned([each.sample for each in digests], compared, names)
        self.left_out |= {} if variables else _run_names(samples)
        if not (compared := [name for name in compared if name not in self.left_out]):
            raise self._nothing_shared()
        self.variables = samples[0].select(compared).variables
        self.is_number = np.array([not variable.labels for variable in self.variables])
        self._places = np.array([[each.columns.get(name.casefold(), -1) for name in compared] for each in digests])
        self.samples = [self._with_constants(run, sample.select(compared)) for run, sample in enumerate(samples)]

    @property
    def advice(self) -> str:
        """Columns that are lost while others are new may only have been renamed."""
        return renaming_advice(self.lost, self.new, q="this run")

    @property
    def has_column(self) -> NDArray[np.bool_]:
        return self._places >= 0

    def columns_of(self, run: int, values: NDArray[np.floating]) -> Floats:
        """An array of one run's digest, with these columns along its last axis."""
        padded = np.concatenate([values, np.full((*values.shape[:-1], 1), np.nan)], axis=-1)
        return padded[..., np.where(self.is_number, self._places[run], -1)]

    def stacked(self, part: Callable[[Digest], NDArray[np.floating]]) -> Floats:
        return np.array([self.columns_of(run, part(each)) for run, each in enumerate(self.digests)])

    @cached_property
    def means(self) -> Floats:
        """Constants that differ only by their precision are made the same."""
        means = self.stacked(lambda each: each.means)
        usual = typical(means)
        return np.where((self.deviations == 0) & (abs(means - usual) <= _PRECISION * abs(usual)), usual, means)

    @cached_property
    def deviations(self) -> Floats:
        return self.stacked(lambda each: each.deviations)

    @cached_property
    def centres(self) -> Floats:
        return typical(self.means[:-1])

    @cached_property
    def scales(self) -> Floats:
        """A usual run's deviation. For a column that is mostly constant, whatever movement there is."""
        least = _PRECISION * abs(self.centres)
        usual = typical(self.deviations[:-1])
        within, between = (
            np.nan_to_num(each).mean(axis=0) for each in (self.deviations, abs(self.means - self.centres))
        )
        rare = np.maximum(np.where(within > least, within, between), 20 * least)
        return np.where(usual > least / 1000, usual, np.where(rare > 0, rare, 1))

    @cached_property
    def resolutions(self) -> Floats:
        """The least step that a column takes in any run, or 0 if it never moves."""
        steps = self.stacked(lambda each: each.course.finest_steps) * np.where(self.deviations, self.deviations, 1)
        least = np.fmin.reduce(steps)
        return np.where(np.isfinite(least), least, 0)

    def levels(self, run: int) -> Floats:
        """Blocks by columns, in the columns' units."""
        return self.means[run] + self.deviations[run] * self.columns_of(run, self.digests[run].course.levels)

    def episodes(self) -> list[Table]:
        """Each run's sample of episodes, if the last run and enough of the others have some."""
        tables = [each.episodes for each in self.digests]
        if tables[-1] is None or sum(table is not None for table in tables) <= FEWEST_RUNS:
            return []
        known = {LENGTH, DURATION, *self.samples[0].variable_index}
        columns = [name for name in tables[-1].variable_index if name in known]
        return aligned([table or Table((), np.empty((1, 0))) for table in tables], columns, self.names)

    def _with_constants(self, run: int, sample: Table) -> Table:
        """As `means` has them, since ranks would tell the least difference."""
        is_constant = self.deviations[run] == 0
        if not is_constant.any():
            return sample
        return replace(
            sample, values=np.where(is_constant & np.isfinite(sample.values), self.means[run], sample.values)
        )

    def _nothing_shared(self) -> InvalidTable:
        if self.new or self.lost:
            return InvalidTable(
                f"The run shares no column with the healthy runs: it has {listed(self.new) or 'none'}, and they "
                f"have {listed(self.lost) or 'none in common'}. {self.advice}Give runs of one machine."
            )
        reasons = "; ".join(f"{name!r} ({reason})" for name, reason in list(self.left_out.items())[:10])
        return InvalidTable(
            f"No column is left to check. Left out are {reasons}. To keep one, name it in `kinds`."
        )


def aligned(tables: Sequence[Table], columns: Sequence[str], names: Sequence[str]) -> list[Table]:
    """With one schema of these columns, which are empty where a table lacks them."""
    padded = []
    for table in tables:
        own = {name.casefold(): at for name, at in table.variable_index.items()}
        places = [own.get(name.casefold(), -1) for name in columns]
        variables = [*table.variables, Variable("empty", "continuous")]
        values = np.pad(table.values, ((0, 0), (0, 1)), constant_values=np.nan)[:, places]
        padded.append(
            Table(
                tuple(replace(variables[at], name=name) for at, name in zip(places, columns, strict=True)), values
            )
        )
    first, *others = joint_schema(padded, names)
    return [first, *(with_spelling_of(first, other)[0] for other in others)]


def _wanted(spelling: dict[str, str], variables: Sequence[str] | None) -> set[str]:
    if unknown := [name for name in variables or () if name.casefold() not in spelling]:
        raise no_such_columns(unknown, list(spelling.values()))
    return {name.casefold() for name in variables or spelling}


def _bookkeeping(digests: Sequence[Digest], kept: set[str]) -> dict[str, str]:
    """A reading may rise like a counter in a run or two, but not in most."""
    votes = Counter(name.casefold() for each in digests for name in each.bookkeeping)
    holders = Counter(key for each in digests for key in each.columns)
    reasons = {
        name: reason
        for each in digests
        for name, reason in each.bookkeeping.items()
        if 2 * votes[key := name.casefold()] > holders[key] and key not in kept
    }
    return reasons | {
        name: reason
        for each in digests
        for name, reason in each.sample.left_out.items()
        if reason != NO_VALUES or not holders[name.casefold()]
    }


def _run_names(samples: Sequence[Table]) -> dict[str, str]:
    """The columns that differ between any two runs because they name them."""
    reasons, healthy = {}, samples[:-1]
    for column, variable in enumerate(samples[0].variables if len(healthy) > 2 else ()):
        parts = [values[np.isfinite(values)] for values in (sample.values[:, column] for sample in healthy)]
        if variable.labels:
            holders = np.bincount(np.concatenate([np.unique(part) for part in parts]).astype(int))
            are_own = [np.mean(holders[part.astype(int)] == 1) > 0.5 for part in parts if len(part)]
            if np.mean(are_own) > 0.5:
                reasons[variable.name] = "each run has labels of its own"
        elif variable.kind == "integer" and _count_up(parts):
            reasons[variable.name] = "numbers the runs"
    return reasons


def _count_up(parts: list[Floats]) -> bool:
    """Whether each run has one value, and a higher one than the run before."""
    are_constant = all(len(part) and part.min() == part.max() for part in parts)
    return are_constant and bool((np.diff([part[0] for part in parts]) > 0).all())
