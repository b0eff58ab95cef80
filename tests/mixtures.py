"""Seeded overlapping mixtures, with their parameters for answers from SciPy."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from pcdist import CircuitBuilder, Variable


def names(count):
    return [f"x{number}" for number in range(count)]


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def circuit(self):
        own = names(self.means.shape[1])
        builder = CircuitBuilder([Variable(name, "continuous") for name in own])
        parts = [builder.multivariate_gaussian(own, *each) for each in zip(*self[1:], strict=True)]
        return builder.build(builder.sum(parts, self.weights.tolist()))

    def log_density(self, points, kept=slice(None)):
        logs = [
            stats.multivariate_normal(mean[kept], covariance[kept][:, kept]).logpdf(points)
            for mean, covariance in zip(*self[1:], strict=True)
        ]
        return special.logsumexp(np.transpose(logs), b=self.weights, axis=-1)

    def moved(self, seed, noise):
        """With noise on every parameter, and the components in another order."""
        random = np.random.default_rng([seed, 1])
        weights = self.weights * np.exp(noise * random.normal(size=self.weights.shape))
        shear = np.eye(self.means.shape[1]) + noise / 2 * random.normal(size=self.covariances.shape) * (
            self.covariances != 0
        )
        means = self.means + noise * random.normal(size=self.means.shape)
        order = random.permutation(len(weights))
        return Mixture(weights[order] / weights.sum(), means[order], (shear @ self.covariances @ shear.mT)[order])


def random_mixture(seed, components, variables, *, spread=1.0, correlated=True):
    random = np.random.default_rng(seed)
    roots = random.normal(size=(components, variables, variables + 2))
    covariances = roots @ roots.mT / (variables + 2) + 0.1 * np.eye(variables)
    means = spread * random.normal(size=(components, variables))
    weights = random.dirichlet(np.full(components, 4.0))
    return Mixture(weights, means, covariances if correlated else covariances * np.eye(variables))


def l1_by_quadrature(p, q, steps=500):
    """Of two `Mixture`s in two variables, to about 1e-4."""
    reach = np.abs(np.concatenate([p.means, q.means])).max() + 10
    axis, step = np.linspace(-reach, reach, steps, retstep=True)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    return np.abs(np.exp(p.log_density(points)) - np.exp(q.log_density(points))).sum() * step**2


def hidden_chain(seed, steps, states, *, noise=0.0, binary=False):
    """A hidden Markov chain. With `noise`, its parameters are moved and its states are in another order."""
    random, jitter = np.random.default_rng(seed), np.random.default_rng([seed, 1])

    def moved(shape):
        return random.normal(size=shape) + noise * jitter.normal(size=shape)

    first, moves, means = special.softmax(moved(states)), special.softmax(moved((states,) * 2), 1), moved(states)
    order = jitter.permutation(states) if noise else np.arange(states)
    builder = CircuitBuilder([Variable(name, "integer" if binary else "continuous") for name in names(steps)])
    later = []
    for name in names(steps):
        chances = special.expit(2 * means)
        leaves = [
            builder.discrete(name, {0: 1 - chances[state], 1: chances[state]})
            if binary
            else builder.gaussian(name, 2 * means[state], 1.0)
            for state in order
        ]
        nodes = [builder.product(each) for each in zip(leaves, later, strict=True)] if later else leaves
        later = [builder.sum(nodes, moves[state][order].tolist()) for state in order]
    return builder.build(builder.sum(nodes, first[order].tolist()))
