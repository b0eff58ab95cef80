"""How far apart the sources are. L1 = 2(Q(E) − P(E)) at the best event E, and is at least that at any other.

So E is learned on some units, as a logistic regression on the scores that moved, and counted on others. A row's
sign is 1 inside E and −1 outside, so the gap 2(Q(E) − P(E)) is the mean sign in q less that in p.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from pcdist.circuit.circuit import Floats, Integers
from pcdist.distance.monte_carlo.mean_interval import MeanInterval
from pcdist.logs.scores.hypotheses import OFFSET, ORDER, SCATTER, Hypothesis, Singles
from pcdist.logs.scores.network import closer_scores
from pcdist.logs.scores.score_set import ScoreSet
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.permutation import Permutations, Statistics, smaller_count
from pcdist.logs.two_sample.result import Found
from pcdist.logs.two_sample.units import Units, View, random_ranks

LEAST_P_VALUE = 1e-6
"""Of the tests that bound theirs by a formula. A smaller one would claim too much of their assumptions."""
FOLDS = 5
STAGES = ((0.25, 0.6), (0.6, 1.0))
"""For the bound: the shares of the bundles up to which an event is learned, and up to which it is then counted."""
_CLEAR = math.log(20)
"""A statistic past this is not chance, even after all the searching."""
_FAINT = 30
"""A hypothesis that is this many times weaker than the strongest adds nothing to the event."""
_MOST_SCORES = 160
"""In an event. Its regression costs their square for each row."""
_NEWTON_STEPS, _LONGEST_STEP = 12, 4
_LEARNED_ROWS, _COUNTED_CELLS = 20_000, 1_000_000
"""Of each table."""


class Event(NamedTuple):
    """The rows where `weights @ scores + bias` is positive."""

    weights: Singles
    bias: float

    @classmethod
    def learned(cls, scores: Singles, in_q: NDArray[np.bool_]) -> Self:
        """A logistic regression with a ridge, by Newton's method, in which both tables weigh alike."""
        means, scales = scores.mean(axis=1), scores.std(axis=1) + np.float32(1e-4)
        terms = np.vstack([(scores - means[:, None]) / scales[:, None], np.ones(len(in_q), np.float32)])
        table_rows = np.bincount(in_q, minlength=2).clip(1)
        row_weights = (table_rows.min() / table_rows[in_q.astype(int)]).astype(np.float32)
        penalties = np.append(np.full(len(scores), 0.5 + len(scores) / 8), 1e-3)
        weights = np.zeros(len(terms), np.float32)
        for _ in range(_NEWTON_STEPS):
            chances = expit(weights @ terms)
            slope = terms @ (row_weights * (in_q - chances)) - penalties * weights
            weighted = terms * np.sqrt(row_weights * chances * (1 - chances))
            step = np.linalg.solve(weighted @ weighted.T + np.diag(penalties), slope)
            # Far from the optimum, a whole step may overshoot it.
            weights += (step / max(1, np.linalg.norm(step) / _LONGEST_STEP)).astype(np.float32)
            if slope @ step < max(0.1, 1e-3 * table_rows.min()):
                break
        return cls(weights[:-1] / scales, float(weights[-1] - weights[:-1] @ (means / scales)))

    def signs(self, scores: Singles) -> Floats:
        return np.where(self.weights @ scores + self.bias > 0, 1.0, -1.0)


class _Fold(NamedTuple):
    held_out: NDArray[np.bool_]
    """For each bundle, whether it is counted."""
    learning: NDArray[np.bool_]
    """For each bundle, whether the event is learned from it."""
    scores: Integers
    """Those that the event is made of."""


