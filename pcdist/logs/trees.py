"""Gradient-boosted trees on binned columns, by least squares.

scikit-learn's take longer to import, or just to bin their columns, than a whole comparison of two logs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers

_PRIOR_ROWS = 8
"""A leaf's mean is drawn to 0 as if by this many more rows."""
_VALIDATED_EVERY = 5
"""One row in so many is held back, to tell when to stop."""


class Boosting(NamedTuple):
    trees: int
    depth: int
    rate: float
    patience: int
    """It stops after this many trees in a row that do not help the rows held back."""
    bins: int = 32


def ranks_of(values: Floats) -> NDArray[np.float32]:
    """Of columns by rows, from 0 to 1. Equal values share the middle rank, and so do gaps, which come last."""
    ranks = np.empty(values.shape, np.float32)
    for own, column in zip(ranks, values, strict=True):
        _, code, counts = np.unique(column, return_inverse=True, return_counts=True)
        own[:] = ((np.cumsum(counts) - counts / 2) / len(column))[code]
    return ranks


def boosted(ranks: NDArray[np.float32], target: Floats, learned: Integers, boosting: Boosting) -> Floats:
    """The prediction for all rows, from the rows `learned`. The target has about the mean 0 in those."""
    bins = (ranks * boosting.bins).astype(np.uint8)
    held_back, fitted = np.split(learned, [len(learned) // _VALIDATED_EVERY])
    cells = bins[:, fitted] + boosting.bins * np.arange(len(bins))[:, None]
    best = prediction = np.zeros(len(target))
    if not len(bins) or not len(held_back):
        return best
    least_error, failures = float((target[held_back] ** 2).sum()), 0
    for _ in range(boosting.trees):
        prediction = prediction + boosting.rate * _tree(
            bins, cells, (target - prediction)[fitted], fitted, boosting
        )
        error = float(((target - prediction)[held_back] ** 2).sum())
        if error < least_error:
            best, least_error, failures = prediction, error, 0
        elif (failures := failures + 1) == boosting.patience:
            break
    return best


def _tree(
    bins: NDArray[np.uint8], cells: Integers, errors: Floats, fitted: Integers, boosting: Boosting
) -> Floats:
    """Grows level by level, each node at the cut with the largest Σ sum² / rows of its two sides."""
    (columns, rows), width = bins.shape, len(bins) * boosting.bins
    node, weights = np.zeros(rows, int), np.tile(errors, columns)
    for level in range(boosting.depth):
        places, shape = (cells + width * node[fitted]).ravel(), (2**level, columns, boosting.bins)
        sums, counts = (
            np.bincount(places, each, width * 2**level).reshape(shape).cumsum(axis=2, dtype=np.float32)
            for each in (weights, None)
        )
        gains = sums**2 / (counts + _PRIOR_ROWS)
        gains += (sums[..., -1:] - sums) ** 2 / (counts[..., -1:] - counts + _PRIOR_ROWS)
        column, cut = np.divmod(gains.reshape(2**level, -1).argmax(axis=1), boosting.bins)
        node = 2 * node + (bins[column[node], np.arange(rows)] > cut[node])
    sums, counts = (np.bincount(node[fitted], each, 2**boosting.depth) for each in (errors, None))
    return (sums / (counts + _PRIOR_ROWS))[node]
