"""How far apart the sources are. L1 = 2(Q(E) − P(E)) at the best event E, and is at least that at any other.

So E is learned on some units, as a logistic regression on the scores that moved, and counted on others.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from pcdist.analysis.sources.evidence import Deals, Evidence
from pcdist.analysis.sources.findings import Found
from pcdist.analysis.sources.logs import Logs
from pcdist.analysis.sources.scores.battery import Battery
from pcdist.analysis.sources.scores.network import closer_scores
from pcdist.analysis.sources.scores.probes import OFFSET, SCATTER, Probe, Singles
from pcdist.analysis.sources.units import Units, View
from pcdist.circuit.circuit import Floats, Integers
from pcdist.distance.monte_carlo.mean_interval import MeanInterval

FOLDS = 5
STAGES = ((0.25, 0.6), (0.6, 1.0))
"""For the bound: the shares of the bundles up to which an event is learned, and up to which it is then counted."""
_CLEAR = math.log(20)
"""Evidence past this is not chance, even after all the searching."""
_MOST_SCORES = 160
_LEARNED_ROWS, _COUNTED_CELLS = 20_000, 1_000_000
"""Of each table."""


class Event(NamedTuple):
    """The rows where `weights @ scores + bias` is positive."""

    weights: Singles
    bias: float

    @classmethod
    def learned(cls, scores: Singles, in_q: NDArray[np.bool_]) -> Self:
        """By Newton's method, with both tables weighing alike."""
        means, scales = scores.mean(axis=1), scores.std(axis=1) + np.float32(1e-4)
        terms = np.vstack([(scores - means[:, None]) / scales[:, None], np.ones(len(in_q), np.float32)])
        sizes = np.bincount(in_q, minlength=2).clip(1)
        row_weights = (sizes.min() / sizes[in_q.astype(int)]).astype(np.float32)
        penalties = np.append(np.full(len(scores), 0.5 + len(scores) / 8), 1e-3)
        weights = np.zeros(len(terms), np.float32)
        for _ in range(12):
            chances = expit(weights @ terms)
            slope = terms @ (row_weights * (in_q - chances)) - penalties * weights
            weighted = terms * np.sqrt(row_weights * chances * (1 - chances))
            step = np.linalg.solve(weighted @ weighted.T + np.diag(penalties), slope)
            # Far from the optimum, a whole step may overshoot it.
            weights += (step / max(1, np.linalg.norm(step) / 4)).astype(np.float32)
            if slope @ step < max(0.1, 1e-3 * sizes.min()):
                break
        return cls(weights[:-1] / scales, float(weights[-1] - weights[:-1] @ (means / scales)))

    def signs(self, scores: Singles) -> Floats:
        return np.where(self.weights @ scores + self.bias > 0, 1.0, -1.0)


def estimates(
    battery: Battery,
    evidence: Evidence,
    units: Units,
    deals: Deals,
    generator: np.random.Generator,
    *,
    forced: bool,
) -> list[float]:
    """For each deal, the gap on events that each fold of the bundles gets from the other folds.

    With `forced`, an event is learned even where nothing stands out, and all bundles choose its scores.
    """
    folds = [_folds(deal, generator) for deal in deals]
    chosen = []
    for deal, (_, among) in zip(deals, folds, strict=True):
        strengths = evidence.of(np.tile(deal, (len(among), 1)), None if forced else among)
        chosen.append([_chosen(battery.probes, each, len(units.rows), forced=forced) for each in strengths.T])
    wanted = np.unique(np.concatenate([each for deal in chosen for each in deal]))
    if not len(wanted):
        return [0.0] * len(deals)
    counted = units.sample(_counted_rows(battery), generator)
    sample, bundle = units.take(counted), units.bundle[counted]
    scores, learnable = battery.scores(sample.rows, wanted), sample.sample(_LEARNED_ROWS, generator)
    gaps = []
    for deal, (fold, among), choices in zip(deals, folds, chosen, strict=True):
        signs, in_q = np.zeros(len(bundle)), deal[bundle]
        for at, own in enumerate(choices):
            if len(own):
                own_scores, learning = scores[np.searchsorted(wanted, own)], among[at, bundle] & learnable
                event, held_out = Event.learned(own_scores[:, learning], in_q[learning]), fold[bundle] == at
                signs[held_out] = event.signs(own_scores[:, held_out])
        in_p_means, in_q_means = _by_unit(signs, sample.unit, in_q)
        gaps.append(max(float(in_q_means.mean() - in_p_means.mean()), 0.0))
    return gaps


