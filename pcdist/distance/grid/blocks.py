"""The common grid of two circuits with flat leaves, cut into blocks whose cell masses fit in the cache.

A box is gridded only at the edges of the leaves that matter in it, so the cells of a tree's marginal are far
fewer than those of the full grid.
"""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Floats, Integers
from pcdist.circuit.spans import owners
from pcdist.distance.box_space import BothCircuits, BoxSpace, groups, piece_after
from pcdist.runtime.kernel import inner_kernel

WORKSPACE = 2**20
"""The values held for one block: its cells times the nodes that matter in it."""
VANISHES, POSITIVE, NEEDED = 0, 1, 2


class GridEdges(NamedTuple):
    """Variable v has the edges `start[v]:start[v + 1]`. A box is two rows of such numbers."""

    start: Integers
    position: Floats
    piece_lower: Integers
    piece_upper: Integers


class Block(NamedTuple):
    """Cells in which both densities are constant. A label, an integer or a point mass has width 1."""

    p: Floats
    q: Floats
    widths: list[Floats]


class Survey(NamedTuple):
    """What matters in one box."""

    box: Integers
    status: Integers
    """For each node: NEEDED if it adds mass to a root here."""
    needed: int
    edges: Integers
    start: Integers
    """Variable v has the local edges `edges[start[v]:start[v + 1]]`."""
    votes: Integers
    """For each local edge: 1, and 1 more for each leaf whose support ends there."""
    cells: int

    @property
    def fits(self) -> bool:
        return self.cells <= 16 or self.cells * self.needed <= WORKSPACE

    def halves(self) -> list[Integers]:
        """Cut where many leaves end, since each then vanishes on one side, and near the middle of a long side."""
        counts, place = np.diff(self.start), np.arange(len(self.edges))
        before, after = place - np.repeat(self.start[:-1], counts), np.repeat(self.start[1:], counts) - 1 - place
        best = np.argmax(self.votes * np.minimum(before, after))
        variable = np.searchsorted(self.start, best, side="right") - 1
        left, right = self.box.copy(), self.box.copy()
        left[1, variable] = right[0, variable] = self.edges[best]
        return [left, right]


class Grid:
    def __init__(self, space: BoxSpace) -> None:
        self.joint = joint = space.joint
        self.first_slots = [axis.slots[0] for axis in space.axes]
        ends = np.array([joint.lower, joint.upper])
        numbers, positions, start = np.empty(ends.shape, np.int64), [], [0]
        for pieces in groups(joint.variable[owners(joint.first_piece)], len(space.axes)):
            positions.append(np.unique(ends[:, pieces]))
            numbers[:, pieces] = start[-1] + np.searchsorted(positions[-1], ends[:, pieces])
            start.append(start[-1] + len(positions[-1]))
        self.edges = GridEdges(np.array(start), np.concatenate(positions), *numbers)
        self.whole = np.array([self.edges.start[:-1], self.edges.start[1:] - 1])
        self.log_cells = float(np.log(self.whole[1] - self.whole[0]).sum())

    def survey(self, box: Integers) -> Survey:
        status, votes = np.empty(len(self.joint.kind), np.int64), np.zeros(len(self.edges.position), np.int64)
        needed = _find_needed(self.joint, self.edges.position[box], status)
        _vote(self.joint, self.edges, box, status, votes)
        edges = np.flatnonzero(votes > 0)
        start = np.searchsorted(edges, self.edges.start)
        cells = math.prod((start[1:] - start[:-1] - 1).tolist()) if needed else 0
        return Survey(box, status, needed, edges, start, votes[edges], cells)

    def masses(self, survey: Survey) -> Floats:
        """The mass of p and of q in each cell of a box that fits. The last variable runs fastest."""
        masses = np.zeros((2, survey.cells))
        if survey.cells:
            rows = np.empty((survey.needed, survey.cells))
            row = np.where(survey.status == NEEDED, 0, -1)
            _fill(self.joint, self.edges.position[survey.edges], survey.start, row, rows, masses)
        return masses

    def block(self, survey: Survey) -> Block:
        sides = np.split(self.edges.position[survey.edges], survey.start[1:-1])
        pairs = zip(sides, self.first_slots, strict=True)
        p, q = self.masses(survey)
        return Block(p, q, [np.where(side[:-1] < slots, np.diff(side), 1.0) for side, slots in pairs])


