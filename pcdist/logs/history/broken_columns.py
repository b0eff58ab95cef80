"""Columns that are lost, new or suddenly constant. No healthy run is like that, so they need no calibration."""

from collections.abc import Iterator

import numpy as np

from pcdist.logs.causes import phrases
from pcdist.logs.history.result import RunCause
from pcdist.logs.history.runs import Runs
from pcdist.logs.history.suspects import MOST_CAUSES
from pcdist.logs.history.wording import among_runs, runs_plot

_LIVELY_VALUES = 10
"""A column with fewer values in some healthy run may stand still by chance."""


def broken_columns(runs: Runs) -> Iterator[RunCause]:
    last = np.arange(len(runs.names)) == len(runs.names) - 1
    for names, has_them, sentence in (
        (runs.lost, ~last, "no values in this run, though all healthy runs have"),
        (runs.new, last, "values in this run, and in no healthy run"),
    ):
        if names:
            text = f"{phrases.joined(names)} {'has' if len(names) == 1 else 'have'} {sentence}"
            yield RunCause(variables=names, text=text, plot=runs_plot(runs.names, has_them * 1.0, "has values"))
    if runs.digests[-1].rows < _LIVELY_VALUES:
        return
    stuck = [
        column
        for column in np.flatnonzero(runs.deviations[-1] == 0)
        if all(len(np.unique(each.values[:, column])) >= _LIVELY_VALUES for each in runs.samples[:-1])
    ]
    for column in stuck[:MOST_CAUSES]:
        name, value = runs.variables[column].name, f"{runs.means[-1, column]:.6g}"
        sentence = f"is stuck at {value}; in healthy runs it varies by {{usual}}"
        yield among_runs(
            runs.names, runs.deviations[:, column], [name], f"{name}: standard deviation", name, sentence
        )
