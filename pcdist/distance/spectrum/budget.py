"""Decides how much work each part gets, and turns the sums that come back into bounds on its overlap."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.distance.spectrum.curves import Curves
from pcdist.distance.spectrum.outline import Outline, overlap_bounds
from pcdist.distance.spectrum.parts import Parts
from pcdist.distance.spectrum.tasks import Tasks

# Rough costs in seconds. They steer the plan, and never the validity of a bound.
PER_TERM_AND_FREQUENCY = 3e-10
PER_CURVE_AND_FREQUENCY = 3e-7
PER_LISTED_ATOM = 1.5e-8
PER_SWEPT_ATOM = 3e-9

SHORTEST_PERIOD = 1e-2
"""Rounding grows as the period shrinks."""
FEWEST_FREQUENCIES = 64
"""Setting a term up costs more than these do, so fewer would save nothing."""
MOST_STEPS = 2.0**52
"""Floats count exactly up to here."""


class Knowledge(NamedTuple):
    """For each part."""

    lower: Floats
    upper: Floats
    """Bounds on its overlap."""
    roughness: Floats
    """The gap of its series times (count / period)², which stays about the same as the count grows."""

    @property
    def gap(self) -> float:
        return float((self.upper - self.lower).sum())


def first_knowledge(outline: Outline) -> Knowledge:
    lower, upper = overlap_bounds(outline)
    return Knowledge(lower, upper, upper / np.clip(outline.high - outline.low, 1e-6, 16))


def exact_seconds(parts: Parts) -> tuple[Floats, Floats]:
    """The cost of enumerating each part, and its number of sweeps."""
    left, right, sweeps = parts.lists
    with np.errstate(over="ignore"):
        # Sorted lists are built again for every few sweeps, and an outer atom is read from the top each time.
        per_atom = PER_LISTED_ATOM + PER_SWEPT_ATOM * sweeps
        seconds = (left + right) * per_atom + sweeps * 20 * PER_LISTED_ATOM
    return np.where(sweeps < MOST_STEPS, seconds, np.inf), sweeps


def shortest_series_seconds(parts: Parts) -> float:
    return float(parts.size.sum()) * FEWEST_FREQUENCIES * PER_TERM_AND_FREQUENCY


def exact_tasks(parts: Parts, known: Knowledge) -> Tasks:
    part = np.flatnonzero(known.lower < known.upper)
    seconds, sweeps = (column[part] for column in exact_seconds(parts))
    count = sweeps.astype(np.int64)
    return Tasks(part, np.zeros_like(count), count, count, np.zeros(len(part)), seconds / sweeps)


def refining_tasks(parts: Parts, curves: Curves, known: Knowledge, gap: float) -> Tasks:
    """The cheapest work that should bring the total gap down to `gap`.

    A part's gap is roughness × (period / count)², so the cheapest shares of the gap are in proportion to
    (roughness × cost²)^⅓. A part that is already inside its share is left alone, and one that is cheaper
    to enumerate is enumerated. Both leave more for the others.
    """
    gaps = known.upper - known.lower
    step_seconds = (parts.size + 8) * PER_TERM_AND_FREQUENCY + len(curves.lower) * PER_CURVE_AND_FREQUENCY
    enumerating, sweeps = exact_seconds(parts)
    weights = np.cbrt(np.maximum(known.roughness, 1e-100) * step_seconds**2)

    def plan(shares: Floats) -> tuple[Tasks, float]:
        period = _periods(parts.outline, shares / 16)
        count = np.ceil(np.clip(period * np.sqrt(known.roughness / shares), FEWEST_FREQUENCIES, MOST_STEPS))
        exact = enumerating < count * step_seconds
        steps = np.where(exact, sweeps, count).astype(np.int64)
        costs = np.where(exact, enumerating / steps, step_seconds)
        tasks = Tasks(np.arange(len(gaps)), np.zeros_like(steps), steps, steps, np.where(exact, 0, period), costs)
        return tasks.where(gaps > shares), np.where(gaps > shares, shares * ~exact, gaps).sum()

    shares = gap * weights / weights.sum()
    tasks, expected = plan(shares)
    for _ in range(2):
        shares = shares * (gap / max(expected, gap / 16)) ** 0.9
        looser, expected = plan(shares)
        if expected > gap:
            break
        tasks = looser
    return tasks


def learned(outline: Outline, known: Knowledge, tasks: Tasks, sums: Floats) -> Knowledge:
    """What is known once these tasks, each a whole part, have given these sums."""
    lower, upper, roughness = (column.copy() for column in known)
    exact = tasks.period == 0
    lower[tasks.part[exact]] = upper[tasks.part[exact]] = sums[0, exact]
    part, _, _, count, period, _ = tasks.where(~exact)
    below, above = sums[:, ~exact]
    chosen = Outline._make(column[part] for column in outline)
    # Making the series periodic added a multiple of cosh(r/2), whose integral is known, wherever |r| ≤ period.
    shift = chosen.tied - (chosen.p + chosen.q - 2 * chosen.tied) / np.expm1(period / 2)
    rounding = 1e-13 * (chosen.p + chosen.q) * (1 + 2 / period + np.sqrt(count) / 100)
    lower[part] = np.maximum(lower[part], below + shift - rounding)
    upper[part] = np.minimum(upper[part], above + shift + rounding + _aliasing(chosen, period))
    roughness[part] = np.maximum(above - below, 0) * (count / period) ** 2
    return Knowledge(np.minimum(lower, upper), upper, roughness)


def _aliasing(outline: Outline, period: Floats) -> Floats:
    """A bound on what was taken off wrongly for atoms with |r| > period, by Markov's inequality on the ratio."""
    tails = np.fmin(outline.p + outline.q, 2 * np.exp(-period) * (outline.p_tilted + outline.q_tilted))
    return np.where(np.maximum(outline.high, -outline.low) <= period, 0, tails / np.expm1(period / 2))


def _periods(outline: Outline, allowed: Floats) -> Floats:
    """The shortest period whose aliasing is allowed, since the cost grows in step with it."""
    with np.errstate(over="ignore", divide="ignore"):
        plain = 2 * np.log1p((outline.p + outline.q) / allowed)
        tilted = np.log(4 * (outline.p_tilted + outline.q_tilted) / allowed) / 1.5
    needed = np.fmin(plain, np.maximum(tilted, 2))
    # The series is as loose at r = ±period as at 0, so the period ends a little beyond the last ratio.
    reach = np.maximum(outline.high, -outline.low)
    return np.maximum(np.minimum(needed, reach + 0.25 * np.minimum(reach, 1)), SHORTEST_PERIOD)