@inner_kernel
def _find_needed(joint: BothCircuits, box: Floats, status: Integers) -> int:
    """Find the nodes with mass in the box, then those of them that a root reaches through such nodes."""
    for node in range(len(status)):
        if joint.kind[node] == LEAF:
            variable = joint.variable[node]
            piece = piece_after(joint, node, box[0, variable])
            status[node] = piece < joint.first_piece[node + 1] and joint.lower[piece] < box[1, variable]
        else:
            decisive = POSITIVE if joint.kind[node] == SUM else VANISHES
            status[node] = POSITIVE - decisive
            for edge in range(joint.start[node], joint.start[node + 1]):
                if status[joint.child[edge]] == decisive:
                    status[node] = decisive
                    break
    needed = 0
    for node in range(len(status) - 1, -1, -1):
        if status[node] == NEEDED or (status[node] == POSITIVE and joint.seed[node] != 0):
            status[node] = NEEDED
            needed += 1
            for edge in range(joint.start[node], joint.start[node + 1]):
                if status[joint.child[edge]] == POSITIVE:
                    status[joint.child[edge]] = NEEDED
    return needed


@inner_kernel
def _vote(joint: BothCircuits, edges: GridEdges, box: Integers, status: Integers, votes: Integers) -> None:
    """Mark the ends of the needed pieces, clipped to the box. See `Survey.votes`."""
    for node in range(len(status)):
        if status[node] != NEEDED or joint.kind[node] != LEAF:
            continue
        begin, end = box[0, joint.variable[node]], box[1, joint.variable[node]]
        first, last = piece_after(joint, node, edges.position[begin]), begin
        for piece in range(first, joint.first_piece[node + 1]):
            if edges.piece_lower[piece] >= end:
                break
            lower, last = max(edges.piece_lower[piece], begin), min(edges.piece_upper[piece], end)
            votes[lower], votes[last] = max(votes[lower], 1), max(votes[last], 1)
        votes[max(edges.piece_lower[first], begin)] += 1
        votes[last] += 1


@inner_kernel
def _fill(
    joint: BothCircuits, positions: Floats, start: Integers, row: Integers, rows: Floats, masses: Floats
) -> None:
    """Give each needed node a row with its mass in every cell, and copy the roots' rows to `masses`."""
    used, cells = 0, rows.shape[1]
    for node in range(len(row)):
        if row[node] < 0:
            continue
        row[node], values = used, rows[used]
        used += 1
        if joint.kind[node] == LEAF:
            _fill_leaf(joint, node, positions, start, values)
        fresh = True
        for edge in range(joint.start[node], joint.start[node + 1]):
            if row[joint.child[edge]] < 0:
                continue
            below, weight = rows[row[joint.child[edge]]], joint.weight[edge]
            if fresh:
                for cell in range(cells):
                    values[cell] = weight * below[cell]
            elif joint.kind[node] == PRODUCT:
                for cell in range(cells):
                    values[cell] *= below[cell]
            else:
                for cell in range(cells):
                    values[cell] += weight * below[cell]
            fresh = False
        if joint.seed[node] != 0:
            root = masses[0 if joint.seed[node] > 0 else 1]
            for cell in range(cells):
                root[cell] = values[cell]


@inner_kernel
def _fill_leaf(joint: BothCircuits, leaf: int, positions: Floats, start: Integers, values: Floats) -> None:
    """Write one period of the leaf's masses, each repeated for the later variables, and double it until full."""
    variable, stride, filled = joint.variable[leaf], 1, 0
    for later in range(variable + 1, len(start) - 1):
        stride *= start[later + 1] - start[later] - 1
    piece, last = piece_after(joint, leaf, positions[start[variable]]), joint.first_piece[leaf + 1]
    for edge in range(start[variable], start[variable + 1] - 1):
        if piece < last and joint.upper[piece] <= positions[edge]:
            piece += 1
        mass = 0.0
        if piece < last and joint.lower[piece] <= positions[edge]:
            share = (positions[edge + 1] - positions[edge]) / (joint.upper[piece] - joint.lower[piece])
            mass = joint.mass[piece] * share
        run = values[filled:]
        for cell in range(stride):
            run[cell] = mass
        filled += stride
    while filled < len(values):
        run = values[filled:]
        for cell in range(min(filled, len(run))):
            run[cell] = values[cell]
        filled *= 2
