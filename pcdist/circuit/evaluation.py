"""A circuit's value at many points.

A value is a pair: the point masses of continuous variables that are hit, and the log of a weight. Products add
both. A sum keeps only its nonzero terms with the most hits.
"""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_index import sum_index
from pcdist.circuit.box_tree import Records, push_candidates
from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers, derived
from pcdist.circuit.densities import log_heights
from pcdist.circuit.layout import layout, records
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED
from pcdist.kernel import inner_kernel

EDGE_VISITS_PER_CALL = 20_000_000
"""Keeps a kernel call under a second, should every row visit every edge."""

_VISIT = np.dtype(
    [
        ("row", "i8"),
        ("hits", "i8"),
        ("log", "f8"),
        ("factor", "f8"),
        ("base", "i8"),
        ("parent", "i8"),
        ("edge", "i8"),
    ]
)
"""A node's value so far for `row`, which is `factor × exp(log)`, and where the walk returns to afterwards."""


class _Plan(NamedTuple):
    nodes: Records
    child: Integers
    log_weight: Floats
    cuts: Records
    leaves: Records
    """For each entry of `child` that is a leaf: its variable, and its spans of `pieces`."""
    pieces: Records
    """All points and then all intervals, each as the closed range of the floats in it."""


def evaluate(circuit: Circuit, rows: Floats) -> tuple[Integers, Floats]:
    """The point masses hit and the log weight at each row of float64[rows, variables].

    A label stands as its index, and NaN is marginalised. Outside the support the answer is (0, −inf).
    """
    rows = np.require(rows, np.float64, ["C", "W"])
    if rows.ndim != 2 or rows.shape[1] != len(circuit.variables):
        raise ValueError(f"Rows of {len(circuit.variables)} variables cannot have the shape {rows.shape}.")
    hits, logs = np.zeros(len(rows), np.int64), np.empty(len(rows))
    plan = _plan(circuit)
    pending = np.empty(circuit.edges + 1, np.int64)
    step = 1 + EDGE_VISITS_PER_CALL // len(plan.child)
    for first in range(0, len(rows), step):
        part = slice(first, first + step)
        _evaluate(plan, rows[part], np.zeros(circuit.nodes, _VISIT), pending, hits[part], logs[part])
    return hits, logs


@derived
def _plan(circuit: Circuit) -> _Plan:
    nodes, child = layout(circuit)
    points, intervals = circuit.points, circuit.intervals
    continuous = np.array([variable.kind == "continuous" for variable in circuit.variables], np.int64)
    variable = circuit.graph.variable[child]
    leaves = records(
        variable=variable.astype(np.uint64),
        hit=continuous[variable],
        first_point=points.start[child],
        points=np.diff(points.start)[child],
        first_interval=intervals.start[child] + len(points.value),
        intervals=np.diff(intervals.start)[child],
    )
    lower = np.where(intervals.closed & LEFT_CLOSED, intervals.lower, np.nextafter(intervals.lower, math.inf))
    upper = np.where(intervals.closed & RIGHT_CLOSED, intervals.upper, np.nextafter(intervals.upper, -math.inf))
    pieces = records(
        lower=np.concatenate([points.value, lower]),
        upper=np.concatenate([points.value, upper]),
        height=np.concatenate([np.log(points.mass), log_heights(circuit)]),
        location=np.concatenate([points.value, intervals.location]),
        scale=np.concatenate([np.zeros(len(points.value)), intervals.scale]),
    )
    return _Plan(nodes, child, np.log(circuit.graph.weight), sum_index(circuit), leaves, pieces)