def estimates(
    score_set: ScoreSet,
    test_statistics: Statistics,
    units: Units,
    permutations: Permutations,
    generator: np.random.Generator,
    *,
    forced: bool,
) -> list[float]:
    """For each permutation, the gap on events that each fold of the bundles gets from the other folds.

    With `forced`, an event is learned even where nothing stands out, and all bundles choose its scores.
    """
    folds_of_permutations = [
        _folds(score_set, test_statistics, units, permutation, generator, forced=forced)
        for permutation in permutations
    ]
    wanted = np.unique(np.concatenate([fold.scores for folds in folds_of_permutations for fold in folds]))
    if not len(wanted):
        return [0.0] * len(permutations)
    counted = units.sample(_counted_rows(score_set), generator)
    sample, bundle = units.take(counted), units.bundle[counted]
    scores, learnable = score_set.scores(sample.rows, wanted), sample.sample(_LEARNED_ROWS, generator)

    def gap(in_q: NDArray[np.bool_], folds: list[_Fold]) -> float:
        signs = np.zeros(len(bundle))
        for fold in folds:
            if len(fold.scores):
                own_scores = scores[np.searchsorted(wanted, fold.scores)]
                learning, held_out = fold.learning[bundle] & learnable, fold.held_out[bundle]
                event = Event.learned(own_scores[:, learning], in_q[learning])
                signs[held_out] = event.signs(own_scores[:, held_out])
        of_p, of_q = unit_means(signs, sample.unit, in_q)
        return max(float(of_q.mean() - of_p.mean()), 0.0)

    return [
        gap(permutation[bundle], folds)
        for permutation, folds in zip(permutations, folds_of_permutations, strict=True)
    ]


def counted_gaps(logs: LogPair, view: View, ranks: Floats, stage: int, generator: np.random.Generator) -> Floats:
    """Independent draws from −2 to 2, whose mean is the gap on an event that saw none of their rows.

    `ranks` orders the bundles of each table at random, from 0 to 1.
    """
    (learned_until, counted_until), rank = STAGES[stage], ranks[view.units.bundle]
    earlier = view.units.take(rank < learned_until)
    later = view.units.take((learned_until <= rank) & (rank < counted_until))
    if not (min(earlier.counts) and min(later.counts)):
        return np.zeros(0)
    score_set = logs.score_set(view.columns, earlier.rows, sum(earlier.counts), generator, earlier.in_q)
    earlier, later = (units.thinned(_counted_rows(score_set), generator) for units in (earlier, later))
    signs = _later_signs(score_set, earlier, later, generator)
    if signs is None:
        return np.zeros(0)
    return paired_gaps(*unit_means(signs, later.unit, later.in_q), generator)


def paired_gaps(of_p: Floats, of_q: Floats, generator: np.random.Generator) -> Floats:
    """Each unit of the smaller table meets its own share of the larger one's."""
    draws = min(len(of_p), len(of_q))
    of_p, of_q = (means_of_parts(generator.permutation(side), draws) for side in (of_p, of_q))
    return of_q - of_p


def sized(view: View, estimate: float, gaps: Floats, risk: float, share: float) -> tuple[float, Found]:
    """`lower` is by betting, and holds for any source. `upper` also allows for what so few units cannot show.

    The largest of several lower bounds is reported, so each has only its `share` of the risk.
    """
    lower, upper = 0.0, 0.0
    if len(gaps):
        interval = MeanInterval(-2, 2, confidence=1 - share * risk, samples=len(gaps))
        interval.add(gaps)
        lower, upper = max(interval.lower, 0.0), interval.upper
        if lower:
            # Both events fall short of the best. Where a change is large, that of the bound is often the better.
            estimate = max(estimate, lower, interval.mean - interval.standard_error)
    upper = max(upper, estimate + resolution(view, risk))
    return estimate, Found(lower=lower, upper=min(upper, 2.0))


def resolution(view: View, risk: float) -> float:
    """The gap that these units may hide: in the scatter of their signs, or in a kind of unit that none is of."""
    in_p, in_q = view.units.counts
    scatter = -float(ndtri(risk / 2)) * math.sqrt((1 / in_p + 1 / in_q) / view.effective_size)
    unseen_share = 1 - (risk / 2) ** (1 / min(in_p, in_q))
    return float(max(scatter, 2 * unseen_share))


