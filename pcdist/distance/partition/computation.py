"""Certain bounds on the L1 of any two circuits, by cutting space into boxes, the worst first.

The first round keeps every open box, until they fill a checkpoint. These are the parts of space. Each later
round goes through the parts depth first, halves every box whose gap is above a threshold and keeps only sums,
so memory does not grow. The threshold falls so that each round is about three times the work of the last.
"""

import math
import time

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.bounds import ROUNDING, Bounds, between, exactly
from pcdist.distance.partition.bounds import GAP, LOWER, VARIABLE
from pcdist.distance.partition.boxes import Cutter
from pcdist.distance.partition.common import SAME, difference_space, reweighting_bound

MOST_PARTS = 4096
NUMBERS_IN_PARTS = 2**17
"""These two keep a checkpoint to a few megabytes."""
SHARDS = 8
GROWTH = 3.0
"""Of the work from one round to the next. The earlier rounds then add only half to the last."""
SHARE = slice(LOWER, GAP + 1)
"""A box's share of L1, as its lower bound and its gap."""


class Partition(Computation[Bounds]):
    """For any aligned, compact circuits. It ends at `tolerance`, or when the answer is exact."""

    def __init__(self, p: Circuit, q: Circuit, tolerance: float) -> None:
        self._tolerance = tolerance
        self._ceiling = reweighting_bound(p, q)
        self._cutter = Cutter(difference_space(p, q))
        self._most_parts = min(max(NUMBERS_IN_PARTS // self._cutter.columns, 2 * SHARDS), MOST_PARTS)

    def start(self) -> Round:
        whole = self._cutter.whole()
        is_open = _open(whole)
        return Round(shards=[Shard({"parts": whole[is_open], "closed": whole[~is_open, SHARE].sum(axis=0)})])

    def advance(self, state: State, seconds: float) -> Shard:
        step = self._deepen if "threshold" in state else self._grow
        deadline = time.perf_counter() + seconds
        shard = step(state)
        while not shard.finished and time.perf_counter() < deadline:
            shard = step(shard.state)
        return shard

    def gather(self, finished: Round) -> Round:
        states = [shard.state for shard in finished.shards]
        parts = np.concatenate([state["parts"] for state in states])
        best = np.concatenate([_best(state) for state in states])
        closed = np.sum([state["closed"] for state in states], axis=0)
        is_open = np.concatenate([state.get("unfinished", np.ones(len(state["parts"]))) for state in states]) > 0
        total = closed + best.sum(axis=0)
        if not is_open.any() or self._suffices(self._bounds(total)):
            return Round({"share": total})
        summary = _schedule(finished.summary, sum(state.get("boxes", 0) for state in states), parts)
        closed = closed + best[~is_open].sum(axis=0)
        # Dealt like cards, the shards get equal work. The worst parts come last, on top of the stacks.
        order = np.flatnonzero(is_open)[np.argsort(best[is_open, 1], kind="stable")]
        hands = [order[first::SHARDS] for first in range(min(SHARDS, len(order)))]
        shards = [
            Shard(_pass(parts[hand], best[hand], closed * (not number), summary["threshold"]))
            for number, hand in enumerate(hands)
        ]
        return Round(summary, shards)

    def report(self, current: Round) -> Report[Bounds]:
        if not current.shards:
            return Report(1.0, self._bounds(current.summary["share"]))
        shares = [shard.state["closed"] + _best(shard.state).sum(axis=0) for shard in current.shards]
        bounds = self._bounds(np.sum(shares, axis=0))
        goal = min(max(self._tolerance, ROUNDING), 1.0)
        progress = math.log(2 / max(bounds.width, goal)) / math.log(2 / goal)
        return Report(progress, bounds, self._suffices(bounds))

    def _bounds(self, share: Floats) -> Bounds:
        lower, gap = share
        if self._ceiling <= SAME:
            return exactly(0.0)
        return between(lower, min(lower + gap, self._ceiling)) if gap > 1e-15 else exactly(lower)

    def _suffices(self, bounds: Bounds) -> bool:
        return bounds.width <= self._tolerance

    def _grow(self, state: State) -> Shard:
        """Halve the worst quarter of the parts."""
        parts = state["parts"]
        order = np.argsort(-parts[:, GAP], kind="stable")
        count = min(len(parts) // 4 + 1, self._cutter.batch)
        halves = self._cutter.halves(parts[order[:count]])
        is_open = _open(halves)
        parts = np.concatenate([parts[order[count:]], halves[is_open]])
        closed = state["closed"] + halves[~is_open, SHARE].sum(axis=0)
        enough = self._suffices(self._bounds(closed + parts[:, SHARE].sum(axis=0)))
        return Shard({"parts": parts, "closed": closed}, enough or not 0 < len(parts) < self._most_parts)

    def _deepen(self, state: State) -> Shard:
        """Halve the boxes on top of the stack, and add the halves that are good enough to their parts' sums."""
        stack, owners, count = state["stack"], state["owners"], len(state["parts"])
        top = max(len(stack) - self._cutter.batch, 0)
        halves, half_owners = self._cutter.halves(stack[top:]), np.repeat(owners[top:], 2)
        is_open = _open(halves)
        deeper = is_open & (halves[:, GAP] > state["threshold"])
        changes = {
            "stack": np.concatenate([stack[:top], halves[deeper]]),
            "owners": np.concatenate([owners[:top], half_owners[deeper]]),
            "settled": state["settled"] + _by_owner(halves[~deeper], half_owners[~deeper], count),
            "unfinished": state["unfinished"] + np.bincount(half_owners[is_open & ~deeper], minlength=count),
            "boxes": state["boxes"] + len(halves),
        }
        return Shard(state | changes, finished=not len(changes["stack"]))


def _open(rows: Floats) -> NDArray[np.bool_]:
    return (rows[:, GAP] > 0) & (rows[:, VARIABLE] >= 0)


def _pass(parts: Floats, best: Floats, closed: Floats, threshold: float) -> State:
    """A shard at the start of a depth-first round. `closed` is the share of the boxes outside all parts."""
    return {
        "parts": parts,
        "best": best,
        "closed": closed,
        "threshold": threshold,
        "stack": parts,
        "owners": np.arange(len(parts)),
        "settled": np.zeros((len(parts), 2)),
        "unfinished": np.zeros(len(parts), np.int64),
        "boxes": 0,
    }


def _by_owner(rows: Floats, owners: NDArray[np.int64], count: int) -> Floats:
    return np.column_stack([np.bincount(owners, rows[:, column], count) for column in (LOWER, GAP)])


def _best(state: State) -> Floats:
    """Each part's share, from what this round and the earlier ones say together."""
    if "threshold" not in state:
        return state["parts"][:, SHARE]
    old, new = state["best"], state["settled"] + _by_owner(state["stack"], state["owners"], len(state["parts"]))
    lower = np.maximum(old[:, 0], new[:, 0])
    gap = np.minimum(old[:, 1] - (lower - old[:, 0]), new[:, 1] - (lower - new[:, 0]))
    return np.column_stack([lower, np.maximum(gap, 0.0)])


def _schedule(last: State, boxes: int, parts: Floats) -> State:
    """The next threshold. It falls faster after a round that grew too little, and slower after too much."""
    if not last:
        return {"threshold": float(parts[:, GAP].mean()) / 4, "fall": 4.0, "boxes": len(parts)}
    growth = max(boxes / last["boxes"], 1.4)
    fall = min(max(last["fall"] ** (math.log(GROWTH) / math.log(growth)), 2.0), 1e4)
    return {"threshold": last["threshold"] / fall, "fall": fall, "boxes": boxes}
