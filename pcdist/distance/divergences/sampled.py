"""Every divergence of any two circuits, as a mean over draws from both."""

import math
import time

import numpy as np
from scipy.special import entr, expit, ndtri

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.computation import Shard, State
from pcdist.distance.divergences.quantities import DivergenceOptions, Quantity
from pcdist.distance.monte_carlo.batches import log_ratios
from pcdist.distance.resolution import sampling_error

HIGHEST = {"bhattacharyya_coefficient": 1.0, "jensen_shannon": math.log(2)}
"""These are means of values between 0 and this, so their intervals hold at any sample size."""


class Sampled:
    """A state has the number of draws, and for each divergence their mean and their sum of squared deviations."""

    def __init__(self, p: Circuit, q: Circuit, options: DivergenceOptions) -> None:
        self._p, self._q, self._options = p, q, options
        self._batch = min(max(2**26 // (p.edges + q.edges + 1), 64), 8192)
        self._bias = sampling_error(p, q)

    def first_state(self) -> State:
        return {"drawn": 0, "moments": {}, "progress": 0.0}

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        drawn, moments, samples = state["drawn"], state["moments"], self._options.samples
        while drawn < samples:
            size = min(self._batch, samples - drawn)
            values = self._draw(size, np.random.default_rng([drawn, self._options.seed]))
            moments = {name: _merged(drawn, moments.get(name, [0.0, 0.0]), each) for name, each in values.items()}
            drawn += size
            if time.perf_counter() > deadline:
                break
        return Shard({"drawn": drawn, "moments": moments, "progress": drawn / samples}, drawn == samples)

    def quantities(self, state: State) -> dict[str, Quantity]:
        return {name: self._quantity(name, *moments) for name, moments in state["moments"].items()}

    def _draw(self, size: int, generator: np.random.Generator) -> dict[str, Floats]:
        sides = []
        for own, other in ((self._p, self._q), (self._q, self._p)):
            rows = sample_rows(own, size, generator)
            sides.append((evaluate(own, rows)[1], log_ratios(own, other, rows)))
        logs, ratios = np.array(sides).transpose(1, 0, 2)
        with np.errstate(over="ignore", invalid="ignore"):
            return {
                "kl": ratios[0],
                "reverse_kl": ratios[1],
                "entropy_p": -logs[0],
                "entropy_q": -logs[1],
                "cross_entropy": ratios[0] - logs[0],
                "reverse_cross_entropy": ratios[1] - logs[1],
                "bhattacharyya_coefficient": (1 / np.cosh(ratios / 2)).mean(axis=0),
                "jensen_shannon": math.log(2) - (entr(expit(ratios)) + entr(expit(-ratios))).mean(axis=0),
                "squared_l2": (np.exp(logs) - np.exp(logs - ratios)).sum(axis=0),
            }

    def _quantity(self, name: str, mean: float, squares: float) -> Quantity:
        samples, risk = self._options.samples, 1 - self._options.confidence
        if math.isinf(mean) and name != "squared_l2" and not self._bias:
            # One draw outside the other's support proves it.
            return Quantity.exact(math.inf, "monte_carlo")
        error = math.sqrt(squares / (samples - 1) / samples)
        if name in HIGHEST:
            # The empirical Bernstein bound of Maurer and Pontil (2009), on both sides.
            evidence = math.log(4 / risk)
            reach = (
                error * math.sqrt(2 * evidence) + 7 * HIGHEST[name] * evidence / (3 * (samples - 1)) + self._bias
            )
        else:
            reach = error * float(ndtri(1 - risk / 2))
        return Quantity(
            value=mean,
            lower=mean - reach if math.isfinite(reach) else -math.inf,
            upper=mean + reach,
            guarantee="statistical" if name in HIGHEST else "asymptotic",
            method="monte_carlo",
            standard_error=error,
        )


def _merged(count: int, moments: list[float], values: Floats) -> list[float]:
    mean, squares = moments
    if math.isinf(mean) or not np.isfinite(values).all():
        return [math.inf, math.inf]
    with np.errstate(over="ignore"):
        shift, total = values.mean() - mean, count + len(values)
        squares += len(values) * values.var() + (shift**2 * count * len(values) / total if count else 0.0)
    return [float(mean + shift * len(values) / total), float(squares)]
