"""Sets each Monte Carlo estimator beside the exact L1: its error and its time, against the sample size.

    python examples/evaluate_estimators.py estimators.png

This redoes the evaluation of M. Neumann's thesis, "L1 Metric for Probabilistic Circuits", through the API: a fine
and a coarse tree are learned from each table, with the thesis's settings. It needs matplotlib, and a running
`pcdist serve`, at PCDIST_URL or else on this machine.
"""

import argparse
import math
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcdist import Distance, Estimator, PcdistError
from pcdist.client import Client

DATA = Path(__file__).with_name("data")
TREES = {
    "synthetic_robot": [(800, 0.01), (600, 0.1)],
    "iris": [(100, 0.05), (20, 0.1)],
    "wine": [(100, 0.05), (20, 0.1)],
    "breast_cancer": [(100, 0.4), (100, 0.6)],
}
"""For each table's p and q: the fewest samples per quantile, and per leaf."""
COLOURS: dict[Estimator, str] = {"mixture": "#0072b2", "indicator": "#e69f00", "uniform": "#cc79a7"}

Runs = dict[int, list[Distance]]
"""By sample size, one estimate for each seed."""


class Evaluation(NamedTuple):
    table: str
    exact: Distance
    estimates: dict[Estimator, Runs]

    def error(self, runs: list[Distance]) -> float:
        """The root of the mean squared error."""
        return math.sqrt(statistics.fmean((run.l1 - self.exact.l1) ** 2 for run in runs))

    def holds(self, run: Distance) -> bool:
        return run.lower <= self.exact.upper and self.exact.lower <= run.upper


def evaluate(client: Client, table: str, sizes: list[int], seeds: int) -> Evaluation:
    dataset = client.upload_dataset(DATA / f"{table}.csv.gz")
    p, q = (
        client.learn(dataset, learner={"min_samples_per_quantile": quantile, "min_samples_per_leaf": leaf})
        for quantile, leaf in TREES[table]
    )
    # The service keeps the union, so the uniform estimator's times do not include it.
    client.support_union(p, q)

    def runs(estimator: Estimator, size: int) -> list[Distance]:
        # Sizes do not share seeds, or a small run would be the start of a larger one.
        numbers = range(size * seeds, (size + 1) * seeds)
        return [client.estimate_l1(p, q, estimator=estimator, samples=size, seed=seed) for seed in numbers]

    estimates = {estimator: {size: runs(estimator, size) for size in sizes} for estimator in COLOURS}
    return Evaluation(table, client.l1(p, q), estimates)


def report(evaluation: Evaluation) -> None:
    exact = evaluation.exact
    print(f"{evaluation.table}: L1 = {exact.l1:.6f} ({exact.guarantee}, {milliseconds([exact]):.1f} ms)")
    for estimator, by_size in evaluation.estimates.items():
        size, largest = max(by_size.items())
        held = [evaluation.holds(run) for runs in by_size.values() for run in runs]
        print(
            f"  {estimator:<9}  {size:,} samples: error {evaluation.error(largest):.1e}, "
            f"{milliseconds(largest):.1f} ms; {sum(held)} of {len(held)} intervals hold the exact value"
        )


def milliseconds(runs: list[Distance]) -> float:
    return 1000 * statistics.median(run.seconds for run in runs)


def draw(evaluation: Evaluation, values: Axes, errors: Axes, times: Axes) -> None:
    for estimator, by_size in evaluation.estimates.items():
        sizes, first = list(by_size), [runs[0] for runs in by_size.values()]
        colour = COLOURS[estimator]
        values.plot(sizes, [run.l1 for run in first], ".-", color=colour, label=estimator)
        values.fill_between(
            sizes, [run.lower for run in first], [run.upper for run in first], color=colour, alpha=0.15, lw=0
        )
        errors.loglog(sizes, [evaluation.error(runs) for runs in by_size.values()], ".-", color=colour)
        times.loglog(sizes, [milliseconds(runs) for runs in by_size.values()], ".-", color=colour)
    values.axhline(evaluation.exact.l1, color="black", linestyle="--", linewidth=1, label="exact L1")
    times.axhline(milliseconds([evaluation.exact]), color="black", linestyle="--", linewidth=1)
    values.set_title(f"{evaluation.table.replace('_', ' ')}: L1 = {evaluation.exact.l1:.4f}")
    times.set_xlabel("samples from each circuit")


def plot(evaluations: list[Evaluation], path: Path) -> None:
    figure = Figure(figsize=(12, 8), layout="constrained")
    grid = figure.subplots(3, len(evaluations), sharex=True, sharey="row", squeeze=False)
    for evaluation, column in zip(evaluations, grid.T, strict=True):
        draw(evaluation, *column)
    labels = ["L1 and 95% interval, one seed", "root mean squared error", "median time (ms)"]
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plot", type=Path, help="where the plot goes: a .png, .svg or .pdf file")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 300, 1000, 3000, 10_000, 30_000, 100_000])
    parser.add_argument("--seeds", type=int, default=20, help="the runs at each size")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        evaluations = []
        with Client() as client:
            for table in TREES:
                evaluations.append(evaluate(client, table, sorted(arguments.sizes), arguments.seeds))
                report(evaluations[-1])
        plot(evaluations, arguments.plot)
    except (PcdistError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
