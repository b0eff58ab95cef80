"""L1 from a ratio spectrum, in rounds that narrow the interval until it meets the tolerance or is exact."""

import math
import time
from functools import cached_property

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.pairing.pairs import Pairing
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.bounds import ROUNDING, Bounds, between, exactly
from pcdist.distance.spectrum.budget import (
    Knowledge,
    exact_seconds,
    exact_tasks,
    first_knowledge,
    learned,
    refining_tasks,
    shortest_series_seconds,
)
from pcdist.distance.spectrum.curves import curve_overlaps
from pcdist.distance.spectrum.outline import ATOMS, node_outlines
from pcdist.distance.spectrum.parts import Parts, balanced_parts, natural_parts
from pcdist.distance.spectrum.tasks import MANY_PARTS, Tasks, perform
from pcdist.distance.spectrum.terms import spectrum_of

CHEAP_SECONDS = 0.1
"""An exact answer that costs no more is given although nobody asked for it."""
SHARD_SECONDS = 0.003
"""Less work than this is done on the spot."""
CHUNK_SECONDS = 0.2
"""A shard looks at the clock after this much work."""
QUICK_GUESS, QUICK_ROUND = 2, 40
"""A round is quick if it costs at most this many of the shortest possible. The first is planned on a guess."""
COARSER = 64
"""A step towards the tolerance leaves this many times the gap, and so takes an eighth of the frequencies."""
MOST_SHARDS = 64
ONE_SHARD_SECONDS = 2.0
"""A shorter round with many parts in each chunk is one shard: `perform` shares it more evenly than two would."""
FINEST_WIDTH = 2e-11
"""The series cannot be trusted much below this, because of rounding."""


