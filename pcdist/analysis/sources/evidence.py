"""How strongly each probe speaks for a change, under the real split of the bundles and under other deals.

The strength is only about −log p. The p-values are exact all the same, since every deal is judged alike.
"""

import math
from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.scores.probes import Probe, Singles
from pcdist.circuit.circuit import Floats, Integers

Deals = NDArray[np.bool_]
"""Deals by bundles: whether a bundle goes to q."""

FEWEST_DEALS, MOST_DEALS = 999, 99_999
_CHUNK_SCORES = 500_000
_TIE = 1e-4
"""Strengths that are this close, relatively, are equal."""
_HANDFUL, _MANY_BUNDLES = 4, 20
_FEW_BUNDLES = 100
"""So few can fit a split so closely that single precision would part it from its mirror image."""


class _Group(NamedTuple):
    """Probes with equally many scores, which one array can hold."""

    probes: list[int]
    scores: Integers
    """Probes by their scores' numbers."""


class Evidence:
    def __init__(self, means: Singles, probes: list[Probe], smaller: int) -> None:
        """`means` is bundles by scores, and every deal gives `smaller` bundles to one of the tables."""
        bundles = len(means)
        # A handful against many is the most extreme in some score under any deal. Only how far can tell then.
        self._is_lopsided = smaller <= _HANDFUL and bundles >= _MANY_BUNDLES
        means = means.astype(float if bundles < _FEW_BUNDLES else np.float32)
        centred = np.ascontiguousarray((means - means.mean(axis=0)).T)
        # Among a handful of bundles, some score fits any split. This floor lets the one that moves most win.
        floor = 0.2 / smaller**2 if self._is_lopsided else 1.3 / bundles**2
        totals = (centred**2).sum(axis=1, keepdims=True) + floor
        self.scores: Singles = centred / np.sqrt(totals)
        """Scores by bundles, each of length about 1."""
        self._squares = self.scores**2
        self._floors = floor / totals
        self._skews = (self._squares * self.scores).sum(axis=1, keepdims=True)
        self.log_shares = _log_shares(probes)
        """Of the false alarms, for each probe: the price of searching."""
        self._groups = _grouped_by_size(probes)

        # A sum of correlated squares is about a shifted, scaled χ² with the same three moments (Pearson).
        moments = np.empty((3, len(probes), 1), np.float32)
        for group in self._groups:
            moments[:, group.probes, 0] = _moments(self.scores[group.scores])
        self._expected_sums, second, third = moments.clip(1e-6)
        self._freedom = (second**3 / third**2).clip(1)
        self._scales = np.sqrt(self._freedom / second.clip(1))

    def of(self, deals: Deals, among: Deals | None = None) -> Singles:
        """Probes by deals: the strength, less the price of searching. Only the bundles `among` count."""
        squares = self._chi_squares(deals, among)
        sums = np.empty((len(self.log_shares), len(deals)), np.float32)
        for group in self._groups:
            sums[group.probes] = squares[group.scores].sum(axis=1)
        # About −log of the tail of a χ² that lies `excess` above its mean.
        excess = ((sums - self._expected_sums) * self._scales).clip(0)
        deviance = excess - self._freedom * np.log1p(excess / self._freedom)
        return deviance / 2 + np.log(2 + excess * np.sqrt(np.pi / self._freedom)) + self.log_shares

    def of_one(self, deal: NDArray[np.bool_]) -> Singles:
        return self.of(deal[None])[:, 0]

    def test(self, deals: Deals) -> tuple[Floats, Floats]:
        """Each probe's p-value under the first deal, and each deal's p-value by its strongest probe.

        By Westfall and Young's step-down, a probe's p-value is the share of deals in which it or a weaker one
        reaches its strength, and never less than that of a stronger probe.
        """
        observed = self.of_one(deals[0])
        weakest_first = np.argsort(observed, kind="stable")
        bars = _less_a_tie(observed[weakest_first, None])
        reached, strongest_of_chunks = np.zeros(len(observed)), []
        step = max(_CHUNK_SCORES // len(self.scores), 100)
        for first in range(0, len(deals), step):
            among_weaker = np.maximum.accumulate(self.of(deals[first : first + step])[weakest_first], axis=0)
            reached += (among_weaker >= bars).sum(axis=1)
            strongest_of_chunks.append(among_weaker[-1])
        of_probes = np.empty(len(observed))
        of_probes[weakest_first[::-1]] = np.maximum.accumulate(reached[::-1]).clip(1) / len(deals)
        strongest = np.concatenate(strongest_of_chunks)
        weaker_deals = np.searchsorted(np.sort(strongest), _less_a_tie(strongest))
        return of_probes, 1 - weaker_deals / len(deals)

    def _chi_squares(self, deals: Deals, among: Deals | None) -> Singles:
        """Scores by deals: −(n − 1.5) log(1 − r²), where r is a score's correlation with the side over n bundles.

        By chance, that is about χ² with one degree of freedom, also for small n.
        """
        used = (np.ones((1, deals.shape[1])) if among is None else among).astype(self.scores.dtype)
        count = used.sum(axis=1)
        share_in_q = (deals * used).sum(axis=1) / count
        side_variance = share_in_q * (1 - share_in_q)
        gaps = self.scores @ ((deals - share_in_q[:, None]) * used).T
        if among is None:
            totals = np.ones((1, 1), np.float32)
        else:
            totals = self._squares @ used.T - (self.scores @ used.T) ** 2 / count + self._floors
        fits = gaps**2 / (count * side_variance * totals + np.float32(1e-20))
        if (share_in_q != 0.5).any() and not self._is_lopsided:
            # What few bundles hold can fall into a small table by chance. This is close to Bennett's correction.
            luck = (self._skews * gaps * ((0.5 - share_in_q) / side_variance)).clip(0)
            fits *= (1 + luck) ** np.float32(-2 / 3)
        return np.log1p(-fits.clip(0, 1 - 1e-6)) * (1.5 - count)


def deals_of(in_q: NDArray[np.bool_], significance: float, fewest: int, generator: np.random.Generator) -> Deals:
    """The real split, and then all others if they are few, or else random ones. Either way in random order."""
    count = min(max(FEWEST_DEALS, fewest, math.ceil(10 / significance) - 1), MOST_DEALS)
    if _splits(in_q) > count:
        return np.vstack([in_q, generator.permuted(np.tile(in_q, (count, 1)), axis=1)])
    deals = _all_deals(in_q)
    return np.vstack([in_q, generator.permutation(deals[(deals != in_q).any(axis=1)])])


def least_p_value(in_q: NDArray[np.bool_]) -> float:
    """With equal counts, the real split comes up twice: as it is, and with its sides swapped."""
    occurrences = 2 if 2 * in_q.sum() == len(in_q) else 1
    return max(occurrences / _splits(in_q), 1 / (MOST_DEALS + 1))


def smaller_count(in_q: NDArray[np.bool_]) -> int:
    """The bundles of the table that has fewer."""
    return int(min(in_q.sum(), (~in_q).sum()))


def _splits(in_q: NDArray[np.bool_]) -> int:
    """How many deals there are, or a number past any that matters."""
    return math.comb(len(in_q), min(smaller_count(in_q), 20))


def _all_deals(in_q: NDArray[np.bool_]) -> Deals:
    members = np.array(list(combinations(range(len(in_q)), smaller_count(in_q))))
    in_smaller = np.zeros((len(members), len(in_q)), bool)
    np.put_along_axis(in_smaller, members, True, axis=1)
    return in_smaller if smaller_count(in_q) == in_q.sum() else ~in_smaller


def _less_a_tie(strengths: Singles) -> Singles:
    return strengths - _TIE * (1 + abs(strengths))


def _log_shares(probes: list[Probe]) -> Singles:
    counts = Counter(probe.kind for probe in probes)
    shares = np.array([probe.kind.share / counts[probe.kind] for probe in probes])
    return np.log(shares / shares.sum()).astype(np.float32)[:, None]


def _grouped_by_size(probes: list[Probe]) -> list[_Group]:
    by_size = defaultdict(list)
    for number, probe in enumerate(probes):
        by_size[len(probe.scores)].append(number)
    return [_Group(numbers, np.array([probes[each].scores for each in numbers])) for numbers in by_size.values()]


def _moments(scores: Singles) -> Singles:
    """The traces of each probe's matrix of correlations, its square and its cube."""
    across = scores.transpose(0, 2, 1)
    # Both products have the same traces, so the smaller one will do.
    matrices = scores @ across if scores.shape[1] <= scores.shape[2] else across @ scores
    cubes = (matrices @ matrices) * matrices
    return np.array([np.trace(matrices, axis1=1, axis2=2), (matrices**2).sum(axis=(1, 2)), cubes.sum(axis=(1, 2))])
