"""Gaussian leaves over several variables.

Such a leaf is stored as the product of its one-variable marginals, with an entry in `Circuit.covariances`. So
whatever looks only at scopes, supports or single variables is right without knowing of it. Whatever multiplies
the marginals must either read the covariance or call `refuse_multivariate`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcdist.circuit.assembly import Node
from pcdist.circuit.circuit import LEAF, PRODUCT, Circuit, Floats, Integers, derived
from pcdist.circuit.leaves import Interval, Leaf
from pcdist.circuit.spans import owners
from pcdist.errors import InvalidCircuit, Unsupported

ASYMMETRY = 1e-6
"""As a share of the two standard deviations. Rounding to 32 bits leaves less."""
LEAST_EIGENVALUE = 1e-14
"""Of the correlations. Below it, rounding decides whether the matrix is positive definite."""


class Normal(NamedTuple):
    """The variables are indexes into the circuit's, in rising order."""

    variables: Integers
    mean: Floats
    covariance: Floats

    def marginal(self, kept: np.ndarray) -> "Normal":
        """`kept` is a mask, or places among this Gaussian's own variables."""
        return Normal(self.variables[kept], self.mean[kept], self.covariance[np.ix_(kept, kept)])

    def given(self, pinned: np.ndarray, values: Floats) -> "Normal":
        """The Gaussian of the other variables, where those of the mask `pinned` have these values."""
        order, count = np.argsort(~pinned, kind="stable"), len(values)
        root = np.linalg.cholesky(self.marginal(order).covariance)
        shift = root[count:, :count] @ (self.marginal(pinned).whitening() @ (values - self.mean[pinned]))
        rest = root[count:, count:] @ root[count:, count:].T
        return Normal(self.variables[~pinned], self.mean[~pinned] + shift, (rest + rest.T) / 2)

    def whitening(self) -> Floats:
        """The lower triangle W for which W(x − mean) is standard normal."""
        scales = np.sqrt(np.diag(self.covariance))
        return np.tril(np.linalg.inv(np.linalg.cholesky(self.covariance / scales / scales[:, None]))) / scales

    def halfway(self, other: "Normal") -> tuple["Normal", float]:
        """√(self × other), as a Gaussian and its mass, which is the Bhattacharyya coefficient."""
        whitening = self._replace(covariance=(self.covariance + other.covariance) / 2).whitening()
        own, others = whitening @ self.covariance, whitening @ other.covariance
        gap = whitening @ (other.mean - self.mean)
        heights = [np.log(np.diag(each)).sum() for each in (whitening, self.whitening(), other.whitening())]
        mass = np.exp(heights[0] - (heights[1] + heights[2]) / 2 - gap @ gap / 8)
        return Normal(self.variables, self.mean + own.T @ gap / 2, own.T @ others), float(mass)

    def log_density(self, rows: Floats) -> Floats:
        whitening = self.whitening()
        squares = np.square((rows - self.mean) @ whitening.T).sum(axis=-1)
        return np.log(np.diag(whitening)).sum() - (squares + len(self.mean) * np.log(2 * np.pi)) / 2


@derived
def normals(circuit: Circuit) -> dict[int, Normal]:
    """By node."""
    found = {}
    for node, covariance in circuit.covariances.items():
        leaves = np.array(circuit.children(node))
        leaves = leaves[np.argsort(circuit.graph.variable[leaves])]
        means = circuit.intervals.location[circuit.intervals.start[leaves]]
        found[node] = Normal(circuit.graph.variable[leaves], means, covariance)
    return found


def marginal_leaves(circuit: Circuit) -> set[int]:
    """The leaves that only stand for the variables of a multivariate one."""
    inside = np.isin(owners(circuit.graph.start), list(circuit.covariances))
    return set(np.setdiff1d(circuit.graph.child[inside], circuit.graph.child[~inside]).tolist())


def add_normal(nodes: list[Node], normal: Normal) -> int:
    """Append a Gaussian over one variable or more, and return its number."""
    first, scales = len(nodes), np.sqrt(np.diag(normal.covariance))
    for variable, location, scale in zip(normal.variables.tolist(), normal.mean, scales, strict=True):
        nodes.append(Node(LEAF, (), (), variable, Leaf((), [Interval(-np.inf, np.inf, 1.0, location, scale)])))
    if len(scales) > 1:
        nodes.append(Node(PRODUCT, range(first, len(nodes)), [1.0] * len(scales), covariance=normal.covariance))
    return len(nodes) - 1


def checked_moments(names: Sequence[str], mean: Any, covariance: Any) -> tuple[Floats, Floats]:
    """As arrays, with the covariance made symmetric to the last digit."""
    size = len(names)
    try:
        mean, covariance = np.array(mean, np.float64), np.array(covariance, np.float64)
    except (TypeError, ValueError, OverflowError):
        mean = covariance = np.empty(0)
    if mean.shape != (size,) or covariance.shape != (size, size):
        raise InvalidCircuit(
            f"its {size} variables need {size} means, and a covariance of {size} × {size} numbers"
        )
    if not (np.isfinite(mean).all() and np.isfinite(covariance).all()):
        raise InvalidCircuit("a Gaussian's mean and covariance must be finite")
    for name, variance in zip(names, np.diag(covariance), strict=True):
        if not variance > 0:
            raise InvalidCircuit(f"the covariance is not positive definite: {name!r} has the variance {variance}")
    scales = np.sqrt(np.diag(covariance))
    with np.errstate(over="ignore"):
        correlations = np.clip(covariance / scales / scales[:, None], -2, 2)
    for row, column in np.argwhere(np.abs(correlations - correlations.T) > ASYMMETRY)[:1]:
        raise InvalidCircuit(
            f"the covariance is not symmetric: that of {names[row]!r} and {names[column]!r} is both "
            f"{covariance[row, column]} and {covariance[column, row]}"
        )
    if np.linalg.eigvalsh(correlations + correlations.T)[0] < 2 * LEAST_EIGENVALUE:
        raise InvalidCircuit(
            "the covariance is not positive definite: some combination of the variables has no positive "
            "variance. If one follows from the others, leave it out or add a little to the diagonal"
        )
    return mean, np.where(covariance == covariance.T, covariance, covariance / 2 + covariance.T / 2)


def refuse_multivariate(operation: str, *circuits: Circuit) -> None:
    for circuit in circuits:
        for normal in normals(circuit).values():
            names = ", ".join(repr(circuit.variables[index].name) for index in normal.variables[:3])
            raise Unsupported(
                f"{operation} cannot take a multivariate Gaussian leaf, such as the one over "
                f"{names}{', …' * (len(normal.variables) > 3)}."
            )
