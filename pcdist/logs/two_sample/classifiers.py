"""General learners that tell two tables apart. Unlike the scores they know the sides, so they may search widely.

Each learns from the first rows of a sample, half of them from each table, and votes on the others: above 0 for q.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial import cKDTree
from scipy.special import logsumexp, softmax

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores.hypotheses import Singles
from pcdist.logs.trees import Boosting, boosted, ranks_of
from pcdist.logs.two_sample.screening import telling_sets

QUICK = Boosting(trees=12, depth=4, rate=0.6, patience=2)
THOROUGH = Boosting(trees=150, depth=6, rate=0.3, patience=6, bins=128)
"""For two logs, the trees only guard against a large change. Beside a circuit, they also measure it."""
_NEIGHBOURS, _REACH = 7, 4
"""How many rows vote in several columns, and how many to each side in one."""
_SINGLES = 0.1
"""A table repeats its values less than the other if this share more of the rows are alone with theirs."""
_FEW_COLUMNS = 4
"""Up to so many, nearest neighbours work on all columns at once. Beyond, rows get summaries instead."""
_PROJECTIONS = 2
_MIXTURES, _MOST_COMPONENTS, _EM_STEPS = 3, 60, 6
"""On a tree of 21,000 nodes, more mixtures, components or steps showed at most 0.02 more of an L1 of 1.6."""
_MOST_MIXED_COLUMNS, _PRIOR = 16, 1e-3
"""The work grows with the square of the columns. The prior is in rows, and keeps each covariance regular."""
_RIDGE, _NARROW = 1e-6, 4.0
"""An axis is wider in new rows, so its border lies at twice the deviations' geometric mean."""


class Votes(NamedTuple):
    columns: tuple[int, ...]
    """Those that the learner chose, or none if it uses all."""
    votes: Floats


def votes_by_value(column: Floats, sides: Floats) -> Floats:
    """The learned rows with the same value decide, or else those of the nearest rows. `sides` is −1 or 1."""
    _, code, counts = np.unique(column, return_inverse=True, return_counts=True)
    same = np.bincount(code[: len(sides)], sides, len(counts))
    below, places = np.append(0, np.cumsum(same)), np.arange(len(same))
    near = below[np.minimum(places + _REACH + 1, len(same))] - below[np.maximum(places - _REACH, 0)]
    # If one table repeats its values and the other does not, a new value is the other's (Good and Turing).
    singles = same[np.bincount(code[: len(sides)], minlength=len(same)) == 1].sum()
    return np.where(same != 0, same, singles if abs(singles) > _SINGLES * len(sides) else near)[code[len(sides) :]]


def joint_votes(values: Floats, is_label: list[bool], sides: Floats, boosting: Boosting) -> Iterator[Votes]:
    """Of columns by rows, the plainest learner first."""
    ranks, standard, learned = ranks_of(values), standardised(values), len(sides)
    all_columns = [tuple(range(len(values)))] if 1 < len(values) <= _FEW_COLUMNS else []
    for columns in dict.fromkeys([*telling_sets(ranks[:, :learned], sides), *all_columns]):
        # Two labels are never near each other.
        points = np.array([np.nan_to_num(values[at], nan=-1) if is_label[at] else ranks[at] for at in columns]).T
        yield Votes(columns, _nearest_neighbours(points, sides))
    if len(values) > _FEW_COLUMNS:
        yield Votes((), _naive_bayes(np.vstack([standard, abs(standard), np.isnan(values)]), sides))
        ranks = np.vstack([ranks, ranks_of(_summaries(standard, values))])
    target = np.append(sides, np.zeros(ranks.shape[1] - learned))
    yield Votes((), boosted(ranks, target, np.arange(learned), boosting)[learned:])


def _nearest_neighbours(points: Floats, sides: Floats) -> Floats:
    # Among equal points, the search would always meet the same few.
    points = points + np.random.default_rng(0).uniform(0, 1e-5, points.shape)
    neighbours: Integers = cKDTree(points[: len(sides)], balanced_tree=False).query(
        points[len(sides) :], _NEIGHBOURS
    )[1]
    return sides[neighbours].sum(axis=1)


