"""All scores of some columns, and all hypotheses."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.pool import Pool
from pcdist.logs.scores import hypotheses, relations
from pcdist.logs.scores.clusters import ClusterScores, KernelScores
from pcdist.logs.scores.hypotheses import Hypothesis, Singles
from pcdist.logs.scores.margins import MOST_LABELS, WAVES, GapScores, LabelScores, Margin, NumberScores
from pcdist.logs.scores.order import OrderScores
from pcdist.logs.scores.pairs import PairScores
from pcdist.logs.scores.residuals import Inputs, Regression, ResidualScores
from pcdist.table.table import starts_of

FITTED_ROWS, FITTED_CELLS = 12_000, 4_000_000
"""The scores are fitted to a sample of this size. More rows would sharpen them, but not make the test fairer."""
PAIR_SCORES, COARSE_PAIR_SCORES = 1800, 600
"""Enough for two waves of each of 30 columns. Each further score costs time, and power in the search."""
_CHUNK_SCORES = 12_000_000
"""Computed at once. Smaller chunks spend their time in calls, and larger ones outgrow the cache."""
_INPUT_SETS, _LABEL_INPUTS = 5, 4
_FEWEST_JOINT_ROWS = 40
"""Fewer cannot carry a covariance or a regression."""
_EXPLAINED = 0.9
"""A residual that keeps more of its column's variance shows nothing that the column does not."""


class ScoredRows:
    """Some rows, as columns by rows. A column is scored when it is first asked for."""

    def __init__(self, rows: Integers, values: Floats, scorers: list[NumberScores | LabelScores]) -> None:
        self.rows, self.values, self._scorers = rows, values, scorers
        self._margins: dict[int, Margin] = {}

    def margin(self, column: int) -> Margin:
        if column not in self._margins:
            self._margins[column] = self._scorers[column](self.values[column])
        return self._margins[column]

    def margins(self, columns: Iterable[int]) -> list[Margin]:
        return [self.margin(column) for column in columns]

    def numbers(self, columns: Integers) -> tuple[Singles, NDArray[np.bool_]]:
        """These columns' standard values in the rows that have them all, and which rows those are."""
        rows = np.array([self.margin(column).standard for column in columns])
        complete = np.isfinite(rows).all(axis=0)
        return (rows if complete.all() else rows[:, complete]), complete

    def complete(self, columns: Integers) -> NDArray[np.bool_]:
        return self.numbers(columns)[1]

    def levels(self, columns: Integers) -> Singles:
        """The coarsest score of each."""
        return np.array([self.margin(column).basis[0] for column in columns])

    def inputs(self, columns: Integers, labels: Integers, covariate: Singles | None) -> Inputs:
        rows, complete = self.numbers(columns)
        return Inputs(rows, self.indicators(labels, complete), None if covariate is None else covariate[complete])

    def indicators(self, columns: Integers, rows: NDArray[np.bool_]) -> Singles:
        nothing = np.empty((0, len(rows)), np.float32)
        return np.vstack([nothing, *(self.margin(column).basis for column in columns)])[:, rows]


_Scoring = Callable[[ScoredRows], Singles]
_Summing = Callable[[ScoredRows, Integers], Singles]


