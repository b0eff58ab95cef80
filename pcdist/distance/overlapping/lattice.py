"""Both bounds on L1 for Gaussian mixtures in a few variables, from sums over a lattice.

Let d = p − q, and let φ be a Gaussian about as wide as the lattice's step, so that its copies on all lattice
points c add up to nearly 1 everywhere. Blurring can only lower L1, so Σ|(d ∗ φ)(c)| is a lower bound. With φ's
variance taken off every component instead, d = e ∗ φ ≈ Σ e(c) φ(x − c), so Σ|e(c)| is an upper bound. Poisson's
summation formula bounds the ripple of both approximations. The width shrinks with the square of the step.
"""

import math
import time
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from pcdist.circuit.circuit import Floats
from pcdist.circuit.multivariate import Normal
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.bounds import Bounds, between
from pcdist.runtime.kernel import inner_kernel, kernel
from pcdist.runtime.lanes import LANES, exp, filled, if_less, load, store

FIRST_SIDE, LONGEST_SIDE = 6, 2**17
"""Points along the lattice's longest side."""
GROWTH = 3
"""Each round has this many times the points of the last."""
SLACK = 0.05
"""What ripple and cut tails may add, as a share of what blurring costs. Their sum is least at 1 / 2π²."""
ROUNDING = 1e-9
"""Of sums of billions of values, at up to LONGEST_SIDE steps from the origin."""
SHARDS = 2
"""The lattice gets only seconds, which more shards would not repay."""

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)[np.newaxis]


class _Bells(NamedTuple):
    """Gaussians in units of the step. Each is cut off where its squared Mahalanobis distance passes `reach`."""

    heights: Floats
    """The weighted density at the mean. Those of q are negative."""
    means: Floats
    roots: Floats
    """The Cholesky factors of the covariances."""
    reach: float


class Lattice(Computation[Bounds]):
    """Rounds of finer and finer lattices. A shard takes every SHARDS-th slice across the first axis."""

    def __init__(self, normals: list[Normal], weights: Floats) -> None:
        """The weights of q are negative."""
        self._weights, shares = weights, np.abs(weights) / 2
        means = np.array([normal.mean for normal in normals])
        means -= shares @ means
        # Blurring costs least in units in which the components' mean precision is 1.
        whitenings = np.array([normal.whitening() for normal in normals])
        units = np.linalg.qr(np.vstack(list(whitenings * np.sqrt(shares)[:, None, None]))).R
        means, covariances = means @ units.T, units @ np.array([normal.covariance for normal in normals]) @ units.T
        # The longest axis comes first, to give many slices, and the second longest last, to fill the lanes.
        axes = np.roll(np.linalg.eigh(means.T * shares @ means + covariances.T @ shares)[1], 1, axis=1)
        self._means, self._covariances = means @ axes, axes.T @ covariances @ axes
        self._least_variances = np.linalg.eigvalsh(self._covariances)[:, 0]
        self._span = 2 * float((np.abs(self._means) + 4 * np.sqrt(self._covariances.diagonal(0, 1, 2))).max())

    def start(self) -> Round:
        return self._round(self._span / FIRST_SIDE, Bounds())

    def advance(self, state: State, seconds: float) -> Shard:
        deadline, sums = time.perf_counter() + seconds, state["sums"].copy()
        sides = [self._bells(state, variance) for variance in self._variances(state)]
        ends = [np.abs(each.means[:, 0]) + math.sqrt(each.reach) * each.roots[:, 0, 0] for each in sides]
        half = int(np.concatenate(ends).max())
        for done in range(state["done"], 2 * half + 1, SHARDS):
            sums += [_slice_sums(bells, done - half) for bells in sides]
            if time.perf_counter() >= deadline:
                return Shard(state | {"done": done + SHARDS, "sums": sums})
        return Shard(state | {"sums": sums}, finished=True)

    def gather(self, finished: Round) -> Round:
        summary, weights = finished.summary, np.abs(self._weights)
        sums = np.sum([shard.state["sums"] for shard in finished.shards], axis=0)
        (blurred, blurred_mass), (sharpened, sharpened_mass) = sums
        own, (added, taken) = self._least_variances / summary["step"] ** 2, self._variances(summary)
        # What the sums left out is the Gaussians' mass on the whole lattice, less the mass that was summed.
        lower = (blurred + blurred_mass - weights @ self._peak(own + added)) / self._peak(added)
        kept = self._is_kept(summary, taken)
        left = own[kept] + taken
        whole = weights[kept] @ (self._peak(left) + self._peak(-taken * left / own[kept]) - 1)
        upper = sharpened - sharpened_mass + whole + weights[~kept].sum()
        bounds = Bounds(*summary["bounds"]).within(between(lower - ROUNDING, upper + ROUNDING))
        step = summary["step"] / GROWTH ** (1 / self._means.shape[1])
        return self._round(step, bounds) if self._span < LONGEST_SIDE * step else Round({"bounds": list(bounds)})

    def report(self, current: Round) -> Report[Bounds]:
        return Report(0.0, Bounds(*current.summary["bounds"]))

    def _round(self, step: float, bounds: Bounds) -> Round:
        """Blurring costs about step² of L1. `relative` and `absolute` are what ripple and tails may add."""
        relative = SLACK * min(step, 1.0) ** 2
        size = max(bounds.lower, relative * bounds.upper)
        plan = {"step": step, "relative": relative, "absolute": max(relative * size / 2, ROUNDING)}
        shards = [Shard(plan | {"done": first, "sums": np.zeros((2, 2))}) for first in range(SHARDS)]
        return Round(plan | {"bounds": list(bounds)}, shards)

    def _variances(self, plan: State) -> list[float]:
        """What is added to each variance, to blur and to sharpen. The first ripple scales L1, the other adds."""
        terms = 2 * self._means.shape[1]
        added, taken = (math.log(terms / plan[name]) / (2 * math.pi**2) for name in ("relative", "absolute"))
        return [added, -taken]

    def _is_kept(self, plan: State, variance: float) -> np.ndarray:
        """A component that is too narrow to be sharpened adds its whole weight to the upper bound."""
        return self._least_variances / plan["step"] ** 2 + 1.5 * variance > 0

    def _bells(self, plan: State, variance: float) -> _Bells:
        kept, variables = self._is_kept(plan, variance), self._means.shape[1]
        roots = np.linalg.cholesky(self._covariances[kept] / plan["step"] ** 2 + variance * np.eye(variables))
        heights = self._weights[kept] / (math.sqrt(2 * math.pi) * roots.diagonal(0, 1, 2)).prod(axis=1)
        return _Bells(heights, self._means[kept] / plan["step"], roots, float(chdtri(variables, plan["absolute"])))

    def _peak(self, variance: Floats | float) -> Floats:
        """The most that a Gaussian with at least this variance in every direction adds up to on the lattice.

        By Poisson's formula it is (1 + 2 Σ exp(−2π² × variance × n²))ᵈ over n ≥ 1, and n² ≥ 3n − 2. The least
        that it adds up to is no further from 1.
        """
        first = np.exp(-2 * math.pi**2 * np.asarray(variance))
        return (1 + 2 * first / (1 - first**3)) ** self._means.shape[1]


