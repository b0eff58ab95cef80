"""Two aligned circuits in one set of arrays, as the walk reads them."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.box_index import child_boxes, meeting_boxes
from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers, point_variables
from pcdist.circuit.scopes import scopes
from pcdist.runtime.kernel import inner_kernel

WIDE = 128
"""Two sums with this many children each are paired through a spatial index."""
MOST_SHORTLISTS = 64
"""The walk looks through them all whenever it opens a state."""
MOST_SHORTLISTED = 2**23
"""Pairs of children. In a mixture all of them meet, and a list would only take memory."""
MOST_FORCED_WORDS = 2**23
"""Of each of the two rows, for all nodes: 64 MB. Variables that do not fit get no shortcut."""


class Pieces(NamedTuple):
    """Whatever carries a mass: all edges, then all points, then all intervals. Only an interval has a width."""

    mass: Floats
    lower: Floats
    upper: Floats
    location: Floats
    scale: Floats
    closed: Integers


class Joint(NamedTuple):
    """The nodes of p, a sum above p's root, the nodes of q, and a sum above q's root."""

    kind: Integers
    variable: Integers
    start: Integers
    """Rows: where each node's edges, points and intervals start among the pieces."""
    child: Integers
    lower: Floats
    upper: Floats
    scope: Integers
    scope_size: Integers
    scope_bits: NDArray[np.uint64]
    forced: NDArray[np.uint64]
    """For each node, two rows of bits: the variables that are always 0 below it, and those that never are."""
    shortlists: Integers
    """Rows of: a sum of p, a sum of q, and the range of `shortlisted` that holds the edges that may meet."""
    shortlisted: Integers
    first_of_q: int


def joint_pieces(p: Circuit, q: Circuit) -> Pieces:
    def column(*last: np.ndarray) -> np.ndarray:
        """The zeros in front are never written, and so take no memory."""
        whole = np.zeros(len(mass), last[0].dtype)
        np.concatenate(last, out=whole[len(mass) - sum(map(len, last)) :])
        return whole

    edges = p.graph.weight, [1.0], q.graph.weight, [1.0]
    mass = np.concatenate([*edges, p.points.mass, q.points.mass, p.intervals.mass, q.intervals.mass])
    return Pieces(
        mass,
        column(p.points.value, q.points.value, p.intervals.lower, q.intervals.lower),
        column(p.points.value, q.points.value, p.intervals.upper, q.intervals.upper),
        column(p.intervals.location, q.intervals.location),
        column(p.intervals.scale, q.intervals.scale),
        column(p.intervals.closed, q.intervals.closed),
    )


def joint_graph(p: Circuit, q: Circuit, pieces: Pieces) -> Joint:
    counts = [
        np.concatenate([np.diff(left.start), [extra], np.diff(right.start), [extra]])
        for left, right, extra in ((p.graph, q.graph, 1), (p.points, q.points, 0), (p.intervals, q.intervals, 0))
    ]
    ends = np.cumsum(np.concatenate([[0], *counts]))
    nodes, first_of_q = p.nodes + q.nodes + 2, p.nodes + 1
    numbers: dict[int, int] = {}
    sides = []
    for circuit in (p, q):
        masks, of_node = scopes(circuit)
        renumbered = np.array([numbers.setdefault(mask, len(numbers)) for mask in masks])[of_node]
        sides.append(np.append(renumbered, renumbered[-1]))
    words = len(p.variables) // 64 + 1
    bits = bytearray().join(mask.to_bytes(8 * words, "little") for mask in numbers)
    joint = Joint(
        np.concatenate([p.graph.kind, [SUM], q.graph.kind, [SUM]]),
        np.concatenate([p.graph.variable, [-1], q.graph.variable, [-1]]),
        np.array([ends[row * nodes : (row + 1) * nodes + 1] for row in range(3)]),
        np.concatenate([p.graph.child, [p.root], q.graph.child + first_of_q, [q.root + first_of_q]]),
        pieces.lower,
        pieces.upper,
        np.concatenate(sides),
        np.array([mask.bit_count() for mask in numbers]),
        np.frombuffer(bits, np.uint64).reshape(-1, words),
        np.zeros((nodes, 2, min(words, MOST_FORCED_WORDS // nodes)), np.uint64),
        *_shortlists(p, q, sides),
        first_of_q,
    )
    _find_forced(joint)
    return joint


@inner_kernel
def _find_forced(joint: Joint) -> None:
    """Circuits over 0/1 variables keep their children apart by such values, often far below the sum."""
    forced = joint.forced
    for node in range(len(forced)):
        word, bit = divmod(joint.variable[node], 64)
        first, last = joint.start[1, node], joint.start[1, node + 1]
        if first < last and joint.start[2, node] == joint.start[2, node + 1] and word < forced.shape[2]:
            forced[node, 0, word] = np.uint64(joint.lower[first] == joint.lower[last - 1] == 0) << np.uint64(bit)
            forced[node, 1, word] = np.uint64(joint.lower[first] > 0) << np.uint64(bit)
        for edge in range(joint.start[0, node], joint.start[0, node + 1]):
            for row in range(2):
                for word in range(forced.shape[2]):
                    if joint.kind[node] == SUM and edge > joint.start[0, node]:
                        forced[node, row, word] &= forced[joint.child[edge], row, word]
                    else:
                        forced[node, row, word] |= forced[joint.child[edge], row, word]


def _shortlists(p: Circuit, q: Circuit, scope: list[Integers]) -> tuple[Integers, Integers]:
    wide = [np.flatnonzero((side.graph.kind == SUM) & (np.diff(side.graph.start) >= WIDE)) for side in (p, q)]
    rows: list[tuple[int, ...]] = []
    edges, end = [np.empty((0, 2), np.int64)], 0
    for left, right in product(wide[0][-MOST_SHORTLISTS:], wide[1][-MOST_SHORTLISTS:]):
        if scope[0][left] == scope[1][right] and len(rows) < MOST_SHORTLISTS:
            meeting = _meeting_children(p, left, q, right, MOST_SHORTLISTED - end)
            if end + len(meeting[0]) > MOST_SHORTLISTED:
                break
            edges.append(np.column_stack(meeting))
            rows.append((left, right + p.nodes + 1, end, end := end + len(edges[-1])))
    return np.array(rows, np.int64).reshape(-1, 4), np.concatenate(edges)


def _meeting_children(p: Circuit, left: int, q: Circuit, right: int, most: int) -> tuple[Integers, Integers]:
    p_variables, p_lower, p_upper = _mass_boxes(p, left)
    q_variables, q_lower, q_upper = _mass_boxes(q, right)
    _, in_p, in_q = np.intersect1d(p_variables, q_variables, return_indices=True)
    return meeting_boxes(p_lower[:, in_p], p_upper[:, in_p], q_lower[:, in_q], q_upper[:, in_q], most)


def _mass_boxes(circuit: Circuit, node: int) -> tuple[Integers, Floats, Floats]:
    """Without upper ends that hold no point mass, since a cell in k variables touches up to 3^k others."""
    variables, lower, upper = child_boxes(circuit, node)
    point_variable = point_variables(circuit)
    for column, variable in enumerate(variables):
        if circuit.variables[variable].kind == "continuous":
            empty = ~np.isin(upper[:, column], circuit.points.value[point_variable == variable])
            upper[empty, column] = np.nextafter(upper[empty, column], -np.inf)
    return variables, lower, upper
