"""The Monte Carlo estimators of L1. Each yields its estimate anew after every batch of draws."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.distance.monte_carlo.batches import LogRatios, Schedule, draw_ratios, seeded_batches
from pcdist.distance.monte_carlo.mean_interval import MeanBound, MeanInterval
from pcdist.distance.monte_carlo.models import MonteCarloOptions

LARGEST_LOG_SHARE = 300.0
"""Shares are capped so that their squares stay finite. That can only widen the interval."""


class Estimate(NamedTuple):
    l1: float
    lower: float
    upper: float
    standard_error: float
    samples: int


def ratio_estimates(p: Circuit, q: Circuit, options: MonteCarloOptions, schedule: Schedule) -> Iterator[Estimate]:
    """With r = log p − log q, x drawn from p and y from q, L1 is the mean of

    `mixture`: |tanh(r(x)/2)| + |tanh(r(y)/2)|, as |tanh(r/2)| = |p − q| / (p + q);
    `indicator`: sign r(x) − sign r(y).
    """
    mixture = options.estimator == "mixture"
    interval = MeanInterval(
        0 if mixture else -2,
        2,
        confidence=options.confidence,
        samples=schedule.samples,
        tolerance=options.tolerance,
        threshold=options.threshold,
    )
    terms = mixture_values if mixture else _indicator_values
    for values in seeded_batches(lambda *batch: terms(draw_ratios(p, q, *batch)), (p, q), schedule):
        interval.add(values)
        l1, lower, upper = (min(max(each, 0.0), 2.0) for each in (interval.mean, interval.lower, interval.upper))
        yield Estimate(l1, lower, upper, interval.standard_error, interval.count)


def mixture_values(ratios: LogRatios) -> Floats:
    return np.tanh(0.5 * np.abs(ratios.under_p)) + np.tanh(0.5 * np.abs(ratios.under_q))


def _indicator_values(ratios: LogRatios) -> Floats:
    return np.sign(ratios.under_p) - np.sign(ratios.under_q)


def uniform_estimates(
    p: Circuit, q: Circuit, cover: Circuit, options: MonteCarloOptions, schedule: Schedule
) -> Iterator[Estimate]:
    """Under the cover's density g, |p − q|/g has the mean L1, and 2 min(p, q)/g the mean 2 − L1.

    Neither has a known upper limit, so each gives only a lower bound: one end of the interval.
    """
    targets = (math.inf, math.inf) if options.threshold is None else (options.threshold, 2 - options.threshold)
    risk, margin = (1 - options.confidence) / 2, (options.tolerance or 0.0) / 2
    apart, common = (
        MeanBound(risk=risk, scale=2, samples=schedule.samples, margin=margin, threshold=each) for each in targets
    )
    for p_shares, q_shares in seeded_batches(partial(_shares, p, q, cover), (p, q, cover), schedule):
        apart.add(np.abs(p_shares - q_shares))
        common.add(2 * np.minimum(p_shares, q_shares))
        lower, upper = sorted((min(apart.lower, 2.0), max(2 - common.lower, 0.0)))
        # Draws that miss a spike look precise, so claim no less error than the interval implies.
        error = max(apart.standard_error, (upper - lower) / math.sqrt(-8 * math.log(risk)))
        yield Estimate(min(max(apart.mean, lower), upper), lower, upper, error, apart.count)


def _shares(p: Circuit, q: Circuit, cover: Circuit, size: int, generator: np.random.Generator) -> list[Floats]:
    """p/g and q/g at draws from g. Where g has a point mass, a mere density counts for nothing."""
    rows = sample_rows(cover, size, generator)
    cover_hits, cover_logs = evaluate(cover, rows)
    return [
        np.exp(np.minimum(logs - cover_logs, LARGEST_LOG_SHARE)) * (hits == cover_hits)
        for hits, logs in (evaluate(p, rows), evaluate(q, rows))
    ]
