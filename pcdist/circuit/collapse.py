"""Adds up weighted leaves of one variable into one table of disjoint pieces, for many tables at once."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.leaves import CLOSED, Interval
from pcdist.circuit.spans import entries


class Shares(NamedTuple):
    """Rows that say: `owner` holds `target` with this weight."""

    owner: Integers
    target: np.ndarray
    weight: Floats

    def where(self, chosen: np.ndarray) -> "Shares":
        return Shares._make(column[chosen] for column in self)


class Collapsed(NamedTuple):
    points: Shares
    intervals: list[np.ndarray]
    """The owner, and then the columns of an Interval."""
    parts: Shares
    """Tables that need several leaves, because Gaussians overlap. The parts are numbered after all nodes."""
    overlapped: bool


def times(weight: Floats, share: Floats) -> Floats:
    """A product of masses that stays positive, so that the support does not shrink by underflow."""
    return np.maximum(weight * share, 5e-324)


def merged(shares: Shares) -> tuple[Shares, bool]:
    """Sorted by owner and target, with the weights of equal rows added. Also says whether there were any."""
    owner, target, weight = shares = shares.where(np.lexsort((shares.target, shares.owner)))
    fresh = np.append(True, (owner[1:] != owner[:-1]) | (target[1:] != target[:-1]))
    if fresh.all():
        return shares, False
    return Shares(owner[fresh], target[fresh], np.add.reduceat(weight, np.flatnonzero(fresh))), True


def collapse(circuit: Circuit, leaves: Shares) -> Collapsed:
    point, row = entries(circuit.points.start, leaves.target)
    masses = times(leaves.weight[row], circuit.points.mass[point])
    points, repeated = merged(Shares(leaves.owner[row], circuit.points.value[point], masses))

    piece, row = entries(circuit.intervals.start, leaves.target)
    order = np.lexsort((circuit.intervals.lower[piece], leaves.owner[row]))
    piece, row = piece[order], row[order]
    intervals: list[np.ndarray] = [leaves.owner[row], *(column[piece] for column in circuit.intervals[1:])]
    owner, lower, upper, mass, *_ = intervals
    mass[:] = times(mass, leaves.weight[row])
    overlapping = np.unique(owner[1:][(owner[1:] == owner[:-1]) & (upper[:-1] > lower[1:])])

    rows: list[tuple[float, ...]] = []
    parts: list[tuple[int, int, float]] = []
    holder = np.arange(circuit.nodes)
    for table in overlapping.tolist():
        span = slice(*np.searchsorted(owner, [table, table + 1]))
        groups = _disjoint_groups(list(map(Interval, *(column[span].tolist() for column in intervals[1:]))))
        if len(groups) == 1:
            rows += [(table, *interval) for interval in groups[0]]
            continue
        # The table's points go with its first part.
        holder[table] = circuit.nodes + len(parts)
        own_points = points.weight[slice(*np.searchsorted(points.owner, [table, table + 1]))]
        for number, group in enumerate(groups):
            total = sum(interval.mass for interval in group) + (0 if number else own_points.sum())
            own_points /= 1 if number else total
            parts.append((table, circuit.nodes + len(parts), total))
            rows += [(parts[-1][1], *interval._replace(mass=interval.mass / total)) for interval in group]
    plain = ~np.isin(owner, overlapping)
    intervals = _appended([column[plain] for column in intervals], rows)
    part_columns = _appended([np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)], parts)
    points = points._replace(owner=holder[points.owner])
    return Collapsed(points, intervals, Shares(*part_columns), repeated or bool(len(overlapping)))


def _appended(columns: list[np.ndarray], rows: list) -> list[np.ndarray]:
    if not rows:
        return columns
    extra = np.array(rows, np.float64).reshape(-1, len(columns)).T
    return [np.append(column, more.astype(column.dtype)) for column, more in zip(columns, extra, strict=True)]


def _overlap(intervals: list[Interval]) -> bool:
    return any(before.upper > after.lower for before, after in pairwise(intervals))


def _disjoint_groups(intervals: list[Interval]) -> list[list[Interval]]:
    """Groups of disjoint intervals that add up to the given ones: one group, unless Gaussians overlap."""
    flat = _histogram([interval for interval in intervals if not interval.scale])
    shapes: dict[Interval, float] = defaultdict(float)
    for interval in intervals:
        if interval.scale:
            shapes[interval._replace(mass=1.0)] += interval.mass
    gaussians = sorted(shape._replace(mass=mass) for shape, mass in shapes.items())
    if not _overlap(together := sorted(flat + gaussians)):
        return [together]
    return ([flat] if flat else []) + [[gaussian] for gaussian in gaussians]


def _histogram(intervals: list[Interval]) -> list[Interval]:
    """Cut flat intervals at each other's ends. Masses are only added, so a small one beside a large survives."""
    if not _overlap(intervals):
        return intervals
    edges = np.unique([end for interval in intervals for end in interval[:2]])
    widths = np.diff(edges)
    masses = np.zeros(len(widths))
    spans = np.searchsorted(edges, [interval[:2] for interval in intervals]).tolist()
    for interval, (first, last) in zip(intervals, spans, strict=True):
        masses[first:last] += interval.mass * (widths[first:last] / (interval.upper - interval.lower))
    cells = zip(pairwise(edges.tolist()), masses.tolist(), strict=True)
    return [Interval(lower, upper, mass, 0.0, 0.0, CLOSED) for (lower, upper), mass in cells if mass]
