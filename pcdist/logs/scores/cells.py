"""Cuts the space of some columns into cells around k-means centres, with a Gaussian in each."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores.hypotheses import Singles

_SEARCHED_ROWS = 1500
"""The number of cells is chosen on so many, which bounds the time."""
_PATIENCE = 3
"""Further centres that may fail to lower BIC."""
_CANDIDATES = 6
"""Rows that are tried as each new centre."""
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class VoronoiCells:
    """A row belongs to the nearest centre. The likeliest Gaussian could cut along a fault, and hide it."""

    means: Singles
    covariances: Floats
    shares: Floats

    @classmethod
    def fitted(cls, rows: Singles, fewest: int, most: int, generator: np.random.Generator) -> Self:
        """Of `rows`, columns by rows in any order. BIC chooses the number of cells, and outliers do not count."""
        searched = rows[:, generator.permutation(rows.shape[1])[:_SEARCHED_ROWS]]
        # BIC charges log(n) / 2 for each parameter of a cell. The searched rows pay their share of that.
        parameters = (len(rows) + 1) * (len(rows) + 2) / 2
        penalty = parameters * math.log(rows.shape[1]) / 2 * searched.shape[1] / rows.shape[1]
        cells = cls._cheapest(searched, penalty, fewest, most, generator)
        cell = cells.of(rows)
        for _ in range(2):
            usual = cells.usual(cells.distances(rows, cell))
            cells = cls._around(rows[:, usual], cell[usual])
            cell = cells.of(rows)
        return cells

    @classmethod
    def _cheapest(
        cls, rows: Singles, penalty: float, fewest: int, most: int, generator: np.random.Generator
    ) -> Self:
        """Adds centres until the last few have not lowered −log likelihood + `penalty` for each."""
        centres = rows.mean(axis=1)[None]
        while len(centres) < fewest:
            centres = _with_another(rows, centres, generator)
        tried = []
        while True:
            cells = cls._around(rows, _nearest(rows, centres))
            entropy = cells.shares @ (np.linalg.slogdet(cells.covariances)[1] / 2 - np.log(cells.shares))
            tried.append((entropy * rows.shape[1] + penalty * len(centres), len(centres), cells))
            _, best_count, best = min(tried)
            if len(centres) >= min(most, best_count + _PATIENCE):
                return best
            centres = _with_another(rows, centres, generator)

    @classmethod
    def _around(cls, rows: Singles, cell: Integers) -> Self:
        """A cell with too few rows for a covariance is given up, so its rows count as unusual."""
        counts = np.bincount(cell)
        kept = np.flatnonzero(counts >= min(max(3 * len(rows), len(cell) // 100), counts.max()))
        members = [rows[:, cell == each].astype(float) for each in kept]
        means = np.array([each.mean(axis=1) for each in members])
        centred = [each - mean[:, None] for each, mean in zip(members, means, strict=True)]
        covariances = np.array([each @ each.T / each.shape[1] for each in centred])
        return cls(
            means.astype(np.float32), covariances + _LEAST_VARIANCE * np.eye(len(rows)), counts[kept] / len(cell)
        )

    @cached_property
    def deviations(self) -> Singles:
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2)).astype(np.float32)

    @cached_property
    def _whiteners(self) -> Singles:
        return np.linalg.inv(np.linalg.cholesky(self.covariances)).astype(np.float32)

    @property
    def unexplained(self) -> Floats:
        """The share of each column's variance within the cells that the other columns leave."""
        precisions = np.diagonal(np.linalg.inv(self.covariances), axis1=1, axis2=2)
        return np.exp(np.average(-np.log(precisions * self.deviations**2), axis=0, weights=self.shares))

    def of(self, rows: Singles) -> Integers:
        return _nearest(rows, self.means)

    def standardised(self, rows: Singles, cell: Integers) -> Singles:
        return (rows - self.means[cell].T) / self.deviations[cell].T

    def misfits(self, standardised: Floats, cell: Integers) -> Floats:
        """How far each number is from what the others imply in its cell, in standard deviations of that."""
        precisions = np.linalg.inv(self.covariances)
        weights = precisions / np.sqrt(np.diagonal(precisions, axis1=1, axis2=2))[:, :, None]
        misfits = np.empty_like(standardised)
        for number, own in enumerate(weights * self.deviations[:, None, :]):
            misfits[:, cell == number] = own @ standardised[:, cell == number]
        return misfits

    def distances(self, rows: Singles, cell: Integers) -> Singles:
        """Squared, by Mahalanobis, from each row's own cell."""
        distances = np.empty(len(cell), np.float32)
        for at, whitener in enumerate(self._whiteners):
            inside = np.flatnonzero(cell == at)
            distances[inside] = ((whitener @ (rows.take(inside, 1) - self.means[at, :, None])) ** 2).sum(axis=0)
        return distances

    def usual(self, distances: Singles) -> NDArray[np.bool_]:
        """All but outliers, and at least nine in ten."""
        columns = self.means.shape[1]
        return distances <= max(columns + 9 * math.sqrt(2 * columns), np.quantile(distances, 0.9))


def _squares(rows: Singles, centres: Singles) -> Singles:
    """Squared distances, less the rows' own squares."""
    return (centres**2).sum(axis=1)[:, None] - 2 * centres @ rows


def _nearest(rows: Singles, centres: Singles) -> Integers:
    return _squares(rows, centres).argmin(axis=0)


def _with_another(rows: Singles, centres: Singles, generator: np.random.Generator) -> Singles:
    """A step of greedy k-means++, and a few of Lloyd's."""
    nearest = _squares(rows, centres).min(axis=0)
    chances = (nearest + (rows**2).sum(axis=0)).clip(1e-9).astype(float)
    candidates = rows.T[generator.choice(len(chances), _CANDIDATES, p=chances / chances.sum())]
    errors = np.minimum(_squares(rows, candidates), nearest).sum(axis=1)
    centres = np.vstack([centres, candidates[errors.argmin()]])
    for _ in range(4):
        member = (_nearest(rows, centres) == np.arange(len(centres))[:, None]).astype(np.float32)
        centres = (member @ rows.T + 1e-3 * centres) / (member.sum(axis=1, keepdims=True) + 1e-3)
    return centres
