"""Slow, plain answers that share no code with the methods under test."""

import itertools

import numpy as np
from scipy import stats

from pcdist.circuit.align import align
from pcdist.circuit.circuit import LEAF, SUM


def cells(*circuits, refine=1):
    """For each variable, the (lower, upper) of every point and stretch that the circuits tell apart.

    Flat leaves are constant on them. With Gaussians, pass `refine` to cut each stretch into that many.
    """
    axes = []
    for index in range(len(circuits[0].variables)):
        points, edges = set(), set()
        for circuit in circuits:
            for node in np.flatnonzero(circuit.graph.variable == index):
                leaf = circuit.leaf(node)
                points.update(point.value for point in leaf.points)
                for piece in leaf.intervals:
                    reach = 9 * piece.scale or np.inf
                    edges.update(
                        [max(piece.lower, piece.location - reach), min(piece.upper, piece.location + reach)]
                    )
        stretches = [
            stretch
            for lower, upper in itertools.pairwise(sorted(edges))
            for stretch in itertools.pairwise(np.linspace(lower, upper, refine + 1))
        ]
        axes.append(np.array([(point, point) for point in sorted(points)] + stretches))
    return axes


def cell_masses(circuit, axes):
    """The mass of every cell of the grid, as an array with one axis for each variable."""
    return node_masses(circuit, axes)[-1]


def node_masses(circuit, axes):
    values = []
    for node in range(circuit.nodes):
        below = [values[child] for child in circuit.children(node)]
        if circuit.graph.kind[node] == LEAF:
            index = circuit.graph.variable[node]
            shape = [-1 if axis == index else 1 for axis in range(len(axes))]
            values.append(_leaf_masses(circuit.leaf(node), *axes[index].T).reshape(shape))
        elif circuit.graph.kind[node] == SUM:
            values.append(sum(weight * value for weight, value in zip(circuit.weights(node), below, strict=True)))
        else:
            values.append(below[0])
            for value in below[1:]:
                values[-1] = values[-1] * value
    return values


def _leaf_masses(leaf, lower, upper):
    masses = np.zeros(len(lower))
    for point in leaf.points:
        masses += point.mass * ((lower == point.value) & (upper == point.value))
    for piece in leaf.intervals:
        if piece.scale:
            ends = (np.array([piece.lower, piece.upper]) - piece.location) / piece.scale
            law = stats.truncnorm(*ends, piece.location, piece.scale)
            masses += piece.mass * (law.cdf(upper) - law.cdf(lower))
        else:
            inside = np.clip(upper, piece.lower, piece.upper) - np.clip(lower, piece.lower, piece.upper)
            masses += piece.mass * inside / (piece.upper - piece.lower)
    return masses


def pair_masses(p, q, refine=1):
    p, q = align(p, q)
    axes = cells(p, q, refine=refine)
    return cell_masses(p, axes).ravel(), cell_masses(q, axes).ravel()


def l1(p, q, refine=1):
    """Exact for flat leaves. With Gaussians it is a lower bound, whose error falls with the square of `refine`."""
    p_masses, q_masses = pair_masses(p, q, refine)
    return float(np.abs(p_masses - q_masses).sum())
