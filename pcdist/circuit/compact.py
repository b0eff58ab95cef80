"""The same distribution in fewer nodes, which is the form that the numerical methods work on."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, SUM, Circuit, Floats, Graph, Integers, Intervals, Points, derived
from pcdist.circuit.collapse import Shares, collapse, merged, times
from pcdist.circuit.spans import entries, owners, starts

FREE_PIECES = 2**20
MOST_GROWTH = 8
"""Tables that share their parts each get a copy. Past this factor and the free pieces, none is collapsed."""


class _Flat(NamedTuple):
    """The graph without nodes of one child, and without unshared nodes whose parent is of their kind."""

    root: int
    edges: Shares
    variable: Integers
    """The one variable below each node, or -1 if there are several."""


def compact(circuit: Circuit) -> Circuit:
    """Collapse each one-variable subcircuit into one leaf, and each unshared node into a parent of its kind.

    Gaussians that overlap other pieces stay separate leaves under one sum. The density changes nowhere,
    except perhaps on the ends of overlapping intervals.
    """
    return _compacted(circuit)[0]


def merges_overlaps(circuit: Circuit) -> bool:
    """Whether compacting adds up children of a sum that overlap, and so hides that it is not deterministic."""
    return _compacted(circuit)[1]


@derived
def _compacted(circuit: Circuit) -> tuple[Circuit, bool]:
    root, edges, only_variable = _flattened(circuit.graph, list(circuit.covariances))
    edges, repeated = merged(edges)
    for variable in (only_variable, circuit.graph.variable):
        is_inner = variable[edges.owner] < 0
        kept = np.zeros(circuit.nodes, bool)
        kept[edges.target[is_inner]] = kept[root] = True
        if below := _leaves_below(circuit, edges, np.flatnonzero(kept & (variable >= 0))):
            break
    assert below
    reached, shared = below
    edges = edges.where(is_inner)
    pieces = collapse(circuit, reached)

    # A table in several parts becomes a sum, right after its parts, which are numbered after all old nodes.
    places = np.concatenate([np.flatnonzero(kept), pieces.parts.owner - 0.5])
    order = np.concatenate([np.flatnonzero(kept), pieces.parts.target])[np.argsort(places, kind="stable")]
    number = np.zeros(circuit.nodes + len(pieces.parts.owner), np.int64)
    number[order] = np.arange(len(order))
    variable = np.concatenate([variable, variable[pieces.parts.owner]])
    kind = np.where(variable >= 0, LEAF, np.resize(circuit.graph.kind, len(variable)))
    kind[pieces.parts.owner], variable[pieces.parts.owner] = SUM, -1

    def laid_out(owner: Integers, *columns: np.ndarray) -> list[np.ndarray]:
        rows = np.argsort(number[owner], kind="stable")
        return [starts(number[owner], len(order)), *(column[rows] for column in columns)]

    # Each step takes the name of the last, which frees it: the edges of a wide network fill hundreds of megabytes.
    edges = Shares(*map(np.concatenate, zip(edges, pieces.parts, strict=True)))
    edges = edges._replace(target=number[edges.target])
    graph = Graph(kind[order], variable[order], *laid_out(*edges))
    points, intervals = Points(*laid_out(*pieces.points)), Intervals(*laid_out(*pieces.intervals))
    overlaps = repeated or shared or pieces.overlapped
    covariances = {int(number[node]): matrix for node, matrix in circuit.covariances.items()}
    return Circuit(circuit.variables, graph, points, intervals, circuit.warnings, covariances), overlaps


def _flattened(graph: Graph, whole: list[int]) -> _Flat:
    """The nodes `whole` are not dissolved."""
    nodes, counts = np.arange(len(graph.kind)), np.diff(graph.start)
    first_child = np.append(graph.child, 0)[graph.start[:-1]]
    alias, _ = _followed(np.where(counts == 1, first_child, nodes), np.ones(len(nodes)))
    below, _ = _followed(np.where((counts == 1) | (graph.kind == SUM), first_child, nodes), np.ones(len(nodes)))
    edges = Shares(owners(graph.start), alias[graph.child], graph.weight)
    edges = edges.where(counts[edges.owner] > 1)
    unshared = np.bincount(edges.target, minlength=len(nodes))[edges.target] == 1
    dissolves = unshared & (graph.kind[edges.owner] == graph.kind[edges.target]) & ~np.isin(edges.target, whole)
    parent, weight = nodes.copy(), np.ones(len(nodes))
    parent[edges.target[dissolves]], weight[edges.target[dissolves]] = (
        edges.owner[dissolves],
        edges.weight[dissolves],
    )
    parent, weight = _followed(parent, weight)
    edges = edges.where(~dissolves)
    edges = edges._replace(weight=times(weight[edges.owner], edges.weight))
    return _Flat(int(alias[-1]), edges._replace(owner=parent[edges.owner]), graph.variable[below])


def _followed(link: Integers, weight: Floats) -> tuple[Integers, Floats]:
    """Where each chain of links ends, and the product of the weights on the way. Each step doubles its reach."""
    while not np.array_equal(further := link[link], link):
        link, weight = further, times(weight, weight[link])
    return link, weight


def _leaves_below(circuit: Circuit, edges: Shares, tables: Integers) -> tuple[Shares, bool] | None:
    """Push each table's mass down to its leaves. Also says whether a node was reached in two ways.

    None if the tables would hold far more pieces than the circuit.
    """
    graph, sizes = circuit.graph, np.diff(circuit.points.start + circuit.intervals.start)
    room = FREE_PIECES + MOST_GROWTH * (circuit.edges + sizes.sum())
    start = starts(edges.owner, len(graph.kind))
    reaching, found, shared = Shares(tables, tables, np.ones(len(tables))), [], False
    while len(reaching.owner):
        found.append(reaching.where(graph.kind[reaching.target] == LEAF))
        room -= sizes[found[-1].target].sum()
        if room < 0:
            return None
        edge, row = entries(start, reaching.target)
        step = Shares(reaching.owner[row], edges.target[edge], times(reaching.weight[row], edges.weight[edge]))
        reaching, repeated = merged(step)
        shared |= repeated
    leaves, repeated = merged(Shares(*map(np.concatenate, zip(*found, strict=True))))
    return leaves, shared or repeated
