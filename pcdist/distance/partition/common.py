"""Finds what two circuits have in common, since bounds on each density alone cannot see that it cancels."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit
from pcdist.circuit.compact import compact
from pcdist.distance.box_space import BoxSpace, box_space
from pcdist.queries.transforms import marginal
from pcdist.runtime.pausing import MANY_NODES, Steps, pausable

SAME = 1e-13
"""Nodes whose L1 distance is below this differ by rounding alone."""


class Likeness(NamedTuple):
    """For each node of one circuit: its class, and a bound on its L1 distance from the first of that class."""

    classes: list[int]
    errors: list[float]


def reweighting_bound(p: Circuit, q: Circuit) -> float:
    """An upper bound on L1, which is small if the circuits differ only a little, and only in their weights."""
    for equal in (True, False):
        left, right = _likeness(p, q, equal=equal)
        if left.classes[-1] == right.classes[-1]:
            return left.errors[-1] + right.errors[-1]
    return 2.0


def difference_space(p: Circuit, q: Circuit) -> BoxSpace:
    """A space with the same L1, without the components that cancel and the factors that all others share."""
    while True:
        left, right = _likeness(p, q, equal=True)
        terms = [(*term, left.classes[term[0]]) for term in _terms(p)]
        terms += [(node + p.nodes, -weight, right.classes[node]) for node, weight in _terms(q)]
        net: dict[int, float] = defaultdict(float)
        for _, weight, group in terms:
            net[group] += weight
        # Each class's net weight goes to one of its nodes, on the side that has more of it.
        kept = {group: node for node, weight, group in terms if weight * net[group] > 0}
        rest = _unshared_variables(p, q, left.classes + right.classes, list(kept.values()))
        if len(rest) in (0, len(p.variables)):
            break
        p, q = (_marginal(side, tuple(rest)) for side in (p, q))
    space, seed = box_space(p, q), np.zeros(p.nodes + q.nodes)
    seed[list(kept.values())] = [net[group] for group in kept]
    return replace(space, joint=space.joint._replace(seed=seed))


@pausable
def _marginal(circuit: Circuit, names: tuple[str, ...]) -> Steps[Circuit]:
    yield
    return compact(marginal(circuit, names))


def _terms(circuit: Circuit) -> list[tuple[int, float]]:
    if circuit.graph.kind[circuit.root] != SUM:
        return [(circuit.root, 1.0)]
    return list(zip(circuit.children(circuit.root), circuit.weights(circuit.root), strict=True))


def _unshared_variables(p: Circuit, q: Circuit, classes: list[int], terms: list[int]) -> list[str]:
    """The variables outside the factors that every term has."""
    shared: dict[int, tuple[Circuit, int]] | None = None
    for term in terms:
        circuit, offset = (p, 0) if term < p.nodes else (q, p.nodes)
        factors = circuit.children(term - offset) if circuit.graph.kind[term - offset] == PRODUCT else []
        own = {classes[factor + offset]: (circuit, factor) for factor in factors}
        shared = own if shared is None else {group: own[group] for group in own if group in shared}
    covered, waiting = set(), list((shared or {}).values())
    while waiting:
        circuit, node = waiting.pop()
        covered.add(circuit.graph.variable[node])
        # All children of a sum have the same variables.
        children = circuit.children(node)[: 1 if circuit.graph.kind[node] == SUM else None]
        waiting += [(circuit, child) for child in children]
    return [variable.name for index, variable in enumerate(p.variables) if index not in covered]


@pausable
def _likeness(p: Circuit, q: Circuit, *, equal: bool) -> Steps[tuple[Likeness, Likeness]]:
    """Class nodes by shape, whatever the order of children; with `equal`, by their weights too.

    Changing the weights of a sum moves it by at most their total change, and changing a child by at most the
    child's own move times its weight, which in a product is 1.
    """
    firsts: dict[Hashable, tuple[int, list[float]]] = {}
    sides = Likeness([], []), Likeness([], [])
    for circuit, side in zip((p, q), sides, strict=True):
        for node in range(circuit.nodes):
            if node > MANY_NODES:
                yield
            shape, weights, error = _describe(circuit, node, side)
            key = (shape, np.array(weights, np.float32).tobytes() if equal else None)
            group, first = firsts.setdefault(key, (len(firsts), weights))
            change = sum(abs(weight - other) for weight, other in zip(weights, first, strict=True))
            if equal and change and error + change > SAME:
                group, _ = firsts.setdefault((shape, tuple(weights)), (len(firsts), weights))
                change = 0.0
            if equal and error > SAME:
                group, _ = firsts.setdefault(object(), (len(firsts), weights))
                error = 0.0
            side.classes.append(group)
            side.errors.append(error + change)
    return sides


def _describe(circuit: Circuit, node: int, side: Likeness) -> tuple[Hashable, list[float], float]:
    """The node's shape, its weights in the shape's order, and the error that it inherits."""
    kind = circuit.graph.kind[node]
    if kind == LEAF:
        points, intervals = circuit.leaf(node)
        places = (*(point.value for point in points), *((*piece[:2], *piece[3:5]) for piece in intervals))
        masses = [point.mass for point in points] + [piece.mass for piece in intervals]
        return (LEAF, circuit.graph.variable[node], places), masses, 0.0
    edges = list(zip(circuit.children(node), circuit.weights(node), strict=True))
    classes, weights = zip(*sorted((side.classes[child], weight) for child, weight in edges), strict=True)
    covariance = circuit.covariances[node].tobytes() if node in circuit.covariances else None
    return (kind, classes, covariance), list(weights), sum(weight * side.errors[child] for child, weight in edges)
