"""Work on the parts of a spectrum, laid end to end along its cost, so that it can be cut anywhere."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.distance.spectrum.curves import Curves
from pcdist.distance.spectrum.enumeration import Sweeps, exact_overlaps
from pcdist.distance.spectrum.fourier import Series, partial_sums
from pcdist.distance.spectrum.parts import Parts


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

    def where(self, chosen: np.ndarray) -> "Tasks":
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
