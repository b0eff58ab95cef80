"""The E-step for any circuit: how much of each row flows through each edge and piece.

A row goes depth first, and leaves a product at its first impossible child. Then a flow of 1 runs down from the
root, which a sum splits by its children's shares in its value, and which adds up at shared nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import LEAF, SUM, Circuit, Floats, Integers, derived
from pcdist.circuit.layout import layout
from pcdist.circuit.leaf_values import LeafTables, leaf_tables
from pcdist.runtime.kernel import inner_kernel

_VISIT = np.dtype([("row", "i8"), ("next", "i8"), ("hits", "i8"), ("log", "f8"), ("flow", "f8")])
"""`next` is the edge that an inner node tries next, and the piece that a leaf found, or -1."""


class Tally(NamedTuple):
    edges: Floats
    """The flow through each edge."""
    pieces: Floats
    """For all points and then all intervals: the flow, and for a Gaussian also flow × z and flow × z²."""


class RowBatch(NamedTuple):
    """Rows, with a column of `normal_logs` and `normal_flows` for each multivariate Gaussian."""

    rows: Floats
    normal_logs: Floats
    normal_flows: Floats
    logs: Floats


class _FlowPlan(NamedTuple):
    nodes: Records
    child: Integers
    log_weight: Floats
    normal: Integers
    """For each node: its column among the multivariate Gaussians, or -1."""
    tables: LeafTables


class _FlowWork(NamedTuple):
    visits: Records
    shares: Floats
    stack: Integers
    finished: Integers
    """The possible nodes, children first."""


def add_flows(circuit: Circuit, batch: RowBatch, tally: Tally) -> int:
    """Fills `logs` and `normal_flows` too. Returns how many rows took two children of one sum."""
    visits = np.zeros(circuit.nodes, _VISIT)
    work = _FlowWork(visits, np.empty(circuit.edges), *np.empty((2, circuit.nodes), np.int64))
    return _add_flows(_plan(circuit), work, batch, tally)


@derived
def _plan(circuit: Circuit) -> _FlowPlan:
    normal = np.full(circuit.nodes, -1)
    normal[list(circuit.covariances)] = np.arange(len(circuit.covariances))
    return _FlowPlan(*layout(circuit), np.log(circuit.graph.weight), normal, leaf_tables(circuit))


@inner_kernel
def _add_flows(plan: _FlowPlan, work: _FlowWork, batch: RowBatch, tally: Tally) -> int:
    forked_rows, root = 0, work.visits[len(work.visits) - 1]
    for row in range(len(batch.rows)):
        count = _ascend(plan, work, batch, row)
        batch.logs[row], root["flow"], forked = root["log"], 1.0, False
        if root["log"] > -math.inf:
            for at in range(count - 1, -1, -1):
                forked |= _pass_on(plan, work, batch, tally, work.finished[at], row)
        forked_rows += forked
    return forked_rows


@inner_kernel
def _ascend(plan: _FlowPlan, work: _FlowWork, batch: RowBatch, row: int) -> int:
    """The value of each node that the row needs. Returns how many are possible."""
    depth = count = 0
    work.stack[0] = len(work.visits) - 1
    while depth >= 0:
        node = work.stack[depth]
        own, shape = work.visits[node], plan.nodes[node]
        if own["row"] != row + 1:
            own["row"], own["next"], own["hits"], own["log"], own["flow"] = row + 1, shape["first"], 0, 0.0, 0.0
            if plan.normal[node] >= 0:
                own["next"], own["log"] = shape["last"], batch.normal_logs[row, plan.normal[node]]
        if shape["kind"] == LEAF:
            leaf = plan.tables.leaves[node]
            _find_piece(plan.tables, leaf, own, batch.rows[row, leaf["variable"]])
        elif _take_children(plan, work, own, shape, row):
            depth += 1
            work.stack[depth] = plan.child[own["next"]]
            continue
        elif shape["kind"] == SUM:
            _mix(plan, work, own, shape)
        work.finished[count] = node
        count += own["log"] > -math.inf
        depth -= 1
    return count


@inner_kernel
def _take_children(plan: _FlowPlan, work: _FlowWork, own: Records, shape: Records, row: int) -> bool:
    """Go on through the children that have their values. True at one that has none yet."""
    while own["next"] < shape["last"] and own["log"] > -math.inf:
        child = work.visits[plan.child[own["next"]]]
        if child["row"] != row + 1:
            return True
        if shape["kind"] != SUM:
            own["hits"] += child["hits"]
            own["log"] += child["log"]
        own["next"] += 1
    return False


@inner_kernel
def _mix(plan: _FlowPlan, work: _FlowWork, own: Records, shape: Records) -> None:
    """Only the possible children with the most point masses hit have a share."""
    hits, peak, total = -1, -math.inf, 0.0
    for edge in range(shape["first"], shape["last"]):
        child = work.visits[plan.child[edge]]
        log = child["log"] + plan.log_weight[edge]
        if log > -math.inf and (child["hits"] > hits or (child["hits"] == hits and log > peak)):
            hits, peak = child["hits"], log
    for edge in range(shape["first"], shape["last"]):
        child = work.visits[plan.child[edge]]
        counts = child["hits"] == hits and child["log"] > -math.inf
        work.shares[edge] = math.exp(child["log"] + plan.log_weight[edge] - peak) if counts else 0.0
        total += work.shares[edge]
    for edge in range(shape["first"], shape["last"]):
        work.shares[edge] /= total
    own["hits"], own["log"] = hits, peak + math.log(total) if total else -math.inf


@inner_kernel
def _find_piece(tables: LeafTables, leaf: Records, own: Records, value: float) -> None:
    own["next"] = -1
    if math.isnan(value):
        return
    at = _last_start(tables.starts, int(leaf["first_point"]), int(leaf["points"]), value)
    if at >= 0 and tables.starts[at] == value:
        own["hits"] = leaf["hit"]
    else:
        at = _last_start(tables.starts, int(leaf["first_interval"]), int(leaf["intervals"]), value)
    if at < 0 or value > tables.pieces[at]["upper"]:
        own["log"] = -math.inf
    else:
        own["next"], own["log"] = at, tables.pieces[at]["height"] - _z(tables.pieces[at], value) ** 2 / 2


@inner_kernel
def _last_start(starts: Floats, first: int, count: int, value: float) -> int:
    """The last of `count` pieces that starts at or before `value`, or -1."""
    low, high = first, first + count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if starts[middle] <= value else (low, middle)
    return low - 1 if low > first else -1


@inner_kernel
def _z(piece: Records, value: float) -> float:
    return (value - piece["location"]) / piece["scale"] if piece["scale"] else 0.0


@inner_kernel
def _pass_on(plan: _FlowPlan, work: _FlowWork, batch: RowBatch, tally: Tally, node: int, row: int) -> bool:
    own, shape, choices = work.visits[node], plan.nodes[node], 0
    flow = own["flow"]
    if not flow:
        return False
    if plan.normal[node] >= 0:
        batch.normal_flows[row, plan.normal[node]] = flow
    elif shape["kind"] != LEAF:
        for edge in range(shape["first"], shape["last"]):
            share = work.shares[edge] if shape["kind"] == SUM else 1.0
            child = work.visits[plan.child[edge]]
            child["flow"] += flow * share
            tally.edges[edge] += flow * share
            choices += shape["kind"] == SUM and child["hits"] == own["hits"] and child["log"] > -math.inf
    elif own["next"] >= 0:
        piece, leaf = own["next"], plan.tables.leaves[node]
        z = _z(plan.tables.pieces[piece], batch.rows[row, leaf["variable"]])
        tally.pieces[piece, 0] += flow
        tally.pieces[piece, 1] += flow * z
        tally.pieces[piece, 2] += flow * z * z
    return choices > 1
