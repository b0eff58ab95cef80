"""Shares out the weights of two sums among pairs of their children.

The shares α and β are to make Σ √(αβ) × likeness large. Any shares give a true bound.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pcdist.circuit.circuit import Floats, Integers
from pcdist.runtime.pausing import Steps

ASCENTS = 24
SLIGHT = 0.03
"""A pair that holds less than this of both its children is dropped."""
MOST_ASSIGNED = 400
"""The best assignment takes cubic time and cannot pause, so more children are paired greedily."""


def transport(p: Floats, q: Floats, likeness: Floats) -> Steps[tuple[Floats, Floats]]:
    """α and β [row of p, row of q, child of p, child of q], for every two rows of weights.

    An assignment pairs the children one to one. Steps of ascent then split a child among several partners where
    that is better, as it is when their numbers differ.
    """
    p, q = p[:, None, :, None], q[None, :, None, :]
    scores = np.sqrt(p * q) * likeness
    assigned = np.zeros(scores.shape)
    for pair in np.ndindex(scores.shape[:2]):
        assigned[pair][_assignment(scores[pair])] = 1.0
    squares = likeness**2
    alpha = p * (assigned + 0.2 * scores / (scores.sum(axis=3, keepdims=True) + 1e-300))
    for _ in range(ASCENTS):
        yield
        beta = _scaled(alpha * squares, q, 2)
        alpha = _scaled(beta * squares, p, 3)
    kept = (alpha > SLIGHT * p) | (beta > SLIGHT * q)
    alpha, beta = _scaled(alpha * kept, p, 3), _scaled(beta * kept, q, 2)
    split = (np.sqrt(alpha * beta) * likeness).sum(axis=(2, 3), keepdims=True)
    whole = (scores * assigned).sum(axis=(2, 3), keepdims=True)
    better = 1 - split < 0.95 * (1 - whole) - 1e-14
    return np.where(better, alpha, p * assigned), np.where(better, beta, q * assigned)


def _assignment(scores: Floats) -> tuple[Integers, Integers]:
    """Rows and their columns, one to one, with a high sum of scores."""
    if min(scores.shape) <= MOST_ASSIGNED:
        rows, columns = linear_sum_assignment(scores, maximize=True)
        return rows, columns
    rows = np.argsort(-scores.max(axis=1), kind="stable")[: min(scores.shape)]
    columns, is_free = np.empty_like(rows), np.ones(scores.shape[1], bool)
    for at, row in enumerate(rows):
        columns[at] = np.where(is_free, scores[row], -1.0).argmax()
        is_free[columns[at]] = False
    return rows, columns


def _scaled(shares: Floats, totals: Floats, axis: int) -> Floats:
    return shares / (shares.sum(axis=axis, keepdims=True) + 1e-300) * totals
