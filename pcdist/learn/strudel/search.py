"""The greedy search: split the edge with the most rows (eFLOW) on the most dependent variable (vMI)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.learn.strudel.graph import EdgeSplit, SplitGraph, grown
from pcdist.learn.strudel.graph_kernels import END, UNIT, Nodes, SumEdges
from pcdist.learn.strudel.information import Information, packed, popcount
from pcdist.runtime.kernel import inner_kernel


class EdgeTally(NamedTuple):
    flows: Integers
    """[edge, word]: the rows that take each edge. The words of the training rows come first."""
    training_words: int
    pseudocount: float
    score: Floats
    """For each sum: its part of the validation rows' log-likelihood."""
    busiest: Integers
    """For each sum: the first of its free edges with the most training rows, and that number of rows."""


class Search:
    """The flows of the training and validation rows through a graph, kept up to date as it is split."""

    def __init__(
        self, graph: SplitGraph, train: NDArray[np.bool_], validation: NDArray[np.bool_], pseudocount: float
    ) -> None:
        self.graph = graph
        self.splits: list[EdgeSplit] = []
        self.information = Information(train)
        self.literal_rows = np.stack(
            [np.hstack([packed(train == value), packed(validation == value)]) for value in (False, True)], axis=1
        ).reshape(2 * len(graph.variables), -1)
        flows = np.zeros((0, self.literal_rows.shape[1]), np.int64)
        words = len(self.information.everything)
        self.tally = EdgeTally(flows, words, pseudocount, np.zeros(0), np.zeros((0, 2), np.int64))
        self._reserve()
        self.order, self.size = self.graph.reached()
        self._route()

    @property
    def score(self) -> float:
        """The log-likelihood of all validation rows."""
        return float(self.tally.score[self.order].sum())

    @property
    def flow_bytes(self) -> int:
        return int(self.graph.used[1]) * self.literal_rows[0].nbytes

    def propose(self) -> EdgeSplit | None:
        """The next split, unless no edge has both training rows and a free variable."""
        rows = self.tally.busiest[self.order, 1]
        if not rows.any():
            return None
        node = int(self.order[np.argmax(rows)])
        edge = int(self.tally.busiest[node, 0])
        free = self.graph.free_variables(edge)
        dependence = self.information.matrix(free, self.tally.flows[edge, : self.tally.training_words]).sum(axis=1)
        # Rounding must not decide between variables that tie.
        return EdgeSplit(node, edge, int(free[np.argmax(dependence >= dependence.max() - 1e-12)]))

    def apply(self, splits: Sequence[EdgeSplit], depth: int) -> None:
        """Only the rows of a split edge move, and only from the copied nodes to their copies."""
        touched = [np.array([split.node for split in splits], np.int64)]
        for split in splits:
            versions = self.graph.split(split, depth)
            self._reserve()
            for value, nodes, edges in versions:
                moving = self.tally.flows[split.edge] & self.literal_rows[2 * split.variable + value]
                _move(self.tally.flows, self.graph.edges.origin, edges.start, edges.stop, moving)
                touched += [np.arange(nodes.start, nodes.stop), self.graph.nodes.origin[nodes.start : nodes.stop]]
        _count(self.graph.nodes, self.graph.edges, self.tally, np.unique(np.concatenate(touched)))
        self.order, self.size = self.graph.reached()
        self.splits += splits

    def _route(self) -> None:
        """The first flows: upwards each node's accepted rows, then downwards those that reach it."""
        nodes, edges, flows = self.graph.nodes, self.graph.edges, self.tally.flows
        accepted, reaching = np.zeros((2, self.graph.used[0], flows.shape[1]), np.int64)
        accepted[UNIT], accepted[1 : 1 + len(self.literal_rows)] = -1, self.literal_rows
        # Before any split, edges are numbered children first, and those of one sum are adjacent.
        sums = np.sort(self.order)
        owners = sums[np.searchsorted(nodes.first[sums], np.arange(self.graph.used[1]), "right") - 1]
        for edge, owner in enumerate(owners):
            flows[edge] = accepted[edges.left[edge]] & accepted[edges.right[edge]]
            accepted[owner] |= flows[edge]
        reaching[self.graph.root] = -1
        for edge, owner in reversed(list(enumerate(owners))):
            flows[edge] &= reaching[owner]
            reaching[edges.left[edge]] |= flows[edge]
            reaching[edges.right[edge]] |= flows[edge]
        _count(nodes, edges, self.tally, sums)

    def _reserve(self) -> None:
        nodes, edges = self.graph.used
        flows, _, _, score, busiest = self.tally
        self.tally = self.tally._replace(
            flows=grown(flows, edges), score=grown(score, nodes), busiest=grown(busiest, nodes)
        )


@inner_kernel
def _move(flows: Integers, origin: Integers, first: int, last: int, moving: Integers) -> None:
    """Each new edge takes the moving rows from the edge that it was copied from."""
    for edge in range(first, last):
        source, target = flows[origin[edge]], flows[edge]
        for word in range(len(moving)):
            target[word] = source[word] & moving[word]
            source[word] &= ~moving[word]


@inner_kernel
def _count(nodes: Nodes, edges: SumEdges, tally: EdgeTally, sums: Integers) -> None:
    """Update these sums' busiest edges and scores. A weight is (edge rows + a/k) / (node rows + a)."""
    for node in sums:
        degree, edge = 0, nodes.first[node]
        while edge != END:
            degree, edge = degree + 1, edges.next[edge]
        node_rows, node_held, score, edge = 0, 0, 0.0, nodes.first[node]
        tally.busiest[node, 1] = 0
        while edge != END:
            rows, held = _ones(tally.flows[edge, : tally.training_words]), 0
            if degree > 1:
                held = _ones(tally.flows[edge, tally.training_words :])
            if held:
                score += held * math.log(rows + tally.pseudocount / degree)
            if edges.free[edge] and rows > tally.busiest[node, 1]:
                tally.busiest[node, 0], tally.busiest[node, 1] = edge, rows
            node_rows, node_held, edge = node_rows + rows, node_held + held, edges.next[edge]
        tally.score[node] = score - node_held * math.log(node_rows + tally.pseudocount)


@inner_kernel
def _ones(words: Integers) -> int:
    ones = 0
    for at in range(len(words)):
        ones += popcount(words[at])
    return ones
