"""What the times of one topic's messages show: its rate, and which message stands at each tick."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers

SECOND = 1_000_000_000
_ENOUGH_INTERVALS = 5000
_FEWEST_REGULAR = 5
"""A topic with fewer messages is sent once or on a change, so its last value holds to the end."""
_OVERDUE_PERIODS, _LEAST_PATIENCE = 3, SECOND // 4
"""A value is missing after this many of the longer usual intervals, but not for the recorder's own hiccups."""
_WINDOW_PERIODS = 5
"""A rate is counted over one second, or over this many periods of a slow topic."""
_PHASE_MESSAGES, _CLEAR_PHASE = 256, 0.3
"""So many messages have a phase against the ticks if their mean direction is that long. Chance gives 0.06."""


def _some(intervals: Integers) -> Integers:
    """Enough for a quantile. They are not evenly spaced, since bursts may be."""
    if len(intervals) <= _ENOUGH_INTERVALS:
        return intervals
    return intervals[np.random.default_rng(0).integers(len(intervals), size=_ENOUGH_INTERVALS)]


def _period(times: Integers) -> float:
    """The usual time from one message to the next. Medians over stretches withstand both bursts and pauses."""
    stride = int(np.clip(len(times) // 10, 1, 100))
    usual = float(np.median(_some(times[stride:] - times[:-stride]))) / stride
    return usual or float(times[-1] - times[0]) / (len(times) - 1)


def usual_rate(times: Integers, end: int) -> float:
    """0 for a topic that speaks only once, or a few times in one go."""
    span = times[-1] - times[0] if len(times) else 0
    return SECOND / _period(times) if span and (len(times) >= _FEWEST_REGULAR or 2 * span > end) else 0.0


def _patience(times: Integers) -> float:
    """How long a value holds."""
    if len(times) < _FEWEST_REGULAR or times[0] == times[-1]:
        return np.inf
    longer = max(float(np.quantile(_some(np.diff(times)), 0.9, method="lower")), _period(times))
    return max(_OVERDUE_PERIODS * longer, _LEAST_PATIENCE)


def rates_at(times: Integers, usual: float, ticks: Integers, end: int) -> Floats:
    """Messages a second around each tick, to three digits.

    The count rises evenly from one message to the next, so a steady topic has a steady rate in any window.
    """
    if not usual:
        return np.zeros(len(ticks))
    window = max(SECOND, _WINDOW_PERIODS * SECOND / usual)
    # The recording's own ends are no silence of the topic.
    margin = min(_patience(times), window)
    first = times[0] if times[0] <= ticks[0] + margin else 0
    last = times[-1] if times[-1] >= end - margin else end
    window = min(window, last - first)
    starts = np.clip(ticks - window / 2, first, last - window)
    counts = np.arange(len(times))
    rates = (np.interp(starts + window, times, counts) - np.interp(starts, times, counts)) * SECOND / window
    return rates.round(2 - int(np.floor(np.log10(usual * 1.05))))


def latest_messages(times: Integers, ticks: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """For each tick, the number of the latest message, and whether there is none that still holds."""
    latest = np.searchsorted(times, ticks + _steadying(times, ticks), "right") - 1
    latest[(latest < 0) & (ticks >= times[0])] = 0
    return latest, (latest < 0) | (ticks - times[latest] > _patience(times))


def _steadying(times: Integers, ticks: Integers) -> Integers | int:
    """Moves each tick to midway between two messages, by less than half a tick.

    Where messages come in step with the ticks and at nearly the same moments, jitter would repeat some and skip
    others. One run would then seem rougher than the next, only because its recorder started a little later.
    """
    if len(times) < _FEWEST_REGULAR or len(ticks) < 2 or times[0] == times[-1]:
        return 0
    tick = (ticks[-1] - ticks[0]) / (len(ticks) - 1)
    # At 30 messages and 20 ticks a second, all that happens is on a grid of a third of a tick.
    grid = tick / max(Fraction(tick / _period(times)).limit_denominator(4).numerator, 1)
    angles = (2 * np.pi * ((times - ticks[0]) / grid % 1)).astype(np.float32)
    firsts = np.arange(0, max(len(times) - _PHASE_MESSAGES // 2, 1), _PHASE_MESSAGES)
    sums = np.add.reduceat(np.cos(angles), firsts) + 1j * np.add.reduceat(np.sin(angles), firsts)
    # A message at the very moment of a tick belongs to that tick.
    phases = (np.angle(sums) / (2 * np.pi) - 1e-4) % 1
    shifts = (phases - 0.5) * grid * (abs(sums) > _CLEAR_PHASE * np.diff(firsts, append=len(times)))
    return shifts.astype(np.int64)[np.searchsorted(times[firsts[1:]], ticks)]
