"""How far a number is from what the other columns predict, by a polynomial in each cell of their space."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.cells import VoronoiCells
from pcdist.logs.scores.hypotheses import Hypothesis, Singles
from pcdist.runtime.kernel import kernel

MOST_TERMS, FEW_TERMS, HIGHEST_DEGREE = 300, 130, 6
"""Of a polynomial. Its fit costs the cube of the terms, so one that is refined or only worded has few."""
_MOST_CELLS = 8
_ROWS_PER_TERM = 8
_LEAST_ERROR = 1e-9
"""Of a column's variance. What is left below this is rounding."""


class _Ridge(NamedTuple):
    linear: float
    """The penalty for each row on a linear term."""
    growth: float
    """Its factor for each further degree."""


_RIDGES = (_Ridge(1e-7, 4.0), _Ridge(1e-4, 10.0), _Ridge(1e-4, 40.0), _Ridge(1e-3, 100.0))
"""From nearly none to nearly linear. Generalised cross-validation chooses."""


class _Products(NamedTuple):
    """Of all terms with each other, summed over one cell's rows."""

    sums: Floats
    rows: int


class Solution(NamedTuple):
    """In one cell, for each column as the target."""

    weights: Floats
    """On all terms, whose sum is the residual: the target's own has weight 1."""
    errors: Floats
    """The expected square of a new row's residual, by generalised cross-validation."""


class Inputs(NamedTuple):
    numbers: Singles
    indicators: Singles
    covariate: Singles | None = None
    """A further input that the residuals keep, so that a fault is not taken for noise."""


