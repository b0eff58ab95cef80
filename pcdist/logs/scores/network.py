"""A closer look at the one column that is off: a small network of sines, fitted by Levenberg and Marquardt.

Where joints move far, a polynomial leaves an error that hides most of an offset. A chain of links is a short
sum of sines of sums of angles, and any smooth function is a longer one.
"""

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.logs.scores.hypotheses import Hypothesis, Singles
from pcdist.logs.scores.relations import missed_inputs
from pcdist.logs.scores.score_set import ScoredRows, ScoreSet

_MOST_ROWS = 1200
_MOST_WEIGHTS, _ROWS_PER_WEIGHT = 150, 8
_STEPS, _ATTEMPTS = 30, 8
"""A step costs rows times weights squared, so these limits keep a fit to a fraction of a second."""
_DECAY = 0.05
"""A prior on the weights, in units of the error that is left."""


def closer_scores(
    score_set: ScoreSet,
    hypothesis: Hypothesis,
    earlier: Integers,
    covariate: NDArray[np.bool_],
    later: Integers,
    generator: np.random.Generator,
) -> list[Singles]:
    """The scores of a residual's hypothesis on both sets of rows, by a network that is fitted to the earlier."""
    target, residuals = hypothesis.columns[0], hypothesis.detail[0]
    columns = [column for column in (*residuals.columns.tolist(), *residuals.labels.tolist()) if column != target]
    batches = fitted, _ = score_set.batch(earlier), score_set.batch(later)
    rows = generator.permutation(np.flatnonzero(fitted.complete(residuals.columns)))[:_MOST_ROWS]
    inputs, values = _inputs(fitted, columns)[:, rows], _inputs(fitted, [target])[0, rows]
    covariate = covariate[rows].astype(np.float32)
    network = Network(inputs, values, covariate, generator)

    # What the polynomial's error hid may show in the network's.
    numbers = [column for column in range(len(fitted.values)) if fitted.margin(column).standard is not None]
    if len(others := np.setdiff1d(numbers, [target, *columns])):
        errors, candidates = network.scores(inputs, values)[:1], _inputs(fitted, others.tolist())[:, rows]
        if len(missed := others[missed_inputs(errors, inputs, candidates)]):
            columns += missed.tolist()
            network = Network(_inputs(fitted, columns)[:, rows], values, covariate, generator)
    return [
        network.scores(_inputs(batch, columns), _inputs(batch, [target])[0]) * batch.complete(residuals.columns)
        for batch in batches
    ]


def _inputs(batch: ScoredRows, columns: list[int]) -> Singles:
    """Numbers, with the median for a gap, and the indicators of labels."""
    margins = batch.margins(columns)
    parts = [each.basis if each.standard is None else np.nan_to_num(each.standard)[None] for each in margins]
    return np.vstack([np.empty((0, batch.values.shape[1]), np.float32), *parts])


def _huber_roots(errors: Singles) -> Singles:
    """The square roots of Huber's weights, under which a glitch does not bend the fit."""
    bound = 5 * np.median(abs(errors)) + 1e-6
    return np.sqrt(bound / abs(errors).clip(bound))


class Network:
    """target ≈ v · [inputs, 1] + Σ a sin(w · [inputs, 1]) + c × covariate. The residual keeps the last term."""

    def __init__(
        self, inputs: Singles, target: Singles, covariate: Singles, generator: np.random.Generator
    ) -> None:
        self._means, self._scales = inputs.mean(axis=1, keepdims=True), inputs.std(axis=1, keepdims=True) + 1e-6
        terms = self._terms(inputs)
        self._sines = max(min(_MOST_WEIGHTS, len(target) // _ROWS_PER_WEIGHT) // (len(terms) + 1) - 1, 1)
        inner = generator.normal(size=(self._sines, len(terms))) * np.append([len(terms) ** -0.5] * len(inputs), 2)
        self._weights = np.concatenate(
            [inner.ravel(), 0.05 * generator.normal(size=self._sines), np.zeros(len(terms) + 1)]
        ).astype(np.float32)
        self._fit(terms, target, covariate - covariate.mean())
        self._spread = (
            np.median(abs(self._errors(self._weights, terms, target, covariate - covariate.mean()))) * 1.5 + 1e-6
        )

    def scores(self, inputs: Singles, target: Singles) -> Singles:
        """The residual, and its square."""
        residuals = self._errors(self._weights, self._terms(inputs), target, np.float32(0)) / self._spread
        return np.array([np.arcsinh(residuals / 4) * 4, residuals.clip(-4, 4) ** 2], np.float32)

    def _fit(self, terms: Singles, target: Singles, covariate: Singles) -> None:
        """Each step solves (JᵀJ + (damping + decay) I) step = Jᵀe − decay × weights, for slopes J and errors e."""
        damping, errors = 1e-2 * len(target), self._errors(self._weights, terms, target, covariate)
        for _ in range(_STEPS):
            roots = _huber_roots(errors)
            slopes, weighted_errors = self._slopes(terms, covariate) * roots, errors * roots
            products, decay = (slopes @ slopes.T).astype(float), _DECAY * float(np.mean(weighted_errors**2))
            pull, loss = slopes @ weighted_errors - decay * self._weights, (weighted_errors**2).sum()
            damping = max(damping, 1e-6 * np.diag(products).mean())
            for _ in range(_ATTEMPTS):
                # Not by Cholesky: rounding in single precision can outweigh the damping. Such a step just fails.
                step = np.linalg.solve(products + (damping + decay) * np.eye(len(pull)), pull)
                weights = (self._weights + step).astype(np.float32)
                errors = self._errors(weights, terms, target, covariate)
                if ((errors * roots) ** 2).sum() < loss:
                    self._weights, damping = weights, damping / 3
                    break
                damping *= 4
            else:
                return

    def _terms(self, inputs: Singles) -> Singles:
        return np.vstack([(inputs - self._means) / self._scales, np.ones(inputs.shape[1], np.float32)])

    def _parts(self, weights: Singles) -> list[Singles]:
        """w, a, v and c."""
        terms = len(self._means) + 1
        inner, *others = np.split(weights, np.cumsum([self._sines * terms, self._sines, terms]))
        return [inner.reshape(self._sines, terms), *others]

    def _errors(
        self, weights: Singles, terms: Singles, target: Singles, covariate: Singles | np.float32
    ) -> Singles:
        inner, outer, linear, offset = self._parts(weights)
        return target - outer @ np.sin(inner @ terms) - linear @ terms - offset * covariate

    def _slopes(self, terms: Singles, covariate: Singles) -> Singles:
        inner, outer, _, _ = self._parts(self._weights)
        angles = inner @ terms
        of_inner = (outer[:, None] * np.cos(angles))[:, None] * terms
        return np.vstack([of_inner.reshape(-1, len(covariate)), np.sin(angles), terms, covariate])
