"""Translates a circuit into instructions on registers, each of which holds one number for a block of rows.

A node's value is factor × exp(log). Sums and products work on the factors, with one multiplication for an edge.
How small a factor can get is known beforehand, so it is moved into the log only where it might underflow.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import LEAF, SUM, Circuit, Floats, Integers, derived
from pcdist.circuit.densities import log_heights
from pcdist.circuit.layout import records
from pcdist.circuit.leaves import Point
from pcdist.circuit.multivariate import normals
from pcdist.runtime.pausing import MANY_NODES, Steps, pausable

ADD, MULTIPLY, INDICATE, LOOK_UP, TOP, WEIGH, LOG, BELLS, NORMAL, LEAF_LOG, LEAF_HITS = range(11)
"""`machine.py` has the formula of each."""
ZERO, ONE, FLOOR, FIRST_COLUMN = range(4)
"""Registers that hold 0, 1 and the lowest float. The values of the variables follow."""

HIT = 1024.0
"""Point masses are counted in this unit, so that as a log, one fewer outweighs nothing."""
DEEPEST = 300.0
"""A node's factor is 0 or above exp(−this), so that of two can be multiplied."""
MOST_INDICATORS = 64
"""Beyond this, a leaf whose values have gaps is searched row by row."""
FEWEST_LOOKED_UP = 16
"""Below this, adding up an indicator for each value is as quick as looking one up."""


class Program(NamedTuple):
    instructions: Records
    """Each has an operation, a target, the range `first:last` of its sources, and where its numbers begin."""
    sources: Integers
    numbers: Floats
    masses: Floats
    """Of the circuit's points."""
    scratch: int
    """The first register that no instruction writes to."""
    log: int
    hits: int
    """The registers of the root."""


class _Value(NamedTuple):
    factor: int = ONE
    log: int = ZERO
    hits: int = ZERO
    depth: float = 0.0
    """The factor is 0 or at least exp(−depth)."""


@derived
@pausable
def program(circuit: Circuit) -> Steps[Program]:
    translation = _Translation(circuit)
    for node in np.flatnonzero(circuit.graph.kind != LEAF).tolist():
        translation.add(node)
        if node > MANY_NODES:
            yield
    return translation.finished()


@derived
def leaf_operations(circuit: Circuit) -> Integers:
    """For each leaf: LOOK_UP if it has a long run of discrete values, INDICATE if it has a few, BELLS for a whole
    Gaussian, and else LEAF_LOG."""
    points, intervals = circuit.points, circuit.intervals
    discrete = np.array([variable.kind != "continuous" for variable in circuit.variables])
    counts, whole = np.diff(points.start), np.isinf(intervals.lower) & np.isinf(intervals.upper)
    tiny = np.diff(np.append(0, np.cumsum(points.mass < math.exp(-DEEPEST)))[points.start]) > 0
    bell = np.append(whole & (intervals.scale > 1e-300), False)[intervals.start[:-1]]
    tabled = discrete[circuit.graph.variable] & ~tiny
    run = tabled & (counts >= FEWEST_LOOKED_UP)
    run[run] = points.value[points.start[1:][run] - 1] - points.value[points.start[:-1][run]] < counts[run]
    few = tabled & (counts <= MOST_INDICATORS)
    chosen = np.select([run, few, bell & (counts == 0)], [LOOK_UP, INDICATE, BELLS], LEAF_LOG)
    return np.where(circuit.graph.kind == LEAF, chosen, -1)


