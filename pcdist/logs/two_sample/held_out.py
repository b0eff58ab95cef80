"""The classifier two-sample test, behind the scores: `within` is said only if it finds nothing large either.

The learners see half of the units. On the others, each one's gap 2(Q(E) − P(E)) is counted, for the event E that
it votes q.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.distance.monte_carlo.mean_interval import MeanInterval
from pcdist.logs.causes import column_changes, phrases
from pcdist.logs.causes.cause import Cause
from pcdist.logs.causes.column_changes import ComparedColumn
from pcdist.logs.causes.joint_changes import JointChanges
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis
from pcdist.logs.scores.score_set import ScoreSet
from pcdist.logs.trees import ranks_of
from pcdist.logs.two_sample import classifiers, size
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Evidence, Found
from pcdist.logs.two_sample.units import Units, View
from pcdist.table.table import starts_of

FEWEST_UNITS = 16
"""Of each table."""
_PIECES = 8
"""A table is cut into this many, which serve in turn to learn and to count. Few neighbours are then parted."""
_PARTS = 250
"""The counted units of a table are averaged in at most this many parts, each of consecutive ones."""
_ROWS, _CELLS, _THOROUGH_CELLS = 1200, 150_000, 400_000
"""Of each table, to learn from: at least these rows, and for single columns or beside a circuit, these cells."""
_ROWS_PER_COLUMN = 4
"""With fewer to learn from, of both tables, the Gaussians get all pieces but one."""
_DOUBTFUL = 0.002
"""A gap that Student's test finds this rare, after the search, rules out `within` although it is not proved."""
_DIVISORS = (2, 60)
"""The remainders by 60 show those by 3, 4, 5, 6 and 10 too."""
_PLAINER = 0.85
"""The plainest learner that has this share of the best gap gives the cause."""


class _HeldOutSample(NamedTuple):
    """Equally many rows of each table to learn from, in random order, and then those to count."""

    values: Floats
    """Columns by rows."""
    sides: Floats
    """Of the learned rows: −1 for p, 1 for q."""
    counted: Units
    learned: Integers


class _Candidate(NamedTuple):
    sample: _HeldOutSample
    columns: tuple[int, ...]
    votes: Floats
    shown: tuple[Variable, Floats] | None = None
    """The one column that it looks at, with its values in the sample."""

    @property
    def unit_means(self) -> tuple[Floats, Floats]:
        return size.unit_means(np.sign(self.votes), self.sample.counted.unit, self.sample.counted.in_q)


def held_out_evidence(
    logs: LogPair, view: View, significance: float, risk: float, share: float, generator: np.random.Generator
) -> Evidence:
    """The lower bound has a `share` of the `risk`."""
    candidates = list(_candidates(logs, view, generator))
    gaps, errors, bounds, parts = np.array([_gap(*candidate.unit_means) for candidate in candidates]).T
    p_values = (len(candidates) * bounds).clip(size.LEAST_P_VALUE, 1)
    stands_out = len(candidates) * stdtr(2 * parts - 2, -gaps / errors) <= _DOUBTFUL
    proved = p_values <= significance
    if not (seen := proved if proved.any() else stands_out).any():
        return Evidence(p_value=p_values.min())
    best = int(np.where(seen, gaps, -np.inf).argmax())
    plainest = int((seen & (gaps >= _PLAINER * gaps[best])).argmax())
    cause = _cause(logs, view, candidates[plainest], float(p_values[plainest]), generator)
    upper = min(gaps[best] + size.resolution(view, risk), 2.0)
    if not proved.any():
        return Evidence(p_value=p_values.min(), found=Found(lower=0.0, upper=upper), doubts=[cause.text])
    draws = size.paired_gaps(*candidates[best].unit_means, generator)
    interval = MeanInterval(-2, 2, confidence=1 - share * risk / len(candidates), samples=len(draws))
    interval.add(draws)
    lower = max(interval.lower, 0.0)
    # The best of several is too high by about its standard error.
    l1 = max(gaps[best] - errors[best], lower)
    return Evidence(p_value=cause.p_value, causes=[cause], l1=l1, found=Found(lower=lower, upper=max(upper, l1)))


