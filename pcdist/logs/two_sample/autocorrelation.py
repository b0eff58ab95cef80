"""The autocorrelation time of a column, and whether it is a trend or a cycle."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from pcdist.circuit.circuit import Floats

_LAGS = 10
"""The first ones, at which dependence is looked for. Up to this many interleaved sources show in them."""
_STANDARD_ERRORS = 4.5
"""A correlation at one of the first lags must be this far from 0 to be believed."""
_EXAMINED_ROWS = 50_000
_COMMON_LABELS = 3
_TELLING_TIMES = 50
"""A table that lasts this many autocorrelation times tells them reliably."""
_TRENDING = 0.7
"""At this correlation, the row's number accounts for half of a column's ranks."""
_RECURRING = 0.5
"""A cycle's autocorrelation comes back to this after it has been negative."""
_BATCHES = 16
_WANDERING = 2.6
"""The means of 16 batches vary this many times more than they should in one column in a thousand."""


class _Side(NamedTuple):
    """One table's part of a column."""

    length: int
    signals: list[Floats]
    time: float

    @classmethod
    def of(cls, values: Floats, *, symbolic: bool) -> Self:
        signals = list(_signals(values[:_EXAMINED_ROWS], symbolic=symbolic))
        return cls(len(values), signals, max(map(_integrated_time, signals), default=1.0))


def autocorrelation_time(p: Floats, q: Floats, *, symbolic: bool) -> float:
    """The values per effective sample: 1 if they are independent, and infinite if they wander.

    One source has one such time. Where only one table seems to have a long one, something began or ended within
    that table, and that must not be taken for the source's habit.
    """
    calm, slow = sorted((_Side.of(values, symbolic=symbolic) for values in (p, q)), key=lambda side: side.time)
    time = slow.time
    if calm.length >= _TELLING_TIMES * max(calm.time, 2):
        if calm.time > 1:
            time = min(time, 2 * calm.time)
        elif time > 1 and not any(map(_depends_throughout, slow.signals)):
            time = 1.0
    wanders = not symbolic and all(_batch_ratio(side) > _WANDERING * time for side in (p, q))
    return math.inf if wanders else time


def is_trend(values: Floats) -> bool:
    """Whether a number mainly rises or falls from the start of a log to its end, as in warming up."""
    values = values[np.isfinite(values)]
    if len(values) < _BATCHES * _LAGS or values.min() == values.max():
        return False
    ranks = _ranks(values[:: 1 + len(values) // _EXAMINED_ROWS])
    return bool(ranks.std() and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _TRENDING)


def is_cyclic(values: Floats) -> bool:
    """Whether a series comes back to its earlier values after it has left them, as in a repeated motion."""
    values = values[np.isfinite(values)][:_EXAMINED_ROWS]
    if len(values) <= _LAGS or values.min() == values.max():
        return False
    correlations = _autocorrelations(_ranks(values) - len(values) / 2)
    return bool(correlations[np.argmax(correlations < 0) :].max() > _RECURRING)


def _signals(column: Floats, *, symbolic: bool) -> Iterator[Floats]:
    """Series without units or outliers: the gaps, and a number's level and spread or the common labels."""
    present = np.isfinite(column)
    if not present.all():
        yield present * 1.0
        column = column[present]
    if symbolic:
        labels, counts = np.unique(column, return_counts=True)
        yield from ((column == label) * 1.0 for label in labels[np.argsort(-counts)[:_COMMON_LABELS]])
    elif len(column) and column.min() < column.max():
        ranks = _ranks(column)
        yield ranks
        if ((column.min() < column) & (column < column.max())).any():
            yield np.abs(ranks - len(column) / 2)


def _ranks(values: Floats) -> Floats:
    """Equal values share the middle one."""
    _, code, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[code]


def _integrated_time(signal: Floats) -> float:
    """1 + 2 Σ autocorrelations up to the first pair with a negative sum (Geyer), or 1 if none stands out."""
    rows = len(signal)
    if rows <= _LAGS or signal.min() == signal.max():
        return 1.0
    centred = signal - signal.mean()
    near = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, _LAGS + 1)]) / (centred @ centred)
    chance = min(_STANDARD_ERRORS / math.sqrt(rows), 0.7)
    if near.max() <= chance:
        return 1.0
    # In a sparse column, a few chance neighbours make a correlation far beyond its standard error.
    off_median = np.count_nonzero(signal != np.median(signal))
    evident_lags = 1 + np.flatnonzero(near > chance + 2 / off_median)
    if not len(evident_lags):
        return 1.0
    correlations = _autocorrelations(centred)
    pairs = correlations[0:-1:2] + correlations[1::2]
    # Interleaved logs have no correlation between neighbours, so the sum runs at least to the last evident lag.
    fewest_pairs = evident_lags[-1] // 2 + 1
    end = fewest_pairs + int(np.append(pairs[fewest_pairs:] <= 0, True).argmax())
    return max(2 * float(pairs[:end].clip(0).sum()) - 1, 1 + float(near.max()))


def _autocorrelations(centred: Floats) -> Floats:
    """At every lag from 0 on."""
    size = next_fast_len(2 * len(centred), real=True)
    covariances = irfft(np.abs(rfft(centred, size)) ** 2, size)[: len(centred)]
    return covariances / covariances[0]


def _batches(signal: Floats) -> Floats:
    return signal[: len(signal) // _BATCHES * _BATCHES].reshape(_BATCHES, -1)


def _depends_throughout(signal: Floats) -> bool:
    """Whether neighbours are alike in most parts of a series, which they are not on either side of a step."""
    if len(signal) < _BATCHES * _LAGS:
        return _integrated_time(signal) > 1
    centred = _batches(signal) - _batches(signal).mean(axis=1, keepdims=True)
    correlations = (centred[:, 1:] * centred[:, :-1]).sum(axis=1) / ((centred**2).sum(axis=1) + 1e-9)
    return bool(np.median(correlations) > min(7 / math.sqrt(len(signal)), 0.3))


def _batch_ratio(column: Floats) -> float:
    """The variance of long stretches' means, over what independent values give. It shows a slow, faint drift."""
    column = column[np.isfinite(column)]
    if len(column) < _BATCHES * _LAGS:
        return 1.0
    # Halves, so that no difference overflows.
    least, most = np.quantile(column[:: 1 + len(column) // 2000] / 2, [0.02, 0.98])
    if least == most:
        return 1.0
    batches = _batches((column / 2).clip(least, most) - least) / (most - least)
    return float(batches.shape[1] * batches.mean(axis=1).var(ddof=1) / (batches.var() + 1e-300))
