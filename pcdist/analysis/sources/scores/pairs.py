"""Scores of two columns at a time: the products of their bases, which move when their dependence does."""

import numpy as np

from pcdist.analysis.sources.scores import probes
from pcdist.analysis.sources.scores.margins import WAVES, Margin
from pcdist.analysis.sources.scores.probes import Probe, Singles
from pcdist.circuit.circuit import Floats, Integers


class PairScores:
    """As many waves as `most` scores allow. If even one is too many, the pairs that depend most are taken."""

    def __init__(self, columns: Integers, margins: list[Margin], strength: Floats, most: int) -> None:
        """`margins` are those of `columns`."""
        self._columns = columns.tolist()
        is_number = np.array([each.standard is not None for each in margins])
        whole = np.array([len(each.basis) for each in margins])
        left, right = np.triu_indices(len(columns), 1)
        for waves in range(WAVES, 0, -1):
            self._sizes = np.minimum(whole, np.where(is_number, waves, 2 * waves))
            costs = self._sizes[left] * self._sizes[right]
            if costs.sum() <= most:
                break
        order = np.argsort(-strength[left, right], kind="stable")
        chosen = np.sort(order[(np.cumsum(costs[order]) <= most) & (costs[order] > 0)])
        first = np.cumsum(self._sizes) - self._sizes
        self.probes: list[Probe] = []
        factors: list[tuple[int, int]] = []
        sizes, firsts = self._sizes.tolist(), first.tolist()
        for one, other in zip(left[chosen].tolist(), right[chosen].tolist(), strict=True):
            pair, start = (self._columns[one], self._columns[other]), len(factors)
            factors += [
                (firsts[one] + i, firsts[other] + j) for i in range(sizes[one]) for j in range(sizes[other])
            ]
            numbers = is_number[one] and is_number[other]
            if numbers:
                self.probes.append(Probe(probes.COUPLING, pair, (start,)))
            if len(factors) > start + numbers:
                self.probes.append(Probe(probes.PATTERN, pair, range(start, len(factors))))
        self._factors = np.array(factors, int).reshape(-1, 2)
        self.size = len(factors)

    def __call__(self, margins: list[Margin]) -> Singles:
        """`margins` are those of all columns."""
        basis = np.vstack(
            [margins[column].basis[:size] for column, size in zip(self._columns, self._sizes, strict=True)]
        )
        scores = basis[self._factors[:, 0]]
        scores *= basis[self._factors[:, 1]]
        return scores
