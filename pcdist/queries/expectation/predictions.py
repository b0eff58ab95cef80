"""The expected prediction of a regression circuit on rows with missing values (Khosravi et al. 2019)."""

import math
import os
import time

import numpy as np

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.regression import RegressionCircuit
from pcdist.computation import Computation, Report, Round, Shard, State, run
from pcdist.formats.regression import load_regression
from pcdist.queries.answers import ExpectedPredictions
from pcdist.queries.expectation.plan import ExpectationPlan, Planner
from pcdist.queries.rows import RowsLike, encode_rows
from pcdist.runtime.kernel import inner_kernel

TERMS_PER_CALL = 10_000_000


def expected_predictions(
    circuit: CircuitLike, regression: RegressionCircuit | str | os.PathLike[str], rows: RowsLike
) -> ExpectedPredictions:
    """For each row, the regression circuit's mean score over what the row lacks, as `circuit` distributes that.

        pcdist.expected_predictions(circuit, "insurance.circuit", [{"x1": 1, "x7": 0}]).predictions

    The circuit must follow the regression circuit's vtree. It need not be deterministic, so mixtures work.
    """
    model = regression if isinstance(regression, RegressionCircuit) else load_regression(regression)
    distribution = as_circuit(circuit)
    return run(Expectation(distribution, model, encode_rows(distribution, rows)))


class Expectation(Computation[ExpectedPredictions]):
    """`rows` are as `encode_rows` gives them. The constructor pairs the two circuits, or says why it cannot."""

    def __init__(self, circuit: Circuit, regression: RegressionCircuit, rows: Floats) -> None:
        self.circuit, self.bias, self.rows = circuit, regression.bias, np.require(rows, np.float64, ["C", "W"])
        self.plan = Planner(circuit, regression).plan()

    def start(self) -> Round:
        return Round(shards=[Shard({"scores": np.zeros((0, len(self.bias)))})])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline, batches, done = time.perf_counter() + seconds, [state["scores"]], len(state["scores"])
        step = 1 + TERMS_PER_CALL // (self.circuit.edges + (len(self.plan.left) if self.plan else 1))
        while len(batches) == 1 or (done < len(self.rows) and time.perf_counter() < deadline):
            batches.append(self._scores(self.rows[done : done + step]))
            done += len(batches[-1])
        return Shard({"scores": np.vstack(batches)}, finished=done == len(self.rows))

    def gather(self, finished: Round) -> Round:
        return Round(finished.shards[0].state)

    def report(self, current: Round) -> Report[ExpectedPredictions]:
        if current.shards:
            return Report(len(current.shards[0].state["scores"]) / max(len(self.rows), 1), None)
        predictions = [None if math.isnan(row[0]) else row for row in current.summary["scores"].tolist()]
        warnings = []
        if impossible := predictions.count(None):
            warnings.append(
                f"{impossible:,} of the rows, first rows[{predictions.index(None)}], have probability 0 in the "
                "circuit, and so have no expected prediction."
            )
        return Report(1.0, ExpectedPredictions(predictions=predictions, warnings=warnings))

    def _scores(self, rows: Floats) -> Floats:
        """bias + P(satisfied | observed) · E[score | satisfied, observed]. NaN for an impossible row."""
        log_satisfied, means = np.full(len(rows), -math.inf), np.zeros((len(rows), len(self.bias)))
        if self.plan:
            pairs = len(self.plan.variable)
            _expect(self.plan, rows, np.zeros(pairs), np.zeros((pairs, len(self.bias))), log_satisfied, means)
        with np.errstate(invalid="ignore"):
            return self.bias + np.exp(log_satisfied - evaluate(self.circuit, rows)[1])[:, None] * means


@inner_kernel
def _expect(
    plan: ExpectationPlan, rows: Floats, logs: Floats, means: Floats, root_logs: Floats, root_means: Floats
) -> None:
    """A term multiplies its factors' probabilities and adds their means. A pair averages its terms' means."""
    outputs = means.shape[1]
    for row in range(len(rows)):
        for pair in range(1, len(logs)):
            first, last, largest = plan.start[pair], plan.start[pair + 1], -math.inf
            observed = rows[row, plan.variable[pair]] if plan.variable[pair] >= 0 else math.nan
            if observed != observed or observed == plan.value[pair]:
                for term in range(first, last):
                    largest = max(largest, plan.log_weight[term] + logs[plan.left[term]] + logs[plan.right[term]])
            logs[pair], total = largest, 0.0
            for output in range(outputs):
                means[pair, output] = 0.0
            if largest == -math.inf:
                continue
            for term in range(first, last):
                left, right = plan.left[term], plan.right[term]
                log = plan.log_weight[term] + logs[left] + logs[right]
                if log > -math.inf:
                    share = 1.0 if log == largest else math.exp(log - largest)
                    total += share
                    for output in range(outputs):
                        score = plan.scores[plan.score[term], output] + means[left, output] + means[right, output]
                        means[pair, output] += share * score
            if total != 1.0:
                logs[pair] += math.log(total)
                for output in range(outputs):
                    means[pair, output] /= total
        root_logs[row] = logs[-1]
        for output in range(outputs):
            root_means[row, output] = means[-1, output]
