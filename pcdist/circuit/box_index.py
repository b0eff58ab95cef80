"""A box around the support of every node, and which of such boxes meet a point or each other."""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import CUT, BoxTree, Records, build_tree
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Graph, Integers, derived
from pcdist.runtime.kernel import inner_kernel, kernel

INHERITED_SIDES = 32
"""A product keeps this many sides beyond one for each child, so that deep circuits take linear memory."""


class NodeBoxes(NamedTuple):
    """Node n has the sides `start[n]:end[n]`. On any other variable it may fill the circuit's whole range."""

    start: Integers
    end: Integers
    variable: Integers
    lower: Floats
    upper: Floats
    lowest: Floats
    """For each variable: where its range begins."""
    highest: Floats


def child_boxes(circuit: Circuit, node: int) -> tuple[Integers, Floats, Floats]:
    """A sum's variables, sorted, and closed boxes float64[children, variables] that hold its children."""
    variables = _scope(circuit, node)
    column = np.full(len(circuit.variables), -1)
    column[variables] = np.arange(len(variables))
    return variables, *_dense(circuit.graph, _node_boxes(circuit), node, variables, column)


def meeting_boxes(
    lower_a: Floats, upper_a: Floats, lower_b: Floats, upper_b: Floats, most: float = math.inf
) -> tuple[Integers, Integers]:
    """The indices into a and into b of all pairs of closed boxes that share a point, in the order of a.

    If there are more than `most`, only some of them come back, but more than `most`.
    """
    return BoxTree(lower_b, upper_b).meeting(lower_a, upper_a, most)


def has_narrow_leaves(circuit: Circuit) -> bool:
    """Whether any leaf spans less than its variable's range. Otherwise no box keeps a point from any node."""
    return bool(len(_node_boxes(circuit).variable))


def sum_index(circuit: Circuit) -> Records:
    """A box tree for every sum. Its root lies at the sum's first edge, and its boxes are numbered as edges."""
    cuts = np.zeros(circuit.edges, CUT)
    _index_sums(circuit.graph, _node_boxes(circuit), cuts)
    return cuts


def _scope(circuit: Circuit, node: int) -> Integers:
    graph, variables, waiting = circuit.graph, [], [node]
    while waiting:
        below = waiting.pop()
        if graph.kind[below] == LEAF:
            variables.append(graph.variable[below])
        elif graph.kind[below] == SUM:
            waiting.append(graph.child[graph.start[below]])
        else:
            waiting += circuit.children(below)
    return np.sort(variables)


@derived
def _node_boxes(circuit: Circuit) -> NodeBoxes:
    graph, points, intervals = circuit.graph, circuit.points, circuit.intervals
    lower, upper = np.full(circuit.nodes, math.inf), np.full(circuit.nodes, -math.inf)
    for start, starts, ends in ((points.start, points.value, points.value), intervals[:3]):
        filled = np.flatnonzero(np.diff(start))
        lower[filled] = np.minimum(lower[filled], starts[start[filled]])
        upper[filled] = np.maximum(upper[filled], ends[start[filled + 1] - 1])
    leaves = np.flatnonzero(graph.kind == LEAF)
    variable = graph.variable[leaves]
    lowest, highest = np.full(len(circuit.variables), math.inf), np.full(len(circuit.variables), -math.inf)
    np.minimum.at(lowest, variable, lower[leaves])
    np.maximum.at(highest, variable, upper[leaves])
    narrow = leaves[(lower[leaves] > lowest[variable]) | (upper[leaves] < highest[variable])]
    room = np.zeros(circuit.nodes, np.int64)
    room[narrow] = 1
    _count_sides(graph, room)
    start, total = np.cumsum(room) - room, room.sum()
    boxes = NodeBoxes(
        start, start.copy(), np.empty(total, np.int64), np.empty(total), np.empty(total), lowest, highest
    )
    sides = start[narrow]
    boxes.variable[sides], boxes.lower[sides], boxes.upper[sides] = (
        graph.variable[narrow],
        lower[narrow],
        upper[narrow],
    )
    boxes.end[narrow] += 1
    _fill_sides(graph, boxes, room, np.full(len(lowest), -1), np.zeros(len(lowest), np.int64))
    return boxes


