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
        best of the four learners that they compare. Validation rows choose each dataset's `split_depth` from 1
        to 3, which the mixtures take over; "defaults" is the single circuit without that choice. Bagged EM has
        ten bags. Where it validates worse than EM, it is tried again with `max_mixture_nodes` at 4,000,000 (*).
        That rule and the defaults of `patience` and `max_splits` were set after seeing pumsb_star's test figure,
        so its row is no blind test."""
    costs = """Unlike the rest of this page, these times are CPU time on one thread, for the chosen settings. The
        paper's are from other hardware. The last two columns are the gain of shared flows for 30 components: over
        a compiled bottom-up pass for each component, which is the usual method, and over our own flows for
        each."""
    scores = table(["dataset", "defaults", "depth", "single", "EM", "bagged EM", "best"], map(_scores, rows))
    headings = ["dataset", "single: sum edges", "time", "EM: nodes", "time", "bagged: nodes", "time"]
    sizes = table([*headings, "over passes", "over flows"], map(_costs, rows))
    return Part([paragraph(method), scores, paragraph(costs), sizes], _targets(rows))


def _scores(row: Figures) -> list[str]:
    paper = row["paper"]
    marks = {model: "*" * ("max_mixture_nodes" in row[model]["settings"]) for model in MODELS}
    return [
        row["dataset"],
        f"{row['single_with_defaults']['test']:.2f}",
        str(row["single"]["settings"].get("split_depth", 1)),
        *(f"{row[model]['test']:.2f}{marks[model]} ({paper[model]:.2f})" for model in MODELS),
        f"({paper['best']:.2f})",
    ]


def _costs(row: Figures) -> list[str]:
    paper, single, flows = row["paper"], row["single"], row["shared_flows"]
    mixtures = [(f"{row[model]['nodes']:,}", duration(row[model]["seconds"])) for model in ("em", "bagged_em")]
    return [
        row["dataset"],
        f"{single['sum_edges']:,} ({paper['size']:,})",
        f"{duration(single['seconds'])} ({paper['seconds']:,} s)",
        *(cell for cells in mixtures for cell in cells),
        times(flows["times_faster_than_passes"]),
        times(flows["times_faster_than_separate_flows"]),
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
