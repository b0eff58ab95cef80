"""Seeded random circuits, small enough for brute force."""

import numpy as np

from pcdist import CircuitBuilder, Variable
from pcdist.circuit.circuit import LEAF, SUM

MIXED = (
    Variable("a", "continuous"),
    Variable("b", "continuous"),
    Variable("count", "integer"),
    Variable("grasp", "symbolic", ("front", "left", "side", "top")),
)
VALUES = 4
"""Each variable lives on this many units: the stretches [0, 1] … [3, 4], the integers 0 … 3, or four labels."""


def binary_variables(count):
    return tuple(Variable(f"x{number}", "integer") for number in range(1, count + 1))


def random_circuit(seed, variables=MIXED, *, deterministic=False, gaussians=False, points=True, units=VALUES):
    """A DAG with nested sums, shared nodes and products that split their variables in any way."""
    random = np.random.default_rng(seed)
    builder = CircuitBuilder(variables)
    made = {}

    def leaf(variable, allowed):
        if variable.kind != "continuous":
            kept = [unit for unit in allowed if random.random() < 0.85] or allowed
            values = [variable.labels[unit] if variable.labels else unit for unit in kept]
            return builder.discrete(variable.name, dict(zip(values, shares(len(kept)), strict=True)))
        if gaussians and not deterministic and random.random() < 0.5:
            return builder.gaussian(variable.name, random.uniform(0, units), random.uniform(0.4, 1.5))
        pieces = [piece(variable.name, unit) for unit in allowed]
        if not deterministic and random.random() < 0.5:
            pieces.append(builder.uniform(variable.name, random.integers(2) + 0.5, 2.5 + random.integers(2)))
        return builder.sum(pieces, shares(len(pieces)))

    def piece(name, unit):
        if points and random.random() < 0.15:
            return builder.dirac(name, unit + 0.5)
        lower, upper = unit + random.choice([0, 0, 0.25]), unit + random.choice([1, 1, 0.75])
        if gaussians and random.random() < 0.5:
            location, scale = unit + random.uniform(-0.5, 1.5), random.uniform(0.3, 1.5)
            return builder.gaussian(name, location, scale, lower=lower, upper=upper)
        return builder.uniform(name, lower, upper)

    def shares(count):
        return random.dirichlet(np.full(count, 2.0)).tolist()

    def node(box, depth):
        key = tuple((variable.name, tuple(allowed)) for variable, allowed in box)
        if key not in made or not (deterministic or random.random() < 0.3):
            made[key] = fresh(box, depth)
        return made[key]

    def fresh(box, depth):
        if len(box) == 1:
            return leaf(*box[0])
        box = [box[index] for index in random.permutation(len(box))]
        variable, allowed = box[0]
        if depth < 4 and len(allowed) > 1 and random.random() < 0.65:
            shuffled, cut = random.permutation(allowed).tolist(), random.integers(1, len(allowed))
            halves = [sorted(shuffled[:cut]), sorted(shuffled[cut:]) if deterministic else allowed]
            return builder.sum([node([(variable, half), *box[1:]], depth + 1) for half in halves], shares(2))
        cut = random.integers(1, len(box))
        parts = [sorted(part, key=lambda entry: entry[0].name) for part in (box[:cut], box[cut:])]
        return builder.product([node(part, depth + 1) for part in parts])

    return builder.build(node([(variable, list(range(units))) for variable in variables], 0))


def rebuilt(circuit, *, shuffle_seed=None, unit=1.0):
    """A copy with the children of every node shuffled, or with continuous variables in another unit."""
    random = np.random.default_rng(shuffle_seed)
    builder = CircuitBuilder(circuit.variables)
    for node in range(circuit.nodes):
        children, weights = circuit.children(node), circuit.weights(node)
        order = range(len(children)) if shuffle_seed is None else random.permutation(len(children))
        if circuit.graph.kind[node] == LEAF:
            variable, leaf = circuit.variables[circuit.graph.variable[node]], circuit.leaf(node)
            factor = unit if variable.kind == "continuous" else 1.0
            points = [point._replace(value=point.value * factor) for point in leaf.points]
            fields = ("lower", "upper", "location", "scale")
            intervals = [
                piece._replace(**{name: getattr(piece, name) * factor for name in fields})
                for piece in leaf.intervals
            ]
            builder.leaf(variable.name, points, intervals)
        elif circuit.graph.kind[node] == SUM:
            builder.sum([children[at] for at in order], [weights[at] for at in order])
        else:
            builder.product([children[at] for at in order])
    return builder.build(circuit.root)
