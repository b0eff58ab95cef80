"""Lays valid, normalised nodes out as the arrays of a Circuit."""

from collections.abc import Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Graph, Integers, Intervals, Points
from pcdist.circuit.leaves import CLOSED, LEFT_CLOSED, RIGHT_CLOSED, Interval, Leaf, Point
from pcdist.circuit.variables import Variable, name_order


class Node(NamedTuple):
    kind: int
    children: Sequence[int] = ()
    weights: Sequence[float] = ()
    variable: int = -1
    leaf: Leaf = Leaf()
    covariance: Floats | None = None


class FlatEnds(NamedTuple):
    """Uniform leaves that differ only in their ends share one Node, and have their true ends here."""

    nodes: list[int]
    ends: list[float]
    """The lower and the upper one of each in turn."""


def assemble(
    variables: Sequence[Variable],
    nodes: Sequence[Node],
    root: int,
    warnings: tuple[str, ...] = (),
    flat_ends: FlatEnds | None = None,
) -> Circuit:
    """Number what `root` reaches in depth-first order, so that the id does not depend on a file's order."""
    order = _depth_first(nodes, root)
    position = np.full(len(nodes), -1, np.int64)
    position[order] = np.arange(len(order))
    kinds, children, weights, leaf_variables, leaves, matrices = _fields([nodes[node] for node in order], Node)
    used = sorted(set(leaf_variables) - {-1}, key=lambda index: name_order(variables[index].name))
    # The extra last entry maps the -1 of inner nodes to itself.
    renumbered = np.full(len(variables) + 1, -1, np.int64)
    renumbered[used] = np.arange(len(used))
    graph = Graph(
        kind=np.array(kinds, np.int64),
        variable=renumbered[np.array(leaf_variables, np.int64)],
        start=_starts(children),
        child=position[np.fromiter(chain.from_iterable(children), np.int64)],
        weight=np.fromiter(chain.from_iterable(weights), np.float64),
    )
    points, intervals = _fields(leaves, Leaf)
    lower, upper, mass, location, scale, closed = _columns(intervals, len(Interval._fields))
    first_interval = _starts(intervals)
    if flat_ends and flat_ends.nodes:
        places, ends = position[flat_ends.nodes], np.array(flat_ends.ends, np.float64).reshape(-1, 2) + 0.0
        rows = first_interval[places[places >= 0]]
        lower[rows], upper[rows] = ends[places >= 0].T
    # Whether an infinite end is closed means nothing, so it must not change the id.
    finite_ends = CLOSED - LEFT_CLOSED * np.isinf(lower) - RIGHT_CLOSED * np.isinf(upper)
    location[scale == 0] = 0.0
    return Circuit(
        tuple(variables[index] for index in used),
        graph,
        Points(_starts(points), *_columns(points, len(Point._fields))),
        Intervals(first_interval, lower, upper, mass, location, scale, closed.astype(int) & finite_ends),
        warnings,
        {
            node: matrix + 0.0
            for node, matrix in enumerate(matrices)
            if matrix is not None and _is_correlated(matrix)
        },
    )


def _fields(rows: Sequence[tuple[Any, ...]], kind: type[Node | Leaf]) -> list[list[Any]]:
    """Like `zip(*rows)`, which would make an iterator for each row."""
    return [list(map(itemgetter(field), rows)) for field in range(len(kind._fields))]


def _is_correlated(covariance: Floats) -> bool:
    return int(np.count_nonzero(covariance)) > len(covariance)


def _depth_first(nodes: Sequence[Node], root: int) -> list[int]:
    order, seen, stack = [], {root}, [(root, iter(nodes[root].children))]
    while stack:
        for child in stack[-1][1]:
            if child not in seen:
                seen.add(child)
                if nodes[child].children:
                    stack.append((child, iter(nodes[child].children)))
                    break
                order.append(child)
        else:
            order.append(stack.pop()[0])
    return order


def _starts(lists: Sequence[Sequence[Any]]) -> Integers:
    return np.fromiter(chain([0], map(len, lists)), np.int64, len(lists) + 1).cumsum()


def _columns(tables: Sequence[Sequence[tuple[float, ...]]], width: int) -> list[Floats]:
    """A table may also be an array, which is not taken apart."""
    parts: list[Any] = [np.zeros(0)]
    for kind, run in groupby(filter(len, tables), type):
        if kind is np.ndarray:
            parts += run
        else:
            parts.append(np.fromiter(chain.from_iterable(chain.from_iterable(run)), np.float64))
    cells = np.concatenate(parts, axis=None).reshape(-1, width)
    # Adding zero turns -0.0 into 0.0.
    return [cells[:, column] + 0.0 for column in range(width)]
