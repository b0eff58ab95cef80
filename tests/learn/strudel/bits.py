"""Small tables of bits, and plain answers about circuits over them."""

import itertools

import numpy as np

from pcdist import Table, Variable
from pcdist.circuit.circuit import LEAF, SUM


def table(rows):
    rows = np.array(rows, np.float64)
    return Table(tuple(Variable(f"x{number + 1}", "integer") for number in range(rows.shape[1])), rows)


def clustered(count, *, seed=0, columns=7, model=0):
    """Noisy copies of three patterns, which no tree describes."""
    patterns = np.random.default_rng(model).random((3, columns)) < 0.5
    generator = np.random.default_rng(seed)
    return table(patterns[generator.integers(3, size=count)] ^ (generator.random((count, columns)) < 0.12))


def states(count):
    return np.array(list(itertools.product((0.0, 1.0), repeat=count)))


def probabilities(circuit, rows=None):
    """Of these rows, or of every state, by the definition of a circuit."""
    rows = states(len(circuit.variables)) if rows is None else rows
    values = []
    for node in range(circuit.nodes):
        below = [values[child] for child in circuit.children(node)]
        if circuit.graph.kind[node] == LEAF:
            column = rows[:, circuit.graph.variable[node]]
            values.append(sum(mass * (column == value) for value, mass in circuit.leaf(node).points))
        elif circuit.graph.kind[node] == SUM:
            values.append(np.dot(circuit.weights(node), below))
        else:
            values.append(np.prod(below, axis=0))
    return values[-1]
