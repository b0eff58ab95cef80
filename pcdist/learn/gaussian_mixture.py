"""Learns a mixture whose components are one Gaussian over all numbers, times a frequency table for each label.

scikit-learn fits the Gaussians of each size. It knows no labels, so EM over both then lets those pull too.
"""

import math
import time
import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.multivariate import Normal
from pcdist.circuit.variables import Variable
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.learn.options import GaussianMixtureOptions
from pcdist.learn.refit.widths import CONSTANT_SCALE
from pcdist.table.table import Table

MOST_NUMBERS = 500
"""Columns. A covariance grows with their square."""
SEARCH_CELLS, FEWEST_SEARCH_ROWS = 200_000, 5000
"""The sizes are compared on a sample of about this many cells. The best is then refined on all rows."""
PATIENCE = 3
"""Sizes in a row that may fail to lower BIC."""
STARTS = 3
"""For each size, since EM may end in a poor local optimum."""
LABEL_PASSES, FINAL_PASSES = 50, 5
"""Of EM: at most so many on the sample, for the labels to pull, and then so many on all rows."""
SETTLED = 1e-4
"""Nats per row."""
FLOOR = 1e-6
"""Added to every variance, as a share of its column's."""
BLOCK_ROWS = 2**14
"""Bounds the memory of a pass."""


class _GaussianMixture(NamedTuple):
    """In standardised units. `tables` is [label, component], with the labels of all columns one after another."""

    weights: Floats
    means: Floats
    covariances: Floats
    tables: Floats


