"""The L1 distance of any two circuits by sampling, with an interval that holds at any sample size."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Unpack

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.pair_warnings import pair_warnings
from pcdist.distance.comparable import comparable
from pcdist.distance.monte_carlo.batches import Schedule, new_seed, seconds_per_sample
from pcdist.distance.monte_carlo.estimators import Estimate, ratio_estimates, uniform_estimates
from pcdist.distance.monte_carlo.models import MonteCarloOptions
from pcdist.distance.monte_carlo.support import SupportUnion, support_union
from pcdist.distance.resolution import sampling_error
from pcdist.distance.result import Distance, is_decided, verdict
from pcdist.errors import LimitExceeded
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out

SupportSource = Callable[[Circuit, Circuit], tuple[SupportUnion, bool]]
"""Gives the `support_union` of a `comparable` pair, and says whether it came from a cache."""

MAX_SAMPLES = 10**9
WIDE = 0.25
WIDE_FOR_ONE_SAMPLE = 12.0
"""A `uniform` interval gets a warning if it is wide, or wide for its samples: `mixture` stays below 6/√n."""
TOO_COARSE = (
    "The interval is wider than sampling alone makes it, because floats are too coarse for some leaves: they are "
    "only a few floats wide, or lie far out in a Gaussian's tail. Use the exact method."
)


@spelt_out(MonteCarloOptions)
def estimate_l1(
    p: CircuitLike,
    q: CircuitLike,
    *,
    max_samples: int = MAX_SAMPLES,
    max_seconds: float | None = None,
    supports: SupportSource | None = None,
    **options: Unpack[keywords.MonteCarloOptionsDict],
) -> Distance:
    """The integral of |p − q| by Monte Carlo, with an interval that holds at any sample size.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> distance = pcdist.estimate_l1(path("robot_before.json"), path("robot_after.json"), samples=100_000, seed=0)
    >>> distance.lower < 1.037 < distance.upper
    True

    Parameters
    ----------
    p, q
        The circuits: each a `Circuit`, a path, or another library's model.
    max_samples, max_seconds
        At either, the answer is the interval so far, with `converged` false and a warning.
    supports
        Where the `uniform` estimator gets its cover of the supports, such as from a cache.

    Returns
    -------
    Distance
        Its `guarantee` is `statistical`, and its `seed` repeats it.

    Raises
    ------
    IncompatibleCircuits
        If their variables do not match.
    """
    began = time.perf_counter()
    asked = MonteCarloOptions.checked(**options)
    if (asked.samples or 0) > max_samples:
        raise LimitExceeded(f"{asked.samples:,} samples are more than the limit of {max_samples:,}.")
    p, q = comparable(p, q, asked.variables, asked.given, asked.rename)
    seed = new_seed() if asked.seed is None else asked.seed
    samples = min(asked.planned_samples or max_samples, max_samples)
    schedule = Schedule(seed, samples, asked.stops_early)
    if asked.estimator == "uniform":
        union, cached = supports(p, q) if supports else (support_union(p, q), False)
        estimates = uniform_estimates(p, q, union.cover, asked, schedule)
    else:
        estimates, cached = ratio_estimates(p, q, asked, schedule), False
    estimate = _last(estimates, asked, math.inf if max_seconds is None else max_seconds)
    warnings = [*pair_warnings(p, q), *_warnings(estimate, asked, samples)]
    error = sampling_error(p, q)
    if error > (estimate.upper - estimate.lower) / 10:
        warnings.append(TOO_COARSE)
    estimate = estimate._replace(lower=max(estimate.lower - error, 0.0), upper=min(estimate.upper + error, 2.0))
    return Distance(
        **estimate._asdict(),
        guarantee="statistical",
        converged=_converged(estimate, asked),
        method=f"monte_carlo_{asked.estimator}",
        seconds=time.perf_counter() - began,
        warnings=warnings,
        cached=cached,
        verdict=verdict(estimate.lower, estimate.upper, asked.threshold),
        confidence=asked.confidence,
        seed=seed,
        condition=event_text(asked.given),
    )


def expected_seconds(p: CircuitLike, q: CircuitLike, options: MonteCarloOptions) -> float:
    """About how long the draws take on one core, from a trial of a few milliseconds, to refuse a request early.

    It is 0 for a request that may stop early, which `max_seconds` bounds instead.
    """
    if options.stops_early or options.planned_samples is None:
        return 0.0
    return options.planned_samples * (seconds_per_sample(as_circuit(p)) + seconds_per_sample(as_circuit(q)))


def _last(estimates: Iterator[Estimate], asked: MonteCarloOptions, seconds: float) -> Estimate:
    """The clock starts after the first batch, which may have to compile kernels."""
    estimate = next(estimates)
    deadline = time.perf_counter() + seconds
    while not _is_enough(estimate, asked) and time.perf_counter() < deadline:
        following = next(estimates, None)
        if following is None:
            break
        estimate = following
    return estimate


def _is_enough(estimate: Estimate, asked: MonteCarloOptions) -> bool:
    narrow = asked.tolerance is not None and estimate.upper - estimate.lower <= asked.tolerance
    return narrow or is_decided(verdict(estimate.lower, estimate.upper, asked.threshold))


def _converged(estimate: Estimate, asked: MonteCarloOptions) -> bool:
    if asked.stops_early:
        return _is_enough(estimate, asked)
    useless = asked.estimator == "uniform" and estimate.upper - estimate.lower > WIDE
    return estimate.samples == asked.planned_samples and not useless


def _is_too_wide(estimate: Estimate, asked: MonteCarloOptions) -> bool:
    widest = min(WIDE, WIDE_FOR_ONE_SAMPLE / math.sqrt(estimate.samples))
    return asked.estimator == "uniform" and estimate.upper - estimate.lower > widest


def _warnings(estimate: Estimate, asked: MonteCarloOptions, samples: int) -> Iterator[str]:
    width = estimate.upper - estimate.lower
    if not _is_enough(estimate, asked):
        if estimate.samples < samples:
            yield f"Sampling stopped at the time limit, after {estimate.samples:,} samples."
        if asked.tolerance is not None:
            yield (
                f"After {estimate.samples:,} samples the interval is {width:.3g} wide, not {asked.tolerance:.3g}. "
                "Halving it takes four times the samples; the exact method may be quicker."
            )
        elif asked.threshold is not None:
            yield f"After {estimate.samples:,} samples the interval still holds the threshold."
    if _is_too_wide(estimate, asked):
        yield (
            f"The interval is wide ({width:.3g}) for {estimate.samples:,} samples, and the truth may lie anywhere "
            "in it: uniform draws seldom fall where the mass is, above all in many dimensions. "
            "Use the `mixture` estimator."
        )
