"""Says what has changed in the order of rows: a stretch, a frequency, or how long episodes last."""

from dataclasses import replace

import numpy as np
from scipy.fft import rfft

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.causes import column_changes, phrases
from pcdist.logs.causes.cause import Axis, CausePlot, Rows
from pcdist.logs.causes.clocks import Clock, placed
from pcdist.logs.causes.column_changes import ComparedColumn, centre, deviation
from pcdist.logs.causes.plots import BINS
from pcdist.logs.episodes import DURATION, LENGTH
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis
from pcdist.logs.scores.order import LAGS, turning

_EXAMINED_ROWS = 100_000
_PEAK_SHARE, _FEWEST_CYCLES = 0.15, 8
"""An oscillation has this share of a column's power in a narrow band, and repeats at least this often."""
_EDGE = 0.02
"""A stretch that comes this close to the end of its log, as a share of itself, is a step."""
_OTHER_FREQUENCY = 0.03
"""Two peaks differ if they are this far apart, relatively. Closer ones could be printed alike."""
_GAPPY = 0.3
"""A stretch with this share more gaps than the other table is told as one of gaps."""


def stretch(
    column: ComparedColumn, inside: Integers, first: int, last: int, clock: Clock | None
) -> tuple[str, CausePlot, Rows]:
    """`inside` are some consecutive rows of one table, which its user counts from `first` to `last`."""
    is_in_q = bool(column.in_q[inside[0]])
    is_step = bool(np.flatnonzero(column.in_q == is_in_q)[-1] - inside[-1] <= _EDGE * len(inside))
    rows, where = placed(first, last, clock, is_step=is_step)
    if clock:
        where += f" (from row {first:,})"
    return *_stretch(column, inside, where + " in p" * (not is_in_q), is_step, bool(clock)), rows


def _stretch(
    column: ComparedColumn, inside: Integers, where: str, is_step: bool, has_clock: bool
) -> tuple[str, CausePlot]:
    """The rows `inside` are set against the other table."""
    other = column.values[column.in_q != column.in_q[inside[0]]]
    values = np.concatenate([other, column.values[inside]])
    apart = ComparedColumn(column.variable, values, np.arange(len(values)) >= len(other))
    usual, own = apart.sides
    gaps = apart.shares(~np.isfinite(values))
    if gaps[1] - gaps[0] > _GAPPY or not (len(usual) and len(own)):
        gap = values[apart.in_q & ~np.isfinite(values)][0] if gaps[1] else np.nan
        text, plot = column_changes.described(Hypothesis(hypotheses.MISSING, (0,), (), float(gap)), column)
        return f"{text}; the gaps run {where}", plot
    if column.variable.labels or len(np.unique(values[:: 1 + len(values) // 1000])) <= 2:
        text, plot = column_changes.described(Hypothesis(hypotheses.LABELS, (0,), ()), column)
        # Without a clock, a label that fills the end of a table may just be sorted.
        return text if is_step and not has_clock else f"{text}; that comes {where}", plot
    if abs(shift := centre(own) - centre(usual)) > deviation(own) / 2:
        move = f"steps {'up' if shift > 0 else 'down'} by {phrases.figure(abs(shift))}"
        text = f"{column.variable.name} {move if is_step else f'is {phrases.direction(shift)}'} {where}"
        return text, column.plot(0.0005)
    text, plot = column_changes.described(Hypothesis(hypotheses.SPREAD, (0,), ()), apart)
    return f"{where}, {text}", plot


def frequency(column: ComparedColumn, row_seconds: float | None) -> tuple[str, CausePlot]:
    """By the peaks of the two spectra if those differ, or else by how often the column turns."""
    name, sides = column.variable.name, [side[:_EXAMINED_ROWS] for side in column.sides]
    unit, scale = ("cycles a row", 1.0) if row_seconds is None else ("Hz", 1 / row_seconds)
    (before, p), (after, q) = map(_spectrum, sides)
    edges = np.linspace(0, scale / 2, BINS + 1).tolist()
    plot = CausePlot(axes=[Axis(title=f"the power of {name} by frequency, in {unit}", edges=edges)], p=p, q=q)
    if after and (not before or abs(after / before - 1) > _OTHER_FREQUENCY):
        earlier = f"{phrases.trend(before, after)} {phrases.figure(before * scale)}" if before else "which is new"
        return f"{name} oscillates at {phrases.figure(after * scale)} {unit}, {earlier}", plot
    if before and not after:
        return f"{name} no longer oscillates at {phrases.figure(before * scale)} {unit}", plot
    turns = np.array([[_turns(side, lag) for side in sides] for lag in LAGS])
    best = int(abs(turns[:, 1] - turns[:, 0]).argmax())
    span = "from row to row" if best == 0 else f"over {LAGS[best]} rows"
    return phrases.shares(f"{name} reverses its direction {span}", *turns[best]), plot


def episodes(hypothesis: Hypothesis, column: ComparedColumn, unit: str, scale: float) -> tuple[str, CausePlot]:
    """For a column of a table of episodes, as in "episodes last 10 s, up from 5"."""
    name = column.variable.name
    if name not in (LENGTH, DURATION):
        variable = replace(column.variable, name=f"the last row's {name}")
        return column_changes.described(hypothesis, column._replace(variable=variable))
    verb, unit, scale = ("last", unit, scale) if name == DURATION else ("have", "rows", 1.0)
    if all(map(len, sides := column.sides)):
        before, after = (centre(side) * scale for side in sides)
        if abs(after - before) > abs(deviation(sides[1]) - deviation(sides[0])) * scale:
            return f"episodes {verb} {phrases.moved(before, after, unit)}", column.plot()
    return column_changes.described(hypothesis, column)


def _turns(values: Floats, lag: int) -> float:
    signs = (
        turning(values[: -2 * lag], values[lag:-lag], values[2 * lag :]) if len(values) > 2 * lag else values[:0]
    )
    return float((signs < 0).sum() / max(len(signs), 1))


def _spectrum(values: Floats) -> tuple[float | None, list[float]]:
    """The frequency of its peak in cycles a row, if it has one, and the shares of its power in equal bins."""
    if len(values) < 4 or not (spread := deviation(values)):
        return None, [0.0] * BINS
    power = abs(rfft(((values / 2 - centre(values) / 2) / spread).clip(-3, 3))) ** 2
    power[0], frequencies = 0, np.arange(len(power)) / len(values)
    power /= power.sum()
    peak = int(power.argmax())
    is_narrow = power[abs(np.arange(len(power)) - peak) <= 1 + peak / 50].sum() > _PEAK_SHARE
    shares = np.histogram(frequencies, BINS, (0, 0.5), weights=power)[0].round(7).tolist()
    return float(frequencies[peak]) if is_narrow and peak >= _FEWEST_CYCLES else None, shares
