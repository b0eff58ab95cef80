"""The mean change of a number from p to q under q's conditions, by augmented inverse probability weighting.

    change = mean over q of (y − m(x))  −  mean over p of (y − m(x)), weighted by w(x)

m is p's mean given the conditions x, and w is how much commoner x is in q. Both are cross-fitted. The change is
right if either is, and its error is the product of theirs (Chernozhukov and others 2018).
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, stdtr, stdtrit

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.logs.scores.hypotheses import Singles
from pcdist.logs.trees import Boosting, boosted, ranks_of
from pcdist.logs.two_sample.classifiers import standardised
from pcdist.logs.two_sample.size import Event

Mask = NDArray[np.bool_]

FEWEST_UNITS = 4
"""Of each side. Fewer give no variance to speak of."""
_FOLDS, _PIECES = 3, 60
"""A table is cut into pieces of consecutive rows, which go to the folds in turn."""
_BOOSTING = Boosting(trees=60, depth=4, rate=0.3, patience=3)
_LEARNED_CELLS, _FEWEST_LEARNED = 200_000, 2000
"""For each fold. They bound the time; the errors of the two regressions count only as their product."""
_MOST_INDICATORS = 100
_MOST_ODDS = 50
"""Conditions that are this many times commoner in q than in p count as unseen."""
_BEYOND = 12
"""By chance, a table of the same size has this many rows beyond the other's range about once in 500 times."""
_FEWEST_PAIRS, _PAIRED_ROWS = 8, 10
"""At least this many strata, with fewer than this many rows of p each, are paired trials."""
_SINGLE_SHARE = 0.05
"""Labels are matched exactly while no more than this share of p's rows would be alone with theirs."""


class Conditions(NamedTuple):
    variables: Sequence[Variable]
    values: Floats
    """Columns by rows, p's first."""
    in_q: Mask

    def take(self, rows: Mask) -> "Conditions":
        return self._replace(values=self.values[:, rows], in_q=self.in_q[rows])


class Effect(NamedTuple):
    after: float
    change: float
    error: float
    freedom: float
    """Of Student's distribution."""

    @property
    def p_value(self) -> float:
        return (
            float(2 * stdtr(self.freedom, -abs(self.change) / self.error))
            if self.error
            else float(not self.change)
        )

    def interval(self, risk: float) -> tuple[float, float]:
        reach = float(stdtrit(self.freedom, 1 - risk / 2)) * self.error
        return self.change - reach, self.change + reach


class Adjusted(NamedTuple):
    """Rows of p and q, with all that gives the change in any subset that the conditions define."""

    values: Floats
    residuals: Floats
    weights: Floats
    """1 in q, and 0 where a row of q is left out."""
    in_q: Mask
    unit: Integers
    """Rows that may depend on each other have one. Paired rows of p and q do too."""
    span: float
    """Of the values, if they are bounded. So few rows may all be alike by chance."""

    def effect(self, rows: Mask | None = None) -> Effect | None:
        """None if a side has too few units there."""
        used = self.weights > 0 if rows is None else rows & (self.weights > 0)
        influence, means, floor, units = np.zeros(self.unit.max() + 1), [], 0.0, 0
        for sign, side in ((-1, np.flatnonzero(used & ~self.in_q)), (1, np.flatnonzero(used & self.in_q))):
            if (count := int(np.count_nonzero(np.bincount(self.unit[side])))) < FEWEST_UNITS:
                return None
            shares = self.weights[side] / self.weights[side].sum()
            means.append(float(shares @ self.residuals[side]))
            terms = sign * shares * (self.residuals[side] - means[-1]) * math.sqrt(count / (count - 1))
            influence += np.bincount(self.unit[side], terms, len(influence))
            # As if each side had one more row at either end (Agresti and Caffo).
            floor, units = floor + (self.span * float(shares @ shares)) ** 2, units + count
        squares = (influence / (abs(influence).max() or 1)) ** 2
        freedom = min(2 * squares.sum() ** 2 / (squares @ squares), units - 2) if squares.any() else units - 2
        error = math.hypot(abs(influence).max() * math.sqrt(squares.sum()), math.sqrt(floor))
        return Effect(float(self.values[side].mean()), means[1] - means[0], error, max(freedom - 1, 1))


def unseen(conditions: Conditions) -> dict[str, Mask]:
    """For each column that has any: the rows of q with a label, a gap or a range that p never had."""
    in_q, found = conditions.in_q, {}
    for variable, values in zip(conditions.variables, conditions.values, strict=True):
        known = values[~in_q]
        if variable.labels:
            beyond = ~np.isin(np.nan_to_num(values, nan=-1), np.nan_to_num(known, nan=-1))
        else:
            inside = (np.fmin.reduce(known) <= values) & (values <= np.fmax.reduce(known))
            beyond = ~inside & ~(np.isnan(values) & np.isnan(known).any())
            beyond &= beyond.sum() > min(_BEYOND * max(in_q.sum() / len(known), 1), 0.9 * in_q.sum())
        if beyond.any():
            found[variable.name] = beyond
    return found


