"""How far a number is from what the other columns imply, by a polynomial in each cell of their space."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from pcdist.analysis.sources.scores import probes
from pcdist.analysis.sources.scores.cells import Cells
from pcdist.analysis.sources.scores.probes import Singles
from pcdist.circuit.circuit import Floats, Integers

MOST_TERMS, FEW_TERMS, HIGHEST_DEGREE = 300, 130, 6
_MOST_CELLS = 8
_ROWS_PER_TERM = 8
_RIDGES = ((1e-7, 4.0), (1e-4, 10.0), (1e-4, 40.0), (1e-3, 100.0))
"""The penalty for each row on linear terms, and its growth with each degree."""
_LEAST_ERROR = 1e-9
"""Of a column's variance. What is left below this is rounding."""


class Solution(NamedTuple):
    """In one cell, for each column as the target."""

    weights: Floats
    """On all terms, whose sum is the residual: the target's own has weight 1."""
    errors: Floats
    """The expected square of a new row's residual, by generalised cross-validation."""


class Inputs(NamedTuple):
    numbers: Singles
    indicators: Singles
    side: Singles | None = None
    """Where the rows' sides may be known, they are an input too, so that a fault is not taken for noise."""


class Regression:
    """Each of some numbers given the others and some indicators, from one matrix of products for each cell."""

    def __init__(self, columns: Integers, inputs: Inputs, cells: Cells, degree: int) -> None:
        self.columns, self.cells, self._monomials = columns, cells, _Monomials(len(columns), degree)
        rows, indicators, side = inputs
        cell = cells.of(rows)
        usual = cells.usual(cells.distances(rows, cell))
        extras = indicators if side is None else np.vstack([indicators, side - side.mean()])
        members = [usual & (cell == at) for at in range(len(cells.means))]
        terms = (self._terms(rows[:, own], extras[:, own], at).astype(float) for at, own in enumerate(members))
        moments = [(each @ each.T, max(each.shape[1], 1)) for each in terms]
        largest = moments[int(cells.shares.argmax())]
        ridges = _RIDGES if degree > 1 else _RIDGES[:1]
        ridge = min(ridges, key=lambda ridge: np.log(self._solve(*largest, ridge).errors + _LEAST_ERROR).sum())
        weights, errors = map(np.array, zip(*(self._solve(*each, ridge) for each in moments), strict=True))
        known = weights[:, :, : len(self._monomials.degrees) + len(indicators)]
        self._weights = (known * cells.deviations[:, :, None]).astype(np.float32)
        errors = errors * cells.deviations**2 + _LEAST_ERROR
        self.errors = np.exp(np.average(np.log(errors), axis=0, weights=cells.shares))
        self._scales = np.sqrt(errors + self.errors / 100).astype(np.float32)

    @classmethod
    def flexible(cls, columns: Integers, inputs: Inputs, generator: np.random.Generator) -> Self:
        """With as many cells and terms as the rows can bear. With known sides, a network will refine it."""
        rows = inputs.numbers.shape[1]
        degree = degree_for(len(columns), rows, MOST_TERMS if inputs.side is None else FEW_TERMS)
        fewest, most = (
            min(max(rows // (each * math.comb(len(columns) + power, power)), 1), _MOST_CELLS)
            for each, power in ((5, degree), (3, min(degree, 2)))
        )
        return cls(columns, inputs, Cells.fitted(inputs.numbers, fewest, most, generator), degree)

    def residuals(self, inputs: Inputs) -> tuple[Singles, Singles]:
        """Of each column, and how large they usually are at each row."""
        rows, indicators, _ = inputs
        cell, residuals = self.cells.of(rows), np.empty_like(rows)
        for at, weights in enumerate(self._weights):
            inside = cell == at
            residuals[:, inside] = weights @ self._terms(rows[:, inside], indicators[:, inside], at)
        return residuals, self._scales[cell].T

    def _terms(self, rows: Singles, extras: Singles, cell: int) -> Singles:
        local = (rows - self.cells.means[cell, :, None]) / self.cells.deviations[cell, :, None]
        return np.vstack([self._monomials.of(local), extras])

    def _solve(self, products: Floats, rows: int, ridge: tuple[float, float]) -> Solution:
        """One inverse serves all targets: the block of a target's terms is their precision given the rest."""
        degrees, holders = self._monomials.degrees, self._monomials.holders
        penalties = rows * ridge[0] * ridge[1] ** np.append(degrees - 1.0, np.zeros(len(products) - len(degrees)))
        inverse = _inverse(products + np.diag(penalties))
        blocks = holders[:, :, None], holders[:, None, :]
        covariances = np.array([_inverse(block) for block in inverse[blocks]])
        weights = (covariances[:, :1] @ inverse[holders])[:, 0]
        shrunk = np.diag(inverse) @ penalties - (covariances * ((inverse * penalties) @ inverse)[blocks]).sum(
            axis=(1, 2)
        )
        left = 1 - (len(products) - holders.shape[1] - shrunk) / rows
        squares = ((weights @ products) * weights).sum(axis=1).clip(0) / rows
        return Solution(weights, np.where(left > 0.2, squares / left.clip(0.2) ** 2, 1.0))


class ResidualScores:
    """The residuals of the columns that one regression explains best, and their squares."""

    def __init__(self, regression: Regression, targets: Integers, labels: Integers) -> None:
        self.regression, self.targets, self.columns, self.labels = regression, targets, regression.columns, labels
        own = [(column,) for column in regression.columns[targets].tolist()]
        details = [(self, target) for target in targets.tolist()]
        self.probes = probes.singles(probes.OFFSET, own, 0, details) + probes.singles(
            probes.SCATTER, own, len(own), details
        )
        self.size = len(self.probes)

    def __call__(self, rows: Singles, indicators: Singles) -> Singles:
        residuals, scales = self.regression.residuals(Inputs(rows, indicators))
        standard = (residuals[self.targets] / scales[self.targets]).clip(-4, 4)
        return np.vstack([standard, standard**2 * np.float32(0.7)])


class _Monomials:
    """All products of up to `degree` columns, by degree."""

    def __init__(self, columns: int, degree: int) -> None:
        factors = [
            each for size in range(degree + 1) for each in combinations_with_replacement(range(columns), size)
        ]
        number = {each: at for at, each in enumerate(factors)}
        self.degrees = np.array([len(each) for each in factors])
        self._parents = np.array([number[each[:-1]] for each in factors])
        self._last = np.array([each[-1] if each else 0 for each in factors])
        self.holders = np.array(
            [[number[each] for each in factors if column in each] for column in range(columns)]
        )
        """For each column, the terms that hold it, beginning with itself."""

    def of(self, rows: Singles) -> Singles:
        """Beyond its cell's rows, only the linear part of a polynomial goes on."""
        terms, bounded = np.ones((len(self.degrees), rows.shape[1]), np.float32), rows.clip(-5, 5)
        for degree in range(1, self.degrees[-1] + 1):
            at = slice(*np.searchsorted(self.degrees, [degree, degree + 1]))
            np.multiply(terms[self._parents[at]], bounded[self._last[at]], out=terms[at])
        terms[1 : 1 + len(rows)] = rows
        return terms


def degree_for(columns: int, rows: int, most_terms: int) -> int:
    most = min(most_terms, rows / _ROWS_PER_TERM)
    return max([1, *(each for each in range(2, HIGHEST_DEGREE + 1) if math.comb(columns + each, each) <= most)])


def _inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix. If rounding has made it otherwise, its diagonal is raised."""
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        return _inverse(matrix + np.diag(abs(np.diag(matrix)) * 1e-3 + 1e-9))
    upper = lapack.dpotri(factor)[0]
    return upper + upper.T - np.diag(np.diag(upper))