@inner_kernel
def _count_sides(graph: Graph, room: Integers) -> None:
    """The most sides that each inner node can have."""
    for node in range(len(room)):
        first, last = graph.start[node], graph.start[node + 1]
        if graph.kind[node] == SUM:
            room[node] = room[graph.child[first]]
        elif graph.kind[node] == PRODUCT:
            for edge in range(first, last):
                room[node] = min(room[node] + room[graph.child[edge]], last - first + INHERITED_SIDES)


@inner_kernel
def _fill_sides(graph: Graph, boxes: NodeBoxes, room: Integers, slot: Integers, votes: Integers) -> None:
    """A product takes its children's sides, those of leaves first. A sum takes the hull of those that all have."""
    for node in range(len(room)):
        first, last = graph.start[node], graph.start[node + 1]
        is_sum, top = graph.kind[node] == SUM, boxes.end[node]
        for turn in range(2):
            for edge in range(first, first + 1 if is_sum else last):
                child = graph.child[edge]
                if (graph.kind[child] != LEAF) == turn:
                    taken = min(boxes.end[child] - boxes.start[child], boxes.start[node] + room[node] - top)
                    for side in range(boxes.start[child], boxes.start[child] + taken):
                        _copy_side(boxes, side, top)
                        slot[boxes.variable[side]], votes[boxes.variable[side]] = top, 1
                        top += 1
        boxes.end[node] = top
        if is_sum:
            _widen(graph, boxes, node, slot, votes)


@inner_kernel
def _widen(graph: Graph, boxes: NodeBoxes, node: int, slot: Integers, votes: Integers) -> None:
    """Stretch a sum's sides, which are its first child's, over the others, and drop those that say nothing."""
    first, last = graph.start[node], graph.start[node + 1]
    for edge in range(first + 1, last):
        for side in range(boxes.start[graph.child[edge]], boxes.end[graph.child[edge]]):
            own = slot[boxes.variable[side]]
            if own >= boxes.start[node]:
                boxes.lower[own] = min(boxes.lower[own], boxes.lower[side])
                boxes.upper[own] = max(boxes.upper[own], boxes.upper[side])
                votes[boxes.variable[side]] += 1
    top = boxes.start[node]
    for side in range(top, boxes.end[node]):
        variable = boxes.variable[side]
        narrow = boxes.lower[side] > boxes.lowest[variable] or boxes.upper[side] < boxes.highest[variable]
        if narrow and votes[variable] == last - first:
            _copy_side(boxes, side, top)
            top += 1
    boxes.end[node] = top


@inner_kernel
def _copy_side(boxes: NodeBoxes, source: int, target: int) -> None:
    boxes.variable[target] = boxes.variable[source]
    boxes.lower[target], boxes.upper[target] = boxes.lower[source], boxes.upper[source]


@kernel
def _dense(
    graph: Graph, boxes: NodeBoxes, node: int, variables: Integers, column: Integers
) -> tuple[Floats, Floats]:
    """The boxes of a node's children over `variables`, of which `column` is the inverse."""
    first, count = graph.start[node], graph.start[node + 1] - graph.start[node]
    lower, upper = np.empty((count, len(variables))), np.empty((count, len(variables)))
    for row in range(count):
        for at in range(len(variables)):
            lower[row, at], upper[row, at] = boxes.lowest[variables[at]], boxes.highest[variables[at]]
        for side in range(boxes.start[graph.child[first + row]], boxes.end[graph.child[first + row]]):
            at = column[boxes.variable[side]]
            lower[row, at], upper[row, at] = boxes.lower[side], boxes.upper[side]
    return lower, upper


@kernel
def _index_sums(graph: Graph, boxes: NodeBoxes, cuts: Records) -> None:
    """Index each sum over the variables on which some child has a side, and over variable 0, to have one."""
    variables, column = np.empty(len(boxes.lowest), np.int64), np.empty(len(boxes.lowest), np.int64)
    for variable in range(len(column)):
        variables[variable] = column[variable] = 0
    for node in range(len(graph.kind)):
        if graph.kind[node] != SUM:
            continue
        count = 1
        for edge in range(graph.start[node], graph.start[node + 1]):
            for side in range(boxes.start[graph.child[edge]], boxes.end[graph.child[edge]]):
                variable = boxes.variable[side]
                if column[variable] >= count or variables[column[variable]] != variable:
                    variables[count], column[variable] = variable, count
                    count += 1
        lower, upper = _dense(graph, boxes, node, variables[:count], column)
        build_tree(lower, upper, variables[:count], cuts, graph.start[node])
