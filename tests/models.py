"""Circuits of a chosen shape and size, for tests and benchmarks."""

from itertools import pairwise

import numpy as np

from pcdist import CircuitBuilder, Variable
from pcdist.circuit.leaves import Interval
from tests.random_circuits import binary_variables


def independent(chances):
    """One coin for each chance of heads."""
    builder = CircuitBuilder(binary_variables(len(chances)))
    coins = [builder.discrete(f"x{at + 1}", {0: 1 - chance, 1: chance}) for at, chance in enumerate(chances)]
    return builder.build(builder.product(coins))


def product_of(tables):
    """One continuous variable for each list of intervals."""
    builder = CircuitBuilder(Variable(f"x{number}", "continuous") for number in range(len(tables)))
    leaves = [builder.leaf(f"x{number}", intervals=table) for number, table in enumerate(tables)]
    return builder.build(builder.product(leaves))


def histogram(random, lower, upper, bins):
    masses = random.dirichlet(np.full(bins, 30.0))
    edges = pairwise(np.linspace(lower, upper, bins + 1))
    return [Interval(left, right, mass) for (left, right), mass in zip(edges, masses, strict=True)]


def histograms(seed, variables, bins=16):
    """Two of these have bins^variables cells, each with its own ratio."""
    random = np.random.default_rng(seed)
    return product_of([histogram(random, 0, 1, bins) for _ in range(variables)])


def widened_tree(seed, overlap, variables=12, leaves=4, bins=6):
    """A tree that cuts its first variable, whose leaves reach `overlap` past each cut."""
    random = np.random.default_rng(seed)
    builder = CircuitBuilder(Variable(f"x{number}", "continuous") for number in range(variables))
    products = []
    for lower, upper in pairwise([0, *sorted(random.random(leaves - 1)), 1]):
        ends = [(lower - overlap, upper + overlap)] + [(0, 1)] * (variables - 1)
        tables = [builder.leaf(f"x{at}", intervals=histogram(random, *end, bins)) for at, end in enumerate(ends)]
        products.append(builder.product(tables))
    return builder.build(builder.sum(products, random.dirichlet(np.full(leaves, 5.0))))


def grasping(bowls=0.3, bowl_success=0.6, reach=1.0):
    """Cups succeed nine times in ten. x is uniform up to `reach`."""
    builder = CircuitBuilder(
        [
            Variable("object", "symbolic", ("bowl", "cup")),
            Variable("success", "symbolic", (False, True)),
            Variable("x", "continuous"),
        ]
    )
    shares = {"bowl": bowls, "cup": 1 - bowls}
    parts = [
        builder.product(
            [
                builder.discrete("object", {name: 1}),
                builder.discrete("success", {True: chance, False: 1 - chance}),
                builder.uniform("x", 0, reach),
            ]
        )
        for name, chance in (("bowl", bowl_success), ("cup", 0.9))
    ]
    return builder.build(builder.sum(parts, list(shares.values())))
