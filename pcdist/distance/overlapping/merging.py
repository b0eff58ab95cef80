"""A lower bound on L1: Σ|P(cell) − Q(cell)| over cells whose masses both circuits give exactly.

A region's cells are each a union of pairs of its halves' cells, and a cell is known by its mass under every term.
Any unions give a true bound. A good one joins pairs that tell p from q alike, whatever lies outside the region.
"""

import math
import time
from functools import cached_property

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.multivariate import Normal
from pcdist.circuit.sampling import sample_rows
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.bounds import Bounds, between
from pcdist.distance.overlapping.cells import Bins, slabs
from pcdist.distance.overlapping.clusters import clustered, contrast, total_difference
from pcdist.distance.overlapping.normals import as_normal
from pcdist.distance.overlapping.regions import ScopeRegion

CONTEXTS = 96
"""Draws from each circuit, which stand for what may lie outside a region."""
FIRST_SIZE, LARGEST_SIZE = 16, 4096
FULL_SIZE_VARIABLES = 7
"""A region of fewer variables gets fewer cells."""
MOST_STEPS = 4 * 10**9
"""Multiplications for one region: about half a second."""
TRIAL_STEPS = 32
"""Finding the clusters takes about this many times their number squared, for each term."""
LEAST_GAIN = 1.003
"""Doubling the cells must raise the bound by this factor to be done again."""
MOST_DIRECTIONS = 8


