"""A circuit's value at many points.

A value is a pair: the point masses of continuous variables that are hit, and the log of a weight. Products add
both. A sum keeps only its nonzero terms with the most hits.

Rows travel down in groups, each only into the children whose boxes may hold it, and their values travel back up.
Where that would skip too little, the circuit is evaluated densely.
"""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_index import has_narrow_leaves, sum_index
from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers, derived
from pcdist.circuit.dense.machine import evaluate_densely
from pcdist.circuit.dense.program import FEWEST_LOOKED_UP, INDICATE, LEAF_LOG, LOOK_UP, leaf_operations
from pcdist.circuit.flows.evaluator import flow_evaluator
from pcdist.circuit.layout import layout, records
from pcdist.circuit.leaf_values import LeafTables, leaf_tables, leaf_value, plain_values
from pcdist.circuit.sampling import sample_rows
from pcdist.circuit.spans import owners
from pcdist.runtime.kernel import inner_kernel

EDGE_VISITS_PER_CALL = 50_000_000
"""Keeps a kernel call under a second, should every row visit every edge."""
GROUP_ROWS = 4096
"""Enough to repay a pass over the nodes, and few enough for their visits to stay in the cache."""
FLOW_ROWS = 64
"""Fewer rows than this do not repay a pass over every node."""
PROBED_ROWS = 16
"""A power of two, so that halving gives equal groups."""
DENSE_EDGES_PER_VISIT = 40
"""Dense evaluation takes this many edges in the time of one visit, and at least one of any leaf."""

_ROW_BITS = 24
_LANES = 8
"""Loops over a multiple of this many rows need no slow, scalar remainder."""
_VALUE = np.dtype([("hits", "i8"), ("log", "f8"), ("factor", "f8")])
"""The weight is `factor × exp(log)`, so that a sum of one term costs no exp and no log."""
_SPAN = np.dtype([("first", "i8"), ("last", "i8"), ("edge", "i8")])


class _EvaluationPlan(NamedTuple):
    nodes: Records
    edges: Records
    cuts: Records
    tables: LeafTables


class _Work(NamedTuple):
    """A visit is one row at one node. Visits lie in a pool, in which each node and each edge has a span."""

    tags: Integers
    """For each visit: its row in the low bits, and above them the parent's visit that waits for it."""
    values: Records
    nodes: Records
    """`edge` is the first of the edges that brought rows here, or -1."""
    edges: Records
    """`edge` is the next edge that brought rows to the same node, or -1."""
    branches: Records
    """The parts of a box tree that are yet to be walked. `edge` is a cut or `~edge`."""
    merged: Integers
    """For each row: its visit at the last node that several edges brought rows to."""
    places: Floats
    logs: Floats
    """With `places`: room for the values of one leaf's visits, and for their log weights."""


def evaluate(circuit: Circuit, rows: Floats) -> tuple[Integers, Floats]:
    """The point masses hit and the log weight at each row of float64[rows, variables].

    A label stands as its index, and NaN is marginalised. Outside the support the answer is (0, −inf).
    """
    rows = np.require(rows, np.float64, ["C", "W"])
    if rows.ndim != 2 or rows.shape[1] != len(circuit.variables):
        raise ValueError(f"Rows of {len(circuit.variables)} variables cannot have the shape {rows.shape}.")
    if circuit.covariances:
        return evaluate_densely(circuit, rows)
    if len(rows) < FLOW_ROWS:
        return evaluate_by_groups(circuit, rows)
    if (by_flows := flow_evaluator(circuit)) is None:
        return evaluate_densely(circuit, rows) if _is_dense(circuit) else evaluate_by_groups(circuit, rows)
    logs = by_flows(rows)
    if (unanswered := np.isnan(logs)).any():
        logs[unanswered] = evaluate_by_groups(circuit, rows[unanswered])[1]
    return np.zeros(len(rows), np.int64), logs


@derived
def _is_dense(circuit: Circuit) -> bool:
    """Whether a few of the circuit's own draws visit so much of it that dense evaluation is quicker."""
    if not has_narrow_leaves(circuit):
        return True
    operations = leaf_operations(circuit)
    work, rows = _empty_work(circuit, PROBED_ROWS), sample_rows(circuit, PROBED_ROWS, np.random.default_rng(0))
    group = _evaluate(_plan(circuit), work, len(rows), rows, np.empty(len(rows), np.int64), np.empty(len(rows)))
    costs = np.where(circuit.graph.kind == SUM, 1, np.diff(circuit.graph.start) + 1)
    visits = costs @ (work.nodes["last"] - work.nodes["first"]) / group
    steps = circuit.edges + np.diff(circuit.points.start)[operations == INDICATE].sum()
    steps += FEWEST_LOOKED_UP * np.count_nonzero(operations == LOOK_UP)
    return steps / DENSE_EDGES_PER_VISIT + np.count_nonzero(operations == LEAF_LOG) < visits


