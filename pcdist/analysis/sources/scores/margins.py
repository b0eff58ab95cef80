"""Scores of one column at a time. A missing cell scores the mean, so that it moves nothing but its own score."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.scores import probes
from pcdist.analysis.sources.scores.probes import Probe, Singles
from pcdist.circuit.circuit import Floats

WAVES = 6
"""cos(kπ × rank) for k up to this shows a smooth change of shape, and up to twice this a finer one."""
MOST_LABELS = 200
_KNOTS = 512
_TAILS = (0.005, 0.02)
_COMMON_VALUES = 8
_LINEAR = 4.0
"""Standard values beyond this grow only as a logarithm, so that outliers decide nothing."""


class Margin(NamedTuple):
    """The scores of one column on some rows."""

    scores: Singles
    basis: Singles
    """Those of them whose products with another column's show how the two depend, the coarsest first."""
    standard: Singles | None = None
    """A number about its median, in about standard deviations, or NaN."""


class NumberScores:
    """The level, the spread, waves of the rank, and whether a value is in a tail or is a common one."""

    def __init__(self, column: int, sample: Floats, *, fine: bool) -> None:
        ordered = np.sort(sample[np.isfinite(sample)]) if np.isfinite(sample).any() else np.zeros(1)
        count = len(ordered)
        self._knots = np.unique(ordered[np.linspace(0, count - 1, _KNOTS).astype(int)])
        below, until = (np.searchsorted(ordered, self._knots, side) / count for side in ("left", "right"))
        self._angles = np.pi * (below + until) / 2
        low, self.centre, high = ordered[[count // 100, count // 2, -1 - count // 100]].tolist()
        self.scale = (high / 4.65 - low / 4.65) or (ordered[-1] / 8 - ordered[0] / 8) or abs(low) * 1e-6 or 1e-300
        self._waves = min(WAVES * (1 + fine), max(len(self._knots) - 1, 1))
        self.basis_size = min(WAVES, len(self._knots) - 1)
        common = [
            at
            for at in np.argsort(below - until)[:_COMMON_VALUES]
            if (until - below)[at] * count > max(count / 400, 4)
        ]
        ranges = [(probes.VALUE, self._knots[at], self._knots[at]) for at in common]
        for rows in {math.ceil(share * count) for share in _TAILS} - {1, 2, 3}:
            ranges.append((probes.TAIL, -math.inf, np.nextafter(ordered[rows], -math.inf)))
            ranges.append((probes.TAIL, np.nextafter(ordered[-1 - rows], math.inf), math.inf))
        self._least, self._most = (np.array([each[end] for each in ranges])[:, None] for end in (1, 2))
        self.size = 2 + self._waves + len(ranges)
        self._means = np.zeros((self.size, 1), np.float32)
        self._means = self(ordered[:: 1 + count // 2000]).scores.mean(axis=1, keepdims=True)
        own, waves = (column,), range(2, 2 + self._waves)
        self.probes = [Probe(probes.LEVEL, own, (0,)), Probe(probes.LEVEL, own, (2,))]
        if self._waves > 1:
            self.probes += [Probe(probes.SPREAD, own, (1,)), Probe(probes.SPREAD, own, (3,))]
            self.probes += [Probe(probes.SHAPE, own, waves[:WAVES])]
        if self._waves > WAVES:
            self.probes += [Probe(probes.FINE_SHAPE, own, waves)]
        self.probes += [Probe(kind, own, (waves.stop + at,), ends) for at, (kind, *ends) in enumerate(ranges)]

    def __call__(self, values: Floats) -> Margin:
        present = np.isfinite(values)
        values = values if present.all() else np.where(present, values, self.centre)
        scores = np.empty((self.size, len(values)), np.float32)
        with np.errstate(over="ignore"):
            standard = ((values / 2 - self.centre / 2) / self.scale).clip(-1e30, 1e30).astype(np.float32) * 2
        linear = standard.clip(-_LINEAR, _LINEAR)
        standard = linear + np.copysign(np.log1p(abs(standard - linear)).clip(0, _LINEAR), linear)
        scores[0], scores[1] = standard, linear**2 * 0.7
        waves = scores[2 : 2 + self._waves]
        angles = np.interp(values, self._knots, self._angles).astype(np.float32)
        np.cos(np.arange(1, self._waves + 1, dtype=np.float32)[:, None] * angles, out=waves)
        waves *= np.float32(math.sqrt(2))
        scores[2 + self._waves :] = (self._least <= values) & (values <= self._most)
        scores -= self._means
        if not present.all():
            scores[:, ~present], standard[~present] = 0, np.nan
        return Margin(scores, waves[: self.basis_size], standard)


class LabelScores:
    """An indicator for each of the commonest labels, and one for all the others."""

    def __init__(self, column: int, values: Floats, labels: int, most: int) -> None:
        counts = np.bincount(values[np.isfinite(values)].astype(int), minlength=labels)
        common = [label for label in np.argsort(-counts, kind="stable")[:most].tolist() if counts[label] > 2]
        others = sorted(set(range(labels)) - set(common))
        groups = [[label] for label in common] + [others] * bool(others)
        self.size, self.basis_size = len(groups), min(len(groups) - 1, WAVES)
        self._group = np.full(labels + 1, len(common))
        self._group[[*common, labels]] = [*range(len(common)), -1]
        shares = np.array([counts[group].sum() for group in groups])[:, None] / max(counts.sum(), 1)
        self._shares = shares.astype(np.float32)
        self._scales = 1 / np.sqrt(self._shares * (1 - self._shares) + 1e-3)
        self.probes = probes.singles(probes.LABEL, [(column,)] * (self.size - (self.size == 2)), 0, groups)
        if self.size > 2:
            self.probes.append(Probe(probes.LABELS, (column,), range(self.size)))

    def __call__(self, values: Floats) -> Margin:
        group = self._group[np.where(np.isfinite(values), values, -1).astype(int)]
        scores = ((group == np.arange(self.size)[:, None]) - self._shares) * self._scales * (group >= 0)
        return Margin(scores, scores[: self.basis_size])


class GapScores:
    """Whether a cell is missing, or is one of the infinities, as a range finder gives for no echo."""

    def __init__(self, column: int, values: Floats) -> None:
        self._gaps = np.flatnonzero(_gaps(values).any(axis=1))
        self.size = len(self._gaps)
        details = np.array([np.nan, np.inf, -np.inf])[self._gaps].tolist()
        self.probes = probes.singles(probes.MISSING, [(column,)] * self.size, 0, details)

    def __call__(self, values: Floats) -> Singles:
        return _gaps(values)[self._gaps] * np.float32(2)


def _gaps(values: Floats) -> NDArray[np.bool_]:
    return np.stack([np.isnan(values), values == np.inf, values == -np.inf])