class Regression:
    """Each of some numbers given the others and some indicators, from one matrix of products for each cell."""

    def __init__(self, columns: Integers, inputs: Inputs, cells: VoronoiCells, degree: int) -> None:
        self.columns, self.cells, self._monomials = columns, cells, _Monomials(len(columns), degree)
        products = self._products(inputs)
        ridge = self._best_ridge(products[int(cells.shares.argmax())]) if degree > 1 else _RIDGES[0]
        solutions = [self._solve(each, ridge) for each in products]
        # The covariate's weight is the last. Without it, a fault stays in the residual.
        terms = len(self._monomials.degrees) + len(inputs.indicators)
        weights = np.array([solution.weights[:, :terms] for solution in solutions])
        self._weights = (weights * cells.deviations[:, :, None]).astype(np.float32)
        errors = np.array([solution.errors for solution in solutions])
        errors = errors * cells.deviations**2 + _LEAST_ERROR
        self.errors = np.exp(np.average(np.log(errors), axis=0, weights=cells.shares))
        self._scales = np.sqrt(errors + self.errors / 100).astype(np.float32)

    @classmethod
    def flexible(cls, columns: Integers, inputs: Inputs, generator: np.random.Generator) -> Self:
        """With as many cells and terms as the rows can bear. With a covariate, a network will refine it."""
        rows = inputs.numbers.shape[1]
        degree = degree_for(len(columns), rows, MOST_TERMS if inputs.covariate is None else FEW_TERMS)

        def affordable_cells(degree: int, rows_per_term: int) -> int:
            terms = math.comb(len(columns) + degree, degree)
            return min(max(rows // (rows_per_term * terms), 1), _MOST_CELLS)

        fewest, most = affordable_cells(degree, 5), affordable_cells(min(degree, 2), 3)
        return cls(columns, inputs, VoronoiCells.fitted(inputs.numbers, fewest, most, generator), degree)

    def residuals(self, inputs: Inputs) -> tuple[Singles, Singles]:
        """Of each column, and how large they usually are at each row."""
        rows, indicators, _ = inputs
        cell, residuals = self.cells.of(rows), np.empty_like(rows)
        for at, weights in enumerate(self._weights):
            inside = np.flatnonzero(cell == at)
            residuals[:, inside] = weights @ self._terms(rows.take(inside, 1), indicators.take(inside, 1), at)
        return residuals, self._scales[cell].T

    def _terms(self, rows: Singles, extras: Singles, cell: int) -> Singles:
        local = (rows - self.cells.means[cell, :, None]) / self.cells.deviations[cell, :, None]
        return self._monomials.of(local, extras)

    def _products(self, inputs: Inputs) -> list[_Products]:
        """For each cell, without its outliers."""
        rows, indicators, covariate = inputs
        extras = indicators if covariate is None else np.vstack([indicators, covariate - covariate.mean()])
        cell = self.cells.of(rows)
        usual = self.cells.usual(self.cells.distances(rows, cell))
        products = []
        for number in range(len(self.cells.means)):
            inside = usual & (cell == number)
            terms = self._terms(rows[:, inside], extras[:, inside], number).astype(float)
            products.append(_Products(terms @ terms.T, max(terms.shape[1], 1)))
        return products

    def _best_ridge(self, products: _Products) -> _Ridge:
        return min(_RIDGES, key=lambda ridge: np.log(self._solve(products, ridge).errors + _LEAST_ERROR).sum())

    def _solve(self, products: _Products, ridge: _Ridge) -> Solution:
        """One inverse serves all targets: the block of a target's terms is their precision given the rest.

        The error is the mean square over (1 − d/n)², for n rows and d effective parameters.
        """
        (sums, rows), degrees, holders = products, self._monomials.degrees, self._monomials.holders
        powers = np.append(degrees - 1.0, np.zeros(len(sums) - len(degrees)))
        penalties = rows * ridge.linear * ridge.growth**powers
        inverse = _inverse(sums + np.diag(penalties))
        blocks = holders[:, :, None], holders[:, None, :]
        covariances = np.array([_inverse(block) for block in inverse[blocks]])
        weights = (covariances[:, :1] @ inverse[holders])[:, 0]

        # The ridge takes trace(inverse × penalties) parameters away, less those of the target's own terms.
        shrunk_in_own = (covariances * ((inverse * penalties) @ inverse)[blocks]).sum(axis=(1, 2))
        shrunk = np.diag(inverse) @ penalties - shrunk_in_own
        free_share = 1 - (len(sums) - holders.shape[1] - shrunk) / rows
        squares = ((weights @ sums) * weights).sum(axis=1).clip(0) / rows
        return Solution(weights, np.where(free_share > 0.2, squares / free_share.clip(0.2) ** 2, 1.0))


class ResidualScores:
    """The residuals of the columns that one regression explains best, their squares, and their products with
    the columns themselves, which move when a column is scaled.
    """

    def __init__(self, regression: Regression, targets: Integers, labels: Integers) -> None:
        self.regression, self.targets, self.columns, self.labels = regression, targets, regression.columns, labels
        own = [(column,) for column in regression.columns[targets].tolist()]
        details = [(self, target) for target in targets.tolist()]
        self.hypotheses: list[Hypothesis] = []
        for kind in (hypotheses.OFFSET, hypotheses.SCATTER, hypotheses.GAIN):
            self.hypotheses += hypotheses.singles(kind, own, len(self.hypotheses), details)
        self.size = len(self.hypotheses)

    def __call__(self, rows: Singles, indicators: Singles) -> Singles:
        residuals, scales = self.regression.residuals(Inputs(rows, indicators))
        standard = (residuals[self.targets] / scales[self.targets]).clip(-4, 4)
        return np.vstack([standard, standard**2 * np.float32(0.7), standard * rows[self.targets].clip(-4, 4)])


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

    def of(self, rows: Singles, extras: Singles) -> Singles:
        """With the `extras` after them. Beyond its cell's rows, only the linear part of a polynomial goes on."""
        terms = np.empty((len(self.degrees) + len(extras), rows.shape[1]), np.float32)
        terms[0], terms[1 : 1 + len(rows)], terms[len(self.degrees) :] = 1, rows.clip(-5, 5), extras
        _multiply(terms, self._parents, 1 + self._last, 1 + len(rows))
        terms[1 : 1 + len(rows)] = rows
        return terms


@kernel
def _multiply(terms: Singles, left: Integers, right: Integers, first: int) -> None:
    """From the `first` on, each term becomes the product of two earlier ones."""
    for term in range(first, len(left)):
        product, one, other = terms[term], terms[left[term]], terms[right[term]]
        for row in range(len(product)):
            product[row] = one[row] * other[row]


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