def _empty_work(circuit: Circuit, group: int) -> _Work:
    # One row alone makes at most two visits for each edge and one for each node.
    pool = 64 * GROUP_ROWS + 4 * (circuit.edges + circuit.nodes)
    nodes, edges, branches = (np.empty(size, _SPAN) for size in (circuit.nodes, circuit.edges, circuit.edges))
    by_row = np.empty(group, np.int64), np.zeros(group + _LANES), np.empty(group + _LANES)
    return _Work(np.empty(pool, np.int64), np.empty(pool, _VALUE), nodes, edges, branches, *by_row)


def evaluate_by_groups(circuit: Circuit, rows: Floats) -> tuple[Integers, Floats]:
    group = min(max(GROUP_ROWS, 4 * circuit.nodes), len(rows), 2**_ROW_BITS)
    plan, work = _plan(circuit), _empty_work(circuit, group)
    hits, logs = np.empty(len(rows), np.int64), np.empty(len(rows))
    step = 1 + EDGE_VISITS_PER_CALL // len(plan.edges)
    for first in range(0, len(rows), step):
        part = slice(first, first + step)
        group = _evaluate(plan, work, group, rows[part], hits[part], logs[part])
    return hits, logs


@derived
def _plan(circuit: Circuit) -> _EvaluationPlan:
    nodes, child = layout(circuit)
    own_edges = np.zeros(len(child) - circuit.edges, np.int64)
    edges = records(
        child=child,
        of_sum=np.concatenate([circuit.graph.kind[owners(circuit.graph.start)] == SUM, own_edges]),
        log_weight=np.concatenate([np.log(circuit.graph.weight), own_edges]),
    )
    return _EvaluationPlan(nodes, edges, sum_index(circuit), leaf_tables(circuit))


@inner_kernel
def _evaluate(plan: _EvaluationPlan, work: _Work, group: int, rows: Floats, hits: Integers, logs: Floats) -> int:
    """Take `group` rows at a time, or fewer if their visits overflow the pool. Returns how many fitted."""
    done = 0
    while done < len(rows):
        count = min(group, len(rows) - done)
        if not _descend(plan, work, rows[done : done + count]):
            group = count // 2
            continue
        _ascend(plan, work)
        for row in range(count):
            value = work.values[row]
            hits[done + row], logs[done + row] = value["hits"] * (value["log"] > -math.inf), value["log"]
        done += count
    return group


@inner_kernel
def _descend(plan: _EvaluationPlan, work: _Work, rows: Floats) -> bool:
    """Parents before children. Each step returns the new top of the pool, or -1 if the pool is full."""
    root, top = len(plan.nodes) - 1, len(rows)
    for node in range(root + 1):
        work.nodes[node]["first"], work.nodes[node]["last"], work.nodes[node]["edge"] = 0, 0, -1
    for row in range(len(rows)):
        work.tags[row], work.merged[row] = row, -1
    work.nodes[root]["last"] = top
    for node in range(root, -1, -1):
        if work.nodes[node]["edge"] >= 0:
            top = _gather(work, work.nodes[node], top)
        first, last = work.nodes[node]["first"], work.nodes[node]["last"]
        if first < last and top >= 0:
            if plan.nodes[node]["kind"] == SUM:
                top = _route(plan, work, plan.nodes[node], rows, first, last, top)
            else:
                top = _multiply(plan, work, plan.nodes[node], rows, first, last, top)
        if top < 0:
            return False
    return True


@inner_kernel
def _row(tag: int) -> np.uint64:
    return np.uint64(tag & (2**_ROW_BITS - 1))


@inner_kernel
def _gather(work: _Work, own: Records, top: int) -> int:
    """Give a node one visit for each row that arrives. Where edges meet, `hits` links an arrival to that visit."""
    edge = own["edge"]
    own["first"], own["last"] = work.edges[edge]["first"], work.edges[edge]["last"]
    if work.edges[edge]["edge"] < 0:
        return top
    start = top
    while edge >= 0:
        span = work.edges[edge]
        if top + span["last"] - span["first"] > len(work.tags):
            return -1
        for visit in range(span["first"], span["last"]):
            row = _row(work.tags[np.uint64(visit)])
            if work.merged[row] < start:
                work.merged[row], work.tags[np.uint64(top)] = top, row
                top += 1
            work.values[np.uint64(visit)]["hits"] = work.merged[row]
        edge = span["edge"]
    own["first"], own["last"] = start, top
    return top


@inner_kernel
def _send(work: _Work, edge: int, child: int, first: int, last: int) -> None:
    span = work.edges[edge]
    span["first"], span["last"], span["edge"] = first, last, work.nodes[child]["edge"]
    work.nodes[child]["edge"] = edge


