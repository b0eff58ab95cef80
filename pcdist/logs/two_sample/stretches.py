"""Bursts and steps: a stretch of one log that stands out from the rest of it, and from the other log.

A permutation cannot show a burst, which falls into a few of its bundles. This is a CUSUM scan for each column.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes import order_changes
from pcdist.logs.causes.cause import Cause
from pcdist.logs.causes.column_changes import ComparedColumn
from pcdist.logs.scores.hypotheses import Singles
from pcdist.logs.two_sample import size
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Evidence, Found
from pcdist.runtime.kernel import kernel
from pcdist.runtime.threads import parallel_map

_TILT, _REACH = 1.5, 4.0
"""The scan is tuned to a move of this many deviations, and no row counts for more than that many."""
_SIGNALS = 4
"""For each column: high, low, far and missing."""
_OUTSTANDING, _DOUBTFUL = 3, 8
"""Times the other log's best stretch: to count at all, and to raise a doubt where it cannot be proved."""
_DOUBTFUL_SHARE = 0.05
"""Of its log. A shorter stretch is at most 0.1 of L1, and raises no doubt."""
_FEWEST_ROWS = 20
"""Outside a stretch, to tell what is usual."""
_MOST_CAUSES = 3
_LEAST_MOVE = 0.5
"""In deviations. A smaller step is left to the scores, which see it as a shift."""


class _TestedStretch(NamedTuple):
    rows: slice
    p_value: float
    l1: float
    is_doubtful: bool


def stretch_evidence(logs: LogPair, times: Floats, significance: float) -> Evidence:
    """`times` are the columns' autocorrelation times, in rows."""
    scans = parallel_map(lambda at: _scanned(logs, at, times[at], significance), range(len(logs.variables)))
    found = sorted(filter(None, scans), key=lambda each: -each[0].l1)
    proved = [each for each in found if each[0].p_value <= significance][:_MOST_CAUSES]
    doubtful = [each for each in found if each[0].is_doubtful][:1]
    if not (shown := proved or doubtful):
        return Evidence()
    causes, l1 = [_cause(logs, *each) for each in shown], shown[0][0].l1
    if not proved:
        return Evidence(found=Found(lower=0.0, upper=min(2 * l1, 2)), doubts=[causes[0].text])
    return Evidence(p_value=min(cause.p_value for cause in causes), causes=causes, l1=l1)


def _scanned(
    logs: LogPair, column: int, time: float, significance: float
) -> tuple[_TestedStretch, int, int] | None:
    """The column's largest stretch if it has one, with the column and the side."""
    chosen, searches = np.split(logs.chosen, [logs.p.rows]), 2 * _SIGNALS * len(logs.variables)
    sides = [side[rows] for side, rows in zip(logs.sides(column), chosen, strict=True)]
    signals = [_signals(*pair, is_label=bool(logs.variables[column].labels)) for pair in (sides, sides[::-1])]
    ratios = [_log_ratios(own[:, : len(side)]) for own, side in zip(signals, sides, strict=True)]
    best = [np.array([_best_stretch(steps)[0] for steps in each]) for each in ratios]
    side = int(best[1].max() >= best[0].max())
    rows, lead = len(sides[side]), best[side] / max(best[1 - side].max(), 1)
    # Under one source, exp(Σ ratios) from any start is a martingale.
    p_values = searches * max(rows / time, 1) * np.exp(-best[side] / time)
    standing = (lead > _OUTSTANDING) & (searches * rows * np.exp(-best[side]) <= significance)
    stretches = [
        _stretch(signals[side][at], rows, ratios[side][at], p_values[at], time, searches, lead[at])
        for at in np.flatnonzero(standing)
    ]
    stretch = max(filter(None, stretches), key=lambda each: round(each.l1, 2), default=None)
    return stretch and (stretch, column, side)


def _signals(own: Floats, other: Floats, *, is_label: bool) -> Singles:
    """For the rows of one log and then the other: how high, low and far each is in the first, and its gaps.

    A label is as high as it is rare in the other log.
    """
    values = np.concatenate([own, other])
    present = np.isfinite(values)
    values = np.where(present, values, 0)
    if is_label:
        codes = values.astype(int)
        values = -np.log1p(np.bincount(codes[len(own) :], present[len(own) :], codes.max() + 1))[codes]
    known = values[: len(own)][present[: len(own)]]
    if len(known) and known.min() < known.max():
        largest = abs(known).max()
        known, values = known / largest, values.clip(-3 * float(largest), 3 * float(largest)) / largest
        standard = ((values - known.mean()) / (known.std() + 1e-15)).clip(-_REACH, _REACH) * present
    else:
        standard = np.zeros(len(values))
    signals = [standard, -standard, abs(standard), *([] if present.all() else [_REACH * ~present])]
    return np.array(signals, np.float32)


def _log_ratios(signals: Singles) -> Singles:
    """Of a source that is tilted towards each signal, against the log itself."""
    return _TILT * signals - np.log(np.exp(_TILT * signals).mean(axis=1, keepdims=True))


@kernel
def _best_stretch(steps: Singles) -> tuple[float, int, int]:
    """The largest sum of consecutive steps, with their start and end (Kadane)."""
    best, total, start = (0.0, 0, 0), 0.0, 0
    for row in range(len(steps)):
        total += steps[row]
        if total > best[0]:
            best = total, start, row + 1
        if total < 0:
            total, start = 0.0, row + 1
    return best


def _best_rows(steps: Singles) -> slice:
    return slice(*_best_stretch(steps)[1:])


def _stretch(
    signal: Singles, rows: int, ratios: Singles, p_value: float, time: float, searches: int, lead: float
) -> _TestedStretch | None:
    """It counts if the rest of its log is like the other log, and if its values are commoner in its own."""
    own, other = signal[:rows], signal[rows:]
    usual, stretch = float(other.mean()), _best_rows(ratios)
    for _ in range(2):
        if (move := float(own[stretch].mean()) - usual) < _LEAST_MOVE:
            return None
        stretch = _best_rows(own - usual - move / 2)
    rest = np.delete(own, stretch)
    if min(len(rest), len(other)) < _FEWEST_ROWS or abs(rest.mean() - usual) > move / 4:
        return None
    in_own, in_other = (float(np.mean(side > usual + move / 2)) for side in (own, other))
    pooled = (in_own * rows + in_other * len(other)) / len(signal)
    if in_own <= in_other:
        return None
    square = (in_own - in_other) ** 2 / (pooled * (1 - pooled) * (1 / rows + 1 / len(other)))
    p_value = max(p_value, searches * chdtrc(1, square / time), size.LEAST_P_VALUE)
    share = 1 - len(rest) / rows
    is_doubtful = lead > _DOUBTFUL and share >= _DOUBTFUL_SHARE
    return _TestedStretch(stretch, p_value, 2 * min(in_own - in_other, share), is_doubtful)


def _cause(logs: LogPair, stretch: _TestedStretch, column: int, side: int) -> Cause:
    rows = np.flatnonzero(logs.chosen)
    whole = ComparedColumn(logs.variables[column], logs.rows(rows, [column])[0], rows >= logs.p.rows)
    own = np.flatnonzero(whole.in_q == side)
    numbers, clock = logs.numbering(side)
    first, last = numbers[rows[own[stretch.rows][[0, -1]]] - logs.starts[side]].tolist()
    text, plot, place = order_changes.stretch(whole, own[stretch.rows], first, last, clock)
    name = whole.variable.name
    return Cause(
        variables=[name], text=text, p_value=stretch.p_value, plot=plot, rows=place, side=("p", "q")[side]
    )
