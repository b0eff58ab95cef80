"""Exact L1 of two circuits with flat leaves: the sum of |P(cell) − Q(cell)| over their common grid."""

import math
import sys
import time
from collections import deque

import numpy as np

from pcdist.circuit.circuit import Circuit, Integers
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.bounds import Bounds, between, exactly
from pcdist.distance.box_space import box_space, has_gaussians
from pcdist.distance.grid.blocks import Grid
from pcdist.errors import Unsupported
from pcdist.runtime.pausing import Steps, pausable

SECONDS_PER_BOX = 5e-5
SECONDS_PER_NODE = 1.2e-8
SECONDS_PER_VALUE = 8e-10
"""Rough costs of a box, of a node in a box, and of a node in a cell. They only steer the plan."""
SHARD_SECONDS = 1.0
MOST_SHARDS = 64
"""A shard is worth handing to another worker from about that many seconds on."""
PROBES = 12
"""The boxes of each depth that an estimate of the cost looks at."""
MOST_PROBED_CELLS = 1e18
"""A larger grid is out of reach however many cells are skipped."""


class GridEnumeration(Computation[Bounds]):
    """For aligned, compact circuits without Gaussians. A shard is a stack of boxes and three sums."""

    def __init__(self, p: Circuit, q: Circuit) -> None:
        if has_gaussians(p, q):
            raise Unsupported("Circuits with Gaussian leaves have no grid on which their densities are constant.")
        self._pair, self._grid = (p, q), Grid(box_space(p, q))

    def start(self) -> Round:
        wanted = min(grid_seconds(*self._pair) / SHARD_SECONDS, MOST_SHARDS)
        waiting = deque([self._grid.whole])
        small: list[Integers] = []
        while waiting and len(waiting) + len(small) < wanted:
            survey = self._grid.survey(waiting.popleft())
            if survey.fits:
                small.append(survey.box)
            else:
                waiting += survey.halves()
        return Round(shards=[Shard(_state([box], [0.0, 0.0, 0.0])) for box in [*waiting, *small]])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        stack, sums = list(np.array(state["stack"])), [state["sums"]]
        while stack:
            survey = self._grid.survey(stack.pop())
            if survey.fits:
                p, q = self._grid.masses(survey)
                sums.append([np.abs(p - q).sum(), p.sum(), q.sum()])
            else:
                stack += survey.halves()
            if time.perf_counter() >= deadline:
                break
        return Shard(_state(stack, _totals(sums)), finished=not stack)

    def gather(self, finished: Round) -> Round:
        return Round({"l1": math.fsum(shard.state["sums"][0] for shard in finished.shards)})

    def report(self, current: Round) -> Report[Bounds]:
        """What is left adds at least the difference of its masses, and at most their sum."""
        if not current.shards:
            return Report(1.0, exactly(current.summary["l1"]))
        l1, p_done, q_done = _totals([shard.state["sums"] for shard in current.shards])
        progress = min((p_done + q_done) / 2, 1.0)
        return Report(progress, between(l1 + abs(p_done - q_done), l1 + 2 - p_done - q_done))


@pausable
def grid_seconds(p: Circuit, q: Circuit) -> Steps[float]:
    """Roughly the CPU time of `GridEnumeration(p, q)`. Infinite with Gaussians, or past the largest float."""
    if has_gaussians(p, q):
        return math.inf
    grid = Grid(box_space(p, q))
    # The cost of every node on the full grid, where that is tiny or hopeless; otherwise a sampled cost.
    log_dense = grid.log_cells + math.log(len(grid.joint.kind) * SECONDS_PER_VALUE)
    if log_dense > math.log(sys.float_info.max):
        return math.inf
    if log_dense < math.log(0.005) or grid.log_cells > math.log(MOST_PROBED_CELLS):
        return math.exp(log_dense) + SECONDS_PER_BOX
    return (yield from _sampled_seconds(grid))


def _sampled_seconds(grid: Grid) -> Steps[float]:
    """Descend as the enumeration would, but keep a few random boxes of each depth to stand for all of them."""
    random = np.random.default_rng(0)
    boxes, weight, seconds = [grid.whole], 1.0, 0.0
    while boxes:
        yield
        surveys = [grid.survey(box) for box in boxes]
        values = sum(survey.cells * (survey.needed + 6) for survey in surveys if survey.fits)
        overhead = SECONDS_PER_BOX + len(grid.joint.kind) * SECONDS_PER_NODE
        seconds += weight * (len(boxes) * overhead + values * SECONDS_PER_VALUE)
        halves = [half for survey in surveys if not survey.fits for half in survey.halves()]
        boxes = [halves[at] for at in random.permutation(len(halves))[:PROBES]]
        weight *= max(len(halves) / PROBES, 1.0)
    return seconds


def _state(stack: list[Integers], sums: list[float]) -> State:
    """`sums` are those of |p − q|, of p and of q over the finished cells."""
    return {"stack": np.array(stack, np.int64), "sums": sums}


def _totals(rows: list[list[float]]) -> list[float]:
    return [math.fsum(column) for column in zip(*rows, strict=True)]
