"""Which variables lie below each node."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, SUM, Circuit, Integers, derived


class Scopes(NamedTuple):
    masks: list[int]
    """The distinct scopes, with one bit for each variable. The first are the single variables, in order."""
    of_node: Integers
    """Each node's index into `masks`."""


@derived
def scopes(circuit: Circuit) -> Scopes:
    graph = circuit.graph
    masks = [1 << index for index in range(len(circuit.variables))]
    numbers = {mask: number for number, mask in enumerate(masks)}
    # Views, since a list of all edges would be several times as large as the circuit.
    of_node, child, start = graph.variable.tolist(), graph.child.data, graph.start.data
    inner = np.flatnonzero(graph.kind != LEAF)
    for node, kind in zip(inner.data, graph.kind[inner].data, strict=True):
        if kind == SUM:
            of_node[node] = of_node[child[start[node]]]
        else:
            mask = sum([masks[of_node[below]] for below in child[start[node] : start[node + 1]]])
            of_node[node] = numbers.setdefault(mask, len(masks))
            if of_node[node] == len(masks):
                masks.append(mask)
    return Scopes(masks, np.array(of_node, np.int64))


def follows_one_vtree(circuit: Circuit) -> bool:
    """Structured decomposability: any two scopes are nested or disjoint, so one tree of variables has them all."""
    masks = sorted(scopes(circuit).masks, key=int.bit_count)
    # The largest scopes so far, by their lowest variable. They partition the variables.
    largest = {mask: mask for mask in masks[: len(circuit.variables)]}
    for mask in masks[len(circuit.variables) :]:
        remaining = mask
        while remaining:
            inner = largest.pop(remaining & -remaining, 0)
            if not inner or inner & ~mask:
                return False
            remaining ^= inner
        largest[mask & -mask] = mask
    return True
