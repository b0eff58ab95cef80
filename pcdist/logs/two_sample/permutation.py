"""The test statistic of each hypothesis, under the real split of the bundles and under their permutations.

A statistic is only about −log p. The p-values are exact all the same, since every permutation is judged alike.
"""

import math
from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores.hypotheses import Hypothesis, Singles

Permutations = NDArray[np.bool_]
"""Permutations by bundles: whether a bundle goes to q."""

FEWEST_PERMUTATIONS, MOST_PERMUTATIONS = 999, 99_999
_CHUNK_SCORES = 500_000
_TIE = 1e-4
"""Statistics that are this close, relatively, are equal."""
_HANDFUL, _MANY_BUNDLES = 4, 20
"""A table of at most a handful of bundles, among many in all, is lopsided."""
_FEW_BUNDLES = 100
"""So few can fit a split so closely that single precision would part it from its mirror image."""


class _Group(NamedTuple):
    """Hypotheses with equally many scores, which one array can hold."""

    hypotheses: list[int]
    scores: Integers
    """Hypotheses by their scores' numbers."""


class Statistics:
    def __init__(self, means: Singles, hypotheses: list[Hypothesis], smaller: int) -> None:
        """`means` is bundles by scores, and every permutation gives `smaller` bundles to one of the tables."""
        bundles = len(means)
        # A handful against many is the most extreme in some score under any permutation. Only how far can tell.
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
        self.log_shares = _log_shares(hypotheses)
        """Of the false alarms, for each hypothesis: the weights of a Bonferroni correction."""
        self._groups = _grouped_by_size(hypotheses)

        # A sum of correlated squares is about a shifted, scaled χ² with the same three moments (Pearson).
        moments = np.empty((3, len(hypotheses), 1), np.float32)
        for group in self._groups:
            moments[:, group.hypotheses, 0] = _moments(self.scores[group.scores])
        self._expected_sums, second, third = moments.clip(1e-6)
        self._freedom = (second**3 / third**2).clip(1)
        self._scales = np.sqrt(self._freedom / second.clip(1))

    def of(self, permutations: Permutations, among: Permutations | None = None) -> Singles:
        """Hypotheses by permutations: about −log p, plus the log share. Only the bundles `among` count."""
        squares = self._chi_squares(permutations, among)
        sums = np.empty((len(self.log_shares), len(permutations)), np.float32)
        for group in self._groups:
            sums[group.hypotheses] = squares[group.scores].sum(axis=1)
        # About −log of the tail of a χ² that lies `excess` above its mean.
        excess = ((sums - self._expected_sums) * self._scales).clip(0)
        deviance = excess - self._freedom * np.log1p(excess / self._freedom)
        return deviance / 2 + np.log(2 + excess * np.sqrt(np.pi / self._freedom)) + self.log_shares

    def of_one(self, permutation: NDArray[np.bool_]) -> Singles:
        return self.of(permutation[None])[:, 0]

    def test(self, permutations: Permutations) -> tuple[Floats, Floats]:
        """The p-value of each hypothesis under the first permutation, and of each permutation by its maximum.

        By Westfall and Young's step-down, a hypothesis's p-value is the share of permutations in which it or a
        weaker one reaches its statistic, and never less than that of a stronger hypothesis.
        """
        observed = self.of_one(permutations[0])
        weakest_first = np.argsort(observed, kind="stable")
        bars = _less_a_tie(observed[weakest_first, None])
        reached, strongest_of_chunks = np.zeros(len(observed)), []
        step = max(_CHUNK_SCORES // len(self.scores), 100)
        for first in range(0, len(permutations), step):
            among_weaker = np.maximum.accumulate(
                self.of(permutations[first : first + step])[weakest_first], axis=0
            )
            reached += (among_weaker >= bars).sum(axis=1)
            strongest_of_chunks.append(among_weaker[-1])
        of_hypotheses = np.empty(len(observed))
        of_hypotheses[weakest_first[::-1]] = np.maximum.accumulate(reached[::-1]).clip(1) / len(permutations)
        strongest = np.concatenate(strongest_of_chunks)
        weaker_permutations = np.searchsorted(np.sort(strongest), _less_a_tie(strongest))
        return of_hypotheses, 1 - weaker_permutations / len(permutations)

    def _chi_squares(self, permutations: Permutations, among: Permutations | None) -> Singles:
        """Scores by permutations: −(n − 1.5) log(1 − r²), for a score's correlation r with the side in n bundles.

        By chance, that is about χ² with one degree of freedom, also for small n.
        """
        used = (np.ones((1, permutations.shape[1])) if among is None else among).astype(self.scores.dtype)
        count = used.sum(axis=1)
        share_in_q = (permutations * used).sum(axis=1) / count
        side_variance = share_in_q * (1 - share_in_q)
        gaps = self.scores @ ((permutations - share_in_q[:, None]) * used).T
        if among is None:
            totals = np.ones((1, 1), np.float32)
        else:
            totals = self._squares @ used.T - (self.scores @ used.T) ** 2 / count + self._floors
        fits = gaps**2 / (count * side_variance * totals + np.float32(1e-20))
        if (share_in_q != 0.5).any() and not self._is_lopsided:
            # What few bundles hold can fall into a small table by chance. This is close to Bennett's correction.
            skew_term = (self._skews * gaps * ((0.5 - share_in_q) / side_variance)).clip(0)
            fits *= (1 + skew_term) ** np.float32(-2 / 3)
        return np.log1p(-fits.clip(0, 1 - 1e-6)) * (1.5 - count)


def permutations_of(
    in_q: NDArray[np.bool_], significance: float, fewest: int, generator: np.random.Generator
) -> Permutations:
    """The real split, and then all others if they are few, or else random ones. Either way in random order."""
    count = min(max(FEWEST_PERMUTATIONS, fewest, math.ceil(10 / significance) - 1), MOST_PERMUTATIONS)
    if _splits(in_q) > count:
        return np.vstack([in_q, generator.permuted(np.tile(in_q, (count, 1)), axis=1)])
    permutations = _all_permutations(in_q)
    return np.vstack([in_q, generator.permutation(permutations[(permutations != in_q).any(axis=1)])])


def least_p_value(in_q: NDArray[np.bool_]) -> float:
    """With equal counts, the real split comes up twice: as it is, and with its sides swapped."""
    occurrences = 2 if 2 * in_q.sum() == len(in_q) else 1
    return max(occurrences / _splits(in_q), 1 / (MOST_PERMUTATIONS + 1))


def smaller_count(in_q: NDArray[np.bool_]) -> int:
    """The bundles of the table that has fewer."""
    return int(min(in_q.sum(), (~in_q).sum()))


def _splits(in_q: NDArray[np.bool_]) -> int:
    """How many permutations there are, or a number past any that matters."""
    return math.comb(len(in_q), min(smaller_count(in_q), 20))


def _all_permutations(in_q: NDArray[np.bool_]) -> Permutations:
    members = np.array(list(combinations(range(len(in_q)), smaller_count(in_q))))
    in_smaller = np.zeros((len(members), len(in_q)), bool)
    np.put_along_axis(in_smaller, members, True, axis=1)
    return in_smaller if smaller_count(in_q) == in_q.sum() else ~in_smaller


def _less_a_tie(statistics: Singles) -> Singles:
    return statistics - _TIE * (1 + abs(statistics))


def _log_shares(hypotheses: list[Hypothesis]) -> Singles:
    counts = Counter(hypothesis.kind for hypothesis in hypotheses)
    shares = np.array([hypothesis.kind.share / counts[hypothesis.kind] for hypothesis in hypotheses])
    return np.log(shares / shares.sum()).astype(np.float32)[:, None]


def _grouped_by_size(hypotheses: list[Hypothesis]) -> list[_Group]:
    by_size = defaultdict(list)
    for number, hypothesis in enumerate(hypotheses):
        by_size[len(hypothesis.scores)].append(number)
    return [
        _Group(numbers, np.array([hypotheses[each].scores for each in numbers])) for numbers in by_size.values()
    ]


def _moments(scores: Singles) -> Singles:
    """The traces of each hypothesis's matrix of correlations, its square and its cube."""
    across = scores.transpose(0, 2, 1)
    # Both products have the same traces, so the smaller one will do.
    matrices = scores @ across if scores.shape[1] <= scores.shape[2] else across @ scores
    cubes = (matrices @ matrices) * matrices
    return np.array([np.trace(matrices, axis1=1, axis2=2), (matrices**2).sum(axis=(1, 2)), cubes.sum(axis=(1, 2))])
