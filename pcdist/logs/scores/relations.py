"""Which columns depend on each other, and hence which are looked at together."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores.cells import VoronoiCells
from pcdist.logs.scores.hypotheses import Singles

PANEL = 64
"""The most columns that are looked at together."""
PARTNERS = 9
"""The most inputs of a regression that is more than linear."""
_ORDERED_COLUMNS = 4000
_WAVES = _MISSED = 3
_REAL_SQUARE, _STRONG = 40, 0.1
"""Nine squared correlations times the units are χ² by chance, and pass 40 in one of 130,000 pairs. Few units
could never show that, so a strong dependence counts anyway."""


def panels(levels: Singles) -> list[Integers]:
    """Groups of columns, with correlated ones in the same group. `levels` is a score of each, columns by rows."""
    if len(levels) <= PANEL:
        return [np.arange(len(levels))]
    order = []
    for first in range(0, len(levels), _ORDERED_COLUMNS):
        unit = _normalised(levels[first : first + _ORDERED_COLUMNS])
        apart = 1 - abs(unit @ unit.T)[np.triu_indices(len(unit), 1)].clip(0, 1)
        order.append(first + (leaves_list(linkage(apart, "average")) if len(unit) > 1 else np.zeros(1, int)))
    return [np.sort(each) for each in np.array_split(np.concatenate(order), -(-len(levels) // PANEL))]


def dependence(bases: list[Singles], units: int) -> tuple[Floats, NDArray[np.bool_]]:
    """For each pair, the sum of the squared correlations of their coarse scores, and whether it is real."""
    coarse = [basis[:_WAVES] for basis in bases]
    scores = _normalised(np.vstack(coarse))
    owner = np.repeat(np.eye(len(bases)), [len(each) for each in coarse], axis=1)
    strength = owner @ (scores @ scores.T) ** 2 @ owner.T
    np.fill_diagonal(strength, 0)
    return strength, strength > max(min(_REAL_SQUARE / units, _STRONG), _REAL_SQUARE / scores.shape[1])


def is_clumpy(standard: Singles) -> bool:
    """Kurtosis less squared skewness is 1 for two points, 1.8 for a uniform and 3 for a Gaussian."""
    centred = standard[np.isfinite(standard)]
    centred = (centred - centred.mean()) / (centred.std() + 1e-9)
    squares = centred * centred
    return bool(0.5 < (squares * squares).mean() - (squares * centred).mean() ** 2 < 1.65)


def input_sets(
    cells: VoronoiCells, strength: Floats, related: NDArray[np.bool_], rows: int, most: int
) -> list[Integers]:
    """Sets of the cells' columns that each hold a well explained column and what explains it."""
    sets: list[set[int]] = []
    for target in np.argsort(cells.unexplained).tolist():
        needed = {target, *_best_inputs(cells, target, rows)}
        others = [
            each for each in np.argsort(-strength[target]).tolist() if related[target, each] and each not in needed
        ]
        whole = needed | set(others[: PARTNERS + 1 - len(needed)])
        if len(whole) > 1 and not any((needed if len(needed) > 1 else whole) <= each for each in sets):
            merged = next((each for each in sets if len(each | whole) <= PARTNERS + 1), None)
            if merged is not None:
                merged |= whole
            elif len(sets) == most:
                break
            else:
                sets.append(whole)
    return [np.array(sorted(each)) for each in sets]


def missed_inputs(residuals: Singles, numbers: Singles, candidates: Singles) -> Integers:
    """The few candidates that a residual depends on, alone or as a factor of one of the numbers."""
    factors = np.vstack([np.ones(numbers.shape[1], np.float32), numbers - numbers.mean(axis=1, keepdims=True)])
    products = (residuals.clip(-4, 4)[:, None] * factors).reshape(-1, numbers.shape[1])
    correlations = abs(_normalised(products) @ _normalised(candidates).T).max(axis=0)
    order = np.argsort(-correlations)[:_MISSED]
    return order[correlations[order] > max(6 / np.sqrt(numbers.shape[1]), 0.15)]


def _best_inputs(cells: VoronoiCells, target: int, rows: int) -> list[int]:
    """Greedily, the columns that most lower the target's variance within the cells."""
    covariances, chosen = cells.covariances, list[int]()
    for _ in range(PARTNERS):
        variances = np.diagonal(covariances, axis1=1, axis2=2).clip(1e-12)
        explained = covariances[:, target] ** 2 / (variances * variances[:, [target]])
        gains = cells.shares @ -np.log1p(-explained.clip(0, 1 - 1e-9))
        gains[[target, *chosen]] = 0
        if gains[best := int(gains.argmax())] < max(0.02, 10 * len(cells.shares) / rows):
            break
        chosen.append(best)
        covariances = (
            covariances - covariances[:, :, [best]] * covariances[:, [best]] / variances[:, best, None, None]
        )
    return chosen


def _normalised(scores: Singles) -> Singles:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + np.float32(1e-6))
