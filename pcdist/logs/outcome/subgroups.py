"""Where an outcome has changed: overall, for a label, in a range of a number, or where two of those meet."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import Axis, Cause, CausePlot
from pcdist.logs.causes.column_changes import ComparedColumn, deviation
from pcdist.logs.causes.plots import spelt
from pcdist.logs.outcome.adjustment import Adjusted, Conditions, Effect, Mask
from pcdist.logs.outcome.measure import Measure

_MOST_CAUSES, _MOST_LABELS, _FEW_VALUES = 5, 200, 12
_ENDS = (0.05, 0.15, 0.3, 0.5)
"""The shares of a number's lowest and highest values that are tried, besides each fifth."""
_SLIGHT = 0.5
"""After the first, a change of less than this share of the margin is not worth a cause."""
_MODELLED_WEIGHT = 0.25
"""In a circuit, a range counts only if its change moves the overall mean by this share of the margin."""
_SHARPER = 1.1
"""A narrower subgroup is named if its change stands out this many times more."""


class Subgroup(NamedTuple):
    variables: tuple[str, ...]
    words: tuple[str, ...]
    rows: Mask
    has_range: bool = False


class Shift(NamedTuple):
    subgroup: Subgroup
    effect: Effect
    p_value: float
    """Corrected for the search."""
    loss: tuple[float, float]
    """An interval for how much worse the outcome is there, corrected likewise."""
    is_rest: bool = False
    """It is without the rows of earlier shifts."""


def shifts(conditions: Conditions, adjusted: Adjusted, measure: Measure, significance: float) -> list[Shift]:
    """The clearest change, and then the clearest in the other rows. A loss past the margin comes first.

    The whole has half of the false alarms, and subgroups of one and of two conditions a quarter each.
    """
    singles, found = list(_subgroups(conditions)), list[Shift]()
    remaining = np.ones(len(adjusted.values), bool)

    def tested(subgroup: Subgroup) -> Shift | None:
        searches = (2, 4 * len(singles), 2 * len(singles) ** 2)[len(subgroup.words)]
        if not (effect := adjusted.effect(subgroup.rows & remaining)):
            return None
        weight = abs(effect.change) * (subgroup.rows & remaining)[adjusted.in_q].mean()
        if measure.is_modelled and subgroup.has_range and weight < _MODELLED_WEIGHT * measure.margin:
            return None
        lower, upper = effect.interval(significance / searches)
        loss = (-upper, -lower) if measure.better == "high" else (lower, upper)
        return Shift(subgroup, effect, min(searches * effect.p_value, 1.0), loss)

    def clarity(shift: Shift) -> float:
        return abs(shift.effect.change) / (shift.effect.error or 1e-300) / _SHARPER ** len(shift.subgroup.words)

    while len(found) < _MOST_CAUSES:
        whole = [] if found else [Subgroup((), (), remaining.copy())]
        tried = list(filter(None, map(tested, whole + singles)))
        if best := max((each for each in tried if each.subgroup.words), key=clarity, default=None):
            names, words, rows, has_range = best.subgroup
            pairs = (
                Subgroup(names + each[0], words + each[1], rows & each.rows, has_range or each.has_range)
                for each in singles
                if each.words != words
            )
            tried += filter(None, map(tested, pairs))
        least = _SLIGHT * measure.margin if found else 0
        proved = [each for each in tried if each.p_value <= significance and abs(each.effect.change) >= least]
        if not (
            best := max(proved, key=lambda each: (each.loss[0] > measure.margin, clarity(each)), default=None)
        ):
            break
        own = best.subgroup.rows & remaining
        found.append(
            best._replace(
                subgroup=best.subgroup._replace(rows=own), is_rest=bool((own != best.subgroup.rows).any())
            )
        )
        remaining &= ~own
    return found


def cause(shift: Shift, adjusted: Adjusted, measure: Measure) -> Cause:
    (names, words, rows, _), (after, change, *_) = shift.subgroup, shift.effect
    before, name = after - change, measure.variable.name
    if measure.label is None:
        old, new = (phrases.figure(each, change) for each in (before, after))
        plot = ComparedColumn(measure.variable, adjusted.values[rows], adjusted.in_q[rows]).plot()
    else:
        before = min(max(before, 0.0), 1.0)
        old, new = phrases.percent(before), phrases.percent(after)
        if old == new:
            old, new = (f"{phrases.figure(100 * each, 1000 * change)}%" for each in (before, after))
        axis = Axis(title=name, labels=[f"not {measure.label}", measure.label])
        plot = CausePlot(axes=[axis], p=[1 - before, before], q=[1 - after, after])
    where = f"for {' and '.join(words)}, " if words else ""
    text = f"{where}{measure.subject} {'rose' if change > 0 else 'fell'} from {old} to {new}"
    text += ", apart from the trials named above" * shift.is_rest
    return Cause(variables=[*dict.fromkeys(names), name], text=text, p_value=shift.p_value, plot=plot)


def _subgroups(conditions: Conditions) -> Iterator[Subgroup]:
    for variable, values in zip(conditions.variables, conditions.values, strict=True):
        name, present = variable.name, np.isfinite(values)
        distinct, counts = np.unique(values[present], return_counts=True)
        parts = {} if present.all() else {f"{name} missing": ~present}
        if is_discrete := bool(variable.labels) or len(distinct) <= _FEW_VALUES:
            common = distinct[
                np.argsort(-counts, kind="stable")[: min(_MOST_LABELS, np.count_nonzero(counts > 7))]
            ]
            parts |= {f"{name} = {phrases.short(spelt(variable, value))}": values == value for value in common}
        else:
            # Each range is cut at the figures that name it.
            shares, scale = (
                [*_ENDS, *(1 - share for share in _ENDS), 0.2, 0.4, 0.6, 0.8],
                deviation(values[present]),
            )
            cuts = [phrases.figure(2 * cut, scale) for cut in np.quantile(values[present] / 2, shares)]
            lows, highs, fifths = cuts[: len(_ENDS)], cuts[len(_ENDS) : -4], cuts[-4:]
            parts |= {f"{name} below {cut}": values < float(cut) for cut in lows}
            parts |= {f"{name} above {cut}": values > float(cut) for cut in highs}
            for low, high in pairwise(fifths):
                parts[f"{name} from {low} to {high}"] = (float(low) <= values) & (values <= float(high))
        yield from (
            Subgroup((name,), (words,), rows, not is_discrete) for words, rows in parts.items() if not rows.all()
        )
