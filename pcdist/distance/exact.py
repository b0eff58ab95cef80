"""L1 with certainty: exact where that is cheap, and otherwise bounded to a tolerance."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self, Unpack

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike
from pcdist.circuit.pair_warnings import pair_warnings
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.bounds import Bounds, exactly
from pcdist.distance.comparable import comparable
from pcdist.distance.options import ExactOptions
from pcdist.distance.planner import METHODS, SLIGHT_OVERLAP, Method, Plan
from pcdist.distance.resolution import tail_error
from pcdist.distance.result import Distance, is_decided, verdict
from pcdist.distance.spectrum.refinement import FINEST_WIDTH
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out
from pcdist.runtime.pausing import Attempts

WORK_LIMIT_SECONDS = 30 * 86400.0
SET_UP_SECONDS = 0.3
"""A method that is not set up by then gets a shard for that."""
LAST_SET_UP_SECONDS, LAST_DRAW_SECONDS = 0.6, 0.2
"""Past the time limit, for an estimate where there is none yet."""
TRIAL_GROWTH = 3
HOPELESS = 1.5
"""A trial that leaves the interval this wide is not extended even once."""
OPTIMISM = 1.25
"""The partition gathers pace, so its forecast is for this many times the steps that the time allows."""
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
    with `converged` false. With `threshold`, the work stops as soon as there is a verdict. Where the tolerance
    is out of reach in that time, the work ends with an `estimate` that is `estimate_tolerance` wide.
    """
    return run(ExactL1(p, q, ExactOptions.checked(**options), work_limit_seconds=work_limit_seconds), progress)


class _Known(NamedTuple):
    """What the methods so far have found, and the seconds that they took."""

    bounds: Bounds = Bounds()
    names: Sequence[str] = ()
    estimate: Distance | None = None
    spent: float = 0.0

    @classmethod
    def of(cls, label: State) -> Self:
        estimate = label.get("estimate") and Distance.model_validate_json(label["estimate"])
        return cls(Bounds(*label["bounds"]), label["names"], estimate, label.get("spent", 0.0))

    def label(self) -> State:
        estimate = self.estimate and self.estimate.model_dump_json()
        return {"bounds": list(self.bounds), "names": list(self.names), "estimate": estimate, "spent": self.spent}


