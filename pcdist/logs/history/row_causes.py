"""Says what the mean of a score of rows, or of episodes, shows."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes import phrases
from pcdist.logs.causes.column_changes import GAP_NAMES
from pcdist.logs.causes.joint_changes import JointChanges
from pcdist.logs.causes.plots import spelt
from pcdist.logs.episodes import DURATION, LENGTH
from pcdist.logs.history.result import RunCause
from pcdist.logs.history.row_means import RowMeans
from pcdist.logs.history.wording import among_runs
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis
from pcdist.logs.scores.margins import NumberScores


class RowCauses:
    def __init__(
        self, means: RowMeans, names: Sequence[str], seconds: float | None = None, noun: str = "rows"
    ) -> None:
        """`noun` is what a row of the tables stands for, and `seconds` are in a unit of an episode's duration."""
        self._means, self._names, self._noun, self._seconds = means, names, noun, seconds

    def described(self, hypothesis: Hypothesis) -> RunCause:
        describe = {
            hypotheses.MISSING: self._gaps,
            hypotheses.LABEL: self._label,
            hypotheses.OFFSET: self._residual,
            hypotheses.SCATTER: self._residual,
            hypotheses.COUPLING: self._coupling,
            hypotheses.NOVELTY: self._novelty,
        }.get(hypothesis.kind, self._episode_level)
        return describe(hypothesis)

    def _gaps(self, hypothesis: Hypothesis) -> RunCause:
        gap = hypothesis.detail
        subject = f"{self._subject(hypothesis)} is {GAP_NAMES[str(gap)]}"
        return self._shares(
            hypothesis, subject, lambda values: np.isnan(values) if math.isnan(gap) else values == gap
        )

    def _label(self, hypothesis: Hypothesis) -> RunCause:
        column, labels = hypothesis.columns[0], hypothesis.detail
        variable, own = self._means.tables[-1].variables[column], self._means.tables[-1].values[:, column]
        shown = next(iter(own[np.isin(own, labels)]), labels[0])
        which = "is" if len(labels) == 1 else "has a rare label, such as"
        subject = f"{self._subject(hypothesis)} {which} {phrases.short(spelt(variable, shown))}"
        return self._shares(hypothesis, subject, lambda values: np.isin(values, labels))

    def _shares(self, hypothesis: Hypothesis, subject: str, holds: Callable[[Floats], np.ndarray]) -> RunCause:
        shares = np.array([holds(table.values[:, hypothesis.columns[0]]).mean() for table in self._means.tables])
        return self._share_cause(shares, self._columns(hypothesis), subject)

    def _share_cause(self, shares: Floats, variables: list[str], subject: str) -> RunCause:
        sentence = f"in {{own}} of {self._noun}; healthy runs have {{usual}}"
        title = f"% of {self._noun} where {subject}"
        return among_runs(self._names, 100 * shares, variables, title, subject, sentence, "%")

    def _episode_level(self, hypothesis: Hypothesis) -> RunCause:
        (name,), column = self._columns(hypothesis), hypothesis.columns[0]
        means = np.array([_mean(table.values[:, column]) for table in self._means.tables])
        if name == DURATION:
            seconds = self._seconds
            means, subject, sentence = means * (seconds or 1), "episodes", "last {own}" + " s" * bool(seconds)
        elif name == LENGTH:
            subject, sentence = "episodes", "have {own} rows"
        else:
            subject, sentence = self._subject(hypothesis), "is {own} on average"
        title = name if subject == "episodes" else subject
        return among_runs(self._names, means, [name], title, subject, sentence + "; usually {usual}")

    def _residual(self, hypothesis: Hypothesis) -> RunCause:
        (scores, target), (name,) = hypothesis.detail, self._columns(hypothesis)
        score_set, residuals = self._means.score_set, []
        margin = score_set.margins[hypothesis.columns[0]]
        assert isinstance(margin, NumberScores)
        for rows in self._means.rows:
            inputs = score_set.batch(rows).inputs(scores.columns, scores.labels, None)
            residuals.append(scores.regression.residuals(inputs)[0][target] * margin.scale)
        if hypothesis.kind is hypotheses.SCATTER:
            values = np.array([math.sqrt(_mean((each - _mean(each)) ** 2)) for each in residuals])
            sentence = "misses what the other columns predict by {own}; healthy runs miss by {usual}"
        else:
            # The regression has taken in a part of the fault, which the healthy runs then show the other way.
            values = np.array([_mean(each) for each in residuals])
            values -= _mean(values[:-1])
            sentence = f"is {phrases.direction(values[-1])} than the other columns predict; "
            sentence += "healthy runs are off by {usual}"
        return among_runs(
            self._names, values, [name], f"{name}, less what the other columns predict", name, sentence
        )

    def _coupling(self, hypothesis: Hypothesis) -> RunCause:
        values, pair = [], self._columns(hypothesis)
        for rows in self._means.rows:
            numbers = self._means.score_set.batch(rows).numbers(np.array(hypothesis.columns))[0]
            values.append(
                np.asarray(np.corrcoef(numbers))[0, 1]
                if numbers.shape[1] > 2 and numbers.std(axis=1).all()
                else np.nan
            )
        subject, sentence = phrases.joined(pair), "correlate by {own}; healthy runs have {usual}"
        return among_runs(self._names, np.nan_to_num(values), pair, f"correlation of {subject}", subject, sentence)

    def _novelty(self, hypothesis: Hypothesis) -> RunCause:
        rows = np.concatenate(self._means.rows)
        in_last = rows >= self._means.rows[-1][0]
        columns = JointChanges(self._means.score_set, rows, in_last).described(hypothesis).columns
        names = [self._means.score_set.variables[column].name for column in columns]
        shares = self._means.means[:, self._means.hypotheses.index(hypothesis)]
        return self._share_cause(shares, names, phrases.unusual(names))

    def _columns(self, hypothesis: Hypothesis) -> list[str]:
        return [self._means.score_set.variables[column].name for column in hypothesis.columns]

    def _subject(self, hypothesis: Hypothesis) -> str:
        name = self._columns(hypothesis)[0]
        return name if self._noun == "rows" else f"the last row's {name}"


def _mean(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.mean()) if len(finite) else math.nan
