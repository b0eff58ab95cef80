"""What is left of each node of a circuit inside a box.

A box that pins a continuous variable to a point may hold no mass, and a density all the same. So what is left is
a pair: how many densities stand in for masses, and the log of a weight. Fewer densities outrank any weight,
which is the rule of evaluation seen from the other side.
"""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import PRODUCT, SUM, Circuit, Floats, Graph, Integers, derived
from pcdist.circuit.densities import log_densities, log_masses
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED
from pcdist.circuit.multivariate import normals
from pcdist.circuit.spans import owners
from pcdist.queries.normal_boxes import log_joint_weight
from pcdist.queries.value_sets import AFTER, BEFORE, Box, ValueSet
from pcdist.runtime.kernel import inner_kernel


class LeafParts(NamedTuple):
    """The parts of one variable's leaves that lie in a set. A part with `lower == upper` is a point."""

    node: Integers
    piece: Integers
    """The index of the interval that the part is from, or -1 for a point mass."""
    lower: Floats
    upper: Floats
    location: Floats
    scale: Floats
    closed: Integers
    densities: Integers
    """1 where the weight is a density at a point of the set, and 0 where it is a mass."""
    log_weight: Floats


class Restriction(NamedTuple):
    parts: dict[int, LeafParts]
    """For each variable of the box."""
    densities: Integers
    """For each node."""
    log_weight: Floats
    touched: Integers
    """Whether the node covers a variable of the box."""


class Restrictor:
    """Restricts one circuit to many boxes, which often share sides."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._log_weights = np.log(circuit.graph.weight)
        self._parts = lru_cache(256)(partial(parts_in, circuit))

    def __call__(self, box: Box) -> Restriction:
        circuit = self._circuit
        touched = np.isin(circuit.graph.variable, list(box)).astype(np.int64)
        densities, log_weight = np.zeros(circuit.nodes, np.int64), np.where(touched, -math.inf, 0.0)
        parts = {variable: self._parts(variable, values) for variable, values in box.items()}
        for each in parts.values():
            densities[each.node] = each.densities
            np.logaddexp.at(log_weight, each.node, each.log_weight)
        for node, normal in normals(circuit).items():
            # The pass multiplies the marginals, so the node begins with what their dependence adds.
            marginals = log_weight[circuit.children(node)].sum()
            if marginals > -math.inf and (joint := log_joint_weight(circuit, normal, box)) is not None:
                log_weight[node] = joint - marginals
        pass_up(circuit.graph, self._log_weights, densities, log_weight, touched, True)
        return Restriction(parts, densities, log_weight, touched)


class _KeptPieces(NamedTuple):
    owner: Integers
    by_variable: list[Integers]


@derived
def _pieces(circuit: Circuit) -> list[_KeptPieces]:
    """Of the points and of the intervals."""
    tables = []
    for owner in (owners(circuit.points.start), owners(circuit.intervals.start)):
        variable = circuit.graph.variable[owner]
        ends = np.bincount(variable, minlength=len(circuit.variables)).cumsum()
        tables.append(_KeptPieces(owner, np.split(np.argsort(variable, kind="stable"), ends[:-1])))
    return tables


def parts_in(circuit: Circuit, variable: int, values: ValueSet) -> LeafParts:
    spans = np.array(values).reshape(-1, 4)
    both = zip(_point_parts(circuit, variable, spans), _interval_parts(circuit, variable, spans), strict=True)
    parts = LeafParts._make(map(np.concatenate, both))
    possible = parts.log_weight > -math.inf
    has_mass = (
        np.isin(parts.node, parts.node[possible & (parts.densities == 0)]) if parts.densities.any() else False
    )
    kept = possible & ~(has_mass & (parts.densities == 1))
    return LeafParts(*(column[kept] for column in parts))


def _point_parts(circuit: Circuit, variable: int, spans: Floats) -> LeafParts:
    owner, by_variable = _pieces(circuit)[0]
    pieces = by_variable[variable]
    value = circuit.points.value[pieces]
    start, start_side, end, end_side = spans.T
    least = np.where(start_side == AFTER, np.nextafter(start, math.inf), start)
    most = np.where(end_side == BEFORE, np.nextafter(end, -math.inf), end)
    inside = np.searchsorted(least, value, "right") > np.searchsorted(most, value, "left")
    pieces, value = pieces[inside], value[inside]
    zeros = np.zeros(len(pieces), np.int64)
    return LeafParts(
        owner[pieces],
        zeros - 1,
        value,
        value,
        value,
        np.zeros(len(pieces)),
        zeros,
        zeros,
        np.log(circuit.points.mass[pieces]),
    )


def _interval_parts(circuit: Circuit, variable: int, spans: Floats) -> LeafParts:
    owner, by_variable = _pieces(circuit)[1]
    intervals, pieces = circuit.intervals, by_variable[variable]
    first = np.searchsorted(spans[:, 2], intervals.lower[pieces], "left")
    counts = np.searchsorted(spans[:, 0], intervals.upper[pieces], "right") - first
    start, start_side, end, end_side = spans[
        np.repeat(first + counts - counts.cumsum(), counts) + np.arange(counts.sum())
    ].T
    pieces = np.repeat(pieces, counts)
    own_lower, own_upper, own_closed = intervals.lower[pieces], intervals.upper[pieces], intervals.closed[pieces]
    lower, upper = np.maximum(own_lower, start), np.minimum(own_upper, end)
    left = ((own_lower < lower) | (own_closed & LEFT_CLOSED > 0)) & ((start < lower) | (start_side == BEFORE))
    right = ((own_upper > upper) | (own_closed & RIGHT_CLOSED > 0)) & ((end > upper) | (end_side == AFTER))
    wide, pinned = lower < upper, (start == end) & left & right
    log_weight = np.full(len(pieces), -math.inf)
    log_weight[wide] = log_masses(circuit, pieces[wide], lower[wide], upper[wide])
    log_weight[pinned] = log_densities(circuit, pieces[pinned], lower[pinned])
    closed = LEFT_CLOSED * left + RIGHT_CLOSED * right
    location, scale = intervals.location[pieces], intervals.scale[pieces]
    return LeafParts(
        owner[pieces], pieces, lower, upper, location, scale, closed, pinned.astype(np.int64), log_weight
    )


@inner_kernel
def pass_up(
    graph: Graph, log_weights: Floats, densities: Integers, logs: Floats, touched: Integers, add: bool
) -> None:
    """Products add both numbers. Sums keep their nonzero terms with the fewest densities, and `add` them
    or else take the largest.
    """
    for node in range(len(logs)):
        first, last = graph.start[node], graph.start[node + 1]
        if graph.kind[node] == PRODUCT:
            for edge in range(first, last):
                densities[node] += densities[graph.child[edge]]
                logs[node] += logs[graph.child[edge]]
                touched[node] |= touched[graph.child[edge]]
        elif graph.kind[node] == SUM and touched[graph.child[first]]:
            touched[node], logs[node] = 1, -math.inf
            for edge in range(first, last):
                count, log = densities[graph.child[edge]], logs[graph.child[edge]] + log_weights[edge]
                if log > -math.inf and (logs[node] == -math.inf or count < densities[node]):
                    densities[node], logs[node] = count, log
                elif log > -math.inf and count == densities[node]:
                    logs[node] = np.logaddexp(logs[node], log) if add else max(logs[node], log)