class Adjustment:
    """The weights of some conditions, and regressions on them."""

    def __init__(self, conditions: Conditions, generator: np.random.Generator) -> None:
        self._conditions, self._in_q, self._generator = conditions, conditions.in_q, generator
        self._ranks, self._terms = ranks_of(conditions.values), _terms(conditions)
        place = np.concatenate([np.arange(count) / count for count in np.bincount(self._in_q)])
        self.is_paired = (
            _FEWEST_PAIRS <= len(np.unique(self.strata[~self._in_q])) > (~self._in_q).sum() / _PAIRED_ROWS
        )
        """Whether both tables hold a few trials of each of many scenarios."""
        self._fold = (self.strata if self.is_paired else (place * _PIECES + 1e-9).astype(int)) % _FOLDS
        self._most_rows = max(_LEARNED_CELLS // max(len(self._ranks), 10), _FEWEST_LEARNED)

    @cached_property
    def strata(self) -> Integers:
        """For each row, its combination of labels. The column with most labels is always among them."""
        labelled = [np.nan_to_num(self._conditions.values[at], nan=-1) for at in self._label_columns]
        strata = np.zeros(len(self._in_q), int)
        for values in sorted(labelled, key=lambda values: -len(np.unique(values))):
            finer = np.unique(strata * (values.max() + 2) + values, return_inverse=True)[1]
            if (
                not strata.any()
                or (np.bincount(finer[~self._in_q]) == 1).sum() <= _SINGLE_SHARE * (~self._in_q).sum()
            ):
                strata = finer
        return strata

    @cached_property
    def log_odds(self) -> Floats:
        """log w, by a logistic regression and trees on its errors. Out of fold, each keeps only what holds."""
        linear, rest = np.zeros((2, len(self._in_q)))
        for held_out, learned in self._folds(self._balanced()):
            event = Event.learned(self._terms[:, learned], self._in_q[learned])
            logits = event.weights @ self._terms + event.bias
            linear[held_out] = logits[held_out]
            rest[held_out] = boosted(self._ranks, self._in_q - expit(logits), learned, _BOOSTING)[held_out]
        parts = np.array([linear, rest], np.float32)
        slopes, bias = Event.learned(parts, self._in_q)
        # Where there is nothing to learn, one fold's errors run against the next one's.
        return (slopes.clip(0) @ parts + bias + slopes.clip(max=0) @ parts.mean(axis=1)).astype(float)

    @cached_property
    def weights(self) -> Floats:
        """Within each stratum, those of p add up to the rows of q."""
        in_q, strata, odds = self._in_q, self.strata, np.exp(self.log_odds.clip(-30, 30))
        usual = odds < _MOST_ODDS
        of_p, of_q = np.bincount(strata, odds * (usual & ~in_q)), np.bincount(strata, usual & in_q)
        return np.where(in_q, of_p[strata] > 0, odds * (of_q / of_p.clip(1e-300))[strata].clip(0, 1e30)) * usual

    def residuals(self, values: Floats) -> Floats:
        """What is left by p's mean given the conditions: a ridge regression, and trees on its errors."""
        scale, of_p = abs(values).max() or 1, self._generator.permutation(np.flatnonzero(~self._in_q))
        values, residuals = values / scale - np.mean(values[of_p] / scale), np.zeros(len(values))
        for held_out, learned in self._folds(of_p):
            errors = values - _ridge(self._terms, values, learned)
            residuals[held_out] = (errors - boosted(self._ranks, errors, learned, _BOOSTING))[held_out]
        return residuals * scale

    def signs(self, values: Floats, residuals: Floats) -> Floats:
        """1 where a value is likelier in q than in p under its conditions, −1 where less so, as trees learn it."""
        ranks, signs = np.vstack([ranks_of(np.array([values, residuals])), self._ranks]), np.zeros(len(values))
        surprise = self._in_q - expit(self.log_odds)
        for held_out, learned in self._folds(self._balanced()):
            signs[held_out] = np.sign(boosted(ranks, surprise, learned, _BOOSTING))[held_out]
        return signs

    @property
    def _label_columns(self) -> list[int]:
        return [at for at, variable in enumerate(self._conditions.variables) if variable.labels]

    def _balanced(self) -> Integers:
        """Equally many rows of each table, in random order."""
        sides = [self._generator.permutation(np.flatnonzero(side)) for side in (~self._in_q, self._in_q)]
        return self._generator.permutation(np.concatenate([side[: min(map(len, sides))] for side in sides]))

    def _folds(self, rows: Integers) -> Iterator[tuple[Mask, Integers]]:
        for fold in range(_FOLDS):
            if len(learned := rows[self._fold[rows] != fold][: self._most_rows]):
                yield self._fold == fold, learned


def _terms(conditions: Conditions) -> Singles:
    """Each number with its square and its gaps, and the indicators of the commonest labels."""
    terms = [np.zeros((1, len(conditions.in_q)))]
    for variable, values in zip(conditions.variables, conditions.values, strict=True):
        present = np.isfinite(values)
        if variable.labels:
            labels, counts = np.unique(values[present], return_counts=True)
            common = np.argsort(-counts, kind="stable")[: min(_MOST_INDICATORS, np.count_nonzero(counts >= 10))]
            terms.append(values == labels[common, None])
        else:
            standard = standardised(values[None])
            terms.append(np.vstack([standard, standard.clip(-3, 3) ** 2 / 2]))
        terms += [] if present.all() else [~present[None]]
    return np.concatenate(terms, dtype=np.float32)


def _ridge(terms: Singles, values: Floats, learned: Integers) -> Floats:
    """Predicts centred values in all rows, with the penalty that generalised cross-validation chooses."""
    means, rows = terms[:, learned].mean(axis=1), len(learned)
    centred, target = (terms[:, learned] - means[:, None]).astype(float), values[learned]
    powers, axes = np.linalg.eigh(centred @ centred.T)
    pulls, penalties = axes.T @ (centred @ target), rows * np.logspace(3, -6, 19)[:, None]
    solutions = pulls / (powers + penalties)
    errors = target @ target - 2 * solutions @ pulls + solutions**2 @ powers
    free = (rows - 1 - (powers / (powers + penalties)).sum(axis=1)).clip(1e-9)
    weights = axes @ solutions[np.where(free > rows / 3, errors.clip(0) / free**2, np.inf).argmin()]
    return weights.astype(np.float32) @ terms - weights @ means
