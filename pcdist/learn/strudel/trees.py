"""Trees over the variables, and the vtrees that they are laid out on."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import SUM, Circuit, Floats
from pcdist.circuit.scopes import follows_one_vtree, scopes
from pcdist.errors import Unsupported

NO_HEAD = -1

Vtree = list[tuple[int, int]]
"""The (left, right) of the inner nodes, children first. With V variables, the leaves are the numbers below V
and entry i is node V + i."""


class TreeOnVtree(NamedTuple):
    """A tree-shaped distribution on a vtree."""

    vtree: Vtree
    heads: list[int]
    """For each inner node: the leaf child whose variable is the tree parent of the other child, or `NO_HEAD`."""


def chow_liu_layout(information: Floats) -> TreeOnVtree:
    """The maximum spanning tree, hung from its centre. A variable is to the left of its children."""
    count = len(information)
    neighbours = _spanning_tree(information)
    order, parent = _breadth_first(neighbours, _centre(neighbours))
    vtree: Vtree = []
    subtree = list(range(count))
    for variable in reversed(order):
        if children := sorted(set(neighbours[variable]) - {parent[variable]}):
            below = _grouped(vtree, count, [subtree[child] for child in children])
            subtree[variable] = _grouped(vtree, count, [variable, below])
    head_of = {node: variable for variable, node in enumerate(subtree)}
    return TreeOnVtree(vtree, [head_of.get(count + index, NO_HEAD) for index in range(len(vtree))])


def best_layout(vtree: Vtree, information: Floats) -> TreeOnVtree:
    """The forest with the most mutual information among those that fit the vtree.

    best[node][p] is the most that the variables below a node can have under the tree parent p (the last entry
    for none). Either both children hang from p, or a leaf child does, and is the parent of the other child.
    """
    count = len(information)
    best = list(np.hstack([information, np.zeros((count, 1))]))

    def choices(left: int, right: int) -> dict[int, Floats]:
        sides = ((left, right), (right, left))
        headed = {leaf: best[leaf] + best[other][leaf] for leaf, other in sides if leaf < count}
        return headed | {NO_HEAD: best[left] + best[right]}

    for children in vtree:
        best.append(np.max(list(choices(*children).values()), axis=0))
    heads, parent = [NO_HEAD] * len(vtree), [NO_HEAD] * len(best)
    for index, children in reversed(list(enumerate(vtree))):
        above = parent[count + index]
        scores = {head: score[above] for head, score in choices(*children).items()}
        heads[index] = head = max(scores, key=scores.__getitem__)
        for child in children:
            parent[child] = above if head in (NO_HEAD, child) else head
    return TreeOnVtree(vtree, heads)


def layout_of(circuit: Circuit) -> TreeOnVtree:
    """A circuit's own tree: a variable has children if no node is a distribution over both its values alone."""
    vtree, graph, count = vtree_of(circuit), circuit.graph, len(circuit.variables)
    sums = np.flatnonzero((graph.kind == SUM) & (np.diff(graph.start) > 1))
    childless = {
        *graph.variable[graph.child[graph.start[sums]]],
        *graph.variable[np.diff(circuit.points.start) > 1],
    }
    childless |= {index for index, variable in enumerate(circuit.variables) if len(variable.labels) == 1}
    heads = [next((leaf for leaf in pair if leaf < count and leaf not in childless), NO_HEAD) for pair in vtree]
    return TreeOnVtree(vtree, heads)


def vtree_of(circuit: Circuit) -> Vtree:
    """A vtree that every product follows. Where products have more than two children, it halves them."""
    if not follows_one_vtree(circuit):
        raise Unsupported(
            "The circuit is not structured-decomposable, so it has no vtree to learn on: its products group the "
            "variables in conflicting ways. Use one from `chow_liu`, `strudel` or a .psdd file."
        )
    count, (masks, of_node) = len(circuit.variables), scopes(circuit)
    # The order of the nodes has a left child before its sibling.
    first_node = dict(zip(masks, np.unique(of_node, return_index=True)[1].tolist(), strict=True))
    largest = {mask: (mask, variable) for variable, mask in enumerate(masks[:count])}
    """The largest scopes so far and their nodes in the vtree, by their lowest variable."""
    vtree: Vtree = []
    for mask in sorted(masks[count:], key=int.bit_count):
        parts, rest = [], mask
        while rest:
            part, node = largest.pop(rest & -rest)
            parts.append((first_node[part], node))
            rest ^= part
        largest[mask & -mask] = mask, _grouped(vtree, count, [node for _, node in sorted(parts)])
    return vtree


def _grouped(vtree: Vtree, count: int, nodes: list[int]) -> int:
    """Add a balanced tree over these nodes to a vtree on `count` variables, and return its top."""
    half = len(nodes) // 2
    if not half:
        return nodes[0]
    vtree.append((_grouped(vtree, count, nodes[:half]), _grouped(vtree, count, nodes[half:])))
    return count + len(vtree) - 1


def _spanning_tree(information: Floats) -> list[list[int]]:
    """Prim's method on the complete graph, so that pairs without information connect too."""
    neighbours: list[list[int]] = [[] for _ in information]
    outside = np.arange(1, len(information))
    nearest, strength = np.zeros(len(information), np.int64), information[0].copy()
    while len(outside):
        variable = int(outside[np.argmax(strength[outside])])
        neighbours[variable].append(int(nearest[variable]))
        neighbours[nearest[variable]].append(variable)
        outside = outside[outside != variable]
        nearest[information[variable] > strength] = variable
        strength = np.maximum(strength, information[variable])
    return neighbours


def _breadth_first(neighbours: list[list[int]], root: int) -> tuple[list[int], dict[int, int]]:
    order, parent = [root], {root: root}
    for variable in order:
        fresh = [neighbour for neighbour in neighbours[variable] if neighbour not in parent]
        parent.update(dict.fromkeys(fresh, variable))
        order += fresh
    return order, parent


def _centre(neighbours: list[list[int]]) -> int:
    """The middle of a longest path, and of two middles the lower."""
    one_end = _breadth_first(neighbours, 0)[0][-1]
    order, parent = _breadth_first(neighbours, one_end)
    path = [order[-1]]
    while path[-1] != one_end:
        path.append(parent[path[-1]])
    return min(path[(len(path) - 1) // 2], path[len(path) // 2])