class GaussianMixtureLearning(Computation[Circuit]):
    """One shard. A step fits one size, or makes one pass over all rows."""

    def __init__(self, table: Table, options: GaussianMixtureOptions) -> None:
        self._table, self._options = table, options
        self._numeric = np.array([variable.kind != "symbolic" for variable in table.variables])
        self._symbolic = [variable for variable in table.variables if variable.kind == "symbolic"]
        self._label_counts = np.array([len(variable.labels) for variable in self._symbolic], np.int64)
        if self._numeric.sum() > MOST_NUMBERS:
            raise LimitExceeded(f"`gaussian_mixture` takes at most {MOST_NUMBERS} numeric columns. `drop` some.")
        if table.rows < (fewest := max(options.components or 1, 2)):
            raise InvalidTable(f"This mixture needs at least {fewest} rows, but the table has {table.rows}.")
        if not 1e-100 < self._scales.min(initial=1) <= self._scales.max(initial=1) < 1e100:
            raise InvalidTable("A column's variance is too large or too small for a float. Give it another unit.")

    def start(self) -> Round:
        return Round(shards=[Shard({"size": self._options.components or 1, "bic": math.inf, "misses": 0})])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        while True:
            if "passes" not in state:
                state = self._tried(state)
            else:
                refined, _ = self._improved(_GaussianMixture(*state["best"]), slice(None))
                state = state | {"best": list(refined), "passes": state["passes"] - 1}
            if state.get("passes") == 0 or time.perf_counter() >= deadline:
                return Shard(state, finished=state.get("passes") == 0)

    def report(self, current: Round) -> Report[Circuit]:
        if current.shards:
            return Report(min(current.shards[0].state["size"] / self._options.max_components, 0.95), None)
        return Report(1.0, self._circuit(_GaussianMixture(*current.summary["shards"][0]["best"])))

    @cached_property
    def _values(self) -> Floats:
        """A whole number stands for the unit around it, or else components would collapse onto its values."""
        values = self._table.values[:, self._numeric]
        whole = np.array([variable.kind == "integer" for variable in self._table.variables])[self._numeric]
        values[:, whole] += self._random().uniform(-0.5, 0.5, (len(values), whole.sum()))
        return values

    @cached_property
    def _centres(self) -> Floats:
        return self._values.mean(axis=0)

    @cached_property
    def _scales(self) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            constant = np.ptp(self._values, axis=0) == 0
            of_constants = CONSTANT_SCALE / math.sqrt(FLOOR) * np.maximum(np.abs(self._centres), 1)
            return np.where(constant, of_constants, self._values.std(axis=0))

    @cached_property
    def _labels(self) -> np.ndarray:
        first = self._label_counts.cumsum() - self._label_counts
        return self._table.values[:, ~self._numeric].astype(np.int64) + first

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self._options.seed)

    def _tried(self, state: State) -> State:
        """Fit the next size, and keep it if its BIC is the lowest so far."""
        size, options = state["size"], self._options
        count = max(SEARCH_CELLS // len(self._numeric), FEWEST_SEARCH_ROWS)
        rows = np.sort(self._random().permutation(self._table.rows)[:count])
        mixture, before = self._first(size, rows), -math.inf
        for _ in range(LABEL_PASSES if self._symbolic else 1):
            mixture, likelihood = self._improved(mixture, rows)
            if likelihood - before < SETTLED:
                break
            before = likelihood
        numbers = int(self._numeric.sum())
        parameters = size * (1 + numbers * (numbers + 3) / 2 + (self._label_counts - 1).sum()) - 1
        bic = float(parameters * math.log(len(rows)) - 2 * len(rows) * likelihood)
        if bic < state["bic"]:
            state = state | {"best": list(mixture), "bic": bic, "misses": 0}
        else:
            state = state | {"misses": state["misses"] + 1}
        # A component with no more rows than numbers has no covariance to speak of.
        most = min(options.max_components, len(rows) // (2 * numbers + 2))
        if options.components or size >= most or state["misses"] == PATIENCE:
            return state | {"passes": FINAL_PASSES if len(rows) < self._table.rows else 0}
        return state | {"size": min(size + max(size // 5, 1), most)}

    def _first(self, size: int, rows: np.ndarray) -> _GaussianMixture:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        shape = self._label_counts.sum(), size
        if not self._numeric.any():
            # Equal components would stay equal.
            tables = self._shares(self._random().uniform(1, 2, shape))
            return _GaussianMixture(np.full(size, 1 / size), np.empty((size, 0)), np.empty((size, 0, 0)), tables)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = GaussianMixture(size, reg_covar=FLOOR, n_init=STARTS, random_state=self._options.seed)
            model.fit((self._values[rows] - self._centres) / self._scales)
        return _GaussianMixture(model.weights_, model.means_, model.covariances_, self._shares(np.ones(shape)))

    def _improved(self, mixture: _GaussianMixture, rows: np.ndarray | slice) -> tuple[_GaussianMixture, float]:
        """One step of EM, and the mean log-likelihood before it."""
        values, labels = self._values[rows], self._labels[rows]
        counts, sums, squares, tables = map(np.zeros_like, mixture)
        total = 0.0
        for first in range(0, len(values), BLOCK_ROWS):
            block = (values[first : first + BLOCK_ROWS] - self._centres) / self._scales
            logs = _log_parts(mixture, block, labels[first : first + BLOCK_ROWS])
            likelihoods = np.logaddexp.reduce(logs, axis=1, keepdims=True)
            parts, total = np.exp(logs - likelihoods), total + likelihoods.sum()
            counts, sums = counts + parts.sum(axis=0), sums + parts.T @ block
            for component, part in enumerate(parts.T):
                squares[component] += (block.T * part) @ block
                for column in labels[first : first + BLOCK_ROWS].T:
                    tables[:, component] += np.bincount(column, part, len(tables))
        counts += 1e-12
        means = sums / counts[:, None]
        covariances = squares / counts[:, None, None] - means[:, :, None] * means[:, None]
        covariances += FLOOR * np.eye(means.shape[1])
        # One more row, spread over its labels, leaves none of them impossible.
        tables += 1 / np.repeat(self._label_counts, self._label_counts)[:, None]
        return _GaussianMixture(counts / counts.sum(), means, covariances, self._shares(tables)), total / len(
            values
        )

    def _shares(self, tables: Floats) -> Floats:
        return np.concatenate([tables[:0], *(table / table.sum(axis=0) for table in self._by_column(tables))])

    def _by_column(self, tables: Floats) -> list[Floats]:
        return np.split(tables, self._label_counts.cumsum())[:-1]

    def _circuit(self, mixture: _GaussianMixture) -> Circuit:
        names = [variable.name for variable in self._table.variables if variable.kind != "symbolic"]
        builder = CircuitBuilder([*(Variable(name, "continuous") for name in names), *self._symbolic])
        components = []
        for mean, covariance, shares in zip(mixture.means, mixture.covariances, mixture.tables.T, strict=True):
            factors = [
                builder.discrete(variable.name, dict(zip(variable.labels, table.tolist(), strict=True)))
                for variable, table in zip(self._symbolic, self._by_column(shares), strict=True)
            ]
            if names:
                moments = self._centres + self._scales * mean, covariance * np.outer(self._scales, self._scales)
                factors.append(builder.multivariate_gaussian(names, *moments))
            components.append(builder.product(factors) if len(factors) > 1 else factors[0])
        return builder.build(builder.sum(components, mixture.weights.tolist()))


def _log_parts(mixture: _GaussianMixture, numbers: Floats, labels: np.ndarray) -> Floats:
    """[row, component]: the log of its weight times its density."""
    variables = np.arange(numbers.shape[1])
    moments = zip(mixture.means, mixture.covariances, strict=True)
    densities = [Normal(variables, mean, covariance).log_density(numbers) for mean, covariance in moments]
    tables = np.log(mixture.tables)
    return sum((tables[column] for column in labels.T), np.log(mixture.weights) + np.transpose(densities))
