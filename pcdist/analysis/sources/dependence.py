"""How long a column remembers its earlier values."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from pcdist.circuit.circuit import Floats

_LAGS = 10
_STANDARD_ERRORS = 4.5
_EXAMINED_ROWS = 50_000
_COMMON_LABELS = 3
_BATCHES = 16
_WANDERING = 2.6
"""The means of 16 batches vary this many times more than they should in one column in a thousand."""


def memory(p: Floats, q: Floats, *, symbolic: bool) -> float:
    """How many values are worth one independent value: 1 if they are independent, and infinite if they wander.

    One source has one memory. Where only one table seems to have a long one, something began or ended within that
    table, and that must not be taken for the source's habit.
    """
    signals = [list(_signals(side[:_EXAMINED_ROWS], symbolic=symbolic)) for side in (p, q)]
    times = [max(map(_autocorrelation_time, side), default=1.0) for side in signals]
    calm = int(times[1] < times[0])
    time = times[1 - calm]
    if len((p, q)[calm]) >= 50 * max(times[calm], 2):
        if times[calm] > 1:
            time = min(time, 2 * times[calm])
        elif time > 1 and not any(map(_depends_throughout, signals[1 - calm])):
            time = 1.0
    wanders = not symbolic and all(_batch_ratio(side) > _WANDERING * time for side in (p, q))
    return math.inf if wanders else time


def _signals(column: Floats, *, symbolic: bool) -> Iterator[Floats]:
    """Series without units or outliers: the gaps, and a number's level and spread or the common labels."""
    present = np.isfinite(column)
    if not present.all():
        yield present * 1.0
        column = column[present]
    _, code, counts = np.unique(column, return_inverse=True, return_counts=True)
    if symbolic:
        yield from ((code == label) * 1.0 for label in np.argsort(-counts)[:_COMMON_LABELS])
    elif len(counts) > 1:
        rank = (np.cumsum(counts) - counts / 2)[code]
        yield rank
        if len(counts) > 2:
            yield np.abs(rank - len(column) / 2)


def _autocorrelation_time(signal: Floats) -> float:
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
    evident = np.flatnonzero(near > chance + 2 / np.count_nonzero(signal != np.median(signal))) + 1
    if not len(evident):
        return 1.0
    size = next_fast_len(2 * rows, real=True)
    covariance = irfft(np.abs(rfft(centred, size)) ** 2, size)[: rows - rows % 2]
    pairs = (covariance[0::2] + covariance[1::2]) / covariance[0]
    # Interleaved logs have no correlation between neighbours, so the sum runs at least to the last evident lag.
    least = evident[-1] // 2 + 1
    end = least + int(np.append(pairs[least:] <= 0, True).argmax())
    return max(2 * float(pairs[:end].clip(0).sum()) - 1, 1 + float(near.max()))


def _batches(signal: Floats) -> Floats:
    return signal[: len(signal) // _BATCHES * _BATCHES].reshape(_BATCHES, -1)


def _depends_throughout(signal: Floats) -> bool:
    """Whether neighbours are alike in most parts of a series, which they are not on either side of a step."""
    if len(signal) < _BATCHES * _LAGS:
        return _autocorrelation_time(signal) > 1
    centred = _batches(signal) - _batches(signal).mean(axis=1, keepdims=True)
    correlations = (centred[:, 1:] * centred[:, :-1]).sum(axis=1) / ((centred**2).sum(axis=1) + 1e-9)
    return bool(np.median(correlations) > min(7 / math.sqrt(len(signal)), 0.3))


def _batch_ratio(column: Floats) -> float:
    """The variance of long stretches' means, over what independent values give. It shows a slow, faint drift."""
    column = column[np.isfinite(column)]
    if len(column) < _BATCHES * _LAGS:
        return 1.0
    least, most = np.quantile(column[:: 1 + len(column) // 2000] / 2, [0.02, 0.98])
    if least == most:
        return 1.0
    batches = _batches((column / 2).clip(least, most) - least) / (most - least)
    return float(batches.shape[1] * batches.mean(axis=1).var(ddof=1) / (batches.var() + 1e-300))
