"""Learning a joint probability tree."""

import math
import tempfile
from pathlib import Path

import numpy as np

import pcdist
from benchmarks.generated import arm_columns
from benchmarks.page import (
    Figures,
    Part,
    at_least,
    duration,
    megabytes,
    paragraph,
    target,
    times,
    within_memory,
)
from benchmarks.peers import ask_peer
from benchmarks.timing import isolated, median_seconds

TITLE = "Learning trees"
NEEDS_SHARED = False
ROWS = (60_000, 1_000_000)
LEAF_SHARE, QUANTILE_ROWS, IMPROVEMENT = 0.002, 20, 0.1
MOST_GROWTH = 1.5
"""Over n log n."""


def measure(quick: bool) -> Figures:
    few, many = (rows // 30 if quick else rows for rows in ROWS)
    with tempfile.TemporaryDirectory() as directory:
        np.savez(file := Path(directory, "arm.npz"), **arm_columns(few, seed=1))
        peer = ask_peer("26.7.0", "learning", 1, file, LEAF_SHARE, QUANTILE_ROWS, IMPROVEMENT)
    return {"few": isolated(_learn, few, 3), "many": isolated(_learn, many, 1), "peer": peer}


def _learn(rows: int, runs: int) -> Figures:
    columns, trees = arm_columns(rows, seed=1), []
    settings: Figures = {
        "min_samples_per_leaf": LEAF_SHARE,
        "min_samples_per_quantile": QUANTILE_ROWS,
        "min_likelihood_improvement": IMPROVEMENT,
    }
    pcdist.fit(arm_columns(1000, seed=1), "jpt")  # It loads the kernels.
    seconds = median_seconds(lambda: trees.append(pcdist.fit(columns, "jpt", **settings)), runs)
    return {"rows": rows, "seconds": seconds, "leaves": len(trees[-1].children(trees[-1].root))}


def render(figures: Figures) -> Part:
    few, many, peer = figures["few"], figures["many"], figures["peer"]
    text = f"""A tree of {few["leaves"]} leaves takes {duration(few["seconds"])} from {few["rows"]:,} rows of 11
        columns, where probabilistic-model {peer["release"]} takes {duration(peer["seconds"])} with the same
        settings. From {many["rows"]:,} rows it takes {duration(many["seconds"])} and
        {megabytes(many["megabytes"])}."""
    ideal = many["rows"] * math.log(many["rows"]) / (few["rows"] * math.log(few["rows"]))
    growth, subject = many["seconds"] / few["seconds"], f"Learning a tree from {many['rows']:,} rows"
    targets = [
        at_least(f"Learning a tree from {few['rows']:,} rows", 10, peer["seconds"] / few["seconds"]),
        within_memory(subject, 2000, many["megabytes"]),
        target(
            f"{subject}: growth of time",
            f"near n log n: under {times(MOST_GROWTH * ideal)}",
            times(growth),
            growth < MOST_GROWTH * ideal,
        ),
    ]
    return Part([paragraph(text)], targets)
