"""Cuts the regions that have no halves into cells, in which every term's mass is known."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.leaf_bins import leaf_masses
from pcdist.circuit.multivariate import Normal
from pcdist.circuit.spans import owners
from pcdist.distance.box_space import groups

FEWEST_EDGES, MOST_EDGES = 16, 160
MOST_MASSES = 250_000
"""Of all Gaussian leaves in all bins. Each takes about a microsecond."""
QUANTILES = ndtri(np.linspace(0.002, 0.998, 24))


class Bins:
    """Of each single variable: its values, or stretches between its leaves' ends and quantiles."""

    def __init__(self, p: Circuit, q: Circuit) -> None:
        self._circuits = p, q
        variables, marks = (np.concatenate(column) for column in zip(_marks(p), _marks(q), strict=True))
        gaussians = 1 + sum(int(np.count_nonzero(circuit.intervals.scale)) for circuit in (p, q))
        most = min(max(MOST_MASSES // gaussians, FEWEST_EDGES), MOST_EDGES)
        self.edges = [_edges(marks[own], most) for own in groups(variables, len(p.variables))]

    @cached_property
    def _masses(self) -> list[tuple[np.ndarray, Floats]]:
        return [leaf_masses(circuit, self.edges) for circuit in self._circuits]

    def masses(self, side: int, leaves: list[tuple[int, ...]]) -> Floats:
        """[bin, leaf]."""
        rows, masses = self._masses[side]
        return np.column_stack([masses[rows[leaf] : rows[leaf + 1]] for (leaf,) in leaves])


def slabs(normals: list[Normal], direction: Floats, origin: Floats) -> tuple[Floats, Floats]:
    """Edges for (x − origin) · direction, and the masses [slab, Gaussian] between them."""
    means = np.array([(normal.mean - origin) @ direction for normal in normals])
    scales = np.sqrt([direction @ normal.covariance @ direction for normal in normals])
    edges = _edges(means + scales * QUANTILES[:, None], MOST_EDGES)
    return edges, np.diff(ndtr((edges[:, None] - means) / scales), axis=0)


def _marks(circuit: Circuit) -> tuple[np.ndarray, Floats]:
    """Places that are worth an edge, and the variable of each."""
    points, intervals = circuit.points, circuit.intervals
    on_points, on_intervals = (circuit.graph.variable[owners(each.start)] for each in (points, intervals))
    among_densities = np.isin(on_points, on_intervals)
    bent = np.flatnonzero(intervals.scale)
    quantiles = intervals.location[bent, None] + intervals.scale[bent, None] * QUANTILES
    variables = [on_points, on_points[among_densities], on_intervals, on_intervals]
    marks = [points.value, np.nextafter(points.value[among_densities], np.inf), intervals.lower, intervals.upper]
    variables.append(np.repeat(on_intervals[bent], len(QUANTILES)))
    return np.concatenate(variables), np.concatenate([*marks, quantiles.ravel()])


def _edges(marks: Floats, most: int) -> Floats:
    marks = np.unique(marks[np.isfinite(marks)])
    return np.concatenate([[-np.inf], marks[:: 1 + len(marks) // most], [np.inf]])
