"""The arrays of a structure that is being split, and the compiled steps on them."""

from typing import NamedTuple

from pcdist.circuit.circuit import Integers
from pcdist.runtime.kernel import inner_kernel

END = -1
UNIT = 0


class Nodes(NamedTuple):
    """The unit (true, over no variable), then the literals at 1 + 2·variable + value, then the sums."""

    first: Integers
    """The first edge, or `END` for the literals and the unit."""
    literals: Integers
    """[node, value, word]: a bit for each variable that occurs with that value below. Splits never change it."""
    origin: Integers
    """The node that this one was copied from."""
    levels: Integers
    """For a copy: how many levels, from its own down, are copied whatever they hold."""
    copy: Integers
    """The latest copy."""


class SumEdges(NamedTuple):
    """A sum's edge with its product. In a sum over one variable's literals, `right` is the unit."""

    left: Integers
    right: Integers
    next: Integers
    origin: Integers
    free: Integers
    """1 if some variable has both its literals below."""


@inner_kernel
def describe(nodes: Nodes, edges: SumEdges, node: int) -> None:
    """Fill in a new sum's literals and which of its edges are free, from its children."""
    edge = nodes.first[node]
    while edge != END:
        _mark_free(nodes, edges, edge)
        for value in range(2):
            for word in range(nodes.literals.shape[2]):
                below = nodes.literals[edges.left[edge], value, word]
                nodes.literals[node, value, word] |= below | nodes.literals[edges.right[edge], value, word]
        edge = edges.next[edge]


@inner_kernel
def _mark_free(nodes: Nodes, edges: SumEdges, edge: int) -> None:
    both = 0
    for child in (edges.left[edge], edges.right[edge]):
        for word in range(nodes.literals.shape[2]):
            both |= nodes.literals[child, 0, word] & nodes.literals[child, 1, word]
    edges.free[edge] = both != 0


@inner_kernel
def _occurs(nodes: Nodes, edges: SumEdges, edge: int, variable: int, value: int) -> int:
    word = variable >> 6
    below = nodes.literals[edges.left[edge], value, word] | nodes.literals[edges.right[edge], value, word]
    return below >> (variable & 63) & 1


@inner_kernel
def condition(nodes: Nodes, edges: SumEdges, used: Integers, edge: int, literal: int, depth: int) -> None:
    """Append a version of `edge` conditioned on `literal` (2·variable + value), and after it what it needs below.

    A sum is copied, once, if it has the opposite literal below it or lies less than `depth` levels down. The
    copy lacks the edges that need the opposite literal. `used` counts the nodes and the edges.
    """
    variable, value = literal >> 1, literal & 1
    first_node, first_edge = used[0], used[1]
    _append(nodes, edges, used, edge, literal, depth - 1, first_node)
    node = first_node
    while node < used[0]:
        source, previous = nodes.first[nodes.origin[node]], END
        while source != END:
            if _occurs(nodes, edges, source, variable, value) >= _occurs(
                nodes, edges, source, variable, 1 - value
            ):
                if previous == END:
                    nodes.first[node] = used[1]
                else:
                    edges.next[previous] = used[1]
                previous = used[1]
                _append(nodes, edges, used, source, literal, nodes.levels[node] - 1, first_node)
            source = edges.next[source]
        node += 1
    for fresh in range(first_edge, used[1]):
        edges.left[fresh] = _simplest(nodes, edges, edges.left[fresh])
        edges.right[fresh] = _simplest(nodes, edges, edges.right[fresh])
    # Copies were made level by level, so backwards is children first.
    for node in range(used[0] - 1, first_node - 1, -1):
        describe(nodes, edges, node)
    _mark_free(nodes, edges, first_edge)


@inner_kernel
def _append(
    nodes: Nodes, edges: SumEdges, used: Integers, source: int, literal: int, levels: int, first_node: int
) -> None:
    """A copy of an edge. Those of its children that need a copy get an empty one, unless they have one."""
    edge, variable = used[1], literal >> 1
    used[1] += 1
    edges.origin[edge], edges.next[edge] = source, END
    for side in (edges.left, edges.right):
        child = side[edge] = side[source]
        opposed = nodes.literals[child, 1 - (literal & 1), variable >> 6] >> (variable & 63) & 1
        if nodes.first[child] != END and (opposed or levels > 0):
            if nodes.copy[child] < first_node:
                nodes.copy[child], nodes.origin[used[0]], nodes.levels[used[0]] = used[0], child, levels
                used[0] += 1
            side[edge] = nodes.copy[child]


@inner_kernel
def _simplest(nodes: Nodes, edges: SumEdges, node: int) -> int:
    """A sum over one literal is that literal."""
    edge = nodes.first[node]
    return edges.left[edge] if edge != END and edges.next[edge] == END and edges.right[edge] == UNIT else node


@inner_kernel
def children_first(
    nodes: Nodes, edges: SumEdges, root: int, order: Integers, scratch: Integers
) -> tuple[int, int]:
    """List the sums that `root` reaches in `order`, depth first. Returns their number and their products'.

    `scratch` comes zeroed: a row for the stack, and one for each node's next edge plus 2, where 0 is unseen.
    """
    stack, cursor = scratch[0], scratch[1]
    stack[0], cursor[root] = root, nodes.first[root] + 2
    height, listed, products = 1, 0, 0
    while height:
        node = stack[height - 1]
        edge = cursor[node] - 2
        if edge == END:
            height -= 1
            if nodes.first[node] != END:
                order[listed] = node
                listed += 1
            continue
        child = edges.right[edge] if cursor[edges.left[edge]] else edges.left[edge]
        if cursor[child]:
            cursor[node] = edges.next[edge] + 2
            products += edges.right[edge] != UNIT
        else:
            stack[height], cursor[child] = child, nodes.first[child] + 2
            height += 1
    return listed, products


@inner_kernel
def replace(nodes: Nodes, edges: SumEdges, node: int, old: int, first: int, second: int) -> None:
    """Take the edge `old` out of a sum, and put two others at its front."""
    edges.next[first], edges.next[second], nodes.first[node] = second, nodes.first[node], first
    before = second
    while edges.next[before] != old:
        before = edges.next[before]
    edges.next[before] = edges.next[old]