class ExactL1(Computation[Distance]):
    """Runs the plan's methods in turn, and keeps what all of them say together.

    A round is labelled with the number of the current method, and with what was known before it. One on trial has
    the number of its `extensions`, and its `width` before the last. A round with `setting_up` prepares the method.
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
        self.plan = Plan(self.p, self.q, options, work_limit_seconds)
        self._attempts = Attempts()
        if not options.tolerance:
            self.plan.check_exact()

    @cached_property
    def _pair_warnings(self) -> list[str]:
        return pair_warnings(self.p, self.q)

    def start(self) -> Round:
        return self._begin(0, _Known())

    def advance(self, state: State, seconds: float) -> Shard:
        if "setting_up" not in state:
            return self._nested(state).advance(state, seconds)
        began, spent = time.perf_counter(), state["setting_up"]
        # Other processes may have had earlier slices, and this one must catch up to get any further.
        behind = min(spent - self._attempts.seconds, (self.time_limit or math.inf) - state["spent"] - spent)
        with self._attempts.at_most(max(seconds, behind)):
            first = self._set_up(state["method"], _Known.of(state))
            state = state | {"first": [first.summary, first.shards]}
        return Shard(state | {"setting_up": spent + time.perf_counter() - began}, "first" in state)

    def gather(self, finished: Round) -> Round:
        if "setting_up" not in finished.summary:
            return self._continue(self._nested(finished.summary).gather(finished))
        state = finished.shards[0].state
        return self._entered(
            Round(state["first"][0], [Shard(*each) for each in state["first"][1]]), state["setting_up"]
        )

    def report(self, current: Round) -> Report[Distance]:
        progress, known = float(not current.shards), _Known.of(current.summary)
        if current.shards and "setting_up" not in current.summary:
            progress, known = self._standing(current)
        sufficient = self._suffices(known.bounds)
        return Report(
            progress, self._distance(known, [UNFINISHED] * (not sufficient and not known.estimate)), sufficient
        )

    def conclude(self, last: Round, seconds: float) -> Distance:
        began, distance = time.perf_counter(), super().conclude(last, seconds)
        known = _Known(Bounds(distance.lower, distance.upper), [distance.method], distance.estimate)
        if not self._suffices(known.bounds):
            if not known.estimate and self._needs_estimate(known.bounds):
                known = known._replace(estimate=self._last_estimate(seconds - (self.time_limit or math.inf)))
            distance = self._distance(known, [self._shortfall(known, out_of_time=bool(last.shards))])
        return distance.model_copy(update={"seconds": seconds + time.perf_counter() - began})

    def _begin(self, first: int, known: _Known) -> Round:
        began, ready = time.perf_counter(), None
        with self._attempts.at_most(SET_UP_SECONDS):
            ready = self._set_up(first, known)
        if ready:
            return self._entered(ready, time.perf_counter() - began)
        label = known.label() | {"method": first, "setting_up": time.perf_counter() - began}
        return Round(label, [Shard(label)])

    def _set_up(self, first: int, known: _Known) -> Round:
        """The first round of the next method that applies, or else the end."""
        if not first and self.plan.identical:
            return Round(_Known(exactly(0), ["identical"]).label())
        for number in range(first, len(METHODS)):
            if known.names and self._suffices(known.bounds):
                break
            if (METHODS[number] != "sampling" or self._needs_estimate(known.bounds)) and self.plan.method(
                METHODS[number]
            ):
                return self._nested({"method": number}).start(method=number, **known.label())
        return Round(known.label())

    def _entered(self, first: Round, seconds: float) -> Round:
        first = replace(first, summary=first.summary | {"spent": first.summary["spent"] + seconds})
        return self._continue(first) if "method" in first.summary else first

    def _continue(self, current: Round) -> Round:
        """When a method has ended, the next one takes over."""
        if current.shards:
            return current
        summary, known = current.summary, self._standing(current)[1]
        if "stopped" in summary and self._method(summary).on_trial and self._is_promising(summary, known.bounds):
            trial = {"extensions": summary.get("extensions", 0) + 1, "width": known.bounds.width}
            label = _Known.of(summary).label() | trial | {"method": summary["method"]}
            return self._continue(self._nested(label).resume(current, **label))
        return self._begin(summary["method"] + 1, known._replace(spent=known.spent + summary["seconds"]))

    def _is_promising(self, summary: State, bounds: Bounds) -> bool:
        """Whether the interval gets narrow enough in time, if it keeps shrinking as in the last extension."""
        left, threshold = self.plan.horizon - summary["spent"], self.options.threshold
        if left <= summary["seconds"] or "width" not in summary:
            return left > summary["seconds"] and bounds.width < HOPELESS
        goal = max(self.options.tolerance, 0 if threshold is None else abs(sum(bounds) / 2 - threshold))
        steps = math.log(left / summary["seconds"], TRIAL_GROWTH)
        return bounds.width * (bounds.width / summary["width"]) ** (OPTIMISM * steps) <= goal

    def _standing(self, current: Round) -> tuple[float, _Known]:
        progress, found, _ = self._nested(current.summary).report(current)
        known = _Known.of(current.summary)
        if METHODS[current.summary["method"]] == "sampling":
            return progress, known._replace(estimate=found)
        bounds = self._method(current.summary).widened(found or Bounds()).padded(self._rounding)
        name = METHODS[current.summary["method"]].partition("_")[0]
        return progress, known._replace(bounds=known.bounds.within(bounds), names=[*known.names, name])

    def _method(self, label: State) -> Method:
        method = self.plan.method(METHODS[label["method"]])
        assert method is not None
        return method

    def _nested(self, label: State) -> Nested[Any]:
        method = self._method(label)
        return Nested[Any](method.computation, method.seconds * TRIAL_GROWTH ** label.get("extensions", 0))

    @property
    def _rounding(self) -> float:
        return tail_error(self.p) + tail_error(self.q)

    def _suffices(self, bounds: Bounds) -> bool:
        return is_decided(verdict(*bounds, self.options.threshold)) or bounds.width <= self.options.tolerance

    def _needs_estimate(self, bounds: Bounds) -> bool:
        return bounds.width > self.options.estimate_tolerance + 2 * self._rounding

    def _last_estimate(self, overdue: float) -> Distance | None:
        with Attempts().at_most(LAST_SET_UP_SECONDS - max(overdue, 0)):
            sampling = self._method({"method": METHODS.index("sampling")}).computation
            return Nested[Any](sampling, LAST_DRAW_SECONDS).step(None, math.inf)[1].result
        return None

    def _distance(self, known: _Known, warnings: list[str]) -> Distance:
        bounds, names, estimate, _ = known
        side = verdict(*bounds, self.options.threshold)
        estimated = estimate.verdict if estimate and side == "undecided" else None
        return Distance(
            l1=min(max(estimate.l1, bounds.lower), bounds.upper) if estimate else sum(bounds) / 2,
            lower=bounds.lower,
            upper=bounds.upper,
            guarantee="bounded" if bounds.width else "exact",
            converged=bounds.width <= self.options.tolerance,
            method=("+".join(dict.fromkeys(names)) or "none") if bounds.width else names[-1],
            warnings=self._pair_warnings + warnings,
            verdict=estimated or side,
            verdict_from_estimate=is_decided(estimated),
            estimate=estimate,
            condition=self._condition,
        )

    def _shortfall(self, known: _Known, *, out_of_time: bool) -> str:
        width, cause = known.bounds.width, "rounding allows no less"
        if out_of_time:
            cause = "time ran out; a longer `time_limit` narrows it"
        elif self._rounding > width / 4:
            cause = "a Gaussian loses digits: it is truncated far out in its tail, or nearly singular"
        elif "spectrum" in known.names[0] and width <= SLIGHT_OVERLAP and self.plan.slack:
            cause = "the children of a sum overlap slightly"
        elif width > 100 * FINEST_WIDTH:
            cause = "no certain method gets there in time for circuits whose parts overlap"
        warning = f"The interval is {width:.2g} wide, and not {self.options.tolerance:g}, because {cause}."
        if known.estimate and is_decided(known.estimate.verdict):
            return f"{warning} The verdict rests on the estimate, and is wrong at most once in a billion times."
        return warning