@kernel
def _slice_sums(bells: _Bells, first: int) -> tuple[float, float]:
    """Σ|p − q| and Σ(p + q) over the points with this first coordinate that some Gaussian reaches.

    Axis by axis, each Gaussian has a `centre` given the earlier coordinates, and what they have used of its reach.
    """
    count, axes = bells.means.shape
    scores, centre, used = np.empty((axes, count)), np.empty((axes, count)), np.empty((axes, count))
    place, end, sums = np.empty(axes), np.empty(axes), np.zeros((2, LANES))
    for bell in range(count):
        centre[0, bell], used[0, bell] = bells.means[bell, 0], 0.0
    axis, place[0], end[0] = 0, first, first
    while axis >= 0:
        if place[axis] > end[axis]:
            axis -= 1
            continue
        low, high, after = math.inf, -math.inf, axis + 1
        for bell in range(count):
            used[after, bell] = used[axis, bell]
            if used[axis, bell] < bells.reach:
                scores[axis, bell] = (place[axis] - centre[axis, bell]) / bells.roots[bell, axis, axis]
                used[after, bell] += scores[axis, bell] ** 2
            if used[after, bell] < bells.reach:
                middle = bells.means[bell, after]
                for earlier in range(after):
                    middle += bells.roots[bell, after, earlier] * scores[earlier, bell]
                half = bells.roots[bell, after, after] * math.sqrt(bells.reach - used[after, bell])
                centre[after, bell], low, high = middle, min(low, middle - half), max(high, middle + half)
        place[axis] += 1
        if low < high and after < axes - 1:
            axis, place[after], end[after] = after, math.ceil(low), high
        elif low < high:
            _add_line(bells, centre[after], used[after], math.ceil(low), high, sums)
    apart = mass = 0.0
    for lane in range(LANES):
        apart, mass = apart + sums[0, lane], mass + sums[1, lane]
    return apart, mass


@inner_kernel
def _add_line(bells: _Bells, centre: Floats, used: Floats, first: int, last: float, sums: Floats) -> None:
    while first <= last:
        difference = mass = filled(0.0)
        for bell in range(len(centre)):
            if used[bell] < bells.reach:
                start, step = first - centre[bell], 1 / bells.roots[bell, -1, -1]
                if used[bell] + (max(start, 1 - LANES - start, 0.0) * step) ** 2 < bells.reach:
                    scores = (load(_LANE_NUMBERS, 0) + start) * step
                    shape = exp(-0.5 * (scores * scores + used[bell]))
                    difference += bells.heights[bell] * shape
                    mass += abs(bells.heights[bell]) * shape
        store(sums, 0, load(sums, 0) + if_less(difference, 0.0, 0.0 - difference, difference))
        store(sums, 1, load(sums, 1) + mass)
        first += LANES
