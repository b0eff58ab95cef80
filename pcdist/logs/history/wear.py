"""Slow drift, which passes every night's check because the baseline follows it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes import phrases
from pcdist.logs.causes.plots import spelt
from pcdist.logs.history.digest import Digest
from pcdist.logs.history.result import CheckOptions, RunCause
from pcdist.logs.history.runs import Runs
from pcdist.logs.history.wording import runs_plot, spelt_range

FIRST_RUNS = 10
"""So many accepted runs make a model's first state."""
_FEWEST_LATER, _LATEST = 8, 5
_LEAST_SHIFT = 0.5
"""In deviations of a row, or as a logarithm of the deviation. Less is no wear, however certain it is."""
_LEAST_T = 3.5
"""Student's t of the later runs against the first. It is asked every night, of every column."""
_LABELS, _MOST_CAUSES = 3, 5


class _WearMeasure(NamedTuple):
    column: str
    subject: str
    values: Floats
    """Of each run, in the column's units."""
    standard: Floats
    unit: str = ""


def wear(first: Mapping[str, Digest], later: Mapping[str, Digest], options: CheckOptions) -> list[RunCause]:
    """What all the latest runs have moved in, one way, from the `first` state. Both are by name, oldest first."""
    if len(first) < FIRST_RUNS or len(later) < _FEWEST_LATER:
        return []
    runs = Runs([*first, *later], [*first.values(), *later.values()], options.variables)
    strengths = [(_strength(each.standard, len(first)), each) for each in _measures(runs)]
    strongest: dict[str, _WearMeasure] = {}
    for strength, measure in sorted(strengths, key=lambda each: -each[0]):
        if strength >= _LEAST_T:
            strongest.setdefault(measure.column, measure)
    return [_cause(runs, measure, len(first)) for measure in list(strongest.values())[:_MOST_CAUSES]]


def _measures(runs: Runs) -> Iterator[_WearMeasure]:
    for column, variable in enumerate(runs.variables):
        name, scale = variable.name, runs.scales[column]
        if not variable.labels:
            means, deviations = runs.means[:, column], runs.deviations[:, column]
            yield _WearMeasure(name, name, means, (means - runs.centres[column]) / scale)
            yield _WearMeasure(
                name, f"the standard deviation of {name}", deviations, np.log(deviations / scale + 0.1)
            )
            continue
        parts = [each.values[:, column] for each in runs.samples]
        labels, counts = np.unique(np.concatenate([part[np.isfinite(part)] for part in parts]), return_counts=True)
        for label in labels[np.argsort(-counts)[:_LABELS]]:
            shares = np.where(runs.has_column[:, column], [np.mean(part == label) for part in parts], np.nan)
            subject = f"the share of {name} = {phrases.short(spelt(variable, label))}"
            # On this scale, a row's deviation is 1 at every share.
            yield _WearMeasure(name, subject, 100 * shares, 2 * np.arcsin(np.sqrt(shares)), "%")


def _strength(values: Floats, first: int) -> float:
    """Student's t, or 0 unless the latest runs all lie well to one side of the first state."""
    before, after = (part[~np.isnan(part)] for part in np.split(values, [first]))
    if min(len(before), len(after)) < _LATEST:
        return 0.0
    shift, latest = (
        after.mean() - before.mean(),
        np.sign(after.mean() - before.mean()) * (after[-_LATEST:] - before.mean()),
    )
    if latest.min() <= 0 or np.median(latest) < _LEAST_SHIFT:
        return 0.0
    variance = (before.var() * len(before) + after.var() * len(after)) / (len(before) + len(after) - 2)
    return float(abs(shift) / np.sqrt((variance + 1e-6) * (1 / len(before) + 1 / len(after))))


def _cause(runs: Runs, measure: _WearMeasure, first: int) -> RunCause:
    before, present = measure.values[:first], np.nanmedian(measure.values[-_LATEST:])
    own, usual = spelt_range(np.append(before, present), measure.unit)
    way = "up" if present > np.nanmean(before) else "down"
    text = f"wear: {measure.subject} has crept {way} to {own}; the model's first runs had {usual}"
    return RunCause(
        variables=[measure.column], text=text, plot=runs_plot(runs.names, measure.values, measure.subject)
    )
