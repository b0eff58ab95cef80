"""The most likely row of a circuit, up to sets without mass such as the common end of two intervals."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_index import child_boxes, meeting_boxes
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Integers
from pcdist.circuit.compact import compact
from pcdist.circuit.densities import log_densities
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED
from pcdist.circuit.pairing.pairs import is_deterministic
from pcdist.errors import Unsupported
from pcdist.queries.properties import properties
from pcdist.queries.restriction import LeafParts, parts_in, pass_up
from pcdist.queries.value_sets import AFTER, BEFORE, EVERYTHING, START, Span, ValueSet, complement, intersection

WIDENING = 2e-6
"""Tree learners widen their leaves by half of this. Overlaps so slight do not stand in the way of a mode."""

MAX_REGIONS = 400
"""The search has no bound of its own, so it gives up after these."""
ROUNDING = 1e-9

Region = list[ValueSet]


class _Peaks(NamedTuple):
    """For each node, its highest value in a region, and for a leaf also where that is."""

    rank: Integers
    """Minus the point masses hit."""
    log: Floats
    place: Floats


def most_likely_row(circuit: Circuit) -> Floats:
    if not (properties(circuit).deterministic or properties(_trimmed(circuit)).deterministic):
        raise Unsupported(
            "The mode needs a deterministic circuit, and this one is not known to be: the children of a sum "
            "may overlap. Take the most likely of many samples instead."
        )
    circuit = compact(circuit)
    peaks = _peaks(circuit, _parts(circuit, [EVERYTHING] * len(circuit.variables)), add=False)
    row = _best_row(circuit, peaks)
    return row if is_deterministic(circuit) else _search_overlaps(circuit, peaks, row)


def _trimmed(circuit: Circuit) -> Circuit:
    intervals = circuit.intervals
    margin = np.minimum(WIDENING, 0.45 * (intervals.upper - intervals.lower))
    return replace(
        circuit, intervals=intervals._replace(lower=intervals.lower + margin, upper=intervals.upper - margin)
    )


def _parts(circuit: Circuit, region: Region) -> list[LeafParts]:
    return [parts_in(circuit, variable, values) for variable, values in enumerate(region)]


def _peaks(circuit: Circuit, all_parts: list[LeafParts], *, add: bool) -> _Peaks:
    """With `add`, a sum adds its children's peaks, which bounds it from above even if they overlap."""
    peaks = _Peaks(np.zeros(circuit.nodes, np.int64), np.full(circuit.nodes, -math.inf), np.zeros(circuit.nodes))
    for variable, parts in zip(circuit.variables, all_parts, strict=True):
        wide, place = parts.lower < parts.upper, _highest_places(parts)
        log = np.where(parts.densities, -math.inf, parts.log_weight)
        log[wide] = log_densities(circuit, parts.piece[wide], place[wide])
        rank = -1 * ((parts.piece < 0) & (variable.kind == "continuous"))
        order = np.lexsort((-log, rank, parts.node))
        nodes, firsts = np.unique(parts.node[order], return_index=True)
        best = order[firsts]
        peaks.rank[nodes], peaks.log[nodes], peaks.place[nodes] = rank[best], log[best], place[best]
    peaks.log[circuit.graph.kind == PRODUCT] = 0.0
    for node, covariance in circuit.covariances.items():
        # Dependence raises the peak above the product of the marginals' peaks.
        peaks.log[node] = (np.log(np.diag(covariance)).sum() - np.linalg.slogdet(covariance)[1]) / 2
    pass_up(circuit.graph, np.log(circuit.graph.weight), peaks.rank, peaks.log, np.ones_like(peaks.rank), add)
    return peaks


def _highest_places(parts: LeafParts) -> Floats:
    """The middle of a flat part, and the float of a Gaussian one that is nearest to its location."""
    least = np.where(parts.closed & LEFT_CLOSED, parts.lower, np.nextafter(parts.lower, parts.upper))
    most = np.where(parts.closed & RIGHT_CLOSED, parts.upper, np.nextafter(parts.upper, parts.lower))
    return np.where(parts.scale, np.clip(parts.location, least, most), least + (most / 2 - least / 2))


