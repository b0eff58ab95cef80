"""Scores of two columns at a time: the products of their bases, which move when their dependence does."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis, Singles
from pcdist.logs.scores.margins import WAVES, Margin


class PairScores:
    """As many waves as `most` scores allow. If even one is too many, the pairs that depend most are taken."""

    def __init__(self, columns: Integers, margins: list[Margin], strength: Floats, most: int) -> None:
        """`margins` are those of `columns`."""
        is_number = np.array([margin.standard is not None for margin in margins])
        self._sizes = _affordable_sizes(np.array([len(margin.basis) for margin in margins]), is_number, most)
        ends = np.cumsum(self._sizes).tolist()
        bases = [range(end - size, end) for end, size in zip(ends, self._sizes.tolist(), strict=True)]
        self.hypotheses: list[Hypothesis] = []
        factors: list[tuple[int, int]] = []
        for one, other in _affordable_pairs(self._sizes, strength, most):
            pair, first = (int(columns[one]), int(columns[other])), len(factors)
            factors += product(bases[one], bases[other])
            scores, are_numbers = range(first, len(factors)), is_number[one] and is_number[other]
            if are_numbers:
                self.hypotheses.append(Hypothesis(hypotheses.COUPLING, pair, (first,)))
            if len(scores) > 1 or not are_numbers:
                self.hypotheses.append(Hypothesis(hypotheses.PATTERN, pair, scores))
        self._factors = np.array(factors, int).reshape(-1, 2)
        self.size = len(factors)

    def __call__(self, margins: list[Margin]) -> Singles:
        basis = self._basis(margins)
        scores = basis[self._factors[:, 0]]
        scores *= basis[self._factors[:, 1]]
        return scores

    def sums(self, margins: list[Margin], starts: Integers) -> Singles:
        """Scores by the runs of rows that begin at `starts`. Each run takes one product of matrices."""
        basis = self._basis(margins)
        places = self._factors @ [len(basis), 1]
        return np.array([(run @ run.T).take(places) for run in np.split(basis, starts[1:], axis=1)]).T

    def _basis(self, margins: list[Margin]) -> Singles:
        return np.vstack([margin.basis[:size] for margin, size in zip(margins, self._sizes, strict=True)])


def _affordable_sizes(whole_sizes: Integers, is_number: NDArray[np.bool_], most: int) -> Integers:
    """How much of each column's basis to use, so that all pairs have at most `most` scores, if they can."""
    left, right = np.triu_indices(len(whole_sizes), 1)
    for waves in range(WAVES, 0, -1):
        sizes = np.minimum(whole_sizes, np.where(is_number, waves, 2 * waves))
        if (sizes[left] * sizes[right]).sum() <= most:
            break
    return sizes


def _affordable_pairs(sizes: Integers, strength: Floats, most: int) -> list[tuple[int, int]]:
    left, right = np.triu_indices(len(sizes), 1)
    strongest_first = np.argsort(-strength[left, right], kind="stable")
    costs = (sizes[left] * sizes[right])[strongest_first]
    chosen = np.sort(strongest_first[(np.cumsum(costs) <= most) & (costs > 0)])
    return list(zip(left[chosen].tolist(), right[chosen].tolist(), strict=True))
