"""The mass of every leaf in each bin of its variable."""

import math
from collections.abc import Sequence

import numpy as np

from pcdist.circuit.circuit import LEAF, Circuit, Floats, Integers
from pcdist.circuit.gaussian import log_normal_mass
from pcdist.circuit.spans import owners
from pcdist.runtime.kernel import inner_kernel


def leaf_masses(circuit: Circuit, edges: Sequence[Floats]) -> tuple[Integers, Floats]:
    """Leaf n has `masses[rows[n]:rows[n + 1]]`. A bin holds its lower edge, and the edges run from −∞ to ∞."""
    graph = circuit.graph
    counts = np.array([len(each) - 1 for each in edges])
    first_bin = np.concatenate([[0], np.cumsum(counts)])
    rows = np.concatenate([[0], np.cumsum(np.where(graph.kind == LEAF, counts[graph.variable], 0))])
    masses = np.zeros(rows[-1])
    points, intervals = circuit.points, circuit.intervals
    # A point is a flat piece up to the next float, which no edge can cut.
    flat = np.zeros(len(points.value))
    tables = [
        (points.start, [points.value, np.nextafter(points.value, np.inf), points.mass, flat, flat]),
        (intervals.start, intervals[1:6]),
    ]
    upper_edges = np.concatenate([each[1:] for each in edges])
    for start, columns in tables:
        owner = owners(start)
        variable = graph.variable[owner]
        places = np.column_stack([first_bin[variable], counts[variable], rows[owner]])
        _add_pieces(np.column_stack(columns), places, upper_edges, masses)
    return rows, masses


@inner_kernel
def _add_pieces(pieces: Floats, places: Integers, upper_edges: Floats, masses: Floats) -> None:
    """A piece is lower, upper, mass, location and scale.

    Its place is its variable's first bin and number of bins, and where its leaf's masses begin.
    """
    for piece in range(len(pieces)):
        lower, upper, location, scale = pieces[piece, 0], pieces[piece, 1], pieces[piece, 3], pieces[piece, 4]
        whole = log_normal_mass(lower, upper, location, scale) if scale > 0 else 0.0
        begin, index, last = lower, 0, places[piece, 1] - 1
        while index < last:
            middle = (index + last) // 2
            index, last = (index, middle) if upper_edges[places[piece, 0] + middle] > lower else (middle + 1, last)
        while begin < upper:
            end = min(upper_edges[places[piece, 0] + index], upper)
            share = (end - begin) / (upper - lower)
            if scale > 0:
                share = math.exp(log_normal_mass(begin, end, location, scale) - whole)
            masses[places[piece, 2] + index] += pieces[piece, 2] * share
            begin, index = end, index + 1