@inner_kernel
def _route(
    plan: _EvaluationPlan, work: _Work, shape: Records, rows: Floats, first: int, last: int, top: int
) -> int:
    """Sort a sum's rows down its box tree. At each cut, those for the left stay and those for the right move."""
    if top + last - first > len(work.tags):
        return -1
    for visit in range(first, last):
        value = work.values[np.uint64(visit)]
        value["hits"], value["log"], value["factor"] = 0, -math.inf, 1.0
        work.tags[np.uint64(top + visit - first)] = visit << _ROW_BITS | np.int64(
            _row(work.tags[np.uint64(visit)])
        )
    code = int(shape["first"] if shape["last"] - shape["first"] > 1 else ~shape["first"])
    first, last, top, waiting = top, top + last - first, top + last - first, 0
    while True:
        while code >= 0 and first < last:
            if top + last - first > len(work.tags):
                return -1
            cut, kept, moved = plan.cuts[code], first, top
            axis, left_end, right_start = cut["axis"], cut["left_end"], cut["right_start"]
            for visit in range(first, last):
                tag = work.tags[np.uint64(visit)]
                work.tags[np.uint64(kept)] = work.tags[np.uint64(moved)] = tag
                place = rows[_row(tag), axis]
                kept += not place > left_end
                moved += not place < right_start
            branch = work.branches[waiting]
            branch["first"], branch["last"], branch["edge"] = top, moved, cut["right"]
            code, last, waiting, top = cut["left"], kept, waiting + (moved > top), moved
        if first < last:
            _send(work, ~code, plan.edges[~code]["child"], first, last)
        if not waiting:
            return top
        waiting -= 1
        first, last, code = (
            work.branches[waiting]["first"],
            work.branches[waiting]["last"],
            work.branches[waiting]["edge"],
        )


@inner_kernel
def _multiply(
    plan: _EvaluationPlan, work: _Work, shape: Records, rows: Floats, first: int, last: int, top: int
) -> int:
    """Take a product's leaves at once, and send on to its other children the rows that are still possible."""
    for visit in range(first, last):
        value = work.values[np.uint64(visit)]
        value["hits"], value["log"], value["factor"] = 0, 0.0, 1.0
    for edge in range(shape["first"], shape["middle"]):
        _take_leaf(plan.tables, work, plan.tables.leaves[plan.edges[edge]["child"]], rows, first, last)
    for edge in range(shape["middle"], shape["last"]):
        if top + last - first > len(work.tags):
            return -1
        start = top
        for visit in range(first, last):
            work.tags[np.uint64(top)] = visit << _ROW_BITS | np.int64(_row(work.tags[np.uint64(visit)]))
            top += work.values[np.uint64(visit)]["log"] > -math.inf
        if start < top:
            _send(work, edge, plan.edges[edge]["child"], start, top)
    return top


@inner_kernel
def _take_leaf(tables: LeafTables, work: _Work, leaf: Records, rows: Floats, first: int, last: int) -> None:
    variable, hit = leaf["variable"], leaf["hit"]
    first_point, points = int(leaf["first_point"]), int(leaf["points"])
    first_interval, intervals = int(leaf["first_interval"]), int(leaf["intervals"])
    if leaf["plain"]:
        places, logs = work.places[: (last - first + _LANES - 1) // _LANES * _LANES], work.logs
        for at in range(last - first):
            places[at] = rows[_row(work.tags[np.uint64(first + at)]), variable]
        plain_values(tables, first_point if points else first_interval, points + intervals, places, logs)
        for at in range(last - first):
            work.values[np.uint64(first + at)]["log"] += logs[at]
        return
    for visit in range(first, last):
        value = work.values[np.uint64(visit)]
        if value["log"] > -math.inf:
            place = rows[_row(work.tags[np.uint64(visit)]), variable]
            on_point, log = leaf_value(tables, first_point, points, first_interval, intervals, place)
            value["hits"] += on_point & hit
            value["log"] += log


@inner_kernel
def _ascend(plan: _EvaluationPlan, work: _Work) -> None:
    """Children before parents: finish each visit's value, and hand it to the visits that wait for it."""
    for node in range(len(plan.nodes)):
        own = work.nodes[node]
        if plan.nodes[node]["kind"] == SUM:
            for visit in range(own["first"], own["last"]):
                if work.values[np.uint64(visit)]["factor"] != 1.0:
                    work.values[np.uint64(visit)]["log"] += math.log(work.values[np.uint64(visit)]["factor"])
        edge = own["edge"]
        while edge >= 0:
            span, of_sum, log_weight = work.edges[edge], plan.edges[edge]["of_sum"], plan.edges[edge]["log_weight"]
            linked = span["first"] != own["first"]
            for visit in range(span["first"], span["last"]):
                value = work.values[np.uint64(work.values[np.uint64(visit)]["hits"] if linked else visit)]
                total = work.values[np.uint64(work.tags[np.uint64(visit)] >> _ROW_BITS)]
                if of_sum:
                    _add(total, value["hits"], value["log"] + log_weight)
                else:
                    total["hits"] += value["hits"]
                    total["log"] += value["log"]
            edge = span["edge"]


@inner_kernel
def _add(total: Records, hits: int, log: float) -> None:
    if total["log"] == -math.inf or (hits > total["hits"] and log > -math.inf):
        total["hits"], total["log"], total["factor"] = hits, log, 1.0
    elif hits == total["hits"] and log > total["log"]:
        total["log"], total["factor"] = log, 1.0 + total["factor"] * math.exp(total["log"] - log)
    elif hits == total["hits"] and log > -math.inf:
        total["factor"] += math.exp(log - total["log"])
