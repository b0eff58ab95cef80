"""Products of whole Gaussian leaves as one multivariate Gaussian, and how two such compare."""

import numpy as np
from scipy.linalg import block_diag

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.dense.program import BELLS, leaf_operations
from pcdist.circuit.leaves import Interval
from pcdist.circuit.multivariate import Normal, normals
from pcdist.runtime.pausing import Steps

MOST_NORMAL_ENTRIES = 3 * 10**7
"""Of the covariances of all pairs of Gaussians. Beyond, they are matched by their marginals."""
STANDARD = Interval(-np.inf, np.inf, 1.0, 0.0, 1.0)


def as_normal(circuit: Circuit, members: tuple[int, ...]) -> Normal:
    """The product of Gaussian leaves, over one variable or several each."""
    parts = [normals(circuit).get(node) or _bell(circuit, node) for node in members]
    variables, means, covariances = zip(*parts, strict=True)
    together = Normal(np.concatenate(variables), np.concatenate(means), block_diag(*covariances))
    return together.marginal(np.argsort(together.variables))


def is_normal(circuit: Circuit, node: int) -> bool:
    """A whole Gaussian, whose variance fits in a float."""
    bell = leaf_operations(circuit)[node] == BELLS
    return node in circuit.covariances or (bell and 1e-150 < circuit.leaf(node).intervals[0].scale < 1e150)


def _bell(circuit: Circuit, node: int) -> Normal:
    piece = circuit.leaf(node).intervals[0]
    return Normal(circuit.graph.variable[[node]], np.array([piece.location]), np.array([[piece.scale**2]]))


def normal_likeness(p: list[Normal], q: list[Normal]) -> Steps[Floats]:
    """Bhattacharyya coefficients. Where whole covariances cost too much, each variable is a block of its own."""
    # The axes are [Gaussian, block, variable, variable].
    means = np.array([normal.mean for normal in p + q])[:, None]
    matrices = np.array([normal.covariance for normal in p + q])[:, None]
    if len(p) * len(q) * matrices[0].size > MOST_NORMAL_ENTRIES:
        means, matrices = means[:, 0, :, None], np.diagonal(matrices[:, 0], axis1=1, axis2=2)[..., None, None]
    own, logs = np.linalg.slogdet(matrices)[1], []
    for at in range(len(p)):
        yield
        middle, gap = (matrices[at] + matrices[len(p) :]) / 2, (means[len(p) :] - means[at])[..., None]
        squares = (gap * np.linalg.solve(middle, gap)).sum(axis=(2, 3))
        logs.append(((own[at] + own[len(p) :]) / 4 - np.linalg.slogdet(middle)[1] / 2 - squares / 8).sum(axis=1))
    return np.exp(logs)


def independent_factors(p: Normal, q: Normal) -> list[Interval]:
    """The factors of q, in coordinates in which p is standard and q has no correlation. L1 is the same there."""
    whitening = p.whitening()
    axes, scales, _ = np.linalg.svd(whitening @ np.linalg.cholesky(q.covariance))
    means = axes.T @ (whitening @ (q.mean - p.mean))
    return [STANDARD._replace(location=mean, scale=scale) for mean, scale in zip(means, scales, strict=True)]
