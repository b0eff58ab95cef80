"""The logarithms of cell masses that are too small for a float. Read as 0, they would make a KL infinite."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pcdist.circuit.circuit import LEAF, SUM, Circuit, Floats, Intervals, Points
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.leaves import LEFT_CLOSED
from pcdist.circuit.variables import Variable
from pcdist.distance.box_space import BothCircuits
from pcdist.distance.grid.blocks import Grid, Survey

LOG_FAINT = -680.0
"""A little above the floats that have lost digits."""


class FaintCells:
    def __init__(self, p: Circuit, q: Circuit, grid: Grid) -> None:
        self._grid = grid
        self._spread = _spread(p, grid.joint, 0), _spread(q, grid.joint, p.nodes)
        axes = np.split(grid.edges.position, grid.edges.start[1:-1])
        narrowest = sum(np.log(np.diff(axis).min()) - np.log(axis[-1] - axis[0]) for axis in axes)
        self._occur = narrowest + min(map(_log_lightest_path, self._spread)) < LOG_FAINT

    def log_masses(self, survey: Survey, masses: Floats) -> Floats:
        """The logarithms of the masses of p and of q in a box's cells, with the faint ones worked out anew."""
        with np.errstate(divide="ignore"):
            logs = np.log(masses)
        if self._occur and len(cells := np.flatnonzero(logs.min(axis=0) < LOG_FAINT)):
            position, start = self._grid.edges.position[survey.edges], survey.start
            corner = start[:-1] + np.transpose(np.unravel_index(cells, np.diff(start) - 1))
            log_volumes = np.log(position[corner + 1] - position[corner]).sum(axis=1)
            logs[:, cells] = [evaluate(side, position[corner])[1] + log_volumes for side in self._spread]
        return logs


def _spread(circuit: Circuit, joint: BothCircuits, first_node: int) -> Circuit:
    """The circuit as it lies in the space of boxes, where it has a density throughout."""
    start = joint.first_piece[first_node : first_node + circuit.nodes + 1]
    own, flat = slice(start[0], start[-1]), np.zeros(start[-1] - start[0])
    closed = np.full(len(flat), LEFT_CLOSED, np.int64)
    return replace(
        circuit,
        variables=tuple(Variable(variable.name, "continuous") for variable in circuit.variables),
        points=Points(np.zeros_like(start), np.zeros(0), np.zeros(0)),
        intervals=Intervals(
            start - start[0], joint.lower[own], joint.upper[own], joint.mass[own], flat, flat, closed
        ),
    )


def _log_lightest_path(circuit: Circuit) -> float:
    """The least weight of any way to choose one edge at each sum and one piece at each leaf."""
    graph, pieces = circuit.graph, circuit.intervals
    lightest = np.zeros(circuit.nodes)
    leaves = graph.kind == LEAF
    lightest[leaves] = np.log(np.minimum.reduceat(pieces.mass, pieces.start[:-1][leaves]))
    logs, children, weights = lightest.tolist(), graph.child.tolist(), np.log(graph.weight).tolist()
    for node, (kind, span) in enumerate(zip(graph.kind.tolist(), pairwise(graph.start.tolist()), strict=True)):
        if kind != LEAF:
            logs[node] = (min if kind == SUM else sum)(
                weights[edge] + logs[children[edge]] for edge in range(*span)
            )
    return float(logs[-1])
