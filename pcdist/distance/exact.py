"""L1 with certainty: exact where that is cheap, and otherwise bounded to a tolerance."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike
from pcdist.circuit.pair_warnings import pair_warnings
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.bounds import Bounds, exactly
from pcdist.distance.comparable import comparable
from pcdist.distance.findings import Findings
from pcdist.distance.options import ExactOptions
from pcdist.distance.planner import METHODS, SLIGHT_OVERLAP, TRIAL_GROWTH, Method, Plan
from pcdist.distance.resolution import tail_error
from pcdist.distance.result import Distance, is_decided
from pcdist.distance.spectrum.refinement import FINEST_WIDTH
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out
from pcdist.runtime.pausing import Attempts

WORK_LIMIT_SECONDS = 30 * 86400.0
SET_UP_SECONDS = 0.3
"""A method that is not set up by then gets a shard for that."""
LAST_SET_UP_SECONDS, LAST_DRAW_SECONDS = 0.6, 0.2
"""Past the time limit, for an estimate where there is none yet."""
MIDDLE_SHARE = 0.02
"""The middle of an interval stands for L1 only if the width is at most this share of it, and so is 1% off."""
UNFINISHED = "The work has not reached its tolerance, so `l1` is only the middle of the interval."


@spelt_out(ExactOptions)
def l1(
    p: CircuitLike,
    q: CircuitLike,
    *,
    work_limit_seconds: float = WORK_LIMIT_SECONDS,
    progress: Callable[[Report[Distance]], None] | None = None,
    **options: Unpack[keywords.ExactOptionsDict],
) -> Distance:
    """The integral of |p − q|, with an interval that holds it with certainty.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> distance = pcdist.l1(path("robot_before.json"), path("robot_after.json"))
    >>> round(distance.l1, 4), distance.guarantee
    (1.037, 'exact')

    Parameters
    ----------
    p, q
        The circuits: each a `Circuit`, a path, or another library's model.
    work_limit_seconds
        `tolerance=0` is refused if it would take longer than this.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    Distance
        `l1` runs from 0 to 2, and lies between `lower` and `upper`. If that interval has missed the tolerance,
        `converged` is false, and there may be a sampled `estimate`.

    Raises
    ------
    IncompatibleCircuits
        If their variables do not match.
    """
    return run(ExactL1(p, q, ExactOptions.checked(**options), work_limit_seconds=work_limit_seconds), progress)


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
        self.p, self.q = comparable(p, q, options.variables, options.given, options.rename)
        self._condition = event_text(options.given)
        self.plan = Plan(self.p, self.q, options, work_limit_seconds)
        self._attempts = Attempts()
        if not options.tolerance:
            self.plan.check_exact()

    @cached_property
    def _pair_warnings(self) -> list[str]:
        return pair_warnings(self.p, self.q)

    def start(self) -> Round:
        return self._begin(0, Findings(patience=self.plan.patience))

    def advance(self, state: State, seconds: float) -> Shard:
        if "setting_up" not in state:
            return self._nested(state).advance(state, seconds)
        began, spent = time.perf_counter(), state["setting_up"]
        # Other processes may have had earlier slices, and this one must catch up to get any further.
        behind = min(spent - self._attempts.seconds, (self.time_limit or math.inf) - state["spent"] - spent)
        with self._attempts.at_most(max(seconds, behind)):
            first = self._set_up(state["method"], Findings.of(state))
            state = state | {"first": [first.summary, first.shards]}
        return Shard(state | {"setting_up": spent + time.perf_counter() - began}, "first" in state)

    def gather(self, finished: Round) -> Round:
        if "setting_up" not in finished.summary:
            return self._continue(self._nested(finished.summary).gather(finished))
        state = finished.shards[0].state
        summary, shards = state["first"]
        return self._entered(Round(summary, [Shard(*each) for each in shards]), state["setting_up"])

    def report(self, current: Round) -> Report[Distance]:
        progress, known = float(not current.shards), Findings.of(current.summary)
        if current.shards and "setting_up" not in current.summary:
            progress, known = self._standing(current)
        sufficient = known.suffice(self.options)
        warnings = [] if sufficient or known.estimate else [UNFINISHED]
        return Report(progress, self._distance(known, warnings), sufficient)

    def conclude(self, last: Round, seconds: float) -> Distance:
        distance = super().conclude(last, seconds)
        known = Findings(Bounds(distance.lower, distance.upper), [distance.method], distance.estimate)
        if not known.suffice(self.options):
            if self._needs_estimate(known):
                known = known._replace(estimate=self._last_estimate(seconds - (self.time_limit or math.inf)))
            distance = self._distance(known, [self._shortfall(known, out_of_time=bool(last.shards))])
        return distance

    def _begin(self, first: int, known: Findings) -> Round:
        began, ready = time.perf_counter(), None
        with self._attempts.at_most(SET_UP_SECONDS):
            ready = self._set_up(first, known)
        if ready:
            return self._entered(ready, time.perf_counter() - began)
        label = known.label() | {"method": first, "setting_up": time.perf_counter() - began}
        return Round(label, [Shard(label)])

    def _set_up(self, first: int, known: Findings) -> Round:
        """The first round of the next method that applies, or else the end."""
        if not first and self.plan.identical:
            return Round(Findings(exactly(0), ["identical"]).label())
        for number, name in list(enumerate(METHODS))[first:]:
            if known.names and known.suffice(self.options):
                break
            if (name != "sampling" or self._needs_estimate(known)) and self.plan.method(name):
                # Setting up counts against the time limit, and not against the method's own seconds.
                label = known.label() | {"method": number}
                return self._nested(label).dealt(label, self._method(label).computation.start(), 0.0)
        return Round(known.label())

    def _entered(self, first: Round, seconds: float) -> Round:
        first = replace(first, summary=first.summary | {"spent": first.summary["spent"] + seconds})
        return self._continue(first) if "method" in first.summary else first

    def _continue(self, current: Round) -> Round:
        """When a method has ended, the next one takes over."""
        if current.shards:
            return current
        summary, known = current.summary, self._standing(current)[1]
        tried = "stopped" in summary and self._method(summary).on_trial
        if tried and self.plan.is_promising(known.bounds, summary.get("width"), summary["seconds"], known.spent):
            trial = {"extensions": summary.get("extensions", 0) + 1, "width": known.bounds.width}
            label = Findings.of(summary).label() | trial | {"method": summary["method"]}
            return self._continue(self._nested(label).resume(current, **label))
        # After a checkpoint from a shorter time limit, what was passed over for lack of time gets its turn.
        following = summary["method"] + 1
        if known.patience < self.plan.patience and following > METHODS.index("grid"):
            following = METHODS.index("partition")
        spent = known.spent + summary["seconds"]
        return self._begin(following, known._replace(spent=spent, patience=self.plan.patience))

    def _standing(self, current: Round) -> tuple[float, Findings]:
        progress, found, _ = self._nested(current.summary).report(current)
        known = Findings.of(current.summary)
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

    def _needs_estimate(self, known: Findings) -> bool:
        wanted = min(self.options.estimate_tolerance, MIDDLE_SHARE * known.bounds.lower + 100 * FINEST_WIDTH)
        return not (known.bounds.width <= wanted + 2 * self._rounding or known.estimate)

    def _last_estimate(self, overdue: float) -> Distance | None:
        with Attempts().at_most(LAST_SET_UP_SECONDS - max(overdue, 0)):
            sampling = self._method({"method": METHODS.index("sampling")}).computation
            return Nested[Any](sampling, LAST_DRAW_SECONDS).step(None, math.inf)[1].result
        return None

    def _distance(self, known: Findings, warnings: list[str]) -> Distance:
        return known.distance(self.options, self._pair_warnings + warnings, self._condition)

    def _shortfall(self, known: Findings, *, out_of_time: bool) -> str:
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
