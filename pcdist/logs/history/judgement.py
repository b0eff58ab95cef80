"""Sets a run against healthy runs: its p-value, its rank and the causes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes.clocks import Clock
from pcdist.logs.episodes import DURATION
from pcdist.logs.history import families
from pcdist.logs.history.broken_columns import broken_columns
from pcdist.logs.history.column_causes import ColumnCauses
from pcdist.logs.history.families import Family
from pcdist.logs.history.result import FEWEST_RUNS, CheckResult, HealthyRun, RunCause
from pcdist.logs.history.row_causes import RowCauses
from pcdist.logs.history.row_means import RowMeans
from pcdist.logs.history.runs import Runs
from pcdist.logs.history.summaries import Summaries, lengths
from pcdist.logs.history.suspects import Suspect, causes_of
from pcdist.logs.history.wording import among_runs
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis, HypothesisKind
from pcdist.table.table import Table, listed

_FAR_HEALTHY_RUN = 0.002
"""A healthy run that is this rare among the others is named."""
_SPEAKING = 0.05
"""A family gives causes if its p-value, over its share, is below this."""
_PLAIN_BLAME = 2.0
"""It takes more than two ways of being off to pass this."""
_LINKED = 0.9
"""Columns that correlate this much are one cause."""
_PLAINNESS = {hypotheses.MISSING: 3.0, hypotheses.LABEL: 2.0, hypotheses.OFFSET: 1.5, hypotheses.NOVELTY: 1.5}
"""Factors on the effects. A label or a new state moves the levels of many numbers, and is the better cause."""


_Examined = tuple[list[Family], Callable[[set[int]], Iterator[Suspect]]]
"""Families that look at the same things, and what can be said of those that stand out."""


def judged(runs: Runs, significance: float, table: Table | None = None, clock: Clock | None = None) -> CheckResult:
    """`table` and `clock` are those of the last run, if its rows are at hand."""
    count = len(runs.digests) - 1
    common = {"significance": significance, "runs": count, "left_out": runs.left_out}
    warnings = _reading_warnings(runs)
    if count < FEWEST_RUNS:
        warnings.append(
            f"A run is judged by at least {FEWEST_RUNS} healthy runs, and there {'is' if count == 1 else 'are'} "
            f"{count}. Add {FEWEST_RUNS - count} more, or use `compare` to see how two logs differ."
        )
        return CheckResult(verdict="undecided", p_value=None, rank=None, warnings=warnings, **common)

    judge = _Judge(runs, table, clock or runs.digests[-1].clock)
    broken = list(broken_columns(runs))
    p_values = judge.p_values()
    p_value = 0.0 if broken else float(p_values[-1])
    healthy = [HealthyRun(name=name, p_value=each) for name, each in zip(runs.names, p_values[:-1], strict=False)]
    if runs.advice:
        warnings.append(f"Columns are lost and others are new. {runs.advice.strip()}")
    if far := [each.name for each in healthy if each.p_value < _FAR_HEALTHY_RUN]:
        warnings.append(
            f"Far from the other healthy runs: {listed(far)}. That makes the check less sensitive, so take a run "
            "out of the baseline if it was not healthy."
        )
    return CheckResult(
        verdict="unusual" if p_value <= significance else "usual",
        p_value=p_value,
        rank=1 if broken else 1 + int((p_values[:-1] <= p_values[-1]).sum()),
        baseline=healthy,
        causes=judge.causes(broken) if p_values[-1] <= significance else broken,
        warnings=warnings,
        **common,
    )


class _Judge:
    def __init__(self, runs: Runs, table: Table | None, clock: Clock | None) -> None:
        self._runs, self._summaries, self._lengths = runs, Summaries(runs), lengths(runs)
        self._column_causes = ColumnCauses(runs, self._summaries, table, clock)
        of_rows: list[_Examined] = []
        if tables := runs.episodes():
            episodes = RowMeans(tables, families.OF_ONE_COLUMN)
            words = RowCauses(episodes, runs.names, runs.digests[-1].episode_seconds, "episodes")
            family = families.row_means(episodes, families.OF_ONE_COLUMN, families.EPISODES_SHARE)
            of_rows.append(([family], partial(self._row_suspects, episodes, words)))
        usual_episodes = int(np.median(self._lengths.values[:, -1]))
        kinds = families.OF_LABELS | families.OF_NUMBERS | families.OF_STATES
        self._rows = RowMeans(runs.samples, kinds, usual_episodes)
        of_rows.append(self._of_rows((families.OF_LABELS, families.LABELS_SHARE)))
        of_numbers = [
            self._of_rows(
                (families.OF_NUMBERS, families.NUMBERS_SHARE), (families.OF_STATES, families.STATES_SHARE)
            )
        ]
        if runs.is_number.any():
            of_windows = [family(self._summaries) for family in families.OF_WINDOWS], self._column_suspects
            of_numbers.insert(0 if self._windows_say_it_better() else 1, of_windows)
        self._examined = [([families.length(self._lengths)], self._length_suspects), *of_rows, *of_numbers]
        self._families = [family for group, _ in self._examined for family in group]

    def p_values(self) -> Floats:
        """Of each run."""
        return families.combined(self._families)

    def causes(self, known: list[RunCause]) -> list[RunCause]:
        return causes_of(self._suspects(), known, self._move_as_one)

    @cached_property
    def _blame(self) -> Floats:
        return families.blame(self._summaries)

    def _of_rows(self, *shares: tuple[Collection[HypothesisKind], float]) -> _Examined:
        rows = self._rows
        group = [families.row_means(rows, kinds, share) for kinds, share in shares if rows.are(kinds).any()]
        return group, partial(self._row_suspects, rows, RowCauses(rows, self._runs.names))

    def _windows_say_it_better(self) -> bool:
        """The means of rows are the more specific cause, unless most numbers wander or one is plainly off."""
        culprit = int(self._blame.argmax())
        is_plain = self._blame[culprit] > _PLAIN_BLAME and self._column_causes.shows_on_its_own(culprit)
        return is_plain or self._rows.wandering({hypotheses.LEVEL}) > 0.5

    def _suspects(self) -> Iterator[Suspect]:
        """Of the families that speak clearly on their own, or most clearly of all."""
        level = max(min(family.p_values[-1] / family.share for family in self._families), _SPEAKING)
        for group, suspects in self._examined:
            if speaking := [family for family in group if family.p_values[-1] / family.share <= level]:
                yield from suspects({at for family in speaking for at in family.standing_out})

    def _move_as_one(self, names: list[str]) -> bool:
        index = self._runs.samples[0].variable_index
        pair = [index[name] for name in names if name in index]
        levels = self._summaries.windows[:, pair].clip(-6, 6)
        return bool(len(pair) == 2 and levels.std(axis=0).all() and abs(np.corrcoef(levels.T)[0, 1]) > _LINKED)

    def _column_suspects(self, columns: set[int]) -> Iterator[Suspect]:
        blame, words = self._blame, self._column_causes
        for column in sorted({int(blame.argmax()), *columns}, key=lambda column: (-blame[column], column)):
            name = self._runs.variables[column].name
            yield Suspect([name], partial(words.described, column), can_follow=words.shows_on_its_own(column))

    def _row_suspects(self, means: RowMeans, words: RowCauses, standing_out: set[int]) -> Iterator[Suspect]:
        names = [variable.name for variable in means.score_set.variables]
        merits = means.effects * [
            _PLAINNESS.get(each.kind, 2.0 if names[each.columns[0]] == DURATION else 1.0)
            for each in means.hypotheses
        ]
        for at in sorted(standing_out, key=lambda at: (-merits[at], at)):
            hypothesis = means.hypotheses[at]
            related = {names[each] for column in hypothesis.columns for each in means.score_set.related[column]}
            if hypothesis.kind is hypotheses.OFFSET:
                related |= {names[column] for column in hypothesis.detail[0].columns}
            describe = partial(self._row_cause, means, words, hypothesis)
            yield Suspect([names[column] for column in hypothesis.columns], describe, related)

    def _row_cause(self, means: RowMeans, words: RowCauses, hypothesis: Hypothesis) -> RunCause:
        """The windows know more about a single number: whether it is a stretch, and where."""
        column, kind, of_column = hypothesis.columns[0], hypothesis.kind, self._column_causes
        if means is not self._rows:
            return words.described(hypothesis)
        if kind in (hypotheses.LEVEL, hypotheses.SPREAD):
            return of_column.described(column, "level" if kind is hypotheses.LEVEL else "deviation")
        if kind is hypotheses.MISSING:
            return of_column.gap(column) or words.described(hypothesis)
        cause = words.described(hypothesis)
        if len(cause.variables) == 1 and kind is not hypotheses.LABEL:
            column = self._runs.samples[0].variable_index[cause.variables[0]]
            if of_column.shows_on_its_own(column):
                return of_column.described(column)
        return cause

    def _length_suspects(self, measures: set[int]) -> Iterator[Suspect]:
        which, clock = max(measures, key=lambda at: abs(self._lengths.z[-1, at])), self._runs.digests[-1].clock
        title, sentence = [
            ("rows", "has {own} rows; healthy runs have {usual}"),
            ("duration", "lasts {own}" + " s" * bool(clock and clock.seconds) + "; healthy runs last {usual}"),
            ("episodes", "has {own} episodes; healthy runs have {usual}"),
        ][which]
        names, values = [f"run {title}"], self._lengths.values[:, which]
        yield Suspect(names, partial(among_runs, self._runs.names, values, names, title, "the run", sentence))


def _reading_warnings(runs: Runs) -> list[str]:
    """Each once, with the latest run that has it."""
    by_run = [each.sample.warnings_besides(runs.left_out) for each in runs.digests]
    counts = Counter(warning for warnings in by_run for warning in warnings)
    latest = {warning: name for name, warnings in zip(runs.names, by_run, strict=True) for warning in warnings}
    named = [f"{name}{' and others' * (counts[warning] > 1)}: {warning}" for warning, name in latest.items()]
    return named[-10:]
