"""Time and memory for trees of the size of large/arm, and of ten times that."""

import tempfile
from functools import partial
from pathlib import Path

import pcdist
from benchmarks.answers import SURE, check
from benchmarks.generated import arm_columns
from benchmarks.page import Figures, Part, duration, megabytes, table, target, times
from benchmarks.timing import first_and_repeated, isolated, median_seconds
from pcdist.circuit.pairing.pairs import pair
from pcdist.distance.comparable import comparable

TITLE = "Ten times the size"
NEEDS_SHARED = False
ROWS, LEAF_ROWS, QUANTILE_ROWS = 60_000, 120, 28
SAMPLES = 100_000
EXACT = "exact L1 to 1e-6"
MOST_GROWTH = 1.3
"""Over the growth of the circuits."""

Files = tuple[Path, Path]


def measure(quick: bool) -> Figures:
    rows = ROWS // 20 if quick else ROWS
    return {"small": _size(rows, 3), "large": _size(10 * rows, 1)}


def _size(rows: int, runs: int) -> Figures:
    with tempfile.TemporaryDirectory() as directory:
        files = Path(directory, "p.json.gz"), Path(directory, "q.json.gz")
        for seed, file in enumerate(files, 1):
            isolated(_write_tree, file, rows, seed)
        sampled = isolated(_sampling, files, runs)
        return {
            "reading one file": isolated(_reading, files[0], runs),
            EXACT: isolated(_exact, files, sampled["range"], runs),
            f"{SAMPLES:,} samples": sampled,
        }


def _write_tree(file: Path, rows: int, seed: int) -> Figures:
    settings: Figures = {"min_samples_per_leaf": LEAF_ROWS, "min_samples_per_quantile": QUANTILE_ROWS}
    pcdist.save(pcdist.fit(arm_columns(rows, seed), "jpt", **settings), file, format="probabilistic-model")
    return {}


def _reading(file: Path, runs: int) -> Figures:
    return {"nodes": pcdist.load(file).nodes, "first": median_seconds(partial(pcdist.load, file), runs)}


def _sampling(files: Files, runs: int) -> Figures:
    """Its estimates and the exact answer check each other."""
    estimates: list[pcdist.Distance] = []
    compare = partial(pcdist.estimate_l1, samples=SAMPLES, confidence=SURE)
    figures = first_and_repeated(compare, files, estimates.append, runs)
    return figures | {"range": (max(each.lower for each in estimates), min(each.upper for each in estimates))}


def _exact(files: Files, known: tuple[float, float], runs: int) -> Figures:
    figures = first_and_repeated(pcdist.l1, files, partial(check, known), runs)
    pairing = pair(*comparable(*files))
    assert pairing is not None
    return figures | {"terms": len(pairing.p_piece)}


def render(figures: Figures) -> Part:
    small, large = figures["small"], figures["large"]
    nodes = [size["reading one file"]["nodes"] for size in (small, large)]
    rows, targets, most = [], [], MOST_GROWTH * nodes[1] / nodes[0]
    for name in small:
        growth = large[name]["first"] / small[name]["first"]
        memory = large[name]["megabytes"] / small[name]["megabytes"]
        rows.append([name, _cell(small[name]), _cell(large[name])])
        subject = f"Growth at {times(nodes[1] / nodes[0])} the nodes: {name}"
        measured = f"{times(growth)} time, {times(memory)} memory"
        targets.append(target(subject, f"under {times(most)}", measured, max(growth, memory) < most))
    method = "These are two trees learned from a simulated arm, with the time and the peak."
    return Part([method, table(["work", *(f"{count:,} nodes" for count in nodes)], rows)], targets)


def _cell(run: Figures) -> str:
    return f"{duration(run['first'])}, {megabytes(run['megabytes'])}"
