"""Lists boxes whose union is the support of two circuits. A side of a box is any set of points and ranges."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, SUM, Circuit, Integers
from pcdist.circuit.spans import owners
from pcdist.errors import LimitExceeded

MAX_BOXES = 100_000
MAX_SIDES = 4_000_000
"""Boxes times variables."""

MERGED_BOXES = 24
"""Up to this many are searched for pairs that are one box, which keeps the full support of a PSDD at one."""


class BoxSide(NamedTuple):
    variable: int
    points: tuple[float, ...]
    ranges: tuple[tuple[float, float], ...]


def covering_boxes(p: Circuit, q: Circuit) -> tuple[list[BoxSide], Integers]:
    """Sides, and for each box the numbers of its sides in the order of the variables."""
    sides = _Sides()
    boxes = sides.united([_boxes(circuit, sides) for circuit in (p, q)])
    _check_size(len(boxes), len(p.variables))
    return sides.sides, boxes


class _Sides:
    """Numbers each distinct side, so that a box is a row of integers, in the order of its variables."""

    def __init__(self) -> None:
        self.sides: list[BoxSide] = []
        self._numbers: dict[BoxSide, int] = {}

    def number(self, variable: int, points: list[float], ranges: list[tuple[float, float]]) -> int:
        merged: list[tuple[float, float]] = []
        for lower, upper in sorted(ranges):
            if merged and lower <= merged[-1][1]:
                lower, upper = merged[-1][0], max(upper, merged.pop()[1])
            merged.append((lower, upper))
        side = BoxSide(variable, tuple(sorted(set(points))), tuple(merged))
        if side not in self._numbers:
            self._numbers[side] = len(self.sides)
            self.sides.append(side)
        return self._numbers[side]

    def united(self, lists: list[Integers]) -> Integers:
        """The distinct boxes of all lists. Those that differ in one variable only are one box."""
        boxes = np.concatenate(lists)
        differing = np.flatnonzero((boxes != boxes[0]).any(axis=0))
        rows = set(map(tuple, boxes[:, differing].tolist()))
        if len(rows) <= MERGED_BOXES and len(differing) <= MERGED_BOXES:
            count = 0
            while count != len(rows):
                count = len(rows)
                for column in range(len(differing)):
                    rows = self._merged(rows, column)
        united = np.repeat(boxes[:1], len(rows), axis=0)
        united[:, differing] = list(rows)
        return united

    def _merged(self, rows: set[tuple[int, ...]], column: int) -> set[tuple[int, ...]]:
        groups = defaultdict(list)
        for row in rows:
            groups[row[:column], row[column + 1 :]].append(self.sides[row[column]])
        return {(*before, self._union(sides), *after) for (before, after), sides in groups.items()}

    def _union(self, sides: list[BoxSide]) -> int:
        points = [point for side in sides for point in side.points]
        return self.number(sides[0].variable, points, [each for side in sides for each in side.ranges])


def _boxes(circuit: Circuit, sides: _Sides) -> Integers:
    """Bottom up. A node's boxes are dropped once its last parent has them."""
    last_parent = np.zeros(circuit.nodes, np.int64)
    np.maximum.at(last_parent, circuit.graph.child, owners(circuit.graph.start))
    scopes: dict[int, Integers] = {}
    boxes: dict[int, Integers] = {}
    for node, kind in enumerate(circuit.graph.kind.tolist()):
        children = circuit.children(node)
        if kind == LEAF:
            leaf, variable = circuit.leaf(node), int(circuit.graph.variable[node])
            side = sides.number(
                variable, [each.value for each in leaf.points], [each[:2] for each in leaf.intervals]
            )
            scopes[node], boxes[node] = np.array([variable]), np.array([[side]])
        elif kind == SUM:
            _check_size(sum(len(boxes[child]) for child in children), len(scopes[children[0]]))
            scopes[node], boxes[node] = scopes[children[0]], sides.united([boxes[child] for child in children])
        else:
            scope = np.concatenate([scopes[child] for child in children])
            order = np.argsort(scope, kind="stable")
            scopes[node], boxes[node] = scope[order], _combinations([boxes[child] for child in children])[:, order]
        for child in set(children):
            if last_parent[child] == node:
                del scopes[child], boxes[child]
    return boxes[circuit.root]


def _combinations(lists: list[Integers]) -> Integers:
    count = math.prod(map(len, lists))
    _check_size(count, sum(boxes.shape[1] for boxes in lists))
    if count == 1:
        return np.concatenate(lists, axis=1)
    remaining, columns = np.arange(count), []
    for boxes in lists:
        remaining, chosen = np.divmod(remaining, len(boxes))
        columns.append(boxes[chosen])
    return np.concatenate(columns, axis=1)


def _check_size(boxes: int, variables: int) -> None:
    limit = min(MAX_BOXES, MAX_SIDES // variables)
    if boxes > limit:
        count = f"{boxes:,}" if boxes < 10**15 else f"1e{int(math.log10(boxes))}"
        raise LimitExceeded(
            f"Covering the supports takes {count} boxes or more, and the limit is {limit:,}. "
            "The `mixture` estimator needs no cover."
        )