class _Translation:
    """Each instruction writes a register of its own, until `finished` reuses them. None is made twice."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._fixed = circuit, FIRST_COLUMN + len(circuit.variables)
        self._made: dict[tuple[int, tuple[int, ...], tuple[float, ...]], int] = {}
        self._alignments: dict[tuple[int, ...], tuple[list[int], _Value]] = {}
        self._operations = leaf_operations(circuit).tolist()
        self._columns = (circuit.graph.variable + FIRST_COLUMN).tolist()
        self._normals = {node: number for number, node in enumerate(normals(circuit))}
        self._values: dict[int, _Value] = {}

    def add(self, node: int) -> None:
        """An inner node, after its children."""
        self._values[node] = self._sum(node) if self._circuit.graph.kind[node] == SUM else self._product(node)

    def finished(self) -> Program:
        root = self._rescaled(self._value(self._circuit.root))
        operations, sources, numbers = zip(*self._made, strict=True)
        ends, counts = np.cumsum([0, *map(len, sources)]), np.cumsum([0, *map(len, numbers)])
        read = np.fromiter(chain.from_iterable(sources), np.int64)
        last_read = np.full(self._fixed + len(operations), len(operations))
        last_read[read] = np.repeat(np.arange(len(operations)), np.diff(ends))
        last_read[[*range(self._fixed), root.log, root.hits]] = len(operations)
        place = self._reused(last_read)
        instructions = records(
            operation=np.array(operations),
            target=place[self._fixed :],
            first=ends[:-1],
            last=ends[1:],
            numbers=counts[:-1],
        )
        constants = np.fromiter(chain.from_iterable(numbers), np.float64)
        registers = map(int, (place.max() + 1, *place[list(root[1:3])]))
        return Program(instructions, place[read], constants, self._circuit.points.mass, *registers)

    def _reused(self, last_read: Integers) -> Integers:
        """A place for each register, which it hands on after its last reading, so that all fit in the cache."""
        ending: list[list[int]] = [[] for _ in range(len(self._made) + 1)]
        place, free, used = list(range(len(last_read))), list[int](), self._fixed
        for step, last in enumerate(last_read[self._fixed :].tolist()):
            if not free:
                free, used = [used], used + 1
            place[self._fixed + step] = free.pop()
            ending[last].append(place[self._fixed + step])
            free += ending[step]
        return np.array(place)

    def _emit(self, operation: int, sources: Sequence[int], numbers: Sequence[float] = ()) -> int:
        return self._made.setdefault((operation, tuple(sources), tuple(numbers)), self._fixed + len(self._made))

    def _total(self, registers: Sequence[int]) -> int:
        terms = [register for register in registers if register != ZERO]
        return self._emit(ADD, terms, [1.0] * len(terms)) if len(terms) > 1 else max(terms, default=ZERO)

    def _value(self, node: int) -> _Value:
        if node not in self._values:
            self._values[node] = self._leaf(node)
        return self._values[node]

    def _leaf(self, node: int) -> _Value:
        column, points = self._columns[node], self._circuit.points
        first, last = points.start[node : node + 2].tolist()
        if self._operations[node] == BELLS:
            return self._bells([node])
        if self._operations[node] == INDICATE:
            indicators, masses = zip(*self._indicated(node), strict=True)
            return _Value(self._emit(ADD, indicators, masses), depth=-math.log(min(masses)))
        if self._operations[node] == LOOK_UP:
            factor = self._emit(LOOK_UP, [column], [points.value[first], first, last - first])
            return _Value(factor, depth=-math.log(points.mass[first:last].min()))
        counts_hits = first < last and self._circuit.variables[column - FIRST_COLUMN].kind == "continuous"
        hits = self._emit(LEAF_HITS, [column], [node]) if counts_hits else ZERO
        return _Value(ONE, self._emit(LEAF_LOG, [column], [node]), hits)

    def _bells(self, leaves: list[int]) -> _Value:
        intervals, pieces = self._circuit.intervals, self._circuit.intervals.start[leaves]
        shapes = intervals.location[pieces], math.sqrt(0.5) / intervals.scale[pieces]
        numbers = np.array([*shapes, log_heights(self._circuit)[pieces]]).T.ravel().tolist()
        return _Value(log=self._emit(BELLS, [self._columns[leaf] for leaf in leaves], numbers))

    def _product(self, node: int) -> _Value:
        children = self._circuit.children(node)
        if node in self._normals:
            columns = sorted(self._columns[child] for child in children)
            return _Value(log=self._emit(NORMAL, columns, [self._normals[node]]))
        bells = [child for child in children if self._operations[child] == BELLS]
        values = [self._bells(bells)] if bells else []
        factors, pairs, depth = list[int](), list[tuple[int, float]](), 0.0
        for child in children:
            if self._operations[child] == BELLS:
                continue
            points = self._circuit.leaf(child).points if self._operations[child] == INDICATE else ()
            # A leaf of two values is worked out inside the product, which spares a register.
            value = _Value(depth=_depth(points)) if len(points) == 2 else self._value(child)
            if depth + value.depth > 2 * DEEPEST:
                values.append(self._rescaled(_Value(self._multiplied(pairs, factors))))
                factors, pairs, depth = [], [], 0.0
            pairs += self._indicated(child) if len(points) == 2 else []
            factors += [value.factor] * (value.factor != ONE)
            values.append(value)
            depth += value.depth
        log, hits = self._total([each.log for each in values]), self._total([each.hits for each in values])
        return self._shallow(_Value(self._multiplied(pairs, factors), log, hits, depth))

    def _multiplied(self, pairs: list[tuple[int, float]], factors: list[int]) -> int:
        if not pairs and len(factors) < 2:
            return max(factors, default=ONE)
        sources = [*(factors or [ONE]), *(indicator for indicator, _ in pairs)]
        return self._emit(MULTIPLY, sources, [len(pairs), *(mass for _, mass in pairs)])

    def _indicated(self, leaf: int) -> list[tuple[int, float]]:
        """An indicator and a mass for each of the leaf's values."""
        column = self._columns[leaf]
        return [(self._emit(INDICATE, [column], [value]), mass) for value, mass in self._circuit.leaf(leaf).points]

    def _sum(self, node: int) -> _Value:
        children, weights = tuple(self._circuit.children(node)), self._circuit.weights(node)
        depth = -math.log(min(weights))
        if depth > DEEPEST:
            terms = map(self._scaled, map(self._value, children), weights)
            (factors, common), weights = self._aligned(list(terms)), [1.0] * len(weights)
        else:
            if children not in self._alignments:
                self._alignments[children] = self._aligned(list(map(self._value, children)))
            factors, common = self._alignments[children]
        return self._shallow(
            _Value(self._emit(ADD, factors, weights), common.log, common.hits, depth + common.depth)
        )

    def _scaled(self, value: _Value, weight: float) -> _Value:
        return value._replace(log=self._emit(ADD, [value.log, ONE], [1.0, math.log(weight)]))

    def _aligned(self, values: list[_Value]) -> tuple[list[int], _Value]:
        """Their factors over one count of hits and one log: the largest of those whose value is not 0."""
        if len({each.hits for each in values}) > 1:
            alive = [self._emit(WEIGH, [each.factor, each.log, FLOOR]) for each in values]
            factors, top = self._weighed(alive, [each.hits for each in values])
            values = [each._replace(factor=factor, hits=top) for each, factor in zip(values, factors, strict=True)]
        if len({each.log for each in values}) > 1:
            factors, top = self._weighed([each.factor for each in values], [each.log for each in values])
            values = [each._replace(factor=factor, log=top) for each, factor in zip(values, factors, strict=True)]
        return [each.factor for each in values], max(values, key=lambda each: each.depth)

    def _weighed(self, factors: list[int], logs: list[int]) -> tuple[list[int], int]:
        pairs = list(zip(factors, logs, strict=True))
        top = self._emit(TOP, list(chain.from_iterable(pairs)))
        return [self._emit(WEIGH, [*pair, top]) for pair in pairs], top

    def _shallow(self, value: _Value) -> _Value:
        return value if value.depth <= DEEPEST else self._rescaled(value)

    def _rescaled(self, value: _Value) -> _Value:
        if value.factor == ONE:
            return value
        return _Value(ONE, self._emit(LOG, [value.factor, value.log]), value.hits)


def _depth(points: Sequence[Point]) -> float:
    return -math.log(min(point.mass for point in points))
