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
    method = """These are mean test log-likelihoods on UCLA-StarAI/Density-Estimation-Datasets (Lowd and Davis
        2010, Van Haaren and Davis 2012). In brackets are those of Dang, Vergari and Van den Broeck (2020), and
        "best" is the best of the four learners that they compare.
        Validation rows choose each `split_depth`. Where bagged EM validates worse than EM, it is tried again with
        `max_mixture_nodes` at 4,000,000 (*). That rule and the defaults of `patience` and `max_splits` were set
        after seeing pumsb_star's test figure, so its row is no blind test."""
    seconds = [row["single"]["seconds"] for row in rows]
    slowest = max(row[model]["seconds"] for row in rows for model in ("em", "bagged_em"))
    costs = f"""On one thread, a single circuit takes {duration(min(seconds))} to {duration(max(seconds))}, and a
        mixture up to {duration(slowest)}."""
    scores = table(["dataset", "single", "EM", "bagged EM", "best"], map(_scores, rows))
    return Part([paragraph(method), scores, paragraph(costs)], _targets(rows))


def _scores(row: Figures) -> list[str]:
    paper = row["paper"]
    marks = {model: "*" * ("max_mixture_nodes" in row[model]["settings"]) for model in MODELS}
    ours = (f"{row[model]['test']:.2f}{marks[model]} ({paper[model]:.2f})" for model in MODELS)
    return [row["dataset"], *ours, f"({paper['best']:.2f})"]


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
