"""Puts the nodes of a file, which come in any order, children first."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain, filterfalse
from typing import TypeVar

from pcdist.errors import InvalidCircuit

Id = TypeVar("Id", bound=Hashable)


def children_first(children: Mapping[Id, Sequence[Id]], leaves: Collection[Id] = ()) -> list[Id]:
    """Every node of `children`, and last the root: the one node that is nobody's child.

    `leaves` are further nodes, without children, that need no place in the order.
    """
    if not (count := len(children) + len(leaves)):
        raise InvalidCircuit("The circuit has no nodes.")
    inner = children
    if leaves:
        inner = {node: list(filterfalse(leaves.__contains__, below)) for node, below in children.items()}
    finished: dict[Id, bool] = {}
    order: list[Id] = []
    for start in children:
        if start not in finished:
            _descend(start, inner, finished, order)
    below = set(chain.from_iterable(children.values()))
    if len(below) < count - 1:
        roots = [node for node in chain(children, leaves) if node not in below]
        raise InvalidCircuit(
            f"The circuit has {len(roots)} roots, but must have one: nodes {listed(roots)} have no parent."
        )
    return order


def listed(nodes: Iterable[object]) -> str:
    names = [str(node) for node in nodes]
    return ", ".join(names[:8]) + (", …" if len(names) > 8 else "")


def _descend(start: Id, children: Mapping[Id, Sequence[Id]], finished: dict[Id, bool], order: list[Id]) -> None:
    finished[start] = False
    stack = [(start, iter(children[start]))]
    while stack:
        parent, remaining = stack[-1]
        for child in remaining:
            if child not in children:
                raise InvalidCircuit(f"At node {parent}: its child {child} does not exist.")
            if child not in finished:
                finished[child] = not children[child]
                if children[child]:
                    stack.append((child, iter(children[child])))
                    break
                order.append(child)
            elif not finished[child]:
                path = [node for node, _ in stack]
                cycle = listed(path[path.index(child) :])
                raise InvalidCircuit(f"At node {parent}: the circuit has a cycle, through nodes {cycle}.")
        else:
            stack.pop()
            finished[parent] = True
            order.append(parent)
