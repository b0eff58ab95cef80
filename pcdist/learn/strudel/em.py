"""Weights for a fixed structure: by counting for one component, and by EM on shared flows for several."""

import time

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.flows.evaluator import Flows, Rows, flows, mixed, padded
from pcdist.circuit.flows.structure import Mixture, choice_sizes, normalised
from pcdist.computation import Shard, State

TOLERANCE = 1e-4
"""EM stops at an iteration that gains less than this, in nats per row."""
CLUSTERING_ROUNDS = 4
"""Of k-means. It only gives EM its start."""


class Fitting:
    """Rows that have been sent through a structure once, for any number of EM runs.

    A run's state has `weights`, `shares`, `score`, `iterations`, `max_iterations` and, for a bootstrap sample,
    its `resampling` seed. The score is the mean log-likelihood of the validation rows, or else of the training
    rows. Rows outside the structure's support take no edge, and do not count.
    """

    def __init__(
        self, structure: Circuit, train: Rows, validation: Rows | None, pseudocount: float, shrinkage: float
    ) -> None:
        self.structure, self.pseudocount = structure, pseudocount
        self.train: Flows = flows(structure, train)
        self.judge: Flows = self.train if validation is None else flows(structure, validation)
        sizes = choice_sizes(structure)
        even = np.repeat(pseudocount / sizes, sizes)[:, None]
        pooled = normalised(structure, self.train.parameter_sums(np.ones((len(train), 1))) + even)
        self.single = Mixture(structure, pooled, np.ones(1))
        self.prior = even + shrinkage * pooled

    def started(self, parts: Floats, run: State) -> State:
        """A run's first state, from each component's part in each row."""
        return self._maximised(parts, {**run, "iterations": 0})

    def advance(self, state: State, seconds: float) -> Shard:
        """EM iterations, for as long as they improve the score."""
        deadline = time.perf_counter() + seconds
        while state["iterations"] < state["max_iterations"]:
            parts = self.parts(state["weights"], state["shares"])
            following = self._maximised(parts, {**state, "iterations": state["iterations"] + 1})
            if following["score"] < state["score"] + TOLERANCE:
                break
            state = following
            if time.perf_counter() >= deadline:
                return Shard(state)
        return Shard(state, finished=True)

    def parts(self, weights: Floats, shares: Floats) -> Floats:
        """The E-step: each component's part in each training row."""
        return _mixed(self.train, weights, shares)[1]

    def _score(self, weights: Floats, shares: Floats) -> float:
        log_likelihoods = _mixed(self.judge, weights, shares)[0][self.judge.possible]
        return float(log_likelihoods.sum() / max(len(log_likelihoods), 1))

    def _maximised(self, parts: Floats, state: State) -> State:
        repeats = self.train.possible.astype(np.float64)
        if state.get("resampling") is not None:
            drawn = np.random.default_rng(state["resampling"]).integers(len(parts), size=len(parts))
            repeats *= np.bincount(drawn, minlength=len(parts))
        parts = parts * repeats[:, None]
        weights = normalised(self.structure, self.train.parameter_sums(parts) + self.prior)
        shares = parts.sum(axis=0) + self.pseudocount / parts.shape[1]
        shares /= shares.sum()
        return {**state, "weights": weights, "shares": shares, "score": self._score(weights, shares)}


def clusters(rows: Rows, count: int, generator: np.random.Generator) -> Floats:
    """Rows by clusters, with one 1 in each row: a few rounds of k-means from rows picked at random."""
    points = rows.astype(np.float32)
    centres = points[generator.choice(len(points), count, replace=count > len(points))]
    for _ in range(CLUSTERING_ROUNDS):
        nearest = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
        members = np.eye(count, dtype=np.float32)[nearest]
        sizes = members.sum(axis=0)[:, None]
        centres = np.where(sizes > 0, members.T @ points / np.maximum(sizes, 1), centres)
    return members.astype(np.float64)


def _mixed(routed: Flows, weights: Floats, shares: Floats) -> tuple[Floats, Floats]:
    return mixed(routed.row_sums(padded(np.log(weights))), shares)
