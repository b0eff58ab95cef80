"""Sentences and plots that set one number of each run beside the healthy runs' range."""

from collections.abc import Sequence

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes import phrases
from pcdist.logs.history.result import RunCause, RunPlot, Trace


def among_runs(
    names: Sequence[str],
    values: Floats,
    variables: list[str],
    title: str,
    subject: str,
    sentence: str,
    unit: str = "",
) -> RunCause:
    """`values` has a number for each run, or NaN.

    The sentence follows the subject, and has `{own}` for the last run and `{usual}` for the range of the others.
    """
    own, usual = spelt_range(values, unit)
    text = f"{subject} {sentence.format(own=own, usual=usual)}"
    return RunCause(variables=variables, text=text, plot=runs_plot(names, values, title))


def spelt_range(values: Floats, unit: str = "") -> tuple[str, str]:
    """The last value, and the range of the others, with enough digits to tell them apart."""
    own, healthy = float(values[-1]), values[:-1][~np.isnan(values[:-1])]
    low, high = (float(healthy.min()), float(healthy.max())) if len(healthy) else (own, own)
    gap = min(abs(own - low), abs(own - high))
    scale = min(max(3 * gap, high - low), max(abs(low), abs(high)) or abs(own))
    own_text = phrases.figure(own, min(scale, abs(own))) + unit
    of_range = min(scale, 10 * (high - low)) if high - low > scale / 1000 else scale
    low_text, high_text = (phrases.figure(each, of_range) + unit for each in (low, high))
    return own_text, low_text if low_text == high_text else f"{low_text} to {high_text}"


def runs_plot(names: Sequence[str], values: Floats, title: str) -> RunPlot:
    """A point for each run."""
    *healthy, own = (trace(name, np.array([at + 1.0]), values[[at]]) for at, name in enumerate(names))
    return RunPlot(x_title="run", y_title=title, healthy=healthy, run=own)


def trace(name: str, x: Floats, y: Floats) -> Trace:
    rounded = [float(f"{value:.9g}") if np.isfinite(value) else None for value in y.tolist()]
    return Trace(name=name, x=[float(f"{value:.7g}") for value in x.tolist()], y=rounded)
