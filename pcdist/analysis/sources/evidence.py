"""How strongly each probe speaks for a change, under the real split of the bundles and under other deals.

The strength is only about −log p. The p-values are exact all the same, since every deal is judged alike.
"""

import math
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.scores.probes import Probe, Singles
from pcdist.circuit.circuit import Floats

Deals = NDArray[np.bool_]
"""Deals by bundles: whether a bundle goes to q."""

FEWEST_DEALS, MOST_DEALS = 999, 99_999
_CHUNK_SCORES = 500_000
_TIE, _FEW_BUNDLES = 1e-4, 100


class Evidence:
    def __init__(self, means: Singles, probes: list[Probe]) -> None:
        """`means` is bundles by scores."""
        # Few bundles can fit a split so closely that rounding would part it from its mirror image.
        means = means.astype(float if len(means) < _FEW_BUNDLES else np.float32)
        centred = np.ascontiguousarray((means - means.mean(axis=0)).T)
        # Among a handful of bundles, some score fits any split. This floor lets the one that moves most win.
        floor = 1.3 / len(means) ** 2
        totals = (centred**2).sum(axis=1, keepdims=True) + floor
        self.scores: Singles = centred / np.sqrt(totals)
        """Scores by bundles, each of length about 1."""
        self._squares = self.scores**2
        self._floors = floor / totals
        self._skews = (self._squares * self.scores).sum(axis=1, keepdims=True)
        counts = Counter(probe.kind for probe in probes)
        shares = np.array([probe.kind.share / counts[probe.kind] for probe in probes])
        self.log_shares = np.log(shares / shares.sum()).astype(np.float32)[:, None]
        by_size = defaultdict(list)
        for at, probe in enumerate(probes):
            by_size[len(probe.scores)].append(at)
        self._groups = [(at, np.array([probes[each].scores for each in at])) for at in by_size.values()]
        moments = np.empty((3, len(probes), 1), np.float32)
        for numbers, members in self._groups:
            moments[:, numbers, 0] = _moments(self.scores[members])
        # A sum of correlated squares is about a shifted, scaled χ² with the same three moments (Pearson).
        self._means, second, third = moments.clip(1e-6)
        self._freedom = (second**3 / third**2).clip(1)
        self._scales = np.sqrt(self._freedom / second.clip(1))

    def of(self, deals: Deals, among: Deals | None = None) -> Singles:
        """Probes by deals: the strength, less the price of searching. Only the bundles `among` count."""
        used = (np.ones((1, deals.shape[1])) if among is None else among).astype(self.scores.dtype)
        count = used.sum(axis=1)
        share = (deals * used).sum(axis=1) / count
        gaps = self.scores @ ((deals - share[:, None]) * used).T
        totals = (
            np.float32(1)
            if among is None
            else self._squares @ used.T - (self.scores @ used.T) ** 2 / count + self._floors
        )
        variance = share * (1 - share)
        fits = gaps**2 / (count * variance * totals + np.float32(1e-20))
        if (share != 0.5).any():
            # What few bundles hold can fall into a small table by chance. This is close to Bennett's correction.
            fits *= (1 + (self._skews * gaps * ((0.5 - share) / variance)).clip(0)) ** np.float32(-2 / 3)
        squares = np.log1p(-fits.clip(0, 1 - 1e-6)) * (1.5 - count)
        sums = np.empty((len(self.log_shares), len(deals)), np.float32)
        for at, members in self._groups:
            sums[at] = squares[members].sum(axis=1)
        excess = ((sums - self._means) * self._scales).clip(0)
        deviance = excess - self._freedom * np.log1p(excess / self._freedom)
        return deviance / 2 + np.log(2 + excess * np.sqrt(np.pi / self._freedom)) + self.log_shares

    def test(self, deals: Deals) -> tuple[Floats, Floats]:
        """Each probe's p-value under the first deal, by Westfall and Young's step-down, and each deal's."""
        observed = self.of(deals[:1])[:, 0]
        order = np.argsort(observed, kind="stable")
        bars = observed[order, None] - _TIE * (1 + abs(observed[order, None]))
        reached, strongest = np.zeros(len(order)), []
        step = max(_CHUNK_SCORES // len(self.scores), 100)
        for first in range(0, len(deals), step):
            among_weaker = np.maximum.accumulate(self.of(deals[first : first + step])[order], axis=0)
            reached += (among_weaker >= bars).sum(axis=1)
            strongest.append(among_weaker[-1])
        p_values = np.empty(len(order))
        p_values[order[::-1]] = np.maximum.accumulate(reached[::-1]).clip(1) / len(deals)
        tops = np.concatenate(strongest)
        return p_values, 1 - np.searchsorted(np.sort(tops), tops - _TIE * (1 + abs(tops))) / len(deals)


def deals_of(in_q: NDArray[np.bool_], significance: float, fewest: int, generator: np.random.Generator) -> Deals:
    """The real split, and then all others if they are few, or else random ones. Either way in random order."""
    count = min(max(FEWEST_DEALS, fewest, math.ceil(10 / significance) - 1), MOST_DEALS)
    if _splits(in_q) > count:
        return np.vstack([in_q, generator.permuted(np.tile(in_q, (count, 1)), axis=1)])
    small = int(min(in_q.sum(), (~in_q).sum()))
    deals = np.zeros((_splits(in_q), len(in_q)), bool)
    np.put_along_axis(deals, np.array(list(combinations(range(len(in_q)), small))), True, axis=1)
    deals = deals if small == in_q.sum() else ~deals
    return np.vstack([in_q, generator.permutation(deals[(deals != in_q).any(axis=1)])])


def least_p_value(in_q: NDArray[np.bool_]) -> float:
    """With equal counts, the real split comes up twice: as it is, and with its sides swapped."""
    return max((1 + (2 * int(in_q.sum()) == len(in_q))) / _splits(in_q), 1 / (MOST_DEALS + 1))


def _splits(in_q: NDArray[np.bool_]) -> int:
    """How many deals there are, or a number past any that matters."""
    return math.comb(len(in_q), min(int(in_q.sum()), int((~in_q).sum()), 20))


def _moments(scores: Singles) -> Singles:
    """The traces of each probe's matrix of correlations, its square and its cube."""
    across = scores.transpose(0, 2, 1)
    matrices = scores @ across if scores.shape[1] <= scores.shape[2] else across @ scores
    cubes = (matrices @ matrices) * matrices
    return np.array([np.trace(matrices, axis1=1, axis2=2), (matrices**2).sum(axis=(1, 2)), cubes.sum(axis=(1, 2))])