def counted_gaps(logs: Logs, view: View, order: Floats, stage: int, generator: np.random.Generator) -> Floats:
    """Independent draws from −2 to 2, whose mean is the gap on an event that saw none of their rows.

    `order` ranks the bundles of each table at random, from 0 to 1.
    """
    (learned, counted), rank = STAGES[stage], order[view.units.bundle]
    earlier, later = view.units.take(rank < learned), view.units.take((learned <= rank) & (rank < counted))
    if not (min(earlier.counts) and min(later.counts)):
        return np.zeros(0)
    battery = Battery(logs, view.columns, earlier, generator, sided=True)
    earlier, later = (each.take(each.sample(_counted_rows(battery), generator)) for each in (earlier, later))
    means = battery.sums(earlier.rows, earlier.bundle)
    means /= np.bincount(earlier.bundle)[:, None]
    evidence = Evidence(means, battery.probes).of(earlier.bundle_in_q[None])[:, 0]
    if not len(wanted := _chosen(battery.probes, evidence, len(earlier.rows), forced=False)):
        return np.zeros(0)
    earlier = earlier.take(earlier.sample(_LEARNED_ROWS, generator))
    scores = [battery.scores(each.rows, wanted) for each in (earlier, later)]
    if (strongest := battery.probes[evidence.argmax()]).kind in (OFFSET, SCATTER):
        closer = closer_scores(battery, strongest, earlier, later, generator)
        scores = [np.vstack(each) for each in zip(scores, closer, strict=True)]
    event = Event.learned(scores[0], earlier.in_q)
    sides = _by_unit(event.signs(scores[1]), later.unit, later.in_q)
    # Each unit of the smaller table meets its own share of the larger one's.
    draws = min(map(len, sides))
    shares = [np.arange(len(side)) * draws // len(side) for side in sides]
    in_p, in_q = (
        np.bincount(at, generator.permutation(side)) / np.bincount(at)
        for at, side in zip(shares, sides, strict=True)
    )
    return in_q - in_p


def random_order(in_q: NDArray[np.bool_], generator: np.random.Generator) -> Floats:
    order = np.empty(len(in_q))
    for side in (in_q, ~in_q):
        order[side] = generator.permutation(side.sum()) / side.sum()
    return order


def sized(view: View, estimate: float, gaps: Floats, confidence: float) -> tuple[float, Found]:
    """`lower` is by betting, and holds for any source. `upper` also allows for what so few units cannot show."""
    lower, upper = 0.0, 0.0
    if len(gaps):
        interval = MeanInterval(-2, 2, confidence=confidence, samples=len(gaps))
        interval.add(gaps)
        lower, upper = max(interval.lower, 0.0), interval.upper
        # Both events fall short of the best one. Where a change is large, that of the bound is often the better.
        estimate = max(estimate, lower, interval.mean - interval.standard_error if lower else 0.0)
    risk, (left, right) = (1 - confidence) / 2, view.units.counts
    chance = -float(ndtri(risk)) * math.sqrt((1 / left + 1 / right) / view.worth)
    unseen = 2 * (1 - risk ** (1 / min(left, right)))
    return estimate, Found(lower=lower, upper=min(max(upper, estimate + max(chance, unseen)), 2.0))


def _counted_rows(battery: Battery) -> int:
    return max(_COUNTED_CELLS // max(len(battery.columns), 20), 1000)


def _folds(deal: NDArray[np.bool_], generator: np.random.Generator) -> tuple[Integers, Deals]:
    """Of each bundle, and for each fold the bundles to learn from. A single bundle must serve for both."""
    count = min(FOLDS, deal.sum(), (~deal).sum())
    fold = (random_order(deal, generator) * count + 1e-9).astype(int)
    return fold, (fold != np.arange(count)[:, None]) | (count == 1)


def _chosen(probes: list[Probe], evidence: Singles, rows: int, *, forced: bool) -> Integers:
    """The scores of the probes that stand out, as many as the evidence in the rows to learn from can pay for."""
    strongest = float(evidence.max())
    bar = min(_CLEAR, strongest) if forced else _CLEAR
    clear = np.flatnonzero(evidence >= max(bar, min(strongest / 30, strongest)))
    budget, scores = min(_MOST_SCORES, strongest * min(_LEARNED_ROWS / rows, 1)), set[int]()
    for probe in (probes[at] for at in clear[np.argsort(-evidence[clear])]):
        if not scores or len(scores | set(probe.scores)) <= budget:
            scores |= set(probe.scores[:_MOST_SCORES])
    return np.array(sorted(scores), int)


def _by_unit(signs: Floats, unit: Integers, in_q: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The means of the units of p, and of q."""
    means, second = np.bincount(unit, signs) / np.bincount(unit), np.bincount(unit, in_q) > 0
    return means[~second], means[second]
