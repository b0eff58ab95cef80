"""Says how one column has changed, from all its rows.

Values are halved before they are subtracted, here and in the plots, so that the largest floats do not overflow.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import Axis, CausePlot
from pcdist.logs.causes.plots import BINS, Binned, binned, plot, spelt
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis

_FEW_ROWS = (0.005, 0.1)
"""The least and the largest share of rows that are spoken of as outliers."""
_MANY_VALUES = 10
GAP_NAMES = {"nan": "missing", "inf": "infinite", "-inf": "minus infinity"}


class ComparedColumn(NamedTuple):
    variable: Variable
    values: Floats
    in_q: NDArray[np.bool_]
    noun: str = "rows"
    """What each value is of."""

    @property
    def sides(self) -> list[Floats]:
        """Without the gaps."""
        return [self.values[side & np.isfinite(self.values)] for side in (~self.in_q, self.in_q)]

    def shares(self, rows: NDArray[np.bool_]) -> tuple[float, float]:
        return float(rows[~self.in_q].mean()), float(rows[self.in_q].mean())

    def sentence(self, subject: str, rows: NDArray[np.bool_]) -> str:
        return phrases.shares(subject, *self.shares(rows), self.noun)

    def plot(self, beyond: float = 0.005) -> CausePlot:
        return plot(self.in_q, binned(self.variable, self.values, self.in_q, beyond=beyond))


def described(hypothesis: Hypothesis, column: ComparedColumn) -> tuple[str, CausePlot]:
    name, values, kind = column.variable.name, column.values, hypothesis.kind
    if kind is hypotheses.MISSING or not all(map(len, column.sides)):
        return _gaps(column, hypothesis.detail if kind is hypotheses.MISSING else math.nan)
    if kind in (hypotheses.TAIL, hypotheses.SPIKES):
        return _tail(column, *hypothesis.detail)
    if kind in (hypotheses.LEVEL, hypotheses.SPREAD) and (tail := _outliers(column)):
        return tail
    if (
        kind is hypotheses.LABEL
        and len(hypothesis.detail) > 1
        and (rare := np.isin(values, hypothesis.detail)).any()
    ):
        example = phrases.short(spelt(column.variable, values[rare][-1]))
        return column.sentence(f"{name} has a rare label, such as {example},", rare), column.plot()
    return _sentence(hypothesis, column), column.plot()


def centre(values: Floats) -> float:
    """The mean of the middle eight tenths, which outliers do not move."""
    least, most = np.quantile(values / 2, [0.1, 0.9]) * 2
    return float(values.clip(least, most).dot(np.full(len(values), 1 / len(values))))


def deviation(values: Floats) -> float:
    """The standard deviation, with the outer hundredths drawn in."""
    least, most = np.quantile(values / 2, [0.01, 0.99])
    from_0_to_1 = (values.clip(2 * least, 2 * most) / 2 - least) / ((most - least) or 1)
    return float((most - least) * from_0_to_1.std() * 2)


def _sentence(hypothesis: Hypothesis, column: ComparedColumn) -> str:
    name, (p, q) = column.variable.name, column.sides
    if p.min() == p.max() and q.min() == q.max():
        after, before = (phrases.short(spelt(column.variable, side[0])) for side in (q, p))
        return f"{name} is always {after}, and was always {before}"
    if (column.variable.labels or hypothesis.kind is hypotheses.FINE_SHAPE) and (text := _other_values(column)):
        return text
    if column.noun == "episodes" and len(distinct := np.unique(np.concatenate([p, q]))) == 2:
        return _value(column, distinct[1])
    if hypothesis.kind is hypotheses.VALUE:
        return _value(column, hypothesis.detail[0])
    if column.variable.labels or len(np.unique(column.values[:1000])) <= 2:
        return _value(column, _most_changed(p, q))
    shift = centre(q) - centre(p)
    # A large move upsets every score of its column, and any of them may have come first.
    if shift and (hypothesis.kind is hypotheses.LEVEL or abs(shift) > deviation(p) + deviation(q)):
        after, before = (phrases.figure(centre(side), shift) for side in (q, p))
        return f"{name} is {phrases.direction(shift)}: about {after}, where it was {before}"
    if hypothesis.kind is hypotheses.SPREAD and deviation(p) and deviation(q):
        return f"{name} varies {phrases.factor(deviation(q) / deviation(p))}"
    least, most = _fullest_stretch(p, q)
    if least == most:
        return _value(column, least)
    ends = " and ".join(phrases.figure(end, most - least) for end in (least, most))
    return column.sentence(f"{name} is between {ends}", (least <= column.values) & (column.values <= most))


def _other_values(column: ComparedColumn) -> str | None:
    """Where values repeat within a table, and many of them are not in the other one."""
    p, q = column.sides
    for own, other, words in ((q, p, "p never had"), (p, q, "q no longer has")):
        distinct, counts = np.unique(own, return_counts=True)
        if not column.variable.labels and len(distinct) > 0.9 * len(own):
            fewer = len(np.unique(other))
            if fewer > len(other) / 2:
                return None
            before, after = (fewer, len(distinct)) if own is q else (len(distinct), fewer)
            earlier = f"{phrases.trend(before, after)} {before:,}"
            return f"{column.variable.name} takes {after:,} distinct values, {earlier}"
        is_own = ~np.isin(distinct, other)
        # About as many rows as have a value to themselves would be new to any other sample (Good and Turing).
        by_chance = (np.unique(other, return_counts=True)[1] == 1).sum() / len(other)
        if column.variable.labels:
            by_chance = max(by_chance, (counts == 1).sum() / len(own))
        if is_own.sum() >= _MANY_VALUES and (share := counts[is_own].sum() / len(own)) > 1.2 * by_chance + 0.02:
            example = phrases.short(spelt(column.variable, distinct[(counts * is_own).argmax()]))
            return (
                f"{column.variable.name} has {is_own.sum():,} values that {words}, such as {example}, "
                f"in {phrases.percent(share)} of {column.noun}"
            )
    return None


def _tail(column: ComparedColumn, least: float, most: float) -> tuple[str, CausePlot]:
    side, end = ("above", least) if most == math.inf else ("below", most)
    subject = f"{column.variable.name} is {side} {phrases.figure(end, _width(np.concatenate(column.sides)))}"
    rows = (least <= column.values) & (column.values <= most) & np.isfinite(column.values)
    return column.sentence(subject, rows), column.plot(0.0005)


def _outliers(column: ComparedColumn) -> tuple[str, CausePlot] | None:
    """A few rows far beyond all of the other table move the level and the spread, though the others stay."""
    p, q = column.sides
    for own, other in ((p, q), (q, p)):
        least, most = float(other.min()) - _width(other), float(other.max()) + _width(other)
        below, above = np.mean(own < least), np.mean(own > most)
        others_stay = _width(own) < 1.3 * _width(other) and abs(centre(own) - centre(other)) < _width(other) / 4
        if _FEW_ROWS[0] < below + above < _FEW_ROWS[1] and others_stay:
            return _tail(column, most, math.inf) if above >= below else _tail(column, -math.inf, least)
    return None


def _width(values: Floats) -> float:
    return float(np.diff(np.quantile(values, [0.25, 0.75]))[0])


def _gaps(column: ComparedColumn, gap: float) -> tuple[str, CausePlot]:
    word, rows = GAP_NAMES[str(gap)], np.isnan(column.values) if math.isnan(gap) else column.values == gap
    bins = Binned(Axis(title=column.variable.name, labels=[f"not {word}", word]), rows.astype(int))
    text, (p, q) = column.sentence(f"{column.variable.name} is {word}", rows), column.sides
    if column.variable.labels and len(q) and not len(p):
        labels, counts = np.unique(q, return_counts=True)
        commonest = [phrases.short(spelt(column.variable, label)) for label in labels[np.argsort(-counts)]]
        text += f"; it now holds {phrases.joined(commonest)}"
    return text, plot(column.in_q, bins)


def _value(column: ComparedColumn, value: float) -> str:
    subject = f"{column.variable.name} = {phrases.short(spelt(column.variable, value))}"
    before, after = column.shares(column.values == value)
    if not before:
        return f"{subject} is new, in {phrases.percent(after)} of {column.noun}"
    if not after:
        return f"{subject} is gone; it was in {phrases.percent(before)} of {column.noun}"
    return phrases.shares(subject, before, after, column.noun)


def _most_changed(p: Floats, q: Floats) -> float:
    """By χ². Where one value gains what another loses, it is the rarer one, and above all a new one."""
    distinct, position = np.unique(np.concatenate([p, q]), return_inverse=True)
    before, after = (
        np.bincount(side, minlength=len(distinct)) / len(side) for side in np.split(position, [len(p)])
    )
    squares = (after - before) ** 2 / (after + before)
    return float(distinct[np.where(before == 0, 2 * squares, squares).argmax()])


def _fullest_stretch(p: Floats, q: Floats) -> tuple[float, float]:
    """Where q has most rows more than p, for the stretch's size."""
    pooled = np.sort(np.concatenate([p, q]))
    knots = np.unique(pooled[np.linspace(0, len(pooled) - 1, BINS + 1).astype(int)])
    before, after = _stretch_shares(p, knots), _stretch_shares(q, knots)
    gains = np.triu((after - before) / np.sqrt(abs(after + before) + 0.05))
    first, last = np.unravel_index(gains.argmax(), gains.shape)
    return float(knots[first]), float(knots[last])


def _stretch_shares(values: Floats, knots: Floats) -> Floats:
    """First knots by last knots: the share of the values from the one to the other."""
    ordered = np.sort(values)
    below, until = np.searchsorted(ordered, knots, "left"), np.searchsorted(ordered, knots, "right")
    return (until[None] - below[:, None]) / len(values)
