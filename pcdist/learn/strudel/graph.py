"""A deterministic, structured-decomposable structure that grows by splits. It knows no data and no weights."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Integers
from pcdist.circuit.leaves import Leaf, Point
from pcdist.circuit.variables import Variable
from pcdist.learn.strudel import graph_kernels as kernels
from pcdist.learn.strudel.graph_kernels import END, UNIT, Nodes, SumEdges
from pcdist.learn.strudel.trees import NO_HEAD, TreeOnVtree


class EdgeSplit(NamedTuple):
    node: int
    edge: int
    variable: int


class SplitBranch(NamedTuple):
    """What a split added for one value of its variable. The first edge is the version of the split edge."""

    value: int
    nodes: range
    edges: range


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array itself if it is that long, or else a copy with room to spare, filled up with zeros."""
    if len(array) >= length:
        return array
    longer = np.zeros((length + length // 2, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class SplitGraph:
    """Nodes and edges keep their numbers. Those that splits cut off stay behind, at most about half of all."""

    def __init__(self, variables: Sequence[Variable], layout: TreeOnVtree) -> None:
        """Each variable has the values 0 and 1, or only 0 if it has one label."""
        self.variables, count = variables, len(variables)
        self.used = np.array([1 + 2 * count, 0])
        first = np.full(self.used[0], END)
        literals = np.zeros((len(first), 2, -(-count // 64)), np.int64)
        variable, value = np.divmod(np.arange(2 * count), 2)
        literals[1 + 2 * variable + value, value, variable >> 6] = 1 << (variable & 63)
        self.nodes = Nodes(first, literals, *(np.zeros(len(first), np.int64) for _ in range(3)))
        self.edges = SumEdges(*(np.zeros(0, np.int64) for _ in SumEdges._fields))
        self.root = self._compile(layout, [(0,) if len(each.labels) == 1 else (1, 0) for each in variables])

    def split(self, split: EdgeSplit, depth: int) -> list[SplitBranch]:
        """Replace an edge by its two versions, which go first among its sum's edges."""
        self._reserve(*(3 * self.used))
        versions = []
        for value in (1, 0):
            first_node, first_edge = self.used.tolist()
            kernels.condition(self.nodes, self.edges, self.used, split.edge, 2 * split.variable + value, depth)
            versions.append(SplitBranch(value, range(first_node, self.used[0]), range(first_edge, self.used[1])))
        kernels.replace(self.nodes, self.edges, split.node, split.edge, *(new.edges[0] for new in versions))
        return versions

    def reached(self) -> tuple[Integers, int]:
        """The sums, children first, and the number of all nodes, with the products and the literals."""
        order, scratch = np.empty(self.used[0], np.int64), np.zeros((2, self.used[0]), np.int64)
        sums, products = kernels.children_first(self.nodes, self.edges, self.root, order, scratch)
        return order[:sums], sums + products + 2 * len(self.variables)

    def free_variables(self, edge: int) -> Integers:
        false, true = self.nodes.literals[self.edges.left[edge]] | self.nodes.literals[self.edges.right[edge]]
        return np.flatnonzero(np.unpackbits((false & true).astype("<i8").view(np.uint8), bitorder="little"))

    def circuit(self, *, lean: bool) -> Circuit:
        """The structure, with even weights.

        A lean circuit has no sums with one child, and a leaf in the place of each sum over literals.
        """
        nodes = [Node(LEAF)] * self.used[0]
        for literal in range(2 * len(self.variables)):
            nodes[1 + literal] = Node(LEAF, variable=literal // 2, leaf=Leaf([Point(literal % 2, 1.0)]))
        for node, pairs in self._sums():
            even = [1 / len(pairs)] * len(pairs)
            if pairs[0][1] == UNIT and lean:
                nodes[node] = nodes[pairs[0][0]]._replace(leaf=Leaf([Point(0, 0.5), Point(1, 0.5)]))
            elif pairs[0][1] == UNIT:
                nodes[node] = Node(SUM, [literal for literal, _ in pairs], even)
            elif len(pairs) == 1 and lean:
                nodes[node] = Node(PRODUCT, pairs[0], (1.0, 1.0))
            else:
                nodes[node] = Node(SUM, range(len(nodes), len(nodes) + len(pairs)), even)
                nodes += [Node(PRODUCT, pair, (1.0, 1.0)) for pair in pairs]
        return assemble(self.variables, nodes, self.root)

    def _sums(self) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        left, right, following = (array[: self.used[1]].tolist() for array in self.edges[:3])
        order = self.reached()[0]
        for node, edge in zip(order.tolist(), self.nodes.first[order].tolist(), strict=True):
            pairs = []
            while edge != END:
                pairs.append((left[edge], right[edge]))
                edge = following[edge]
            yield node, pairs

    def _compile(self, layout: TreeOnVtree, values: Sequence[Sequence[int]]) -> int:
        """Each node of the vtree gives one sum for each value of the tree parent above it."""
        count = len(values)
        given: list[Sequence[int]] = [(0,)] * (2 * count - 1)
        for index in reversed(range(count - 1)):
            head = layout.heads[index]
            for child in layout.vtree[index]:
                given[child] = given[count + index] if head == NO_HEAD else values[head]
        sums: list[dict[int, int]] = []
        heads = set(layout.heads)
        for variable, own in enumerate(values):
            pairs = [(1 + 2 * variable + value, UNIT) for value in own]
            literals = {value: 1 + 2 * variable + value for value in own}
            if variable in heads:
                sums.append(literals)
            else:
                sums.append({value: self._sum(pairs) if own[1:] else pairs[0][0] for value in given[variable]})
        for (left, right), head, above in zip(layout.vtree, layout.heads, given[count:], strict=True):
            products = {value: (sums[left][value], sums[right][value]) for value in sums[left]}
            every = list(products.values())
            sums.append({value: self._sum([products[value]] if head == NO_HEAD else every) for value in above})
        return sums[-1][0]

    def _sum(self, pairs: list[tuple[int, int]]) -> int:
        node, first = self.used.tolist()
        self._reserve(node + 1, first + len(pairs))
        self.used += (1, len(pairs))
        self.nodes.first[node] = first
        for edge, (left, right) in enumerate(pairs, first):
            self.edges.left[edge], self.edges.right[edge], self.edges.next[edge] = left, right, edge + 1
        self.edges.next[self.used[1] - 1] = END
        kernels.describe(self.nodes, self.edges, node)
        return node

    def _reserve(self, nodes: int, edges: int) -> None:
        self.nodes = Nodes(*(grown(array, nodes) for array in self.nodes))
        self.edges = SumEdges(*(grown(array, edges) for array in self.edges))