def _best_row(circuit: Circuit, peaks: _Peaks) -> Floats:
    row, waiting = np.empty(len(circuit.variables)), [circuit.root]
    while waiting:
        node = waiting.pop()
        children = circuit.children(node)
        if circuit.graph.kind[node] == LEAF:
            row[circuit.graph.variable[node]] = peaks.place[node]
        elif circuit.graph.kind[node] == SUM:
            logs = np.log(circuit.weights(node)) + peaks.log[children]
            waiting.append(children[np.where(peaks.rank[children] == peaks.rank[node], logs, -math.inf).argmax()])
        else:
            waiting += children
    return row


def _search_overlaps(circuit: Circuit, peaks: _Peaks, row: Floats) -> Floats:
    """Where leaves of a tree overlap, their densities add. Branch and bound looks there for a better row."""
    if np.flatnonzero(circuit.graph.kind == SUM).tolist() == [circuit.root] and not circuit.covariances:
        best = _value(circuit, row)
        regions = _overlaps(circuit, peaks, best)
        for _ in range(MAX_REGIONS):
            if not regions:
                return row
            region = regions.pop()
            parts = _parts(circuit, region)
            bound = _peaks(circuit, parts, add=True)
            if bound.log[-1] == -math.inf:
                continue
            candidate = _best_row(circuit, bound)
            if (value := _value(circuit, candidate)) > best:
                row, best = candidate, value
            if (-bound.rank[-1], bound.log[-1] - ROUNDING) > best:
                regions += _halves(circuit, region, parts, bound)
    raise Unsupported("The circuit's leaves overlap slightly, in a way that leaves its mode uncertain.")


def _value(circuit: Circuit, row: Floats) -> tuple[int, float]:
    hits, logs = evaluate(circuit, row[np.newaxis])
    return hits[0], logs[0]


def _overlaps(circuit: Circuit, peaks: _Peaks, best: tuple[int, float]) -> list[Region]:
    """Where two children of the root overlap, unless all peaks around one of them add up to less than `best`."""
    children = circuit.children(circuit.root)
    _, lower, upper = child_boxes(circuit, circuit.root)
    one, other = meeting_boxes(lower, upper, lower, upper)
    starts, ends = np.maximum(lower[one], lower[other]), np.minimum(upper[one], upper[other])
    has_mass = ((starts < ends) | np.isin(starts, circuit.points.value)).all(axis=1)
    logs = np.log(circuit.weights(circuit.root)) + peaks.log[children] - best[1]
    heights = np.exp(np.where(-peaks.rank[children] == best[0], logs, -math.inf))
    rival = np.bincount(one, heights[other] * has_mass) > 1 + ROUNDING
    chosen = has_mass & (one < other) & rival[one] & rival[other]
    return [
        [(Span((start, BEFORE), (end, AFTER)),) for start, end in zip(*sides, strict=True)]
        for sides in zip(starts[chosen].tolist(), ends[chosen].tolist(), strict=True)
    ]


def _halves(circuit: Circuit, region: Region, all_parts: list[LeafParts], bound: _Peaks) -> list[Region]:
    """Cut the region between the peaks of the children that are alive in it, where they differ the most."""
    alive = [child for child in circuit.children(circuit.root) if bound.log[child] > -math.inf]
    leaves = np.array([leaf for child in alive for leaf in circuit.children(child)])
    differing = [np.unique(bound.place[leaves[circuit.graph.variable[leaves] == at]]) for at in range(len(region))]
    variable = max(range(len(region)), key=lambda at: len(differing[at]))
    places, parts = differing[variable], all_parts[variable]
    ends = np.unique([parts.lower[np.isin(parts.node, leaves)], parts.upper[np.isin(parts.node, leaves)]])
    between = ends[(places[0] <= ends) & (ends < places[-1])]
    cut = between[len(between) // 2] if len(between) else places.mean()
    below = (Span(START, (float(cut), AFTER)),)
    sides = filter(None, (intersection(region[variable], side) for side in (below, complement(below))))
    return [[*region[:variable], side, *region[variable + 1 :]] for side in sides]
