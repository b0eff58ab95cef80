"""Scores of one column at a time. A missing cell scores the mean, so that it moves nothing but its own score."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis, HypothesisKind, Singles
from pcdist.runtime.kernel import kernel

WAVES = 6
"""cos(kπ × rank) for k up to this shows a smooth change of shape, and up to twice this a finer one."""
MOST_LABELS = 200
"""With a score of their own. The general learners see the rest."""
_KNOTS = 512
"""Ranks are interpolated between these quantiles, which is far finer than the shortest wave."""
_TAILS = (0.005, 0.02)
"""The shares at each end. The waves are flat there, so they hardly see a tail."""
_FEWEST_SPIKES, _SPIKE_REACH = 6, 0.5
"""A spike lies this many inner ranges outside that range: for a Gaussian, 4.65 deviations from its mean."""
_COMMON_VALUES = 8
_STANDARD, _SQUARE, _FIRST_WAVE = range(3)
_LINEAR = 4.0
"""Standard values beyond this grow only as a logarithm, so that outliers decide nothing."""


class Margin(NamedTuple):
    """The scores of one column on some rows."""

    scores: Singles
    basis: Singles
    """Those of them whose products with another column's show how the two depend, the coarsest first."""
    standard: Singles | None = None
    """A number about its median, in about standard deviations, or NaN."""


class _Range(NamedTuple):
    """Values from `least` to `most`, both included."""

    kind: HypothesisKind
    least: float
    most: float