class SpectrumL1(Computation[Bounds]):
    """For deterministic circuits. With a tolerance of 0 it enumerates, after a quick first interval."""

    def __init__(self, pairing: Pairing, tolerance: float, work_limit_seconds: float = 1e300) -> None:
        self._spectrum, self.curves = spectrum_of(pairing)
        self.tolerance, self.work_limit_seconds = tolerance, work_limit_seconds

    @cached_property
    def parts(self) -> Parts:
        """Made once the pairing is freed, so that they can take its memory."""
        return natural_parts(self._spectrum, node_outlines(self._spectrum))

    @cached_property
    def exact_parts(self) -> Parts:
        if self.parts.nodes[-1, ATOMS] > 1e40 or self._enumeration_seconds(self.parts) < SHARD_SECONDS:
            return self.parts
        return balanced_parts(self.parts)

    @cached_property
    def exact_seconds(self) -> float:
        """What the exact answer would cost, on one core."""
        return 0.0 if self._closed_form else self._enumeration_seconds(self.exact_parts)

    @cached_property
    def expected_seconds(self) -> float:
        """Roughly what the tolerance will cost, on one core."""
        if self._demands_exact:
            return self.exact_seconds
        if not self._first_known.gap:
            return 0.0
        return refining_tasks(self.parts, self.curves, self._first_known, self._wanted_gap).seconds

    @property
    def _demands_exact(self) -> bool:
        return self.tolerance < FINEST_WIDTH and self.exact_seconds <= self.work_limit_seconds

    @property
    def _wanted_gap(self) -> float:
        return (max(self.tolerance, FINEST_WIDTH) - 2 * ROUNDING) / 2

    @cached_property
    def _first_known(self) -> Knowledge:
        return first_knowledge(self.parts.outline)

    @cached_property
    def _closed_form(self) -> Bounds | None:
        """Two leaves over the only variable: the overlap of each curve follows from where p and q cross."""
        spectrum = self.parts.spectrum
        if len(self.parts.nodes) != 2 or not len(self.curves.lower):
            return None
        atoms = np.minimum(spectrum.p, spectrum.q)[:-1][spectrum.curve[:-1] < 0]
        return exactly(2 - 2 * (atoms.sum() + curve_overlaps(self.curves).sum()))

    def start(self) -> Round:
        if self._closed_form:
            return _ended(self._closed_form)
        return self._next_round(self._first_known, previous_gap=math.inf)

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        tasks, parts = Tasks(*state["tasks"]), self.exact_parts if state["exact"] else self.parts
        done, sums = state["done"], state["sums"].copy()
        while True:
            rows, chunk = tasks.between(done, done := done + CHUNK_SECONDS)
            sums[:, rows] += perform(parts, self.curves, chunk)
            if done > tasks.seconds or time.perf_counter() > deadline:
                return Shard({**state, "done": done, "sums": sums}, done > tasks.seconds)

    def gather(self, finished: Round) -> Round:
        tasks = Tasks(*finished.summary["tasks"])
        sums = np.zeros((2, len(tasks.part)))
        for shard in finished.shards:
            sums[:, shard.state["rows"]] += shard.state["sums"]
        return self._after(finished.summary, sums)

    def report(self, current: Round) -> Report[Bounds]:
        summary = current.summary
        if not current.shards:
            return Report(1.0, Bounds(*summary["bounds"]))
        done = sum(min(shard.state["done"], shard.state["seconds"]) for shard in current.shards)
        return Report(summary["share"] * min(done / summary["seconds"], 1), Bounds(*summary["bounds"]))

    def _next_round(self, known: Knowledge, previous_gap: float) -> Round:
        bounds = _bounds(known)
        if not known.gap:
            return _ended(bounds)
        if math.isinf(previous_gap) and self._is_cheap():
            return self._enumeration(bounds)
        wanted, demanded = self._wanted_gap, self._demands_exact
        stuck = known.gap > 0.95 * previous_gap and known.gap < 100 * FINEST_WIDTH
        if known.gap <= wanted or stuck:
            return self._enumeration(bounds) if demanded else _ended(bounds)
        tasks, share = self._next_tasks(known, 0.8 * wanted, guessing=math.isinf(previous_gap))
        if demanded and self.exact_seconds < 100 * tasks.seconds:
            return self._enumeration(bounds)
        summary = {"known": list(known), "exact": False, "share": 0.0 if demanded else share}
        return self._round(summary, bounds, tasks)

    def _next_tasks(self, known: Knowledge, gap: float, *, guessing: bool) -> tuple[Tasks, float]:
        """Straight to `gap` if that is quick, and otherwise a step towards it, which also corrects the plan."""
        least = max(shortest_series_seconds(self.parts), SHARD_SECONDS)
        quick = least * (QUICK_GUESS if guessing else QUICK_ROUND)
        last = tasks = refining_tasks(self.parts, self.curves, known, gap)
        while tasks.seconds > quick and known.gap > 100 * gap:
            tasks = refining_tasks(self.parts, self.curves, known, gap := COARSER * gap)
        return tasks, tasks.seconds / max(last.seconds, tasks.seconds, 1e-300)

    def _is_cheap(self) -> bool:
        """Balancing costs time too, so it is not tried on a spectrum that is plainly too large."""
        plain = self._enumeration_seconds(self.parts)
        return plain < CHEAP_SECONDS or (self.parts.nodes[-1, ATOMS] < 1e9 and self.exact_seconds < CHEAP_SECONDS)

    def _enumeration(self, bounds: Bounds) -> Round:
        known = first_knowledge(self.exact_parts.outline)
        summary = {"known": list(known), "exact": True, "share": 1.0}
        return self._round(summary, bounds, exact_tasks(self.exact_parts, known))

    def _round(self, summary: State, bounds: Bounds, tasks: Tasks) -> Round:
        summary = {**summary, "bounds": list(bounds), "tasks": list(tasks), "seconds": tasks.seconds}
        if tasks.seconds < SHARD_SECONDS:
            parts = self.exact_parts if summary["exact"] else self.parts
            return self._after(summary, perform(parts, self.curves, tasks))
        pieces = min(2 * math.ceil(tasks.seconds / 4), MOST_SHARDS)
        if tasks.seconds < ONE_SHARD_SECONDS and len(tasks.part) > MANY_PARTS * max(
            tasks.seconds / CHUNK_SECONDS, 1
        ):
            pieces = 1
        cuts = [*(tasks.seconds * piece / pieces for piece in range(pieces)), 2 * tasks.seconds]
        shards = []
        for rows, own in map(tasks.between, cuts[:-1], cuts[1:]):
            state = {"tasks": list(own), "rows": rows, "sums": np.zeros((2, len(rows))), "done": 0.0}
            shards.append(Shard({**state, "exact": summary["exact"], "seconds": own.seconds}))
        return Round(summary, shards)

    def _after(self, summary: State, sums: Floats) -> Round:
        parts, before = self.exact_parts if summary["exact"] else self.parts, Knowledge(*summary["known"])
        return self._next_round(learned(parts.outline, before, Tasks(*summary["tasks"]), sums), before.gap)

    @staticmethod
    def _enumeration_seconds(parts: Parts) -> float:
        known = first_knowledge(parts.outline)
        return float(exact_seconds(parts)[0][known.lower < known.upper].sum())


def _bounds(known: Knowledge) -> Bounds:
    lower, upper = 2 - 2 * known.upper.sum(), 2 - 2 * known.lower.sum()
    return between(lower, upper) if known.gap else exactly(lower)


def _ended(bounds: Bounds) -> Round:
    return Round({"bounds": list(bounds)})
