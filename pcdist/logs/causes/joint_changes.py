"""Says how several columns have changed together, from a sample of the rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import CausePlot
from pcdist.logs.causes.column_changes import ComparedColumn, centre, deviation
from pcdist.logs.causes.plots import BINS, MAP_BINS, Binned, binned, cell_numbers, plot, spelt
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.clusters import ClusterScores
from pcdist.logs.scores.hypotheses import Hypothesis, Singles
from pcdist.logs.scores.margins import NumberScores
from pcdist.logs.scores.residuals import FEW_TERMS, Regression, degree_for
from pcdist.logs.scores.score_set import ScoreSet

_NAMED = 3
_ADDED_SHARE = 0.05
"""Of the variance. A second column is named for a cluster only if it tells this much more about it."""
_PATTERN_BINS = 4
_OFF = 2.0
"""Standard deviations from its cluster's mean, from which a number is unusual on its own."""


class Description(NamedTuple):
    columns: list[int]
    """The culprit first."""
    text: str
    plot: CausePlot


class _Local(NamedTuple):
    """Each row's numbers as its own cell sees them, and that cell: NaN and -1 where a number is missing."""

    numbers: Floats
    cell: Integers


class JointChanges:
    def __init__(self, score_set: ScoreSet, rows: Integers, in_q: NDArray[np.bool_]) -> None:
        self._score_set, self._rows, self._in_q = score_set, rows, in_q
        self._batch = score_set.batch(rows)

    def described(self, hypothesis: Hypothesis) -> Description:
        """In the words of the hypothesis's kind or, where the sample is too small for those, in general ones."""
        describe = {
            hypotheses.OFFSET: self._residual,
            hypotheses.SCATTER: self._residual,
            hypotheses.GAIN: self._gain,
            hypotheses.COUPLING: self._coupling,
            hypotheses.LOCAL_COUPLING: self._coupling,
            hypotheses.PATTERN: self._pattern,
            hypotheses.NOVELTY: self._novelty,
            hypotheses.CLUSTER_SHARE: self._cluster_share,
            hypotheses.CLUSTER_WIDTH: self._cluster_width,
        }.get(hypothesis.kind, self._diffuse)
        return describe(hypothesis) or self._diffuse(hypothesis)

    def _refitted(self, hypothesis: Hypothesis) -> tuple[ComparedColumn, Floats]:
        """A column's residuals in its own units, and its values in the same rows.

        The regression is fitted anew with the sides known, since the first has taken in a part of the fault.
        """
        (scores, target), column = hypothesis.detail, hypothesis.columns[0]
        inputs = self._batch.inputs(scores.columns, scores.labels, self._in_q.astype(np.float32))
        degree = degree_for(len(scores.columns), inputs.numbers.shape[1], FEW_TERMS)
        residuals, _ = Regression(scores.columns, inputs, scores.regression.cells, degree).residuals(inputs)
        margin, rows = self._score_set.margins[column], self._batch.complete(scores.columns)
        assert isinstance(margin, NumberScores)
        variable = Variable(f"{self._name(column)}, less what the other columns predict", "continuous")
        residual = ComparedColumn(variable, residuals[target].astype(float) * margin.scale, self._in_q[rows])
        return residual, self._batch.values[column, rows]

    def _residual(self, hypothesis: Hypothesis) -> Description | None:
        column, (residual, _) = hypothesis.columns[0], self._refitted(hypothesis)
        name = self._name(column)
        p, q = residual.sides
        if not (len(p) and len(q)):
            return None
        shift, before, after = centre(q) - centre(p), deviation(p), deviation(q)
        if hypothesis.kind is hypotheses.SCATTER and before and abs(shift) < abs(after - before):
            text = f"{name} is {'harder' if after > before else 'easier'} to predict from the other columns: "
            text += f"the usual error is {phrases.moved(before, after)}"
        else:
            text = f"{name} is {phrases.direction(shift)} than the other columns predict"
        return Description([column], text, residual.plot())

    def _gain(self, hypothesis: Hypothesis) -> Description | None:
        """By the slope of a column on what the others imply for it, in each table."""
        column, (residual, values) = hypothesis.columns[0], self._refitted(hypothesis)
        implied, in_q, scale = values - residual.values, residual.in_q, deviation(values)
        if not all(side.sum() > 2 and deviation(implied[side]) for side in (~in_q, in_q)):
            return None
        before, after = (_slope(implied[side] / scale, values[side] / scale) for side in (~in_q, in_q))
        if min(before, after) <= 0:
            return None
        text = f"{self._name(column)} responds {phrases.factor(after / before)} to changes in the other columns"
        across = Variable(f"{self._name(column)}, as the other columns predict it", "continuous")
        axes = binned(across, implied, in_q, MAP_BINS), binned(residual.variable, residual.values, in_q, MAP_BINS)
        return Description([column], text, plot(in_q, *axes))

    def _coupling(self, hypothesis: Hypothesis) -> Description | None:
        pair, where = list(hypothesis.columns), ""
        if hypothesis.kind is hypotheses.LOCAL_COUPLING and (len(hypothesis.detail[0].cells.means) > 1):
            clusters = hypothesis.detail[0]
            rows = self._local(clusters).numbers[np.searchsorted(clusters.columns, pair)]
            where = "" if self._is_alike_in_all_cells(clusters, pair) else " among similar rows"
        else:
            rows = np.array([self._batch.margin(column).standard for column in pair])
        sides = [rows[:, side & np.isfinite(rows).all(axis=0)].clip(-4, 4) for side in (~self._in_q, self._in_q)]
        if not all(side.shape[1] > 2 and side.std(axis=1).all() for side in sides):
            return None
        before, after = (round(float(np.corrcoef(side)[0, 1]), 2) + 0.0 for side in sides)
        if abs(after - before) < 0.02:
            return self._pattern(hypothesis)
        text = f"the correlation of {self._names(pair)}{where} is {after:.2f}"
        return Description(pair, f"{text}, {phrases.trend(before, after)} {before:.2f}", self._map(pair))

    def _pattern(self, hypothesis: Hypothesis) -> Description:
        pair = list(hypothesis.columns)
        axes = [self._binned(column, _PATTERN_BINS) for column in pair]
        cells = cell_numbers(*axes)
        shown = plot(self._in_q, *axes)
        before, after = np.array(shown.p), np.array(shown.q)
        best = int(((after - before) / np.sqrt(after + before + 1e-3)).argmax())
        places = " and ".join(_place(axis, at) for axis, at in zip(axes, divmod(best, axes[1].size), strict=True))
        shares = self._shares(cells == best)
        return Description(
            pair, f"{self._names(pair)} combine differently: {phrases.shares(places, *shares)}", self._map(pair)
        )

    def _novelty(self, hypothesis: Hypothesis) -> Description | None:
        clusters = hypothesis.detail[0]
        local, cell = self._local(clusters)
        novel = (self._scores(hypothesis)[0] > 0.5) & np.isfinite(local[0])
        before, after = self._shares(novel)
        is_own = novel & (self._in_q == (after > before))
        own = local[:, is_own]
        if not own.size:
            return None
        offsets = np.median(abs(own), axis=1)
        if offsets.max() >= _OFF:
            # Of the columns that are off, one that follows from the others is the effect and not the cause.
            is_off = offsets >= max(_OFF, offsets.max() / 5)
            blame = is_off * offsets * np.sqrt(clusters.cells.unexplained)
        else:
            # No column is unusual on its own, so some do not fit the others.
            blame = np.median(abs(clusters.cells.misfits(own, cell[is_own])), axis=1)
        columns = _leading(clusters.columns, blame)
        text = phrases.shares(phrases.unusual([self._name(column) for column in columns]), before, after)
        rows, complete = self._batch.numbers(clusters.columns)
        distances = np.sqrt(clusters.cells.distances(rows, clusters.cells.of(rows))).astype(float)
        variable = Variable("distance from the usual rows, in standard deviations", "continuous")
        return Description(columns, text, ComparedColumn(variable, distances, self._in_q[complete]).plot(0.001))

    def _cluster_share(self, hypothesis: Hypothesis) -> Description | None:
        clusters, cluster = hypothesis.detail
        inside = self._local(clusters).cell == cluster
        if not inside.any():
            return None
        columns = self._defining(inside)
        return Description(
            columns, phrases.shares(self._where(columns, inside), *self._shares(inside)), self._map(columns)
        )

    def _cluster_width(self, hypothesis: Hypothesis) -> Description | None:
        clusters, cluster = hypothesis.detail
        local, cell = self._local(clusters)
        sides = [local[:, (cell == cluster) & side] for side in (~self._in_q, self._in_q)]
        if min(side.shape[1] for side in sides) < 3:
            return None
        before, after = (np.sqrt((side.clip(-5, 5) ** 2).mean(axis=1)) + 1e-6 for side in sides)
        changes = np.log(after / before)
        order = _leading(np.arange(len(local)), abs(changes))
        columns = [int(clusters.columns[at]) for at in order if changes[at] * changes[order[0]] > 0]
        places = self._defining(cell == cluster)
        where = f" where {self._where(places, cell == cluster)}" if len(clusters.cells.means) > 1 else ""
        verb = "varies" if len(columns) == 1 else "vary"
        text = f"{self._names(columns)} {verb} {phrases.factor(np.exp(changes[order[0]]))}{where}"
        shown = np.where(cell == cluster, self._batch.values[columns[0]], np.nan)
        variable = Variable(f"{self._name(columns[0])}{where}", "continuous")
        return Description(columns, text, ComparedColumn(variable, shown, self._in_q).plot())

    def _diffuse(self, hypothesis: Hypothesis) -> Description:
        scores = self._scores(hypothesis)
        scores = (scores - scores.mean(axis=1, keepdims=True)) / (scores.std(axis=1, keepdims=True) + 1e-6)
        witness = (scores[:, self._in_q].mean(axis=1) - scores[:, ~self._in_q].mean(axis=1)) @ scores
        columns = self._telling(witness, hypothesis.columns)
        variable = Variable(f"a blend of {self._names(columns)}", "continuous")
        text = f"several columns changed together, most of all {self._names(columns)}"
        return Description(columns, text, ComparedColumn(variable, witness.astype(float), self._in_q).plot())

    def _scores(self, hypothesis: Hypothesis) -> Singles:
        return self._score_set.scores(self._rows, np.sort(hypothesis.scores))

    def _local(self, clusters: ClusterScores) -> _Local:
        rows, complete = self._batch.numbers(clusters.columns)
        local, cell = np.full((len(rows), len(complete)), np.nan), np.full(len(complete), -1)
        cell[complete] = clusters.cells.of(rows)
        local[:, complete] = clusters.cells.standardised(rows, cell[complete])
        return _Local(local, cell)

    def _is_alike_in_all_cells(self, clusters: ClusterScores, columns: list[int]) -> bool:
        places = np.searchsorted(clusters.columns, columns)
        between_cells = clusters.cells.means[:, places].std(axis=0)
        within_cells = clusters.cells.deviations[:, places].mean(axis=0)
        return bool((between_cells < within_cells / 2).all())

    def _telling(self, witness: Singles, among: tuple[int, ...] = (), least: float = 0.5) -> list[int]:
        """The columns that tell most about a number."""
        columns, centred = np.array(among or range(len(self._batch.values))), witness - witness.mean()
        bases = (self._batch.margin(column).basis for column in columns)
        explained = [((basis @ centred) ** 2 / ((basis**2).sum(axis=1) + 1e-6)).sum() for basis in bases]
        return _leading(columns, np.array(explained), least)

    def _defining(self, inside: NDArray[np.bool_]) -> list[int]:
        """The column that tells most about which rows are inside, and the one that adds most to it, if any does.

        The one whose own distribution moved more comes first.
        """
        unexplained, columns = (inside - inside.mean()).astype(np.float32), list[int]()
        for _ in range(2):
            column = self._telling(unexplained)[0]
            basis = self._batch.margin(column).basis
            explained = np.linalg.lstsq(basis.T, unexplained)[0] @ basis
            if columns and (column in columns or explained.var() < _ADDED_SHARE * inside.var()):
                break
            columns.append(column)
            unexplained = unexplained - explained
        return self._telling(self._in_q.astype(np.float32), tuple(columns), least=0)

    def _where(self, columns: list[int], rows: NDArray[np.bool_]) -> str:
        return " and ".join(
            _typical(self._score_set.variables[column], self._batch.values[column, rows]) for column in columns
        )

    def _shares(self, rows: NDArray[np.bool_]) -> tuple[float, float]:
        return float(rows[~self._in_q].mean()), float(rows[self._in_q].mean())

    def _binned(self, column: int, bins: int) -> Binned:
        return binned(self._score_set.variables[column], self._batch.values[column], self._in_q, bins)

    def _map(self, columns: list[int]) -> CausePlot:
        return plot(
            self._in_q, *(self._binned(column, MAP_BINS if len(columns) > 1 else BINS) for column in columns)
        )

    def _name(self, column: int) -> str:
        return self._score_set.variables[column].name

    def _names(self, columns: list[int]) -> str:
        return phrases.joined([self._name(column) for column in columns])