class NumberScores:
    """The level, the spread, waves of the rank, and whether a value is in a tail or is a common one."""

    def __init__(self, column: int, sample: Floats, waves: int) -> None:
        """Its scores are, in this order, the standard value, its square, the waves, and one for each range."""
        ordered = np.sort(sample[np.isfinite(sample)]) if np.isfinite(sample).any() else np.zeros(1)
        count = len(ordered)
        self.centre, self.scale = float(ordered[count // 2]), _scale(ordered)
        self._knots = np.unique(ordered[np.linspace(0, count - 1, _KNOTS).astype(int)])
        below, until = (np.searchsorted(ordered, self._knots, side) / count for side in ("left", "right"))
        self._angles = np.pi * (below + until) / 2
        self._waves = min(waves, max(len(self._knots) - 1, 1))
        self.basis_size = min(WAVES, waves, len(self._knots) - 1)
        ranges = [*_common_values(self._knots, until - below, count), *_tails(ordered), *_spikes(ordered)]
        self._least = np.array([each.least for each in ranges])[:, None]
        self._most = np.array([each.most for each in ranges])[:, None]
        self.size = _FIRST_WAVE + self._waves + len(ranges)
        self.hypotheses = self._hypotheses(column, ranges)
        # The scores' means are found with the scores themselves, while they are not yet centred.
        self._means = np.zeros((self.size, 1), np.float32)
        self._means = self(ordered[:: 1 + count // 2000]).scores.mean(axis=1, keepdims=True)

    def _hypotheses(self, column: int, ranges: list[_Range]) -> list[Hypothesis]:
        """The first wave is a level of the ranks, and the second is their spread."""
        own, waves = (column,), range(_FIRST_WAVE, _FIRST_WAVE + self._waves)
        found = [Hypothesis(hypotheses.LEVEL, own, (_STANDARD,)), Hypothesis(hypotheses.LEVEL, own, (waves[0],))]
        if len(waves) > 1:
            found += [
                Hypothesis(hypotheses.SPREAD, own, (_SQUARE,)),
                Hypothesis(hypotheses.SPREAD, own, (waves[1],)),
            ]
            found.append(Hypothesis(hypotheses.SHAPE, own, waves[:WAVES]))
        if len(waves) > WAVES:
            found.append(Hypothesis(hypotheses.FINE_SHAPE, own, waves))
        for score, (kind, least, most) in enumerate(ranges, start=waves.stop):
            found.append(Hypothesis(kind, own, (score,), (least, most)))
        return found

    def __call__(self, values: Floats) -> Margin:
        present = np.isfinite(values)
        values = values if present.all() else np.where(present, values, self.centre)
        scores = np.empty((self.size, len(values)), np.float32)
        with np.errstate(over="ignore"):
            standard = ((values / 2 - self.centre / 2) / self.scale).clip(-1e30, 1e30).astype(np.float32) * 2
        linear = standard.clip(-_LINEAR, _LINEAR)
        standard = linear + np.copysign(np.log1p(abs(standard - linear)).clip(0, _LINEAR), linear)
        scores[_STANDARD], scores[_SQUARE] = standard, linear**2 * 0.7
        waves = scores[_FIRST_WAVE : _FIRST_WAVE + self._waves]
        _fill_waves(waves, np.cos(_interpolated(np.array(values, float), self._knots, self._angles)))
        scores[_FIRST_WAVE + self._waves :] = (self._least <= values) & (values <= self._most)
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
        groups = [[label] for label in common] + ([others] if others else [])
        self.size, self.basis_size = len(groups), min(len(groups) - 1, WAVES)
        # One more entry, at the index -1, stands for a missing cell.
        self._group = np.append(np.full(labels, len(common)), -1)
        self._group[common] = np.arange(len(common))
        shares = np.array([counts[group].sum() for group in groups])[:, None] / max(counts.sum(), 1)
        self._shares = shares.astype(np.float32)
        self._scales = 1 / np.sqrt(self._shares * (1 - self._shares) + 1e-3)
        # Of two labels, the second would repeat the first.
        self.hypotheses = hypotheses.singles(
            hypotheses.LABEL, [(column,)] * (1 if self.size == 2 else self.size), 0, groups
        )
        if self.size > 2:
            self.hypotheses.append(Hypothesis(hypotheses.LABELS, (column,), range(self.size)))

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
        self.hypotheses = hypotheses.singles(hypotheses.MISSING, [(column,)] * self.size, 0, details)

    def __call__(self, values: Floats) -> Singles:
        return _gaps(values)[self._gaps] * np.float32(2)


@kernel
def _interpolated(values: Floats, knots: Floats, heights: Floats) -> Singles:
    """As `np.interp`, but all values take each step of the binary search together, so that nothing branches."""
    lefts, span = np.zeros(len(values), np.int32), len(knots)
    while span > 1:
        half = span // 2
        span -= half
        for row in range(len(values)):
            lefts[row] += half * (knots[np.uint64(lefts[row] + half)] <= values[row])
    found = np.empty(len(values), np.float32)
    for row in range(len(values)):
        left, right = np.uint64(lefts[row]), np.uint64(min(lefts[row] + 1, len(knots) - 1))
        value = min(max(values[row], knots[0]), knots[-1])
        along = (value / 2 - knots[left] / 2) / max(knots[right] / 2 - knots[left] / 2, 5e-324)
        found[row] = heights[left] + along * (heights[right] - heights[left])
    return found


@kernel
def _fill_waves(waves: Singles, cosines: Singles) -> None:
    """√2 cos(ka) for k from 1 on, by cos((k + 1)a) = 2 cos(a) cos(ka) − cos((k − 1)a)."""
    earlier, wave = np.full(len(cosines), math.sqrt(2)), math.sqrt(2) * cosines.astype(np.float64)
    for number in range(len(waves)):
        for row in range(len(cosines)):
            waves[number, row] = wave[row]
            earlier[row], wave[row] = wave[row], 2 * cosines[row] * wave[row] - earlier[row]


def _inner_range(ordered: Floats) -> tuple[float, float]:
    """Without the outer hundredths."""
    return float(ordered[len(ordered) // 100]), float(ordered[-1 - len(ordered) // 100])


def _scale(ordered: Floats) -> float:
    """About a standard deviation, and never 0. A Gaussian's inner 98% are 4.65 of them wide."""
    low, high = _inner_range(ordered)
    return float((high / 4.65 - low / 4.65) or (ordered[-1] / 8 - ordered[0] / 8) or abs(low) * 1e-6 or 1e-300)


def _common_values(knots: Floats, shares: Floats, rows: int) -> Iterator[_Range]:
    for knot in np.argsort(-shares)[:_COMMON_VALUES]:
        if shares[knot] * rows > max(rows / 400, 4):
            yield _Range(hypotheses.VALUE, knots[knot], knots[knot])


def _tails(ordered: Floats) -> Iterator[_Range]:
    """A tail of three rows or fewer could show nothing."""
    for rows in {math.ceil(share * len(ordered)) for share in _TAILS} - {1, 2, 3}:
        yield _Range(hypotheses.TAIL, -math.inf, np.nextafter(ordered[rows], -math.inf))
        yield _Range(hypotheses.TAIL, np.nextafter(ordered[-1 - rows], math.inf), math.inf)


def _spikes(ordered: Floats) -> Iterator[_Range]:
    """Values far beyond all usual ones. Few columns have any, so these hypotheses pay little for the search."""
    low, high = _inner_range(ordered)
    reach = _SPIKE_REACH * (high - low)
    if reach and np.count_nonzero(ordered < low - reach) >= _FEWEST_SPIKES:
        yield _Range(hypotheses.SPIKES, -math.inf, low - reach)
    if reach and np.count_nonzero(ordered > high + reach) >= _FEWEST_SPIKES:
        yield _Range(hypotheses.SPIKES, high + reach, math.inf)


def _gaps(values: Floats) -> NDArray[np.bool_]:
    return np.stack([np.isnan(values), values == np.inf, values == -np.inf])
