"""Chooses the methods for a pair of circuits, by what they are estimated to cost."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, derived
from pcdist.circuit.pairing.pairs import LARGEST_PAIRING, is_deterministic, pair
from pcdist.computation import Computation
from pcdist.distance.bounds import Bounds, between
from pcdist.distance.box_space import has_gaussians
from pcdist.distance.grid.cell_sum import GridEnumeration, grid_seconds
from pcdist.distance.monte_carlo.sharded import ShardedEstimate
from pcdist.distance.options import TIME_LIMIT, ExactOptions
from pcdist.distance.partition.common import SAME, reweighting_bound
from pcdist.distance.partition.computation import Partition
from pcdist.distance.spectrum.fourier import transform
from pcdist.distance.spectrum.refinement import CHEAP_SECONDS, SpectrumL1
from pcdist.distance.spectrum.terms import spectrum_of
from pcdist.errors import LimitExceeded, Unsupported

if TYPE_CHECKING:
    from pcdist.distance.overlapping.methods import OverlappingBounds

METHODS = ("spectrum", "partition", "grid", "matching", "merging", "lattice", "sampling", "partition_to_the_end")
"""In the order in which they are tried. An answer names each by its first word."""

QUICK_PAIRING, QUICK_TERMS_PER_PIECE = 2**21, 16
"""A pairing with more terms than both allow is given up for a grid that is quick. Large trees and networks have
under 10 terms for each edge or interval."""
QUICK_GRID_SECONDS = 2.0
"""An exact answer this quick is not worth trying another method for."""
SLIGHT_OVERLAP = 1e-3
"""Below this slack, the spectrum's interval is narrow enough for nearly any use."""
SLIGHT_OVERLAP_SECONDS = 20.0
"""The longest grid for an interval that is already narrow, and wider than asked only because leaves overlap."""
PROBE_STEPS = 100
"""The partition's steps that a request for an exact answer may spend before it is refused."""
SMALL_PAIR = 4000
"""Nodes. With fewer, estimating the grid's cost takes no time to speak of."""
FEW_VARIABLES = 2
"""In so few, the partition settles a Gaussian mixture sooner than the spectrum, however far apart its parts."""
TRIAL_SECONDS, FULL_TRIAL_LIMIT = 1.0, 30.0
"""The partition's first trial, which is shorter under a time limit below the second figure."""
TRIAL_GROWTH = 3
"""Each extension multiplies a trial's time by this, as each round does the partition's work."""
HOPELESS = 1.5
"""A trial that leaves the interval this wide is not extended even once."""
OPTIMISM = 1.25
"""The partition gathers pace, so its forecast is for this many times the steps that the time allows."""
SET_UP_SECONDS_PER_EDGE = 3e-5
"""Of the partition, with its first boxes."""
BOUND_SECONDS, BOUND_SHARE = 5.0, 0.2
"""For a bound that cannot close the interval: at most these seconds, and this share of the time limit."""
LATTICE_SECONDS = 2.0
"""In 4 variables, halving the lattice's width takes four times as long, and in more it takes longer still."""
GAUSSIAN_SELF_PAIRING = 2**19
"""Terms. Each pair of Gaussians costs far more than a flat one, and in a mixture all of them meet."""


class Method(NamedTuple):
    computation: Computation[Bounds] | ShardedEstimate
    seconds: float = math.inf
    """After this much computing, the next method takes over."""
    slack: float = 0.0
    """How much the method may understate L1."""
    excess: float = 0.0
    """How much it may overstate L1."""
    on_trial: bool = False
    """It gets more time for as long as its pace will meet the tolerance within the time limit."""

    def widened(self, bounds: Bounds) -> Bounds:
        widened = between(bounds.lower - self.excess, bounds.upper + self.slack)
        return widened if self.slack or self.excess else bounds


