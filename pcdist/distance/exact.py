"""L1 with certainty: exact where that is cheap, and otherwise bounded to a tolerance."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Unpack

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike
from pcdist.circuit.pair_warnings import pair_warnings
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.bounds import Bounds, exactly
from pcdist.distance.comparable import comparable
from pcdist.distance.monte_carlo.estimate import estimate_l1
from pcdist.distance.options import ExactOptions
from pcdist.distance.planner import METHODS, SLIGHT_OVERLAP, Method, Plan
from pcdist.distance.resolution import tail_error
from pcdist.distance.result import Distance, verdict
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out

WORK_LIMIT_SECONDS = 30 * 86400.0
ESTIMATE_SAMPLES = 100_000
ESTIMATE_SECONDS = 2.0
UNFINISHED = "The work has not reached its tolerance, so `l1` is only the middle of the interval."


@spelt_out(ExactOptions)
def l1(
    p: CircuitLike,
    q: CircuitLike,
    *,
    work_limit_seconds: float = WORK_LIMIT_SECONDS,
    progress: Callable[[Report[Distance]], None] | None = None,
    **options: Unpack[keywords.ExactOptions],
) -> Distance:
    """The integral of |p − q|, with an interval that holds it with certainty.

        distance = pcdist.l1(before, after, tolerance=1e-6)
        distance.total_variation, distance.lower, distance.upper

    `tolerance` is the widest interval wanted, and 0 demands an exact answer, which is refused if it would take
    more than `work_limit_seconds`. After `time_limit` seconds of computing the best interval so far comes back,
    with `converged` false. With `threshold`, the work stops as soon as there is a verdict.
    """
    return run(ExactL1(p, q, ExactOptions.checked(**options), work_limit_seconds=work_limit_seconds), progress)


class ExactL1(Computation[Distance]):
    """Runs the plan's methods in turn, and keeps what all of them say together.

    A round is labelled with the number of the current method, and the bounds and names of those before it.
    """

    def __init__(
        self,
        p: CircuitLike,
        q: CircuitLike,
        options: ExactOptions,
        *,
        work_limit_seconds: float = WORK_LIMIT_SECONDS,
    ) -> None:
        self.options, self.time_limit = options, options.time_limit
        self.p, self.q = comparable(p, q, options.variables, options.given)
        self._condition = event_text(options.given)
        self.plan = Plan(self.p, self.q, options.tolerance, options.time_limit, work_limit_seconds)
        if not options.tolerance:
            self.plan.check_exact()

    @cached_property
    def _pair_warnings(self) -> list[str]:
        return pair_warnings(self.p, self.q)

    def start(self) -> Round:
        if self.plan.identical:
            return Round({"bounds": list(exactly(0)), "names": ["identical"]})
        return self._begin(0, Bounds(), [])

    def advance(self, state: State, seconds: float) -> Shard:
        return self._nested(state["method"]).advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return self._continue(self._nested(finished.summary["method"]).gather(finished))

    def report(self, current: Round) -> Report[Distance]:
        summary, progress = current.summary, 1.0
        bounds, names = Bounds(*summary["bounds"]), summary["names"]
        if current.shards:
            progress, bounds = self._standing(current)
            names = [*names, METHODS[summary["method"]]]
        sufficient = self._suffices(bounds)
        distance = Distance(
            l1=(bounds.lower + bounds.upper) / 2,
            lower=bounds.lower,
            upper=bounds.upper,
            guarantee="bounded" if bounds.width else "exact",
            converged=bounds.width <= self.options.tolerance,
            method="+".join(names) if bounds.width else names[-1],
            warnings=self._pair_warnings + [UNFINISHED] * (not sufficient),
            verdict=verdict(bounds.lower, bounds.upper, self.options.threshold),
            condition=self._condition,
        )
        return Report(progress, distance, sufficient)

    def conclude(self, last: Round, seconds: float) -> Distance:
        began = time.perf_counter()
        distance = super().conclude(last, seconds)
        if not self._suffices(Bounds(distance.lower, distance.upper)):
            distance = self._unconverged(distance, out_of_time=bool(last.shards))
        return distance.model_copy(update={"seconds": seconds + time.perf_counter() - began})

    def _begin(self, first: int, bounds: Bounds, names: list[str]) -> Round:
        for number in range(first, len(METHODS)):
            if not (names and self._suffices(bounds)) and self.plan.method(METHODS[number]):
                return self._continue(self._nested(number).start(method=number, bounds=list(bounds), names=names))
        return Round({"bounds": list(bounds), "names": names})

    def _continue(self, current: Round) -> Round:
        """When a method has ended, the next one takes over."""
        if current.shards:
            return current
        number, names = current.summary["method"], current.summary["names"]
        return self._begin(number + 1, self._standing(current)[1], [*names, METHODS[number]])

    def _standing(self, current: Round) -> tuple[float, Bounds]:
        number = current.summary["method"]
        progress, bounds, _ = self._nested(number).report(current)
        bounds = self._method(number).widened(bounds or Bounds()).padded(tail_error(self.p) + tail_error(self.q))
        return progress, Bounds(*current.summary["bounds"]).within(bounds)

    def _method(self, number: int) -> Method:
        method = self.plan.method(METHODS[number])
        assert method is not None
        return method

    def _nested(self, number: int) -> Nested[Bounds]:
        method = self._method(number)
        return Nested(method.computation, method.seconds)

    def _suffices(self, bounds: Bounds) -> bool:
        decided = verdict(bounds.lower, bounds.upper, self.options.threshold) in ("within", "exceeds")
        return decided or bounds.width <= self.options.tolerance

    def _unconverged(self, distance: Distance, *, out_of_time: bool) -> Distance:
        width = distance.upper - distance.lower
        cause = "rounding allows no less"
        if out_of_time:
            cause = "time ran out; a longer `time_limit` narrows it"
        elif tail_error(self.p) + tail_error(self.q) > width / 4:
            cause = "a Gaussian is truncated so far out in its tail that its density loses digits"
        elif "spectrum" in distance.method and self.plan.slack:
            cause = "the children of a sum overlap slightly"
        warning = f"The interval is {width:.2g} wide, and not {self.options.tolerance:g}, because {cause}."
        update: dict[str, object] = {"warnings": [*self._pair_warnings, warning]}
        if width > SLIGHT_OVERLAP:
            estimate = estimate_l1(self.p, self.q, samples=ESTIMATE_SAMPLES, seed=0, max_seconds=ESTIMATE_SECONDS)
            update |= {"estimate": estimate, "l1": min(max(estimate.l1, distance.lower), distance.upper)}
        return distance.model_copy(update=update)
