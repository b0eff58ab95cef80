"""Seeded hidden Markov chains, and the L1 of two mixtures by quadrature."""

import numpy as np
from scipy import special

from benchmarks.mixtures import names
from pcdist import CircuitBuilder, Variable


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