class ScoreSet:
    """Its columns are counted among `columns`.

    It is fitted to a random sample of `rows`, without regard to the table that each came from. So it would be the
    same under any permutation, and a test stays exact. `units` is how many of those rows are independent. A
    `covariate` of each row is allowed for in the regressions; the scores are then only for other rows.

    A `coarse` set has no fine shapes, kernels or polynomials, and takes a quarter of the time.
    Without `joint`, each column is scored on its own.
    """

    def __init__(
        self,
        pool: Pool,
        columns: Integers,
        rows: Integers,
        units: int,
        generator: np.random.Generator,
        covariate: NDArray[np.bool_] | None = None,
        *,
        coarse: bool = False,
        joint: bool = True,
    ) -> None:
        self._pool, self.columns, self._generator, self._coarse = pool, columns, generator, coarse
        self.variables = [pool.variables[column] for column in columns]
        most = min(FITTED_ROWS, max(FITTED_CELLS // len(columns), 500))
        chosen = np.sort(generator.permutation(len(rows))[:most])
        self._covariate = None if covariate is None else covariate[chosen].astype(np.float32)
        self.hypotheses: list[Hypothesis] = []
        self.size = 0
        self._parts: list[tuple[slice, _Scoring, _Summing | None]] = []
        self.related: list[set[int]] = [{column} for column in range(len(columns))]
        """For each column, those that it depends on."""
        values = pool.rows(rows[chosen], columns)
        self.margins = [self._margin(column, values[column], rows) for column in range(len(columns))]
        sample = ScoredRows(rows[chosen], values, self.margins)
        self._add_all_levels()
        varying = np.flatnonzero([len(margin.basis) for margin in sample.margins(range(len(columns)))])
        if pool.sequence is not None:
            order = OrderScores(pool, columns, rows[chosen])
            self._add(order.hypotheses, order.size, lambda batch: order(batch.rows))
        if joint and len(varying) > 1 and len(chosen) >= _FEWEST_JOINT_ROWS:
            panels = relations.panels(sample.levels(varying))
            sampled_units = min(units, len(chosen))
            for panel in panels:
                self._add_panel(varying[panel], sample, sampled_units, len(panels))

    def batch(self, rows: Integers) -> ScoredRows:
        return ScoredRows(rows, self._pool.rows(rows, self.columns), self.margins)

    def scores(self, rows: Integers, wanted: Integers) -> Singles:
        """Scores by rows. `wanted` is sorted."""
        found = np.empty((len(wanted), len(rows)), np.float32)
        for chunk, batch in self._batches(rows):
            for place, part, _ in self._parts:
                first, last = np.searchsorted(wanted, [place.start, place.stop])
                if first < last:
                    found[first:last, chunk] = part(batch)[wanted[first:last] - place.start]
        return found

    def sums(self, rows: Integers, bundle: Integers) -> Singles:
        """Bundles by scores, for the bundles from that of the first row to that of the last."""
        sums = np.zeros((self.size, bundle[-1] - bundle[0] + 1), np.float32)
        for chunk, batch in self._batches(rows):
            starts = starts_of(bundle[chunk])
            at = slice(bundle[chunk][0] - bundle[0], bundle[chunk][-1] - bundle[0] + 1)
            for place, part, summed in self._parts:
                sums[place, at] += summed(batch, starts) if summed else np.add.reduceat(part(batch), starts, 1)
        return sums.T

    def _batches(self, rows: Integers) -> Iterator[tuple[slice, ScoredRows]]:
        step = max(_CHUNK_SCORES // self.size, 1500)
        for first in range(0, len(rows), step):
            yield slice(first, first + step), self.batch(rows[first : first + step])

    def _add(self, found: list[Hypothesis], size: int, part: _Scoring, summed: _Summing | None = None) -> None:
        """`part` computes `size` more scores, which its hypotheses count from 0. `summed` adds them up faster."""
        self.hypotheses += [each._replace(scores=[self.size + at for at in each.scores]) for each in found]
        self._parts.append((slice(self.size, self.size + size), part, summed))
        self.size += size

    def _margin(self, column: int, sample: Floats, rows: Integers) -> NumberScores | LabelScores:
        """What is rare is looked for in all rows."""
        labels, has_gaps = len(self.variables[column].labels), self._pool.has_gaps[self.columns[column]]
        whole = self._pool.rows(rows, [self.columns[column]])[0] if labels or has_gaps else sample
        wide = len(self.columns) > 2 * relations.PANEL
        margin: NumberScores | LabelScores
        if labels:
            margin = LabelScores(column, whole, labels, MOST_LABELS // (10 if wide else 1))
        else:
            margin = NumberScores(column, sample, 2 if self._coarse else WAVES if wide else 2 * WAVES)
        self._add(margin.hypotheses, margin.size, lambda batch: batch.margin(column).scores)
        if has_gaps:
            gaps = GapScores(column, whole)
            self._add(gaps.hypotheses, gaps.size, lambda batch: gaps(batch.values[column]))
        return margin

    def _add_all_levels(self) -> None:
        """One hypothesis for many columns that each move too little."""
        levels: dict[int, int] = {}
        for hypothesis in self.hypotheses:
            if hypothesis.kind is hypotheses.LEVEL:
                levels.setdefault(hypothesis.columns[0], hypothesis.scores[0])
        if len(levels) > 3:
            self.hypotheses.append(Hypothesis(hypotheses.DIFFUSE, tuple(levels), list(levels.values())))

    def _add_panel(self, columns: Integers, sample: ScoredRows, units: int, panels: int) -> None:
        """The joint scores of one of several `panels`. Here, numbers and labels are counted among `columns`."""
        margins = sample.margins(columns)
        strength, related = relations.dependence([margin.basis for margin in margins], units)
        for column, others in zip(columns.tolist(), related, strict=True):
            self.related[column].update(columns[others].tolist())
        most_pairs = (COARSE_PAIR_SCORES if self._coarse else PAIR_SCORES) // panels
        pairs = PairScores(columns, margins, strength, max(most_pairs, 2 * len(columns)))
        self._add(
            pairs.hypotheses,
            pairs.size,
            lambda batch: pairs(batch.margins(columns)),
            lambda batch, starts: pairs.sums(batch.margins(columns), starts),
        )

        numbers = _mostly_complete(margins)
        if len(numbers) > 2 and panels == 1 and not self._coarse:
            kernel = KernelScores(columns[numbers], sample.numbers(columns[numbers])[0], self._generator)
            self._add_joint(kernel, sample)

        joint = [
            at for at in numbers if related[at].any() or relations.is_clumpy(sample.numbers(columns[[at]])[0])
        ]
        if not joint:
            return
        clusters = ClusterScores(columns[joint], sample.numbers(columns[joint])[0], self._generator)
        self._add_joint(clusters, sample)

        labels = columns[_related_labels(margins, strength[joint], related[joint])]
        linear = Regression(
            clusters.columns, sample.inputs(clusters.columns, labels, self._covariate), clusters.cells, 1
        )
        among, most_sets = np.ix_(joint, joint), 0 if self._coarse else _INPUT_SETS // panels
        regressions = [linear]
        for inputs in relations.input_sets(clusters.cells, strength[among], related[among], units, most_sets):
            regressions += self._flexible(clusters.columns[inputs], columns[numbers], labels, sample)
        self._add_residuals(regressions, columns[numbers], labels, sample)

    def _flexible(
        self, columns: Integers, numbers: Integers, labels: Integers, sample: ScoredRows
    ) -> Iterator[Regression]:
        """One on `columns`. A weak input shows only in its residuals, and then calls for another."""
        inputs = sample.inputs(columns, labels, self._covariate)
        regression = Regression.flexible(columns, inputs, self._generator)
        yield regression
        if len(others := np.setdiff1d(numbers, columns)):
            residuals, scales = regression.residuals(inputs)
            candidates = sample.levels(others)[:, sample.complete(columns)]
            if len(missed := others[relations.missed_inputs(residuals / scales, inputs.numbers, candidates)]):
                columns = np.union1d(columns, missed)
                yield Regression.flexible(
                    columns, sample.inputs(columns, labels, self._covariate), self._generator
                )

    def _add_residuals(
        self, regressions: list[Regression], numbers: Integers, labels: Integers, sample: ScoredRows
    ) -> None:
        """Each column takes the regression that explains it best, if any does."""
        errors = np.full((len(regressions) + 1, len(self.columns)), np.inf)
        # The first row stands for no regression.
        errors[0, numbers] = _EXPLAINED * sample.numbers(numbers)[0].var(axis=1)
        for at, regression in enumerate(regressions, start=1):
            errors[at, regression.columns] = regression.errors
        for at, regression in enumerate(regressions, start=1):
            if len(targets := np.flatnonzero(errors.argmin(axis=0)[regression.columns] == at)):
                residuals = ResidualScores(regression, targets, labels)
                self._add_joint(residuals, sample, labels)

    def _add_joint(
        self,
        scores: ClusterScores | KernelScores | ResidualScores,
        sample: ScoredRows,
        labels: Integers | None = None,
    ) -> None:
        """A row that lacks one of the numbers scores the mean."""

        def of_complete(batch: ScoredRows) -> tuple[Singles, NDArray[np.bool_]]:
            rows, complete = batch.numbers(scores.columns)
            extras = () if labels is None else (batch.indicators(labels, complete),)
            return scores(rows, *extras), complete

        has_gaps = self._pool.has_gaps[self.columns[scores.columns]].any()
        means = of_complete(sample)[0].mean(axis=1, keepdims=True) if has_gaps else None

        def part(batch: ScoredRows) -> Singles:
            found, complete = of_complete(batch)
            if means is None:
                return found
            filled = np.repeat(means, len(complete), axis=1)
            filled[:, complete] = found
            return filled

        self._add(scores.hypotheses, scores.size, part)


def _related_labels(margins: list[Margin], strength: Floats, related: NDArray[np.bool_]) -> Integers:
    """The few columns of labels that some numbers depend on most. The matrices are numbers by all columns."""
    is_label = np.array([margin.standard is None for margin in margins])
    labels = np.flatnonzero(is_label & related.any(axis=0))
    return labels[np.argsort(-strength[:, labels].max(axis=0))[:_LABEL_INPUTS]]


def _mostly_complete(margins: list[Margin]) -> list[int]:
    """The numbers, but for those whose gaps would leave less than half of the rows complete."""
    present = {
        at: np.isfinite(margin.standard) for at, margin in enumerate(margins) if margin.standard is not None
    }
    kept, complete = [], np.ones(margins[0].scores.shape[1], bool)
    for at in sorted(present, key=lambda at: -present[at].sum()):
        if (complete & present[at]).mean() >= 0.5:
            kept.append(at)
            complete &= present[at]
    return sorted(kept)
