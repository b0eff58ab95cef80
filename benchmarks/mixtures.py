"""Seeded mixtures of Gaussians, with their parameters for answers from SciPy."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from pcdist import Circuit, CircuitBuilder, Variable


def names(count: int) -> list[str]:
    return [f"x{number}" for number in range(count)]


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def circuit(self) -> Circuit:
        own = names(self.means.shape[1])
        builder = CircuitBuilder([Variable(name, "continuous") for name in own])
        parts = [builder.multivariate_gaussian(own, *each) for each in zip(*self[1:], strict=True)]
        return builder.build(builder.sum(parts, self.weights.tolist()))

    def log_density(self, points: np.ndarray, kept: slice | list[int] = slice(None)) -> np.ndarray:
        logs = [
            stats.multivariate_normal(mean[kept], covariance[kept][:, kept]).logpdf(points)
            for mean, covariance in zip(*self[1:], strict=True)
        ]
        return special.logsumexp(np.transpose(logs), b=self.weights, axis=-1)

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        counts = random.multinomial(count, self.weights)
        return np.vstack(
            [random.multivariate_normal(*each) for each in zip(self.means, self.covariances, counts, strict=True)]
        )

    def moved(self, seed: int, noise: float) -> "Mixture":
        """With noise on every parameter, and the components in another order."""
        random = np.random.default_rng([seed, 1])
        weights = self.weights * np.exp(noise * random.normal(size=self.weights.shape))
        shear = np.eye(self.means.shape[1]) + noise / 2 * random.normal(size=self.covariances.shape) * (
            self.covariances != 0
        )
        means = self.means + noise * random.normal(size=self.means.shape)
        order = random.permutation(len(weights))
        return Mixture(weights[order] / weights.sum(), means[order], (shear @ self.covariances @ shear.mT)[order])


def random_mixture(
    seed: int, components: int, variables: int, *, spread: float = 1.0, correlated: bool = True
) -> Mixture:
    random = np.random.default_rng(seed)
    roots = random.normal(size=(components, variables, variables + 2))
    covariances = roots @ roots.mT / (variables + 2) + 0.1 * np.eye(variables)
    means = spread * random.normal(size=(components, variables))
    weights = random.dirichlet(np.full(components, 4.0))
    return Mixture(weights, means, covariances if correlated else covariances * np.eye(variables))