class Plan:
    """Methods to try in turn until the interval is narrow enough. None is set up before it is needed.

    A longer time limit never drops a method, so that a job can go on from the checkpoint of a shorter one.
    """

    def __init__(self, p: Circuit, q: Circuit, options: ExactOptions, work_limit: float) -> None:
        self.p, self.q, self.options, self.work_limit = p, q, options, work_limit
        self.tolerance, self.horizon = options.tolerance, options.time_limit or TIME_LIMIT
        self.patience = options.time_limit if options.time_limit and self.tolerance else work_limit
        self._multivariate = bool(p.covariances or q.covariances)

    def method(self, name: str) -> Method | None:
        """One of METHODS, or None if it is not for this pair."""
        return getattr(self, f"_{name}")

    @cached_property
    def identical(self) -> bool:
        """The same circuit, up to rounding and the order of children."""
        p, q = self.p, self.q
        if p is q:
            return True
        if (p.nodes, p.edges, len(p.covariances)) != (q.nodes, q.edges, len(q.covariances)):
            return False
        alike = np.allclose(np.sort(p.graph.weight), np.sort(q.graph.weight), rtol=0, atol=SAME)
        return alike and reweighting_bound(p, q) <= SAME

    def check_exact(self) -> None:
        """Refuse unless an exact answer is within the work limit."""
        if self.identical:
            return
        cure = "Give a positive tolerance, such as 1e-9, for an interval that holds with certainty."
        if self._multivariate:
            raise Unsupported(f"With a multivariate Gaussian leaf, L1 has no closed form. {cure}")
        enumerating = self._paired.exact_seconds if self._paired and not self.slack else math.inf
        if enumerating <= self.work_limit or self._grid_seconds <= self.work_limit or self._few_boxes:
            return
        if has_gaussians(self.p, self.q):
            raise Unsupported(f"These circuits have Gaussian leaves, and their L1 has no closed form. {cure}")
        days = min(enumerating, self._grid_seconds) / 86400
        needed = f"about {days:.2g} core-days" if days < math.inf else "more work than can be counted"
        raise LimitExceeded(
            f"An exact answer would take {needed}, past the work limit of {self.work_limit / 86400:.3g} "
            f"core-days. {cure}"
        )

    def is_promising(self, bounds: Bounds, earlier_width: float | None, seconds: float, spent: float) -> bool:
        """Whether a method on trial gets there in time, if it keeps the pace of its last extension.

        It has had `seconds`, and the methods before it `spent`.
        """
        left = self.horizon - spent
        if left <= seconds or earlier_width is None:
            return left > seconds and bounds.width < HOPELESS
        steps = math.log(left / seconds, TRIAL_GROWTH)
        return bounds.width * (bounds.width / earlier_width) ** (OPTIMISM * steps) <= self.tolerance

    @cached_property
    def _spectrum(self) -> Method | None:
        """Before a grid that is cheaper, it only gets a tenth of that time, to have an interval early."""
        paired = self._paired
        if paired is None or (not self.tolerance and (self.slack or paired.exact_seconds > self.work_limit)):
            return None
        return Method(paired, self._grid_seconds / 10 if self._grid_wins else math.inf, self.slack)

    @cached_property
    def _partition(self) -> Method | None:
        """Before a long grid, a tenth of its time may already be enough for the tolerance."""
        if self._multivariate or self._spectrum_applies or self._grid_seconds < QUICK_GRID_SECONDS:
            return None
        seconds = (self._grid_seconds if self._grid_fits else self._budget) / 10
        if on_trial := self.tolerance > 0 and not (self._is_narrow or self._grid_fits):
            seconds = TRIAL_SECONDS * min(max(self.horizon / FULL_TRIAL_LIMIT, 0.1), 1)
            if (self.p.edges + self.q.edges) * SET_UP_SECONDS_PER_EDGE > BOUND_SHARE * self.horizon:
                return None
        return Method(Partition(self.p, self.q, self.tolerance), seconds, on_trial=on_trial)

    @cached_property
    def _grid(self) -> Method | None:
        wanted = self._grid_wins if self._spectrum_applies else self._grid_fits
        return Method(GridEnumeration(self.p, self.q)) if wanted else None

    @cached_property
    def _matching(self) -> Method | None:
        if not (upper := self._overlapping and self._overlapping.upper(self.tolerance)):
            return None
        spectrum, excess = upper
        return Method(spectrum, math.inf if excess < self.tolerance else self._bound_seconds, excess=excess)

    @cached_property
    def _merging(self) -> Method | None:
        merging = self._overlapping and self._overlapping.lower()
        return Method(merging, self._bound_seconds) if merging else None

    @cached_property
    def _lattice(self) -> Method | None:
        lattice = self._overlapping and self._overlapping.lattice()
        return Method(lattice, min(LATTICE_SECONDS, self._bound_seconds)) if lattice else None

    @cached_property
    def _sampling(self) -> Method:
        return Method(ShardedEstimate(self.p, self.q, self.options.estimate_tolerance, self.options.threshold))

    @cached_property
    def _partition_to_the_end(self) -> Method | None:
        trial = self._partition if self.options.time_limit is None else None
        return Method(trial.computation) if trial and trial.on_trial else None

    @cached_property
    def _overlapping(self) -> "OverlappingBounds | None":
        if self._is_narrow:
            return None
        from pcdist.distance.overlapping.methods import OverlappingBounds  # Only hard pairs pay for SciPy.

        return OverlappingBounds(self.p, self.q)

    @property
    def _bound_seconds(self) -> float:
        return min(BOUND_SECONDS, BOUND_SHARE * self.horizon)

    @property
    def _is_narrow(self) -> bool:
        """The spectrum gives a narrow interval."""
        return self._spectrum_applies or self._budget < math.inf

    @property
    def _spectrum_applies(self) -> bool:
        """Without slack, so that it can reach any tolerance."""
        return self._spectrum is not None and not self.slack

    @cached_property
    def _grid_wins(self) -> bool:
        if self._paired is None or self.slack or self._paired.expected_seconds < QUICK_GRID_SECONDS:
            return False
        return self._grid_seconds < min(self._paired.expected_seconds, self.patience)

    @property
    def _budget(self) -> float:
        slight = self._spectrum is not None and self.slack < SLIGHT_OVERLAP
        return SLIGHT_OVERLAP_SECONDS if slight else math.inf

    @property
    def _grid_fits(self) -> bool:
        return self._grid_seconds <= max(min(self.patience, self._budget), QUICK_GRID_SECONDS)

    @cached_property
    def _grid_seconds(self) -> float:
        return grid_seconds(self.p, self.q)

    @cached_property
    def slack(self) -> float:
        """How much the spectrum can understate L1, because the children of some sums overlap."""
        in_p = overlap_within(self.p)
        return 2 * (in_p + overlap_within(self.q)) if in_p < math.inf else in_p

    @cached_property
    def _paired(self) -> SpectrumL1 | None:
        if self._multivariate:
            return None
        if not (is_deterministic(self.p) and is_deterministic(self.q)):
            if len(self.p.variables) <= FEW_VARIABLES and has_gaussians(self.p, self.q):
                return None
            # A cheap grid is exact. But estimating its cost takes a while on large circuits that do not need it.
            grid_matters = self.p.nodes + self.q.nodes < SMALL_PAIR or self.slack > self.tolerance / 2
            if (grid_matters and self._grid_seconds < CHEAP_SECONDS) or self.slack > 0.5:
                return None
        pieces = sum(each.edges + len(each.intervals.mass) for each in (self.p, self.q))
        quick = min(max(QUICK_PAIRING, QUICK_TERMS_PER_PIECE * pieces), LARGEST_PAIRING)
        pairing = pair(self.p, self.q, quick)
        if pairing is None and quick < LARGEST_PAIRING and self._grid_seconds > QUICK_GRID_SECONDS:
            pairing = pair(self.p, self.q, LARGEST_PAIRING)
        if pairing is None:
            return None
        return SpectrumL1(pairing, max(self.tolerance - self.slack, self.slack / 4), self.work_limit)

    @cached_property
    def _few_boxes(self) -> bool:
        """Whether the partition ends exact at once, as it does for a few boxes in many variables."""
        partition = Partition(self.p, self.q, 0.0)
        current = partition.start()
        for _ in range(PROBE_STEPS):
            if not current.shards[0].finished:
                current.shards[0] = partition.advance(current.shards[0].state, 0.0)
        bounds = partition.report(current).result
        return bounds is not None and not bounds.width


@derived
def overlap_within(circuit: Circuit) -> float:
    """A bound on Σ ∫min(a, b) over all pairs of the products that a compact circuit adds up. 0 if deterministic.

    min(a, b) ≤ √(ab), and pairing the circuit with itself sums √(ab) over all ordered pairs, a = b included.
    """
    deterministic = is_deterministic(circuit)
    if deterministic:
        return 0.0
    largest = GAUSSIAN_SELF_PAIRING + 4 * circuit.edges if has_gaussians(circuit) else LARGEST_PAIRING // 4
    pairing = None if deterministic is None else pair(circuit, circuit, largest)
    if pairing is None:
        return math.inf
    total = transform(*spectrum_of(pairing), step=1.0, count=1)[0]
    return max((total - 1) / 2, 0.0) + 1e-15 if total < math.inf else math.inf