class Merging(Computation[Bounds]):
    """Each round goes through the regions once, with twice the cells of the last. A state has a stack of cells."""

    def __init__(self, p: Circuit, q: Circuit, regions: dict[int, ScopeRegion], bins: Bins) -> None:
        self._circuits, self._regions, self._bins = (p, q), regions, bins
        self._order, waiting = [], [next(iter(regions))]
        while waiting:
            self._order.append(waiting.pop())
            waiting += [scope for scope, _ in self._halves(self._order[-1])]
        self._order.reverse()

    def start(self) -> Round:
        return _round(FIRST_SIZE, 0.0)

    def advance(self, state: State, seconds: float) -> Shard:
        deadline, stack = time.perf_counter() + seconds, list(state["stack"])
        for done in range(state["done"], len(self._order)):
            scope = self._order[done]
            halves = [stack.pop()[:, columns] for _, columns in reversed(self._halves(scope))]
            if halves:
                left, right = halves
            else:
                right = self._finest(scope)[0]
                left = np.ones_like(right[:1])
            if scope == self._order[-1]:
                signed = self._mixed(scope, np.array([[1.0, -1.0]]), downwards=True)
                return Shard({"lower": total_difference(left * signed, right)}, finished=True)
            size = _affordable_size(state["size"], scope.bit_count(), left, right)
            cells = clustered(left, right, self._contexts[scope], self._p_terms(scope), size)
            stack.append(self._mixed(scope, cells))
            if time.perf_counter() >= deadline:
                break
        return Shard(state | {"stack": stack, "done": done + 1})

    def gather(self, finished: Round) -> Round:
        size, before = finished.summary["size"], finished.summary["lower"]
        lower = max(float(finished.shards[0].state["lower"]), before)
        exhausted = size >= LARGEST_SIZE or (size >= 16 * FIRST_SIZE and lower <= LEAST_GAIN * before)
        return Round({"lower": lower}) if exhausted else _round(2 * size, lower)

    def report(self, current: Round) -> Report[Bounds]:
        return Report(0.0, between(current.summary["lower"] - 1e-13 * len(self._order), 2.0))

    def _halves(self, scope: int) -> list[tuple[int, Integers]]:
        """Each with the columns of its cells that belong to this region's terms. Those of p come first."""
        halves = self._regions[scope].groups[0].halves if self._is_uniform(scope) else []
        offsets = (len(self._regions[half.scope].sides[0].weights) for half in halves)
        return [(scope, np.append(p, q + offset)) for (scope, (p, q)), offset in zip(halves, offsets, strict=True)]

    def _is_uniform(self, scope: int) -> bool:
        """Whether all terms split alike. Otherwise the region is one cell."""
        sides, groups, _ = self._regions[scope]
        return len(groups) == 1 and list(map(len, groups[0].terms)) == [len(side.terms) for side in sides]

    def _mixed(self, scope: int, rows: Floats, *, downwards: bool = False) -> Floats:
        """From a column for each term to one for each bundle, or the other way."""
        sides, _, mixes = self._regions[scope]
        if not mixes:
            return rows
        p, q = (side.weights if downwards else side.weights.T for side in sides)
        return np.hstack([rows[:, : len(p)] @ p, rows[:, len(p) :] @ q])

    def _p_terms(self, scope: int) -> int:
        return len(self._regions[scope].sides[0].terms)

    def _finest(self, scope: int) -> tuple[Floats, Integers]:
        """Of a region without halves: the masses [cell, term], and the cell of each draw."""
        sides = self._regions[scope].sides
        if not self._is_uniform(scope):
            return np.ones((1, sum(len(side.terms) for side in sides))), np.zeros(len(self._draws), np.int64)
        if scope.bit_count() > 1:
            return self._slabs[scope]
        masses = np.hstack([self._bins.masses(number, side.terms) for number, side in enumerate(sides)])
        variable = scope.bit_length() - 1
        return masses, np.searchsorted(self._bins.edges[variable][1:-1], self._draws[:, variable], "right")

    @cached_property
    def _slabs(self) -> dict[int, tuple[Floats, Integers]]:
        blocks = (scope for scope in self._order if scope.bit_count() > 1 and self._is_uniform(scope))
        return {scope: self._best_slabs(scope) for scope in blocks if not self._halves(scope)}

    def _best_slabs(self, scope: int) -> tuple[Floats, Integers]:
        """Multivariate Gaussians are cut across the direction that best tells their mixtures apart."""
        reach = self._reach[scope]
        p, q = (
            [as_normal(circuit, term) for term in side.terms]
            for circuit, side in zip(self._circuits, self._regions[scope].sides, strict=True)
        )
        directions = list(np.eye(len(p[0].mean))[:MOST_DIRECTIONS])
        for at in np.argsort(-reach[: len(p)])[:MOST_DIRECTIONS]:
            directions += _directions(p[at], q)
        cuts = [(*slabs(p + q, each, p[0].mean), each) for each in directions if each.any()]
        edges, masses, direction = max(cuts, key=lambda cut: contrast(cut[1], reach, len(p)))
        return masses, np.searchsorted(edges[1:-1], (self._draws[:, p[0].variables] - p[0].mean) @ direction)

    @cached_property
    def _draws(self) -> Floats:
        return np.vstack([sample_rows(each, CONTEXTS, np.random.default_rng(0)) for each in self._circuits])

    @cached_property
    def _reach(self) -> dict[int, Floats]:
        """For each region, each term's share of p + q."""
        counts = {scope: sum(len(side.weights) for side in self._regions[scope].sides) for scope in self._order}
        ones = {scope: np.ones((1, count)) for scope, count in counts.items()}
        return {scope: each[0] for scope, each in self._outside(ones).items()}

    @cached_property
    def _contexts(self) -> dict[int, Floats]:
        """For each region: [draw, term], the term's share of p + q, given the draw's values outside the region."""
        inside: dict[int, Floats] = {}
        for scope in self._order:
            if halves := self._halves(scope):
                terms = np.multiply(*(inside[half][:, columns] for half, columns in halves))
            else:
                terms = np.take(*self._finest(scope), axis=0)
            inside[scope] = _normalised(self._mixed(scope, terms))
        return self._outside(inside)

    def _outside(self, inside: dict[int, Floats]) -> dict[int, Floats]:
        """From the root down: what multiplies each region's terms, given the value of each region's bundles."""
        bundles, terms = {self._order[-1]: np.ones_like(inside[self._order[-1]])}, {}
        for scope in reversed(self._order):
            terms[scope] = _normalised(self._mixed(scope, bundles.pop(scope), downwards=True))
            halves = self._halves(scope)
            for (half, columns), (other, others) in zip(halves, reversed(halves), strict=True):
                bundles[half] = np.zeros_like(inside[half])
                np.add.at(bundles[half].T, columns, (terms[scope] * inside[other][:, others]).T)
        return terms


def _round(size: int, lower: float) -> Round:
    return Round({"size": size, "lower": lower}, [Shard({"size": size, "done": 0, "stack": []})])


def _affordable_size(full_size: int, variables: int, left: Floats, right: Floats) -> int:
    """How many cells a region gets, whose halves have these."""
    wanted = max(round(full_size ** min(variables / FULL_SIZE_VARIABLES, 1) ** 0.45), FIRST_SIZE)
    most_to_find = math.isqrt(MOST_STEPS // (TRIAL_STEPS * left.shape[1]))
    most_to_fill = MOST_STEPS // (left.size * len(right))
    return max(min(wanted, most_to_find, most_to_fill), 2)


def _normalised(rows: Floats) -> Floats:
    return rows / (rows.sum(axis=1, keepdims=True) + 1e-300)


def _directions(normal: Normal, others: list[Normal]) -> list[Floats]:
    """Those in which the nearest of the others has moved, and has shrunk or grown the most."""
    whitening = normal.whitening()
    gaps = [whitening @ (other.mean - normal.mean) for other in others]
    nearest = int(np.argmin(np.square(gaps).sum(axis=1)))
    axes = np.linalg.eigh(whitening @ others[nearest].covariance @ whitening.T)[1]
    return [each @ whitening for each in (gaps[nearest], axes[:, 0], axes[:, -1])]