@inner_kernel
def _evaluate(
    plan: _Plan, rows: Floats, visits: Records, pending: Integers, all_hits: Integers, all_logs: Floats
) -> None:
    """Walk depth first from the root, into no child whose box misses the row and into no node twice.

    The edges that the current node has yet to follow are `pending[base:top]`.
    """
    root = len(plan.nodes) - 1
    for row in range(len(rows)):
        node, top = root, np.int64(0)
        while True:
            shape, visit = plan.nodes[np.uint64(node)], visits[np.uint64(node)]
            base, hits, log, factor = top, 0, 0.0, 1.0
            if visit["row"] == row + 1:
                hits, log = visit["hits"], visit["log"]
            elif shape["kind"] == SUM:
                log = -math.inf
                tree = shape["first"] if shape["last"] - shape["first"] > 1 else ~shape["first"]
                top = push_candidates(plan.cuts, tree, rows, rows, row, pending, top)
            else:
                for edge in range(shape["first"], shape["middle"]):
                    leaf = plan.leaves[np.uint64(edge)]
                    leaf_hits, leaf_log = _leaf_value(plan.pieces, leaf, rows[row, leaf["variable"]])
                    hits, log = hits + leaf_hits, log + leaf_log
                    if log == -math.inf:
                        break
                else:
                    for edge in range(shape["last"] - 1, shape["middle"] - 1, -1):
                        pending[np.uint64(top)] = edge
                        top += 1
            while top == base:
                if factor != 1.0:
                    log += math.log(factor)
                if node == root:
                    break
                visit["row"], visit["hits"], visit["log"] = row + 1, hits, log
                node, edge = visit["parent"], visit["edge"]
                visit = visits[np.uint64(node)]
                base = visit["base"]
                if plan.nodes[np.uint64(node)]["kind"] == SUM:
                    hits, log, factor = _add(visit, hits, log + plan.log_weight[np.uint64(edge)])
                else:
                    hits, log, factor = hits + visit["hits"], log + visit["log"], 1.0
                    top = base if log == -math.inf else top
            if top == base:
                break
            visit["hits"], visit["log"], visit["factor"], visit["base"] = hits, log, factor, base
            top -= 1
            edge = pending[np.uint64(top)]
            parent, node = node, plan.child[np.uint64(edge)]
            visits[np.uint64(node)]["parent"], visits[np.uint64(node)]["edge"] = parent, edge
        all_hits[row], all_logs[row] = hits if log > -math.inf else 0, log


@inner_kernel
def _add(total: Records, hits: int, log: float) -> tuple[int, float, float]:
    """A sum's (hits, log, factor) with one more term. A single term costs no exp and no log."""
    if total["log"] == -math.inf or (hits > total["hits"] and log > -math.inf):
        return hits, log, 1.0
    if log == -math.inf or hits < total["hits"]:
        return total["hits"], total["log"], total["factor"]
    if log > total["log"]:
        return hits, log, 1.0 + total["factor"] * math.exp(total["log"] - log)
    return hits, total["log"], total["factor"] + math.exp(log - total["log"])


@inner_kernel
def _leaf_value(pieces: Records, leaf: Records, value: float) -> tuple[int, float]:
    """A point mass hides the density under it. Two closed intervals that touch both count there."""
    if value != value:
        return 0, 0.0
    if leaf["points"]:
        piece = pieces[_search(pieces, leaf["first_point"], leaf["points"], value)]
        if piece["lower"] == value:
            return leaf["hit"], piece["height"]
    if not leaf["intervals"]:
        return 0, -math.inf
    at = _search(pieces, leaf["first_interval"], leaf["intervals"], value)
    log = _log_density(pieces[at], value)
    if value == pieces[at]["lower"] and np.int64(at) > leaf["first_interval"]:
        log = np.logaddexp(log, _log_density(pieces[np.int64(at) - 1], value))
    return 0, log


@inner_kernel
def _search(pieces: Records, first: int, count: int, value: float) -> np.uint64:
    """The last of `count` pieces that starts at or before `value`, or else the first, without a branch."""
    while count > 1:
        half = count >> 1
        first += half * (pieces[np.uint64(first + half)]["lower"] <= value)
        count -= half
    return np.uint64(first)


@inner_kernel
def _log_density(piece: Records, value: float) -> float:
    if not piece["lower"] <= value <= piece["upper"]:
        return -math.inf
    if not piece["scale"]:
        return piece["height"]
    z = (value - piece["location"]) / piece["scale"]
    return piece["height"] - 0.5 * z * z
