"""Seeded tables and circuits of a chosen size."""

from itertools import pairwise
from typing import Any

import numpy as np

import pcdist
from pcdist.circuit.leaves import Interval

JOINTS, TASKS = 7, 6
LINKS = np.linspace(0.4, 0.1, JOINTS)


def arm_columns(rows: int, seed: int) -> dict[str, Any]:
    """A simulated arm, in 11 columns. Each task has its own pose, which the seed shifts a little."""
    random = np.random.default_rng(seed)
    poses = np.random.default_rng(0).uniform(-1.5, 1.5, (TASKS, JOINTS)) + random.normal(0, 0.05, (TASKS, JOINTS))
    task = random.integers(TASKS, size=rows)
    joints = poses[task] + random.normal(0, 0.3, (rows, JOINTS))
    pitch = np.cumsum(joints[:, 1:], axis=1)
    reach, height = np.cos(pitch) @ LINKS[1:], LINKS[0] + np.sin(pitch) @ LINKS[1:]
    tool = {"tool_x": reach * np.cos(joints[:, 0]), "tool_y": reach * np.sin(joints[:, 0]), "tool_z": height}
    return {f"joint_{number + 1}": joints[:, number] for number in range(JOINTS)} | {"task": task} | tool


def histograms(seed: int, variables: int, bins: int) -> pcdist.Circuit:
    """Two of these have bins^variables cells, each with its own ratio, so the exact answer takes long."""
    random, names = np.random.default_rng(seed), [f"x{number}" for number in range(variables)]
    builder = pcdist.CircuitBuilder(pcdist.Variable(name, "continuous") for name in names)
    stretches, leaves = list(pairwise(np.linspace(0, 1, bins + 1))), []
    for name in names:
        masses = random.dirichlet(np.full(bins, 30.0))
        pieces = [Interval(lower, upper, mass) for (lower, upper), mass in zip(stretches, masses, strict=True)]
        leaves.append(builder.leaf(name, intervals=pieces))
    return builder.build(builder.product(leaves))


def hidden_chain(seed: int, steps: int, states: int) -> pcdist.Circuit:
    """A hidden Markov chain with a Gaussian for each state."""
    random, names = np.random.default_rng(seed), [f"x{number}" for number in range(steps)]
    builder = pcdist.CircuitBuilder(pcdist.Variable(name, "continuous") for name in names)
    moves, means = random.dirichlet(np.ones(states), states), random.normal(size=states)
    given_state = [builder.gaussian(names[-1], mean, 1) for mean in means]
    for name in reversed(names[:-1]):
        given_state = [
            builder.product([builder.gaussian(name, mean, 1), builder.sum(given_state, weights)])
            for mean, weights in zip(means, moves, strict=True)
        ]
    return builder.build(builder.sum(given_state, [1 / states] * states))
