"""Work on the parts of a spectrum, laid end to end along its cost, so that it can be cut anywhere."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.distance.spectrum.curves import Curves
from pcdist.distance.spectrum.enumeration import Sweeps, exact_overlaps
from pcdist.distance.spectrum.fourier import Series, partial_sums
from pcdist.distance.spectrum.parts import Parts
from pcdist.runtime.threads import parallel_map

MANY_PARTS = 256
"""So many are shared out among threads, in batches of whole parts."""
BATCH_ENDS = 1 - 0.65 ** np.arange(1, 9)
"""As shares of the cost. It is only an estimate, so batches shrink, and the threads still finish together."""


class Tasks(NamedTuple):
    """For each part: the steps `first:last` out of `steps`. A step is a frequency, or a sweep if `period` is 0."""

    part: Integers
    first: Integers
    last: Integers
    steps: Integers
    period: Floats
    step_seconds: Floats

    @property
    def seconds(self) -> float:
        """An estimate, on one core."""
        return float(((self.last - self.first) * self.step_seconds).sum())

    def where(self, chosen: np.ndarray | slice) -> "Tasks":
        return Tasks._make(column[chosen] for column in self)

    def between(self, begin: float, end: float) -> tuple[Integers, "Tasks"]:
        """The steps that start from `begin` seconds up to `end`, and the rows that they come from."""
        steps = self.last - self.first
        starts = np.cumsum(steps * self.step_seconds) - steps * self.step_seconds
        first, last = (
            self.first + np.clip(np.ceil((moment - starts) / self.step_seconds), 0, steps).astype(np.int64)
            for moment in (begin, end)
        )
        rows = np.flatnonzero(first < last)
        return rows, self._replace(first=first, last=last).where(rows)


def perform(parts: Parts, curves: Curves, tasks: Tasks) -> Floats:
    """Rows: what each task adds to the lower and to the upper sum of its part."""
    if len(tasks.part) < MANY_PARTS:
        return _batch_sums(parts, curves, tasks)
    ends = np.cumsum((tasks.last - tasks.first) * tasks.step_seconds)
    cuts = sorted({0, *np.searchsorted(ends, BATCH_ENDS * ends[-1]).tolist(), len(ends)})
    batches = [tasks.where(slice(*span)) for span in pairwise(cuts)]
    return np.hstack(parallel_map(partial(_batch_sums, parts, curves), batches))


def _batch_sums(parts: Parts, curves: Curves, tasks: Tasks) -> Floats:
    sums = np.zeros((2, len(tasks.part)))
    exact = tasks.period == 0
    if exact.any():
        part, first, last, *_ = tasks.where(exact)
        sums[:, exact] = exact_overlaps(parts.spectrum, parts.nodes, Sweeps(parts.term[part], first, last))
    if not exact.all():
        part, first, last, count, period, _ = tasks.where(~exact)
        series = Series(parts.term[part], first, last, count, period, parts.outline.tied[part])
        sums[:, ~exact] = partial_sums(parts.spectrum, curves, series)
    return sums
