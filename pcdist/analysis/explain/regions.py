"""Searches for a box with few conditions and a large |P(box) − Q(box)|, apart from the boxes found before.

A box is a mask over the bins of all variables. One pass over each circuit gives the best condition for every
variable while the others stay as they are, and a climb takes the best such change until none helps.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from pcdist.analysis.explain.bins import BinnedCircuit, Mask
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.spans import owners

DISCOUNT = 0.9
"""A box's score is its difference, times this for each condition: a condition must earn its place."""
CONTRAST = 0.4
"""Mass costs score too, at this share of the largest total variation of a variable, so that a region does not
swell with parts in which p and q hardly differ."""
NOISE = 1e-12
"""A difference of masses below this is rounding."""
SUSPECTS = 6
"""The variables whose conditions are tried as starting points."""
ROOMS = 6
"""The boxes, clear of all regions so far, in which the next region is sought."""
STARTS = 6
"""The boxes of each room from which to climb. After the first region, half as many."""
TILTS = 8
"""The random weightings that `_involvement` averages. Each costs a pass over both circuits."""


class RegionSearch:
    def __init__(self, p: Circuit, q: Circuit, edges: Sequence[Floats], most_conditions: int) -> None:
        self._p, self._q, self._most_conditions = BinnedCircuit(p, edges), BinnedCircuit(q, edges), most_conditions
        self.start = self._p.start
        self._variable = owners(self.start)
        self._ordered = np.array([variable.kind != "symbolic" for variable in p.variables])
        self._everything = np.ones(self.start[-1], np.bool_)
        p_masses, q_masses = self._p.masses(self._everything), self._q.masses(self._everything)
        self._marginal = (p_masses + q_masses) / 2
        involvement = self._involvement()
        self._suspects = np.argsort(-involvement, kind="stable")[:SUSPECTS]
        self._price = CONTRAST * max(involvement.max(), self._by_variable(np.abs(p_masses - q_masses)).max()) / 2

    def _masses(self, box: Mask) -> tuple[float, float]:
        first = slice(self.start[1])
        p, q = (float(side.masses(box)[first] @ box[first]) for side in (self._p, self._q))
        return p, q

    def conditions(self, box: Mask) -> list[int]:
        """The variables that the box restricts."""
        return np.flatnonzero(self._restricted(box)).tolist()

    def side(self, variable: int) -> slice:
        return slice(self.start[variable], self.start[variable + 1])

    def starts(self, found: Sequence[Mask]) -> list[tuple[Mask, Mask]]:
        """Pairs of a room and a box in it, from which to climb."""
        pairs = []
        for room in self._rooms(found):
            boxes = [room & seed for seed in self._seeds()]
            boxes = [box for box in boxes if len(self.conditions(box)) <= self._most_conditions]
            sizes = [abs(np.subtract(*self._masses(box))) for box in boxes]
            best = np.argsort(sizes, kind="stable")[::-1][: STARTS // (1 + bool(found))]
            pairs += [(room, room), *((room, boxes[at]) for at in best if sizes[at] > NOISE)]
        return pairs

    def climb(self, room: Mask, box: Mask, sign: int) -> tuple[float, Mask]:
        """The best score of sign × (P − Q) that changing one variable at a time reaches, and its box."""
        score, bounded = 0.0, self._restricted(room)
        while True:
            p, q = self._p.masses(box), self._q.masses(box)
            gains = (sign * (p - q) - self._price * (p + q)) * room
            restricted = self._restricted(box)
            others = restricted.sum() - restricted
            # Each variable is either given its best condition, or left as free as the room allows.
            counts = np.array([others + 1, others + bounded])
            values = np.array([self._best_sums(gains), self._by_variable(gains)])
            scores = np.where(counts <= self._most_conditions, values * DISCOUNT**counts, 0.0)
            freed, variable = np.unravel_index(np.argmax(scores), scores.shape)
            if scores[freed, variable] <= score * (1 + 1e-9) + NOISE:
                return score, box
            score, box, side = float(scores[freed, variable]), box.copy(), self.side(int(variable))
            box[side] = room[side] if freed else room[side] & self._best_bins(gains[side], int(variable))

    def _restricted(self, box: Mask) -> Mask:
        return ~np.logical_and.reduceat(box, self.start[:-1])

    def _by_variable(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.start[:-1])

    def _best_sums(self, gains: Floats) -> Floats:
        """For each variable, the largest sum of a run of its bins, or of any of them if they are labels."""
        sums = self._by_variable(np.maximum(gains, 0))
        for variable in np.flatnonzero(self._ordered & (np.diff(self.start) > 2)).tolist():
            running = np.cumsum(gains[self.side(variable)])
            sums[variable] = (running - np.minimum(np.minimum.accumulate(running), 0)).max()
        return sums

    def _best_bins(self, gains: Floats, variable: int) -> Mask:
        """The bins behind `_best_sums`. A run is as short as may be, but has no end beyond which no mass lies."""
        if not self._ordered[variable]:
            return gains > 0
        running = np.concatenate([[0], np.cumsum(gains)])
        rise = running - np.minimum.accumulate(running)
        end = np.argmax(rise)
        begin = np.flatnonzero(rise[:end] == 0)[-1]
        marginal, bins = self._marginal[self.side(variable)], np.arange(len(gains))
        return ((begin <= bins) | (marginal[:begin].sum() == 0)) & ((bins < end) | (marginal[end:].sum() == 0))

    def _rooms(self, found: Sequence[Mask]) -> list[Mask]:
        """The heaviest boxes that miss every found box, each by breaking one of its conditions."""
        rooms = [self._everything]
        for box in found:
            pieces = {piece.tobytes(): piece for room in rooms for piece in self._apart(room, box)}
            rooms = [room for room in pieces.values() if len(self.conditions(room)) <= self._most_conditions]
            rooms = sorted(rooms, key=lambda room: -sum(self._masses(room)))[:ROOMS]
        return rooms

    def _apart(self, room: Mask, box: Mask) -> Iterator[Mask]:
        if not np.logical_or.reduceat(room & box, self.start[:-1]).all():
            yield room
            return
        for variable in self.conditions(box):
            side = self.side(variable)
            passed = np.cumsum(box[side]) > 0
            for outside in [~passed, passed & ~box[side]] if self._ordered[variable] else [~box[side]]:
                piece = room.copy()
                piece[side] &= outside
                if piece[side].any():
                    yield piece

    def _involvement(self) -> Floats:
        """How much each variable takes part in the difference, even where its own marginals agree.

        Random weights on the bins of all variables turn a difference in dependence, of any order, into a
        difference of marginals.
        """
        random, count = np.random.default_rng(0), len(self._ordered)
        # With many variables the weights are mild, so that their product does not underflow.
        strength, involvement = min(0.9, 10 / np.sqrt(count)), np.zeros(count)
        for _ in range(TILTS):
            lower = self._lower_part(random.uniform(0.25, 0.75, count))
            weights = 1 + strength * np.where(lower, 1, -1) * random.choice([-1, 1], count)[self._variable]
            weights /= self._by_variable(weights * self._marginal)[self._variable]
            p, q = (side.masses(weights) for side in (self._p, self._q))
            p, q = (masses / self._by_variable(masses)[self._variable] for masses in (p, q))
            involvement += self._by_variable(np.abs(p - q))
        return involvement / TILTS

    def _lower_part(self, shares: Floats) -> Mask:
        """For each variable, its first bins up to about this share of the mass, and never all or none."""
        below = np.cumsum(self._marginal) - self._marginal / 2 - self._variable
        lower = below < shares[self._variable]
        lower[self.start[1:] - 1], lower[self.start[:-1]] = False, True
        return lower

    def _seeds(self) -> Iterator[Mask]:
        """Halves and quarters in the suspects, and one corner in more, where single conditions show nothing."""
        lower = self._lower_part(np.full(len(self._ordered), 0.5))
        third = self._lower_part(np.full(len(self._ordered), 0.3))
        for size in range(1, self._most_conditions + 1):
            for variables in combinations(self._suspects[: SUSPECTS if size <= 2 else size + 1], size):
                free = ~np.isin(self._variable, variables)
                yield lower | free
                if size <= 2:
                    yield (~lower if size == 1 else third) | free
