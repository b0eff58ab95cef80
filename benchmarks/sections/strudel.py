"""Strudel beside its paper. benchmarks/strudel.py measures it, and stores this section's figures."""

import json
import subprocess
import sys

from benchmarks.answers import ROOT
from benchmarks.page import (
    Figures,
    Part,
    Target,
    at_least,
    duration,
    paragraph,
    table,
    target,
    times,
    within_memory,
)
from benchmarks.results import figures_file

TITLE = "Strudel"
NEEDS_SHARED = True
MODELS = {"single": "single circuits", "em": "EM mixtures", "bagged_em": "bagged EM mixtures"}
DATASETS = 9


def measure(quick: bool) -> list[Figures]:
    if not quick:
        subprocess.run([sys.executable, "-m", "benchmarks.strudel"], cwd=ROOT, check=True)
    return json.loads(figures_file("strudel").read_text())


def render(rows: list[Figures]) -> Part:
    method = """Mean test log-likelihoods on UCLA-StarAI/Density-Estimation-Datasets (Lowd and Davis 2010, Van
        Haaren and Davis 2012). In brackets are those of Dang, Vergari and Van den Broeck (2020); "best" is the
        best of the four learners that they compare. Settings are chosen on the validation rows alone. Unlike the
        rest of this page, times are CPU time on one thread, for the single circuit with the chosen settings, and
        the paper's are from other hardware. "Flows" is shared flows against a pass per component, for 30
        components."""
    headings = ["dataset", "single", "EM", "bagged EM", "best", "sum edges", "learning", "flows"]
    return Part([paragraph(method), table(headings, map(_row, rows))], _targets(rows))


def _row(row: Figures) -> list[str]:
    paper, single = row["paper"], row["single"]
    return [
        row["dataset"],
        *(f"{row[model]['test']:.2f} ({paper[model]:.2f})" for model in MODELS),
        f"({paper['best']:.2f})",
        f"{single['sum_edges']:,} ({paper['size']:,})",
        f"{duration(single['seconds'])} ({paper['seconds']:,} s)",
        times(row["shared_flows"]["times_faster_than_passes"]),
    ]


def _targets(rows: list[Figures]) -> list[Target]:
    def count(subject: str, wanted: str, reached: int) -> Target:
        return target(subject, wanted, f"{reached} of {DATASETS} datasets", reached == DATASETS)

    close = {model: sum(row[model]["test"] >= 1.005 * row["paper"][model] for row in rows) for model in MODELS}
    best = sum(_validating_best(row)["test"] > row["paper"]["best"] for row in rows)
    speed = min(row["paper"]["seconds"] / row["single"]["seconds"] for row in rows)
    flows = min(row["shared_flows"]["times_faster_than_passes"] for row in rows)
    return [
        *(count(f"Strudel, {name}", "within 0.5% of the paper", close[model]) for model, name in MODELS.items()),
        count("Strudel, the model that validates best", "above the paper's best (aim)", best),
        at_least("Strudel's learning against the paper's, the worst", 5, speed),
        within_memory("Strudel's learning", 4000, max(row["peak_megabytes_so_far"] for row in rows) * 2**20 / 1e6),
        at_least("Shared flows, the worst", 50, flows),
    ]


def _validating_best(row: Figures) -> Figures:
    return max((row[model] for model in MODELS), key=lambda learned: learned["validation"])