def _candidates(logs: LogPair, view: View, generator: np.random.Generator) -> Iterator[_Candidate]:
    variables = [logs.variables[column] for column in view.columns]
    is_thorough = logs.is_sampled
    most = max((_THOROUGH_CELLS if is_thorough else _CELLS) // len(variables), _ROWS)
    sample = _sample(logs, view, most, generator)
    for column, variable in enumerate(variables):
        for shown in _readings(variable, sample.values[column]):
            yield _Candidate(sample, (column,), classifiers.votes_by_value(shown[1], sample.sides), shown)
    if not is_thorough and len(sample.sides) > 3 * _ROWS:
        sample = _sample(logs, view, _ROWS, generator)
    if is_thorough:
        for votes in logs.model_votes(sample.learned, sample.counted.rows, generator):
            yield _Candidate(sample, (), votes)
    boosting = classifiers.THOROUGH if is_thorough else classifiers.QUICK
    is_label = [bool(variable.labels) for variable in variables] + [False] * is_thorough
    for columns, votes in classifiers.joint_votes(sample.values, is_label, sample.sides, boosting):
        yield _Candidate(sample, columns if len(variables) not in columns else (), votes)
    if len(variables) > 1:
        if len(sample.sides) < _ROWS_PER_COLUMN * len(variables):
            sample = _sample(logs, view, _ROWS, generator, counted_every=_PIECES)
        if len(sample.sides) > 2 * len(variables) + 4:
            for votes in classifiers.gaussian_votes(sample.values[: len(variables)], sample.sides):
                yield _Candidate(sample, (), votes)


def _readings(variable: Variable, values: Floats) -> Iterator[tuple[Variable, Floats]]:
    """A column, and the remainders of a count that is too wide for its values to come again."""
    yield variable, values
    if variable.kind == "integer" and len(np.unique(values)) > len(values) / 10:
        yield from ((Variable(f"{variable.name} modulo {each}", "integer"), values % each) for each in _DIVISORS)


def _sample(
    logs: LogPair, view: View, most: int, generator: np.random.Generator, counted_every: int = 2
) -> _HeldOutSample:
    """Beside a circuit, its log-likelihood is a last column."""
    units, (in_p, in_q) = view.units, view.units.counts
    place = np.where(units.in_q, (units.unit - in_p) / in_q, units.unit / in_p)
    is_learned = (place * _PIECES + 1e-9).astype(int) % counted_every != 1
    sides = [generator.permutation(units.rows[is_learned & side]) for side in (~units.in_q, units.in_q)]
    learned = np.sort(np.concatenate([side[: min(most, *map(len, sides))] for side in sides]))
    counted, order = units.take(~is_learned).thinned(most, generator), generator.permutation(len(learned))
    values = np.hstack([logs.rows(rows, view.columns) for rows in (learned, counted.rows)])
    if logs.is_sampled:
        values = np.vstack([values, logs.log_likelihoods(np.append(learned, counted.rows))])
    values[:, : len(learned)] = values[:, order]
    return _HeldOutSample(values, np.where(learned[order] >= units.first_of_q, 1.0, -1.0), counted, learned)


def _gap(of_p: Floats, of_q: Floats) -> tuple[float, float, float, int]:
    """With its standard error, a bound on its p-value, and the number of parts.

    Under one source, the differences d of paired parts are symmetric, so P(Σd ≥ t) ≤ exp(−t² / 2Σd²) (Efron).
    """
    parts = min(len(of_p), len(of_q), _PARTS)
    differences = size.means_of_parts(of_q, parts) - size.means_of_parts(of_p, parts)
    gap, square = float(differences.mean()), float((differences**2).mean())
    error = math.sqrt((differences.var() + 1 / max(len(of_p), len(of_q))) / max(parts - 1, 1))
    return gap, error, math.exp(-parts * gap**2 / square / 2) if gap > 0 else 1.0, parts


def _cause(logs: LogPair, view: View, found: _Candidate, p_value: float, generator: np.random.Generator) -> Cause:
    (values, sides, counted, _), columns = found.sample, view.columns[list(found.columns)]
    if found.shown:
        variable, shown = found.shown
        compared = ComparedColumn(variable, shown, np.append(sides > 0, counted.in_q), logs.noun)
        if variable is logs.variables[columns[0]]:
            rows = np.flatnonzero(logs.chosen)
            compared = compared._replace(values=logs.rows(rows, columns)[0], in_q=rows >= logs.p.rows)
        text, plot = column_changes.described(Hypothesis(hypotheses.FINE_SHAPE, (0,), ()), compared)
    elif len(columns) == 2:
        kind = hypotheses.PATTERN if any(logs.variables[at].labels for at in columns) else hypotheses.COUPLING
        score_set = ScoreSet(logs, columns, counted.rows, len(starts_of(counted.unit)), generator, joint=False)
        _, text, plot = JointChanges(score_set, counted.rows, counted.in_q).described(Hypothesis(kind, (0, 1), ()))
    else:
        columns = (
            columns if len(columns) else view.columns[_telling(values[: len(view.columns), len(sides) :], found)]
        )
        names = phrases.joined([logs.variables[column].name for column in columns])
        text = (
            f"{names} combine differently"
            if found.columns
            else f"the {logs.noun} differ as a whole, most of all in {names}"
        )
        votes = Variable("how much more it looks like q than like p", "continuous")
        plot = ComparedColumn(votes, found.votes.astype(float), counted.in_q).plot()
    return Cause(variables=[logs.variables[at].name for at in columns], text=text, p_value=p_value, plot=plot)


def _telling(values: Floats, found: _Candidate) -> Integers:
    """The few columns whose level or spread goes most with the votes."""
    waves = np.cos(np.pi * np.arange(1, 3)[:, None, None] * ranks_of(values))
    signs = np.sign(found.votes)
    weights = ((waves @ (signs - signs.mean())) ** 2).sum(axis=0)
    strongest = np.argsort(-weights, kind="stable")[:3]
    return strongest[weights[strongest] >= weights.max() / 2]