def _later_signs(
    score_set: ScoreSet, earlier: Units, later: Units, generator: np.random.Generator
) -> Floats | None:
    """Under the event that the earlier rows give, if anything stands out in them."""
    means = score_set.sums(earlier.rows, earlier.bundle)
    means /= np.bincount(earlier.bundle)[:, None]
    in_q = earlier.bundle_in_q
    statistics = Statistics(means, score_set.hypotheses, smaller_count(in_q)).of_one(in_q)
    wanted = _chosen_scores(score_set.hypotheses, statistics, len(earlier.rows), forced=False)
    if not len(wanted):
        return None
    earlier = earlier.thinned(_LEARNED_ROWS, generator)
    earlier_scores, later_scores = (score_set.scores(units.rows, wanted) for units in (earlier, later))
    strongest = score_set.hypotheses[statistics.argmax()]
    if strongest.kind in (OFFSET, SCATTER):
        earlier_closer, later_closer = closer_scores(
            score_set, strongest, earlier.rows, earlier.in_q, later.rows, generator
        )
        earlier_scores = np.vstack([earlier_scores, earlier_closer])
        later_scores = np.vstack([later_scores, later_closer])
    return Event.learned(earlier_scores, earlier.in_q).signs(later_scores)


def _folds(
    score_set: ScoreSet,
    test_statistics: Statistics,
    units: Units,
    permutation: NDArray[np.bool_],
    generator: np.random.Generator,
    *,
    forced: bool,
) -> list[_Fold]:
    """Each has its share of both tables. A table's only bundle must serve to learn from and to count."""
    count = min(FOLDS, smaller_count(permutation))
    fold_of_bundle = (random_ranks(permutation, generator) * count + 1e-9).astype(int)
    held_out = fold_of_bundle == np.arange(count)[:, None]
    learning = held_out if count == 1 else ~held_out
    statistics = test_statistics.of(np.tile(permutation, (count, 1)), None if forced else learning)
    scores = (_chosen_scores(score_set.hypotheses, each, len(units.rows), forced=forced) for each in statistics.T)
    return list(map(_Fold, held_out, learning, scores))


def _chosen_scores(hypotheses: list[Hypothesis], statistics: Singles, rows: int, *, forced: bool) -> Integers:
    """The scores of the hypotheses that stand out, as many as the evidence in the rows can support."""
    strongest = float(statistics.max())
    bar = max(_CLEAR, strongest / _FAINT)
    clear = np.flatnonzero(statistics >= (min(bar, strongest) if forced else bar))
    budget = min(_MOST_SCORES, strongest * min(_LEARNED_ROWS / rows, 1))
    scores: set[int] = set()
    # A row's neighbours would tell more than the row itself, so the order has a size of its own.
    of_order = hypotheses[statistics.argmax()].kind is ORDER
    for number in clear[np.argsort(-statistics[clear])]:
        own = hypotheses[number].scores
        if (hypotheses[number].kind is ORDER) != of_order:
            continue
        if not scores or len(scores.union(own)) <= budget:
            scores.update(own[:_MOST_SCORES])
    return np.array(sorted(scores), int)


def _counted_rows(score_set: ScoreSet) -> int:
    return max(_COUNTED_CELLS // max(len(score_set.columns), 20), 1000)


def unit_means(signs: Floats, unit: Integers, in_q: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Those of p's units, and of q's."""
    means, unit_in_q = np.bincount(unit, signs) / np.bincount(unit), np.bincount(unit, in_q) > 0
    return means[~unit_in_q], means[unit_in_q]


def means_of_parts(values: Floats, parts: int) -> Floats:
    part = np.arange(len(values)) * parts // len(values)
    return np.bincount(part, values) / np.bincount(part)