def gaussian_votes(values: Floats, sides: Floats) -> Iterator[Floats]:
    """For linear ties among any number of columns, along the axes in which both tables are uncorrelated.

    The votes are by a shift, by the axis in which each table is narrowest, and by the ratio of two Gaussians.
    """
    standard = standardised(values)
    learned, counted = standard[:, : len(sides)], standard[:, len(sides) :]
    p, q = (np.cov(learned[:, side]) + _RIDGE * np.eye(len(values)) for side in (sides < 0, sides > 0))
    # Along each axis the two variances add up to 1, and that of p is its share.
    shares, axes = eigh(p, p + q, check_finite=False)
    axes, shares = axes.T.astype(np.float32), shares.clip(1e-9, 1 - 1e-9)
    means = [axes @ learned[:, side].mean(axis=1) for side in (sides < 0, sides > 0)]
    places = axes @ counted
    yield (means[1] - means[0]) @ (places - (means[0] + means[1])[:, None] / 2)
    from_p, from_q = ((places - mean[:, None]) ** 2 for mean in means)
    yield from_p[0] - _NARROW * np.sqrt(shares[0])
    yield _NARROW * np.sqrt(1 - shares[-1]) - from_q[-1]
    yield (1 / shares) @ from_p - (1 / (1 - shares)) @ from_q + np.log(shares / (1 - shares)).sum()


def smooth_log_density(learned: Floats, values: Floats, generator: np.random.Generator) -> Floats | None:
    """The mean of a few Gaussian mixtures, each from a few steps of EM. Both arrays are rows by columns.

    A Gaussian's log density is linear in the products of (1, x), so a step is two products of matrices.
    """
    rows, columns = learned.shape
    components = min(rows // (columns + 1) ** 2, _MOST_COMPONENTS)
    with np.errstate(over="ignore", invalid="ignore"):
        centre, scale = learned.mean(axis=0), learned.std(axis=0)
    if not (1 < columns <= _MOST_MIXED_COLUMNS and components and ((scale > 0) & (scale < np.inf)).all()):
        return None
    own, others = (np.insert(((each - centre) / scale).clip(-99, 99), 0, 1, axis=1) for each in (learned, values))
    own_terms, other_terms = (np.einsum("ri,rj->rij", each, each).reshape(len(each), -1) for each in (own, others))
    parts = []
    for _ in range(_MIXTURES):
        centres = own[generator.choice(rows, components, replace=False)]
        shares = np.eye(components)[cKDTree(centres).query(own)[1]]
        for _ in range(_EM_STEPS):
            sums = (shares.T @ own_terms).reshape(components, columns + 1, -1) + _PRIOR * np.eye(columns + 1)
            weights = -np.linalg.inv(sums / sums[:, :1, :1]) / 2
            weights[:, 0, 0] += 1 / 2 + np.log(sums[:, 0, 0] / rows) + np.linalg.slogdet(-2 * weights)[1] / 2
            shares = softmax(own_terms @ weights.reshape(components, -1).T, axis=1)
        parts.append(logsumexp(other_terms @ weights.reshape(components, -1).T, axis=1))
    return logsumexp(parts, axis=0) - np.log(_MIXTURES) - np.log(scale * np.sqrt(2 * np.pi)).sum()


def _naive_bayes(scores: Singles, sides: Floats) -> Floats:
    """Many columns that each move too little add up."""
    learned = scores[:, : len(sides)]
    weights = learned @ sides.astype(np.float32) / (learned.var(axis=1) + 0.01)
    return weights @ scores[:, len(sides) :] - weights @ learned.mean(axis=1)


def _summaries(standard: Singles, values: Floats) -> Floats:
    """Of each row: its mean, its mean square, its gaps, and its leading principal components."""
    leading = [len(standard) - _PROJECTIONS, len(standard) - 1]
    components = eigh(standard @ standard.T, subset_by_index=leading)[1].T @ standard
    return np.vstack([standard.mean(axis=0), (standard**2).mean(axis=0), np.isnan(values).sum(axis=0), components])


def standardised(values: Floats) -> Singles:
    """With 0 for a gap. Outliers are drawn in, so that they do not set the scale."""
    present = np.isfinite(values)
    standard = np.where(present, values, 0)
    standard /= abs(standard).max(axis=1, keepdims=True) + 1e-300
    for _ in range(2):
        standard -= standard.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1)
        standard *= present
        standard = (standard / (standard.std(axis=1, keepdims=True) + 1e-12)).clip(-6, 6)
    return standard.astype(np.float32)
