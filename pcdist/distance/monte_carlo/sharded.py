"""The `mixture` estimate of L1 as a computation: in shards, and from checkpoints.

Every shard bets on draws of its own. The product of their wealths is a supermartingale too, so their sums add up.
"""

import math
import time

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.monte_carlo.batches import batch_size, build_indexes, draw_ratios
from pcdist.distance.monte_carlo.estimators import mixture_values
from pcdist.distance.monte_carlo.mean_interval import MeanInterval
from pcdist.distance.resolution import sampling_error
from pcdist.distance.result import Distance, is_decided, verdict

CONFIDENCE = 1 - 1e-9
SEED = 0
GROWTH = 8
BATCHES_PER_SHARD = 4
MOST_SHARDS = 32


class ShardedEstimate(Computation[Distance]):
    """Of a `comparable` pair. A round draws what still seems to be needed, in numbered batches.

    It ends only between rounds, so the answer is the same on any number of workers.
    """

    def __init__(self, p: Circuit, q: Circuit, tolerance: float, threshold: float | None) -> None:
        self._p, self._q, self._tolerance, self._threshold = p, q, tolerance, threshold
        self._batch, self._error = batch_size((p, q)), sampling_error(p, q)
        self._width = max(tolerance - 2 * self._error, tolerance / 4, self._error / 2)
        build_indexes(p)
        build_indexes(q)

    def start(self) -> Round:
        return self._round(self._interval().sums, 0, 1, math.inf)

    def advance(self, state: State, seconds: float) -> Shard:
        deadline, interval = time.perf_counter() + seconds, self._interval(state["sums"], state["horizon"])
        for batch in range(state["next"], state["last"]):
            ratios = draw_ratios(self._p, self._q, self._batch, np.random.default_rng([batch, SEED]))
            interval.add(mixture_values(ratios))
            if time.perf_counter() >= deadline:
                break
        return Shard(state | {"sums": interval.sums, "next": batch + 1}, batch + 1 == state["last"])

    def gather(self, finished: Round) -> Round:
        interval, done = self._together(finished), finished.shards[-1].state["last"]
        if interval.upper - interval.lower <= self._width or self._distance(interval).converged:
            return Round({"sums": interval.sums})
        needed = interval.needed(self._width, self._threshold)
        last = min(max(needed / self._batch, 1.05 * done), GROWTH * done)
        return self._round(interval.sums, done, math.ceil(last), needed)

    def report(self, current: Round) -> Report[Distance]:
        if not (interval := self._together(current)).count:
            return Report(0.0, None)
        return Report(min(interval.count / current.summary.get("needed", 1), 1.0), self._distance(interval))

    def _round(self, sums: Floats, first: int, last: int, needed: float) -> Round:
        shards = min(math.ceil((last - first) / BATCHES_PER_SHARD), MOST_SHARDS)
        cuts = [first + (last - first) * shard // shards for shard in range(shards + 1)]
        # Each shard starts from all that is known, which tunes its bets.
        state = {"sums": sums, "horizon": 2 * last * self._batch}
        states = [state | {"next": cuts[shard], "last": cuts[shard + 1]} for shard in range(shards)]
        return Round({"sums": sums, "needed": needed}, list(map(Shard, states)))

    def _together(self, current: Round) -> MeanInterval:
        before = current.summary["sums"]
        return self._interval(before + sum(shard.state["sums"] - before for shard in current.shards))

    def _interval(self, sums: Floats | None = None, horizon: float = math.inf) -> MeanInterval:
        return MeanInterval(
            0,
            2,
            confidence=CONFIDENCE,
            samples=horizon,
            tolerance=self._width,
            threshold=self._threshold,
            sums=sums,
        )

    def _distance(self, interval: MeanInterval) -> Distance:
        lower, upper = max(interval.lower - self._error, 0.0), min(interval.upper + self._error, 2.0)
        side = verdict(lower, upper, self._threshold)
        return Distance(
            l1=min(interval.mean, 2.0),
            lower=lower,
            upper=upper,
            guarantee="statistical",
            converged=upper - lower <= self._tolerance or is_decided(side),
            method="monte_carlo_mixture",
            verdict=side,
            standard_error=interval.standard_error,
            confidence=CONFIDENCE,
            samples=interval.count,
            seed=SEED,
        )
