"""The event E = {p > q} as disjoint boxes: halve space until the sign of p − q is known in every box."""

import math
import time
from typing import Unpack

import numpy as np

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike
from pcdist.circuit.circuit import Floats
from pcdist.computation import Computation, Report, Round, Shard, State, run
from pcdist.distance.bounds import exactly
from pcdist.distance.box_space import box_space, has_gaussians
from pcdist.distance.comparable import comparable
from pcdist.distance.higher_density.boxes import as_event
from pcdist.distance.higher_density.event import HigherDensityEvent, HigherDensityOptions
from pcdist.distance.partition.bounds import P_MASS, Q_MASS, SIGN
from pcdist.distance.partition.boxes import Cutter
from pcdist.distance.partition.common import SAME, reweighting_bound
from pcdist.errors import LimitExceeded, Unsupported, spell_count
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out

VARIABLES_PER_BOX = 10
"""Wider boxes count in proportion against the limit, because each has a condition for every variable."""
VISITS_PER_BOX = 50
"""Boxes outside E cost time too, so this many may be looked at for each box of the limit."""
ESTIMATE_MARGIN = 5
"""A size that is only estimated must be this many times the limit for a refusal."""
PROBED_DEPTH = 200
"""The halvings that an estimate follows. One that stops there gives a least size."""
PROBED_NODES = 10_000_000
"""Once a refusal is certain, the evaluations of nodes that a better figure for its message is worth."""


@spelt_out(HigherDensityOptions)
def higher_density_event(
    p: CircuitLike, q: CircuitLike, **options: Unpack[keywords.HigherDensityOptionsDict]
) -> HigherDensityEvent:
    """Where p is denser than q.

        event = pcdist.higher_density_event(p, q)
        pcdist.probability(p, event.boxes), event.p_mass, event.l1

    Raises `Unsupported` for Gaussian leaves, and `LimitExceeded` if E takes more than `max_boxes` boxes.
    """
    return run(HigherDensity(p, q, HigherDensityOptions.checked(**options)))


class HigherDensity(Computation[HigherDensityEvent]):
    """One shard: a depth-first stack, and the boxes of E so far, which the limit keeps few."""

    def __init__(self, p: CircuitLike, q: CircuitLike, options: HigherDensityOptions) -> None:
        p, q = comparable(p, q, options.variables, options.given, options.rename)
        if has_gaussians(p, q):
            raise Unsupported(
                f"{'p' if has_gaussians(p) else 'q'} has Gaussian leaves, so the event p > q has curved sides and "
                "is no union of boxes. Exact L1 and `explain` take such circuits."
            )
        self._condition = event_text(options.given)
        self._variables, self._cutter = p.variables, Cutter(box_space(p, q))
        self._limit = max(options.max_boxes * VARIABLES_PER_BOX // max(len(p.variables), VARIABLES_PER_BOX), 1)
        self._first = self._cutter.whole()[: int(reweighting_bound(p, q) > SAME)]
        self._check_size(*self._estimate(), margin=ESTIMATE_MARGIN)

    def start(self) -> Round:
        # Both masses are 1, so the whole space is never inside E.
        state = {"stack": self._first[self._first[:, SIGN] == 0], "found": self._first[:0], "visits": 0}
        return Round(shards=[Shard(state)])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        stack, found, visits = state["stack"], [state["found"]], state["visits"]
        while len(stack):
            top = max(len(stack) - self._cutter.batch, 0)
            halves = self._cutter.halves(stack[top:])
            stack = np.concatenate([stack[:top], halves[halves[:, SIGN] == 0]])
            found.append(halves[halves[:, SIGN] > 0])
            visits += len(halves)
            if time.perf_counter() >= deadline:
                break
        self._check_size(sum(map(len, found)), visits, complete=not len(stack))
        return Shard({"stack": stack, "found": np.concatenate(found), "visits": visits}, finished=not len(stack))

    def gather(self, finished: Round) -> Round:
        found = finished.shards[0].state["found"]
        boxes = as_event(self._cutter.boxes(found), self._variables, self._cutter.space.axes)
        p_mass, q_mass = (min(math.fsum(found[:, column]), 1.0) for column in (P_MASS, Q_MASS))
        return Round({"boxes": boxes, "p_mass": p_mass, "q_mass": q_mass, "l1": exactly(2 * (p_mass - q_mass))[0]})

    def report(self, current: Round) -> Report[HigherDensityEvent]:
        if not current.shards:
            event = HigherDensityEvent(
                **current.summary, variables=list(self._variables), condition=self._condition
            )
            return Report(1.0, event)
        waiting: Floats = current.shards[0].state["stack"][:, [P_MASS, Q_MASS]]
        return Report(max(1 - float(waiting.sum()) / 2, 0.0), None)

    def _estimate(self) -> tuple[int, int, bool]:
        """The boxes of E, the boxes to look at, and whether the descent got to the bottom.

        A few random boxes of each depth stand for all of them.
        """
        random, probes = np.random.default_rng(0), min(max(self._cutter.batch, 8), 64)
        rows, weight, found, visits = self._first, 1.0, 0.0, 0.0
        for depth in range(PROBED_DEPTH):
            rows = rows[rows[:, SIGN] == 0]
            hopeless = visits > 2 * ESTIMATE_MARGIN * VISITS_PER_BOX * self._limit
            if not len(rows) or (hopeless and depth * probes * self._cutter.nodes > PROBED_NODES):
                break
            weight *= max(len(rows) / probes, 1.0)
            rows = self._cutter.halves(rows[random.permutation(len(rows))[:probes]])
            found += weight * np.count_nonzero(rows[:, SIGN] > 0)
            visits += weight * len(rows)
        return _rounded(found), _rounded(visits), not len(rows)

    def _check_size(self, found: int, visits: int, complete: bool, *, margin: int = 1) -> None:
        if found > margin * self._limit:
            size = f"has {'' if complete else 'at least '}{spell_count(found)} boxes before merging"
        elif visits > margin * self._limit * VISITS_PER_BOX:
            size = f"takes a search through {'' if complete else 'at least '}{spell_count(visits)} boxes"
        else:
            return
        raise LimitExceeded(
            f"The event p > q is too large to list: {'by an estimate, ' * (margin > 1)}it {size}, and the limit "
            f"for {len(self._variables):,} variables is {self._limit:,} boxes (`max_boxes`). Exact L1 does not "
            "need it, and `explain` gives the regions that matter most."
        )


def _rounded(estimate: float) -> int:
    return int(float(f"{estimate:.2g}"))
