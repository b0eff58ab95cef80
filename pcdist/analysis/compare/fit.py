"""Whether a new circuit fits tonight's rows no worse than the deployed one does."""

import math
from functools import partial

import numpy as np

from pcdist.analysis.compare.between_sources import BetweenSources
from pcdist.analysis.compare.comparison import CompareOptions, Comparison, FitCheck
from pcdist.analysis.compare.sampled_pair import SampledPair
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, State
from pcdist.distance.result import Verdict
from pcdist.errors import IncompatibleCircuits
from pcdist.logs.trees import ranks_of
from pcdist.stages import Several
from pcdist.table.bookkeeping import bookkeeping, episode_column
from pcdist.table.table import Table, listed

DEFAULT_THRESHOLD = 0.3
"""Of a push that names none."""
_USED = {"group", "block_length", "confidence", "significance", "seed", "time_limit"}
_BINS = 10
"""Of equal shares. Chance alone sets two samples of n rows less than √(2 bins / n) apart in them."""
_DISTANCES = "L1 distance from the log is {:.2g} for the new circuit, and {:.2g} for the deployed one"


def fit_check(deployed: Circuit, new: Circuit, rows: Table, options: CompareOptions) -> Computation[FitCheck]:
    """Each circuit is tested against the rows, in the columns that it has."""
    threshold = DEFAULT_THRESHOLD if options.threshold is None else options.threshold
    skipped = {*bookkeeping(rows), options.group or episode_column(rows)}
    names = {name.casefold() for name in options.variables or rows.variable_index.keys() - skipped}
    tests = []
    for called, circuit in (("deployed", deployed), ("new", new)):
        if not (shared := [name for name in circuit.variable_index if name.casefold() in names]):
            raise IncompatibleCircuits(
                f"The {called} circuit is over {listed(list(circuit.variable_index))}, which the log lacks."
            )
        own = CompareOptions(variables=shared, threshold=threshold, **options.model_dump(include=_USED))
        tests.append(BetweenSources(SampledPair(circuit, rows, own), own))
    return Several(tests, partial(_judged, tests=tests, threshold=threshold))


def _judged(results: list[State], tests: list[BetweenSources], threshold: float) -> FitCheck:
    """In many columns both may be nearly 2 from the rows, so each column is also looked at alone."""
    (deployed, new), (before, after) = map(Comparison.model_validate, results), map(_column_distances, tests)
    losses = {name: after[name] - before[name] for name in after.keys() & before.keys()}
    column = max(sorted(losses), key=losses.__getitem__, default="")
    verdict: Verdict = "undecided"
    text = f"The {_DISTANCES.format(new.l1, deployed.l1)}"
    if new.lower > deployed.l1 + threshold:
        verdict, text = "exceeds", text + "".join(f": {cause.text}" for cause in new.causes[:1])
    elif column and losses[column] > threshold + math.sqrt(2 * _BINS / tests[0].logs.p.rows):
        verdict = "exceeds"
        text = f"In {column}, the {_DISTANCES.format(after[column], before[column])}"
    elif new.change == "undecided" or new.l1 > deployed.l1 + threshold:
        text += ", but the log is too short to tell them apart"
    else:
        verdict = "within"
    return FitCheck(verdict=verdict, threshold=threshold, deployed=deployed, new=new, text=f"{text}.")


def _column_distances(test: BetweenSources) -> dict[str, float]:
    """The L1 of each column's shares in a few bins, between the circuit's draws and the rows."""
    distances = {}
    for column, variable in enumerate(test.logs.variables):
        bins = (ranks_of(np.concatenate(test.logs.sides(column))[None])[0] * _BINS).astype(int)
        drawn, logged = (np.bincount(side, minlength=_BINS + 1) / len(side) for side in np.split(bins, 2))
        distances[variable.name] = float(abs(drawn - logged).sum())
    return distances
