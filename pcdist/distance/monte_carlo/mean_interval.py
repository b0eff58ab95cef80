"""Confidence intervals for a mean that hold at every sample size at once, by betting.

For X ≥ 0 with mean m, a centre c > 0 and a stake 0 ≤ b < 1/c that are chosen before X is seen,
E[1 + b(X − c)] ≤ exp(b(m − c)). So Π (1 + b(X − c)) / exp(b(m − c)) is a supermartingale, which by Ville's
inequality ever reaches 1/risk with a chance of at most `risk`. Solved for m:

    m > (Σ [log(1 + b(X − c)) + bc] − log(1/risk)) / Σ b

How b and c are chosen affects only the width. An upper bound is a lower bound on `highest − X`.
"""

import math

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.runtime.kernel import inner_kernel

LOOKAHEAD = 32
"""A long run is tuned for at most this many times its draws so far, since a time limit may cut it short."""

_COUNT, _TOTAL, _SQUARES, _GAINS, _STAKES = range(5)


class MeanBound:
    """A lower confidence bound on the mean of independent draws that are not negative, in constant memory.

    `scale` is about the largest that the mean can be. The bound is tuned to be tightest after `samples` draws,
    or to come within `margin` of the mean, or to pass `threshold`, whichever needs the fewest draws.
    """

    def __init__(
        self, *, risk: float, scale: float, samples: float, margin: float = 0.0, threshold: float = math.inf
    ) -> None:
        self._evidence = -math.log(risk)
        self._tuning = (float(scale), self._evidence, float(samples), float(margin), float(threshold))
        self.sums = np.zeros(5)

    def add(self, values: Floats) -> None:
        _bet(self.sums, values, *self._tuning)

    @property
    def count(self) -> int:
        return int(self.sums[_COUNT])

    @property
    def mean(self) -> float:
        return float(self.sums[_TOTAL] / self.count)

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.sums[_SQUARES] / max(self.count - 1, 1) / self.count)

    @property
    def lower(self) -> float:
        gains, stakes = self.sums[_GAINS:].tolist()
        return max(gains - self._evidence, 0.0) / stakes if stakes else 0.0


class MeanInterval:
    """An interval for the mean of independent draws between `lowest` and `highest`.

        interval = MeanInterval(0, 1, confidence=0.95, samples=10_000)
        interval.add(values)
        interval.lower, interval.mean, interval.upper

    One may look after each batch and stop at will. The other options tune it as they do a `MeanBound`.
    `sums` goes on from those of another interval.
    """

    def __init__(
        self,
        lowest: float,
        highest: float,
        *,
        confidence: float,
        samples: float,
        tolerance: float | None = None,
        threshold: float | None = None,
        sums: Floats | None = None,
    ) -> None:
        self._lowest, self._highest = float(lowest), float(highest)
        targets = (math.inf, math.inf) if threshold is None else (threshold - lowest, highest - threshold)
        self._above_lowest, self._below_highest = (
            MeanBound(
                risk=(1 - confidence) / 2,
                scale=highest - lowest,
                samples=samples,
                margin=(tolerance or 0.0) / 2,
                threshold=target,
            )
            for target in targets
        )
        self._evidence = -math.log((1 - confidence) / 2)
        self.sums = np.zeros((2, 5)) if sums is None else sums.copy()
        self._above_lowest.sums, self._below_highest.sums = self.sums

    def add(self, values: Floats) -> None:
        self._above_lowest.add(values - self._lowest)
        self._below_highest.add(self._highest - values)

    def needed(self, tolerance: float, threshold: float | None) -> float:
        """About how many draws in all make the interval this narrow, or take it off the threshold."""
        gap = 0.0 if threshold is None else abs(self.mean - threshold) - 2 * self.standard_error
        margin = max(tolerance / 2, gap, 1e-100)
        return self._evidence * (2 * self.count * (self.standard_error / margin) ** 2 + 2 / margin)

    @property
    def count(self) -> int:
        return self._above_lowest.count

    @property
    def mean(self) -> float:
        return self._lowest + self._above_lowest.mean

    @property
    def standard_error(self) -> float:
        return self._above_lowest.standard_error

    @property
    def lower(self) -> float:
        return min(self._lowest + self._above_lowest.lower, self.mean)

    @property
    def upper(self) -> float:
        return max(self._highest - self._below_highest.lower, self.mean)


@inner_kernel
def _bet(
    sums: Floats, values: Floats, scale: float, evidence: float, samples: float, margin: float, threshold: float
) -> None:
    """Stake about w/σ², which is the best for proving the mean above c − w, and renew it after each short block.

    A draw is capped for the product's sake, which can only lower the bound.
    """
    first = 0
    while first < len(values):
        count = sums[_COUNT]
        last = min(first + 1 + int(min(count / 8, 31)), len(values))
        centre = min((sums[_TOTAL] + scale / 8) / (count + 0.25), scale)
        variance = (sums[_SQUARES] + scale * scale / 16) / (count + 0.25)
        proven_gap = centre - threshold - 2 * math.sqrt(variance / (count + 0.25))
        horizon = min(samples, LOOKAHEAD * max(count, 2**16))
        aim = max(math.sqrt(2 * evidence * variance / horizon), margin, proven_gap)
        stake = min(aim / (variance + aim * centre), 0.99 / centre)
        wealth, total, squares = 1.0, 0.0, 0.0
        for at in range(first, last):
            value = values[np.uint64(at)]
            wealth *= min(1 + stake * (value - centre), 1e9)
            total += value
        size = last - first
        for at in range(first, last):
            squares += (values[np.uint64(at)] - total / size) ** 2
        shift = total / size - sums[_TOTAL] / max(count, 1.0)
        sums[_SQUARES] += squares + shift * shift * count * size / (count + size)
        sums[_COUNT] += size
        sums[_TOTAL] += total
        sums[_GAINS] += math.log(wealth) + size * stake * centre
        sums[_STAKES] += size * stake
        first = last
