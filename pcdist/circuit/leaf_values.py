"""The value of a leaf at a point, for kernels."""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import Circuit, Floats, derived
from pcdist.circuit.densities import log_heights
from pcdist.circuit.layout import records
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED
from pcdist.circuit.spans import owners
from pcdist.runtime.kernel import inner_kernel

PLAIN_PIECES = 32
"""Up to this many, trying each piece on all values is quicker than a search for each value."""


class LeafTables(NamedTuple):
    """All points and then all intervals as pieces, each the closed range of the floats in it."""

    leaves: Records
    """For each node that is a leaf: its variable, and its spans of pieces. It is `plain` if those are few and
    flat, share no float, and are no point masses of a continuous variable."""
    starts: Floats
    pieces: Records


@derived
def leaf_tables(circuit: Circuit) -> LeafTables:
    points, intervals = circuit.points, circuit.intervals
    continuous = np.array([variable.kind == "continuous" for variable in circuit.variables], np.int64)
    lower = np.where(intervals.closed & LEFT_CLOSED, intervals.lower, np.nextafter(intervals.lower, math.inf))
    upper = np.where(intervals.closed & RIGHT_CLOSED, intervals.upper, np.nextafter(intervals.upper, -math.inf))
    hit, owner = continuous[circuit.graph.variable], owners(intervals.start)
    point_counts, interval_counts = np.diff(points.start), np.diff(intervals.start)
    plain = (point_counts + interval_counts <= PLAIN_PIECES) & (point_counts * hit == 0)
    plain[owner[intervals.scale > 0]] = False
    plain[owner[1:][(owner[1:] == owner[:-1]) & (lower[1:] <= upper[:-1])]] = False
    leaves = records(
        variable=circuit.graph.variable.astype(np.uint64),
        hit=hit,
        plain=plain.astype(np.int64),
        first_point=points.start[:-1],
        points=point_counts,
        first_interval=intervals.start[:-1] + len(points.value),
        intervals=interval_counts,
    )
    pieces = records(
        upper=np.concatenate([points.value, upper]),
        height=np.concatenate([np.log(points.mass), log_heights(circuit)]),
        location=np.concatenate([points.value, intervals.location]),
        scale=np.concatenate([np.zeros(len(points.value)), intervals.scale]),
    )
    return LeafTables(leaves, np.concatenate([points.value, lower]), pieces)


@inner_kernel
def plain_values(tables: LeafTables, first: int, count: int, values: Floats, logs: Floats) -> None:
    """The log weights of a plain leaf. Trying each piece on all values compiles to vector instructions."""
    for row in range(len(values)):
        logs[row] = 0.0 if values[row] != values[row] else -math.inf
    for at in range(first, first + count):
        lower, upper, height = tables.starts[at], tables.pieces[at]["upper"], tables.pieces[at]["height"]
        for row in range(len(values)):
            logs[row] = height if (lower <= values[row]) & (values[row] <= upper) else logs[row]


@inner_kernel
def _search(starts: Floats, first: int, count: int, value: float) -> np.uint64:
    """The last of `count` pieces that starts at or before `value`, or else the first.

    Halving compiles to branches that the processor cannot predict, so the last few dozen pieces are counted.
    """
    while count > 48:
        half = count >> 1
        first += half * (starts[np.uint64(first + half)] <= value)
        count -= half
    passed = 0
    for at in range(first + 1, first + count):
        passed += starts[np.uint64(at)] <= value
    return np.uint64(first + passed)


@inner_kernel
def leaf_value(
    tables: LeafTables, first_point: int, points: int, first_interval: int, intervals: int, value: float
) -> tuple[int, float]:
    """Whether a point is hit, and the log weight. A point mass hides the density under it."""
    if points:
        at = _search(tables.starts, first_point, points, value)
        if tables.starts[at] == value:
            return 1, tables.pieces[at]["height"]
    if intervals:
        at = _search(tables.starts, first_interval, intervals, value)
        if tables.starts[at] < value:
            return 0, _log_density(tables.pieces[at], value)
        if tables.starts[at] == value:
            # Two closed intervals that touch both count there.
            before = _log_density(tables.pieces[np.int64(at) - 1], value) if at > first_interval else -math.inf
            return 0, np.logaddexp(before, _log_density(tables.pieces[at], value))
    return 0, 0.0 if value != value else -math.inf


@inner_kernel
def _log_density(piece: Records, value: float) -> float:
    if value > piece["upper"]:
        return -math.inf
    if not piece["scale"]:
        return float(piece["height"])
    z = (value - piece["location"]) / piece["scale"]
    return piece["height"] - 0.5 * z * z
