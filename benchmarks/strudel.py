"""Strudel on nine density-estimation datasets, beside the figures of Dang, Vergari and Van den Broeck (2020).

    python -m benchmarks.strudel [DATASET...]

It runs on one thread, and reports CPU seconds. Settings are chosen on the validation rows alone.
"""

import os

os.environ.update(PCDIST_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import json
import math
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from rich.console import Console
from rich.table import Table as Grid
from scipy.special import logsumexp

import pcdist
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Graph, Points
from pcdist.circuit.flows.evaluator import flow_evaluator
from pcdist.circuit.flows.structure import Mixture, joined, separated
from pcdist.learn.strudel.options import MAX_CIRCUIT_NODES
from pcdist.runtime.kernel import inner_kernel
from pcdist.table.table import Table

Value = TypeVar("Value")
Row = dict[str, Any]

DATA = Path(__file__).resolve().parents[2] / "shared" / "public" / "density"
RESULTS = Path(__file__).resolve().parent / "results" / "strudel.json"


class Paper(NamedTuple):
    single: float
    em: float
    bagged_em: float
    size: int
    seconds: int
    """To learn the single circuit, on the authors' hardware."""
    best: float
    """Of the four learners that the authors' slides compare."""


PAPER = {
    "nltcs": Paper(-6.06, -6.07, -6.06, 4_373, 42, -6.03),
    "plants": Paper(-13.72, -13.22, -12.98, 119_194, 1_911, -12.97),
    "baudio": Paper(-42.26, -41.20, -41.50, 55_675, 848, -40.13),
    "jester": Paper(-55.30, -54.24, -55.03, 27_713, 280, -53.08),
    "bnetflix": Paper(-58.68, -57.93, -58.69, 27_173, 436, -56.91),
    "accidents": Paper(-29.46, -29.05, -28.73, 75_363, 3_394, -26.88),
    "pumsb_star": Paper(-25.28, -24.39, -24.12, 108_876, 4_737, -22.66),
    "dna": Paper(-87.10, -87.15, -86.22, 17_507, 87, -80.44),
    "bbc": Paper(-258.96, -256.53, -254.41, 29_532, 2_136, -253.13),
}
MODELS = ("single", "em", "bagged_em")
SINGLE_SETTINGS: list[Row] = [{}, {"split_depth": 2}, {"split_depth": 3}]


def timed(work: Callable[..., Value], *arguments: Any, **options: Any) -> tuple[Value, float]:
    began = time.process_time()
    return work(*arguments, **options), time.process_time() - began


def learned(tables: list[Table], learner: str, settings: Row) -> Row:
    train, validation, test = tables
    circuit, seconds = timed(pcdist.fit, train, learner, validation=validation, **settings)
    structure, weights, shares = separated(circuit)
    sum_edges = int(np.diff(structure.graph.start)[structure.graph.kind == SUM].sum())
    size = {"sum_edges": sum_edges} if learner == "strudel" else {"components": len(shares)}
    return {
        "settings": settings,
        "validation": pcdist.mean_log_likelihood(circuit, validation),
        "test": pcdist.mean_log_likelihood(circuit, test),
        "nodes": circuit.nodes,
        "parameters": weights.size,
        **size,
        "seconds": seconds,
    }


def measured(dataset: str) -> Row:
    """The mixtures take the split depth that was best for the single circuit."""
    tables = [pcdist.load_table(DATA / f"{dataset}.{part}.data.gz") for part in ("train", "valid", "test")]
    singles = [learned(tables, "strudel", settings) for settings in SINGLE_SETTINGS]
    single = max(singles, key=lambda result: result["validation"])
    em = learned(tables, "strudel_mixture", single["settings"])
    bagged = learned(tables, "strudel_mixture", single["settings"] | {"bags": 10})
    if bagged["validation"] < em["validation"]:
        # Ten bags have a tenth of the room each, and here that costs more than bagging gains.
        larger = learned(tables, "strudel_mixture", bagged["settings"] | {"max_mixture_nodes": MAX_CIRCUIT_NODES})
        bagged = max(bagged, larger, key=lambda result: result["validation"])
    return {
        "dataset": dataset,
        "paper": PAPER[dataset]._asdict(),
        "single_with_defaults": singles[0],
        "single": single | {"seconds_for_all_settings": sum(result["seconds"] for result in singles)},
        "em": em,
        "bagged_em": bagged,
        "shared_flows": shared_flows(tables[0], tables[2]),
        "peak_megabytes_so_far": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        / (2**20 if sys.platform == "darwin" else 2**10),
    }


def shared_flows(train: Table, test: Table) -> Row:
    """30 components on 200 splits: shared flows, against a bottom-up pass for each, and against flows for each."""
    circuit = pcdist.fit(
        train, "strudel_mixture", components=30, max_splits=200, max_iterations=1, max_nodes=30_000
    )
    rows = test.rows_for(circuit.variables)
    structure, weights, shares = separated(circuit)
    components = [joined(Mixture(structure, column[:, None], np.ones(1))) for column in weights.T]

    def mixture(each: Callable[[Circuit, Floats], Floats]) -> Floats:
        return logsumexp([each(component, rows) for component in components], axis=0, b=shares[:, None])

    for prepared in (circuit, *components):
        by_flows(prepared, rows[:1])
    bottom_up(structure, rows[:1])
    shared, seconds = min((timed(by_flows, circuit, rows) for _ in range(3)), key=lambda run: run[1])
    passes, pass_seconds = timed(mixture, bottom_up)
    np.testing.assert_allclose(shared, passes, rtol=1e-10)
    return {
        "rows": len(rows),
        "seconds": seconds,
        "times_faster_than_passes": pass_seconds / seconds,
        "times_faster_than_separate_flows": timed(mixture, by_flows)[1] / seconds,
    }


def by_flows(circuit: Circuit, rows: Floats) -> Floats:
    evaluator = flow_evaluator(circuit)
    assert evaluator is not None
    return evaluator(rows)


def bottom_up(circuit: Circuit, rows: Floats) -> Floats:
    graph = circuit.graph._replace(weight=np.log(circuit.graph.weight))
    points = circuit.points._replace(mass=np.log(circuit.points.mass))
    answers = np.empty(len(rows))
    _bottom_up(graph, points, rows, np.empty(circuit.nodes), answers)
    return answers


@inner_kernel
def _bottom_up(graph: Graph, points: Points, rows: Floats, logs: Floats, answers: Floats) -> None:
    """The usual pass over all nodes, with weights as logarithms. Terms that are 0 cost no exp and no log."""
    for row in range(len(rows)):
        for node in range(len(logs)):
            log = 0.0 if graph.kind[node] == PRODUCT else -math.inf
            if graph.kind[node] == LEAF:
                for point in range(points.start[node], points.start[node + 1]):
                    log = points.mass[point] if points.value[point] == rows[row, graph.variable[node]] else log
            for edge in range(graph.start[node], graph.start[node + 1]):
                term = graph.weight[edge] + logs[graph.child[edge]]
                if graph.kind[node] == PRODUCT:
                    log += term
                else:
                    log = max(log, term) if min(log, term) == -math.inf else np.logaddexp(log, term)
            logs[node] = log
        answers[row] = logs[-1]


def show(rows: list[Row]) -> None:
    headings = ("dataset", "single", "EM", "bagged EM", "best", "sum edges", "seconds", "flows", "peak MB")
    grid = Grid(*headings, caption="In brackets: the paper. Its seconds are from other hardware.")
    for row in rows:
        paper, single = row["paper"], row["single"]
        grid.add_row(
            row["dataset"],
            *(f"{row[model]['test']:.2f} ({paper[model]:.2f})" for model in MODELS),
            f"({paper['best']:.2f})",
            f"{single['sum_edges']:,} ({paper['size']:,})",
            f"{single['seconds']:.1f} ({paper['seconds']:,})",
            f"{row['shared_flows']['times_faster_than_passes']:.0f}×",
            f"{row['peak_megabytes_so_far']:.0f}",
        )
    Console(width=160).print(grid)


def main(datasets: list[str]) -> None:
    if unknown := set(datasets) - set(PAPER):
        sys.exit(f"Unknown dataset {min(unknown)}. Known are {', '.join(PAPER)}.")
    if not DATA.is_dir():
        sys.exit(f"The datasets of UCLA-StarAI/Density-Estimation-Datasets are expected, gzipped, in {DATA}.")
    rows = {row["dataset"]: row for row in json.loads(RESULTS.read_text())} if RESULTS.exists() else {}
    # Compiling is no part of the learning time.
    pcdist.fit(pcdist.load_table(DATA / "nltcs.valid.data.gz"), "strudel_mixture", components=2, max_splits=2)
    RESULTS.parent.mkdir(exist_ok=True)
    for dataset in datasets:
        rows[dataset] = measured(dataset)
        RESULTS.write_text(json.dumps([rows[name] for name in PAPER if name in rows], indent=1) + "\n")
        print(f"{dataset} is done", file=sys.stderr, flush=True)
    show([rows[dataset] for dataset in datasets])


if __name__ == "__main__":
    main(sys.argv[1:] or list(PAPER))