def _leading(columns: Integers, weights: Floats, least: float = 0.5) -> list[int]:
    """The heaviest few, down to the share `least` of the weight of the first."""
    order = np.argsort(-weights, kind="stable")[:_NAMED]
    return columns[order[weights[order] >= least * weights[order[0]]]].tolist()


def _slope(across: Floats, up: Floats) -> float:
    centred = across - across.mean()
    return float(centred @ (up - up.mean()) / (centred @ centred))


def _typical(variable: Variable, values: Floats) -> str:
    values = values[np.isfinite(values)]
    if not len(values):
        return f"{variable.name} is missing"
    distinct, counts = np.unique(values, return_counts=True)
    if variable.labels or 2 * counts.max() > len(values):
        return f"{variable.name} is mostly {phrases.short(spelt(variable, distinct[counts.argmax()]))}"
    return f"{variable.name} is near {phrases.figure(centre(values), deviation(values) * 10)}"


def _place(bins: Binned, at: int) -> str:
    if bins.axis.labels:
        return f"{bins.axis.title} = {phrases.short(bins.axis.labels[at])}"
    least, most = (bins.axis.edges or [])[at : at + 2]
    low, high = phrases.figure(least, most - least), phrases.figure(most, most - least)
    span = f"below {high}" if at == 0 else f"above {low}" if at == bins.size - 1 else f"from {low} to {high}"
    return f"{bins.axis.title} {span}"
